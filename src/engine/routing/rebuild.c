#include "engine/routing/rebuild.h"

#include "world/terrain.h"

ml_rebuild *ml_rebuild_new(const ml_routing *routing) {
    ml_rebuild *rebuild = ML_NEW(ml_rebuild);
    rebuild->before = ml_route_setup_retain(routing->setup);
    return rebuild;
}

ml_rebuilt_space *ml_rebuild_add(ml_rebuild *rebuild, const ml_space *space) {
    ML_PUSH(rebuild->spaces, (ml_rebuilt_space){space->instance, space->source,
                                                ml_obstacles_copy(&space->obstacles), NULL});
    return &rebuild->spaces.items[rebuild->spaces.count - 1];
}

/* The map of that name in another setup, or NULL. */
static const ml_route_map *counterpart(const ml_route_setup *setup, const ml_route_map *source) {
    int number = ml_maps_find(&setup->maps, source->named->name);
    return number < 0 ? NULL : &setup->route_maps[number];
}

/* NULL if what is on that map cannot stay. */
static const ml_route_map *successor(const ml_rebuild *rebuild, const ml_route_map *source) {
    const ml_route_map *now = counterpart(rebuild->setup, source);
    return now && rebuild->edits && *rebuild->edits[now->number].misfit.message ? NULL : now;
}

static void compare_maps(ml_rebuild *rebuild) {
    rebuild->edit_count = rebuild->setup->maps.all.count;
    rebuild->edits = ml_alloc(rebuild->edit_count, sizeof *rebuild->edits);
    for (size_t i = 0; i < rebuild->edit_count; i++) {
        const ml_route_map *now = &rebuild->setup->route_maps[i];
        ml_map_edit_init(&rebuild->edits[i], counterpart(rebuild->before, now), now);
    }
}

bool ml_rebuild_run(ml_rebuild *rebuild, ml_route_setup *setup, ml_error *error) {
    rebuild->setup = setup;
    if (setup->maps_key != rebuild->before->maps_key) compare_maps(rebuild);
    if (rebuild->edits && *rebuild->edits[0].misfit.message)
        return ml_fail(error, "%s", rebuild->edits[0].misfit.message);
    for (size_t i = 1; i < setup->maps.all.count; i++) {
        ml_space *blank = &setup->route_maps[i].blank;
        if (blank->routers) continue;
        blank->routers = ml_routers_new(blank->source, &blank->obstacles, error);
        if (!blank->routers) return false;
    }
    for (size_t i = 0; i < rebuild->spaces.count; i++) {
        ml_rebuilt_space *rebuilt = &rebuild->spaces.items[i];
        rebuilt->source = successor(rebuild, rebuilt->source);
        if (!rebuilt->source) continue; /* its instance may yet be closed in time */
        rebuilt->routers = ml_routers_new(rebuilt->source, &rebuilt->known, error);
        if (!rebuilt->routers) return false;
    }
    return true;
}

static bool check_instances(const ml_rebuild *rebuild, const ml_routing *routing, ml_error *error) {
    const ml_kind *instances = routing->world->instances;
    for (size_t row = 0; instances && row < instances->rows.count; row++) {
        if (!instances->rows.items[row]) continue;
        const ml_route_map *source = ml_routing_space(routing, instances->rows.items[row])->source;
        if (successor(rebuild, source)) continue;
        const ml_route_map *now = counterpart(rebuild->setup, source);
        if (now) return ml_fail(error, "%s", rebuild->edits[now->number].misfit.message);
        return ml_fail(error,
                       "game.lua no longer has the map \"%s\", but an instance of it is open. Keep "
                       "it until they are all closed",
                       source->named->name);
    }
    return true;
}

