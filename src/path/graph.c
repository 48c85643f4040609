#include "path/graph.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

enum { MARGIN_LINES = 3, FIXED_BITS = 32 };

static void find_bounds(ml_graph *graph) {
    const ml_grid *grid = graph->grid;
    ml_axial low = {INT32_MAX, INT32_MAX}, high = {INT32_MIN, INT32_MIN};
    for (int corner = 0; corner < 4; corner++) {
        ml_tile tile = {corner & 1 ? grid->width - 1 : 0, corner & 2 ? grid->height - 1 : 0};
        ml_axial at = ml_layout_to_axial(grid->layout, tile);
        low = (ml_axial){ML_MIN(low.q, at.q), ML_MIN(low.r, at.r)};
        high = (ml_axial){ML_MAX(high.q, at.q), ML_MAX(high.r, at.r)};
    }
    graph->origin = (ml_axial){low.q - 1, low.r - 1};
    graph->columns = high.q - low.q + 3;
    graph->rows = high.r - low.r + 3;
}

/* Each row of the grid (or column, if columns are staggered) is contiguous, with a gap after it. */
static void choose_strides(ml_graph *graph) {
    const ml_grid *grid = graph->grid;
    bool columns = ml_layout_by_columns(grid->layout);
    int32_t stride = (columns ? grid->height : grid->width) + 3;
    bool diamonds = graph->shape != ML_SHAPE_HEX && grid->layout.stagger != ML_STAGGER_NONE;
    graph->q_stride = diamonds || columns ? stride : 1;
    graph->r_stride = diamonds ? stride - 1 : columns ? 1 : stride;
    graph->first_index = MARGIN_LINES * stride + graph->origin.q * graph->q_stride +
                         graph->origin.r * graph->r_stride;
    graph->size = (size_t)stride * ((columns ? grid->width : grid->height) + 2 * MARGIN_LINES);
}

static void choose_steps(ml_graph *graph) {
    static const ml_coord steps[8] = {{1, 0},  {-1, 0}, {0, 1}, {0, -1},
                                      {-1, 1}, {1, -1}, {1, 1}, {-1, -1}};
    graph->step_count = ml_layout_ring_size(graph->grid->layout, 1);
    graph->side_count = graph->shape == ML_SHAPE_HEX ? 6 : 4;
    memcpy(graph->steps, steps, sizeof steps);
    for (int i = 0; i < 8; i++) {
        ml_coord inside = {1, 1};
        graph->offsets[i] = steps[i].q * graph->q_stride + steps[i].r * graph->r_stride;
        graph->whole_steps[i] =
            ml_coord_whole(ml_coord_add(inside, steps[i])) - ml_coord_whole(inside);
    }
}

uint8_t *ml_graph_read_terrain(const ml_graph *graph) {
    const ml_grid *grid = graph->grid;
    bool columns = ml_layout_by_columns(grid->layout);
    int32_t lines = columns ? grid->width : grid->height;
    int32_t length = columns ? grid->height : grid->width;
    size_t pitch = columns ? (size_t)grid->width : 1;
    uint8_t *table = ml_huge_alloc(graph->size, 1);
    for (int32_t line = 0; line < lines; line++) {
        ml_tile first = columns ? (ml_tile){line, 0} : (ml_tile){0, line};
        const uint8_t *from = &grid->tiles[first.y * grid->width + first.x];
        uint8_t *to = &table[ml_graph_index(graph, ml_graph_point(graph, first))];
        for (int32_t i = 0; i < length; i++)
            if (graph->tiles_of[from[i * pitch]]) to[i] = from[i * pitch];
    }
    return table;
}

/* Neighbours are mostly alike, so it counts in four tables, whose additions can overlap. */
static void count_tiles(ml_graph *graph) {
    const ml_grid *grid = graph->grid;
    uint32_t counts[4][ML_MAX_TERRAINS] = {{0}};
    for (size_t i = 0; i < (size_t)grid->width * grid->height; i++) counts[i % 4][grid->tiles[i]]++;
    for (int t = 0; t < grid->terrain_count; t++) {
        if (graph->cost[t] == 0) continue;
        graph->tiles_of[t] = counts[0][t] + counts[1][t] + counts[2][t] + counts[3][t];
        graph->open_tiles += graph->tiles_of[t];
    }
}

