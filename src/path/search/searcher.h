/* A searcher's state, and the search methods. A query tries a short list of methods in turn, the
 * last of which finds a route whenever there is one. searcher.c chooses the list. */
#ifndef ML_PATH_SEARCH_SEARCHER_H
#define ML_PATH_SEARCH_SEARCHER_H
#include "path/router.h"
#include "path/search/cell_frontier.h"
#include "path/search/frontier.h"
#include "path/search/heuristic.h"
#include "path/search/hpa_nodes.h"
#include "path/search/tournament.h"
#include "path/upward.h"

/** The work counted for sweeping one cell, which takes about as long as that many A* nodes. */
enum { ML_SWEEP_WORK = 24 };

typedef enum { ML_METHOD_RUNNING, ML_METHOD_FOUND, ML_METHOD_FAILED } ml_method_status;

typedef struct {
    void (*begin)(ml_searcher *searcher);
    /** Does a little work and counts it. On finding a route, leaves it in `route`. */
    ml_method_status (*step)(ml_searcher *searcher);
} ml_method;

extern const ml_method ml_method_astar, ml_method_bidirectional, ml_method_jps;
extern const ml_method ml_method_hierarchy;   /* exact; it is JPS where that is the quicker */
extern const ml_method ml_method_probe;       /* A* that soon gives up */
extern const ml_method ml_method_block_astar; /* exact */
extern const ml_method ml_method_hpa;         /* near-optimal */
extern const ml_method ml_method_draft;       /* HPA*, leaving its route for Block A* to beat */

/** One end of an HPA* route, and the distances from it within its cell. */
typedef struct {
    ml_striped costs, distances;
    ml_lanes entrances;
    int32_t cell;
} ml_hpa_end;

typedef struct {
    ml_hpa_end start, goal;
    ml_striped costs, distances; /* for any other cell that must be swept */
} ml_cell_scratch;

struct ml_searcher {
    const ml_router *router;
    const ml_graph *graph;
    ml_agent agent;
    ml_coord from, to;
    ml_fixed turn;
    bool partial;

    ml_path_status status; /* ML_PATH_OVER_BUDGET while it can go on */
    uint64_t revision;     /* of the router, when it began */
    int64_t work;
    const ml_method *methods[5]; /* ends with NULL */
    int stage;
    int64_t give_up_at; /* the work at which the probe stops */

    /* The best cost so far, in fixed point or weights, and where the current method found it. */
    ml_fixed best;
    uint32_t best_at[2];

    ml_frontier frontiers[2]; /* from the start, and from the goal */
    ml_cell_frontier blocks;
    ml_hpa_nodes hpa;
    ml_cell_scratch *scratch;
    ml_connectivity connectivity;
    ml_upward upward;
    ml_coords points;

    ml_coords route; /* from the goal back to the start */
    int64_t weight;  /* of the route, if the method knows it exactly; else -1 */
    ml_coords kept;  /* in a repair, the old route from the true start up to `from` */
    ml_idmap joints;
    ML_VEC(ml_tile) tiles;
    ML_VEC(ml_reached) reached;

    ml_heuristic heuristic;
    uint32_t landmarks; /* a bit for each that the last bounds needed, as the next probably will */

    /* For HPA*. */
    ml_alt_scales inflation; /* what it multiplies its heuristic by */
    uint16_t margin;         /* the least saving that a cell passes on a second time */
    ml_tournament sides;     /* its open list */
};

/** Prepares the heuristic for this query's goal, with the router's landmarks. */
static inline void ml_searcher_init_heuristic(ml_searcher *searcher, ml_bound_mode mode) {
    ml_heuristic_init(&searcher->heuristic, searcher->router, &searcher->agent, searcher->from,
                      searcher->to, mode);
}

/** Allocated at first use, since searches by tile never need it. */
static inline ml_cell_scratch *ml_searcher_scratch(ml_searcher *searcher) {
    if (!searcher->scratch) searcher->scratch = ml_huge_alloc(1, sizeof *searcher->scratch);
    return searcher->scratch;
}

/** Fills `reached` by Dijkstra's algorithm from `from`. False if the budget ran out first. */
bool ml_dijkstra(ml_searcher *searcher, double max_cost, int64_t budget);

/** Moves `from` along the part of an old route that is worth keeping. */
void ml_repair_begin(ml_searcher *searcher, const ml_tile *previous, int32_t count);
/** Joins that part to the route that was found from its end. */
void ml_repair_finish(ml_searcher *searcher);

void ml_block_astar_visited(const ml_searcher *searcher, ml_tile_visitor *report, void *context);
void ml_hpa_visited(const ml_searcher *searcher, ml_tile_visitor *report, void *context);
#endif
