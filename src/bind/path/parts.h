/* The functions of `marchland.path`, and what its files need from each other. */
#ifndef ML_BIND_PATH_PARTS_H
#define ML_BIND_PATH_PARTS_H
#include "bind/path/map.h"

/* layout.c */
int ml_lua_layout(lua_State *L);
/** From optional names of a shape and a stagger, at these indexes; 0 means not given. */
ml_layout ml_lua_check_layout(lua_State *L, int shape, int stagger);
void ml_lua_push_layout(lua_State *L, ml_layout layout);
/** Sets `shape` and `stagger` in the table on top of the stack. */
void ml_lua_describe_layout(lua_State *L, ml_layout layout);

/* map.c */
#define ML_MESH_CLASS "marchland.Mesh"
/* Each of these two refuses the other's kind of map. */
const ml_map *ml_lua_check_map(lua_State *L, int index);
const ml_map *ml_lua_check_mesh(lua_State *L, int index);
/** Pushes a userdata that frees the map when it is collected. */
void ml_lua_push_map(lua_State *L, ml_map *map);
/** An object's name, or a table that the map made for it. */
const ml_map_object *ml_lua_check_map_object(lua_State *L, const ml_map *map, int index);
/** A terrain whose cost is the number, or `false` for blocked, at `cost`. */
ml_terrain ml_lua_check_terrain(lua_State *L, const char *name, int cost);
/** Copies a table of costs by terrain into a userdata, which it pushes. */
ml_terrain *ml_lua_check_terrains(lua_State *L, int index, const char *name, int *count);
/** Tells the collector of the memory that a map or a router holds outside Lua. */
void ml_lua_account_map(lua_State *L, const ml_map *map);

int ml_lua_new_router(lua_State *L);
int ml_lua_mesh_router(lua_State *L);
int ml_lua_new_queue(lua_State *L);
#endif
