#include "bind/path/parts.h"
#include "marchland/map_render.h"

static ml_tile_list tiles_option(lua_State *L, const char *key) {
    ml_tile_list list = {0};
    int index = ml_lua_option(L, 3, key);
    if (index) list.tiles = ml_lua_check_tiles(L, index, key, &list.count);
    return list;
}

int ml_lua_map_render(lua_State *L) {
    lua_settop(L, 3);
    const ml_map *map = ml_lua_check_map(L, 1);
    const char *file = ml_lua_check_text(L, 2, "file");
    ml_lua_check_options(L, 3, ML_LUA_NAMES("scale", "view", "route", "searched", "blockers"));
    ml_render_options options = {.scale = ml_lua_number_option(L, 3, "scale"),
                                 .route = tiles_option(L, "route"),
                                 .searched = tiles_option(L, "searched"),
                                 .blockers = tiles_option(L, "blockers")};
    int view = ml_lua_option(L, 3, "view");
    if (view) {
        ml_lua_check_options(L, view, ML_LUA_NAMES("x", "y", "width", "height"));
        options.corner = ml_lua_check_tile(L, view, "view");
        options.width = (int32_t)ml_lua_whole_option(L, view, "width", INT32_MAX);
        options.height = (int32_t)ml_lua_whole_option(L, view, "height", INT32_MAX);
    }
    ml_error error;
    if (!ml_map_render(map, &options, file, &error)) return ml_lua_failure(L, error.message);
    lua_pushboolean(L, true);
    return 1;
}
