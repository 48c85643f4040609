#include "path/search/cell_frontier.h"

#include "base/memory.h"

enum { BLOCK_RECORDS = 16 };

void ml_cell_frontier_clear(ml_cell_frontier *frontier) {
    while (frontier->entered.count)
        frontier->of[frontier->entered.items[--frontier->entered.count]] = NULL;
    frontier->open.count = 0;
}

void ml_cell_frontier_reset(ml_cell_frontier *frontier, const ml_cell_grid *cells,
                            size_t record_size) {
    ml_cell_frontier_clear(frontier);
    frontier->record_size = record_size;
    if (cells->count <= frontier->capacity) return;
    frontier->capacity = cells->count;
    free(frontier->of);
    frontier->of = ml_alloc((size_t)cells->count, sizeof *frontier->of);
}

void ml_cell_frontier_free(ml_cell_frontier *frontier) {
    for (size_t i = 0; i < frontier->blocks.count; i++) free(frontier->blocks.items[i]);
    free(frontier->blocks.items);
    free(frontier->entered.items);
    free(frontier->open.items);
    free(frontier->of);
}

void *ml_cell_frontier_add(ml_cell_frontier *frontier, int32_t number) {
    size_t place = frontier->entered.count;
    if (place / BLOCK_RECORDS == frontier->blocks.count)
        ML_PUSH(frontier->blocks, ml_huge_alloc(BLOCK_RECORDS, frontier->record_size));
    ML_PUSH(frontier->entered, number);
    return frontier->of[number] = frontier->blocks.items[place / BLOCK_RECORDS] +
                                  place % BLOCK_RECORDS * frontier->record_size;
}
