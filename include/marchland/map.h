/* A map: a grid or a navmesh, and the objects that a designer placed on it. Any number of threads
 * may read a finished map.
 *
 * Where this header speaks of tiles, a navmesh counts as one row of them: face f is tile (f, 0). */
#ifndef ML_MAP_H
#define ML_MAP_H
#include <stddef.h>

#include "marchland/grid.h"
#include "marchland/mesh.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    ML_MAP_MAX_BYTES = 1 << 30, /* of one file */
    ML_MAP_MAX_OBJECTS = 200000,
    ML_MAP_MAX_OVERLAP = 16, /* regions, gates and docks on one tile */
};
#define ML_MAP_MIN_COST 0.001
#define ML_MAP_MAX_COST 1e6

/** `length` tiles of a row, from (x, y) rightwards. */
typedef struct {
    int32_t x, y, length;
} ml_span;

typedef enum { ML_PROPERTY_TEXT, ML_PROPERTY_NUMBER, ML_PROPERTY_FLAG } ml_property_type;

typedef struct {
    const char *name;
    ml_property_type type;
    const char *text;
    double number; /* 0 or 1 for a flag */
} ml_property;

/** What an object means to Marchland, going by its class or else by its layer's name. */
typedef enum {
    ML_ROLE_OTHER,
    ML_ROLE_GATE,
    ML_ROLE_DOCK,
    ML_ROLE_REGION,
    ML_ROLE_SPAWN,
    ML_ROLE_ROUTE,
} ml_role;

typedef struct ml_map_object {
    const char *name, *class_name, *layer; /* "" where there is none */
    const ml_span *spans;                  /* the tiles covered, in reading order */
    const ml_tile *points;                 /* a polyline's corners, in the order drawn */
    const ml_property *properties;
    int32_t span_count, point_count, property_count;

    /* The map works out the rest. */
    ml_role role;
    int64_t tile_count; /* 0 for an object that lies off the map */
    ml_tile at;         /* one of its tiles near the middle; a polyline's first corner */
    bool closed;        /* a gate or dock that only `team` may pass */
    uint64_t team;      /* 0 for nobody */
    const char *level;  /* of a region: "state", "county" or any other word */
    const struct ml_map_object *parent; /* the smallest larger region around a region's `at` */
} ml_map_object;

typedef struct {
    ml_grid *grid;          /* NULL for a navmesh */
    ml_mesh *mesh;          /* NULL for a grid */
    ml_map_object *objects; /* in the order of the file */
    int32_t object_count;

    const char *format;      /* "tiled-json", "tiled-tmx", "moving-ai", "rows" or "kingdom" */
    const char *orientation; /* Tiled's word: "hexagonal", "orthogonal", "isometric" and so on */
    ml_tile origin;          /* where Tiled shows tile (0, 0); only infinite maps move it */
    int64_t placed_tiles;    /* non-empty cells, summed over the layers */
    struct ml_map_index *index;
} ml_map;

static inline int32_t ml_map_width(const ml_map *map) {
    return map->grid ? map->grid->width : map->mesh->face_count;
}
static inline int32_t ml_map_height(const ml_map *map) { return map->grid ? map->grid->height : 1; }
static inline size_t ml_map_tile_count(const ml_map *map) {
    return (size_t)ml_map_width(map) * (size_t)ml_map_height(map);
}
static inline bool ml_map_contains(const ml_map *map, ml_tile tile) {
    return tile.x >= 0 && tile.y >= 0 && tile.x < ml_map_width(map) && tile.y < ml_map_height(map);
}
/** An index into ml_map_terrains for each tile, row by row. */
static inline uint8_t *ml_map_tiles(const ml_map *map) {
    return map->grid ? map->grid->tiles : map->mesh->areas;
}
static inline ml_terrain *ml_map_terrains(const ml_map *map) {
    return map->grid ? map->grid->terrains : map->mesh->terrains;
}
static inline int ml_map_terrain_count(const ml_map *map) {
    return map->grid ? map->grid->terrain_count : map->mesh->terrain_count;
}

typedef struct {
    const char *const *blocking_layers; /* besides `wall` and its like; each must exist */
    int blocking_layer_count;
    int moves; /* 4 or 8 on squares; 0 for the map's own `moves` property, or else 8 */
    ml_mesh_options mesh;
} ml_map_options;

/** Reads a Tiled (JSON or TMX) or Moving AI map, a navmesh, or a navmesh's map file, whatever
 *  the file is called. `options` may be NULL. On failure, returns NULL with a message that begins
 * with the path. */
