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
    ml_striped costs, distances, multiplied;
    ml_lane_labels labels[1 + ML_SIDES];
    ml_lanes bounds[3], sides[ML_SIDES];
    ml_parent_tree tree;
    ml_matrix steps;
    uint32_t returned[5];
    ml_side_priorities priorities[2];
} outcome;

static uint32_t any_bits(ml_rng *rng) { return (uint32_t)ml_rng_next(rng); }

/* Mostly small, so that there are ties, but some large enough to saturate. */
static void fill(ml_rng *rng, uint16_t *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = (uint16_t)(ml_rng_below(rng, 8) ? ml_rng_below(rng, 40)
                                                    : ML_FAR - ml_rng_below(rng, 30));
}

/* Costs are above 0, so only the shortest distances are each the least of their own start and what
 * their neighbours offer. */
static void check_shortest(const ml_striped *before, const outcome *out, int step_count) {
    static const int steps[6][2] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {-1, 1}, {1, -1}};
    for (int spot = 0; spot < ML_LANES * ML_LANES; spot++) {
        int least = ml_striped_at(before, spot);
        for (int i = 0; i < step_count; i++) {
            int q = spot % ML_LANES + steps[i][0], r = spot / ML_LANES + steps[i][1];
            if (q < 0 || r < 0 || q == ML_LANES || r == ML_LANES) continue;
            int offer =
                ml_striped_at(&out->distances, r * ML_LANES + q) + ml_striped_at(&out->costs, spot);
            if (offer < least) least = offer;
        }
        assert_int_equal(ml_striped_at(&out->distances, spot), least);
    }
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
    kernels->sweeps->load_costs(&out->costs, weights, shut);
    memset(&out->distances, 0xff, sizeof out->distances);
    for (int i = 0; i < 3; i++) {
        uint64_t spot = ml_rng_below(rng, sizeof weights);
        fill(rng, &out->distances.places[spot], 1);
        seeded |= UINT32_C(1) << spot / ML_LANES;
    }
    if (ml_rng_below(rng, 2)) {
        fill(rng, out->sides[0].at, ML_LANES);
        kernels->sweeps->lower_side(&out->distances, (int)ml_rng_below(rng, ML_SIDES), out->sides);
        seeded = UINT32_MAX;
    }
    ml_striped before = out->distances;
    kernels->sweeps->sweep(&out->distances, &out->costs, shape, seeded,
                           (int)ml_rng_below(rng, ML_LANES));
    kernels->sweeps->read_sides(out->sides, &out->distances);
    kernels->sweeps->steps_back(&out->steps, &out->distances, &out->costs, shape);
    kernels->sweeps->parent_tree(&out->tree, &out->distances, &out->costs, shape);
    out->multiplied = out->distances;
    kernels->multiply(&out->multiplied, 1 + any_bits(rng) % 50);
    if (shape != ML_SHAPE_SQUARE8) check_shortest(&before, out, shape == ML_SHAPE_HEX ? 6 : 4);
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
    ml_alt_scales scales = {any_bits(rng) >> 13, 1 << 16};
    out->returned[0] = kernels->estimate(&out->bounds[0], &alt, &target, scales);
    out->returned[1] =
        kernels->estimate_in(&out->bounds[1], &alt, &target, scales, 1 + (int)ml_rng_below(rng, 2));
}

static void run_labels(const ml_kernels *kernels, ml_rng *rng, outcome *out) {
    ml_lane_labels *labels = out->labels,
                   *around[ML_SIDES] = {&labels[1], &labels[2], &labels[3], &labels[4]};
    for (int i = 0; i <= ML_SIDES; i++) {
        fill(rng, labels[i].costs.at, ML_LANES);
        fill(rng, labels[i].bounds.at, ML_LANES);
        for (int lane = 0; lane < ML_LANES; lane++)
            labels[i].sent.at[lane] = ml_rng_below(rng, 3) ? ML_FAR : 0;
    }
    ml_edge_costs edges;
    for (int i = 0; i < ML_LANES * ML_LANES; i++) {
        edges.low[i / ML_LANES][i % ML_LANES] = (uint8_t)(ml_rng_below(rng, 30) - 3);
        edges.high[i / ML_LANES][i % ML_LANES] = (uint8_t)(ml_rng_below(rng, 3) - 1);
    }
    ml_edge_form form = {ml_rng_below(rng, 2) ? 1 : 3, ml_rng_below(rng, 2)};
    out->bounds[2] = labels->costs;
    out->returned[2] = kernels->lower(&out->bounds[2], &labels[1].costs, 2, any_bits(rng));
    out->returned[3] = kernels->take_offers(labels, around, 3);
    kernels->cross(&out->priorities[0], labels, &edges, form, out->returned[3], 3);
    kernels->adopt(&out->priorities[1], &labels[1], &labels[2].costs, ML_FROM_SWEEP, 3);
    out->returned[4] = kernels->least(&labels->costs, &out->bounds[0], any_bits(rng));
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
