#include "path/search/searcher.h"

#include <math.h>

/* AUTO checks HPA*'s route up to this many steps. A missing entrance costs a few dozen tiles, which
 * matters only to a short route. */
enum { CHECKED_WITHIN = 300 };

ml_searcher *ml_searcher_new(const ml_router *router) {
    ml_searcher *searcher = ML_NEW(ml_searcher);
    ml_searcher_use(searcher, router);
    return searcher;
}

void ml_searcher_free(ml_searcher *searcher) {
    if (!searcher) return;
    ml_frontier_free(&searcher->frontiers[0]);
    ml_frontier_free(&searcher->frontiers[1]);
    ml_cell_frontier_free(&searcher->blocks);
    ml_hpa_nodes_free(&searcher->hpa);
    ml_connectivity_free(&searcher->connectivity);
    ml_shortcut_bounds_free(&searcher->heuristic.shortcuts);
    ml_upward_free(&searcher->upward);
    ml_idmap_free(&searcher->joints);
    free(searcher->sides.nodes.items);
    free(searcher->scratch);
    free(searcher->points.items);
    free(searcher->route.items);
    free(searcher->kept.items);
    free(searcher->tiles.items);
    free(searcher->reached.items);
    free(searcher);
}

static void choose_quickest(ml_searcher *searcher, ml_algo algo) {
    const ml_router *router = searcher->router;
    const ml_method **next = searcher->methods;
    int32_t steps = ml_graph_steps(searcher->graph, searcher->from, searcher->to);
    ml_accuracy weights = router->cells.weights.present;
    bool far =
        algo == ML_ALGO_FAST || (algo == ML_ALGO_AUTO && steps > router->options.exact_within);
    if (steps <= router->options.astar_within) *next++ = &ml_method_probe;
    bool checked = algo == ML_ALGO_AUTO && steps <= CHECKED_WITHIN && weights.exact;
    if (far && router->overlay && weights.usable)
        *next++ = checked ? &ml_method_draft : &ml_method_hpa;
    if (weights.exact) *next++ = &ml_method_block_astar;
    const ml_method *jumps = router->hierarchy.nodes ? &ml_method_hierarchy : &ml_method_jps;
    *next = ml_router_can_jump(router) ? jumps : &ml_method_astar;
}

static void choose_methods(ml_searcher *searcher, ml_algo algo) {
    memset(searcher->methods, 0, sizeof searcher->methods);
    if (algo == ML_ALGO_BIDIRECTIONAL)
        searcher->methods[0] = &ml_method_bidirectional;
    else if (algo == ML_ALGO_JPS)
        searcher->methods[0] =
            ml_router_can_jump(searcher->router) ? &ml_method_jps : &ml_method_astar;
    else if (algo == ML_ALGO_ASTAR || searcher->turn || ml_router_is_small(searcher->router))
        searcher->methods[0] = &ml_method_astar;
    else
        choose_quickest(searcher, algo);
    searcher->stage = 0;
    searcher->methods[0]->begin(searcher);
}

static void reset(ml_searcher *searcher) {
    searcher->status = ML_PATH_UNSUPPORTED;
    searcher->work = searcher->turn = 0;
    searcher->weight = -1;
    searcher->partial = false;
    searcher->route.count = searcher->kept.count = searcher->reached.count = 0;
    ml_upward_clear(&searcher->upward);
    ml_frontier_clear(&searcher->frontiers[0]);
    ml_frontier_clear(&searcher->frontiers[1]);
    ml_cell_frontier_clear(&searcher->blocks);
    ml_hpa_nodes_clear(&searcher->hpa);
}

void ml_searcher_use(ml_searcher *searcher, const ml_router *router) {
    reset(searcher);
    searcher->router = router;
    searcher->graph = &router->graph;
    searcher->connectivity.all = &router->components;
    searcher->connectivity.agent = &searcher->agent;
}

