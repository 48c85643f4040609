/* Areas: patches of a few dozen connected triangles, and where they touch. */
#ifndef ML_PATH_MESH_AREAS_H
#define ML_PATH_MESH_AREAS_H
#include "map/mesh/geometry.h"

typedef struct {
    ML_VEC(int32_t) exits; /* its edges that lead to another area */
} ml_mesh_area;

typedef struct {
    int32_t *of_triangle;
    ML_VEC(ml_mesh_area) list;
} ml_mesh_areas;

void ml_mesh_areas_build(ml_mesh_areas *areas, const ml_mesh *mesh);
void ml_mesh_areas_free(ml_mesh_areas *areas);
#endif
