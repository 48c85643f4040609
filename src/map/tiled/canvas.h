/* Stacks tile layers, from the bottom up, into one terrain for each cell. */
#ifndef ML_MAP_TILED_CANVAS_H
#define ML_MAP_TILED_CANVAS_H
#include "map/tiled/cells.h"
#include "map/tiled/tilesets.h"

typedef struct ml_tiled_canvas ml_tiled_canvas;

typedef struct {
    int32_t x, y, width, height;
} ml_tiled_box;

ml_tiled_canvas *ml_tiled_canvas_new(ml_map *map, const ml_tiled_tilesets *tilesets);
void ml_tiled_canvas_free(ml_tiled_canvas *canvas);

/** Lays cells over `box`, which is inside the grid. Every tile of a `blocking` layer blocks. */
bool ml_tiled_paint(ml_tiled_canvas *canvas, ml_tiled_box box, ml_tiled_cells cells, bool blocking,
                    ml_error *error);
/** Fills in the map's grid. */
bool ml_tiled_canvas_finish(ml_tiled_canvas *canvas, ml_error *error);
#endif
