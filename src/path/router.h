/* What a router holds. Searches only read it. */
#ifndef ML_PATH_ROUTER_H
#define ML_PATH_ROUTER_H
#include "path/bitmaps.h"
#include "path/closed_passes.h"
#include "path/hierarchy.h"
#include "path/shortcut_graph.h"
#include "path/tables.h"

typedef struct {
    enum {
        ML_CHANGE_BLOCK,
        ML_CHANGE_UNBLOCK,
        ML_CHANGE_TERRAIN,
        ML_CHANGE_ALLOW,
        ML_CHANGE_FORBID
    } kind;
    ml_coord point;
    uint8_t terrain;
    ml_team owner, mover;
} ml_router_change;

struct ml_router {
    ml_router_options options;
    char *cache;       /* a copy of the option */
    ml_grid *own_grid; /* the generation, after a rebuild */
    const ml_tables *tables;
    ml_graph graph;
    ml_blockers blockers;
    ML_VEC(ml_router_change) pending;
    bool built;        /* by a first commit */
    uint64_t revision; /* goes up with each commit that changes anything */
    ml_cell_grid cells;
    ml_components components;

    /* Each of these is NULL where the map or the options do not call for it. */
    ml_bitmaps *bitmaps;
    const ml_landmarks *landmarks;
    ml_overlay *overlay;
    ml_hierarchy hierarchy; /* or its `nodes` are NULL */

    /* These are of the landmarks, and empty without them. */
    ml_closed_passes passes;
    ml_shortcuts shortcuts;
    ml_shortcut_graph shortcut_graph;
};

/** Whether jump point search serves the terrain in force. */
static inline bool ml_router_can_jump(const ml_router *router) {
    return router->bitmaps && ml_graph_uniform(&router->graph);
}

/** Whether the map is so small that A* is as quick as anything. */
static inline bool ml_router_is_small(const ml_router *router) {
    return router->graph.open_tiles < 2048;
}
#endif
