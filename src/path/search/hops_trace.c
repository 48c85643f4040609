/* Turns a route of entrances into tiles, leg by leg from the goal back to the start. */
#include "path/pages.h"
#include "path/search/hops.h"

typedef struct {
    int32_t cell;
    int lane;
} entrance;

static const ml_hop *hop_at(const ml_searcher *searcher, entrance at) {
    return searcher->hops.of[at.cell];
}

static int parent_of(const ml_searcher *searcher, entrance at) {
    return hop_at(searcher, at)->labels.parents.at[at.lane];
}

static entrance facing(const ml_searcher *searcher, entrance at) {
    return (entrance){searcher->router->cells.sites[at.cell].neighbours[at.lane / ML_SIDE_LANES],
                      at.lane ^ ML_SIDE_LANES};
}

/* Starts loading the trails that the route will need, as far back as is known without a sweep. */
static void prefetch_trails(const ml_searcher *searcher, entrance at) {
    for (int parent; (parent = parent_of(searcher, at)) <= ML_FROM_NEIGHBOUR;) {
        if (parent == ML_FROM_NEIGHBOUR) {
            at = facing(searcher, at);
            continue;
        }
        const ml_trail *trails = hop_at(searcher, at)->ways.trails;
        if (trails) {
            const ml_trail *trail = &trails[ml_trail_number(at.lane, parent)];
            ml_prefetch(&trail->words[0], 1);
            ml_prefetch(&trail->words[ML_TRAIL_WORDS - 1], 1);
        }
        ml_prefetch(&searcher->router->overlay->junctions[at.cell].spots, 1);
        at.lane = parent;
    }
}

/* Writes the points after `from`, up to and including `to`, and returns where it stopped. */
static ml_point *follow(const ml_board *board, const ml_trail *trail, ml_point from, ml_point to,
                        ml_point *out) {
    for (int word = 0; word < ML_TRAIL_WORDS; word++) {
        uint64_t steps = trail->words[word];
        for (int i = 0; i < ML_WORD_STEPS; i++, steps >>= 3) {
            if (!((from.q ^ to.q) | (from.r ^ to.r))) return out;
            *out++ = from = ml_point_add(from, board->steps[steps & 7]);
        }
    }
    return out;
}

/* The route so far ends at `at`. A trail that runs the other way is laid over that end, and turned.
 */
static void append_trail(ml_searcher *searcher, const ml_trail *trail, entrance at, int parent) {
    ml_points *route = &searcher->route;
    ML_RESERVE(*route, route->count + ML_TRAIL_WORDS * ML_WORD_STEPS);
    ml_point *first = &route->items[route->count - 1];
    ml_point to = ml_entrance_point(searcher->router, at.cell, ML_MAX(at.lane, parent));
    *first = ml_entrance_point(searcher->router, at.cell, ML_MIN(at.lane, parent));
    ml_point *last = follow(searcher->board, trail, *first, to, first + 1) - 1;
    route->count += (size_t)(last - first);
    for (; at.lane > parent && first < last; first++, last--) {
        ml_point swapped = *first;
        *first = *last;
        *last = swapped;
    }
}

/* Sweeps again from the entrances that might have led here, and returns the one that did. */
static int retrace(ml_searcher *searcher, entrance at, uint32_t sources) {
    const ml_router *router = searcher->router;
    const ml_cell_scratch *scratch = searcher->scratch;
    ml_point from = ml_entrance_point(router, at.cell, at.lane);
    ml_hops_sweep(searcher, at.cell, sources);
    ml_point end = ml_cells_descend(&router->cells, at.cell, &scratch->costs, &scratch->distances,
                                    from, &searcher->route);
    const ml_cell_site *site = &router->cells.sites[at.cell];
    uint16_t distance = scratch->distances.spots[ml_cell_spot(site, end)];
    searcher->price += scratch->distances.spots[ml_cell_spot(site, from)] - distance;
    for (;; sources &= sources - 1) {
        int lane = __builtin_ctz(sources);
        if (hop_at(searcher, at)->labels.costs.at[lane] == distance &&
            ml_point_equal(ml_entrance_point(router, at.cell, lane), end))
            return lane;
    }
}

