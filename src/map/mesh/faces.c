/* A mesh's faces and links: their materials, their terrains and where they are. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/hash.h"
#include "map/mesh/build.h"
#include "map/mesh/quadtree.h"
#include "map/terrains.h"

int32_t ml_raw_mesh_material(ml_raw_mesh *raw, ml_slice name) {
    ml_mesh_material material = {0};
    if (!name.size || name.size >= sizeof material.name) return ML_MESH_NONE;
    memcpy(material.name, name.data, name.size);
    uint64_t *known = ml_idmap_put(&raw->material_numbers, ml_hash_bytes(name.data, name.size) | 1);
    if (!*known) {
        ML_PUSH(raw->material_names, material);
        *known = raw->material_names.count;
    }
    return (int32_t)*known - 1;
}

int32_t ml_raw_mesh_area(ml_raw_mesh *raw, int area) {
    char name[32];
    int size = snprintf(name, sizeof name, "area_%d", area);
    return ml_raw_mesh_material(raw, (ml_slice){(const uint8_t *)name, (size_t)size});
}

int32_t ml_mesh_find_material(const ml_mesh *mesh, const char *name) {
    for (int32_t i = 0; i < mesh->material_count; i++)
        if (!strcmp(mesh->material_names[i].name, name)) return i;
    return ML_MESH_NONE;
}

static uint8_t disabled_terrain(ml_mesh *mesh) {
    return (uint8_t)ml_terrains_add(mesh->terrains, &mesh->terrain_count, "disabled", 0);
}

void ml_mesh_set_faces(ml_mesh *mesh, const ml_raw_mesh *raw) {
    mesh->face_count = (int32_t)raw->sides.count;
    mesh->terrains[ML_TERRAIN_VOID] = (ml_terrain){"void", 0};
    mesh->terrains[ML_MESH_GROUND] = (ml_terrain){"ground", 1};
    mesh->terrain_count = ML_MESH_GROUND + 1;
    mesh->areas = ml_alloc(raw->sides.count, 1);
    memset(mesh->areas, ML_MESH_GROUND, raw->sides.count);
    for (size_t i = 0; i < raw->disabled.count; i++)
        mesh->areas[raw->disabled.items[i]] = disabled_terrain(mesh);
    mesh->materials = ml_alloc(raw->sides.count, sizeof *mesh->materials);
    for (size_t face = 0; face < raw->sides.count; face++)
        mesh->materials[face] =
            face < raw->materials.count ? raw->materials.items[face] : ML_MESH_NONE;
    mesh->material_count = (int32_t)raw->material_names.count;
    mesh->material_names =
        ml_copy(raw->material_names.items, raw->material_names.count * sizeof(ml_mesh_material));
}

typedef struct {
    ml_mesh_point moment; /* the sum of its triangles' centres, each times its area */
    double area, largest;
} face_sum;

/* A face's centroid, if that is on it, and else its largest triangle's. */
void ml_mesh_index_faces(ml_mesh *mesh) {
    ML_SCOPED face_sum *sums = ml_alloc((size_t)mesh->face_count, sizeof *sums);
    ml_mesh_point *points = mesh->face_points =
        ml_realloc(mesh->face_points, (size_t)mesh->face_count + 1, sizeof *points);
    for (int32_t face = 0; face < mesh->face_count; face++)
        points[face] = (ml_mesh_point){NAN, NAN};
    for (int32_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        face_sum *sum = &sums[mesh->faces[triangle]];
        ml_mesh_point centre = ml_triangle_centre(mesh, triangle);
        double area = ml_triangle_area(mesh, triangle);
        sum->moment =
            (ml_mesh_point){sum->moment.x + centre.x * area, sum->moment.y + centre.y * area};
        sum->area += area;
        if (area > sum->largest) points[mesh->faces[triangle]] = centre;
        sum->largest = ML_MAX(sum->largest, area);
    }
    for (int32_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        const face_sum *sum = &sums[mesh->faces[triangle]];
        ml_mesh_point centroid = {sum->moment.x / sum->area, sum->moment.y / sum->area};
        if (sum->area > sum->largest &&
            ml_triangle_distance(mesh, triangle, centroid) <= mesh->epsilon)
            points[mesh->faces[triangle]] = centroid;
    }
    for (int32_t link = 0; link < mesh->link_count; link++)
        points[ml_mesh_link_face(mesh, link)] = mesh->links[link].ends[0];
}

