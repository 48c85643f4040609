#include "path/router.h"

#include <math.h>

#include "base/memory.h"
#include "marchland/path_tools.h"
#include "path/algorithms.h"
#include "path/released_routes.h"

/* Limits on the size of a map, in tiles, beyond which a table would take too much memory. */
enum { MAX_TILES_WITH_LEGS = 2100 * 2100, MAX_TILES_WITH_LANDMARKS = 4200 * 4200 };
/* Up to this many open tiles, jump point search is quick enough for AUTO to need no overlay. */
enum { MAX_TILES_FOR_JUMPS_ALONE = 1024 * 1024 };
/* A map this small may be one of a thousand instances, and AUTO seldom uses its overlay. */
enum { MAX_TILES_WITH_DERIVED_LEGS = 80 * 80 };
/* With more changes than this in a commit, checking every pass is quicker than finding which. */
enum { MANY_CHANGES = 4096 };
/* A new generation pays on a map with this many open tiles, once cheaper ones might save as much as
 * STALE_SAVINGS of its cheapest, or once one in STALE_SHARE has changed. */
enum { MIN_TILES_TO_REBUILD = 128 * 128, STALE_SAVINGS = 128, STALE_SHARE = 256 };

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
    /* Once accepted it stays so, and runs as A* if terrain makes the map uneven. */
    bool accepted = router->bitmaps || (router->tables && router->options.algo == ML_ALGO_JPS);
    return algo != ML_ALGO_JPS || accepted || jps_serves(&router->graph, why);
}

static ml_tables_wanted tables_for(const ml_router *router) {
    const ml_graph *graph = &router->graph;
    ml_algo algo = router->options.algo;
    int32_t tiles = graph->grid->width * graph->grid->height;
    ml_tables_wanted wanted = {.bitmaps = jps_serves(graph, NULL),
                               .portable = router->options.portable};
    if (algo >= ML_ALGO_ASTAR || ml_router_is_small(router)) return wanted;
    wanted.landmarks = tiles <= MAX_TILES_WITH_LANDMARKS;
    bool jumps_alone = wanted.bitmaps && graph->open_tiles <= MAX_TILES_FOR_JUMPS_ALONE;
    wanted.overlay = router->cells.weights.generation.usable &&
                     (algo == ML_ALGO_FAST || (algo == ML_ALGO_AUTO && !jumps_alone));
    if (!wanted.overlay || tiles > MAX_TILES_WITH_LEGS) return wanted;
    bool derives = algo == ML_ALGO_AUTO && tiles <= MAX_TILES_WITH_DERIVED_LEGS;
    wanted.leg_policy = derives ? ML_LEGS_DERIVED : ML_LEGS_STORED;
    return wanted;
}

static void prepare(ml_router *router) {
    ml_graph *graph = &router->graph;
    ml_cell_grid *cells = &router->cells;
    ml_cells_init(cells, graph, router->options.portable);
    ml_tables_wanted wanted = tables_for(router);
    router->tables = ml_tables_acquire(graph, wanted, router->cache);
    const ml_table_sections *shared = &router->tables->sections;
    graph->generation = graph->terrain = shared->terrain.data;
    ml_cells_share(cells, shared->slots, shared->cells);
    if (!shared->components.local.size) ml_cells_change_all(cells);
    ml_components_init(&router->components, cells, &shared->components);
    if (wanted.bitmaps) router->bitmaps = ml_bitmaps_new(graph, shared->bitmaps);
    router->hierarchy = ml_hierarchy_of(graph, shared->bitmaps, shared->hierarchy);
    router->landmarks = router->tables->landmarks;
    if (wanted.overlay)
        router->overlay =
            ml_overlay_new(cells, router->landmarks, wanted.leg_policy, &shared->overlay);
    if (!router->landmarks) return;
    ml_closed_passes_init(&router->passes, &router->landmarks->rooms, shared->door_states);
    ml_shortcuts_init(&router->shortcuts, cells, router->landmarks, wanted.overlay);
    router->shortcut_graph.complete = true;
}

void ml_router_drop_hierarchy(ml_router *router) { router->hierarchy.nodes = NULL; }

ml_router *ml_router_new(const ml_grid *grid, const ml_router_options *options, ml_error *error) {
    return ml_router_new_cached(grid, options, NULL, error);
}

ml_router *ml_router_new_cached(const ml_grid *grid, const ml_router_options *options,
                                const char *folder, ml_error *error) {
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
    if (folder) router->cache = ml_strdup(folder);
    ml_blockers_init(&router->blockers, &router->graph);
    prepare(router);
    return router;
}

