#if defined(ML_FOR_AVX512)
#include "path/simd/lanes_avx512.h"
#define KERNELS ml_kernels_avx512
#elif defined(ML_FOR_AVX2)
#include "path/simd/lanes_avx2.h"
#define KERNELS ml_kernels_avx2
#else
#include "path/simd/lanes_portable.h"
#define KERNELS ml_kernels_portable
#endif

#define ALL_LANES UINT32_MAX
#define BIT(lane) (UINT32_C(1) << (lane))

static void lay(ml_field *costs, const uint8_t *prices, const uint32_t *shut) {
    for (int r = 0; r < ML_LANES; r++)
        store(&costs->rows[r], choose(shut[r], splat(ML_FAR), widen(&prices[r * ML_LANES])));
}

/* Carries distances along a row both ways, by doubling: after the round for `by`, each has
 * travelled up to 2 by - 1 tiles. The two tolls are the costs of `by` tiles in a row. */
LANE_OP lanes spread(lanes row, lanes cost) {
    lanes rightwards = cost, leftwards = cost;
#pragma GCC unroll 5
    for (int round = 0; round < 5; round++) {
        int by = 1 << round;
        lanes next =
            min(min(row, add(from_left(row, by), rightwards)), add(from_right(row, by), leftwards));
        if (round == 0 && equal(next, row) == ALL_LANES) break;
        row = next;
        rightwards = add(rightwards, from_left(rightwards, by));
        leftwards = add(leftwards, from_right(leftwards, by));
    }
    return row;
}

/* The distances that row `r` is offered by diagonal steps from a row next to it. A step is barred
 * if either tile beside it is. */
LANE_OP lanes diagonally(lanes from, const ml_field *costs, int r, int from_r, bool left) {
    lanes cost = load(&costs->rows[r]);
    lanes extra = fraction(add(fraction(add(cost, cost), ML_DIAGONAL_EXTRA), splat(1)), 1 << 15);
    lanes beside = max(load(&costs->rows[from_r]), left ? from_left(cost, 1) : from_right(cost, 1));
    lanes toll = max(add(cost, extra), top_bit(beside));
    return add(left ? from_left(from, 1) : from_right(from, 1), toll);
}

LANE_OP lanes offered(lanes from, const ml_field *costs, int r, int way, ml_shape shape) {
    lanes cost = load(&costs->rows[r]);
    if (shape == ML_SHAPE_HEX)
        return add(min(from, way > 0 ? from_right(from, 1) : from_left(from, 1)), cost);
    if (shape == ML_SHAPE_SQUARE4) return add(from, cost);
    return min(add(from, cost), min(diagonally(from, costs, r, r - way, true),
                                    diagonally(from, costs, r, r - way, false)));
}

/* Pushes each `pending` row on, down (way 1) or up (-1), for as long as that improves the next.
 * Returns the rows that changed. */
LANE_OP uint32_t pass(ml_field *distances, const ml_field *costs, ml_shape shape, int way,
                      uint32_t pending) {
    uint32_t changed = 0;
    while (pending) {
        int r = way > 0 ? __builtin_ctz(pending) : 31 - __builtin_clz(pending);
        lanes row = load(&distances->rows[r]);
        for (;;) {
            pending &= ~BIT(r);
            r += way;
            if (r < 0 || r == ML_LANES) break;
            lanes old = load(&distances->rows[r]);
            row = min(old, offered(row, costs, r, way, shape));
            if (equal(row, old) != ALL_LANES) {
                row = spread(row, load(&costs->rows[r]));
                store(&distances->rows[r], row);
                changed |= BIT(r);
            } else if (!(pending & BIT(r))) {
                break;
            }
        }
    }
    return changed;
}

LANE_OP void sweep_shape(ml_field *distances, const ml_field *costs, ml_shape shape,
                         uint32_t seeded) {
    for (uint32_t rest = seeded; rest; rest &= rest - 1) {
        int r = __builtin_ctz(rest);
        store(&distances->rows[r], spread(load(&distances->rows[r]), load(&costs->rows[r])));
    }
    for (uint32_t down = seeded, up = seeded; down; up = 0)
        down = pass(distances, costs, shape, -1, up | pass(distances, costs, shape, 1, down));
}

static void sweep(ml_field *distances, const ml_field *costs, ml_shape shape, uint32_t seeded) {
    if (shape == ML_SHAPE_HEX)
        sweep_shape(distances, costs, ML_SHAPE_HEX, seeded);
    else if (shape == ML_SHAPE_SQUARE4)
        sweep_shape(distances, costs, ML_SHAPE_SQUARE4, seeded);
    else
        sweep_shape(distances, costs, ML_SHAPE_SQUARE8, seeded);
}

/* The lanes of row `r` that are best reached from each direction, in the order of a board's steps.
 */
LANE_OP void find_parents(const ml_field *distances, const ml_field *costs, ml_shape shape, int r,
                          uint32_t by_step[8]) {
    int r_above = r ? r - 1 : r, r_below = r < ML_LANES - 1 ? r + 1 : r;
    lanes row = load(&distances->rows[r]), cost = load(&costs->rows[r]);
    lanes above = r_above == r ? splat(ML_FAR) : load(&distances->rows[r_above]);
    lanes below = r_below == r ? splat(ML_FAR) : load(&distances->rows[r_below]);
    by_step[0] = equal(row, add(from_right(row, 1), cost));
    by_step[1] = equal(row, add(from_left(row, 1), cost));
    by_step[2] = equal(row, add(below, cost));
    by_step[3] = equal(row, add(above, cost));
    if (shape == ML_SHAPE_HEX) {
        by_step[4] = equal(row, add(from_left(below, 1), cost));
        by_step[5] = equal(row, add(from_right(above, 1), cost));
    } else if (shape == ML_SHAPE_SQUARE8) {
        by_step[4] = equal(row, diagonally(below, costs, r, r_below, true));
        by_step[5] = equal(row, diagonally(above, costs, r, r_above, false));
        by_step[6] = equal(row, diagonally(below, costs, r, r_below, false));
        by_step[7] = equal(row, diagonally(above, costs, r, r_above, true));
    }
}

