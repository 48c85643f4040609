#include "map/pack.h"

#include <float.h>
#include <zstd.h>

#include "base/hash.h"
#include "map/index.h"
#include "map/mesh/build.h"
#include "map/mesh/quadtree.h"

#define MAGIC "MLMP"
enum { FORMAT = 1, COMPRESSION_LEVEL = 3 };
enum { MAX_TILE_COORDINATE = 1 << 24 }; /* of a polyline's corner, which may be off the map */

/* Numbers and texts. What is out of range reads as 0, and fails the reader. */

static bool require(ml_reader *in, bool holds) {
    in->failed |= !holds;
    return !in->failed;
}

static void put_whole(ml_buffer *out, int64_t number) { ml_buffer_varint(out, (uint64_t)number); }

static int32_t get_below(ml_reader *in, int64_t limit) {
    uint64_t number = ml_read_varint(in);
    return require(in, number < (uint64_t)limit) ? (int32_t)number : 0;
}

/* Each item takes a byte at least, so a small body cannot ask for much memory. */
static int32_t get_count(ml_reader *in, int64_t most) {
    return get_below(in, ML_MIN(most, in->end - in->at) + 1);
}

static void put_signed(ml_buffer *out, int64_t number) {
    put_whole(out, number < 0 ? -2 * number - 1 : 2 * number);
}

static int32_t get_signed(ml_reader *in, int64_t most) {
    uint64_t zigzag = ml_read_varint(in);
    if (!require(in, zigzag <= 2 * (uint64_t)most)) return 0;
    return zigzag % 2 ? -(int32_t)(zigzag / 2) - 1 : (int32_t)(zigzag / 2);
}

static void put_real(ml_buffer *out, double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    ml_buffer_u64(out, bits);
}

static double get_real(ml_reader *in, double most) {
    uint64_t bits = ml_read_u64(in);
    double number;
    memcpy(&number, &bits, sizeof number);
    return require(in, fabs(number) <= most) ? number : 0;
}

static void put_point(ml_buffer *out, ml_mesh_point point) {
    put_real(out, point.x);
    put_real(out, point.y);
}

static ml_mesh_point get_point(ml_reader *in, double most) {
    double x = get_real(in, most);
    return (ml_mesh_point){x, get_real(in, most)};
}

static void put_tile(ml_buffer *out, ml_tile tile) {
    put_signed(out, tile.x);
    put_signed(out, tile.y);
}

static ml_tile get_tile(ml_reader *in, int32_t most) {
    int32_t x = get_signed(in, most);
    return (ml_tile){x, get_signed(in, most)};
}

static void put_text(ml_buffer *out, const char *text) {
    ml_buffer_sized(out, (ml_slice){(const uint8_t *)text, strlen(text) + 1});
}

static const char *get_text(ml_reader *in) {
    ml_slice bytes = ml_read_sized(in);
    const char *text = (const char *)bytes.data;
    return require(in, bytes.size && strnlen(text, bytes.size) == bytes.size - 1) ? text : "";
}

static void get_name(ml_reader *in, char *name, size_t room) {
    const char *text = get_text(in);
    if (require(in, strlen(text) < room)) memcpy(name, text, strlen(text) + 1);
}

/* Terrains, and which each tile has */

static void put_ground(ml_buffer *out, const ml_map *map) {
    put_whole(out, ml_map_terrain_count(map));
    for (int i = 0; i < ml_map_terrain_count(map); i++) {
        put_text(out, ml_map_terrains(map)[i].name);
        put_real(out, ml_map_terrains(map)[i].cost);
    }
    ml_buffer_add(out, ml_map_tiles(map), ml_map_tile_count(map));
}

/* Returns how many terrains there are. */
static int get_ground(ml_reader *in, ml_terrain *terrains, uint8_t *tiles, size_t tile_count) {
    int count = get_count(in, ML_MAX_TERRAINS);
    for (int i = 0; i < count; i++) {
        get_name(in, terrains[i].name, sizeof terrains[i].name);
        double cost = terrains[i].cost = get_real(in, ML_MAP_MAX_COST);
        require(in, cost == 0 || (i != ML_TERRAIN_VOID && ml_map_cost_valid(cost)));
    }
    ml_slice bytes = ml_read_bytes(in, tile_count);
    uint8_t highest = 0;
    for (size_t i = 0; i < bytes.size; i++) highest = ML_MAX(highest, bytes.data[i]);
    if (require(in, highest < count)) memcpy(tiles, bytes.data, tile_count);
    return count;
}

/* Objects */

