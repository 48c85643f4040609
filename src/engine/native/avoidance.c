/* Keeping solid units apart. Each function takes a unit and its group, whose list has five numbers
 * for each kind: the kind's, and those of the fields below. */
#include "engine/avoidance/steering.h"
#include "engine/native/native.h"
#include "marshal/args.h"

enum { KIND, DOCK, SOLID_FROM, RESERVED_UNTIL, HELD, COLUMNS };
enum { CALL_INSTRUCTIONS = 200, NEIGHBOUR_WORK = 12, WORK_AN_INSTRUCTION = 2 };
/* In the units of steering.h. What is due within a tick begins this near, short of great speeds. */
enum { IMMINENT_REACH = 6 };
/* A handler that has spent this share of its budget leaves further steering to timers. */
enum { BUSY_SHARE = 8 };

typedef struct {
    lua_State *L;
    ml_worker *worker;
    ml_subject unit;
    ml_id instance;
    ml_geometry geometry;
    ml_position at;
    double unit_length;
    ml_surroundings around;
    ml_strides strides;
} survey;

static double number_at(lua_State *L, int table, const char *key, double otherwise) {
    lua_getfield(L, table, key);
    double number = lua_isnumber(L, -1) ? lua_tonumber(L, -1) : otherwise;
    lua_pop(L, 1);
    return number;
}

static uint32_t column(lua_State *L, int kind, int which) {
    lua_rawgeti(L, 2, kind * COLUMNS + which + 1);
    uint32_t number = (uint32_t)lua_tointeger(L, -1);
    lua_pop(L, 1);
    return number;
}

/* It allocates nothing, so its caller may still raise. */
static survey begin(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    survey self = {L, worker, .unit = ml_native_subject(L, worker, 1)};
    self.around.distance = number_at(L, 2, "distance", 1);
    self.around.now = (double)worker->event->time;
    self.unit_length = ml_length_unit(self.around.distance);
    self.instance = ml_txn_instance(worker->txn, self.unit.id);
    self.geometry = ml_txn_geometry(worker->txn, self.instance);
    if (!ml_txn_position(worker->txn, self.unit.id, worker->event->time, &self.at))
        ml_native_raise(L, "the entity is not on the map");
    return self;
}

static void end(survey *self) {
    int64_t work = self->around.table.work;
    ml_reservations_free(&self->around.table);
    free(self->strides.items);
    ml_vm_charge(self->L, CALL_INSTRUCTIONS + work / WORK_AN_INSTRUCTION);
}

/* Fills `strides` with what lies ahead of an entity. */
static bool read_strides(survey *self, ml_id id, double until, double length, bool *tiled) {
    ml_txn *txn = self->worker->txn;
    const ml_plan *plan = ml_to_plan(ml_txn_get(txn, id, ML_FIELD_PLAN));
    double now = self->around.now;
    *tiled = plan && plan->flags & ML_PLAN_TILED;
    if (plan) {
        ml_stride_range range = {now, until, length * self->unit_length, self->unit_length};
        return ml_plan_strides(plan, self->geometry.layout, range, &self->strides);
    }
    ml_position at;
    ml_txn_position(txn, id, 0, &at);
    at = ml_plane_position(self->geometry.layout, at);
    self->strides.count = 0;
    ML_PUSH(self->strides, (ml_stride){at, at, now, INFINITY});
    return true;
}

static void add_neighbour(survey *self, ml_id id, const uint32_t fields[COLUMNS], double until) {
    ml_txn *txn = self->worker->txn;
    self->around.table.work += NEIGHBOUR_WORK;
    ml_neighbour neighbour = {id,
                              .solid_from = ml_to_number(ml_txn_get(txn, id, fields[SOLID_FROM]))};
    if (id == self->unit.id || neighbour.solid_from >= 0x1p52 ||
        ml_txn_get(txn, id, fields[DOCK]) != ML_NIL)
        return;
    double reserved = ml_to_number(ml_txn_get(txn, id, fields[RESERVED_UNTIL]));
    neighbour.reserved_until = reserved > 0 ? reserved : INFINITY;
    neighbour.held = ml_txn_get(txn, id, fields[HELD]) == ML_TRUE;
    read_strides(self, id, until, ML_WINDOW + ML_CHECK_EVERY, &neighbour.tiled);
    ml_reservations_add(&self->around.table, neighbour, &self->strides);
}

