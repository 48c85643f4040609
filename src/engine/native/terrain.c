/* Reading and setting terrain, in the transaction. */
#include "world/terrain.h"

#include "engine/native/native.h"
#include "marshal/args.h"

enum { SET_INSTRUCTIONS = 40 };

static int terrain(lua_State *L) {
    ml_native_map on = ml_native_map_at(L, 3);
    uint8_t found = ml_native_terrain(L, &on, ml_native_tile(on.map, ml_native_position(L, 1)));
    if (found == ML_TERRAIN_VOID) return 0;
    lua_pushstring(L, ml_map_terrains(on.map)[found].name);
    lua_pushnumber(L, ml_map_terrains(on.map)[found].cost);
    return 2;
}

static int terrains(lua_State *L) {
    const ml_maps *held = &ml_native_script(L)->setup->maps;
    const ml_map *map = held->all.items[ml_maps_find(held, luaL_checkstring(L, 1))].map;
    lua_newtable(L);
    for (int i = ML_TERRAIN_VOID + 1; i < ml_map_terrain_count(map); i++) {
        lua_newtable(L);
        ml_lua_set_text(L, "name", ml_map_terrains(map)[i].name);
        ml_lua_set_number(L, "cost", ml_map_terrains(map)[i].cost);
        lua_rawseti(L, -2, i);
    }
    return 1;
}

static int set_terrain(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_native_map on = ml_native_map_at(L, 3);
    if (worker->read_only) ml_native_refuse_change(L, "change the terrain");
    if (worker->event->system)
        ml_native_raise(L,
                        "a system may not set terrain. Send a message, and do it in its handler");
    if (worker->records_full && !worker->event->may_overfill && !lua_isnil(L, 4))
        ml_native_raise(L, "the world holds too many changed tiles, letters, receipts and events");
    ml_vm_charge(L, SET_INSTRUCTIONS);
    ml_site site = {on.instance, ml_native_tile(on.map, ml_native_position(L, 1))};
    if (!ml_txn_set_terrain(worker->txn, site, ml_native_value(L, worker, 4)))
        ml_native_raise(L, "the world has run out of ids");
    return 0;
}

const luaL_Reg ml_native_terrains[] = {
    {"terrain", terrain}, {"terrains", terrains}, {"set_terrain", set_terrain}, {NULL, NULL}};
