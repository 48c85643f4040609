#include "path/search/searcher.h"

#include <math.h>

#include "path/pages.h"

/* A missing entrance costs the overlay a few dozen tiles, which only a short route would notice. */
enum { CHECKED_WITHIN = 300 };

ml_searcher *ml_searcher_new(const ml_router *router) {
    ml_searcher *searcher = ML_NEW(ml_searcher);
    searcher->router = router;
    searcher->board = &router->board;
    searcher->status = ML_PATH_UNSUPPORTED;
    return searcher;
}

void ml_searcher_free(ml_searcher *searcher) {
    if (!searcher) return;
    ml_frontier_free(&searcher->frontiers[0]);
    ml_frontier_free(&searcher->frontiers[1]);
    ml_visits_free(&searcher->sweeps);
    ml_visits_free(&searcher->hops);
    ml_realm_free(&searcher->realm);
    ml_idmap_free(&searcher->joints);
    free(searcher->scratch);
    free(searcher->legs.items);
    free(searcher->route.items);
    free(searcher->kept.items);
    free(searcher->tiles.items);
    free(searcher->reached.items);
    free(searcher);
}

void ml_searcher_aim(ml_searcher *searcher, ml_rigour rigour) {
    const ml_router *router = searcher->router;
    ml_guide_aim(&searcher->guide, router->landmarks, &router->seals, &searcher->mover,
                 searcher->from, searcher->to, rigour);
}

ml_cell_scratch *ml_searcher_scratch(ml_searcher *searcher) {
    if (!searcher->scratch) searcher->scratch = ml_pages_alloc(1, sizeof *searcher->scratch);
    return searcher->scratch;
}

static void plan_best(ml_searcher *searcher, ml_algo algo) {
    const ml_router *router = searcher->router;
    const ml_method **next = searcher->plan;
    int32_t steps = ml_board_steps(searcher->board, searcher->from, searcher->to);
    bool far =
        algo == ML_ALGO_FAST || (algo == ML_ALGO_AUTO && steps > router->options.exact_within);
    if (steps <= router->options.astar_within) *next++ = &ml_method_probe;
    bool checked = algo == ML_ALGO_AUTO && steps <= CHECKED_WITHIN && router->cells.exact;
    if (far && router->overlay) *next++ = checked ? &ml_method_draft : &ml_method_hops;
    if (router->cells.exact) *next++ = &ml_method_sweeps;
    *next = router->bitmaps ? &ml_method_jps : &ml_method_astar;
}

static void make_plan(ml_searcher *searcher, ml_algo algo) {
    memset(searcher->plan, 0, sizeof searcher->plan);
    if (algo == ML_ALGO_BIDIRECTIONAL)
        searcher->plan[0] = &ml_method_bidirectional;
    else if (algo == ML_ALGO_JPS)
        searcher->plan[0] = &ml_method_jps;
    else if (algo == ML_ALGO_ASTAR || searcher->turn || ml_router_is_small(searcher->router))
        searcher->plan[0] = &ml_method_astar;
    else
        plan_best(searcher, algo);
    searcher->stage = 0;
    searcher->plan[0]->begin(searcher);
}

static void forget(ml_searcher *searcher) {
    searcher->status = ML_PATH_UNSUPPORTED;
    searcher->work = searcher->turn = 0;
    searcher->price = -1;
    searcher->partial = false;
    searcher->route.count = searcher->kept.count = searcher->reached.count = 0;
    ml_frontier_clear(&searcher->frontiers[0]);
    ml_frontier_clear(&searcher->frontiers[1]);
    ml_visits_clear(&searcher->sweeps);
    ml_visits_clear(&searcher->hops);
}

static ml_clearing clearing_at(ml_point centre, int32_t steps) {
    return (ml_clearing){centre, ML_MAX(0, ML_MIN(steps, 4 * ML_GRID_MAX_SIDE))};
}

