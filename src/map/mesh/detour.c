/* Detour's tile sets, as RecastDemo saves them: its structures, little-endian, with y up.
 *
 *   set      "TESM" (KBEngine's files lack it), version 1, tile count, 28 bytes of parameters
 *   tile     reference (4 bytes, or 8), size, padding to the reference's width, then `size` bytes:
 *   header   "VAND", version 7, x, y, layer, user id, counts of the eight arrays, first link's
 *            polygon, the agent's height, radius and climb, bounds, and a scale: 100 bytes
 *   arrays   vertices, polygons, links, detail meshes, their vertices, their triangles, a tree of
 *            bounds, and off-mesh connections
 *
 * Links, the tree and the detail triangles are Detour's own aids, and are skipped. */
#include "base/error.h"
#include "map/mesh/formats.h"

enum { SET_VERSION = 1, TILE_VERSION = 7, SET_BYTES = 36, HEADER_BYTES = 100, MOST_SIDES = 6 };
enum {
    VERTICES,
    POLYGONS,
    LINKS,
    DETAILS,
    DETAIL_VERTICES,
    DETAIL_TRIANGLES,
    TREE,
    CONNECTIONS,
    ARRAYS
};
enum { POLYGON_BYTES = 32, CONNECTION_BYTES = 36 };
enum { ON_TILE_BORDER = 0x8000, AREA_MASK = 0x3f, OFF_MESH = 0x40, BOTH_WAYS = 1 };

typedef struct {
    const uint8_t *arrays[ARRAYS];
    uint32_t counts[ARRAYS];
    double climb;
    int32_t first_vertex;
} tile;

typedef struct {
    int32_t from, to;
} wall;

typedef struct {
    ml_raw_mesh *raw;
    ml_error *error;
    ML_VEC(wall) walls;
    ML_VEC(int32_t) rim; /* the vertices of edges on a tile's border, some twice */
    ml_idmap tiles;      /* by the hash of x, y and layer */
    ml_mesh_options tolerances;
} reader;

static uint32_t u16_at(const uint8_t *at) { return at[0] | (uint32_t)at[1] << 8; }
static uint32_t u32_at(const uint8_t *at) { return u16_at(at) | u16_at(at + 2) << 16; }

