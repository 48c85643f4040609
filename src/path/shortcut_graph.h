/* The ends of the shortcuts as a small graph, which a query solves along with the doors. Ends in
 * one room are as far apart as the landmarks say, and the ends of one shortcut are linked. */
#ifndef ML_PATH_SHORTCUT_GRAPH_H
#define ML_PATH_SHORTCUT_GRAPH_H
#include "path/shortcuts.h"

/** Strict bounds are admissible: never too high. Rough ones also rule out wide passes that are
 *  closed, and so miss the little that a route might save by stepping into one and out again. They
 *  also follow roads, in place of allowing for all that cheaper tiles might save. */
typedef enum { ML_BOUNDS_STRICT, ML_BOUNDS_ROUGH } ml_bound_mode;

typedef struct {
    uint16_t node;
    uint16_t costs[2]; /* by ml_bound_mode */
} ml_shortcut_link;

/** An end. Node `32 g + i` is lane `i` of group `g`. */
typedef struct {
    ml_alt_goal target; /* for bounds on the way to it */
    ml_coord centre;
    uint32_t first_link, link_count;
    uint32_t first_row; /* a row for each group of its room: how far those nodes are from it */
} ml_shortcut_node;

/** Up to 32 nodes of one room. */
typedef struct {
    ml_alt_table alt;
    uint32_t lanes[2]; /* by ml_bound_mode: those that it uses */
    ml_shortcut_node nodes[ML_LANES];
} ml_shortcut_group;

typedef struct {
    bool complete;                          /* it has every opening, as strict bounds need */
    double cheapest_cost;                   /* that the strict costs assume */
    uint16_t first_group[ML_MAX_ROOMS + 1]; /* by room; the last is how many there are */
    ml_shortcut_group *groups;
    ml_lanes *rows;
    ML_VEC(ml_shortcut_link) links;
} ml_shortcut_graph;

/** Replaces what it held. */
void ml_shortcut_graph_build(ml_shortcut_graph *graph, const ml_shortcuts *shortcuts);
void ml_shortcut_graph_free(ml_shortcut_graph *graph);

static inline const ml_shortcut_node *ml_shortcut_node_at(const ml_shortcut_graph *graph,
                                                          uint32_t node) {
    return &graph->groups[node / ML_LANES].nodes[node % ML_LANES];
}
#endif
