#include "bind/path/parts.h"

int luaopen_marchland_path(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"load", ml_lua_load},
        {"from_rows", ml_lua_from_rows},
        {"layout", ml_lua_layout},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
