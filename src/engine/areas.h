/* The quadtree of areas on the main map, kept in step with its entities and with the work done
 * among them. Each instance is one area more. Areas only say who runs what, so they are not part
 * of the world's state. */
#ifndef ML_ENGINE_AREAS_H
#define ML_ENGINE_AREAS_H
#include "marchland/areas.h"
#include "world/maps.h"
#include "world/place.h"

typedef struct {
    const ml_world *world;
    ml_position low, high; /* the map's corners */
    ml_areas *tree;        /* NULL until the map is known */
} ml_world_areas;

void ml_world_areas_init(ml_world_areas *areas, const ml_world *world, const ml_named_map *map);
/** Moves the dirty entities. */
void ml_world_areas_follow(ml_world_areas *areas);
/** Splits or merges, by the work since the last call. Unless 0, `shuffle` seeds a forced change. */
void ml_world_areas_balance(ml_world_areas *areas, uint64_t shuffle);
void ml_world_areas_add_work(ml_world_areas *areas, ml_id instance, ml_position at,
                             int64_t instructions);
/** A number that places in one area share. */
uint32_t ml_world_area_at(const ml_world_areas *areas, ml_id instance, ml_position at);
/** Appends an encoded list of those on the main map. */
void ml_world_areas_describe(const ml_world_areas *areas, ml_buffer *out);
#endif
