/* Lower bounds on the cost of reaching one query's goal: by landmarks where the router has them,
 * through the passes that are open to the mover, and as the crow flies otherwise. */
#ifndef ML_PATH_SEARCH_GUIDE_H
#define ML_PATH_SEARCH_GUIDE_H
#include "path/landmarks.h"
#include "path/pages.h"
#include "path/seals.h"

typedef struct {
    const ml_board *board;
    const ml_landmarks *landmarks; /* NULL if they do not cover the goal */
    ml_point goal;
    ml_bearings bearings;
    ml_exits exits[ML_MAX_ZONES];
} ml_guide;

/** Strict bounds are never too high. Rough ones rule out wide passes that are shut as well as
 * narrow ones, and so miss the little that a route might save by stepping into one and out again.
 */
typedef enum { ML_BOUNDS_STRICT, ML_BOUNDS_ROUGH } ml_rigour;

/** `landmarks` may be NULL. */
void ml_guide_aim(ml_guide *guide, const ml_landmarks *landmarks, const ml_seals *seals,
                  const ml_mover *mover, ml_point from, ml_point to, ml_rigour rigour);
ml_ticks ml_guide_by_landmarks(const ml_guide *guide, int32_t index);
/** A bound in prices, as the crow flies. */
uint32_t ml_guide_beeline_price(const ml_guide *guide, const ml_cells *cells, ml_point point);

static inline ml_ticks ml_guide_bound(const ml_guide *guide, ml_point point) {
    ml_ticks beeline = ml_board_beeline(guide->board, point, guide->goal);
    if (!guide->landmarks || !beeline) return beeline;
    ml_ticks marked = ml_guide_by_landmarks(guide, ml_board_index(guide->board, point));
    return ML_MAX(beeline, marked);
}

static inline void ml_guide_prefetch(const ml_guide *guide, ml_point point) {
    if (!guide->landmarks) return;
    int32_t index = ml_board_index(guide->board, point);
    ml_prefetch(&guide->landmarks->tiles[index], 1);
    ml_prefetch(&guide->landmarks->zones.of[index], 1);
    ml_prefetch(&guide->board->terrain[index], 1);
}
#endif
