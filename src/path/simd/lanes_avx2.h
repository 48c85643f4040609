/* The operations of lanes_portable.h, in two AVX2 registers. */
#ifndef ML_PATH_SIMD_LANES_AVX2_H
#define ML_PATH_SIMD_LANES_AVX2_H
#include <immintrin.h>

#include "path/simd/kernels.h"

typedef struct {
    __m256i low, high;
} lanes;
#define LANE_OP static inline __attribute__((always_inline, unused))
#define BOTH(op, a, b) ((lanes){op((a).low, (b).low), op((a).high, (b).high)})

LANE_OP lanes load(const ml_lanes *row) {
    const __m256i *halves = (const __m256i *)row;
    return (lanes){_mm256_load_si256(halves), _mm256_load_si256(halves + 1)};
}
LANE_OP lanes load_eights(const uint16_t *const eights[4]) {
    return (lanes){_mm256_loadu2_m128i((const __m128i *)eights[1], (const __m128i *)eights[0]),
                   _mm256_loadu2_m128i((const __m128i *)eights[3], (const __m128i *)eights[2])};
}
LANE_OP void store(ml_lanes *row, lanes a) {
    _mm256_store_si256((__m256i *)row, a.low);
    _mm256_store_si256((__m256i *)row + 1, a.high);
}
LANE_OP lanes splat(uint16_t value) {
    return (lanes){_mm256_set1_epi16((short)value), _mm256_set1_epi16((short)value)};
}
LANE_OP __m256i load_bytes(const uint8_t *bytes) {
    return _mm256_load_si256((const __m256i *)bytes);
}
LANE_OP lanes interleave(__m256i low, __m256i high) {
    return (lanes){_mm256_unpacklo_epi8(low, high), _mm256_unpackhi_epi8(low, high)};
}
LANE_OP lanes join_bytes(const uint8_t *low, const uint8_t *high) {
    return interleave(load_bytes(low), load_bytes(high));
}
LANE_OP lanes widen(const uint8_t *bytes) {
    __m256i low = load_bytes(bytes);
    return interleave(low, _mm256_cmpeq_epi8(low, _mm256_set1_epi8(-1)));
}
LANE_OP lanes min(lanes a, lanes b) { return BOTH(_mm256_min_epu16, a, b); }
LANE_OP lanes max(lanes a, lanes b) { return BOTH(_mm256_max_epu16, a, b); }
LANE_OP lanes add(lanes a, lanes b) { return BOTH(_mm256_adds_epu16, a, b); }
LANE_OP lanes subtract(lanes a, lanes b) { return BOTH(_mm256_subs_epu16, a, b); }
LANE_OP lanes fraction(lanes a, uint16_t part) { return BOTH(_mm256_mulhi_epu16, a, splat(part)); }
LANE_OP lanes same(lanes a, lanes b) { return BOTH(_mm256_cmpeq_epi16, a, b); }

LANE_OP uint32_t equal(lanes a, lanes b) {
    lanes mask = same(a, b);
    __m256i bytes = _mm256_permute4x64_epi64(_mm256_packs_epi16(mask.low, mask.high), 0xd8);
    return (uint32_t)_mm256_movemask_epi8(bytes);
}

LANE_OP __m256i choose_half(uint32_t mask, __m256i a, __m256i b) {
    __m256i bits = _mm256_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192,
                                     16384, INT16_MIN);
    __m256i set = _mm256_and_si256(_mm256_set1_epi16((short)mask), bits);
    return _mm256_blendv_epi8(b, a, _mm256_cmpeq_epi16(set, bits));
}
LANE_OP lanes choose(uint32_t mask, lanes a, lanes b) {
    return (lanes){choose_half(mask, a.low, b.low), choose_half(mask >> 16, a.high, b.high)};
}

LANE_OP lanes where_equal(lanes a, lanes b, lanes then, lanes otherwise) {
    lanes mask = same(a, b);
    return (lanes){_mm256_blendv_epi8(otherwise.low, then.low, mask.low),
                   _mm256_blendv_epi8(otherwise.high, then.high, mask.high)};
}

LANE_OP void smallest_of_eights(uint16_t least[4], lanes a) {
    __m256i fours = _mm256_min_epu16(_mm256_unpacklo_epi16(a.low, a.high),
                                     _mm256_unpackhi_epi16(a.low, a.high));
    __m256i twos = _mm256_min_epu16(fours, _mm256_bsrli_epi128(fours, 8));
    __m256i ones = _mm256_min_epu16(twos, _mm256_srli_epi64(twos, 32));
    _mm_storeu_si64(
        least, _mm_unpacklo_epi16(_mm256_castsi256_si128(ones), _mm256_extracti128_si256(ones, 1)));
}

LANE_OP uint16_t smallest(lanes a) {
    __m256i half = _mm256_min_epu16(a.low, a.high);
    __m128i eight = _mm_min_epu16(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
    return (uint16_t)_mm_cvtsi128_si32(_mm_minpos_epu16(eight));
}
#endif
