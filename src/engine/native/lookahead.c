/* What lies ahead of a mover: where it can be met, and what it will pass. */
#include "engine/native/native.h"
#include "marshal/map.h"

enum { STEP_INSTRUCTIONS = 2, STEPS_A_UNIT = 4, MOST_STEPS_A_SEGMENT = 256 };
enum { FEW_OBJECTS = 512 }; /* among more, walking the plan is the quicker test */

/* Goes through a plan tile by tile, or off tiles in short strides. */
typedef struct {
    const ml_plan *plan;
    ml_id instance;
    ml_geometry geometry;
    uint32_t segment;
    int32_t taken, steps; /* of that segment */
    ml_axial start,
        stride; /* its first tile, and each step if they are all alike; or else (0, 0) */
    int64_t work;
    ml_position at;
    ml_time left, due; /* of the step that ends there */
} walk;

static void begin_segment(walk *self, ml_waypoint a, ml_waypoint b) {
    if (!(self->plan->flags & ML_PLAN_TILED)) {
        double dx = b.x - a.x, dy = b.y - a.y;
        self->steps =
            (int32_t)fmin(1 + sqrt(dx * dx + dy * dy) * STEPS_A_UNIT, MOST_STEPS_A_SEGMENT);
        return;
    }
    ml_layout layout = self->geometry.layout;
    self->steps = ML_MAX(1, ml_layout_distance(layout, ml_waypoint_tile(a), ml_waypoint_tile(b)));
    if (self->steps == 1) return;
    self->start = ml_layout_to_axial(layout, ml_waypoint_tile(a));
    ml_axial end = ml_layout_to_axial(layout, ml_waypoint_tile(b));
    div_t q = div(end.q - self->start.q, self->steps), r = div(end.r - self->start.r, self->steps);
    self->stride = q.rem || r.rem ? (ml_axial){0, 0} : (ml_axial){q.quot, r.quot};
}

static ml_tile tile_between(const walk *self, ml_waypoint a, ml_waypoint b) {
    ml_layout layout = self->geometry.layout;
    ml_axial start = self->start, stride = self->stride;
    if (!stride.q && !stride.r)
        return ml_layout_line_tile(layout, ml_waypoint_tile(a), ml_waypoint_tile(b), self->taken);
    return ml_layout_from_axial(
        layout, (ml_axial){start.q + stride.q * self->taken, start.r + stride.r * self->taken});
}

static ml_position between(const walk *self, ml_waypoint a, ml_waypoint b) {
    if (self->taken == self->steps) return (ml_position){b.x, b.y};
    if (self->plan->flags & ML_PLAN_TILED) {
        ml_tile tile = tile_between(self, a, b);
        return (ml_position){tile.x, tile.y};
    }
    double share = (double)self->taken / self->steps;
    return (ml_position){a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share};
}

/* False at the end of the plan. The times are those of ml_plan_step. */
static bool walk_on(walk *self) {
    if (self->segment + 1 == self->plan->count) return false;
    ml_waypoint a = self->plan->points[self->segment], b = self->plan->points[self->segment + 1];
    if (!self->taken++) begin_segment(self, a, b);
    ml_time span = b.after_ms - a.after_ms;
    self->at = between(self, a, b);
    self->left = self->due;
    self->due =
        self->plan->start + a.after_ms + (span * self->taken + self->steps - 1) / self->steps;
    self->work++;
    if (self->taken == self->steps) {
        self->segment++;
        self->taken = 0;
    }
    return true;
}

/* At the first step of the first argument's plan that ends at `time` or later, or else its last. */
static walk walk_from(lua_State *L, ml_worker *worker, ml_time time) {
    const ml_plan *plan =
        ml_to_plan(ml_native_read(L, worker, ml_native_subject(L, worker, 1), ML_FIELD_PLAN));
    if (!plan) ml_native_raise(L, "the entity is not moving");
    ml_id instance = ml_txn_instance(worker->txn, ml_lua_to_entity(L, 1));
    walk self = {plan, instance, ml_txn_geometry(worker->txn, instance),
                 .segment = ml_plan_segment(plan, time - 1)};
    ml_waypoint start = plan->points[self.segment];
    self.at = (ml_position){start.x, start.y};
    self.left = self.due = plan->start + start.after_ms;
    while (self.due < time && walk_on(&self)) continue;
    return self;
}

static int meeting(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_position from = ml_native_position(L, 2);
    ml_time start = (ml_time)luaL_checknumber(L, 4);
    double ms_a_step = luaL_checknumber(L, 5);
    walk mover = walk_from(L, worker, start);
    while (ml_distance(mover.geometry, from, mover.at) * ms_a_step > (double)(mover.due - start) &&
           walk_on(&mover))
        continue;
    ml_vm_charge(L, mover.work * STEP_INSTRUCTIONS);
    ml_native_push_position(L, mover.at);
    lua_pushnumber(L, (double)mover.due);
    return 3;
}

static bool is_at(const walk *mover, ml_position place) {
    double margin = mover->plan->flags & ML_PLAN_TILED ? 0.5 : 2 * ML_MESH_SNAP;
    return fabs(mover->at.x - place.x) <= margin && fabs(mover->at.y - place.y) <= margin;
}

