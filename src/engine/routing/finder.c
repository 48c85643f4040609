/* One thread's searchers, and the conversions between what they find and routes. */
#include "engine/routing/finder.h"

static ml_map_searchers *searchers_of(ml_finder *finder) {
    size_t map = (size_t)finder->space->source->number;
    while (finder->searchers.count <= map) ML_PUSH(finder->searchers, (ml_map_searchers){0});
    return &finder->searchers.items[map];
}

ml_searcher *ml_finder_searcher(ml_finder *finder) {
    ml_searcher **searcher = &searchers_of(finder)->classes[finder->class];
    if (*searcher)
        ml_searcher_use(*searcher, finder->router);
    else
        *searcher = ml_searcher_new(finder->router);
    return *searcher;
}

ml_mesh_searcher *ml_finder_mesh_searcher(ml_finder *finder) {
    ml_mesh_searcher **searcher = &searchers_of(finder)->mesh;
    const ml_mesh_router *router = finder->space->routers->mesh_classes[finder->class];
    if (*searcher)
        ml_mesh_searcher_use(*searcher, router);
    else
        *searcher = ml_mesh_searcher_new(router);
    const ml_path_query *query = &finder->query;
    ml_mesh_searcher_set_agent(
        *searcher, (ml_mesh_agent){query->team, query->from_clearance, query->to_clearance});
    return *searcher;
}

void ml_finder_free(ml_finder *finder) {
    for (size_t map = 0; map < finder->searchers.count; map++) {
        ml_map_searchers *own = &finder->searchers.items[map];
        for (size_t i = 0; i < ML_COUNT(own->classes); i++)
            if (own->classes[i]) ml_searcher_free(own->classes[i]);
        if (own->mesh) ml_mesh_searcher_free(own->mesh);
    }
    free(finder->searchers.items);
    free(finder->tiles.items);
    free(finder->route.items);
    *finder = (ml_finder){0};
}

void ml_finder_trace(ml_finder *finder, const ml_tile *tiles, int32_t count) {
    ml_layout layout = ml_router_grid(finder->router)->layout;
    ml_axial at = ml_layout_to_axial(layout, tiles[0]), heading = {0, 0};
    double total = 0, pace = 0;
    finder->route.count = 0;
    ml_route_add(&finder->route, tiles[0].x, tiles[0].y, 0);
    double costs[64];
    for (int32_t i = 1; i < count; i++) {
        int32_t slot = (i - 1) % (int32_t)ML_COUNT(costs);
        /* Read in batches, so that the cache misses overlap. */
        for (int32_t ahead = 0; !slot && ahead < ML_MIN(count - i, (int32_t)ML_COUNT(costs));
             ahead++)
            costs[ahead] = ml_router_cost(finder->router, tiles[i + ahead]);
        ml_axial next = ml_layout_to_axial(layout, tiles[i]), step = {next.q - at.q, next.r - at.r};
        bool diagonal = layout.shape == ML_SHAPE_SQUARE8 && step.q && step.r;
        double cost = costs[slot] * (diagonal ? M_SQRT2 : 1);
        total += cost;
        finder->route.count -= step.q == heading.q && step.r == heading.r && cost == pace && i > 1;
        ml_route_add(&finder->route, tiles[i].x, tiles[i].y, total);
        at = next;
        heading = step;
        pace = cost;
    }
}

void ml_finder_trace_mesh(ml_finder *finder, ml_mesh_route route) {
    finder->route.count = 0;
    for (int32_t i = 0; i < route.count; i++)
        ml_route_add(&finder->route, route.points[i].x, route.points[i].y, route.costs[i]);
}

void ml_finder_expand(ml_finder *finder, ml_layout layout, ml_slice route) {
    const ml_route_point *points = (const ml_route_point *)route.data;
    finder->tiles.count = 0;
    ml_tile from = ml_position_tile((ml_position){points[0].x, points[0].y});
    ML_PUSH(finder->tiles, from);
    for (size_t i = 1; i < route.size / sizeof *points; i++) {
        ml_tile to = ml_position_tile((ml_position){points[i].x, points[i].y});
        for (int32_t step = 1, steps = ml_layout_distance(layout, from, to); step <= steps; step++)
            ML_PUSH(finder->tiles, ml_layout_line_tile(layout, from, to, step));
        from = to;
    }
}

static ml_path_status search_grid(ml_finder *finder, int64_t budget, bool resume) {
    ml_searcher *searcher =
        resume ? searchers_of(finder)->classes[finder->class] : ml_finder_searcher(finder);
    finder->query.budget = budget;
    ml_path path = {0};
    ml_path_status status = resume ? ml_path_resume(searcher, budget, &path)
                                   : ml_path_find(searcher, &finder->query, &path);
    finder->work = path.work;
    finder->partial = path.partial;
    if (status != ML_PATH_OK) return status;
    ml_finder_trace(finder, path.tiles, path.count);
    if (finder->free) ml_finder_straighten(finder);
    return status;
}

static ml_path_status search_mesh(ml_finder *finder, int64_t budget, bool resume) {
    ml_mesh_searcher *searcher =
        resume ? searchers_of(finder)->mesh : ml_finder_mesh_searcher(finder);
    ml_mesh_query query = {{finder->from.x, finder->from.y},
                           {finder->to.x, finder->to.y},
                           finder->query.algo,
                           budget,
                           ML_MESH_SNAP,
                           finder->query.nearest};
    ml_mesh_path path = {0};
    ml_path_status status =
        resume ? ml_mesh_resume(searcher, budget, &path) : ml_mesh_find(searcher, &query, &path);
    finder->work = path.work;
    finder->partial = path.partial;
    if (status == ML_PATH_OK) ml_finder_trace_mesh(finder, ml_mesh_last_route(searcher));
    return status;
}

ml_path_status ml_finder_search(ml_finder *finder, int64_t budget, bool resume) {
    return (finder->router ? search_grid : search_mesh)(finder, budget, resume);
}

bool ml_finder_sees(ml_finder *finder, ml_position from, ml_position to) {
    if (finder->router) return ml_line_is_clear(finder, from, to);
    ml_mesh_point start;
    ml_mesh_move move;
    if (ml_mesh_nearest(finder->space->source->map->mesh, (ml_mesh_point){from.x, from.y},
                        ML_MESH_SNAP, ML_MESH_NONE, &start) == ML_MESH_NONE)
        return false;
    ml_mesh_searcher *searcher = ml_finder_mesh_searcher(finder);
    ml_mesh_searcher_set_agent(searcher, (ml_mesh_agent){.team = finder->query.team});
    return ml_mesh_raycast(searcher, start, (ml_mesh_point){to.x, to.y}, &move) &&
           ml_straight_distance((ml_position){move.at.x, move.at.y}, to) < ML_MESH_SNAP / 2;
}
