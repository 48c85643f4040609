/* One of a gateway's threads, with its loop, its connections and their sessions.
 *
 * Shard 0 accepts connections, speaks HTTP, checks logins and keeps the spectators. When a login
 * succeeds, the connection moves to its player's shard for good. All shards read one scene. The
 * gateway changes that on shard 0's thread, and tells the shards by messages what to do. */
#ifndef ML_NET_SHARD_H
#define ML_NET_SHARD_H
#include "base/channel.h"
#include "net/connection.h"

typedef struct {
    enum {
        ML_SHARD_NOTES, /* the message's body, from ml_notes_route */
        ML_SHARD_VISIT,
        ML_SHARD_CLOCK,
        ML_SHARD_SCENE,
        ML_SHARD_STOP,
    } type;
    union {
        double share; /* of the sessions, to visit */
        ml_game_clock_reading clock;
        struct {
            const ml_scene *scene;
            pthread_barrier_t *replaced; /* where it waits, once it has let go of the old scene */
        };
    };
} ml_shard_message;

typedef struct {
    ml_socket_stats sockets;
    ml_session_stats sessions;
    size_t connections, players;
    int64_t cpu_ns;
} ml_shard_stats;

typedef struct {
    struct ev_loop *loop;
    ml_session_manager *manager;
    ml_sockets *sockets;
    ml_channel *inbox; /* NULL in shard 0, which is called instead */
    ev_idle visitor;   /* while visits are due */
    ev_prepare before_wait;
    ev_timer logout_retry; /* it only ends the wait */
    double visited_at;     /* when it last broke off its visits, in monotonic seconds */
    bool started;
    pthread_t thread;

    /* For other threads. */
    atomic_size_t sessions, notes_taken;
    _Atomic int64_t busy_since_ms; /* 0 while it has nothing to do */
    pthread_mutex_t stats_lock;
    ml_shard_stats stats;
} ml_shard;

/** Takes over the manager. `first` is shard 0, or NULL to make that. Close it even on failure. */
bool ml_shard_open(ml_shard *shard, ml_session_manager *manager, const ml_shard *first,
                   ml_error *error);
bool ml_shard_start(ml_shard *shard, ml_error *error);
/** Waits for its thread to end, after ML_SHARD_STOP. */
void ml_shard_join(ml_shard *shard);
void ml_shard_close(ml_shard *shard);

/** Call it on shard 0's thread. That shard acts at once; for another, it waits for room. */
void ml_shard_send(ml_shard *shard, ml_shard_message message, ml_slice body);
/** On its own thread, around work of the gateway's. The second writes what has been sent. */
void ml_shard_begin_work(ml_shard *shard);
void ml_shard_end_work(ml_shard *shard);
/** From any thread, while it runs. */
void ml_shard_add_stats(ml_shard *shard, ml_shard_stats *sum);
#endif
