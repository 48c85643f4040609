/* HPA*: weighted A* over the overlay. A cell is relaxed from all its new entrances at once, and
 * only the cells at the two ends are searched tile by tile. The open list holds sides of cells. */
#include "path/search/hpa.h"

/* The heuristic is inflated to this percentage, which speeds the search. A detour matters less to a
 * long route, so one that costs as much as LONG_TILES of the cheapest terrain inflates more between
 * rooms. Any higher, and one route in a thousand is 5% over the cheapest. */
enum { INFLATION = 105, LONG_INFLATION = 108, LONG_TILES = 1200 };
/* A cell passes on a second, better cost only if it saves this many of the cheapest tiles. */
enum { MARGIN_TILES = 3, LONG_MARGIN_TILES = 10 };
enum { SIDE_MASK = (1 << ML_SIDE_LANES) - 1 };
#define NO_ENTRY UINT64_MAX

static void choose_inflation(ml_searcher *searcher) {
    const ml_heuristic *heuristic = &searcher->heuristic;
    bool is_long =
        ml_heuristic_bound(heuristic, searcher->from) >= LONG_TILES * searcher->graph->unit;
    int32_t weight = ml_weights_unit(&searcher->router->cells.weights);
    searcher->margin = (uint16_t)((is_long ? LONG_MARGIN_TILES : MARGIN_TILES) * weight);
    const ml_landmarks *landmarks = heuristic->landmarks;
    if (!landmarks) return;
    double percent = (double)weight * landmarks->divisor / landmarks->per_tile * 65536 / 100;
    searcher->inflation =
        (ml_alt_scales){.by_exits = (uint32_t)(percent * (is_long ? LONG_INFLATION : INFLATION)),
                        .within = (uint32_t)(percent * INFLATION)};
}

static uint32_t find_bounds(const ml_searcher *searcher, int32_t number, ml_lanes *bounds) {
    const ml_cell_grid *cells = &searcher->router->cells;
    const ml_hpa_cluster *cluster = ml_cluster_at(searcher->router->overlay, number);
    const ml_heuristic *heuristic = &searcher->heuristic;
    if (heuristic->landmarks) {
        uint32_t used = cells->kernels->estimate(bounds, &cluster->alt, &heuristic->target,
                                                 searcher->inflation);
        if (!heuristic->has_shortcuts) return used;
        ml_cell_tiles entrances = {&cluster->alt, cells->headers[number].corner,
                                   searcher->inflation.by_exits};
        ml_heuristic_adjust(heuristic, entrances, bounds);
        return (UINT32_C(1) << ML_LANDMARKS) - 1;
    }
    for (int lane = 0; lane < ML_LANES; lane++) {
        ml_coord point = ml_entrance_point(searcher->router, number, lane);
        uint32_t weight = ml_heuristic_line_weight(heuristic, cells, point) * INFLATION / 100;
        bounds->at[lane] = (uint16_t)ML_MIN(weight, ML_FAR);
    }
    return 0;
}

static ml_hpa_node *enter(ml_searcher *searcher, int32_t number) {
    ml_hpa_node *cell = ml_cell_frontier_add(&searcher->hpa, number);
    memset(&cell->labels, 0xff, sizeof cell->labels);
    cell->unsent = 0;
    cell->edges = ml_overlay_edges(searcher->router->overlay, number, &searcher->agent);
    cell->landmarks = find_bounds(searcher, number, &cell->bounds);
    return cell;
}

/* The best side is often the next to be taken, so it is held back from the heap. */
static void queue_sides(ml_searcher *searcher, int32_t number, ml_hpa_node *cell,
                        uint32_t improved) {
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
        ml_cell_heap_add(&searcher->hpa.open, entries[__builtin_ctz(worthwhile)]);
}

/* Takes the costs that the four neighbours have found, and returns the lanes that improved. */
static uint32_t take_offers(ml_searcher *searcher, int32_t number, ml_hpa_node *cell) {
    const ml_cell_grid *cells = &searcher->router->cells;
    ml_lanes offers = {{0}};
    uint32_t offered = 0;
    for (int side = 0; side < ML_SIDES; side++) {
        int32_t neighbour = cells->headers[number].neighbours[side];
        ml_hpa_node *other = neighbour == ML_NO_CELL ? NULL : searcher->hpa.of[neighbour];
        if (!other) continue;
        int here = side * ML_SIDE_LANES, there = here ^ ML_SIDE_LANES;
        memcpy(&offers.at[here], &other->labels.costs.at[there], ML_SIDE_LANES * sizeof *offers.at);
        offered |= (other->unsent >> there & SIDE_MASK) << here;
        other->unsent &= ~((uint32_t)SIDE_MASK << there);
    }
    return cells->kernels->adopt(&cell->labels, &offers, offered, ML_FROM_NEIGHBOUR,
                                 searcher->margin);
}

