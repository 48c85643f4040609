/* Operations on a pair of stripes, each of 8 unsigned 16-bit lanes, as loops that any compiler may
 * vectorise. Sums saturate. */
#ifndef ML_PATH_SIMD_STRIPES_PORTABLE_H
#define ML_PATH_SIMD_STRIPES_PORTABLE_H
#include <stdbool.h>
#include <string.h>

#include "path/simd/sweeps.h"

enum { STRIPE = 8, PAIR = 2 * STRIPE };

typedef struct {
    uint16_t at[PAIR];
} pair;
/** Of each four tiles, `outer` has the first and the last, and `inner` the second and third. */
typedef struct {
    pair outer, inner;
} row;
#define STRIPE_OP static inline __attribute__((always_inline, unused))
#define RETURN_EACH(value)                                                                         \
    pair out;                                                                                      \
    for (int i = 0; i < PAIR; i++) out.at[i] = (uint16_t)(value);                                  \
    return out

STRIPE_OP pair load_pair(const uint16_t *from) { RETURN_EACH(from[i]); }
STRIPE_OP void store_pair(uint16_t *to, pair a) { memcpy(to, a.at, sizeof a.at); }
STRIPE_OP pair splat(uint16_t value) { RETURN_EACH(value); }

STRIPE_OP uint16_t lesser(uint16_t a, uint16_t b) { return a < b ? a : b; }
STRIPE_OP pair min(pair a, pair b) { RETURN_EACH(lesser(a.at[i], b.at[i])); }
STRIPE_OP pair max(pair a, pair b) { RETURN_EACH(a.at[i] > b.at[i] ? a.at[i] : b.at[i]); }
STRIPE_OP pair add(pair a, pair b) { RETURN_EACH(a.at[i] + lesser(b.at[i], ML_FAR - a.at[i])); }
STRIPE_OP pair subtract(pair a, pair b) { RETURN_EACH(a.at[i] - lesser(a.at[i], b.at[i])); }
STRIPE_OP pair either(pair a, pair b) { RETURN_EACH(a.at[i] | b.at[i]); }
/** Times `part` / 65536, rounded down. */
STRIPE_OP pair fraction(pair a, uint16_t part) { RETURN_EACH((uint32_t)a.at[i] * part >> 16); }
/** ML_FAR where the top bit is set, else 0. */
STRIPE_OP pair top_bit(pair a) { RETURN_EACH(a.at[i] >> 15 ? ML_FAR : 0); }
STRIPE_OP pair where_equal(pair a, pair b, pair then, pair otherwise) {
    RETURN_EACH(a.at[i] == b.at[i] ? then.at[i] : otherwise.at[i]);
}

STRIPE_OP bool is_zero(pair a) {
    uint64_t words[4];
    memcpy(words, a.at, sizeof words);
    return !(words[0] | words[1] | words[2] | words[3]);
}

STRIPE_OP pair join(const uint16_t *first, const uint16_t *second) {
    pair out;
    memcpy(out.at, first, sizeof out.at / 2);
    memcpy(&out.at[STRIPE], second, sizeof out.at / 2);
    return out;
}
STRIPE_OP pair firsts(pair a, pair b) { return join(a.at, b.at); }
STRIPE_OP pair seconds(pair a, pair b) { return join(&a.at[STRIPE], &b.at[STRIPE]); }
STRIPE_OP pair swap(pair a) { return join(&a.at[STRIPE], a.at); }

/** Lane `i` of each stripe takes lane `i + first` or `i + second`, or 0 if there is none. */
STRIPE_OP pair slide(pair a, int first, int second) {
    typedef uint16_t stripe __attribute__((vector_size(sizeof a / 2)));
    stripe in[2], out[2];
    memcpy(in, &a, sizeof a);
#pragma GCC unroll 16
    for (int i = 0; i < PAIR; i++) {
        int from = i % STRIPE + (i < STRIPE ? first : second);
        out[i / STRIPE][i % STRIPE] = from >= 0 && from < STRIPE ? in[i / STRIPE][from] : 0;
    }
    memcpy(&a, out, sizeof a);
    return a;
}

/** The tile of a lane in the outer (0) or inner (1) pair. */
STRIPE_OP int tile_of(int inner, int lane) {
    return lane % STRIPE * 4 + (lane < STRIPE ? inner : 3 - inner);
}

STRIPE_OP row stripe(const ml_lanes *tiles) {
    row out;
    for (int i = 0; i < PAIR; i++) {
        out.outer.at[i] = tiles->at[tile_of(0, i)];
        out.inner.at[i] = tiles->at[tile_of(1, i)];
    }
    return out;
}

STRIPE_OP void unstripe(ml_lanes *tiles, row a) {
    for (int i = 0; i < STRIPE; i++) {
        tiles->at[4 * i] = a.outer.at[i];
        tiles->at[4 * i + 1] = a.inner.at[i];
        tiles->at[4 * i + 2] = a.inner.at[STRIPE + i];
        tiles->at[4 * i + 3] = a.outer.at[STRIPE + i];
    }
}

/** Stripes 32 bytes, with ML_FAR for each tile that has a bit in `shut`. */
STRIPE_OP row widen(const uint8_t *bytes, uint32_t shut) {
    ml_lanes tiles;
    for (int q = 0; q < ML_LANES; q++) tiles.at[q] = bytes[q];
    for (; shut; shut &= shut - 1) tiles.at[__builtin_ctz(shut)] = ML_FAR;
    return stripe(&tiles);
}

/** Writes the first and the last tile of 8 rows. */
STRIPE_OP void read_ends(uint16_t *first, uint16_t *last, const ml_lanes *rows) {
    for (int r = 0; r < STRIPE; r++) {
        first[r] = rows[r].at[0];
        last[r] = rows[r].at[PAIR - 1];
    }
}
#endif
