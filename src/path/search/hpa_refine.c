/* HPA*'s refinement: turns a route of entrances into tiles, from the goal back to the start. */
#include "path/search/hpa.h"

typedef struct {
    const ml_hpa_node *node;
    int lane;
} entrance;

static int parent_of(entrance at) { return at.node->labels.parents.at[at.lane]; }

static entrance facing(const ml_searcher *searcher, entrance at) {
    const ml_hpa_nodes *nodes = &searcher->hpa;
    return (entrance){
        ml_hpa_node_of(nodes, at.node->cell + nodes->offsets[at.lane / ML_SIDE_LANES]),
        at.lane ^ ML_SIDE_LANES};
}

/* Starts loading the legs that the route will need, as far back as is known without a sweep. */
static void prefetch_legs(const ml_searcher *searcher, entrance at) {
    for (int parent; (parent = parent_of(at)) <= ML_FROM_NEIGHBOUR;) {
        if (parent == ML_FROM_NEIGHBOUR) {
            at = facing(searcher, at);
            continue;
        }
        const ml_hpa_leg *legs = at.node->edges.legs;
        if (legs) {
            const ml_hpa_leg *leg = &legs[ml_leg_number(at.lane, parent)];
            ml_prefetch(&leg->words[0], 1);
            ml_prefetch(&leg->words[ML_LEG_WORDS - 1], 1);
        }
        ml_prefetch(&at.node->cluster->spots, 1);
        ml_prefetch(&searcher->router->cells.headers[at.node->cell], 1);
        at.lane = parent;
    }
}

/* Writes the points after `from`, up to and including `to`, and returns where it stopped. */
static ml_coord *follow(const ml_graph *graph, const ml_hpa_leg *leg, ml_coord from, ml_coord to,
                        ml_coord *out) {
    uint64_t at = ml_coord_whole(from), end = ml_coord_whole(to);
    for (int word = 0; word < ML_LEG_WORDS; word++) {
        uint64_t steps = leg->words[word];
#pragma GCC unroll 21
        for (int i = 0; i < ML_WORD_STEPS; i++, steps >>= 3) {
            if (at == end) return out;
            at += graph->whole_steps[steps & 7];
            memcpy(out++, &at, sizeof at);
        }
    }
    return out;
}

/* The route so far ends at `at`. A leg stored the other way round is written, then reversed. */
static void append_leg(ml_searcher *searcher, const ml_hpa_leg *leg, entrance at, int parent) {
    ml_coords *route = &searcher->route;
    ML_RESERVE(*route, route->count + ML_LEG_WORDS * ML_WORD_STEPS);
    ml_coord *first = &route->items[route->count - 1];
    ml_coord to = ml_entrance_point(searcher->router, at.node, ML_MAX(at.lane, parent));
    *first = ml_entrance_point(searcher->router, at.node, ML_MIN(at.lane, parent));
    ml_coord *last = follow(searcher->graph, leg, *first, to, first + 1) - 1;
    route->count += (size_t)(last - first);
    for (; at.lane > parent && first < last; first++, last--) {
        ml_coord swapped = *first;
        *first = *last;
        *last = swapped;
    }
}

void ml_hpa_sweep(ml_searcher *searcher, const ml_hpa_node *node, uint32_t lanes) {
    const ml_cell_grid *cells = &searcher->router->cells;
    ml_cell_scratch *scratch = searcher->scratch;
    uint32_t rows = 0;
    ml_cells_load_costs(cells, node->cell, &searcher->agent, &scratch->costs);
    memset(&scratch->distances, 0xff, sizeof scratch->distances);
    for (; lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctz(lanes), spot = node->cluster->spots.at[lane];
        uint16_t *distance = &scratch->distances.places[ml_striped_place(spot)];
        *distance = ML_MIN(*distance, node->labels.costs.at[lane]);
        rows |= UINT32_C(1) << (spot >> 5);
    }
    cells->kernels->sweeps->sweep(&scratch->distances, &scratch->costs, searcher->graph->shape,
                                  rows, 0);
    searcher->work += ML_SWEEP_WORK;
}

/* Sweeps again from the entrances that might have led here, and returns the one that did. */
static int retrace(ml_searcher *searcher, entrance at, uint32_t sources) {
    const ml_router *router = searcher->router;
    const ml_cell_scratch *scratch = searcher->scratch;
    ml_coord from = ml_entrance_point(searcher->router, at.node, at.lane);
    ml_hpa_sweep(searcher, at.node, sources);
    ml_coord end = ml_cells_descend(&router->cells, at.node->cell, &scratch->costs,
                                    &scratch->distances, from, &searcher->route);
    const ml_cell_header *header = &router->cells.headers[at.node->cell];
    uint16_t distance = ml_striped_at(&scratch->distances, ml_cell_spot(header, end));
    searcher->weight += ml_striped_at(&scratch->distances, ml_cell_spot(header, from)) - distance;
    for (;; sources &= sources - 1) {
        int lane = __builtin_ctz(sources);
        if (at.node->labels.costs.at[lane] == distance &&
            ml_coord_equal(ml_entrance_point(searcher->router, at.node, lane), end))
            return lane;
    }
}