void ml_graph_update(ml_graph *graph) {
    double dearest = 0;
    graph->cheapest_cost = INFINITY;
    for (int t = 0; t < graph->grid->terrain_count; t++) {
        if (!ml_graph_uses(graph, t)) continue;
        dearest = fmax(dearest, graph->cost[t]);
        graph->cheapest_cost = fmin(graph->cheapest_cost, graph->cost[t]);
    }
    int exponent;
    frexp(dearest, &exponent);
    graph->fixed_per_cost = ldexp(1, ML_MIN(FIXED_BITS - exponent, 1000));
    graph->cheapest[0] = graph->cheapest[1] = graph->unit = INT64_C(2) << FIXED_BITS;
    graph->dearest = 0;
    for (int t = 0; t < graph->grid->terrain_count; t++) {
        if (!ml_graph_uses(graph, t)) continue;
        double exact = fmax(1, graph->cost[t] * graph->fixed_per_cost);
        for (int diagonal = 0; diagonal < 2; diagonal++) {
            ml_fixed fixed = llround(diagonal ? exact * ML_SQRT2 : exact);
            graph->fixed[diagonal][t] = fixed;
            graph->cheapest[diagonal] = ML_MIN(graph->cheapest[diagonal], fixed);
        }
        graph->dearest = ML_MAX(graph->dearest, graph->fixed[0][t]);
        if (graph->tiles_of[t]) graph->unit = ML_MIN(graph->unit, graph->fixed[0][t]);
    }
}

bool ml_graph_init(ml_graph *graph, const ml_grid *grid, const double *costs, ml_error *error) {
    *graph = (ml_graph){.grid = grid, .shape = grid->layout.shape};
    for (int t = ML_TERRAIN_VOID + 1; t < grid->terrain_count; t++) {
        graph->cost[t] = costs ? costs[t] : grid->terrains[t].cost;
        if (!isfinite(graph->cost[t]) || graph->cost[t] < 0)
            return ml_fail(error, "terrain \"%s\" costs %g; a cost is above 0, or 0 to block",
                           grid->terrains[t].name, graph->cost[t]);
    }
    find_bounds(graph);
    choose_strides(graph);
    choose_steps(graph);
    count_tiles(graph);
    ml_graph_update(graph);
    return true;
}

void ml_graph_free(ml_graph *graph) {
    free(graph->own_terrain);
    ml_idmap_free(&graph->changes);
}

static uint8_t grid_terrain(const ml_grid *grid, ml_tile tile) {
    return grid->tiles[tile.y * grid->width + tile.x];
}

uint8_t ml_graph_tile_terrain(const ml_graph *graph, ml_tile tile) {
    if (!ml_grid_contains(graph->grid, tile)) return ML_TERRAIN_VOID;
    if (!graph->changes.count) return grid_terrain(graph->grid, tile);
    uint64_t index = (uint64_t)ml_graph_index(graph, ml_graph_point(graph, tile));
    const uint64_t *changed = ml_idmap_find(&graph->changes, index);
    return changed ? (uint8_t)*changed : grid_terrain(graph->grid, tile);
}

void ml_graph_set_terrain(ml_graph *graph, ml_coord point, uint8_t terrain) {
    uint64_t index = (uint64_t)ml_graph_index(graph, point);
    if (!graph->own_terrain)
        graph->terrain = graph->own_terrain =
            memcpy(ml_huge_alloc(graph->size, 1), graph->generation, graph->size);
    double first = graph->cost[graph->generation[index]];
    graph->repriced -= graph->cost[graph->terrain[index]] != first;
    graph->repriced += graph->cost[terrain] != first;
    graph->own_terrain[index] = graph->cost[terrain] > 0 ? terrain : ML_TERRAIN_VOID;
    const uint64_t *old = ml_idmap_find(&graph->changes, index);
    if (old) graph->changed_to[*old]--;
    if (terrain == grid_terrain(graph->grid, ml_graph_tile(graph, point))) {
        ml_idmap_remove(&graph->changes, index);
    } else {
        *ml_idmap_put(&graph->changes, index) = terrain;
        graph->changed_to[terrain]++;
    }
}

