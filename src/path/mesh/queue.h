/* The open list, ordered by distances that are real numbers. */
#ifndef ML_PATH_MESH_QUEUE_H
#define ML_PATH_MESH_QUEUE_H
#include <string.h>

#include "path/heap.h"

/** The bits of doubles that are not negative sort as the numbers do. */
static inline void ml_queue_push(ml_heap *queue, double distance, int32_t item) {
    int64_t bits;
    memcpy(&bits, &distance, sizeof bits);
    ml_heap_push(queue, bits, 0, (uint32_t)item);
}

static inline int32_t ml_queue_pop(ml_heap *queue) {
    return (int32_t)ml_heap_item(ml_heap_pop(queue));
}
#endif
