/* Reads what a bundle says of routing: its maps, and game.lua's `classes` and `routing`. */
#include "engine/routing/space.h"
#include "path/algorithms.h"

static bool is_of_first_release(ml_slice bundle) { return !ml_codec_get(bundle, "maps").size; }

uint64_t ml_route_setup_key(ml_slice maps, ml_slice bundle) {
    ml_slice settings = ml_codec_get(bundle, "settings"),
             classes = ml_codec_get(settings, "classes"),
             tuning = ml_codec_get(settings, "routing");
    return ml_hash_pair(ml_maps_key(maps, settings) + is_of_first_release(bundle),
                        ml_hash_pair(ml_hash_bytes(classes.data, classes.size),
                                     ml_hash_bytes(tuning.data, tuning.size)));
}

/* In game.lua 0 means never. To the router that is -1, and 0 is its default. */
static int32_t threshold(ml_slice tuning, const char *key) {
    double steps = ml_codec_number(ml_codec_get(tuning, key), -1);
    return steps < 0 ? 0 : steps == 0 ? -1 : (int32_t)steps;
}

static void read_options(ml_router_options *options, ml_slice tuning) {
    for (int algo = 0; algo < ML_ALGO_COUNT; algo++)
        if (ml_slice_is(ml_codec_string(ml_codec_get(tuning, "algo")), ml_algo_names[algo]))
            options->algo = (ml_algo)algo;
    options->astar_within = threshold(tuning, "astar_within");
    options->exact_within = threshold(tuning, "exact_within");
}

/* A class may price a terrain that only some of the maps have. */
static bool price_terrain(ml_route_setup *setup, int class, const ml_terrain *terrain,
                          ml_error *error) {
    bool priced = false;
    for (size_t i = setup->maps.all.count; i-- > 0;) { /* the main map's error is the last */
        ml_route_map *source = &setup->route_maps[i];
        double costs[ML_MAX_TERRAINS];
        if (!ml_map_class_costs(source->map, terrain, 1, costs, error)) continue;
        priced = true;
        for (int t = ML_TERRAIN_VOID + 1; t < ml_map_terrain_count(source->map); t++)
            if (!strcmp(ml_map_terrains(source->map)[t].name, terrain->name))
                source->costs[class][t] = costs[t];
    }
    return priced;
}

static bool add_class(ml_route_setup *setup, ml_slice name, ml_slice terrains, ml_error *error) {
    if (setup->class_count > ML_MAX_CLASSES)
        return ml_fail(error, "game.lua: there may be at most %d classes", ML_MAX_CLASSES);
    int class = setup->class_count++;
    setup->classes[class] = ml_copy(name.size ? (const void *)name.data : "", name.size);
    for (size_t i = 0; i < setup->maps.all.count; i++)
        for (int t = 0; t < ml_map_terrain_count(setup->route_maps[i].map); t++)
            setup->route_maps[i].costs[class][t] =
                ml_map_terrains(setup->route_maps[i].map)[t].cost;
    for (ml_reader in = ml_codec_contents(terrains); ml_reader_more(&in);) {
        ml_slice given = ml_codec_string(ml_decode_value(&in));
        ml_terrain terrain = {.cost = ml_codec_number(ml_decode_value(&in), 0)};
        if (given.size)
            memcpy(terrain.name, given.data, ML_MIN(given.size, sizeof terrain.name - 1));
        ml_error cause;
        if (!price_terrain(setup, class, &terrain, &cause))
            return ml_fail(error, "game.lua: classes.%s: %s", setup->classes[class], cause.message);
    }
    return true;
}

static void close_passages(ml_route_map *source) {
    const ml_map *map = source->map;
    if (!map->object_count) return;
    for (const ml_map_object *object = map->objects; object < map->objects + map->object_count;
         object++)
        for (int32_t i = 0; ml_map_is_passage(object) && i < object->span_count; i++)
            for (int32_t along = 0; along < object->spans[i].length; along++) {
                ml_tile tile = {object->spans[i].x + along, object->spans[i].y};
                if (ml_passage_at(map, tile)->closed)
                    ml_obstacles_block(&source->blank.obstacles, ml_tile_key(tile),
                                       ML_NOBODY_PASSES);
            }
}

static bool read_classes(ml_route_setup *setup, ml_slice classes, ml_error *error) {
    bool ok = add_class(setup, (ml_slice){0}, (ml_slice){0}, error);
    for (ml_reader in = ml_codec_contents(classes); ok && ml_reader_more(&in);) {
        ml_slice name = ml_codec_string(ml_decode_value(&in));
        ok = add_class(setup, name, ml_decode_value(&in), error);
    }
    for (size_t i = 0; i < setup->maps.all.count; i++)
        for (int class = 0; class < setup->class_count; class ++)
            for (int t = 0; t < ML_MAX_TERRAINS; t++)
                setup->route_maps[i].blocks_some[t] |= setup->route_maps[i].costs[class][t] == 0;
    return ok;
}

ml_route_setup *ml_route_setup_new(ml_slice maps, ml_slice bundle, const char *cache,
                                   ml_error *error) {
    ml_slice settings = ml_codec_get(bundle, "settings");
    ml_maps read;
    if (!ml_maps_read(&read, maps, settings, error)) return NULL;
    ml_route_setup *setup = ML_NEW(ml_route_setup);
    setup->key = ml_route_setup_key(maps, bundle);
    setup->of_first_release = is_of_first_release(bundle);
    setup->maps_key = ml_maps_key(maps, settings);
    setup->maps = read;
    setup->cache = cache;
    read_options(&setup->options, ml_codec_get(settings, "routing"));
    setup->route_maps = ml_alloc(read.all.count, sizeof *setup->route_maps);
    for (size_t i = 0; i < read.all.count; i++) {
        ml_route_map *source = &setup->route_maps[i];
        source->setup = setup;
        source->named = &read.all.items[i];
        source->map = source->named->map;
        source->number = (int)i;
        source->blank.source = source;
        close_passages(source);
    }
    if (read_classes(setup, ml_codec_get(settings, "classes"), error)) return setup;
    ml_route_setup_release(setup);
    return NULL;
}

ml_route_setup *ml_route_setup_retain(ml_route_setup *setup) {
    atomic_fetch_add(&setup->extra_references, 1);
    return setup;
}

void ml_route_setup_release(ml_route_setup *setup) {
    if (!setup || atomic_fetch_sub(&setup->extra_references, 1)) return;
    for (size_t i = 0; i < setup->maps.all.count; i++) {
        ml_routers_free(setup->route_maps[i].blank.routers);
        ml_obstacles_free(&setup->route_maps[i].blank.obstacles);
    }
    for (int i = 0; i < setup->class_count; i++) free(setup->classes[i]);
    free(setup->route_maps);
    ml_maps_free(&setup->maps);
    free(setup);
}

int ml_class_number(const ml_route_setup *setup, ml_slice name) {
    for (int i = 0; i < setup->class_count; i++)
        if (ml_slice_is(name, setup->classes[i])) return i;
    return -1;
}

int ml_class_of_order(const ml_route_setup *setup, ml_value order) {
    if (setup->class_count == 1) return 0;
    int class =
        ml_class_number(setup, ml_codec_string(ml_codec_get(ml_value_bytes(order), "class")));
    return ML_MAX(class, 0); /* a reload may have dropped it */
}
