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
/* Lanes are unsigned, so a move from spot to spot is held with this added. */
enum { MOVE_BIAS = ML_LANES + 1 };

static void load_costs(ml_matrix *costs, const uint8_t *weights, const uint32_t *shut) {
    for (int r = 0; r < ML_LANES; r++)
        store(&costs->rows[r], choose(shut[r], splat(ML_FAR), widen(&weights[r * ML_LANES])));
}

/* Carries distances along a row in both directions, by doubling: after the round for `by`, each has
 * moved up to 2 by - 1 tiles. `rightwards` and `leftwards` are the costs of `by` tiles. */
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
LANE_OP lanes diagonally(lanes from, const ml_matrix *costs, int r, int from_r, bool left) {
    lanes cost = load(&costs->rows[r]);
    lanes extra = fraction(add(fraction(add(cost, cost), ML_DIAGONAL_EXTRA), splat(1)), 1 << 15);
    lanes beside = max(load(&costs->rows[from_r]), left ? from_left(cost, 1) : from_right(cost, 1));
    lanes step = max(add(cost, extra), top_bit(beside));
    return add(left ? from_left(from, 1) : from_right(from, 1), step);
}

LANE_OP lanes offered(lanes from, const ml_matrix *costs, int r, int dir, ml_shape shape) {
    lanes cost = load(&costs->rows[r]);
    if (shape == ML_SHAPE_HEX)
        return add(min(from, dir > 0 ? from_right(from, 1) : from_left(from, 1)), cost);
    if (shape == ML_SHAPE_SQUARE4) return add(from, cost);
    return min(add(from, cost), min(diagonally(from, costs, r, r - dir, true),
                                    diagonally(from, costs, r, r - dir, false)));
}

/* Relaxes from each `pending` row, down (dir 1) or up (-1), for as long as the next row improves.
 * Returns the rows that changed. */
