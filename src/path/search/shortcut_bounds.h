/* The part of the heuristic that allows for shortcuts. A tile's bound is the least of the usual one
 * and those by way of each shortcut in its room that leads more quickly to the goal. */
#ifndef ML_PATH_SEARCH_SHORTCUT_BOUNDS_H
#define ML_PATH_SEARCH_SHORTCUT_BOUNDS_H
#include "path/search/cell_frontier.h"
#include "path/shortcut_graph.h"

typedef struct {
    uint16_t node;
    uint16_t cost; /* to the goal, by going through its shortcut */
} ml_useful_end;

/** One group's costs to the goal. */
typedef struct {
    ml_lanes walking; /* from each end, by setting off through its room */
    ml_lanes through; /* or through its shortcut */
} ml_shortcut_labels;

typedef struct {
    const ml_shortcut_graph *graph;
    const ml_landmarks *landmarks;
    const ml_kernels *kernels;
    ml_bound_mode mode;

    /* A room's useful ends start at the number of its first node. */
    ml_useful_end *useful;
    uint16_t useful_count[ML_MAX_ROOMS];
    ml_shortcut_labels *labels;
    uint32_t capacity; /* in groups */
    ml_cell_heap open;
} ml_shortcut_bounds;

/** 32 tiles of one cell, whose bounds are wanted. */
typedef struct {
    const ml_alt_table *alt;
    ml_coord corner;
    uint32_t scale; /* what to multiply the bounds by, in 65536ths */
} ml_cell_tiles;

void ml_shortcut_bounds_free(ml_shortcut_bounds *self);
/** Finds the useful ends, and fills in the exits of each room, which start as none. `barred` says
 *  which doors are. The first four members must be set. */
void ml_shortcut_bounds_solve(ml_shortcut_bounds *self, const ml_alt_goal *target, int32_t goal,
                              const bool *barred, ml_room_exits *exits);
/** The bound for a tile of a room, or ML_FAR. */
uint16_t ml_shortcut_bound(const ml_shortcut_bounds *self, int32_t index);
/** Lowers their bounds. Those in no room get 0. */
void ml_shortcut_bounds_lower(const ml_shortcut_bounds *self, const ml_cell_tiles *tiles,
                              ml_lanes *bounds);

static inline uint16_t ml_scaled(uint16_t bound, uint32_t scale) {
    return (uint16_t)ML_MIN((uint64_t)bound * scale >> 16, ML_FAR);
}

/** Subtracts, stopping at 0. In this form GCC vectorises the loops that use it. */
static inline uint16_t ml_less(uint16_t a, uint16_t b) {
    uint16_t larger = a > b ? a : b;
    return larger - b;
}

/** The bound within a room, from a tile with these distances to the target. */
static inline uint16_t ml_bound_within(const uint16_t *distances, uint16_t own_cost,
                                       const ml_alt_goal *target) {
    uint16_t bound = 0;
    for (int slot = 0; slot < ML_LANDMARKS; slot++) {
        uint16_t ahead = ml_less(target->ahead[slot], distances[slot]);
        uint16_t behind = ml_less(ml_less(distances[slot], own_cost), target->behind[slot]);
        uint16_t larger = ML_MAX(ahead, behind);
        bound = ML_MAX(bound, larger);
    }
    return bound;
}
#endif
