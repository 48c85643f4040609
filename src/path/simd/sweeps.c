#ifdef ML_FOR_AVX2
#include "path/simd/stripes_avx2.h"
#define SWEEPS ml_sweeps_avx2
#else
#include "path/simd/stripes_portable.h"
#define SWEEPS ml_sweeps_portable
#endif

#define BIT(lane) (UINT32_C(1) << (lane))
#define BOTH(op, a, b) ((row){op((a).outer, (b).outer), op((a).inner, (b).inner)})
enum { LAST = ML_LANES - 1 };
/* Lanes are unsigned, so a move from spot to spot is held with this added. */
enum { MOVE_BIAS = ML_LANES + 1 };

STRIPE_OP row load(const ml_striped *cell, int r) {
    return (row){load_pair(cell->rows[r].at), load_pair(&cell->rows[r].at[PAIR])};
}

STRIPE_OP void store(ml_striped *cell, int r, row a) {
    store_pair(cell->rows[r].at, a.outer);
    store_pair(&cell->rows[r].at[PAIR], a.inner);
}

STRIPE_OP row all(uint16_t value) { return (row){splat(value), splat(value)}; }
STRIPE_OP row least(row a, row b) { return BOTH(min, a, b); }
STRIPE_OP row sum(row a, row b) { return BOTH(add, a, b); }

STRIPE_OP bool lowers(row offer, row old) {
    return !is_zero(either(subtract(old.outer, offer.outer), subtract(old.inner, offer.inner)));
}

/* ML_FAR in the lanes that such a slide leaves empty, and 0 in the others. */
STRIPE_OP pair vacated(int first, int second) {
    return subtract(splat(ML_FAR), slide(splat(ML_FAR), first, second));
}

/* Each tile takes the value of the one beside it, or ML_FAR if there is none. */
STRIPE_OP row from_left(row a) {
    return (row){either(slide(seconds(a.outer, a.inner), -1, 0), vacated(-1, 0)),
                 firsts(a.outer, a.inner)};
}

STRIPE_OP row from_right(row a) {
    return (row){either(slide(firsts(a.inner, a.outer), 0, 1), vacated(0, 1)),
                 seconds(a.inner, a.outer)};
}

static void load_costs(ml_striped *costs, const uint8_t *weights, const uint32_t *shut) {
    for (int r = 0; r < ML_LANES; r++) store(costs, r, widen(&weights[r * ML_LANES], shut[r]));
}

/* Carries distances along a row in both directions: within each four tiles, then from four to four
 * by doubling, and then back inside them. The first stripe goes left while the second goes right.
 */
STRIPE_OP row spread(row a, row cost) {
    pair near_half = add(cost.outer, cost.inner);
    pair entering = either(near_half, vacated(-1, 1)), far_half = swap(entering);
    pair inner = min(a.inner, add(a.outer, cost.inner)), facing = swap(inner);
    pair ends = min(min(a.outer, add(a.inner, cost.outer)), add(facing, near_half));
    inner = min(inner, add(facing, cost.inner));
    pair across = add(near_half, far_half);
#pragma GCC unroll 3
    for (int by = 1; by < STRIPE; by *= 2) {
        ends = min(ends, add(slide(ends, by, -by), across));
        across = add(across, slide(across, by, -by));
    }
    pair beside = slide(ends, 1, -1), opposite = swap(beside);
    inner = min(inner, add(beside, add(far_half, cost.inner)));
    return (row){min(ends, add(opposite, either(cost.outer, vacated(-1, 1)))),
                 min(inner, add(opposite, entering))};
}

/* A step is barred if either tile beside it is. */
STRIPE_OP pair diagonal_cost(pair cost, pair beside, pair other_side) {
    pair extra = fraction(add(fraction(add(cost, cost), ML_DIAGONAL_EXTRA), splat(1)), 1 << 15);
    return max(add(cost, extra), top_bit(max(beside, other_side)));
}

/* The distances that row `r` is offered by diagonal steps from a row next to it. */
STRIPE_OP row diagonally(row from, const ml_striped *costs, int r, int from_r, bool left) {
    row cost = load(costs, r), behind = load(costs, from_r);
    row beside = left ? from_left(cost) : from_right(cost);
    return sum(left ? from_left(from) : from_right(from),
               (row){diagonal_cost(cost.outer, behind.outer, beside.outer),
                     diagonal_cost(cost.inner, behind.inner, beside.inner)});
}

/* The distances that row `r` is offered by row `r - dir`. */
STRIPE_OP row offered(row from, const ml_striped *costs, int r, int dir, ml_shape shape) {
    row cost = load(costs, r);
    if (shape == ML_SHAPE_HEX)
        return sum(least(from, dir > 0 ? from_right(from) : from_left(from)), cost);
    if (shape == ML_SHAPE_SQUARE4) return sum(from, cost);
    return least(sum(from, cost), least(diagonally(from, costs, r, r - dir, true),
                                        diagonally(from, costs, r, r - dir, false)));
}

/* Relaxes each `pending` row, going down (dir 1) or up (-1), and the rows after it for as long as
 * they improve. Returns the rows that a pass the other way will improve. Finding those here costs
 * little, since each row must wait for the one before. */
STRIPE_OP uint32_t pass(ml_striped *distances, const ml_striped *costs, ml_shape shape, int dir,
                        uint32_t pending) {
    int first = dir > 0 ? 0 : LAST, last = LAST - first;
    uint32_t behind = 0;
    while (pending) {
        int r = dir > 0 ? __builtin_ctz(pending) : LAST - __builtin_clz(pending);
        row old = load(distances, r), offer = old;
        if (r != first) offer = offered(load(distances, r - dir), costs, r, dir, shape);
        do {
            row now = spread(least(old, offer), load(costs, r));
            store(distances, r, now);
            pending &= ~BIT(r);
            if (r != first) {
                row back = offered(now, costs, r - dir, -dir, shape);
                behind |= (uint32_t)lowers(back, load(distances, r - dir)) << (r - dir);
            }
            if (r == last) break;
            r += dir;
            old = load(distances, r);
            offer = offered(now, costs, r, dir, shape);
        } while (lowers(offer, old) | (pending >> r & 1));
    }
    return behind;
}