static void plant(ml_tree *tree, const ml_field *distances, const ml_field *costs, ml_shape shape) {
    for (int r = 0; r < ML_LANES; r++) {
        uint32_t by_step[8] = {0}, taken = 0;
        find_parents(distances, costs, shape, r, by_step);
        for (int step = 0; step < 8; step++) {
            by_step[step] &= ~taken;
            taken |= by_step[step];
        }
        tree->planes[r][0] = by_step[1] | by_step[3] | by_step[5] | by_step[7];
        tree->planes[r][1] = by_step[2] | by_step[3] | by_step[6] | by_step[7];
        tree->planes[r][2] = by_step[4] | by_step[5] | by_step[6] | by_step[7];
    }
}

LANE_OP lanes scaled(lanes a, uint32_t scale) {
    lanes product = fraction(a, (uint16_t)scale);
    for (uint32_t whole = scale >> 16; whole; whole >>= 1, a = add(a, a))
        if (whole & 1) product = add(product, a);
    return product;
}

LANE_OP lanes bound_within(const ml_marks *marks, const ml_bearings *bearings) {
    lanes tolls = load(&marks->tolls), bound = splat(0);
    for (int i = 0; i < ML_LANDMARKS; i++) {
        lanes distance = load(&marks->distances[i]);
        bound = max(bound, max(subtract(splat(bearings->ahead[i]), distance),
                               subtract(subtract(distance, tolls), splat(bearings->behind[i]))));
    }
    return bound;
}

LANE_OP lanes bound_by_exits(const ml_marks *marks, const ml_exits *exits) {
    lanes tolls = load(&marks->tolls), bound = splat(ML_FAR);
    for (uint32_t rest = exits->exits; rest; rest &= rest - 1) {
        int i = __builtin_ctz(rest);
        bound =
            min(bound, add(subtract(load(&marks->distances[i]), tolls), splat(exits->onward[i])));
    }
    return bound;
}

static uint32_t estimate(ml_row *bounds, const ml_marks *marks, const ml_bearings *bearings,
                         ml_scales scales) {
    lanes zones = load(&marks->zones), all = splat(ML_FAR);
    uint32_t used = 0;
    for (uint32_t rest = ~equal(zones, splat(0)); rest;) {
        uint16_t zone = marks->zones.at[__builtin_ctz(rest)];
        lanes bound = scaled(bound_by_exits(marks, &bearings->zones[zone]), scales.by_exits);
        used |= bearings->zones[zone].exits;
        if (zone == bearings->goal_zone) {
            bound = min(bound, scaled(bound_within(marks, bearings), scales.within));
            used = BIT(ML_LANDMARKS) - 1;
        }
        uint32_t inside = equal(zones, splat(zone));
        all = choose(inside, bound, all);
        rest &= ~inside;
    }
    store(bounds, all);
    return used;
}

static uint32_t lower(ml_row *best, const ml_row *offers, uint16_t margin, uint32_t allowed) {
    lanes old = load(best), lowered = min(old, add(load(offers), splat(margin)));
    store(best, choose(allowed, lowered, old));
    return ~equal(lowered, old) & allowed;
}

static uint32_t adopt(ml_labels *labels, const ml_row *offers, uint32_t allowed, uint16_t parent,
                      uint16_t margin) {
    lanes old = load(&labels->costs), best = choose(allowed, min(old, load(offers)), old);
    store(&labels->costs, best);
    store(&labels->parents, where_equal(best, old, load(&labels->parents), splat(parent)));
    return ~equal(min(add(best, splat(margin)), old), old);
}

static uint32_t cross(ml_labels *labels, const ml_row *ways, uint32_t entered, uint16_t margin) {
    lanes old = load(&labels->costs), best = old, parents = load(&labels->parents);
    for (; entered; entered &= entered - 1) {
        int lane = __builtin_ctz(entered);
        lanes lowered = min(best, add(load(&ways[lane]), splat(labels->costs.at[lane])));
        parents = where_equal(lowered, best, parents, splat((uint16_t)lane));
        best = lowered;
    }
    store(&labels->costs, best);
    store(&labels->parents, parents);
    return ~equal(min(add(best, splat(margin)), old), old);
}

static void least_of_eights(uint16_t least[4], const ml_row *a, const ml_row *b, uint32_t some) {
    ml_row sums;
    store(&sums, choose(some, add(load(a), load(b)), splat(ML_FAR)));
    for (int group = 0; group < 4; group++) least[group] = smallest_of_eight(&sums.at[8 * group]);
}

static uint32_t least(const ml_row *a, const ml_row *b, uint32_t some) {
    lanes sums = choose(some, add(load(a), load(b)), splat(ML_FAR));
    uint16_t sum = smallest(sums);
    return (uint32_t)sum * ML_LANES + (uint32_t)__builtin_ctz(equal(sums, splat(sum)));
}

const ml_kernels KERNELS = {lay,   sweep, plant,           estimate, lower,
                            adopt, cross, least_of_eights, least};
