/* Turns the shapes of object layers into the map's objects. */
#ifndef ML_MAP_TILED_OBJECTS_H
#define ML_MAP_TILED_OBJECTS_H
#include "map/frame.h"
#include "map/tiled/tilesets.h"

typedef struct ml_tiled_template ml_tiled_template;

typedef struct {
    ml_map *map;
    const ml_tiled_tilesets *tilesets;
    ml_tiled_shelf *shelf;
    const char *folder;
    ml_frame frame;          /* in the coordinates that objects have in the file */
    double isometric_aspect; /* a tile's width over its height; 0 on any other map */
    int64_t budget;          /* for ml_frame_fill */

    ML_VEC(ml_tiled_template *) templates;
    ML_VEC(ml_pixel) corners;
    ML_VEC(ml_tile) points;
    ml_span_list spans;
} ml_tiled_placer;

/** Adds one object of a layer that is drawn `offset` screen pixels from its place. */
bool ml_tiled_place(ml_tiled_placer *placer, const cJSON *node, const char *layer, ml_pixel offset,
                    ml_error *error);
void ml_tiled_placer_free(ml_tiled_placer *placer);
#endif
