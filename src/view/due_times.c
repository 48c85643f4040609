#include "view/due_times.h"

enum { FAN_OUT = 16 };

void ml_due_times_set(ml_due_times *times, uint32_t slot, ml_time time) {
    size_t node = slot;
    for (int level = 0; level < ML_DUE_LEVELS; level++, node /= FAN_OUT) {
        while (times->levels[level].count <= (node | (FAN_OUT - 1)))
            ML_PUSH(times->levels[level], ML_NEVER);
        ml_time *held = &times->levels[level].items[node];
        if (level && *held <= time) return;
        *held = time;
    }
}

/* Takes from under `count` nodes of a level, and returns the earliest time that is left there. */
// NOLINTNEXTLINE(misc-no-recursion): it is as deep as there are levels
static ml_time take(ml_due_times *times, int level, size_t first, size_t count, ml_time now,
                    ml_numbers *slots) {
    ml_time *nodes = times->levels[level].items, earliest = ML_NEVER;
    for (size_t i = first; i < first + count; i++) {
        if (nodes[i] <= now && level) {
            nodes[i] = take(times, level - 1, i * FAN_OUT, FAN_OUT, now, slots);
        } else if (nodes[i] <= now) {
            nodes[i] = ML_NEVER;
            ML_PUSH(*slots, (uint32_t)i);
        }
        earliest = ML_MIN(earliest, nodes[i]);
    }
    return earliest;
}

void ml_due_times_take(ml_due_times *times, ml_time now, ml_numbers *slots) {
    int top = ML_DUE_LEVELS - 1;
    take(times, top, 0, times->levels[top].count, ML_MIN(now, ML_NEVER - 1), slots);
}

void ml_due_times_free(ml_due_times *times) {
    for (int level = 0; level < ML_DUE_LEVELS; level++) free(times->levels[level].items);
}
