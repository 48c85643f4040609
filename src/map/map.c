#include "base/hash.h"
#include "base/suggest.h"
#include "map/index.h"
#include "map/terrains.h"

ml_map *ml_map_new(ml_grid *grid) {
    ml_map *map = ML_NEW(ml_map);
    map->grid = grid;
    map->format = "rows";
    map->orientation = grid->layout.shape == ML_SHAPE_HEX        ? "hexagonal"
                       : grid->layout.stagger == ML_STAGGER_NONE ? "orthogonal"
                                                                 : "staggered";
    map->placed_tiles = (int64_t)grid->width * grid->height;
    map->index = ML_NEW(struct ml_map_index);
    return map;
}

ml_map *ml_map_of_mesh(ml_mesh *mesh) {
    ml_map *map = ML_NEW(ml_map);
    *map = (ml_map){.mesh = mesh, .format = mesh->source.format, .orientation = "navmesh"};
    map->index = ML_NEW(struct ml_map_index);
    return map;
}

void ml_map_free(ml_map *map) {
    if (!map) return;
    struct ml_map_index *index = map->index;
    for (size_t i = 0; i < index->owned.count; i++) free(index->owned.items[i]);
    free(index->owned.items);
    free(index->terrain_names.items);
    free(index->files.items);
    free(index->places.items);
    free(index->covers);
    free(index->row_starts);
    free(index);
    free(map->objects);
    ml_grid_free(map->grid);
    ml_mesh_free(map->mesh);
    free(map);
}

void *ml_map_keep(ml_map *map, const void *bytes, size_t size) {
    void *copy = ml_copy(bytes, size);
    ML_PUSH(map->index->owned, copy);
    map->index->owned_bytes += size;
    return copy;
}

const char *ml_map_keep_text(ml_map *map, const char *text) {
    return text && *text ? ml_map_keep(map, text, strlen(text)) : "";
}

void ml_map_declare_terrain(ml_map *map, const char *name) {
    ML_PUSH(map->index->terrain_names, ml_map_keep_text(map, name));
}

static bool add_terrain(ml_terrain *terrains, int *count, const char *name, double cost,
                        uint8_t *index, ml_error *error) {
    if (strlen(name) >= sizeof terrains->name)
        return ml_fail(error, "the terrain name \"%.80s\" is longer than %zu bytes", name,
                       sizeof terrains->name - 1);
    int added = ml_terrains_add(terrains, count, name, cost);
    if (added < 0)
        return ml_fail(error, "the map has more than %d terrains (pairs of a name and a cost)",
                       ML_MAX_TERRAINS - 1);
    *index = (uint8_t)added;
    return true;
}

bool ml_map_add_terrain(ml_grid *grid, const char *name, double cost, uint8_t *index,
                        ml_error *error) {
    return add_terrain(grid->terrains, &grid->terrain_count, name, cost, index, error);
}

bool ml_map_intern_terrain(ml_map *map, const char *name, double cost, uint8_t *index,
                           ml_error *error) {
    int *count = map->grid ? &map->grid->terrain_count : &map->mesh->terrain_count;
    return add_terrain(ml_map_terrains(map), count, name, cost, index, error);
}

static int32_t find_material(const ml_map *map, const char *name) {
    return map->mesh ? ml_mesh_find_material(map->mesh, name) : ML_MESH_NONE;
}

static bool under_passage(const ml_map *map, int32_t face) {
    const ml_map_object *objects[ML_MAP_MAX_OVERLAP];
    for (int i = ml_map_objects_at(map, (ml_tile){face, 0}, objects); i-- > 0;)
        if (ml_map_is_passage(objects[i])) return true;
    return false;
}

bool ml_map_define_terrain(ml_map *map, const char *name, double cost, ml_error *error) {
    ml_terrain *terrains = ml_map_terrains(map);
    if (!*name || !strcmp(name, terrains[ML_TERRAIN_VOID].name))
        return ml_fail(error, "a terrain cannot be called \"%s\"", name);
    if (!ml_map_check_cost(name, cost, error)) return false;
    for (int i = ML_TERRAIN_VOID + 1; i < ml_map_terrain_count(map); i++)
        if (!strcmp(terrains[i].name, name)) terrains[i].cost = cost;
    uint8_t index = ML_TERRAIN_VOID;
    if (!ml_map_intern_terrain(map, name, cost, &index, error)) return false;
    ml_mesh *mesh = map->mesh;
    int32_t material = find_material(map, name);
    for (int32_t face = 0; material != ML_MESH_NONE && face < mesh->face_count; face++)
        if (mesh->materials[face] == material && mesh->areas[face] == ML_MESH_GROUND &&
            (cost > 0 || !under_passage(map, face)))
            mesh->areas[face] = index;
    return true;
}

static bool check_terrain_name(const ml_map *map, const char *name, ml_error *error) {
    size_t count = 0, declared = map->index->terrain_names.count;
    ML_SCOPED const char **names = ml_alloc(ML_MAX_TERRAINS + declared, sizeof *names);
    for (int i = ML_TERRAIN_VOID + 1; i < ml_map_terrain_count(map); i++)
        names[count++] = ml_map_terrains(map)[i].name;
    for (size_t i = 0; i < declared; i++) names[count++] = map->index->terrain_names.items[i];
    for (size_t i = 0; i < count; i++)
        if (!strcmp(names[i], name)) return true;
    if (find_material(map, name) != ML_MESH_NONE)
        return ml_fail(
            error, "\"%s\" is not a terrain of this map until `terrains` gives it a cost", name);
    return ml_fail(error, "\"%s\" is not a terrain of this map.%s", name,
                   ml_suggest(name, names, count).text);
}

