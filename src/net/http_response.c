#include "net/http_response.h"

#include "base/clock.h"
#include "net/admission.h"

enum {
    PIECE_BYTES = 64 << 10,  /* of a static body, in one turn */
    IDLE_TIMEOUT_MS = 75000, /* longer than the 60 s for which proxies keep a connection */
};

void ml_http_end_request(ml_connection *conn) {
    ml_http_reader_free(conn->http.reader);
    conn->http.reader = NULL;
    /* This moves it to the back of the line for eviction. */
    ml_admission_leave(conn);
    ml_admission_enter(conn);
}

static void send_piece(ml_connection *conn, size_t most) {
    ml_slice *unsent = &conn->http.unsent;
    size_t size = ML_MIN(unsent->size, most);
    ml_buffer_add(&conn->outbox, unsent->data, size);
    *unsent = size ? (ml_slice){unsent->data + size, unsent->size - size} : (ml_slice){0};
    ml_connection_end_write(conn);
    conn->deadline_ms = ml_monotonic_ms() + IDLE_TIMEOUT_MS;
    if (!unsent->size && (!conn->http.keep_alive || conn->sockets->stopping))
        ml_connection_finish(conn);
}

static void add_date(ml_buffer *out) {
    char text[64];
    struct tm now;
    gmtime_r(&(time_t){time(NULL)}, &now);
    strftime(text, sizeof text, "Date: %a, %d %b %Y %H:%M:%S GMT\r\n", &now);
    ml_buffer_text(out, text);
}

void ml_http_send_more(ml_connection *conn) {
    if (ml_connection_begin_write(conn)) send_piece(conn, PIECE_BYTES);
}

static bool ends_with(const ml_buffer *body, ml_slice rest) {
    return body->size && rest.data + rest.size == body->data + body->size;
}

void ml_http_detach(ml_sockets *sockets, const ml_static_file *file) {
    for (size_t i = 0; i < sockets->connections.count; i++) {
        ml_connection *conn = sockets->connections.items[i];
        ml_slice rest = conn->http.unsent;
        if (!rest.size || !(ends_with(&file->plain, rest) || ends_with(&file->gzipped, rest)))
            continue;
        if (ml_connection_begin_write(conn)) send_piece(conn, SIZE_MAX);
        conn->http.unsent = (ml_slice){0};
    }
}

void ml_http_respond(ml_connection *conn, ml_http_response response) {
    const ml_http_request *request = ml_http_request_of(conn);
    conn->http.keep_alive = request->keep_alive && !request->refusal && !conn->sockets->stopping;
    conn->http.answered = true;
    if (ml_connection_begin_write(conn)) {
        ml_buffer *out = &conn->outbox;
        ml_buffer_printf(out, "HTTP/1.1 %d %s\r\n", response.status,
                         ml_http_reason(response.status));
        add_date(out);
        ml_buffer_printf(out, "Content-Type: %s\r\nContent-Length: %zu\r\n", response.content_type,
                         response.body.size);
        ml_buffer_printf(out, "X-Content-Type-Options: nosniff\r\nCache-Control: %s\r\n%s",
                         response.is_static ? "no-cache" : "no-store", response.fields);
        if (response.status == ML_HTTP_UNAVAILABLE) ml_buffer_text(out, "Retry-After: 1\r\n");
        if (!conn->http.keep_alive)
            ml_buffer_text(out, "Connection: close\r\n");
        else if (request->http_1_0)
            ml_buffer_text(out, "Connection: keep-alive\r\n");
        ml_buffer_text(out, "\r\n");
        if (strcmp(request->method, "HEAD") != 0 && response.status != ML_HTTP_NOT_MODIFIED)
            conn->http.unsent = response.body;
        send_piece(conn, response.is_static ? PIECE_BYTES : SIZE_MAX);
    }
    ml_http_end_request(conn);
}