/* Appends the leg within a cell that led to an entrance, and returns the lane where it began. */
static int trace_leg(ml_searcher *searcher, entrance at) {
    const ml_hop *cell = hop_at(searcher, at);
    int parent = parent_of(searcher, at);
    if (parent == ML_FROM_SWEEP) {
        uint32_t entered = 0;
        for (int lane = 0; lane < ML_LANES; lane++)
            entered |= (uint32_t)(cell->labels.parents.at[lane] == ML_FROM_NEIGHBOUR) << lane;
        return retrace(searcher, at, entered);
    }
    const ml_trail *trail =
        cell->ways.trails ? &cell->ways.trails[ml_trail_number(at.lane, parent)] : NULL;
    if (!trail || trail->words[0] == ML_TRAIL_TOO_LONG)
        return retrace(searcher, at, UINT32_C(1) << parent);
    append_trail(searcher, trail, at, parent);
    searcher->price += cell->ways.costs[parent].at[at.lane];
    return parent;
}

static void drop(ml_searcher *searcher, size_t at) {
    const ml_board *board = searcher->board;
    searcher->price -=
        searcher->router->cells
            .prices[board->terrain[ml_board_index(board, searcher->route.items[at])]];
    ML_ERASE(searcher->route, at);
}

/* A route may go out of its way to touch an entrance and come straight back. This cuts that off. */
static void straighten(ml_searcher *searcher, size_t joint) {
    const ml_points *route = &searcher->route;
    while (joint > 0 && joint + 1 < route->count) {
        ml_point before = route->items[joint - 1], after = route->items[joint + 1];
        int32_t steps = ml_board_steps(searcher->board, before, after);
        bool diagonal =
            searcher->board->shape != ML_SHAPE_HEX && before.q != after.q && before.r != after.r;
        if (steps > 1 || diagonal) return;
        drop(searcher, joint);
        if (steps == 0) drop(searcher, --joint);
    }
}

static void trace_goal(ml_searcher *searcher, entrance at) {
    const ml_hop_end *goal = &searcher->scratch->goal;
    ml_point point = ml_entrance_point(searcher->router, at.cell, at.lane);
    ml_points *legs = &searcher->legs;
    legs->count = 0;
    ML_PUSH(*legs, point);
    ml_cells_descend(&searcher->router->cells, at.cell, &goal->costs, &goal->distances, point,
                     legs);
    while (legs->count) ML_PUSH(searcher->route, legs->items[--legs->count]);
    searcher->price += goal->entrances.at[at.lane];
}

static void trace_middle(ml_searcher *searcher, entrance at) {
    for (int parent; (parent = parent_of(searcher, at)) != ML_FROM_START;) {
        size_t joint = searcher->route.count - 1;
        if (parent == ML_FROM_NEIGHBOUR) {
            at = facing(searcher, at);
        } else {
            at.lane = trace_leg(searcher, at);
            straighten(searcher, joint);
        }
    }
}

static void trace_start(ml_searcher *searcher) {
    const ml_cells *cells = &searcher->router->cells;
    const ml_hop_end *start = &searcher->scratch->start;
    size_t joint = searcher->route.count - 1;
    ml_point point = searcher->route.items[joint];
    searcher->price += start->distances.spots[ml_cell_spot(&cells->sites[start->cell], point)];
    ml_cells_descend(cells, start->cell, &start->costs, &start->distances, point, &searcher->route);
    straighten(searcher, joint);
}

/* The price is added up afresh, since a small gain may not have been passed on to the goal. */
void ml_hops_trace(ml_searcher *searcher) {
    entrance last = {searcher->scratch->goal.cell, (int)searcher->best_at[0]};
    searcher->price = 0;
    if (last.lane == ML_FROM_START) {
        ML_PUSH(searcher->route, searcher->to);
    } else {
        prefetch_trails(searcher, last);
        trace_goal(searcher, last);
        trace_middle(searcher, last);
    }
    trace_start(searcher);
    if (!searcher->router->cells.exact) searcher->price = -1;
}
