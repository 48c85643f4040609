/* Writes the response to a connection's HTTP request. */
#ifndef ML_NET_HTTP_RESPONSE_H
#define ML_NET_HTTP_RESPONSE_H
#include "net/connection.h"

typedef struct {
    int status;
    const char *content_type;
    const char *fields; /* each ends in CRLF */
    ml_slice body;
    bool is_static; /* the body lasts until ml_http_detach, so it is sent a piece at a time */
} ml_http_response;

static inline const ml_http_request *ml_http_request_of(const ml_connection *conn) {
    return ml_http_reader_request(conn->http.reader);
}

/** Ends the request too. */
void ml_http_respond(ml_connection *conn, ml_http_response response);
/** Sends the next piece of a static body. */
void ml_http_send_more(ml_connection *conn);
/** Call it before a static body changes. Responses that are under way take a copy of their rest,
 *  which counts against the bound on buffers. */
void ml_http_detach(ml_sockets *sockets, const ml_static_file *file);
/** Forgets the request, which has had its answer. */
void ml_http_end_request(ml_connection *conn);
#endif
