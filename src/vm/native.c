/* `marchland.sandbox.native`: the few powers that the sandbox's own Lua needs and scripts lack. */
#include "vm/state.h"

static int native_load(lua_State *L) {
    size_t size;
    const char *source = luaL_checklstring(L, 1, &size), *name = luaL_checkstring(L, 2);
    luaL_checktype(L, 3, LUA_TTABLE);
    ml_vm_charge(L, (int64_t)size);
    if (luaL_loadbufferx(L, source, size, lua_pushfstring(L, "%c%s", ML_VM_GAME_MARK, name), "t")) {
        lua_pushnil(L);
        lua_insert(L, -2);
        return 2;
    }
    lua_pushvalue(L, 3);
    lua_setfenv(L, -2);
    return 1;
}

static int native_where(lua_State *L) {
    ml_vm_place place;
    lua_pushstring(L, ml_vm_locate(L, &place) ? place.text : NULL);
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

void ml_vm_push_native(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"load", native_load},
        {"where", native_where},
        {"defined_at", native_defined_at},
        {"charge", native_charge},
        {NULL, NULL},
    };
    lua_newtable(L);
    luaL_setfuncs(L, functions, 0);
}
