#include "path/router.h"

#include <math.h>

#include "marchland/path_tools.h"
#include "path/algorithms.h"
#include "path/memory.h"

/* Limits on the size of a map, in tiles, beyond which a table would take too much memory. */
enum { MAX_TILES_WITH_LEGS = 2100 * 2100, MAX_TILES_WITH_LANDMARKS = 4200 * 4200 };
/* Up to this many open tiles, jump point search is quick enough for AUTO to need no overlay. */
enum { MAX_TILES_FOR_JUMPS_ALONE = 1024 * 1024 };

_Static_assert(ML_COUNT(ml_algo_names) == ML_ALGO_COUNT + 1, "each algorithm has a name");

const char *ml_algo_name(ml_algo algo) {
    return (size_t)algo < ML_ALGO_COUNT ? ml_algo_names[algo] : "unknown";
}

static bool jps_serves(const ml_graph *graph, ml_error *why) {
    if (graph->shape != ML_SHAPE_SQUARE8)
        return ml_fail(why, "jps needs a map of 8-way squares, and this one has %s",
                       graph->shape == ML_SHAPE_HEX ? "hexes" : "4-way squares");
    if (!ml_graph_uniform(graph))
        return ml_fail(why, "jps needs every open tile to cost the same, and these cost %g to %g",
                       (double)graph->cheapest[0] / graph->fixed_per_cost,
                       (double)graph->dearest / graph->fixed_per_cost);
    return true;
}

bool ml_router_supports(const ml_router *router, const ml_path_query *query, ml_error *why) {
    ml_algo algo = query->algo;
    if ((size_t)algo >= ML_ALGO_COUNT) return ml_fail(why, "there is no algorithm %d", (int)algo);
    if (!isfinite(query->turn_cost) || query->turn_cost < 0)
        return ml_fail(why, "the cost of a turn must be 0 or more, not %g", query->turn_cost);
    if (query->turn_cost > 0 && (algo == ML_ALGO_JPS || algo == ML_ALGO_BIDIRECTIONAL))
        return ml_fail(why, "%s cannot put a cost on turns; use auto or astar", ml_algo_name(algo));
    return algo != ML_ALGO_JPS || jps_serves(&router->graph, why);
}

static void fill_borders(ml_router *router) {
    const ml_cell_grid *cells = &router->cells;
    router->borders = ml_huge_alloc((size_t)cells->count, sizeof *router->borders);
    for (int32_t number = 0; number < cells->count; number++)
        for (int lane = 0; lane < 2 * ML_LANES; lane++) {
            bool top = lane < ML_LANES;
            int spot = ml_side_spot(top ? ML_TOP : ML_LEFT, lane % ML_LANES);
            ml_alt_borders *alt = &router->borders[number];
            if (cells->items[number].weights[spot])
                ml_landmarks_copy(router->landmarks, ml_cell_point(&cells->headers[number], spot),
                                  top ? &alt->top : &alt->left, lane % ML_LANES);
        }
}

static bool wants_overlay(const ml_router *router) {
    if (!router->cells.usable || router->options.algo == ML_ALGO_EXACT) return false;
    return router->options.algo == ML_ALGO_FAST || !router->bitmaps ||
           router->graph.open_tiles > MAX_TILES_FOR_JUMPS_ALONE;
}

/* Builds what depends on the terrain alone. */
static void prepare(ml_router *router) {
    const ml_graph *graph = &router->graph;
    int32_t tiles = graph->grid->width * graph->grid->height;
    ml_cells_init(&router->cells, graph, router->options.portable);
    ml_components_init(&router->components, &router->cells);
    if (jps_serves(graph, NULL)) router->bitmaps = ml_bitmaps_new(graph);
    if (router->options.algo >= ML_ALGO_ASTAR || ml_router_is_small(router)) return;
    if (tiles <= MAX_TILES_WITH_LANDMARKS) {
        router->landmarks = ml_landmarks_new(&router->cells);
        ml_closed_passes_init(&router->passes, &router->landmarks->rooms, graph);
        if (router->cells.exact) fill_borders(router);
    }
    if (wants_overlay(router))
        router->overlay =
            ml_overlay_new(&router->cells, router->landmarks, tiles <= MAX_TILES_WITH_LEGS);
}

