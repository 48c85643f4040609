/* Tiles, navmesh points and map objects, as Lua arguments and results. Indexes must be positive. */
#ifndef ML_MARSHAL_MAP_H
#define ML_MARSHAL_MAP_H
#include "marchland/mesh_path.h"
#include "marshal/args.h"

/** `{ x = 1, y = 2 }` or `{ 1, 2 }`. */
ml_tile ml_lua_check_tile(lua_State *L, int index, const char *name);
/** Copies a list of tiles, or a flat `{ x1, y1, x2, ... }`, into a userdata, which it pushes. */
ml_tile *ml_lua_check_tiles(lua_State *L, int index, const char *name, int32_t *count);
void ml_lua_push_tile(lua_State *L, ml_tile tile);
void ml_lua_push_tiles(lua_State *L, const ml_tile *tiles, int32_t count);
/** The same, or with `flat` as `{ x1, y1, x2, ... }`. */
void ml_lua_push_tiles_as(lua_State *L, const ml_tile *tiles, int32_t count, bool flat);

/** `{ x = 1.5, y = 2 }` or `{ 1.5, 2 }`. */
ml_mesh_point ml_lua_check_point(lua_State *L, int index, const char *name);
/** Copies a list of points into a userdata, which it pushes. */
ml_mesh_point *ml_lua_check_points(lua_State *L, int index, const char *name, int32_t *count);
void ml_lua_push_point(lua_State *L, ml_mesh_point point);
/** A list of points, each with its cost. */
void ml_lua_push_range(lua_State *L, const ml_mesh_range *range);
/** ml_map_mesh_crossings, into a userdata, which it pushes. */
const ml_mesh_crossing *ml_lua_mesh_crossings(lua_State *L, const ml_map *map,
                                              const ml_mesh_point *points, int32_t steps,
                                              double margin, int32_t *count);

/** Pushes a plain table with an object's name, class, role, place and properties. */
void ml_lua_push_map_object(lua_State *L, const ml_map *map, const ml_map_object *object);
#endif
