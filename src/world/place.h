/* Where entities are: the index by place, which tiles are taken, and who is on the move.
 * Only a world in the full role keeps these. */
#ifndef ML_WORLD_PLACE_H
#define ML_WORLD_PLACE_H
#include "base/memory.h"
#include "world/world.h"

/** Which 32x32 blocks a route crosses, as a Bloom filter. */
typedef struct {
    uint64_t bits[4];
} ml_block_filter;

typedef struct {
    ml_id id, instance;
    ml_block_filter blocks;
    uint64_t key;  /* in the index by place */
    ml_time until; /* when that key goes stale */
} ml_mover;

/** A tile of an instance, or with 0 of the main map. On a navmesh, x is a face's number. */
typedef struct {
    ml_id instance;
    ml_tile tile;
} ml_site;

struct ml_places {
    ml_time from, to; /* the window: the times that queries may ask about */
    ML_VEC(ml_mover) movers;
    ml_ordered expiries;     /* each mover's `until` */
    ml_idmap taken;          /* ml_site_key -> how many footprints cover it */
    ml_idmap terrain;        /* ml_site_key -> its `$terrain` */
    ml_idmap instances;      /* id -> its index by place, while anything is in it */
    ML_VEC(ml_id) unindexed; /* awaiting ml_world_reindex */
    /* Entities since the last ml_places_clean, with repeats. A dirty one appeared, moved, went, or
     * changed sides or a field that affects routing. */
    ML_VEC(ml_id) dirty, changed_sides;
    ML_VEC(ml_site) changed_terrain; /* likewise */
};

/** Starts loading a value that is about to be used. */
static inline void ml_record_prefetch(ml_record record, uint32_t field) {
    const ml_value *values = record.kind->fields[field].values;
    if (values) ml_prefetch(&values[record.row], sizeof *values);
}

static inline ml_tile ml_position_tile(ml_position at) {
    return (ml_tile){(int32_t)floor(at.x + 0.5), (int32_t)floor(at.y + 0.5)};
}
/** False if the entity is moving, or is not on the map. */
static inline bool ml_record_standing(const ml_world *world, ml_record record, ml_tile *tile) {
    ml_position at;
    if (ml_record_get(record, ML_FIELD_PLAN) != ML_NIL ||
        !ml_record_position(world, record, 0, &at))
        return false;
    *tile = ml_position_tile(at);
    return true;
}
/** Never 0. */
static inline uint64_t ml_tile_key(ml_tile tile) {
    return (uint64_t)((uint32_t)tile.y ^ 1U << 31) << 32 | (uint32_t)tile.x;
}
static inline ml_tile ml_key_tile(uint64_t key) {
    return (ml_tile){(int32_t)(uint32_t)key, (int32_t)((uint32_t)(key >> 32) ^ 1U << 31)};
}

/** Never 0. */
static inline uint64_t ml_site_key(ml_id instance, ml_tile tile) {
    return instance ? ml_hash_pair(instance, ml_tile_key(tile)) | 1 : ml_tile_key(tile);
}

void ml_places_free(ml_places *places);
static inline void ml_places_clean(ml_places *places) {
    places->dirty.count = places->changed_sides.count = places->changed_terrain.count = 0;
}

/** Takes an entity out of the indexes, before a field that affects its place changes. */
void ml_world_unindex(ml_world *world, ml_record record, uint32_t field);
/** Puts back all that was unindexed. */
void ml_world_reindex(ml_world *world);
/** Reindexes, and gets ready for queries about times from `from` to `to`. Going back is slow. */
void ml_world_open_window(ml_world *world, ml_time from, ml_time to);

/** Adds `change` to the count of each tile under a footprint, modulo 2^64. */
void ml_footprint_count(ml_idmap *taken, ml_layout layout, ml_site centre, int32_t radius,
                        int change);

/** Calls `visit` for at least every entity of the kind within `radius`, in no set order. */
typedef void ml_place_visit(void *context, ml_record record, bool moving);
void ml_world_visit_near(const ml_world *world, const ml_kind *kind, ml_id instance,
                         ml_position centre, double radius, ml_place_visit *visit, void *context);

/** Adds every block that the box between two tiles touches, or comes within a tile of. */
void ml_block_filter_add(ml_block_filter *blocks, ml_tile a, ml_tile b);
static inline bool ml_block_filters_meet(const ml_block_filter *a, const ml_block_filter *b) {
    return (a->bits[0] & b->bits[0]) | (a->bits[1] & b->bits[1]) | (a->bits[2] & b->bits[2]) |
           (a->bits[3] & b->bits[3]);
}
#endif
