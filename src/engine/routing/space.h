/* A space is the main map or an instance, as routing knows it: its blockers and terrain as of the
 * last sync, and the routers that have been told of them. None of that is state of the world: it
 * can be rebuilt from the maps and the entities. */
#ifndef ML_ENGINE_ROUTING_SPACE_H
#define ML_ENGINE_ROUTING_SPACE_H
#include <stdatomic.h>

#include "engine/routing/discs.h"
#include "world/maps.h"
#include "world/place.h"

enum { ML_MAX_CLASSES = 8 };
#define ML_MESH_SNAP 0.01 /* plans hold floats, so a stop by a wall may lie just past it */

/** A tile's entry in `blocked`. Above these, it is 1 + the side that it lets through. */
enum { ML_PASSABLE, ML_NOBODY_PASSES };

/** What routes in a space depend on, besides its map. Each goes by ml_tile_key. */
typedef struct {
    ml_idmap blocked;
    ml_idmap terrain, generation;      /* the ml_name_key of each field of a `$terrain` */
    ml_idmap disc_places, disc_shapes; /* but these go by entity */
    uint64_t hash;                     /* of `blocked` and the discs */
} ml_obstacles;

/** A router for each movement class, in the array for its kind of map. */
typedef struct {
    ml_grid *generation; /* NULL where that is the map's own grid */
    ml_router *classes[ML_MAX_CLASSES + 1];
    ml_mesh_router *mesh_classes[ML_MAX_CLASSES + 1];
    int class_count;
    bool stale; /* they have changes to commit */
} ml_routers;

typedef struct ml_route_map ml_route_map;
typedef struct ml_route_setup ml_route_setup;

typedef struct {
    ml_id instance;
    const ml_route_map *source;
    ml_obstacles obstacles;
    ml_idmap owners;     /* in an instance: side -> how many tiles and discs its blockers hold */
    ml_routers *routers; /* NULL until there are rules */
} ml_space;

/** A map, with what it costs each class. */
struct ml_route_map {
    const ml_route_setup *setup;
    const ml_named_map *named;
    const ml_map *map;
    int number;
    double costs[ML_MAX_CLASSES + 1][ML_MAX_TERRAINS];
    bool blocks_some[ML_MAX_TERRAINS]; /* some class cannot cross it */
    /* The map with nothing on it. Every instance shares this until it has obstacles of its own. */
    ml_space blank;
};

/** All that routers are built from, apart from the world. It never changes once it is in use. */
struct ml_route_setup {
    atomic_uint extra_references;
    uint64_t key, maps_key;
    ml_maps maps;
    ml_route_map *route_maps; /* in the same order */
    ml_router_options options;
    const char *cache;                 /* the folder for routers' tables, or NULL */
    char *classes[ML_MAX_CLASSES + 1]; /* their names; "" for the map's own costs */
    int class_count;
    /* Its bundle is of release 0.1.0, so it routes as that did: a navmesh has no blockers, and no
     * hierarchy chooses among routes of equal cost. */
    bool of_first_release;
};

static inline uint8_t ml_space_terrain(const ml_space *space, ml_tile tile) {
    return ml_named_map_terrain(space->source->named, tile,
                                ml_idmap_get(&space->obstacles.terrain, ml_tile_key(tile)));
}

static inline ml_disc ml_obstacles_disc(const ml_obstacles *obstacles, ml_id id) {
    return (ml_disc){ml_idmap_get(&obstacles->disc_places, id),
                     ml_idmap_get(&obstacles->disc_shapes, id)};
}

/** The gate or dock on a tile, or NULL. */
static inline const ml_map_object *ml_passage_at(const ml_map *map, ml_tile tile) {
    const ml_map_object *objects[ML_MAP_MAX_OVERLAP];
    for (int i = ml_map_objects_at(map, tile, objects); i-- > 0;)
        if (ml_map_is_passage(objects[i])) return objects[i];
    return NULL;
}

/* setup.c. `maps` are the bundle's, or if it has none, those that it was played on. */
uint64_t ml_route_setup_key(ml_slice maps, ml_slice bundle);
/** It builds no routers. `cache` is a folder that outlives it, or NULL. */
ml_route_setup *ml_route_setup_new(ml_slice maps, ml_slice bundle, const char *cache,
                                   ml_error *error);
/* Any thread may retain or release. */
ml_route_setup *ml_route_setup_retain(ml_route_setup *setup);
void ml_route_setup_release(ml_route_setup *setup);
/** -1 if there is none. */
int ml_class_number(const ml_route_setup *setup, ml_slice name);
/** The class of an entity with this `$order`. */
int ml_class_of_order(const ml_route_setup *setup, ml_value order);
/** Whether the terrain blocks that class. */
static inline bool ml_terrain_blocks(const ml_route_map *source, uint8_t terrain, ml_value order) {
    return source->blocks_some[terrain] &&
           source->costs[ml_class_of_order(source->setup, order)][terrain] == 0;
}

/* routers.c */
ml_obstacles ml_obstacles_copy(const ml_obstacles *obstacles);
void ml_obstacles_free(ml_obstacles *obstacles);
void ml_obstacles_block(ml_obstacles *obstacles, uint64_t tile_key, uint64_t state);
void ml_obstacles_set_disc(ml_obstacles *obstacles, ml_id id, ml_disc disc);
/** Builds them, which is slow on a large map. Any thread may call it. */
ml_routers *ml_routers_new(const ml_route_map *source, const ml_obstacles *obstacles,
                           ml_error *error);
void ml_routers_free(ml_routers *routers);
/** Tells routers that know the blockers and terrain of `known` how those of `now` differ. */
void ml_routers_catch_up(ml_routers *routers, const ml_route_map *source, const ml_obstacles *known,
                         const ml_obstacles *now);
/* These four ignore NULL. */
void ml_routers_set_disc(ml_routers *routers, const ml_route_map *source, ml_id id, ml_disc disc);
void ml_routers_block(ml_routers *routers, ml_tile tile, uint64_t state);
void ml_routers_set_terrain(ml_routers *routers, ml_tile tile, uint8_t terrain);
void ml_routers_allow(ml_routers *routers, ml_id mover, ml_id owner, bool allowed);
/** Needed between a change and the next search. Only its first call after a change writes. */
void ml_routers_commit(ml_routers *routers);
/** Whether a newer generation would pay. It commits them. */
bool ml_routers_want_rebuild(ml_routers *routers);
#endif
