/* A seeded mesh for tests and benchmarks: a lattice of squares with some left out. */
#ifndef ML_TESTS_MESH_FIELD_H
#define ML_TESTS_MESH_FIELD_H
#include "base/alloc.h"
#include "base/hash.h"
#include "marchland/mesh.h"

typedef struct {
    int side;      /* in squares */
    double holes;  /* the share left out */
    double jitter; /* how far a vertex may be off the lattice, under 0.25 */
    uint64_t seed;
} mesh_field;

static inline ml_mesh *mesh_field_build(mesh_field field) {
    ml_rng rng = {field.seed};
    int32_t row = field.side + 1, faces = 0;
    ml_mesh_vertex *vertices = ml_alloc((size_t)row * row, sizeof *vertices);
    int32_t *indices = ml_alloc((size_t)row * row, 4 * sizeof *indices);
    int32_t *sides = ml_alloc((size_t)row * row, sizeof *sides);
    for (int32_t i = 0; i < row * row; i++) {
        int32_t x = i % row, y = i / row, corners[] = {i, i + 1, i + row + 1, i + row};
        vertices[i].at.x = x + field.jitter * (2 * ml_rng_unit(&rng) - 1);
        vertices[i].at.y = y + field.jitter * (2 * ml_rng_unit(&rng) - 1);
        if (x == field.side || y == field.side || ml_rng_unit(&rng) < field.holes) continue;
        uint64_t first = ml_rng_below(&rng, 4); /* which picks the diagonal */
        for (uint64_t k = 0; k < 4; k++) indices[4 * faces + k] = corners[(first + k) % 4];
        sides[faces++] = 4;
    }
    ml_mesh *mesh =
        ml_mesh_new(&(ml_mesh_faces){vertices, indices, sides, row * row, faces}, NULL, NULL);
    free(vertices);
    free(indices);
    free(sides);
    return mesh;
}
#endif
