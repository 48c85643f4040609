/* What a router leaves open to one agent. */
#ifndef ML_PATH_MESH_ACCESS_H
#define ML_PATH_MESH_ACCESS_H
#include "path/mesh/router.h"

/** All zeros clears nothing. */
typedef struct {
    ml_mesh_point at;
    double blockers, gates; /* the distances within which each is ignored */
} ml_mesh_clearance;

typedef struct {
    const ml_mesh_router *router;
    ml_team team;
    ml_mesh_clearance clearances[2];
} ml_mesh_access;

/** What a unit of distance on a triangle costs the agent, blockers aside; 0 if it is closed. */
static inline double ml_access_rate(const ml_mesh_access *access, int32_t triangle) {
    const ml_mesh_router *router = access->router;
    int32_t face = router->mesh->faces[triangle];
    bool barred = ml_mesh_gate_bars(router, face, access->team);
    for (const ml_mesh_clearance *end = access->clearances; barred && end < access->clearances + 2;
         end++)
        barred =
            !(end->gates > 0 && ml_triangle_distance(router->mesh, triangle, end->at) < end->gates);
    return barred ? 0 : router->costs[router->areas[face]];
}

/** The same for a link. */
static inline double ml_access_link_rate(const ml_mesh_access *access, int32_t link) {
    const ml_mesh_router *router = access->router;
    int32_t face = ml_mesh_link_face(router->mesh, link);
    return ml_mesh_gate_bars(router, face, access->team) ? 0 : router->costs[router->areas[face]];
}

static inline bool ml_access_barred(const ml_mesh_access *access, const ml_mesh_blocker *blocker) {
    for (const ml_mesh_clearance *end = access->clearances; end < access->clearances + 2; end++)
        if (end->blockers > 0 && ml_point_distance(blocker->centre, end->at) < end->blockers &&
            ml_blocker_depth(blocker, end->at) >= -ml_blocker_berth(access->router->mesh, blocker))
            return false;
    return !ml_mesh_passes(access->router, access->team, blocker->team);
}
#endif
