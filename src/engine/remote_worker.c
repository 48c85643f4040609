/* A remote worker's half of remote.h: it keeps its world and routers in step, and runs requests. */
#include <inttypes.h>

#include "engine/remote_wire.h"
#include "engine/schedule.h"

bool ml_engine_follow(ml_engine *engine, ml_slice changes, ml_error *error) {
    ml_world *world = engine->world;
    uint64_t version = world->rules_version;
    world->log = NULL;
    if (!ml_world_apply(world, changes, error)) return false;
    bool new_rules = !engine->rules || version != world->rules_version ||
                     !ml_slice_equal(ml_buffer_slice(&engine->rules->previous_manifest),
                                     ml_buffer_slice(&world->manifest));
    if (new_rules && world->rules.size && !ml_engine_load_stored_rules(engine, error)) return false;
    if (engine->rules) ml_routing_sync(&engine->routing, NULL, NULL);
    if (engine->rules && new_rules) ml_routing_commit(&engine->routing);
    ml_idmap_clear(&engine->routing.changed);
    ml_places_clean(world->places);
    return true;
}

static void read_groups(ml_engine *engine, ml_reader *in) {
    ml_schedule *schedule = engine->schedule;
    engine->tick.events.count = schedule->nodes.count = schedule->groups.count = 0;
    while (ml_reader_more(in)) {
        uint32_t size = (uint32_t)ml_read_varint(in);
        if (size) ML_PUSH(schedule->groups, engine->tick.events.count);
        for (uint32_t left = size; left && !in->failed; left--) {
            ml_event event = {0};
            ml_serialize_event(&(ml_serializer){.in = in}, &event);
            ML_PUSH(engine->tick.events, event);
            ML_PUSH(schedule->nodes,
                    (ml_group_node){.size = size,
                                    .next = left > 1 ? (uint32_t)engine->tick.events.count : 0});
        }
    }
}

bool ml_engine_answer(ml_engine *engine, ml_slice request, ml_buffer *answer, ml_error *error) {
    uint64_t checksum = 0;
    ml_reader in = ml_verify_checksum(request, &checksum);
    uint64_t sequence = ml_read_varint(&in), digest = ml_read_varint(&in);
    ml_time from = (ml_time)ml_read_varint(&in), to = (ml_time)ml_read_varint(&in);
    read_groups(engine, &in);
    if (in.failed) return ml_fail(error, "the request is damaged");
    if (!engine->rules || sequence != engine->world->sequence)
        return ml_fail(error, "the request follows tick %" PRIu64 ", and this is at tick %" PRIu64,
                       sequence, engine->world->sequence);
    if (digest != ml_routing_digest(&engine->routing))
        return ml_fail(error, "the primary has another build of Marchland, or another world");

    ml_world_open_window(engine->world, from, to);
    ml_engine_read_limits(engine);
    ml_clear_outcomes(engine);
    ml_speculate(engine, (ml_group_range){0, engine->schedule->groups.count});
    size_t start = answer->size;
    ml_buffer_u64(answer, checksum);
    for (size_t i = 0; i < engine->tick.outcomes.count; i++) {
        ml_outcome *outcome = &engine->tick.outcomes.items[i];
        ml_serialize_outcome(&(ml_serializer){.out = answer}, outcome->worker, outcome);
        if (outcome->worker) outcome->worker->events++;
        engine->stats.events += outcome->worker != NULL;
    }
    ml_append_checksum(answer, start);
    ml_engine_forget_runs(engine);
    return true;
}
