/* Hierarchical A*: over clusters, and then over the triangles of the clusters on that route and
 * beside it. A cluster is connected, so the second search cannot fail where the first succeeded. */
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
    ml_heap_push_real(&self->open, estimate, index);
}

/* ML_MESH_NONE if the budget runs out. The ends share an island, so the queue outlasts the search.
 */
static int32_t pop_best(ml_mesh_searcher *self, ml_mesh_node *nodes) {
    while (self->budget > 0) {
        int32_t index = ml_heap_pop_item(&self->open);
        if (nodes[index].settled == self->stamp) continue;
        nodes[index].settled = self->stamp;
        self->budget--;
        return index;
    }
    return ML_MESH_NONE;
}

static void cross_edge(ml_mesh_searcher *self, ml_mesh_node *nodes, int32_t from, int32_t edge,
                       int32_t to, int32_t via) {
    ml_mesh_point at =
        ml_segment_crossing(ml_edge_start(self->mesh, edge), ml_edge_end(self->mesh, edge),
                            nodes[from].at, self->to.at);
    offer(self, nodes, to, via, at, nodes[from].cost + ml_point_distance(nodes[from].at, at));
}

static bool allowed(const ml_mesh_searcher *self, int32_t triangle) {
    return self->algo == ML_ALGO_ASTAR ||
           self->clusters[self->tables->cluster_of[triangle]].allowed == self->stamp;
}

static void expand_triangle(ml_mesh_searcher *self, int32_t triangle) {
    for (int32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
        int32_t next = ml_edge_beyond(self->mesh, edge);
        if (next != ML_MESH_NONE && self->triangles[next].settled != self->stamp &&
            allowed(self, next))
            cross_edge(self, self->triangles, triangle, edge, next, edge);
    }
}

typedef struct {
    ml_mesh_point at;
    size_t portal;
} funnel_side;

/* The corridor lists its edges last first, and the goal is one more portal, of no width. Side 0 is
 * the right, and 1 the left. */
static ml_mesh_point portal_end(const ml_mesh_searcher *self, size_t portal, int side) {
    if (portal == self->corridor.count) return self->to.inside;
    int32_t edge = self->corridor.items[self->corridor.count - 1 - portal];
    return side ? ml_edge_end(self->mesh, edge) : ml_edge_start(self->mesh, edge);
}

/* The next turn after `apex`, looking from portal `first` on; or the goal. */
static funnel_side next_turn(const ml_mesh_searcher *self, ml_mesh_point apex, size_t first) {
    funnel_side sides[2] = {{apex, first}, {apex, first}};
    for (size_t portal = first; portal <= self->corridor.count; portal++)
        for (int side = 0; side < 2; side++) {
            ml_mesh_point end = portal_end(self, portal, side);
            double inward = side ? -1 : 1;
            if (inward * ml_point_side(apex, sides[side].at, end) < 0) continue;
            if (inward * ml_point_side(apex, sides[!side].at, end) > 0) return sides[!side];
            sides[side] = (funnel_side){end, portal};
        }
    return (funnel_side){self->to.inside, self->corridor.count};
}

/* String pulling, by the funnel algorithm: two rays from the last turn narrow on each edge of the
 * corridor, and where one would cross the other, the route turns at that other's vertex. */
static void pull_string(ml_mesh_searcher *self) {
    ml_mesh_add_point(self, self->from.at);
    for (funnel_side turn = next_turn(self, self->from.inside, 0);
         turn.portal < self->corridor.count; turn = next_turn(self, turn.at, turn.portal + 1))
        ml_mesh_add_point(self, turn.at);
    ml_mesh_add_point(self, self->to.at);
}

static ml_mesh_stage search_triangles(ml_mesh_searcher *self) {
    for (int32_t triangle; (triangle = pop_best(self, self->triangles)) != self->to.triangle;) {
        if (triangle == ML_MESH_NONE) return (ml_mesh_stage){search_triangles};
        expand_triangle(self, triangle);
    }
    for (int32_t edge = self->triangles[self->to.triangle].via; edge != ML_MESH_NONE;
         edge = self->triangles[edge / 3].via)
        ML_PUSH(self->corridor, edge);
    pull_string(self);
    return (ml_mesh_stage){NULL};
}

static ml_mesh_stage begin_triangles(ml_mesh_searcher *self) {
    self->open.count = 0;
    offer(self, self->triangles, self->from.triangle, ML_MESH_NONE, self->from.at, 0);
    return (ml_mesh_stage){search_triangles};
}

static int32_t cluster_beyond(const ml_mesh_searcher *self, int32_t edge) {
    return self->tables->cluster_of[ml_edge_beyond(self->mesh, edge)];
}

static void allow_route_to(ml_mesh_searcher *self, int32_t goal) {
    for (int32_t index = goal; index != ML_MESH_NONE; index = self->clusters[index].via) {
        const ml_mesh_cluster *exits = &self->tables->clusters.items[index];
        self->clusters[index].allowed = self->stamp;
        for (size_t i = 0; i < exits->count; i++)
            self->clusters[cluster_beyond(self, exits->items[i])].allowed = self->stamp;
    }
}

static void expand_cluster(ml_mesh_searcher *self, int32_t index) {
    const ml_mesh_cluster *exits = &self->tables->clusters.items[index];
    for (size_t i = 0; i < exits->count; i++) {
        int32_t edge = exits->items[i], next = cluster_beyond(self, edge);
        if (self->clusters[next].settled != self->stamp)
            cross_edge(self, self->clusters, index, edge, next, index);
    }
}

static ml_mesh_stage search_clusters(ml_mesh_searcher *self) {
    int32_t goal = self->tables->cluster_of[self->to.triangle];
    for (int32_t index; (index = pop_best(self, self->clusters)) != goal;) {
        if (index == ML_MESH_NONE) return (ml_mesh_stage){search_clusters};
        expand_cluster(self, index);
    }
    allow_route_to(self, goal);
    return begin_triangles(self);
}

ml_mesh_stage ml_mesh_begin_corridor(ml_mesh_searcher *searcher) {
    if (searcher->algo == ML_ALGO_ASTAR) return begin_triangles(searcher);
    offer(searcher, searcher->clusters, searcher->tables->cluster_of[searcher->from.triangle],
          ML_MESH_NONE, searcher->from.at, 0);
    return (ml_mesh_stage){search_clusters};
}
