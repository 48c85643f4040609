#include "world/world.h"

#include <math.h>

#include "world/changes.h"
#include "world/place.h"
#include "world/schema.h"

ml_world *ml_world_new(ml_world_role role) {
    ml_world *world = ML_NEW(ml_world);
    world->role = role;
    world->next_id = 1;
    world->kinds = ml_alloc(0, sizeof *world->kinds); /* so that loops may point past the last */
    if (role == ML_WORLD_FULL) world->places = ml_places_new();
    return world;
}

void ml_world_free(ml_world *world) {
    if (!world) return;
    for (uint32_t i = 0; i < world->kind_count; i++) ml_kind_free(&world->kinds[i]);
    ml_world_sweep(world);
    free(world->kinds);
    free(world->graveyard.items);
    ml_places_free(world->places);
    ml_idmap_free(&world->locations);
    ml_buffer_free(&world->manifest);
    ml_buffer_free(&world->rules);
    free(world);
}

bool ml_record_position(const ml_world *world, ml_record record, ml_time time, ml_position *at) {
    const ml_plan *plan = ml_to_plan(ml_record_get(record, ML_FIELD_PLAN));
    ml_value x = ml_record_get(record, ML_FIELD_X), y = ml_record_get(record, ML_FIELD_Y);
    if (plan)
        *at = ml_plan_position(plan, world->layout, time);
    else if (ml_is_number(x) && ml_is_number(y))
        *at = (ml_position){ml_to_number(x), ml_to_number(y)};
    else
        return false;
    return true;
}

ml_id ml_record_side(ml_record record) {
    ml_id team = ml_to_ref(ml_record_get(record, ML_FIELD_TEAM));
    return team ? team : ml_to_ref(ml_record_get(record, ML_FIELD_OWNER));
}

double ml_world_distance(const ml_world *world, ml_position a, ml_position b) {
    double dx = fabs(a.x - b.x), dy = fabs(a.y - b.y);
    if (!world->tiled) return sqrt(dx * dx + dy * dy);
    if (world->layout.stagger != ML_STAGGER_NONE)
        return ml_layout_distance(world->layout, ml_position_tile(a), ml_position_tile(b));
    return world->layout.shape == ML_SHAPE_SQUARE4 ? dx + dy : fmax(dx, dy);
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
    for (uint32_t i = 0; i < kind->field_count; i++) {
        ml_field *field = &kind->fields[i];
        if (field->indexed && field->zero != ML_NIL)
            ml_ordered_add(&field->index, ml_value_key(field->zero), id);
    }
    world->hash += ml_mix(id ^ kind->salt);
    if (world->log) ml_log_spawn(world->log, id, kind_number);
    return record;
}

/* Takes a value out of the hash and the index, leaving the column to the caller. */
static void retract(ml_world *world, ml_field *field, ml_id id, ml_value old) {
    world->hash -= ml_field_hash(field, id, old);
    if (field->indexed && old != ML_NIL) ml_ordered_remove(&field->index, ml_value_key(old), id);
    if (ml_is_blob(old) && old != field->zero) ML_PUSH(world->graveyard, old);
}

void ml_world_set(ml_world *world, ml_record record, uint32_t number, ml_value value) {
    ml_field *field = &record.kind->fields[number];
    ml_value old = ml_record_get(record, number);
    if (ml_is_blob(value)) {
        ml_value known = ml_value_equal(value, old)           ? old
                         : ml_value_equal(value, field->zero) ? field->zero
                                                              : value;
        if (known != value) ML_PUSH(world->graveyard, value);
        value = known;
    }
    if (value == old) return;
    ml_id id = ml_record_id(record);
    if (number < ML_BUILTIN_FIELDS && world->places) ml_world_lift(world, record, number);
    retract(world, field, id, old);
    if (!field->values) fill_zero(field, 0, record.kind->rows.capacity);
    field->values[record.row] = value;
    world->hash += ml_field_hash(field, id, value);
    if (field->indexed && value != ML_NIL) ml_ordered_add(&field->index, ml_value_key(value), id);
    if (world->log) ml_log_set(world->log, id, number, value);
}

void ml_world_remove(ml_world *world, ml_record record) {
    ml_kind *kind = record.kind;
    ml_id id = ml_record_id(record);
    if (world->places && kind->places[record.row]) ml_world_lift(world, record, ML_FIELD_X);
    kind->places[record.row] = 0;
    for (uint32_t i = 0; i < kind->field_count; i++) {
        ml_field *field = &kind->fields[i];
        if (field->values || field->indexed) retract(world, field, id, ml_record_get(record, i));
        if (field->values) field->values[record.row] = field->zero;
    }
    world->hash -= ml_mix(id ^ kind->salt);
    ml_ordered_remove(&kind->by_id, 0, id);
    ml_idmap_remove(&world->locations, id);
    kind->rows.items[record.row] = 0;
    ML_PUSH(kind->free_rows, record.row);
    if (world->log) ml_log_remove(world->log, id);
}

void ml_world_sweep(ml_world *world) {
    while (world->graveyard.count) ml_value_free(world->graveyard.items[--world->graveyard.count]);
}
