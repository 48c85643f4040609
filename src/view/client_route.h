/* The route that clients hold for a march. When a new plan only changes the speed, they keep the
 * old plan and are sent a correction, which the wire calls a fix. */
#ifndef ML_VIEW_CLIENT_ROUTE_H
#define ML_VIEW_CLIENT_ROUTE_H
#include "view/wire.h"

/** All zeros is none. */
typedef struct {
    ml_plan *earlier; /* the plan that clients hold; NULL if it is the world's own */
    ml_time anchor;   /* at this time the march is `anchor_ms` into that plan's timetable */
    double anchor_ms, pace;
} ml_client_route;

/** Goes from the plan `before` to `after`, either of which may be NULL. True if a correction is
 *  enough. */
bool ml_client_route_change(ml_client_route *route, const ml_plan *before, const ml_plan *after);

static inline const ml_plan *ml_client_route_plan(const ml_client_route *route,
                                                  const ml_plan *current) {
    return route->earlier ? route->earlier : current;
}
/** Where the march is along ml_client_route_plan. */
ml_wire_fix ml_client_route_fix(const ml_client_route *route, const ml_plan *current, ml_time now);
#endif