static ml_clearance clearance_at(ml_coord centre, int32_t steps) {
    return (ml_clearance){centre, ML_MAX(0, ML_MIN(steps, 4 * ML_GRID_MAX_SIDE))};
}

static bool is_void(const ml_grid *grid, ml_tile tile) {
    return ml_grid_terrain(grid, tile) == &grid->terrains[ML_TERRAIN_VOID];
}

static ml_path_status place_ends(ml_searcher *searcher, const ml_path_query *query) {
    const ml_graph *graph = searcher->graph;
    searcher->revision = searcher->router->revision;
    if (!searcher->router->built) return ML_PATH_UNSUPPORTED;
    if (!ml_grid_contains(graph->grid, query->from) || !ml_grid_contains(graph->grid, query->to))
        return ML_PATH_OFF_MAP;
    searcher->from = ml_graph_point(graph, query->from);
    searcher->to = ml_graph_point(graph, query->to);
    ml_components_prefetch(&searcher->router->components, searcher->from);
    ml_components_prefetch(&searcher->router->components, searcher->to);
    searcher->agent = ml_agent_of(graph, &searcher->router->blockers, query->team);
    searcher->agent.clearances[0] = clearance_at(searcher->from, query->from_clearance);
    searcher->agent.clearances[1] = clearance_at(searcher->to, query->to_clearance);
    if (ml_agent_enters(&searcher->agent, searcher->from)) return ML_PATH_OK;
    return is_void(graph->grid, query->from) ? ML_PATH_OFF_MAP : ML_PATH_START_BLOCKED;
}

/* Makes sure that `to` can be reached, by moving it if the query allows. */
static ml_path_status resolve_goal(ml_searcher *searcher, const ml_path_query *query) {
    bool open = ml_agent_enters(&searcher->agent, searcher->to);
    searcher->connectivity.joined = false;
    if (open && ml_connectivity_connects(&searcher->connectivity, searcher->from, searcher->to))
        return ML_PATH_OK;
    if (!query->nearest && open) return ML_PATH_UNREACHABLE;
    if (!query->nearest)
        return is_void(searcher->graph->grid, query->to) ? ML_PATH_OFF_MAP : ML_PATH_GOAL_BLOCKED;
    searcher->to = ml_connectivity_nearest(&searcher->connectivity, searcher->from, searcher->to,
                                           &searcher->work);
    searcher->partial = true;
    return ML_PATH_OK;
}

/* The cost is capped so that a turn at every tile of the map could not overflow. */
static ml_fixed fixed_turn_cost(const ml_graph *graph, double turn_cost) {
    if (turn_cost == 0) return 0;
    return (ml_fixed)fmax(1, fmin(turn_cost * graph->fixed_per_cost, 0x1p60 / (double)graph->size));
}

static ml_path_status begin(ml_searcher *searcher, const ml_path_query *query) {
    if (!ml_router_supports(searcher->router, query, NULL)) return ML_PATH_UNSUPPORTED;
    ml_path_status status = place_ends(searcher, query);
    if (status == ML_PATH_OK) status = resolve_goal(searcher, query);
    if (status != ML_PATH_OK) return status;
    if (query->previous && query->previous_count > 0)
        ml_repair_begin(searcher, query->previous, query->previous_count);
    searcher->turn = fixed_turn_cost(searcher->graph, query->turn_cost);
    choose_methods(searcher, query->algo);
    return ML_PATH_OVER_BUDGET;
}

/* At least one step is taken, so that any budget makes progress. */
static ml_path_status run(ml_searcher *searcher, int64_t limit) {
    do {
        ml_method_status step = searcher->methods[searcher->stage]->step(searcher);
        if (step == ML_METHOD_FOUND) return ML_PATH_OK;
        if (step == ML_METHOD_RUNNING) continue;
        if (!searcher->methods[++searcher->stage]) return ML_PATH_UNREACHABLE;
        searcher->methods[searcher->stage]->begin(searcher);
    } while (searcher->work < limit);
    return ML_PATH_OVER_BUDGET;
}

