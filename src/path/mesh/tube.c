#include "path/mesh/tube.h"

#include "map/mesh/quadtree.h"

static bool tube_meets(ml_tube line, ml_mesh_point a, ml_mesh_point b) {
    if (ml_point_side(line.from, line.to, a) * ml_point_side(line.from, line.to, b) < 0 &&
        ml_point_side(a, b, line.from) * ml_point_side(a, b, line.to) < 0 &&
        ML_MAX(line.from.x, line.to.x) >= ML_MIN(a.x, b.x) - line.margin &&
        ML_MIN(line.from.x, line.to.x) <= ML_MAX(a.x, b.x) + line.margin)
        return true; /* the ranges guard against rounding when all four points are in line */
    return ml_segment_near(line.from, line.to, a, line.margin) ||
           ml_segment_near(line.from, line.to, b, line.margin) ||
           ml_segment_near(a, b, line.from, line.margin) ||
           ml_segment_near(a, b, line.to, line.margin);
}

static void empty_corridor(ml_mesh_searcher *self) {
    self->tube_stamp++;
    self->corridor.count = 0;
}

static void add_to_corridor(ml_mesh_searcher *self, int32_t triangle) {
    if (ml_tube_holds(self, triangle)) return;
    self->triangles[triangle].flooded = self->tube_stamp;
    ML_PUSH(self->corridor, triangle);
}

void ml_tube_begin(ml_mesh_searcher *self, int32_t triangle) {
    empty_corridor(self);
    add_to_corridor(self, triangle);
}

typedef struct {
    ml_probe probe;
    ml_mesh_searcher *searcher;
} gatherer;

/* Far cheaper than the distance, and enough to dismiss most triangles of a leaf. */
static bool is_to_one_side(const ml_mesh *mesh, int32_t triangle, ml_mesh_point point,
                           double margin) {
    ml_mesh_point a = ml_edge_start(mesh, 3 * triangle), b = ml_edge_start(mesh, 3 * triangle + 1),
                  c = ml_edge_start(mesh, 3 * triangle + 2);
    return point.x + margin < ML_MIN(a.x, ML_MIN(b.x, c.x)) ||
           point.x - margin > ML_MAX(a.x, ML_MAX(b.x, c.x)) ||
           point.y + margin < ML_MIN(a.y, ML_MIN(b.y, c.y)) ||
           point.y - margin > ML_MAX(a.y, ML_MAX(b.y, c.y));
}

static void gather(ml_probe *probe, int32_t triangle) {
    ml_mesh_searcher *self = ((gatherer *)probe)->searcher;
    if (is_to_one_side(self->mesh, triangle, probe->from, 2 * probe->radius)) return;
    if (ml_triangle_distance(self->mesh, triangle, probe->from) <= probe->radius &&
        (self->router->plain || (ml_tube_enters(self, (ml_tube){.rate = 0}, triangle) &&
                                 !ml_mesh_in_blocker(self, triangle, probe->from))))
        add_to_corridor(self, triangle);
}

bool ml_tube_stand(ml_mesh_searcher *self, ml_mesh_point point, double margin) {
    empty_corridor(self);
    gatherer under = {{point, point, margin, gather}, self};
    if (ml_point_in_range(point)) ml_quadtree_probe(self->mesh->quadtree, &under.probe);
    return self->corridor.count;
}

void ml_tube_flood(ml_mesh_searcher *self, ml_tube line) {
    const ml_mesh *mesh = self->mesh;
    for (size_t i = 0; i < self->corridor.count; i++)
        for (int32_t side = 0; side < 3; side++) {
            int32_t edge = 3 * self->corridor.items[i] + side, beyond = ml_edge_beyond(mesh, edge);
            if (beyond != ML_MESH_NONE && !ml_tube_holds(self, beyond) &&
                tube_meets(line, ml_edge_start(mesh, edge), ml_edge_end(mesh, edge)) &&
                ml_tube_enters(self, line, beyond))
                add_to_corridor(self, beyond);
        }
}

