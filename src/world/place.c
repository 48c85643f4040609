#include "world/place.h"

/* A kind's `places` holds one of these for each row. */
enum { NOWHERE, UNINDEXED, STANDING, FIRST_MOVER };

/* Those who stand are indexed by their cell. A mover is indexed by a point that it stays within
 * SLACK of for a while, so it costs nothing in between; one too fast for that is ANYWHERE. */
enum { CELL = 8, SLACK = 24, BLOCK_SHIFT = 5, USUAL_PLAN_BYTES = 192 };
/* From the top, a key is one of these two, the kind, and the cell's row and column. */
enum { CELL_BITS = 26, CELL_BIAS = 1 << (CELL_BITS - 2) };
#define MOVING (UINT64_C(1) << 62)
#define ANYWHERE (UINT64_C(1) << 63)

/* All kinds share an instance's index, so that it is small. */
typedef struct {
    ml_ordered by_place;
    ml_geometry geometry;
} instance_index;

static void free_index(instance_index *index) {
    ml_ordered_free(&index->by_place);
    free(index);
}

void ml_places_free(ml_places *places) {
    if (!places) return;
    for (size_t i = 0; i < places->instances.capacity; i++)
        if (places->instances.slots[i].key)
            free_index(ml_idmap_pointer(&places->instances, places->instances.slots[i].key));
    ml_idmap_free(&places->instances);
    ml_idmap_free(&places->terrain);
    free(places->changed_terrain.items);
    free(places->movers.items);
    free(places->unindexed.items);
    free(places->dirty.items);
    free(places->changed_sides.items);
    ml_ordered_free(&places->expiries);
    ml_idmap_free(&places->taken);
    free(places);
}

