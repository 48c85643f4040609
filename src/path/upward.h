/* The query of a contraction hierarchy: a search upward from each end, until the two meet. */
#ifndef ML_PATH_UPWARD_H
#define ML_PATH_UPWARD_H
#include "marchland/path.h"
#include "path/hierarchy.h"

/** A node that has been reached. By ML_OUT it is from the start, and by ML_IN from the goal. */
typedef struct {
    ml_fixed costs[2];
    uint32_t below[2]; /* the node before it, or ML_NO_JUMP_NODE */
    uint32_t node;
} ml_upward_label;

/** Scratch memory, and the last search's result. All zeros is ready for use. */
typedef struct {
    const ml_hierarchy *hierarchy;
    uint32_t capacity; /* in nodes */
    uint32_t *places;  /* by node: its place in `labels` plus 1, or 0 */
    /* A bit for each node that awaits its turn, and one for each word of those that is not 0. */
    uint64_t *open, *open_words;
    ML_VEC(ml_upward_label) labels;
    ml_jump_links links[2];
    ml_coords jumps[2];
    ml_coord ends[2];
    ml_fixed cost;
    uint32_t top; /* where the searches met, or ML_NO_JUMP_NODE for a route of one jump */
} ml_upward;

void ml_upward_clear(ml_upward *self);
void ml_upward_free(ml_upward *self);
/** Looks for a cheapest route over the generation, between two different open tiles. False if none
 *  costs less than `limit`. Adds to `work`. */
bool ml_upward_search(ml_upward *self, const ml_hierarchy *hierarchy, const ml_graph *graph,
                      const ml_coord from_to[2], ml_fixed limit, int64_t *work);
/** Sets `ends` to those of the jumps of the route that it found, from the goal back to the start.
 */
void ml_upward_trace(const ml_upward *self, ml_coords *ends);
void ml_upward_visited(const ml_upward *self, const ml_graph *graph, ml_tile_visitor *visit,
                       void *context);
#endif
