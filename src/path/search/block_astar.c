/* Block A*: A* over whole cells. Expanding a cell sweeps it from all of its border tiles at once,
 * and passes what improved to its neighbours. The sweep takes the place of a table of distances, so
 * nothing needs upkeep, and allies and clearances cost nothing more.
 *
 * Given a draft route from HPA*, it looks only for a route that the draft exceeds by more than a
 * tenth. The heuristic mostly rules that out at once. */
#include "path/search/searcher.h"

typedef struct {
    ml_striped distances;
    ml_lanes borders[ML_SIDES]; /* the best known on either side of the border */
    ml_lanes bounds[ML_SIDES];  /* from there to the goal */
    uint32_t fresh[ML_SIDES];   /* the lanes of `borders` that are not yet in `distances` */
    uint32_t bounded;           /* a bit for each side whose bounds are known */
    uint32_t priority;          /* in the open list, or ML_FAR */
    uint32_t cheapest;          /* of the fresh offers: its cost times 32, plus its row */
    bool swept;
} block;

static block *block_of(ml_searcher *searcher, int32_t number) {
    block *cell = searcher->blocks.of[number];
    if (cell) return cell;
    cell = ml_cell_frontier_add(&searcher->blocks, number);
    memset(cell->borders, 0xff, sizeof cell->borders);
    memset(cell->fresh, 0, sizeof cell->fresh);
    cell->bounded = 0;
    cell->priority = ML_FAR;
    cell->cheapest = UINT32_MAX;
    cell->swept = false;
    return cell;
}

static const ml_alt_table *alt_of(const ml_router *router, int32_t number, int side) {
    static const ml_alt_table no_tiles;
    int32_t holder = side & 1 ? router->cells.headers[number].neighbours[side] : number;
    int32_t slot = router->cells.slots[holder];
    const ml_alt_borders *borders = router->tables->sections.borders.data;
    return slot == ML_NO_SLOT ? &no_tiles
           : side < ML_LEFT   ? &borders[slot].top
                              : &borders[slot].left;
}

static void find_bounds(ml_searcher *searcher, int32_t number, int side, ml_lanes *bounds) {
    const ml_cell_grid *cells = &searcher->router->cells;
    const ml_heuristic *heuristic = &searcher->heuristic;
    if (heuristic->landmarks) {
        const ml_alt_table *alt = alt_of(searcher->router, number, side);
        uint32_t scale = (uint32_t)cells->weights.scale << 16;
        searcher->landmarks = cells->kernels->estimate(bounds, alt, &heuristic->target,
                                                       (ml_alt_scales){scale, scale});
        if (!heuristic->has_shortcuts) return;
        ml_heuristic_adjust(heuristic, (ml_cell_tiles){alt, cells->headers[number].corner, scale},
                            bounds);
    } else {
        *bounds = (ml_lanes){{0}};
    }
    for (int lane = 0; lane < ML_LANES; lane++) {
        ml_coord point = ml_cell_point(&cells->headers[number], ml_side_spot(side, lane));
        uint32_t weight = ml_heuristic_line_weight(heuristic, cells, point);
        bounds->at[lane] = (uint16_t)ML_MAX(bounds->at[lane], ML_MIN(weight, ML_FAR));
    }
}

/* Copies what neighbours have offered into the distances, and returns the rows that it touched. */
static uint32_t take_offers(const ml_sweeps *sweeps, block *cell) {
    uint32_t *fresh = cell->fresh;
    uint32_t rows = fresh[ML_LEFT] | fresh[ML_RIGHT] | (fresh[ML_TOP] != 0) |
                    (uint32_t)(fresh[ML_BOTTOM] != 0) << ML_CELL_PITCH;
    for (int side = 0; side < ML_SIDES; side++)
        if (fresh[side]) sweeps->lower_side(&cell->distances, side, &cell->borders[side]);
    memset(cell->fresh, 0, sizeof cell->fresh);
    return rows;
}