ml_map *ml_map_load(const char *path, const ml_map_options *options, ml_error *error);
/** The same from memory. The files that it names are sought in `folder`, or refused if that is
 * NULL. */
ml_map *ml_map_parse(const void *bytes, size_t size, const char *folder,
                     const ml_map_options *options, ml_error *error);
void ml_map_free(ml_map *map);

/** Gives `cost`, of which 0 blocks, to every terrain with this name, and adds one if there is none.
 *  On a navmesh, the faces whose material has the name become that terrain. Call it before the map
 *  is shared, or has a router. A failure changes nothing. */
bool ml_map_define_terrain(ml_map *map, const char *name, double cost, ml_error *error);

/** A hash of what affects play: the layout, each tile's terrain, and the objects. The file's
 *  format, encoding and art do not count. Visits every tile. */
uint64_t ml_map_fingerprint(const ml_map *map);

/** The first object with this name, or NULL. */
const ml_map_object *ml_map_find(const ml_map *map, const char *name);
/** Where one of `map->objects` is, in the coordinates that entities have: its tile `at`, or on a
 *  navmesh, the middle of that face or the point at which it was added. */
ml_mesh_point ml_map_object_position(const ml_map *map, const ml_map_object *object);
/** Ignores case. NULL if there is none. */
const ml_property *ml_map_property(const ml_map_object *object, const char *name);
/** "other", "gate", "dock", "region", "spawn" or "route". */
const char *ml_role_name(ml_role role);

static inline bool ml_map_is_passage(const ml_map_object *object) {
    return object->role == ML_ROLE_GATE || object->role == ML_ROLE_DOCK;
}

/** Writes the regions, gates and docks on a tile, largest first, and returns how many. */
int ml_map_objects_at(const ml_map *map, ml_tile tile,
                      const ml_map_object *out[ML_MAP_MAX_OVERLAP]);

typedef struct {
    const ml_map_object *object;
    int32_t step; /* the index of the first tile inside it */
} ml_crossing;

/** Each entry of a route into a region, gate or dock, in order, beginning with those it starts in.
 *  Returns how many there are, and writes as many as fit. */
int32_t ml_map_crossings(const ml_map *map, const ml_tile *tiles, int32_t count, ml_crossing *out,
                         int32_t capacity);

typedef struct {
    const ml_map_object *object;
    int32_t step; /* the index of the next point */
    double share; /* of the way to that point; 0 at step 0 */
} ml_mesh_crossing;

/** As ml_map_crossings, for straight lines on a navmesh. A line enters an object once all the
 *  ground within `margin` of it is the object's, so one that runs along its border does not. */
int32_t ml_map_mesh_crossings(const ml_map *map, const ml_mesh_point *points, int32_t count,
                              double margin, ml_mesh_crossing *out, int32_t capacity);

/** A movement class's costs, for ml_router_options: the map's own, but for the terrains that
 *  `changes` names. Fails on a name that neither the map nor its tilesets have. */
bool ml_map_class_costs(const ml_map *map, const ml_terrain *changes, int change_count,
                        double costs[ML_MAX_TERRAINS], ml_error *error);

/* Making a map in code: start one, add its objects, then finish it. */

/** Takes over the grid, which may be changed until the map is finished. */
ml_map *ml_map_new(ml_grid *grid);
/** The same for a navmesh. */
ml_map *ml_map_of_mesh(ml_mesh *mesh);

typedef struct {
    char symbol[5]; /* one UTF-8 character */
    ml_terrain terrain;
} ml_legend_entry;

/** Starts a map from rows of equal length, in which spaces are skipped. Unless the legend says
 *  otherwise: `.` plain, cost 1; `=` road, 0.5; `f` forest, 2; `s` swamp, 4; `1` to `9` rough, at
 *  that cost; `#` wall, `^` mountain and `~` water, which block; and `_` is off the map. */
ml_map *ml_map_from_rows(ml_layout layout, const char *const *rows, int32_t row_count,
                         const ml_legend_entry *legend, int legend_count, ml_error *error);

/** Copies the object's names, spans, points and properties. Spans may be in any order, overlap, or
 *  leave the map; the tiles along a polyline are added to them. */
bool ml_map_add_object(ml_map *map, const ml_map_object *object, ml_error *error);
/** The same for an object that stands at a point of a navmesh, and covers the face there. */
bool ml_map_add_object_at(ml_map *map, const ml_map_object *object, ml_mesh_point position,
                          ml_error *error);
/** Opens blocked terrain under gates and docks, nests the regions, and indexes both. */
bool ml_map_finish(ml_map *map, ml_error *error);

#ifdef __cplusplus
}
#endif
#endif
