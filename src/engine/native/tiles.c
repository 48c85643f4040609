/* Handles of tiles: see marshal/tile_handles.h. The rest is in rules/features/tiles.lua. */
#include "engine/native/native.h"

_Static_assert(ML_FIRST_TILE_HANDLE > ML_MAX_ID, "a handle must be no entity's id");

enum { HANDLE_INSTRUCTIONS = 10 };

static ml_tile_handle place_of(lua_State *L) {
    enum { X = 1, Y, INSTANCE };
    return (ml_tile_handle){.x = (int32_t)lua_tointeger(L, X),
                            .y = (int32_t)lua_tointeger(L, Y),
                            .names_instance = ml_native_worker(L)->world->instances != NULL,
                            .instance = ml_lua_to_entity(L, INSTANCE)};
}

static int tile_handle(lua_State *L) {
    ml_vm_charge(L, HANDLE_INSTRUCTIONS);
    ml_lua_push_entity(L, ml_tile_handle_at(place_of(L)));
    return 1;
}

static int bind_tile(lua_State *L) {
    enum { TILE = 4 };
    ml_id id = ml_lua_to_entity(L, TILE);
    ml_tile_handle_bind(ml_tile_handle_at(place_of(L)), id);
    ml_lua_push_entity(L, id);
    return 1;
}

static int tile_place(lua_State *L) {
    const ml_tile_handle *handle = ml_lua_to_tile_handle(L, 1);
    if (!handle) return 0;
    lua_pushinteger(L, handle->x);
    lua_pushinteger(L, handle->y);
    ml_native_push_entity(L, handle->instance);
    lua_pushboolean(L, !handle->id);
    return 4;
}

static int has_unstored_tiles(lua_State *L) {
    lua_pushboolean(L, ml_has_unstored_tiles());
    return 1;
}

const luaL_Reg ml_native_tiles[] = {{"tile_handle", tile_handle},
                                    {"bind_tile", bind_tile},
                                    {"tile_place", tile_place},
                                    {"has_unstored_tiles", has_unstored_tiles},
                                    {NULL, NULL}};
