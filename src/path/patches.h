/* What is connected to what inside one cell.
 *
 * A patch is a connected piece of free ground, or of one owner's blockers. Whoever can stand on an
 * owned patch can reach the free ground beside it, so such a patch goes by the number of a free
 * neighbour. That leaves most buildings out of the graph altogether. */
#ifndef ML_PATH_PATCHES_H
#define ML_PATH_PATCHES_H
#include "path/cells.h"

/** Joins two places for a mover that both owners let through. Owner 0 stands for free ground. */
typedef struct {
    uint32_t ends[2];
    ml_team owners[2];
} ml_link;
typedef ML_VEC(ml_link) ml_links;

typedef struct {
    uint32_t count;
    /* First the ports: the stretches of each side by which a route can leave, in the same order
     * as the neighbour's. Side `i` has those from `ports[i]`, and both ends of each are its patch.
     * From `ports[ML_SIDES]` come the links between patches. */
    uint8_t ports[ML_SIDES + 1];
    ml_links links;
} ml_patches;

/** Labels each tile with its patch, or ML_FAR if nobody can stand there. Returns whether `patches`
 *  now differs. */
bool ml_patches_find(ml_patches *patches, ml_field *labels, const ml_cell *cell, ml_shape shape);

/** A stretch of a side whose tiles all have one holder. */
typedef struct {
    int first, last;
} ml_run;

/** Writes the runs that a route may need in order to cross a side, and returns how many. A run of
 *  blockers is left out if a free tile next to it will do. */
int ml_side_runs(const ml_field *holders, int side, ml_run runs[ML_LANES]);
#endif
