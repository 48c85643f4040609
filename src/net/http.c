/* Answers HTTP requests, and decides which may become WebSockets. */
#include <arpa/inet.h>
#include <strings.h>

#include "net/desk.h"

enum { HEADER_BYTES = 512, CHUNK_BYTES = 32 << 10 };

typedef struct {
    char text[HEADER_BYTES];
    bool present; /* one that is too long to hold is present, with no text */
} header;

static header header_of(const ml_link *link, enum lws_token_indexes token) {
    header found = {.present = lws_hdr_total_length(link->wsi, token) > 0};
    if (lws_hdr_copy(link->wsi, found.text, sizeof found.text, token) < 0) found.text[0] = '\0';
    return found;
}

static const char *status_text(int status) {
    switch (status) {
    case HTTP_STATUS_OK: return "OK";
    case HTTP_STATUS_NOT_MODIFIED: return "Not Modified";
    case HTTP_STATUS_BAD_REQUEST: return "Bad Request";
    case HTTP_STATUS_UNAUTHORIZED: return "Unauthorized";
    case HTTP_STATUS_FORBIDDEN: return "Forbidden";
    case HTTP_STATUS_NOT_FOUND: return "Not Found";
    case HTTP_STATUS_METHOD_NOT_ALLOWED: return "Method Not Allowed";
    case HTTP_STATUS_SERVICE_UNAVAILABLE: return "Service Unavailable";
    default: return "";
    }
}

static ml_buffer begin_head(int status, const char *content_type, size_t length) {
    ml_buffer head = {0};
    ml_buffer_extend(&head, LWS_PRE);
    ml_buffer_printf(&head, "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n", status,
                     status_text(status), content_type, length);
    ml_buffer_text(&head, "X-Content-Type-Options: nosniff\r\n");
    return head;
}

static bool write_and_free(ml_link *link, ml_buffer *bytes) {
    size_t size = bytes->size - LWS_PRE;
    bool ok = lws_write(link->wsi, bytes->data + LWS_PRE, size, LWS_WRITE_HTTP) >= 0;
    link->sockets->facts.bytes_sent += size;
    link->sockets->facts.writes++;
    link->deadline_ms = link->sockets->hub->clock_ms + ML_STALL_TIMEOUT_MS;
    ml_buffer_free(bytes);
    return ok;
}

/* Answers with a line of text, and closes. */
static int reject(ml_link *link, int status, const char *why) {
    ml_buffer out = begin_head(status, "text/plain; charset=utf-8", strlen(why) + 1);
    if (status == HTTP_STATUS_METHOD_NOT_ALLOWED) ml_buffer_text(&out, "Allow: GET, HEAD\r\n");
    ml_buffer_printf(&out, "Connection: close\r\n\r\n%s\n", why);
    write_and_free(link, &out);
    return -1;
}

int ml_http_conclude(ml_link *link, int status, const char *headers, ml_slice json) {
    ml_buffer out = begin_head(status, "application/json", json.size);
    ml_buffer_printf(&out, "%sCache-Control: no-store\r\nConnection: close\r\n\r\n", headers);
    ml_buffer_add(&out, json.data, json.size);
    write_and_free(link, &out);
    return -1;
}

/* Adds the body's next chunk to `out`, and writes that. */
static int write_body(ml_link *link, ml_buffer *out) {
    size_t size = ML_MIN(link->body.size, CHUNK_BYTES);
    ml_buffer_add(out, link->body.data, size);
    link->body = size ? (ml_slice){link->body.data + size, link->body.size - size} : (ml_slice){0};
    if (!write_and_free(link, out)) return -1;
    if (link->body.size) return lws_callback_on_writable(link->wsi) < 0 ? -1 : 0;
    return lws_http_transaction_completed(link->wsi) ? -1 : 0;
}

int ml_http_writable(ml_link *link) {
    if (link->call) return ml_call_writable(link);
    if (!link->body.size) return 0;
    ml_buffer out = {0};
    ml_buffer_extend(&out, LWS_PRE);
    return write_body(link, &out);
}

static int respond(ml_link *link, ml_buffer *head, ml_slice body) {
    ml_buffer_text(head, "\r\n");
    link->body = header_of(link, WSI_TOKEN_HEAD_URI).present ? (ml_slice){0} : body;
    return write_body(link, head);
}

