/* The geometry of tiles, with or without a map. */
#include "bind/path/parts.h"

#define CLASS "marchland.TileLayout"
enum { MAX_STEPS = 4 * ML_GRID_MAX_SIDE, MAX_COORDINATE = 1 << 24 };

static const char *const shapes[] = {"hex", "square4", "square8", NULL};
static const char *const staggers[] = {"none",        "odd_rows",     "even_rows",
                                       "odd_columns", "even_columns", NULL};

static ml_layout check_self(lua_State *L) { return *(ml_layout *)luaL_checkudata(L, 1, CLASS); }

static int layout_neighbours(lua_State *L) {
    ml_layout layout = check_self(L);
    ml_tile around[8];
    int count = ml_layout_neighbours(layout, ml_lua_check_tile(L, 2, "tile"), around);
    ml_lua_push_tiles(L, around, count);
    return 1;
}

static int layout_distance(lua_State *L) {
    ml_layout layout = check_self(L);
    ml_tile from = ml_lua_check_tile(L, 2, "from"), to = ml_lua_check_tile(L, 3, "to");
    lua_pushinteger(L, ml_layout_distance(layout, from, to));
    return 1;
}

static int layout_ring(lua_State *L) {
    ml_layout layout = check_self(L);
    ml_tile centre = ml_lua_check_tile(L, 2, "centre");
    int32_t radius = (int32_t)ml_lua_check_whole(L, 3, "radius", 0, MAX_STEPS);
    int32_t count = ml_layout_ring_size(layout, radius);
    lua_createtable(L, count, 0);
    for (int32_t i = 0; i < count; i++) {
        ml_lua_push_tile(L, ml_layout_ring_tile(layout, centre, radius, i));
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int layout_line(lua_State *L) {
    ml_layout layout = check_self(L);
    ml_tile from = ml_lua_check_tile(L, 2, "from"), to = ml_lua_check_tile(L, 3, "to");
    int32_t steps = ml_layout_distance(layout, from, to);
    if (steps > MAX_STEPS) return luaL_error(L, "a line may be at most %d steps long", MAX_STEPS);
    lua_createtable(L, steps + 1, 0);
    for (int32_t i = 0; i <= steps; i++) {
        ml_lua_push_tile(L, ml_layout_line_tile(layout, from, to, i));
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int layout_to_cube(lua_State *L) {
    ml_layout layout = check_self(L);
    ml_axial axial = ml_layout_to_axial(layout, ml_lua_check_tile(L, 2, "tile"));
    lua_createtable(L, 0, 3);
    ml_lua_set_number(L, "q", axial.q);
    ml_lua_set_number(L, "r", axial.r);
    ml_lua_set_number(L, "s", -axial.q - axial.r);
    return 1;
}

static int32_t cube_coordinate(lua_State *L, const char *key) {
    lua_getfield(L, 2, key);
    return (int32_t)ml_lua_check_whole(L, lua_gettop(L), key, -MAX_COORDINATE, MAX_COORDINATE);
}

static int layout_from_cube(lua_State *L) {
    ml_layout layout = check_self(L);
    luaL_checktype(L, 2, LUA_TTABLE);
    int32_t q = cube_coordinate(L, "q"), r = cube_coordinate(L, "r");
    if (ml_lua_option(L, 2, "s") && q + r + cube_coordinate(L, "s") != 0)
        return luaL_error(L, "q, r and s must add up to 0");
    ml_lua_push_tile(L, ml_layout_from_axial(layout, (ml_axial){q, r}));
    return 1;
}

void ml_lua_push_layout(lua_State *L, ml_layout layout) {
    static const luaL_Reg methods[] = {
        {"neighbours", layout_neighbours},
        {"distance", layout_distance},
        {"ring", layout_ring},
        {"line", layout_line},
        {"to_cube", layout_to_cube},
        {"from_cube", layout_from_cube},
        {NULL, NULL},
    };
    *(ml_layout *)ml_lua_new_object(L, sizeof layout, CLASS, methods) = layout;
}

void ml_lua_describe_layout(lua_State *L, ml_layout layout) {
    ml_lua_set_text(L, "shape", shapes[layout.shape]);
    ml_lua_set_text(L, "stagger", staggers[layout.stagger]);
}

ml_layout ml_lua_check_layout(lua_State *L, int shape, int stagger) {
    ml_layout layout = {shape ? ml_lua_check_name(L, shape, "shape", shapes) : ML_SHAPE_HEX,
                        ML_STAGGER_NONE};
    bool hex = layout.shape == ML_SHAPE_HEX; /* hexes always have a stagger */
    if (stagger) layout.stagger = ml_lua_check_name(L, stagger, "stagger", staggers + hex);
    layout.stagger += hex;
    return layout;
}

int ml_lua_layout(lua_State *L) {
    ml_lua_push_layout(
        L, ml_lua_check_layout(L, lua_isnoneornil(L, 1) ? 0 : 1, lua_isnoneornil(L, 2) ? 0 : 2));
    return 1;
}
