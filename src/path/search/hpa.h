/* What the HPA* search leaves for hpa_refine.c to turn into tiles. */
#ifndef ML_PATH_SEARCH_HPA_H
#define ML_PATH_SEARCH_HPA_H
#include "path/search/searcher.h"

/** Sweeps a cell from some of its entrances, into the searcher's scratch. */
void ml_hpa_sweep(ml_searcher *searcher, const ml_hpa_node *node, uint32_t lanes);
/** Follows the parents from `best_at[0]`, a lane of the goal's cell or else ML_FROM_START. */
void ml_hpa_refine(ml_searcher *searcher);

static inline ml_coord ml_entrance_point(const ml_router *router, const ml_hpa_node *node,
                                         int lane) {
    return ml_cell_point(&router->cells.headers[node->cell], node->cluster->spots.at[lane]);
}

static inline ml_edge_form ml_edge_form_of(const ml_router *router, int32_t number) {
    ml_cluster_flags flags = router->overlay->headers[number].flags;
    return (ml_edge_form){flags.fine ? 1 : (uint16_t)router->cells.weights.scale, flags.narrow};
}
#endif
