#include "net/desk.h"

#include <ctype.h>
#include <pthread.h>
#include <strings.h>

#include "base/json.h"

enum { AUTHORIZATION_BYTES = 1024 };

struct ml_desk {
    ml_sockets *sockets;
    uint64_t last_ticket;
    size_t awaited;
    ev_async wake;
    pthread_mutex_t lock;
    ml_buffer answers; /* under the lock: ticket, status, sized JSON */
};

/* A connection makes one call. The link's inbox has the body, and its outbox the answer. */
struct ml_call {
    char name[ML_MAX_NAME_BYTES + 1], key[ML_MAX_KEY_BYTES + 1]; /* empty if they did not fit */
    bool authorized, complete;
    uint64_t ticket;
    int status; /* once it has an answer */
};

static int answer(ml_link *link, int status, ml_slice json) {
    link->call->status = status;
    link->outbox.size = 0;
    ml_buffer_add(&link->outbox, json.data, json.size);
    return lws_callback_on_writable(link->wsi) < 0 ? -1 : 0;
}

int ml_call_writable(ml_link *link) {
    int status = link->call->status;
    if (!status) return 0;
    const char *extra = status == HTTP_STATUS_UNAUTHORIZED          ? "WWW-Authenticate: Bearer\r\n"
                        : status == HTTP_STATUS_SERVICE_UNAVAILABLE ? "Retry-After: 1\r\n"
                                                                    : "";
    link->call->status = 0;
    return ml_http_conclude(link, status, extra, ml_buffer_slice(&link->outbox));
}

static int refuse(ml_link *link, int status, const char *code, const char *why) {
    ml_buffer *json = &link->outbox;
    json->size = 0;
    ml_buffer_printf(json, "{\"error\":{\"code\":\"%s\",\"message\":", code);
    ml_json_string(json, ml_slice_of(why));
    ml_buffer_text(json, "},\"ok\":false}\n");
    link->call->status = status;
    link->call->complete = true;
    return ml_call_writable(link);
}

static bool is_authorized(const ml_link *link) {
    static const char scheme[] = "Bearer ";
    ml_hub *hub = link->sockets->hub;
    char given[AUTHORIZATION_BYTES];
    if (lws_hdr_copy(link->wsi, given, sizeof given, WSI_TOKEN_HTTP_AUTHORIZATION) <= 0 ||
        strncasecmp(given, scheme, strlen(scheme)) != 0)
        return false;
    ml_keys_refresh(&hub->service_keys, hub->clock_ms);
    return ml_keys_have_secret(&hub->service_keys, ml_slice_of(given + strlen(scheme)));
}

static void read_key(const ml_link *link, char *key, int capacity) {
    static const char header[] = "idempotency-key:";
    int length = lws_hdr_custom_copy(link->wsi, key, capacity, header, sizeof header - 1);
    for (int i = 0; i < length; i++)
        if (!isprint((unsigned char)key[i])) length = 0;
    key[ML_MAX(length, 0)] = '\0';
}

int ml_call_begin(ml_link *link, const char *name) {
    if (link->call) return -1;
    ml_call *call = link->call = ML_NEW(ml_call);
    char length[24];
    if (lws_hdr_copy(link->wsi, length, sizeof length, WSI_TOKEN_HTTP_CONTENT_LENGTH) <= 0)
        return refuse(link, HTTP_STATUS_LENGTH_REQUIRED, "bad_request", "give a Content-Length");
    if (strtoull(length, NULL, 10) > ML_MAX_FRAME_BYTES)
        return refuse(link, HTTP_STATUS_REQ_ENTITY_TOO_LARGE, "too_large",
                      "a request is at most 64 KB");
    if (strlen(name) < sizeof call->name) memcpy(call->name, name, strlen(name) + 1);
    read_key(link, call->key, sizeof call->key);
    call->authorized = is_authorized(link);
    return 0;
}

