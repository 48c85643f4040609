/* The fast overlay: weighted A* from entrance to entrance. Only the cells at the two ends are
 * searched tile by tile. The open list has one entry for each cell, that of its best entrance. */
#include "path/pages.h"
#include "path/search/searcher.h"

/* The parents of a lane, other than the lane that the cell was entered by. */
enum { FROM_NEIGHBOUR = ML_LANES, FROM_START };
enum { NOT_QUEUED = ML_FAR * ML_LANES };
/* Bounds count for this much more than they are, in percent, which heads the search for the goal.
 */
enum { GREED_PERCENT = 106 };

typedef struct {
    ml_row costs, bounds, parents;
    const ml_ways *ways; /* NULL if the cell must be swept */
    uint32_t open;       /* reached from inside, and not yet crossed */
    uint32_t settled;
    uint32_t best; /* what it is queued under: the best open lane, as `least` gives it */
} visit;

static int facing(int lane) { return lane ^ ML_SIDE_LANES; }

static void find_bounds(const ml_searcher *searcher, int32_t number, ml_row *bounds) {
    const ml_cells *cells = &searcher->router->cells;
    const ml_junction *junction = &searcher->router->overlay->junctions[number];
    const ml_guide *guide = &searcher->guide;
    if (guide->landmarks) {
        double scale = guide->landmarks->prices_per_unit * (GREED_PERCENT * 65536 / 100.0);
        cells->kernels->estimate(bounds, &junction->marks, &guide->bearings, (uint32_t)scale);
        return;
    }
    for (int lane = 0; lane < ML_LANES; lane++) {
        ml_point point = ml_cell_point(&cells->sites[number], junction->spots.at[lane]);
        uint32_t price = ml_guide_beeline_price(guide, cells, point) * GREED_PERCENT / 100;
        bounds->at[lane] = (uint16_t)ML_MIN(price, ML_FAR);
    }
}

static visit *enter(ml_searcher *searcher, int32_t number) {
    visit *cell = ml_visits_add(&searcher->hops, number);
    memset(&cell->costs, 0xff, sizeof cell->costs);
    cell->open = cell->settled = 0;
    cell->best = NOT_QUEUED;
    find_bounds(searcher, number, &cell->bounds);
    cell->ways = ml_overlay_ways(searcher->router->overlay, number, &searcher->mover);
    return cell;
}

static void requeue(ml_searcher *searcher, int32_t number, visit *cell) {
    uint32_t best = searcher->router->cells.kernels->least(&cell->costs, &cell->bounds, cell->open);
    if (best == cell->best) return;
    cell->best = best;
    if (best / ML_LANES < searcher->best)
        ml_heap_push(&searcher->hops.open, best / ML_LANES, best % ML_LANES, (uint32_t)number);
}

static void spread(ml_searcher *searcher, int32_t number, visit *cell, const ml_row *across,
                   uint16_t base, int parent) {
    const ml_kernels *kernels = searcher->router->cells.kernels;
    uint32_t improved = kernels->lower(&cell->costs, across, base, ~cell->settled);
    kernels->assign(&cell->parents, improved, (uint16_t)parent);
    cell->open |= improved;
    requeue(searcher, number, cell);
}

static void sweep_from_lane(ml_searcher *searcher, int32_t number, int lane) {
    const ml_router *router = searcher->router;
    ml_cell_scratch *scratch = searcher->scratch;
    ml_cells_lay(&router->cells, number, &searcher->mover, &scratch->costs);
    ml_cells_sweep_from(&router->cells, &scratch->costs,
                        router->overlay->junctions[number].spots.at[lane], &scratch->distances);
    searcher->work += ML_SWEEP_WORK;
}

/* The goal's distances run outwards, so they count the entrance's tile in place of the goal's. */
static void try_finishing(ml_searcher *searcher, int lane, uint16_t cost) {
    const ml_router *router = searcher->router;
    const ml_hop_end *goal = &searcher->scratch->goal;
    if (goal->entrances.at[lane] == ML_FAR) return;
    int entrance = router->overlay->junctions[goal->cell].spots.at[lane];
    int end = ml_cell_spot(&router->cells.sites[goal->cell], searcher->to);
    ml_ticks total =
        cost + goal->entrances.at[lane] + goal->costs.spots[end] - goal->costs.spots[entrance];
    if (total >= searcher->best) return;
    searcher->best = total;
    searcher->best_at[0] = (uint32_t)lane;
}

