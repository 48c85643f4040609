/* A*, tile by tile. With a cost on turns, a tile has a node for each direction of arrival. */
#include "path/search/searcher.h"

enum { PROBE_WORK = 32 };

static void start(ml_searcher *searcher) {
    ml_frontier_start(&searcher->frontiers[0], searcher->graph, searcher->turn ? 8 : 1,
                      searcher->from);
}

/* With no heuristic, it is Dijkstra's algorithm. */
static void expand(ml_searcher *searcher, uint32_t node, ml_coord point,
                   const ml_heuristic *heuristic) {
    const ml_graph *graph = searcher->graph;
    ml_frontier *frontier = &searcher->frontiers[0];
    ml_node here = frontier->nodes.items[node];
    uint32_t heading = frontier->chunks.items[node >> 6].layer;
    ml_fixed turn = here.parent == ML_NO_NODE ? 0 : searcher->turn;
    uint8_t around[8];
    ml_agent_neighbours(&searcher->agent, point, around);
    for (uint32_t i = 0; i < (uint32_t)graph->step_count; i++) {
        if (!around[i]) continue;
        ml_fixed cost = here.cost + graph->fixed[i >= (uint32_t)graph->side_count][around[i]] +
                        (i == heading ? 0 : turn);
        ml_coord to = ml_coord_add(point, graph->steps[i]);
        uint32_t next = ml_frontier_improve(frontier, to, searcher->turn ? i : 0, node, cost);
        if (next != ML_NO_NODE)
            ml_frontier_open(frontier, next, cost,
                             heuristic ? ml_heuristic_bound(heuristic, to) : 0);
    }
    searcher->work++;
}

static ml_method_status step(ml_searcher *searcher) {
    ml_frontier *frontier = &searcher->frontiers[0];
    if (!ml_frontier_has_open(frontier)) return ML_METHOD_FAILED;
    uint32_t node = ml_frontier_close_best(frontier);
    ml_coord point = ml_frontier_point(frontier, node);
    if (ml_coord_equal(point, searcher->to)) {
        ml_frontier_trace(frontier, node, &searcher->route);
        return ML_METHOD_FOUND;
    }
    expand(searcher, node, point, &searcher->heuristic);
    return ML_METHOD_RUNNING;
}

static void begin(ml_searcher *searcher) {
    ml_searcher_init_heuristic(searcher, ML_BOUNDS_STRICT);
    start(searcher);
}

const ml_method ml_method_astar = {begin, step};

/* Over a few steps, landmarks would cost more than they save. */
static void begin_probe(ml_searcher *searcher) {
    ml_heuristic_init(&searcher->heuristic, NULL, &searcher->agent, searcher->from, searcher->to,
                      ML_BOUNDS_STRICT);
    int64_t steps = ml_graph_steps(searcher->graph, searcher->from, searcher->to);
    searcher->give_up_at = searcher->work + PROBE_WORK + steps * steps;
    start(searcher);
}

static ml_method_status step_probe(ml_searcher *searcher) {
    return searcher->work < searcher->give_up_at ? step(searcher) : ML_METHOD_FAILED;
}

const ml_method ml_method_probe = {begin_probe, step_probe};

bool ml_dijkstra(ml_searcher *searcher, double max_cost, int64_t budget) {
    const ml_graph *graph = searcher->graph;
    ml_frontier *frontier = &searcher->frontiers[0];
    double limit = max_cost * (1 + 1e-8); /* so that ten steps of 0.1 are within 1 */
    for (start(searcher); ml_frontier_has_open(frontier);) {
        uint32_t node = ml_frontier_close_best(frontier);
        double cost = (double)frontier->nodes.items[node].cost / graph->fixed_per_cost;
        if (!(cost <= limit)) break;
        if (budget > 0 && searcher->work >= budget) return false;
        ml_coord point = ml_frontier_point(frontier, node);
        ML_PUSH(searcher->reached, (ml_reached){ml_graph_tile(graph, point), cost});
        expand(searcher, node, point, NULL);
    }
    return true;
}
