/* Making and freeing an engine, and what it answers between ticks. tick.c runs it. */
#include <inttypes.h>
#include <stdio.h>

#include "base/builder.h"
#include "engine/schedule.h"
#include "map/pack.h"

enum { MOST_RECORDS = 20000000 }; /* of the runtime's, unless limits.entities is higher */

static void pack_default(const ml_map *map, ml_buffer *out) {
    ML_SCOPED_BUFFER(packed);
    ml_map_pack(map, &packed);
    ml_builder maps = ml_build_map(out);
    ml_put_string(&maps, "", ml_buffer_slice(&packed));
    ml_builder_end(&maps);
}

ml_engine *ml_engine_new(ml_world *world, const ml_map *map, const ml_engine_options *options) {
    ml_engine *engine = ML_NEW(ml_engine);
    engine->world = world;
    engine->options = *options;
    engine->options.workers = ML_MAX(1, ML_MIN(options->workers, ML_MAX_WORKERS));
    engine->stats.mean_spent = 1000;
    engine->tick.pace.share = 1;
    engine->wall_clock.is_live = options->live;
    world->log = &engine->changes;
    if (options->cache) engine->options.cache = ml_strdup(options->cache);
    if (map) pack_default(map, &engine->default_maps);
    ml_inbox_init(&engine->inbox, options->live);
    engine->workers = ml_alloc((size_t)engine->options.workers, sizeof *engine->workers);
    for (int i = 0; i < engine->options.workers; i++)
        engine->workers[i] = (ml_worker){world, &engine->routing, .wall_clock = &engine->wall_clock,
                                         .txn = ml_txn_new(world)};
    engine->remote_results.txn = ml_txn_new(world);
    engine->pool = ml_thread_pool_new(engine->options.workers);
    engine->schedule = ML_NEW(ml_schedule);
    return engine;
}

void ml_engine_drop_searchers(ml_engine *engine) {
    for (int i = 0; i < engine->options.workers; i++) ml_finder_free(&engine->workers[i].finder);
    for (size_t i = 0; i < ML_ACTIVE_SEARCHES; i++) {
        ml_finder_free(&engine->searches[i].finder);
        engine->searches[i].id = 0;
    }
}

static void free_worker(ml_worker *worker) {
    ml_txn_free(worker->txn);
    ml_buffer_free(&worker->notes);
    ml_buffer_free(&worker->scratch);
    ml_draft_free(&worker->draft);
}

void ml_engine_free(ml_engine *engine) {
    if (!engine) return;
    ml_thread_pool_free(engine->pool);
    ml_rules_free(engine->rules);
    ml_engine_drop_searchers(engine);
    for (int i = 0; i < engine->options.workers; i++) free_worker(&engine->workers[i]);
    free_worker(&engine->remote_results);
    ml_inbox_free(&engine->inbox);
    ml_schedule_free(engine->schedule);
    ml_generations_free(&engine->generations);
    ml_triggers_free(&engine->triggers);
    ml_routing_free(&engine->routing);
    ml_areas_free(engine->areas.tree);
    ml_world_free(engine->world);
    void *arrays[] = {engine->workers,
                      engine->changes.data,
                      engine->notes.data,
                      engine->receipts.key.data,
                      engine->receipts.scratch.data,
                      engine->tick.events.items,
                      engine->tick.outcomes.items,
                      engine->tick.cuts.items,
                      engine->tick.batches.items,
                      engine->default_maps.data,
                      (void *)engine->options.cache};
    for (size_t i = 0; i < ML_COUNT(arrays); i++) free(arrays[i]);
    free(engine);
}

static size_t instance_count(const ml_world *world) {
    return world->instances ? world->instances->by_id.count : 0;
}

const ml_world *ml_engine_world(const ml_engine *engine) { return engine->world; }

void ml_engine_set_pace(ml_engine *engine, ml_pace pace) { engine->tick.pace = pace; }

void ml_engine_set_wall_time(ml_engine *engine, int64_t ms) { engine->wall_clock.ms = ms; }

/* The runtime's records have room of their own, so they never take the game's. */
void ml_engine_read_limits(ml_engine *engine) {
    const ml_world *world = engine->world;
    size_t records = 0, most = engine->rules->max_entities;
    for (const ml_kind *kind = world->kinds; kind < world->kinds + world->kind_count; kind++)
        if (ml_is_record_kind(world, kind)) records += kind->by_id.count;
    for (int i = 0; i < engine->options.workers; i++) {
        engine->workers[i].world_full = world->locations.count - records >= most;
        engine->workers[i].records_full =
            records + world->packed_receipts.count >= ML_MAX(most, MOST_RECORDS);
        engine->workers[i].instances_full = instance_count(world) >= engine->rules->max_instances;
    }
    ml_throttle_read(engine);
}

