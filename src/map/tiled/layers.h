/* A map's layers, with their groups flattened. */
#ifndef ML_MAP_TILED_LAYERS_H
#define ML_MAP_TILED_LAYERS_H
#include "map/frame.h"
#include "map/tiled/canvas.h"

typedef struct {
    const cJSON *node;
    bool blocking;
    ml_pixel offset;
} ml_tiled_layer;

/** A finite layer's data, or one chunk of an infinite layer's. */
typedef struct {
    const cJSON *layer;
    ml_tiled_cells cells;
    ml_tiled_box box; /* in Tiled's coordinates */
    bool blocking, chunk;
} ml_tiled_patch;

/** Both lists run from the bottom up. All zeros is empty. */
typedef struct {
    ML_VEC(ml_tiled_patch) patches;
    ML_VEC(ml_tiled_layer) object_layers;
    ML_VEC(const char *) names;
    ml_tiled_box bounds; /* of the whole map, in Tiled's coordinates */
} ml_tiled_layers;

/** Checks every size and bound, and decodes nothing. */
bool ml_tiled_read_layers(ml_tiled_layers *layers, const ml_tiled_document *document,
                          const ml_map_options *options, ml_error *error);
void ml_tiled_layers_free(ml_tiled_layers *layers);
#endif
