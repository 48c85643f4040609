/* HPA*: weighted A* over the overlay. A cell is relaxed from all its new entrances at once, and
 * only the cells at the two ends are searched tile by tile. The open list holds sides of cells. */
#include "path/search/hpa.h"

/* The heuristic is inflated to this percentage, which speeds the search. A detour matters less to a
 * long route, so one that costs as much as LONG_TILES of the cheapest terrain inflates more between
 * rooms. Any higher, and one route in a thousand is 5% over the cheapest. */
enum { INFLATION = 105, LONG_INFLATION = 108, LONG_TILES = 1200 };
/* A cell passes on a second, better cost only if it saves this many of the cheapest tiles. */
enum { MARGIN_TILES = 3, LONG_MARGIN_TILES = 10 };
/* An entry of the open list is a priority, a side and a cell, above the tournament's bits. */
enum { CELL_SHIFT = ML_TOURNAMENT_LEAF_BITS, SIDE_SHIFT = 46, PRIORITY_SHIFT = 48 };
_Static_assert(2 * ML_GRID_MAX_SIDE / ML_CELL_PITCH < 1 << (SIDE_SHIFT - CELL_SHIFT) / 2,
               "an entry holds any cell's number");

static int32_t cell_of(uint64_t entry) {
    return (int32_t)(entry % (UINT64_C(1) << SIDE_SHIFT) >> CELL_SHIFT);
}
static int side_of(uint64_t entry) { return (int)(entry >> SIDE_SHIFT) % ML_SIDES; }
static ml_fixed priority_of(uint64_t entry) { return (ml_fixed)(entry >> PRIORITY_SHIFT); }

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

static void find_bounds(const ml_searcher *searcher, ml_hpa_node *node) {
    const ml_cell_grid *cells = &searcher->router->cells;
    const ml_alt_table *alt = &node->cluster->alt;
    const ml_heuristic *heuristic = &searcher->heuristic;
    ml_lanes *bounds = &node->labels.bounds;
    if (heuristic->landmarks) {
        int room = searcher->router->overlay->headers[node->cell].flags.room;
        if (room)
            cells->kernels->estimate_in(bounds, alt, &heuristic->target, searcher->inflation, room);
        else
            cells->kernels->estimate(bounds, alt, &heuristic->target, searcher->inflation);
        if (!heuristic->has_shortcuts) return;
        ml_cell_tiles entrances = {alt, cells->headers[node->cell].corner,
                                   searcher->inflation.by_exits};
        ml_heuristic_adjust(heuristic, entrances, bounds);
        return;
    }
    for (int lane = 0; lane < ML_LANES; lane++) {
        ml_coord point = ml_entrance_point(searcher->router, node, lane);
        uint32_t weight = ml_heuristic_line_weight(heuristic, cells, point) * INFLATION / 100;
        bounds->at[lane] = (uint16_t)ML_MIN(weight, ML_FAR);
    }
}

static inline ml_hpa_node *enter(ml_searcher *searcher, int32_t number) {
    const ml_router *router = searcher->router;
    ml_hpa_node *node = ml_hpa_nodes_add(&searcher->hpa, number);
    node->cluster = ml_cluster_at(router->overlay, number);
    node->edges = ml_overlay_edges(router->overlay, number, &searcher->agent);
#pragma GCC unroll 4
    for (int side = 0; side < ML_SIDES; side++)
        ml_prefetch(&router->overlay->headers[number + searcher->hpa.offsets[side]], 1);
    find_bounds(searcher, node);
    return node;
}

/* False if the open list is full. */
static inline bool queue_sides(ml_searcher *searcher, int32_t number,
                               const ml_side_priorities *priorities) {
    uint64_t entries[ML_SIDES];
#pragma GCC unroll 4
    for (uint64_t side = 0; side < ML_SIDES; side++)
        entries[side] = (uint64_t)priorities->of[side] << PRIORITY_SHIFT | side << SIDE_SHIFT |
                        (uint64_t)number << CELL_SHIFT;
    return ml_tournament_add(&searcher->sides, entries);
}

static uint32_t take_offers(ml_searcher *searcher, int32_t number, ml_hpa_node *node) {
    const ml_hpa_nodes *nodes = &searcher->hpa;
    ml_lane_labels *neighbours[ML_SIDES];
#pragma GCC unroll 4
    for (int side = 0; side < ML_SIDES; side++)
        neighbours[side] = &ml_hpa_node_of(nodes, number + nodes->offsets[side])->labels;
    return searcher->router->cells.kernels->take_offers(&node->labels, neighbours,
                                                        searcher->margin);
}

static void cross(ml_searcher *searcher, ml_hpa_node *node, uint32_t entered,
                  ml_side_priorities *priorities) {
    const ml_kernels *kernels = searcher->router->cells.kernels;
    if (!node->edges.costs) {
        ml_lanes swept;
        ml_hpa_sweep(searcher, node, entered);
        ml_hpa_gather(node->cluster, &searcher->scratch->distances, &swept);
        kernels->adopt(priorities, &node->labels, &swept, ML_FROM_SWEEP, searcher->margin);
        return;
    }
    kernels->cross(priorities, &node->labels, node->edges.costs,
                   ml_edge_form_of(searcher->router, node->cell), entered, searcher->margin);
}

