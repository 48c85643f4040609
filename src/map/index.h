/* A map's private part, and the helpers that its loaders share. */
#ifndef ML_MAP_INDEX_H
#define ML_MAP_INDEX_H
#include "base/buffer.h"
#include "base/error.h"
#include "marchland/map.h"

typedef ML_VEC(ml_span) ml_span_list;

/** Columns `first` to `last` of one row, which an object covers. */
typedef struct {
    int32_t first, last;
    int32_t reach; /* the greatest `last` of this cover and those before it in the row */
    int32_t object;
} ml_cover;

/** What an ml_map_object, whose size is fixed, has no room for. */
typedef struct {
    ml_mesh_point position;
    bool is_point; /* the position was given, and not worked out */
} ml_object_place;

struct ml_map_index {
    size_t object_capacity;
    ML_VEC(ml_object_place) places; /* of each object */
    int64_t span_count;
    size_t owned_bytes;
    ML_VEC(void *) owned;
    ML_VEC(const char *) terrain_names; /* declared, though perhaps on no tile */
    ML_VEC(const char *) files;         /* that it was read from, besides its own */
    ml_cover *covers;                   /* by row, then by `first` */
    int32_t *row_starts;                /* into `covers`, with one more for the end */
};

static inline ml_object_place ml_map_object_place(const ml_map *map, const ml_map_object *object) {
    return map->index->places.items[object - map->objects];
}
/** ml_map_add_object_at if the place is a point, and else ml_map_add_object. */
bool ml_map_place_object(ml_map *map, const ml_map_object *object, ml_object_place place,
                         ml_error *error);

/** A copy that is freed with the map. */
void *ml_map_keep(ml_map *map, const void *bytes, size_t size);
const char *ml_map_keep_text(ml_map *map, const char *text);
void ml_map_declare_terrain(ml_map *map, const char *name);

/** Whether `cost` is one that a tile may have; 0 is not. */
static inline bool ml_map_cost_valid(double cost) {
    return cost >= ML_MAP_MIN_COST && cost <= ML_MAP_MAX_COST;
}
#define ML_MAP_COST_RANGE "a number from 0.001 to 1000000"
static inline bool ml_map_check_cost(const char *name, double cost, ml_error *error) {
    return cost == 0 || ml_map_cost_valid(cost) ||
           ml_fail(error, "the cost of \"%s\" must be 0, which blocks, or " ML_MAP_COST_RANGE,
                   name);
}

/* Files that predate typed properties, and designers who leave the type alone, give text. */
bool ml_property_number(const ml_property *property, double *number);
bool ml_property_flag(const ml_property *property, bool *flag);

/** Like ml_grid_add_terrain, but says why it failed. */
bool ml_map_add_terrain(ml_grid *grid, const char *name, double cost, uint8_t *index,
                        ml_error *error);
/** The same on either kind of map. */
bool ml_map_intern_terrain(ml_map *map, const char *name, double cost, uint8_t *index,
                           ml_error *error);
/** Like ml_map_fingerprint, but of the objects alone. */
uint64_t ml_map_objects_hash(const ml_map *map);
/** The same, of one object. */
uint64_t ml_map_object_hash(const ml_map_object *object, ml_object_place place);
/** Builds the covers and nests the regions. */
bool ml_map_build_index(ml_map *map, ml_error *error);
#endif
