/* `marchland.path`, and its functions that make maps: from a file, from rows, or a kingdom. */
#include <math.h>

#include "base/error.h"
#include "base/utf8.h"
#include "bind/path/parts.h"
#include "map/formats.h"
#include "marchland/kingdom.h"

enum { MAX_LEGEND = 256, MAX_PROPERTIES = 128 };

/* The list keeps the strings alive. */
static const char **check_texts(lua_State *L, int index, const char *name, int32_t *count) {
    *count = ml_lua_check_list(L, index, name);
    const char **texts = ml_lua_scratch(L, (size_t)*count, sizeof *texts);
    for (int32_t i = 0; i < *count; i++) {
        lua_rawgeti(L, index, i + 1);
        const char *place = lua_pushfstring(L, "%s[%d]", name, i + 1);
        texts[i] = ml_lua_check_text(L, lua_gettop(L) - 1, place);
        lua_pop(L, 2);
    }
    return texts;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const ml_terrain *)a)->name, ((const ml_terrain *)b)->name);
}

/* They are defined in the order of their names, so that each has the same index in every process.
 */
static bool define_terrains(lua_State *L, ml_map *map, int options, ml_error *error) {
    int top = lua_gettop(L), given = ml_lua_option(L, options, "terrains"), count = 0;
    ml_terrain *terrains = given ? ml_lua_check_terrains(L, given, "terrains", &count) : NULL;
    if (count) qsort(terrains, (size_t)count, sizeof *terrains, by_name);
    ml_error cause;
    for (int i = 0; i < count; i++)
        if (!ml_map_define_terrain(map, terrains[i].name, terrains[i].cost, &cause))
            return ml_fail(error, "terrains: %s", cause.message);
    lua_settop(L, top);
    return true;
}

static int path_load(lua_State *L) {
    lua_settop(L, 2);
    const char *file = ml_lua_check_text(L, 1, "file");
    ml_map_options options = {0};
    bool optional_layers = false;
    ML_READ_OPTIONS(L, 2, {.key = "blocking_layers"}, {.key = "terrains"},
                    ML_OPTION("optional_layers", optional_layers),
                    ML_OPTION("moves", options.moves),
                    ML_OPTION("weld", options.mesh.weld, .high = 1e12),
                    ML_OPTION("step", options.mesh.step, .high = 1e12));
    int layers = ml_lua_option(L, 2, "blocking_layers");
    if (layers)
        options.blocking_layers =
            check_texts(L, layers, "blocking_layers", &options.blocking_layer_count);
    ml_error error;
    ml_map *map = ml_map_read(file, &options, optional_layers, &error);
    if (!map) return ml_lua_fail(L, &error);
    ml_lua_push_map(L, map);
    return define_terrains(L, map, 2, &error) ? 1 : ml_lua_fail(L, &error);
}

/* `{ name = "hill", cost = 3 }`, `{ name = "cliff", blocked = true }`, or just a cost or false. */
static ml_terrain check_legend_value(lua_State *L, const char *symbol, int index) {
    if (!lua_istable(L, index)) return ml_lua_check_terrain(L, symbol, index);
    ml_lua_check_options(L, index, ML_LUA_NAMES("name", "cost", "blocked"));
    const char *name = ml_lua_text_option(L, index, "name");
    if (ml_lua_flag_option(L, index, "blocked"))
        lua_pushboolean(L, false);
    else if (!ml_lua_option(L, index, "cost"))
        lua_pushnumber(L, 1);
    return ml_lua_check_terrain(L, *name ? name : symbol, lua_gettop(L));
}

static int check_legend(lua_State *L, int index, ml_legend_entry *legend) {
    if (!lua_istable(L, index)) luaL_error(L, "'legend' must be a table");
    int count = 0, key = lua_gettop(L) + 1;
    for (lua_pushnil(L); lua_next(L, index); lua_settop(L, key)) {
        ml_slice symbol = ml_lua_to_slice(L, key);
        if (!symbol.size || ml_utf8_length(symbol.data, symbol.size) != symbol.size)
            luaL_error(L, "each key of 'legend' must be one character");
        if (count == MAX_LEGEND) luaL_error(L, "'legend' has more than %d entries", MAX_LEGEND);
        memcpy(legend[count].symbol, lua_tostring(L, key), symbol.size + 1);
        legend[count].terrain = check_legend_value(L, legend[count].symbol, key + 1);
        count++;
    }
    return count;
}

static ml_property check_property(lua_State *L, int key) {
    const char *name = ml_lua_check_text(L, key, "a property's name");
    if (lua_isboolean(L, key + 1))
        return (ml_property){name, ML_PROPERTY_FLAG, "", lua_toboolean(L, key + 1)};
    if (lua_type(L, key + 1) == LUA_TNUMBER && isfinite(lua_tonumber(L, key + 1)))
        return (ml_property){name, ML_PROPERTY_NUMBER, "", lua_tonumber(L, key + 1)};
    return (ml_property){name, ML_PROPERTY_TEXT, ml_lua_check_text(L, key + 1, name), 0};
}

static void check_properties(lua_State *L, int index, ml_map_object *object) {
    if (!lua_istable(L, index)) luaL_error(L, "'properties' must be a table");
    ml_property *properties = ml_lua_scratch(L, MAX_PROPERTIES, sizeof *properties);
    object->properties = properties;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        if (object->property_count == MAX_PROPERTIES)
            luaL_error(L, "an object has more than %d properties", MAX_PROPERTIES);
        properties[object->property_count++] = check_property(L, lua_gettop(L) - 1);
    }
}

