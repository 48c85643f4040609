#include "net/service_http.h"

#include <ctype.h>
#include <strings.h>

#include "base/channel.h"
#include "base/json.h"
#include "net/http_response.h"

enum { MAX_KEY_BYTES = 255 };

typedef struct {
    uint64_t ticket, status;
} answer;

/* Which sets have the caller's key. */
typedef struct {
    bool service, support;
} rights;

struct ml_service_http {
    ml_sockets *sockets;
    uint64_t last_ticket;
    size_t awaited;      /* including the calls whose callers have gone */
    ml_idmap callers;    /* from a ticket to the address of its connection */
    ml_channel *answers; /* each with its JSON; at most one for each awaited call */
};

static void send_json(ml_connection *conn, int status, ml_slice json) {
    const char *fields = status == ML_HTTP_UNAUTHORIZED ? "WWW-Authenticate: Bearer\r\n" : "";
    ml_http_respond(conn, (ml_http_response){status, "application/json", fields, .body = json});
}

void ml_service_http_refuse(ml_connection *conn, int status, const char *code, const char *why) {
    ML_SCOPED_BUFFER(json);
    ml_buffer_printf(&json, "{\"error\":{\"code\":\"%s\",\"message\":", code);
    ml_json_string(&json, ml_slice_of(why));
    ml_buffer_text(&json, "},\"ok\":false}\n");
    send_json(conn, status, ml_buffer_slice(&json));
}

static bool has_key_of(ml_key_set *keys, ml_connection *conn) {
    static const char scheme[] = "Bearer ";
    const char *given = ml_http_field(ml_http_request_of(conn), "authorization");
    if (!given || strncasecmp(given, scheme, strlen(scheme)) != 0) return false;
    given += strlen(scheme);
    ml_key_set_refresh(keys, conn->sockets->manager->clock_ms);
    return ml_key_set_have_secret(keys, ml_slice_of(given + strspn(given, " ")));
}

static bool is_key(const char *key) {
    if (!key || !*key || strlen(key) > MAX_KEY_BYTES) return false;
    while (isprint((unsigned char)*key)) key++;
    return !*key;
}

static void submit(ml_service_http *self, ml_connection *conn, const char *key, const char *name,
                   rights held) {
    ml_session_manager *manager = self->sockets->manager;
    self->awaited++;
    conn->http.ticket = ++self->last_ticket;
    *ml_idmap_put(&self->callers, conn->http.ticket) = (uintptr_t)conn;
    manager->payload.size = 0;
    ml_builder call = ml_build_map(&manager->payload);
    ml_put_string(&call, "body", ml_buffer_slice(&ml_http_request_of(conn)->body));
    ml_put_text(&call, "key", key);
    ml_put_text(&call, "name", strlen(name) <= ML_MAX_NAME_BYTES ? name : "");
    ml_put_bool(&call, "service", held.service);
    ml_put_bool(&call, "support", held.support);
    ml_builder_end(&call);
    manager->options.service(manager->options.context, conn->http.ticket,
                             ml_buffer_slice(call.out));
}

void ml_service_http_take(ml_connection *conn, const char *name) {
    ml_service_http *self = conn->sockets->service;
    const ml_http_request *request = ml_http_request_of(conn);
    const char *key = ml_http_field(request, "idempotency-key");
    ml_session_manager *manager = conn->sockets->manager;
    rights held = {self && has_key_of(&manager->service_keys, conn),
                   self && has_key_of(&manager->support_keys, conn)};
    if (!self || conn->sockets->stopping) {
        ml_service_http_refuse(conn, ML_HTTP_UNAVAILABLE, "busy",
                               "this node is not serving a world");
    } else if (!ml_http_field(request, "content-length") &&
               !ml_http_field(request, "transfer-encoding")) {
        ml_service_http_refuse(conn, ML_HTTP_LENGTH_REQUIRED, "bad_request",
                               "give a Content-Length, or send the body in chunks");
    } else if (!held.service && !held.support) {
        ml_service_http_refuse(conn, ML_HTTP_UNAUTHORIZED, "unauthorized",
                               "give one of the server's --service-keys or --support-keys as: "
                               "Authorization: Bearer KEY");
    } else if (!is_key(key)) {
        ml_service_http_refuse(conn, ML_HTTP_BAD_REQUEST, "bad_request",
                               "give an Idempotency-Key of 1 to 255 ASCII characters");
    } else if (self->awaited == ML_MAX_CALLS) {
        manager->stats.busy++;
        ml_service_http_refuse(conn, ML_HTTP_UNAVAILABLE, "busy", "too many calls are waiting");
    } else {
        submit(self, conn, key, name, held);
    }
}

void ml_service_http_forget(ml_connection *conn) {
    ml_idmap_remove(&conn->sockets->service->callers, conn->http.ticket);
    conn->http.ticket = 0;
}

static void send_answers(void *context) {
    ml_service_http *self = context;
    ml_channel_batch batch = ml_channel_take(self->answers);
    ml_slice json;
    for (answer each; ml_channel_next(&batch, &each, &json); self->awaited--) {
        const uint64_t *caller = ml_idmap_find(&self->callers, each.ticket);
        if (!caller) continue;
        ml_connection *conn =
            (ml_connection *)(uintptr_t)*caller; // NOLINT(performance-no-int-to-ptr)
        ml_service_http_forget(conn);
        send_json(conn, (int)each.status, json);
    }
}

void ml_service_http_stop(ml_service_http *self) {
    if (!self) return;
    send_answers(self);
    for (size_t i = 0; i < self->sockets->connections.count; i++) {
        ml_connection *conn = self->sockets->connections.items[i];
        if (!conn->http.ticket) continue;
        ml_service_http_forget(conn);
        ml_service_http_refuse(conn, ML_HTTP_UNAVAILABLE, "busy", "the server is stopping");
    }
}

void ml_service_http_respond(ml_service_http *self, uint64_t ticket, int status, ml_slice json) {
    ml_channel_send(self->answers, &(answer){ticket, (uint64_t)status}, json, ML_CHANNEL_NO_LIMIT);
}

ml_service_http *ml_service_http_open(ml_sockets *sockets) {
    ml_service_http *self = ML_NEW(ml_service_http);
    *self = (ml_service_http){sockets, .answers = ml_channel_new(sizeof(answer))};
    ml_channel_watch(self->answers, sockets->loop, send_answers, self);
    return self;
}

void ml_service_http_close(ml_service_http *self) {
    if (!self) return;
    ml_channel_free(self->answers);
    ml_idmap_free(&self->callers);
    free(self);
}
