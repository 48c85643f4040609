/* A mesh's faces and links: their materials, their terrains and where they are. */
#include <string.h>

#include "base/hash.h"
#include "map/mesh/build.h"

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

void ml_mesh_set_faces(ml_mesh *mesh, const ml_raw_mesh *raw) {
    mesh->face_count = (int32_t)raw->sides.count;
    mesh->terrains[ML_TERRAIN_VOID] = (ml_terrain){"void", 0};
    mesh->terrains[ML_MESH_GROUND] = (ml_terrain){"ground", 1};
    mesh->terrain_count = ML_MESH_GROUND + 1;
    mesh->areas = ml_alloc(raw->sides.count, 1);
    memset(mesh->areas, ML_MESH_GROUND, raw->sides.count);
    mesh->materials = ml_alloc(raw->sides.count, sizeof *mesh->materials);
    for (size_t face = 0; face < raw->sides.count; face++)
        mesh->materials[face] =
            face < raw->materials.count ? raw->materials.items[face] : ML_MESH_NONE;
    mesh->material_count = (int32_t)raw->material_names.count;
    mesh->material_names =
        ml_copy(raw->material_names.items, raw->material_names.count * sizeof(ml_mesh_material));
}

void ml_mesh_index_faces(ml_mesh *mesh) {
    free(mesh->face_triangles);
    int32_t *largest = mesh->face_triangles = ml_alloc((size_t)mesh->face_count, sizeof *largest);
    for (int32_t face = 0; face < mesh->face_count; face++) largest[face] = ML_MESH_NONE;
    for (int32_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        int32_t *best = &largest[mesh->faces[triangle]];
        if (*best == ML_MESH_NONE ||
            ml_triangle_area(mesh, triangle) > ml_triangle_area(mesh, *best))
            *best = triangle;
    }
}

int32_t ml_mesh_face_at(const ml_mesh *mesh, ml_mesh_point point, double snap) {
    int32_t triangle = ml_mesh_locate(mesh, point);
    if (triangle == ML_MESH_NONE && snap > 0)
        triangle = ml_mesh_nearest(mesh, point, snap, ML_MESH_NONE, &point);
    return triangle == ML_MESH_NONE ? ML_MESH_NONE : mesh->faces[triangle];
}

bool ml_mesh_face_point(const ml_mesh *mesh, int32_t face, ml_mesh_point *point) {
    int32_t link = face - (mesh->face_count - mesh->link_count);
    if (link >= 0)
        *point = mesh->links[link].ends[0];
    else if (mesh->face_triangles[face] != ML_MESH_NONE)
        *point = ml_triangle_centre(mesh, mesh->face_triangles[face]);
    else
        return false;
    return true;
}
