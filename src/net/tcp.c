/* Plain TCP, on which each message follows its length. */
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "net/admission.h"
#include "net/framing.h"
#include "net/listen.h"

enum { KEEPALIVE_IDLE_SECONDS = 60, KEEPALIVE_PROBE_SECONDS = 10, KEEPALIVE_PROBES = 6 };

static void send_message(void *conn, ml_slice message, bool binary) {
    (void)binary;
    if (!ml_connection_begin_write(conn)) return;
    ml_add_prefixed(&((ml_connection *)conn)->outbox, message);
    ml_connection_end_write(conn);
}

static void close_session(void *conn, ml_close_code code) {
    (void)code;
    ml_connection_finish(conn);
}

static void open_session(ml_connection *conn) {
    /* There are no pings, so the kernel looks for clients that have vanished. */
    ml_socket_set(conn->socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    ml_socket_set(conn->socket, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
    ml_socket_set(conn->socket, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_PROBE_SECONDS);
    ml_socket_set(conn->socket, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    ml_connection_begin_session(conn, send_message, close_session);
    if (!ml_admission_has_room(conn->sockets)) ml_admission_refuse(conn);
}

static void receive(ml_connection *conn, ml_slice bytes) {
    ml_buffer *inbox = &conn->inbox;
    ml_buffer_add(inbox, bytes.data, bytes.size);
    size_t used = 0;
    for (ml_reader in = ml_reader_of(ml_buffer_slice(inbox)); !conn->closing && !conn->broken;) {
        uint64_t size = ml_read_big_endian(&in, ML_TCP_PREFIX_BYTES);
        if (in.failed || !ml_connection_check_size(conn, size)) break;
        ml_slice message = ml_read_bytes(&in, size);
        if (in.failed) break;
        ml_session_receive(conn->session, message);
        used = (size_t)(in.at - inbox->data);
    }
    ml_consume(inbox, used);
}

const ml_connection_protocol ml_tcp_protocol = {.open = open_session, .receive = receive};
