/* The open list of a search by cells, and a record for each cell that it has entered. */
#ifndef ML_PATH_SEARCH_CELL_FRONTIER_H
#define ML_PATH_SEARCH_CELL_FRONTIER_H
#include "path/cells.h"
#include "path/heap.h"

/** An entry of the open list: a priority, a tag that also breaks ties, and a cell. */
typedef uint64_t ml_cell_entry;
typedef ML_VEC(ml_cell_entry) ml_cell_heap;
ML_DEFINE_HEAP(ml_cell_heap, ml_cell_entry)

static inline uint16_t ml_entry_priority(ml_cell_entry entry) { return (uint16_t)(entry >> 48); }
static inline uint16_t ml_entry_tag(ml_cell_entry entry) { return (uint16_t)(entry >> 32); }
static inline int32_t ml_entry_cell(ml_cell_entry entry) { return (int32_t)(uint32_t)entry; }

static inline ml_cell_entry ml_cell_entry_of(uint64_t priority, uint64_t tag, int32_t cell) {
    return priority << 48 | tag << 32 | (uint32_t)cell;
}

typedef struct {
    void **of; /* by cell; NULL until it is entered */
    int32_t capacity;
    ML_VEC(int32_t) entered;
    ML_VEC(char *) blocks; /* of records, which therefore never move */
    size_t record_size;
    ml_cell_heap open;
} ml_cell_frontier;

void ml_cell_frontier_reset(ml_cell_frontier *frontier, const ml_cell_grid *cells,
                            size_t record_size);
void ml_cell_frontier_clear(ml_cell_frontier *frontier);
void ml_cell_frontier_free(ml_cell_frontier *frontier);
/** An uninitialised record for a cell that has none. */
void *ml_cell_frontier_add(ml_cell_frontier *frontier, int32_t number);
#endif
