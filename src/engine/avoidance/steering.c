#include "engine/avoidance/steering.h"

enum { SEARCH_WORK = 250000, PUSH_NOTICE_STEPS = 16, LEAST_NOTICE_MS = 2 };
/* Times the distance. Tiles are exact, and need none of these margins. */
#define OVERLAPPING 0.999
#define CHECKED 1.01
#define PLANNED 1.02
#define LATTICE 1.03
#define FINEST_LATTICE 0.25

void ml_surroundings_meet(ml_surroundings *around, ml_stride stride, bool tiled) {
    around->overlaps =
        ml_reservations_meet(&around->table, stride, tiled, around->now,
                             around->distance * PLANNED) < around->distance * OVERLAPPING;
    for (size_t i = 0; around->overlaps && i < around->table.neighbours.count; i++)
        around->table.neighbours.items[i].gap = INFINITY; /* it must get clear of them all */
}

ml_caution ml_surroundings_caution(const ml_surroundings *around, bool tiled) {
    return (ml_caution){around->distance * (tiled ? 1 : CHECKED), .held_until = INFINITY};
}

typedef struct {
    ml_surroundings *around;
    const ml_steering_request *request;
    ml_layout layout;
    double unit, spacing;
    ml_route route;     /* the request's, from the exact origin */
    ml_strides strides; /* of that, as far as the neighbourhood goes */
    bool is_whole;
} steering;

static double time_of(const steering *self, double cost) {
    return (double)self->request->start +
           round(fmin(cost / self->request->speed * 1000, 2.0 * ML_PLAN_MAX_MS));
}

/* A route over tiles begins at the centre of the origin's, and a jump there would not be checked.
 */
static void read_route(steering *self) {
    const ml_steering_request *request = self->request;
    const ml_route_point *points = (const ml_route_point *)request->route.data;
    ml_route_add(&self->route, request->origin.x, request->origin.y, 0);
    double lead =
        ml_straight_distance((ml_position){self->route.items[0].x, self->route.items[0].y},
                             (ml_position){points[0].x, points[0].y});
    for (size_t i = 0; i < request->route.size / sizeof *points; i++)
        ml_route_add(&self->route, points[i].x, points[i].y, points[i].cost + lead);
}

static bool cut_into_strides(steering *self) {
    ml_draft draft = {0};
    for (const ml_route_point *point = self->route.items;
         point < self->route.items + self->route.count; point++)
        ml_draft_add(&draft, (ml_position){point->x, point->y},
                     (ml_time)time_of(self, point->cost));
    ml_value plan = ml_draft_finish(&draft, self->request->tiled ? ML_PLAN_TILED : 0, 0);
    ml_draft_free(&draft);
    if (plan == ML_NIL) return false;
    ml_stride_range range = {(double)self->request->start, INFINITY,
                             (ML_NEIGHBOURHOOD - 3) * self->unit, self->spacing};
    self->is_whole = ml_plan_strides(ml_to_plan(plan), self->layout, range, &self->strides);
    self->around->table.work += (int64_t)(self->route.count + self->strides.count);
    ml_value_free(plan);
    return true;
}

/* Near its goal a unit heeds only what is reserved, or it would wait for a crowd that has yet to
 * pick its places. Further off it heeds all that is coming its way, so that it waits outside a
 * strait. */
static ml_caution planning_caution(const steering *self) {
    double distance = self->around->distance * (self->request->tiled ? 1 : PLANNED);
    return (ml_caution){distance, .tentative = !self->is_whole, .held_until = INFINITY};
}

static bool is_clear(steering *self) {
    if (self->around->overlaps || (self->is_whole && self->request->keep_out > 0)) return false;
    ml_caution caution = planning_caution(self);
    ml_position origin = self->strides.items[0].from;
    ml_stride waiting = {origin, origin, self->around->now, (double)self->request->start};
    ml_reservations *table = &self->around->table;
    bool tiled = self->request->tiled;
    return !ml_reservations_check(table, &(ml_strides){&waiting, 1, 1}, tiled, 0, &caution, NULL) &&
           !ml_reservations_check(table, &self->strides, tiled, 0, &caution, NULL);
}

/* Steps between tiles in one direction and at one pace share a segment of the plan. */
static bool continues(const steering *self, ml_stride before, ml_stride after) {
    ml_position a = before.from, b = after.from, c = after.to;
    return self->request->tiled && before.ends - before.begins == after.ends - after.begins &&
           fabs(a.x + c.x - 2 * b.x) + fabs(a.y + c.y - 2 * b.y) < 1e-6;
}

static void add_point(const steering *self, ml_position at, double time) {
    ml_route_add(&self->request->finder->route, at.x, at.y,
                 (time - (double)self->request->start) * self->request->speed / 1000);
}

