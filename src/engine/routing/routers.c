/* The routers of one space, built from its obstacles and then told of each change to them. */
#include "engine/routing/space.h"
#include "path/released_routes.h"

ml_obstacles ml_obstacles_copy(const ml_obstacles *obstacles) {
    return (ml_obstacles){
        ml_idmap_copy(&obstacles->blocked),     ml_idmap_copy(&obstacles->terrain),
        ml_idmap_copy(&obstacles->generation),  ml_idmap_copy(&obstacles->disc_places),
        ml_idmap_copy(&obstacles->disc_shapes), obstacles->hash};
}

void ml_obstacles_free(ml_obstacles *obstacles) {
    ml_idmap_free(&obstacles->blocked);
    ml_idmap_free(&obstacles->terrain);
    ml_idmap_free(&obstacles->generation);
    ml_idmap_free(&obstacles->disc_places);
    ml_idmap_free(&obstacles->disc_shapes);
}

void ml_obstacles_block(ml_obstacles *obstacles, uint64_t tile_key, uint64_t state) {
    uint64_t before = ml_idmap_get(&obstacles->blocked, tile_key);
    if (before) obstacles->hash ^= ml_hash_pair(tile_key, before);
    if (state) obstacles->hash ^= ml_hash_pair(tile_key, state);
    ml_idmap_set(&obstacles->blocked, tile_key, state);
}

static uint64_t hash_disc(ml_id id, ml_disc disc) {
    return disc.shape ? ml_hash_pair(id, ml_hash_pair(disc.place, disc.shape)) : 0;
}

void ml_obstacles_set_disc(ml_obstacles *obstacles, ml_id id, ml_disc disc) {
    obstacles->hash ^= hash_disc(id, ml_obstacles_disc(obstacles, id)) ^ hash_disc(id, disc);
    ml_idmap_set(&obstacles->disc_places, id, disc.place);
    ml_idmap_set(&obstacles->disc_shapes, id, disc.shape);
}

static ml_grid *generation_grid(const ml_route_map *source, const ml_idmap *generation) {
    ml_grid *grid = ml_copy(source->map->grid, sizeof *grid);
    grid->tiles = ml_copy(grid->tiles, ml_map_tile_count(source->map));
    for (const ml_idmap_slot *slot = generation->slots;
         slot < generation->slots + generation->capacity; slot++) {
        ml_tile tile = ml_key_tile(slot->key);
        if (slot->key && ml_grid_contains(grid, tile))
            grid->tiles[tile.y * grid->width + tile.x] =
                ml_named_map_terrain(source->named, tile, slot->value);
    }
    return grid;
}

static bool add_classes(ml_routers *routers, const ml_route_map *source, ml_error *error) {
    ml_router_options options = source->setup->options;
    const ml_grid *grid = routers->generation ? routers->generation : source->map->grid;
    /* Jump points need an even map, which rules may have made uneven since. */
    if (routers->generation && options.algo == ML_ALGO_JPS) options.algo = ML_ALGO_EXACT;
    for (; routers->class_count < source->setup->class_count; routers->class_count++) {
        options.costs = source->costs[routers->class_count];
        routers->classes[routers->class_count] =
            ml_router_new_cached(grid, &options, source->setup->cache, error);
        if (!routers->classes[routers->class_count]) return false;
        if (source->setup->of_first_release)
            ml_router_drop_hierarchy(routers->classes[routers->class_count]);
    }
    return true;
}

/* One index of the mesh serves all of its classes and instances. */
static bool add_mesh_classes(ml_routers *routers, const ml_route_map *source, ml_error *error) {
    const ml_routers *shared = source->blank.routers ? source->blank.routers : routers;
    for (; routers->class_count < source->setup->class_count; routers->class_count++) {
        ml_mesh_router_options options = {source->setup->options.algo,
                                          source->costs[routers->class_count],
                                          shared->mesh_classes[0]};
        routers->mesh_classes[routers->class_count] =
            ml_mesh_router_new_with(source->map->mesh, &options, error);
        if (!routers->mesh_classes[routers->class_count]) return false;
    }
    return true;
}

ml_routers *ml_routers_new(const ml_route_map *source, const ml_obstacles *obstacles,
                           ml_error *error) {
    ml_routers *routers = ML_NEW(ml_routers);
    ml_obstacles known = {0};
    ml_error cause;
    if (source->map->grid && obstacles->generation.count) {
        routers->generation = generation_grid(source, &obstacles->generation);
        known.terrain = obstacles->generation;
    }
    if (!(source->map->mesh ? add_mesh_classes : add_classes)(routers, source, &cause)) {
        const char *name = source->named->name;
        ml_fail(error, "game.lua: %s%s%s%s", *name ? "maps." : "", name, *name ? ": " : "",
                cause.message);
        ml_routers_free(routers);
        return NULL;
    }
    ml_routers_catch_up(routers, source, &known, obstacles);
    routers->stale = true;
    ml_routers_commit(routers);
    return routers;
}

