/* The fast overlay: weighted A* over cells, each relaxed from all its new entrances at once. Only
 * the cells at the two ends are searched tile by tile. The open list holds sides of cells. */
#include "path/search/hops.h"

#include "path/pages.h"

/* Bounds count for this much more than they are, in percent, which heads the search for the goal.
 * A wrong turn matters less to a long route, so one that costs as much as LONG_TILES of the
 * cheapest terrain trusts its passes more. Any higher, and one route in a thousand is 5% over the
 * cheapest. */
enum { GREED = 105, LONG_GREED = 108, LONG_TILES = 1200 };
/* A cell passes on a second, better cost only if it saves this many of the cheapest tiles. */
enum { MARGIN_TILES = 3, LONG_MARGIN_TILES = 10 };
enum { SIDE_MASK = (1 << ML_SIDE_LANES) - 1 };
#define NO_ENTRY UINT64_MAX

static void choose_haste(ml_searcher *searcher) {
    const ml_guide *guide = &searcher->guide;
    bool is_long =
        ml_guide_bound(guide, searcher->from) >= LONG_TILES * searcher->board->cheapest[0];
    int32_t price = searcher->router->cells.cheapest_price;
    searcher->margin = (uint16_t)((is_long ? LONG_MARGIN_TILES : MARGIN_TILES) * price);
    if (!guide->landmarks) return;
    double percent = guide->landmarks->prices_per_unit * 65536 / 100;
    searcher->greed = (ml_scales){.by_exits = (uint32_t)(percent * (is_long ? LONG_GREED : GREED)),
                                  .within = (uint32_t)(percent * GREED)};
}

static uint32_t find_bounds(const ml_searcher *searcher, int32_t number, ml_row *bounds) {
    const ml_cells *cells = &searcher->router->cells;
    const ml_junction *junction = &searcher->router->overlay->junctions[number];
    const ml_guide *guide = &searcher->guide;
    if (guide->landmarks)
        return cells->kernels->estimate(bounds, &junction->marks, &guide->bearings,
                                        searcher->greed);
    for (int lane = 0; lane < ML_LANES; lane++) {
        ml_point point = ml_entrance_point(searcher->router, number, lane);
        uint32_t price = ml_guide_beeline_price(guide, cells, point) * GREED / 100;
        bounds->at[lane] = (uint16_t)ML_MIN(price, ML_FAR);
    }
    return 0;
}

static ml_hop *enter(ml_searcher *searcher, int32_t number) {
    ml_hop *cell = ml_visits_add(&searcher->hops, number);
    memset(&cell->labels, 0xff, sizeof cell->labels);
    cell->unsent = 0;
    cell->ways = ml_overlay_ways(searcher->router->overlay, number, &searcher->mover);
    cell->landmarks = find_bounds(searcher, number, &cell->bounds);
    return cell;
}

/* The best side is often the next to be taken, so it is held back from the heap. */
static void queue_sides(ml_searcher *searcher, int32_t number, ml_hop *cell, uint32_t improved) {
    uint16_t least[ML_SIDES];
    searcher->router->cells.kernels->least_of_eights(least, &cell->labels.costs, &cell->bounds,
                                                     improved);
    cell->unsent |= improved;
    ml_cell_entry entries[ML_SIDES], held = NO_ENTRY;
    uint32_t worthwhile = 0;
    for (uint32_t side = 0; side < ML_SIDES; side++) {
        entries[side] = ml_cell_entry_of(least[side], side, number);
        held = ML_MIN(held, entries[side]);
        worthwhile |= (uint32_t)(least[side] < searcher->best) << side;
    }
    searcher->held = held;
    for (worthwhile &= ~(1U << ml_entry_tag(held)); worthwhile; worthwhile &= worthwhile - 1)
        ml_cell_heap_add(&searcher->hops.open, entries[__builtin_ctz(worthwhile)]);
}

/* Takes what all four neighbours have to offer, and returns the lanes worth going on from. */
static uint32_t take_offers(ml_searcher *searcher, int32_t number, ml_hop *cell) {
    const ml_cells *cells = &searcher->router->cells;
    ml_row offers = {{0}};
    uint32_t offered = 0;
    for (int side = 0; side < ML_SIDES; side++) {
        int32_t neighbour = cells->sites[number].neighbours[side];
        ml_hop *other = neighbour == ML_NO_CELL ? NULL : searcher->hops.of[neighbour];
        if (!other) continue;
        int here = side * ML_SIDE_LANES, there = here ^ ML_SIDE_LANES;
        memcpy(&offers.at[here], &other->labels.costs.at[there], ML_SIDE_LANES * sizeof *offers.at);
        offered |= (other->unsent >> there & SIDE_MASK) << here;
        other->unsent &= ~((uint32_t)SIDE_MASK << there);
    }
    return cells->kernels->adopt(&cell->labels, &offers, offered, ML_FROM_NEIGHBOUR,
                                 searcher->margin);
}