bool ml_record_position(const ml_world *world, ml_record record, ml_time time, ml_position *at) {
    const ml_plan *plan = ml_to_plan(ml_record_get(record, ML_FIELD_PLAN));
    ml_value x = ml_record_get(record, ML_FIELD_X), y = ml_record_get(record, ML_FIELD_Y);
    if (plan)
        *at = ml_plan_position(plan, ml_world_geometry(world, ml_record_instance(record)).layout,
                               time);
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

double ml_distance(ml_geometry geometry, ml_position a, ml_position b) {
    double dx = fabs(a.x - b.x), dy = fabs(a.y - b.y);
    if (!geometry.tiled) return sqrt(dx * dx + dy * dy);
    if (geometry.layout.stagger != ML_STAGGER_NONE)
        return ml_layout_distance(geometry.layout, ml_position_tile(a), ml_position_tile(b));
    return geometry.layout.shape == ML_SHAPE_SQUARE4 ? dx + dy : fmax(dx, dy);
}

static uint64_t cell_of(double coordinate) {
    return (uint64_t)(fmax(-CELL_BIAS, fmin(floor(coordinate / CELL), CELL_BIAS)) + CELL_BIAS);
}
static uint64_t cell_key(ml_position at) { return cell_of(at.y) << CELL_BITS | cell_of(at.x); }
static uint64_t kind_key(const ml_world *world, const ml_kind *kind) {
    return (uint64_t)(kind - world->kinds) << 2 * CELL_BITS;
}

/* These two give the geometry of the entity's map. */
static ml_geometry add_key(ml_world *world, ml_record record, uint64_t key) {
    ml_id instance = ml_record_instance(record);
    instance_index *index = instance ? ml_idmap_pointer(&world->places->instances, instance) : NULL;
    if (instance && !index) {
        index = ML_NEW(instance_index);
        index->geometry = ml_world_geometry(world, instance);
        ml_idmap_set(&world->places->instances, instance, (uintptr_t)index);
    }
    ml_ordered_add(index ? &index->by_place : &record.kind->by_place,
                   kind_key(world, record.kind) | key, ml_record_id(record));
    return index ? index->geometry : world->geometry;
}

static ml_geometry remove_key(ml_world *world, ml_record record, uint64_t key) {
    ml_id instance = ml_record_instance(record);
    instance_index *index = instance ? ml_idmap_pointer(&world->places->instances, instance) : NULL;
    ml_ordered_remove(index ? &index->by_place : &record.kind->by_place,
                      kind_key(world, record.kind) | key, ml_record_id(record));
    if (!index) return world->geometry;
    ml_geometry geometry = index->geometry;
    if (index->by_place.count) return geometry;
    ml_idmap_remove(&world->places->instances, instance);
    free_index(index);
    return geometry;
}

void ml_footprint_count(ml_idmap *taken, ml_layout layout, ml_site centre, int32_t radius,
                        int change) {
    for (int32_t ring = 0; ring <= radius; ring++)
        for (int32_t i = 0; i < ml_layout_ring_size(layout, ring); i++) {
            uint64_t key =
                ml_site_key(centre.instance, ml_layout_ring_tile(layout, centre.tile, ring, i));
            uint64_t *count = ml_idmap_put(taken, key);
            *count += (uint64_t)change;
            if (!*count) ml_idmap_remove(taken, key);
        }
}

void ml_block_filter_add(ml_block_filter *blocks, ml_tile a, ml_tile b) {
    for (int32_t y = (ML_MIN(a.y, b.y) - 1) >> BLOCK_SHIFT;
         y <= (ML_MAX(a.y, b.y) + 1) >> BLOCK_SHIFT; y++)
        for (int32_t x = (ML_MIN(a.x, b.x) - 1) >> BLOCK_SHIFT;
             x <= (ML_MAX(a.x, b.x) + 1) >> BLOCK_SHIFT; x++) {
            uint64_t bit = ml_mix(ml_tile_key((ml_tile){x, y})) >> 56;
            blocks->bits[bit >> 6] |= UINT64_C(1) << (bit & 63);
        }
}

/* Follows a plan from `*time` for `length` along either axis. ML_NEVER if it ends sooner. */
static ml_position follow(const ml_plan *plan, ml_time *time, double length) {
    for (uint32_t i = ml_plan_segment(plan, *time); i + 1 < plan->count; i++) {
        ml_waypoint a = plan->points[i], b = plan->points[i + 1];
        double span = b.after_ms - a.after_ms, size = fmaxf(fabsf(b.x - a.x), fabsf(b.y - a.y));
        double done = span > 0 ? fmax(0, (double)(*time - plan->start - a.after_ms) / span) : 0;
        if (size * (1 - done) > length) {
            double share = done + length / size;
            *time = plan->start + a.after_ms + (ml_time)(span * share);
            return (ml_position){a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share};
        }
        length -= size * (1 - done);
    }
    *time = ML_NEVER;
    return (ml_position){plan->points[plan->count - 1].x, plan->points[plan->count - 1].y};
}

static void anchor(ml_world *world, ml_record record, ml_mover *mover, const ml_plan *plan) {
    ml_places *places = world->places;
    ml_time middle = places->from;
    mover->key = MOVING | cell_key(follow(plan, &middle, SLACK));
    mover->until = places->from;
    follow(plan, &mover->until, 2 * SLACK);
    if (mover->until <= places->to) {
        mover->key = ANYWHERE;
        mover->until = places->to + 1;
    }
    add_key(world, record, mover->key);
    if (mover->until != ML_NEVER)
        ml_ordered_add(&places->expiries, (uint64_t)mover->until, mover->id);
}

static void unanchor(ml_world *world, ml_record record, const ml_mover *mover) {
    remove_key(world, record, mover->key);
    if (mover->until != ML_NEVER)
        ml_ordered_remove(&world->places->expiries, (uint64_t)mover->until, mover->id);
}

static void stand(ml_world *world, ml_record record, ml_position at, int change) {
    ml_places *places = world->places;
    ml_site site = {ml_record_instance(record), ml_position_tile(at)};
    if (record.kind == world->terrain) {
        ml_idmap_set(&places->terrain, ml_site_key(site.instance, site.tile),
                     change > 0 ? ml_record_id(record) : 0);
        ML_PUSH(places->changed_terrain, site);
        return;
    }
    ml_geometry geometry = (change > 0 ? add_key : remove_key)(world, record, cell_key(at));
    if (geometry.tiled)
        ml_footprint_count(&places->taken, geometry.layout, site, record.kind->radius, change);
}

static void drop_mover(ml_world *world, ml_record record, uint32_t place) {
    ml_places *places = world->places;
    ml_mover *mover = &places->movers.items[place - FIRST_MOVER];
    unanchor(world, record, mover);
    *mover = places->movers.items[--places->movers.count];
    ml_record last = ml_world_find(world, mover->id);
    last.kind->places[last.row] = place;
}

void ml_world_unindex(ml_world *world, ml_record record, uint32_t field) {
    uint32_t *place = &record.kind->places[record.row];
    if (field < ML_FIELD_X && *place != NOWHERE) {
        ML_PUSH(world->places->dirty, ml_record_id(record));
        ML_PUSH(world->places->changed_sides, ml_record_id(record));
    }
    if (field < ML_FIELD_X || *place == UNINDEXED) return;
    ml_position at;
    if (*place >= FIRST_MOVER)
        drop_mover(world, record, *place);
    else if (*place == STANDING && ml_record_position(world, record, 0, &at))
        stand(world, record, at, -1);
    *place = UNINDEXED;
    ML_PUSH(world->places->unindexed, ml_record_id(record));
}

static uint32_t index_entity(ml_world *world, ml_record record) {
    const ml_plan *plan = ml_to_plan(ml_record_get(record, ML_FIELD_PLAN));
    if (!plan) {
        ml_position at;
        if (!ml_record_position(world, record, 0, &at)) return NOWHERE;
        stand(world, record, at, 1);
        return STANDING;
    }
    ml_mover mover = {.id = ml_record_id(record), .instance = ml_record_instance(record)};
    for (uint32_t i = 1; plan->flags & ML_PLAN_ROUTED && i < plan->count; i++)
        ml_block_filter_add(&mover.blocks, ml_waypoint_tile(plan->points[i - 1]),
                            ml_waypoint_tile(plan->points[i]));
    anchor(world, record, &mover, plan);
    ML_PUSH(world->places->movers, mover);
    return (uint32_t)world->places->movers.count - 1 + FIRST_MOVER;
}

void ml_world_reindex(ml_world *world) {
    ml_places *places = world->places;
    if (!places) return;
    for (size_t i = 0; i < places->unindexed.count; i++) {
        ml_record record = ml_world_find(world, places->unindexed.items[i]);
        if (record.kind && record.kind->places[record.row] != UNINDEXED) continue;
        if (record.kind) record.kind->places[record.row] = index_entity(world, record);
        ML_PUSH(places->dirty, places->unindexed.items[i]);
    }
    places->unindexed.count = 0;
}

static void reanchor(ml_world *world, ml_id id) {
    ml_record record = ml_world_find(world, id);
    ml_mover *mover = &world->places->movers.items[record.kind->places[record.row] - FIRST_MOVER];
    unanchor(world, record, mover);
    anchor(world, record, mover, ml_to_plan(ml_record_get(record, ML_FIELD_PLAN)));
}

void ml_world_open_window(ml_world *world, ml_time from, ml_time to) {
    ml_places *places = world->places;
    if (!places) return;
    bool back = from < places->from;
    places->from = from;
    places->to = to;
    ml_world_reindex(world);
    for (size_t i = 0; back && i < places->movers.count; i++)
        reanchor(world, places->movers.items[i].id);
    for (const ml_entry *first;
         (first = ml_ordered_first(&places->expiries)) && (ml_time)first->key <= to;)
        reanchor(world, first->id);
}

/* Entities are visited some at a time, so that their cache misses overlap. */
typedef struct {
    const ml_world *world;
    ml_place_visit *visit;
    void *context;
    bool moving;
    int count;
    ml_id ids[16];
} visit_batch;

static void flush_batch(visit_batch *batch) {
    ml_record records[ML_COUNT(batch->ids)];
    for (int i = 0; i < batch->count; i++) {
        records[i] = ml_world_find(batch->world, batch->ids[i]);
        ml_record_prefetch(records[i], batch->moving ? ML_FIELD_PLAN : ML_FIELD_X);
        if (!batch->moving) ml_record_prefetch(records[i], ML_FIELD_Y);
    }
    for (int i = 0; batch->moving && i < batch->count; i++)
        ml_prefetch(ml_to_blob(ml_record_get(records[i], ML_FIELD_PLAN)), USUAL_PLAN_BYTES);
    for (int i = 0; i < batch->count; i++) batch->visit(batch->context, records[i], batch->moving);
    batch->count = 0;
}

/* Seeks past long runs of cells outside the box, so empty rows and a huge box cost nothing. */
static void visit_box(visit_batch *batch, const ml_ordered *index, uint64_t low, uint64_t high) {
    enum { WORTH_SEEKING = 24 }; /* entries in a row that are outside */
    const uint64_t column_bits = (UINT64_C(1) << CELL_BITS) - 1, left = low & column_bits,
                   right = high & column_bits;
    const ml_idmap *locations = &batch->world->locations;
    batch->moving = low >= MOVING;
    ml_cursor cursor = ml_ordered_seek(index, low, 0);
    int outside = 0;
    for (const ml_entry *entry; (entry = ml_cursor_next(&cursor)) && entry->key <= high;) {
        uint64_t column = entry->key & column_bits, row = entry->key - column;
        if (column >= left && column <= right) {
            outside = 0;
            __builtin_prefetch(&locations->slots[ml_idmap_home(locations, entry->id)]);
            batch->ids[batch->count++] = entry->id;
            if (batch->count == ML_COUNT(batch->ids)) flush_batch(batch);
        } else if (++outside >= WORTH_SEEKING) {
            cursor = ml_ordered_seek(index, row + left + (column < left ? 0 : column_bits + 1), 0);
        }
    }
    flush_batch(batch);
}

void ml_world_visit_near(const ml_world *world, const ml_kind *kind, ml_id instance,
                         ml_position centre, double radius, ml_place_visit *visit, void *context) {
    const instance_index *inside =
        instance ? ml_idmap_pointer(&world->places->instances, instance) : NULL;
    if (instance && !inside) return;
    const ml_ordered *index = inside ? &inside->by_place : &kind->by_place;
    ml_layout layout = (inside ? inside->geometry : world->geometry).layout;
    bool diamonds = layout.shape != ML_SHAPE_HEX && layout.stagger != ML_STAGGER_NONE;
    double reach = (diamonds ? 2 * radius : radius) + 1;
    uint64_t own = kind_key(world, kind);
    visit_batch batch = {world, visit, .context = context};
    for (uint64_t group = own; group < ANYWHERE; group += MOVING) {
        visit_box(&batch, index,
                  group | cell_key((ml_position){centre.x - reach, centre.y - reach}),
                  group | cell_key((ml_position){centre.x + reach, centre.y + reach}));
        reach += SLACK + 2; /* a tiled plan's position is rounded to a tile */
    }
    visit_box(&batch, index, own | ANYWHERE, own | ANYWHERE);
}
