#include "path/router.h"

#include <math.h>

const char *ml_algo_name(ml_algo algo) {
    static const char *const names[] = {"auto", "exact", "fast", "astar", "bidirectional", "jps"};
    return (size_t)algo < ML_COUNT(names) ? names[algo] : "unknown";
}

static bool jps_serves(const ml_board *board, ml_error *why) {
    if (board->shape != ML_SHAPE_SQUARE8)
        return ml_fail(why, "jps needs a map of 8-way squares, and this one has %s",
                       board->shape == ML_SHAPE_HEX ? "hexes" : "4-way squares");
    if (!ml_board_uniform(board))
        return ml_fail(why, "jps needs every open tile to cost the same, and these cost %g to %g",
                       (double)board->cheapest[0] / board->ticks_per_cost,
                       (double)board->dearest / board->ticks_per_cost);
    return true;
}

bool ml_router_supports(const ml_router *router, const ml_path_query *query, ml_error *why) {
    ml_algo algo = query->algo;
    if ((size_t)algo >= ML_ALGO_COUNT) return ml_fail(why, "there is no algorithm %d", (int)algo);
    if (!isfinite(query->turn_cost) || query->turn_cost < 0)
        return ml_fail(why, "the cost of a turn must be 0 or more, not %g", query->turn_cost);
    if (query->turn_cost > 0 && (algo == ML_ALGO_JPS || algo == ML_ALGO_BIDIRECTIONAL))
        return ml_fail(why, "%s cannot put a cost on turns; use auto or astar", ml_algo_name(algo));
    return algo != ML_ALGO_JPS || jps_serves(&router->board, why);
}

ml_router *ml_router_new(const ml_grid *grid, const ml_router_options *options, ml_error *error) {
    ml_router *router = ML_NEW(ml_router);
    if (options) router->options = *options;
    ml_router_options *kept = &router->options;
    if (!ml_board_init(&router->board, grid, kept->costs, error) ||
        !ml_router_supports(router, &(ml_path_query){.algo = kept->algo}, error)) {
        ml_router_free(router);
        return NULL;
    }
    kept->costs = NULL;
    if (!kept->astar_within) kept->astar_within = ML_DEFAULT_ASTAR_WITHIN;
    if (!kept->exact_within) kept->exact_within = ML_DEFAULT_EXACT_WITHIN;
    ml_blockers_init(&router->blockers, &router->board);
    return router;
}

void ml_router_free(ml_router *router) {
    if (!router) return;
    ml_blockers_free(&router->blockers);
    ml_board_free(&router->board);
    free(router->pending.items);
    free(router);
}

const ml_grid *ml_router_grid(const ml_router *router) { return router->board.grid; }

/* A blocker where terrain already blocks makes no difference to anyone. */
static void note_blocker(ml_router *router, ml_tile tile, ml_router_change change) {
    if (ml_router_cost(router, tile) == 0) return;
    change.point = ml_board_point(&router->board, tile);
    ML_PUSH(router->pending, change);
}

void ml_router_block(ml_router *router, ml_tile tile, ml_team team) {
    note_blocker(router, tile, (ml_router_change){.kind = ML_CHANGE_BLOCK, .owner = team});
}

void ml_router_unblock(ml_router *router, ml_tile tile) {
    note_blocker(router, tile, (ml_router_change){.kind = ML_CHANGE_UNBLOCK});
}

void ml_router_allow(ml_router *router, ml_team mover, ml_team owner, bool allowed) {
    ml_router_change change = {
        .kind = allowed ? ML_CHANGE_ALLOW : ML_CHANGE_FORBID, .owner = owner, .mover = mover};
    ML_PUSH(router->pending, change);
}

/* Returns whether a tile changed. */
static bool apply(ml_router *router, const ml_router_change *change) {
    ml_blockers *blockers = &router->blockers;
    int32_t index = ml_board_index(&router->board, change->point);
    if (change->kind == ML_CHANGE_BLOCK) return ml_blockers_put(blockers, index, change->owner);
    if (change->kind == ML_CHANGE_UNBLOCK) return ml_blockers_remove(blockers, index);
    ml_blockers_allow(blockers, change->mover, change->owner, change->kind == ML_CHANGE_ALLOW);
    return false;
}

void ml_router_commit(ml_router *router) {
    for (size_t i = 0; i < router->pending.count; i++) apply(router, &router->pending.items[i]);
    router->pending.count = 0;
}

double ml_router_cost(const ml_router *router, ml_tile tile) {
    const ml_grid *grid = router->board.grid;
    if (!ml_grid_contains(grid, tile)) return 0;
    return router->board.cost[grid->tiles[tile.y * grid->width + tile.x]];
}

bool ml_router_passable(const ml_router *router, ml_tile tile, ml_team team) {
    if (!ml_grid_contains(router->board.grid, tile)) return false;
    ml_mover mover = ml_mover_of(&router->board, &router->blockers, team);
    return ml_mover_enters(&mover, ml_board_point(&router->board, tile));
}
