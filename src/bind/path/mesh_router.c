/* Routes and free movement on a navmesh. */
#include <math.h>

#include "base/clock.h"
#include "base/hash.h"
#include "bind/path/parts.h"
#include "map/mesh/picture.h"
#include "marchland/mesh_path.h"
#include "path/algorithms.h"

#define CLASS "marchland.MeshRouter"

enum { DEFAULT_PICTURE_SIZE = 1600 };
static const double DEFAULT_MARGIN = 0.001, DEFAULT_RADIUS = 0.5;
static const int64_t MAX_WHOLE = INT64_C(1) << 53;

typedef struct {
    const ml_map *map;
    ml_mesh_router *router;
    ml_mesh_searcher *searcher;
    ml_algo algo;
    bool costs, crossings; /* what the last search is to report */
    double work, micros;   /* of the last search */
} bound_router;

#define AGENT_OPTIONS(agent)                                                                       \
    ML_OPTION("team", (agent).team, .high = ML_LUA_MAX_ID),                                        \
        ML_OPTION("from_clearance", (agent).from_clearance, .high = INFINITY),                     \
        ML_OPTION("to_clearance", (agent).to_clearance, .high = INFINITY)

/* Unlike check_router, it leaves changes uncommitted. */
static bound_router *check_self(lua_State *L) { return luaL_checkudata(L, 1, CLASS); }

static bound_router *check_router(lua_State *L) {
    ml_mesh_router_commit(check_self(L)->router);
    return check_self(L);
}

static int router_gc(lua_State *L) {
    ml_mesh_searcher_free(check_self(L)->searcher);
    ml_mesh_router_free(check_self(L)->router);
    check_self(L)->router = NULL;
    return 0;
}

static int router_commit(lua_State *L) {
    check_router(L);
    return 0;
}

static ml_team check_team(lua_State *L, int index, const char *name) {
    return lua_isnoneornil(L, index)
               ? 0
               : (ml_team)ml_lua_check_whole(L, index, name, 0, ML_LUA_MAX_ID);
}

/* As on tiles, a place has one blocker at most. Adding 0 makes -0 the same place as 0. */
static uint64_t blocker_id(ml_mesh_point at) {
    const double place[] = {at.x + 0.0, at.y + 0.0};
    return ml_hash_bytes(place, sizeof place) | 1;
}

static int router_block(lua_State *L) {
    bound_router *self = check_self(L);
    ml_mesh_blocker blocker = {ml_lua_check_point(L, 2, "point"), DEFAULT_RADIUS,
                               check_team(L, 3, "team")};
    if (!lua_isnoneornil(L, 4))
        blocker.radius = ml_lua_check_number(L, 4, "radius", 0, ML_MESH_MAX_COORDINATE);
    if (blocker.radius == 0) return luaL_error(L, "'radius' must be above 0");
    ml_mesh_router_block(self->router, blocker_id(blocker.centre), blocker);
    return 0;
}

static int router_unblock(lua_State *L) {
    ml_mesh_router *router = check_self(L)->router;
    ml_mesh_router_unblock(router, blocker_id(ml_lua_check_point(L, 2, "point")));
    return 0;
}

static int router_allow(lua_State *L) {
    bound_router *self = check_self(L);
    ml_team mover = (ml_team)ml_lua_check_whole(L, 2, "mover", 1, ML_LUA_MAX_ID);
    ml_team owner = (ml_team)ml_lua_check_whole(L, 3, "owner", 1, ML_LUA_MAX_ID);
    ml_mesh_router_allow(self->router, mover, owner, lua_isnoneornil(L, 4) || lua_toboolean(L, 4));
    return 0;
}

static int router_set_gate(lua_State *L) {
    lua_settop(L, 3);
    bound_router *self = check_self(L);
    ml_lua_gate gate = ml_lua_check_gate(L, self->map, 2);
    ml_mesh_router_set_passage(self->router, gate.passage, gate.closed, gate.team);
    return 0;
}