static bool is_void(const ml_grid *grid, ml_tile tile) {
    return ml_grid_terrain(grid, tile) == &grid->terrains[ML_TERRAIN_VOID];
}

static ml_path_status set_out(ml_searcher *searcher, const ml_path_query *query) {
    const ml_board *board = searcher->board;
    searcher->edition = searcher->router->edition;
    if (!searcher->router->built) return ML_PATH_UNSUPPORTED;
    if (!ml_grid_contains(board->grid, query->from) || !ml_grid_contains(board->grid, query->to))
        return ML_PATH_OFF_MAP;
    searcher->from = ml_board_point(board, query->from);
    searcher->to = ml_board_point(board, query->to);
    ml_lands_prefetch(&searcher->router->lands, searcher->from);
    ml_lands_prefetch(&searcher->router->lands, searcher->to);
    searcher->mover = ml_mover_of(board, &searcher->router->blockers, query->team);
    searcher->mover.clearings[0] = clearing_at(searcher->from, query->from_clearance);
    searcher->mover.clearings[1] = clearing_at(searcher->to, query->to_clearance);
    if (ml_mover_enters(&searcher->mover, searcher->from)) return ML_PATH_OK;
    return is_void(board->grid, query->from) ? ML_PATH_OFF_MAP : ML_PATH_START_BLOCKED;
}

/* Makes sure that `to` can be reached, by moving it if the query allows. */
static ml_path_status settle_goal(ml_searcher *searcher, const ml_path_query *query) {
    bool open = ml_mover_enters(&searcher->mover, searcher->to);
    ml_realm_reset(&searcher->realm, &searcher->router->lands, &searcher->mover);
    if (open && ml_realm_connects(&searcher->realm, searcher->from, searcher->to))
        return ML_PATH_OK;
    if (!query->nearest && open) return ML_PATH_UNREACHABLE;
    if (!query->nearest)
        return is_void(searcher->board->grid, query->to) ? ML_PATH_OFF_MAP : ML_PATH_GOAL_BLOCKED;
    searcher->to =
        ml_realm_nearest(&searcher->realm, searcher->from, searcher->to, &searcher->work);
    searcher->partial = true;
    return ML_PATH_OK;
}

/* It is held low enough that a turn at every tile of the map could not overflow. */
static ml_ticks turn_ticks(const ml_board *board, double turn_cost) {
    if (turn_cost == 0) return 0;
    return (ml_ticks)fmax(1, fmin(turn_cost * board->ticks_per_cost, 0x1p60 / (double)board->size));
}

static ml_path_status begin(ml_searcher *searcher, const ml_path_query *query) {
    if (!ml_router_supports(searcher->router, query, NULL)) return ML_PATH_UNSUPPORTED;
    ml_path_status status = set_out(searcher, query);
    if (status == ML_PATH_OK) status = settle_goal(searcher, query);
    if (status != ML_PATH_OK) return status;
    if (query->previous && query->previous_count > 0)
        ml_chase_begin(searcher, query->previous, query->previous_count);
    searcher->turn = turn_ticks(searcher->board, query->turn_cost);
    make_plan(searcher, query->algo);
    return ML_PATH_OVER_BUDGET;
}

/* At least one step is taken, so that any budget makes progress. */
static ml_path_status run(ml_searcher *searcher, int64_t limit) {
    do {
        ml_step step = searcher->plan[searcher->stage]->step(searcher);
        if (step == ML_STEP_FOUND) return ML_PATH_OK;
        if (step == ML_STEP_ON) continue;
        if (!searcher->plan[++searcher->stage]) return ML_PATH_UNREACHABLE;
        searcher->plan[searcher->stage]->begin(searcher);
    } while (searcher->work < limit);
    return ML_PATH_OVER_BUDGET;
}

