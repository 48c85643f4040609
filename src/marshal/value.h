/* Lua values to and from the canonical codec. An entity is a light userdata holding its id, so it
 * needs no memory, compares by identity and can be a table key. */
#ifndef ML_MARSHAL_VALUE_H
#define ML_MARSHAL_VALUE_H
#include <lauxlib.h>
#include <lua.h>

#include "base/codec.h"
#include "marchland/error.h"
#include "marshal/tile_handles.h"

static inline void ml_lua_push_entity(lua_State *L, uint64_t id) {
    uintptr_t known_as = ml_tile_handle_or_id(id);
    lua_pushlightuserdata(L, (void *)known_as); // NOLINT(performance-no-int-to-ptr)
}

/** 0 if the value is no entity. */
static inline uint64_t ml_lua_to_entity(lua_State *L, int index) {
    if (lua_type(L, index) != LUA_TLIGHTUSERDATA) return 0;
    return ml_tile_handle_resolve((uintptr_t)lua_touserdata(L, index));
}

/** NULL if the value is no handle of a tile. */
static inline const ml_tile_handle *ml_lua_to_tile_handle(lua_State *L, int index) {
    if (lua_type(L, index) != LUA_TLIGHTUSERDATA) return NULL;
    return ml_tile_handle_find((uintptr_t)lua_touserdata(L, index));
}

/** Empty if the value is no string. */
static inline ml_slice ml_lua_to_slice(lua_State *L, int index) {
    ml_slice slice = {0};
    if (lua_type(L, index) == LUA_TSTRING)
        slice.data = (const uint8_t *)lua_tolstring(L, index, &slice.size);
    return slice;
}

static inline ml_slice ml_lua_check_slice(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TSTRING);
    return ml_lua_to_slice(L, index);
}

static inline void ml_lua_push_slice(lua_State *L, ml_slice slice) {
    lua_pushlstring(L, slice.size ? (const char *)slice.data : "", slice.size);
}

/** Describes a boolean, number, string or entity, for ml_item_compare. False for anything else. */
bool ml_lua_to_item(lua_State *L, int index, ml_item *item);

/** Marks the table on top of the stack as a list, so that it encodes as `[]` when empty. */
void ml_lua_mark_list(lua_State *L);

/** Appends the value, of at most `max_bytes`. A table is a list if its keys are exactly 1..n, with
 *  n > 0 or the mark. Fails on functions, NaN, infinities, cycles and deep nesting. */
bool ml_lua_encode(lua_State *L, int index, ml_buffer *out, size_t max_bytes, ml_error *error);

/** Pushes the value; an empty slice is nil. Raises if it is malformed. */
void ml_lua_decode(lua_State *L, ml_slice encoded);

/** `marchland.codec`: encode, decode, list, to_json, from_json and is_utf8. */
int luaopen_marchland_codec(lua_State *L);
#endif