static void put_object(ml_buffer *out, const ml_map_object *object, ml_object_place place) {
    put_text(out, object->name);
    put_text(out, object->class_name);
    put_text(out, object->layer);
    put_whole(out, object->span_count);
    for (int32_t i = 0; i < object->span_count; i++) {
        put_whole(out, object->spans[i].x);
        put_whole(out, object->spans[i].y - (i ? object->spans[i - 1].y : 0));
        put_whole(out, object->spans[i].length);
    }
    put_whole(out, object->point_count);
    for (int32_t i = 0; i < object->point_count; i++) put_tile(out, object->points[i]);
    put_whole(out, place.is_point);
    if (place.is_point) put_point(out, place.position);
    put_whole(out, object->property_count);
    for (int32_t i = 0; i < object->property_count; i++) {
        const ml_property *property = &object->properties[i];
        put_text(out, property->name);
        put_whole(out, property->type);
        put_text(out, property->text);
        put_real(out, property->number);
    }
}

static ml_span *get_spans(ml_reader *in, const ml_map *map, int32_t *count) {
    *count = get_count(in, (int64_t)ml_map_tile_count(map));
    ml_span *spans = ml_alloc((size_t)*count, sizeof *spans);
    for (int32_t i = 0, y = 0; i < *count; i++) {
        spans[i].x = get_below(in, ml_map_width(map));
        spans[i].y = y += get_below(in, ml_map_height(map) - y);
        spans[i].length = get_below(in, ml_map_width(map) + 1);
    }
    return spans;
}

static ml_property *get_properties(ml_reader *in, int32_t *count) {
    enum { LEAST_BYTES = 13 };
    *count = get_count(in, (in->end - in->at) / LEAST_BYTES);
    ml_property *properties = ml_alloc((size_t)*count, sizeof *properties);
    for (int32_t i = 0; i < *count; i++) {
        properties[i].name = get_text(in);
        properties[i].type = (ml_property_type)get_below(in, ML_PROPERTY_FLAG + 1);
        properties[i].text = get_text(in);
        properties[i].number = get_real(in, INFINITY);
    }
    return properties;
}

static void get_object(ml_reader *in, ml_map *map) {
    ml_map_object object = {.name = get_text(in)};
    object.class_name = get_text(in);
    object.layer = get_text(in);
    ML_SCOPED ml_span *spans = get_spans(in, map, &object.span_count);
    object.point_count = get_count(in, INT32_MAX);
    ML_SCOPED ml_tile *points = ml_alloc((size_t)object.point_count, sizeof *points);
    for (int32_t i = 0; i < object.point_count; i++) points[i] = get_tile(in, MAX_TILE_COORDINATE);
    ml_object_place place = {.is_point = get_below(in, 2)};
    if (place.is_point) place.position = get_point(in, DBL_MAX);
    ML_SCOPED ml_property *properties = get_properties(in, &object.property_count);
    object.spans = spans;
    object.points = points;
    object.properties = properties;
    if (!in->failed) require(in, ml_map_place_object(map, &object, place, NULL));
}

/* Grids */

static void put_grid(ml_buffer *out, const ml_map *map) {
    put_whole(out, map->grid->layout.shape);
    put_whole(out, map->grid->layout.stagger);
    put_whole(out, map->grid->width);
    put_whole(out, map->grid->height);
    put_tile(out, map->origin);
    put_ground(out, map);
    put_whole(out, (int64_t)map->index->terrain_names.count);
    for (size_t i = 0; i < map->index->terrain_names.count; i++)
        put_text(out, map->index->terrain_names.items[i]);
}

static ml_map *get_grid(ml_reader *in) {
    ml_layout layout = {.shape = (ml_shape)get_below(in, ML_SHAPE_SQUARE8 + 1)};
    layout.stagger = (ml_stagger)get_below(in, ML_STAGGER_EVEN_COLUMNS + 1);
    int32_t width = get_below(in, ML_GRID_MAX_SIDE + 1),
            height = get_below(in, ML_GRID_MAX_SIDE + 1);
    bool ok = require(in, (layout.shape != ML_SHAPE_HEX || layout.stagger != ML_STAGGER_NONE) &&
                              (int64_t)width * height <= in->end - in->at);
    ml_grid *grid = ok ? ml_grid_new(layout, width, height, NULL) : NULL;
    if (!grid) return NULL;
    ml_map *map = ml_map_new(grid);
    map->origin = get_tile(in, INT32_MAX);
    grid->terrain_count = get_ground(in, grid->terrains, grid->tiles, ml_map_tile_count(map));
    for (int32_t left = get_count(in, INT32_MAX); left && !in->failed; left--)
        ml_map_declare_terrain(map, get_text(in));
    return map;
}

/* Navmeshes. A twin is given by how far it is from its edge, so 0 is a wall. */

