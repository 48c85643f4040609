/* Bytes in and out of one connection, and the bounds on those that wait. */
#include "net/connection.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "net/admission.h"
#include "net/framing.h"

enum {
    MAX_BACKLOG_BYTES = 4 << 20,    /* unsent, for one connection */
    MAX_BUFFERED_BYTES = 256 << 20, /* unsent and unread, for all of them */
    MAX_MESSAGE_BYTES = 64 << 10,
    READ_BYTES = 16 << 10, /* a whole TLS record, so that none waits unseen inside OpenSSL */
    SPARE_OUTBOXES = 128,
    LINGER_MS = 5000,
    LINGER_WHILE_STOPPING_MS = 100,
};

static void enqueue(ml_connection *conn) {
    if (conn->queued) return;
    ML_PUSH(conn->sockets->queue, conn);
    conn->queued = conn->sockets->queue.count;
}

/* The bound on all buffers */

static void set_buffered(ml_connection *conn, size_t bytes) {
    if (bytes == conn->buffered) return;
    conn->sockets->stats.buffered_bytes += bytes - conn->buffered;
    conn->sockets->totals->buffered_bytes += bytes - conn->buffered;
    conn->buffered = bytes;
}

/* Has the next flush free it. The inbox stays until then, since a message in it may be in use. */
static void abandon(ml_connection *conn) {
    conn->broken = true;
    conn->sent = 0;
    ml_buffer_free(&conn->outbox);
    set_buffered(conn, 0);
    enqueue(conn);
}

static int furthest_behind_first(const void *a, const void *b) {
    const ml_connection *left = *(ml_connection *const *)a, *right = *(ml_connection *const *)b;
    if (left->buffered != right->buffered) return left->buffered < right->buffered ? 1 : -1;
    return (left->outbox.size < right->outbox.size) - (left->outbox.size > right->outbox.size);
}

/* It goes an eighth below the bound, so that the sort is seldom needed. A shard that is within its
 * share of that leaves the dropping to those that are not. */
static bool holds_too_much(const ml_sockets *sockets) {
    size_t goal = (size_t)MAX_BUFFERED_BYTES / 8 * 7;
    return sockets->totals->buffered_bytes > goal &&
           sockets->stats.buffered_bytes > goal / sockets->totals->shards;
}

void ml_connections_shed(ml_sockets *sockets) {
    if (sockets->totals->buffered_bytes <= MAX_BUFFERED_BYTES || !holds_too_much(sockets)) return;
    size_t count = sockets->connections.count;
    ml_connection **connections =
        ml_copy(sockets->connections.items, count * sizeof(ml_connection *));
    qsort(connections, count, sizeof(ml_connection *), furthest_behind_first);
    for (size_t i = 0; holds_too_much(sockets); i++) {
        abandon(connections[i]);
        sockets->totals->shed++;
        sockets->stats.dropped++;
    }
    free(connections);
}

static void count_buffers(ml_connection *conn) {
    if (conn->broken) return;
    size_t bytes = conn->blocked ? conn->outbox.capacity : 0;
    if (conn->inbox.size) bytes += conn->inbox.capacity;
    if (conn->class != ML_CLASS_PLAYER) {
        if (conn->http.reader) bytes += ml_http_reader_bytes(conn->http.reader);
        if (conn->tls) bytes += ml_tls_hello_bytes(conn->tls);
        if (conn->session) bytes += conn->session->early.capacity;
    }
    set_buffered(conn, bytes);
    if (bytes) ml_connections_shed(conn->sockets);
}

/* Writing */

/* These two give a number of bytes: 0 if the socket is not ready, and -1 if it has ended. */
static ssize_t transmit(ml_connection *conn, ml_slice bytes) {
    if (conn->tls) return ml_tls_write(conn->tls, bytes);
    ssize_t size = send(conn->socket, bytes.data, bytes.size, MSG_NOSIGNAL);
    return size < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : size;
}

static ssize_t fetch(ml_connection *conn, uint8_t *bytes, size_t capacity) {
    if (conn->tls && !conn->shut)
        return ml_tls_read(conn->tls, bytes, capacity, &conn->read_needs_write);
    ssize_t size = recv(conn->socket, bytes, capacity, 0);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
    return size ? size : -1;
}

