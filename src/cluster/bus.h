/* A node's connection to NATS, and the names that one world uses there:
 *
 *   stream marchland-WORLD              the journal; see journal.h
 *   bucket marchland-WORLD              the lease; see lease.h
 *   marchland.WORLD.live                each message of the journal, once it is stored
 *   marchland.WORLD.desk.TERM           RPCs to a primary; see rpc_server.h
 *   marchland.WORLD.edge-NODE           answers to one edge's queries; see rpc_answers.h
 *   marchland.WORLD.library.TERM        reads of its store; see snapshot_server.h
 *   marchland.WORLD.seat-NODE.TERM      its messages to one remote worker, and
 *   marchland.WORLD.answers.TERM        their answers; see remote_workers.h
 *
 * Any thread may use a bus. A call to NATS may block for a second or two, so the tick thread makes
 * none. No message quotes the URL, which may hold a password. */
#ifndef ML_CLUSTER_BUS_H
#define ML_CLUSTER_BUS_H
#include <nats/nats.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/codec.h"
#include "base/thread.h"
#include "marchland/error.h"

#define ML_STREAM_PREFIX "marchland-"

enum {
    ML_BUS_FORMAT = 1,              /* of a follower's reports; a primary ignores any other */
    ML_BUS_PIECE_BYTES = 448 << 10, /* the most that `piece_bytes` can be */
    ML_BUS_WAIT_MS = 1000,          /* for a reply */
    ML_BUS_POLL_MS = 100,           /* between retries, and between checks for a stop */
    ML_BUS_NAME_BYTES = 64,
    ML_BUS_MAX_LOG_LINES = 256,  /* waiting to be drained; more are dropped */
    ML_NODE_TIMEOUT_LEASES = 20, /* a node that is silent for this many leases is forgotten */
};

typedef struct {
    const char *url;                     /* one, or several with commas between */
    const char *world;                   /* NULL finds the only one */
    const char *node;                    /* its name in the primary's status; NULL for HOST-PID */
    const char *creds, *ca, *cert, *key; /* files, or NULL */
    int lease_ms;
    int replicas; /* 0 for three on a NATS cluster, and else one */
    int64_t stream_bytes;
} ml_bus_options;

typedef struct {
    natsOptions *nats_options;
    pthread_rwlock_t connection_lock; /* guards these two, which connection.c replaces */
    natsConnection *connection;
    jsCtx *js;
    _Atomic uint64_t generation; /* counts the connections */
    _Atomic double trying_since; /* when the last try to connect began */
    pthread_t thread;
    bool has_thread;

    char world[ML_BUS_NAME_BYTES + 1], node[ML_BUS_NAME_BYTES + 1];
    uint64_t id; /* of this node; random */
    int lease_ms, replicas;
    int64_t stream_bytes;
    atomic_bool connected, stopping;
    _Atomic size_t piece_bytes; /* the most that one message carries, besides its header */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t wake;
    void (*on_change)(void *context);
    void *context;
    ml_buffer log;
    size_t log_lines, warning_count;
    struct {
        uint64_t hash;
        double at;
    } recent_warnings[8];
    ml_error failure;
} ml_bus;

/* Connecting: connection.c */

/** Checks the options and reads their files, but does not connect. */
ml_bus *ml_bus_new(const ml_bus_options *options, ml_error *error);
/** Waits for NATS, and for a world if none was named. False if the node is to stop instead. */
bool ml_bus_connect(ml_bus *bus);
/** Disconnects, once no other thread uses the bus. False if its own thread is stuck. */
bool ml_bus_close(ml_bus *bus);
/** Ends the threads of nats.c, for the whole process. False if they did not end in time. */
bool ml_nats_shut_down(void);
/** Only after those two have succeeded, since until then a callback may still use the bus. */
void ml_bus_free(ml_bus *bus);

static inline natsStatus ml_bus_unlock(ml_bus *bus, natsStatus status) {
    pthread_rwlock_unlock(&bus->connection_lock);
    return status;
}
/** Wrap each nats.c call that uses the bus's `connection` or `js`. Gives the call's status. */
#define ML_WITH_CONNECTION(bus, call)                                                              \
    (pthread_rwlock_rdlock(&(bus)->connection_lock), ml_bus_unlock(bus, call))

/* The node's log: bus_log.c */

/** Calls `on_change` now, and then from any thread when there is a log line or a failure to drain,
 *  or ml_bus_notify is called. It must not block or call the bus. NULL ends the calls. */
