/* Writes and reads change sets and notes. apply.c applies them to a world. */
#include "world/changes.h"

#include "base/patch.h"
#include "world/refusal.h"

static void log_head(ml_buffer *log, ml_change_type type, uint64_t number) {
    ml_buffer_byte(log, (uint8_t)type);
    ml_buffer_varint(log, number);
}

void ml_log_spawn(ml_buffer *log, ml_id id, uint32_t kind) {
    log_head(log, ML_CHANGE_SPAWN, id);
    ml_buffer_varint(log, kind);
}

void ml_log_set(ml_buffer *log, ml_id id, uint32_t field, ml_value value) {
    log_head(log, ML_CHANGE_SET, id);
    ml_buffer_varint(log, field);
    ml_value_encode(log, value);
}

void ml_log_set_encoded(ml_buffer *log, ml_id id, uint32_t field, ml_slice value) {
    log_head(log, ML_CHANGE_SET, id);
    ml_buffer_varint(log, field);
    ml_buffer_add(log, value.data, value.size);
}

void ml_log_write(ml_buffer *log, ml_id id, uint32_t field, ml_value old, ml_value value) {
    ml_slice bytes = ml_value_bytes(value);
    if (bytes.size >= ML_MIN_PATCHED_BYTES) {
        size_t start = log->size;
        log_head(log, ML_CHANGE_PATCH, id);
        ml_buffer_varint(log, field);
        size_t end_of_set = log->size + bytes.size;
        ml_buffer_varint(log, bytes.size);
        if (ml_patch_diff(ml_value_bytes(old), bytes, log) && log->size < end_of_set) return;
        log->size = start;
    }
    ml_log_set(log, id, field, value);
}

void ml_log_remove(ml_buffer *log, ml_id id) { log_head(log, ML_CHANGE_REMOVE, id); }

void ml_log_schema(ml_buffer *log, ml_slice manifest) {
    ml_buffer_byte(log, ML_CHANGE_SCHEMA);
    ml_buffer_sized(log, manifest);
}

void ml_log_rules(ml_buffer *log, uint64_t version, ml_slice bundle) {
    log_head(log, ML_CHANGE_RULES, version);
    ml_buffer_sized(log, bundle);
}

void ml_log_input(ml_buffer *log, ml_id player, ml_slice name, ml_slice payload) {
    log_head(log, ML_CHANGE_INPUT, player);
    ml_buffer_sized(log, name);
    ml_buffer_sized(log, payload);
}

void ml_log_close(ml_buffer *log, const ml_world *world) {
    log_head(log, ML_CHANGE_CLOSE, world->sequence);
    ml_buffer_varint(log, (uint64_t)world->time);
    ml_buffer_varint(log, world->next_id);
    ml_buffer_u64(log, world->hash);
}

uint64_t ml_changes_hash(ml_slice changes) {
    ml_reader in = ml_reader_of(changes);
    ml_read_bytes(&in, ML_MAX(changes.size, sizeof(uint64_t)) - sizeof(uint64_t));
    return ml_read_u64(&in);
}

size_t ml_changes_cost(ml_slice changes) {
    size_t cost = changes.size;
    ml_reader in = ml_reader_of(changes);
    for (ml_change change; ml_change_next(&in, &change);) cost += ml_change_extra_cost(&change);
    return cost;
}

bool ml_change_next(ml_reader *in, ml_change *change) {
    if (!ml_reader_more(in)) return false;
    *change = (ml_change){.type = (ml_change_type)ml_read_byte(in)};
    switch (change->type) {
    case ML_CHANGE_SPAWN:
    case ML_CHANGE_SET:
        change->id = ml_read_varint(in);
        change->number = ml_read_varint(in);
        if (change->type == ML_CHANGE_SET) change->bytes = ml_decode_value(in);
        break;
    case ML_CHANGE_PATCH:
        change->id = ml_read_varint(in);
        change->number = ml_read_varint(in);
        change->patched_size = ml_read_varint(in);
        change->bytes = ml_decode_value(in);
        break;
    case ML_CHANGE_REMOVE: change->id = ml_read_varint(in); break;
    case ML_CHANGE_SCHEMA: change->bytes = ml_read_sized(in); break;
    case ML_CHANGE_RULES:
        change->number = ml_read_varint(in);
        change->bytes = ml_read_sized(in);
        break;
    case ML_CHANGE_INPUT:
        change->id = ml_read_varint(in);
        change->name = ml_read_sized(in);
        change->bytes = ml_read_sized(in);
        break;
    case ML_CHANGE_CLOSE:
        change->number = ml_read_varint(in);
        change->time = (ml_time)(ml_read_varint(in) & INT64_MAX);
        change->id = ml_read_varint(in);
        change->hash = ml_read_u64(in);
        break;
    default: in->failed = true;
    }
    return !in->failed;
}

void ml_note_add(ml_buffer *notes, ml_note note) {
    ml_buffer_byte(notes, (uint8_t)note.type);
    ml_buffer_varint(notes, note.to);
    ml_buffer_sized(notes, note.body);
}

static void add_built(ml_buffer *notes, ml_note_type type, uint64_t to, ml_builder *body) {
    ml_builder_end(body);
    ml_note_add(notes, (ml_note){type, to, ml_buffer_slice(body->out)});
    ml_buffer_free(body->out);
}

void ml_note_handler(ml_buffer *notes, ml_note_type type, ml_slice handler, ml_slice message) {
    ml_builder body = ml_build_map(&(ml_buffer){0});
    ml_put_string(&body, "handler", handler);
    ml_put_string(&body, "message", message);
    add_built(notes, type, 0, &body);
}

void ml_note_failure(ml_buffer *notes, uint64_t ticket, const char *reason, const char *message) {
    ml_builder body = ml_build_map(&(ml_buffer){0});
    ml_put_refusal(&body, reason, message);
    ml_put_bool(&body, "ok", false);
    add_built(notes, ML_NOTE_REPLY, ticket, &body);
}

bool ml_note_next(ml_reader *in, ml_note *note) {
    if (!ml_reader_more(in)) return false;
    note->type = (ml_note_type)ml_read_byte(in);
    note->to = ml_read_varint(in);
    note->body = ml_read_sized(in);
    return !in->failed;
}

ml_tick *ml_tick_retain(ml_tick *tick) {
    atomic_fetch_add(&tick->extra_references, 1);
    return tick;
}

void ml_tick_release(ml_tick *tick) {
    if (!tick || atomic_fetch_sub(&tick->extra_references, 1)) return;
    ml_buffer_free(&tick->changes);
    ml_buffer_free(&tick->notes);
    free(tick);
}
