/* A record for each cell. Records start as those of the shared tables, which are never written, and
 * a router takes one of its own for each cell that it changes. */
#ifndef ML_PATH_CELL_TABLE_H
#define ML_PATH_CELL_TABLE_H
#include <stdint.h>

#include "base/alloc.h"
#include "base/memory.h"

/** The slot of a cell in which the generation has no open tile. */
enum { ML_NO_SLOT = -1 };

typedef struct {
    void **of; /* by cell; NULL where it has no record yet */
    size_t record_size;
    ml_section shared;
    ML_VEC(void *) blocks;
} ml_cell_table;

/** `shared` has a record for each slot, or is empty. */
void ml_cell_table_init(ml_cell_table *table, const int32_t *slots, int32_t count,
                        size_t record_size, ml_section shared);
void ml_cell_table_free(ml_cell_table *table);
/** Gives a zeroed record to each of these cells that has none of its own. The new records are one
 *  block, in the order given. */
void ml_cell_table_own(ml_cell_table *table, const int32_t *numbers, size_t count);
/** Hands over the block of a table whose records were all made by one call. */
ml_section ml_cell_table_release(ml_cell_table *table, size_t count);
#endif