int ml_call_receive(ml_link *link, ml_slice bytes) {
    if (!link->call || link->call->complete) return 0;
    link->sockets->facts.bytes_received += bytes.size;
    if (link->inbox.size + bytes.size > ML_MAX_FRAME_BYTES) return -1;
    ml_buffer_add(&link->inbox, bytes.data, bytes.size);
    return 0;
}

static ml_slice encode_call(const ml_link *link, ml_buffer *out) {
    out->size = 0;
    ml_encode_map(out, 3);
    ml_encode_text(out, "body");
    ml_encode_string(out, ml_buffer_slice(&link->inbox));
    ml_encode_text(out, "key");
    ml_encode_text(out, link->call->key);
    ml_encode_text(out, "name");
    ml_encode_text(out, link->call->name);
    return ml_buffer_slice(out);
}

/* Refusals wait until here, since closing with the body unread could cut them off. */
int ml_call_complete(ml_link *link) {
    ml_call *call = link->call;
    ml_hub *hub = link->sockets->hub;
    ml_desk *desk = link->sockets->desk;
    if (!call || call->complete) return 0;
    call->complete = true;
    if (!call->authorized)
        return refuse(link, HTTP_STATUS_UNAUTHORIZED, "unauthorized",
                      "give one of the server's --service-keys as: Authorization: Bearer KEY");
    if (!*call->key)
        return refuse(link, HTTP_STATUS_BAD_REQUEST, "bad_request",
                      "give an Idempotency-Key of 1 to 255 ASCII characters");
    if (desk->awaited == ML_MAX_CALLS) {
        hub->totals.busy++;
        return refuse(link, HTTP_STATUS_SERVICE_UNAVAILABLE, "busy", "too many calls are waiting");
    }
    desk->awaited++;
    call->ticket = ++desk->last_ticket;
    hub->options.service(hub->options.context, call->ticket, encode_call(link, &hub->payload));
    return 0;
}

static void on_wake(struct ev_loop *loop, ev_async *watcher, int events) {
    (void)loop, (void)events;
    ml_desk *desk = watcher->data;
    pthread_mutex_lock(&desk->lock);
    ml_buffer answers = desk->answers;
    desk->answers = (ml_buffer){0};
    pthread_mutex_unlock(&desk->lock);
    for (ml_reader in = ml_reader_of(ml_buffer_slice(&answers)); ml_reader_more(&in);) {
        uint64_t ticket = ml_read_varint(&in), status = ml_read_varint(&in);
        ml_slice json = ml_read_sized(&in);
        desk->awaited--;
        for (size_t i = 0; i < desk->sockets->links.count; i++) {
            ml_link *link = desk->sockets->links.items[i];
            if (link->call && link->call->ticket == ticket) answer(link, (int)status, json);
        }
    }
    ml_buffer_free(&answers);
}

void ml_desk_respond(ml_desk *desk, uint64_t ticket, int status, ml_slice json) {
    pthread_mutex_lock(&desk->lock);
    ml_buffer_varint(&desk->answers, ticket);
    ml_buffer_varint(&desk->answers, (uint64_t)status);
    ml_buffer_sized(&desk->answers, json);
    pthread_mutex_unlock(&desk->lock);
    ev_async_send(desk->sockets->loop, &desk->wake);
}

ml_desk *ml_desk_open(ml_sockets *sockets) {
    ml_desk *desk = ML_NEW(ml_desk);
    desk->sockets = sockets;
    pthread_mutex_init(&desk->lock, NULL);
    ev_async_init(&desk->wake, on_wake);
    desk->wake.data = desk;
    ev_async_start(sockets->loop, &desk->wake);
    return desk;
}

void ml_desk_close(ml_desk *desk) {
    if (!desk) return;
    ev_async_stop(desk->sockets->loop, &desk->wake);
    pthread_mutex_destroy(&desk->lock);
    ml_buffer_free(&desk->answers);
    free(desk);
}
