/* The server's end of a WebSocket (RFC 6455). wslay reads and checks the frames. */
#include <openssl/sha.h>

#include "base/base64.h"
#include "net/connection.h"
#include "net/framing.h"

enum { UNANSWERED_PINGS = 5 };

/* wslay's state takes 9 KB, and holds nothing between messages. So a connection keeps a reader only
 * while it is in the middle of one, and otherwise uses its shard's spare. */
struct ml_frame_reader {
    wslay_event_context_ptr context;
    ml_connection *conn;
    ml_slice input;  /* what wslay has yet to take of the last read */
    uint64_t excess; /* the bytes that it has taken, less those of the frames that have begun */
    bool in_control_frame, awaits_fragment;
};

static void send_frame(ml_connection *conn, uint8_t opcode, ml_slice payload) {
    if (!ml_connection_begin_write(conn)) return;
    ml_add_frame(conn->sockets->frames, &conn->outbox, opcode, payload);
    ml_connection_end_write(conn);
}

/* wslay's callbacks */

static ssize_t on_read(wslay_event_context_ptr context, uint8_t *bytes, size_t capacity, int flags,
                       void *user) {
    (void)flags;
    ml_frame_reader *reader = user;
    ml_slice *input = &reader->input;
    size_t size = reader->conn->broken ? 0 : ML_MIN(capacity, input->size);
    if (!size) {
        wslay_event_set_error(context, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    memcpy(bytes, input->data, size);
    reader->excess += size;
    *input = (ml_slice){input->data + size, input->size - size};
    return (ssize_t)size;
}

/* It writes only its answers to pings and to closing frames. */
static ssize_t on_write(wslay_event_context_ptr context, const uint8_t *bytes, size_t size,
                        int flags, void *user) {
    (void)context, (void)flags;
    ml_connection_write(((ml_frame_reader *)user)->conn, (ml_slice){bytes, size});
    return (ssize_t)size;
}

static void on_frame(wslay_event_context_ptr context,
                     const struct wslay_event_on_frame_recv_start_arg *frame, void *user) {
    (void)context;
    ml_frame_reader *reader = user;
    /* wslay refuses a frame with no mask, or with a length that is not in its shortest form. */
    uint64_t size = frame->payload_length;
    reader->excess -= size + (size < 126 ? 6 : size <= UINT16_MAX ? 8 : 14);
    reader->in_control_frame = wslay_is_ctrl_frame(frame->opcode);
    if (reader->in_control_frame) return;
    reader->awaits_fragment = !frame->fin;
    ml_connection_check_size(reader->conn, reader->conn->inbox.size + size);
}

static void on_payload(wslay_event_context_ptr context,
                       const struct wslay_event_on_frame_recv_chunk_arg *chunk, void *user) {
    (void)context;
    const ml_frame_reader *reader = user;
    if (!reader->in_control_frame && !reader->conn->closing)
        ml_buffer_add(&reader->conn->inbox, chunk->data, chunk->data_length);
}

static void on_message(wslay_event_context_ptr context,
                       const struct wslay_event_on_msg_recv_arg *message, void *user) {
    ml_connection *conn = ((ml_frame_reader *)user)->conn;
    if (wslay_is_ctrl_frame(message->opcode)) {
        wslay_event_send(context);
        return;
    }
    ml_session_receive(conn->session, ml_buffer_slice(&conn->inbox));
    ml_consume(&conn->inbox, conn->inbox.size);
}

static ml_frame_reader *take_reader(ml_sockets *sockets) {
    static const struct wslay_event_callbacks callbacks = {
        .recv_callback = on_read,
        .send_callback = on_write,
        .on_frame_recv_start_callback = on_frame,
        .on_frame_recv_chunk_callback = on_payload,
        .on_msg_recv_callback = on_message,
    };
    ml_frame_reader *reader = sockets->spare_reader;
    sockets->spare_reader = NULL;
    if (reader) return reader;
    reader = ML_NEW(ml_frame_reader);
    if (wslay_event_context_server_init(&reader->context, &callbacks, reader)) abort();
    /* Messages gather in the inbox, where they are counted, and on_frame limits their size. */
    wslay_event_config_set_no_buffering(reader->context, 1);
    wslay_event_config_set_max_recv_msg_length(reader->context, UINT64_MAX);
    return reader;
}

void ml_frame_reader_free(ml_frame_reader *reader) {
    if (reader) wslay_event_context_free(reader->context);
    free(reader);
}

static void give_back_reader(ml_connection *conn) {
    if (conn->frames->excess || conn->frames->awaits_fragment) return;
    ml_frame_reader_free(conn->sockets->spare_reader);
    conn->sockets->spare_reader = conn->frames;
    conn->frames = NULL;
}

static void receive(ml_connection *conn, ml_slice bytes) {
    if (!conn->frames) conn->frames = take_reader(conn->sockets);
    conn->frames->conn = conn;
    conn->frames->input = bytes;
    wslay_event_context_ptr context = conn->frames->context;
    /* For a bad header it has queued a closing frame with no code, so ours goes in its place. */
    if (wslay_event_recv(context)) wslay_event_shutdown_write(context);
    if (wslay_event_get_read_enabled(context)) {
        give_back_reader(conn);
        return;
    }
    /* A client that has closed has had its answer, and nothing may follow that. */
    if (wslay_event_get_close_received(context)) ml_connection_finish(conn);
    ml_session_close(conn->session, ML_CLOSE_PROTOCOL_ERROR, "bad_request",
                     "a frame breaks the rules of WebSocket, or its text is not UTF-8");
}

static void release(ml_connection *conn) { ml_frame_reader_free(conn->frames); }

const ml_connection_protocol ml_websocket_protocol = {.receive = receive, .release = release};

static void send_message(void *conn, ml_slice message, bool binary) {
    send_frame(conn, binary ? WSLAY_BINARY_FRAME : WSLAY_TEXT_FRAME, message);
}

static void close_session(void *user, ml_close_code code) {
    ml_connection *conn = user;
    wslay_event_context_ptr context = conn->frames ? conn->frames->context : NULL;
    if (context) wslay_event_shutdown_read(context);
    uint8_t payload[] = {(uint8_t)(code >> 8), (uint8_t)code};
    if (context &&
        wslay_event_want_write(context)) /* it has chosen a code for the client's fault */
        wslay_event_send(context);
    else
        send_frame(conn, WSLAY_CONNECTION_CLOSE, (ml_slice){payload, sizeof payload});
    ml_connection_finish(conn);
}

void ml_websocket_keep_alive(ml_connection *conn) {
    int interval = conn->sockets->options->ping_seconds;
    if (interval <= 0) interval = ML_GATEWAY_DEFAULT_PING_SECONDS;
    if (conn->closing || ++conn->quiet_seconds % interval) return;
    if (conn->quiet_seconds / interval <= UNANSWERED_PINGS) {
        send_frame(conn, WSLAY_PING, (ml_slice){0});
        return;
    }
    conn->sockets->stats.dropped++;
    ml_session_close(conn->session, ML_CLOSE_POLICY, "timeout", "five pings had no answer");
}

/* RFC 6455, section 4.2.2. */
static void add_accept_field(ml_buffer *out, const char *key) {
    ML_SCOPED_BUFFER(text);
    ml_buffer_printf(&text, "%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", key);
    uint8_t digest[SHA_DIGEST_LENGTH];
    SHA1(text.data, text.size, digest);
    ml_buffer_text(out, "Sec-WebSocket-Accept: ");
    ml_base64_encode(out, (ml_slice){digest, sizeof digest}, ML_BASE64_STANDARD);
    ml_buffer_text(out, "\r\n");
}

void ml_websocket_accept(ml_connection *conn, const ml_http_request *request) {
    if (!ml_connection_begin_write(conn)) return;
    ml_buffer_text(&conn->outbox, "HTTP/1.1 101 Switching Protocols\r\n"
                                  "Upgrade: websocket\r\nConnection: Upgrade\r\n");
    add_accept_field(&conn->outbox, ml_http_field(request, "sec-websocket-key"));
    if (ml_http_lists(request, "sec-websocket-protocol", "marchland"))
        ml_buffer_text(&conn->outbox, "Sec-WebSocket-Protocol: marchland\r\n");
    ml_buffer_text(&conn->outbox, "\r\n");
    ml_connection_end_write(conn);

    conn->protocol = &ml_websocket_protocol;
    ml_connection_begin_session(conn, send_message, close_session);
}
