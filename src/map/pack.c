#include "map/pack.h"

#include "base/hash.h"
#include "map/index.h"
#include "map/mesh/build.h"
#include "map/mesh/quadtree.h"

/* Strings keep their NUL, and arrays their layout in memory. A checksum follows the whole. */

static void put_array(ml_buffer *out, const void *items, int64_t count, size_t each) {
    ml_buffer_sized(out, (ml_slice){items, (size_t)count * each});
}

static void *get_array(ml_reader *in, int32_t *count, size_t each) {
    ml_slice bytes = ml_read_sized(in);
    *count = (int32_t)(bytes.size / each);
    return ml_copy(bytes.size ? (const void *)bytes.data : "", bytes.size);
}

static void get_exactly(ml_reader *in, void *out, size_t size) {
    ml_slice bytes = ml_read_sized(in);
    in->failed |= bytes.size != size;
    if (!in->failed) memcpy(out, bytes.data, size);
}

static void put_text(ml_buffer *out, const char *text) {
    put_array(out, text, (int64_t)strlen(text) + 1, 1);
}

static const char *get_text(ml_reader *in) {
    ml_slice bytes = ml_read_sized(in);
    return bytes.size && !bytes.data[bytes.size - 1] ? (const char *)bytes.data : "";
}

static void put_object(ml_buffer *out, const ml_map_object *object) {
    put_text(out, object->name);
    put_text(out, object->class_name);
    put_text(out, object->layer);
    put_array(out, object->spans, object->span_count, sizeof *object->spans);
    put_array(out, object->points, object->point_count, sizeof *object->points);
    ml_buffer_byte(out, object->is_point);
    put_array(out, &object->position, 1, sizeof object->position);
    ml_buffer_varint(out, (uint64_t)object->property_count);
    for (int32_t i = 0; i < object->property_count; i++) {
        const ml_property *property = &object->properties[i];
        put_text(out, property->name);
        ml_buffer_byte(out, (uint8_t)property->type);
        put_text(out, property->text);
        put_array(out, &property->number, 1, sizeof property->number);
    }
}

static bool get_object(ml_reader *in, ml_map *map, ml_error *error) {
    ml_map_object object = {.name = get_text(in)};
    object.class_name = get_text(in);
    object.layer = get_text(in);
    ML_SCOPED ml_span *spans = get_array(in, &object.span_count, sizeof *spans);
    ML_SCOPED ml_tile *points = get_array(in, &object.point_count, sizeof *points);
    object.is_point = ml_read_byte(in);
    get_exactly(in, &object.position, sizeof object.position);
    ML_VEC(ml_property) properties = {0};
    for (uint64_t left = ml_read_varint(in); left && !in->failed; left--) {
        ml_property property = {.name = get_text(in)};
        property.type = (ml_property_type)ml_read_byte(in);
        property.text = get_text(in);
        get_exactly(in, &property.number, sizeof property.number);
        ML_PUSH(properties, property);
    }
    object.spans = spans;
    object.points = points;
    object.properties = properties.items;
    object.property_count = (int32_t)properties.count;
    bool ok = ml_map_add_object(map, &object, error);
    free(properties.items);
    return ok;
}

static void put_objects(ml_buffer *out, const ml_map *map) {
    ml_buffer_varint(out, (uint64_t)map->object_count);
    for (int32_t i = 0; i < map->object_count; i++) put_object(out, &map->objects[i]);
}

/* Frees the map if it fails. */
static ml_map *get_objects(ml_reader *in, ml_map *map, ml_error *error) {
    bool ok = true;
    for (uint64_t left = ml_read_varint(in); ok && left && !in->failed; left--)
        ok = get_object(in, map, error);
    if (ok && ml_map_build_index(map, error)) return map; /* its passages are open already */
    ml_map_free(map);
    return NULL;
}

static void put_grid(ml_buffer *out, const ml_map *map) {
    const ml_grid *grid = map->grid;
    put_array(out, &grid->layout, 1, sizeof grid->layout);
    put_array(out, &(ml_tile){grid->width, grid->height}, 1, sizeof(ml_tile));
    put_array(out, grid->tiles, (int64_t)grid->width * grid->height, 1);
    put_array(out, grid->terrains, 1, sizeof grid->terrains);
    ml_buffer_varint(out, (uint64_t)grid->terrain_count);
    put_array(out, &map->origin, 1, sizeof map->origin);
    ml_buffer_varint(out, (uint64_t)map->placed_tiles);
    ml_buffer_varint(out, map->index->terrain_names.count);
    for (size_t i = 0; i < map->index->terrain_names.count; i++)
        put_text(out, map->index->terrain_names.items[i]);
}