typedef struct {
    ml_probe probe;
    const ml_mesh *mesh;
    const ml_height_range *heights; /* by face, or NULL */
    double height, climb, least;
    int32_t triangle;
    ml_mesh_point at;
} landing;

static void visit_landing(ml_probe *probe, int32_t triangle) {
    landing *self = (landing *)probe;
    ml_mesh_point at = ml_triangle_nearest(self->mesh, triangle, probe->from);
    double aside = ml_point_distance(at, probe->from);
    double above = fabs(self->height - ml_mesh_height(self->mesh, triangle, at));
    if (self->heights) {
        ml_height_range range = self->heights[self->mesh->faces[triangle]];
        if (self->height < range.low - self->climb || self->height > range.high + self->climb)
            return;
    }
    /* Height tells floors apart, and must not draw an end along a slope. */
    double distance = aside + ML_MAX(0, above - self->climb) / 4;
    if (aside > probe->radius || distance >= self->least) return;
    self->least = distance;
    self->triangle = triangle;
    self->at = at;
}

static int32_t land(const ml_mesh *mesh, const ml_raw_link *link, int end,
                    const ml_height_range *heights, ml_mesh_point *at) {
    ml_mesh_vertex given = link->ends[end];
    if (isnan(given.height)) return ml_mesh_nearest(mesh, given.at, link->radius, ML_MESH_NONE, at);
    landing self = {{given.at, given.at, link->radius + mesh->epsilon, visit_landing},
                    mesh,
                    heights,
                    given.height,
                    link->climb,
                    INFINITY,
                    ML_MESH_NONE,
                    given.at};
    if (ml_point_in_range(given.at)) ml_quadtree_probe(mesh->quadtree, &self.probe);
    *at = self.at;
    return self.triangle;
}

/* Returns the end that is not on the mesh, or else -1. */
static int add_link(ml_mesh *mesh, const ml_raw_link *given, const ml_height_range *heights) {
    ml_mesh_link link = {.two_way = given->two_way};
    for (int end = 0; end < 2; end++)
        if ((link.triangles[end] = land(mesh, given, end, heights, &link.ends[end])) ==
            ML_MESH_NONE)
            return end;
    size_t face = (size_t)mesh->face_count++;
    mesh->links = ml_realloc(mesh->links, (size_t)mesh->link_count + 1, sizeof link);
    mesh->areas = ml_realloc(mesh->areas, face + 1, sizeof *mesh->areas);
    mesh->materials = ml_realloc(mesh->materials, face + 1, sizeof *mesh->materials);
    mesh->face_points = ml_realloc(mesh->face_points, face + 1, sizeof *mesh->face_points);
    mesh->links[mesh->link_count++] = link;
    mesh->areas[face] = given->disabled ? disabled_terrain(mesh) : ML_MESH_GROUND;
    mesh->materials[face] = given->material;
    mesh->face_points[face] = link.ends[0];
    return -1;
}

void ml_mesh_add_raw_links(ml_mesh *mesh, const ml_raw_mesh *raw) {
    for (size_t i = 0; i < raw->links.count; i++)
        mesh->source.loose_links += add_link(mesh, &raw->links.items[i], raw->heights.items) >= 0;
}

bool ml_mesh_add_link(ml_mesh *mesh, const ml_mesh_vertex ends[2], double radius, bool two_way,
                      ml_error *error) {
    if (mesh->link_count == ML_MESH_MAX_LINKS)
        return ml_fail(error, "the mesh has more than %d links", ML_MESH_MAX_LINKS);
    ml_raw_link link = {{ends[0], ends[1]}, radius, .material = ML_MESH_NONE, .two_way = two_way};
    int loose = add_link(mesh, &link, NULL);
    return loose < 0 || ml_fail(error, "its end at (%g, %g) is not on the mesh", ends[loose].at.x,
                                ends[loose].at.y);
}

int32_t ml_mesh_face_at(const ml_mesh *mesh, ml_mesh_point point, double snap) {
    int32_t triangle = ml_mesh_locate(mesh, point);
    if (triangle == ML_MESH_NONE && snap > 0)
        triangle = ml_mesh_nearest(mesh, point, snap, ML_MESH_NONE, &point);
    return triangle == ML_MESH_NONE ? ML_MESH_NONE : mesh->faces[triangle];
}

bool ml_mesh_face_point(const ml_mesh *mesh, int32_t face, ml_mesh_point *point) {
    *point = mesh->face_points[face];
    return !isnan(point->x);
}
