/* What a router holds. Searches only read it. */
#ifndef ML_PATH_ROUTER_H
#define ML_PATH_ROUTER_H
#include "path/bitmaps.h"
#include "path/closed_passes.h"
#include "path/components.h"
#include "path/overlay.h"

typedef struct {
    enum {
        ML_CHANGE_BLOCK,
        ML_CHANGE_UNBLOCK,
        ML_CHANGE_ALLOW,
        ML_CHANGE_FORBID,
        ML_CHANGE_TERRAIN
    } kind;
    ml_coord point;
    uint8_t terrain;
    ml_team owner, mover;
} ml_router_change;

/** The landmark distances along a cell's top and left sides. Its neighbours hold the other two. */
typedef struct {
    ml_alt_table top, left;
} ml_alt_borders;

struct ml_router {
    ml_router_options options;
    const ml_grid *generation;
    ml_grid *present; /* NULL until terrain changes */
    ml_graph graph;
    ml_blockers blockers;
    ML_VEC(ml_router_change) pending;
    bool built;        /* by a first commit */
    uint64_t revision; /* goes up with each commit that changes anything */
    ml_cell_grid cells;
    ml_components components;

    /* Each of these is NULL where the map or the options do not call for it. */
    ml_bitmaps *bitmaps;
    ml_landmarks *landmarks;
    ml_alt_borders *borders; /* by cell */
    ml_overlay *overlay;
    ml_closed_passes passes; /* of the landmarks' rooms */
};

/** Whether the map is so small that A* is as quick as anything. */
static inline bool ml_router_is_small(const ml_router *router) {
    return router->graph.open_tiles < 2048;
}
#endif
