#include "engine/query.h"

#include "engine/state.h"

/* No event of a tick has such an ordinal, so a query never shows an event's random numbers. */
static const uint64_t FIRST_ORDINAL = UINT64_C(1) << 63;

bool ml_engine_query(ml_engine *engine, const ml_input *query, ml_time time,
                     ml_vm_interrupt interrupt, ml_buffer *notes) {
    ml_worker *worker = &engine->workers[0];
    ml_event event = ml_input_event(query, ml_input_type_of(query->name), time);
    event.ordinal = FIRST_ORDINAL | query->ticket;
    /* A tick with nothing to do would move the window too, so this changes no later outcome. */
    if (time != engine->world->places->to) ml_world_open_window(engine->world, time, time);
    ml_outcome outcome;
    ml_wall_clock before = engine->wall_clock; /* or the next tick would record and use a reading */
    worker->read_only = true;
    worker->interrupt = interrupt;
    ml_event_run(worker, &event, false, &outcome);
    engine->wall_clock = before;
    worker->read_only = false;
    worker->interrupt = (ml_vm_interrupt){0};

    ml_buffer_add(notes, worker->notes.data, outcome.end_note);
    if (!outcome.interrupted)
        ml_handler_count(&engine->rules->handlers.items[outcome.label], &outcome);
    /* A server looks at its next tick, since that takes longer than most queries. */
    if (engine->options.watch_state && !engine->options.live)
        ml_worker_check_hidden_state(worker, notes);
    ml_worker_forget_runs(worker);
    return !outcome.interrupted;
}

bool ml_engine_is_readable(const ml_engine *engine) {
    return engine->rules && !engine->changes.size;
}

uint64_t ml_engine_input_count(const ml_engine *engine) { return engine->inbox.submitted; }

bool ml_engine_has_run_inputs(const ml_engine *engine, ml_id player, uint64_t count) {
    return engine->inbox.received >= count && !ml_idmap_find(&engine->inbox.behind, player);
}
