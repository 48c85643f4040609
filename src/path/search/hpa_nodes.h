/* The cells that an HPA* search has entered. */
#ifndef ML_PATH_SEARCH_HPA_NODES_H
#define ML_PATH_SEARCH_HPA_NODES_H
#include "path/overlay.h"

typedef struct {
    ml_lane_labels labels;
    ml_hpa_edges edges; /* with no costs if the cell must be swept */
    const ml_hpa_cluster *cluster;
    int32_t cell;
} ml_hpa_node;

/** Node 0 stands for every cell that has none, even one just off the grid, and offers nothing. So
 *  a cell's neighbours are read with no test. */
typedef struct {
    ml_hpa_node *items; /* they move when one is added */
    uint32_t count, capacity;
    uint32_t *of;              /* by cell: its node */
    ML_VEC(uint32_t) table;    /* the memory of `of`, with a row of cells more at each end */
    int32_t offsets[ML_SIDES]; /* from a cell's number to its neighbours' */
} ml_hpa_nodes;

void ml_hpa_nodes_reset(ml_hpa_nodes *nodes, const ml_cell_grid *cells);
void ml_hpa_nodes_clear(ml_hpa_nodes *nodes);
void ml_hpa_nodes_free(ml_hpa_nodes *nodes);
void ml_hpa_nodes_grow(ml_hpa_nodes *nodes);

static inline ml_hpa_node *ml_hpa_node_of(const ml_hpa_nodes *nodes, int32_t cell) {
    return &nodes->items[nodes->of[cell]];
}

/** A node for a cell that has none, with its `cell` set and no entrance reached. The next node is
 *  cleared in advance, since a wide load stalls on narrower stores just before it. */
static inline ml_hpa_node *ml_hpa_nodes_add(ml_hpa_nodes *nodes, int32_t cell) {
    if (nodes->count + 1 == nodes->capacity) ml_hpa_nodes_grow(nodes);
    ml_hpa_node *node = &nodes->items[nodes->count];
    memset(&node[1].labels, 0xff, offsetof(ml_lane_labels, bounds));
    nodes->of[cell] = nodes->count++;
    node->cell = cell;
    return node;
}
#endif
