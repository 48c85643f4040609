/* The operations of stripes_portable.h, with a pair in one AVX2 register. */
#ifndef ML_PATH_SIMD_STRIPES_AVX2_H
#define ML_PATH_SIMD_STRIPES_AVX2_H
#include <immintrin.h>
#include <stdbool.h>

#include "path/simd/sweeps.h"

enum { STRIPE = 8, PAIR = 2 * STRIPE };

typedef __m256i pair;
typedef struct {
    pair outer, inner;
} row;
#define STRIPE_OP static inline __attribute__((always_inline, unused))

STRIPE_OP pair load_pair(const uint16_t *from) { return _mm256_load_si256((const pair *)from); }
STRIPE_OP void store_pair(uint16_t *to, pair a) { _mm256_store_si256((pair *)to, a); }
STRIPE_OP pair splat(uint16_t value) { return _mm256_set1_epi16((short)value); }
STRIPE_OP pair min(pair a, pair b) { return _mm256_min_epu16(a, b); }
STRIPE_OP pair max(pair a, pair b) { return _mm256_max_epu16(a, b); }
STRIPE_OP pair add(pair a, pair b) { return _mm256_adds_epu16(a, b); }
STRIPE_OP pair subtract(pair a, pair b) { return _mm256_subs_epu16(a, b); }
STRIPE_OP pair either(pair a, pair b) { return _mm256_or_si256(a, b); }
STRIPE_OP pair fraction(pair a, uint16_t part) { return _mm256_mulhi_epu16(a, splat(part)); }
STRIPE_OP pair top_bit(pair a) { return _mm256_srai_epi16(a, 15); }
STRIPE_OP pair where_equal(pair a, pair b, pair then, pair otherwise) {
    return _mm256_blendv_epi8(otherwise, then, _mm256_cmpeq_epi16(a, b));
}
STRIPE_OP bool is_zero(pair a) { return _mm256_testz_si256(a, a); }
STRIPE_OP pair firsts(pair a, pair b) { return _mm256_permute2x128_si256(a, b, 0x20); }
STRIPE_OP pair seconds(pair a, pair b) { return _mm256_permute2x128_si256(a, b, 0x31); }
STRIPE_OP pair swap(pair a) { return _mm256_permute2x128_si256(a, a, 0x01); }

/* The two bytes that make a shuffle take a lane, or 0 if there is no such lane. */
#define TAKE(lane) (short)((unsigned)(lane) < STRIPE ? 0x0202 * (lane) + 0x0100 : -1)
#define TAKE_FROM(at)                                                                              \
    TAKE(at), TAKE((at) + 1), TAKE((at) + 2), TAKE((at) + 3), TAKE((at) + 4), TAKE((at) + 5),      \
        TAKE((at) + 6), TAKE((at) + 7)

STRIPE_OP pair slide(pair a, int first, int second) {
    return _mm256_shuffle_epi8(a, _mm256_setr_epi16(TAKE_FROM(first), TAKE_FROM(second)));
}

STRIPE_OP row stripe(const ml_lanes *tiles) {
    pair order = _mm256_broadcastsi128_si256(
        _mm_setr_epi16(TAKE(0), TAKE(4), TAKE(1), TAKE(5), TAKE(3), TAKE(7), TAKE(2), TAKE(6)));
    pair across = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    pair left =
        _mm256_permutevar8x32_epi32(_mm256_shuffle_epi8(load_pair(tiles->at), order), across);
    pair right = _mm256_permutevar8x32_epi32(
        _mm256_shuffle_epi8(load_pair(&tiles->at[PAIR]), order), across);
    return (row){_mm256_unpacklo_epi64(left, right), _mm256_unpackhi_epi64(left, right)};
}

STRIPE_OP void unstripe(ml_lanes *tiles, row a) {
    pair evens = _mm256_blend_epi32(a.outer, a.inner, 0xf0);
    pair odds = _mm256_blend_epi32(a.inner, a.outer, 0xf0);
    pair across = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    store_pair(tiles->at, _mm256_permutevar8x32_epi32(_mm256_unpacklo_epi16(evens, odds), across));
    store_pair(&tiles->at[PAIR],
               _mm256_permutevar8x32_epi32(_mm256_unpackhi_epi16(evens, odds), across));
}

STRIPE_OP row widen(const uint8_t *bytes, uint32_t shut) {
    const __m128i *halves = (const __m128i *)bytes;
    pair order = _mm256_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 0, 0, 0, 0, 0, 0, 0, 0, //
                                  3, 7, 11, 15, 2, 6, 10, 14, 0, 0, 0, 0, 0, 0, 0, 0);
    pair weights = _mm256_unpacklo_epi32(
        _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(halves)), order),
        _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(halves + 1)), order));
    /* A byte of `shut` has two tiles of each stripe, four bits apart. */
    const long long both = 0x1001100110011001;
    pair bits = _mm256_sllv_epi64(_mm256_set1_epi64x(both), _mm256_setr_epi64x(0, 1, 3, 2));
    pair all = _mm256_set1_epi32((int)shut);
    pair set = _mm256_cmpeq_epi8(_mm256_and_si256(_mm256_unpacklo_epi8(all, all), bits), bits);
    weights = either(weights, set);
    return (row){_mm256_unpacklo_epi8(weights, set), _mm256_unpackhi_epi8(weights, set)};
}

/* Rotating the second stripe puts both ends in the first lane, which is then transposed. */
STRIPE_OP pair ends_of_two(const ml_lanes *rows) {
    return _mm256_unpacklo_epi16(slide(load_pair(rows[0].at), 0, STRIPE - 1),
                                 slide(load_pair(rows[1].at), 0, STRIPE - 1));
}

STRIPE_OP void read_ends(uint16_t *first, uint16_t *last, const ml_lanes *rows) {
    pair ends =
        _mm256_unpacklo_epi64(_mm256_unpacklo_epi32(ends_of_two(rows), ends_of_two(rows + 2)),
                              _mm256_unpacklo_epi32(ends_of_two(rows + 4), ends_of_two(rows + 6)));
    _mm256_storeu2_m128i((__m128i *)last, (__m128i *)first, ends);
}
#endif
