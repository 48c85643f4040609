/* Fits a route over uniform 8-way squares round what bars an agent, at no extra cost. */
#ifndef ML_PATH_SEARCH_SIDESTEP_H
#define ML_PATH_SEARCH_SIDESTEP_H
#include "path/bitmaps.h"
#include "path/blockers.h"

/** The route runs from the goal back to the start, and the agent may stand on both. Returns whether
 *  it can now walk the route; if not, the route is spoilt. Adds to `work`. */
bool ml_sidestep(const ml_agent *agent, const ml_bitmap *rows, ml_coords *route, int64_t *work);
#endif
