#include "engine/remote_wire.h"

#include <pthread.h>

#include "base/embedded.h"

enum { CHECKSUM_BYTES = 8 };
enum { RAN = 1, FAILED = 2, OVERRAN = 4, UNREPORTED = 8 };

static uint64_t build_hash;

static void hash_build(void) {
    build_hash = ml_hash_bytes(ML_VERSION, sizeof ML_VERSION);
    for (const ml_embedded *file = ml_embedded_files; file < ml_embedded_files + ml_embedded_count;
         file++)
        build_hash = ml_hash_pair(build_hash, ml_hash_bytes(file->bytes, file->size));
}

uint64_t ml_routing_digest(const ml_routing *routing) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, hash_build);
    const ml_world *world = routing->world;
    const uint64_t parts[] = {routing->setup->key, world->rules_version,
                              world->hash,         world->next_id,
                              routing->hash,       routing->main->obstacles.hash};
    uint64_t digest = build_hash;
    for (size_t i = 0; i < ML_COUNT(parts); i++) digest = ml_hash_pair(digest, parts[i]);
    return digest;
}

uint64_t ml_append_checksum(ml_buffer *out, size_t start) {
    uint64_t checksum = ml_hash_bytes(out->data + start, out->size - start);
    ml_buffer_u64(out, checksum);
    return checksum;
}

ml_reader ml_verify_checksum(ml_slice message, uint64_t *checksum) {
    if (message.size <= CHECKSUM_BYTES) return (ml_reader){.failed = true};
    ml_reader in = ml_reader_of(message);
    ml_slice contents = ml_read_bytes(&in, message.size - CHECKSUM_BYTES);
    *checksum = ml_read_u64(&in);
    return *checksum == ml_hash_bytes(contents.data, contents.size) ? ml_reader_of(contents)
                                                                    : (ml_reader){.failed = true};
}

void ml_serialize_event(ml_serializer *wire, ml_event *event) {
    ml_input input = {.name = ml_serialize_sized(wire, event->name)};
    input.payload = ml_serialize_sized(wire, event->payload);
    input.player = ml_serialize_varint(wire, event->subject);
    ml_time time = (ml_time)ml_serialize_varint(wire, (uint64_t)event->time);
    bool is_input = ml_serialize_varint(wire, event->input != NULL);
    input.ticket = ml_serialize_varint(wire, event->ticket);
    if (wire->in)
        *event = is_input ? ml_input_event(&input, ml_input_type_of(input.name), time)
                          : (ml_event){.name = input.name, .subject = input.player, .time = time};
    event->ordinal = ml_serialize_varint(wire, event->ordinal);
    event->ids.first = ml_serialize_varint(wire, event->ids.first);
    event->ids.stride = ml_serialize_varint(wire, event->ids.stride);
    event->ids.spare = ml_serialize_varint(wire, event->ids.spare);
    event->ids.count = (uint32_t)ml_serialize_varint(wire, event->ids.count);
}

static uint64_t flags_of(const ml_outcome *outcome) {
    if (!outcome->worker) return 0;
    return RAN | (outcome->failed ? FAILED : 0) | (outcome->overran ? OVERRAN : 0) |
           (outcome->unreported ? UNREPORTED : 0);
}

void ml_serialize_outcome(ml_serializer *wire, ml_worker *worker, ml_outcome *outcome) {
    uint64_t flags = ml_serialize_varint(wire, flags_of(outcome));
    if (!flags) return;
    outcome->worker = worker;
    outcome->failed = flags & FAILED;
    outcome->overran = flags & OVERRAN;
    outcome->unreported = flags & UNREPORTED;
    outcome->label = (uint32_t)ml_serialize_varint(wire, outcome->label);
    outcome->spent = (int64_t)ml_serialize_varint(wire, (uint64_t)outcome->spent);
    outcome->nanos = (int64_t)ml_serialize_varint(wire, (uint64_t)outcome->nanos);
    for (int i = 0; i < ML_RESOURCES; i++)
        outcome->used.of[i] = (int64_t)ml_serialize_varint(wire, (uint64_t)outcome->used.of[i]);
    ml_slice notes = ml_serialize_sized(wire, ml_outcome_notes(outcome));
    if (wire->in) {
        outcome->first_note = worker->notes.size;
        ml_buffer_add(&worker->notes, notes.data, notes.size);
        outcome->end_note = worker->notes.size;
    }
    if (outcome->failed) ml_serialize_run(wire, worker->txn, &outcome->attempt);
    ml_serialize_run(wire, worker->txn, &outcome->run);
    if (wire->in && wire->in->failed) outcome->worker = NULL;
}
