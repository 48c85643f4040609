#include "view/client_route.h"

#include <math.h>

/* How far a corrected plan may be from the true one. A retimed march starts from a tile, which
 * can lie beside the line between the old waypoints. */
static const double TOLERANCE_MS = 5, TOLERANCE_TILES = 1.2, TOLERANCE_UNITS = 0.01;

static bool same_ahead(const ml_plan *held, const ml_plan *plan) {
    if (plan->count < 2 || plan->count > held->count) return false;
    const ml_waypoint *old = held->points + (held->count - plan->count);
    for (uint32_t i = 1; i < plan->count; i++)
        if (old[i].x != plan->points[i].x || old[i].y != plan->points[i].y) return false;
    return true;
}

/* The share of the way from `a` to `b` that is nearest to the point. */
static double project(ml_waypoint a, ml_waypoint b, ml_waypoint point) {
    double dx = b.x - a.x, dy = b.y - a.y, length = dx * dx + dy * dy;
    return length > 0 ? ((point.x - a.x) * dx + (point.y - a.y) * dy) / length : 0;
}

/* Sets the anchor and the pace at which `held` gives the positions of `plan`, if any do. */
static bool fit(const ml_plan *held, const ml_plan *plan, ml_client_route *route) {
    if (!same_ahead(held, plan)) return false;
    const ml_waypoint *old = held->points + (held->count - plan->count), *new = plan->points;
    uint32_t last = plan->count - 1;
    double span = (double)old[1].after_ms - old[0].after_ms;
    /* Two later waypoints give the pace exactly. With one, the starting point has to. */
    double old_from =
        last > 1 ? old[1].after_ms : old[0].after_ms + span * project(old[0], old[1], new[0]);
    double new_from = new[last > 1].after_ms;
    if (new[last].after_ms <= new_from || old[last].after_ms <= old_from || span <= 0) return false;

    double pace = (old[last].after_ms - old_from) / (new[last].after_ms - new_from);
    double anchor_ms = old_from - (new_from - new[0].after_ms) * pace;
    for (uint32_t i = 1; i < last; i++)
        if (fabs((old[i].after_ms - old_from) / pace + new_from - new[i].after_ms) > TOLERANCE_MS)
            return false;
    double share = fmax((anchor_ms - old[0].after_ms) / span, 0);
    double off = hypot(old[0].x + (old[1].x - old[0].x) * share - new[0].x,
                       old[0].y + (old[1].y - old[0].y) * share - new[0].y);
    if (off > (plan->flags & ML_PLAN_TILED ? TOLERANCE_TILES : TOLERANCE_UNITS)) return false;
    if (anchor_ms < old[0].after_ms - TOLERANCE_MS * pace) return false;
    *route = (ml_client_route){route->earlier, plan->start + new[0].after_ms, anchor_ms, pace};
    return true;
}

bool ml_client_route_change(ml_client_route *route, const ml_plan *before, const ml_plan *after) {
    if (before && after && fit(ml_client_route_plan(route, before), after, route)) {
        if (!route->earlier)
            route->earlier = ml_copy(before, sizeof *before + before->count * sizeof(ml_waypoint));
        return true;
    }
    free(route->earlier);
    *route = (ml_client_route){0};
    return false;
}

ml_wire_fix ml_client_route_fix(const ml_client_route *route, const ml_plan *current, ml_time now) {
    const ml_plan *plan = ml_client_route_plan(route, current);
    ml_client_route line = route->earlier ? *route : (ml_client_route){NULL, plan->start, 0, 1};
    ml_wire_fix fix = {.time = ML_MAX(now, line.anchor), .pace = (float)line.pace};
    double elapsed = line.anchor_ms + (double)(fix.time - line.anchor) * line.pace;
    fix.segment = ml_plan_segment(plan, plan->start + (ml_time)fmin(elapsed, UINT32_MAX));
    if (fix.segment + 1 < plan->count) {
        double left = plan->points[fix.segment].after_ms;
        double span = plan->points[fix.segment + 1].after_ms - left;
        fix.progress = span > 0 ? (float)(fmax(elapsed - left, 0) / span) : 0;
    }
    return fix;
}
