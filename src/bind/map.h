/* The map userdata of `marchland.path`. */
#ifndef ML_BIND_MAP_H
#define ML_BIND_MAP_H
#include <lua.h>

#include "marchland/map.h"

/** Raises unless the value is a map. It lives as long as the userdata, so keep a reference. */
const ml_map *ml_lua_check_map(lua_State *L, int index);
/** The same for a navmesh, which ml_lua_check_map refuses; but NULL if the value is none. */
const ml_map *ml_lua_to_mesh_map(lua_State *L, int index);
/** Tiles or a navmesh, whichever it is. */
const ml_map *ml_lua_check_any_map(lua_State *L, int index);
/** Pushes a userdata that frees the map when it is collected. */
void ml_lua_push_map(lua_State *L, ml_map *map);
/** Pushes ml_map_fingerprint as 16 hexadecimal digits. */
void ml_lua_push_fingerprint(lua_State *L, const ml_map *map);
/** Pushes a plain table with an object's name, class, role, place and properties. */
void ml_lua_push_map_object(lua_State *L, const ml_map *map, const ml_map_object *object);

int luaopen_marchland_path(lua_State *L);
#endif