static void put_mesh(ml_buffer *out, const ml_map *map) {
    const ml_mesh *mesh = map->mesh;
    put_point(out, mesh->min);
    put_point(out, mesh->max);
    put_real(out, mesh->epsilon);
    put_whole(out, mesh->vertex_count);
    for (int32_t i = 0; i < mesh->vertex_count; i++) {
        put_point(out, mesh->vertices[i].at);
        put_real(out, mesh->vertices[i].height);
    }
    put_whole(out, mesh->face_count);
    put_whole(out, mesh->link_count);
    put_whole(out, mesh->triangle_count);
    for (int32_t i = 0; i < 3 * mesh->triangle_count; i++) {
        put_whole(out, mesh->edges[i].vertex);
        put_signed(out, mesh->edges[i].twin == ML_MESH_NONE ? 0 : mesh->edges[i].twin - i);
    }
    for (int32_t i = 0; i < mesh->triangle_count; i++) put_whole(out, mesh->faces[i]);
    put_ground(out, map);
    put_whole(out, mesh->material_count);
    for (int32_t i = 0; i < mesh->material_count; i++) put_text(out, mesh->material_names[i].name);
    for (int32_t i = 0; i < mesh->face_count; i++) put_whole(out, mesh->materials[i] + 1);
    for (int32_t i = 0; i < mesh->link_count; i++) {
        for (int end = 0; end < 2; end++) {
            put_point(out, mesh->links[i].ends[end]);
            put_whole(out, mesh->links[i].triangles[end]);
        }
        put_whole(out, mesh->links[i].two_way);
    }
}

static void get_vertices(ml_reader *in, ml_mesh *mesh) {
    mesh->min = get_point(in, ML_MESH_MAX_COORDINATE);
    mesh->max = get_point(in, ML_MESH_MAX_COORDINATE);
    mesh->epsilon = get_real(in, 1);
    require(in, mesh->epsilon > 0);
    mesh->vertex_count = get_count(in, ML_MESH_MAX_VERTICES);
    mesh->vertices = ml_alloc((size_t)mesh->vertex_count, sizeof *mesh->vertices);
    for (int32_t i = 0; i < mesh->vertex_count; i++) {
        mesh->vertices[i].at = get_point(in, ML_MESH_MAX_COORDINATE);
        mesh->vertices[i].height = get_real(in, ML_MESH_MAX_COORDINATE);
    }
}

static bool is_sound_edge(const ml_mesh *mesh, int32_t edge) {
    ml_mesh_point at = ml_edge_start(mesh, edge);
    int32_t twin = mesh->edges[edge].twin;
    return at.x >= mesh->min.x && at.x <= mesh->max.x && at.y >= mesh->min.y &&
           at.y <= mesh->max.y && (edge % 3 || ml_triangle_area(mesh, edge / 3) > 0) &&
           (twin == ML_MESH_NONE ||
            (mesh->edges[twin].twin == edge &&
             mesh->edges[twin].vertex == mesh->edges[ml_edge_next(edge)].vertex));
}

static void get_triangles(ml_reader *in, ml_mesh *mesh) {
    mesh->triangle_count = get_count(in, 2 * (int64_t)ML_MESH_MAX_TRIANGLES);
    int32_t edges = 3 * mesh->triangle_count;
    require(in, edges > 0);
    mesh->edges = ml_alloc((size_t)edges, sizeof *mesh->edges);
    for (int32_t i = 0; i < edges; i++) {
        mesh->edges[i].vertex = get_below(in, mesh->vertex_count);
        int32_t twin = i + get_signed(in, edges);
        require(in, twin >= 0 && twin < edges);
        mesh->edges[i].twin = twin == i ? ML_MESH_NONE : twin;
    }
    for (int32_t i = 0; i < edges && !in->failed; i++) require(in, is_sound_edge(mesh, i));
    mesh->faces = ml_alloc((size_t)mesh->triangle_count, sizeof *mesh->faces);
    for (int32_t i = 0; i < mesh->triangle_count; i++)
        mesh->faces[i] = get_below(in, mesh->face_count - mesh->link_count);
}

static void get_faces(ml_reader *in, ml_mesh *mesh) {
    size_t faces = (size_t)mesh->face_count;
    mesh->areas = ml_alloc(faces, sizeof *mesh->areas);
    mesh->terrain_count = get_ground(in, mesh->terrains, mesh->areas, faces);
    require(in, mesh->terrain_count > ML_MESH_GROUND);
    mesh->material_count = get_count(in, ML_MESH_MAX_BYTES / 8);
    mesh->material_names = ml_alloc((size_t)mesh->material_count, sizeof *mesh->material_names);
    for (int32_t i = 0; i < mesh->material_count; i++)
        get_name(in, mesh->material_names[i].name, sizeof mesh->material_names[i].name);
    mesh->materials = ml_alloc(faces, sizeof *mesh->materials);
    for (size_t i = 0; i < faces; i++)
        mesh->materials[i] = get_below(in, mesh->material_count + 1) - 1;
    mesh->links = ml_alloc((size_t)mesh->link_count, sizeof *mesh->links);
    for (int32_t i = 0; i < mesh->link_count; i++) {
        for (int end = 0; end < 2; end++) {
            mesh->links[i].ends[end] = get_point(in, ML_MESH_MAX_COORDINATE);
            mesh->links[i].triangles[end] = get_below(in, mesh->triangle_count);
        }
        mesh->links[i].two_way = get_below(in, 2);
    }
}

