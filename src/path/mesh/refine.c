/* The search crosses a border between two costs only at set points. This slides each crossing along
 * its border to where Snell's law puts it, and drops the turns that are then needless. */
#include "path/mesh/tube.h"

enum { MOST_SWEEPS = 16, BISECTIONS = 40, RETREATS = 3 };
static const double LEAST_GAIN = 1e-7; /* of the two stretches' cost, for a slide to be made */

/* Whether the stretch between two waypoints is open, and all of the second one's cost. */
static bool is_clear(ml_mesh_searcher *self, const ml_mesh_waypoint *from,
                     const ml_mesh_waypoint *to) {
    ml_tube line = {from->at, to->at, self->mesh->epsilon / 2, to->rate};
    ml_tube_begin(self, from->triangles[1]);
    ml_tube_flood(self, line);
    self->budget -= (int64_t)self->corridor.count;
    return ml_tube_holds(self, to->triangles[0]) && !ml_tube_first_blocker(self, line).blocker;
}

static double cost_through(const ml_mesh_waypoint *point, ml_mesh_point at) {
    return point->rate * ml_point_distance(point[-1].at, at) +
           point[1].rate * ml_point_distance(at, point[1].at);
}

/* How fast a stretch from `other` lengthens as its end at `at` moves along a border. */
static double slope(ml_mesh_point other, ml_mesh_point at, ml_mesh_point along) {
    return ml_point_equal(other, at) ? 0 : ml_point_dot(ml_point_direction(other, at), along);
}

static ml_mesh_point best_crossing(const ml_mesh_waypoint *point, const ml_portal *border) {
    ml_mesh_point along = ml_point_minus(border->b, border->a), at = border->a;
    double low = 0, high = 1;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        at = ml_point_between(border->a, border->b, middle);
        if (point->rate * slope(point[-1].at, at, along) +
                point[1].rate * slope(point[1].at, at, along) >
            0)
            high = middle;
        else
            low = middle;
    }
    return low == 0 ? border->a : high == 1 ? border->b : at;
}

static bool slide(ml_mesh_searcher *self, ml_mesh_waypoint *point) {
    ml_mesh_waypoint moved = *point;
    moved.at = best_crossing(point, &self->pieces.portals.items[point->border]);
    double limit = cost_through(point, point->at) * (1 - LEAST_GAIN);
    self->budget -= 2;
    for (int i = 0; i <= RETREATS && cost_through(point, moved.at) < limit; i++) {
        if (is_clear(self, point - 1, &moved) && is_clear(self, &moved, point + 1)) {
            *point = moved;
            return true;
        }
        moved.at = ml_point_between(point->at, moved.at, 0.5);
    }
    return false;
}

static bool can_skip(ml_mesh_searcher *self, const ml_mesh_waypoint *point) {
    return point->link == ML_MESH_NONE && point[1].link == ML_MESH_NONE &&
           point->border == ML_MESH_NONE && is_clear(self, point - 1, point + 1);
}

static ml_mesh_stage refine(ml_mesh_searcher *self) {
    ml_interval_search *state = &self->interval;
    ml_mesh_waypoint *points = state->waypoints.items;
    for (;;) {
        if (state->refining.next + 1 >= state->waypoints.count) {
            if (!state->refining.improved || ++state->refining.sweep == MOST_SWEEPS) break;
            state->refining.next = 1;
            state->refining.improved = false;
            continue;
        }
        if (self->budget <= 0) return (ml_mesh_stage){refine};
        size_t next = state->refining.next;
        if (can_skip(self, &points[next])) {
            memmove(&points[next], &points[next + 1],
                    (--state->waypoints.count - next) * sizeof *points);
            state->refining.improved |= points[next - 1].border != ML_MESH_NONE;
            continue;
        }
        if (points[next].border != ML_MESH_NONE)
            state->refining.improved |= slide(self, &points[next]);
        state->refining.next++;
    }
    for (size_t i = 0; i < state->waypoints.count; i++)
        ml_mesh_track_add(&self->route, self->mesh, points[i].at, points[i].rate, points[i].link);
    return (ml_mesh_stage){NULL};
}

ml_mesh_stage ml_mesh_begin_refining(ml_mesh_searcher *searcher) {
    searcher->interval.refining.sweep = 0;
    searcher->interval.refining.next = 1;
    searcher->interval.refining.improved = false;
    return (ml_mesh_stage){refine};
}
