/* A worker runs one event at a time, in its own Lua state and transaction. It commits nothing, and
 * only reads what it shares with other workers, so any number may run at once. */
#ifndef ML_ENGINE_WORKER_H
#define ML_ENGINE_WORKER_H
#include "engine/routing/finder.h"
#include "engine/rules.h"
#include "world/txn.h"

enum { ML_EVENT_KEYS = 3 };

/** One transaction's cause: an input, a timer, a system's step, or a report from the engine. */
typedef struct {
    ml_slice name, payload;
    ml_id subject;
    ml_time time;
    const ml_input_type *input; /* NULL for the engine's own events */
    ml_budget budget;
    bool may_overfill, is_timer;
    uint64_t ticket;
    const ml_system *system;
    uint32_t label; /* of a timer's queue, or of a system */
    ml_id_range ids;
    uint64_t ordinal; /* within the tick */

    /* Hints for choosing its worker: they never affect the result. */
    ml_id keys[ML_EVENT_KEYS];
    bool placed;
    ml_id instance;
    ml_position at;
} ml_event;

/** What running an event gave. */
typedef struct {
    ml_worker *worker; /* NULL if the event has not run */
    bool failed;       /* then `attempt` is the run that failed, and `run` reported it */
    bool overran;      /* a budget stopped it */
    bool unreported;   /* reporting failed too */
    bool interrupted;  /* it gave way to a tick, and has no reply; only a query does */
    ml_run attempt, run;
    size_t first_note, end_note;
    uint32_t label;
    int64_t spent, nanos; /* instructions, and time */
    ml_usage used;
} ml_outcome;

/** The real time of the coming tick. It is read only if a handler asks, and is then recorded. */
typedef struct {
    int64_t ms;   /* since 1970; 0 if it is not known */
    bool is_live; /* the system's clock may be read */
} ml_wall_clock;

struct ml_worker {
    const ml_world *world;
    ml_routing *routing;
    const ml_rules *rules;
    ml_script *script;
    bool world_full, records_full; /* no more of the game's entities, or the runtime's, may spawn */
    bool instances_full;
    ml_wall_clock *wall_clock; /* the engine's; not for a speculative run */
    bool speculative;
    ml_txn *txn;
    const ml_event *event;
    uint32_t label;
    int64_t notices; /* as in ML_USED_NOTICES */
    bool may_rerun;  /* it has removed an entity, which may be in a table that it has read */
    bool reporting;  /* a failure, which no limit may prevent */
    bool read_only;  /* the event is a query */
    ml_vm_interrupt interrupt;
    ml_buffer notes, scratch;
    ml_draft draft;
    ml_finder finder;
    uint64_t calls;   /* of handlers, so that each run has a number */
    uint64_t events;  /* whose outcome was committed */
    char padding[64]; /* keeps neighbours in the array off each other's cache lines */
};

static inline bool ml_is_from_client(const ml_event *event) {
    return event->input && event->input->source == ML_FROM_CLIENT;
}

static inline ml_event ml_input_event(const ml_input *input, const ml_input_type *type,
                                      ml_time time) {
    return (ml_event){.name = input->name,
                      .payload = input->payload,
                      .subject = input->player,
                      .time = time,
                      .input = type,
                      .budget = type->budget,
                      .may_overfill = type->may_overfill,
                      .ticket = input->ticket,
                      .keys = {input->player}};
}

/** Whether the kind is one of the runtime's records. Timers count as the game's entities. */
static inline bool ml_is_record_kind(const ml_world *world, const ml_kind *kind) {
    return kind->internal && kind != world->timers;
}

void ml_event_run(ml_worker *worker, const ml_event *event, bool speculative, ml_outcome *outcome);
/** Runs it, but reports no failure: gives true and the run to commit, or false and the reason. */
bool ml_event_attempt(ml_worker *worker, const ml_event *event, ml_run *run, ml_error *error);
ml_slice ml_outcome_notes(const ml_outcome *outcome);
/** Adds it to the handler's statistics. */
void ml_handler_count(ml_handler *handler, const ml_outcome *outcome);
/** Drops the runs and notes that it has kept. */
void ml_worker_forget_runs(ml_worker *worker);
/** Appends a fault if the rules have changed a global or an upvalue since the last call. */
void ml_worker_check_hidden_state(ml_worker *worker, ml_buffer *notes);
#endif
