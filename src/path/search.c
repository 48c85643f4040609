#include <math.h>

#include "path/frontier.h"
#include "path/router.h"

struct ml_searcher {
    const ml_router *router;
    ml_mover mover;
    ml_point from, to;
    ml_ticks turn;
    bool nearest, flooding;
    uint32_t closest;
    int64_t work;
    ml_path_status status;
    ml_frontier frontier;
    ml_points route;
    ML_VEC(ml_tile) tiles;
    ML_VEC(ml_reached) reached;
};

ml_searcher *ml_searcher_new(const ml_router *router) {
    ml_searcher *searcher = ML_NEW(ml_searcher);
    searcher->router = router;
    searcher->status = ML_PATH_UNSUPPORTED;
    return searcher;
}

void ml_searcher_free(ml_searcher *searcher) {
    if (!searcher) return;
    ml_frontier_free(&searcher->frontier);
    free(searcher->route.items);
    free(searcher->tiles.items);
    free(searcher->reached.items);
    free(searcher);
}

static void expand(ml_searcher *searcher, uint32_t node, ml_point point) {
    const ml_board *board = searcher->mover.board;
    ml_frontier *frontier = &searcher->frontier;
    ml_node here = frontier->nodes.items[node];
    uint32_t heading = frontier->pages.items[node >> 6].layer;
    uint8_t around[8];
    ml_mover_look(&searcher->mover, point, around);
    for (int i = 0; i < board->step_count; i++) {
        if (!around[i]) continue;
        ml_ticks cost = here.cost + board->ticks[i >= board->side_count][around[i]];
        if (here.parent != ML_NO_NODE && heading != (uint32_t)i) cost += searcher->turn;
        ml_point to = ml_point_add(point, board->steps[i]);
        uint32_t next = ml_frontier_node(frontier, to, searcher->turn ? (uint32_t)i : 0);
        if (cost >= frontier->nodes.items[next].cost) continue;
        ml_ticks estimate = searcher->flooding ? 0 : ml_board_beeline(board, to, searcher->to);
        ml_frontier_open(frontier, next, node, cost, estimate);
    }
}

static ml_path_status deliver(ml_searcher *searcher, ml_path *path) {
    const ml_board *board = searcher->mover.board;
    ml_points *route = &searcher->route;
    route->count = 0;
    ml_frontier_trace(&searcher->frontier, searcher->closest, route);
    ML_RESERVE(searcher->tiles, route->count);
    for (size_t i = 0; i < route->count; i++) {
        const ml_point *at = &route->items[route->count - 1 - i];
        searcher->tiles.items[i] = ml_board_tile(board, *at);
        if (!i) continue;
        bool diagonal = board->shape == ML_SHAPE_SQUARE8 && at->q != at[1].q && at->r != at[1].r;
        path->cost += board->cost[ml_board_terrain(board, *at)] * (diagonal ? ML_SQRT2 : 1);
    }
    path->tiles = searcher->tiles.items;
    path->count = (int32_t)route->count;
    path->partial = !ml_point_equal(route->items[0], searcher->to);
    return ML_PATH_OK;
}

static ml_path_status run(ml_searcher *searcher, int64_t budget, ml_path *path) {
    const ml_board *board = searcher->mover.board;
    ml_frontier *frontier = &searcher->frontier;
    for (int64_t done = 0; ml_frontier_has_open(frontier); done++, searcher->work++) {
        if (budget > 0 && done == budget) return ML_PATH_OVER_BUDGET;
        uint32_t node = ml_frontier_close_best(frontier);
        ml_point point = ml_frontier_point(frontier, node);
        int32_t left = ml_board_steps(board, point, searcher->to);
        ml_point closest = ml_frontier_point(frontier, searcher->closest);
        if (left < ml_board_steps(board, closest, searcher->to)) searcher->closest = node;
        if (!left) return deliver(searcher, path);
        expand(searcher, node, point);
    }
    return searcher->nearest ? deliver(searcher, path) : ML_PATH_UNREACHABLE;
}

