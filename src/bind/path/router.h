/* The router userdata, as its searches and queues see it. */
#ifndef ML_BIND_PATH_ROUTER_H
#define ML_BIND_PATH_ROUTER_H
#include "bind/path/parts.h"
#include "marchland/path_tools.h"

#define ML_LUA_MAX_ID 99999999999999
#define ML_LUA_QUERY_OPTIONS                                                                       \
    "team", "algo", "budget", "from_clearance", "to_clearance", "turn_cost", "nearest"
#define ML_LUA_FORM_OPTIONS "waypoints", "flat", "crossings"

typedef struct {
    const ml_map *map;
    ml_router *router;
    ml_searcher *searcher;
    ml_algo algo;
    bool changed;         /* since the last commit */
    uint64_t commits;     /* a search under way must start again when this moves */
    uint64_t searched_at; /* the count of commits at the searcher's last search */
    int64_t work;         /* of that search */
    double micros;        /* of that search, if it was timed */
} ml_lua_router;

/** How a route is handed to Lua. */
typedef struct {
    bool waypoints, flat, crossings;
} ml_lua_form;

/** Commits any changes first. */
ml_lua_router *ml_lua_check_router(lua_State *L, int index);
/** All but the ends. May push scratch memory, which the query refers to. */
ml_path_query ml_lua_check_query(lua_State *L, const ml_lua_router *router, int options);
/** From the arguments `from, to, options`, which begin at `first`. */
ml_path_query ml_lua_check_journey(lua_State *L, const ml_lua_router *router, int first);
ml_lua_form ml_lua_check_form(lua_State *L, int options);

void ml_lua_push_route(lua_State *L, const ml_map *map, const ml_path *path, ml_lua_form form);
/** Returns to Lua the route, or `nil, status`, and for "unsupported" the reason too. */
int ml_lua_answer(lua_State *L, const ml_lua_router *router, const ml_path_query *query,
                  ml_path_status status, const ml_path *path, ml_lua_form form);

/* The router's methods that search, in searches.c. */
int ml_lua_router_find(lua_State *L);
int ml_lua_router_search(lua_State *L);
int ml_lua_router_reachable(lua_State *L);
int ml_lua_router_check(lua_State *L);
int ml_lua_router_wander(lua_State *L);
int ml_lua_router_follow(lua_State *L);
#endif