static int router_set_terrain(lua_State *L) {
    lua_settop(L, 3);
    bound_router *self = check_self(L);
    if (lua_istable(L, 2)) lua_rawgeti(L, 2, 1);
    bool single = !lua_istable(L, 2) || lua_type(L, -1) == LUA_TNUMBER || ml_lua_option(L, 2, "x");
    ml_mesh_point one = single ? ml_lua_check_point(L, 2, "points") : (ml_mesh_point){0};
    int32_t count = 1;
    const ml_mesh_point *points = single ? &one : ml_lua_check_points(L, 2, "points", &count);
    uint8_t terrain = ml_lua_check_terrain_name(L, self->map, 3);
    int32_t *faces = ml_lua_scratch(L, (size_t)count, sizeof *faces);
    for (int32_t i = 0; i < count; i++)
        if ((faces[i] = ml_mesh_face_at(self->map->mesh, points[i], 0)) == ML_MESH_NONE)
            return luaL_error(L, "(%f, %f) is off the mesh", points[i].x, points[i].y);
    for (int32_t i = 0; i < count; i++) ml_mesh_router_set_terrain(self->router, faces[i], terrain);
    return 0;
}

static int router_terrain(lua_State *L) {
    bound_router *self = check_router(L);
    int32_t face = ml_lua_check_place(L, self->map, 2).x;
    return ml_lua_push_terrain(L, self->map, ml_mesh_router_terrain(self->router, face),
                               ml_mesh_router_cost(self->router, face));
}

static int router_passable(lua_State *L) {
    bound_router *self = check_router(L);
    ml_mesh_point point = ml_lua_check_point(L, 2, "point");
    lua_pushboolean(L, ml_mesh_router_passable(self->router, point, check_team(L, 3, "team")));
    return 1;
}

/* Sets `regions` and `gates` in the table on top of the stack. */
static void describe_crossings(lua_State *L, const ml_map *map, const ml_mesh_path *path) {
    int route = lua_gettop(L);
    int32_t count;
    const ml_mesh_crossing *found =
        ml_lua_mesh_crossings(L, map, path->points, path->count, 1000 * map->mesh->epsilon, &count);
    ml_crossing *crossings = ml_lua_scratch(L, (size_t)count, sizeof *crossings);
    for (int32_t i = 0; i < count; i++)
        crossings[i] = (ml_crossing){found[i].object, found[i].step};
    ml_lua_set_crossings(L, route, crossings, count);
    lua_settop(L, route);
}

static int push_route(lua_State *L, ml_path_status status, const ml_mesh_path *path) {
    bound_router *self = check_self(L);
    self->work = (double)path->work;
    if (status != ML_PATH_OK) return ml_lua_failure(L, ml_path_status_name(status));
    ml_mesh_route route = ml_mesh_last_route(self->searcher);
    lua_createtable(L, 0, 3);
    lua_createtable(L, path->count, 0);
    for (int32_t i = 0; i < path->count; i++) {
        ml_lua_push_point(L, path->points[i]);
        if (self->costs) ml_lua_set_number(L, "cost", route.costs[i]);
        if (route.links[i] != ML_MESH_NONE) ml_lua_set_flag(L, "link", true);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "points");
    ml_lua_set_number(L, "cost", path->cost);
    ml_lua_set_flag(L, "partial", path->partial);
    if (self->crossings) describe_crossings(L, self->map, path);
    return 1;
}

static int router_find(lua_State *L) {
    bound_router *self = check_router(L);
    ml_mesh_query query = {.from = ml_lua_check_point(L, 2, "from"), .algo = self->algo};
    query.to = ml_lua_check_point(L, 3, "to");
    ml_mesh_agent agent = {0};
    bool timed = self->costs = self->crossings = false;
    ML_READ_OPTIONS(
        L, 4, ML_OPTION("algo", query.algo, .names = ml_algo_names),
        ML_OPTION("budget", query.budget), ML_OPTION("snap", query.snap, .high = INFINITY),
        ML_OPTION("nearest", query.nearest), ML_OPTION("timed", timed), AGENT_OPTIONS(agent),
        ML_OPTION("costs", self->costs), ML_OPTION("crossings", self->crossings));
    ml_mesh_searcher_set_agent(self->searcher, agent);
    ml_mesh_path path;
    double started = timed ? ml_thread_seconds() : 0;
    ml_path_status status = ml_mesh_find(self->searcher, &query, &path);
    self->micros = timed ? (ml_thread_seconds() - started) * 1e6 : 0;
    return push_route(L, status, &path);
}

static int router_effort(lua_State *L) {
    lua_pushnumber(L, check_router(L)->work);
    lua_pushnumber(L, check_router(L)->micros);
    return 2;
}