void ml_routers_free(ml_routers *routers) {
    if (!routers) return;
    for (int i = 0; i < routers->class_count; i++) {
        ml_router_free(routers->classes[i]);
        ml_mesh_router_free(routers->mesh_classes[i]);
    }
    ml_grid_free(routers->generation);
    free(routers);
}

typedef struct {
    ml_routers *routers;
    const ml_route_map *source;
    const ml_obstacles *now;
} catching_up;

static void take_blocker(void *context, uint64_t key, uint64_t state) {
    ml_routers_block(((catching_up *)context)->routers, ml_key_tile(key), state);
}

static void take_terrain(void *context, uint64_t key, uint64_t name) {
    const catching_up *self = context;
    ml_tile tile = ml_key_tile(key);
    ml_routers_set_terrain(self->routers, tile,
                           ml_named_map_terrain(self->source->named, tile, name));
}

static void take_disc(void *context, uint64_t id, uint64_t value) {
    (void)value;
    const catching_up *self = context;
    ml_routers_set_disc(self->routers, self->source, id, ml_obstacles_disc(self->now, id));
}

void ml_routers_catch_up(ml_routers *routers, const ml_route_map *source, const ml_obstacles *known,
                         const ml_obstacles *now) {
    catching_up self = {routers, source, now};
    ml_idmap_diff(&known->terrain, &now->terrain, take_terrain, &self);
    ml_idmap_diff(&known->blocked, &now->blocked, take_blocker, &self);
    ml_idmap_diff(&known->disc_places, &now->disc_places, take_disc, &self);
    ml_idmap_diff(&known->disc_shapes, &now->disc_shapes, take_disc, &self);
}

void ml_routers_set_disc(ml_routers *routers, const ml_route_map *source, ml_id id, ml_disc disc) {
    if (!routers || !source->map->mesh || source->setup->of_first_release) return;
    for (int i = 0; i < routers->class_count; i++) {
        if (disc.shape)
            ml_mesh_router_block(routers->mesh_classes[i], id, ml_disc_blocker(disc));
        else
            ml_mesh_router_unblock(routers->mesh_classes[i], id);
    }
    routers->stale = true;
}

void ml_routers_block(ml_routers *routers, ml_tile tile, uint64_t state) {
    for (int i = 0; routers && i < routers->class_count; i++) {
        if (routers->mesh_classes[i])
            ml_mesh_router_close(routers->mesh_classes[i], tile.x, state != ML_PASSABLE, state - 1);
        else if (state == ML_PASSABLE)
            ml_router_unblock(routers->classes[i], tile);
        else
            ml_router_block(routers->classes[i], tile, state - 1);
        routers->stale = true;
    }
}

void ml_routers_set_terrain(ml_routers *routers, ml_tile tile, uint8_t terrain) {
    for (int i = 0; routers && i < routers->class_count; i++) {
        if (routers->mesh_classes[i])
            ml_mesh_router_set_terrain(routers->mesh_classes[i], tile.x, terrain);
        else
            ml_router_set_terrain(routers->classes[i], tile, terrain);
        routers->stale = true;
    }
}

void ml_routers_allow(ml_routers *routers, ml_id mover, ml_id owner, bool allowed) {
    for (int i = 0; routers && i < routers->class_count; i++) {
        if (routers->mesh_classes[i])
            ml_mesh_router_allow(routers->mesh_classes[i], mover, owner, allowed);
        else
            ml_router_allow(routers->classes[i], mover, owner, allowed);
        routers->stale = true;
    }
}

void ml_routers_commit(ml_routers *routers) {
    if (!routers->stale) return;
    for (int i = 0; i < routers->class_count; i++) {
        if (routers->mesh_classes[i])
            ml_mesh_router_commit(routers->mesh_classes[i]);
        else
            ml_router_commit(routers->classes[i]);
    }
    routers->stale = false;
}

bool ml_routers_want_rebuild(ml_routers *routers) {
    ml_routers_commit(routers);
    for (int i = 0; i < routers->class_count; i++)
        if (routers->classes[i] && ml_router_wants_rebuild(routers->classes[i])) return true;
    return false;
}
