/* `marchland.sandbox.native`: privileged functions for the sandbox's own Lua, hidden from games. */
#include "marshal/args.h"
#include "vm/state.h"

/* The arguments are a game's source and the file's name. Pushes the chunk's name. */
static ml_slice check_source(lua_State *L) {
    luaL_checkstring(L, 1);
    ml_slice source = ml_lua_to_slice(L, 1);
    ml_vm_charge(L, (int64_t)source.size);
    lua_pushfstring(L, "%c%s", ML_VM_GAME_MARK, luaL_checkstring(L, 2));
    return source;
}

static int native_compile(lua_State *L) {
    ml_slice source = check_source(L);
    return ml_vm_push_bytecode(L, source, lua_tostring(L, -1))
               ? 1
               : ml_lua_failure(L, lua_tostring(L, -1));
}

static int native_load(lua_State *L) {
    luaL_checktype(L, 3, LUA_TTABLE);
    ml_slice source = check_source(L);
    if (!ml_vm_load(L, source, lua_tostring(L, -1))) return ml_lua_failure(L, lua_tostring(L, -1));
    lua_pushvalue(L, 3);
    lua_setfenv(L, -2);
    return 1;
}

static int native_registry(lua_State *L) {
    lua_pushvalue(L, LUA_REGISTRYINDEX);
    return 1;
}

static int native_upvalue(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    if (lua_iscfunction(L, 1)) return 0;
    int index = luaL_checkint(L, 2) + ml_vm_is_metered(L, 1);
    const char *name = lua_getupvalue(L, 1, index);
    if (!name) return 0;
    lua_pushstring(L, name);
    lua_insert(L, -2);
    lua_pushnumber(L, (double)(uintptr_t)lua_upvalueid(L, 1, index));
    return 3;
}

static int native_unordered_next(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 2);
    return lua_next(L, 1) ? 2 : 0;
}

static bool is_nan(lua_State *L, int index) { return !lua_rawequal(L, index, index); }

/* Counts the keys of `table`, or stops with -1 and the first key whose value `other` lacks. */
static lua_Integer count_shared(lua_State *L, int table, int other) {
    lua_Integer count = 0;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 2), count++) {
        lua_pushvalue(L, -2);
        lua_rawget(L, other);
        if (lua_rawequal(L, -1, -2) || (is_nan(L, -1) && is_nan(L, -2))) continue;
        lua_pop(L, 2);
        return -1;
    }
    return count;
}

static int native_difference(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_Integer expected = luaL_checkinteger(L, 3), count = count_shared(L, 1, 2);
    return count < 0 || (count != expected && count_shared(L, 2, 1) < 0);
}

static int native_where(lua_State *L) {
    ml_vm_location location;
    lua_pushstring(L, ml_vm_locate(L, &location) ? location.text : NULL);
    return 1;
}

static int native_defined_at(lua_State *L) {
    lua_Debug function;
    lua_settop(L, 1);
    if (lua_isfunction(L, 1) && lua_getinfo(L, ">S", &function) &&
        function.source[0] == ML_VM_GAME_MARK)
        lua_pushfstring(L, "%s:%d", function.source + 1, ML_MAX(function.linedefined, 1));
    else
        lua_pushnil(L);
    return 1;
}

static int native_charge(lua_State *L) {
    ml_vm_charge(L, luaL_checkinteger(L, 1));
    return 0;
}

static int native_allow(lua_State *L) {
    int64_t *budget = &ml_vm_of(L)->limits.instructions, more = luaL_checkinteger(L, 1);
    if (more > 0) *budget += ML_MIN(more, INT64_MAX - *budget);
    return 0;
}

void ml_vm_push_native(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"compile", native_compile},
        {"load", native_load},
        {"registry", native_registry},
        {"upvalue", native_upvalue},
        {"unordered_next", native_unordered_next},
        {"difference", native_difference},
        {"where", native_where},
        {"defined_at", native_defined_at},
        {"charge", native_charge},
        {"allow", native_allow},
        {NULL, NULL},
    };
    lua_newtable(L);
    luaL_setfuncs(L, functions, 0);
}
