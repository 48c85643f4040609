/* The tables of ALT (A*, landmarks and the triangle inequality): distances over the
 * generation's terrain from 16 landmarks in each room, beginning with its doors. Blockers and
 * dearer terrain only make routes longer, so the lower bounds hold. For cheaper terrain, see
 * shortcuts.h.
 *
 * A distance stays within its room and counts the tiles at both ends, which makes it the same in
 * both directions. Its unit is the coarse weight if those are exact. */
#ifndef ML_PATH_LANDMARKS_H
#define ML_PATH_LANDMARKS_H
#include "path/cells.h"
#include "path/landmark_table.h"
#include "path/rooms.h"

typedef struct {
    const uint8_t *terrain; /* the generation's, by index */
    ml_rooms rooms;
    ml_landmark_table tiles;
    ml_alt_distances *doors;             /* by door: the least over its tiles */
    uint16_t own_costs[ML_MAX_TERRAINS]; /* a tile's own part of its distances, rounded up */
    uint16_t slack;                      /* 1 if distances were rounded down */
    /* A distance of `per_tile` is `divisor` of the generation's cheapest tiles. */
    uint32_t per_tile, divisor;
} ml_landmarks;

/** The caller frees its arrays and those of its rooms. `blocks` and `whole` are those of `tiles`.
 */
void ml_landmarks_build(ml_landmarks *landmarks, const ml_graph *graph, const ml_weights *weights,
                        ml_section *blocks, ml_section *whole);
/** Copies a tile's distances into one lane of `alt`. */
void ml_landmarks_copy(const ml_landmarks *landmarks, int32_t index, ml_alt_table *alt, int lane);

/** Only for a tile of a room. */
static inline ml_alt_distances ml_landmarks_at(const ml_landmarks *landmarks, int32_t index) {
    return ml_landmark_table_at(&landmarks->tiles, index);
}

/** Starts loading what a bound by some of the landmarks will read. */
static inline void ml_alt_prefetch(const ml_alt_table *alt, uint32_t landmarks) {
    ml_prefetch(alt, offsetof(ml_alt_table, distances));
    for (; landmarks; landmarks &= landmarks - 1)
        ml_prefetch(&alt->distances[__builtin_ctz(landmarks)], 1);
}

/** A cost in the unit of the distances. */
static inline double ml_landmarks_units(const ml_landmarks *landmarks, const ml_weights *weights,
                                        double cost) {
    return cost / weights->unit_cost * landmarks->per_tile / landmarks->divisor;
}
#endif
