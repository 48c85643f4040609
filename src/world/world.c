#include "world/world.h"

#include "world/changes.h"
#include "world/compound.h"
#include "world/place.h"

enum { SHARED_BYTES = 32, SHARED_A_FIELD = 48, SHARED_IN_ALL = 4096 };

ml_world *ml_world_new(ml_world_role role) {
    ml_world *world = ML_NEW(ml_world);
    world->role = role;
    world->next_id = 1;
    world->compounds_lock = ML_NEW(pthread_mutex_t);
    pthread_mutex_init(world->compounds_lock, NULL);
    world->kinds = ml_alloc(0, sizeof *world->kinds); /* so that loops may point past the last */
    if (role == ML_WORLD_FULL) world->places = ML_NEW(ml_places);
    world->packed_receipts.indexed = role == ML_WORLD_FULL;
    return world;
}

void ml_field_free(const ml_kind *kind, ml_field *field) {
    for (size_t row = 0; field->values && row < kind->rows.count; row++)
        if (field->values[row] != field->zero) ml_value_free(field->values[row]);
    ml_value_free(field->zero);
    ml_ordered_free(&field->index);
    free(field->values);
    free(field->name);
    *field = (ml_field){.zero = ML_NIL};
}

void ml_kind_free(ml_kind *kind) {
    ml_compounds_drop(kind, ML_ANY_FIELD);
    for (uint32_t i = 0; i < kind->field_count; i++) ml_field_free(kind, &kind->fields[i]);
    ml_ordered_free(&kind->by_id);
    ml_ordered_free(&kind->by_place);
    free(kind->fields);
    free(kind->rows.items);
    free(kind->free_rows.items);
    free(kind->places);
    free(kind->name);
    *kind = (ml_kind){0};
}

void ml_world_free(ml_world *world) {
    if (!world) return;
    for (uint32_t i = 0; i < world->kind_count; i++) ml_kind_free(&world->kinds[i]);
    ml_world_sweep(world);
    for (size_t i = 0; i < world->shared.capacity; i++)
        if (world->shared.slots[i].key) free(ml_to_blob(world->shared.slots[i].value));
    ml_idmap_free(&world->shared);
    free(world->kinds);
    free(world->garbage.items);
    ml_receipt_table_free(&world->packed_receipts);
    ml_places_free(world->places);
    ml_idmap_free(&world->locations);
    ml_buffer_free(&world->manifest);
    ml_buffer_free(&world->rules);
    pthread_mutex_destroy(world->compounds_lock);
    free(world->compounds_lock);
    free(world);
}

static void fill_zero(ml_field *field, size_t from, size_t to) {
    field->values = ml_realloc(field->values, to, sizeof *field->values);
    for (size_t row = from; row < to; row++) field->values[row] = field->zero;
}

static uint32_t take_row(ml_kind *kind, ml_id id) {
    if (kind->free_rows.count) {
        uint32_t row = kind->free_rows.items[--kind->free_rows.count];
        kind->rows.items[row] = id;
        return row;
    }
    size_t before = kind->rows.capacity;
    ML_PUSH(kind->rows, id);
    if (kind->rows.capacity != before) {
        kind->places = ml_realloc(kind->places, kind->rows.capacity, sizeof *kind->places);
        memset(kind->places + before, 0, (kind->rows.capacity - before) * sizeof *kind->places);
        for (uint32_t i = 0; i < kind->field_count; i++)
            if (kind->fields[i].values) fill_zero(&kind->fields[i], before, kind->rows.capacity);
    }
    return (uint32_t)kind->rows.count - 1;
}

ml_record ml_world_spawn(ml_world *world, ml_id id, uint32_t kind_number) {
    ml_kind *kind = &world->kinds[kind_number];
    ml_record record = {kind, take_row(kind, id)};
    *ml_idmap_put(&world->locations, id) = (uint64_t)kind_number << 32 | record.row;
    ml_ordered_add(&kind->by_id, 0, id);
    kind->changes++;
    for (uint32_t i = 0; i < kind->field_count; i++) {
        ml_field *field = &kind->fields[i];
        if (field->indexed && field->zero != ML_NIL)
            ml_ordered_add(&field->index, ml_value_key(field->zero), id);
    }
    if (kind->compounds) ml_compounds_add(record, ML_ANY_FIELD);
    world->hash += ml_mix(id ^ kind->salt);
    if (world->log) ml_log_spawn(world->log, id, kind_number);
    return record;
}

