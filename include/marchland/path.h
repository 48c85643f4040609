/* Routes over a tile grid with blockers.
 *
 * A router holds one way of moving: the grid's costs, the blockers, and what it has worked out from
 * them. A searcher holds one thread's scratch memory. Any number of searchers may use a router at
 * once, between changes. An answer, and the work counted for it, depend only on the grid, the
 * options, the blockers and passages now in force, and the query: never on the order of earlier
 * changes, on earlier queries, or on the CPU. */
#ifndef ML_PATH_H
#define ML_PATH_H
#include "marchland/grid.h"

typedef struct ml_router ml_router;
typedef struct ml_searcher ml_searcher;

/** Any number names a team. A blocker of team 0 lets nobody through. */
typedef uint64_t ml_team;

typedef enum {
    ML_ALGO_AUTO,
    ML_ALGO_EXACT,
    ML_ALGO_FAST,
    ML_ALGO_ASTAR,
    ML_ALGO_BIDIRECTIONAL,
    ML_ALGO_JPS,
} ml_algo;

typedef struct {
    ml_algo algo;        /* what to prepare for; the plain tile searches always work */
    const double *costs; /* one for each of the grid's terrains, 0 blocking; NULL for the grid's */
} ml_router_options;

/** The grid must outlive the router, unchanged. NULL if the algorithm cannot serve this grid. */
ml_router *ml_router_new(const ml_grid *grid, const ml_router_options *options, ml_error *error);
void ml_router_free(ml_router *router);

/* Changes are noted at once and take effect together, at ml_router_commit, which must come before
 * the next search. The first commit does the whole build, so add the first blockers before it. */
void ml_router_block(ml_router *router, ml_tile tile, ml_team team);
void ml_router_unblock(ml_router *router, ml_tile tile);
/** Lets `mover` through the blockers of `owner`, or stops that. A team always passes its own. */
void ml_router_allow(ml_router *router, ml_team mover, ml_team owner, bool allowed);
void ml_router_commit(ml_router *router);

/** The cost of entering a tile, blockers aside; 0 where terrain blocks, or off the map. */
double ml_router_cost(const ml_router *router, ml_tile tile);
/** Whether terrain and blockers both let the team onto the tile. */
bool ml_router_passable(const ml_router *router, ml_tile tile, ml_team team);

typedef struct {
    ml_tile from, to;
    ml_team team;
    ml_algo algo;
    int64_t budget; /* most work to do, in nodes expanded; 0 means no limit */
    /* Blockers fewer than this many steps from the end are ignored: 0 for none, 1 for the end's own
     * tile, 2 for a footprint of radius 1. This is how an army leaves or enters a city. */
    int32_t from_clearance, to_clearance;
} ml_path_query;

typedef enum {
    ML_PATH_OK,
    ML_PATH_OFF_MAP, /* an end lies outside the grid */
    ML_PATH_START_BLOCKED,
    ML_PATH_GOAL_BLOCKED,
    ML_PATH_UNREACHABLE, /* proven: no route exists */
    ML_PATH_OVER_BUDGET, /* undecided: more work may find one */
    ML_PATH_UNSUPPORTED, /* the algorithm cannot serve this map or query */
} ml_path_status;

typedef struct {
    const ml_tile *tiles; /* both ends included; the searcher's, until its next search */
    int32_t count;
    double cost; /* of the tiles entered; a diagonal step costs √2 times its tile */
    int64_t work;
} ml_path;

ml_searcher *ml_searcher_new(const ml_router *router);
void ml_searcher_free(ml_searcher *searcher);

ml_path_status ml_path_find(ml_searcher *searcher, const ml_path_query *query, ml_path *path);
/** After ML_PATH_OVER_BUDGET, and with no commit since, goes on for `budget` more work. The route
 *  is the one that a single call would have found. */
ml_path_status ml_path_resume(ml_searcher *searcher, int64_t budget, ml_path *path);

/** "ok", "off_map", "start_blocked" and so on. */
const char *ml_path_status_name(ml_path_status status);
#endif
