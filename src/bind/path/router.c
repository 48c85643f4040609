/* Making a router, changing its blockers, and the forms of its queries and answers. */
#include "bind/path/router.h"

#include "base/idmap.h"

#define CLASS "marchland.Router"

static ml_lua_router *check_self(lua_State *L) { return luaL_checkudata(L, 1, CLASS); }

ml_lua_router *ml_lua_check_router(lua_State *L, int index) {
    ml_lua_router *self = luaL_checkudata(L, index, CLASS);
    if (self->changed) ml_router_commit(self->router);
    self->commits += self->changed;
    self->changed = false;
    return self;
}

static ml_algo algo_option(lua_State *L, int options, ml_algo otherwise) {
    int index = ml_lua_option(L, options, "algo");
    if (!index) return otherwise;
    const char *names[ML_ALGO_COUNT + 1] = {0};
    for (ml_algo algo = 0; algo < ML_ALGO_COUNT; algo++) names[algo] = ml_algo_name(algo);
    return ml_lua_check_name(L, index, "algo", names);
}

ml_path_query ml_lua_check_query(lua_State *L, const ml_lua_router *router, int options) {
    ml_path_query query = {
        .team = (ml_team)ml_lua_whole_option(L, options, "team", ML_LUA_MAX_ID),
        .algo = algo_option(L, options, router->algo),
        .budget = ml_lua_whole_option(L, options, "budget", ML_LUA_MAX_ID),
        .from_clearance =
            (int32_t)ml_lua_whole_option(L, options, "from_clearance", ML_GRID_MAX_SIDE),
        .to_clearance = (int32_t)ml_lua_whole_option(L, options, "to_clearance", ML_GRID_MAX_SIDE),
        .nearest = ml_lua_flag_option(L, options, "nearest"),
    };
    int turn_cost = ml_lua_option(L, options, "turn_cost");
    if (turn_cost)
        query.turn_cost = ml_lua_check_number(L, turn_cost, "turn_cost", 0, ML_MAP_MAX_COST);
    int previous = ml_lua_option(L, options, "previous");
    if (previous)
        query.previous = ml_lua_check_tiles(L, previous, "previous", &query.previous_count);
    return query;
}

ml_path_query ml_lua_check_journey(lua_State *L, const ml_lua_router *router, int first) {
    ml_tile from = ml_lua_check_tile(L, first, "from"), to = ml_lua_check_tile(L, first + 1, "to");
    ml_path_query query = ml_lua_check_query(L, router, first + 2);
    query.from = from;
    query.to = to;
    return query;
}

ml_lua_form ml_lua_check_form(lua_State *L, int options) {
    return (ml_lua_form){ml_lua_flag_option(L, options, "waypoints"),
                         ml_lua_flag_option(L, options, "flat"),
                         ml_lua_flag_option(L, options, "crossings")};
}

static void push_listed(lua_State *L, const ml_tile *tiles, int32_t count, bool flat) {
    if (flat)
        ml_lua_push_flat_tiles(L, tiles, count);
    else
        ml_lua_push_tiles(L, tiles, count);
}

/* Sets `regions` and `gates` in the table on top of the stack. */
static void describe_crossings(lua_State *L, const ml_map *map, const ml_path *path) {
    int route = lua_gettop(L);
    int32_t count = ml_map_crossings(map, path->tiles, path->count, NULL, 0);
    ml_crossing *crossings = ml_lua_scratch(L, (size_t)count, sizeof *crossings);
    ml_map_crossings(map, path->tiles, path->count, crossings, count);
    for (int gates = 0; gates < 2; gates++) {
        lua_newtable(L);
        ml_lua_mark_list(L);
        for (int32_t i = 0, listed = 0; i < count; i++) {
            if (ml_map_is_passage(crossings[i].object) != gates) continue;
            lua_pushstring(L, crossings[i].object->name);
            lua_rawseti(L, -2, ++listed);
        }
        lua_setfield(L, route, gates ? "gates" : "regions");
    }
    lua_settop(L, route);
}

void ml_lua_push_route(lua_State *L, const ml_map *map, const ml_path *path, ml_lua_form form) {
    lua_createtable(L, 0, 4);
    ml_lua_set_number(L, "cost", path->cost);
    if (path->partial) ml_lua_set_flag(L, "partial", true);
    if (form.crossings) describe_crossings(L, map, path);
    if (form.waypoints) {
        ml_tile *corners = ml_lua_scratch(L, (size_t)path->count, sizeof *corners);
        int32_t count = ml_path_waypoints(map->grid->layout, path->tiles, path->count, corners);
        push_listed(L, corners, count, form.flat);
        lua_remove(L, -2);
    } else {
        push_listed(L, path->tiles, path->count, form.flat);
    }
    lua_setfield(L, -2, "tiles");
}

