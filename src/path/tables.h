/* What is worked out from a generation and its costs alone. It never changes, so every router in
 * the process that would build the same tables shares one copy, and processes share a mapped file.
 */
#ifndef ML_PATH_TABLES_H
#define ML_PATH_TABLES_H
#include "path/components.h"
#include "path/overlay.h"

/** The landmark distances along a cell's top and left sides. Its neighbours hold the other two. */
typedef struct {
    ml_alt_table top, left;
} ml_alt_borders;

/** Which tables to have. */
typedef struct {
    bool bitmaps, landmarks, overlay, portable;
    ml_leg_policy leg_policy;
} ml_tables_wanted;

typedef struct {
    ml_section terrain, slots, cells, bitmaps, hierarchy;
    /* The parts of ml_landmarks. */
    ml_section landmarks, rooms, doors, distance_blocks, distances, door_distances;
    ml_section door_states;
    ml_section borders; /* by slot, if the weights are exact */
    /* A large map with no cache has neither of these. Its blockers would replace most of them, so
     * each router builds its own cells, once, at its first commit. */
    ml_shared_components components;
    ml_shared_overlay overlay;
} ml_table_sections;

typedef struct {
    ml_table_sections sections;
    const ml_landmarks *landmarks; /* or NULL */
    bool mapped;                   /* from a file */
} ml_tables;

/** Finds, loads or builds the tables of a graph that has no terrain yet. `cache` is a folder or
 *  NULL. Any thread may call this and the next. */
const ml_tables *ml_tables_acquire(const ml_graph *graph, ml_tables_wanted wanted,
                                   const char *cache);
/** They go with their last user. */
void ml_tables_release(const ml_tables *tables);
#endif
