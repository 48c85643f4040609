/* The exact overlay: A* over whole cells. Taking a cell from the open list sweeps it from all of
 * its border tiles at once, and passes what improved to its neighbours. Nothing is stored for any
 * team, so it needs no upkeep, and allies and clearings cost nothing more.
 *
 * Given a draft, it looks only for a route that the draft exceeds by more than a tenth. The bounds
 * mostly rule that out at once. */
#include "path/pages.h"
#include "path/search/searcher.h"

typedef struct {
    ml_field distances;
    ml_row borders[ML_SIDES]; /* the best known on either side of the border */
    ml_row bounds[ML_SIDES];  /* from there to the goal */
    uint32_t fresh[ML_SIDES]; /* the lanes of `borders` that are not yet in `distances` */
    uint32_t bounded;         /* a bit for each side whose bounds are known */
    uint32_t priority;        /* in the open list, or ML_FAR */
    bool swept;
} visit;

static visit *visit_of(ml_searcher *searcher, int32_t number) {
    visit *cell = searcher->sweeps.of[number];
    if (cell) return cell;
    cell = ml_visits_add(&searcher->sweeps, number);
    memset(cell->borders, 0xff, sizeof cell->borders);
    memset(cell->fresh, 0, sizeof cell->fresh);
    cell->bounded = 0;
    cell->priority = ML_FAR;
    cell->swept = false;
    return cell;
}

static const ml_marks *marks_of(const ml_router *router, int32_t number, int side) {
    int32_t holder = side & 1 ? router->cells.sites[number].neighbours[side] : number;
    return side < ML_LEFT ? &router->borders[holder].top : &router->borders[holder].left;
}

static void find_bounds(const ml_searcher *searcher, int32_t number, int side, ml_row *bounds) {
    const ml_cells *cells = &searcher->router->cells;
    const ml_guide *guide = &searcher->guide;
    if (guide->landmarks) {
        cells->kernels->estimate(bounds, marks_of(searcher->router, number, side), &guide->bearings,
                                 (ml_scales){1 << 16, 1 << 16});
        return;
    }
    for (int lane = 0; lane < ML_LANES; lane++) {
        ml_point point = ml_cell_point(&cells->sites[number], ml_side_spot(side, lane));
        uint32_t price = ml_guide_beeline_price(guide, cells, point);
        bounds->at[lane] = (uint16_t)ML_MIN(price, ML_FAR);
    }
}

/* Copies what neighbours have offered into the field, and returns the rows that it touched. */
static uint32_t take_offers(visit *cell) {
    uint32_t rows = 0;
    for (int side = 0; side < ML_SIDES; side++) {
        for (uint32_t rest = cell->fresh[side]; rest; rest &= rest - 1) {
            int lane = __builtin_ctz(rest), spot = ml_side_spot(side, lane);
            uint16_t *distance = &cell->distances.spots[spot];
            *distance = ML_MIN(*distance, cell->borders[side].at[lane]);
            rows |= UINT32_C(1) << (spot >> 5);
        }
        cell->fresh[side] = 0;
    }
    return rows;
}

static void offer_side(ml_searcher *searcher, int32_t number, visit *cell, int side) {
    const ml_cells *cells = &searcher->router->cells;
    ml_row found;
    for (int lane = 0; lane < ML_LANES; lane++)
        found.at[lane] = cell->distances.spots[ml_side_spot(side, lane)];
    uint32_t improved = cells->kernels->lower(&cell->borders[side], &found, 0, UINT32_MAX);
    if (!improved) return;
    if (!(cell->bounded >> side & 1)) find_bounds(searcher, number, side, &cell->bounds[side]);
    cell->bounded |= 1U << side;
    uint32_t best = cells->kernels->least(&found, &cell->bounds[side], improved);
    uint32_t priority = best / ML_LANES;
    if (priority >= searcher->best) return;
    int32_t neighbour = cells->sites[number].neighbours[side];
    visit *next = visit_of(searcher, neighbour);
    next->fresh[side ^ 1] |= cells->kernels->lower(&next->borders[side ^ 1], &found, 0, improved);
    if (priority >= next->priority) return;
    next->priority = priority;
    uint16_t remaining = cell->bounds[side].at[best % ML_LANES];
    ml_cell_heap_add(&searcher->sweeps.open, ml_cell_entry_of(priority, remaining, neighbour));
}

static void prefetch_bounds(const ml_searcher *searcher, int32_t number) {
    const ml_router *router = searcher->router;
    for (int side = 0; searcher->guide.landmarks && side < ML_SIDES; side++)
        if (router->cells.sites[number].neighbours[side] != ML_NO_CELL)
            ml_prefetch(marks_of(router, number, side), 8 * sizeof(ml_row));
}