static int router_resume(lua_State *L) {
    bound_router *self = check_router(L);
    int64_t budget = lua_isnoneornil(L, 2) ? 0 : ml_lua_check_whole(L, 2, "budget", 0, MAX_WHOLE);
    ml_mesh_path path;
    ml_path_status status = ml_mesh_resume(self->searcher, budget, &path);
    if (status == ML_PATH_UNSUPPORTED) return luaL_error(L, "there is no search to resume");
    return push_route(L, status, &path);
}

static int router_reachable(lua_State *L) {
    bound_router *self = check_router(L);
    ml_mesh_query query = {.from = ml_lua_check_point(L, 2, "from")};
    double max_cost = ml_lua_check_number(L, 3, "max_cost", 0, 1e15);
    ml_mesh_agent agent = {0};
    ML_READ_OPTIONS(L, 4, ML_OPTION("team", agent.team, .high = ML_LUA_MAX_ID),
                    ML_OPTION("budget", query.budget),
                    ML_OPTION("from_clearance", agent.from_clearance, .high = INFINITY),
                    ML_OPTION("snap", query.snap, .high = INFINITY));
    ml_mesh_searcher_set_agent(self->searcher, agent);
    ml_mesh_range range;
    ml_path_status status = ml_mesh_reach(self->searcher, &query, max_cost, &range);
    self->work = (double)range.work;
    self->micros = 0;
    if (status != ML_PATH_OK && status != ML_PATH_OVER_BUDGET)
        return ml_lua_failure(L, ml_path_status_name(status));
    ml_lua_push_range(L, &range);
    if (status == ML_PATH_OK) return 1;
    lua_pushstring(L, ml_path_status_name(status));
    return 2;
}

static int move_by(lua_State *L,
                   bool (*how)(ml_mesh_searcher *, ml_mesh_point, ml_mesh_point, ml_mesh_move *)) {
    bound_router *self = check_router(L);
    ml_mesh_point from = ml_lua_check_point(L, 2, "from"), to = ml_lua_check_point(L, 3, "to");
    ml_mesh_agent agent = {0};
    if (lua_istable(L, 4)) ML_READ_OPTIONS(L, 4, AGENT_OPTIONS(agent));
    ml_mesh_searcher_set_agent(self->searcher, agent);
    ml_mesh_move move;
    if (!how(self->searcher, from, to, &move)) return ml_lua_failure(L, "start_blocked");
    ml_lua_push_point(L, move.at);
    ml_lua_set_flag(L, "blocked", move.blocked);
    if (!move.blocked) return 1;
    ml_lua_push_point(L, move.normal);
    lua_setfield(L, -2, "normal");
    return 1;
}

static int router_raycast(lua_State *L) { return move_by(L, ml_mesh_raycast); }
static int router_slide(lua_State *L) { return move_by(L, ml_mesh_slide); }

static int router_wander(lua_State *L) {
    bound_router *self = check_router(L);
    lua_settop(L, 3);
    ml_mesh_point from = ml_lua_check_point(L, 2, "from");
    ml_lua_check_options(L, 3, ML_LUA_NAMES("radius", "home", "seed", "team"));
    int given = ml_lua_option(L, 3, "home");
    ml_mesh_point home = given ? ml_lua_check_point(L, given, "home") : from;
    if (!ml_lua_option(L, 3, "radius")) lua_pushnil(L);
    double radius = ml_lua_check_number(L, lua_gettop(L), "radius", 0, ML_MESH_MAX_COORDINATE);
    uint64_t seed = (uint64_t)ml_lua_whole_option(L, 3, "seed", MAX_WHOLE);
    ml_mesh_agent agent = {.team = (ml_team)ml_lua_whole_option(L, 3, "team", ML_LUA_MAX_ID)};
    ml_mesh_searcher_set_agent(self->searcher, agent);
    ml_lua_push_point(L, ml_mesh_wander(self->searcher, from, home, radius, seed));
    return 1;
}

