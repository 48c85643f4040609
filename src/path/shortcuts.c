#include "path/shortcuts.h"

#include <math.h>

enum { END_RADIUS = 4, MAX_OPENING_ENDS = 32 };
/* A road must save this many of the cheapest tiles. Any ends past two are this far from the rest.
 */
enum { MIN_ROAD_SAVING = 6, ROAD_END_STEPS = 18, MAX_ROAD_ENDS = 4 };

typedef ML_VEC(int32_t) indexes;

void ml_shortcuts_init(ml_shortcuts *all, const ml_cell_grid *cells, const ml_landmarks *landmarks,
                       bool finds_roads) {
    *all = (ml_shortcuts){.cells = cells,
                          .landmarks = landmarks,
                          .finds_roads = finds_roads,
                          .savings = ml_alloc((size_t)cells->count, sizeof *all->savings)};
}

void ml_shortcuts_free(ml_shortcuts *all) {
    for (size_t i = 0; i < all->items.count; i++) free(all->items.items[i].ends.items);
    free(all->items.items);
    free(all->savings);
    free(all->toggled.items);
    ml_idmap_free(&all->openings);
    ml_idmap_free(&all->dents);
    ml_idmap_free(&all->repriced_cells);
}

static void add_saving(ml_shortcuts *all, int32_t cell, int64_t saving) {
    all->savings[cell] += saving;
    all->all_savings += saving;
}

/* The most that a step into a tile saves by its having this terrain, rounded up. */
static int64_t tile_saving(const ml_shortcuts *all, int32_t index, uint8_t terrain) {
    const ml_graph *graph = all->cells->graph;
    double saving = graph->cost[graph->generation[index]] - graph->cost[terrain];
    if (!terrain || saving <= 0) return 0;
    if (graph->shape == ML_SHAPE_SQUARE8) saving *= ML_SQRT2;
    saving = ml_landmarks_units(all->landmarks, &all->cells->weights, saving);
    return (int64_t)fmax(1, fmin(ceil(saving), ML_FAR));
}

void ml_shortcuts_note(ml_shortcuts *all, ml_coord point, uint8_t old) {
    const ml_graph *graph = all->cells->graph;
    int32_t index = ml_graph_index(graph, point), numbers[4];
    if (!graph->generation[index]) ML_PUSH(all->toggled, point);
    int64_t before = tile_saving(all, index, old),
            now = tile_saving(all, index, graph->terrain[index]);
    add_saving(all, ml_cells_home(all->cells, point), now - before);
    if (!all->finds_roads || !(before || now)) return;
    for (int i = ml_cells_sharing(all->cells, point, numbers); i--;)
        ml_idmap_put(&all->repriced_cells, (uint64_t)numbers[i] + 1);
}

int64_t ml_shortcuts_savings_near(const ml_shortcuts *all, ml_coord point, int32_t steps) {
    const ml_cell_grid *cells = all->cells;
    int32_t reach = steps + END_RADIUS;
    int32_t left = ML_MAX(0, point.q - reach) / ML_CELL_PITCH,
            right = ML_MIN((point.q + reach) / ML_CELL_PITCH, cells->across - 1);
    int32_t top = ML_MAX(0, point.r - reach) / ML_CELL_PITCH,
            bottom = ML_MIN((point.r + reach) / ML_CELL_PITCH, cells->down - 1);
    if ((right - left + 1) * (bottom - top + 1) == cells->count) return all->all_savings;
    int64_t savings = 0;
    for (int32_t row = top; row <= bottom; row++)
        for (int32_t column = left; column <= right; column++)
            savings += all->savings[row * cells->across + column];
    return savings;
}

