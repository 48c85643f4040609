/* The table of terrains that a grid and a navmesh each have. */
#ifndef ML_MAP_TERRAINS_H
#define ML_MAP_TERRAINS_H
#include "marchland/grid.h"

/** The index of the terrain with this name and cost, added if new; -1 if the table is full. */
int ml_terrains_add(ml_terrain *terrains, int *count, const char *name, double cost);
#endif
