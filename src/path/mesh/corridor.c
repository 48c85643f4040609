/* A* twice: over areas, and then over the triangles of the areas on the way and beside it. An area
 * is connected, so the second search cannot fail where the first succeeded. */
#include "path/mesh/searcher.h"

static void offer(ml_mesh_searcher *self, ml_mesh_node *nodes, int32_t index, int32_t via,
                  ml_mesh_point at, double cost) {
    ml_mesh_node *node = &nodes[index];
    double estimate = cost + ml_point_distance(at, self->to.at);
    if (node->reached == self->stamp && estimate >= node->estimate) return;
    node->reached = self->stamp;
    node->at = at;
    node->cost = cost;
    node->estimate = estimate;
    node->via = via;
    ml_queue_push(&self->open, estimate, index);
}

/* ML_MESH_NONE if the fuel runs out. The ends share an island, so the queue outlasts the search. */
static int32_t settle(ml_mesh_searcher *self, ml_mesh_node *nodes) {
    while (self->fuel > 0) {
        int32_t index = ml_queue_pop(&self->open);
        if (nodes[index].settled == self->stamp) continue;
        nodes[index].settled = self->stamp;
        self->fuel--;
        return index;
    }
    return ML_MESH_NONE;
}

/* The point of the edge ab on the shortest way from `from` to `goal`, or to its mirror image. */
static ml_mesh_point crossing(ml_mesh_point a, ml_mesh_point b, ml_mesh_point from,
                              ml_mesh_point goal) {
    double before = fabs(ml_point_side(a, b, from)), after = fabs(ml_point_side(a, b, goal));
    double share = before > 0 ? before / (before + after) : 0;
    return ml_segment_nearest(a, b, ml_point_between(from, goal, share));
}

static bool allowed(const ml_mesh_searcher *self, int32_t triangle) {
    return self->algo == ML_ALGO_ASTAR ||
           self->areas[self->router->areas.of_triangle[triangle]].allowed == self->stamp;
}

static void expand_triangle(ml_mesh_searcher *self, int32_t triangle) {
    const ml_mesh *mesh = self->mesh;
    const ml_mesh_node *node = &self->triangles[triangle];
    for (int32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
        int32_t beyond = ml_edge_beyond(mesh, edge);
        if (beyond == ML_MESH_NONE || self->triangles[beyond].settled == self->stamp ||
            !allowed(self, beyond))
            continue;
        ml_mesh_point at =
            crossing(ml_edge_start(mesh, edge), ml_edge_end(mesh, edge), node->at, self->to.at);
        offer(self, self->triangles, beyond, edge, at,
              node->cost + ml_point_distance(node->at, at));
    }
}

static ml_mesh_stage search_triangles(ml_mesh_searcher *self) {
    for (int32_t triangle; (triangle = settle(self, self->triangles)) != self->to.triangle;) {
        if (triangle == ML_MESH_NONE) return (ml_mesh_stage){search_triangles};
        expand_triangle(self, triangle);
    }
    for (int32_t edge = self->triangles[self->to.triangle].via; edge != ML_MESH_NONE;
         edge = self->triangles[edge / 3].via)
        ML_PUSH(self->trail, edge);
    ml_mesh_pull_string(self);
    return (ml_mesh_stage){NULL};
}

static ml_mesh_stage begin_triangles(ml_mesh_searcher *self) {
    self->open.count = 0;
    offer(self, self->triangles, self->from.triangle, ML_MESH_NONE, self->from.at, 0);
    return (ml_mesh_stage){search_triangles};
}

static void allow_way_to(ml_mesh_searcher *self, int32_t goal) {
    for (int32_t index = goal; index != ML_MESH_NONE; index = self->areas[index].via) {
        const ml_mesh_area *area = &self->router->areas.list.items[index];
        self->areas[index].allowed = self->stamp;
        for (size_t i = 0; i < area->neighbours.count; i++)
            self->areas[area->neighbours.items[i]].allowed = self->stamp;
    }
}

static ml_mesh_stage search_areas(ml_mesh_searcher *self) {
    const ml_mesh_area *areas = self->router->areas.list.items;
    int32_t goal = self->router->areas.of_triangle[self->to.triangle];
    for (int32_t index; (index = settle(self, self->areas)) != goal;) {
        if (index == ML_MESH_NONE) return (ml_mesh_stage){search_areas};
        const ml_mesh_node *node = &self->areas[index];
        for (size_t i = 0; i < areas[index].neighbours.count; i++) {
            int32_t next = areas[index].neighbours.items[i];
            ml_mesh_point at = next == goal ? self->to.at : areas[next].centre;
            if (self->areas[next].settled != self->stamp)
                offer(self, self->areas, next, index, at,
                      node->cost + ml_point_distance(node->at, at));
        }
    }
    allow_way_to(self, goal);
    return begin_triangles(self);
}

ml_mesh_stage ml_mesh_begin_corridor(ml_mesh_searcher *searcher) {
    if (searcher->algo == ML_ALGO_ASTAR) return begin_triangles(searcher);
    offer(searcher, searcher->areas, searcher->router->areas.of_triangle[searcher->from.triangle],
          ML_MESH_NONE, searcher->from.at, 0);
    return (ml_mesh_stage){search_areas};
}
