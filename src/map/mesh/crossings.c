/* The regions, gates and docks that straight lines on a navmesh enter. */
#include "map/index.h"
#include "map/mesh/geometry.h"
#include "map/mesh/quadtree.h"

static const double FLOOR_GAP =
    0.5; /* ground this far above or below other ground is another floor */

typedef struct {
    const ml_map_object *objects[ML_MAP_MAX_OVERLAP];
    int count;
} object_set;

/* The part of a line that is on or near one triangle. */
typedef struct {
    double shares[2];
    int32_t triangle;
} passing;

typedef struct {
    ml_probe probe;
    const ml_map *map;
    ML_VEC(passing) parts;
    object_set inside;
    ml_mesh_crossing *out;
    int32_t count, capacity;
} tracer;

static object_set objects_on(const ml_map *map, int32_t face) {
    object_set found;
    found.count = ml_map_objects_at(map, (ml_tile){face, 0}, found.objects);
    return found;
}

static bool includes(const object_set *set, const ml_map_object *object) {
    for (int i = 0; i < set->count; i++)
        if (set->objects[i] == object) return true;
    return false;
}

static void enter(tracer *self, const object_set *objects, int32_t step, double share) {
    for (int i = 0; i < objects->count && self->inside.count < ML_MAP_MAX_OVERLAP; i++) {
        if (includes(&self->inside, objects->objects[i])) continue;
        self->inside.objects[self->inside.count++] = objects->objects[i];
        if (self->count < self->capacity)
            self->out[self->count] = (ml_mesh_crossing){objects->objects[i], step, share};
        self->count++;
    }
}

/* A position has no height, so it is on the floor that ml_mesh_locate gives. */
static bool is_on_other_floor(const ml_mesh *mesh, int32_t triangle, ml_mesh_point point) {
    point = ml_triangle_nearest(mesh, triangle, point);
    int32_t floor = ml_mesh_locate(mesh, point);
    return floor != ML_MESH_NONE && fabs(ml_mesh_height(mesh, floor, point) -
                                         ml_mesh_height(mesh, triangle, point)) > FLOOR_GAP;
}

static void visit(ml_probe *probe, int32_t triangle) {
    tracer *self = (tracer *)probe;
    const ml_mesh *mesh = self->map->mesh;
    passing part = {{0, 1}, triangle};
    if (ml_triangle_clip(mesh, triangle, probe->from, probe->to, probe->radius, part.shares) &&
        !is_on_other_floor(
            mesh, triangle,
            ml_point_between(probe->from, probe->to, (part.shares[0] + part.shares[1]) / 2)))
        ML_PUSH(self->parts, part);
}

static int by_start(const void *left, const void *right) {
    const passing *a = left, *b = right;
    return (a->shares[0] > b->shares[0]) - (a->shares[0] < b->shares[0]);
}

static void keep_only(object_set *set, const object_set *others) {
    int kept = 0;
    for (int i = 0; i < set->count; i++)
        if (includes(others, set->objects[i])) set->objects[kept++] = set->objects[i];
    set->count = kept;
}

/* The line is in the objects that all the parts at a point have, and stays in those that any has.
 */
static void sweep(tracer *self, int32_t step) {
    const passing *first = self->parts.items, *end = first + self->parts.count, *part;
    for (double done = 0, next; done < 1; done = next) {
        object_set common = {.count = -1}, near = {.count = 0};
        next = 1;
        while (first < end && first->shares[1] <= done) first++;
        for (part = first; part < end && part->shares[0] <= done; part++) {
            if (part->shares[1] <= done) continue;
            next = ML_MIN(next, part->shares[1]);
            object_set here = objects_on(self->map, self->map->mesh->faces[part->triangle]);
            if (common.count < 0) common = here;
            keep_only(&common, &here);
            for (int i = 0; i < here.count; i++)
                if (includes(&self->inside, here.objects[i]) && !includes(&near, here.objects[i]))
                    near.objects[near.count++] = here.objects[i];
        }
        if (part < end) next = ML_MIN(next, part->shares[0]);
        if (common.count < 0) continue; /* off the mesh, it is still where it last was */
        self->inside = near;
        enter(self, &common, step, done);
    }
}

static int32_t link_between(const ml_mesh *mesh, ml_mesh_point from, ml_mesh_point to,
                            double margin) {
    for (int32_t i = 0; i < mesh->link_count; i++)
        for (int end = 0; end <= mesh->links[i].two_way; end++)
            if (ml_point_distance_squared(mesh->links[i].ends[end], from) <= margin * margin &&
                ml_point_distance_squared(mesh->links[i].ends[!end], to) <= margin * margin)
                return i;
    return ML_MESH_NONE;
}

static void follow(tracer *self, ml_mesh_point from, ml_mesh_point to, int32_t step) {
    const ml_mesh *mesh = self->map->mesh;
    int32_t link = link_between(mesh, from, to, self->probe.radius);
    if (link != ML_MESH_NONE) {
        object_set objects = objects_on(self->map, ml_mesh_link_face(mesh, link));
        enter(self, &objects, step, 0);
        return;
    }
    self->parts.count = 0;
    self->probe.from = from;
    self->probe.to = to;
    if (ml_point_in_range(from) && ml_point_in_range(to))
        ml_quadtree_probe(mesh->quadtree, &self->probe);
    if (!self->parts.count) return;
    qsort(self->parts.items, self->parts.count, sizeof(passing), by_start);
    sweep(self, step);
}

int32_t ml_map_mesh_crossings(const ml_map *map, const ml_mesh_point *points, int32_t count,
                              double margin, ml_mesh_crossing *out, int32_t capacity) {
    if (!map->object_count || count < 1) return 0;
    tracer self = {{.radius = ML_MAX(margin, map->mesh->epsilon), .visit = visit},
                   map,
                   .out = out,
                   .capacity = capacity};
    object_set objects = objects_on(map, ml_mesh_face_at(map->mesh, points[0], margin));
    enter(&self, &objects, 0, 0);
    for (int32_t step = 1; step < count; step++)
        follow(&self, points[step - 1], points[step], step);
    objects = objects_on(map, ml_mesh_face_at(map->mesh, points[count - 1], margin));
    enter(&self, &objects, count - 1, 1);
    free(self.parts.items);
    return self.count;
}