static double cost_of_route(const ml_searcher *searcher) {
    const ml_board *board = searcher->board;
    const ml_cells *cells = &searcher->router->cells;
    if (searcher->price >= 0)
        return (double)searcher->price * cells->cheapest_cost / cells->cheapest_price;
    const ml_point *points = searcher->route.items;
    bool uniform = ml_board_uniform(board), king = board->shape == ML_SHAPE_SQUARE8;
    double straight = 0, diagonal = 0;
    for (size_t i = searcher->route.count - 1; i--;) {
        double cost = uniform ? cells->cheapest_cost
                              : board->cost[board->terrain[ml_board_index(board, points[i])]];
        bool slants = king & (points[i].q != points[i + 1].q) & (points[i].r != points[i + 1].r);
        straight += cost * !slants;
        diagonal += cost * slants;
    }
    return straight + diagonal * ML_SQRT2;
}

static void deliver(ml_searcher *searcher, ml_path *path) {
    if (searcher->kept.count) ml_chase_finish(searcher);
    ML_RESERVE(searcher->tiles, searcher->route.count);
    ml_board_tiles(searcher->board, searcher->route.items, searcher->route.count,
                   searcher->tiles.items);
    path->tiles = searcher->tiles.items;
    path->count = (int32_t)searcher->route.count;
    path->cost = cost_of_route(searcher);
    path->partial = searcher->partial;
}

static ml_path_status go_on(ml_searcher *searcher, int64_t since, int64_t budget, ml_path *path) {
    bool limited = budget > 0 && budget < INT64_MAX - since;
    if (searcher->status == ML_PATH_OVER_BUDGET)
        searcher->status = run(searcher, limited ? since + budget : INT64_MAX);
    *path = (ml_path){.work = searcher->work};
    if (searcher->status == ML_PATH_OK) deliver(searcher, path);
    return searcher->status;
}

ml_path_status ml_path_find(ml_searcher *searcher, const ml_path_query *query, ml_path *path) {
    forget(searcher);
    searcher->status = begin(searcher, query);
    return go_on(searcher, 0, query->budget, path);
}

ml_path_status ml_path_resume(ml_searcher *searcher, int64_t budget, ml_path *path) {
    if (searcher->edition != searcher->router->edition) forget(searcher);
    return go_on(searcher, searcher->work, budget, path);
}

ml_path_status ml_path_reach(ml_searcher *searcher, const ml_path_query *query, double max_cost,
                             ml_reach *reach) {
    ml_path_query one_end = {.from = query->from,
                             .to = query->from,
                             .team = query->team,
                             .from_clearance = query->from_clearance};
    forget(searcher);
    ml_path_status status = set_out(searcher, &one_end);
    if (status == ML_PATH_OK && !ml_flood(searcher, max_cost, query->budget))
        status = ML_PATH_OVER_BUDGET;
    *reach = (ml_reach){searcher->reached.items, (int32_t)searcher->reached.count, searcher->work};
    return status;
}

void ml_searcher_report_field(const ml_searcher *searcher, int32_t number,
                              const ml_field *distances, ml_tile_visitor *visit, void *context) {
    const ml_cell_site *site = &searcher->router->cells.sites[number];
    for (int spot = 0; spot < ML_CELL_SPOTS; spot++)
        if (distances->spots[spot] != ML_FAR)
            visit(context, ml_board_tile(searcher->board, ml_cell_point(site, spot)));
}

void ml_searcher_visited(const ml_searcher *searcher, ml_tile_visitor *visit, void *context) {
    if (searcher->edition != searcher->router->edition) return;
    ml_frontier_visited(&searcher->frontiers[0], searcher->board, visit, context);
    ml_frontier_visited(&searcher->frontiers[1], searcher->board, visit, context);
    ml_sweeps_visited(searcher, visit, context);
    ml_hops_visited(searcher, visit, context);
}

const char *ml_path_status_name(ml_path_status status) {
    static const char *const names[] = {"ok",           "off_map",     "start_blocked",
                                        "goal_blocked", "unreachable", "over_budget",
                                        "unsupported"};
    return (size_t)status < ML_COUNT(names) ? names[status] : "unknown";
}
