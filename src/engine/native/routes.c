/* Searches, for rules. Each takes a request (see ml_finder_read_request), and gives a route as a
 * string with its cost, or else nil and the reason. */
#include "engine/native/native.h"
#include "marchland/path_tools.h"
#include "marshal/map.h"

enum { SEARCH_INSTRUCTIONS = 200, WORK_INSTRUCTIONS = 4, MOST_TILES = 1 << 16 };

static ml_finder *begin(lua_State *L) {
    ml_vm_charge(L, SEARCH_INSTRUCTIONS);
    return ml_native_route_request(L, ml_native_worker(L), 1);
}

static int push_route(lua_State *L, const ml_route *route) {
    lua_pushlstring(L, (const char *)route->items, route->count * sizeof *route->items);
    lua_pushnumber(L, route->items[route->count - 1].cost);
    return 2;
}

static int push_outcome(lua_State *L, ml_finder *finder, ml_path_status status) {
    ml_vm_charge(L, finder->work * WORK_INSTRUCTIONS);
    if (status != ML_PATH_OK) return ml_lua_failure(L, ml_path_status_name(status));
    push_route(L, &finder->route);
    lua_pushboolean(L, finder->partial);
    return 3;
}

static void expand_route(lua_State *L, ml_worker *worker, const ml_map *map, int index) {
    ml_slice route = ml_lua_to_slice(L, index);
    if (route.size < sizeof(ml_route_point)) ml_native_raise(L, "expected a route");
    ml_finder_expand(&worker->finder, map->grid->layout, route);
    ml_vm_charge(L, (int64_t)worker->finder.tiles.count * 4);
}

static int search(lua_State *L) {
    ml_finder *finder = begin(L);
    if (finder->router && lua_isstring(L, 2)) {
        expand_route(L, ml_native_worker(L), finder->space->source->map, 2);
        finder->query.previous = finder->tiles.items;
        finder->query.previous_count = (int32_t)finder->tiles.count;
    }
    return push_outcome(L, finder, ml_finder_search(finder, finder->query.budget, false));
}

static int straight(lua_State *L) {
    ml_route *route = &ml_native_worker(L)->finder.route;
    route->count = 0;
    ml_route_add(route, lua_tonumber(L, 1), lua_tonumber(L, 2), 0);
    ml_route_add(route, lua_tonumber(L, 3), lua_tonumber(L, 4), lua_tonumber(L, 5));
    return push_route(L, route);
}

static int join(lua_State *L) {
    ml_route *route = &ml_native_worker(L)->finder.route;
    route->count = 0;
    for (int part = 1; part <= 2; part++) {
        ml_slice bytes = ml_lua_to_slice(L, part);
        const ml_route_point *points = (const ml_route_point *)bytes.data;
        double before = route->count ? route->items[route->count - 1].cost : 0;
        for (size_t i = route->count ? 1 : 0; i < bytes.size / sizeof *points; i++)
            ml_route_add(route, points[i].x, points[i].y, before + points[i].cost);
    }
    ml_vm_charge(L, (int64_t)route->count * 2);
    return push_route(L, route);
}

static int search_via(lua_State *L) {
    ml_finder *finder = begin(L);
    int32_t count;
    const ml_tile *waypoints = ml_lua_check_tiles(L, 2, "via", &count);
    ml_path path = {0};
    ml_path_status status = ml_path_follow(finder->router, ml_finder_searcher(finder),
                                           &finder->query, waypoints, count, &path);
    finder->work = path.work + path.count;
    finder->partial = path.partial;
    if (status == ML_PATH_OK) {
        ml_finder_trace(finder, path.tiles, path.count);
        free((void *)path.tiles);
    }
    return push_outcome(L, finder, status);
}

static int check_on_mesh(lua_State *L, ml_finder *finder, double tolerance) {
    ml_mesh_proposal proposal = {.margin = ML_MESH_SNAP, .tolerance = tolerance};
    proposal.points = ml_lua_check_points(L, 2, "path", &proposal.count);
    ml_vm_charge(L, (int64_t)proposal.count * 8);
    ml_mesh_review review;
    ml_mesh_searcher *searcher = ml_finder_mesh_searcher(finder);
    ml_mesh_verdict verdict = ml_mesh_check(searcher, &proposal, &review);
    ml_vm_charge(L, (int64_t)proposal.count * 100 + 2000);
    if (verdict != ML_MESH_LEGAL)
        return ml_lua_failure(L, verdict == ML_MESH_TOO_COSTLY ? "too_costly" : "blocked");
    ml_finder_trace_mesh(finder, ml_mesh_last_route(searcher));
    return push_route(L, &finder->route);
}