static void write_strides(const steering *self, const ml_strides *strides) {
    add_point(self, self->request->origin, (double)self->request->start);
    for (size_t i = 0; i < strides->count; i++) {
        if (i + 1 < strides->count && continues(self, strides->items[i], strides->items[i + 1]))
            continue;
        add_point(self, ml_plane_to_map(self->layout, strides->items[i].to),
                  strides->items[i].ends);
    }
}

/* The route after a time of its own timetable, put off by `delay`. */
static void write_rest(const steering *self, double after, double delay) {
    for (const ml_route_point *point = self->route.items;
         point < self->route.items + self->route.count; point++)
        if (time_of(self, point->cost) > after)
            add_point(self, (ml_position){point->x, point->y}, time_of(self, point->cost) + delay);
}

/* A pusher leaves the held units some steps' time to make way. One that is pushed leaves those
 * behind it a little less than it has, so that a column backs out from its far end. */
static bool push(ml_sipp_query query, ml_sipp_path *path) {
    bool any = false;
    for (size_t i = 0; i < query.table->neighbours.count; i++)
        any |= query.table->neighbours.items[i].held;
    double step_ms = query.map->spacing * query.map->stations.items[0].pace;
    query.caution.held_until =
        floor(fmin(query.now + PUSH_NOTICE_STEPS * step_ms, path->must_leave - 1.1 * step_ms));
    if (!any || query.caution.held_until < query.now + step_ms + LEAST_NOTICE_MS) return false;
    query.caution.tentative = false;
    query.work = query.table->work + SEARCH_WORK;
    ml_sipp_path pushing = ml_sipp_find(&query);
    bool found = pushing.status != ML_SIPP_HELD;
    free(found ? path->strides.items : pushing.strides.items);
    if (found) *path = pushing;
    return found;
}

static ml_steering search(steering *self) {
    const ml_steering_request *request = self->request;
    ml_reservations *table = &self->around->table;
    ml_roadmap map = {request->finder, self->layout,          request->tiled,
                      self->spacing,   1000 / request->speed, .work = &table->work};
    ml_roadmap_lay_route(&map, &self->strides);
    ml_sipp_query query = {.map = &map,
                           .table = table,
                           .caution = planning_caution(self),
                           .now = self->around->now,
                           .overlaps = self->around->overlaps,
                           .reach = (ML_NEIGHBOURHOOD - 2) * self->unit,
                           .horizon = ML_WINDOW * self->unit,
                           .is_whole = self->is_whole,
                           .keep_out = request->keep_out,
                           .waypoints = request->waypoints,
                           .work = table->work + SEARCH_WORK};
    ml_sipp_path path = ml_sipp_find(&query);
    bool pushes = path.status == ML_SIPP_HELD &&
                  (request->may_push || (request->may_pass_push && isfinite(path.must_leave))) &&
                  push(query, &path);
    ml_steering result = {path.status,
                          pushes,
                          path.obstructs,
                          .stays = true,
                          path.solid_from,
                          INFINITY,
                          ml_strides_time_at(&path.strides, ML_CHECK_EVERY * self->unit)};
    double ends = (double)request->start;
    for (size_t i = 0; i < path.strides.count; i++) {
        result.stays &= ml_position_equal(path.strides.items[i].from, path.strides.items[i].to);
        ends = path.strides.items[i].ends;
    }
    write_strides(self, &path.strides);
    if (path.status == ML_SIPP_REJOINS) {
        double undelayed = map.stations.items[path.station].time;
        write_rest(self, undelayed, ends - undelayed);
        result.reserved_until = ends;
    }
    free(path.strides.items);
    ml_roadmap_free(&map);
    return result;
}

ml_steering ml_steer(ml_surroundings *around, const ml_steering_request *request) {
    double lattice = fmax(FINEST_LATTICE, around->distance * LATTICE);
    steering self = {around, request, around->table.layout, ml_length_unit(around->distance),
                     .spacing = request->tiled ? 1 : lattice};
    ml_steering result = {ML_SIPP_ARRIVES, .reserved_until = INFINITY, .next_check = INFINITY};
    read_route(&self);
    request->finder->route.count = 0;
    if (!cut_into_strides(&self)) {
        write_rest(&self, -INFINITY, 0); /* which is too long for a plan, and will be refused */
    } else if (is_clear(&self)) {
        write_rest(&self, -INFINITY, 0);
        result.next_check = ml_strides_time_at(&self.strides, ML_CHECK_EVERY * self.unit);
        if (!self.is_whole) {
            result.status = ML_SIPP_REJOINS;
            result.reserved_until = self.strides.items[self.strides.count - 1].ends;
        }
    } else {
        result = search(&self);
    }
    free(self.route.items);
    free(self.strides.items);
    return result;
}
