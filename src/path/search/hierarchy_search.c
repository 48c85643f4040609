/* The exact method of a map that has a contraction hierarchy. The hierarchy gives a cheapest route
 * over the generation. Blockers and new walls make no route cheaper, so if the agent can walk that
 * one, or another of its cost, it is the answer, unless a wall has opened near enough to beat it.
 * Otherwise jump point search finds the answer. */
#include "path/search/searcher.h"
#include "path/search/sidestep.h"

/* Jump point search alone serves a route that may cost as little as SHORT_TILES, one that would
 * meet more than MAX_MET blocked tiles at the map's mean density, and a map with many opened. */
enum { SHORT_TILES = 100, MAX_MET = 2, MAX_OPENED = 128, OPENED_PER_WORK = 8 };

static size_t obstacles(const ml_router *router) {
    return router->blockers.owners.count + router->graph.repriced;
}

/* Whether the hierarchy is likely to pay, for a route that costs at least this much. */
static bool is_promising(const ml_router *router, ml_fixed least) {
    const ml_graph *graph = &router->graph;
    size_t tiles = (size_t)(least / graph->cheapest[0]);
    return tiles > SHORT_TILES && tiles * obstacles(router) <= MAX_MET * graph->open_tiles &&
           router->shortcuts.openings.count <= MAX_OPENED &&
           memcmp(router->hierarchy.step_costs, graph->cheapest, sizeof graph->cheapest) == 0;
}

/* Less than any route costs that enters an opened tile, or cuts its corner. */
static ml_fixed below_opened(ml_searcher *searcher) {
    const ml_graph *graph = searcher->graph;
    const ml_idmap *opened = &searcher->router->shortcuts.openings;
    ml_fixed least = ML_NEVER;
    for (size_t i = 0; opened->count && i < opened->capacity; i++) {
        if (!opened->slots[i].key) continue;
        ml_coord point = ml_graph_point_at(graph, (int32_t)opened->slots[i].key);
        ml_fixed by_way = ml_graph_line_cost(graph, searcher->from, point) +
                          ml_graph_line_cost(graph, point, searcher->to);
        least = ML_MIN(least, by_way - graph->cheapest[0]);
    }
    searcher->work += (int64_t)opened->count / OPENED_PER_WORK;
    return least;
}

/* Leaves `route` empty if it fails. With an end on an opened tile, `limit` is below `least`. */
static void try_hierarchy(ml_searcher *searcher, ml_fixed least) {
    const ml_router *router = searcher->router;
    const ml_coord from_to[] = {searcher->from, searcher->to};
    ml_fixed limit = below_opened(searcher);
    if (limit <= least || !ml_upward_search(&searcher->upward, &router->hierarchy, searcher->graph,
                                            from_to, limit, &searcher->work))
        return;
    ml_upward_trace(&searcher->upward, &searcher->points);
    ml_jumps_trace(&searcher->points, &searcher->route);
    if (obstacles(router) && !ml_sidestep(&searcher->agent, &router->bitmaps->lines[ML_ROWS],
                                          &searcher->route, &searcher->work))
        searcher->route.count = 0;
}

static void begin(ml_searcher *searcher) {
    const ml_router *router = searcher->router;
    ml_fixed least = ml_graph_line_cost(searcher->graph, searcher->from, searcher->to);
    /* With nothing changed it cannot fail, so a far goal need not wait for the landmarks. */
    bool certain = !obstacles(router) && is_promising(router, least);
    if (!certain) {
        ml_method_jps.begin(searcher);
        least = ml_heuristic_bound(&searcher->heuristic, searcher->from);
    }
    if (is_promising(router, least)) try_hierarchy(searcher, least);
}

static ml_method_status step(ml_searcher *searcher) {
    return searcher->route.count ? ML_METHOD_FOUND : ml_method_jps.step(searcher);
}

const ml_method ml_method_hierarchy = {begin, step};
