/* A tick: gather, speculate, commit in order, run the systems, and hand over the change set. */
#include "engine/state.h"

enum { CUTS_AN_EVENT = 128 };

typedef struct {
    ml_engine *engine;
    size_t speculated, reruns;
} commit_pass;

static void commit_event(commit_pass *pass, size_t index) {
    ml_engine *engine = pass->engine;
    const ml_event *event = &engine->events.items[index];
    ml_outcome *outcome = &engine->outcomes.items[index];
    bool ran = outcome->worker != NULL, holds = ran && ml_outcome_holds(outcome);
    pass->speculated += ran;
    pass->reruns += ran && !holds;
    if (!holds) ml_event_run(&engine->workers[0], event, false, outcome);
    ml_outcome_commit(engine, event, outcome);
}

static bool has_time(const ml_engine *engine) {
    return engine->spent < engine->rules->tick_instructions;
}

static ml_entry due_entry(ml_time time, ml_id id) {
    return (ml_entry){ml_value_key(ml_from_number((double)time)), id};
}

/* The index of pending timers stays the authority: a gathered timer may have been cancelled, and
 * a new one may be due before the next. So game time never runs backwards within a tick. */
static void commit_timers(commit_pass *pass, size_t gathered, ml_time time) {
    ml_engine *engine = pass->engine;
    size_t next = 0;
    const ml_entry *first;
    engine->spent = 0;
    for (size_t done = 0; done < ML_MAX_TICK_EVENTS && has_time(engine) &&
                          (first = ml_first_timer(engine)) &&
                          first->key <= due_entry(time, 0).key;) {
        ml_entry expected = next < gathered ? due_entry(engine->events.items[next].time,
                                                        engine->events.items[next].subject)
                                            : (ml_entry){UINT64_MAX, 0};
        if (expected.key < first->key || (expected.key == first->key && expected.id < first->id)) {
            next++;
            continue;
        }
        if (expected.key == first->key && expected.id == first->id)
            commit_event(pass, next++);
        else
            ml_engine_run_now(engine, ml_timer_event(engine, *first));
        done++;
    }
}

/* An operator's inputs always run, since they may be the cure. */
static void commit_inputs(commit_pass *pass, size_t first) {
    ml_engine *engine = pass->engine;
    engine->spent = 0;
    for (size_t i = first; i < engine->events.count; i++) {
        const ml_event *event = &engine->events.items[i];
        int64_t before = engine->spent;
        bool from_client = event->subject || ml_slice_is(event->name, "login");
        if (has_time(engine) || !from_client)
            commit_event(pass, i);
        else
            ml_note_failure(&engine->notes, event->ticket, "busy",
                            "the server is overloaded; send it again");
        if (!from_client) engine->spent = before;
    }
}

static void run_events(ml_engine *engine, size_t timers, ml_time time) {
    commit_pass pass = {engine, 0, 0};
    ml_speculate(engine);
    commit_timers(&pass, timers, time);
    commit_inputs(&pass, timers);
    ml_schedule_learn(engine->schedule, pass.speculated, pass.reruns);
    engine->speculated += pass.speculated;
    engine->reruns += pass.reruns;
    engine->inputs.count = engine->input_bytes.size = 0;
    ml_engine_forget_runs(engine);
}

/* Every step sees the world as it was before any, and no two write the same field. */
static void run_systems(ml_engine *engine, ml_time time) {
    ml_gather_systems(engine, time);
    if (!engine->events.count) return;
    ml_run_frozen(engine);
    const ml_system *reported = NULL;
    for (size_t i = 0; i < engine->events.count; i++) {
        ml_outcome *outcome = &engine->outcomes.items[i];
        const ml_event *event = &engine->events.items[i];
        if (!outcome->worker) continue;
        if (outcome->failed && event->system == reported)
            outcome->end_note = outcome->first_note; /* one fault will do */
        if (outcome->failed) reported = event->system;
        ml_outcome_commit(engine, event, outcome);
    }
}

static void report_cuts(ml_engine *engine, ml_time time) {
    ml_buffer payload = {0};
    for (size_t first = 0; first < engine->cuts.count; first += CUTS_AN_EVENT) {
        size_t count = ML_MIN(engine->cuts.count - first, CUTS_AN_EVENT);
        payload.size = 0;
        ml_encode_list(&payload, count);
        for (size_t i = first; i < first + count;
             i++) { /* { army, when it gets there, its place in line } */
            ml_encode_list(&payload, 3);
            ml_encode_ref(&payload, engine->cuts.items[i].id);
            ml_encode_number(&payload, (double)engine->cuts.items[i].time);
            ml_encode_number(&payload, (double)i);
        }
        ml_engine_run_now(engine, (ml_event){.name = ml_slice_of("cut"),
                                             .payload = ml_buffer_slice(&payload),
                                             .time = time});
    }
    ml_buffer_free(&payload);
}

void ml_engine_settle(ml_engine *engine, ml_time time) {
    ml_places *places = engine->world->places;
    if (ml_routing_sync(engine->routing, engine->world, false, &engine->cuts))
        ml_slices_restart(engine);
    ml_areas_follow(engine);
    ml_triggers_follow(engine, time);
    places->disturbed.count = places->turned.count = 0;
    engine->spare_id = 0;
    report_cuts(engine, time);
    ml_triggers_fire(engine, time);
    ml_engine_forget_runs(engine);
}

static ml_time first_due(const ml_engine *engine) {
    const ml_entry *first = ml_first_timer(engine);
    return first ? ml_timer_event(engine, *first).time : ML_NEVER;
}

ml_time ml_engine_next_due(const ml_engine *engine) {
    if (!engine->rules) return ML_NEVER;
    const ml_kind *searches = &engine->world->kinds[engine->search.kind];
    if (engine->inputs.count || engine->changes.size || searches->by_id.count ||
        ml_triggers_busy(engine))
        return engine->world->time;
    ml_time timer = first_due(engine), system = ml_next_system(engine);
    return ML_MIN(timer, system);
}

static ml_tick *close_tick(ml_engine *engine, ml_time time) {
    ml_world *world = engine->world;
    world->sequence++;
    world->time = time;
    ml_log_close(&engine->changes, world);
    ml_tick *tick = ML_NEW(ml_tick);
    *tick = (ml_tick){world->sequence, time, engine->changes, engine->notes};
    engine->changes = engine->notes = (ml_buffer){0};
    return tick;
}

/* Seats have not seen a reload until its tick has closed. */
static int usable_seats(const ml_engine *engine) {
    if (!engine->seats.count || engine->changes.size) return 0;
    int count = engine->seats.count(engine->seats.context, engine->world->sequence);
    return ML_MIN(count, ML_MAX_SEATS);
}

ml_tick *ml_engine_tick(ml_engine *engine, ml_time time, bool always) {
    if (!engine->rules || (!always && ml_engine_next_due(engine) > time)) return NULL;
    uint64_t began = ml_nanos();
    ml_world *world = engine->world;
    ml_time earliest = first_due(engine);
    ml_world_open_window(world, ML_MAX(world->time, ML_MIN(earliest, time)), time);
    engine->full = world->locations.count >= engine->rules->max_entities;
    engine->next_ordinal = 0;
    engine->seat_count = usable_seats(engine);

    run_events(engine, ml_gather_events(engine, time), time);
    run_systems(engine, time);
    engine->spare_id = 0;
    ml_slices_advance(engine, time);
    ml_engine_settle(engine, time);
    ml_engine_watch_state(engine);
    engine->busy_nanos += ml_nanos() - began;
    return close_tick(engine, time);
}
