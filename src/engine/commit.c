/* Applies an event's outcome to the world, and counts it. */
#include "engine/state.h"

/* Only clients' inputs count towards a budget. */
static void count_usage(ml_engine *engine, const ml_event *event, const ml_outcome *outcome) {
    if (event->input && !ml_is_from_client(event)) return;
    ml_handler *handler =
        &engine->rules->handlers.items[event->input ? outcome->label : event->label];
    if (handler->count_number != engine->count_number) {
        handler->count_number = engine->count_number;
        handler->used = (ml_usage){0};
        handler->costliest_work = -1;
    }
    ml_usage_add(&handler->used, &outcome->used);
    ml_usage_add(&engine->tick.used, &outcome->used);
    if (outcome->used.of[ML_USED_WORK] <= handler->costliest_work) return;
    handler->costliest_work = outcome->used.of[ML_USED_WORK];
    handler->costliest = outcome->label;
}

void ml_outcome_commit(ml_engine *engine, const ml_event *event, const ml_outcome *outcome) {
    ml_txn_commit(outcome->worker->txn, &outcome->run);
    ml_slice notes = ml_outcome_notes(outcome);
    ml_buffer_add(&engine->notes, notes.data, notes.size);
    if (notes.size) ml_receipts_drop_erased(engine, notes);
    if (outcome->unreported && event->is_timer) { /* it is parked, though with no reason */
        ml_record timer = ml_world_find(engine->world, event->subject);
        if (timer.kind) ml_role_set(engine->world, timer, ML_TIMER_DUE, ML_NIL);
    }
    count_usage(engine, event, outcome);
    ml_handler_count(&engine->rules->handlers.items[outcome->label], outcome);
    outcome->worker->events++;
    ml_engine_stats *stats = &engine->stats;
    stats->events++;
    stats->failures += outcome->failed;
    if (!event->system) stats->mean_spent += ((double)outcome->spent - stats->mean_spent) / 64;
    if (event->placed)
        ml_world_areas_add_work(&engine->areas, event->instance, event->at, outcome->spent);
}

void ml_engine_run_now(ml_engine *engine, ml_event event) {
    event.ordinal = engine->tick.next_ordinal++;
    event.ids = (ml_id_range){.spare = engine->tick.spare_id};
    ml_outcome outcome;
    ml_event_run(&engine->workers[0], &event, false, &outcome);
    ml_outcome_commit(engine, &event, &outcome);
}

void ml_engine_forget_runs(ml_engine *engine) {
    for (int i = 0; i < engine->options.workers; i++) ml_worker_forget_runs(&engine->workers[i]);
    ml_worker_forget_runs(&engine->remote_results);
    ml_world_sweep(engine->world);
}
