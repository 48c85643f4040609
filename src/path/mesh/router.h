/* A navmesh's router: the costs, terrain, blockers and gates in force. */
#ifndef ML_PATH_MESH_ROUTER_H
#define ML_PATH_MESH_ROUTER_H
#include "path/mesh/blocker.h"
#include "path/mesh/tables.h"

typedef struct {
    enum { ML_MESH_BLOCK, ML_MESH_CLOSE, ML_MESH_ALLOW, ML_MESH_SET_TERRAIN } what;
    bool on;
    uint64_t key;   /* a blocker's id, a face, or an ml_mesh_ally_key */
    uint64_t value; /* a team or a terrain */
    ml_mesh_blocker blocker;
} ml_mesh_change;

typedef ML_VEC(ml_mesh_blocker) ml_mesh_blockers;

struct ml_mesh_router {
    const ml_mesh *mesh;
    ml_mesh_tables *tables;
    double costs[ML_MAX_TERRAINS];
    uint8_t *areas; /* the mesh's own, until a face's terrain is set */
    int32_t face_counts[ML_MAX_TERRAINS];
    ml_idmap closed;   /* face + 1 -> the team that passes */
    ml_idmap allies;   /* ml_mesh_ally_key */
    ml_idmap blockers; /* id -> its ml_mesh_blocker */
    /* Triangle + 1 -> the ml_mesh_blockers that come near it. They are sorted by what they are, so
     * that their order says nothing of when they came. */
    ml_idmap blockers_by_triangle;
    ML_VEC(ml_mesh_change) changes;
    uint64_t version; /* counts the commits that changed something */
    double cheapest;  /* of the terrains that some face has, and that do not block */
    bool plain;       /* every face costs that, and there are no blockers, closed gates or links */
};

static inline uint64_t ml_mesh_ally_key(ml_team mover, ml_team owner) {
    return ml_hash_pair(mover, owner) | 1;
}

/** Whether the owner's blockers and gates let the mover through. */
static inline bool ml_mesh_passes(const ml_mesh_router *router, ml_team mover, ml_team owner) {
    return owner &&
           (owner == mover || ml_idmap_find(&router->allies, ml_mesh_ally_key(mover, owner)));
}

/** Whether a gate keeps the team off a face. */
static inline bool ml_mesh_gate_bars(const ml_mesh_router *router, int32_t face, ml_team team) {
    const uint64_t *owner = ml_idmap_find(&router->closed, (uint64_t)face + 1);
    return owner && !ml_mesh_passes(router, team, *owner);
}

static inline ml_mesh_blockers ml_mesh_blockers_near(const ml_mesh_router *router,
                                                     int32_t triangle) {
    const ml_mesh_blockers *list =
        ml_idmap_pointer(&router->blockers_by_triangle, (uint64_t)triangle + 1);
    return list ? *list : (ml_mesh_blockers){0};
}
#endif
