#include "view/map_description.h"

#include "base/builder.h"
#include "base/idmap.h"
#include "base/json.h"

static void put_grid(const ml_map *map, ml_builder *out) {
    static const char *const shapes[] = {"hex", "square4", "square8"};
    static const char *const staggers[] = {"none", "odd_rows", "even_rows", "odd_columns",
                                           "even_columns"};
    const ml_grid *grid = map->grid;
    ml_put_text(out, "shape", shapes[grid->layout.shape]);
    ml_put_text(out, "stagger", staggers[grid->layout.stagger]);
    if (map->orientation) ml_put_text(out, "orientation", map->orientation);
    ml_put_number(out, "width", grid->width);
    ml_put_number(out, "height", grid->height);
}

static void encode_point(ml_buffer *out, ml_mesh_point point) {
    ml_encode_number(out, point.x);
    ml_encode_number(out, point.y);
}

static void put_point(ml_builder *out, const char *key, ml_mesh_point point) {
    ml_encode_list(ml_builder_key(out, key), 2);
    encode_point(out->out, point);
}

/* Released clients take a width and height to mean that they have fetched the tiles. */
static void put_mesh(const ml_mesh *mesh, ml_builder *out) {
    ml_put_text(out, "shape", "mesh");
    put_point(out, "min", mesh->min);
    put_point(out, "max", mesh->max);
    ml_encode_list(ml_builder_key(out, "vertices"), (size_t)mesh->vertex_count * 2);
    for (int32_t i = 0; i < mesh->vertex_count; i++) encode_point(out->out, mesh->vertices[i].at);
    ml_encode_list(ml_builder_key(out, "triangles"), (size_t)mesh->triangle_count * 3);
    for (int32_t i = 0; i < mesh->triangle_count * 3; i++)
        ml_encode_number(out->out, mesh->edges[i].vertex);
    ml_encode_list(ml_builder_key(out, "faces"), (size_t)mesh->triangle_count);
    for (int32_t i = 0; i < mesh->triangle_count; i++) ml_encode_number(out->out, mesh->faces[i]);
    ml_put_number(out, "face_count", mesh->face_count);
    ml_encode_list(ml_builder_key(out, "links"), (size_t)mesh->link_count);
    for (int32_t i = 0; i < mesh->link_count; i++) {
        ml_builder link = ml_build_unsorted_map(out->out);
        put_point(&link, "from", mesh->links[i].ends[0]);
        put_point(&link, "to", mesh->links[i].ends[1]);
        ml_put_bool(&link, "two_way", mesh->links[i].two_way);
        ml_builder_end(&link);
    }
}

static ml_builder begin_with_layout(const ml_map *map, ml_buffer *out) {
    ml_builder document = ml_build_unsorted_map(out);
    if (map->grid)
        put_grid(map, &document);
    else
        put_mesh(map->mesh, &document);
    return document;
}

static void encode_terrains(const ml_map *map, ml_buffer *out) {
    ml_encode_list(out, (size_t)ml_map_terrain_count(map));
    for (int i = 0; i < ml_map_terrain_count(map); i++) {
        ml_builder terrain = ml_build_unsorted_map(out);
        ml_put_text(&terrain, "name", ml_map_terrains(map)[i].name);
        ml_put_number(&terrain, "cost", ml_map_terrains(map)[i].cost);
        ml_builder_end(&terrain);
    }
}

static bool is_shown(const ml_map_object *object) {
    return object->tile_count && (object->role == ML_ROLE_REGION || ml_map_is_passage(object));
}

static void encode_object(const ml_map *map, const ml_map_object *object, ml_buffer *out) {
    ml_builder entry = ml_build_unsorted_map(out);
    ml_put_text(&entry, "name", object->name);
    ml_put_text(&entry, "role", ml_role_name(object->role));
    if (object->role == ML_ROLE_REGION && object->level)
        ml_put_text(&entry, "level", object->level);
    ml_mesh_point at = ml_map_object_position(map, object);
    ml_put_number(&entry, "x", at.x);
    ml_put_number(&entry, "y", at.y);
    ml_encode_list(ml_builder_key(&entry, "spans"), (size_t)object->span_count * 3);
    for (int32_t i = 0; i < object->span_count; i++) {
        ml_encode_number(out, object->spans[i].x);
        ml_encode_number(out, object->spans[i].y);
        ml_encode_number(out, object->spans[i].length);
    }
    ml_builder_end(&entry);
}

void ml_map_describe(const ml_map *map, ml_buffer *out) {
    ML_SCOPED_BUFFER(encoded);
    ml_builder document = begin_with_layout(map, &encoded);
    encode_terrains(map, ml_builder_key(&document, "terrains"));
    ml_builder objects = ml_build_list(ml_builder_key(&document, "objects"));
    for (int32_t i = 0; i < map->object_count; i++)
        if (is_shown(&map->objects[i]))
            encode_object(map, &map->objects[i], ml_builder_item(&objects));
    ml_builder_end(&objects);
    ml_builder_end(&document);
    ml_json_value(out, ml_buffer_slice(&encoded));
}

bool ml_maps_share_layout(const ml_map *before, const ml_map *after) {
    ML_SCOPED_BUFFER(old);
    ML_SCOPED_BUFFER(fresh);
    begin_with_layout(before, &old);
    begin_with_layout(after, &fresh);
    return ml_slice_equal(ml_buffer_slice(&old), ml_buffer_slice(&fresh));
}

/* Leaves the encoded object in `bytes`. */
static uint64_t object_key(const ml_map *map, const ml_map_object *object, ml_buffer *bytes) {
    bytes->size = 0;
    encode_object(map, object, bytes);
    return ml_hash_bytes(bytes->data, bytes->size) | 1;
}

/* Returns whether the list differs. */
static bool encode_edited_objects(const ml_map *before, const ml_map *after, ml_buffer *out) {
    ML_SCOPED_BUFFER(bytes);
    ml_idmap places = {0}; /* an object's key -> its index in the old list, plus 1 */
    size_t old_count = 0;
    for (int32_t i = 0; i < before->object_count; i++)
        if (is_shown(&before->objects[i]))
            ml_idmap_set(&places, object_key(before, &before->objects[i], &bytes), ++old_count);
    bool differs = false;
    ml_builder list = ml_build_list(out);
    for (int32_t i = 0; i < after->object_count; i++) {
        if (!is_shown(&after->objects[i])) continue;
        uint64_t place = ml_idmap_get(&places, object_key(after, &after->objects[i], &bytes));
        if (place)
            ml_encode_number(ml_builder_item(&list), (double)(place - 1));
        else
            ml_buffer_add(ml_builder_item(&list), bytes.data, bytes.size);
        differs |= place != list.count;
    }
    ml_builder_end(&list);
    ml_idmap_free(&places);
    return differs || list.count != old_count;
}

void ml_map_describe_edit(const ml_map *before, const ml_map *after, ml_buffer *out) {
    ML_SCOPED_BUFFER(old);
    ML_SCOPED_BUFFER(fresh);
    encode_terrains(before, &old);
    encode_terrains(after, &fresh);
    size_t start = out->size;
    ml_builder edit = ml_build_map(out);
    bool differs = encode_edited_objects(before, after, ml_builder_key(&edit, "objects"));
    ml_put_encoded(&edit, "terrains", ml_buffer_slice(&fresh));
    ml_builder_end(&edit);
    if (!differs && ml_slice_equal(ml_buffer_slice(&old), ml_buffer_slice(&fresh)))
        out->size = start;
}
