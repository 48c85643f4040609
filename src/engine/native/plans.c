/* Placing entities, and giving them plans. */
#include "engine/native/native.h"
#include "marshal/args.h"

static const ml_plan *plan_of(lua_State *L, ml_worker *worker, ml_subject subject) {
    return ml_to_plan(ml_native_read(L, worker, subject, ML_FIELD_PLAN));
}

static ml_layout layout_of(ml_worker *worker, ml_id id) {
    return ml_txn_geometry(worker->txn, ml_txn_instance(worker->txn, id)).layout;
}

static int instance(lua_State *L) {
    ml_native_push_entity(L, ml_txn_instance(ml_native_worker(L)->txn, ml_lua_to_entity(L, 1)));
    return 1;
}

static int push_place(lua_State *L, ml_worker *worker, ml_subject subject, ml_time time) {
    ml_position at;
    if (!ml_native_locate(L, worker, subject, time, &at)) return 0;
    ml_native_push_position(L, at);
    ml_native_push_entity(L, ml_txn_instance(worker->txn, subject.id));
    return 3;
}

static int position(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_time time = (ml_time)fmin(luaL_optnumber(L, 2, (double)worker->event->time), 0x1p62);
    return push_place(L, worker, ml_native_subject(L, worker, 1), time);
}

static int locate(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_id id = ml_lua_to_entity(L, 1);
    ml_subject subject = {id, ml_txn_kind(worker->txn, id)};
    return subject.kind == ML_NO_KIND ? 0 : push_place(L, worker, subject, worker->event->time);
}

static int is_elsewhere(lua_State *L) {
    ml_txn *txn = ml_native_worker(L)->txn;
    lua_pushboolean(L, ml_txn_instance(txn, ml_lua_to_entity(L, 1)) !=
                           ml_txn_instance(txn, ml_lua_to_entity(L, 2)));
    return 1;
}

static int place(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = ml_native_subject(L, worker, 1);
    int field = worker->world->kinds[subject.kind].roles[ML_ROLE_INSTANCE];
    ml_native_may_write(L, worker, subject, ML_FIELD_X);
    ml_txn_set(worker->txn, subject.id, ML_FIELD_X, ml_native_value(L, worker, 2));
    ml_txn_set(worker->txn, subject.id, ML_FIELD_Y, ml_native_value(L, worker, 3));
    ml_txn_set(worker->txn, subject.id, ML_FIELD_PLAN, ML_NIL);
    if (field != ML_NO_FIELD)
        ml_txn_set(worker->txn, subject.id, (uint32_t)field, ml_from_ref(ml_lua_to_entity(L, 4)));
    return 0;
}

/* By a blocker, or by terrain that has changed since the plan was made. */
static bool is_shut_out(lua_State *L, ml_worker *worker, ml_id id, const ml_plan *plan,
                        ml_tile tile) {
    ml_txn *txn = worker->txn;
    const ml_space *space = ml_native_map_of(L, ml_txn_instance(txn, id)).space;
    ml_id side = ml_to_ref(ml_txn_get(txn, id, ML_FIELD_TEAM));
    if (!side) side = ml_to_ref(ml_txn_get(txn, id, ML_FIELD_OWNER));
    if (ml_routing_bars(worker->routing, space, tile, side)) return true;
    uint8_t terrain = ml_space_terrain(space, tile);
    if (!(plan->flags & ML_PLAN_ROUTED) || !space->source->blocks_some[terrain]) return false;
    return ml_terrain_blocks(space->source, terrain, ml_txn_role(txn, id, ML_ROLE_ORDER));
}

/* Where and when a new route can begin. A mover finishes the step that it is taking, unless that
 * has been blocked, in which case it walks back. False if the entity is not on the map. */
static bool origin_of(lua_State *L, ml_worker *worker, ml_subject subject, ml_step *step) {
    ml_time now = worker->event->time;
    const ml_plan *plan = plan_of(L, worker, subject);
    if (!plan) {
        *step = (ml_step){.left = now, .due = now};
        bool placed = ml_txn_position(worker->txn, subject.id, now, &step->from);
        step->to = step->from;
        return placed;
    }
    *step = ml_plan_step(plan, layout_of(worker, subject.id), now);
    if (step->due > now && is_shut_out(L, worker, subject.id, plan, ml_position_tile(step->to)))
        *step = (ml_step){step->from, step->from, now, now + (now - step->left)};
    return true;
}

static int origin(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_step step;
    if (!origin_of(L, worker, ml_native_subject(L, worker, 1), &step)) return 0;
    ml_native_push_position(L, step.to);
    lua_pushnumber(L, (double)step.due);
    return 3;
}

