/* Jump point search: A* whose nodes are the ends of jumps. */
#include "path/jumps.h"
#include "path/search/searcher.h"

enum { MAX_FOLLOWED = 16 };

static void find_jumps(ml_searcher *searcher, ml_coord point, uint32_t parent) {
    const ml_agent *agent = &searcher->agent;
    bool may_pass = agent->pass_bits || agent->clearances[0].steps || agent->clearances[1].steps;
    ml_scanner scan = {.lines = searcher->router->bitmaps->lines,
                       .agent = may_pass && agent->blockers->owners.count ? agent : NULL,
                       .cells = &searcher->router->cells,
                       .goal = searcher->to,
                       .ends = &searcher->points};
    if (parent == ML_NO_NODE)
        ml_jumps_from_start(&scan, point);
    else
        ml_jumps_onward(&scan, point,
                        ml_jump_heading(ml_frontier_point(&searcher->frontiers[0], parent), point));
    searcher->work += scan.work;
}

/* A node with one successor is followed at once, with no estimate, which is quick in corridors.
 * Returns that successor, or ML_NO_NODE if the open list is to choose. */
static uint32_t expand(ml_searcher *searcher, uint32_t node, ml_coord point, bool may_follow) {
    ml_frontier *frontier = &searcher->frontiers[0];
    ml_node here = frontier->nodes.items[node];
    find_jumps(searcher, point, here.parent);
    searcher->work++;
    for (size_t i = 0; searcher->points.count > 1 && i < searcher->points.count; i++)
        ml_heuristic_prefetch(&searcher->heuristic, searcher->points.items[i]);
    for (size_t i = 0; i < searcher->points.count; i++) {
        ml_coord to = searcher->points.items[i];
        ml_fixed cost = here.cost + ml_graph_line_cost(searcher->graph, point, to);
        uint32_t next = ml_frontier_improve(frontier, to, 0, node, cost);
        if (next == ML_NO_NODE) continue;
        if (may_follow && searcher->points.count == 1 && !ml_coord_equal(to, searcher->to)) {
            frontier->nodes.items[next].closed = true;
            return next;
        }
        ml_frontier_open(frontier, next, cost, ml_heuristic_bound(&searcher->heuristic, to));
    }
    return ML_NO_NODE;
}

static void begin(ml_searcher *searcher) {
    ml_searcher_init_heuristic(searcher, ML_BOUNDS_STRICT);
    ml_frontier_start(&searcher->frontiers[0], searcher->graph, 1, searcher->from);
}

static ml_method_status step(ml_searcher *searcher) {
    ml_frontier *frontier = &searcher->frontiers[0];
    if (!ml_frontier_has_open(frontier)) return ML_METHOD_FAILED;
    uint32_t node = ml_frontier_close_best(frontier);
    ml_coord point = ml_frontier_point(frontier, node);
    if (ml_coord_equal(point, searcher->to)) {
        searcher->points.count = 0;
        ml_frontier_trace(frontier, node, &searcher->points);
        ml_jumps_trace(&searcher->points, &searcher->route);
        return ML_METHOD_FOUND;
    }
    for (int followed = 0; node != ML_NO_NODE; followed++)
        node = expand(searcher, node, ml_frontier_point(frontier, node), followed < MAX_FOLLOWED);
    return ML_METHOD_RUNNING;
}

const ml_method ml_method_jps = {begin, step};
