#include "path/mesh/areas.h"

enum { AREA_TRIANGLES = 24 };

static void grow(ml_mesh_areas *areas, const ml_mesh *mesh, int32_t seed) {
    int32_t members[AREA_TRIANGLES] = {seed}, count = 1, area = (int32_t)areas->list.count;
    areas->of_triangle[seed] = area;
    for (int32_t i = 0; i < count; i++) {
        for (int32_t side = 0; side < 3 && count < AREA_TRIANGLES; side++) {
            int32_t beyond = ml_edge_beyond(mesh, 3 * members[i] + side);
            if (beyond == ML_MESH_NONE || areas->of_triangle[beyond] != ML_MESH_NONE) continue;
            areas->of_triangle[beyond] = area;
            members[count++] = beyond;
        }
    }
    ML_PUSH(areas->list, (ml_mesh_area){0});
}

void ml_mesh_areas_build(ml_mesh_areas *areas, const ml_mesh *mesh) {
    int32_t *area_of = ml_alloc((size_t)mesh->triangle_count, sizeof *area_of);
    *areas = (ml_mesh_areas){.of_triangle = area_of};
    for (int32_t i = 0; i < mesh->triangle_count; i++) area_of[i] = ML_MESH_NONE;
    for (int32_t i = 0; i < mesh->triangle_count; i++)
        if (area_of[i] == ML_MESH_NONE) grow(areas, mesh, i);
    for (int32_t edge = 0; edge < 3 * mesh->triangle_count; edge++) {
        int32_t beyond = ml_edge_beyond(mesh, edge);
        if (beyond != ML_MESH_NONE && area_of[beyond] != area_of[edge / 3])
            ML_PUSH(areas->list.items[area_of[edge / 3]].exits, edge);
    }
}

void ml_mesh_areas_free(ml_mesh_areas *areas) {
    for (size_t i = 0; i < areas->list.count; i++) free(areas->list.items[i].exits.items);
    free(areas->list.items);
    free(areas->of_triangle);
}
