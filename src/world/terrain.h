/* The terrain that rules have set. Each such site has a `$terrain`, which stands there:
 *
 *   $name         the terrain in force; nil for the map's own
 *   $generation   the one that the routers' tables were built from; nil for the map's own
 *
 * Terrains go by name, so that the map can be edited beneath them. */
#ifndef ML_WORLD_TERRAIN_H
#define ML_WORLD_TERRAIN_H
#include "world/txn.h"

/** Its kind is NULL if the site has none. */
static inline ml_record ml_world_terrain(const ml_world *world, ml_site site) {
    ml_id id = ml_idmap_get(&world->places->terrain, ml_site_key(site.instance, site.tile));
    return id ? ml_world_find(world, id) : (ml_record){0};
}

/** The name that a rule has set, or nil. */
ml_value ml_txn_terrain(ml_txn *txn, ml_site site);
/** Takes ownership of the name, which may be nil. False if it needs an id, and none is left. */
bool ml_txn_set_terrain(ml_txn *txn, ml_site site, ml_value name);
#endif