/* False if the cell has more openings than entrances, so that a good route might be missed. */
static bool arrive(ml_searcher *searcher, int32_t number, int lane, uint16_t cost) {
    const ml_junction *junction = &searcher->router->overlay->junctions[number];
    visit *cell = searcher->hops.of[number];
    if (!cell) {
        __builtin_prefetch(&junction->closed.costs[lane]);
        if (junction->crowded) return false;
        cell = enter(searcher, number);
    }
    if (cost >= cell->costs.at[lane] || cell->settled >> lane & 1) return true;
    searcher->router->cells.kernels->assign(&cell->costs, UINT32_C(1) << lane, cost);
    searcher->router->cells.kernels->assign(&cell->parents, UINT32_C(1) << lane, FROM_NEIGHBOUR);
    cell->settled |= UINT32_C(1) << lane;
    cell->open &= ~cell->settled;
    if (number == searcher->scratch->goal.cell) try_finishing(searcher, lane, cost);
    ml_row swept;
    if (!cell->ways) {
        sweep_from_lane(searcher, number, lane);
        ml_junction_gather(junction, &searcher->scratch->distances, &swept);
    }
    spread(searcher, number, cell, cell->ways ? &cell->ways->costs[lane] : &swept, cost, lane);
    return true;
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

static void locate_end(const ml_router *router, ml_point point, ml_hop_end *end) {
    end->cell = ml_cells_home(&router->cells, point);
    ml_prefetch(&router->cells.items[end->cell], sizeof(ml_cell));
    ml_prefetch(&router->overlay->junctions[end->cell].spots, sizeof(ml_row));
}

static void begin(ml_searcher *searcher) {
    const ml_cells *cells = &searcher->router->cells;
    ml_hop_end *start = &ml_searcher_scratch(searcher)->start, *goal = &searcher->scratch->goal;
    locate_end(searcher->router, searcher->from, start);
    locate_end(searcher->router, searcher->to, goal);
    ml_searcher_aim(searcher);
    ml_visits_reset(&searcher->hops, cells, sizeof(visit));
    sweep_end(searcher, searcher->from, start);
    sweep_end(searcher, searcher->to, goal);
    searcher->best =
        start->cell != goal->cell
            ? ML_FAR
            : start->distances.spots[ml_cell_spot(&cells->sites[goal->cell], searcher->to)];
    searcher->best_at[0] = FROM_START;
    spread(searcher, start->cell, enter(searcher, start->cell), &start->entrances, 0, FROM_START);
}

/* Appends the points after `spot`, up to and including `root`. */
static void climb(const ml_tree *tree, const ml_cell_site *site, int spot, int root,
                  ml_points *route) {
    /* The board's steps as changes of spot, a byte each: 1, -1, 32, -32, 31, -31, 33, -33. */
    const uint64_t moves = UINT64_C(0xdf21e11fe020ff01);
    ML_RESERVE(*route, route->count + ML_CELL_SPOTS);
    ml_point *out = &route->items[route->count];
    ml_cell_site here = *site;
    while (spot != root) {
        const uint32_t *planes = tree->planes[spot >> 5];
        int q = spot & 31;
        uint32_t step = (planes[0] >> q & 1) + (planes[1] >> q & 1) * 2 + (planes[2] >> q & 1) * 4;
        spot += (int8_t)(moves >> step * 8);
        *out++ = ml_cell_point(&here, spot);
    }
    route->count = (size_t)(out - route->items);
}

static void trace_across(ml_searcher *searcher, int32_t number, int lane, int parent) {
    const ml_cells *cells = &searcher->router->cells;
    const ml_cell_site *site = &cells->sites[number];
    const ml_row *spots = &searcher->router->overlay->junctions[number].spots;
    const ml_ways *ways = ((const visit *)searcher->hops.of[number])->ways;
    if (ways && ways->trees) {
        climb(&ways->trees[parent], site, spots->at[lane], spots->at[parent], &searcher->route);
        return;
    }
    sweep_from_lane(searcher, number, parent);
    ml_cells_descend(cells, number, &searcher->scratch->costs, &searcher->scratch->distances,
                     ml_cell_point(site, spots->at[lane]), &searcher->route);
    searcher->price = -1; /* the mover's own sweep may find a way that the stored cost did not */
}

/* Goes back from where the goal's cell was entered to the start's cell, and returns the lane there.
 * A first pass only loads the memory that the second will need. */
static int trace_hops(ml_searcher *searcher, bool loading) {
    const ml_router *router = searcher->router;
    int32_t number = searcher->scratch->goal.cell;
    for (int lane = (int)searcher->best_at[0];;) {
        number = router->cells.sites[number].neighbours[lane / ML_SIDE_LANES];
        const visit *cell = searcher->hops.of[number];
        int parent = cell->parents.at[facing(lane)];
        if (parent == FROM_START) return facing(lane);
        if (!loading) {
            trace_across(searcher, number, facing(lane), parent);
        } else if (cell->ways && cell->ways->trees) {
            ml_prefetch(&cell->ways->trees[parent], sizeof(ml_tree));
            __builtin_prefetch(&router->overlay->junctions[number].spots);
        }
        lane = parent;
    }
}

static ml_point entrance_of(const ml_router *router, int32_t number, int lane) {
    return ml_cell_point(&router->cells.sites[number],
                         router->overlay->junctions[number].spots.at[lane]);
}

static void trace_goal(ml_searcher *searcher) {
    const ml_hop_end *goal = &searcher->scratch->goal;
    ml_point entrance = entrance_of(searcher->router, goal->cell, (int)searcher->best_at[0]);
    ml_points *legs = &searcher->legs;
    legs->count = 0;
    ML_PUSH(*legs, entrance);
    ml_cells_descend(&searcher->router->cells, goal->cell, &goal->costs, &goal->distances, entrance,
                     legs);
    while (legs->count) ML_PUSH(searcher->route, legs->items[--legs->count]);
}

static void trace(ml_searcher *searcher) {
    const ml_cells *cells = &searcher->router->cells;
    const ml_hop_end *start = &searcher->scratch->start;
    ml_point exit = searcher->to;
    if (cells->exact) searcher->price = searcher->best;
    if (searcher->best_at[0] == FROM_START) {
        ML_PUSH(searcher->route, exit);
    } else {
        exit = entrance_of(searcher->router, start->cell, trace_hops(searcher, true));
        trace_goal(searcher);
        trace_hops(searcher, false);
    }
    ml_cells_descend(cells, start->cell, &start->costs, &start->distances, exit, &searcher->route);
}

static ml_step step(ml_searcher *searcher) {
    ml_heap *open = &searcher->hops.open;
    while (open->count && ml_heap_priority(open->items[0]) < searcher->best) {
        int32_t number = (int32_t)ml_heap_item(open->items[0]);
        visit *cell = searcher->hops.of[number];
        uint32_t queued = (uint32_t)ml_heap_priority(open->items[0]) * ML_LANES +
                          (uint32_t)(open->items[0] >> 32);
        ml_heap_pop(open);
        if (queued != cell->best) continue;
        int lane = (int)(queued % ML_LANES);
        cell->settled |= UINT32_C(1) << lane;
        cell->open &= ~cell->settled;
        requeue(searcher, number, cell);
        searcher->work++;
        int32_t next = searcher->router->cells.sites[number].neighbours[lane / ML_SIDE_LANES];
        return arrive(searcher, next, facing(lane), cell->costs.at[lane]) ? ML_STEP_ON
                                                                          : ML_STEP_FAILED;
    }
    if (searcher->best == ML_FAR) return ML_STEP_FAILED;
    trace(searcher);
    return ML_STEP_FOUND;
}

const ml_method ml_method_hops = {begin, step};

void ml_hops_visited(const ml_searcher *searcher, ml_tile_visitor *report, void *context) {
    for (size_t i = 0; i < searcher->hops.entered.count; i++) {
        int32_t number = searcher->hops.entered.items[i];
        const visit *cell = searcher->hops.of[number];
        for (int lane = 0; lane < ML_LANES; lane++)
            if (cell->costs.at[lane] != ML_FAR)
                report(context,
                       ml_board_tile(searcher->board, entrance_of(searcher->router, number, lane)));
    }
    if (!searcher->hops.entered.count) return;
    const ml_hop_end *start = &searcher->scratch->start, *goal = &searcher->scratch->goal;
    ml_searcher_report_field(searcher, start->cell, &start->distances, report, context);
    ml_searcher_report_field(searcher, goal->cell, &goal->distances, report, context);
}
