#include "path/mesh/corners.h"

/* The next edge that begins at the same vertex, turning left; ML_MESH_NONE at a wall. */
static int32_t turn_left(const ml_mesh *mesh, int32_t edge) {
    return mesh->edges[ml_edge_previous(edge)].twin;
}

/* A vertex on a straight wall counts too, as cones of no width are not followed along it. */
static void examine_wall(ml_corners *corners, int32_t wall) {
    const ml_mesh *mesh = corners->mesh;
    ml_corner corner = {.at = ml_edge_start(mesh, wall), .edge = wall};
    corner.walls[0] = ml_point_direction(corner.at, ml_edge_end(mesh, wall));
    bool wide = false;
    for (int32_t edge = wall; edge != ML_MESH_NONE; edge = turn_left(mesh, edge)) {
        corner.walls[1] =
            ml_point_direction(corner.at, ml_edge_start(mesh, ml_edge_previous(edge)));
        wide |= ml_point_cross(corner.walls[0], corner.walls[1]) < 1e-7;
    }
    if (!wide) return;
    for (int32_t edge = wall; edge != ML_MESH_NONE; edge = turn_left(mesh, edge))
        corners->doorways[ml_edge_next(edge)].corner = (int32_t)corners->list.count;
    ML_PUSH(corners->list, corner);
}

void ml_corners_find(ml_corners *corners, const ml_mesh *mesh) {
    int32_t edges = 3 * mesh->triangle_count;
    *corners = (ml_corners){.mesh = mesh, .doorways = ml_alloc((size_t)edges, sizeof(ml_doorway))};
    for (int32_t edge = 0; edge < edges; edge++)
        corners->doorways[edge] = (ml_doorway){
            .apex = ml_edge_start(mesh, ml_edge_previous(edge)),
            .corner = ML_MESH_NONE,
            .right = mesh->edges[ml_edge_next(edge)].twin,
            .left = mesh->edges[ml_edge_previous(edge)].twin,
        };
    for (int32_t edge = 0; edge < edges; edge++)
        if (mesh->edges[edge].twin == ML_MESH_NONE) examine_wall(corners, edge);
}

void ml_corners_free(ml_corners *corners) {
    free(corners->list.items);
    free(corners->doorways);
    *corners = (ml_corners){0};
}

static void begin(ml_sweep *sweep, ml_mesh_point origin) {
    sweep->origin = origin;
    sweep->cones.count = sweep->next = sweep->seen.count = 0;
}

static void see_start_of(ml_sweep *sweep, const ml_corners *corners, int32_t edge) {
    const ml_doorway *opposite = &corners->doorways[ml_edge_next(edge)];
    if (opposite->corner != ML_MESH_NONE &&
        ml_corner_grazed(&corners->list.items[opposite->corner],
                         ml_point_minus(opposite->apex, sweep->origin)))
        ML_PUSH(sweep->seen, opposite->corner);
}

static void look_through(ml_sweep *sweep, const ml_mesh *mesh, int32_t edge) {
    if (mesh->edges[edge].twin == ML_MESH_NONE) return;
    ML_PUSH(sweep->cones, (ml_cone){ml_point_minus(ml_edge_start(mesh, edge), sweep->origin),
                                    ml_point_minus(ml_edge_end(mesh, edge), sweep->origin),
                                    mesh->edges[edge].twin});
}

void ml_sweep_from_point(ml_sweep *sweep, const ml_corners *corners, int32_t triangle,
                         ml_mesh_point origin) {
    begin(sweep, origin);
    for (int32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
        see_start_of(sweep, corners, edge);
        look_through(sweep, corners->mesh, edge);
    }
}

void ml_sweep_from_corner(ml_sweep *sweep, const ml_corners *corners, int32_t corner) {
    const ml_corner *from = &corners->list.items[corner];
    begin(sweep, from->at);
    see_start_of(sweep, corners, ml_edge_next(from->edge));
    for (int32_t edge = from->edge; edge != ML_MESH_NONE; edge = turn_left(corners->mesh, edge)) {
        see_start_of(sweep, corners, ml_edge_previous(edge));
        look_through(sweep, corners->mesh, ml_edge_next(edge));
    }
}

/* Which way a cone goes cannot be predicted, so all outcomes are written, and kept by counting. */
static inline void follow(ml_sweep *sweep, const ml_doorway *doorways, const ml_cone *cone) {
    const ml_doorway *door = &doorways[cone->edge];
    ml_mesh_point apex = ml_point_minus(door->apex, sweep->origin);
    double from_right = ml_point_cross(cone->right, apex),
           to_left = ml_point_cross(apex, cone->left);
    const ml_mesh_point sides[] = {cone->right, apex, cone->left};
    sweep->cones.items[sweep->cones.count] =
        (ml_cone){sides[0], sides[2 - (to_left > 0)], door->right};
    sweep->cones.count += (from_right > 0) & (door->right != ML_MESH_NONE);
    sweep->cones.items[sweep->cones.count] = (ml_cone){sides[from_right > 0], sides[2], door->left};
    sweep->cones.count += (to_left > 0) & (door->left != ML_MESH_NONE);
    sweep->seen.items[sweep->seen.count] = door->corner;
    sweep->seen.count += (from_right >= 0) & (to_left >= 0) & (door->corner != ML_MESH_NONE);
}

static void keep_grazed(ml_sweep *sweep, const ml_corners *corners, size_t first) {
    size_t kept = first;
    for (size_t i = first; i < sweep->seen.count; i++) {
        const ml_corner *corner = &corners->list.items[sweep->seen.items[i]];
        sweep->seen.items[kept] = sweep->seen.items[i];
        kept += ml_corner_grazed(corner, ml_point_minus(corner->at, sweep->origin));
    }
    sweep->seen.count = kept;
}

bool ml_sweep_run(ml_sweep *sweep, const ml_corners *corners, int64_t *fuel) {
    size_t seen_before = sweep->seen.count;
    while (*fuel > 0 && sweep->next < sweep->cones.count) {
        size_t batch = ML_MIN(sweep->cones.count - sweep->next, (size_t)*fuel);
        ML_RESERVE(sweep->cones, sweep->cones.count + 2 * batch);
        ML_RESERVE(sweep->seen, sweep->seen.count + batch);
        ml_sweep local = *sweep; /* so that the counts stay in registers */
        for (size_t i = 0; i < batch; i++)
            follow(&local, corners->doorways, &local.cones.items[local.next + i]);
        sweep->cones.count = local.cones.count;
        sweep->seen.count = local.seen.count;
        sweep->next += batch;
        *fuel -= (int64_t)batch;
    }
    keep_grazed(sweep, corners, seen_before);
    return sweep->next == sweep->cones.count;
}

void ml_sweep_free(ml_sweep *sweep) {
    free(sweep->cones.items);
    free(sweep->seen.items);
}
