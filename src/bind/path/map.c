/* Looking at a map, of tiles or a navmesh. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/suggest.h"
#include "bind/path/parts.h"
#include "marchland/map_render.h"

#define CLASS "marchland.Map"

const ml_map *ml_lua_check_map(lua_State *L, int index) {
    return *(ml_map **)luaL_checkudata(L, index, CLASS);
}

const ml_map *ml_lua_check_mesh(lua_State *L, int index) {
    return *(ml_map **)luaL_checkudata(L, index, ML_MESH_CLASS);
}

const ml_map *ml_lua_check_any_map(lua_State *L, int index) {
    ml_map **mesh = luaL_testudata(L, index, ML_MESH_CLASS);
    return mesh ? *mesh : ml_lua_check_map(L, index);
}

static int map_gc(lua_State *L) {
    ml_map_free((ml_map *)ml_lua_check_any_map(L, 1));
    return 0;
}

const ml_map_object *ml_lua_check_map_object(lua_State *L, const ml_map *map, int index) {
    int place = ml_lua_option(L, index, "index");
    if (place)
        return &map->objects[ml_lua_check_whole(L, place, "index", 1, map->object_count) - 1];
    const char *name = ml_lua_check_text(L, index, "object");
    const ml_map_object *object = ml_map_find(map, name);
    if (object) return object;
    const char **names = ml_lua_scratch(L, (size_t)map->object_count, sizeof *names);
    size_t count = 0;
    for (int32_t i = 0; i < map->object_count; i++)
        if (*map->objects[i].name) names[count++] = map->objects[i].name;
    luaL_error(L, "the map has no object \"%s\".%s", name, ml_suggest(name, names, count).text);
    return NULL;
}

ml_terrain ml_lua_check_terrain(lua_State *L, const char *name, int cost) {
    ml_terrain terrain = {.cost = 0};
    if (strlen(name) >= sizeof terrain.name) luaL_error(L, "the name \"%s\" is too long", name);
    memcpy(terrain.name, name, strlen(name) + 1);
    if (!lua_isboolean(L, cost) || lua_toboolean(L, cost))
        terrain.cost = ml_lua_check_number(L, cost, name, 0, ML_MAP_MAX_COST);
    return terrain;
}

ml_terrain *ml_lua_check_terrains(lua_State *L, int index, const char *name, int *count) {
    if (!lua_istable(L, index)) luaL_error(L, "'%s' must be a table of costs by terrain", name);
    ml_terrain *terrains = ml_lua_scratch(L, ML_MAX_TERRAINS, sizeof *terrains);
    int key = lua_gettop(L) + 1;
    *count = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_settop(L, key)) {
        if (*count == ML_MAX_TERRAINS)
            luaL_error(L, "'%s' names more than %d terrains", name, ML_MAX_TERRAINS);
        const char *terrain = ml_lua_check_text(L, key, "a terrain's name");
        terrains[(*count)++] = ml_lua_check_terrain(L, terrain, key + 1);
    }
    return terrains;
}

void ml_lua_check_costs(lua_State *L, const ml_map *map, int index, double costs[ML_MAX_TERRAINS]) {
    int count;
    const ml_terrain *changes = ml_lua_check_terrains(L, index, "costs", &count);
    ml_error error;
    if (!ml_map_class_costs(map, changes, count, costs, &error)) luaL_error(L, "%s", error.message);
}

ml_tile ml_lua_check_place(lua_State *L, const ml_map *map, int index) {
    if (map->grid) return ml_lua_check_tile(L, index, "tile");
    return (ml_tile){ml_mesh_face_at(map->mesh, ml_lua_check_point(L, index, "point"), 0), 0};
}

uint8_t ml_lua_check_terrain_name(lua_State *L, const ml_map *map, int index) {
    ml_terrain wanted = {.cost = 0};
    snprintf(wanted.name, sizeof wanted.name, "%s", ml_lua_check_text(L, index, "terrain"));
    for (int i = ML_TERRAIN_VOID + 1; i < ml_map_terrain_count(map); i++)
        if (!strcmp(ml_map_terrains(map)[i].name, wanted.name)) return (uint8_t)i;
    double costs[ML_MAX_TERRAINS];
    ml_error error;
    if (ml_map_class_costs(map, &wanted, 1, costs, &error)) /* only a tileset has it */
        ml_fail(&error, "\"%s\" is on no tile of this map, so give it a cost in `terrains`",
                wanted.name);
    luaL_error(L, "%s", error.message);
    return ML_TERRAIN_VOID;
}

