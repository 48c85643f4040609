/* A tick: gather, speculate, commit in order, run the systems, and hand over the change set. */
#include "base/builder.h"
#include "engine/schedule.h"

enum {
    CUTS_AN_EVENT = 128,
    CUTS_A_TICK = 200,       /* as many as the rules reroute in one */
    EARLY_MOST_PERCENT = 25, /* of a tick's budgets; once more is used, no tick runs early */
};

static bool is_valid(const ml_outcome *outcome) {
    ml_txn *txn = outcome->worker->txn;
    return (!outcome->failed || ml_txn_validate(txn, &outcome->attempt)) &&
           ml_txn_validate(txn, &outcome->run);
}

static void commit_event(ml_engine *engine, size_t index) {
    const ml_event *event = &engine->tick.events.items[index];
    ml_outcome *outcome = &engine->tick.outcomes.items[index];
    bool ran = outcome->worker != NULL, valid = ran && is_valid(outcome);
    engine->stats.speculated += ran;
    engine->stats.reruns += ran && !valid;
    if (!valid) ml_event_run(&engine->workers[0], event, false, outcome);
    ml_outcome_commit(engine, event, outcome);
}

static ml_entry due_entry(ml_time time, ml_id id) {
    return (ml_entry){ml_value_key(ml_from_number((double)time)), id};
}

static const ml_entry *first_timer_by(const ml_engine *engine, ml_time time) {
    const ml_entry *first = ml_ordered_first(ml_role_index(engine->world->timers, ML_TIMER_DUE));
    return first && first->key <= due_entry(time, 0).key ? first : NULL;
}

/* The index of pending timers stays the authority: a gathered timer may have been cancelled, and
 * a new one may be due before the next. So game time never runs backwards within a tick.
 * Returns the handler to throttle, if the budget ran out. */
static ml_handler *commit_timers(ml_engine *engine, size_t gathered, ml_time time) {
    ml_usage budget = ml_usage_part(&engine->rules->timer_budget, 1 - engine->tick.spent);
    size_t next = 0, deferred = 0;
    ml_throttle_begin_count(engine);
    for (const ml_entry *first;
         deferred < ML_MAX_TICK_DEFERRALS && (first = first_timer_by(engine, time));) {
        const ml_handler *throttled = ml_timer_throttle(engine, first->id);
        ml_entry expected = next < gathered ? due_entry(engine->tick.events.items[next].time,
                                                        engine->tick.events.items[next].subject)
                                            : (ml_entry){UINT64_MAX, 0};
        if (expected.key < first->key || (expected.key == first->key && expected.id < first->id)) {
            next++;
        } else if (throttled) {
            ml_throttle_defer(engine, throttled, first->id);
            deferred++;
            engine->period.deferrals++;
        } else if (!ml_usage_fits(&engine->tick.used, &budget)) {
            return ml_throttle_blame(engine, &budget, "its timers now wait for the others");
        } else if (expected.key == first->key && expected.id == first->id) {
            commit_event(engine, next++);
        } else {
            ml_engine_run_now(engine, ml_timer_event(engine, first->id));
        }
    }
    return NULL;
}

/* A command that has run before gets its first reply, whatever its speculative run did. */
static void commit_input(ml_engine *engine, size_t index) {
    ml_event *event = &engine->tick.events.items[index];
    ml_outcome *outcome = &engine->tick.outcomes.items[index];
    ml_slice first_reply = ml_receipts_recall(engine, event);
    if (first_reply.size) {
        event->name = ml_slice_of("repeated");
        event->payload = first_reply;
        outcome->worker = NULL;
    }
    commit_event(engine, index);
    ml_receipts_remember(engine, event, outcome);
    if (event->input->expires_receipts) ml_receipts_expire(engine, event);
}

/* An operator's inputs always run, since they may be what ends an overload. */
static void commit_inputs(ml_engine *engine, size_t first) {
    ml_usage budget = ml_usage_part(&engine->rules->input_budget, 1 - engine->tick.spent);
    bool blamed = false;
    ml_throttle_begin_count(engine);
    for (size_t i = first; i < engine->tick.events.count; i++) {
        const ml_event *event = &engine->tick.events.items[i];
        if (!ml_is_from_client(event) || ml_usage_fits(&engine->tick.used, &budget)) {
            commit_input(engine, i);
            continue;
        }
        if (!blamed) ml_throttle_blame(engine, &budget, "other commands are answered with busy");
        blamed = true;
        ml_note_failure(&engine->notes, event->ticket, "overloaded",
                        "the server is overloaded; send it again");
    }
    ml_usage_add(&engine->period.inputs, &engine->tick.used);
}

