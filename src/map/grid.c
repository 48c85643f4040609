#include "marchland/grid.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/error.h"
#include "map/terrains.h"

ml_grid *ml_grid_new(ml_layout layout, int32_t width, int32_t height, ml_error *error) {
    if (width < 1 || height < 1 || width > ML_GRID_MAX_SIDE || height > ML_GRID_MAX_SIDE)
        return ML_FAIL_NULL(error, "the map is %dx%d, but each side must be 1 to %d tiles", width,
                            height, ML_GRID_MAX_SIDE);
    ml_grid *grid = ML_NEW(ml_grid);
    *grid = (ml_grid){.layout = layout, .width = width, .height = height};
    grid->tiles = ml_alloc((size_t)width * (size_t)height, 1);
    ml_grid_add_terrain(grid, "void", 0);
    return grid;
}

void ml_grid_free(ml_grid *grid) {
    if (grid) free(grid->tiles);
    free(grid);
}

int ml_terrains_add(ml_terrain *terrains, int *count, const char *name, double cost) {
    ml_terrain wanted = {.cost = cost};
    snprintf(wanted.name, sizeof wanted.name, "%s", name);
    for (int i = ML_TERRAIN_VOID + 1; i < *count; i++)
        if (terrains[i].cost == cost && !strcmp(terrains[i].name, wanted.name)) return i;
    if (*count == ML_MAX_TERRAINS) return -1;
    terrains[*count] = wanted;
    return (*count)++;
}

int ml_grid_add_terrain(ml_grid *grid, const char *name, double cost) {
    return ml_terrains_add(grid->terrains, &grid->terrain_count, name, cost);
}