static void check_rectangle(lua_State *L, int index, ml_map_object *object) {
    ml_tile corner = ml_lua_check_tile(L, index, "an object without points");
    int32_t width = (int32_t)ml_lua_whole_option(L, index, "width", ML_GRID_MAX_SIDE);
    int32_t height = (int32_t)ml_lua_whole_option(L, index, "height", ML_GRID_MAX_SIDE);
    object->span_count = ML_MAX(height, 1);
    ml_span *spans = ml_lua_scratch(L, (size_t)object->span_count, sizeof *spans);
    for (int32_t i = 0; i < object->span_count; i++)
        spans[i] = (ml_span){corner.x, corner.y + i, ML_MAX(width, 1)};
    object->spans = spans;
}

static void add_object(lua_State *L, ml_map *map, int index) {
    ml_lua_check_options(
        L, index,
        ML_LUA_NAMES("name", "class", "x", "y", "width", "height", "points", "properties"));
    ml_map_object object = {.name = ml_lua_text_option(L, index, "name"),
                            .class_name = ml_lua_text_option(L, index, "class")};
    int points = ml_lua_option(L, index, "points");
    if (points)
        object.points = ml_lua_check_tiles(L, points, "points", &object.point_count);
    else
        check_rectangle(L, index, &object);
    int properties = ml_lua_option(L, index, "properties");
    if (properties) check_properties(L, properties, &object);
    ml_error error;
    if (!ml_map_add_object(map, &object, &error)) luaL_error(L, "%s", error.message);
}

static void add_objects(lua_State *L, ml_map *map, int list) {
    for (int32_t i = 0, count = ml_lua_check_list(L, list, "objects"); i < count; i++) {
        lua_rawgeti(L, list, i + 1);
        add_object(L, map, list + 1);
        lua_settop(L, list);
    }
}

static int path_from_rows(lua_State *L) {
    lua_settop(L, 2);
    ml_lua_check_options(L, 2, ML_LUA_NAMES("shape", "stagger", "legend", "objects", "terrains"));
    int32_t row_count;
    const char **rows = check_texts(L, 1, "rows", &row_count);
    int shape = ml_lua_option(L, 2, "shape"), stagger = ml_lua_option(L, 2, "stagger");
    ml_layout layout = ml_lua_check_layout(L, shape, stagger);
    ml_legend_entry *legend = ml_lua_scratch(L, MAX_LEGEND, sizeof *legend);
    int given = ml_lua_option(L, 2, "legend");
    int legend_count = given ? check_legend(L, given, legend) : 0;
    ml_error error;
    ml_map *map = ml_map_from_rows(layout, rows, row_count, legend, legend_count, &error);
    if (!map) return luaL_error(L, "%s", error.message);
    ml_lua_push_map(L, map);
    int result = lua_gettop(L), objects = ml_lua_option(L, 2, "objects");
    if (objects) add_objects(L, map, objects);
    if (!ml_map_finish(map, &error) || !define_terrains(L, map, 2, &error))
        return luaL_error(L, "%s", error.message);
    lua_settop(L, result);
    return 1;
}

static void push_blockers(lua_State *L, const ml_kingdom *kingdom) {
    lua_createtable(L, kingdom->blocker_count, 0);
    for (int32_t i = 0; i < kingdom->blocker_count; i++) {
        ml_lua_push_tile(L, kingdom->blockers[i].tile);
        ml_lua_set_number(L, "team", kingdom->blockers[i].team);
        lua_rawseti(L, -2, i + 1);
    }
}

static void push_queries(lua_State *L, const ml_kingdom *kingdom) {
    lua_createtable(L, kingdom->query_count, 0);
    for (int32_t i = 0; i < kingdom->query_count; i++) {
        const ml_kingdom_query *query = &kingdom->queries[i];
        lua_createtable(L, 0, 4);
        ml_lua_push_tile(L, query->from);
        lua_setfield(L, -2, "from");
        ml_lua_push_tile(L, query->to);
        lua_setfield(L, -2, "to");
        ml_lua_set_number(L, "team", query->team);
        if (query->optimal >= 0) ml_lua_set_number(L, "optimal", query->optimal);
        lua_rawseti(L, -2, i + 1);
    }
}

static int path_kingdom(lua_State *L) {
    ml_kingdom_options options = {.seed = 1, .size = 1500, .free_gates = 50};
    const char *file = NULL;
    ML_READ_OPTIONS(L, 1, ML_OPTION("seed", options.seed, .high = INT32_MAX),
                    ML_OPTION("size", options.size), ML_OPTION("free_gates", options.free_gates),
                    ML_OPTION("queries", options.query_count), ML_OPTION("open", options.open),
                    ML_OPTION("uniform", options.uniform), ML_OPTION("save", file));
    ml_error error;
    ml_kingdom *kingdom = ml_kingdom_new(&options, &error);
    if (!kingdom || (file && !ml_kingdom_save(kingdom, file, &error))) {
        ml_kingdom_free(kingdom);
        return ml_lua_fail(L, &error);
    }
    lua_createtable(L, 0, 3);
    ml_lua_push_map(L, kingdom->map);
    kingdom->map = NULL;
    lua_setfield(L, -2, "map");
    push_blockers(L, kingdom);
    lua_setfield(L, -2, "blockers");
    push_queries(L, kingdom);
    lua_setfield(L, -2, "queries");
    ml_kingdom_free(kingdom);
    return 1;
}

static int path_router(lua_State *L) {
    return luaL_testudata(L, 1, ML_MESH_CLASS) ? ml_lua_mesh_router(L) : ml_lua_new_router(L);
}

int luaopen_marchland_path(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"load", path_load},
        {"from_rows", path_from_rows},
        {"layout", ml_lua_layout},
        {"kingdom", path_kingdom},
        {"router", path_router},
        {"queue", ml_lua_new_queue},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