static void run_events(ml_engine *engine, size_t timers, ml_time time) {
    ml_engine_stats before = engine->stats;
    ml_clear_outcomes(engine);
    if (ml_schedule_groups(engine)) {
        if (engine->tick.remote_count)
            ml_speculate_remotely(engine);
        else
            ml_speculate(engine, (ml_group_range){0, engine->schedule->groups.count});
    }
    if (!engine->tick.pace.paused) {
        ml_handler *greediest = commit_timers(engine, timers, time);
        ml_usage_add(&engine->period.timers, &engine->tick.used);
        if (!engine->tick.early) ml_throttle_run_queues(engine, time);
        if (greediest) ml_throttle_start(engine, greediest);
    }
    commit_inputs(engine, timers);
    ml_schedule_adapt(engine->schedule, engine->stats.speculated - before.speculated,
                      engine->stats.reruns - before.reruns);
    ml_engine_forget_runs(engine);
}

/* The payload lists { army, when it reaches the blocker, its rank by urgency }. */
static void report_cuts(ml_engine *engine, ml_time time) {
    ML_SCOPED_BUFFER(payload);
    engine->period.cuts += engine->tick.cuts.count;
    for (size_t first = 0; first < engine->tick.cuts.count; first += CUTS_AN_EVENT) {
        size_t count = ML_MIN(engine->tick.cuts.count - first, CUTS_AN_EVENT);
        payload.size = 0;
        ml_encode_list(&payload, count);
        for (size_t i = first; i < first + count; i++) {
            ml_encode_list(&payload, 3);
            ml_encode_ref(&payload, engine->tick.cuts.items[i].id);
            ml_encode_number(&payload, (double)engine->tick.cuts.items[i].time);
            ml_encode_number(&payload, (double)i);
        }
        ml_engine_run_now(engine, (ml_event){.name = ml_slice_of("cut"),
                                             .budget = ML_BUDGET_RUNTIME,
                                             .may_overfill = true,
                                             .payload = ml_buffer_slice(&payload),
                                             .time = time});
    }
}

void ml_engine_sync_space(ml_engine *engine, const ml_map_edit *edits, ml_time time) {
    ml_routing_sync(&engine->routing, edits, &engine->tick.cuts);
    ml_search_queue_restart(engine);
    ml_generations_begin(engine);
    ml_world_areas_follow(&engine->areas);
    if (!engine->tick.early) ml_world_areas_balance(&engine->areas, engine->options.shuffle);
    ml_triggers_follow(&engine->triggers, &engine->routing, time);
    ml_places_clean(engine->world->places);
    engine->tick.spare_id = 0;
    report_cuts(engine, time);
    ml_triggers_fire(engine, time);
    ml_engine_forget_runs(engine);
}

static ml_time first_due(const ml_engine *engine) {
    const ml_entry *first = first_timer_by(engine, ML_NEVER);
    return first ? ml_timer_event(engine, first->id).time : ML_NEVER;
}

ml_time ml_engine_next_due(const ml_engine *engine) {
    if (!engine->rules) return ML_NEVER;
    if (engine->changes.size || engine->world->searches->by_id.count ||
        ml_triggers_busy(&engine->triggers) || ml_generations_are_due(&engine->generations) ||
        ml_engine_has_backlog(engine))
        return engine->world->time;
    ml_time timer = first_due(engine), system = ml_next_system(engine),
            expiry = ml_receipts_next_expiry(engine);
    return ML_MIN(ML_MIN(timer, system), expiry);
}

/* The share matters only to a handler that was throttled before the tick began. */
static void log_pace(ml_engine *engine) {
    if (!engine->tick.pace.paused && (engine->tick.pace.share == 1 || !ml_throttle_sharers(engine)))
        return;
    ML_SCOPED_BUFFER(payload);
    ml_builder map = ml_build_map(&payload);
    ml_put_bool(&map, "paused", engine->tick.pace.paused);
    ml_put_number(&map, "share", engine->tick.pace.share);
    ml_builder_end(&map);
    ml_log_input(&engine->changes, 0, ml_slice_of("pace"), ml_buffer_slice(&payload));
}

static void log_wall_time(ml_engine *engine) {
    if (!engine->wall_clock.ms) return;
    ML_SCOPED_BUFFER(ms);
    ml_encode_number(&ms, (double)engine->wall_clock.ms);
    ml_log_input(&engine->changes, 0, ml_slice_of(ML_WALL_TIME_INPUT), ml_buffer_slice(&ms));
    engine->wall_clock.ms = 0;
}

static ml_tick *close_tick(ml_engine *engine, ml_time time) {
    ml_world *world = engine->world;
    log_wall_time(engine);
    world->sequence++;
    world->time = time;
    ml_log_close(&engine->changes, world);
    ml_tick *tick = ML_NEW(ml_tick);
    *tick = (ml_tick){world->sequence, time, engine->changes, engine->notes,
                      .early = engine->tick.early};
    engine->tick.early = false;
    engine->tick.spent = 0;
    engine->changes = engine->notes = (ml_buffer){0};
    return tick;
}