/* Fills the table with what those within `reach` will do by `until`. */
static void look_around(survey *self, double reach, double until) {
    ml_worker *worker = self->worker;
    ml_layout layout = self->geometry.layout;
    reach *= self->unit_length;
    self->around.table = ml_reservations_new(layout, self->at, reach, self->unit_length * 1.03);
    /* A query counts steps, of which a straight line may take more than its length. */
    double steps = !self->geometry.tiled || layout.shape == ML_SHAPE_SQUARE8 ? 1
                   : layout.shape == ML_SHAPE_HEX                            ? 2 / sqrt(3)
                                                                             : M_SQRT2;
    ml_query query = {.near = true,
                      .instance = self->instance,
                      .geometry = self->geometry,
                      .centre = self->at,
                      .radius = reach * steps,
                      .time = ML_MAX(worker->event->time, worker->world->places->from),
                      .limit = SIZE_MAX};
    for (int kind = 0; kind < (int)lua_objlen(self->L, 2) / COLUMNS; kind++) {
        uint32_t fields[COLUMNS];
        for (int i = 0; i < COLUMNS; i++) fields[i] = column(self->L, kind, i);
        query.kind = fields[KIND];
        size_t work;
        const ml_hits *hits = ml_txn_query(worker->txn, &query, &work);
        self->around.table.work += (int64_t)work;
        for (size_t i = 0; i < hits->count; i++)
            add_neighbour(self, hits->items[i].id, fields, until);
    }
}

/* The unit's own stride at present, among the first of `strides`. */
static ml_stride present_stride(const survey *self) {
    size_t i = 0;
    while (i + 1 < self->strides.count && self->strides.items[i].ends <= self->around.now) i++;
    return self->strides.items[i];
}

static void set_time(lua_State *L, const char *key, double time) {
    if (isfinite(time)) ml_lua_set_number(L, key, floor(time));
}

typedef struct {
    ml_id id;
    double time;
} conflict;

static void push_conflicts(lua_State *L, const ml_buffer *found) {
    lua_newtable(L);
    for (size_t i = 0; i < found->size / sizeof(conflict); i++) {
        conflict each;
        memcpy(&each, found->data + i * sizeof each, sizeof each);
        lua_createtable(L, 0, 2);
        ml_lua_push_entity(L, each.id);
        lua_setfield(L, -2, "unit");
        set_time(L, "time", each.time);
        lua_rawseti(L, -2, (int)i + 1);
    }
}

static int conflicts(lua_State *L) {
    survey self = begin(L);
    double since = fmax(self.around.now, number_at(L, 3, "since", 0)),
           until = number_at(L, 3, "by", INFINITY);
    bool tentative = ml_lua_flag_option(L, 3, "tentative"), tiled;
    ml_reservations *table = &self.around.table;
    look_around(&self, isfinite(until) ? IMMINENT_REACH : ML_NEIGHBOURHOOD, until);
    bool is_whole = read_strides(&self, self.unit.id, until, ML_NEIGHBOURHOOD - 3, &tiled);
    ml_surroundings_meet(&self.around, present_stride(&self), tiled);
    ml_caution caution = ml_surroundings_caution(&self.around, tiled);
    caution.tentative = tentative && !is_whole;
    double *first = ml_alloc(table->neighbours.count + 1, sizeof *first);
    ml_reservations_check(table, &self.strides, tiled, since, &caution, first);
    ml_buffer *found = &self.worker->scratch;
    found->size = 0;
    for (size_t i = 0; i < table->neighbours.count; i++)
        if (isfinite(first[i]) && first[i] <= until)
            ml_buffer_add(found, &(conflict){table->neighbours.items[i].id, first[i]},
                          sizeof(conflict));
    free(first);
    double reserved_until = is_whole ? INFINITY : self.strides.items[self.strides.count - 1].ends,
           next_check = ml_strides_time_at(&self.strides, ML_CHECK_EVERY * self.unit_length);
    end(&self);
    push_conflicts(L, found);
    ml_lua_set_flag(L, "overlaps", self.around.overlaps);
    set_time(L, "reserved_until", reserved_until);
    set_time(L, "next_check", next_check);
    return 1;
}

