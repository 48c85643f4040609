/* Routes over a tile grid with blockers.
 *
 * A router holds one movement class: the grid's costs, the blockers, and what it has worked out
 * from them. A searcher holds one thread's scratch memory. Any number of searchers may use a router
 * at once, between changes. An answer, and the work counted for it, depend only on the grid, the
 * options, the terrain, blockers and passages now in force, and the query: never on the order of
 * earlier changes, on earlier queries, on a cache, or on the CPU. */
#ifndef ML_PATH_H
#define ML_PATH_H
#include "marchland/grid.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ml_router ml_router;
typedef struct ml_searcher ml_searcher;

/** Any number names a team. A blocker of team 0 lets nobody through. */
typedef uint64_t ml_team;

typedef enum {
    ML_ALGO_AUTO,          /* as EXACT for near goals, and as FAST for far ones */
    ML_ALGO_EXACT,         /* a cheapest route, by the quickest method that the map allows */
    ML_ALGO_FAST,          /* HPA*: usually under 1% dearer than the cheapest */
    ML_ALGO_ASTAR,         /* this and the next two are exact, and search tile by tile */
    ML_ALGO_BIDIRECTIONAL, /* A* from both ends */
    ML_ALGO_JPS,           /* jump point search: 8-way squares, all of one cost */
    ML_ALGO_COUNT,
} ml_algo;

/** The constant's last word in lower case, such as "astar". */
const char *ml_algo_name(ml_algo algo);

enum { ML_DEFAULT_ASTAR_WITHIN = 4, ML_DEFAULT_EXACT_WITHIN = 100 };

/** The most that a cache folder's tables may take. The least recently used make way. */
#define ML_ROUTER_CACHE_BYTES (UINT64_C(2) << 30)

/** All zeros is a good choice. */
typedef struct {
    ml_algo algo;        /* what to prepare for; a query may name another, which may be slower */
    const double *costs; /* one for each of the grid's terrains, 0 blocking; NULL for the grid's */
    /* AUTO's thresholds, in steps between the ends: 0 for the default, negative for never. */
    int32_t astar_within; /* up to here it tries plain A* first */
    int32_t exact_within; /* up to here its routes are the cheapest */
    bool portable;        /* use no SIMD beyond the compiler's baseline; the routes are the same */
} ml_router_options;

/** The grid is the router's terrain generation, from which its tables are built. It must outlive
 *  the router, unchanged. NULL if the algorithm cannot serve this grid.
 *
 *  Routers with equal tiles, costs and options share their tables, on any threads, for as long as
 *  one of them lives. So keep one to make others cheaply. */
ml_router *ml_router_new(const ml_grid *grid, const ml_router_options *options, ml_error *error);
/** The same, but the tables of a large map are read from `folder`, or else written there. It is
 *  made if it is missing. NULL keeps nothing. */
ml_router *ml_router_new_cached(const ml_grid *grid, const ml_router_options *options,
                                const char *folder, ml_error *error);
void ml_router_free(ml_router *router);

/** The generation, without the changes made since. Valid until the next rebuild. */
const ml_grid *ml_router_grid(const ml_router *router);

/* Changes are noted at once and take effect together, at ml_router_commit. Until the first commit,
 * every search is ML_PATH_UNSUPPORTED. That one builds every cell, so add the first blockers before
 * it. A blocker off the map is ignored. One where terrain blocks counts if the tile opens. */
void ml_router_block(ml_router *router, ml_tile tile, ml_team team);
void ml_router_unblock(ml_router *router, ml_tile tile);
/** Lets `mover` through the blockers of `owner`, or stops that. A team always passes its own. */
void ml_router_allow(ml_router *router, ml_team mover, ml_team owner, bool allowed);
/** `terrain` is any index into the grid's `terrains`. Ignored off the map, for an index that the
 *  grid lacks, and from or to the void. */
void ml_router_set_terrain(ml_router *router, ml_tile tile, uint8_t terrain);
void ml_router_commit(ml_router *router);

/** Whether the terrain in force is so far from the generation that a new router, on a grid with the
 *  changes in it, would search faster. It is cheap, and does not depend on blockers. */
bool ml_router_wants_rebuild(const ml_router *router);
/** Commits, and makes the terrain in force the generation, in a grid of the router's own. Blockers
 *  and passages stay. It takes as long as making a router. */
