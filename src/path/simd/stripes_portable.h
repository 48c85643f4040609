/* Operations on a pair of stripes, each of 8 unsigned 16-bit lanes, in the compiler's own vectors.
 * Sums and differences saturate. */
#ifndef ML_PATH_SIMD_STRIPES_PORTABLE_H
#define ML_PATH_SIMD_STRIPES_PORTABLE_H
#include <stdbool.h>
#include <string.h>

#include "path/simd/sweeps.h"

enum { STRIPE = 8, PAIR = 2 * STRIPE };

typedef uint16_t eight __attribute__((vector_size(STRIPE * sizeof(uint16_t))));
typedef struct {
    eight first, second;
} pair;
/** Of each four tiles, `outer` has the first and the last, and `inner` the second and third. */
typedef struct {
    pair outer, inner;
} row;
#define STRIPE_OP static inline __attribute__((always_inline, unused))
#define EACH(op, a, b) ((pair){op((a).first, (b).first), op((a).second, (b).second)})
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (eight){__VA_ARGS__})
#endif

STRIPE_OP pair load_pair(const uint16_t *from) {
    pair a;
    memcpy(&a.first, from, sizeof a.first);
    memcpy(&a.second, &from[STRIPE], sizeof a.second);
    return a;
}

STRIPE_OP void store_pair(uint16_t *to, pair a) {
    memcpy(to, &a.first, sizeof a.first);
    memcpy(&to[STRIPE], &a.second, sizeof a.second);
}

STRIPE_OP pair splat(uint16_t value) { return (pair){(eight){0} + value, (eight){0} + value}; }

STRIPE_OP eight excess(eight a, eight b) { return (a - b) & ~(eight)(a <= b); }
STRIPE_OP eight lesser(eight a, eight b) { return a - excess(a, b); }
STRIPE_OP eight greater(eight a, eight b) { return b + excess(a, b); }
STRIPE_OP eight total(eight a, eight b) { return (a + b) | (eight)(~b <= a); }

STRIPE_OP pair min(pair a, pair b) { return EACH(lesser, a, b); }
STRIPE_OP pair max(pair a, pair b) { return EACH(greater, a, b); }
STRIPE_OP pair add(pair a, pair b) { return EACH(total, a, b); }
STRIPE_OP pair subtract(pair a, pair b) { return EACH(excess, a, b); }
STRIPE_OP pair either(pair a, pair b) { return (pair){a.first | b.first, a.second | b.second}; }

/** Times `part` / 65536, rounded down. */
STRIPE_OP pair fraction(pair a, uint16_t part) {
    uint16_t lanes[PAIR];
    store_pair(lanes, a);
    for (int i = 0; i < PAIR; i++) lanes[i] = (uint16_t)((uint32_t)lanes[i] * part >> 16);
    return load_pair(lanes);
}

/** ML_FAR where the top bit is set, else 0. */
STRIPE_OP pair top_bit(pair a) { return (pair){-(a.first >> 15), -(a.second >> 15)}; }

STRIPE_OP pair where_equal(pair a, pair b, pair then, pair otherwise) {
    eight first = (eight)(a.first == b.first), second = (eight)(a.second == b.second);
    return (pair){(then.first & first) | (otherwise.first & ~first),
                  (then.second & second) | (otherwise.second & ~second)};
}

STRIPE_OP bool is_zero(pair a) {
    eight both = a.first | a.second;
    uint64_t words[2];
    memcpy(words, &both, sizeof words);
    return !(words[0] | words[1]);
}

STRIPE_OP pair firsts(pair a, pair b) { return (pair){a.first, b.first}; }
STRIPE_OP pair seconds(pair a, pair b) { return (pair){a.second, b.second}; }
STRIPE_OP pair swap(pair a) { return (pair){a.second, a.first}; }

STRIPE_OP eight slide_one(eight a, int by) {
    eight zero = {0};
    switch (by) {
    case -4: return SHUFFLE(zero, a, 4, 5, 6, 7, 8, 9, 10, 11);
    case -2: return SHUFFLE(zero, a, 6, 7, 8, 9, 10, 11, 12, 13);
    case -1: return SHUFFLE(zero, a, 7, 8, 9, 10, 11, 12, 13, 14);
    case 1: return SHUFFLE(a, zero, 1, 2, 3, 4, 5, 6, 7, 8);
    case 2: return SHUFFLE(a, zero, 2, 3, 4, 5, 6, 7, 8, 9);
    case 4: return SHUFFLE(a, zero, 4, 5, 6, 7, 8, 9, 10, 11);
    default: return a;
    }
}

/** Lane `i` of each stripe takes lane `i + first` or `i + second`, or 0 if there is none. Each
 *  moves by 0, 1, 2 or 4 lanes. */
STRIPE_OP pair slide(pair a, int first, int second) {
    return (pair){slide_one(a.first, first), slide_one(a.second, second)};
}

STRIPE_OP pair zip(eight a, eight b) {
    return (pair){SHUFFLE(a, b, 0, 8, 1, 9, 2, 10, 3, 11),
                  SHUFFLE(a, b, 4, 12, 5, 13, 6, 14, 7, 15)};
}

/** Interleaves a row's halves. Three of these deal its tiles into stripes, and two gather them. */
STRIPE_OP row zip_row(row a) {
    return (row){zip(a.outer.first, a.inner.first), zip(a.outer.second, a.inner.second)};
}

STRIPE_OP row stripe(const ml_lanes *tiles) {
    row a = zip_row(zip_row(zip_row((row){load_pair(tiles->at), load_pair(&tiles->at[PAIR])})));
    return (row){{a.outer.first, a.inner.second}, {a.outer.second, a.inner.first}};
}

STRIPE_OP void unstripe(ml_lanes *tiles, row a) {
    a = zip_row(zip_row((row){{a.outer.first, a.inner.first}, {a.inner.second, a.outer.second}}));
    store_pair(tiles->at, a.outer);
    store_pair(&tiles->at[PAIR], a.inner);
}

/** Stripes 32 bytes, with ML_FAR for each tile that has a bit in `shut`. */
STRIPE_OP row widen(const uint8_t *bytes, uint32_t shut) {
    ml_lanes tiles;
    for (int q = 0; q < ML_LANES; q++) tiles.at[q] = bytes[q];
    row weights = stripe(&tiles);
    uint16_t low = (uint16_t)shut, high = (uint16_t)(shut >> PAIR);
    eight set = {low, low, low, low, high, high, high, high};
    eight bits = {1, 0x10, 0x100, 0x1000, 1, 0x10, 0x100, 0x1000};
    return (row){
        either(weights.outer, (pair){(eight)((set & bits) != 0), (eight)((set & bits << 3) != 0)}),
        either(weights.inner,
               (pair){(eight)((set & bits << 1) != 0), (eight)((set & bits << 2) != 0)})};
}

/** Writes the first and the last tile of 8 rows. */
STRIPE_OP void read_ends(uint16_t *first, uint16_t *last, const ml_lanes *rows) {
    for (int r = 0; r < STRIPE; r++) {
        first[r] = rows[r].at[0];
        last[r] = rows[r].at[PAIR - 1];
    }
}
#endif