static void try_finishing(ml_searcher *searcher, const ml_hpa_node *node) {
    const ml_lanes *rest = &searcher->scratch->goal.entrances;
    uint32_t best = searcher->router->cells.kernels->least(&node->labels.costs, rest, UINT32_MAX);
    if (best / ML_LANES >= searcher->best) return;
    searcher->best = best / ML_LANES;
    searcher->best_at[0] = best % ML_LANES;
}

/* False if the open list is full, or if the cell has more openings than entrances, so that a good
 * route might be missed. */
static bool relax(ml_searcher *searcher, int32_t number) {
    ml_hpa_nodes *nodes = &searcher->hpa;
    ml_hpa_node *node = nodes->of[number] ? ml_hpa_node_of(nodes, number) : enter(searcher, number);
    uint32_t entered = take_offers(searcher, number, node);
    if (number == searcher->scratch->goal.cell) try_finishing(searcher, node);
    searcher->work += 2;
    if (entered) {
        ml_side_priorities priorities;
        cross(searcher, node, entered, &priorities);
        if (!queue_sides(searcher, number, &priorities)) return false;
    }
    return !searcher->router->overlay->headers[number].flags.crowded;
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
    int own = ml_striped_at(&goal->costs, ml_cell_spot(&router->cells.headers[goal->cell], point));
    for (int lane = 0; lane < ML_LANES; lane++) {
        uint16_t *distance = &goal->entrances.at[lane];
        if (*distance == ML_FAR) continue;
        int entrance =
            ml_striped_at(&goal->costs, ml_cluster_at(router->overlay, goal->cell)->spots.at[lane]);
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
    ml_hpa_nodes_reset(&searcher->hpa, cells);
    ml_tournament_reset(&searcher->sides);
    sweep_end(searcher, searcher->from, start);
    sweep_end(searcher, searcher->to, goal);
    turn_inwards(searcher->router, searcher->to, goal);
    searcher->best = start->cell != goal->cell
                         ? ML_FAR
                         : ml_striped_at(&start->distances,
                                         ml_cell_spot(&cells->headers[goal->cell], searcher->to));
    searcher->best_at[0] = ML_FROM_START;
    ml_side_priorities priorities;
    cells->kernels->adopt(&priorities, &enter(searcher, start->cell)->labels, &start->entrances,
                          ML_FROM_START, 0);
    queue_sides(searcher, start->cell, &priorities);
}

static bool has_unsent(const ml_hpa_node *node, int side) {
    uint64_t sent[2];
    memcpy(sent, &node->labels.sent.at[side * ML_SIDE_LANES], sizeof sent);
    return ~(sent[0] & sent[1]);
}

static inline void prefetch_rows(const uint8_t rows[][ML_LANES], int side) {
#pragma GCC unroll 4
    for (int lane = 0; lane < ML_SIDE_LANES; lane += 2)
        ml_prefetch(rows[side * ML_SIDE_LANES + lane], 2 * ML_LANES);
}

/* Starts loading what it will take to go through one side of a cell into the next. */
static inline void prefetch_beyond(const ml_searcher *searcher, int32_t number, int side) {
    int32_t next = number + searcher->hpa.offsets[side];
    const ml_cluster_header *header = &searcher->router->overlay->headers[next];
    const ml_hpa_cluster *cluster = header->cluster;
    int room = header->flags.room;
    prefetch_rows(cluster->closed.low, side ^ 1);
    if (!header->flags.narrow) prefetch_rows(cluster->closed.high, side ^ 1);
    if (searcher->hpa.of[next] || !searcher->heuristic.landmarks) return;
    if (header->owner_bits & searcher->agent.pass_bits) ml_prefetch(cluster, 1);
    ml_alt_prefetch(&cluster->alt,
                    room ? ml_alt_landmarks_in(&searcher->heuristic.target, room) : 0xff);
}

static ml_method_status step(ml_searcher *searcher) {
    ml_tournament *open = &searcher->sides;
    for (uint64_t entry; priority_of(entry = ml_tournament_least(open)) < searcher->best;) {
        int side = side_of(entry);
        const ml_hpa_node *node = ml_hpa_node_of(&searcher->hpa, cell_of(entry));
        bool unsent = has_unsent(node, side);
        if (unsent) prefetch_beyond(searcher, cell_of(entry), side);
        ml_tournament_pop(open);
        if (!unsent) continue;
        uint64_t second = ml_tournament_least(open);
        if (priority_of(second) < ML_FAR)
            prefetch_beyond(searcher, cell_of(second), side_of(second));
        return relax(searcher, cell_of(entry) + searcher->hpa.offsets[side]) ? ML_METHOD_RUNNING
                                                                             : ML_METHOD_FAILED;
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
    for (uint32_t i = 1; i < searcher->hpa.count; i++) {
        const ml_hpa_node *node = &searcher->hpa.items[i];
        for (int lane = 0; lane < ML_LANES; lane++)
            if (node->labels.costs.at[lane] != ML_FAR)
                report(context, ml_graph_tile(searcher->graph,
                                              ml_entrance_point(searcher->router, node, lane)));
    }
    if (!searcher->hpa.count) return;
    const ml_hpa_end *start = &searcher->scratch->start, *goal = &searcher->scratch->goal;
    ml_cells_visit(&searcher->router->cells, start->cell, &start->distances, report, context);
    ml_cells_visit(&searcher->router->cells, goal->cell, &goal->distances, report, context);
}