ml_router *ml_router_new(const ml_grid *grid, const ml_router_options *options, ml_error *error) {
    ml_router *router = ML_NEW(ml_router);
    if (options) router->options = *options;
    ml_router_options *kept = &router->options;
    if (!ml_graph_init(&router->graph, grid, kept->costs, error) ||
        !ml_router_supports(router, &(ml_path_query){.algo = kept->algo}, error)) {
        ml_router_free(router);
        return NULL;
    }
    kept->costs = NULL;
    if (!kept->astar_within) kept->astar_within = ML_DEFAULT_ASTAR_WITHIN;
    if (!kept->exact_within) kept->exact_within = ML_DEFAULT_EXACT_WITHIN;
    kept->cache = NULL;
    router->generation = grid;
    ml_blockers_init(&router->blockers, &router->graph);
    prepare(router);
    return router;
}

static void free_tables(ml_router *router) {
    ml_overlay_free(router->overlay);
    free(router->borders);
    ml_closed_passes_free(&router->passes);
    ml_landmarks_free(router->landmarks);
    ml_bitmaps_free(router->bitmaps);
    ml_components_free(&router->components);
    ml_cells_free(&router->cells);
    ml_graph_free(&router->graph);
    router->overlay = NULL;
    router->borders = NULL;
    router->landmarks = NULL;
    router->bitmaps = NULL;
    router->passes = (ml_closed_passes){0};
}

void ml_router_free(ml_router *router) {
    if (!router) return;
    free_tables(router);
    ml_blockers_free(&router->blockers);
    ml_grid_free(router->present);
    free(router->pending.items);
    free(router);
}

const ml_grid *ml_router_grid(const ml_router *router) { return router->generation; }

static void note_blocker(ml_router *router, ml_tile tile, ml_router_change change) {
    if (ml_router_terrain(router, tile) == ML_TERRAIN_VOID) return;
    change.point = ml_graph_point(&router->graph, tile);
    ML_PUSH(router->pending, change);
}

void ml_router_block(ml_router *router, ml_tile tile, ml_team team) {
    note_blocker(router, tile, (ml_router_change){.kind = ML_CHANGE_BLOCK, .owner = team});
}

void ml_router_unblock(ml_router *router, ml_tile tile) {
    note_blocker(router, tile, (ml_router_change){.kind = ML_CHANGE_UNBLOCK});
}

void ml_router_set_terrain(ml_router *router, ml_tile tile, uint8_t terrain) {
    if (terrain == ML_TERRAIN_VOID || terrain >= router->generation->terrain_count) return;
    note_blocker(router, tile, (ml_router_change){.kind = ML_CHANGE_TERRAIN, .terrain = terrain});
}

void ml_router_set_passage(ml_router *router, const ml_map_object *passage, bool closed,
                           ml_team team) {
    for (const ml_span *span = passage->spans; span < passage->spans + passage->span_count; span++)
        for (ml_tile tile = {span->x, span->y}; tile.x < span->x + span->length; tile.x++) {
            if (closed)
                ml_router_block(router, tile, team);
            else
                ml_router_unblock(router, tile);
        }
}

void ml_router_close_passages(ml_router *router, const ml_map *map) {
    for (int32_t i = 0; i < map->object_count; i++)
        if (map->objects[i].closed)
            ml_router_set_passage(router, &map->objects[i], true, map->objects[i].team);
}

void ml_router_allow(ml_router *router, ml_team mover, ml_team owner, bool allowed) {
    ml_router_change change = {
        .kind = allowed ? ML_CHANGE_ALLOW : ML_CHANGE_FORBID, .owner = owner, .mover = mover};
    ML_PUSH(router->pending, change);
}

