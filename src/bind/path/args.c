#include "bind/path/args.h"

enum { MAX_COORDINATE = 1 << 24 };

static bool to_coordinate(lua_State *L, int index, const char *key, int place, int32_t *value) {
    if (!key || !ml_lua_option(L, index, key)) lua_rawgeti(L, index, place);
    bool valid = ml_lua_is_whole(L, -1, -MAX_COORDINATE, MAX_COORDINATE);
    if (valid) *value = (int32_t)lua_tonumber(L, -1);
    lua_pop(L, 1);
    return valid;
}

static bool to_tile(lua_State *L, int index, ml_tile *tile) {
    return lua_istable(L, index) && to_coordinate(L, index, "x", 1, &tile->x) &&
           to_coordinate(L, index, "y", 2, &tile->y);
}

#define TILE_FORM "a tile, with whole numbers for x and y, such as { x = 3, y = 4 }"

ml_tile ml_lua_check_tile(lua_State *L, int index, const char *name) {
    ml_tile tile = {0, 0};
    if (!to_tile(L, index, &tile)) luaL_error(L, "'%s' must be " TILE_FORM, name);
    return tile;
}

static bool to_listed_tile(lua_State *L, int list, int32_t place, bool flat, ml_tile *tile) {
    if (flat)
        return to_coordinate(L, list, NULL, 2 * place + 1, &tile->x) &&
               to_coordinate(L, list, NULL, 2 * place + 2, &tile->y);
    lua_rawgeti(L, list, place + 1);
    bool valid = to_tile(L, lua_gettop(L), tile);
    lua_pop(L, 1);
    return valid;
}

ml_tile *ml_lua_check_tiles(lua_State *L, int index, const char *name, int32_t *count) {
    *count = ml_lua_check_list(L, index, name);
    lua_rawgeti(L, index, 1);
    bool flat = lua_type(L, -1) == LUA_TNUMBER;
    lua_pop(L, 1);
    if (!*count && ml_lua_option(L, index, "tiles"))
        luaL_error(L, "'%s' must be a list of tiles, such as route.tiles, not the route", name);
    if (flat) *count = (*count + 1) / 2;
    ml_tile *tiles = ml_lua_scratch(L, (size_t)*count, sizeof *tiles);
    for (int32_t i = 0; i < *count; i++)
        if (!to_listed_tile(L, index, i, flat, &tiles[i]))
            luaL_error(L, "item %d of '%s' must be " TILE_FORM, i + 1, name);
    return tiles;
}

void ml_lua_push_tile(lua_State *L, ml_tile tile) {
    lua_createtable(L, 0, 2);
    ml_lua_set_number(L, "x", tile.x);
    ml_lua_set_number(L, "y", tile.y);
}

void ml_lua_push_tiles(lua_State *L, const ml_tile *tiles, int32_t count) {
    lua_createtable(L, count, 0);
    for (int32_t i = 0; i < count; i++) {
        ml_lua_push_tile(L, tiles[i]);
        lua_rawseti(L, -2, i + 1);
    }
}

void ml_lua_push_flat_tiles(lua_State *L, const ml_tile *tiles, int32_t count) {
    lua_createtable(L, 2 * count, 0);
    for (int32_t i = 0; i < count; i++) {
        lua_pushinteger(L, tiles[i].x);
        lua_rawseti(L, -2, 2 * i + 1);
        lua_pushinteger(L, tiles[i].y);
        lua_rawseti(L, -2, 2 * i + 2);
    }
}