/* They stay on the stack. */
static ml_slice read_waypoints(lua_State *L, int options) {
    lua_getfield(L, options, "via");
    int list = lua_gettop(L);
    size_t count = ML_MIN(lua_objlen(L, list), 4 * ML_NEIGHBOURHOOD);
    ml_position *points = ml_lua_scratch(L, count + 1, sizeof *points);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, list, (int)i + 1);
        points[i] = (ml_position){number_at(L, -1, "x", 0), number_at(L, -1, "y", 0)};
        lua_pop(L, 1);
    }
    return (ml_slice){(const uint8_t *)points, count * sizeof *points};
}

static int steer(lua_State *L) {
    survey self = begin(L);
    ml_steering_request request = {.finder = ml_native_route_request(L, self.worker, 3),
                                   .route = ml_lua_to_slice(L, 4),
                                   .speed = number_at(L, 5, "speed", 1),
                                   .tiled = ml_lua_flag_option(L, 5, "tiled"),
                                   .start = (ml_time)number_at(L, 5, "start", 0),
                                   .keep_out = number_at(L, 5, "keep_out", 0),
                                   .waypoints = read_waypoints(L, 5),
                                   .may_push = ml_lua_flag_option(L, 5, "may_push"),
                                   .may_pass_push = ml_lua_flag_option(L, 5, "may_pass_push")};
    if (request.route.size < sizeof(ml_route_point)) ml_native_raise(L, "expected a route");
    request.origin = request.finder->from;
    look_around(&self, ML_NEIGHBOURHOOD, INFINITY);
    bool was_tiled;
    read_strides(&self, self.unit.id, self.around.now, 1, &was_tiled);
    /* The new plan begins from a rounded place, and gaps are measured from there. */
    ml_position origin = ml_plane_position(
        self.geometry.layout, (ml_position){(float)request.origin.x, (float)request.origin.y});
    ml_stride stride = (double)request.start > self.around.now
                           ? present_stride(&self)
                           : (ml_stride){origin, origin, self.around.now, INFINITY};
    ml_surroundings_meet(&self.around, stride, was_tiled);
    ml_steering result = ml_steer(&self.around, &request);
    end(&self);

    const ml_route *route = &request.finder->route;
    lua_createtable(L, 0, 8);
    lua_pushlstring(L, (const char *)route->items, route->count * sizeof *route->items);
    lua_setfield(L, -2, "route");
    ml_lua_set_flag(L, "held", result.status == ML_SIPP_HELD);
    ml_lua_set_flag(L, "pushes", result.pushes);
    ml_lua_set_flag(L, "obstructs", result.obstructs);
    ml_lua_set_flag(L, "stays", result.stays);
    set_time(L, "solid_from", result.solid_from);
    set_time(L, "reserved_until", result.reserved_until);
    set_time(L, "next_check", result.next_check);
    return 1;
}

static int is_busy(lua_State *L) {
    int64_t budget = ml_native_worker(L)->rules->limits.instructions;
    lua_pushboolean(L, ml_vm_spent(ml_native_script(L)->vm) > budget / BUSY_SHARE);
    return 1;
}

const luaL_Reg ml_native_avoidance[] = {
    {"conflicts", conflicts}, {"steer", steer}, {"is_busy", is_busy}, {NULL, NULL}};
