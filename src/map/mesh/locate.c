/* Where a point is on a mesh. */
#include "map/mesh/geometry.h"
#include "map/mesh/quadtree.h"

ml_mesh_point ml_triangle_nearest(const ml_mesh *mesh, int32_t triangle, ml_mesh_point point) {
    ml_mesh_point nearest = point;
    double least = INFINITY;
    for (int32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
        ml_mesh_point a = ml_edge_start(mesh, edge), b = ml_edge_end(mesh, edge);
        if (ml_point_side(a, b, point) >= 0) continue;
        ml_mesh_point on_edge = ml_segment_nearest(a, b, point);
        double distance = ml_point_distance_squared(on_edge, point);
        if (distance >= least) continue;
        least = distance;
        nearest = on_edge;
    }
    return nearest;
}

bool ml_triangle_clip(const ml_mesh *mesh, int32_t triangle, ml_mesh_point from, ml_mesh_point to,
                      double margin, double shares[2]) {
    for (int32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
        ml_mesh_point a = ml_edge_start(mesh, edge), b = ml_edge_end(mesh, edge);
        double slack = margin * ml_point_distance(a, b);
        double start = ml_point_side(a, b, from) + slack, end = ml_point_side(a, b, to) + slack;
        if (start < 0 && end < 0) return false;
        if (start < 0) shares[0] = ML_MAX(shares[0], start / (start - end));
        if (end < 0) shares[1] = ML_MIN(shares[1], start / (start - end));
    }
    return shares[0] < shares[1];
}

ml_mesh_point ml_triangle_inside(const ml_mesh *mesh, int32_t triangle, ml_mesh_point point) {
    ml_mesh_point centre = ml_triangle_centre(mesh, triangle);
    double share = 0;
    for (int32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
        ml_mesh_point a = ml_edge_start(mesh, edge), b = ml_edge_end(mesh, edge);
        double wanted = 2 * mesh->epsilon * (fabs(b.x - a.x) + fabs(b.y - a.y));
        double side = ml_point_side(a, b, point);
        if (side >= wanted) continue;
        double deepest = ml_point_side(a, b, centre);
        if (deepest <= wanted) return centre;
        share = ML_MAX(share, (wanted - side) / (deepest - side));
    }
    return ml_point_between(point, centre, share);
}

double ml_mesh_height(const ml_mesh *mesh, int32_t triangle, ml_mesh_point point) {
    double sum = 0, weights = 0;
    for (int32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
        double weight = ml_point_side(ml_edge_start(mesh, edge), ml_edge_end(mesh, edge), point);
        sum += weight * mesh->vertices[mesh->edges[ml_edge_previous(edge)].vertex].height;
        weights += weight;
    }
    return sum / weights;
}

typedef struct {
    ml_probe probe;
    const ml_mesh *mesh;
    int32_t island, found;
    ml_mesh_point nearest;
} finder;

/* Far cheaper than the distance, and enough to dismiss most triangles of a leaf. */
static bool clearly_outside(const ml_mesh *mesh, int32_t triangle, ml_mesh_point point) {
    ml_mesh_point a = ml_point_minus(ml_edge_start(mesh, 3 * triangle), point),
                  b = ml_point_minus(ml_edge_start(mesh, 3 * triangle + 1), point),
                  c = ml_point_minus(ml_edge_start(mesh, 3 * triangle + 2), point);
    double limit = -mesh->epsilon * (mesh->max.x - mesh->min.x + mesh->max.y - mesh->min.y);
    int outside = ml_point_cross(a, b) < limit; /* with no branch, which would be mispredicted */
    outside |= ml_point_cross(b, c) < limit;
    return outside | (ml_point_cross(c, a) < limit);
}

static bool preferred(const ml_mesh *mesh, int32_t triangle, int32_t rival, ml_mesh_point point) {
    if (rival == ML_MESH_NONE) return true;
    if (mesh->islands[triangle] != mesh->islands[rival])
        return mesh->islands[triangle] < mesh->islands[rival];
    return ml_mesh_height(mesh, triangle, point) < ml_mesh_height(mesh, rival, point);
}

static void visit_under(ml_probe *probe, int32_t triangle) {
    finder *self = (finder *)probe;
    const ml_mesh *mesh = self->mesh;
    ml_mesh_point point = probe->from;
    if (clearly_outside(mesh, triangle, point) || mesh->islands[triangle] < self->island) return;
    if (ml_point_distance(ml_triangle_nearest(mesh, triangle, point), point) <= mesh->epsilon &&
        preferred(mesh, triangle, self->found, point))
        self->found = triangle;
}

int32_t ml_mesh_locate_from(const ml_mesh *mesh, ml_mesh_point point, int32_t first_island) {
    if (!ml_point_in_range(point)) return ML_MESH_NONE;
    finder self = {
        {point, point, mesh->epsilon, visit_under}, mesh, first_island, ML_MESH_NONE, point};
    ml_quadtree_probe(mesh->quadtree, &self.probe);
    return self.found;
}

int32_t ml_mesh_locate(const ml_mesh *mesh, ml_mesh_point point) {
    return ml_mesh_locate_from(mesh, point, 0);
}

static void visit_nearest(ml_probe *probe, int32_t triangle) {
    finder *self = (finder *)probe;
    if (self->island != ML_MESH_NONE && self->mesh->islands[triangle] != self->island) return;
    ml_mesh_point nearest = ml_triangle_nearest(self->mesh, triangle, probe->from);
    double distance = ml_point_distance(nearest, probe->from);
    if (distance > probe->radius) return;
    if (distance == probe->radius && !preferred(self->mesh, triangle, self->found, nearest)) return;
    probe->radius = distance;
    self->found = triangle;
    self->nearest = nearest;
}

int32_t ml_mesh_nearest(const ml_mesh *mesh, ml_mesh_point point, double radius, int32_t island,
                        ml_mesh_point *nearest) {
    finder self = {
        {point, point, radius + mesh->epsilon, visit_nearest}, mesh, island, ML_MESH_NONE, point};
    if (ml_point_in_range(point) && radius >= 0) ml_quadtree_probe(mesh->quadtree, &self.probe);
    *nearest = self.nearest;
    return self.found;
}