ml_lua_gate ml_lua_check_gate(lua_State *L, const ml_map *map, int index) {
    ml_lua_gate gate = {ml_lua_check_map_object(L, map, index), true, 0};
    if (!ml_map_is_passage(gate.passage))
        luaL_error(L, "\"%s\" is not a gate or a dock", gate.passage->name);
    if (lua_type(L, index + 1) == LUA_TNUMBER)
        gate.team = (uint64_t)ml_lua_check_whole(L, index + 1, "state", 0, ML_LUA_MAX_ID);
    else
        gate.closed = ml_lua_check_name(L, index + 1, "state", ML_LUA_NAMES("open", "closed"));
    return gate;
}

void ml_lua_set_crossings(lua_State *L, int route, const ml_crossing *crossings, int32_t count) {
    for (int gates = 0; gates < 2; gates++) {
        lua_newtable(L);
        ml_lua_mark_list(L);
        for (int32_t i = 0, listed = 0; i < count; i++) {
            if (ml_map_is_passage(crossings[i].object) != gates) continue;
            lua_pushstring(L, crossings[i].object->name);
            lua_rawseti(L, -2, ++listed);
        }
        lua_setfield(L, route, gates ? "gates" : "regions");
    }
}

int ml_lua_push_terrain(lua_State *L, const ml_map *map, uint8_t terrain, double cost) {
    if (terrain == ML_TERRAIN_VOID) return lua_pushnil(L), 1;
    lua_pushstring(L, ml_map_terrains(map)[terrain].name);
    if (cost == 0) return 1;
    lua_pushnumber(L, cost);
    return 2;
}

static void describe_terrains(lua_State *L, const ml_map *map) {
    int64_t counts[ML_MAX_TERRAINS] = {0}, blocked = 0;
    int64_t area = (int64_t)ml_map_tile_count(map);
    const uint8_t *tiles = ml_map_tiles(map);
    for (int64_t i = 0; i < area; i++) counts[tiles[i]]++;
    lua_newtable(L);
    ml_lua_mark_list(L);
    for (int i = ML_TERRAIN_VOID + 1, listed = 0; i < ml_map_terrain_count(map); i++) {
        if (!counts[i]) continue;
        const ml_terrain *terrain = &ml_map_terrains(map)[i];
        lua_newtable(L);
        ml_lua_set_text(L, "name", terrain->name);
        ml_lua_set_flag(L, "blocked", terrain->cost == 0);
        if (terrain->cost > 0) ml_lua_set_number(L, "cost", terrain->cost);
        ml_lua_set_number(L, map->grid ? "tiles" : "faces", (double)counts[i]);
        lua_rawseti(L, -2, ++listed);
        blocked += terrain->cost == 0 ? counts[i] : 0;
    }
    lua_setfield(L, -2, "terrains");
    if (!map->grid) return;
    ml_lua_set_number(L, "passable_tiles", (double)(area - blocked - counts[ML_TERRAIN_VOID]));
    ml_lua_set_number(L, "blocked_tiles", (double)blocked);
    ml_lua_set_number(L, "void_tiles", (double)counts[ML_TERRAIN_VOID]);
}

static int map_info(lua_State *L) {
    const ml_map *map = ml_lua_check_map(L, 1);
    lua_newtable(L);
    ml_lua_set_text(L, "format", map->format);
    ml_lua_set_text(L, "orientation", map->orientation);
    ml_lua_describe_layout(L, map->grid->layout);
    ml_lua_set_number(L, "width", map->grid->width);
    ml_lua_set_number(L, "height", map->grid->height);
    ml_lua_push_tile(L, map->origin);
    lua_setfield(L, -2, "origin");
    ml_lua_set_number(L, "tiles", (double)map->placed_tiles);
    describe_terrains(L, map);
    return 1;
}

static int map_size(lua_State *L) {
    const ml_grid *grid = ml_lua_check_map(L, 1)->grid;
    lua_pushinteger(L, grid->width);
    lua_pushinteger(L, grid->height);
    return 2;
}

static int map_origin(lua_State *L) {
    ml_lua_push_tile(L, ml_lua_check_map(L, 1)->origin);
    return 1;
}

static int map_layout(lua_State *L) {
    ml_lua_push_layout(L, ml_lua_check_map(L, 1)->grid->layout);
    return 1;
}

static int map_fingerprint(lua_State *L) {
    char text[17];
    snprintf(text, sizeof text, "%016" PRIx64, ml_map_fingerprint(ml_lua_check_any_map(L, 1)));
    lua_pushstring(L, text);
    return 1;
}

