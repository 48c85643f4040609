/* HTTP on a connection: routes its requests, one at a time, to a static file, a map, the owner's
 * pages, a service call or a WebSocket. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <strings.h>

#include "base/clock.h"
#include "net/admission.h"
#include "net/http_response.h"
#include "net/map_routes.h"
#include "net/service_http.h"

static const char PLAIN_TEXT[] = "text/plain; charset=utf-8", SERVICES[] = "/service/";

static bool method_is(const ml_connection *conn, const char *method) {
    return !strcmp(ml_http_request_of(conn)->method, method);
}

static void reject_with(ml_connection *conn, int status, const char *fields, const char *why) {
    ML_SCOPED_BUFFER(line);
    ml_buffer_printf(&line, "%s\n", why);
    ml_http_respond(conn,
                    (ml_http_response){status, PLAIN_TEXT, fields, .body = ml_buffer_slice(&line)});
}

static void reject(ml_connection *conn, int status, const char *why) {
    reject_with(conn, status, "", why);
}

/* Files and pages */

static void serve_file(ml_connection *conn, const ml_static_file *file, bool of_map) {
    const ml_http_request *request = ml_http_request_of(conn);
    const char *strong_etag = file->etag + strlen("W/");
    bool cached = ml_http_lists(request, "if-none-match", file->etag) ||
                  ml_http_lists(request, "if-none-match", strong_etag) ||
                  ml_http_lists(request, "if-none-match", "*");
    bool gzipped = file->gzipped.size && ml_http_lists(request, "accept-encoding", "gzip");
    ML_SCOPED_BUFFER(fields);
    ml_buffer_printf(&fields, "ETag: %s\r\nVary: Accept-Encoding\r\n", file->etag);
    ml_buffer_text(&fields, "Access-Control-Allow-Origin: *\r\n");
    if (of_map)
        ml_buffer_printf(&fields,
                         "Marchland-Revision: %" PRIu64 "\r\n"
                         "Access-Control-Expose-Headers: Marchland-Revision, ETag\r\n",
                         ml_scene_world(conn->sockets->manager->scene)->sequence);
    if (gzipped) ml_buffer_text(&fields, "Content-Encoding: gzip\r\n");
    ml_http_respond(
        conn, (ml_http_response){cached ? ML_HTTP_NOT_MODIFIED : ML_HTTP_OK, file->content_type,
                                 ml_buffer_cstring(&fields),
                                 ml_buffer_slice(gzipped ? &file->gzipped : &file->plain), true});
}

static void serve_owners_page(ml_connection *conn) {
    const ml_gateway_options *options = conn->sockets->options;
    const char *path = ml_http_request_of(conn)->path, *type = PLAIN_TEXT;
    ML_SCOPED_BUFFER(body);
    int status = options->page ? options->page(options->context, path, &body, &type) : 0;
    if (status)
        ml_http_respond(conn, (ml_http_response){status, type, "", .body = ml_buffer_slice(&body)});
    else
        reject(conn, ML_HTTP_NOT_FOUND, "There is no such page.");
}

/* WebSockets */

/* Whether no outsider's DNS can point this host at the server. */
static bool is_literal(const char *host) {
    if (host[0] == '[') return true;
    ML_SCOPED char *name = ml_copy(host, strcspn(host, ":"));
    struct in_addr address;
    return !strcasecmp(name, "localhost") || inet_pton(AF_INET, name, &address) == 1;
}

static bool origin_allowed(const ml_sockets *sockets, const ml_http_request *request) {
    const char *origin = ml_http_field(request, "origin");
    if (!origin || !*origin) return true;
    for (size_t i = 0; i < sockets->origins.count; i++)
        if (!strcmp(sockets->origins.items[i], "*") ||
            !strcasecmp(sockets->origins.items[i], origin))
            return true;
    const char *authority = strstr(origin, "://");
    if (!authority || strcasecmp(authority + 3, request->host) != 0) return false;
    /* Anyone may log in to a dev server, so a page must not reach one by rebinding its name. */
    return !sockets->options->dev || is_literal(request->host);
}

/* Any other upgrade is an offer, which a server may ignore (RFC 9110, section 7.8). */
static bool asks_for_websocket(const ml_http_request *request) {
    return !strcmp(request->method, "GET") && !request->http_1_0 &&
           ml_http_lists(request, "upgrade", "websocket") &&
           ml_http_lists(request, "connection", "upgrade");
}