static double cost_of_route(const ml_searcher *searcher) {
    const ml_graph *graph = searcher->graph;
    const ml_weights *weights = &searcher->router->cells.weights;
    if (searcher->weight >= 0)
        return (double)searcher->weight * weights->unit_cost / ml_weights_unit(weights);
    const ml_coord *points = searcher->route.items;
    bool uniform = ml_graph_uniform(graph), diagonals = graph->shape == ML_SHAPE_SQUARE8;
    double straight = 0, diagonal = 0;
    for (size_t i = searcher->route.count - 1; i--;) {
        double cost = uniform ? graph->cheapest_cost
                              : graph->cost[graph->terrain[ml_graph_index(graph, points[i])]];
        bool slants =
            diagonals & (points[i].q != points[i + 1].q) & (points[i].r != points[i + 1].r);
        straight += cost * !slants;
        diagonal += cost * slants;
    }
    return straight + diagonal * ML_SQRT2;
}

static void deliver(ml_searcher *searcher, ml_path *path) {
    if (searcher->kept.count) ml_repair_finish(searcher);
    ML_RESERVE(searcher->tiles, searcher->route.count);
    ml_graph_tiles(searcher->graph, searcher->route.items, searcher->route.count,
                   searcher->tiles.items);
    path->tiles = searcher->tiles.items;
    path->count = (int32_t)searcher->route.count;
    path->cost = cost_of_route(searcher);
    path->partial = searcher->partial;
}

static ml_path_status advance(ml_searcher *searcher, int64_t since, int64_t budget, ml_path *path) {
    bool limited = budget > 0 && budget < INT64_MAX - since;
    if (searcher->status == ML_PATH_OVER_BUDGET)
        searcher->status = run(searcher, limited ? since + budget : INT64_MAX);
    *path = (ml_path){.work = searcher->work};
    if (searcher->status == ML_PATH_OK) deliver(searcher, path);
    return searcher->status;
}

ml_path_status ml_path_find(ml_searcher *searcher, const ml_path_query *query, ml_path *path) {
    reset(searcher);
    searcher->status = begin(searcher, query);
    return advance(searcher, 0, query->budget, path);
}

ml_path_status ml_path_resume(ml_searcher *searcher, int64_t budget, ml_path *path) {
    if (searcher->revision != searcher->router->revision) reset(searcher);
    return advance(searcher, searcher->work, budget, path);
}

ml_path_status ml_path_reach(ml_searcher *searcher, const ml_path_query *query, double max_cost,
                             ml_reach *reach) {
    ml_path_query one_end = {.from = query->from,
                             .to = query->from,
                             .team = query->team,
                             .from_clearance = query->from_clearance};
    reset(searcher);
    ml_path_status status = place_ends(searcher, &one_end);
    if (status == ML_PATH_OK && !ml_dijkstra(searcher, max_cost, query->budget))
        status = ML_PATH_OVER_BUDGET;
    *reach = (ml_reach){searcher->reached.items, (int32_t)searcher->reached.count, searcher->work};
    return status;
}

void ml_searcher_visited(const ml_searcher *searcher, ml_tile_visitor *visit, void *context) {
    if (searcher->revision != searcher->router->revision) return;
    ml_frontier_visited(&searcher->frontiers[0], searcher->graph, visit, context);
    ml_frontier_visited(&searcher->frontiers[1], searcher->graph, visit, context);
    ml_upward_visited(&searcher->upward, searcher->graph, visit, context);
    ml_block_astar_visited(searcher, visit, context);
    ml_hpa_visited(searcher, visit, context);
}

const char *ml_path_status_name(ml_path_status status) {
    static const char *const names[] = {"ok",           "off_map",     "start_blocked",
                                        "goal_blocked", "unreachable", "over_budget",
                                        "unsupported"};
    return (size_t)status < ML_COUNT(names) ? names[status] : "unknown";
}
