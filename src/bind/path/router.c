/* `path.router` on tiles: changing terrain and blockers, searching, and making the router. */
#include <string.h>

#include "base/clock.h"
#include "base/idmap.h"
#include "bind/path/router.h"

#define CLASS "marchland.Router"
#define SEARCH_CLASS "marchland.Search"
enum { MAX_WANDER_STEPS = 1 << 16, MAX_PATH_TILES = 1 << 22 };

ml_lua_router *ml_lua_check_router(lua_State *L, int index) {
    ml_lua_router *self = luaL_checkudata(L, index, CLASS);
    if (self->changed) ml_router_commit(self->router);
    self->commits += self->changed;
    self->changed = false;
    return self;
}

ml_path_query ml_lua_check_query(lua_State *L, const ml_lua_router *router, int first) {
    ml_path_query query = {.from = ml_lua_check_tile(L, first, "from"), .algo = router->algo};
    query.to = ml_lua_check_tile(L, first + 1, "to");
    int previous = ml_lua_option(L, first + 2, "previous");
    if (previous)
        query.previous = ml_lua_check_tiles(L, previous, "previous", &query.previous_count);
    return query;
}

/* Sets `regions` and `gates` in the table on top of the stack. */
static void describe_crossings(lua_State *L, const ml_map *map, const ml_path *path) {
    int route = lua_gettop(L);
    int32_t count = ml_map_crossings(map, path->tiles, path->count, NULL, 0);
    ml_crossing *crossings = ml_lua_scratch(L, (size_t)count, sizeof *crossings);
    ml_map_crossings(map, path->tiles, path->count, crossings, count);
    ml_lua_set_crossings(L, route, crossings, count);
    lua_settop(L, route);
}

void ml_lua_push_route(lua_State *L, const ml_map *map, const ml_path *path, ml_route_form form) {
    lua_createtable(L, 0, 4);
    ml_lua_set_number(L, "cost", path->cost);
    if (path->partial) ml_lua_set_flag(L, "partial", true);
    if (form.crossings) describe_crossings(L, map, path);
    if (form.waypoints) {
        ml_tile *corners = ml_lua_scratch(L, (size_t)path->count, sizeof *corners);
        int32_t count = ml_path_waypoints(map->grid->layout, path->tiles, path->count, corners);
        ml_lua_push_tiles_as(L, corners, count, form.flat);
        lua_remove(L, -2);
    } else {
        ml_lua_push_tiles_as(L, path->tiles, path->count, form.flat);
    }
    lua_setfield(L, -2, "tiles");
}

/* Returns to Lua the route, or `nil, status`, and for "unsupported" the reason too. */
static int push_answer(lua_State *L, const ml_lua_router *router, const ml_path_query *query,
                       ml_path_status status, const ml_path *path, ml_route_form form) {
    if (status == ML_PATH_OK) {
        ml_lua_push_route(L, router->map, path, form);
        return 1;
    }
    ml_lua_failure(L, ml_path_status_name(status));
    ml_error why;
    if (status != ML_PATH_UNSUPPORTED || ml_router_supports(router->router, query, &why)) return 2;
    lua_pushstring(L, why.message);
    return 3;
}

/* Unlike ml_lua_check_router, it leaves changes uncommitted. */
static ml_lua_router *check_self(lua_State *L) { return luaL_checkudata(L, 1, CLASS); }

static int router_gc(lua_State *L) {
    ml_lua_router *self = check_self(L);
    ml_searcher_free(self->searcher);
    ml_router_free(self->router);
    return 0;
}

static ml_team check_team(lua_State *L, int index, const char *name) {
    return lua_isnoneornil(L, index)
               ? 0
               : (ml_team)ml_lua_check_whole(L, index, name, 0, ML_LUA_MAX_ID);
}

static void require_on_map(lua_State *L, const ml_lua_router *self, ml_tile tile) {
    if (!ml_grid_contains(self->map->grid, tile))
        luaL_error(L, "(%d, %d) is outside the map, which is %dx%d", tile.x, tile.y,
                   self->map->grid->width, self->map->grid->height);
}

static ml_tile check_tile_on_map(lua_State *L, const ml_lua_router *self) {
    ml_tile tile = ml_lua_check_tile(L, 2, "tile");
    require_on_map(L, self, tile);
    return tile;
}