static uint32_t cross(ml_searcher *searcher, int32_t number, ml_hpa_node *cell, uint32_t entered) {
    const ml_kernels *kernels = searcher->router->cells.kernels;
    const ml_lanes *edges = cell->edges.costs;
    uint32_t scale = ml_edge_scale(searcher->router, number);
    if (edges && scale > 1) {
        kernels->multiply(searcher->scratch->distances.rows, edges, entered, scale);
        edges = searcher->scratch->distances.rows;
    }
    if (edges) return kernels->cross(&cell->labels, edges, entered, searcher->margin);
    ml_lanes swept;
    ml_hpa_sweep(searcher, number, entered);
    ml_hpa_gather(ml_cluster_at(searcher->router->overlay, number), &searcher->scratch->distances,
                  &swept);
    return kernels->adopt(&cell->labels, &swept, UINT32_MAX, ML_FROM_SWEEP, searcher->margin);
}

static void try_finishing(ml_searcher *searcher, const ml_hpa_node *cell) {
    const ml_lanes *rest = &searcher->scratch->goal.entrances;
    uint32_t best = searcher->router->cells.kernels->least(&cell->labels.costs, rest, UINT32_MAX);
    if (best / ML_LANES >= searcher->best) return;
    searcher->best = best / ML_LANES;
    searcher->best_at[0] = best % ML_LANES;
}

/* False if the cell has more openings than entrances, so that a good route might be missed. */
static bool relax(ml_searcher *searcher, int32_t number) {
    const ml_hpa_cluster *cluster = ml_cluster_at(searcher->router->overlay, number);
    ml_hpa_node *cell = searcher->hpa.of[number];
    if (!cell) cell = enter(searcher, number);
    uint32_t entered = take_offers(searcher, number, cell);
    if (number == searcher->scratch->goal.cell) try_finishing(searcher, cell);
    if (entered) queue_sides(searcher, number, cell, cross(searcher, number, cell, entered));
    searcher->work += 2;
    return !cluster->crowded;
}

static void locate_end(const ml_router *router, ml_coord point, ml_hpa_end *end) {
    end->cell = ml_cells_home(&router->cells, point);
    ml_prefetch(ml_cell_at(&router->cells, end->cell), sizeof(ml_cell));
    ml_prefetch(&ml_cluster_at(router->overlay, end->cell)->spots, sizeof(ml_lanes));
}

static void sweep_end(ml_searcher *searcher, ml_coord point, ml_hpa_end *end) {
    const ml_cell_grid *cells = &searcher->router->cells;
    ml_cells_load_costs(cells, end->cell, &searcher->agent, &end->costs);
    ml_cells_sweep_from(cells, &end->costs, ml_cell_spot(&cells->headers[end->cell], point),
                        &end->distances);
    ml_hpa_gather(ml_cluster_at(searcher->router->overlay, end->cell), &end->distances,
                  &end->entrances);
    searcher->work += ML_SWEEP_WORK;
}

/* The goal's distances run outwards, so they count the entrance's tile in place of the goal's. */
static void turn_inwards(const ml_router *router, ml_coord point, ml_hpa_end *goal) {
    int own = goal->costs.spots[ml_cell_spot(&router->cells.headers[goal->cell], point)];
    for (int lane = 0; lane < ML_LANES; lane++) {
        uint16_t *distance = &goal->entrances.at[lane];
        if (*distance == ML_FAR) continue;
        int entrance =
            goal->costs.spots[ml_cluster_at(router->overlay, goal->cell)->spots.at[lane]];
        *distance = (uint16_t)ML_MIN(*distance - entrance + own, ML_FAR);
    }
}

