/* The inside of the engine, for the files that run a tick. Handlers see only their worker. */
#ifndef ML_ENGINE_STATE_H
#define ML_ENGINE_STATE_H
#include "base/clock.h"
#include "base/task_queue.h"
#include "engine/areas.h"
#include "engine/inbox.h"
#include "engine/remote.h"
#include "engine/thread_pool.h"
#include "engine/triggers.h"
#include "engine/worker.h"

enum {
    ML_MAX_TICK_DEFERRALS = 200000, /* timers that one tick moves to their handlers' queues */
    ML_ACTIVE_SEARCHES = 4,         /* of the search queue, at once */
};

/** Steps of systems that share a budget: `first` to `end` of the tick's events. */
typedef struct {
    size_t first, end;
    size_t cut; /* the first that the budget has no room for */
    ml_usage budget;
    const ml_system *throttled; /* the only one in it; or NULL */
} ml_step_batch;

/** What the tick under way works with. Only its memory is of use to the next. */
typedef struct {
    ml_pace pace;
    bool early;
    double spent; /* the part of the budgets that earlier ticks have used; 0 unless it is early */
    int remote_count; /* of the remote workers that it uses */
    ML_VEC(ml_event) events;
    ML_VEC(ml_outcome) outcomes; /* by event */
    ML_VEC(ml_step_batch) batches;
    ml_cuts cuts;
    ml_usage used; /* by its timers, its inputs or a batch, whichever are being counted */
    uint64_t next_ordinal;
    ml_id spare_id; /* the first above those set aside for `events` */
} ml_tick_scratch;

/** What the last regular tick and the early ones since have used. It decides only whether another
 *  may run early, and what that one records, so a replay does not need it. */
typedef struct {
    ml_usage timers, inputs;
    size_t deferrals, cuts;
} ml_period_usage;

typedef struct {
    uint64_t events, failures, overloads, reruns, speculated, missed_answers;
    uint64_t busy_nanos, parallel_nanos;
    double mean_spent; /* instructions an event, lately */
} ml_engine_stats;

typedef struct {
    ml_id id;
    int64_t credit; /* as of its last slice */
    ml_path_status status;
    ml_finder finder;
} ml_active_search;

typedef struct {
    ml_task_queue *thread; /* once a live engine needs it */
    ml_rebuild *rebuild;   /* that is under way or built, or NULL */
    atomic_bool built;
    atomic_int reloads; /* that are building routers of their own */
    double rests_until; /* by ml_monotonic_seconds */
    ml_buffer inputs;   /* the sized payloads that a replay has given it for the next tick */
    uint64_t adopted;
} ml_generations;

/** Of the command that is being committed. */
typedef struct {
    ml_buffer key;   /* encoded; empty if it is to have no receipt */
    size_t unpacked; /* how many receipts were entities before it */
    ml_buffer scratch;
} ml_receipt_scratch;

typedef struct ml_schedule ml_schedule;

struct ml_engine {
    ml_engine_options options;
    ml_world *world;
    ml_rules *rules;        /* NULL until some are adopted */
    ml_buffer default_maps; /* a bundle's `maps`, for one that has none */
    ml_routing routing;
    ml_generations generations;
    ml_world_areas areas;
    ml_triggers triggers;
    ml_inbox inbox;
    ml_receipt_scratch receipts;
    ml_wall_clock wall_clock;
    ml_active_search searches[ML_ACTIVE_SEARCHES];
    ml_buffer changes, notes; /* that the coming tick will hand over */
    uint64_t count_number;    /* see ml_throttle_begin_count */
    ml_period_usage period;

    ml_thread_pool *pool;
    ml_worker *workers; /* the first is the tick thread's */
    ml_schedule *schedule;
    ml_remote_workers remote;
    ml_worker remote_results; /* holds the runs that remote workers have made */

    ml_tick_scratch tick;
    ml_engine_stats stats;
};

static inline bool ml_may_speculate(const ml_engine *engine) {
    return engine->options.workers > 1 || engine->tick.remote_count;
}

/* engine.c */
/** Notes what the world allows of the coming tick: who is throttled, and whether it is full. */
void ml_engine_read_limits(ml_engine *engine);
void ml_engine_drop_searchers(ml_engine *engine);

