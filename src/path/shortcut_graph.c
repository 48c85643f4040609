#include "path/shortcut_graph.h"

#include <math.h>

/* This bounds the time that a query takes to solve the graph, and a commit to build it. */
enum { MAX_NODES = 512 };

typedef struct {
    ml_shortcut_graph *graph;
    const ml_shortcuts *shortcuts;
    ML_VEC(const ml_shortcut *) chosen;
    uint32_t node_count;
    uint32_t in_room[ML_MAX_ROOMS];
} builder;

static bool choose(builder *work, const ml_shortcut *shortcut) {
    if (work->node_count + shortcut->ends.count > MAX_NODES) return false;
    ML_PUSH(work->chosen, shortcut);
    work->node_count += (uint32_t)shortcut->ends.count;
    for (size_t i = 0; i < shortcut->ends.count; i++) work->in_room[shortcut->ends.items[i].room]++;
    return true;
}

static size_t count_road_ends(const ml_shortcuts *all, int64_t least_saving) {
    size_t count = 0;
    for (size_t i = 0; i < all->items.count; i++)
        if (all->items.items[i].saving >= least_saving) count += all->items.items[i].ends.count;
    return count;
}

/* Openings come first, and then the roads that save the most. */
static void choose_shortcuts(builder *work) {
    const ml_shortcuts *all = work->shortcuts;
    size_t i = 0;
    work->graph->complete = true;
    for (; i < all->items.count && !all->items.items[i].road; i++) {
        const ml_shortcut *opening = &all->items.items[i];
        work->graph->complete &= choose(work, opening) && !opening->crowded;
    }
    int64_t least = 1;
    while (work->node_count + count_road_ends(all, least) > MAX_NODES) least += least / 4 + 1;
    for (; i < all->items.count; i++)
        if (all->items.items[i].saving >= least) choose(work, &all->items.items[i]);
}

static uint16_t place(builder *work, const ml_shortcut_end *end, bool road) {
    static const ml_room_exits no_exits[ML_MAX_ROOMS];
    uint32_t number = work->graph->first_group[end->room] * ML_LANES + work->in_room[end->room]++;
    uint32_t lane = number % ML_LANES;
    ml_shortcut_group *group = &work->graph->groups[number / ML_LANES];
    ml_alt_goal *target = &group->nodes[lane].target;
    group->lanes[ML_BOUNDS_STRICT] |= (uint32_t)!road << lane;
    group->lanes[ML_BOUNDS_ROUGH] |= UINT32_C(1) << lane;
    group->alt.rooms.at[lane] = target->goal_room = end->room;
    group->alt.own_costs.at[lane] = end->width;
    group->nodes[lane].centre = end->centre;
    target->rooms = no_exits;
    for (int slot = 0; slot < ML_LANDMARKS; slot++) {
        group->alt.distances[slot].at[lane] = target->behind[slot] = end->most.to[slot];
        target->ahead[slot] = (uint16_t)ML_MAX(end->most.to[slot] - end->width, 0);
    }
    return (uint16_t)number;
}

static ml_shortcut_link link_between(const builder *work, const ml_shortcut *shortcut, size_t a,
                                     size_t b) {
    const ml_cell_grid *cells = work->shortcuts->cells;
    const ml_graph *graph = cells->graph;
    const ml_shortcut_end *from = &shortcut->ends.items[a], *to = &shortcut->ends.items[b];
    int32_t steps = ml_graph_steps(graph, from->centre, to->centre);
    double length = steps,
           units = ml_landmarks_units(work->shortcuts->landmarks, &cells->weights, 1);
    if (graph->shape == ML_SHAPE_SQUARE8)
        length += (ML_SQRT2 - 1) *
                  ML_MIN(abs(from->centre.q - to->centre.q), abs(from->centre.r - to->centre.r));
    double least = ML_MAX(steps - from->radius - to->radius, 0) * graph->cheapest_cost;
    return (ml_shortcut_link){.costs = {[ML_BOUNDS_STRICT] = (uint16_t)fmin(least * units, ML_FAR),
                                        [ML_BOUNDS_ROUGH] = (uint16_t)fmin(
                                            length * shortcut->mean_cost * units, ML_FAR)}};
}

static void add_shortcut(builder *work, const ml_shortcut *shortcut) {
    ml_shortcut_graph *graph = work->graph;
    uint16_t numbers[MAX_NODES];
    for (size_t i = 0; i < shortcut->ends.count; i++)
        numbers[i] = place(work, &shortcut->ends.items[i], shortcut->road);
    for (size_t a = 0; a < shortcut->ends.count; a++) {
        ml_shortcut_node *node = &graph->groups[numbers[a] / ML_LANES].nodes[numbers[a] % ML_LANES];
        node->first_link = (uint32_t)graph->links.count;
        node->link_count = (uint32_t)shortcut->ends.count - 1;
        for (size_t b = 0; b < shortcut->ends.count; b++) {
            if (a == b) continue;
            ml_shortcut_link link = link_between(work, shortcut, a, b);
            link.node = numbers[b];
            ML_PUSH(graph->links, link);
        }
    }
}

static void measure_room(builder *work, int room, uint32_t *row) {
    ml_shortcut_graph *graph = work->graph;
    uint32_t first = graph->first_group[room];
    for (uint32_t i = 0; i < work->in_room[room]; i++) {
        ml_shortcut_node *node = &graph->groups[first + i / ML_LANES].nodes[i % ML_LANES];
        node->first_row = *row;
        for (uint32_t group = first; group < graph->first_group[room + 1]; group++)
            work->shortcuts->cells->kernels->estimate(&graph->rows[(*row)++],
                                                      &graph->groups[group].alt, &node->target,
                                                      (ml_alt_scales){1 << 16, 1 << 16});
    }
}

void ml_shortcut_graph_build(ml_shortcut_graph *graph, const ml_shortcuts *shortcuts) {
    ml_shortcut_graph_free(graph);
    *graph = (ml_shortcut_graph){.cheapest_cost = shortcuts->cells->graph->cheapest_cost};
    builder work = {.graph = graph, .shortcuts = shortcuts};
    choose_shortcuts(&work);
    uint32_t rows = 0, row = 0;
    for (int room = 0; room < ML_MAX_ROOMS; room++) {
        uint32_t groups = (work.in_room[room] + ML_LANES - 1) / ML_LANES;
        graph->first_group[room + 1] = (uint16_t)(graph->first_group[room] + groups);
        rows += work.in_room[room] * groups;
        work.in_room[room] = 0;
    }
    graph->groups = ml_huge_alloc(graph->first_group[ML_MAX_ROOMS], sizeof *graph->groups);
    graph->rows = ml_huge_alloc(rows, sizeof *graph->rows);
    for (size_t i = 0; i < work.chosen.count; i++) add_shortcut(&work, work.chosen.items[i]);
    for (int room = 0; room < ML_MAX_ROOMS; room++) measure_room(&work, room, &row);
    free(work.chosen.items);
}

void ml_shortcut_graph_free(ml_shortcut_graph *graph) {
    free(graph->groups);
    free(graph->rows);
    free(graph->links.items);
}