static void begin(ml_searcher *searcher) {
    const ml_cell_grid *cells = &searcher->router->cells;
    ml_hpa_end *start = &ml_searcher_scratch(searcher)->start, *goal = &searcher->scratch->goal;
    locate_end(searcher->router, searcher->from, start);
    locate_end(searcher->router, searcher->to, goal);
    ml_searcher_init_heuristic(searcher, ML_BOUNDS_ROUGH);
    choose_inflation(searcher);
    ml_cell_frontier_reset(&searcher->hpa, cells, sizeof(ml_hpa_node));
    sweep_end(searcher, searcher->from, start);
    sweep_end(searcher, searcher->to, goal);
    turn_inwards(searcher->router, searcher->to, goal);
    searcher->best =
        start->cell != goal->cell
            ? ML_FAR
            : start->distances.spots[ml_cell_spot(&cells->headers[goal->cell], searcher->to)];
    searcher->best_at[0] = ML_FROM_START;
    ml_hpa_node *cell = enter(searcher, start->cell);
    queue_sides(
        searcher, start->cell, cell,
        cells->kernels->adopt(&cell->labels, &start->entrances, UINT32_MAX, ML_FROM_START, 0));
}

/* Starts loading what it will take to go through one side of a cell into the next. */
static void prefetch_beyond(const ml_searcher *searcher, int32_t number, int side) {
    const ml_router *router = searcher->router;
    const ml_hpa_node *cell = searcher->hpa.of[number];
    int32_t next = router->cells.headers[number].neighbours[side];
    const ml_hpa_cluster *cluster = ml_cluster_at(router->overlay, next);
    if (!searcher->hpa.of[next]) {
        ml_prefetch(&router->cells.headers[next], 1);
        ml_prefetch(cluster, 1);
        ml_prefetch(&cluster->alt, offsetof(ml_alt_table, distances));
        for (uint32_t rest = cell->landmarks; rest; rest &= rest - 1)
            ml_prefetch(&cluster->alt.distances[__builtin_ctz(rest)], 1);
    }
    ml_prefetch(&cluster->closed[(side ^ 1) * ML_SIDE_LANES], ML_SIDE_LANES * sizeof(ml_lanes));
}

static ml_cell_entry take_best(ml_searcher *searcher) {
    ml_cell_heap *open = &searcher->hpa.open;
    ml_cell_entry held = searcher->held;
    searcher->held = NO_ENTRY;
    if (!open->count || held <= open->items[0]) return held;
    if (ml_entry_priority(held) < searcher->best) ml_cell_heap_add(open, held);
    return ml_cell_heap_pop(open);
}

static ml_method_status step(ml_searcher *searcher) {
    const ml_cell_heap *open = &searcher->hpa.open;
    for (ml_cell_entry entry; ml_entry_priority(entry = take_best(searcher)) < searcher->best;) {
        int side = ml_entry_tag(entry);
        const ml_hpa_node *cell = searcher->hpa.of[ml_entry_cell(entry)];
        if (!(cell->unsent >> side * ML_SIDE_LANES & SIDE_MASK)) continue;
        prefetch_beyond(searcher, ml_entry_cell(entry), side);
        if (open->count)
            prefetch_beyond(searcher, ml_entry_cell(open->items[0]), ml_entry_tag(open->items[0]));
        int32_t next = searcher->router->cells.headers[ml_entry_cell(entry)].neighbours[side];
        return relax(searcher, next) ? ML_METHOD_RUNNING : ML_METHOD_FAILED;
    }
    if (searcher->best == ML_FAR) return ML_METHOD_FAILED;
    ml_hpa_refine(searcher);
    return ML_METHOD_FOUND;
}

const ml_method ml_method_hpa = {begin, step};

static ml_method_status step_draft(ml_searcher *searcher) {
    return step(searcher) == ML_METHOD_RUNNING ? ML_METHOD_RUNNING : ML_METHOD_FAILED;
}

const ml_method ml_method_draft = {begin, step_draft};

void ml_hpa_visited(const ml_searcher *searcher, ml_tile_visitor *report, void *context) {
    for (size_t i = 0; i < searcher->hpa.entered.count; i++) {
        int32_t number = searcher->hpa.entered.items[i];
        const ml_hpa_node *cell = searcher->hpa.of[number];
        for (int lane = 0; lane < ML_LANES; lane++)
            if (cell->labels.costs.at[lane] != ML_FAR)
                report(context, ml_graph_tile(searcher->graph,
                                              ml_entrance_point(searcher->router, number, lane)));
    }
    if (!searcher->hpa.entered.count) return;
    const ml_hpa_end *start = &searcher->scratch->start, *goal = &searcher->scratch->goal;
    ml_cells_visit(&searcher->router->cells, start->cell, &start->distances, report, context);
    ml_cells_visit(&searcher->router->cells, goal->cell, &goal->distances, report, context);
}
