/* The functions of `marchland.path`, and what its files need from each other. */
#ifndef ML_BIND_PATH_PARTS_H
#define ML_BIND_PATH_PARTS_H
#include "bind/path/map.h"

#define ML_LUA_MAX_ID 99999999999999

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
/** The same, as a movement class's costs on a map. */
void ml_lua_check_costs(lua_State *L, const ml_map *map, int index, double costs[ML_MAX_TERRAINS]);
/** A tile; or on a navmesh a point, as its face. */
ml_tile ml_lua_check_place(lua_State *L, const ml_map *map, int index);
/** Its name and, unless that blocks, the cost; or nil for the void. Returns how many it pushed. */
int ml_lua_push_terrain(lua_State *L, const ml_map *map, uint8_t terrain, double cost);
/** The index of the terrain that a string names. */
uint8_t ml_lua_check_terrain_name(lua_State *L, const ml_map *map, int index);
/** Sets `regions` and `gates` in the table at `route`. */
void ml_lua_set_crossings(lua_State *L, int route, const ml_crossing *crossings, int32_t count);

typedef struct {
    const ml_map_object *passage;
    bool closed;
    uint64_t team;
} ml_lua_gate;

/** A gate or dock, and after it "open", "closed" or a team. */
ml_lua_gate ml_lua_check_gate(lua_State *L, const ml_map *map, int index);
/** Tells the collector of the memory that a map or a router holds outside Lua. */
void ml_lua_account_map(lua_State *L, const ml_map *map);

int ml_lua_new_router(lua_State *L);
int ml_lua_mesh_router(lua_State *L);
int ml_lua_new_queue(lua_State *L);
#endif