void ml_bus_watch(ml_bus *bus, void (*on_change)(void *context), void *context);
/** Tells the watcher that the node's role or state has changed. */
void ml_bus_notify(ml_bus *bus);
/** `level` is "info", "warning" or "error". */
void ml_bus_log_event(ml_bus *bus, const char *level, const char *event, const char *message);
/** The same, with the event "cluster". */
void ml_bus_log(ml_bus *bus, const char *level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/** Logs a warning, unless the same one was logged in the last minute. */
void ml_bus_warn_throttled(ml_bus *bus, const char *message);
/** The same, and then sleeps for ML_BUS_POLL_MS. Call it before a retry. */
void ml_bus_warn_and_pause(ml_bus *bus, const char *message);
/** Stops the node, for this reason, and returns false. Warnings are ignored from then on, so the
 *  caller need not fill in an ml_error as well. */
bool ml_bus_fail(ml_bus *bus, const char *format, ...) __attribute__((format(printf, 2, 3)));
/** Appends an encoded { failure?, lines = { { level, event, message }... } }, and clears it. */
void ml_bus_drain_log(ml_bus *bus, ml_buffer *out);
/** True for NATS_OK. Otherwise fails with "cannot WHAT: REASON". */
bool ml_bus_check(natsStatus status, const char *what, ml_error *error);

/* Messages: bus.c */

typedef struct {
    char text[192];
} ml_nats_name;

/** Use one from one thread at a time. */
typedef struct ml_subscription ml_subscription;

ml_nats_name ml_bus_stream(const ml_bus *bus);
/** With a `term` of 0, the subject has none. */
ml_nats_name ml_bus_subject(const ml_bus *bus, const char *topic, uint64_t term);
/** Queues up to 64 MB or 65,536 messages, and drops the rest. It survives a reconnection. */
ml_subscription *ml_bus_subscribe(ml_bus *bus, ml_nats_name subject);
void ml_bus_unsubscribe(ml_subscription *self);
/** NULL if none comes in time. */
natsMsg *ml_bus_next(ml_subscription *self, int wait_ms);
/** Waits up to ML_BUS_POLL_MS for a request, and replies with what `handle` appends. */
void ml_bus_serve_next(ml_subscription *self,
                       void (*handle)(void *context, ml_slice request, ml_buffer *answer),
                       void *context);
bool ml_bus_has_waiting(ml_subscription *self);
/** Replaces the contents of `answer`. */
natsStatus ml_bus_request(ml_bus *bus, ml_nats_name subject, ml_slice request, ml_buffer *answer);
bool ml_bus_publish(ml_bus *bus, const char *subject, ml_slice message);

/** Never 0. */
uint64_t ml_random_id(void);

static inline void ml_destroy_message_at(natsMsg **message) { natsMsg_Destroy(*message); }
/** Declares a message, which is destroyed when it goes out of scope. Give it a value, or NULL. */
#define ML_SCOPED_MESSAGE(name) __attribute__((cleanup(ml_destroy_message_at))) natsMsg *name

static inline ml_slice ml_message_bytes(const natsMsg *message) {
    return (ml_slice){(const uint8_t *)natsMsg_GetData(message),
                      (size_t)natsMsg_GetDataLength(message)};
}

static inline ml_slice ml_read_rest(ml_reader *in) {
    return ml_read_bytes(in, (uint64_t)(in->end - in->at));
}

/* What exceeds the max_payload of NATS is sent in pieces. */
static inline uint64_t ml_piece_count(ml_slice whole, size_t piece_bytes) {
    return ML_MAX((whole.size + piece_bytes - 1) / piece_bytes, 1);
}

static inline ml_slice ml_piece(ml_slice whole, size_t piece_bytes, uint64_t index) {
    size_t at = index * piece_bytes;
    if (at >= whole.size) return (ml_slice){0};
    return (ml_slice){whole.data + at, ML_MIN(whole.size - at, piece_bytes)};
}

/** Reassembles pieces. All zeros is empty. */
typedef struct {
    ml_buffer bytes;
    uint64_t number, pieces;
} ml_assembly;

/** True once the message with this `number` is complete. One that lacks a piece never is. */
bool ml_assembly_add(ml_assembly *assembly, uint64_t number, uint64_t index, uint64_t count,
                     ml_slice piece);
#endif
