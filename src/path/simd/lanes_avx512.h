/* The operations of lanes_portable.h, in one AVX-512 register. */
#ifndef ML_PATH_SIMD_LANES_AVX512_H
#define ML_PATH_SIMD_LANES_AVX512_H
#include <immintrin.h>

#include "path/simd/kernels.h"

typedef __m512i lanes;
#define LANE_OP static inline __attribute__((always_inline, unused))

LANE_OP lanes load(const ml_lanes *row) { return _mm512_load_si512(row); }
LANE_OP lanes load_eights(const uint16_t *const eights[4]) {
    __m256i low = _mm256_loadu2_m128i((const __m128i *)eights[1], (const __m128i *)eights[0]);
    __m256i high = _mm256_loadu2_m128i((const __m128i *)eights[3], (const __m128i *)eights[2]);
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}
LANE_OP void store(ml_lanes *row, lanes a) { _mm512_store_si512(row, a); }
LANE_OP lanes splat(uint16_t value) { return _mm512_set1_epi16((short)value); }
LANE_OP lanes load_bytes(const uint8_t *bytes) {
    return _mm512_cvtepu8_epi16(
        _mm256_permute4x64_epi64(_mm256_load_si256((const __m256i *)bytes), 0xd8));
}
LANE_OP lanes join_bytes(const uint8_t *low, const uint8_t *high) {
    return _mm512_or_si512(load_bytes(low), _mm512_slli_epi16(load_bytes(high), 8));
}
LANE_OP lanes widen(const uint8_t *bytes) {
    lanes low = load_bytes(bytes);
    return _mm512_mask_mov_epi16(low, _mm512_cmpeq_epu16_mask(low, splat(UINT8_MAX)),
                                 splat(ML_FAR));
}
LANE_OP lanes min(lanes a, lanes b) { return _mm512_min_epu16(a, b); }
LANE_OP lanes max(lanes a, lanes b) { return _mm512_max_epu16(a, b); }
LANE_OP lanes add(lanes a, lanes b) { return _mm512_adds_epu16(a, b); }
LANE_OP lanes subtract(lanes a, lanes b) { return _mm512_subs_epu16(a, b); }
LANE_OP lanes fraction(lanes a, uint16_t part) { return _mm512_mulhi_epu16(a, splat(part)); }
LANE_OP uint32_t equal(lanes a, lanes b) { return _mm512_cmpeq_epu16_mask(a, b); }
LANE_OP lanes same(lanes a, lanes b) { return _mm512_movm_epi16(equal(a, b)); }
LANE_OP lanes choose(uint32_t mask, lanes a, lanes b) { return _mm512_mask_mov_epi16(b, mask, a); }

LANE_OP lanes where_equal(lanes a, lanes b, lanes then, lanes otherwise) {
    return choose(equal(a, b), then, otherwise);
}

LANE_OP void smallest_of_eights(uint16_t least[4], lanes a) {
    __m128i eights[4] = {_mm512_castsi512_si128(a), _mm512_extracti32x4_epi32(a, 1),
                         _mm512_extracti32x4_epi32(a, 2), _mm512_extracti32x4_epi32(a, 3)};
    for (int i = 0; i < 4; i++) least[i] = (uint16_t)_mm_cvtsi128_si32(_mm_minpos_epu16(eights[i]));
}

LANE_OP uint16_t smallest(lanes a) {
    __m256i half = _mm256_min_epu16(_mm512_castsi512_si256(a), _mm512_extracti64x4_epi64(a, 1));
    __m128i eight = _mm_min_epu16(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
    return (uint16_t)_mm_cvtsi128_si32(_mm_minpos_epu16(eight));
}
#endif
