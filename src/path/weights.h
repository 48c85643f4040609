/* Costs rounded to one-byte weights, for SIMD.
 *
 * The generation's terrains decide the scale. Another terrain, such as a new road at half the cost
 * of anything else, may be a misfit: it falls between two weights. So that its first tile need not
 * rescale the whole map, only the cells that have misfits hold fine weights, which are `fineness`
 * times as large. While there are any, searches count in fine weights, and multiply the rest. */
#ifndef ML_PATH_WEIGHTS_H
#define ML_PATH_WEIGHTS_H
#include "path/graph.h"

typedef struct {
    bool exact;  /* weights are in exact proportion to costs, and no step is diagonal */
    bool usable; /* they are at least near enough for the overlay */
} ml_accuracy;

typedef struct {
    uint8_t coarse[ML_MAX_TERRAINS]; /* 0 for a misfit, and where terrain blocks */
    uint8_t fine[ML_MAX_TERRAINS];
    int32_t fineness;
    double unit_cost;    /* of the generation's cheapest terrain */
    int32_t unit_weight; /* its coarse weight */
    ml_accuracy generation;

    /* These follow the terrains in use. */
    int32_t scale;    /* what a search multiplies coarse weights by: 1 or `fineness` */
    int32_t cheapest; /* at that scale */
    ml_accuracy present;
} ml_weights;

void ml_weights_init(ml_weights *weights, const ml_graph *graph);
/** Call it after changes of terrain. */
void ml_weights_update(ml_weights *weights, const ml_graph *graph);

static inline bool ml_weights_misfit(const ml_weights *weights, int terrain) {
    return weights->fine[terrain] && !weights->coarse[terrain];
}

/** What a search counts for a terrain in use. */
static inline int32_t ml_weight_of(const ml_weights *weights, int terrain) {
    return weights->coarse[terrain] ? weights->coarse[terrain] * weights->scale
                                    : weights->fine[terrain];
}

/** What a search counts for `unit_cost`. */
static inline int32_t ml_weights_unit(const ml_weights *weights) {
    return weights->unit_weight * weights->scale;
}
#endif