static int reaches(lua_State *L) {
    ml_position place = ml_native_position(L, 2);
    walk mover = walk_from(L, ml_native_worker(L), (ml_time)luaL_checknumber(L, 4));
    while (!is_at(&mover, place) && walk_on(&mover)) continue;
    ml_vm_charge(L, mover.work * STEP_INSTRUCTIONS);
    if (!is_at(&mover, place)) return 0;
    lua_pushnumber(L, (double)mover.due);
    return 1;
}

typedef struct {
    const ml_map_object *objects[ML_MAP_MAX_OVERLAP];
    int count;
} surroundings;

static surroundings around(const ml_map *map, ml_position at) {
    surroundings found;
    found.count = ml_map_objects_at(map, ml_position_tile(at), found.objects);
    return found;
}

static bool includes(const surroundings *place, const ml_map_object *object) {
    for (int i = 0; i < place->count; i++)
        if (place->objects[i] == object) return true;
    return false;
}

static void append_entry(lua_State *L, const ml_map *map, const ml_map_object *object,
                         ml_time time) {
    lua_createtable(L, 0, 3);
    ml_lua_set_number(L, "object", (double)(object - map->objects + 1));
    ml_lua_set_number(L, "time", (double)time);
    ml_lua_set_flag(L, "passage", ml_map_is_passage(object));
    lua_rawseti(L, -2, (int)lua_objlen(L, -2) + 1);
}

static int entries_on_mesh(lua_State *L, const ml_map *map, const ml_plan *plan, ml_time now) {
    uint32_t first = ml_plan_segment(plan, now);
    const ml_waypoint *rest = plan->points + first;
    int32_t steps = (int32_t)(plan->count - first), count;
    ml_position at = ml_native_position(L, 2);
    ml_mesh_point *points = ml_lua_scratch(L, (size_t)steps, sizeof *points);
    points[0] = (ml_mesh_point){at.x, at.y};
    for (int32_t i = 1; i < steps; i++) points[i] = (ml_mesh_point){rest[i].x, rest[i].y};
    const ml_mesh_crossing *crossings = ml_native_mesh_crossings(L, map, points, steps, &count);
    lua_newtable(L);
    for (const ml_mesh_crossing *entry = crossings; entry < crossings + count; entry++) {
        if (!entry->step) continue; /* it is there already */
        ml_time left = ML_MAX(now, plan->start + rest[entry->step - 1].after_ms),
                due = plan->start + rest[entry->step].after_ms;
        append_entry(L, map, entry->object,
                     left + (ml_time)ceil((double)(due - left) * entry->share));
    }
    return 1;
}

/* False only if the box around the plan touches no gate or dock. */
static bool may_enter_passage(const ml_map *map, const ml_plan *plan) {
    enum { MARGIN = 2 }; /* a line between staggered tiles may stray from their box */
    ml_waypoint low = plan->points[0], high = low;
    for (const ml_waypoint *point = plan->points + 1; point < plan->points + plan->count; point++) {
        low = (ml_waypoint){ML_MIN(low.x, point->x), ML_MIN(low.y, point->y), 0};
        high = (ml_waypoint){ML_MAX(high.x, point->x), ML_MAX(high.y, point->y), 0};
    }
    ml_tile from = {(int32_t)low.x - MARGIN, (int32_t)low.y - MARGIN},
            to = {(int32_t)high.x + MARGIN, (int32_t)high.y + MARGIN};
    for (const ml_map_object *object = map->objects; object < map->objects + map->object_count;
         object++)
        for (int32_t i = 0; ml_map_is_passage(object) && i < object->span_count; i++) {
            ml_span span = object->spans[i];
            if (span.y >= from.y && span.y <= to.y && span.x <= to.x &&
                span.x + span.length > from.x)
                return true;
        }
    return false;
}

static int entries(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    walk mover = walk_from(L, worker, worker->event->time);
    const ml_map *map = ml_native_map_of(L, mover.instance).map;
    if (map->mesh) return entries_on_mesh(L, map, mover.plan, worker->event->time);
    surroundings before = around(map, ml_native_position(L, 2));
    bool only_passages = lua_toboolean(L, 4) && map->object_count <= FEW_OBJECTS;
    lua_newtable(L);
    if (only_passages) ml_vm_charge(L, mover.plan->count + map->object_count / 4);
    if (only_passages && !may_enter_passage(map, mover.plan)) return 1;
    do {
        surroundings here = around(map, mover.at);
        ml_time halfway =
            (mover.left + mover.due + 1) / 2; /* when its position becomes that tile */
        for (int i = 0; i < here.count; i++) {
            if (!includes(&before, here.objects[i])) append_entry(L, map, here.objects[i], halfway);
        }
        before = here;
    } while (walk_on(&mover));
    ml_vm_charge(L, mover.work * STEP_INSTRUCTIONS);
    return 1;
}

static int route_ahead(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    walk rest = walk_from(L, worker, worker->event->time);
    ml_route *route = &worker->finder.route;
    route->count = 0;
    ml_route_add(route, rest.at.x, rest.at.y, 0);
    for (uint32_t i = rest.segment + 1; i < rest.plan->count; i++)
        ml_route_add(route, rest.plan->points[i].x, rest.plan->points[i].y, 0);
    ml_vm_charge(L, (int64_t)route->count * STEP_INSTRUCTIONS);
    lua_pushlstring(L, (const char *)route->items, route->count * sizeof *route->items);
    return 1;
}

const luaL_Reg ml_native_lookahead[] = {
    {"meeting", meeting},         {"reaches", reaches}, {"entries", entries},
    {"route_ahead", route_ahead}, {NULL, NULL},
};