static int router_check(lua_State *L) {
    bound_router *self = check_router(L);
    lua_settop(L, 3);
    ml_mesh_proposal proposal = {.tolerance = INFINITY, .margin = DEFAULT_MARGIN};
    proposal.points = ml_lua_check_points(L, 2, "points", &proposal.count);
    ml_mesh_agent agent = {0};
    ML_READ_OPTIONS(L, 3, ML_OPTION("tolerance", proposal.tolerance, .high = INFINITY),
                    ML_OPTION("margin", proposal.margin, .high = INFINITY), AGENT_OPTIONS(agent));
    ml_mesh_searcher_set_agent(self->searcher, agent);
    ml_mesh_review review;
    switch (ml_mesh_check(self->searcher, &proposal, &review)) {
    case ML_MESH_LEGAL: lua_pushnumber(L, review.cost); return 1;
    case ML_MESH_TOO_COSTLY: return ml_lua_failure(L, "too_costly");
    case ML_MESH_LEAVES_MESH: break;
    }
    ml_lua_failure(L, "leaves_mesh");
    lua_pushinteger(L, ML_MIN(review.reached + 1, proposal.count));
    return 3;
}

static int router_render(lua_State *L) {
    bound_router *self = check_router(L);
    lua_settop(L, 2);
    ml_lua_check_options(L, 2, ML_LUA_NAMES("size", "route", "searched"));
    ml_mesh_picture picture = {.size = (int32_t)ml_lua_whole_option(L, 2, "size", INT32_MAX)};
    if (!picture.size) picture.size = DEFAULT_PICTURE_SIZE;
    int route = ml_lua_option(L, 2, "route");
    if (route) picture.route = ml_lua_check_points(L, route, "route", &picture.route_count);
    if (ml_lua_flag_option(L, 2, "searched")) {
        bool *searched =
            ml_lua_scratch(L, (size_t)self->map->mesh->triangle_count, sizeof *searched);
        ml_mesh_searched(self->searcher, searched);
        picture.searched = searched;
    }
    ml_buffer png = {0};
    ml_error error;
    bool ok = ml_mesh_render(self->map, &picture, &png, &error);
    ml_lua_push_slice(L, ml_buffer_slice(&png));
    ml_buffer_free(&png);
    return ok ? 1 : luaL_error(L, "%s", error.message);
}

/* Pushes a weak table of each mesh's latest router, whose index the next one may share. */
static void push_routers(lua_State *L) {
    if (!luaL_newmetatable(L, CLASS ".shared")) return;
    ml_lua_set_text(L, "__mode", "kv");
    lua_pushvalue(L, -1);
    lua_setmetatable(L, -2);
}

int ml_lua_mesh_router(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"__gc", router_gc},
        {"find", router_find},
        {"effort", router_effort},
        {"resume", router_resume},
        {"raycast", router_raycast},
        {"slide", router_slide},
        {"wander", router_wander},
        {"check", router_check},
        {"render", router_render},
        {"block", router_block},
        {"unblock", router_unblock},
        {"allow", router_allow},
        {"set_gate", router_set_gate},
        {"set_terrain", router_set_terrain},
        {"terrain", router_terrain},
        {"commit", router_commit},
        {"passable", router_passable},
        {"reachable", router_reachable},
        {NULL, NULL},
    };
    lua_settop(L, 2);
    const ml_map *map = ml_lua_check_mesh(L, 1);
    ml_mesh_router_options options = {0};
    ML_READ_OPTIONS(L, 2, ML_OPTION("algo", options.algo, .names = ml_algo_names),
                    {.key = "costs"});
    double costs[ML_MAX_TERRAINS];
    int given_costs = ml_lua_option(L, 2, "costs");
    if (given_costs) ml_lua_check_costs(L, map, given_costs, costs);
    options.costs = given_costs ? costs : NULL;
    push_routers(L);
    int routers = lua_gettop(L);
    lua_pushvalue(L, 1);
    lua_rawget(L, routers);
    const bound_router *latest = lua_touserdata(L, -1);
    bound_router *self = ml_lua_new_object(L, sizeof *self, CLASS, methods);
    ml_lua_anchor(L, 1);
    options.share = latest ? latest->router : NULL;
    ml_error error;
    *self = (bound_router){map, ml_mesh_router_new_with(map->mesh, &options, &error),
                           .algo = options.algo};
    if (!self->router) return ml_lua_fail(L, &error);
    self->searcher = ml_mesh_searcher_new(self->router);
    for (int32_t i = 0; i < map->object_count; i++)
        if (map->objects[i].closed)
            ml_mesh_router_set_passage(self->router, &map->objects[i], true, map->objects[i].team);
    lua_pushvalue(L, 1);
    lua_pushvalue(L, -2);
    lua_rawset(L, routers);
    ml_lua_account_map(L, map);
    return 1;
}
