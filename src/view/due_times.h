/* A time for each slot, from which those that have come are taken at a cost that follows their
 * number. It is a tournament tree: each node is no later than any below it. All zeros is empty. */
#ifndef ML_VIEW_DUE_TIMES_H
#define ML_VIEW_DUE_TIMES_H
#include "base/alloc.h"
#include "world/value.h"

enum { ML_DUE_LEVELS = 4 };

typedef ML_VEC(uint32_t) ml_numbers;

typedef struct {
    ML_VEC(ml_time) levels[ML_DUE_LEVELS]; /* the first is by slot */
} ml_due_times;

/** A slot that was never set has ML_NEVER. */
void ml_due_times_set(ml_due_times *times, uint32_t slot, ml_time time);
/** Appends the slots that are due by `now`, and sets each to ML_NEVER. */
void ml_due_times_take(ml_due_times *times, ml_time now, ml_numbers *slots);
void ml_due_times_free(ml_due_times *times);
#endif
