/* A router uses only the best instruction set that it finds, so each of the others is held against
 * the portable kernels here, on random input. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/hash.h"
#include "path/simd/kernels.h"

enum { ROOMS = 3, TRIALS = 150 };

typedef struct {
    ml_matrix costs, distances, multiplied;
    ml_lane_labels labels;
    ml_lanes bounds;
    ml_parent_tree tree;
    uint32_t returned[5];
    uint16_t least[4];
} outcome;

static uint32_t any_bits(ml_rng *rng) { return (uint32_t)ml_rng_next(rng); }

/* Mostly small, so that there are ties, but some large enough to saturate. */
static void fill(ml_rng *rng, uint16_t *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = (uint16_t)(ml_rng_below(rng, 8) ? ml_rng_below(rng, 40)
                                                    : ML_FAR - ml_rng_below(rng, 30));
}

static void run_sweep(const ml_kernels *kernels, ml_rng *rng, outcome *out) {
    uint8_t weights[ML_LANES * ML_LANES];
    uint32_t shut[ML_LANES], seeded = 0;
    uint64_t dearest = ml_rng_below(rng, 2) ? 5 : UINT8_MAX;
    ml_shape shape = (ml_shape)ml_rng_below(rng, 3);
    for (size_t i = 0; i < sizeof weights; i++)
        weights[i] = (uint8_t)(1 + ml_rng_below(rng, dearest));
    for (int r = 0; r < ML_LANES; r++) {
        uint32_t half = any_bits(rng);
        shut[r] = half & any_bits(rng);
    }
    kernels->load_costs(&out->costs, weights, shut);
    memset(&out->distances, 0xff, sizeof out->distances);
    for (int i = 0; i < 3; i++) {
        uint64_t spot = ml_rng_below(rng, sizeof weights);
        fill(rng, &out->distances.spots[spot], 1);
        seeded |= UINT32_C(1) << spot / ML_LANES;
    }
    kernels->sweep(&out->distances, &out->costs, shape, seeded);
    kernels->parent_tree(&out->tree, &out->distances, &out->costs, shape);
    uint32_t rows = any_bits(rng);
    kernels->multiply(out->multiplied.rows, out->distances.rows, rows, 1 + any_bits(rng) % 50);
}

static void run_estimate(const ml_kernels *kernels, ml_rng *rng, outcome *out) {
    ml_alt_table alt;
    ml_room_exits exits[ROOMS];
    ml_alt_goal target = {.rooms = exits, .goal_room = 1};
    for (int lane = 0; lane < ML_LANES; lane++)
        alt.rooms.at[lane] = (uint16_t)ml_rng_below(rng, ROOMS);
    fill(rng, alt.own_costs.at, ML_LANES);
    for (int i = 0; i < ML_LANDMARKS; i++) fill(rng, alt.distances[i].at, ML_LANES);
    for (int room = 0; room < ROOMS; room++) {
        fill(rng, exits[room].onward, ML_LANDMARKS);
        exits[room].exits = any_bits(rng) % 16;
    }
    fill(rng, target.ahead, ML_LANDMARKS);
    fill(rng, target.behind, ML_LANDMARKS);
    out->returned[0] = kernels->estimate(&out->bounds, &alt, &target,
                                         (ml_alt_scales){any_bits(rng) >> 13, 1 << 16});
}

static void run_labels(const ml_kernels *kernels, ml_rng *rng, outcome *out) {
    ml_lanes *costs = &out->labels.costs, *edges = out->distances.rows;
    fill(rng, costs->at, ML_LANES);
    out->returned[1] = kernels->lower(costs, &edges[0], 2, any_bits(rng));
    out->returned[2] = kernels->adopt(&out->labels, &edges[1], any_bits(rng), 40, 3);
    out->returned[3] = kernels->cross(&out->labels, edges, any_bits(rng), 3);
    out->returned[4] = kernels->least(costs, &out->bounds, any_bits(rng));
    kernels->least_of_eights(out->least, costs, &out->bounds, any_bits(rng));
}

static void run_all(const ml_kernels *kernels, uint64_t seed, outcome *out) {
    ml_rng rng = {seed};
    memset(out, 0, sizeof *out);
    run_sweep(kernels, &rng, out);
    run_estimate(kernels, &rng, out);
    run_labels(kernels, &rng, out);
}

static void check_matches_portable(ml_instruction_set set) {
    const ml_kernels *kernels = ml_kernels_for(set);
    if (!kernels) {
        skip();
        return;
    }
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        outcome expected, got;
        run_all(ml_kernels_for(ML_SIMD_PORTABLE), seed, &expected);
        run_all(kernels, seed, &got);
        assert_memory_equal(&expected, &got, sizeof got);
    }
}

static void avx2_matches_portable(void **state) {
    (void)state;
    check_matches_portable(ML_SIMD_AVX2);
}

static void avx512_matches_portable(void **state) {
    (void)state;
    check_matches_portable(ML_SIMD_AVX512);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(avx2_matches_portable),
                                       cmocka_unit_test(avx512_matches_portable)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