/* A sweep is quickest when it begins at the row of its cheapest offer. */
static void note_cheapest(const ml_kernels *kernels, block *cell, int side, const ml_lanes *offers,
                          uint32_t lanes) {
    static const ml_lanes none;
    uint32_t least = kernels->least(offers, &none, lanes), lane = least % ML_LANES;
    uint32_t offer = least - lane + (uint32_t)ml_side_spot(side, (int)lane) / ML_LANES;
    cell->cheapest = ML_MIN(cell->cheapest, offer);
}

static void offer_side(ml_searcher *searcher, int32_t number, block *cell, int side,
                       const ml_lanes *found) {
    const ml_cell_grid *cells = &searcher->router->cells;
    uint32_t improved = cells->kernels->lower(&cell->borders[side], found, 0, UINT32_MAX);
    if (!improved) return;
    if (!(cell->bounded >> side & 1)) find_bounds(searcher, number, side, &cell->bounds[side]);
    cell->bounded |= 1U << side;
    uint32_t best = cells->kernels->least(found, &cell->bounds[side], improved);
    uint32_t priority = best / ML_LANES;
    if (priority >= searcher->best) return;
    int32_t neighbour = cells->headers[number].neighbours[side];
    block *next = block_of(searcher, neighbour);
    next->bounds[side ^ 1] = cell->bounds[side];
    next->bounded |= 1U << (side ^ 1);
    next->fresh[side ^ 1] |= cells->kernels->lower(&next->borders[side ^ 1], found, 0, improved);
    note_cheapest(cells->kernels, next, side ^ 1, found, improved);
    if (priority >= next->priority) return;
    next->priority = priority;
    uint16_t remaining = cell->bounds[side].at[best % ML_LANES];
    ml_cell_heap_add(&searcher->blocks.open, ml_cell_entry_of(priority, remaining, neighbour));
}

static void prefetch_bounds(const ml_searcher *searcher, int32_t number, uint32_t sides) {
    const ml_router *router = searcher->router;
    for (; searcher->heuristic.landmarks && sides; sides &= sides - 1) {
        int side = __builtin_ctz(sides);
        if (router->cells.headers[number].neighbours[side] != ML_NO_CELL)
            ml_alt_prefetch(alt_of(router, number, side), searcher->landmarks);
    }
}

/* The best of the open list is likely to come next, and can load while this cell is swept. */
static void prefetch_next(const ml_searcher *searcher) {
    if (!searcher->blocks.open.count) return;
    int32_t number = ml_entry_cell(searcher->blocks.open.items[0]);
    const block *next = searcher->blocks.of[number];
    ml_prefetch(ml_cell_at(&searcher->router->cells, number), sizeof(ml_cell));
    ml_prefetch(next->fresh, 1);
}

/* `start` is the spot where the route begins, or -1 if that is in another cell. */
static void sweep_cell(ml_searcher *searcher, int32_t number, int start) {
    const ml_cell_grid *cells = &searcher->router->cells;
    ml_striped *costs = &searcher->scratch->costs;
    block *cell = block_of(searcher, number);
    ml_prefetch(ml_cell_at(cells, number), sizeof(ml_cell));
    if (!cell->swept) memset(&cell->distances, 0xff, sizeof cell->distances);
    cell->priority = ML_FAR;
    uint32_t seeded = take_offers(cells->kernels->sweeps, cell);
    if (start >= 0) {
        cell->distances.places[ml_striped_place(start)] = 0;
        seeded |= UINT32_C(1) << (start >> 5);
    }
    ml_cells_load_costs(cells, number, &searcher->agent, costs);
    if (!cell->swept) prefetch_bounds(searcher, number, cell->bounded ^ ((1 << ML_SIDES) - 1));
    cell->swept = true;
    prefetch_next(searcher);
    cells->kernels->sweeps->sweep(&cell->distances, costs, searcher->graph->shape, seeded,
                                  (int)(cell->cheapest % ML_LANES));
    cell->cheapest = UINT32_MAX;
    if (number == ml_cells_home(cells, searcher->to)) {
        int goal = ml_cell_spot(&cells->headers[number], searcher->to);
        searcher->best = ML_MIN(searcher->best, ml_striped_at(&cell->distances, goal));
    }
    ml_lanes sides[ML_SIDES];
    cells->kernels->sweeps->read_sides(sides, &cell->distances);
    for (int side = 0; side < ML_SIDES; side++)
        offer_side(searcher, number, cell, side, &sides[side]);
    searcher->work += ML_SWEEP_WORK;
}

