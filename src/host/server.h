/* A running world. The main thread's loop ticks the engine and hands each tick to the store, which
 * passes it to the gateway once it is durable:
 *
 *    gateway --------------> engine -> store -> gateway
 *    admin socket -> Lua -^                  -> mailbox -> Lua
 *
 * Queries run between the ticks, and bypass the store; see queries.h.
 *
 * This half is mechanism. When to load which rules, and what operators may ask, is decided in
 * lua/marchland/host. Call these on the loop's thread, unless it says otherwise. */
#ifndef ML_HOST_SERVER_H
#define ML_HOST_SERVER_H
#include "engine/engine.h"
#include "host/mailbox.h"
#include "net/gateway.h"
#include "store/store.h"

typedef struct ml_server ml_server;

/** What stands between the store and the gateway in a cluster; see cluster/primary.h. */
typedef struct {
    void (*ticked)(void *context, const ml_tick *tick);
    /** Takes the tick, and in time passes it to ml_server_release. */
    void (*durable)(void *context, ml_tick *tick);
    void (*set_clock)(void *context, ml_time now, double rate);
    bool (*has_room)(void *context);
    /** The ticket under which the engine is to run a client's request. */
    uint64_t (*ticket)(const ml_input *request);
    /** Whether the edge that had this gateway is to be given up. */
    bool (*has_lost_edge)(void *context, uint64_t gateway);
    /** Sends the answer to a query that read the tick `sequence`, unless it is for this node. */
    bool (*forward_answer)(void *context, uint64_t ticket, uint64_t sequence, ml_slice reply);
    bool (*finish)(void *context, ml_error *error);
    void *context; /* NULL for a server that is alone */
} ml_relay;

/* Starting and stopping: server.c */

/** Restores the world and opens the admin socket. Fills in the store options' callbacks. The
 *  mailbox must outlive the server. */
ml_server *ml_server_open(ml_mailbox *mailbox, ml_store_options options, ml_error *error);
/** The engine is live, whatever the options say. Their `watch_state` stands for --dev. */
void ml_server_start_engine(ml_server *server, ml_engine_options options);
/** False if it has one already, or has begun to tick. */
bool ml_server_set_relay(ml_server *server, ml_relay relay);
/** Opens the world to clients, once. Fills in the options' callbacks. NULL on failure. */
ml_gateway *ml_server_listen(ml_server *server, ml_gateway_options options, ml_error *error);
/** Runs a last tick, waits for the store, and answers everyone. Not from a message's handler. */
bool ml_server_drain(ml_server *server, ml_error *error);
/** Unlocks the data folder. */
void ml_server_free(ml_server *server);

ml_mailbox *ml_server_mailbox(const ml_server *server);
ml_store *ml_server_store(const ml_server *server);
const ml_world *ml_server_world(const ml_server *server);
/** NULL until it is started. */
ml_engine *ml_server_engine(const ml_server *server);
/** NULL unless it is listening. */
ml_gateway *ml_server_gateway(const ml_server *server);

/* Reloads: server.c */

/** Begins a reload, as ml_rules_new does. The bundle must not change until it is loaded. */
bool ml_server_prepare_rules(ml_server *server, ml_slice bundle, bool displace, ml_error *error);
/** Loads the rules just prepared, on another thread. An ML_HOST_DONE follows, with no body or with
 *  why they are broken. Until then no others may be prepared. */
void ml_server_load_rules(ml_server *server, uint64_t ticket);
/** Swaps in the rules that were loaded. A new version's bundle is stored with the next tick. */
bool ml_server_adopt_rules(ml_server *server, ml_error *error);

/* Rows that are stored with a tick: ticks.c */

/** Stores a row with the next tick, here and at any standby. */
void ml_server_attach(ml_server *server, ml_table table, uint64_t key, ml_slice bytes);
/** Says which is the stored audit log's last entry. Call it before the first tick. */
void ml_server_continue_audit(ml_server *server, uint64_t last);
/** Takes the number of the next entry, for ml_server_attach. Those of the rules take theirs too. */
uint64_t ml_server_number_audit(ml_server *server);

/* Requests and answers: server.c */

/** The host's own input, whose reply comes as an ML_HOST_DONE. False means busy. */
bool ml_server_submit(ml_server *server, const ml_input *input);
/** Replies to the ticket once everything up to now is durable: an ML_HOST_PANEL's goes to the
 *  gateway, and one of the host's own comes back as an ML_HOST_DONE. */
void ml_server_reply_when_durable(ml_server *server, uint64_t ticket, ml_slice reply);
/** As ml_admin_send. */
bool ml_server_send_admin(ml_server *server, uint64_t connection, ml_slice line, bool last);
void ml_server_set_metrics(ml_server *server, ml_slice text);

/* Any thread may call these four. */
/** Takes a tick that clients may now see; they must come in order. */
void ml_server_release(ml_server *server, ml_tick *tick);
/** As a gateway's `submit`. */
bool ml_server_request(ml_server *server, const ml_input *request);
/** False before the first tick, after the last, and while the store has no room. */
bool ml_server_is_accepting(const ml_server *server);
/** False while the store fails, or if the loop has hung. */
bool ml_server_is_healthy(const ml_server *server);

/* Ticks: ticks.c */

/** Starts the ticks, or changes their pace. The engine must have rules. */
void ml_server_set_pace(ml_server *server, ml_time tick_ms, bool catches_up);
/** For a designer: 0 holds the world still, and above 1 hurries it. */
void ml_server_set_speed(ml_server *server, double speed);
/** For an operator: no timer or system runs, and clients and services are turned away. */
void ml_server_set_paused(ml_server *server, bool paused);
/** Runs one tick of a world that a designer holds still; false if it is not held. */
bool ml_server_step(ml_server *server);
/** From now on, an ML_HOST_SPAWNED follows each tick that adds entities of this kind. False if
 *  there is no such kind. */
bool ml_server_watch_kind(ml_server *server, const char *name);
/** Appends an encoded map: ready, clock_ms, lag_ms, tick_ms, ticks, early_ticks, tick_seconds, and
 *  the p50, p99 and max of recent ticks' length and lateness: tick_p50_ms, late_p50_ms, etc.
 *  It also has the `queries` of ml_queries_put_status. */
void ml_server_tick_stats(const ml_server *server, ml_buffer *out);
#endif