void ml_router_rebuild(ml_router *router);

/** The terrain in force, as an index into the grid's `terrains`; the void off the map. */
uint8_t ml_router_terrain(const ml_router *router, ml_tile tile);
/** The cost of entering a tile, blockers aside; 0 where terrain blocks, or off the map. */
double ml_router_cost(const ml_router *router, ml_tile tile);
/** Whether terrain and blockers both let the team onto the tile. */
bool ml_router_passable(const ml_router *router, ml_tile tile, ml_team team);

typedef struct {
    ml_tile from, to;
    ml_team team;
    ml_algo algo;
    /* The work after which to stop, or 0 for no limit. A unit takes about as long as one A* node.
     * The step in hand is finished first, which may be a few dozen more. */
    int64_t budget;
    /* Blockers fewer than this many steps from the end are ignored: 0 for none, 1 for the end's own
     * tile, 2 for a footprint of radius 1. This is how an army leaves or enters a city. */
    int32_t from_clearance, to_clearance;
    /* What each change of direction adds while routes are compared. Above 0, the search is A*. */
    double turn_cost;
    /* If the goal is blocked or unreachable, go to the reachable tile that is fewest steps from it,
     * and mark the route partial. */
    bool nearest;
    /* A chase: the route last found towards a goal that has since moved. If `from` lies on it, most
     * of it is kept and only its end is searched again, so the result may not be the cheapest. It
     * is copied, and may be the searcher's own last result. */
    const ml_tile *previous;
    int32_t previous_count;
} ml_path_query;

/** False, with the reason, if the query would be answered ML_PATH_UNSUPPORTED. */
bool ml_router_supports(const ml_router *router, const ml_path_query *query, ml_error *why);

typedef enum {
    ML_PATH_OK,
    ML_PATH_OFF_MAP, /* an end lies outside the grid, or on its void */
    ML_PATH_START_BLOCKED,
    ML_PATH_GOAL_BLOCKED,
    ML_PATH_UNREACHABLE, /* proven: no route exists */
    ML_PATH_OVER_BUDGET, /* undecided: more work may find one */
    ML_PATH_UNSUPPORTED, /* the algorithm cannot serve this map or query */
} ml_path_status;

typedef struct {
    const ml_tile *tiles; /* both ends included; the searcher's, until its next search */
    int32_t count;
    double cost;  /* of the tiles entered; a diagonal step costs √2 times its tile */
    int64_t work; /* done so far, resumptions included; set whatever the status */
    bool partial; /* it ends at the nearest reachable tile, not at the goal */
} ml_path;

ml_searcher *ml_searcher_new(const ml_router *router);
void ml_searcher_free(ml_searcher *searcher);
/** Points a searcher at another router, cheaply, and forgets its last search. The router that it
 *  had may have been freed. */
void ml_searcher_use(ml_searcher *searcher, const ml_router *router);

ml_path_status ml_path_find(ml_searcher *searcher, const ml_path_query *query, ml_path *path);
/** After ML_PATH_OVER_BUDGET, goes on for `budget` more work. The route is the one that a single
 *  call would have found. ML_PATH_UNSUPPORTED if a commit has changed anything since. */
ml_path_status ml_path_resume(ml_searcher *searcher, int64_t budget, ml_path *path);

typedef struct {
    ml_tile tile;
    double cost; /* of the cheapest route to it */
} ml_reached;

typedef struct {
    const ml_reached *tiles; /* cheapest first; the searcher's, until its next search */
    int32_t count;
    int64_t work;
} ml_reach;

/** Every tile that costs at most `max_cost` to reach. Of the query it reads `from`, `team`,
 *  `from_clearance` and `budget`. ML_PATH_OVER_BUDGET comes with the cheapest tiles, and is final.
 */
ml_path_status ml_path_reach(ml_searcher *searcher, const ml_path_query *query, double max_cost,
                             ml_reach *reach);

typedef void ml_tile_visitor(void *context, ml_tile tile);
/** Reports each tile that the last search gave a cost to, some perhaps more than once. Call it
 *  before the next commit. */
void ml_searcher_visited(const ml_searcher *searcher, ml_tile_visitor *visit, void *context);

/** "ok", "off_map", "start_blocked" and so on. */
const char *ml_path_status_name(ml_path_status status);

#ifdef __cplusplus
}
#endif
#endif