/* Remote workers have not seen a reload or a new generation until its tick has closed. */
static int usable_remote_workers(const ml_engine *engine) {
    if (!engine->remote.count || engine->changes.size) return 0;
    int count = engine->remote.count(engine->remote.context, engine->world->sequence);
    return ML_MIN(count, ML_MAX_REMOTE_WORKERS);
}

/* Opens the window that the tick's timers and inputs run in. */
static void begin_events(ml_engine *engine, ml_time time, ml_time window_end) {
    ml_world *world = engine->world;
    ml_world_open_window(world, ML_MAX(world->time, ML_MIN(first_due(engine), time)), window_end);
    ml_engine_read_limits(engine);
    engine->tick.next_ordinal = 0;
    engine->tick.remote_count = usable_remote_workers(engine);
}

static void run_regular(ml_engine *engine, ml_time time) {
    engine->period = (ml_period_usage){0};
    ml_generations_adopt(engine);
    begin_events(engine, time, time);
    log_pace(engine);
    if (ml_receipts_next_expiry(engine) <= time) ml_receipts_ask_expiry(engine);

    run_events(engine, ml_gather_events(engine, time), time);
    if (engine->tick.pace.paused) return;
    ml_run_systems(engine, time);
    engine->tick.spare_id = 0;
    ml_search_queue_advance(engine, time);
}

/* Its timers are part of the coming regular tick, and see that one's time as the window's end. So
 * what they leave for "the next tick" waits for it, and a chain of such timers keeps its pace. */
static void run_early(ml_engine *engine, ml_time time) {
    ml_world *world = engine->world;
    ml_time tick_ms = engine->rules->tick_ms;
    begin_events(engine, time, (time + tick_ms - 1) / tick_ms * tick_ms);
    ML_SCOPED_BUFFER(percent);
    ml_encode_number(&percent, round(engine->tick.spent * 100));
    ml_log_input(&engine->changes, 0, ml_slice_of(ML_EARLY_INPUT), ml_buffer_slice(&percent));

    run_events(engine, ml_gather_events(engine, time), time);
    ml_world_open_window(world, world->places->from, time);
}

static void run_tick(ml_engine *engine, ml_time time) {
    uint64_t began = ml_monotonic_ns();
    (engine->tick.early ? run_early : run_regular)(engine, time);
    engine->tick.spare_id = 0;
    engine->tick.pace = (ml_pace){.share = 1};
    ml_engine_sync_space(engine, NULL, time);
    for (int i = 0; engine->options.watch_state && i < engine->options.workers; i++)
        ml_worker_check_hidden_state(&engine->workers[i], &engine->notes);
    ml_throttle_read(engine); /* for the status */
    engine->stats.busy_nanos += ml_monotonic_ns() - began;
}

/* `has_work` is false for a tick that is left out. */
static ml_tick *finish_tick(ml_engine *engine, ml_time time, bool has_work) {
    if (has_work) run_tick(engine, time);
    ml_inbox_finish(&engine->inbox, &engine->notes);
    return has_work ? close_tick(engine, time) : NULL;
}

ml_tick *ml_engine_tick(ml_engine *engine, ml_time time, bool always) {
    if (!engine->rules) return NULL;
    ml_inbox_take(&engine->inbox, time, engine->rules->tick_ms, false);
    bool has_work = always || engine->inbox.ready.count || ml_engine_next_due(engine) <= time;
    if (!has_work) engine->period = (ml_period_usage){0};
    return finish_tick(engine, time, has_work);
}

static double percent_used(const ml_engine *engine) {
    const ml_period_usage *used = &engine->period;
    double handlers = fmax(ml_usage_fraction(&used->timers, &engine->rules->timer_budget),
                           ml_usage_fraction(&used->inputs, &engine->rules->input_budget));
    double queued =
        fmax((double)used->deferrals / ML_MAX_TICK_DEFERRALS, (double)used->cuts / CUTS_A_TICK);
    return ceil(100 * fmax(handlers, queued));
}

/* A reload's changes wait for a regular tick, so that an early one's change set begins with its
 * mark. */
ml_tick *ml_engine_tick_early(ml_engine *engine, ml_time time) {
    if (!engine->rules || engine->changes.size) return NULL;
    double percent = percent_used(engine);
    if (percent > EARLY_MOST_PERCENT) return NULL;
    ml_inbox_take(&engine->inbox, time, engine->rules->tick_ms, true);
    engine->tick.early = engine->inbox.ready.count > 0;
    engine->tick.spent = engine->tick.early ? percent / 100 : 0;
    return finish_tick(engine, time, engine->tick.early);
}