STRIPE_OP void sweep_shape(ml_striped *distances, const ml_striped *costs, ml_shape shape,
                           uint32_t seeded, int source) {
    for (uint32_t up = seeded & (BIT(source) - 1), down = seeded ^ up; down | up; up = 0)
        down = pass(distances, costs, shape, -1, up | pass(distances, costs, shape, 1, down));
}

static void sweep(ml_striped *distances, const ml_striped *costs, ml_shape shape, uint32_t seeded,
                  int source) {
    if (shape == ML_SHAPE_HEX)
        sweep_shape(distances, costs, ML_SHAPE_HEX, seeded, source);
    else if (shape == ML_SHAPE_SQUARE4)
        sweep_shape(distances, costs, ML_SHAPE_SQUARE4, seeded, source);
    else
        sweep_shape(distances, costs, ML_SHAPE_SQUARE8, seeded, source);
}

static void read_sides(ml_lanes sides[ML_SIDES], const ml_striped *distances) {
    for (int r = 0; r < ML_LANES; r += STRIPE)
        read_ends(&sides[ML_LEFT].at[r], &sides[ML_RIGHT].at[r], &distances->rows[r]);
    unstripe(&sides[ML_TOP], load(distances, 0));
    unstripe(&sides[ML_BOTTOM], load(distances, LAST));
}

static void lower_side(ml_striped *distances, int side, const ml_lanes *offers) {
    if (side < ML_LEFT) {
        int r = side == ML_TOP ? 0 : LAST;
        store(distances, r, least(load(distances, r), stripe(offers)));
        return;
    }
    pair others = side == ML_LEFT ? slide(splat(ML_FAR), -1, 0) : slide(splat(ML_FAR), 0, 1);
    for (int r = 0; r < ML_LANES; r++) {
        uint16_t *outer = distances->rows[r].at;
        store_pair(outer, min(load_pair(outer), either(splat(offers->at[r]), others)));
    }
}

/* Notes a step where it explains the distance: as a bit among `every` such step, or else in place
 * of the last. `move` is what it adds to a spot. */
STRIPE_OP pair note_pair(pair noted, pair distance, pair offer, int step, int move, bool every) {
    if (every)
        return either(noted, where_equal(distance, offer, splat((uint16_t)BIT(step)), splat(0)));
    return where_equal(distance, offer, splat((uint16_t)((move + MOVE_BIAS) * 8 + step)), noted);
}

STRIPE_OP row note(row noted, row distance, row offer, int step, int move, bool every) {
    return (row){note_pair(noted.outer, distance.outer, offer.outer, step, move, every),
                 note_pair(noted.inner, distance.inner, offer.inner, step, move, every)};
}

/* Of equally good steps the graph's first wins, so they are tried from the last. */
STRIPE_OP row find_parents(const ml_striped *distances, const ml_striped *costs, ml_shape shape,
                           int r, bool every) {
    int up = r ? r - 1 : r, down = r < LAST ? r + 1 : r;
    row here = load(distances, r), cost = load(costs, r);
    row above = up == r ? all(ML_FAR) : load(distances, up);
    row below = down == r ? all(ML_FAR) : load(distances, down);
    row noted = all(every ? 0 : MOVE_BIAS * 8);
    if (shape == ML_SHAPE_HEX) {
        noted = note(noted, here, sum(from_right(above), cost), 5, 1 - ML_LANES, every);
        noted = note(noted, here, sum(from_left(below), cost), 4, ML_LANES - 1, every);
    } else if (shape == ML_SHAPE_SQUARE8) {
        noted = note(noted, here, diagonally(above, costs, r, up, true), 7, -ML_LANES - 1, every);
        noted = note(noted, here, diagonally(below, costs, r, down, false), 6, ML_LANES + 1, every);
        noted = note(noted, here, diagonally(above, costs, r, up, false), 5, 1 - ML_LANES, every);
        noted = note(noted, here, diagonally(below, costs, r, down, true), 4, ML_LANES - 1, every);
    }
    noted = note(noted, here, sum(above, cost), 3, -ML_LANES, every);
    noted = note(noted, here, sum(below, cost), 2, ML_LANES, every);
    noted = note(noted, here, sum(from_left(here), cost), 1, -1, every);
    return note(noted, here, sum(from_right(here), cost), 0, 1, every);
}

static void steps_back(ml_matrix *steps, const ml_striped *distances, const ml_striped *costs,
                       ml_shape shape) {
    for (int r = 0; r < ML_LANES; r++)
        unstripe(&steps->rows[r], find_parents(distances, costs, shape, r, true));
}

static void parent_tree(ml_parent_tree *tree, const ml_striped *distances, const ml_striped *costs,
                        ml_shape shape) {
    ml_lanes first_row;
    for (int q = 0; q < ML_LANES; q++) first_row.at[q] = (uint16_t)(q * 8);
    row spots = stripe(&first_row);
    for (int r = 0; r < ML_LANES; r++, spots = sum(spots, all(ML_LANES * 8))) {
        row biased = sum(spots, find_parents(distances, costs, shape, r, false));
        unstripe(&tree->rows[r], BOTH(subtract, biased, all(MOVE_BIAS * 8)));
    }
}

const ml_sweeps SWEEPS = {load_costs, sweep, read_sides, lower_side, steps_back, parent_tree};
