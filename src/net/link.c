/* Frames in and out of one connection.
 *
 * Outgoing frames are gathered in the outbox, with their headers, and go in one write: a write
 * costs more than all the rest that is done for a client in a tick. */
#include "net/link.h"

#include "net/framing.h"

enum { KEPT_BUFFER_BYTES = 8 << 10, CLOSE_TIMEOUT_MS = 5000 };

static void enqueue(ml_link *link) {
    if (!link->queued) ML_PUSH(link->sockets->queue, link);
    link->queued = true;
}

static void empty(ml_buffer *buffer) {
    if (buffer->capacity > KEPT_BUFFER_BYTES) ml_buffer_free(buffer);
    buffer->size = 0;
}

/* libwebsockets keeps what the kernel does not take, and calls back once that has gone. */
static bool write_outbox(ml_link *link) {
    if (link->unsent || !link->outbox.size) return true;
    ml_socket_facts *facts = &link->sockets->facts;
    size_t size = link->outbox.size - LWS_PRE;
    bool ok = lws_write(link->wsi, link->outbox.data + LWS_PRE, size, LWS_WRITE_RAW) >= 0;
    facts->bytes_sent += size;
    facts->writes++;
    empty(&link->outbox);
    if (ok && lws_partial_buffered(link->wsi)) {
        link->unsent = size;
        if (!link->close_code)
            link->deadline_ms = link->sockets->hub->clock_ms + ML_STALL_TIMEOUT_MS;
        lws_callback_on_writable(link->wsi);
    }
    return ok;
}

static void send_frame(void *context, ml_slice message, bool binary) {
    ml_link *link = context;
    enqueue(link);
    link->overflowed |= link->unsent + link->outbox.size > ML_MAX_BACKLOG_BYTES;
    if (link->overflowed || link->broken) return;
    if (!link->outbox.size) ml_buffer_extend(&link->outbox, LWS_PRE);
    if (link->tcp)
        ml_add_big_endian(&link->outbox, message.size, ML_TCP_PREFIX_BYTES);
    else
        ml_add_websocket_header(&link->outbox, binary ? ML_OPCODE_BINARY : ML_OPCODE_TEXT,
                                message.size, false);
    ml_buffer_add(&link->outbox, message.data, message.size);
    /* After a reload every client is sent its whole view, which is too much to hold at once. */
    if (link->outbox.size > KEPT_BUFFER_BYTES) link->broken = !write_outbox(link);
}

static void close_link(void *context, ml_close_code code) {
    ml_link *link = context;
    link->close_code = (int)code;
    link->deadline_ms = link->sockets->hub->clock_ms + CLOSE_TIMEOUT_MS;
    enqueue(link);
}

static bool behind(void *context) { return ((const ml_link *)context)->unsent > 0; }

void ml_link_begin_session(ml_link *link) {
    link->deadline_ms = 0;
    link->outbox.size = 0;
    link->session =
        ml_session_begin(link->sockets->hub, (ml_peer){send_frame, close_link, behind, link});
}

static bool fits(ml_link *link, size_t frame_bytes) {
    if (frame_bytes <= ML_MAX_FRAME_BYTES) return true;
    ml_session_close(link->session, ML_CLOSE_TOO_LARGE, "too_large", "a frame is at most 64 KB");
    return false;
}

static void receive_websocket(ml_link *link, ml_slice bytes) {
    size_t to_come = lws_remaining_packet_payload(link->wsi);
    if (!fits(link, link->inbox.size + bytes.size + ML_MIN(to_come, (size_t)INT32_MAX))) return;
    ml_buffer_add(&link->inbox, bytes.data, bytes.size);
    if (to_come || !lws_is_final_fragment(link->wsi)) return;
    ml_session_receive(link->session, ml_buffer_slice(&link->inbox));
    empty(&link->inbox);
}

static void receive_tcp(ml_link *link, ml_slice bytes) {
    ml_buffer *inbox = &link->inbox;
    ml_buffer_add(inbox, bytes.data, bytes.size);
    size_t used = 0;
    for (ml_reader in = ml_reader_of(ml_buffer_slice(inbox));;) {
        uint64_t size = ml_read_big_endian(&in, ML_TCP_PREFIX_BYTES);
        if (in.failed || !fits(link, size)) break;
        ml_slice frame = ml_read_bytes(&in, size);
        if (in.failed) break;
        ml_session_receive(link->session, frame);
        used = (size_t)(in.at - inbox->data);
    }
    inbox->size -= used;
    if (!inbox->size)
        empty(inbox);
    else if (used)
        memmove(inbox->data, inbox->data + used, inbox->size);
}

void ml_link_receive(ml_link *link, ml_slice bytes) {
    link->sockets->facts.bytes_received += bytes.size;
    if (!link->session || link->close_code) return;
    (link->tcp ? receive_tcp : receive_websocket)(link, bytes);
}

int ml_link_writable(ml_link *link) {
    if (!link->session) return 0;
    if (lws_partial_buffered(link->wsi)) return lws_callback_on_writable(link->wsi) < 0 ? -1 : 0;
    link->unsent = 0;
    if (!link->close_code) link->deadline_ms = 0;
    if (link->close_code && !link->outbox.size) {
        if (!link->tcp)
            lws_close_reason(link->wsi, (enum lws_close_status)link->close_code, NULL, 0);
        return -1;
    }
    if (link->outbox.size) enqueue(link);
    return 0;
}

void ml_link_flush(ml_link *link) {
    link->queued = false;
    link->sockets->facts.dropped += link->overflowed;
    if (link->overflowed || link->broken || !write_outbox(link))
        ml_link_drop(link);
    else if (link->close_code)
        lws_callback_on_writable(link->wsi);
}

void ml_link_drop(ml_link *link) {
    lws_set_timeout(link->wsi, PENDING_TIMEOUT_KILLED_BY_PARENT, LWS_TO_KILL_SYNC);
}

void ml_link_free(ml_link *link) {
    ml_sockets *sockets = link->sockets;
    for (size_t i = 0; link->queued && i < sockets->queue.count; i++)
        if (sockets->queue.items[i] == link) sockets->queue.items[i] = NULL;
    ml_link *last = sockets->links.items[--sockets->links.count];
    sockets->links.items[last->index = link->index] = last;
    sockets->facts.connections = sockets->links.count;
    if (link->session) ml_session_end(link->session);
    ml_buffer_free(&link->inbox);
    ml_buffer_free(&link->outbox);
    free(link->call);
    free(link);
}