static double float_at(const uint8_t *at) {
    uint32_t bits = u32_at(at);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static ml_mesh_vertex vertex_at(const uint8_t *at) {
    return (ml_mesh_vertex){{float_at(at), float_at(at + 8)}, float_at(at + 4)};
}

static bool has_at(ml_slice bytes, size_t offset, const char *magic) {
    return bytes.size >= offset + 4 && !memcmp(bytes.data + offset, magic, 4);
}

/* How far after a tile's reference its header is: 8 with 32-bit references, and 16, or 12 if
 * packed, with 64-bit ones. 0 if there is none. */
static size_t header_offset(ml_slice bytes, size_t start) {
    for (size_t offset = 8; offset <= 16; offset += 4)
        if (has_at(bytes, start + offset, "VAND")) return offset;
    return 0;
}

static bool is_bare_set(ml_slice bytes) {
    return bytes.size >= 4 && u32_at(bytes.data) == SET_VERSION;
}

bool ml_detour_recognise(ml_slice bytes) {
    static const char *const magics[] = {"TESM", "MSET", "TEST", "TSET", "VAND", "DNAV"};
    if (bytes.size < 8 || !memchr(bytes.data + 4, 0, 4)) return false; /* text has no NUL */
    for (size_t i = 0; i < ML_COUNT(magics); i++)
        if (has_at(bytes, 0, magics[i])) return true;
    return is_bare_set(bytes) && header_offset(bytes, SET_BYTES - 4);
}

static bool find_arrays(tile *self, ml_slice data, ml_error *error) {
    uint64_t sizes[ARRAYS] = {12, POLYGON_BYTES, 12, 12, 12, 4, 16, CONNECTION_BYTES};
    uint64_t total = HEADER_BYTES;
    for (size_t i = 0; i < ARRAYS; i++) {
        size_t field = i <= POLYGONS ? !i : i; /* the header counts polygons first */
        self->counts[i] = u32_at(data.data + 24 + 4 * field);
        total += self->counts[i] * sizes[i];
    }
    if (total + 4 * (uint64_t)self->counts[LINKS] == data.size)
        sizes[LINKS] += 4; /* each holds a reference */
    else if (total != data.size)
        return ml_fail(error,
                       "it has %zu bytes, but its header describes %llu; it is damaged, or from a "
                       "modified Detour such as Unreal's, whose mesh can be exported as OBJ",
                       data.size, (unsigned long long)total);
    const uint8_t *at = data.data + HEADER_BYTES;
    for (size_t i = 0; i < ARRAYS; at += self->counts[i] * sizes[i], i++) self->arrays[i] = at;
    return true;
}

/* Detour walks no polygon without flags. RecastDemo disables one by adding 16 to its abilities,
 * which are 1 to 8. Exporters that set one flag for each area use 16 alone, for area 4. */
static bool is_disabled(const uint8_t *polygon) {
    uint32_t flags = u16_at(polygon + 28);
    return !flags || (flags > 16 && flags < 32);
}

static int32_t material_of(ml_raw_mesh *raw, const uint8_t *polygon) {
    return ml_raw_mesh_area(raw, polygon[31] & AREA_MASK);
}

static void widen(ml_height_range *range, double height) {
    *range = (ml_height_range){fmin(range->low, height), fmax(range->high, height)};
}

/* The ground within a polygon may rise far above its corners, and a link may end there. */
static bool add_detail(reader *self, const tile *from, size_t number, ml_height_range *heights) {
    if (number >= from->counts[DETAILS]) return true;
    const uint8_t *detail = from->arrays[DETAILS] + 12 * number;
    uint64_t first = u32_at(detail), end = first + detail[8];
    if (end > from->counts[DETAIL_VERTICES] && end > first)
        return ml_fail(self->error, "polygon %zu uses detail vertices that the tile lacks", number);
    for (uint64_t i = first; i < end; i++)
        widen(heights, vertex_at(from->arrays[DETAIL_VERTICES] + 12 * i).height);
    return true;
}

static bool read_polygon(reader *self, const tile *from, size_t number) {
    const uint8_t *polygon = from->arrays[POLYGONS] + POLYGON_BYTES * number;
    ml_raw_mesh *raw = self->raw;
    size_t sides = polygon[30];
    if (polygon[31] & OFF_MESH) return true;
    if (sides < 3 || sides > MOST_SIDES)
        return ml_fail(self->error, "polygon %zu has %zu sides, not 3 to %d", number, sides,
                       MOST_SIDES);
    ml_height_range heights = {INFINITY, -INFINITY};
    for (size_t i = 0; i < sides; i++) {
        uint32_t vertex = u16_at(polygon + 4 + 2 * i),
                 next = u16_at(polygon + 4 + 2 * ((i + 1) % sides));
        uint32_t neighbour = u16_at(polygon + 16 + 2 * i);
        if (ML_MAX(vertex, next) >= from->counts[VERTICES])
            return ml_fail(self->error, "polygon %zu uses vertex %u, but there are %u", number,
                           ML_MAX(vertex, next), from->counts[VERTICES]);
        wall edge = {from->first_vertex + (int32_t)vertex, from->first_vertex + (int32_t)next};
        ML_PUSH(raw->indices, edge.from);
        widen(&heights, raw->vertices.items[edge.from].height);
        if (!neighbour) ML_PUSH(self->walls, edge);
        if (!(neighbour & ON_TILE_BORDER)) continue;
        ML_PUSH(self->rim, edge.from);
        ML_PUSH(self->rim, edge.to);
    }
    if (!add_detail(self, from, number, &heights)) return false;
    if (is_disabled(polygon)) ML_PUSH(raw->disabled, (int32_t)raw->sides.count);
    int32_t material = material_of(raw, polygon);
    ML_PUSH(raw->materials, material);
    ML_PUSH(raw->heights, heights);
    ML_PUSH(raw->sides, (int32_t)sides);
    return true;
}

static bool in_range(ml_mesh_vertex vertex) {
    return fabs(vertex.at.x) <= ML_MESH_MAX_COORDINATE &&
           fabs(vertex.at.y) <= ML_MESH_MAX_COORDINATE &&
           fabs(vertex.height) <= ML_MESH_MAX_COORDINATE;
}

static bool read_connection(reader *self, const tile *from, size_t number) {
    const uint8_t *connection = from->arrays[CONNECTIONS] + CONNECTION_BYTES * number;
    size_t index = u16_at(connection + 28);
    ml_raw_link link = {{vertex_at(connection), vertex_at(connection + 12)},
                        float_at(connection + 24),
                        from->climb,
                        .two_way = connection[30] & BOTH_WAYS};
    if (index >= from->counts[POLYGONS] || !in_range(link.ends[0]) || !in_range(link.ends[1]) ||
        !(link.radius >= 0 && link.radius <= ML_MESH_MAX_COORDINATE))
        return ml_fail(self->error, "off-mesh connection %zu is damaged", number);
    if (self->raw->links.count == ML_MESH_MAX_LINKS)
        return ml_fail(self->error, "the mesh has more than %d links", ML_MESH_MAX_LINKS);
    const uint8_t *polygon = from->arrays[POLYGONS] + POLYGON_BYTES * index;
    link.material = material_of(self->raw, polygon);
    link.disabled = is_disabled(polygon);
    ML_PUSH(self->raw->links, link);
    return true;
}

/* Detour joins tiles whose edges are within 0.01, and twice the climb. Floors are at least the
 * agent's height apart. */
static void note_tolerances(reader *self, const uint8_t *header, double climb) {
    double width = float_at(header + 84) - float_at(header + 72);
    if (width > 1e-5) self->tolerances.weld = fmin(self->tolerances.weld, width / 1000);
    double step = fmin(2 * climb, fmax(climb, 0.95 * float_at(header + 60)));
    self->tolerances.step = fmax(self->tolerances.step, step);
}

static bool read_tile(reader *self, ml_slice data) {
    ml_raw_mesh *raw = self->raw;
    if (data.size < HEADER_BYTES) return ml_fail(self->error, "it is too short for a header");
    if (u32_at(data.data + 4) != TILE_VERSION)
        return ml_fail(self->error, "it is of version %u, and only Detour's version %d is read",
                       u32_at(data.data + 4), TILE_VERSION);
    if ((*ml_idmap_put(&self->tiles, ml_hash_bytes(data.data + 8, 12) | 1))++)
        return ml_fail(self->error, "an earlier tile has the same x, y and layer");
    tile from = {.climb = float_at(data.data + 68), .first_vertex = (int32_t)raw->vertices.count};
    if (!(from.climb >= 0 && from.climb <= ML_MESH_MAX_COORDINATE))
        return ml_fail(self->error, "its walkableClimb is %g", from.climb);
    if (!find_arrays(&from, data, self->error)) return false;
    if (raw->vertices.count + from.counts[VERTICES] > ML_MESH_MAX_VERTICES)
        return ml_fail(self->error, "the mesh has more than %d vertices", ML_MESH_MAX_VERTICES);
    note_tolerances(self, data.data, from.climb);
    for (size_t i = 0; i < from.counts[VERTICES]; i++) {
        ml_mesh_vertex vertex = vertex_at(from.arrays[VERTICES] + 12 * i);
        if (!in_range(vertex))
            return ml_fail(self->error,
                           "vertex %zu has a coordinate that is not a number within ±%d", i,
                           ML_MESH_MAX_COORDINATE);
        ML_PUSH(raw->vertices, vertex);
    }
    for (size_t i = 0; i < from.counts[POLYGONS]; i++)
        if (!read_polygon(self, &from, i)) return false;
    for (size_t i = 0; i < from.counts[CONNECTIONS]; i++)
        if (!read_connection(self, &from, i)) return false;
    return true;
}

static bool read_set(reader *self, ml_slice bytes) {
    size_t start = is_bare_set(bytes) ? 0 : 4, at = start + SET_BYTES;
    if (bytes.size < at)
        return ml_fail(self->error, "the tile set ends in its header; is it truncated?");
    uint32_t version = u32_at(bytes.data + start), count = u32_at(bytes.data + start + 4);
    if (version != SET_VERSION)
        return ml_fail(self->error,
                       "this is a Detour tile set of version %u, and only version %d is read; from "
                       "recast4j or DotRecast, write it little-endian and with cCompatibility",
                       version, SET_VERSION);
    for (uint32_t number = 1; number <= count; number++) {
        size_t offset = header_offset(bytes, at);
        if (!offset && bytes.size - at >= 20)
            return ml_fail(self->error, "tile %u of %u: there is no tile at byte %zu", number,
                           count, at);
        size_t size = offset ? u32_at(bytes.data + at + (offset == 8 ? 4 : 8)) : 0;
        if (!offset || size > bytes.size - at - offset)
            return ml_fail(self->error, "the file ends in tile %u of %u; is it truncated?", number,
                           count);
        if (!read_tile(self, (ml_slice){bytes.data + at + offset, size}))
            return ml_fail(self->error, "tile %u of %u: %s", number, count, self->error->message);
        at += offset + size;
    }
    return !header_offset(bytes, at) ||
           ml_fail(self->error, "the file has more tiles than the %u that it declares", count);
}

/* Within a tile, the file says which polygons meet. So only vertices on borders are welded, and an
 * edge with no neighbour stays a wall. */
static void join_tiles(reader *self) {
    ml_raw_mesh *raw = self->raw, rim = {0};
    for (size_t i = 0; i < self->rim.count; i++) {
        ML_PUSH(rim.vertices, raw->vertices.items[self->rim.items[i]]);
        ML_PUSH(rim.indices, (int32_t)i);
    }
    ml_raw_mesh_weld(&rim, &raw->options);
    ML_SCOPED int32_t *becomes = ml_alloc(raw->vertices.count, sizeof *becomes);
    ML_SCOPED int32_t *first = ml_alloc(rim.vertices.count, sizeof *first);
    for (size_t i = 0; i < raw->vertices.count; i++) becomes[i] = (int32_t)i;
    for (size_t i = self->rim.count; i-- > 0;) first[rim.indices.items[i]] = self->rim.items[i];
    for (size_t i = 0; i < self->rim.count; i++)
        becomes[self->rim.items[i]] = first[rim.indices.items[i]];
    for (size_t i = 0; i < raw->indices.count; i++)
        raw->indices.items[i] = becomes[raw->indices.items[i]];
    for (size_t i = 0; i < self->walls.count; i++) {
        int32_t from = becomes[self->walls.items[i].from], to = becomes[self->walls.items[i].to];
        ml_idmap_put(&raw->walls, ml_edge_key(from, to));
        ml_idmap_put(&raw->walls, ml_edge_key(to, from));
    }
    ml_raw_mesh_free(&rim);
}

static bool read_any(reader *self, ml_slice bytes) {
    if (has_at(bytes, 0, "TEST") || has_at(bytes, 0, "TSET"))
        return ml_fail(self->error,
                       "this is a Detour tile cache (TSET), which holds compressed layers and no "
                       "polygons; save the navmesh that is built from it as a tile set (MSET), as "
                       "RecastDemo's Tile Mesh sample does");
    if (has_at(bytes, 0, "MSET") || has_at(bytes, 0, "DNAV"))
        return ml_fail(self->error, "this is a big-endian Detour file; write it little-endian, and "
                                    "from recast4j or DotRecast with cCompatibility");
    return has_at(bytes, 0, "VAND") ? read_tile(self, bytes) : read_set(self, bytes);
}

bool ml_detour_read(ml_raw_mesh *raw, ml_slice bytes, ml_error *error) {
    ml_error cause;
    reader self = {raw, &cause, .tolerances = {0.01, 0.01}};
    raw->joined = true;
    bool ok = read_any(&self, bytes) || ml_fail(error, "%s", cause.message);
    if (raw->options.weld == 0) raw->options.weld = self.tolerances.weld;
    if (raw->options.step == 0) raw->options.step = self.tolerances.step;
    ok = ok && ml_mesh_check_options(&raw->options, error);
    if (ok) join_tiles(&self);
    free(self.walls.items);
    free(self.rim.items);
    ml_idmap_free(&self.tiles);
    return ok;
}