ml_grid *ml_graph_present_grid(const ml_graph *graph) {
    const ml_grid *old = graph->grid;
    ml_grid *grid = ml_grid_new(old->layout, old->width, old->height, NULL);
    memcpy(grid->tiles, old->tiles, (size_t)old->width * old->height);
    memcpy(grid->terrains, old->terrains, sizeof old->terrains);
    grid->terrain_count = old->terrain_count;
    for (size_t i = 0; i < graph->changes.capacity; i++) {
        ml_idmap_slot change = graph->changes.slots[i];
        if (!change.key) continue;
        ml_tile tile = ml_graph_tile(graph, ml_graph_point_at(graph, (int32_t)change.key));
        grid->tiles[tile.y * grid->width + tile.x] = (uint8_t)change.value;
    }
    return grid;
}

ml_coord ml_graph_point(const ml_graph *graph, ml_tile tile) {
    ml_axial at = ml_layout_to_axial(graph->grid->layout, tile);
    return (ml_coord){at.q - graph->origin.q, at.r - graph->origin.r};
}

ml_coord ml_graph_point_at(const ml_graph *graph, int32_t index) {
    bool columns = ml_layout_by_columns(graph->grid->layout);
    int32_t stride = ML_MAX(graph->q_stride, graph->r_stride);
    /* Where lines are staggered, each starts half a tile less than a stride after the last. */
    int32_t halves = 2 * stride - (graph->grid->layout.stagger != ML_STAGGER_NONE);
    int32_t line = 2 * (index - MARGIN_LINES * stride + 1) / halves;
    ml_tile first = columns ? (ml_tile){line, 0} : (ml_tile){0, line};
    int32_t along = index - ml_graph_index(graph, ml_graph_point(graph, first));
    return ml_graph_point(graph, columns ? (ml_tile){line, along} : (ml_tile){along, line});
}

ml_tile ml_graph_tile(const ml_graph *graph, ml_coord point) {
    return ml_layout_from_axial(graph->grid->layout, ml_coord_add(point, graph->origin));
}

/* Routes are long, so the common layouts do without a call for each tile. */
void ml_graph_tiles(const ml_graph *graph, const ml_coord *points, size_t count, ml_tile *tiles) {
    ml_layout layout = graph->grid->layout;
    ml_axial origin = graph->origin;
    bool hex = layout.shape == ML_SHAPE_HEX;
    if (ml_layout_by_columns(layout) || (!hex && layout.stagger != ML_STAGGER_NONE)) {
        for (size_t i = 0; i < count; i++) tiles[i] = ml_graph_tile(graph, points[count - 1 - i]);
        return;
    }
    int32_t even = layout.stagger == ML_STAGGER_EVEN_ROWS, drifts = hex ? -1 : 0;
    typedef int32_t two_points __attribute__((vector_size(2 * sizeof *points)));
    two_points shift = {origin.q, origin.r, origin.q, origin.r}, x_drifts = {drifts, 0, drifts, 0};
    size_t done = 0;
    for (; done + 2 <= count; done += 2) {
        two_points at;
        memcpy(&at, &points[count - 2 - done], sizeof at);
        at = (two_points){at[2], at[3], at[0], at[1]} + shift;
        at += ((two_points){at[1], at[1], at[3], at[3]} + even) >> 1 & x_drifts;
        memcpy(&tiles[done], &at, sizeof at);
    }
    if (done < count) tiles[done] = ml_graph_tile(graph, points[0]);
}

uint8_t ml_graph_terrain(const ml_graph *graph, ml_coord point) {
    if (!ml_grid_contains(graph->grid, ml_graph_tile(graph, point))) return ML_TERRAIN_VOID;
    return graph->terrain[ml_graph_index(graph, point)];
}
