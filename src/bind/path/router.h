/* The router userdata, its queries and its answers: what router.c and queue.c share. */
#ifndef ML_BIND_PATH_ROUTER_H
#define ML_BIND_PATH_ROUTER_H
#include "bind/path/parts.h"
#include "marchland/path_tools.h"
#include "marshal/route_options.h"

/* Entries for an array of ml_option. */
#define ML_QUERY_OPTIONS(query)                                                                    \
    ML_OPTION("team", (query).team, .high = ML_LUA_MAX_ID),                                        \
        ML_OPTION("budget", (query).budget, .high = ML_LUA_MAX_ID), ML_ROUTE_OPTIONS(query)
#define ML_FORM_OPTIONS(form)                                                                      \
    ML_OPTION("waypoints", (form).waypoints), ML_OPTION("flat", (form).flat),                      \
        ML_OPTION("crossings", (form).crossings)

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
} ml_route_form;

/** Commits any changes first. */
ml_lua_router *ml_lua_check_router(lua_State *L, int index);
/** Starts a query from the arguments `from, to, options`, which begin at `first`. Of the options it
 *  reads only `previous`, into scratch memory that it pushes. */
ml_path_query ml_lua_check_query(lua_State *L, const ml_lua_router *router, int first);

void ml_lua_push_route(lua_State *L, const ml_map *map, const ml_path *path, ml_route_form form);
#endif
