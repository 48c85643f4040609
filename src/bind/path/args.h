/* Tiles, as arguments and results of `marchland.path`. Indexes must be positive. */
#ifndef ML_BIND_PATH_ARGS_H
#define ML_BIND_PATH_ARGS_H
#include "bind/args.h"
#include "bind/map.h"

/** `{ x = 1, y = 2 }` or `{ 1, 2 }`. */
ml_tile ml_lua_check_tile(lua_State *L, int index, const char *name);
/** Copies a list of tiles, or a flat `{ x1, y1, x2, ... }`, into a userdata, which it pushes. */
ml_tile *ml_lua_check_tiles(lua_State *L, int index, const char *name, int32_t *count);
void ml_lua_push_tile(lua_State *L, ml_tile tile);
void ml_lua_push_tiles(lua_State *L, const ml_tile *tiles, int32_t count);
void ml_lua_push_flat_tiles(lua_State *L, const ml_tile *tiles, int32_t count);
#endif
