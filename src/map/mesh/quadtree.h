/* Finds the triangles near a point or a segment. A triangle is in every leaf that it touches. */
#ifndef ML_MAP_MESH_QUADTREE_H
#define ML_MAP_MESH_QUADTREE_H
#include "marchland/mesh.h"

/** Embed this as the first member of whatever `visit` needs. */
typedef struct ml_probe {
    ml_mesh_point from, to;
    double radius; /* `visit` may shrink it */
    void (*visit)(struct ml_probe *probe, int32_t triangle);
} ml_probe;

ml_quadtree *ml_quadtree_new(const ml_mesh *mesh);
void ml_quadtree_free(ml_quadtree *tree);

/** Visits every triangle within the probe's radius of its segment, some of them twice, and some
 *  others. The quarter that holds `from` goes first. */
void ml_quadtree_probe(const ml_quadtree *tree, ml_probe *probe);
#endif
