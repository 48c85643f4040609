/* Serves a world to clients, as docs/protocol.md describes: HTTP, WebSocket and plain TCP.
 *
 * A gateway runs on threads of its own (shard.h). It knows the world only by its change sets, from
 * which it keeps a public copy, and it asks for changes only through `submit`. So it can stand
 * beside the engine or on another machine. Its functions may be called from any thread. */
#ifndef ML_NET_GATEWAY_H
#define ML_NET_GATEWAY_H
#include "view/scene.h"
#include "world/changes.h"
#include "world/input.h"

typedef struct ml_gateway ml_gateway;
typedef struct ml_internal_port ml_internal_port;

enum {
    ML_GATEWAY_MAX_TICKS = 256, /* published, and not yet applied */
    ML_GATEWAY_MAX_THREADS = 64,
    ML_GATEWAY_DEFAULT_CONNECTIONS = 16000,
    ML_GATEWAY_DEFAULT_PING_SECONDS = 20,
};

/** A gateway's tickets count up from here, and it ignores replies to any others. */
#define ML_GATEWAY_FIRST_TICKET (UINT64_C(1) << 48)

/** The world knows a session by its gateway's id and a serial number. Edges' ids begin here. */
#define ML_FIRST_EDGE_GATEWAY (UINT64_C(1) << 48)
/** A random id, above 0 and far enough below ML_FIRST_EDGE_GATEWAY to count up from. */
uint64_t ml_gateway_new_id(void);

/** The first part is the server's settings; see docs/network.md and docs/security.md. Any text may
 *  be NULL, and what the options point to must outlive the gateway, except as noted. */
typedef struct {
    const char *host; /* a name or address; NULL for 127.0.0.1 */
    int port;         /* 0 picks one */
    bool tcp;         /* also take length-prefixed frames, on `tcp_port` */
    int tcp_port;
    bool dev;                   /* allow login by name, and tell clients of faults in the rules */
    bool spectators;            /* let anyone watch without logging in, as `dev` does too */
    const char *admin_token;    /* an operator's */
    const char *const *origins; /* allowed besides the server's own; ends with NULL; is copied */
    int max_connections;        /* of players and spectators; 0 for the default */
    int ping_seconds;           /* of quiet before a WebSocket is pinged; 0 for the default */
    int threads;                /* 0 for one */
    ml_internal_port *internal; /* or NULL */
    const char *token_keys, *service_keys,
        *support_keys; /* files or folders; the first may be a URL */
    const char *token_issuer, *token_audience, *token_algorithms, *token_account_claim;
    const char *tls_cert, *tls_key;

    uint64_t id; /* it rises by one each time that the scene is replaced */
    /** Runs on any of the gateway's threads, one call at a time, with rising tickets. It must not
     *  block, and copies what it keeps. False means busy. The input is a "login", a "logout", a
     *  "command", a "query", or "admin", with { action, args, operator }, which is for the host
     *  itself to answer. */
    bool (*submit)(void *context, const ml_input *input);
    /** Runs on its first thread if a change set does not apply; it then applies no more. */
    void (*failed)(void *context, const char *message);
    /** Runs on its first thread for a GET of any path that it does not serve itself. Returns
     *  the HTTP status, or 0 if there is no such page. May be NULL. */
    int (*page)(void *context, const char *path, ml_buffer *body, const char **content_type);
    /** Runs on its first thread, for a service call that came with a good key: an encoded
     *  { body, key, name, service, support }, of which the last two say which sets have that key.
     *  One ml_gateway_respond must follow. Needed with `service_keys` or `support_keys`. */
    void (*service)(void *context, uint64_t ticket, ml_slice call);
    /** Writes to the operator's log, from its first thread or the one that starts it. `level`
     * is "info", "warning" or "error". The caller limits the rate. May be NULL. */
    void (*log)(void *context, const char *level, const char *event, const char *message);
    void *context;
} ml_gateway_options;

/** Finds the key files that `ml_gateway_start` would refuse. Fetches nothing. */
bool ml_gateway_check_keys(const ml_gateway_options *options, ml_error *error);
/** Listens and starts the threads, with a scene that it takes over and a clock that runs from
 *  its time. The process must ignore SIGPIPE. NULL on failure. */
ml_gateway *ml_gateway_start(const ml_gateway_options *options, ml_scene *scene, ml_error *error);
/** Applies the ticks that are queued, sends their results, closes every connection, and frees. */
void ml_gateway_stop(ml_gateway *gateway);

int ml_gateway_port(const ml_gateway *gateway);
/** 0 if it takes no plain TCP. */
int ml_gateway_tcp_port(const ml_gateway *gateway);

/** Takes over one reference to a durable tick, which it only reads. Ticks must come in order.
 *  Waits while the queue is full. */
void ml_gateway_publish(ml_gateway *gateway, ml_tick *tick);
/** Answers a request that no tick will, with the body of an ML_NOTE_REPLY. Never waits. */
void ml_gateway_reply(ml_gateway *gateway, uint64_t ticket, ml_slice reply);
/** Takes over a scene, in place of its own and of the ticks that are queued. Every
 *  client is closed, to connect again, and the clock stands still until it is set. The world's
 *  host logs them out, since the gateway's id changes. */
void ml_gateway_replace_scene(ml_gateway *gateway, ml_scene *scene);
/** Answers a service call with an HTTP status and JSON. */
void ml_gateway_respond(ml_gateway *gateway, uint64_t ticket, int status, ml_slice json);
/** Says that game time is `now`, and from here on runs at `rate` times the monotonic clock: 1 as a
 *  rule, 0 when paused. Call it when the clock starts, jumps or changes pace. */
void ml_gateway_set_clock(ml_gateway *gateway, ml_time now, double rate);

/** How far behind its busiest thread is: 0 if all keep up, and 1 for as far as is tolerable. */
double ml_gateway_load(const ml_gateway *gateway);
/** Appends an encoded map of numbers, summed over its threads. Present values: connections,
 *  max_connections, buffered_bytes, players, objects_in_view, queued_ticks, threads. Counters:
 *  bytes_sent, bytes_received, writes, commands, pulls, busy, bad_frames, dropped, shed, refused,
 *  evicted, accept_failures, steps, cpu_ms. */
void ml_gateway_stats(ml_gateway *gateway, ml_buffer *out);
#endif