static void upgrade(ml_connection *conn) {
    const ml_http_request *request = ml_http_request_of(conn);
    const char *key = ml_http_field(request, "sec-websocket-key");
    if (strcmp(request->path, "/ws") != 0) {
        reject(conn, ML_HTTP_NOT_FOUND, "The WebSocket is at /ws.");
    } else if (!origin_allowed(conn->sockets, request)) {
        reject(conn, ML_HTTP_FORBIDDEN, "This origin is not allowed; see --origin.");
    } else if (!ml_http_lists(request, "sec-websocket-version", "13")) {
        reject_with(conn, ML_HTTP_UPGRADE_REQUIRED,
                    "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n",
                    "This server speaks version 13 of WebSocket.");
    } else if (!key || !*key) {
        reject(conn, ML_HTTP_BAD_REQUEST, "Give a Sec-WebSocket-Key.");
    } else if (conn->sockets->stopping || !ml_admission_has_room(conn->sockets)) {
        ml_admission_count_refusal(conn->sockets);
        reject(conn, ML_HTTP_UNAVAILABLE, "busy");
    } else {
        ml_websocket_accept(conn, request);
        ml_http_end_request(conn);
    }
}

/* Requests */

static bool is_call(const ml_connection *conn) {
    return method_is(conn, "POST") &&
           !strncmp(ml_http_request_of(conn)->path, SERVICES, strlen(SERVICES));
}

static void route(ml_connection *conn) {
    ml_sockets *sockets = conn->sockets;
    const ml_http_request *request = ml_http_request_of(conn);
    bool public = conn->group == &sockets->public;
    const ml_static_file *file =
        public ? ml_static_files_find(&sockets->files, request->path) : NULL;
    if (public && sockets->options->internal &&
        (is_call(conn) || !strcmp(request->path, "/metrics")))
        reject(conn, ML_HTTP_NOT_FOUND, "That is served on the internal port.");
    else if (is_call(conn))
        ml_service_http_take(conn, request->path + strlen(SERVICES));
    else if (!method_is(conn, "GET") && !method_is(conn, "HEAD"))
        reject_with(conn, ML_HTTP_METHOD_NOT_ALLOWED, "Allow: GET, HEAD\r\n",
                    "Only GET and HEAD are served.");
    else if (public && asks_for_websocket(request))
        upgrade(conn);
    else if (file)
        serve_file(conn, file, false);
    else if (public && (file = ml_map_routes_find(sockets->maps, request->path)))
        serve_file(conn, file, true);
    else if (public && !strcmp(request->path, "/ws"))
        reject(conn, ML_HTTP_BAD_REQUEST,
               "/ws is a WebSocket. A proxy must pass Upgrade and Connection on, in HTTP/1.1.");
    else
        serve_owners_page(conn);
}

static void refuse(ml_connection *conn) {
    const ml_http_request *request = ml_http_request_of(conn);
    const char *code = request->refusal == ML_HTTP_CONTENT_TOO_LARGE ? "too_large" : "bad_request";
    if (is_call(conn))
        ml_service_http_refuse(conn, request->refusal, code, request->problem);
    else
        reject(conn, request->refusal, request->problem);
}

/* Handles at most one request, and keeps the rest of the bytes for `resume`. */
static void receive(ml_connection *conn, ml_slice bytes) {
    if (!conn->http.reader) {
        conn->http.reader = ml_http_reader_new();
        conn->deadline_ms = ml_monotonic_ms() + ML_STALL_TIMEOUT_MS;
    }
    ml_http_progress progress;
    while ((progress = ml_http_read(conn->http.reader, &bytes)) == ML_HTTP_CONTINUE)
        if (!ml_connection_write(conn, ml_slice_of("HTTP/1.1 100 Continue\r\n\r\n"))) return;
    if (progress == ML_HTTP_REFUSED) refuse(conn);
    if (progress == ML_HTTP_COMPLETE) route(conn);
    if (conn->protocol == &ml_websocket_protocol)
        conn->protocol->receive(conn, bytes);
    else if (!conn->closing)
        ml_buffer_add(&conn->inbox, bytes.data, bytes.size);
}

static void resume(ml_connection *conn) {
    if (conn->http.unsent.size) {
        ml_http_send_more(conn);
        return;
    }
    ml_buffer kept = conn->inbox;
    conn->inbox = (ml_buffer){0};
    receive(conn, ml_buffer_slice(&kept));
    ml_buffer_free(&kept);
}

static void release(ml_connection *conn) {
    if (conn->http.ticket) ml_service_http_forget(conn);
    ml_http_reader_free(conn->http.reader);
}

const ml_connection_protocol ml_http_protocol = {NULL, receive, resume, release};
