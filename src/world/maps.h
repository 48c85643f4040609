/* The maps that a world holds. They are in its bundle, under `maps`: each one packed (map/pack.h),
 * by the name that game.lua gives it. The main map's name is "". A bundle of format 1 has none. */
#ifndef ML_WORLD_MAPS_H
#define ML_WORLD_MAPS_H
#include "base/idmap.h"
#include "marchland/map.h"
#include "world/plan.h"

typedef struct {
    char *name;
    ml_map *map;           /* with game.lua's `terrains`, and none that rules have set */
    char fingerprint[17];  /* in hex, of the map as it was packed */
    ml_position low, high; /* its corners */
    ml_idmap terrains;     /* ml_name_key of a name -> the first terrain that has it */
} ml_named_map;

/** All zeros is none. */
typedef struct {
    ML_VEC(ml_named_map) all; /* the main one first */
    ml_idmap numbers;         /* ml_name_key of a name -> 1 + its index in `all` */
} ml_maps;

/** For the value of a field that names a map or a terrain. Only nil gives 0. */
static inline uint64_t ml_name_key(ml_value name) {
    return name == ML_NIL ? 0 : ml_value_hash(name) | 1;
}
/** The caller owns it. */
ml_value ml_name_value(const char *name);

/** `packed` is a bundle's `maps`, and `settings` its own. A failure leaves nothing to free. */
bool ml_maps_read(ml_maps *maps, ml_slice packed, ml_slice settings, ml_error *error);
void ml_maps_free(ml_maps *maps);
/** Equal for arguments that read as the same maps. */
uint64_t ml_maps_key(ml_slice packed, ml_slice settings);

/** The index in `all` of the map that an instance names, or -1. */
static inline int ml_maps_number(const ml_maps *maps, ml_value name) {
    return (int)ml_idmap_get(&maps->numbers, ml_name_key(name)) - 1;
}
/** The same, by text. */
int ml_maps_find(const ml_maps *maps, const char *name);

/** Across an edit, an object is known by its role and its name, and among namesakes by its order.
 * So call it for each of a map's objects in turn, with `namesakes` empty at first. Never 0. */
uint64_t ml_next_object_key(ml_idmap *namesakes, const ml_map_object *object);

/** The index of a tile's terrain: that whose name has this key, or for 0 the map's own. It is the
 *  void where the map has that, and off the map. */
static inline uint8_t ml_named_map_terrain(const ml_named_map *named, ml_tile tile, uint64_t key) {
    const ml_map *map = named->map;
    if (!ml_map_contains(map, tile)) return ML_TERRAIN_VOID;
    uint8_t own = ml_map_tiles(map)[(size_t)tile.y * (size_t)ml_map_width(map) + (size_t)tile.x],
            set = key ? (uint8_t)ml_idmap_get(&named->terrains, key) : ML_TERRAIN_VOID;
    return own != ML_TERRAIN_VOID && set != ML_TERRAIN_VOID ? set : own;
}
#endif