static int router_set_terrain(lua_State *L) {
    lua_settop(L, 3);
    ml_lua_router *self = check_self(L);
    const ml_grid *grid = self->map->grid;
    bool single = !lua_istable(L, 2) || ml_lua_option(L, 2, "x") || ml_lua_option(L, 2, "y");
    ml_tile one = single ? ml_lua_check_tile(L, 2, "tiles") : (ml_tile){0};
    int32_t count = 1;
    const ml_tile *tiles = single ? &one : ml_lua_check_tiles(L, 2, "tiles", &count);
    const ml_terrain *named = &grid->terrains[ml_lua_check_terrain_name(L, self->map, 3)];
    for (int32_t i = 0; i < count; i++) {
        require_on_map(L, self, tiles[i]);
        if (ml_grid_terrain(grid, tiles[i]) == &grid->terrains[ML_TERRAIN_VOID])
            luaL_error(L, "(%d, %d) is a hole in the map, and can have no terrain", tiles[i].x,
                       tiles[i].y);
    }
    for (int32_t i = 0; i < count; i++) {
        /* A map may have one name at several costs, and a tile that goes back gets its own. */
        const ml_terrain *own = ml_grid_terrain(grid, tiles[i]);
        const ml_terrain *terrain = strcmp(own->name, named->name) == 0 ? own : named;
        ml_router_set_terrain(self->router, tiles[i], (uint8_t)(terrain - grid->terrains));
    }
    self->changed = true;
    return 0;
}

static int router_terrain(lua_State *L) {
    ml_lua_router *self = ml_lua_check_router(L, 1);
    ml_tile tile = ml_lua_check_tile(L, 2, "tile");
    uint8_t terrain = ml_router_terrain(self->router, tile);
    return ml_lua_push_terrain(L, self->map, terrain, ml_router_cost(self->router, tile));
}

static int router_wants_rebuild(lua_State *L) {
    lua_pushboolean(L, ml_router_wants_rebuild(ml_lua_check_router(L, 1)->router));
    return 1;
}

static int router_rebuild(lua_State *L) {
    ml_lua_router *self = ml_lua_check_router(L, 1);
    ml_router_rebuild(self->router);
    self->commits++;
    return 0;
}

static int router_block(lua_State *L) {
    ml_lua_router *self = check_self(L);
    ml_router_block(self->router, check_tile_on_map(L, self), check_team(L, 3, "team"));
    self->changed = true;
    return 0;
}

static int router_unblock(lua_State *L) {
    ml_lua_router *self = check_self(L);
    ml_router_unblock(self->router, check_tile_on_map(L, self));
    self->changed = true;
    return 0;
}

static int router_allow(lua_State *L) {
    ml_lua_router *self = check_self(L);
    ml_team mover = (ml_team)ml_lua_check_whole(L, 2, "mover", 1, ML_LUA_MAX_ID);
    ml_team owner = (ml_team)ml_lua_check_whole(L, 3, "owner", 1, ML_LUA_MAX_ID);
    ml_router_allow(self->router, mover, owner, lua_isnoneornil(L, 4) || lua_toboolean(L, 4));
    self->changed = true;
    return 0;
}

static int router_set_gate(lua_State *L) {
    lua_settop(L, 3);
    ml_lua_router *self = check_self(L);
    ml_lua_gate gate = ml_lua_check_gate(L, self->map, 2);
    ml_router_set_passage(self->router, gate.passage, gate.closed, gate.team);
    self->changed = true;
    return 0;
}

static int router_commit(lua_State *L) {
    ml_lua_check_router(L, 1);
    return 0;
}

static int router_passable(lua_State *L) {
    ml_lua_router *self = ml_lua_check_router(L, 1);
    ml_tile tile = ml_lua_check_tile(L, 2, "tile");
    lua_pushboolean(L, ml_router_passable(self->router, tile, check_team(L, 3, "team")));
    return 1;
}

static int router_effort(lua_State *L) {
    ml_lua_router *self = check_self(L);
    lua_pushnumber(L, (double)self->work);
    lua_pushnumber(L, self->micros);
    return 2;
}

typedef struct {
    ml_idmap seen;
    ML_VEC(ml_tile) tiles;
} tile_set;

static void collect_tile(void *context, ml_tile tile) {
    tile_set *set = context;
    uint64_t key = ((uint64_t)(uint32_t)tile.y << 32 | (uint32_t)tile.x) + 1;
    if (!(*ml_idmap_put(&set->seen, key))++) ML_PUSH(set->tiles, tile);
}

