#include "path/weights.h"

#include <math.h>

#include "path/simd/kernels.h"

enum { MAX_WEIGHT = UINT8_MAX, MAX_UNIT_WEIGHT = 50 };
/* How far a weight may be from its cost, as a share of it. */
static const double EXACT = 1e-12, CLOSE = 0.03, USABLE = 0.08;

typedef struct {
    uint8_t weight;
    double error; /* the worst in any step, as a share of it */
} rounding;

static rounding round_cost(const ml_weights *weights, const ml_graph *graph, int terrain,
                           int32_t unit_weight) {
    double ideal = fmin(graph->cost[terrain] / weights->unit_cost * unit_weight, 1e9);
    uint8_t weight = (uint8_t)fmax(1, fmin(round(ideal), MAX_WEIGHT));
    double error = fabs(weight / ideal - 1);
    if (graph->shape == ML_SHAPE_SQUARE8)
        error = fmax(error, fabs(ml_diagonal_cost(weight) / (ideal * ML_SQRT2) - 1));
    return (rounding){weight, error};
}

static double worst_error(const ml_weights *weights, const ml_graph *graph, int32_t unit_weight) {
    double worst = 0;
    for (int t = 0; t < graph->grid->terrain_count; t++)
        if (graph->tiles_of[t])
            worst = fmax(worst, round_cost(weights, graph, t, unit_weight).error);
    return worst;
}

/* The highest weight for the cheapest terrain that leaves room under ML_FAR for a long route. */
static int32_t weight_limit(const ml_weights *weights, const ml_graph *graph) {
    double mean = 0;
    for (int t = 0; t < graph->grid->terrain_count; t++)
        if (graph->tiles_of[t])
            mean += graph->cost[t] / weights->unit_cost * graph->tiles_of[t] /
                    (double)graph->open_tiles;
    double long_route = (graph->grid->width + graph->grid->height) * mean;
    return (int32_t)fmax(2, fmin(ML_FAR / fmax(long_route, 1), MAX_UNIT_WEIGHT));
}

static void choose_coarse(ml_weights *weights, const ml_graph *graph, int32_t limit) {
    weights->unit_weight = 1;
    double least = worst_error(weights, graph, 1);
    for (int32_t weight = 2; weight <= limit && least > EXACT; weight++) {
        double error = worst_error(weights, graph, weight);
        if (error < least) weights->unit_weight = weight;
        least = fmin(least, error);
    }
    weights->generation = (ml_accuracy){.exact = least <= EXACT && graph->shape != ML_SHAPE_SQUARE8,
                                        .usable = least <= USABLE};
    for (int t = 0; t < graph->grid->terrain_count; t++) {
        if (graph->cost[t] == 0) continue;
        rounding coarse = round_cost(weights, graph, t, weights->unit_weight);
        if (graph->tiles_of[t] || coarse.error <= (weights->generation.exact ? EXACT : CLOSE))
            weights->coarse[t] = coarse.weight;
    }
}

/* It matters most that each misfit is usable, and next that it is exact. */
static double misfit_penalty(const ml_weights *weights, const ml_graph *graph, int32_t fineness) {
    double penalty = 0;
    for (int t = 0; t < graph->grid->terrain_count; t++) {
        if (weights->coarse[t] * fineness > MAX_WEIGHT) return INFINITY;
        if (weights->coarse[t] || graph->cost[t] == 0) continue;
        double error = round_cost(weights, graph, t, weights->unit_weight * fineness).error;
        penalty += error > USABLE ? 2 * ML_MAX_TERRAINS : error > EXACT ? 1 + error : 0;
    }
    return penalty;
}

static void choose_fine(ml_weights *weights, const ml_graph *graph, int32_t limit) {
    weights->fineness = 1;
    double least = misfit_penalty(weights, graph, 1);
    for (int32_t factor = 2; factor * weights->unit_weight <= limit && least > 0; factor++) {
        double penalty = misfit_penalty(weights, graph, factor);
        if (penalty < least) weights->fineness = factor;
        least = fmin(least, penalty);
    }
    int32_t unit_weight = weights->unit_weight * weights->fineness;
    for (int t = 0; t < graph->grid->terrain_count; t++) {
        if (graph->cost[t] == 0) continue;
        weights->fine[t] = weights->coarse[t] ? (uint8_t)(weights->coarse[t] * weights->fineness)
                                              : round_cost(weights, graph, t, unit_weight).weight;
    }
}

void ml_weights_init(ml_weights *weights, const ml_graph *graph) {
    *weights = (ml_weights){.unit_cost = graph->open_tiles ? graph->cheapest_cost : 1};
    int32_t limit = weight_limit(weights, graph);
    choose_coarse(weights, graph, limit);
    choose_fine(weights, graph, limit);
    ml_weights_update(weights, graph);
}

void ml_weights_update(ml_weights *weights, const ml_graph *graph) {
    weights->scale = 1;
    weights->present = weights->generation;
    for (int t = 0; t < graph->grid->terrain_count; t++) {
        if (!ml_graph_uses(graph, t) || !ml_weights_misfit(weights, t)) continue;
        weights->scale = weights->fineness;
        double error = round_cost(weights, graph, t, ml_weights_unit(weights)).error;
        weights->present.exact &= error <= EXACT;
        weights->present.usable &= error <= USABLE;
    }
    weights->cheapest = ml_weights_unit(weights);
    for (int t = 0; t < graph->grid->terrain_count; t++)
        if (ml_graph_uses(graph, t))
            weights->cheapest = ML_MIN(weights->cheapest, ml_weight_of(weights, t));
}
