/* Detour as the benchmark's peer, over the same triangles. */
#ifndef ML_BENCH_DETOUR_H
#define ML_BENCH_DETOUR_H
#include "marchland/mesh.h"

typedef struct detour detour;

/** NULL if the mesh does not fit one tile. */
detour *detour_new(const ml_mesh *mesh);
void detour_free(detour *peer);
/** The length of its route, from finding the ends to pulling the string; -1 if it finds none. */
double detour_route(detour *peer, ml_mesh_point from, ml_mesh_point to);
#endif