static ml_map *get_grid(ml_reader *in, ml_error *error) {
    ml_layout layout = {0};
    ml_tile size = {0};
    get_exactly(in, &layout, sizeof layout);
    get_exactly(in, &size, sizeof size);
    ml_grid *grid = ml_grid_new(layout, size.x, size.y, error);
    if (!grid) return NULL;
    ml_map *map = ml_map_new(grid);
    get_exactly(in, grid->tiles, (size_t)size.x * (size_t)size.y);
    get_exactly(in, grid->terrains, sizeof grid->terrains);
    uint64_t terrains = ml_read_varint(in);
    grid->terrain_count = (int)ML_MIN(terrains, ML_MAX_TERRAINS);
    get_exactly(in, &map->origin, sizeof map->origin);
    map->placed_tiles = (int64_t)ml_read_varint(in);
    for (uint64_t left = ml_read_varint(in); left && !in->failed; left--)
        ml_map_declare_terrain(map, get_text(in));
    return map;
}

static void put_mesh(ml_buffer *out, const ml_mesh *mesh) {
    const double measures[] = {mesh->min.x, mesh->min.y, mesh->max.x,
                               mesh->max.y, mesh->area,  mesh->epsilon};
    put_array(out, measures, 1, sizeof measures);
    put_array(out, mesh->vertices, mesh->vertex_count, sizeof *mesh->vertices);
    put_array(out, mesh->edges, mesh->triangle_count, 3 * sizeof *mesh->edges);
    put_array(out, mesh->islands, mesh->triangle_count, sizeof *mesh->islands);
    ml_buffer_varint(out, (uint64_t)mesh->island_count);
    put_array(out, mesh->faces, mesh->triangle_count, sizeof *mesh->faces);
    put_array(out, mesh->areas, mesh->face_count, sizeof *mesh->areas);
    put_array(out, mesh->materials, mesh->face_count, sizeof *mesh->materials);
    put_array(out, mesh->material_names, mesh->material_count, sizeof *mesh->material_names);
    put_array(out, mesh->links, mesh->link_count, sizeof *mesh->links);
    put_array(out, mesh->terrains, 1, sizeof mesh->terrains);
    ml_buffer_varint(out, (uint64_t)mesh->terrain_count);
}

static ml_map *get_mesh(ml_reader *in) {
    double measures[6] = {0};
    get_exactly(in, measures, sizeof measures);
    ml_mesh *mesh = ML_NEW(ml_mesh);
    *mesh = (ml_mesh){.min = {measures[0], measures[1]},
                      .max = {measures[2], measures[3]},
                      .area = measures[4],
                      .epsilon = measures[5],
                      .source.format = "arrays"};
    mesh->vertices = get_array(in, &mesh->vertex_count, sizeof *mesh->vertices);
    mesh->edges = get_array(in, &mesh->triangle_count, 3 * sizeof *mesh->edges);
    mesh->islands = get_array(in, &mesh->triangle_count, sizeof *mesh->islands);
    mesh->island_count = (int32_t)ml_read_varint(in);
    mesh->faces = get_array(in, &mesh->triangle_count, sizeof *mesh->faces);
    mesh->areas = get_array(in, &mesh->face_count, sizeof *mesh->areas);
    mesh->materials = get_array(in, &mesh->face_count, sizeof *mesh->materials);
    mesh->material_names = get_array(in, &mesh->material_count, sizeof *mesh->material_names);
    mesh->links = get_array(in, &mesh->link_count, sizeof *mesh->links);
    get_exactly(in, mesh->terrains, sizeof mesh->terrains);
    mesh->terrain_count = (int)ml_read_varint(in);
    ml_mesh_index_faces(mesh);
    mesh->quadtree = ml_quadtree_new(mesh);
    return ml_map_of_mesh(mesh);
}

void ml_map_pack(const ml_map *map, ml_buffer *out) {
    size_t start = out->size;
    ml_buffer_byte(out, map->mesh != NULL);
    if (map->mesh)
        put_mesh(out, map->mesh);
    else
        put_grid(out, map);
    put_objects(out, map);
    put_text(out, map->format);
    put_text(out, map->orientation);
    ml_buffer_u64(out, ml_map_fingerprint(map));
    ml_buffer_u64(out, ml_hash_bytes(out->data + start, out->size - start));
}

ml_map *ml_map_unpack(ml_slice bytes, ml_error *error) {
    ml_reader whole = ml_reader_of(bytes);
    ml_slice body = ml_read_bytes(&whole, ML_MAX(bytes.size, 9) - 8);
    if (whole.failed || ml_read_u64(&whole) != ml_hash_bytes(body.data, body.size))
        return ML_FAIL_NULL(error, "the packed map is damaged");
    ml_reader in = ml_reader_of(body);
    ml_map *map = ml_read_byte(&in) ? get_mesh(&in) : get_grid(&in, error);
    if (map) map = get_objects(&in, map, error);
    if (!map) return NULL;
    map->format = ml_map_keep_text(map, get_text(&in));
    map->orientation = ml_map_keep_text(map, get_text(&in));
    if (!in.failed && ml_read_u64(&in) == ml_map_fingerprint(map)) return map;
    ml_map_free(map);
    return ML_FAIL_NULL(error,
                        "the map was packed by another kind of machine or version of Marchland");
}