static int map_terrain(lua_State *L) {
    const ml_map *map = ml_lua_check_any_map(L, 1);
    ml_tile tile = ml_lua_check_place(L, map, 2);
    uint8_t terrain =
        ml_map_contains(map, tile)
            ? ml_map_tiles(map)[(size_t)tile.y * (size_t)ml_map_width(map) + (size_t)tile.x]
            : ML_TERRAIN_VOID;
    return ml_lua_push_terrain(L, map, terrain, ml_map_terrains(map)[terrain].cost);
}

static int map_objects(lua_State *L) {
    const ml_map *map = ml_lua_check_any_map(L, 1);
    const char *kind = lua_isnoneornil(L, 2) ? NULL : ml_lua_check_text(L, 2, "kind");
    lua_newtable(L);
    ml_lua_mark_list(L);
    for (int32_t i = 0, listed = 0; i < map->object_count; i++) {
        const ml_map_object *object = &map->objects[i];
        if (kind && strcmp(kind, object->class_name) != 0 && strcmp(kind, object->level) != 0 &&
            strcmp(kind, ml_role_name(object->role)) != 0)
            continue;
        ml_lua_push_map_object(L, map, object);
        lua_rawseti(L, -2, ++listed);
    }
    return 1;
}

static int map_object(lua_State *L) {
    const ml_map *map = ml_lua_check_any_map(L, 1);
    ml_lua_push_map_object(L, map, ml_lua_check_map_object(L, map, 2));
    return 1;
}

static int map_tiles_of(lua_State *L) {
    const ml_map *map = ml_lua_check_any_map(L, 1);
    const ml_map_object *object = ml_lua_check_map_object(L, map, 2);
    lua_newtable(L);
    for (int32_t i = 0, listed = 0; i < object->span_count; i++)
        for (int32_t x = 0; x < object->spans[i].length; x++) {
            ml_mesh_point at = {object->spans[i].x + x, object->spans[i].y};
            if (map->mesh && !ml_mesh_face_point(map->mesh, object->spans[i].x + x, &at)) continue;
            ml_lua_push_point(L, at);
            lua_rawseti(L, -2, ++listed);
        }
    return 1;
}

