/* A searcher's state, and the methods that work on it. A query is answered by trying a short plan
 * of methods in turn, the last of which finds a route whenever there is one. */
#ifndef ML_PATH_SEARCH_SEARCHER_H
#define ML_PATH_SEARCH_SEARCHER_H
#include "path/router.h"
#include "path/search/frontier.h"
#include "path/search/guide.h"
#include "path/search/visits.h"

/** The work counted for sweeping one cell, which takes about as long as that many A* nodes. */
enum { ML_SWEEP_WORK = 24 };

typedef enum { ML_STEP_ON, ML_STEP_FOUND, ML_STEP_FAILED } ml_step;

typedef struct {
    void (*begin)(ml_searcher *searcher);
    /** Does a little work and counts it. On finding a route, leaves it in `route`. */
    ml_step (*step)(ml_searcher *searcher);
} ml_method;

extern const ml_method ml_method_astar, ml_method_bidirectional, ml_method_jps;
extern const ml_method ml_method_probe;  /* A* that soon gives up */
extern const ml_method ml_method_sweeps; /* the exact overlay */
extern const ml_method ml_method_hops;   /* the fast overlay */
extern const ml_method ml_method_draft;  /* the same, but it leaves its route for sweeps to beat */

/** One end of a route on the fast overlay, and the distances from it within its cell. */
typedef struct {
    ml_field costs, distances;
    ml_row entrances;
    int32_t cell;
} ml_hop_end;

typedef struct {
    ml_hop_end start, goal;
    ml_field costs, distances; /* for any other cell that must be swept */
} ml_cell_scratch;

struct ml_searcher {
    const ml_router *router;
    const ml_board *board;
    ml_mover mover;
    ml_point from, to;
    ml_ticks turn;
    bool partial;

    ml_path_status status; /* ML_PATH_OVER_BUDGET while it can go on */
    uint64_t edition;      /* of the router, when it began */
    int64_t work;
    const ml_method *plan[5]; /* ends with NULL */
    int stage;
    int64_t give_up_at; /* the work at which the probe stops */

    /* The best route so far, in ticks or prices, and where the method at work found it. */
    ml_ticks best;
    uint32_t best_at[2];

    ml_frontier frontiers[2]; /* from the start, and from the goal */
    ml_visits sweeps, hops;
    ml_cell_scratch *scratch;
    ml_realm realm;
    ml_points legs;

    ml_points route; /* from the goal back to the start */
    int64_t price;   /* of the route, if the method knows it exactly; else -1 */
    ml_points kept;  /* in a chase, the old route from the true start up to `from` */
    ml_idmap joints;
    ML_VEC(ml_tile) tiles;
    ML_VEC(ml_reached) reached;

    ml_guide guide;

    /* The fast overlay's. */
    ml_scales greed;    /* what it multiplies its bounds by */
    uint16_t margin;    /* the least saving that a cell passes on a second time */
    ml_cell_entry held; /* part of its open list, outside the heap */
};

/** Makes `guide` ready. */
void ml_searcher_aim(ml_searcher *searcher, ml_rigour rigour);
ml_cell_scratch *ml_searcher_scratch(ml_searcher *searcher);

/** Fills `reached` by Dijkstra's algorithm from `from`. False if the budget ran out first. */
bool ml_flood(ml_searcher *searcher, double max_cost, int64_t budget);

/** Moves `from` along the part of an old route that is worth keeping. */
void ml_chase_begin(ml_searcher *searcher, const ml_tile *previous, int32_t count);
/** Joins that part to the route that was found from its end. */
void ml_chase_finish(ml_searcher *searcher);

void ml_searcher_report_field(const ml_searcher *searcher, int32_t number,
                              const ml_field *distances, ml_tile_visitor *visit, void *context);
void ml_sweeps_visited(const ml_searcher *searcher, ml_tile_visitor *report, void *context);
void ml_hops_visited(const ml_searcher *searcher, ml_tile_visitor *report, void *context);
#endif