bool ml_map_class_costs(const ml_map *map, const ml_terrain *changes, int change_count,
                        double costs[ML_MAX_TERRAINS], ml_error *error) {
    const ml_terrain *terrains = ml_map_terrains(map);
    for (int i = 0; i < ML_MAX_TERRAINS; i++) costs[i] = terrains[i].cost;
    for (int c = 0; c < change_count; c++) {
        const ml_terrain *change = &changes[c];
        if (!check_terrain_name(map, change->name, error)) return false;
        if (!ml_map_check_cost(change->name, change->cost, error)) return false;
        for (int i = ML_TERRAIN_VOID + 1; i < ml_map_terrain_count(map); i++)
            if (!strcmp(terrains[i].name, change->name)) costs[i] = change->cost;
    }
    return true;
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    return ml_hash_pair(hash, ml_hash_bytes(text, strlen(text)));
}

static uint64_t hash_number(uint64_t hash, double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return ml_hash_pair(hash, bits);
}

static uint64_t hash_position(uint64_t hash, int32_t x, int32_t y) {
    return ml_hash_pair(hash, (uint64_t)(uint32_t)x << 32 | (uint32_t)y);
}

/* By runs of one terrain, and by what a terrain is rather than by its index. */
static uint64_t hash_grid(const ml_grid *grid) {
    uint64_t terrains[ML_MAX_TERRAINS];
    for (int i = 0; i < ML_MAX_TERRAINS; i++)
        terrains[i] = hash_number(hash_text(0, grid->terrains[i].name), grid->terrains[i].cost);
    uint64_t hash = hash_position(ml_hash_pair(grid->layout.shape, grid->layout.stagger),
                                  grid->width, grid->height);
    size_t count = (size_t)grid->width * (size_t)grid->height;
    for (size_t i = 0; i < count; i++)
        if (!i || grid->tiles[i] != grid->tiles[i - 1])
            hash += ml_mix(terrains[grid->tiles[i]] + i * ML_GOLDEN);
    return hash;
}

static uint64_t hash_point(uint64_t hash, ml_mesh_point point) {
    return hash_number(hash_number(hash, point.x), point.y);
}

/* Plain ground adds nothing, so the worlds that release 0.1.0 stored still know their meshes. */
static uint64_t hash_mesh(const ml_mesh *mesh) {
    uint64_t hash = 0;
    for (int32_t i = 0; i < 3 * mesh->triangle_count; i++) {
        hash = hash_point(hash, mesh->vertices[mesh->edges[i].vertex].at);
        hash = ml_hash_pair(hash, (uint64_t)mesh->edges[i].twin);
    }
    for (int32_t face = 0; face < mesh->face_count; face++) {
        const ml_terrain *terrain = &mesh->terrains[mesh->areas[face]];
        if (mesh->areas[face] != ML_MESH_GROUND || terrain->cost != 1)
            hash =
                hash_number(hash_text(hash_position(hash, face, 0), terrain->name), terrain->cost);
    }
    for (int32_t i = 0; i < mesh->link_count; i++) {
        const ml_mesh_link *link = &mesh->links[i];
        hash =
            hash_point(hash_point(ml_hash_pair(hash, link->two_way), link->ends[0]), link->ends[1]);
    }
    return hash;
}

static uint64_t hash_object(uint64_t hash, const ml_map_object *object, ml_object_place place) {
    hash = hash_text(hash_text(ml_hash_pair(hash, object->role), object->name), object->class_name);
    hash = hash_text(hash, object->level);
    for (int32_t i = 0; i < object->span_count; i++) {
        ml_span span = object->spans[i];
        hash = ml_hash_pair(hash_position(hash, span.x, span.y), (uint64_t)span.length);
    }
    for (int32_t i = 0; i < object->point_count; i++)
        hash = hash_position(hash, object->points[i].x, object->points[i].y);
    if (place.is_point) hash = hash_point(hash, place.position);
    uint64_t properties = 0; /* summed, since their order means nothing */
    for (int32_t i = 0; i < object->property_count; i++) {
        const ml_property *property = &object->properties[i];
        properties +=
            hash_number(hash_text(hash_text(0, property->name), property->text), property->number);
    }
    return ml_hash_pair(hash, properties);
}

static uint64_t hash_objects(uint64_t hash, const ml_map *map) {
    for (int32_t i = 0; i < map->object_count; i++)
        hash = hash_object(hash, &map->objects[i], map->index->places.items[i]);
    return hash;
}

uint64_t ml_map_object_hash(const ml_map_object *object, ml_object_place place) {
    return hash_object(0, object, place);
}

uint64_t ml_map_objects_hash(const ml_map *map) { return hash_objects(0, map); }

uint64_t ml_map_fingerprint(const ml_map *map) {
    return hash_objects(map->mesh ? hash_mesh(map->mesh) : hash_grid(map->grid), map);
}