int ml_lua_answer(lua_State *L, const ml_lua_router *router, const ml_path_query *query,
                  ml_path_status status, const ml_path *path, ml_lua_form form) {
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

static ml_tile check_tile_on_map(lua_State *L, const ml_lua_router *self) {
    ml_tile tile = ml_lua_check_tile(L, 2, "tile");
    if (!ml_grid_contains(self->map->grid, tile))
        luaL_error(L, "(%d, %d) is outside the map, which is %dx%d", tile.x, tile.y,
                   self->map->grid->width, self->map->grid->height);
    return tile;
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
    const ml_map_object *gate = ml_lua_check_map_object(L, self->map, 2);
    if (!ml_map_is_passage(gate))
        return luaL_error(L, "\"%s\" is not a gate or a dock", gate->name);
    bool owned = lua_type(L, 3) == LUA_TNUMBER;
    bool closed = owned || ml_lua_check_name(L, 3, "state", ML_LUA_NAMES("open", "closed"));
    ml_router_set_passage(self->router, gate, closed, owned ? check_team(L, 3, "state") : 0);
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
    ml_lua_check_options(L, 2, ML_LUA_NAMES("flat"));
    bool flat = ml_lua_flag_option(L, 2, "flat");
    tile_set set = {0};
    if (self->commits && self->searched_at == self->commits)
        ml_searcher_visited(self->searcher, collect_tile, &set);
    ml_idmap_free(&set.seen);
    push_listed(L, set.tiles.items, (int32_t)set.tiles.count, flat);
    free(set.tiles.items);
    return 1;
}

static void check_costs(lua_State *L, const ml_map *map, int index, double *costs) {
    if (!lua_istable(L, index)) luaL_error(L, "'costs' must be a table of costs by terrain");
    ml_terrain *changes = ml_lua_scratch(L, ML_MAX_TERRAINS, sizeof *changes);
    int count = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        if (count == ML_MAX_TERRAINS) luaL_error(L, "'costs' has too many terrains");
        int value = lua_gettop(L);
        changes[count++] =
            ml_lua_check_terrain(L, ml_lua_check_text(L, value - 1, "a terrain"), value);
    }
    ml_error error;
    if (!ml_map_class_costs(map, changes, count, costs, &error)) luaL_error(L, "%s", error.message);
}

/* In the router's options, 0 is the default and a negative number means never. */
static int32_t threshold_option(lua_State *L, const char *key) {
    int index = ml_lua_option(L, 2, key);
    if (!index) return 0;
    int32_t steps = (int32_t)ml_lua_check_whole(L, index, key, 0, INT32_MAX);
    return steps ? steps : -1;
}

int ml_lua_new_router(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"__gc", router_gc},
        {"block", router_block},
        {"unblock", router_unblock},
        {"allow", router_allow},
        {"set_gate", router_set_gate},
        {"commit", router_commit},
        {"passable", router_passable},
        {"find", ml_lua_router_find},
        {"search", ml_lua_router_search},
        {"reachable", ml_lua_router_reachable},
        {"check", ml_lua_router_check},
        {"wander", ml_lua_router_wander},
        {"follow", ml_lua_router_follow},
        {"effort", router_effort},
        {"searched", router_searched},
        {NULL, NULL},
    };
    lua_settop(L, 2);
    const ml_map *map = ml_lua_check_map(L, 1);
    ml_lua_check_options(L, 2,
                         ML_LUA_NAMES("algo", "costs", "astar_within", "exact_within", "portable"));
    double costs[ML_MAX_TERRAINS];
    int given_costs = ml_lua_option(L, 2, "costs");
    if (given_costs) check_costs(L, map, given_costs, costs);
    ml_router_options options = {.algo = algo_option(L, 2, ML_ALGO_AUTO),
                                 .costs = given_costs ? costs : NULL,
                                 .astar_within = threshold_option(L, "astar_within"),
                                 .exact_within = threshold_option(L, "exact_within"),
                                 .portable = ml_lua_flag_option(L, 2, "portable")};
    ml_lua_weigh(L, map);
    ml_lua_router *self = ml_lua_new_object(L, sizeof *self, CLASS, methods);
    ml_lua_anchor(L, 1);
    ml_error error;
    ml_router *router = ml_router_new(map->grid, &options, &error);
    if (!router) return ml_lua_failure(L, error.message);
    *self = (ml_lua_router){.map = map,
                            .router = router,
                            .searcher = ml_searcher_new(router),
                            .algo = options.algo,
                            .changed = true};
    ml_router_close_passages(router, map);
    return 1;
}