static int check(lua_State *L) {
    ml_finder *finder = begin(L);
    double tolerance = lua_tonumber(L, 3);
    if (!finder->router) return check_on_mesh(L, finder, tolerance);
    int32_t count;
    const ml_tile *tiles = ml_lua_check_tiles(L, 2, "path", &count);
    ml_check found = {0};
    ml_searcher *searcher = ml_finder_searcher(finder);
    ml_check_status status =
        isinf(tolerance) ? ml_path_walk(finder->router, &finder->query, tiles, count, &found)
                         : ml_path_check(finder->router, searcher, &finder->query, tiles, count,
                                         tolerance, &found);
    ml_vm_charge(L, (found.work + count) * WORK_INSTRUCTIONS);
    if (status != ML_CHECK_OK) return ml_lua_failure(L, ml_check_status_name(status));
    ml_finder_trace(finder, tiles, count);
    return push_route(L, &finder->route);
}

static int wander_on_mesh(lua_State *L, ml_finder *finder, double radius, uint64_t seed) {
    ml_mesh_searcher *searcher = ml_finder_mesh_searcher(finder);
    ml_mesh_point ends[2] = {{finder->from.x, finder->from.y}}, home = {finder->to.x, finder->to.y};
    ml_mesh_proposal stroll = {ends, 2, 0, INFINITY};
    ml_mesh_searcher_set_agent(searcher, (ml_mesh_agent){.team = finder->query.team});
    ends[1] = ml_mesh_wander(searcher, ends[0], home, radius, seed);
    ml_mesh_review priced;
    static const double nothing[2];
    if (ml_mesh_check(searcher, &stroll, &priced) == ML_MESH_LEGAL) {
        ml_finder_trace_mesh(finder, ml_mesh_last_route(searcher));
    } else {
        ends[1] = ends[0];
        ml_finder_trace_mesh(finder, (ml_mesh_route){.points = ends, .costs = nothing, .count = 2});
    }
    return push_route(L, &finder->route);
}

static int wander(lua_State *L) {
    ml_finder *finder = begin(L);
    double radius = lua_tonumber(L, 2);
    uint64_t seed = (uint64_t)lua_tonumber(L, 3);
    if (!finder->router) return wander_on_mesh(L, finder, radius, seed);
    const ml_path_query *query = &finder->query;
    int32_t steps = (int32_t)fmin(ceil(radius), MOST_TILES);
    ml_vm_charge(L, (int64_t)steps * 16);
    ml_wander wandering = {query->from, query->team,          seed, steps, query->to,
                           steps,       query->from_clearance};
    ml_path path = ml_path_wander(finder->router, &wandering,
                                  ml_lua_scratch(L, (size_t)steps + 1, sizeof(ml_tile)));
    ml_finder_trace(finder, path.tiles, path.count);
    return push_route(L, &finder->route);
}

static int reach_on_mesh(lua_State *L, ml_finder *finder) {
    ml_mesh_query query = {
        {finder->from.x, finder->from.y}, .budget = finder->query.budget, .snap = ML_MESH_SNAP};
    ml_mesh_range found;
    ml_path_status status =
        ml_mesh_reach(ml_finder_mesh_searcher(finder), &query, lua_tonumber(L, 2), &found);
    ml_vm_charge(L, (found.work + 4 * (int64_t)found.count) * WORK_INSTRUCTIONS);
    if (status != ML_PATH_OK) return ml_lua_failure(L, ml_path_status_name(status));
    ml_lua_push_range(L, &found);
    return 1;
}

