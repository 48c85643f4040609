/* T-junctions: where faces meet along an edge, but one of them has a vertex part of the way along.
 *
 *      a-----v-----b        a-----v-----b
 *       \         /    ->    \    |    /
 *            c                    c
 */
#include "map/mesh/build.h"
#include "map/mesh/quadtree.h"

/* Triangles looked at, in all. A sound mesh needs a few dozen for each open edge. */
enum { BASE_WORK = 20000000, WORK_PER_TRIANGLE = 200 };

typedef struct {
    double share; /* of the way along the edge */
    int32_t vertex;
} cut;

typedef struct {
    ml_probe probe;
    const ml_mesh *mesh;
    const ml_idmap *walls;
    double step;
    int32_t edge;
    ML_VEC(cut) cuts; /* of that edge */
    int64_t work_left;
} scanner;

static bool is_open(const scanner *self, int32_t edge) {
    return self->mesh->edges[edge].twin == ML_MESH_NONE &&
           !ml_idmap_find(self->walls, ml_edge_key_of(self->mesh->edges, edge));
}

static void consider(scanner *self, int32_t vertex) {
    const ml_mesh *mesh = self->mesh;
    ml_mesh_vertex a = mesh->vertices[mesh->edges[self->edge].vertex],
                   b = mesh->vertices[mesh->edges[ml_edge_next(self->edge)].vertex],
                   candidate = mesh->vertices[vertex];
    double share = ml_segment_share(a.at, b.at, candidate.at), weld = self->probe.radius;
    if (ml_segment_near(a.at, b.at, candidate.at, weld) && share > 0 && share < 1 &&
        ml_point_distance(a.at, candidate.at) > weld &&
        ml_point_distance(b.at, candidate.at) > weld &&
        fabs(a.height + (b.height - a.height) * share - candidate.height) <= self->step)
        ML_PUSH(self->cuts, (cut){share, vertex});
}

/* Only an open edge that runs against ours can become its twin. */
static void visit(ml_probe *probe, int32_t triangle) {
    scanner *self = (scanner *)probe;
    const ml_mesh *mesh = self->mesh;
    self->work_left--;
    if (triangle == self->edge / 3) return;
    for (int32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
        if (!is_open(self, edge)) continue;
        ml_mesh_point theirs = ml_point_minus(ml_edge_end(mesh, edge), ml_edge_start(mesh, edge));
        if (ml_point_dot(theirs, ml_point_minus(probe->to, probe->from)) >= 0) continue;
        consider(self, mesh->edges[edge].vertex);
        consider(self, mesh->edges[ml_edge_next(edge)].vertex);
    }
}

static int along_edge(const void *a, const void *b) {
    const cut *one = a, *other = b;
    if (one->share != other->share) return one->share < other->share ? -1 : 1;
    return one->vertex - other->vertex;
}

/* Notes the first cut under the edge's key, the second under the key of what is left, and so on. */
static void find_cuts(scanner *self, int32_t edge, ml_idmap *splits) {
    const ml_mesh *mesh = self->mesh;
    self->edge = edge;
    self->cuts.count = 0;
    self->probe.from = ml_edge_start(mesh, edge);
    self->probe.to = ml_edge_end(mesh, edge);
    ml_quadtree_probe(mesh->quadtree, &self->probe);
    if (!self->cuts.count) return;
    qsort(self->cuts.items, self->cuts.count, sizeof(cut), along_edge);
    int32_t from = mesh->edges[edge].vertex, to = mesh->edges[ml_edge_next(edge)].vertex;
    for (size_t i = 0; i < self->cuts.count; i++) {
        if (self->cuts.items[i].vertex == from) continue;
        *ml_idmap_put(splits, ml_edge_key(from, to)) = (uint64_t)self->cuts.items[i].vertex;
        from = self->cuts.items[i].vertex;
    }
}

/* The edge keeps its first part. The rest goes to a new triangle, which is split later. */
static bool split(const ml_mesh *mesh, ml_edge_list *edges, int32_t edge, ml_idmap *splits) {
    uint64_t key = ml_edge_key_of(edges->items, edge);
    const uint64_t *found = ml_idmap_find(splits, key);
    if (!found) return false;
    int32_t vertex = (int32_t)*found, a = edges->items[edge].vertex,
            b = edges->items[ml_edge_next(edge)].vertex,
            c = edges->items[ml_edge_previous(edge)].vertex;
    ml_idmap_remove(splits, key);
    if (!ml_mesh_has_area(mesh, a, vertex, c) || !ml_mesh_has_area(mesh, vertex, b, c))
        return false;
    edges->items[ml_edge_next(edge)].vertex = vertex;
    ml_edges_add_triangle(edges, vertex, b, c);
    return true;
}

static void apply_cuts(ml_mesh *mesh, ml_idmap *splits) {
    size_t count = 3 * (size_t)mesh->triangle_count;
    ml_edge_list edges = {mesh->edges, count, count};
    ML_VEC(int32_t) faces = {mesh->faces, count / 3, count / 3};
    for (int32_t edge = 0; splits->count && edge < (int32_t)edges.count; edge++) {
        if (!split(mesh, &edges, edge, splits)) continue;
        int32_t face = faces.items[edge / 3];
        ML_PUSH(faces, face);
        mesh->source.t_junctions++;
    }
    mesh->faces = faces.items;
    mesh->edges = edges.items;
    mesh->triangle_count = (int32_t)(edges.count / 3);
}

bool ml_mesh_split_junctions(ml_mesh *mesh, const ml_idmap *walls, const ml_mesh_options *options,
                             ml_error *error) {
    scanner self = {.probe = {.radius = options->weld, .visit = visit},
                    .mesh = mesh,
                    .walls = walls,
                    .step = options->step,
                    .work_left = BASE_WORK + (int64_t)mesh->triangle_count * WORK_PER_TRIANGLE};
    ml_idmap splits = {0};
    bool ok = true;
    for (int32_t edge = 0; ok && edge < 3 * mesh->triangle_count; edge++) {
        if (is_open(&self, edge)) find_cuts(&self, edge, &splits);
        if (self.work_left < 0)
            ok = ml_fail(error, "too many faces overlap near (%g, %g) to find which of them meet",
                         self.probe.from.x, self.probe.from.y);
        else if (splits.count + (size_t)mesh->triangle_count > ML_MESH_MAX_TRIANGLES)
            ok = ml_fail(error, "joining its T-junctions makes more than %d triangles",
                         ML_MESH_MAX_TRIANGLES);
    }
    if (ok) apply_cuts(mesh, &splits);
    ml_idmap_free(&splits);
    free(self.cuts.items);
    return ok;
}
