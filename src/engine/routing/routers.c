/* Builds the routers from game.lua's settings, and searches them. */
#include "engine/routing/routing.h"

static void relevant_settings(ml_slice settings, ml_buffer *out) {
    ml_buffer_sized(out, ml_codec_get(settings, "classes"));
    ml_buffer_sized(out, ml_codec_get(settings, "routing"));
}

bool ml_routing_fits(const ml_routing *routing, ml_slice settings) {
    ml_buffer wanted = {0};
    relevant_settings(settings, &wanted);
    bool same = ml_slice_equal(ml_buffer_slice(&wanted), ml_buffer_slice(&routing->settings));
    ml_buffer_free(&wanted);
    return same;
}

static bool read_algo(ml_slice encoded, ml_algo *algo, ml_error *error) {
    ml_slice name = ml_codec_string(encoded);
    if (!name.size) return true;
    for (*algo = 0; *algo < ML_ALGO_COUNT; (*algo)++)
        if (ml_slice_is(name, ml_algo_name(*algo))) return true;
    return ml_fail(error, "there is no algorithm \"%.*s\"", (int)name.size, name.data);
}

static bool class_costs(const ml_map *map, ml_slice terrains, double *costs, ml_error *error) {
    ml_terrain changes[ML_MAX_TERRAINS] = {0};
    int count = 0;
    for (ml_reader in = ml_codec_contents(terrains); ml_reader_more(&in) && count < ML_MAX_TERRAINS;
         count++) {
        ml_slice name = ml_codec_string(ml_decode_value(&in));
        if (name.size)
            memcpy(changes[count].name, name.data, ML_MIN(name.size, sizeof changes->name - 1));
        changes[count].cost = ml_codec_number(ml_decode_value(&in), 0);
    }
    return ml_map_class_costs(map, changes, count, costs, error);
}

/* A game says never with 0, where the router's options would take that for the default. */
static int32_t threshold(ml_slice tuning, const char *key) {
    double steps = ml_codec_number(ml_codec_get(tuning, key), -1);
    return steps < 0 ? 0 : steps == 0 ? -1 : (int32_t)steps;
}

static bool add_class(ml_routing *routing, ml_slice name, ml_slice terrains, ml_slice tuning,
                      ml_error *error) {
    if (routing->class_count > ML_MAX_CLASSES)
        return ml_fail(error, "there may be at most %d classes", ML_MAX_CLASSES);
    ml_class *class = &routing->classes[routing->class_count++];
    class->name = ml_copy(name.data, name.size);
    double costs[ML_MAX_TERRAINS];
    if (!class_costs(routing->map, terrains, costs, error))
        return ml_fail(error, "classes.%s: %s", class->name, error->message);
    ml_router_options options = {
        .algo = routing->algo,
        .costs = costs,
        .astar_within = threshold(tuning, "astar_within"),
        .exact_within = threshold(tuning, "exact_within"),
    };
    class->router = ml_router_new(routing->map->grid, &options, error);
    return class->router != NULL;
}

static bool build(ml_routing *routing, ml_slice settings, ml_error *error) {
    ml_slice tuning = ml_codec_get(settings, "routing");
    ml_reader classes = ml_codec_contents(ml_codec_get(settings, "classes"));
    if (!read_algo(ml_codec_get(tuning, "algo"), &routing->algo, error)) return false;
    if (!routing->map->grid) {
        if (ml_reader_more(&classes))
            return ml_fail(error, "a navmesh has no terrains for classes to price");
        routing->mesh_router = ml_mesh_router_new(routing->map->mesh, routing->algo, error);
        return routing->mesh_router != NULL;
    }
    bool ok = add_class(routing, (ml_slice){0}, (ml_slice){0}, tuning, error);
    while (ok && ml_reader_more(&classes)) {
        ml_slice name = ml_codec_string(ml_decode_value(&classes));
        ok = add_class(routing, name, ml_decode_value(&classes), tuning, error);
    }
    return ok;
}

ml_routing *ml_routing_new(const ml_map *map, ml_slice settings, ml_error *error) {
    ml_routing *routing = ML_NEW(ml_routing);
    routing->map = map;
    routing->stale = true;
    relevant_settings(settings, &routing->settings);
    ml_error cause;
    if (build(routing, settings, &cause)) return routing;
    ml_fail(error, "game.lua: %s", cause.message);
    ml_routing_free(routing);
    return NULL;
}

void ml_routing_free(ml_routing *routing) {
    if (!routing) return;
    for (int i = 0; i < routing->class_count; i++) {
        if (routing->classes[i].router) ml_router_free(routing->classes[i].router);
        free(routing->classes[i].name);
    }
    if (routing->mesh_router) ml_mesh_router_free(routing->mesh_router);
    for (size_t i = 0; i < routing->passes.capacity; i++)
        if (routing->passes.slots[i].key) ml_value_free(routing->passes.slots[i].value);
    ml_idmap_free(&routing->blocked);
    ml_idmap_free(&routing->footprints);
    ml_idmap_free(&routing->passes);
    ml_idmap_free(&routing->allowed);
    ml_buffer_free(&routing->settings);
    free(routing);
}

void ml_routing_ready(ml_routing *routing) {
    if (!routing->stale) return;
    for (int i = 0; i < routing->class_count; i++) ml_router_commit(routing->classes[i].router);
    routing->stale = false;
}

static ml_position read_position(ml_slice encoded) {
    const double far = 1e9; /* off any map, and still a tile */
    return (ml_position){fmax(-far, fmin(ml_codec_number(ml_codec_get(encoded, "x"), 0), far)),
                         fmax(-far, fmin(ml_codec_number(ml_codec_get(encoded, "y"), 0), far))};
}

bool ml_route_request_read(const ml_routing *routing, ml_slice encoded, ml_route_request *request,
                           ml_error *error) {
    *request = (ml_route_request){.from = read_position(ml_codec_get(encoded, "from")),
                                  .to = read_position(ml_codec_get(encoded, "to"))};
    request->free = ml_codec_true(ml_codec_get(encoded, "free"));
    request->query = (ml_path_query){
        .from = ml_position_tile(request->from),
        .to = ml_position_tile(request->to),
        .team = (ml_team)ml_codec_number(ml_codec_get(encoded, "side"), 0),
        .algo = routing->algo,
        .from_clearance = (int32_t)ml_codec_number(ml_codec_get(encoded, "from_clearance"), 0),
        .to_clearance = (int32_t)ml_codec_number(ml_codec_get(encoded, "to_clearance"), 0),
        .turn_cost = ml_codec_number(ml_codec_get(encoded, "turn_cost"), 0),
        .nearest = ml_codec_true(ml_codec_get(encoded, "nearest")),
    };
    if (!read_algo(ml_codec_get(encoded, "algo"), &request->query.algo, error)) return false;
    if (routing->mesh_router) return true;
    ml_slice class = ml_codec_string(ml_codec_get(encoded, "class"));
    for (; request->class < routing->class_count; request->class ++)
        if (ml_slice_is(class, routing->classes[request->class].name))
            return ml_router_supports(routing->classes[request->class].router, &request->query,
                                      error);
    return ml_fail(error, "there is no movement class \"%.*s\"", (int)class.size, class.data);
}