/* The weight that a route must be under. */
static ml_fixed ceiling(const ml_searcher *searcher) {
    return searcher->route.count ? ML_MIN((searcher->weight * 10 + 10) / 11, ML_FAR) : ML_FAR;
}

static bool draft_suffices(const ml_searcher *searcher) {
    return searcher->route.count && ml_heuristic_bound(&searcher->heuristic, searcher->from) *
                                            ml_weights_unit(&searcher->router->cells.weights) >=
                                        ceiling(searcher) * searcher->graph->unit;
}

static void begin(ml_searcher *searcher) {
    const ml_cell_grid *cells = &searcher->router->cells;
    int32_t home = ml_cells_home(cells, searcher->from);
    ml_searcher_init_heuristic(searcher, ML_BOUNDS_STRICT);
    ml_searcher_scratch(searcher);
    ml_cell_frontier_reset(&searcher->blocks, cells, sizeof(block));
    searcher->best = ceiling(searcher);
    if (draft_suffices(searcher)) return;
    sweep_cell(searcher, home, ml_cell_spot(&cells->headers[home], searcher->from));
}

/* Goes back through one of the cells that share a point: the one that gave it its distance. */
static ml_coord trace_cell(ml_searcher *searcher, ml_coord point, int32_t *last,
                           uint16_t *distance) {
    const ml_cell_grid *cells = &searcher->router->cells;
    ml_striped *costs = &searcher->scratch->costs;
    int32_t numbers[4];
    for (int i = ml_cells_sharing(cells, point, numbers); i--;) {
        const block *cell = searcher->blocks.of[numbers[i]];
        const ml_cell_header *header = &cells->headers[numbers[i]];
        if (numbers[i] == *last || !cell || !cell->swept) continue;
        if (ml_striped_at(&cell->distances, ml_cell_spot(header, point)) != *distance) continue;
        ml_prefetch(ml_cell_at(cells, numbers[i]), sizeof(ml_cell));
        ml_cells_load_costs(cells, numbers[i], &searcher->agent, costs);
        ml_coord end =
            ml_cells_descend(cells, numbers[i], costs, &cell->distances, point, &searcher->route);
        if (ml_coord_equal(end, point)) continue;
        *last = numbers[i];
        *distance = ml_striped_at(&cell->distances, ml_cell_spot(header, end));
        return end;
    }
    abort(); /* every distance but the start's came from a neighbour */
}

static void trace(ml_searcher *searcher) {
    int32_t last = ML_NO_CELL;
    uint16_t distance = (uint16_t)searcher->best;
    searcher->route.count = 0;
    ML_PUSH(searcher->route, searcher->to);
    for (ml_coord at = searcher->to; distance;) at = trace_cell(searcher, at, &last, &distance);
    searcher->weight = searcher->best;
}

/* A route whose weight reaches ML_FAR is not seen, and is left to A*. */
static ml_method_status step(ml_searcher *searcher) {
    ml_cell_heap *open = &searcher->blocks.open;
    while (open->count && ml_entry_priority(open->items[0]) < searcher->best) {
        ml_cell_entry entry = ml_cell_heap_pop(open);
        const block *cell = searcher->blocks.of[ml_entry_cell(entry)];
        if (cell->priority != ml_entry_priority(entry)) continue;
        sweep_cell(searcher, ml_entry_cell(entry), -1);
        return ML_METHOD_RUNNING;
    }
    if (searcher->best == ceiling(searcher))
        return searcher->route.count ? ML_METHOD_FOUND : ML_METHOD_FAILED;
    trace(searcher);
    return ML_METHOD_FOUND;
}

const ml_method ml_method_block_astar = {begin, step};

void ml_block_astar_visited(const ml_searcher *searcher, ml_tile_visitor *report, void *context) {
    for (size_t i = 0; i < searcher->blocks.entered.count; i++) {
        int32_t number = searcher->blocks.entered.items[i];
        const block *cell = searcher->blocks.of[number];
        if (cell->swept)
            ml_cells_visit(&searcher->router->cells, number, &cell->distances, report, context);
    }
}
