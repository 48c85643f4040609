/* Entities as Lua sees them: their metamethods. Reading a field, or writing a value that plainly
 * suits it, never leaves C. */
#include "engine/native/members.h"

static int call(lua_State *L, int function, int args) {
    lua_settop(L, args);
    lua_rawgeti(L, LUA_REGISTRYINDEX, function);
    lua_insert(L, 1);
    lua_call(L, args, 1);
    return 1;
}

static ml_subject indexed_entity(lua_State *L, ml_worker *worker) {
    ml_id id = ml_tile_handle_resolve((uintptr_t)lua_touserdata(L, 1));
    return (ml_subject){id, ml_txn_kind(worker->txn, id)};
}

static void push_coordinate(lua_State *L, ml_worker *worker, ml_subject subject, bool is_x) {
    ml_position at;
    if (ml_native_locate(L, worker, subject, worker->event->time, &at))
        lua_pushnumber(L, is_x ? at.x : at.y);
    else
        lua_pushnil(L);
}

static void push_ref(lua_State *L, ml_worker *worker, ml_id id) {
    ml_native_push_entity(L, ml_txn_kind(worker->txn, id) == ML_NO_KIND ? 0 : id);
}

static int get_member(lua_State *L) {
    const ml_native_state *state = ml_native_state_of(L);
    ml_worker *worker = ml_native_worker_of(L, state);
    ml_subject subject = indexed_entity(L, worker);
    ml_member member = ml_member_find(state, ml_member_key(L, 2, subject.kind, ML_MEMBER_READ));
    switch (member.type) {
    case ML_MEMBER_FIELD:
        ml_native_push_value(L, ml_native_read(L, worker, subject, member.number));
        break;
    case ML_MEMBER_REF:
        push_ref(L, worker, ml_to_ref(ml_native_read(L, worker, subject, member.number)));
        break;
    case ML_MEMBER_PLAIN_TABLE:
    case ML_MEMBER_TABLE:
        ml_native_open_table(L, subject, member.number, member.type == ML_MEMBER_PLAIN_TABLE);
        break;
    case ML_MEMBER_METHOD: lua_rawgeti(L, LUA_REGISTRYINDEX, (int)member.number); break;
    case ML_MEMBER_PROPERTY: return call(L, (int)member.number, 1);
    case ML_MEMBER_X:
    case ML_MEMBER_Y: push_coordinate(L, worker, subject, member.type == ML_MEMBER_X); break;
    case ML_MEMBER_ID: lua_pushnumber(L, (double)subject.id); break;
    case ML_MEMBER_KIND: lua_pushstring(L, worker->world->kinds[subject.kind].name); break;
    default: return call(L, state->get, 2);
    }
    return 1;
}

static int set_member(lua_State *L) {
    ml_native_state *state = ml_native_state_of(L);
    ml_worker *worker = ml_native_worker_of(L, state);
    ml_subject subject = indexed_entity(L, worker);
    ml_member member = ml_member_find(state, ml_member_key(L, 2, subject.kind, ML_MEMBER_WRITE));
    if (member.type == ML_MEMBER_PROPERTY) {
        lua_remove(L, 2);
        return call(L, (int)member.number, 2);
    }
    if (member.type == ML_MEMBER_UNKNOWN || !ml_native_suits(L, worker, subject, member.number, 3))
        return call(L, state->set, 3);
    ml_native_store(L, worker, subject, member.number, 3);
    if (member.type == ML_MEMBER_TABLE) ml_native_close_table(state, subject.id, member.number);
    return 0;
}

static int describe_entity(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = indexed_entity(L, worker);
    const ml_tile_handle *tile = ml_lua_to_tile_handle(L, 1);
    if (tile && subject.kind == ML_NO_KIND) {
        lua_pushfstring(L, "tile (%d, %d)", tile->x, tile->y);
        return 1;
    }
    const char *kind =
        subject.kind == ML_NO_KIND ? "removed entity" : worker->world->kinds[subject.kind].name;
    lua_pushfstring(L, "%s %f", kind + (*kind == '$'), (double)subject.id);
    return 1;
}

static int keep(lua_State *L, int index) {
    lua_pushvalue(L, index);
    return luaL_ref(L, LUA_REGISTRYINDEX);
}

#define MEMBER_NAME(type, name) name,

static int describe_member(lua_State *L) {
    enum { KIND = 1, USE, NAME, TYPE, DETAIL };
    static const char *const uses[] = {"read", "write", "filter", NULL};
    static const char *const types[] = {ML_EACH_MEMBER_TYPE(MEMBER_NAME) NULL};
    uint64_t key = ml_member_key(L, NAME, luaL_checkint(L, KIND),
                                 (ml_member_use)luaL_checkoption(L, USE, NULL, uses)),
             type = (uint64_t)luaL_checkoption(L, TYPE, NULL, types);
    int number = lua_isfunction(L, DETAIL) ? keep(L, DETAIL) : (int)lua_tointeger(L, DETAIL);
    ml_idmap_set(&ml_native_state_of(L)->members, key, type ? type << 32 | (uint32_t)number : 0);
    return 0;
}

static int bind(lua_State *L) {
    static const luaL_Reg metamethods[] = {{"__index", get_member},
                                           {"__newindex", set_member},
                                           {"__tostring", describe_entity},
                                           {NULL, NULL}};
    ml_native_state *state = ml_native_state_of(L);
    state->get = keep(L, 1);
    state->set = keep(L, 2);
    state->revive = keep(L, 3);
    state->where = keep(L, 4);
    state->reread = keep(L, 5);
    ml_lua_push_entity(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, lua_upvalueindex(1));
    luaL_setfuncs(L, metamethods, 1);
    lua_setmetatable(L, -2);
    return 0;
}

static int get(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_native_push_value(L, ml_native_read(L, worker, ml_native_subject(L, worker, 1),
                                           (uint32_t)lua_tointeger(L, 2)));
    return 1;
}

static int set(lua_State *L) {
    ml_native_state *state = ml_native_state_of(L);
    ml_worker *worker = ml_native_worker_of(L, state);
    ml_subject subject = ml_native_subject(L, worker, 1);
    uint32_t field = (uint32_t)lua_tointeger(L, 2);
    ml_native_store(L, worker, subject, field, 3);
    ml_native_close_table(state, subject.id, field);
    return 0;
}

const luaL_Reg ml_native_members[] = {
    {"describe_member", describe_member}, {"bind", bind}, {"get", get}, {"set", set}, {NULL, NULL}};