static bool check_terrain(const ml_world *world, const ml_space *space, const ml_route_map *now,
                          ml_error *error) {
    const ml_idmap *set = &space->obstacles.terrain;
    for (size_t i = 0; i < set->capacity; i++) {
        if (!set->slots[i].key || ml_idmap_find(&now->named->terrains, set->slots[i].value))
            continue;
        ml_site site = {space->instance, ml_key_tile(set->slots[i].key)};
        ml_slice name = ml_codec_string(
            ml_value_bytes(ml_role_get(ml_world_terrain(world, site), ML_TERRAIN_NAME)));
        return ml_fail(
            error,
            "rules have set terrain to \"%.*s\", which the map%s%s no longer has. Add it "
            "to `terrains` in game.lua",
            (int)name.size, name.data, now->number ? " " : "", now->named->name);
    }
    return true;
}

bool ml_rebuild_check(const ml_rebuild *rebuild, const ml_routing *routing, ml_error *error) {
    if (!rebuild->edits) return true;
    if (!check_instances(rebuild, routing, error)) return false;
    ML_EACH_SPACE(routing, space) {
        const ml_route_map *now = successor(rebuild, space->source);
        if (rebuild->edits[now->number].loses_terrains &&
            !check_terrain(routing->world, space, now, error))
            return false;
    }
    return true;
}

void ml_rebuilt_catch_up(ml_rebuilt_space *rebuilt, const ml_routing *routing,
                         const ml_space *space) {
    if (!rebuilt->routers ||
        ml_idmap_diff(&rebuilt->known.generation, &space->obstacles.generation, NULL, NULL)) {
        ml_routers_free(rebuilt->routers);
        rebuilt->routers = ml_routers_new(rebuilt->source, &space->obstacles, NULL);
    } else {
        ml_routers_catch_up(rebuilt->routers, rebuilt->source, &rebuilt->known, &space->obstacles);
    }
    ml_routing_tell_all_passes(routing, space, rebuilt->routers);
}

void ml_rebuild_catch_up(ml_rebuild *rebuild, const ml_routing *routing) {
    ml_idmap places = {0}; /* ml_space_key -> 1 + an index in `spaces` */
    for (size_t i = 0; i < rebuild->spaces.count; i++)
        ml_idmap_set(&places, ml_space_key(rebuild->spaces.items[i].instance), i + 1);
    ML_EACH_SPACE(routing, space) {
        size_t place = ml_idmap_get(&places, ml_space_key(space->instance));
        ml_rebuilt_space *rebuilt =
            place ? &rebuild->spaces.items[place - 1] : ml_rebuild_add(rebuild, space);
        if (!place) rebuilt->source = successor(rebuild, space->source);
        ml_rebuilt_catch_up(rebuilt, routing, space);
    }
    ml_idmap_free(&places);
}

void ml_rebuild_swap(ml_rebuild *rebuild, ml_routing *routing) {
    ml_route_setup *setup = routing->setup;
    routing->setup = rebuild->setup;
    rebuild->setup = setup;
    for (size_t i = 0; i < rebuild->spaces.count; i++) {
        ml_rebuilt_space *rebuilt = &rebuild->spaces.items[i], other = *rebuilt;
        ml_space *space = ml_idmap_pointer(&routing->spaces, ml_space_key(rebuilt->instance));
        if (!space) continue;
        rebuilt->source = space->source;
        rebuilt->routers = space->routers;
        space->source = other.source;
        space->routers = other.routers;
        ml_routing_review(routing, space);
    }
}

void ml_rebuild_free(ml_rebuild *rebuild) {
    if (!rebuild) return;
    for (size_t i = 0; i < rebuild->spaces.count; i++) {
        ml_routers_free(rebuild->spaces.items[i].routers);
        ml_obstacles_free(&rebuild->spaces.items[i].known);
    }
    for (size_t i = 0; i < rebuild->edit_count; i++) ml_map_edit_free(&rebuild->edits[i]);
    free(rebuild->edits);
    free(rebuild->spaces.items);
    ml_route_setup_release(rebuild->setup);
    ml_route_setup_release(rebuild->before);
    free(rebuild);
}
