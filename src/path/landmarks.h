/* Distances over bare terrain from 16 landmarks in each zone, its doors first among them. Blockers
 * only make routes longer, so the bounds that these give hold whatever is built.
 *
 * A distance stays within its zone and counts the tiles at both ends, which makes it the same in
 * both directions. Its unit is the cells' price if that is exact. */
#ifndef ML_PATH_LANDMARKS_H
#define ML_PATH_LANDMARKS_H
#include "path/cells.h"
#include "path/zones.h"

typedef struct {
    uint16_t to[ML_LANDMARKS];
} ml_distances;

typedef struct {
    const ml_board *board;
    ml_zones zones;
    ml_distances *tiles;             /* by index */
    ml_distances *doors;             /* by door: the least over its tiles */
    uint16_t tolls[ML_MAX_TERRAINS]; /* a tile's own part of its distances, rounded up */
    uint16_t slack;                  /* 1 if distances were rounded down */
    ml_ticks ticks_per_unit;
    double prices_per_unit;
} ml_landmarks;

ml_landmarks *ml_landmarks_new(const ml_cells *cells);
void ml_landmarks_free(ml_landmarks *landmarks);
/** Puts an open tile in one lane of `marks`. */
void ml_landmarks_mark(const ml_landmarks *landmarks, ml_point point, ml_marks *marks, int lane);
#endif