static int map_objects_at(lua_State *L) {
    const ml_map *map = ml_lua_check_any_map(L, 1);
    const ml_map_object *found[ML_MAP_MAX_OVERLAP];
    int count = ml_map_objects_at(map, ml_lua_check_place(L, map, 2), found);
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        ml_lua_push_map_object(L, map, found[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static ml_tile_list tiles_option(lua_State *L, const char *key) {
    ml_tile_list list = {0};
    int index = ml_lua_option(L, 3, key);
    if (index) list.tiles = ml_lua_check_tiles(L, index, key, &list.count);
    return list;
}

static int map_render(lua_State *L) {
    lua_settop(L, 3);
    const ml_map *map = ml_lua_check_map(L, 1);
    const char *file = ml_lua_check_text(L, 2, "file");
    ml_render_options options = {0};
    ML_READ_OPTIONS(L, 3, ML_OPTION("scale", options.scale, .high = 1e12), {.key = "view"},
                    {.key = "route"}, {.key = "searched"}, {.key = "blockers"});
    options.route = tiles_option(L, "route");
    options.searched = tiles_option(L, "searched");
    options.blockers = tiles_option(L, "blockers");
    int view = ml_lua_option(L, 3, "view");
    if (view) {
        ML_READ_OPTIONS(L, view, {.key = "x"}, {.key = "y"}, ML_OPTION("width", options.width),
                        ML_OPTION("height", options.height));
        options.corner = ml_lua_check_tile(L, view, "view");
    }
    ml_error error;
    return ml_lua_outcome(L, ml_map_render(map, &options, file, &error), &error);
}

static void describe_materials(lua_State *L, const ml_mesh *mesh) {
    int32_t *counts = ml_lua_scratch(L, (size_t)mesh->material_count + 1, sizeof *counts);
    memset(counts, 0, (size_t)mesh->material_count * sizeof *counts);
    for (int32_t face = 0; face < mesh->face_count; face++)
        if (mesh->materials[face] != ML_MESH_NONE) counts[mesh->materials[face]]++;
    lua_newtable(L);
    ml_lua_mark_list(L);
    for (int32_t i = 0, listed = 0; i < mesh->material_count; i++) {
        if (!counts[i]) continue;
        lua_newtable(L);
        ml_lua_set_text(L, "name", mesh->material_names[i].name);
        ml_lua_set_number(L, "faces", counts[i]);
        lua_rawseti(L, -2, ++listed);
    }
    lua_setfield(L, -3, "materials");
    lua_pop(L, 1);
}

static int mesh_info(lua_State *L) {
    const ml_map *map = ml_lua_check_mesh(L, 1);
    const ml_mesh *mesh = map->mesh;
    lua_newtable(L);
    ml_lua_set_text(L, "format", map->format);
    ml_lua_set_text(L, "orientation", map->orientation);
    ml_lua_set_number(L, "vertices", mesh->source.vertices);
    ml_lua_set_number(L, "faces", mesh->source.faces);
    ml_lua_set_number(L, "welded", mesh->source.welded);
    ml_lua_set_number(L, "t_junctions", mesh->source.t_junctions);
    ml_lua_set_number(L, "pieces", mesh->source.pieces);
    ml_lua_set_number(L, "welded_pieces", mesh->source.welded_pieces);
    ml_lua_set_number(L, "triangles", mesh->triangle_count);
    ml_lua_set_number(L, "islands", mesh->island_count);
    ml_lua_set_number(L, "area", mesh->area);
    ml_lua_set_number(L, "links", mesh->link_count);
    ml_lua_set_number(L, "loose_links", mesh->source.loose_links);
    describe_terrains(L, map);
    describe_materials(L, mesh);
    ml_lua_push_point(L, mesh->min);
    lua_setfield(L, -2, "min");
    ml_lua_push_point(L, mesh->max);
    lua_setfield(L, -2, "max");
    return 1;
}

static int push_spot(lua_State *L, const ml_mesh *mesh, int32_t triangle, ml_mesh_point point) {
    if (triangle == ML_MESH_NONE) return lua_pushnil(L), 1;
    ml_lua_push_point(L, point);
    ml_lua_set_number(L, "height", ml_mesh_height(mesh, triangle, point));
    ml_lua_set_number(L, "island", mesh->islands[triangle] + 1);
    return 1;
}

static int mesh_locate(lua_State *L) {
    const ml_mesh *mesh = ml_lua_check_mesh(L, 1)->mesh;
    ml_mesh_point point = ml_lua_check_point(L, 2, "point");
    return push_spot(L, mesh, ml_mesh_locate(mesh, point), point);
}

static int mesh_nearest(lua_State *L) {
    const ml_mesh *mesh = ml_lua_check_mesh(L, 1)->mesh;
    ml_mesh_point point = ml_lua_check_point(L, 2, "point"), nearest;
    lua_settop(L, 3);
    double radius = INFINITY;
    ML_READ_OPTIONS(L, 3, ML_OPTION("radius", radius, .high = INFINITY), {.key = "island"});
    int given = ml_lua_option(L, 3, "island");
    int64_t island = given ? ml_lua_check_whole(L, given, "island", 1, mesh->island_count) : 0;
    int32_t triangle = ml_mesh_nearest(mesh, point, radius, (int32_t)island - 1, &nearest);
    return push_spot(L, mesh, triangle, nearest);
}

void ml_lua_account_map(lua_State *L, const ml_map *map) {
    int kilobytes = map->mesh ? map->mesh->triangle_count / 4
                              : 32 + map->grid->width * map->grid->height / 1024;
    lua_gc(L, LUA_GCSTEP, kilobytes);
}

void ml_lua_push_map(lua_State *L, ml_map *map) {
    static const luaL_Reg methods[] = {
        {"__gc", map_gc},
        {"info", map_info},
        {"size", map_size},
        {"origin", map_origin},
        {"layout", map_layout},
        {"fingerprint", map_fingerprint},
        {"terrain", map_terrain},
        {"objects", map_objects},
        {"object", map_object},
        {"objects_at", map_objects_at},
        {"tiles_of", map_tiles_of},
        {"render", map_render},
        {NULL, NULL},
    };
    static const luaL_Reg mesh_methods[] = {
        {"__gc", map_gc},
        {"info", mesh_info},
        {"fingerprint", map_fingerprint},
        {"locate", mesh_locate},
        {"nearest", mesh_nearest},
        {"terrain", map_terrain},
        {"objects", map_objects},
        {"object", map_object},
        {"objects_at", map_objects_at},
        {"tiles_of", map_tiles_of},
        {NULL, NULL},
    };
    *(ml_map **)ml_lua_new_object(L, sizeof(void *), map->mesh ? ML_MESH_CLASS : CLASS,
                                  map->mesh ? mesh_methods : methods) = map;
    ml_lua_account_map(L, map);
}
