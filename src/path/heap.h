/* The open list of a search. Entries are totally ordered, so ties break the same way every run. */
#ifndef ML_PATH_HEAP_H
#define ML_PATH_HEAP_H
#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

/** A priority, a tie-breaker and an item, packed so that one comparison orders them. */
typedef unsigned __int128 ml_heap_entry;
typedef ML_VEC(ml_heap_entry) ml_heap;

static inline int64_t ml_heap_priority(ml_heap_entry entry) { return (int64_t)(entry >> 64); }
static inline uint32_t ml_heap_item(ml_heap_entry entry) { return (uint32_t)entry; }

static inline void ml_heap_raise(ml_heap *heap, size_t hole, ml_heap_entry entry) {
    ml_heap_entry *items = heap->items;
    for (; hole && entry < items[(hole - 1) / 2]; hole = (hole - 1) / 2)
        items[hole] = items[(hole - 1) / 2];
    items[hole] = entry;
}

/** The priority must not be negative. */
static inline void ml_heap_push(ml_heap *heap, int64_t priority, uint32_t tie, uint32_t item) {
    ML_RESERVE(*heap, heap->count + 1);
    ml_heap_raise(heap, heap->count++, (ml_heap_entry)priority << 64 | (uint64_t)tie << 32 | item);
}

/* The hole sinks to a leaf without a branch to mispredict, and the last entry rises from there. */
static inline ml_heap_entry ml_heap_pop(ml_heap *heap) {
    ml_heap_entry *items = heap->items, top = items[0];
    size_t count = --heap->count, hole = 0;
    for (size_t child = 1; child < count; child = 2 * hole + 1) {
        child += items[child + 1] < items[child];
        items[hole] = items[child];
        hole = child;
    }
    ml_heap_raise(heap, hole, items[count]);
    return top;
}
#endif
