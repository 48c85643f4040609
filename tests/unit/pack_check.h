/* Sample maps, and what must hold of any bytes read as a packed one. The fuzzer shares them. */
#ifndef ML_TESTS_PACK_CHECK_H
#define ML_TESTS_PACK_CHECK_H
#include <zstd.h>

#include "base/hash.h"
#include "map/pack.h"

static void must(bool holds) {
    if (!holds) abort();
}

static ml_map *sample_grid(void) {
    static const char *const rows[] = {"..f~~.", ".=#...", "._s..3", "......"};
    ml_map *map =
        ml_map_from_rows((ml_layout){ML_SHAPE_HEX, ML_STAGGER_ODD_ROWS}, rows, 4, NULL, 0, NULL);
    map->origin = (ml_tile){-16, 32};
    const ml_property properties[] = {{"team", ML_PROPERTY_NUMBER, "", 7},
                                      {"motto", ML_PROPERTY_TEXT, "北", 0}};
    const ml_span spans[] = {{2, 1, 1}, {0, 2, 4}, {1, 3, 2}};
    const ml_tile points[] = {{0, 0}, {5, 3}, {-2, 3}};
    const ml_map_object objects[] = {
        {"pass", "gate", "", spans, .span_count = 1, .properties = properties, .property_count = 2},
        {"wei", "", "states", spans, .span_count = 3},
        {"trail", "", "", .points = points, .point_count = 3}};
    for (size_t i = 0; i < ML_COUNT(objects); i++) must(ml_map_add_object(map, &objects[i], NULL));
    must(ml_map_finish(map, NULL));
    return map;
}

static ml_map *sample_mesh(void) {
    static const char obj[] = "v 0 0 0\nv 4 0 0\nv 4 1 3\nv 0 0 3\nv 8 0 0\nv 8 0 3\n"
                              "v 10 0 0\nv 12 0 0\nv 10 0 2\n"
                              "f 1 2 3 4\nusemtl shallows\nf 2 5 6 3\nusemtl reef\nf 7 8 9\n";
    ml_mesh *mesh = ml_mesh_parse(obj, strlen(obj), NULL, NULL);
    must(ml_mesh_add_link(mesh, (ml_mesh_vertex[]){{{7, 1}, 0}, {{10.5, 0.5}, 0}}, 1, true, NULL));
    ml_map *map = ml_map_of_mesh(mesh);
    const ml_map_object bay = {"bay", "region", "", &(ml_span){0, 0, 2}, .span_count = 1};
    const ml_map_object buoy = {.name = "buoy", .class_name = "spawn"};
    must(ml_map_add_object(map, &bay, NULL));
    must(ml_map_add_object_at(map, &buoy, (ml_mesh_point){1.25, 2}, NULL));
    must(ml_map_finish(map, NULL) && ml_map_define_terrain(map, "shallows", 3, NULL));
    return map;
}

/** Puts a header and compression round a body, as map/pack.h describes them. */
static void seal(ml_slice body, int level, ml_buffer *out) {
    ml_buffer_text(out, "MLMP\1");
    ml_buffer_varint(out, body.size);
    ml_buffer_u64(out, ml_hash_bytes(body.data, body.size));
    size_t room = ZSTD_compressBound(body.size);
    size_t size = ZSTD_compress(ml_buffer_extend(out, room), room, body.data, body.size, level);
    out->size -= room - size;
}

static void sample_body(bool of_mesh, ml_buffer *body) {
    ML_SCOPED_BUFFER(packed);
    ml_map *map = of_mesh ? sample_mesh() : sample_grid();
    ml_map_pack(map, &packed);
    ml_map_free(map);
    ml_reader in = ml_reader_of(ml_buffer_slice(&packed));
    ml_read_bytes(&in, 5);
    size_t size = ml_read_varint(&in);
    ml_read_u64(&in);
    must(ZSTD_decompress(ml_buffer_extend(body, size), size, in.at, (size_t)(in.end - in.at)) ==
         size);
}

/** Whether they unpack. Aborts unless they give a message, or a map that can be read all over, and
 *  that packs and unpacks to the same. */
static bool check_packed(ml_slice bytes) {
    ml_error error = {0};
    ml_map *map = ml_map_unpack(bytes, &error);
    must(map || *error.message);
    if (!map) return false;
    for (size_t i = 0; i < ml_map_tile_count(map); i++) {
        must(ml_map_tiles(map)[i] < ml_map_terrain_count(map));
        ml_mesh_point at;
        if (map->mesh && ml_mesh_face_point(map->mesh, (int32_t)i, &at))
            must(ml_mesh_face_at(map->mesh, at, 1) < map->mesh->face_count);
    }
    ML_SCOPED_BUFFER(packed);
    ml_map_pack(map, &packed);
    ml_map *again = ml_map_unpack(ml_buffer_slice(&packed), NULL);
    must(again && ml_map_fingerprint(again) == ml_map_fingerprint(map));
    ml_map_free(again);
    ml_map_free(map);
    return true;
}
#endif
