/* A contraction hierarchy over the jump point graph. It measures the generation, with no blockers,
 * and is one of the shared tables. */
#ifndef ML_PATH_HIERARCHY_H
#define ML_PATH_HIERARCHY_H
#include "path/contraction.h"
#include "path/jump_graph.h"

typedef struct {
    uint16_t q, r;
} ml_short_coord;

typedef struct {
    /* By ML_OUT and ML_IN. Each list of arcs ends where the next begins. */
    uint32_t first_arcs[2];
    ml_short_coord point;
} ml_hierarchy_node;

typedef struct {
    ml_fixed cost;
    uint32_t higher; /* the node at its other end */
    /* The jump points between its ends, the last first. They end where the next arc's begin. */
    uint32_t first_skipped;
} ml_hierarchy_arc;

/** Nodes are numbered from the least important, and have only their arcs to and from higher ones.
 *  The nodes and the arcs each have one more at the end, to say where the last one's list ends. */
typedef struct {
    ml_jump_graph jumps;
    ml_fixed step_costs[2];   /* the graph's `cheapest`, when it was built */
    ml_hierarchy_node *nodes; /* NULL if the map has no hierarchy */
    ml_hierarchy_arc *arcs;
    ml_short_coord *skipped;
} ml_hierarchy;

/** Copies a hierarchy into one flat table, to be shared. */
ml_section ml_hierarchy_pack(const ml_hierarchy *self, const ml_graph *graph);
/** Points into that table, which may be empty, and into that of the bitmaps. */
ml_hierarchy ml_hierarchy_of(const ml_graph *graph, ml_section bitmaps, ml_section shared);

static inline ml_coord ml_hierarchy_point(const ml_hierarchy *self, uint32_t node) {
    return (ml_coord){self->nodes[node].point.q, self->nodes[node].point.r};
}

static inline uint32_t ml_hierarchy_end_arc(const ml_hierarchy *self, uint32_t node, int way) {
    return self->nodes[node + (way == ML_IN)].first_arcs[!way];
}
#endif
