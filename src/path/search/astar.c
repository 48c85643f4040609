/* A*, tile by tile. With a cost on turns, a tile has a node for each direction of arrival. */
#include "path/search/searcher.h"

enum { PROBE_WORK = 32 };

static void start(ml_searcher *searcher) {
    ml_frontier_start(&searcher->frontiers[0], searcher->board, searcher->turn ? 8 : 1,
                      searcher->from);
}

/* Without a guide, it is Dijkstra's algorithm. */
static void expand(ml_searcher *searcher, uint32_t node, ml_point point, const ml_guide *guide) {
    const ml_board *board = searcher->board;
    ml_frontier *frontier = &searcher->frontiers[0];
    ml_node here = frontier->nodes.items[node];
    uint32_t heading = frontier->pages.items[node >> 6].layer;
    ml_ticks turn = here.parent == ML_NO_NODE ? 0 : searcher->turn;
    uint8_t around[8];
    ml_mover_look(&searcher->mover, point, around);
    for (uint32_t i = 0; i < (uint32_t)board->step_count; i++) {
        if (!around[i]) continue;
        ml_ticks cost = here.cost + board->ticks[i >= (uint32_t)board->side_count][around[i]] +
                        (i == heading ? 0 : turn);
        ml_point to = ml_point_add(point, board->steps[i]);
        uint32_t next = ml_frontier_improve(frontier, to, searcher->turn ? i : 0, node, cost);
        if (next != ML_NO_NODE)
            ml_frontier_open(frontier, next, cost, guide ? ml_guide_bound(guide, to) : 0);
    }
    searcher->work++;
}

static ml_step step(ml_searcher *searcher) {
    ml_frontier *frontier = &searcher->frontiers[0];
    if (!ml_frontier_has_open(frontier)) return ML_STEP_FAILED;
    uint32_t node = ml_frontier_close_best(frontier);
    ml_point point = ml_frontier_point(frontier, node);
    if (ml_point_equal(point, searcher->to)) {
        ml_frontier_trace(frontier, node, &searcher->route);
        return ML_STEP_FOUND;
    }
    expand(searcher, node, point, &searcher->guide);
    return ML_STEP_ON;
}

static void begin(ml_searcher *searcher) {
    ml_searcher_aim(searcher, ML_BOUNDS_STRICT);
    start(searcher);
}

const ml_method ml_method_astar = {begin, step};

/* Over a few steps, landmarks would cost more than they save. */
static void begin_probe(ml_searcher *searcher) {
    ml_guide_aim(&searcher->guide, NULL, NULL, &searcher->mover, searcher->from, searcher->to,
                 ML_BOUNDS_STRICT);
    int64_t steps = ml_board_steps(searcher->board, searcher->from, searcher->to);
    searcher->give_up_at = searcher->work + PROBE_WORK + steps * steps;
    start(searcher);
}

static ml_step step_probe(ml_searcher *searcher) {
    return searcher->work < searcher->give_up_at ? step(searcher) : ML_STEP_FAILED;
}

const ml_method ml_method_probe = {begin_probe, step_probe};

bool ml_flood(ml_searcher *searcher, double max_cost, int64_t budget) {
    const ml_board *board = searcher->board;
    ml_frontier *frontier = &searcher->frontiers[0];
    double limit = max_cost * (1 + 1e-8); /* so that ten steps of 0.1 are within 1 */
    for (start(searcher); ml_frontier_has_open(frontier);) {
        uint32_t node = ml_frontier_close_best(frontier);
        double cost = (double)frontier->nodes.items[node].cost / board->ticks_per_cost;
        if (!(cost <= limit)) break;
        if (budget > 0 && searcher->work >= budget) return false;
        ml_point point = ml_frontier_point(frontier, node);
        ML_PUSH(searcher->reached, (ml_reached){ml_board_tile(board, point), cost});
        expand(searcher, node, point, NULL);
    }
    return true;
}