LANE_OP uint32_t pass(ml_matrix *distances, const ml_matrix *costs, ml_shape shape, int dir,
                      uint32_t pending) {
    uint32_t changed = 0;
    while (pending) {
        int r = dir > 0 ? __builtin_ctz(pending) : 31 - __builtin_clz(pending);
        lanes row = load(&distances->rows[r]);
        for (;;) {
            pending &= ~BIT(r);
            r += dir;
            if (r < 0 || r == ML_LANES) break;
            lanes old = load(&distances->rows[r]);
            row = min(old, offered(row, costs, r, dir, shape));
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

LANE_OP void sweep_shape(ml_matrix *distances, const ml_matrix *costs, ml_shape shape,
                         uint32_t seeded) {
    for (uint32_t rest = seeded; rest; rest &= rest - 1) {
        int r = __builtin_ctz(rest);
        store(&distances->rows[r], spread(load(&distances->rows[r]), load(&costs->rows[r])));
    }
    for (uint32_t down = seeded, up = seeded; down; up = 0)
        down = pass(distances, costs, shape, -1, up | pass(distances, costs, shape, 1, down));
}

static void sweep(ml_matrix *distances, const ml_matrix *costs, ml_shape shape, uint32_t seeded) {
    if (shape == ML_SHAPE_HEX)
        sweep_shape(distances, costs, ML_SHAPE_HEX, seeded);
    else if (shape == ML_SHAPE_SQUARE4)
        sweep_shape(distances, costs, ML_SHAPE_SQUARE4, seeded);
    else
        sweep_shape(distances, costs, ML_SHAPE_SQUARE8, seeded);
}

/* Takes a step where it explains the distance. `move` is what it adds to a spot. */
LANE_OP lanes prefer(lanes chosen, lanes row, lanes offer, int step, int move) {
    return where_equal(row, offer, splat((uint16_t)((move + MOVE_BIAS) * 8 + step)), chosen);
}

/* Of equally good steps the graph's first wins, so they are tried from the last. */
LANE_OP lanes find_parents(const ml_matrix *distances, const ml_matrix *costs, ml_shape shape,
                           int r) {
    int r_above = r ? r - 1 : r, r_below = r < ML_LANES - 1 ? r + 1 : r;
    lanes row = load(&distances->rows[r]), cost = load(&costs->rows[r]);
    lanes above = r_above == r ? splat(ML_FAR) : load(&distances->rows[r_above]);
    lanes below = r_below == r ? splat(ML_FAR) : load(&distances->rows[r_below]);
    lanes chosen = splat(MOVE_BIAS * 8);
    if (shape == ML_SHAPE_HEX) {
        chosen = prefer(chosen, row, add(from_right(above, 1), cost), 5, 1 - ML_LANES);
        chosen = prefer(chosen, row, add(from_left(below, 1), cost), 4, ML_LANES - 1);
    } else if (shape == ML_SHAPE_SQUARE8) {
        chosen = prefer(chosen, row, diagonally(above, costs, r, r_above, true), 7, -ML_LANES - 1);
        chosen = prefer(chosen, row, diagonally(below, costs, r, r_below, false), 6, ML_LANES + 1);
        chosen = prefer(chosen, row, diagonally(above, costs, r, r_above, false), 5, 1 - ML_LANES);
        chosen = prefer(chosen, row, diagonally(below, costs, r, r_below, true), 4, ML_LANES - 1);
    }
    chosen = prefer(chosen, row, add(above, cost), 3, -ML_LANES);
    chosen = prefer(chosen, row, add(below, cost), 2, ML_LANES);
    chosen = prefer(chosen, row, add(from_left(row, 1), cost), 1, -1);
    return prefer(chosen, row, add(from_right(row, 1), cost), 0, 1);
}

static void parent_tree(ml_parent_tree *tree, const ml_matrix *distances, const ml_matrix *costs,
                        ml_shape shape) {
    ml_lanes first_row;
    for (int q = 0; q < ML_LANES; q++) first_row.at[q] = (uint16_t)(q * 8);
    lanes spots = load(&first_row);
    for (int r = 0; r < ML_LANES; r++, spots = add(spots, splat(ML_LANES * 8)))
        store(&tree->rows[r],
              subtract(add(spots, find_parents(distances, costs, shape, r)), splat(MOVE_BIAS * 8)));
}

LANE_OP lanes scaled(lanes a, uint32_t scale) {
    lanes product = fraction(a, (uint16_t)scale);
    for (uint32_t whole = scale >> 16; whole; whole >>= 1, a = add(a, a))
        if (whole & 1) product = add(product, a);
    return product;
}

static void multiply(ml_lanes *out, const ml_lanes *in, uint32_t rows, uint32_t factor) {
    for (; rows; rows &= rows - 1)
        store(&out[__builtin_ctz(rows)], scaled(load(&in[__builtin_ctz(rows)]), factor << 16));
}

LANE_OP lanes bound_within(const ml_alt_table *alt, const ml_alt_goal *target) {
    lanes own_costs = load(&alt->own_costs), bound = splat(0);
    for (int i = 0; i < ML_LANDMARKS; i++) {
        lanes distance = load(&alt->distances[i]);
        bound = max(bound, max(subtract(splat(target->ahead[i]), distance),
                               subtract(subtract(distance, own_costs), splat(target->behind[i]))));
    }
    return bound;
}

LANE_OP lanes bound_by_exits(const ml_alt_table *alt, const ml_room_exits *exits) {
    lanes own_costs = load(&alt->own_costs), bound = splat(ML_FAR);
    for (uint32_t rest = exits->exits; rest; rest &= rest - 1) {
        int i = __builtin_ctz(rest);
        bound =
            min(bound, add(subtract(load(&alt->distances[i]), own_costs), splat(exits->onward[i])));
    }
    return bound;
}

static uint32_t estimate(ml_lanes *bounds, const ml_alt_table *alt, const ml_alt_goal *target,
                         ml_alt_scales scales) {
    lanes rooms = load(&alt->rooms), all = splat(ML_FAR);
    uint32_t used = 0;
    for (uint32_t rest = ~equal(rooms, splat(0)); rest;) {
        uint16_t room = alt->rooms.at[__builtin_ctz(rest)];
        lanes bound = scaled(bound_by_exits(alt, &target->rooms[room]), scales.by_exits);
        used |= target->rooms[room].exits;
        if (room == target->goal_room) {
            bound = min(bound, scaled(bound_within(alt, target), scales.within));
            used = BIT(ML_LANDMARKS) - 1;
        }
        uint32_t inside = equal(rooms, splat(room));
        all = choose(inside, bound, all);
        rest &= ~inside;
    }
    store(bounds, all);
    return used;
}

static uint32_t lower(ml_lanes *best, const ml_lanes *offers, uint16_t margin, uint32_t allowed) {
    lanes old = load(best), lowered = min(old, add(load(offers), splat(margin)));
    store(best, choose(allowed, lowered, old));
    return ~equal(lowered, old) & allowed;
}

static uint32_t adopt(ml_lane_labels *labels, const ml_lanes *offers, uint32_t allowed,
                      uint16_t parent, uint16_t margin) {
    lanes old = load(&labels->costs), best = choose(allowed, min(old, load(offers)), old);
    store(&labels->costs, best);
    store(&labels->parents, where_equal(best, old, load(&labels->parents), splat(parent)));
    return ~equal(min(add(best, splat(margin)), old), old);
}

static uint32_t cross(ml_lane_labels *labels, const ml_lanes *edges, uint32_t entered,
                      uint16_t margin) {
    lanes old = load(&labels->costs), best = old, parents = load(&labels->parents);
    for (; entered; entered &= entered - 1) {
        int lane = __builtin_ctz(entered);
        lanes lowered = min(best, add(load(&edges[lane]), splat(labels->costs.at[lane])));
        parents = where_equal(lowered, best, parents, splat((uint16_t)lane));
        best = lowered;
    }
    store(&labels->costs, best);
    store(&labels->parents, parents);
    return ~equal(min(add(best, splat(margin)), old), old);
}

static void least_of_eights(uint16_t least[4], const ml_lanes *a, const ml_lanes *b,
                            uint32_t some) {
    ml_lanes sums;
    store(&sums, choose(some, add(load(a), load(b)), splat(ML_FAR)));
    for (int group = 0; group < 4; group++) least[group] = smallest_of_eight(&sums.at[8 * group]);
}

static uint32_t least(const ml_lanes *a, const ml_lanes *b, uint32_t some) {
    lanes sums = choose(some, add(load(a), load(b)), splat(ML_FAR));
    uint16_t sum = smallest(sums);
    return (uint32_t)sum * ML_LANES + (uint32_t)__builtin_ctz(equal(sums, splat(sum)));
}

const ml_kernels KERNELS = {load_costs, sweep, parent_tree, multiply,        estimate,
                            lower,      adopt, cross,       least_of_eights, least};