/* rules.c: equal for two bundles that can use the same routers. */
uint64_t ml_engine_setup_key(const ml_engine *engine, ml_slice bundle);

/* adopt.c: loads the rules that the world holds, and changes nothing in it. */
bool ml_engine_load_stored_rules(ml_engine *engine, ml_error *error);

/* commit.c */
void ml_outcome_commit(ml_engine *engine, const ml_event *event, const ml_outcome *outcome);
/** Runs and commits an event that was not gathered, giving it an ordinal and ids. */
void ml_engine_run_now(ml_engine *engine, ml_event event);
/** Drops what the workers kept for validating runs. */
void ml_engine_forget_runs(ml_engine *engine);

/* gather.c */
/** Fills `events` with the timers that are due and the inputs. Returns how many are timers. */
size_t ml_gather_events(ml_engine *engine, ml_time time);
/** Gives each of `events` its ordinal and ids. With `spares`, it may take more ids than these. */
void ml_number_events(ml_engine *engine, uint32_t ids_each, bool spares);
ml_event ml_timer_event(const ml_engine *engine, ml_id id);
/** The throttled or disabled handler that this timer must wait for, or NULL. */
const ml_handler *ml_timer_throttle(const ml_engine *engine, ml_id id);

/* generations.c */
/** Begins to build routers for the spaces that are outdated, unless some are being built. */
void ml_generations_begin(ml_engine *engine);
bool ml_generations_are_due(const ml_generations *self);
/** At the start of a tick, adopts any that are due. */
void ml_generations_adopt(ml_engine *engine);
void ml_generations_free(ml_generations *self);

/* receipts.c */
/** Call it before an input is committed. Gives its first reply if it has a receipt, or nothing. */
ml_slice ml_receipts_recall(ml_engine *engine, const ml_event *event);
/** Call it after that commit. */
void ml_receipts_remember(ml_engine *engine, const ml_event *event, const ml_outcome *outcome);
/** Call it with the notes of each run that is committed. */
void ml_receipts_drop_erased(ml_engine *engine, ml_slice notes);
ml_time ml_receipts_next_expiry(const ml_engine *engine);
/** Adds the input `expire_receipts` to the tick. */
void ml_receipts_ask_expiry(ml_engine *engine);
/** Does what that input asks. */
void ml_receipts_expire(ml_engine *engine, const ml_event *event);

/* systems.c */
void ml_run_systems(ml_engine *engine, ml_time time);
ml_time ml_next_system(const ml_engine *engine);

/* throttle.c */
/** Brings the handlers' `record`, `disabled` and `full` up to date with the world. */
void ml_throttle_read(ml_engine *engine);
/** Resets `used`, the tick's and each handler's. ml_outcome_commit adds to them. */
void ml_throttle_begin_count(ml_engine *engine);
int64_t ml_throttle_used(const ml_engine *engine, const ml_handler *handler, ml_resource resource);
/** Reports the handler that used most of a budget that the count has exhausted, and returns it. */
ml_handler *ml_throttle_blame(ml_engine *engine, const ml_usage *budget, const char *consequence);
/** Gives the handler's `$handler`, after making one if need be. */
ml_record ml_throttle_start(ml_engine *engine, ml_handler *handler);
ml_record ml_throttle_record(const ml_engine *engine, const ml_handler *handler);
/** Moves a timer that is due to the end of its handler's queue. */
void ml_throttle_defer(ml_engine *engine, const ml_handler *handler, ml_id id);
void ml_throttle_run_queues(ml_engine *engine, ml_time time);
/** How many handlers divide the tick's share among them. */
size_t ml_throttle_sharers(const ml_engine *engine);
size_t ml_throttle_waiting(const ml_engine *engine, const ml_handler *handler);

/* triggers.c: runs the events for the pairs that have entered or left. */
void ml_triggers_fire(ml_engine *engine, ml_time time);

/* search_queue.c */
void ml_search_queue_advance(ml_engine *engine, ml_time time);
/** Those in the routing's `changed` spaces, which it empties. */
void ml_search_queue_restart(ml_engine *engine);

/* tick.c: brings routing, areas and triggers up to date with a tick or a reload, and runs the
 * events that follow. `edits` are as for ml_routing_sync. */
void ml_engine_sync_space(ml_engine *engine, const ml_map_edit *edits, ml_time time);
#endif