static int reach(lua_State *L) {
    ml_finder *finder = begin(L);
    if (!finder->router) return reach_on_mesh(L, finder);
    ml_reach found = {0};
    ml_path_status status =
        ml_path_reach(ml_finder_searcher(finder), &finder->query, lua_tonumber(L, 2), &found);
    ml_vm_charge(L, (found.work + 4 * (int64_t)found.count) * WORK_INSTRUCTIONS);
    if (status != ML_PATH_OK) return ml_lua_failure(L, ml_path_status_name(status));
    lua_createtable(L, found.count, 0);
    for (int32_t i = 0; i < found.count; i++) {
        ml_lua_push_tile(L, found.tiles[i].tile);
        ml_lua_set_number(L, "cost", found.tiles[i].cost);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* On a navmesh, it is also true of ground that the map's own costs block. */
static int bars(lua_State *L) {
    ml_position at = {lua_tonumber(L, 1), lua_tonumber(L, 2)};
    ml_routing *routing = ml_native_worker(L)->routing;
    const ml_space *space = ml_native_map_at(L, 3).space;
    ml_id side = ml_lua_to_entity(L, 4);
    if (space->source->map->grid)
        return lua_pushboolean(L, ml_routing_bars(routing, space, ml_position_tile(at), side)), 1;
    ml_routing_commit(routing);
    lua_pushboolean(L, !ml_mesh_router_passable(space->routers->mesh_classes[0],
                                                (ml_mesh_point){at.x, at.y}, side));
    return 1;
}

static int of_first_release(lua_State *L) {
    lua_pushboolean(L, ml_native_script(L)->setup->of_first_release);
    return 1;
}

static int route_points(lua_State *L) {
    ml_slice route = ml_lua_to_slice(L, 1);
    const ml_route_point *points = (const ml_route_point *)route.data;
    int count = (int)(route.size / sizeof *points);
    ml_vm_charge(L, (int64_t)count * 8);
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_createtable(L, 0, 3);
        ml_lua_set_number(L, "x", points[i].x);
        ml_lua_set_number(L, "y", points[i].y);
        ml_lua_set_number(L, "cost", points[i].cost);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int route_end(lua_State *L) {
    ml_slice route = ml_lua_to_slice(L, 1);
    if (route.size < sizeof(ml_route_point)) return 0;
    const ml_route_point *last = (const ml_route_point *)(route.data + route.size) - 1;
    return ml_native_push_position(L, (ml_position){last->x, last->y});
}

const ml_mesh_crossing *ml_native_mesh_crossings(lua_State *L, const ml_map *map,
                                                 const ml_mesh_point *points, int32_t steps,
                                                 int32_t *count) {
    enum { LINE_INSTRUCTIONS = 200 };
    ml_vm_charge(L, (int64_t)steps * (LINE_INSTRUCTIONS + map->mesh->link_count / 4));
    return ml_lua_mesh_crossings(L, map, points, steps, ML_MESH_SNAP, count);
}

/* Sets an item of the list on top of the stack to an object's number. */
static void list_object(lua_State *L, const ml_map *map, int32_t i, const ml_map_object *object) {
    lua_pushinteger(L, object - map->objects + 1);
    lua_rawseti(L, -2, i + 1);
}

static int crossings_on_mesh(lua_State *L, const ml_map *map) {
    ml_slice route = ml_lua_to_slice(L, 1);
    const ml_route_point *given = (const ml_route_point *)route.data;
    int32_t steps = (int32_t)(route.size / sizeof *given), count;
    ml_mesh_point *points = ml_lua_scratch(L, (size_t)steps + 1, sizeof *points);
    for (int32_t i = 0; i < steps; i++) points[i] = (ml_mesh_point){given[i].x, given[i].y};
    const ml_mesh_crossing *crossings = ml_native_mesh_crossings(L, map, points, steps, &count);
    lua_createtable(L, count, 0);
    for (int32_t i = 0; i < count; i++) list_object(L, map, i, crossings[i].object);
    return 1;
}

/* Gives the tiles too, if the second argument asks. */
static int route_crossings(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    const ml_map *map = ml_native_map_at(L, 3).map;
    if (map->mesh) return crossings_on_mesh(L, map);
    bool with_tiles = lua_toboolean(L, 2);
    expand_route(L, worker, map, 1);
    const ml_tile *tiles = worker->finder.tiles.items;
    int32_t steps = (int32_t)worker->finder.tiles.count,
            count = ml_map_crossings(map, tiles, steps, NULL, 0);
    ml_crossing *crossings = ml_lua_scratch(L, (size_t)count + 1, sizeof *crossings);
    ml_map_crossings(map, tiles, steps, crossings, count);
    lua_createtable(L, count, 0);
    for (int32_t i = 0; i < count; i++) list_object(L, map, i, crossings[i].object);
    if (!with_tiles) return 1;
    ml_vm_charge(L, (int64_t)steps * 4);
    ml_lua_push_tiles(L, tiles, steps);
    return 2;
}

const luaL_Reg ml_native_routes[] = {
    {"search", search},
    {"bars", bars},
    {"of_first_release", of_first_release},
    {"straight", straight},
    {"join", join},
    {"search_via", search_via},
    {"check", check},
    {"wander", wander},
    {"reach", reach},
    {"route_points", route_points},
    {"route_end", route_end},
    {"route_crossings", route_crossings},
    {NULL, NULL},
};
