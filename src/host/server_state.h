/* The inside of a server, for server.c, ticks.c and presence.c alone. */
#ifndef ML_HOST_SERVER_STATE_H
#define ML_HOST_SERVER_STATE_H
#include <stdatomic.h>

#include "base/task_queue.h"
#include "host/admin.h"
#include "host/game_clock.h"
#include "host/queries.h"
#include "host/scene_loader.h"
#include "host/server.h"
#include "net/probes.h"

enum { ML_TIMED_TICKS = 1024 };

/** Of the most recent ticks, in no order. */
typedef struct {
    float work_ms[ML_TIMED_TICKS]; /* how long each took, with the early ticks before it */
    float late_ms[ML_TIMED_TICKS]; /* how long after its time it began */
    uint64_t count, early_count;
    double seconds;       /* of work, in all */
    double early_seconds; /* of work since the last regular tick */
} ml_tick_times;

/** How often early ticks may run. */
typedef struct {
    ev_timer timer;
    double load;        /* the part of recent time that they took */
    double ended;       /* when the last did, in monotonic seconds */
    double waits_until; /* likewise: before then, inputs that have come start no tick */
} ml_early_pace;

struct ml_server {
    ml_admin *admin;
    ml_world *world;               /* the engine's, once there is one */
    ml_scene_loader *scene_loader; /* from then until it listens */
    int64_t stored_ms;             /* the wall time of the last tick before this run */

    ml_task_queue *rules_queue; /* loads and frees rules; it has the next during a load */
    ml_rules *loaded;

    ev_timer tick_timer;
    double tick_timer_due; /* in monotonic seconds */
    ml_early_pace early;
    ml_game_clock clock, clock_at_pause;
    double share; /* of a tick's budget, that throttled handlers get */
    ml_time last_tick, last_stored;
    bool must_store;       /* the next tick, even if it does nothing */
    ml_buffer notes;       /* to go with the next tick */
    uint64_t gateway_id;   /* 0 until it listens */
    uint64_t last_audited; /* the number of the audit log's last entry */
    ml_tick_times times;
    int watched_kind;     /* or -1 */
    ml_id newest_watched; /* the highest id that an entity of that kind has had */

    /* Other threads use the rest. */
    ml_mailbox *mailbox;
    ml_store *store;
    ml_engine *engine;
    ml_queries *queries; /* made with the engine */
    ml_relay relay;      /* set before the first tick */
    ml_gateway *_Atomic gateway;
    uint64_t gateway_sequence;  /* what its scene began with; set before `gateway` */
    atomic_bool accepting;      /* inputs */
    atomic_bool paused;         /* then only an operator's */
    _Atomic double alive_until; /* monotonic seconds; by then the loop will have turned again */
    ml_probes probes;
};

static inline bool ml_server_is_ready(const ml_server *server) {
    return server->accepting && !server->paused;
}

void ml_ticks_init(ml_server *server);
/** Call it when the engine has started, so that clients' inputs run as they come. */
void ml_ticks_watch_inputs(ml_server *server);
/* These two are for ml_queries_owner, and their context is the server. */
bool ml_ticks_are_due(void *context);
ml_time ml_ticks_time_between(void *context);
/** Call it when the gateway has started: the time that that took does not count as lag. */
void ml_ticks_on_listening(ml_server *server);
/** Runs a last tick for clients, if there was a first, and then those that log them out. */
void ml_ticks_finish(ml_server *server);
#endif
