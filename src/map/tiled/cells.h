/* A layer's tile data in any encoding, decoded a block at a time so that nothing large is held. */
#ifndef ML_MAP_TILED_CELLS_H
#define ML_MAP_TILED_CELLS_H
#include "map/formats.h"

/** The four highest bits of a cell flip and rotate its picture. */
enum { ML_TILED_ID_MASK = 0x0fffffff };

typedef struct {
    ml_slice text;
    const char *encoding, *compression; /* as Tiled names them; "" for the default */
    int64_t count;                      /* how many cells there must be */
    /** Gets the cells in order, never more than `count` in all. False stops the decoding. */
    bool (*take)(void *context, const uint32_t *cells, size_t count);
    void *context;
} ml_tiled_cells;

bool ml_tiled_decode(const ml_tiled_cells *cells, ml_error *error);
#endif
