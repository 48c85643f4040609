#include "path/mesh/graph.h"

/* Fuel is counted in label entries compared. These weights keep it in step with time, and the
 * price of a link bounds the graph's memory. */
enum { FUEL_PER_TRIANGLE = 8, FUEL_PER_LINK = 200, FUEL_PER_SETTLE = 50 };

static void link_seen(ml_corner_graph *graph, const ml_corners *corners, int32_t from,
                      const ml_sweep *sweep) {
    const ml_corner *all = corners->list.items;
    for (size_t i = 0; i < sweep->seen.count; i++) {
        int32_t to = sweep->seen.items[i];
        if (to <= from || !ml_corner_grazed(&all[from], ml_point_minus(all[to].at, all[from].at)))
            continue;
        double length = ml_point_distance(all[from].at, all[to].at);
        ML_PUSH(graph->links[from], (ml_link){to, length});
        ML_PUSH(graph->links[to], (ml_link){from, length});
        graph->fuel -= FUEL_PER_LINK;
    }
}

void ml_corner_graph_build(ml_corner_graph *graph, const ml_corners *corners, int64_t fuel) {
    size_t count = corners->list.count;
    *graph = (ml_corner_graph){.count = (int32_t)count,
                               .links = ml_alloc(count, sizeof(ml_links)),
                               .fuel = fuel,
                               .distance = ml_alloc(count, sizeof(double)),
                               .parent = ml_alloc(count, sizeof(int32_t)),
                               .settled = ml_alloc(count, sizeof(bool))};
    ml_sweep sweep = {0};
    for (int32_t corner = 0; corner < graph->count && graph->fuel >= 0; corner++) {
        int64_t triangles = 8 * (int64_t)ML_MESH_MAX_TRIANGLES;
        graph->distance[corner] = INFINITY;
        ml_sweep_from_corner(&sweep, corners, corner);
        if (!ml_sweep_run(&sweep, corners, &triangles)) graph->fuel = -1;
        graph->fuel -= FUEL_PER_TRIANGLE * (int64_t)sweep.next;
        link_seen(graph, corners, corner, &sweep);
    }
    ml_sweep_free(&sweep);
}

void ml_corner_graph_free(ml_corner_graph *graph) {
    for (int32_t corner = 0; corner < graph->count; corner++) free(graph->links[corner].items);
    free(graph->links);
    free(graph->distance);
    free(graph->parent);
    free(graph->settled);
    free(graph->reached.items);
    free(graph->open.items);
}

static void reach(ml_corner_graph *graph, int32_t corner, int32_t parent, double distance) {
    if (graph->distance[corner] == INFINITY) ML_PUSH(graph->reached, corner);
    graph->distance[corner] = distance;
    graph->parent[corner] = parent;
    ml_queue_push(&graph->open, distance, corner);
}

void ml_corner_graph_start(ml_corner_graph *graph, int32_t root) {
    for (size_t i = 0; i < graph->reached.count; i++) {
        graph->distance[graph->reached.items[i]] = INFINITY;
        graph->settled[graph->reached.items[i]] = false;
    }
    graph->reached.count = graph->open.count = 0;
    reach(graph, root, ML_MESH_NONE, 0);
}

int32_t ml_corner_graph_settle(ml_corner_graph *graph) {
    while (graph->open.count && graph->fuel >= 0) {
        int32_t corner = ml_queue_pop(&graph->open);
        graph->fuel -= FUEL_PER_SETTLE;
        if (graph->settled[corner]) continue;
        graph->settled[corner] = true;
        return corner;
    }
    return ML_MESH_NONE;
}

void ml_corner_graph_expand(ml_corner_graph *graph, int32_t corner) {
    const ml_links *links = &graph->links[corner];
    graph->fuel -= (int64_t)links->count;
    for (size_t i = 0; i < links->count; i++) {
        double distance = graph->distance[corner] + links->items[i].length;
        if (distance < graph->distance[links->items[i].to])
            reach(graph, links->items[i].to, corner, distance);
    }
}