static ml_path_status begin(ml_searcher *searcher, const ml_path_query *query) {
    const ml_router *router = searcher->router;
    const ml_board *board = &router->board;
    searcher->work = 0;
    ml_frontier_reset(&searcher->frontier, board, query->turn_cost > 0 ? 8 : 1);
    if (!ml_router_supports(router, query, NULL)) return ML_PATH_UNSUPPORTED;
    if (!ml_grid_contains(board->grid, query->from) || !ml_grid_contains(board->grid, query->to))
        return ML_PATH_OFF_MAP;
    searcher->from = ml_board_point(board, query->from);
    searcher->to = ml_board_point(board, query->to);
    searcher->mover = ml_mover_of(board, &router->blockers, query->team);
    searcher->mover.clearings[0] = (ml_clearing){searcher->from, query->from_clearance};
    searcher->mover.clearings[1] = (ml_clearing){searcher->to, query->to_clearance};
    searcher->turn = (ml_ticks)fmin(query->turn_cost * board->ticks_per_cost, 0x1p40);
    searcher->nearest = query->nearest;
    if (!ml_mover_enters(&searcher->mover, searcher->from)) return ML_PATH_START_BLOCKED;
    if (!query->nearest && !ml_mover_enters(&searcher->mover, searcher->to))
        return ML_PATH_GOAL_BLOCKED;
    searcher->closest = ml_frontier_node(&searcher->frontier, searcher->from, 0);
    ml_frontier_open(&searcher->frontier, searcher->closest, ML_NO_NODE, 0, 0);
    return ML_PATH_OVER_BUDGET;
}

ml_path_status ml_path_find(ml_searcher *searcher, const ml_path_query *query, ml_path *path) {
    searcher->flooding = false;
    searcher->status = begin(searcher, query);
    return ml_path_resume(searcher, query->budget, path);
}

ml_path_status ml_path_resume(ml_searcher *searcher, int64_t budget, ml_path *path) {
    *path = (ml_path){0};
    if (searcher->status == ML_PATH_OVER_BUDGET) searcher->status = run(searcher, budget, path);
    path->work = searcher->work;
    return searcher->status;
}

ml_path_status ml_path_reach(ml_searcher *searcher, const ml_path_query *query, double max_cost,
                             ml_reach *reach) {
    const ml_board *board = &searcher->router->board;
    ml_frontier *frontier = &searcher->frontier;
    ml_path_query flood = {.from = query->from,
                           .to = query->from,
                           .team = query->team,
                           .from_clearance = query->from_clearance};
    *reach = (ml_reach){0};
    searcher->flooding = true;
    searcher->status = ML_PATH_UNSUPPORTED;
    searcher->reached.count = 0;
    ml_path_status status = begin(searcher, &flood);
    if (status != ML_PATH_OVER_BUDGET) return status;
    for (status = ML_PATH_OK; status == ML_PATH_OK && ml_frontier_has_open(frontier);) {
        uint32_t node = ml_frontier_close_best(frontier);
        ml_point point = ml_frontier_point(frontier, node);
        double cost = (double)frontier->nodes.items[node].cost / board->ticks_per_cost;
        if (!(cost <= max_cost * (1 + 1e-8))) break;
        ML_PUSH(searcher->reached, (ml_reached){ml_board_tile(board, point), cost});
        expand(searcher, node, point);
        if (++searcher->work == query->budget) status = ML_PATH_OVER_BUDGET;
    }
    *reach = (ml_reach){searcher->reached.items, (int32_t)searcher->reached.count, searcher->work};
    return status;
}

void ml_searcher_visited(const ml_searcher *searcher, ml_tile_visitor *visit, void *context) {
    ml_frontier_visited(&searcher->frontier, &searcher->router->board, visit, context);
}

const char *ml_path_status_name(ml_path_status status) {
    static const char *const names[] = {"ok",           "off_map",     "start_blocked",
                                        "goal_blocked", "unreachable", "over_budget",
                                        "unsupported"};
    return (size_t)status < ML_COUNT(names) ? names[status] : "unknown";
}