void ml_engine_peek(ml_engine *engine, const ml_input *input, ml_time time, ml_buffer *notes) {
    if (!engine->rules) return;
    ml_event event = ml_input_event(input, ml_input_type_of(input->name), time);
    ml_outcome outcome;
    ml_world_open_window(engine->world, time, time);
    ml_engine_read_limits(engine);
    ml_wall_clock before = engine->wall_clock;
    ml_event_run(&engine->workers[0], &event, false, &outcome);
    engine->wall_clock = before;
    ml_buffer_add(notes, engine->workers[0].notes.data, outcome.end_note);
    ml_engine_forget_runs(engine);
}

static void put_handlers(const ml_engine *engine, ml_buffer *out) {
    ml_builder list = ml_build_list(out);
    for (size_t i = 0; engine->rules && i < engine->rules->handlers.count; i++) {
        const ml_handler *handler = &engine->rules->handlers.items[i];
        ml_record record = ml_throttle_record(engine, handler);
        if (!handler->events && !record.kind) continue;
        bool disabled = record.kind && ml_role_get(record, ML_HANDLER_DISABLED) == ML_TRUE;
        ml_builder map = ml_build_map(ml_builder_item(&list));
        if (disabled) ml_put_bool(&map, "disabled", true);
        ml_put_number(&map, "events", (double)handler->events);
        ml_put_number(&map, "failures", (double)handler->failures);
        ml_put_number(&map, "instructions", (double)handler->work);
        ml_put_string(&map, "name", handler->name);
        if (handler->overloads) ml_put_number(&map, "overloads", (double)handler->overloads);
        ml_put_number(&map, "seconds", (double)handler->nanos / 1e9);
        if (record.kind && !disabled) ml_put_bool(&map, "throttled", true);
        if (record.kind)
            ml_put_number(&map, "waiting", (double)ml_throttle_waiting(engine, handler));
        if (handler->where.size) ml_put_string(&map, "where", handler->where);
        ml_builder_end(&map);
    }
    ml_builder_end(&list);
}

void ml_engine_status(const ml_engine *engine, ml_buffer *out) {
    const ml_world *world = engine->world;
    size_t timers = 0, pending = 0, waiting = 0, receipts = 0;
    if (engine->rules) {
        timers = world->timers->by_id.count;
        pending = ml_role_index(world->timers, ML_TIMER_DUE)->count;
        waiting = ml_role_index(world->timers, ML_TIMER_WAITING)->count;
        receipts = world->receipts->by_id.count + world->packed_receipts.count;
    }
    char hash[17];
    snprintf(hash, sizeof hash, "%016" PRIx64, world->hash);
    ml_builder map = ml_build_map(out);
    ml_world_areas_describe(&engine->areas, ml_builder_key(&map, "areas"));
    ml_put_number(&map, "busy_seconds", (double)engine->stats.busy_nanos / 1e9);
    ml_put_number(&map, "entities", (double)ml_world_entity_count(world));
    ml_put_number(&map, "events", (double)engine->stats.events);
    ml_encode_list(ml_builder_key(&map, "events_by_worker"), (size_t)engine->options.workers);
    for (int i = 0; i < engine->options.workers; i++)
        ml_encode_number(out, (double)engine->workers[i].events);
    ml_put_number(&map, "failures", (double)engine->stats.failures);
    ml_put_number(&map, "generations", (double)engine->generations.adopted);
    put_handlers(engine, ml_builder_key(&map, "handlers"));
    ml_put_number(&map, "instances", (double)instance_count(world));
    ml_put_number(&map, "marches", (double)world->places->movers.count);
    ml_put_number(&map, "missed_answers", (double)engine->stats.missed_answers);
    ml_put_number(&map, "overloads", (double)engine->stats.overloads);
    ml_put_number(&map, "parallel_seconds", (double)engine->stats.parallel_nanos / 1e9);
    ml_put_number(&map, "parked", (double)(timers - pending - waiting));
    ml_put_number(&map, "receipts", (double)receipts);
    ml_put_number(&map, "remote_events", (double)engine->remote_results.events);
    ml_put_number(&map, "reruns", (double)engine->stats.reruns);
    ml_put_number(&map, "rules_version", (double)world->rules_version);
    ml_put_number(&map, "sequence", (double)world->sequence);
    ml_put_number(&map, "speculated", (double)engine->stats.speculated);
    ml_put_text(&map, "state_hash", hash);
    ml_put_number(&map, "time", (double)world->time);
    ml_put_number(&map, "timers", (double)(pending + waiting));
    ml_put_number(&map, "waiting", (double)waiting);
    ml_builder_end(&map);
}