/* Appends the leg within a cell that led to an entrance, and returns the lane where it began. */
static int trace_leg(ml_searcher *searcher, entrance at) {
    const ml_hpa_node *cell = at.node;
    int parent = parent_of(at);
    if (parent == ML_FROM_SWEEP) {
        uint32_t entered = 0;
        for (int lane = 0; lane < ML_LANES; lane++)
            entered |= (uint32_t)(cell->labels.parents.at[lane] == ML_FROM_NEIGHBOUR) << lane;
        return retrace(searcher, at, entered);
    }
    const ml_overlay *overlay = searcher->router->overlay;
    ml_hpa_leg leg = {{ML_LEG_TOO_LONG}};
    if (cell->edges.legs)
        leg = cell->edges.legs[ml_leg_number(at.lane, parent)];
    else if (overlay->leg_policy == ML_LEGS_DERIVED)
        leg = ml_overlay_derive_leg(overlay, at.node->cell, cell->edges, at.lane, parent);
    if (leg.words[0] == ML_LEG_TOO_LONG) return retrace(searcher, at, UINT32_C(1) << parent);
    append_leg(searcher, &leg, at, parent);
    ml_edge_form form = ml_edge_form_of(searcher->router, cell->cell);
    searcher->weight += ml_edge_cost(cell->edges.costs, form.narrow, parent, at.lane) * form.scale;
    return parent;
}

static void drop(ml_searcher *searcher, size_t at) {
    const ml_graph *graph = searcher->graph;
    uint8_t terrain = graph->terrain[ml_graph_index(graph, searcher->route.items[at])];
    searcher->weight -= ml_weight_of(&searcher->router->cells.weights, terrain);
    ML_ERASE(searcher->route, at);
}

/* A route may make a detour to touch an entrance and come straight back. This cuts that off. */
static void straighten(ml_searcher *searcher, size_t joint) {
    const ml_coords *route = &searcher->route;
    while (joint > 0 && joint + 1 < route->count) {
        ml_coord before = route->items[joint - 1], after = route->items[joint + 1];
        int32_t steps = ml_graph_steps(searcher->graph, before, after);
        bool diagonal =
            searcher->graph->shape != ML_SHAPE_HEX && before.q != after.q && before.r != after.r;
        if (steps > 1 || diagonal) return;
        drop(searcher, joint);
        if (steps == 0) drop(searcher, --joint);
    }
}

static void trace_goal(ml_searcher *searcher, entrance at) {
    const ml_hpa_end *goal = &searcher->scratch->goal;
    ml_coord point = ml_entrance_point(searcher->router, at.node, at.lane);
    ml_coords *points = &searcher->points;
    points->count = 0;
    ML_PUSH(*points, point);
    ml_cells_descend(&searcher->router->cells, at.node->cell, &goal->costs, &goal->distances, point,
                     points);
    while (points->count) ML_PUSH(searcher->route, points->items[--points->count]);
    searcher->weight += goal->entrances.at[at.lane];
}

static void trace_middle(ml_searcher *searcher, entrance at) {
    for (int parent; (parent = parent_of(at)) != ML_FROM_START;) {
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
    const ml_cell_grid *cells = &searcher->router->cells;
    const ml_hpa_end *start = &searcher->scratch->start;
    size_t joint = searcher->route.count - 1;
    ml_coord point = searcher->route.items[joint];
    searcher->weight +=
        ml_striped_at(&start->distances, ml_cell_spot(&cells->headers[start->cell], point));
    ml_cells_descend(cells, start->cell, &start->costs, &start->distances, point, &searcher->route);
    straighten(searcher, joint);
}

/* The weight is added up afresh, since a small gain may not have been passed on to the goal. */
void ml_hpa_refine(ml_searcher *searcher) {
    entrance last = {ml_hpa_node_of(&searcher->hpa, searcher->scratch->goal.cell),
                     (int)searcher->best_at[0]};
    searcher->weight = 0;
    if (last.lane == ML_FROM_START) {
        ML_PUSH(searcher->route, searcher->to);
    } else {
        prefetch_legs(searcher, last);
        trace_goal(searcher, last);
        trace_middle(searcher, last);
    }
    trace_start(searcher);
    if (!searcher->router->cells.weights.present.exact) searcher->weight = -1;
}
