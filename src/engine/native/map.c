/* What rules read of a map, apart from its terrain. That changes only at a reload, so reading it
 * needs no transaction. Most of these take an instance last, or nil for the main map. */
#include "marshal/map.h"

#include "engine/native/native.h"
#include "map/index.h"

static void push_info(lua_State *L, const ml_named_map *named) {
    const ml_map *map = named->map;
    lua_newtable(L);
    ml_lua_set_text(L, "fingerprint", named->fingerprint);
    ml_lua_set_number(L, "objects", (double)(ml_map_objects_hash(map) >> 11));
    ml_lua_set_number(L, "object_count", map->object_count);
    ml_lua_set_number(L, "left", named->low.x);
    ml_lua_set_number(L, "top", named->low.y);
    ml_lua_set_number(L, "width", named->high.x - named->low.x);
    ml_lua_set_number(L, "height", named->high.y - named->low.y);
    double dearest = 1;
    for (int i = 0; i < ml_map_terrain_count(map); i++)
        dearest = fmax(dearest, ml_map_terrains(map)[i].cost);
    ml_lua_set_number(L, "dearest", dearest);
    ml_lua_set_flag(L, "tiled", map->grid != NULL);
    if (!map->grid) return;
    ml_lua_set_number(L, "shape", map->grid->layout.shape);
    ml_lua_set_number(L, "stagger", map->grid->layout.stagger);
}

static int maps(lua_State *L) {
    const ml_maps *held = &ml_native_script(L)->setup->maps;
    lua_newtable(L);
    for (size_t i = 0; i < held->all.count; i++) {
        push_info(L, &held->all.items[i]);
        lua_setfield(L, -2, held->all.items[i].name);
    }
    return 1;
}

static int map_object(lua_State *L) {
    const ml_map *map = ml_native_map_at(L, 2).map;
    lua_Integer number = luaL_checkinteger(L, 1);
    if (number < 1 || number > map->object_count) return 0;
    ml_vm_charge(L, 50 + 8 * (int64_t)map->objects[number - 1].point_count);
    ml_lua_push_map_object(L, map, &map->objects[number - 1]);
    return 1;
}

static int objects_of(lua_State *L) {
    const ml_map *map = ml_native_map_at(L, 2).map;
    ml_slice which = ml_lua_to_slice(L, 1);
    bool all = !lua_toboolean(L, 1);
    ml_vm_charge(L, 2 * (int64_t)map->object_count);
    lua_newtable(L);
    for (int32_t i = 0, count = 0; (all || which.data) && i < map->object_count; i++) {
        const ml_map_object *object = &map->objects[i];
        if (!all && !ml_slice_is(which, ml_role_name(object->role)) &&
            !ml_slice_is(which, object->class_name))
            continue;
        lua_pushinteger(L, i + 1);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

static int object_named(lua_State *L) {
    const ml_map *map = ml_native_map_at(L, 2).map;
    ml_slice name = ml_lua_to_slice(L, 1);
    ml_vm_charge(L, map->object_count);
    for (int32_t i = 0; name.data && i < map->object_count; i++)
        if (ml_slice_is(name, map->objects[i].name)) return lua_pushinteger(L, i + 1), 1;
    return 0;
}

static void append_tile(lua_State *L, const ml_map *map, ml_tile tile) {
    ml_mesh_point point = {tile.x, tile.y};
    if (map->mesh && !ml_mesh_face_point(map->mesh, tile.x, &point)) return;
    ml_lua_push_point(L, point);
    lua_rawseti(L, -2, (int)lua_objlen(L, -2) + 1);
}

static int object_tiles(lua_State *L) {
    const ml_map *map = ml_native_map_at(L, 2).map;
    const ml_map_object *object =
        &map->objects[ml_lua_check_whole(L, 1, "index", 1, map->object_count) - 1];
    ml_vm_charge(L, 8 * object->tile_count);
    lua_newtable(L);
    for (const ml_span *span = object->spans; span < object->spans + object->span_count; span++)
        for (int32_t i = 0; i < span->length; i++)
            append_tile(L, map, (ml_tile){span->x + i, span->y});
    ml_lua_mark_list(L);
    return 1;
}

static int objects_at(lua_State *L) {
    const ml_map *map = ml_native_map_at(L, 3).map;
    const ml_map_object *objects[ML_MAP_MAX_OVERLAP];
    int count = map->object_count
                    ? ml_map_objects_at(map, ml_native_tile(map, ml_native_position(L, 1)), objects)
                    : 0;
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_pushinteger(L, objects[i] - map->objects + 1);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int distance(lua_State *L) {
    ml_geometry geometry = ml_txn_geometry(ml_native_worker(L)->txn, ml_lua_to_entity(L, 5));
    lua_pushnumber(L, ml_distance(geometry, ml_native_position(L, 1), ml_native_position(L, 3)));
    return 1;
}

static int ring(lua_State *L) {
    const ml_map *map = ml_native_map_at(L, 3).map;
    ml_layout layout = map->grid->layout;
    ml_tile centre = ml_native_tile(map, ml_native_position(L, 1));
    int32_t radius = (int32_t)ml_lua_check_whole(L, 4, "radius", 0, ML_GRID_MAX_SIDE),
            count = ml_layout_ring_size(layout, radius);
    ml_vm_charge(L, 8 * (int64_t)count);
    lua_createtable(L, count, 0);
    for (int32_t i = 0; i < count; i++) {
        ml_lua_push_tile(L, ml_layout_ring_tile(layout, centre, radius, i));
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

const luaL_Reg ml_native_maps[] = {
    {"maps", maps},
    {"map_object", map_object},
    {"objects_at", objects_at},
    {"objects_of", objects_of},
    {"object_named", object_named},
    {"distance", distance},
    {"ring", ring},
    {"object_tiles", object_tiles},
    {NULL, NULL},
};