bool ml_tube_arrive(ml_mesh_searcher *self, ml_mesh_point point, double margin) {
    size_t count = self->corridor.count;
    empty_corridor(self);
    for (size_t i = 0; i < count; i++)
        if (ml_triangle_distance(self->mesh, self->corridor.items[i], point) <= margin)
            add_to_corridor(self, self->corridor.items[i]);
    if (self->corridor.count) return true;
    self->corridor.count = count;
    return false;
}

/* Half the berth closes the seam between blockers that touch, and still lets routes by. One who
 * stands nearer than that may leave. */
static bool enters_blocker(const ml_mesh_blocker *blocker, double berth, ml_tube line) {
    int side;
    if (!ml_segment_near(line.from, line.to, blocker->centre, blocker->radius * ML_BLOCKER_REACH))
        return false;
    double margin = ml_blocker_depth(blocker, line.from) > -berth / 2 ? 0 : berth / 2;
    return ml_blocker_entry(blocker, margin, line.from, line.to, &side) < INFINITY;
}

ml_tube_hit ml_tube_first_blocker(const ml_mesh_searcher *self, ml_tube line) {
    ml_tube_hit first = {NULL, INFINITY, 0};
    for (size_t i = 0; self->router->blockers.count && i < self->corridor.count; i++) {
        ml_mesh_blockers near = ml_mesh_blockers_near(self->router, self->corridor.items[i]);
        for (size_t k = 0; k < near.count; k++) {
            ml_tube_hit hit = {.blocker = &near.items[k]};
            double berth = ml_blocker_berth(self->mesh, hit.blocker);
            if (!enters_blocker(hit.blocker, berth, line) ||
                !ml_access_barred(&self->pieces.access, hit.blocker))
                continue;
            hit.share = ml_blocker_entry(hit.blocker, 1.01 * berth, line.from, line.to, &hit.side);
            if (hit.share < first.share) first = hit;
        }
    }
    return first;
}

/* Of the walls that the tube tries to pass through, the last is the one that stopped it. */
static int32_t last_wall(const ml_mesh_searcher *self, ml_tube line, double *share) {
    const ml_mesh *mesh = self->mesh;
    int32_t wall = ML_MESH_NONE;
    *share = 0;
    for (size_t i = 0; i < self->corridor.count; i++)
        for (int32_t side = 0; side < 3; side++) {
            int32_t edge = 3 * self->corridor.items[i] + side;
            if (mesh->edges[edge].twin != ML_MESH_NONE &&
                ml_tube_enters(self, line, mesh->edges[edge].twin / 3))
                continue;
            ml_mesh_point a = ml_edge_start(mesh, edge), b = ml_edge_end(mesh, edge);
            double before = fmax(ml_point_side(a, b, line.from), 0),
                   after = -ml_point_side(a, b, line.to);
            if (after <= line.margin * ml_point_distance(a, b) / 2 || !tube_meets(line, a, b) ||
                before / (before + after) < *share)
                continue;
            *share = before / (before + after);
            wall = edge;
        }
    return wall;
}

bool ml_tube_stop(ml_mesh_searcher *self, ml_tube line, ml_mesh_move *move) {
    const ml_mesh *mesh = self->mesh;
    ml_tube_hit hit = self->router->plain ? (ml_tube_hit){0} : ml_tube_first_blocker(self, line);
    if (hit.blocker) line.to = ml_point_between(line.from, line.to, hit.share);
    if (ml_tube_arrive(self, line.to, line.margin)) {
        move->at = line.to;
        if (!hit.blocker) return true;
        move->blocked = true;
        move->normal = ml_blocker_normal(hit.side);
        return false;
    }
    double share;
    int32_t wall = last_wall(self, line, &share);
    move->at = line.from;
    move->blocked = true;
    if (wall != ML_MESH_NONE) {
        ml_mesh_point a = ml_edge_start(mesh, wall), b = ml_edge_end(mesh, wall);
        ml_mesh_point met = ml_segment_nearest(a, b, ml_point_between(line.from, line.to, share));
        ml_mesh_point along = ml_point_direction(a, b);
        move->at = ml_triangle_inside(mesh, wall / 3, met);
        move->normal = (ml_mesh_point){0 - along.y, along.x};
    }
    ml_tube_arrive(self, move->at, line.margin);
    return false;
}