void ml_hops_sweep(ml_searcher *searcher, int32_t number, uint32_t lanes) {
    const ml_cells *cells = &searcher->router->cells;
    const ml_hop *cell = searcher->hops.of[number];
    ml_cell_scratch *scratch = searcher->scratch;
    uint32_t rows = 0;
    ml_cells_lay(cells, number, &searcher->mover, &scratch->costs);
    memset(&scratch->distances, 0xff, sizeof scratch->distances);
    for (; lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctz(lanes),
            spot = searcher->router->overlay->junctions[number].spots.at[lane];
        uint16_t *distance = &scratch->distances.spots[spot];
        *distance = ML_MIN(*distance, cell->labels.costs.at[lane]);
        rows |= UINT32_C(1) << (spot >> 5);
    }
    cells->kernels->sweep(&scratch->distances, &scratch->costs, searcher->board->shape, rows);
    searcher->work += ML_SWEEP_WORK;
}

static uint32_t cross(ml_searcher *searcher, int32_t number, ml_hop *cell, uint32_t entered) {
    const ml_kernels *kernels = searcher->router->cells.kernels;
    if (cell->ways.costs)
        return kernels->cross(&cell->labels, cell->ways.costs, entered, searcher->margin);
    ml_row swept;
    ml_hops_sweep(searcher, number, entered);
    ml_junction_gather(&searcher->router->overlay->junctions[number], &searcher->scratch->distances,
                       &swept);
    return kernels->adopt(&cell->labels, &swept, UINT32_MAX, ML_FROM_SWEEP, searcher->margin);
}

static void try_finishing(ml_searcher *searcher, const ml_hop *cell) {
    const ml_row *rest = &searcher->scratch->goal.entrances;
    uint32_t best = searcher->router->cells.kernels->least(&cell->labels.costs, rest, UINT32_MAX);
    if (best / ML_LANES >= searcher->best) return;
    searcher->best = best / ML_LANES;
    searcher->best_at[0] = best % ML_LANES;
}

/* False if the cell has more openings than entrances, so that a good route might be missed. */
static bool relax(ml_searcher *searcher, int32_t number) {
    const ml_junction *junction = &searcher->router->overlay->junctions[number];
    ml_hop *cell = searcher->hops.of[number];

    if (!cell) cell = enter(searcher, number);
    uint32_t entered = take_offers(searcher, number, cell);
    if (number == searcher->scratch->goal.cell) try_finishing(searcher, cell);
    if (entered) queue_sides(searcher, number, cell, cross(searcher, number, cell, entered));
    searcher->work += 2;
    return !junction->crowded;
}

static void locate_end(const ml_router *router, ml_point point, ml_hop_end *end) {
    end->cell = ml_cells_home(&router->cells, point);
    ml_prefetch(&router->cells.items[end->cell], sizeof(ml_cell));
    ml_prefetch(&router->overlay->junctions[end->cell].spots, sizeof(ml_row));
}

static void sweep_end(ml_searcher *searcher, ml_point point, ml_hop_end *end) {
    const ml_cells *cells = &searcher->router->cells;
    ml_cells_lay(cells, end->cell, &searcher->mover, &end->costs);
    ml_cells_sweep_from(cells, &end->costs, ml_cell_spot(&cells->sites[end->cell], point),
                        &end->distances);
    ml_junction_gather(&searcher->router->overlay->junctions[end->cell], &end->distances,
                       &end->entrances);
    searcher->work += ML_SWEEP_WORK;
}

/* The goal's distances run outwards, so they count the entrance's tile in place of the goal's. */
static void turn_inwards(const ml_router *router, ml_point point, ml_hop_end *goal) {
    int own = goal->costs.spots[ml_cell_spot(&router->cells.sites[goal->cell], point)];
    for (int lane = 0; lane < ML_LANES; lane++) {
        uint16_t *distance = &goal->entrances.at[lane];
        if (*distance == ML_FAR) continue;
        int entrance = goal->costs.spots[router->overlay->junctions[goal->cell].spots.at[lane]];
        *distance = (uint16_t)ML_MIN(*distance - entrance + own, ML_FAR);
    }
}

