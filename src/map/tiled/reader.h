/* The state of reading one Tiled map, and the stages that reader.c runs on it. */
#ifndef ML_MAP_TILED_READER_H
#define ML_MAP_TILED_READER_H
#include "map/frame.h"
#include "map/tiled/tilesets.h"

typedef enum {
    ML_ORTHOGONAL,
    ML_ISOMETRIC,
    ML_OBLIQUE,
    ML_STAGGERED,
    ML_HEXAGONAL
} ml_tiled_orientation;

typedef struct {
    int32_t x, y, width, height;
} ml_tiled_box;

typedef struct {
    const cJSON *node;
    bool blocking; /* every tile or object in it blocks */
    ml_pixel offset;
} ml_tiled_layer;

typedef struct {
    ml_slice text;
    const char *encoding, *compression; /* as Tiled names them; "" for the default */
    int64_t count;                      /* how many cells there must be */
} ml_tiled_cells;

/** A finite layer's data, or one chunk of an infinite layer's. */
typedef struct {
    const cJSON *layer;
    ml_tiled_cells cells;
    ml_tiled_box box; /* in Tiled's coordinates */
    bool blocking, chunk;
} ml_tiled_patch;

typedef struct {
    const ml_map_options *options;
    bool optional_layers; /* a blocking layer that the map lacks is no error */
    const char *folder;
    ml_error *error; /* each level adds to it, so it is never NULL */
    ml_tiled_document document;
    ml_tiled_orientation orientation;
    ml_tiled_file_cache cache;
    ml_tiled_tilesets tilesets;
    ML_VEC(ml_tiled_patch) patches; /* these two run from the bottom up, with groups flattened */
    ML_VEC(ml_tiled_layer) object_layers;
    ml_tiled_box bounds; /* of the whole map, in Tiled's coordinates */
    ml_map *map;
} ml_tiled_reader;

/** Lists the patches and object layers, and finds the bounds. Checks sizes, but decodes nothing. */
bool ml_tiled_read_layers(ml_tiled_reader *reader);
/** Gets the cells in order, never more than there must be in all. False stops the decoding. */
typedef bool ml_tiled_sink(void *context, const uint32_t *cells, size_t count);
bool ml_tiled_decode(const ml_tiled_cells *cells, ml_tiled_sink *take, void *context,
                     ml_error *error);
/** Stacks the patches into one terrain for each tile of the map's grid. */
bool ml_tiled_paint(ml_tiled_reader *reader);
/** Turns the shapes of the object layers into the map's objects. */
bool ml_tiled_place_objects(ml_tiled_reader *reader);
#endif
