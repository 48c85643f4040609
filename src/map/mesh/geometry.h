/* Plane geometry, and moving between a mesh's half-edges. */
#ifndef ML_MAP_MESH_GEOMETRY_H
#define ML_MAP_MESH_GEOMETRY_H
#include <math.h>

#include "base/alloc.h"
#include "marchland/mesh.h"

static inline ml_mesh_point ml_point_minus(ml_mesh_point a, ml_mesh_point b) {
    return (ml_mesh_point){a.x - b.x, a.y - b.y};
}
static inline double ml_point_dot(ml_mesh_point a, ml_mesh_point b) {
    return a.x * b.x + a.y * b.y;
}
static inline double ml_point_cross(ml_mesh_point a, ml_mesh_point b) {
    return a.x * b.y - a.y * b.x;
}
static inline bool ml_point_equal(ml_mesh_point a, ml_mesh_point b) {
    return a.x == b.x && a.y == b.y;
}
static inline double ml_point_distance_squared(ml_mesh_point a, ml_mesh_point b) {
    return ml_point_dot(ml_point_minus(a, b), ml_point_minus(a, b));
}
static inline double ml_point_distance(ml_mesh_point a, ml_mesh_point b) {
    return sqrt(ml_point_distance_squared(a, b));
}
static inline ml_mesh_point ml_point_between(ml_mesh_point a, ml_mesh_point b, double share) {
    return (ml_mesh_point){a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share};
}
/** The direction from a to b, of length 1. They must differ. */
static inline ml_mesh_point ml_point_direction(ml_mesh_point a, ml_mesh_point b) {
    double length = ml_point_distance(a, b);
    return (ml_mesh_point){(b.x - a.x) / length, (b.y - a.y) / length};
}
/** Twice the area of the triangle: positive if `point` is left of the line from a to b. */
static inline double ml_point_side(ml_mesh_point a, ml_mesh_point b, ml_mesh_point point) {
    return ml_point_cross(ml_point_minus(b, a), ml_point_minus(point, a));
}
/** False for NaN, and for numbers so large that products of them lose all meaning. */
static inline bool ml_point_in_range(ml_mesh_point point) {
    return fabs(point.x) <= 1e15 && fabs(point.y) <= 1e15;
}

/** How far along the segment its nearest point to `point` is, from 0 to 1. */
static inline double ml_segment_share(ml_mesh_point a, ml_mesh_point b, ml_mesh_point point) {
    double along = ml_point_dot(ml_point_minus(b, a), ml_point_minus(point, a));
    double whole = ml_point_distance_squared(a, b);
    if (along <= 0) return 0;
    return along >= whole ? 1 : along / whole;
}
static inline ml_mesh_point ml_segment_nearest(ml_mesh_point a, ml_mesh_point b,
                                               ml_mesh_point point) {
    return ml_point_between(a, b, ml_segment_share(a, b, point));
}
static inline bool ml_segment_near(ml_mesh_point a, ml_mesh_point b, ml_mesh_point point,
                                   double radius) {
    return ml_point_distance_squared(ml_segment_nearest(a, b, point), point) <= radius * radius;
}

/** Where the shortest line from `from` to `goal`, or to its mirror image, crosses the segment. */
static inline ml_mesh_point ml_segment_crossing(ml_mesh_point a, ml_mesh_point b,
                                                ml_mesh_point from, ml_mesh_point goal) {
    double before = fabs(ml_point_side(a, b, from)), after = fabs(ml_point_side(a, b, goal));
    double share = before > 0 ? before / (before + after) : 0;
    return ml_segment_nearest(a, b, ml_point_between(from, goal, share));
}

static inline int32_t ml_edge_next(int32_t edge) { return edge % 3 == 2 ? edge - 2 : edge + 1; }
static inline int32_t ml_edge_previous(int32_t edge) { return edge % 3 ? edge - 1 : edge + 2; }
static inline ml_mesh_point ml_edge_start(const ml_mesh *mesh, int32_t edge) {
    return mesh->vertices[mesh->edges[edge].vertex].at;
}
static inline ml_mesh_point ml_edge_end(const ml_mesh *mesh, int32_t edge) {
    return ml_edge_start(mesh, ml_edge_next(edge));
}
/** The triangle beyond an edge, or ML_MESH_NONE. */
static inline int32_t ml_edge_beyond(const ml_mesh *mesh, int32_t edge) {
    return mesh->edges[edge].twin == ML_MESH_NONE ? ML_MESH_NONE : mesh->edges[edge].twin / 3;
}

static inline ml_mesh_point ml_triangle_centre(const ml_mesh *mesh, int32_t triangle) {
    ml_mesh_point a = ml_edge_start(mesh, 3 * triangle), b = ml_edge_start(mesh, 3 * triangle + 1),
                  c = ml_edge_start(mesh, 3 * triangle + 2);
    return (ml_mesh_point){(a.x + b.x + c.x) / 3, (a.y + b.y + c.y) / 3};
}

static inline double ml_triangle_area(const ml_mesh *mesh, int32_t triangle) {
    return ml_point_side(ml_edge_start(mesh, 3 * triangle), ml_edge_start(mesh, 3 * triangle + 1),
                         ml_edge_start(mesh, 3 * triangle + 2)) /
           2;
}

/** Narrows `shares`, of the way from `from` to `to`, to the part within `margin` of each of the
 *  triangle's edges or inside it. False if nothing is left. */
bool ml_triangle_clip(const ml_mesh *mesh, int32_t triangle, ml_mesh_point from, ml_mesh_point to,
                      double margin, double shares[2]);
/** `point` itself, if the triangle holds it. */
ml_mesh_point ml_triangle_nearest(const ml_mesh *mesh, int32_t triangle, ml_mesh_point point);
static inline double ml_triangle_distance(const ml_mesh *mesh, int32_t triangle,
                                          ml_mesh_point point) {
    return ml_point_distance(ml_triangle_nearest(mesh, triangle, point), point);
}
/** Moves a point that is on or near the triangle's rim just clear of it, to the inside. */
ml_mesh_point ml_triangle_inside(const ml_mesh *mesh, int32_t triangle, ml_mesh_point point);
/** Like ml_mesh_locate, among the islands numbered `first_island` and up. */
int32_t ml_mesh_locate_from(const ml_mesh *mesh, ml_mesh_point point, int32_t first_island);
#endif