static void begin(ml_searcher *searcher) {
    const ml_cells *cells = &searcher->router->cells;
    ml_hop_end *start = &ml_searcher_scratch(searcher)->start, *goal = &searcher->scratch->goal;
    locate_end(searcher->router, searcher->from, start);
    locate_end(searcher->router, searcher->to, goal);
    ml_searcher_aim(searcher, ML_BOUNDS_ROUGH);
    choose_haste(searcher);
    ml_visits_reset(&searcher->hops, cells, sizeof(ml_hop));
    sweep_end(searcher, searcher->from, start);
    sweep_end(searcher, searcher->to, goal);
    turn_inwards(searcher->router, searcher->to, goal);
    searcher->best =
        start->cell != goal->cell
            ? ML_FAR
            : start->distances.spots[ml_cell_spot(&cells->sites[goal->cell], searcher->to)];
    searcher->best_at[0] = ML_FROM_START;
    ml_hop *cell = enter(searcher, start->cell);
    queue_sides(
        searcher, start->cell, cell,
        cells->kernels->adopt(&cell->labels, &start->entrances, UINT32_MAX, ML_FROM_START, 0));
}

/* Starts loading what it will take to go through one side of a cell into the next. */
static void prefetch_beyond(const ml_searcher *searcher, int32_t number, int side) {
    const ml_router *router = searcher->router;
    const ml_hop *cell = searcher->hops.of[number];
    int32_t next = router->cells.sites[number].neighbours[side];
    const ml_junction *junction = &router->overlay->junctions[next];
    if (!searcher->hops.of[next]) {
        ml_prefetch(&router->cells.sites[next], 1);
        ml_prefetch(junction, 1);
        ml_prefetch(&junction->marks, offsetof(ml_marks, distances));
        for (uint32_t rest = cell->landmarks; rest; rest &= rest - 1)
            ml_prefetch(&junction->marks.distances[__builtin_ctz(rest)], 1);
    }
    ml_prefetch(&junction->closed[(side ^ 1) * ML_SIDE_LANES], ML_SIDE_LANES * sizeof(ml_row));
}

static ml_cell_entry take_best(ml_searcher *searcher) {
    ml_cell_heap *open = &searcher->hops.open;
    ml_cell_entry held = searcher->held;
    searcher->held = NO_ENTRY;
    if (!open->count || held <= open->items[0]) return held;
    if (ml_entry_priority(held) < searcher->best) ml_cell_heap_add(open, held);
    return ml_cell_heap_pop(open);
}

static ml_step step(ml_searcher *searcher) {
    const ml_cell_heap *open = &searcher->hops.open;
    for (ml_cell_entry entry; ml_entry_priority(entry = take_best(searcher)) < searcher->best;) {
        int side = ml_entry_tag(entry);
        const ml_hop *cell = searcher->hops.of[ml_entry_cell(entry)];
        if (!(cell->unsent >> side * ML_SIDE_LANES & SIDE_MASK)) continue;
        prefetch_beyond(searcher, ml_entry_cell(entry), side);
        if (open->count)
            prefetch_beyond(searcher, ml_entry_cell(open->items[0]), ml_entry_tag(open->items[0]));
        int32_t next = searcher->router->cells.sites[ml_entry_cell(entry)].neighbours[side];
        return relax(searcher, next) ? ML_STEP_ON : ML_STEP_FAILED;
    }
    if (searcher->best == ML_FAR) return ML_STEP_FAILED;
    ml_hops_trace(searcher);
    return ML_STEP_FOUND;
}

const ml_method ml_method_hops = {begin, step};

static ml_step step_draft(ml_searcher *searcher) {
    return step(searcher) == ML_STEP_ON ? ML_STEP_ON : ML_STEP_FAILED;
}

const ml_method ml_method_draft = {begin, step_draft};

void ml_hops_visited(const ml_searcher *searcher, ml_tile_visitor *report, void *context) {
    for (size_t i = 0; i < searcher->hops.entered.count; i++) {
        int32_t number = searcher->hops.entered.items[i];
        const ml_hop *cell = searcher->hops.of[number];
        for (int lane = 0; lane < ML_LANES; lane++)
            if (cell->labels.costs.at[lane] != ML_FAR)
                report(context, ml_board_tile(searcher->board,
                                              ml_entrance_point(searcher->router, number, lane)));
    }
    if (!searcher->hops.entered.count) return;
    const ml_hop_end *start = &searcher->scratch->start, *goal = &searcher->scratch->goal;
    ml_searcher_report_field(searcher, start->cell, &start->distances, report, context);
    ml_searcher_report_field(searcher, goal->cell, &goal->distances, report, context);
}
