/* The exact method of a map that has a contraction hierarchy. The hierarchy gives a cheapest route
 * over the generation. Blockers and new walls make no route cheaper, so if the agent can walk that
 * one, or another of its cost, it is the answer. Otherwise jump point search finds it. */
#include "path/search/searcher.h"
#include "path/search/sidestep.h"

/* A route that may cost as little as this many tiles is left to jump point search. */
enum { SHORT_TILES = 100 };
/* So is one that, at the map's mean density, would meet more blocked tiles than this. */
enum { MAX_MET = 2 };

static size_t obstacles(const ml_router *router) {
    return router->blockers.owners.count + router->graph.repriced;
}

static bool is_worth_trying(const ml_searcher *searcher) {
    const ml_router *router = searcher->router;
    const ml_graph *graph = searcher->graph;
    if (router->shortcuts.openings.count ||
        memcmp(router->hierarchy.step_costs, graph->cheapest, sizeof graph->cheapest) != 0)
        return false;
    size_t tiles =
        (size_t)(ml_heuristic_bound(&searcher->heuristic, searcher->from) / graph->cheapest[0]);
    return tiles > SHORT_TILES && tiles * obstacles(router) <= MAX_MET * graph->open_tiles;
}

static void begin(ml_searcher *searcher) {
    ml_method_jps.begin(searcher);
    if (!is_worth_trying(searcher)) return;
    const ml_coord from_to[] = {searcher->from, searcher->to};
    if (!ml_upward_search(&searcher->upward, &searcher->router->hierarchy, searcher->graph, from_to,
                          ML_NEVER, &searcher->work))
        return;
    ml_upward_trace(&searcher->upward, &searcher->points);
    ml_jumps_trace(&searcher->points, &searcher->route);
    if (obstacles(searcher->router) &&
        !ml_sidestep(&searcher->agent, &searcher->router->bitmaps->lines[ML_ROWS], &searcher->route,
                     &searcher->work))
        searcher->route.count = 0;
}

static ml_method_status step(ml_searcher *searcher) {
    return searcher->route.count ? ML_METHOD_FOUND : ml_method_jps.step(searcher);
}

const ml_method ml_method_hierarchy = {begin, step};
