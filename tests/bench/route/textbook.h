/* The yardstick: textbook A* with a binary heap, on flat arrays. It serves hexes with odd rows
 * staggered, and 8-way squares, whose costs are whole numbers. */
#ifndef ML_BENCH_TEXTBOOK_H
#define ML_BENCH_TEXTBOOK_H
#include "marchland/grid.h"

typedef struct textbook textbook;

textbook *textbook_new(const ml_grid *grid);
void textbook_free(textbook *map);
/** Teams are from 0 to 254. */
void textbook_block(textbook *map, ml_tile tile, int team);
/** The cheapest route's cost, or -1. */
double textbook_route(textbook *shared, ml_tile from, ml_tile to, int team);
#endif
