/* A* from both ends. The two sides' estimates of a tile add up to a constant, the beeline between
 * the ends, which makes it one Dijkstra search on reweighted steps with a simple rule for stopping.
 */
#include "path/search/searcher.h"

enum { FORWARD, BACKWARD };

static ml_ticks span(const ml_searcher *searcher) {
    return ml_board_beeline(searcher->board, searcher->from, searcher->to);
}

static ml_ticks estimate(const ml_searcher *searcher, int side, ml_point point) {
    ml_ticks ahead = ml_board_beeline(searcher->board, point, searcher->to);
    ml_ticks behind = ml_board_beeline(searcher->board, point, searcher->from);
    ml_ticks forward = (ahead - behind + span(searcher)) / 2;
    return side == FORWARD ? forward : span(searcher) - forward;
}

static void reach(ml_searcher *searcher, int side, ml_point point, uint32_t parent, ml_ticks cost) {
    ml_frontier *own = &searcher->frontiers[side], *other = &searcher->frontiers[!side];
    uint32_t node = ml_frontier_improve(own, point, 0, parent, cost);
    if (node == ML_NO_NODE) return;
    ml_frontier_open(own, node, cost, estimate(searcher, side, point));
    uint32_t met = ml_frontier_find(other, point);
    if (met == ML_NO_NODE || cost + other->nodes.items[met].cost >= searcher->best) return;
    searcher->best = cost + other->nodes.items[met].cost;
    searcher->best_at[side] = node;
    searcher->best_at[!side] = met;
}

static void begin(ml_searcher *searcher) {
    searcher->best = ML_NEVER;
    ml_frontier_reset(&searcher->frontiers[FORWARD], searcher->board, 1);
    ml_frontier_reset(&searcher->frontiers[BACKWARD], searcher->board, 1);
    reach(searcher, FORWARD, searcher->from, ML_NO_NODE, 0);
    reach(searcher, BACKWARD, searcher->to, ML_NO_NODE, 0);
}

/* Going backward, the tile that a step pays for is the one being expanded. */
static void expand(ml_searcher *searcher, int side) {
    const ml_board *board = searcher->board;
    ml_frontier *frontier = &searcher->frontiers[side];
    uint32_t node = ml_frontier_close_best(frontier);
    ml_point point = ml_frontier_point(frontier, node);
    ml_ticks cost = frontier->nodes.items[node].cost;
    uint8_t here = board->terrain[ml_board_index(board, point)], around[8];
    ml_mover_look(&searcher->mover, point, around);
    for (int i = 0; i < board->step_count; i++)
        if (around[i])
            reach(searcher, side, ml_point_add(point, board->steps[i]), node,
                  cost + board->ticks[i >= board->side_count][side == FORWARD ? around[i] : here]);
    searcher->work++;
}

static ml_step finish(ml_searcher *searcher) {
    if (searcher->best == ML_NEVER) return ML_STEP_FAILED;
    ml_points *legs = &searcher->legs;
    legs->count = 0;
    ml_frontier_trace(&searcher->frontiers[BACKWARD], searcher->best_at[BACKWARD], legs);
    while (legs->count > 1) ML_PUSH(searcher->route, legs->items[--legs->count]);
    ml_frontier_trace(&searcher->frontiers[FORWARD], searcher->best_at[FORWARD], &searcher->route);
    return ML_STEP_FOUND;
}

static ml_step step(ml_searcher *searcher) {
    ml_frontier *forward = &searcher->frontiers[FORWARD],
                *backward = &searcher->frontiers[BACKWARD];
    if (!ml_frontier_has_open(forward) || !ml_frontier_has_open(backward)) return finish(searcher);
    ml_ticks least =
        ml_heap_priority(forward->open.items[0]) + ml_heap_priority(backward->open.items[0]);
    if (least - span(searcher) >= searcher->best) return finish(searcher);
    expand(searcher, forward->open.count <= backward->open.count ? FORWARD : BACKWARD);
    return ML_STEP_ON;
}

const ml_method ml_method_bidirectional = {begin, step};
