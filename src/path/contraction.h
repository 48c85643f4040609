/* Contraction of a directed graph. Nodes are taken out one by one, the least important first, and
 * shortcuts keep the distances between the rest. From any node to another there is then a cheapest
 * route that only climbs that order, and then only descends. */
#ifndef ML_PATH_CONTRACTION_H
#define ML_PATH_CONTRACTION_H
#include "path/graph.h"

#define ML_NO_MIDDLE UINT32_MAX
enum { ML_OUT, ML_IN };

typedef struct {
    ml_fixed cost;   /* above 0 */
    uint32_t other;  /* the node at its other end */
    uint32_t middle; /* the node that a shortcut skips, or ML_NO_MIDDLE */
} ml_arc;
typedef ML_VEC(ml_arc) ml_arcs;

typedef struct {
    ml_arcs arcs[2]; /* by ML_OUT and ML_IN: each arc is listed at both its ends, once */
} ml_vertex;

/** Fills `order`, and leaves each node only its arcs to and from later ones. False if that seems
 *  set to look at more than `budget` arcs. */
bool ml_contract(ml_vertex *nodes, uint32_t count, int64_t budget, uint32_t *order);
#endif