static ml_map *get_mesh(ml_reader *in) {
    ml_mesh *mesh = ML_NEW(ml_mesh);
    get_vertices(in, mesh);
    mesh->face_count = get_count(in, ML_MESH_MAX_TRIANGLES + ML_MESH_MAX_LINKS);
    mesh->link_count = get_count(in, ML_MIN(mesh->face_count, ML_MESH_MAX_LINKS));
    get_triangles(in, mesh);
    get_faces(in, mesh);
    if (in->failed) {
        ml_mesh_free(mesh);
        return NULL;
    }
    mesh->source.format = "arrays";
    mesh->quadtree = ml_quadtree_new(mesh);
    ml_mesh_find_islands(mesh);
    ml_mesh_index_faces(mesh);
    return ml_map_of_mesh(mesh);
}

/* The whole */

static void put_body(ml_buffer *out, const ml_map *map) {
    put_whole(out, map->mesh != NULL);
    (map->mesh ? put_mesh : put_grid)(out, map);
    put_whole(out, map->object_count);
    for (int32_t i = 0; i < map->object_count; i++)
        put_object(out, &map->objects[i], map->index->places.items[i]);
    put_text(out, map->format);
    put_text(out, map->orientation);
}

static ml_map *get_body(ml_reader *in) {
    ml_map *map = (get_below(in, 2) ? get_mesh : get_grid)(in);
    if (!map) return NULL;
    for (int32_t left = get_count(in, ML_MAP_MAX_OBJECTS); left && !in->failed; left--)
        get_object(in, map);
    map->format = ml_map_keep_text(map, get_text(in));
    map->orientation = ml_map_keep_text(map, get_text(in));
    /* Its passages are open already, so it needs no ml_map_finish. */
    if (require(in, in->at == in->end) && ml_map_build_index(map, NULL)) return map;
    ml_map_free(map);
    return NULL;
}

void ml_map_pack(const ml_map *map, ml_buffer *out) {
    ML_SCOPED_BUFFER(body);
    put_body(&body, map);
    ml_buffer_text(out, MAGIC);
    put_whole(out, FORMAT);
    put_whole(out, (int64_t)body.size);
    ml_buffer_u64(out, ml_hash_bytes(body.data, body.size));
    size_t room = ZSTD_compressBound(body.size),
           size = ZSTD_compress(ml_buffer_extend(out, room), room, body.data, body.size,
                                COMPRESSION_LEVEL);
    if (ZSTD_isError(size)) abort(); /* with that much room, only for want of memory */
    out->size -= room - size;
}

typedef struct {
    uint64_t format, digest;
    size_t body_bytes;
    ml_slice frame;
} header;

/* If it is damaged or of another format, it has only its `format`. */
static header read_header(ml_slice packed) {
    ml_reader in = ml_reader_of(packed);
    if (!ml_slice_is(ml_read_bytes(&in, strlen(MAGIC)), MAGIC)) return (header){0};
    header found = {.format = ml_read_varint(&in)};
    found.body_bytes = (size_t)get_below(&in, ML_MAP_MAX_BODY_BYTES + 1);
    found.digest = ml_read_u64(&in);
    found.frame = (ml_slice){in.at, (size_t)(in.end - in.at)};
    return in.failed || found.format != FORMAT ? (header){.format = found.format} : found;
}

uint64_t ml_map_digest(ml_slice packed) { return read_header(packed).digest; }

size_t ml_map_body_bytes(ml_slice packed) { return read_header(packed).body_bytes; }

ml_map *ml_map_unpack(ml_slice packed, ml_error *error) {
    header head = read_header(packed);
    if (head.format > FORMAT) return ML_FAIL_NULL(error, "a newer Marchland stored this map");
    size_t size = head.body_bytes;
    ML_SCOPED uint8_t *body = ml_alloc(size, 1);
    ml_reader in = ml_reader_of((ml_slice){body, size});
    bool whole = size && ZSTD_decompress(body, size, head.frame.data, head.frame.size) == size &&
                 ml_hash_bytes(body, size) == head.digest;
    ml_map *map = whole ? get_body(&in) : NULL;
    return map ? map : ML_FAIL_NULL(error, "the stored map is damaged");
}