static void free_generation(ml_router *router) {
    ml_shortcut_graph_free(&router->shortcut_graph);
    ml_shortcuts_free(&router->shortcuts);
    ml_closed_passes_free(&router->passes);
    ml_overlay_free(router->overlay);
    ml_bitmaps_free(router->bitmaps);
    ml_components_free(&router->components);
    ml_cells_free(&router->cells);
    ml_graph_free(&router->graph);
    ml_tables_release(router->tables);
    ml_grid_free(router->own_grid);
}

void ml_router_free(ml_router *router) {
    if (!router) return;
    free_generation(router);
    ml_blockers_free(&router->blockers);
    free(router->cache);
    free(router->pending.items);
    free(router);
}

const ml_grid *ml_router_grid(const ml_router *router) { return router->graph.grid; }

static void note_tile(ml_router *router, ml_tile tile, ml_router_change change) {
    const ml_grid *grid = router->graph.grid;
    if (ml_grid_terrain(grid, tile) == &grid->terrains[ML_TERRAIN_VOID]) return;
    change.point = ml_graph_point(&router->graph, tile);
    ML_PUSH(router->pending, change);
}

void ml_router_block(ml_router *router, ml_tile tile, ml_team team) {
    note_tile(router, tile, (ml_router_change){.kind = ML_CHANGE_BLOCK, .owner = team});
}

void ml_router_unblock(ml_router *router, ml_tile tile) {
    note_tile(router, tile, (ml_router_change){.kind = ML_CHANGE_UNBLOCK});
}