static size_t place_of(const ml_shortcuts *all, uint64_t key) {
    size_t low = 0;
    for (size_t high = all->items.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (all->items.items[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add(ml_shortcuts *all, ml_shortcut shortcut) {
    size_t at = place_of(all, shortcut.key);
    ML_INSERT(all->items, at, shortcut);
}

/* Returns whether there were any. */
static bool remove_keys(ml_shortcuts *all, uint64_t first, uint64_t last) {
    size_t at = place_of(all, first), before = all->items.count;
    while (at < all->items.count && all->items.items[at].key <= last) {
        free(all->items.items[at].ends.items);
        ML_ERASE(all->items, at);
    }
    return all->items.count < before;
}

/* A route may gain the end's width by it, and a little more by rounding. */
static void add_dent(ml_shortcuts *all, uint64_t key, const ml_shortcut_end *end) {
    int32_t cell = ml_cells_home(all->cells, end->centre);
    uint32_t saving = end->width + 2U * all->landmarks->slack;
    *ml_idmap_put(&all->dents, key) = (uint64_t)cell << 32 | saving;
    add_saving(all, cell, saving);
}

static void remove_dent(ml_shortcuts *all, uint64_t key) {
    const uint64_t *dent = ml_idmap_find(&all->dents, key);
    if (!dent) return;
    add_saving(all, (int32_t)(*dent >> 32), -(int64_t)(uint32_t)*dent);
    ml_idmap_remove(&all->dents, key);
}

static ml_shortcut_end end_at(const ml_shortcuts *all, ml_coord point) {
    int32_t index = ml_graph_index(all->cells->graph, point);
    return (ml_shortcut_end){.most = ml_landmarks_at(all->landmarks, index),
                             .room = all->landmarks->rooms.of[index],
                             .centre = point};
}

/* Openings. Ground that has since been blocked still counts, so that only opening a tile, or
 * closing it again, can change one. */

static bool is_ground(const ml_graph *graph, int32_t index) {
    return graph->terrain[index] || graph->generation[index];
}

static bool may_step(const ml_graph *graph, int32_t index, int step) {
    ml_coord by = graph->steps[step];
    return is_ground(graph, index + graph->offsets[step]) &&
           (step < graph->side_count || (is_ground(graph, index + by.q * graph->q_stride) &&
                                         is_ground(graph, index + by.r * graph->r_stride)));
}

/* Tiles are of one end if the landmarks have them about as near as they look. */
static bool joins(const ml_shortcuts *all, const ml_shortcut_end *end, ml_coord point) {
    const ml_graph *graph = all->cells->graph;
    const ml_landmarks *landmarks = all->landmarks;
    int32_t index = ml_graph_index(graph, point), centre = ml_graph_index(graph, end->centre);
    if (landmarks->rooms.of[index] != end->room ||
        ml_graph_steps(graph, point, end->centre) > END_RADIUS)
        return false;
    int limit = END_RADIUS * (landmarks->own_costs[graph->generation[index]] +
                              landmarks->own_costs[graph->generation[centre]]);
    ml_alt_distances here = ml_landmarks_at(landmarks, index),
                     there = ml_landmarks_at(landmarks, centre);
    for (int slot = 0; slot < ML_LANDMARKS; slot++)
        if (abs(here.to[slot] - there.to[slot]) > limit) return false;
    return true;
}

/* `least` holds the end's lowest distances so far, without the tiles' own costs. */
static void widen(const ml_shortcuts *all, ml_shortcut_end *end, uint16_t *least, ml_coord point) {
    const ml_graph *graph = all->cells->graph;
    const ml_landmarks *landmarks = all->landmarks;
    int32_t index = ml_graph_index(graph, point);
    int32_t below = landmarks->own_costs[graph->generation[index]] + landmarks->slack;
    ml_alt_distances tile = ml_landmarks_at(landmarks, index);
    for (int slot = 0; slot < ML_LANDMARKS; slot++) {
        int32_t distance = tile.to[slot];
        uint16_t *most = &end->most.to[slot];
        *most = (uint16_t)ML_MAX(*most, ML_MIN(distance + landmarks->slack, ML_FAR));
        least[slot] = (uint16_t)ML_MIN(least[slot], ML_MAX(distance - below, 0));
        end->width = (uint16_t)ML_MAX(end->width, *most - least[slot]);
    }
    end->radius = (uint8_t)ML_MAX(end->radius, ml_graph_steps(graph, point, end->centre));
}

static int by_index(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

static void find_ends(const ml_shortcuts *all, ml_shortcut *opening, indexes *rim) {
    uint16_t least[MAX_OPENING_ENDS][ML_LANDMARKS];
    memset(least, 0xff, sizeof least);
    if (!rim->items) return;
    qsort(rim->items, rim->count, sizeof *rim->items, by_index);
    for (size_t i = 0; i < rim->count && !opening->crowded; i++) {
        if (i && rim->items[i] == rim->items[i - 1]) continue;
        ml_coord point = ml_graph_point_at(all->cells->graph, rim->items[i]);
        size_t at = 0;
        while (at < opening->ends.count && !joins(all, &opening->ends.items[at], point)) at++;
        opening->crowded = at == MAX_OPENING_ENDS;
        if (opening->crowded) break;
        if (at == opening->ends.count) ML_PUSH(opening->ends, end_at(all, point));
        widen(all, &opening->ends.items[at], least[at], point);
    }
}

/* Lists the roomless ground that is connected to a tile, and the tiles of rooms around it. */
static void flood(const ml_shortcuts *all, ml_idmap *seen, indexes *tiles, indexes *rim) {
    const ml_graph *graph = all->cells->graph;
    for (size_t i = 0; i < tiles->count; i++)
        for (int step = 0; step < graph->step_count; step++) {
            int32_t next = tiles->items[i] + graph->offsets[step];
            if (!may_step(graph, tiles->items[i], step)) continue;
            if (all->landmarks->rooms.of[next])
                ML_PUSH(*rim, next);
            else if (!(*ml_idmap_put(seen, (uint64_t)next))++)
                ML_PUSH(*tiles, next);
        }
}

/* Of the opened tiles; summed by terrain, so that their order cannot show in the rounding. */
static double mean_cost(const ml_graph *graph, const indexes *tiles) {
    uint32_t counts[ML_MAX_TERRAINS] = {0}, opened = 0;
    for (size_t i = 0; i < tiles->count; i++) {
        if (graph->generation[tiles->items[i]]) continue;
        counts[graph->terrain[tiles->items[i]]]++;
        opened++;
    }
    double sum = 0;
    for (int t = 0; t < graph->grid->terrain_count; t++) sum += counts[t] * graph->cost[t];
    return sum / opened;
}

/* Returns whether it added a shortcut. */
static bool find_opening(ml_shortcuts *all, ml_idmap *seen, int32_t first) {
    const ml_graph *graph = all->cells->graph;
    if (!is_ground(graph, first) || all->landmarks->rooms.of[first]) return false;
    if ((*ml_idmap_put(seen, (uint64_t)first))++) return false;
    indexes tiles = {0}, rim = {0};
    ML_PUSH(tiles, first);
    flood(all, seen, &tiles, &rim);
    bool opened = false;
    ml_shortcut opening = {.key = UINT64_MAX};
    for (size_t i = 0; i < tiles.count; i++) {
        opened |= !graph->generation[tiles.items[i]];
        opening.key = ML_MIN(opening.key, (uint64_t)tiles.items[i]);
    }
    for (size_t i = 0; i < tiles.count; i++) {
        if (opened)
            *ml_idmap_put(&all->openings, (uint64_t)tiles.items[i]) = opening.key;
        else
            ml_idmap_remove(&all->openings, (uint64_t)tiles.items[i]);
    }
    if (opened) {
        opening.mean_cost = mean_cost(graph, &tiles);
        find_ends(all, &opening, &rim);
    }
    if (opening.ends.count == 1) add_dent(all, opening.key, opening.ends.items);
    if (opening.ends.count > 1)
        add(all, opening);
    else
        free(opening.ends.items);
    free(tiles.items);
    free(rim.items);
    return opening.ends.count > 1;
}

/* Whatever touches a toggled tile is forgotten, and then found again. */
static bool update_openings(ml_shortcuts *all) {
    const ml_graph *graph = all->cells->graph;
    indexes around = {0};
    for (size_t i = 0; i < all->toggled.count; i++) {
        int32_t index = ml_graph_index(graph, all->toggled.items[i]);
        ML_PUSH(around, index);
        for (int step = 0; step < graph->step_count; step++)
            ML_PUSH(around, index + graph->offsets[step]);
    }
    bool changed = false;
    for (size_t i = 0; i < around.count; i++) {
        const uint64_t *key = ml_idmap_find(&all->openings, (uint64_t)around.items[i]);
        if (!key) continue;
        changed |= remove_keys(all, *key, *key);
        remove_dent(all, *key);
        ml_idmap_remove(&all->openings, (uint64_t)around.items[i]);
    }
    ml_idmap seen = {0};
    for (size_t i = 0; i < around.count; i++) changed |= find_opening(all, &seen, around.items[i]);
    ml_idmap_free(&seen);
    free(around.items);
    return changed;
}

/* Roads. */

typedef struct {
    ml_shortcuts *all;
    int32_t number;
    bool cheaper[ML_CELL_SPOTS]; /* and not yet in a road */
    ml_coords points;            /* of the road at hand */
} road_finder;

static uint64_t road_key(int32_t number, int spot) {
    return ((uint64_t)number + 1) << 32 | (uint32_t)spot;
}

/* The point that is furthest from its nearest end, and how far that is. */
static ml_coord furthest(const road_finder *work, const ml_shortcut *road, int32_t *most) {
    ml_coord best = work->points.items[0];
    *most = 0;
    for (size_t i = 0; i < work->points.count; i++) {
        int32_t steps = INT32_MAX;
        for (size_t end = 0; end < road->ends.count; end++)
            steps = ML_MIN(steps, ml_graph_steps(work->all->cells->graph, work->points.items[i],
                                                 road->ends.items[end].centre));
        if (steps <= *most) continue;
        *most = steps;
        best = work->points.items[i];
    }
    return best;
}

static void choose_road_ends(const road_finder *work, ml_shortcut *road) {
    int32_t steps;
    ML_PUSH(road->ends, end_at(work->all, work->points.items[0]));
    road->ends.items[0] = end_at(work->all, furthest(work, road, &steps));
    while (road->ends.count < MAX_ROAD_ENDS) {
        ml_coord next = furthest(work, road, &steps);
        if (steps < (road->ends.count > 1 ? ROAD_END_STEPS : 1)) return;
        ML_PUSH(road->ends, end_at(work->all, next));
    }
}

static void take_tile(road_finder *work, ml_coord point) {
    const ml_cell_header *header = &work->all->cells->headers[work->number];
    if ((uint32_t)((point.q - header->corner.q) | (point.r - header->corner.r)) >= ML_LANES) return;
    bool *cheaper = &work->cheaper[ml_cell_spot(header, point)];
    if (*cheaper) ML_PUSH(work->points, point);
    *cheaper = false;
}

static bool find_road(road_finder *work, int spot) {
    ml_shortcuts *all = work->all;
    const ml_graph *graph = all->cells->graph;
    ml_shortcut road = {.key = road_key(work->number, spot), .road = true};
    work->points.count = 0;
    take_tile(work, ml_cell_point(&all->cells->headers[work->number], spot));
    for (size_t i = 0; i < work->points.count; i++) {
        int32_t index = ml_graph_index(graph, work->points.items[i]);
        road.saving += tile_saving(all, index, graph->terrain[index]);
        road.mean_cost += graph->cost[graph->terrain[index]];
        for (int step = 0; step < graph->step_count; step++)
            take_tile(work, ml_coord_add(work->points.items[i], graph->steps[step]));
    }
    const ml_weights *weights = &all->cells->weights;
    double least =
        ml_landmarks_units(all->landmarks, weights, MIN_ROAD_SAVING * weights->unit_cost);
    if (work->points.count < 2 || (double)road.saving < least) return false;
    road.mean_cost /= (double)work->points.count;
    choose_road_ends(work, &road);
    add(all, road);
    return true;
}

static bool update_roads(ml_shortcuts *all, int32_t number) {
    const ml_graph *graph = all->cells->graph;
    const ml_cell *cell = ml_cell_at(all->cells, number);
    bool changed = remove_keys(all, road_key(number, 0), road_key(number, ML_CELL_SPOTS));
    road_finder work = {.all = all, .number = number};
    for (int spot = 0; spot < ML_CELL_SPOTS; spot++) {
        int32_t index = ml_graph_index(graph, ml_cell_point(&all->cells->headers[number], spot));
        work.cheaper[spot] =
            cell->weights[spot] &&
            graph->cost[graph->terrain[index]] < graph->cost[graph->generation[index]] &&
            all->landmarks->rooms.of[index];
    }
    for (int spot = 0; spot < ML_CELL_SPOTS; spot++)
        if (work.cheaper[spot]) changed |= find_road(&work, spot);
    free(work.points.items);
    return changed;
}

bool ml_shortcuts_update(ml_shortcuts *all) {
    bool changed = update_openings(all);
    const ml_idmap *repriced = &all->repriced_cells;
    for (size_t i = 0; i < repriced->capacity; i++)
        if (repriced->slots[i].key)
            changed |= update_roads(all, (int32_t)repriced->slots[i].key - 1);
    ml_idmap_free(&all->repriced_cells);
    all->toggled.count = 0;
    return changed;
}