static int serve_page(ml_link *link, const ml_page *page) {
    bool cached = strstr(header_of(link, WSI_TOKEN_HTTP_IF_NONE_MATCH).text, page->etag);
    bool gzipped =
        page->gzipped.size && strstr(header_of(link, WSI_TOKEN_HTTP_ACCEPT_ENCODING).text, "gzip");
    ml_slice body = ml_buffer_slice(gzipped ? &page->gzipped : &page->plain);
    ml_buffer head = begin_head(cached ? HTTP_STATUS_NOT_MODIFIED : HTTP_STATUS_OK,
                                page->content_type, body.size);
    ml_buffer_printf(&head, "ETag: %s\r\nCache-Control: no-cache\r\nVary: Accept-Encoding\r\n",
                     page->etag);
    ml_buffer_text(&head, "Access-Control-Allow-Origin: *\r\n");
    if (gzipped) ml_buffer_text(&head, "Content-Encoding: gzip\r\n");
    return respond(link, &head, cached ? (ml_slice){0} : body);
}

int ml_http_request(ml_link *link, const char *path) {
    static const char desk[] = "/service/";
    if (header_of(link, WSI_TOKEN_POST_URI).present && !strncmp(path, desk, strlen(desk)))
        return ml_call_begin(link, path + strlen(desk));
    if (!header_of(link, WSI_TOKEN_GET_URI).present && !header_of(link, WSI_TOKEN_HEAD_URI).present)
        return reject(link, HTTP_STATUS_METHOD_NOT_ALLOWED, "Only GET and HEAD are served.");
    const ml_page *page = ml_pages_find(&link->sockets->pages, path);
    if (page) return serve_page(link, page);
    if (!strcmp(path, "/ws")) return reject(link, HTTP_STATUS_BAD_REQUEST, "/ws is a WebSocket.");

    const ml_gateway_options *options = &link->sockets->hub->options;
    const char *content_type = "text/plain; charset=utf-8";
    link->outbox.size = 0;
    int status =
        options->page ? options->page(options->context, path, &link->outbox, &content_type) : 0;
    if (!status) return reject(link, HTTP_STATUS_NOT_FOUND, "There is no such page.");
    ml_buffer head = begin_head(status, content_type, link->outbox.size);
    ml_buffer_text(&head, "Cache-Control: no-store\r\n");
    return respond(link, &head, ml_buffer_slice(&link->outbox));
}

/* Whether no outsider's DNS can point this host at the server. */
static bool is_literal(header host) {
    if (host.text[0] == '[') return true;
    host.text[strcspn(host.text, ":")] = '\0';
    struct in_addr address;
    return !strcasecmp(host.text, "localhost") || inet_pton(AF_INET, host.text, &address) == 1;
}

static bool origin_allowed(const ml_link *link) {
    header origin = header_of(link, WSI_TOKEN_ORIGIN), host = header_of(link, WSI_TOKEN_HOST);
    if (!origin.present) return true;
    const ml_sockets *sockets = link->sockets;
    for (size_t i = 0; i < sockets->origins.count; i++)
        if (!strcmp(sockets->origins.items[i], "*") ||
            !strcasecmp(sockets->origins.items[i], origin.text))
            return true;
    const char *authority = strstr(origin.text, "://");
    if (!authority || strcasecmp(authority + 3, host.text) != 0) return false;
    /* Anyone may log in to a dev server, so a page must not reach one by rebinding its name. */
    return !sockets->hub->options.dev || is_literal(host);
}

int ml_http_confirm_upgrade(ml_link *link, const char *protocol) {
    if (strcasecmp(protocol, "websocket") != 0)
        return reject(link, HTTP_STATUS_BAD_REQUEST, "The only upgrade here is to WebSocket.");
    if (strcmp(header_of(link, WSI_TOKEN_GET_URI).text, "/ws") != 0)
        return reject(link, HTTP_STATUS_NOT_FOUND, "The WebSocket is at /ws.");
    if (!origin_allowed(link))
        return reject(link, HTTP_STATUS_FORBIDDEN, "This origin is not allowed; see --origin.");
    return 0;
}