void ml_router_set_terrain(ml_router *router, ml_tile tile, uint8_t terrain) {
    if (terrain == ML_TERRAIN_VOID || terrain >= router->graph.grid->terrain_count) return;
    note_tile(router, tile, (ml_router_change){.kind = ML_CHANGE_TERRAIN, .terrain = terrain});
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

/* Cells and bitmaps mark blockers on open tiles only. */
static void mark_blocker(ml_router *router, ml_coord point, ml_team owner, bool blocked) {
    if (!router->graph.terrain[ml_graph_index(&router->graph, point)]) return;
    ml_cells_mark(&router->cells, point, owner, blocked);
    if (router->bitmaps) ml_bitmaps_mark(router->bitmaps, point, true, blocked);
    ml_closed_passes_note(&router->passes, &router->graph, point);
}

static void change_blocker(ml_router *router, ml_coord point, bool blocked, ml_team owner) {
    ml_blockers *blockers = &router->blockers;
    int32_t index = ml_graph_index(&router->graph, point);
    bool was_blocked = ml_blockers_at(blockers, index);
    ml_team old_owner = was_blocked ? ml_blockers_owner(blockers, index) : 0;
    if (blocked == was_blocked && owner == old_owner) return;
    if (was_blocked) {
        ml_blockers_remove(blockers, index);
        mark_blocker(router, point, old_owner, false);
    }
    if (blocked) {
        ml_blockers_put(blockers, index, owner);
        mark_blocker(router, point, owner, true);
    }
}

static void change_terrain(ml_router *router, ml_coord point, uint8_t terrain) {
    ml_graph *graph = &router->graph;
    if (ml_graph_tile_terrain(graph, ml_graph_tile(graph, point)) == terrain) return;
    int32_t index = ml_graph_index(graph, point);
    uint8_t old = graph->terrain[index];
    ml_graph_set_terrain(graph, point, terrain);
    uint8_t now = graph->terrain[index];
    if (old == now) return;
    bool blocked = ml_blockers_at(&router->blockers, index);
    ml_team owner = ml_blockers_owner(&router->blockers, index);
    if (blocked && !now) ml_cells_mark(&router->cells, point, owner, false);
    ml_cells_set_terrain(&router->cells, point, old, now);
    if (blocked && !old) ml_cells_mark(&router->cells, point, owner, true);
    if (router->bitmaps) ml_bitmaps_mark(router->bitmaps, point, now, blocked);
    if (!old || !now) ml_closed_passes_note_terrain(&router->passes, graph, point);
    if (router->landmarks) ml_shortcuts_note(&router->shortcuts, point, old);
}

static void apply(ml_router *router, const ml_router_change *change) {
    if (change->kind == ML_CHANGE_TERRAIN)
        change_terrain(router, change->point, change->terrain);
    else if (change->kind == ML_CHANGE_BLOCK || change->kind == ML_CHANGE_UNBLOCK)
        change_blocker(router, change->point, change->kind == ML_CHANGE_BLOCK, change->owner);
    else if (ml_blockers_allow(&router->blockers, change->mover, change->owner,
                               change->kind == ML_CHANGE_ALLOW))
        router->revision++;
}

static void update_terrain(ml_router *router) {
    ml_graph_update(&router->graph);
    ml_weights_update(&router->cells.weights, &router->graph);
    if (!router->landmarks) return;
    if (ml_shortcuts_update(&router->shortcuts) ||
        router->shortcut_graph.cheapest_cost != router->graph.cheapest_cost)
        ml_shortcut_graph_build(&router->shortcut_graph, &router->shortcuts);
}

/* Reading a few cells of a mapped overlay would make all of it resident. So a router that is about
 * to replace most of them replaces the rest too. */
static void leave_mapped_overlay(ml_router *router) {
    size_t slots = router->tables->sections.cells.size / sizeof(ml_cell);
    if (router->tables->mapped && router->overlay && router->cells.changed.count > slots / 4 * 3)
        ml_cells_change_all(&router->cells);
}

void ml_router_commit(ml_router *router) {
    bool terrain = false;
    router->passes.all_stale |= router->pending.count > MANY_CHANGES;
    for (size_t i = 0; i < router->pending.count; i++) {
        apply(router, &router->pending.items[i]);
        terrain |= router->pending.items[i].kind == ML_CHANGE_TERRAIN;
    }
    free(router->pending.items);
    memset(&router->pending, 0, sizeof router->pending);
    if (router->built && !router->cells.changed.count) return;
    leave_mapped_overlay(router);
    router->built = true;
    router->revision++;
    if (terrain) update_terrain(router);
    ml_components_update(&router->components);
    ml_closed_passes_update(&router->passes, &router->graph, &router->blockers);
    if (router->overlay) ml_overlay_update(router->overlay);
    ml_cells_forget_changes(&router->cells);
}

static bool lost_a_method(const ml_router *router) {
    const ml_weights *weights = &router->cells.weights;
    return weights->present.exact != weights->generation.exact ||
           (router->overlay && !weights->present.usable) ||
           (router->bitmaps && !ml_router_can_jump(router));
}

bool ml_router_wants_rebuild(const ml_router *router) {
    const ml_graph *graph = &router->graph;
    const ml_weights *weights = &router->cells.weights;
    if (router->options.algo >= ML_ALGO_ASTAR) return false;
    if (graph->open_tiles + graph->repriced < MIN_TILES_TO_REBUILD) return false;
    if (lost_a_method(router)) return true;
    if (graph->repriced > ML_MAX(graph->open_tiles, MIN_TILES_TO_REBUILD) / STALE_SHARE)
        return true;
    return router->landmarks &&
           (!router->shortcut_graph.complete ||
            router->shortcuts.openings.count > ML_MAX_OPENING_SEARCH ||
            (double)router->shortcuts.all_savings >
                ml_landmarks_units(router->landmarks, weights, STALE_SAVINGS * weights->unit_cost));
}

void ml_router_rebuild(ml_router *router) {
    ml_router_commit(router);
    if (!router->graph.changes.count) return;
    ml_grid *grid = ml_graph_present_grid(&router->graph);
    ml_router old = *router;
    free_generation(router);
    *router = (ml_router){.options = old.options,
                          .cache = old.cache,
                          .own_grid = grid,
                          .blockers = old.blockers,
                          .revision = old.revision};
    ml_graph_init(&router->graph, grid, old.graph.cost, NULL);
    prepare(router);
    router->passes.all_stale = true;
    const ml_idmap *owners = &router->blockers.owners;
    for (size_t i = 0; i < owners->capacity; i++)
        if (owners->slots[i].key)
            mark_blocker(router, ml_graph_point_at(&router->graph, (int32_t)owners->slots[i].key),
                         owners->slots[i].value, true);
    ml_router_commit(router);
}

uint8_t ml_router_terrain(const ml_router *router, ml_tile tile) {
    return ml_graph_tile_terrain(&router->graph, tile);
}

double ml_router_cost(const ml_router *router, ml_tile tile) {
    return router->graph.cost[ml_router_terrain(router, tile)];
}

bool ml_router_passable(const ml_router *router, ml_tile tile, ml_team team) {
    if (!ml_grid_contains(router->graph.grid, tile)) return false;
    ml_agent agent = ml_agent_of(&router->graph, &router->blockers, team);
    return ml_agent_enters(&agent, ml_graph_point(&router->graph, tile));
}