static void write_outbox(ml_connection *conn) {
    ml_buffer *outbox = &conn->outbox;
    ssize_t size = transmit(conn, (ml_slice){outbox->data + conn->sent, outbox->size - conn->sent});
    if (size < 0) {
        abandon(conn);
        return;
    }
    conn->sockets->stats.bytes_sent += (size_t)size;
    conn->sockets->stats.writes++;
    conn->sent += (size_t)size;
    bool blocked = conn->sent < outbox->size;
    if (blocked && (size || !conn->blocked)) conn->progress_ms = ml_monotonic_ms();
    conn->blocked = blocked;
    if (conn->sent <= outbox->size / 2) return;
    ml_consume(outbox, conn->sent);
    conn->sent = 0;
}

bool ml_connection_begin_write(ml_connection *conn) {
    if (conn->broken || conn->closing) return false;
    enqueue(conn);
    ml_sockets *sockets = conn->sockets;
    if (!conn->outbox.data && sockets->spare_outboxes.count)
        conn->outbox = sockets->spare_outboxes.items[--sockets->spare_outboxes.count];
    if (conn->outbox.size - conn->sent <= MAX_BACKLOG_BYTES) return true;
    conn->sockets->stats.dropped++;
    abandon(conn);
    return false;
}

void ml_connection_end_write(ml_connection *conn) {
    /* After a reload every client is sent its whole view, which is too much to hold at once. */
    if (!conn->blocked && conn->outbox.size > ML_KEPT_BUFFER_BYTES) write_outbox(conn);
    if (conn->blocked) count_buffers(conn);
}

bool ml_connection_write(ml_connection *conn, ml_slice bytes) {
    if (!ml_connection_begin_write(conn)) return false;
    ml_buffer_add(&conn->outbox, bytes.data, bytes.size);
    ml_connection_end_write(conn);
    return true;
}

void ml_connection_finish(ml_connection *conn) {
    if (conn->closing) return;
    conn->closing = true;
    if (conn->session) conn->deadline_ms = ml_monotonic_ms() + LINGER_MS;
    ml_admission_review(conn);
    enqueue(conn);
}

/* Closing with input unread would reset the connection, and the client could lose the last that it
 * was sent. So the client is left to hang up first (RFC 9112, section 9.6). */
static void shut(ml_connection *conn) {
    if (conn->tls) ml_tls_shutdown(conn->tls);
    shutdown(conn->socket, SHUT_WR);
    conn->shut = true;
    conn->read_needs_write = false;
    conn->deadline_ms =
        ml_monotonic_ms() + (conn->sockets->stopping ? LINGER_WHILE_STOPPING_MS : LINGER_MS);
}

/* Turns */

/* Whether HTTP can go on with no new input. */
static bool has_work(const ml_connection *conn) {
    return !conn->session && !conn->closing && !conn->blocked && !conn->http.ticket &&
           (conn->http.unsent.size || conn->inbox.size);
}

/* An HTTP client's next request stays in the kernel until the last has been answered. */
static bool wants_input(const ml_connection *conn) {
    return conn->session || (!conn->blocked && !conn->http.ticket && !has_work(conn));
}

static void read_some(ml_connection *conn) {
    uint8_t bytes[READ_BYTES];
    ssize_t size = fetch(conn, bytes, sizeof bytes);
    if (size < 0) abandon(conn);
    if (size <= 0 || conn->closing) return;
    conn->sockets->stats.bytes_received += (size_t)size;
    conn->quiet_seconds = 0;
    conn->protocol->receive(conn, (ml_slice){bytes, (size_t)size});
}

void ml_connection_serve(ml_connection *conn) {
    if (conn->blocked && !conn->broken) write_outbox(conn);
    if (conn->broken) return;
    if (has_work(conn))
        conn->protocol->resume(conn);
    else if (wants_input(conn))
        read_some(conn);
    count_buffers(conn);
    enqueue(conn);
}

static void set_events(ml_connection *conn, uint32_t events) {
    if (events == conn->events) return;
    int action = !events ? EPOLL_CTL_DEL : conn->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    struct epoll_event event = {events, {.ptr = conn}};
    if (!epoll_ctl(conn->sockets->poller.fd, action, conn->socket, &event))
        conn->events = events;
    else if (events)
        abandon(conn);
}