/* `start` is the spot where the route begins, or -1 if that is in another cell. */
static void sweep_cell(ml_searcher *searcher, int32_t number, int start) {
    const ml_cells *cells = &searcher->router->cells;
    ml_field *costs = &searcher->scratch->costs;
    visit *cell = visit_of(searcher, number);
    ml_cells_lay(cells, number, &searcher->mover, costs);
    if (!cell->swept) {
        prefetch_bounds(searcher, number);
        memset(&cell->distances, 0xff, sizeof cell->distances);
    }
    cell->swept = true;
    cell->priority = ML_FAR;
    uint32_t seeded = take_offers(cell);
    if (start >= 0) {
        cell->distances.spots[start] = 0;
        seeded |= UINT32_C(1) << (start >> 5);
    }
    cells->kernels->sweep(&cell->distances, costs, searcher->board->shape, seeded);
    if (number == ml_cells_home(cells, searcher->to)) {
        int goal = ml_cell_spot(&cells->sites[number], searcher->to);
        searcher->best = ML_MIN(searcher->best, cell->distances.spots[goal]);
    }
    for (int side = 0; side < ML_SIDES; side++) offer_side(searcher, number, cell, side);
    searcher->work += ML_SWEEP_WORK;
}

/* The price that a route must be under. */
static ml_ticks ceiling(const ml_searcher *searcher) {
    return searcher->route.count ? ML_MIN((searcher->price * 10 + 10) / 11, ML_FAR) : ML_FAR;
}

static bool draft_will_do(const ml_searcher *searcher) {
    return searcher->route.count && ml_guide_bound(&searcher->guide, searcher->from) *
                                            searcher->router->cells.cheapest_price >=
                                        ceiling(searcher) * searcher->board->cheapest[0];
}

static void begin(ml_searcher *searcher) {
    const ml_cells *cells = &searcher->router->cells;
    int32_t home = ml_cells_home(cells, searcher->from);
    ml_searcher_aim(searcher, ML_BOUNDS_STRICT);
    ml_searcher_scratch(searcher);
    ml_visits_reset(&searcher->sweeps, cells, sizeof(visit));
    searcher->best = ceiling(searcher);
    if (draft_will_do(searcher)) return;
    sweep_cell(searcher, home, ml_cell_spot(&cells->sites[home], searcher->from));
}

/* Goes back through one of the cells that share a point: the one that gave it its distance. */
static ml_point trace_cell(ml_searcher *searcher, ml_point point, int32_t *last,
                           uint16_t *distance) {
    const ml_cells *cells = &searcher->router->cells;
    ml_field *costs = &searcher->scratch->costs;
    int32_t numbers[4];
    for (int i = ml_cells_sharing(cells, point, numbers); i--;) {
        const visit *cell = searcher->sweeps.of[numbers[i]];
        const ml_cell_site *site = &cells->sites[numbers[i]];
        if (numbers[i] == *last || !cell || !cell->swept) continue;
        if (cell->distances.spots[ml_cell_spot(site, point)] != *distance) continue;
        ml_cells_lay(cells, numbers[i], &searcher->mover, costs);
        ml_point end =
            ml_cells_descend(cells, numbers[i], costs, &cell->distances, point, &searcher->route);
        if (ml_point_equal(end, point)) continue;
        *last = numbers[i];
        *distance = cell->distances.spots[ml_cell_spot(site, end)];
        return end;
    }
    abort(); /* every distance but the start's came from a neighbour */
}

static void trace(ml_searcher *searcher) {
    int32_t last = ML_NO_CELL;
    uint16_t distance = (uint16_t)searcher->best;
    searcher->route.count = 0;
    ML_PUSH(searcher->route, searcher->to);
    for (ml_point at = searcher->to; distance;) at = trace_cell(searcher, at, &last, &distance);
    searcher->price = searcher->best;
}

/* A route whose price reaches ML_FAR is not seen, and is left to A*. */
static ml_step step(ml_searcher *searcher) {
    ml_cell_heap *open = &searcher->sweeps.open;
    while (open->count && ml_entry_priority(open->items[0]) < searcher->best) {
        ml_cell_entry entry = ml_cell_heap_pop(open);
        const visit *cell = searcher->sweeps.of[ml_entry_cell(entry)];
        if (cell->priority != ml_entry_priority(entry)) continue;
        sweep_cell(searcher, ml_entry_cell(entry), -1);
        return ML_STEP_ON;
    }
    if (searcher->best == ceiling(searcher))
        return searcher->route.count ? ML_STEP_FOUND : ML_STEP_FAILED;
    trace(searcher);
    return ML_STEP_FOUND;
}

const ml_method ml_method_sweeps = {begin, step};

void ml_sweeps_visited(const ml_searcher *searcher, ml_tile_visitor *report, void *context) {
    for (size_t i = 0; i < searcher->sweeps.entered.count; i++) {
        int32_t number = searcher->sweeps.entered.items[i];
        const visit *cell = searcher->sweeps.of[number];
        if (cell->swept)
            ml_searcher_report_field(searcher, number, &cell->distances, report, context);
    }
}