static int router_searched(lua_State *L) {
    ml_lua_router *self = check_self(L);
    bool flat = false;
    ML_READ_OPTIONS(L, 2, ML_OPTION("flat", flat));
    tile_set set = {0};
    if (self->commits && self->searched_at == self->commits)
        ml_searcher_visited(self->searcher, collect_tile, &set);
    ml_idmap_free(&set.seen);
    ml_lua_push_tiles_as(L, set.tiles.items, (int32_t)set.tiles.count, flat);
    free(set.tiles.items);
    return 1;
}

/* Only a call that is one whole search has tiles to show. */
static void note_search(ml_lua_router *self, int64_t work, bool single) {
    self->searched_at = single ? self->commits : 0;
    self->work = work;
    self->micros = 0;
}

static int router_find(lua_State *L) {
    lua_settop(L, 4);
    ml_lua_router *self = ml_lua_check_router(L, 1);
    ml_path_query query = ml_lua_check_query(L, self, 2);
    ml_route_form form = {0};
    bool timed = false;
    ML_READ_OPTIONS(L, 4, ML_QUERY_OPTIONS(query), ML_FORM_OPTIONS(form), {.key = "previous"},
                    ML_OPTION("timed", timed));
    ml_path path;
    double start = timed ? ml_thread_seconds() : 0;
    ml_path_status status = ml_path_find(self->searcher, &query, &path);
    double micros = timed ? (ml_thread_seconds() - start) * 1e6 : 0;
    note_search(self, path.work, true);
    self->micros = micros;
    return push_answer(L, self, &query, status, &path, form);
}

typedef struct {
    ml_searcher *searcher;
    ml_path_query query;
    ml_route_form form;
    uint64_t started_at; /* the router's count of commits; 0 before the first step */
} bound_search;

static int search_gc(lua_State *L) {
    bound_search *self = luaL_checkudata(L, 1, SEARCH_CLASS);
    ml_searcher_free(self->searcher);
    free((void *)self->query.previous);
    return 0;
}

static int search_step(lua_State *L) {
    bound_search *self = luaL_checkudata(L, 1, SEARCH_CLASS);
    self->query.budget = ml_lua_check_whole(L, 2, "budget", 1, ML_LUA_MAX_ID);
    lua_getfenv(L, 1);
    lua_rawgeti(L, -1, 1);
    ml_lua_router *router = ml_lua_check_router(L, lua_gettop(L));
    ml_path path;
    ml_path_status status = self->started_at == router->commits
                                ? ml_path_resume(self->searcher, self->query.budget, &path)
                                : ml_path_find(self->searcher, &self->query, &path);
    self->started_at = status == ML_PATH_OVER_BUDGET ? router->commits : 0;
    return push_answer(L, router, &self->query, status, &path, self->form);
}

static int router_search(lua_State *L) {
    static const luaL_Reg methods[] = {{"__gc", search_gc}, {"step", search_step}, {NULL, NULL}};
    lua_settop(L, 4);
    ml_lua_router *router = ml_lua_check_router(L, 1);
    ml_path_query query = ml_lua_check_query(L, router, 2);
    ml_route_form form = {0};
    ML_READ_OPTIONS(L, 4, ML_QUERY_OPTIONS(query), ML_FORM_OPTIONS(form), {.key = "previous"});
    if (query.budget) return luaL_error(L, "give the budget to each step of the search");
    bound_search *self = ml_lua_new_object(L, sizeof *self, SEARCH_CLASS, methods);
    if (query.previous)
        query.previous = ml_copy(query.previous, (size_t)query.previous_count * sizeof(ml_tile));
    *self = (bound_search){ml_searcher_new(router->router), query, form, 0};
    ml_lua_anchor(L, 1);
    return 1;
}

/* For a method that takes only some of a query's options: `known` lists all that it does take. */
static ml_path_query check_partial_query(lua_State *L, const ml_lua_router *self, int index,
                                         const char *const *known) {
    ml_path_query query = {.algo = self->algo};
    const ml_option options[] = {ML_QUERY_OPTIONS(query)};
    ml_lua_check_options(L, index, known);
    ml_lua_get_options(L, index, options, ML_COUNT(options));
    return query;
}

