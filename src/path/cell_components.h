/* Connected components within one cell: pieces of free ground, or of one owner's blockers.
 *
 * Whoever can stand on an owner's piece can reach the free ground beside it, so that piece takes
 * the label of a free neighbour. This leaves most buildings out of the graph altogether. */
#ifndef ML_PATH_CELL_COMPONENTS_H
#define ML_PATH_CELL_COMPONENTS_H
#include "path/cells.h"

/** Joins two components for an agent that both owners let through. Owner 0 is free ground. */
typedef struct {
    uint32_t ends[2];
    ml_team owners[2];
} ml_component_link;
typedef ML_VEC(ml_component_link) ml_component_links;

typedef struct {
    uint32_t count;
    /* `links` begins with the ports: the runs of each side by which a route can leave, in the same
     * order as the neighbour's. Side `i` has those from `ports[i]`, and both ends of a port are its
     * component. The links between components start at `ports[ML_SIDES]`. */
    uint8_t ports[ML_SIDES + 1];
    ml_component_links links; /* with no capacity if they are the shared tables' */
} ml_cell_components;

/** Labels each tile with its component, or ML_FAR if nobody can stand there. Returns whether
 *  `components` has changed. */
bool ml_cell_components_find(ml_cell_components *components, ml_matrix *labels, const ml_cell *cell,
                             ml_shape shape);

/** A stretch of a side whose tiles are all free, or all one owner's. */
typedef struct {
    int first, last;
} ml_side_run;

/** Writes the runs that a route may need in order to cross a side, and returns how many. A run of
 *  blockers is left out if a free tile next to it will do. */
int ml_side_runs(const ml_matrix *owner_ids, int side, ml_side_run runs[ML_LANES]);
#endif
