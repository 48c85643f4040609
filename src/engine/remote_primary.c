/* The primary's half of remote.h. Groups are in order of area, so each machine gets a stretch of
 * the map, and all get about as many events. */
#include "engine/remote_wire.h"
#include "engine/schedule.h"

enum { LEAST_WAIT_MS = 20 };

void ml_engine_set_remote_workers(ml_engine *engine, const ml_remote_workers *remote) {
    engine->remote = remote ? *remote : (ml_remote_workers){0};
}

static void divide(const ml_engine *engine, ml_group_range *ranges, size_t count) {
    const ml_schedule *schedule = engine->schedule;
    size_t group = 0, events = 0;
    for (size_t i = 0; i < count; i++) {
        ranges[i].first = group;
        while (events < engine->tick.events.count * (i + 1) / count)
            events += schedule->nodes.items[(uint32_t)schedule->groups.items[group++]].size;
        ranges[i].end = group;
    }
}

static uint64_t write_request(const ml_engine *engine, ml_group_range range, ml_buffer *out) {
    const ml_group_node *nodes = engine->schedule->nodes.items;
    out->size = 0;
    ml_buffer_varint(out, engine->world->sequence);
    ml_buffer_varint(out, ml_routing_digest(&engine->routing));
    ml_buffer_varint(out, (uint64_t)engine->world->places->from);
    ml_buffer_varint(out, (uint64_t)engine->world->places->to);
    for (size_t group = range.first; group < range.end; group++) {
        uint32_t event = (uint32_t)engine->schedule->groups.items[group];
        ml_buffer_varint(out, nodes[event].size);
        do ml_serialize_event(&(ml_serializer){.out = out}, &engine->tick.events.items[event]);
        while ((event = nodes[event].next));
    }
    return ml_append_checksum(out, 0);
}

static bool take_answer(ml_engine *engine, ml_group_range range, uint64_t request,
                        ml_slice answer) {
    uint64_t checksum;
    ml_reader in = ml_verify_checksum(answer, &checksum);
    if (ml_read_u64(&in) != request || in.failed) return false;
    for (size_t group = range.first; group < range.end; group++) {
        uint32_t event = (uint32_t)engine->schedule->groups.items[group];
        do {
            ml_outcome outcome = {0};
            ml_serialize_outcome(&(ml_serializer){.in = &in}, &engine->remote_results, &outcome);
            engine->tick.outcomes.items[event] = outcome;
        } while ((event = engine->schedule->nodes.items[event].next));
    }
    return true;
}

static bool is_empty(ml_group_range range) { return range.first == range.end; }

void ml_speculate_remotely(ml_engine *engine) {
    int count = engine->tick.remote_count;
    const ml_remote_workers *remote = &engine->remote;
    ml_group_range ranges[ML_MAX_REMOTE_WORKERS + 1];
    uint64_t requests[ML_MAX_REMOTE_WORKERS];
    ml_buffer *bytes = &engine->remote_results.scratch;
    divide(engine, ranges, (size_t)count + 1);
    for (int i = 0; i < count; i++) {
        if (is_empty(ranges[i])) continue;
        requests[i] = write_request(engine, ranges[i], bytes);
        remote->ask(remote->context, i, ml_buffer_slice(bytes));
    }
    uint64_t began = ml_monotonic_ns();
    ml_speculate(engine, ranges[count]);

    /* A remote worker may take twice as long as this machine did, and half a tick more. */
    uint64_t grace = (uint64_t)ML_MAX(engine->rules->tick_ms / 2, LEAST_WAIT_MS) * 1000000,
             deadline = began + 2 * (ml_monotonic_ns() - began) + grace;
    for (int i = 0; i < count; i++) {
        if (is_empty(ranges[i])) continue;
        uint64_t now = ml_monotonic_ns();
        bytes->size = 0;
        if (remote->collect(remote->context, i, now < deadline ? (double)(deadline - now) / 1e6 : 0,
                            bytes) &&
            take_answer(engine, ranges[i], requests[i], ml_buffer_slice(bytes)))
            continue;
        engine->stats.missed_answers++;
        ml_speculate(engine, ranges[i]);
    }
}
