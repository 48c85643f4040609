/* What is worked out from a mesh's shape alone. It never changes, and routers share it. */
#ifndef ML_PATH_MESH_TABLES_H
#define ML_PATH_MESH_TABLES_H
#include <stdatomic.h>

#include "base/idmap.h"
#include "path/mesh/hub_labels.h"

/** A few dozen connected triangles, for the `fast` search: its edges that lead to another. */
typedef ML_VEC(int32_t) ml_mesh_cluster;

typedef struct {
    atomic_int users;
    const ml_mesh *mesh;
    ML_VEC(ml_mesh_cluster) clusters;
    int32_t *cluster_of; /* by triangle */
    bool wants_index;    /* it was made for `auto` or `exact` */
    bool indexed;        /* the corners and labels exist */
    size_t corner_count;
    ml_corners corners;
    ml_hub_labels labels;
    /* The link ends that may be set out from, each as 2 * link + end, chained by triangle. */
    ml_idmap first_departure; /* triangle + 1 -> its first, plus 1 */
    int32_t *next_departure;
    int32_t face_counts[ML_MAX_TERRAINS]; /* of each terrain, as the mesh has them */
} ml_mesh_tables;

/** It has one user. */
ml_mesh_tables *ml_mesh_tables_new(const ml_mesh *mesh, bool wants_index);
/** Frees them with their last user. */
void ml_mesh_tables_release(ml_mesh_tables *tables);

static inline int32_t ml_first_departure(const ml_mesh_tables *tables, int32_t triangle) {
    const uint64_t *first = ml_idmap_find(&tables->first_departure, (uint64_t)triangle + 1);
    return first ? (int32_t)*first - 1 : ML_MESH_NONE;
}
#endif
