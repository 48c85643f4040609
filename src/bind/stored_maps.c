/* What `marchland.store` can tell of the packed maps in a bundle. */
#include "bind/store.h"
#include "map/pack.h"

static int push_hex(lua_State *L, uint64_t number) {
    char text[17];
    snprintf(text, sizeof text, "%016" PRIx64, number);
    lua_pushstring(L, text);
    return 1;
}

int ml_lua_map_digest(lua_State *L) { return push_hex(L, ml_map_digest(ml_lua_check_slice(L, 1))); }

int ml_lua_map_fingerprint(lua_State *L) {
    ml_error error;
    ml_map *map = ml_map_unpack(ml_lua_check_slice(L, 1), &error);
    if (!map) return luaL_error(L, "%s", error.message);
    uint64_t fingerprint = ml_map_fingerprint(map);
    ml_map_free(map);
    return push_hex(L, fingerprint);
}
