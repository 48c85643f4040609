/* Applies change sets to a world, and makes a snapshot of one. */
#include <inttypes.h>

#include "world/changes.h"
#include "world/place.h"
#include "world/receipts.h"
#include "world/schema.h"

/* A receipt is whole once the next is spawned, or its change set closes. */
static void pack_receipts(ml_world *world) {
    ml_world_pack_receipts(world);
    ml_world_sweep(world);
}

/* The runtime only ever links or removes a packed one. False if this is neither. */
static bool edit_receipt(ml_world *world, const ml_change *change) {
    if (!world->packed_receipts.count || change->id > ML_MAX_ID || change->type == ML_CHANGE_PATCH)
        return false;
    if (change->type == ML_CHANGE_SET) {
        ml_item next = ml_codec_head(change->bytes);
        return change->number == (uint64_t)world->receipts->roles[ML_RECEIPT_NEXT] &&
               next.tag == ML_TAG_REF &&
               ml_world_link_receipt(world, change->id, (ml_id)next.number);
    }
    ML_SCOPED_BUFFER(scratch);
    ml_receipt receipt = ml_receipt_table_get(&world->packed_receipts, change->id, &scratch);
    if (receipt.id) ml_world_remove_receipt(world, &receipt);
    return receipt.id != 0;
}

static bool apply_spawn(ml_world *world, const ml_change *change, ml_error *error) {
    if (change->number >= world->kind_count || !world->kinds[change->number].name || !change->id ||
        change->id > ML_MAX_ID || ml_world_find(world, change->id).kind)
        return ml_fail(error, "a change set cannot create entity %" PRIu64, change->id);
    const ml_kind *kind = &world->kinds[change->number];
    if (world->role == ML_WORLD_PUBLIC && kind->internal) return true;
    if (kind == world->receipts) pack_receipts(world);
    ml_world_spawn(world, change->id, (uint32_t)change->number);
    return true;
}

/* A public world is not given every write of the runtime's fields, so it may lack the old value. */
static bool apply_patch(ml_world *world, ml_record record, const ml_change *change,
                        ml_error *error) {
    uint32_t field = (uint32_t)change->number;
    ml_value value = ml_value_patch(ml_record_get(record, field), change->bytes);
    if (value != ML_NIL && ml_value_bytes(value).size == change->patched_size) {
        ml_world_set(world, record, field, value);
        /* Or a small change set could hold many copies of a long list. Views read old values. */
        if (world->role != ML_WORLD_PUBLIC) ml_world_sweep(world);
        return true;
    }
    ml_value_free(value);
    const char *name = record.kind->fields[field].name;
    return (world->role == ML_WORLD_PUBLIC && *name == '$') ||
           ml_fail(error, "a change set has a patch that does not fit %s of entity %" PRIu64, name,
                   change->id);
}

static bool apply_edit(ml_world *world, const ml_change *change, ml_error *error) {
    ml_record record = ml_world_find(world, change->id);
    if (!record.kind)
        return world->role == ML_WORLD_PUBLIC || edit_receipt(world, change) ||
               ml_fail(error, "a change set edits entity %" PRIu64 ", which does not exist",
                       change->id);
    if (change->type == ML_CHANGE_REMOVE) {
        ml_world_remove(world, record);
        return true;
    }
    if (change->number >= record.kind->field_count || !record.kind->fields[change->number].name)
        return ml_fail(error, "a change set writes an unknown field of entity %" PRIu64,
                       change->id);
    if (change->type == ML_CHANGE_PATCH) return apply_patch(world, record, change, error);
    ml_world_set(world, record, (uint32_t)change->number, ml_value_decode(change->bytes));
    return true;
}

static bool apply_close(ml_world *world, const ml_change *change, ml_error *error) {
    if (world->role != ML_WORLD_PUBLIC && world->hash != change->hash)
        return ml_fail(error, "change set %" PRIu64 " does not give the state that it records",
                       change->number);
    world->sequence = change->number;
    world->time = change->time;
    world->next_id = change->id;
    ml_world_open_window(world, world->time, world->time);
    pack_receipts(world);
    return true;
}

bool ml_world_apply_change(ml_world *world, const ml_change *change, ml_error *error) {
    switch (change->type) {
    case ML_CHANGE_SPAWN: return apply_spawn(world, change, error);
    case ML_CHANGE_SET:
    case ML_CHANGE_PATCH:
    case ML_CHANGE_REMOVE: return apply_edit(world, change, error);
    case ML_CHANGE_SCHEMA: return ml_world_set_schema(world, change->bytes, error);
    case ML_CHANGE_RULES: ml_world_set_rules(world, change->number, change->bytes); return true;
    case ML_CHANGE_CLOSE: return apply_close(world, change, error);
    default: return true;
    }
}

bool ml_world_apply_counting(ml_world *world, ml_slice changes, size_t *cost, ml_error *error) {
    ml_reader in = ml_reader_of(changes);
    ml_change change = {.type = ML_CHANGE_CLOSE};
    for (*cost += changes.size; ml_change_next(&in, &change);
         *cost += ml_change_extra_cost(&change))
        if (!ml_world_apply_receipt(world, &change, &in) &&
            !ml_world_apply_change(world, &change, error))
            return false;
    if (in.failed || change.type != ML_CHANGE_CLOSE)
        return ml_fail(error, "a change set is damaged or cut short");
    return true;
}

bool ml_world_apply(ml_world *world, ml_slice changes, ml_error *error) {
    return ml_world_apply_counting(world, changes, &(size_t){0}, error);
}

static void log_entity(ml_buffer *out, uint32_t kind, ml_record record) {
    ml_id id = ml_record_id(record);
    ml_log_spawn(out, id, kind);
    for (uint32_t i = 0; i < record.kind->field_count; i++) {
        ml_value value = ml_record_get(record, i);
        if (value != record.kind->fields[i].zero) ml_log_set(out, id, i, value);
    }
}

bool ml_world_stream_snapshot(const ml_world *world, ml_buffer *out, bool (*drain)(void *context),
                              void *context) {
    if (world->manifest.size) ml_log_schema(out, ml_buffer_slice(&world->manifest));
    ml_log_rules(out, world->rules_version, ml_buffer_slice(&world->rules));
    ML_SCOPED_BUFFER(scratch);
    for (uint32_t kind = 0; kind < world->kind_count; kind++) {
        ml_cursor cursor = ml_ordered_seek(&world->kinds[kind].by_id, 0, 0);
        for (const ml_entry *entry; (entry = ml_cursor_next(&cursor));) {
            log_entity(out, kind, ml_world_find(world, entry->id));
            if (drain && !drain(context)) return false;
        }
        if (&world->kinds[kind] != world->receipts) continue;
        for (ml_receipt each = {0};
             (each = ml_receipt_table_after(&world->packed_receipts, each.id, &scratch)).id;) {
            ml_log_receipt(out, world, &each);
            if (drain && !drain(context)) return false;
        }
    }
    ml_log_close(out, world);
    return true;
}

void ml_world_snapshot(const ml_world *world, ml_buffer *out) {
    ml_world_stream_snapshot(world, out, NULL, NULL);
}
