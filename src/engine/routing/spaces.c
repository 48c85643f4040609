/* Which space an instance has, and whom its blockers let through. */
#include "engine/routing/routing.h"

static ml_space *add_space(ml_routing *routing, ml_id instance, const ml_route_map *source) {
    ml_space *space = ML_NEW(ml_space);
    *space =
        (ml_space){instance, source, ml_obstacles_copy(&source->blank.obstacles), .routers = NULL};
    ml_idmap_set(&routing->spaces, ml_space_key(instance), (uintptr_t)space);
    return space;
}

static void free_space(ml_space *space) {
    ml_routers_free(space->routers);
    ml_obstacles_free(&space->obstacles);
    ml_idmap_free(&space->owners);
    free(space);
}

void ml_routing_start(ml_routing *routing, const ml_world *world, ml_route_setup *setup) {
    routing->world = world;
    routing->setup = setup;
    routing->main = add_space(routing, 0, &setup->route_maps[0]);
}

void ml_routing_free(ml_routing *routing) {
    ML_EACH_SPACE(routing, space) free_space(space);
    for (size_t i = 0; i < routing->passes.capacity; i++)
        if (routing->passes.slots[i].key) ml_value_free(routing->passes.slots[i].value);
    ml_idmap *maps[] = {&routing->spaces,  &routing->footprints, &routing->inside,
                        &routing->passes,  &routing->allowed,    &routing->changed,
                        &routing->outdated};
    for (size_t i = 0; i < ML_COUNT(maps); i++) ml_idmap_free(maps[i]);
    ml_mesh_searcher_free(routing->cut_searcher);
    ml_route_setup_release(routing->setup);
    *routing = (ml_routing){0};
}

const ml_space *ml_routing_space_on(const ml_routing *routing, ml_id instance, ml_value map) {
    const ml_space *own = ml_idmap_pointer(&routing->spaces, ml_space_key(instance));
    int number = own ? -1 : ml_maps_number(&routing->setup->maps, map);
    return number > 0 ? &routing->setup->route_maps[number].blank : own;
}

const ml_space *ml_routing_space(const ml_routing *routing, ml_id instance) {
    if (!instance) return routing->main;
    ml_record record = ml_world_find(routing->world, instance);
    if (!record.kind) return NULL;
    return ml_routing_space_on(routing, instance, ml_role_get(record, ML_INSTANCE_MAP));
}

ml_space *ml_routing_own_space(ml_routing *routing, ml_id instance) {
    ml_space *own = ml_idmap_pointer(&routing->spaces, ml_space_key(instance));
    const ml_space *shared = own ? NULL : ml_routing_space(routing, instance);
    return shared ? add_space(routing, instance, shared->source) : own;
}

void ml_routing_drop_space(ml_routing *routing, ml_id instance) {
    ml_space *space = ml_idmap_pointer(&routing->spaces, ml_space_key(instance));
    if (!space) return;
    ml_idmap_remove(&routing->spaces, ml_space_key(instance));
    ml_idmap_remove(&routing->outdated, ml_space_key(instance));
    free_space(space);
}

void ml_routing_tell_passes(const ml_routing *routing, ml_routers *routers, ml_id owner,
                            bool allowed) {
    const uint64_t *teams = ml_idmap_find(&routing->passes, owner);
    for (ml_reader in = ml_codec_contents(ml_value_bytes(teams ? *teams : ML_NIL));
         ml_reader_more(&in);) {
        ml_id mover = (ml_id)ml_decode_item(&in).number;
        if (mover) ml_routers_allow(routers, mover, owner, allowed);
    }
}

/* An instance's routers hear only of the sides that have blockers in it, so that they stay small.
 */
void ml_routing_tell_all_passes(const ml_routing *routing, const ml_space *space,
                                ml_routers *routers) {
    const ml_idmap *owners = space->instance ? &space->owners : &routing->passes;
    for (size_t i = 0; i < owners->capacity; i++)
        if (owners->slots[i].key)
            ml_routing_tell_passes(routing, routers, owners->slots[i].key, true);
    ml_routers_commit(routers);
}

void ml_routing_review(ml_routing *routing, const ml_space *space) {
    bool has_changes = space->obstacles.terrain.count || space->obstacles.generation.count;
    ml_idmap_set(&routing->outdated, ml_space_key(space->instance),
                 has_changes && space->routers && ml_routers_want_rebuild(space->routers));
}

bool ml_routing_bars(const ml_routing *routing, const ml_space *space, ml_tile tile, ml_id side) {
    uint64_t state = ml_idmap_get(&space->obstacles.blocked, ml_tile_key(tile));
    if (state <= ML_NOBODY_PASSES) return state == ML_NOBODY_PASSES;
    return state != side + 1 && !ml_idmap_find(&routing->allowed, ml_allowed_key(side, state - 1));
}