/* On the nearest tile, unless it was stepping into a blocker. */
static int halt(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = ml_native_subject(L, worker, 1);
    ml_step step;
    bool moving = plan_of(L, worker, subject) && origin_of(L, worker, subject, &step);
    lua_pushboolean(L, moving);
    if (!moving) return 1;
    ml_native_may_write(L, worker, subject, ML_FIELD_X);
    ml_time now = worker->event->time;
    ml_position at = now - step.left < step.due - now ? step.from : step.to;
    ml_txn_set(worker->txn, subject.id, ML_FIELD_X, ml_from_number(at.x));
    ml_txn_set(worker->txn, subject.id, ML_FIELD_Y, ml_from_number(at.y));
    ml_txn_set(worker->txn, subject.id, ML_FIELD_PLAN, ML_NIL);
    return 1;
}

static int set_plan(lua_State *L, ml_worker *worker, ml_subject subject, ml_value plan) {
    if (plan == ML_NIL)
        ml_native_raise(L, "the march would take more than 46 days. Is its speed right?");
    ml_txn_set(worker->txn, subject.id, ML_FIELD_PLAN, plan);
    lua_pushnumber(L, (double)ml_plan_arrival(ml_to_plan(plan)));
    ml_vm_charge(L, (int64_t)ml_value_bytes(plan).size / ML_BYTES_AN_INSTRUCTION);
    return 1;
}

static void keep_walked(ml_draft *draft, const ml_plan *plan, ml_time until) {
    enum { MOST_KEPT = 4096 }; /* or a long chase would grow without end */
    uint32_t last = ml_plan_segment(plan, until);
    ml_draft_copy(draft, plan, last > MOST_KEPT ? last - MOST_KEPT : 0, last + 1);
}

static int follow(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = ml_native_subject(L, worker, 1);
    ml_slice route = ml_lua_to_slice(L, 2);
    double speed = luaL_checknumber(L, 3);
    uint8_t flags = (lua_toboolean(L, 4) ? ML_PLAN_TILED : 0) |
                    (lua_isnumber(L, 5) ? ML_PLAN_ROUTED : 0) |
                    (lua_toboolean(L, 8) ? ML_PLAN_WAITS : 0);
    ml_native_may_write(L, worker, subject, ML_FIELD_PLAN);
    const ml_plan *old = plan_of(L, worker, subject);
    ml_step step;
    if (!origin_of(L, worker, subject, &step)) ml_native_raise(L, "the entity is not on the map");

    if (old && lua_toboolean(L, 7))
        step = ml_plan_step(old, layout_of(worker, subject.id),
                            ML_MAX(ml_plan_arrival(old), worker->event->time));
    if (old && lua_toboolean(L, 6)) keep_walked(&worker->draft, old, step.left);
    ml_draft_add(&worker->draft, step.from, step.left);
    ml_draft_add(&worker->draft, step.to, step.due);
    const ml_route_point *points = (const ml_route_point *)route.data;
    for (size_t i = 0; i < route.size / sizeof *points; i++) {
        double ms = fmin(points[i].cost / speed * 1000, 2.0 * ML_PLAN_MAX_MS);
        ml_draft_add(&worker->draft, (ml_position){points[i].x, points[i].y},
                     step.due + llround(ms));
    }
    return set_plan(L, worker, subject,
                    ml_draft_finish(&worker->draft, flags, (uint8_t)lua_tointeger(L, 5)));
}

static int curtail(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = ml_native_subject(L, worker, 1);
    ml_time time = ML_MAX((ml_time)luaL_checknumber(L, 2), worker->event->time);
    ml_native_may_write(L, worker, subject, ML_FIELD_PLAN);
    const ml_plan *plan = plan_of(L, worker, subject);
    if (!plan) return 0;
    ml_step step = ml_plan_step(plan, layout_of(worker, subject.id), time);
    if (step.from.x == step.to.x && step.from.y == step.to.y) step.due = time;
    if (step.due >= ml_plan_arrival(plan)) return 0;
    keep_walked(&worker->draft, plan, step.left);
    ml_draft_add(&worker->draft, step.to, step.due);
    return set_plan(L, worker, subject,
                    ml_draft_finish(&worker->draft, plan->flags, plan->to_clearance));
}

static int retime(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = ml_native_subject(L, worker, 1);
    double factor = luaL_checknumber(L, 2);
    ml_native_may_write(L, worker, subject, ML_FIELD_PLAN);
    const ml_plan *plan = plan_of(L, worker, subject);
    if (!plan) return 0;
    return set_plan(L, worker, subject,
                    ml_plan_retime(plan, layout_of(worker, subject.id), worker->event->time, factor,
                                   &worker->draft));
}

