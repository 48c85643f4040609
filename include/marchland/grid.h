/* A rectangle of tiles, each of one terrain. Fill it in, then share it: readers on any number of
 * threads need no lock while nothing changes it. */
#ifndef ML_GRID_H
#define ML_GRID_H
#include <stdbool.h>
#include <stdint.h>

#include "marchland/error.h"
#include "marchland/layout.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    ML_GRID_MAX_SIDE = 8192,
    ML_MAX_TERRAINS = 256,
    ML_TERRAIN_VOID = 0, /* off the map: what every tile is at first */
};

typedef struct {
    char name[64];
    double cost; /* of entering a tile; 0 blocks */
} ml_terrain;

typedef struct {
    ml_layout layout;
    int32_t width, height;
    uint8_t *tiles; /* an index into `terrains` for each tile, row by row */
    ml_terrain terrains[ML_MAX_TERRAINS];
    int terrain_count;
} ml_grid;

/** NULL if a side is not within 1..ML_GRID_MAX_SIDE. */
ml_grid *ml_grid_new(ml_layout layout, int32_t width, int32_t height, ml_error *error);
void ml_grid_free(ml_grid *grid);

/** The index of the terrain with this name and cost, added if new; -1 if the table is full. */
int ml_grid_add_terrain(ml_grid *grid, const char *name, double cost);

static inline bool ml_grid_contains(const ml_grid *grid, ml_tile tile) {
    return tile.x >= 0 && tile.y >= 0 && tile.x < grid->width && tile.y < grid->height;
}

/** The void terrain outside the rectangle. */
static inline const ml_terrain *ml_grid_terrain(const ml_grid *grid, ml_tile tile) {
    return &grid->terrains[ml_grid_contains(grid, tile) ? grid->tiles[tile.y * grid->width + tile.x]
                                                        : (uint8_t)ML_TERRAIN_VOID];
}

#ifdef __cplusplus
}
#endif
#endif
