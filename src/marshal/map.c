#include "marshal/map.h"

#include <math.h>

enum { MAX_COORDINATE = 1 << 24 };

/* The number under `key`, or else at `place`. NaN if that is no number. */
static double coordinate(lua_State *L, int index, const char *key, int place) {
    if (!key || !ml_lua_option(L, index, key)) lua_rawgeti(L, index, place);
    double value = lua_type(L, -1) == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN;
    lua_pop(L, 1);
    return value;
}

static bool to_coordinate(lua_State *L, int index, const char *key, int place, int32_t *out) {
    double value = coordinate(L, index, key, place);
    *out = fabs(value) <= MAX_COORDINATE ? (int32_t)value : 0;
    return *out == value;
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
    ml_lua_push_point(L, (ml_mesh_point){tile.x, tile.y});
}

void ml_lua_push_tiles(lua_State *L, const ml_tile *tiles, int32_t count) {
    lua_createtable(L, count, 0);
    for (int32_t i = 0; i < count; i++) {
        ml_lua_push_tile(L, tiles[i]);
        lua_rawseti(L, -2, i + 1);
    }
}

void ml_lua_push_tiles_as(lua_State *L, const ml_tile *tiles, int32_t count, bool flat) {
    if (!flat) {
        ml_lua_push_tiles(L, tiles, count);
        return;
    }
    lua_createtable(L, 2 * count, 0);
    for (int32_t i = 0; i < count; i++) {
        lua_pushinteger(L, tiles[i].x);
        lua_rawseti(L, -2, 2 * i + 1);
        lua_pushinteger(L, tiles[i].y);
        lua_rawseti(L, -2, 2 * i + 2);
    }
}

static bool to_point(lua_State *L, int index, ml_mesh_point *point) {
    if (!lua_istable(L, index)) return false;
    point->x = coordinate(L, index, "x", 1);
    point->y = coordinate(L, index, "y", 2);
    return isfinite(point->x) && isfinite(point->y);
}

#define POINT_FORM "a point, with finite numbers for x and y, such as { x = 3.5, y = 4 }"

ml_mesh_point ml_lua_check_point(lua_State *L, int index, const char *name) {
    ml_mesh_point point = {0, 0};
    if (!to_point(L, index, &point)) luaL_error(L, "'%s' must be " POINT_FORM, name);
    return point;
}

ml_mesh_point *ml_lua_check_points(lua_State *L, int index, const char *name, int32_t *count) {
    *count = ml_lua_check_list(L, index, name);
    ml_mesh_point *points = ml_lua_scratch(L, (size_t)*count, sizeof *points);
    for (int32_t i = 0; i < *count; i++) {
        lua_rawgeti(L, index, i + 1);
        if (!to_point(L, lua_gettop(L), &points[i]))
            luaL_error(L, "'%s[%d]' must be " POINT_FORM, name, i + 1);
        lua_pop(L, 1);
    }
    return points;
}

static void set_point(lua_State *L, ml_mesh_point point) {
    ml_lua_set_number(L, "x", point.x);
    ml_lua_set_number(L, "y", point.y);
}

void ml_lua_push_point(lua_State *L, ml_mesh_point point) {
    lua_createtable(L, 0, 2);
    set_point(L, point);
}

void ml_lua_push_range(lua_State *L, const ml_mesh_range *range) {
    lua_createtable(L, range->count, 0);
    for (int32_t i = 0; i < range->count; i++) {
        ml_lua_push_point(L, range->faces[i].at);
        ml_lua_set_number(L, "cost", range->faces[i].cost);
        lua_rawseti(L, -2, i + 1);
    }
}

const ml_mesh_crossing *ml_lua_mesh_crossings(lua_State *L, const ml_map *map,
                                              const ml_mesh_point *points, int32_t steps,
                                              double margin, int32_t *count) {
    enum { USUALLY_ENOUGH = 16 };
    ml_mesh_crossing *crossings = ml_lua_scratch(L, USUALLY_ENOUGH, sizeof *crossings);
    *count = ml_map_mesh_crossings(map, points, steps, margin, crossings, USUALLY_ENOUGH);
    if (*count <= USUALLY_ENOUGH) return crossings;
    lua_pop(L, 1);
    crossings = ml_lua_scratch(L, (size_t)*count, sizeof *crossings);
    ml_map_mesh_crossings(map, points, steps, margin, crossings, *count);
    return crossings;
}

static void push_properties(lua_State *L, const ml_map_object *object) {
    lua_createtable(L, 0, object->property_count);
    for (int32_t i = 0; i < object->property_count; i++) {
        const ml_property *property = &object->properties[i];
        switch (property->type) {
        case ML_PROPERTY_TEXT: ml_lua_set_text(L, property->name, property->text); break;
        case ML_PROPERTY_NUMBER: ml_lua_set_number(L, property->name, property->number); break;
        case ML_PROPERTY_FLAG: ml_lua_set_flag(L, property->name, property->number != 0); break;
        }
    }
}

void ml_lua_push_map_object(lua_State *L, const ml_map *map, const ml_map_object *object) {
    enum { MOST_MEMBERS = 16 };
    lua_createtable(L, 0, MOST_MEMBERS);
    if (object->tile_count) set_point(L, ml_map_object_position(map, object));
    ml_lua_set_number(L, "index", (double)(object - map->objects + 1));
    ml_lua_set_text(L, "name", object->name);
    ml_lua_set_text(L, "class", object->class_name);
    ml_lua_set_text(L, "layer", object->layer);
    ml_lua_set_text(L, "role", ml_role_name(object->role));
    ml_lua_set_number(L, "tile_count", (double)object->tile_count);
    push_properties(L, object);
    lua_setfield(L, -2, "properties");
    if (object->point_count) {
        ml_lua_push_tiles(L, object->points, object->point_count);
        lua_setfield(L, -2, "points");
    }
    if (ml_map_is_passage(object)) ml_lua_set_flag(L, "closed", object->closed);
    if (object->team) ml_lua_set_number(L, "team", (double)object->team);
    if (object->role == ML_ROLE_REGION) ml_lua_set_text(L, "level", object->level);
    if (object->parent) ml_lua_set_text(L, "parent", object->parent->name);
}
