/* The moves of jump point search, on uniform 8-way squares. A jump is some diagonal steps and then
 * some straight ones. It ends at the goal, or at a jump point: a tile where a wall beside the line
 * has just ended. Some cheapest route between any two tiles is a chain of jumps. */
#ifndef ML_PATH_JUMPS_H
#define ML_PATH_JUMPS_H
#include "path/bitmaps.h"
#include "path/cells.h"

typedef struct {
    const ml_bitmap *lines;
    const ml_agent *agent;     /* NULL if every blocker stops it */
    const ml_cell_grid *cells; /* only for an agent */
    ml_coord goal;             /* (0, 0), which is off the map, for none */
    ml_coords *ends;
    int64_t work;
} ml_scanner;

/** Sets `ends` to those of every jump from a start, and adds to `work`. */
void ml_jumps_from_start(ml_scanner *scan, ml_coord start);
/** The same for the few jumps that are worth making from a jump point. */
void ml_jumps_onward(ml_scanner *scan, ml_coord point, ml_coord heading);

/** The last step of a jump. */
static inline ml_coord ml_jump_heading(ml_coord from, ml_coord to) {
    int32_t q = to.q - from.q, r = to.r - from.r;
    return (ml_coord){abs(q) >= abs(r) ? (q > 0) - (q < 0) : 0,
                      abs(r) >= abs(q) ? (r > 0) - (r < 0) : 0};
}

/** Appends every point of a chain of jumps, given its `ends`. Both run from the goal to the start.
 */
void ml_jumps_trace(const ml_coords *ends, ml_coords *route);
#endif
