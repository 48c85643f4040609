#include <inttypes.h>
#include <stdio.h>

#include "engine/state.h"

ml_engine *ml_engine_new(ml_world *world, const ml_map *map, const ml_engine_options *options) {
    ml_engine *engine = ML_NEW(ml_engine);
    engine->world = world;
    engine->map = map;
    snprintf(engine->fingerprint, sizeof engine->fingerprint, "%016" PRIx64,
             ml_map_fingerprint(map));
    engine->options = *options;
    engine->options.workers = ML_MAX(1, ML_MIN(options->workers, ML_MAX_WORKERS));
    engine->mean_spent = 1000;
    world->log = &engine->changes;
    engine->workers = ml_alloc((size_t)engine->options.workers, sizeof *engine->workers);
    for (int i = 0; i < engine->options.workers; i++) {
        engine->workers[i].engine = engine;
        engine->workers[i].txn = ml_txn_new(world);
    }
    engine->stand_in.txn = ml_txn_new(world);
    engine->pool = ml_pool_new(engine->options.workers);
    engine->schedule = ml_schedule_new();
    ml_areas_begin(engine);
    world->places->disturbed.count = world->places->turned.count = 0;
    return engine;
}

void ml_engine_drop_searchers(ml_engine *engine) {
    for (int i = 0; i < engine->options.workers; i++) ml_finder_free(&engine->workers[i].finder);
    for (size_t i = 0; i < ML_SLICED_SEARCHES; i++) {
        ml_finder_free(&engine->slices[i].finder);
        engine->slices[i].id = 0;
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
    ml_pool_free(engine->pool);
    ml_rules_free(engine->rules);
    ml_engine_drop_searchers(engine);
    for (int i = 0; i < engine->options.workers; i++) free_worker(&engine->workers[i]);
    free_worker(&engine->stand_in);
    ml_schedule_free(engine->schedule);
    ml_triggers_free(&engine->triggers);
    ml_routing_free(engine->routing);
    ml_areas_free(engine->areas);
    ml_world_free(engine->world);
    void *arrays[] = {engine->workers,        engine->inputs.items, engine->input_bytes.data,
                      engine->changes.data,   engine->notes.data,   engine->events.items,
                      engine->outcomes.items, engine->cuts.items,   engine->target_fields.items};
    for (size_t i = 0; i < ML_COUNT(arrays); i++) free(arrays[i]);
    free(engine);
}

const ml_world *ml_engine_world(const ml_engine *engine) { return engine->world; }

bool ml_engine_submit(ml_engine *engine, const ml_input *input) {
    if (engine->inputs.count == ML_MAX_INPUTS ||
        engine->input_bytes.size + input->name.size + input->payload.size > ML_MAX_INPUT_BYTES)
        return false;
    ML_PUSH(engine->inputs, (ml_queued){.ticket = input->ticket,
                                        .player = input->player <= ML_MAX_ID ? input->player : 0,
                                        .offset = engine->input_bytes.size,
                                        .name_size = input->name.size,
                                        .payload_size = input->payload.size});
    ml_buffer_add(&engine->input_bytes, input->name.data, input->name.size);
    ml_buffer_add(&engine->input_bytes, input->payload.data, input->payload.size);
    ml_buffer_byte(&engine->input_bytes, 0); /* so that no two inputs share an offset */
    return true;
}

static void put_number(ml_buffer *out, const char *key, double value) {
    ml_encode_text(out, key);
    ml_encode_number(out, value);
}

static void put_handlers(const ml_rules *rules, ml_buffer *out) {
    size_t used = 0, count = rules ? rules->handlers.count : 0;
    for (size_t i = 0; i < count; i++) used += rules->handlers.items[i].events > 0;
    ml_encode_text(out, "handlers");
    ml_encode_list(out, used);
    for (size_t i = 0; i < count; i++) {
        const ml_handler_stats *stats = &rules->handlers.items[i];
        if (!stats->events) continue;
        ml_encode_map(out, 4);
        put_number(out, "events", (double)stats->events);
        put_number(out, "failures", (double)stats->failures);
        ml_encode_text(out, "name");
        ml_encode_string(out, stats->name);
        put_number(out, "seconds", (double)stats->nanos / 1e9);
    }
}

static size_t count_entities(const ml_world *world) {
    size_t count = 0;
    for (uint32_t i = 0; i < world->kind_count; i++)
        count += world->kinds[i].internal ? 0 : world->kinds[i].by_id.count;
    return count;
}

void ml_engine_status(const ml_engine *engine, ml_buffer *out) {
    const ml_world *world = engine->world;
    const ml_kind *timers = engine->rules ? &world->kinds[engine->timer.kind] : NULL;
    size_t pending = timers ? timers->fields[engine->timer.due].index.count : 0;
    char hash[17];
    snprintf(hash, sizeof hash, "%016" PRIx64, world->hash);
    ml_encode_map(out, 19);
    ml_encode_text(out, "areas");
    ml_areas_status(engine, out);
    put_number(out, "busy_seconds", (double)engine->busy_nanos / 1e9);
    put_number(out, "entities", (double)count_entities(world));
    put_number(out, "events", (double)engine->event_count);
    ml_encode_text(out, "events_by_worker");
    ml_encode_list(out, (size_t)engine->options.workers);
    for (int i = 0; i < engine->options.workers; i++)
        ml_encode_number(out, (double)engine->workers[i].events);
    put_number(out, "failures", (double)engine->failures);
    put_handlers(engine->rules, out);
    put_number(out, "marches", (double)world->places->movers.count);
    put_number(out, "missed_answers", (double)engine->missed_answers);
    put_number(out, "parallel_seconds", (double)engine->parallel_nanos / 1e9);
    put_number(out, "parked", (double)(timers ? timers->by_id.count - pending : 0));
    put_number(out, "remote_events", (double)engine->stand_in.events);
    put_number(out, "reruns", (double)engine->reruns);
    put_number(out, "rules_version", (double)world->rules_version);
    put_number(out, "sequence", (double)world->sequence);
    put_number(out, "speculated", (double)engine->speculated);
    ml_encode_text(out, "state_hash");
    ml_encode_text(out, hash);
    put_number(out, "time", (double)world->time);
    put_number(out, "timers", (double)pending);
}
