/* The items that one run has appended to a list. They are kept apart from it until the commit, so
 * an append costs the run only its item, and can go onto the list as it is by then. */
#ifndef ML_WORLD_APPENDS_H
#define ML_WORLD_APPENDS_H
#include "world/value.h"

/** Encoded values, one after another. */
typedef struct {
    ml_slice bytes;
    size_t count;
} ml_items;

/** None if the value is no list. */
ml_items ml_items_of(ml_value list);
/** Drops the first `count`, or all if there are fewer, and returns them. */
ml_items ml_items_take(ml_items *items, size_t count);

typedef struct {
    size_t keep_last;  /* of the whole list; SIZE_MAX for all */
    ml_value base;     /* the list as the run found it */
    ml_items kept;     /* what is left of `base` */
    ml_buffer added;   /* all that was appended */
    size_t added_kept; /* how many of those are left, */
    size_t added_gone; /* and the bytes of the others */
    size_t copy_cost;  /* ml_append_copy_cost of `base` */
    bool blind;        /* the run has not read `base` */
} ml_appends;

/** What writing a list anew counts for in a tick's bytes, which so bound the time and the memory
 *  that it takes. It changes only when the size doubles, so it seldom depends on other runs. */
size_t ml_append_copy_cost(ml_value list);
/** Whether the list has room for all that was appended, even if no item leaves it. */
bool ml_appends_fit(const ml_appends *appends, ml_value list);

ml_appends ml_appends_begin(ml_value base, size_t keep_last);
/** False, and no change, if the list would be larger than ML_MAX_VALUE_BYTES. */
bool ml_appends_add(ml_appends *appends, ml_slice item);
/** The appended items that are left. */
ml_items ml_appends_items(const ml_appends *appends);
/** The caller owns the new list. */
ml_value ml_appends_apply(const ml_appends *appends, ml_value list);
#endif
