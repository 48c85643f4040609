/* A record for each cell that a search has entered, handed out as it arrives. */
#ifndef ML_PATH_SEARCH_VISITS_H
#define ML_PATH_SEARCH_VISITS_H
#include "path/cells.h"
#include "path/heap.h"

typedef struct {
    void **of; /* by cell; NULL until it is entered */
    ML_VEC(int32_t) entered;
    ML_VEC(char *) blocks; /* of records, which therefore never move */
    size_t record_size;
    ml_heap open; /* of cells */
} ml_visits;

void ml_visits_reset(ml_visits *visits, const ml_cells *cells, size_t record_size);
void ml_visits_clear(ml_visits *visits);
void ml_visits_free(ml_visits *visits);
/** A record, full of rubbish, for a cell that has none. */
void *ml_visits_add(ml_visits *visits, int32_t number);
#endif
