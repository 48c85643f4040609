/* What the HPA* search leaves for hpa_refine.c to turn into tiles. */
#ifndef ML_PATH_SEARCH_HPA_H
#define ML_PATH_SEARCH_HPA_H
#include "path/search/searcher.h"

/** The parents of an entrance, other than another entrance of its cell. */
enum { ML_FROM_NEIGHBOUR = ML_LANES, ML_FROM_SWEEP, ML_FROM_START };

typedef struct {
    ml_lane_labels labels;
    ml_lanes bounds;
    ml_hpa_edges edges; /* with no costs if the cell must be swept */
    uint32_t landmarks; /* those that its bounds needed, as its neighbours' probably will */
    uint32_t unsent;    /* the lanes that have improved since the neighbour last took them */
} ml_hpa_node;

/** Sweeps a cell from some of its entrances, into the searcher's scratch. */
void ml_hpa_sweep(ml_searcher *searcher, int32_t number, uint32_t lanes);
/** Follows the parents from `best_at[0]`, a lane of the goal's cell or else ML_FROM_START. */
void ml_hpa_refine(ml_searcher *searcher);

static inline ml_coord ml_entrance_point(const ml_router *router, int32_t number, int lane) {
    return ml_cell_point(&router->cells.headers[number],
                         ml_cluster_at(router->overlay, number)->spots.at[lane]);
}

/** What a search multiplies the costs of a cell's edges by. */
static inline uint32_t ml_edge_scale(const ml_router *router, int32_t number) {
    uint32_t scale = (uint32_t)router->cells.weights.scale;
    return scale > 1 && ml_cluster_at(router->overlay, number)->fine ? 1 : scale;
}
#endif
