/* The answer to a query, and the sorting of it. */
#ifndef ML_WORLD_HITS_H
#define ML_WORLD_HITS_H
#include "world/sort.h"

typedef struct {
    union {
        double distance; /* if the nearest come first, and otherwise 0 */
        size_t tuple;    /* while hits are sorted by fields: where its own is in `tuples` */
    };
    ml_id id;
} ml_hit;

typedef struct {
    ml_hit *items;
    size_t count, capacity;
    ML_VEC(uint64_t) tuples;
    size_t total;     /* of a query that only counts */
    bool built_index; /* which took time that is not the query's; cleared by whoever cares */
} ml_hits;

/* Each keeps the first `limit`. Ties go by id. */
void ml_hits_sort(ml_hits *hits, size_t limit); /* by distance */
/** If it keeps them all, their `tuple` may be lost. */
void ml_hits_sort_by(ml_hits *hits, const ml_sort *sort, size_t limit);
#endif