static int ride(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_subject rider = ml_native_subject(L, worker, 1);
    ml_native_may_write(L, worker, rider, ML_FIELD_PLAN);
    const ml_plan *plan = plan_of(L, worker, ml_native_subject(L, worker, 2));
    if (!plan) return 0;
    ml_draft_copy(&worker->draft, plan, 0, plan->count);
    return set_plan(L, worker, rider,
                    ml_draft_finish(&worker->draft, plan->flags & ML_PLAN_TILED, 0));
}

static int arrival(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    const ml_plan *plan = plan_of(L, worker, ml_native_subject(L, worker, 1));
    if (plan)
        lua_pushnumber(L, (double)ml_plan_arrival(plan));
    else
        lua_pushnil(L);
    return 1;
}

static int is_moving(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    const ml_plan *plan =
        lua_islightuserdata(L, 1) ? plan_of(L, worker, ml_native_subject(L, worker, 1)) : NULL;
    lua_pushboolean(L, plan && ml_plan_arrival(plan) > worker->event->time);
    return 1;
}

static int timetable(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    const ml_plan *plan = plan_of(L, worker, ml_native_subject(L, worker, 1));
    if (!plan) return 0;
    ml_vm_charge(L, 8 * (int64_t)plan->count);
    lua_createtable(L, (int)plan->count, 0);
    for (uint32_t i = 0; i < plan->count; i++) {
        lua_createtable(L, 0, 3);
        ml_lua_set_number(L, "x", plan->points[i].x);
        ml_lua_set_number(L, "y", plan->points[i].y);
        ml_lua_set_number(L, "time", (double)(plan->start + plan->points[i].after_ms) / 1000);
        lua_rawseti(L, -2, (int)i + 1);
    }
    return 1;
}

/* Nudging pushes a free-moving unit aside, without changing when it arrives. */
static bool shift(ml_worker *worker, ml_id id, ml_position by) {
    ml_position from = worker->finder.from, to = {from.x + by.x, from.y + by.y};
    if (!ml_finder_sees(&worker->finder, from, to)) return false;
    ml_txn_set(worker->txn, id, ML_FIELD_X, ml_from_number(to.x));
    ml_txn_set(worker->txn, id, ML_FIELD_Y, ml_from_number(to.y));
    return true;
}

/* The plan swerves to pass beside where it would have been, and then makes for its next corner. */
static bool swerve(ml_worker *worker, ml_id id, const ml_plan *plan, ml_position by,
                   ml_time duration) {
    ml_time now = worker->event->time, then = now + duration;
    if (plan->flags & ML_PLAN_TILED || then >= ml_plan_arrival(plan)) return false;
    ml_position from = worker->finder.from,
                ahead = ml_plan_position(plan, layout_of(worker, id), then);
    double dx = ahead.x - from.x, dy = ahead.y - from.y,
           along = dx || dy ? (by.x * dx + by.y * dy) / (dx * dx + dy * dy) : 0;
    ml_position aside = {ahead.x + by.x - along * dx, ahead.y + by.y - along * dy};
    uint32_t next = ml_plan_segment(plan, then) + 1;
    if (!ml_finder_sees(&worker->finder, from, aside) ||
        !ml_finder_sees(&worker->finder, aside,
                        (ml_position){plan->points[next].x, plan->points[next].y}))
        return false;
    ml_draft_add(&worker->draft, from, now);
    ml_draft_add(&worker->draft, aside, then);
    ml_draft_copy(&worker->draft, plan, next, plan->count);
    ml_txn_set(worker->txn, id, ML_FIELD_PLAN,
               ml_draft_finish(&worker->draft, plan->flags, plan->to_clearance));
    return true;
}

static int nudge(lua_State *L) {
    enum { NUDGE_INSTRUCTIONS = 300 };
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = ml_native_subject(L, worker, 1);
    ml_position by = ml_native_position(L, 3);
    ml_native_route_request(L, worker, 2);
    const ml_plan *plan = plan_of(L, worker, subject);
    ml_vm_charge(L, NUDGE_INSTRUCTIONS + (plan ? plan->count : 0));
    lua_pushboolean(L, plan ? swerve(worker, subject.id, plan, by, lua_tointeger(L, 5))
                            : shift(worker, subject.id, by));
    return 1;
}

const luaL_Reg ml_native_plans[] = {
    {"position", position}, {"place", place},         {"origin", origin},
    {"follow", follow},     {"retime", retime},       {"ride", ride},
    {"halt", halt},         {"arrival", arrival},     {"timetable", timetable},
    {"nudge", nudge},       {"instance", instance},   {"curtail", curtail},
    {"locate", locate},     {"is_moving", is_moving}, {"is_elsewhere", is_elsewhere},
    {NULL, NULL},
};