static int router_reachable(lua_State *L) {
    lua_settop(L, 4);
    ml_lua_router *self = ml_lua_check_router(L, 1);
    ml_path_query query =
        check_partial_query(L, self, 4, ML_LUA_NAMES("team", "from_clearance", "budget"));
    query.from = ml_lua_check_tile(L, 2, "from");
    double max_cost = ml_lua_check_number(L, 3, "max_cost", 0, 1e15);
    ml_reach reach;
    ml_path_status status = ml_path_reach(self->searcher, &query, max_cost, &reach);
    note_search(self, reach.work, true);
    if (status != ML_PATH_OK && status != ML_PATH_OVER_BUDGET)
        return ml_lua_failure(L, ml_path_status_name(status));
    lua_createtable(L, reach.count, 0);
    for (int32_t i = 0; i < reach.count; i++) {
        ml_lua_push_tile(L, reach.tiles[i].tile);
        ml_lua_set_number(L, "cost", reach.tiles[i].cost);
        lua_rawseti(L, -2, i + 1);
    }
    if (status == ML_PATH_OK) return 1;
    lua_pushstring(L, ml_path_status_name(status));
    return 2;
}

/* NULL if the lines between the waypoints are longer than any route that is worth checking. */
static const ml_tile *expand(lua_State *L, ml_layout layout, const ml_tile *waypoints,
                             int32_t *count) {
    int64_t total = ml_path_expand(layout, waypoints, *count, NULL, 0);
    if (total > MAX_PATH_TILES) return NULL;
    ml_tile *tiles = ml_lua_scratch(L, (size_t)total, sizeof *tiles);
    *count = (int32_t)ml_path_expand(layout, waypoints, *count, tiles, total);
    return tiles;
}

static ml_tile tile_option(lua_State *L, int options, const char *key, ml_tile otherwise) {
    int index = ml_lua_option(L, options, key);
    return index ? ml_lua_check_tile(L, index, key) : otherwise;
}

static int router_check(lua_State *L) {
    lua_settop(L, 3);
    ml_lua_router *self = ml_lua_check_router(L, 1);
    ml_path_query query =
        check_partial_query(L, self, 3,
                            ML_LUA_NAMES("team", "algo", "budget", "from_clearance", "to_clearance",
                                         "from", "to", "tolerance", "waypoints"));
    int32_t count;
    const ml_tile *tiles = ml_lua_check_tiles(L, 2, "tiles", &count);
    if (ml_lua_flag_option(L, 3, "waypoints"))
        tiles = expand(L, self->map->grid->layout, tiles, &count);
    if (!tiles) return ml_lua_failure(L, ml_check_status_name(ML_CHECK_TOO_COSTLY));
    query.from = tile_option(L, 3, "from", count ? tiles[0] : query.from);
    query.to = tile_option(L, 3, "to", count ? tiles[count - 1] : query.to);
    ml_check check;
    int tolerance = ml_lua_option(L, 3, "tolerance");
    ml_check_status status =
        tolerance ? ml_path_check(self->router, self->searcher, &query, tiles, count,
                                  ml_lua_check_number(L, tolerance, "tolerance", 0, 1e12), &check)
                  : ml_path_walk(self->router, &query, tiles, count, &check);
    note_search(self, check.work, false);
    if (status == ML_CHECK_OK) {
        lua_pushnumber(L, check.cost);
        return 1;
    }
    ml_lua_failure(L, ml_check_status_name(status));
    lua_pushinteger(L, check.step + 1);
    return 3;
}

static int router_wander(lua_State *L) {
    lua_settop(L, 4);
    ml_lua_router *self = ml_lua_check_router(L, 1);
    ml_wander wander = {.from = ml_lua_check_tile(L, 2, "from"),
                        .steps = (int32_t)ml_lua_check_whole(L, 3, "steps", 0, MAX_WANDER_STEPS)};
    ml_route_form form = {0};
    ML_READ_OPTIONS(L, 4, ML_OPTION("team", wander.team, .high = ML_LUA_MAX_ID),
                    ML_OPTION("seed", wander.seed), {.key = "home"},
                    ML_OPTION("radius", wander.radius),
                    ML_OPTION("from_clearance", wander.from_clearance, .high = ML_GRID_MAX_SIDE),
                    ML_FORM_OPTIONS(form));
    wander.home = tile_option(L, 4, "home", wander.from);
    if (!ml_grid_contains(self->map->grid, wander.from))
        return ml_lua_failure(L, ml_path_status_name(ML_PATH_OFF_MAP));
    ml_tile *tiles = ml_lua_scratch(L, (size_t)wander.steps + 1, sizeof *tiles);
    ml_path path = ml_path_wander(self->router, &wander, tiles);
    ml_lua_push_route(L, self->map, &path, form);
    return 1;
}

