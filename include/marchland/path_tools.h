/* What games do with routes besides finding them. All of it is deterministic. */
#ifndef ML_PATH_TOOLS_H
#define ML_PATH_TOOLS_H
#include "marchland/map.h"
#include "marchland/path.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Opens a gate or dock to all, or closes it to all but `team`. Needs a commit, like any change. */
void ml_router_set_passage(ml_router *router, const ml_map_object *passage, bool closed,
                           ml_team team);
/** Closes every gate and dock that the map has closed, or has given to a team. */
void ml_router_close_passages(ml_router *router, const ml_map *map);

/** Keeps the ends and the tiles at which a route turns, and returns how many. `out` has room for
 *  `count`, and may be `tiles`. */
int32_t ml_path_waypoints(ml_layout layout, const ml_tile *tiles, int32_t count, ml_tile *out);
/** The reverse: the straight lines between waypoints. Returns how many tiles that makes, and writes
 *  them if they fit. */
int64_t ml_path_expand(ml_layout layout, const ml_tile *waypoints, int32_t count, ml_tile *out,
                       int64_t capacity);

typedef enum {
    ML_CHECK_OK,
    ML_CHECK_WRONG_START, /* or there are no tiles */
    ML_CHECK_WRONG_GOAL,
    ML_CHECK_NOT_ADJACENT,
    ML_CHECK_BLOCKED, /* by terrain, a blocker or the edge of the map */
    ML_CHECK_CUTS_CORNER,
    ML_CHECK_TOO_COSTLY,
    ML_CHECK_UNDECIDED, /* legal, but the search for the best ran out of budget or cannot be made */
} ml_check_status;

typedef struct {
    int32_t step; /* the index of the tile at fault */
    double cost;  /* of the tiles before it, or of all of a legal path */
    double best;  /* 0 unless a search found it */
    int64_t work;
} ml_check;

/** Whether the query's team may walk these tiles, from its `from` to its `to`. Does not search. */
ml_check_status ml_path_walk(const ml_router *router, const ml_path_query *query,
                             const ml_tile *tiles, int32_t count, ml_check *check);
/** Walks a client's path, then compares it with the route that the query finds: a `tolerance` of
 *  0.1 accepts one that costs a tenth more. The searcher must be the router's. */
ml_check_status ml_path_check(const ml_router *router, ml_searcher *searcher,
                              const ml_path_query *query, const ml_tile *tiles, int32_t count,
                              double tolerance, ml_check *check);
/** "ok", "wrong_start", "not_adjacent" and so on. */
const char *ml_check_status_name(ml_check_status status);

typedef struct {
    ml_tile from;
    ml_team team;
    uint64_t seed;
    int32_t steps;
    ml_tile home;
    int32_t radius; /* keeps within this many steps of `home`, or heads there; 0 for no limit */
    int32_t from_clearance;
} ml_wander;

/** An idle stroll with no search. Writes `from` and at most `steps` tiles more to `out`: fewer if
 *  it is boxed in. The path's tiles are `out`. */
ml_path ml_path_wander(const ml_router *router, const ml_wander *wander, ml_tile *out);

/** The route that a designer drew: from the query's `from`, by each waypoint, to its `to`. A leg is
 *  the straight line if that can be walked, and else is searched for, within the query's budget in
 *  all. Waypoints that are blocked are left out. On ML_PATH_OK, free() the path's tiles. */
ml_path_status ml_path_follow(const ml_router *router, ml_searcher *searcher,
                              const ml_path_query *query, const ml_tile *waypoints, int32_t count,
                              ml_path *path);

#ifdef __cplusplus
}
#endif
#endif
