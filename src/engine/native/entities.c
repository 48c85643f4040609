/* Entities as wholes: naming, spawning and removing them, and how two are related. */
#include <inttypes.h>

#include "engine/native/native.h"

enum { SPAWN_INSTRUCTIONS = 20, RELATION_INSTRUCTIONS = 20 };

ml_subject ml_native_subject(lua_State *L, ml_worker *worker, int index) {
    ml_id id = ml_lua_to_entity(L, index);
    if (!id) ml_native_raise(L, "expected an entity, got %s", luaL_typename(L, index));
    ml_subject subject = {id, ml_txn_kind(worker->txn, id)};
    if (subject.kind == ML_NO_KIND) ml_native_raise(L, "entity %" PRIu64 " no longer exists", id);
    return subject;
}

static int kind(lua_State *L) {
    int number = ml_txn_kind(ml_native_worker(L)->txn, ml_lua_to_entity(L, 1));
    if (number == ML_NO_KIND)
        lua_pushnil(L);
    else
        lua_pushinteger(L, number);
    return 1;
}

static int entity(lua_State *L) {
    double number = lua_type(L, 1) == LUA_TNUMBER ? lua_tonumber(L, 1) : 0;
    ml_id id =
        number >= 1 && number <= (double)ML_MAX_ID && number == floor(number) ? (ml_id)number : 0;
    /* LuaJIT has few slots for light userdata's high bits, so only an id in use may become one. */
    if (id && ml_txn_kind(ml_native_worker(L)->txn, id) == ML_NO_KIND) id = 0;
    if (id) ml_txn_prefetch(ml_native_worker(L)->txn, id);
    ml_native_push_entity(L, id);
    return 1;
}

static int id_of(lua_State *L) {
    lua_pushnumber(L, (double)ml_lua_to_entity(L, 1));
    return 1;
}

ml_id ml_native_spawn(lua_State *L, ml_worker *worker, const ml_kind *kind) {
    if (worker->read_only) ml_native_refuse_entity(L, "spawn", kind);
    if (worker->event->system && !kind->internal)
        ml_native_raise(L, "a system may not spawn. Send a message, and spawn in its handler");
    bool is_record = ml_is_record_kind(worker->world, kind),
         limited = !worker->reporting && !worker->event->may_overfill;
    if (is_record && worker->records_full && limited)
        ml_native_raise(L, "the world holds too many letters, receipts and undelivered events");
    if (!is_record && worker->world_full && limited)
        ml_native_raise(L,
                        "the world is full: it has %zu entities and timers, which is "
                        "limits.entities in game.lua",
                        worker->rules->max_entities);
    if (kind == worker->world->instances && worker->instances_full)
        ml_native_raise(L, "%zu instances are open, which is limits.instances in game.lua",
                        worker->rules->max_instances);
    ml_vm_charge(L, SPAWN_INSTRUCTIONS);
    ml_id id = ml_txn_spawn(worker->txn, (uint32_t)(kind - worker->world->kinds));
    if (!id && worker->event->system)
        ml_native_raise(L, "one step of a system may start at most %u timers and messages",
                        worker->event->ids.count);
    if (!id) ml_native_raise(L, "the world has run out of ids");
    return id;
}

static int spawn(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_lua_push_entity(L, ml_native_spawn(L, worker, &worker->world->kinds[lua_tointeger(L, 1)]));
    return 1;
}

void ml_native_remove(lua_State *L, ml_worker *worker, ml_id id) {
    if (worker->read_only)
        ml_native_refuse_entity(L, "remove", &worker->world->kinds[ml_txn_kind(worker->txn, id)]);
    if (worker->event->system)
        ml_native_raise(
            L, "a system may not remove or cancel. Send a message, and do it in its handler");
    ml_vm_charge(L, SPAWN_INSTRUCTIONS);
    ml_txn_remove(worker->txn, id);
    ml_native_state *state = ml_native_state_of(L);
    if (!state->open_tables.count) return;
    ml_idmap_set(&state->removed, id, 1);
    worker->may_rerun = true;
}

static int remove_entity(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_native_remove(L, worker, ml_native_subject(L, worker, 1).id);
    return 0;
}

static int mark_dirty(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_txn_mark_dirty(worker->txn, ml_native_subject(L, worker, 1).id);
    return 0;
}

/* 0 if the field is nil, or names an entity that has gone. */
static ml_id side_of(ml_txn *txn, ml_id id, uint32_t field) {
    ml_id side = ml_to_ref(ml_txn_get(txn, id, field));
    return ml_txn_kind(txn, side) == ML_NO_KIND ? 0 : side;
}

static bool lists(lua_State *L, ml_txn *txn, ml_id team, ml_field_role list, ml_id other) {
    ml_value teams = ml_txn_role(txn, team, list);
    ml_vm_charge(L, (int64_t)ml_value_bytes(teams).size);
    return ml_lists_team(teams, other);
}

static const char *relation_of(lua_State *L, ml_txn *txn, ml_id a, ml_id b) {
    ml_id owner = side_of(txn, a, ML_FIELD_OWNER);
    if (owner && owner == side_of(txn, b, ML_FIELD_OWNER)) return "own";
    ml_id ours = side_of(txn, a, ML_FIELD_TEAM), theirs = side_of(txn, b, ML_FIELD_TEAM);
    if (!ours || !theirs) return "neutral";
    if (ours == theirs) return "team";
    if (lists(L, txn, ours, ML_ROLE_ALLIES, theirs)) return "ally";
    return lists(L, txn, ours, ML_ROLE_ENEMIES, theirs) ? "enemy" : "neutral";
}

static int relation(lua_State *L) {
    ml_txn *txn = ml_native_worker(L)->txn;
    ml_id a = ml_lua_to_entity(L, 1), b = ml_lua_to_entity(L, 2);
    if (ml_txn_kind(txn, a) == ML_NO_KIND || ml_txn_kind(txn, b) == ML_NO_KIND) return 0;
    ml_vm_charge(L, RELATION_INSTRUCTIONS);
    lua_pushstring(L, relation_of(L, txn, a, b));
    return 1;
}

const luaL_Reg ml_native_entities[] = {{"kind", kind},
                                       {"entity", entity},
                                       {"id", id_of},
                                       {"spawn", spawn},
                                       {"remove", remove_entity},
                                       {"mark_dirty", mark_dirty},
                                       {"relation", relation},
                                       {NULL, NULL}};