static const ml_tile *check_waypoints(lua_State *L, const ml_map *map, int32_t *count) {
    if (lua_istable(L, 2) && !ml_lua_option(L, 2, "index")) {
        const ml_tile *waypoints = ml_lua_check_tiles(L, 2, "waypoints", count);
        if (!*count) luaL_error(L, "'waypoints' is empty");
        return waypoints;
    }
    const ml_map_object *drawn = ml_lua_check_map_object(L, map, 2);
    if (!drawn->point_count) luaL_error(L, "\"%s\" is not a polyline", drawn->name);
    *count = drawn->point_count;
    return drawn->points;
}

static int router_follow(lua_State *L) {
    lua_settop(L, 3);
    ml_lua_router *self = ml_lua_check_router(L, 1);
    ml_path_query query = {.algo = self->algo};
    ml_route_form form = {0};
    ML_READ_OPTIONS(L, 3, ML_QUERY_OPTIONS(query), ML_FORM_OPTIONS(form), {.key = "from"},
                    {.key = "to"});
    int32_t count;
    const ml_tile *waypoints = check_waypoints(L, self->map, &count);
    query.from = tile_option(L, 3, "from", waypoints[0]);
    query.to = tile_option(L, 3, "to", waypoints[count - 1]);
    ml_path path;
    ml_path_status status =
        ml_path_follow(self->router, self->searcher, &query, waypoints, count, &path);
    note_search(self, path.work, false);
    int results = push_answer(L, self, &query, status, &path, form);
    free((void *)path.tiles);
    return results;
}

/* Lua says never with 0. In ml_router_options 0 is the default, and never is negative. */
static int32_t threshold(int32_t steps) { return steps ? steps : -1; }

int ml_lua_new_router(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"__gc", router_gc},           {"block", router_block},
        {"unblock", router_unblock},   {"allow", router_allow},
        {"set_gate", router_set_gate}, {"commit", router_commit},
        {"passable", router_passable}, {"find", router_find},
        {"search", router_search},     {"reachable", router_reachable},
        {"check", router_check},       {"wander", router_wander},
        {"follow", router_follow},     {"effort", router_effort},
        {"searched", router_searched}, {"set_terrain", router_set_terrain},
        {"terrain", router_terrain},   {"wants_rebuild", router_wants_rebuild},
        {"rebuild", router_rebuild},   {NULL, NULL},
    };
    lua_settop(L, 2);
    const ml_map *map = ml_lua_check_map(L, 1);
    ml_router_options options = {.astar_within = ML_DEFAULT_ASTAR_WITHIN,
                                 .exact_within = ML_DEFAULT_EXACT_WITHIN};
    const char *cache = NULL;
    ML_READ_OPTIONS(L, 2, ML_OPTION("algo", options.algo, .names = ml_algo_names), {.key = "costs"},
                    ML_OPTION("astar_within", options.astar_within),
                    ML_OPTION("exact_within", options.exact_within),
                    ML_OPTION("portable", options.portable), ML_OPTION("cache", cache));
    options.astar_within = threshold(options.astar_within);
    options.exact_within = threshold(options.exact_within);
    double costs[ML_MAX_TERRAINS];
    int given_costs = ml_lua_option(L, 2, "costs");
    if (given_costs) ml_lua_check_costs(L, map, given_costs, costs);
    options.costs = given_costs ? costs : NULL;
    ml_lua_account_map(L, map);
    ml_lua_router *self = ml_lua_new_object(L, sizeof *self, CLASS, methods);
    ml_lua_anchor(L, 1);
    ml_error error;
    ml_router *router = ml_router_new_cached(map->grid, &options, cache, &error);
    if (!router) return ml_lua_fail(L, &error);
    *self = (ml_lua_router){.map = map,
                            .router = router,
                            .searcher = ml_searcher_new(router),
                            .algo = options.algo,
                            .changed = true};
    ml_router_close_passages(router, map);
    return 1;
}
