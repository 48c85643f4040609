/* A blocker's shape: the regular polygon of twelve sides that is drawn around its disc. Sides face
 * along both axes, so that blockers in a row, a diameter apart, leave no gap. */
#ifndef ML_PATH_MESH_BLOCKER_H
#define ML_PATH_MESH_BLOCKER_H
#include "map/mesh/geometry.h"
#include "marchland/mesh_path.h"

enum { ML_BLOCKER_SIDES = 12 };
#define ML_BLOCKER_REACH 1.05 /* times its radius: beyond its corners, with its berth */

/** Faces outwards, and is of length 1. */
static inline ml_mesh_point ml_blocker_normal(int side) {
#define COS_30 0.8660254037844386
    static const ml_mesh_point normals[ML_BLOCKER_SIDES] = {
        {1, 0},  {COS_30, 0.5},   {0.5, COS_30},   {0, 1},  {-0.5, COS_30}, {-COS_30, 0.5},
        {-1, 0}, {-COS_30, -0.5}, {-0.5, -COS_30}, {0, -1}, {0.5, -COS_30}, {COS_30, -0.5},
    };
#undef COS_30
    return normals[side];
}

/** How far outside a side's line a point is. */
static inline double ml_blocker_beyond(const ml_mesh_blocker *blocker, int side,
                                       ml_mesh_point point) {
    return ml_point_dot(ml_point_minus(point, blocker->centre), ml_blocker_normal(side)) -
           blocker->radius;
}

/** How far inside a point is; negative outside. */
static inline double ml_blocker_depth(const ml_mesh_blocker *blocker, ml_mesh_point point) {
    double depth = INFINITY;
    for (int side = 0; side < ML_BLOCKER_SIDES; side++)
        depth = ML_MIN(depth, -ml_blocker_beyond(blocker, side, point));
    return depth;
}

/** A point this far from a line stays on its side of it as 32-bit floats. */
static inline double ml_mesh_berth(const ml_mesh *mesh) { return mesh->epsilon * 1e5; }

/** How far routes keep from a blocker. */
static inline double ml_blocker_berth(const ml_mesh *mesh, const ml_mesh_blocker *blocker) {
    return ML_MIN(ml_mesh_berth(mesh), blocker->radius / 100);
}

/** The share of the segment at which it enters the blocker, grown by `margin`, and the side by
 *  which it does; or INFINITY. One that begins inside enters at 0, by the nearest side. */
static inline double ml_blocker_entry(const ml_mesh_blocker *blocker, double margin,
                                      ml_mesh_point from, ml_mesh_point to, int *by) {
    double enters = -INFINITY, leaves = 1, shallowest = -INFINITY;
    for (int side = 0; side < ML_BLOCKER_SIDES; side++) {
        double start = ml_blocker_beyond(blocker, side, from) - margin,
               end = ml_blocker_beyond(blocker, side, to) - margin;
        if (start >= 0 && end >= 0) return INFINITY;
        if (end >= 0) leaves = ML_MIN(leaves, start / (start - end));
        if (start >= 0 ? start / (start - end) <= enters : enters >= 0 || start <= shallowest)
            continue;
        if (start >= 0) enters = start / (start - end);
        shallowest = start;
        *by = side;
    }
    return enters < leaves ? ML_MAX(enters, 0) : INFINITY;
}
#endif