static void change_tile(ml_router *router, ml_coord point, bool blocked, ml_team owner) {
    ml_blockers *blockers = &router->blockers;
    int32_t index = ml_graph_index(&router->graph, point);
    bool was_blocked = ml_blockers_at(blockers, index);
    ml_team old_owner = was_blocked ? ml_blockers_owner(blockers, index) : 0;
    if (blocked == was_blocked && owner == old_owner) return;
    if (was_blocked) ml_blockers_remove(blockers, index);
    if (blocked) ml_blockers_put(blockers, index, owner);
    if (!router->graph.terrain[index]) return;
    if (was_blocked) ml_cells_mark(&router->cells, point, old_owner, false);
    if (blocked) ml_cells_mark(&router->cells, point, owner, true);
    if (router->bitmaps) ml_bitmaps_mark(router->bitmaps, point, blocked);
    ml_closed_passes_note(&router->passes, &router->graph, point);
}

static bool change_terrain(ml_router *router, const ml_router_change *change) {
    const ml_grid *grid = router->generation;
    ml_tile tile = ml_graph_tile(&router->graph, change->point);
    if (ml_router_terrain(router, tile) == change->terrain) return false;
    if (!router->present) {
        router->present = ml_copy(grid, sizeof *grid);
        router->present->tiles = ml_copy(grid->tiles, (size_t)grid->width * grid->height);
        router->graph.grid = router->present;
    }
    router->present->tiles[tile.y * grid->width + tile.x] = change->terrain;
    return true;
}

static void rebuild(ml_router *router) {
    double costs[ML_MAX_TERRAINS];
    memcpy(costs, router->graph.cost, sizeof costs);
    free_tables(router);
    ml_graph_init(&router->graph, router->present, costs, NULL);
    prepare(router);
    router->built = false;
    const ml_idmap *owners = &router->blockers.owners;
    for (const ml_idmap_slot *slot = owners->slots; slot < owners->slots + owners->capacity;
         slot++) {
        if (!slot->key || !router->graph.terrain[slot->key]) continue;
        ml_coord point = ml_graph_point_at(&router->graph, (int32_t)slot->key);
        ml_cells_mark(&router->cells, point, slot->value, true);
        if (router->bitmaps) ml_bitmaps_mark(router->bitmaps, point, true);
    }
}

static void apply(ml_router *router, const ml_router_change *change) {
    if (change->kind == ML_CHANGE_TERRAIN) return;
    if (change->kind == ML_CHANGE_BLOCK || change->kind == ML_CHANGE_UNBLOCK)
        change_tile(router, change->point, change->kind == ML_CHANGE_BLOCK, change->owner);
    else if (ml_blockers_allow(&router->blockers, change->mover, change->owner,
                               change->kind == ML_CHANGE_ALLOW))
        router->revision++;
}

void ml_router_commit(ml_router *router) {
    bool changed = false;
    for (size_t i = 0; i < router->pending.count; i++)
        if (router->pending.items[i].kind == ML_CHANGE_TERRAIN)
            changed |= change_terrain(router, &router->pending.items[i]);
    if (changed) rebuild(router);
    for (size_t i = 0; i < router->pending.count; i++) apply(router, &router->pending.items[i]);
    free(router->pending.items);
    memset(&router->pending, 0, sizeof router->pending);
    if (router->built && !router->cells.changed.count) return;
    router->built = true;
    router->revision++;
    ml_components_update(&router->components);
    ml_closed_passes_update(&router->passes, &router->graph, &router->blockers);
    if (router->overlay) ml_overlay_update(router->overlay);
    ml_cells_forget_changes(&router->cells);
}

bool ml_router_wants_rebuild(const ml_router *router) {
    (void)router; /* its tables are always those of the present terrain */
    return false;
}

uint8_t ml_router_terrain(const ml_router *router, ml_tile tile) {
    const ml_grid *grid = router->graph.grid;
    return ml_grid_contains(grid, tile) ? grid->tiles[tile.y * grid->width + tile.x]
                                        : ML_TERRAIN_VOID;
}

double ml_router_cost(const ml_router *router, ml_tile tile) {
    return router->graph.cost[ml_router_terrain(router, tile)];
}

bool ml_router_passable(const ml_router *router, ml_tile tile, ml_team team) {
    if (!ml_grid_contains(router->graph.grid, tile)) return false;
    ml_agent agent = ml_agent_of(&router->graph, &router->blockers, team);
    return ml_agent_enters(&agent, ml_graph_point(&router->graph, tile));
}