static void watch(ml_connection *conn) {
    uint32_t events = conn->blocked || conn->read_needs_write || has_work(conn) ? EPOLLOUT : 0;
    if (wants_input(conn) && !conn->read_needs_write) events |= EPOLLIN;
    set_events(conn, events);
}

/* The next connection then gets the same memory, which is still in the cache. */
static void give_back_outbox(ml_connection *conn) {
    ml_sockets *sockets = conn->sockets;
    if (conn->outbox.capacity > ML_KEPT_BUFFER_BYTES ||
        sockets->spare_outboxes.count == SPARE_OUTBOXES)
        free(conn->outbox.data);
    else
        ML_PUSH(sockets->spare_outboxes, conn->outbox);
    conn->outbox = (ml_buffer){0};
}

void ml_connection_flush(ml_connection *conn) {
    if (conn->class != ML_CLASS_PLAYER && !conn->broken) ml_admission_review(conn);
    if (conn->outbox.size && !conn->blocked) write_outbox(conn);
    if (!conn->outbox.size && conn->outbox.data) give_back_outbox(conn);
    if (!conn->inbox.size) ml_buffer_free(&conn->inbox);
    count_buffers(conn);
    if (conn->broken) {
        ml_connection_free(conn);
        return;
    }
    conn->queued = 0;
    if (conn->closing && !conn->blocked && !conn->shut) shut(conn);
    watch(conn);
}

/* Shards */

static void attach(ml_connection *conn, ml_sockets *sockets, ml_connection_group *group) {
    conn->sockets = sockets;
    conn->group = group;
    conn->index = sockets->connections.count;
    ML_PUSH(sockets->connections, conn);
    ml_admission_enter(conn);
    enqueue(conn);
}

static void detach(ml_connection *conn) {
    ml_sockets *sockets = conn->sockets;
    if (conn->queued) sockets->queue.items[conn->queued - 1] = NULL;
    if (conn->ready) TAILQ_REMOVE(conn->ready, conn, in_ready);
    conn->queued = 0;
    conn->ready = NULL;
    ml_connection *last = sockets->connections.items[--sockets->connections.count];
    sockets->connections.items[last->index = conn->index] = last;
    ml_admission_leave(conn);
    set_buffered(conn, 0);
    set_events(conn, 0);
}

static void move(void *context, void *owner) {
    ml_connection *conn = context;
    ml_sockets *sockets = owner;
    if (!sockets) {
        conn->sockets->totals->moved++;
        detach(conn);
        return;
    }
    conn->class = ML_CLASS_PENDING;
    attach(conn, sockets, &sockets->public);
}

/* Sessions */

static bool is_behind(void *context) {
    const ml_connection *conn = context;
    return conn->blocked || conn->broken;
}

void ml_connection_begin_session(ml_connection *conn, void (*send)(void *, ml_slice, bool),
                                 void (*close)(void *, ml_close_code)) {
    conn->deadline_ms = 0;
    conn->session =
        ml_session_begin(conn->sockets->manager, (ml_peer){send, close, is_behind, move, conn});
}

bool ml_connection_check_size(ml_connection *conn, uint64_t size) {
    if (size <= MAX_MESSAGE_BYTES) return true;
    ml_session_close(conn->session, ML_CLOSE_TOO_LARGE, "too_large", "a frame is at most 64 KB");
    return false;
}

/* Beginning and ending */

void ml_connection_open(const ml_listener *listener, int socket) {
    ml_sockets *sockets = listener->sockets;
    ml_connection *conn = ML_NEW(ml_connection);
    *conn = (ml_connection){.protocol = listener->protocol,
                            .socket = socket,
                            .tls = ml_tls_accept(&sockets->tls, socket),
                            .deadline_ms = ml_monotonic_ms() + ML_STALL_TIMEOUT_MS};
    attach(conn, sockets, listener->group);
    if (conn->protocol->open) conn->protocol->open(conn);
}

void ml_connection_free(ml_connection *conn) {
    detach(conn);
    if (!ml_sockets_are_first(conn->sockets)) conn->sockets->totals->moved--;
    if (conn->session) ml_session_end(conn->session);
    if (conn->protocol->release) conn->protocol->release(conn);
    ml_tls_stream_free(conn->tls);
    close(conn->socket);
    ml_buffer_free(&conn->inbox);
    ml_buffer_free(&conn->outbox);
    free(conn);
}