/* Takes a value out of the hash and the index, leaving the column to the caller. */
static void retract(ml_world *world, ml_field *field, ml_id id, ml_value old) {
    world->hash -= ml_field_hash(field, id, old);
    if (field->indexed && old != ML_NIL) ml_ordered_remove(&field->index, ml_value_key(old), id);
    if (field->affects_routing && world->places) ML_PUSH(world->places->dirty, id);
    if (ml_is_blob(old) && old != field->zero) ML_PUSH(world->garbage, old);
}

ml_value ml_world_value(const ml_world *world, ml_slice encoded) {
    if (encoded.size > SHARED_BYTES) return ml_value_decode(encoded);
    ml_value known = ml_idmap_get(&world->shared, ml_hash_bytes(encoded.data, encoded.size) | 1);
    return known && ml_slice_equal(ml_value_bytes(known), encoded) ? known
                                                                   : ml_value_decode(encoded);
}

static ml_value share(ml_world *world, ml_field *field, ml_value value) {
    ml_blob *blob = ml_to_blob(value);
    if (blob->size > SHARED_BYTES || blob->shared) return value;
    ml_value known = ml_idmap_get(&world->shared, blob->hash | 1);
    if (known) return ml_value_equal(known, value) ? known : value;
    if (field->shared_count == SHARED_A_FIELD || world->shared.count == SHARED_IN_ALL) return value;
    field->shared_count++;
    blob->shared = true;
    ml_idmap_set(&world->shared, blob->hash | 1, value);
    return value;
}

void ml_world_set(ml_world *world, ml_record record, uint32_t number, ml_value value) {
    ml_field *field = &record.kind->fields[number];
    ml_value old = ml_record_get(record, number);
    if (ml_is_blob(value)) {
        ml_value known = ml_value_equal(value, old)           ? old
                         : ml_value_equal(value, field->zero) ? field->zero
                                                              : share(world, field, value);
        if (known != value) ML_PUSH(world->garbage, value);
        value = known;
    }
    if (value == old) return;
    ml_id id = ml_record_id(record);
    if (field->affects_place && world->places) ml_world_unindex(world, record, number);
    bool compounded = field->indexed && record.kind->compounds;
    if (compounded) ml_compounds_remove(record, (int)number);
    retract(world, field, id, old);
    if (!field->values) fill_zero(field, 0, record.kind->rows.capacity);
    field->values[record.row] = value;
    if (compounded) ml_compounds_add(record, (int)number);
    field->changes++;
    world->hash += ml_field_hash(field, id, value);
    if (field->indexed && value != ML_NIL) ml_ordered_add(&field->index, ml_value_key(value), id);
    if (world->log) ml_log_write(world->log, id, number, old, value);
}

void ml_world_remove(ml_world *world, ml_record record) {
    ml_kind *kind = record.kind;
    ml_id id = ml_record_id(record);
    if (world->places && kind->places[record.row]) ml_world_unindex(world, record, ML_FIELD_X);
    kind->places[record.row] = 0;
    if (kind->compounds) ml_compounds_remove(record, ML_ANY_FIELD);
    for (uint32_t i = 0; i < kind->field_count; i++) {
        ml_field *field = &kind->fields[i];
        if (field->values || field->indexed) retract(world, field, id, ml_record_get(record, i));
        if (field->values) field->values[record.row] = field->zero;
    }
    world->hash -= ml_mix(id ^ kind->salt);
    ml_ordered_remove(&kind->by_id, 0, id);
    kind->changes++;
    world->removals++;
    ml_idmap_remove(&world->locations, id);
    kind->rows.items[record.row] = 0;
    ML_PUSH(kind->free_rows, record.row);
    if (world->log) ml_log_remove(world->log, id);
}

size_t ml_world_entity_count(const ml_world *world) {
    size_t count = 0;
    for (uint32_t i = 0; i < world->kind_count; i++)
        count += world->kinds[i].internal ? 0 : world->kinds[i].by_id.count;
    return count;
}

void ml_world_sweep(ml_world *world) {
    while (world->garbage.count) ml_value_free(world->garbage.items[--world->garbage.count]);
}
