/* The scan in portable C, AVX2 and AVX-512. All do the same float operations, so give the same
 * hits. */
#include "aoi/scan.h"

#define INLINE static inline __attribute__((always_inline))

/* The usual case, which each scanner compiles apart: squares, nothing in doubt, and no stays. */
static bool is_plain(const ml_aoi_scan *scan) {
    return !scan->round && scan->doubt == 0 && !scan->with_stays;
}

INLINE float distance(bool round, float dx, float dy) {
    return round ? dx * dx + dy * dy : ML_MAX(fabsf(dx), fabsf(dy));
}

INLINE uint32_t *scan1(const ml_aoi_scan scan, uint32_t *hits, bool plain) {
    const float *xs = scan.strips->now[0], *ys = scan.strips->now[1];
    const float *old_xs = scan.strips->before[0], *old_ys = scan.strips->before[1];
    bool round = !plain && scan.round, with_stays = !plain && scan.with_stays;
    for (uint32_t c = 0; c < scan.chunk_count; c++) {
        const ml_aoi_chunk chunk = scan.chunks[c];
        const ml_aoi_probe probe = scan.probes[chunk.probe];
        for (uint32_t lane = 0, i = chunk.begin; lane < chunk.count; lane++, i++) {
            float is = distance(round, xs[i] - probe.now[0], ys[i] - probe.now[1]);
            float was = distance(round, old_xs[i] - probe.before[0], old_ys[i] - probe.before[1]);
            float outer = scan.radii[i & scan.radii_mask] + probe.radius,
                  inner = outer - scan.doubt;
            if (!plain) outer += scan.doubt;
            if (round) outer *= outer, inner *= fabsf(inner);
            bool is_in = is <= outer, was_in = was <= outer;
            bool doubtful = !plain && (is_in & (is > inner)) | (was_in & (was > inner));
            bool hit = doubtful | (is_in ^ was_in) | (is_in & with_stays);
            if (scan.lanes != ML_AOI_ALL_LANES)
                hit &= (fabsf(xs[i] - probe.now[0]) < probe.core) ==
                       (scan.lanes == ML_AOI_INSIDE_CORE);
            *hits = c << ML_AOI_CHUNK_SHIFT | lane << ML_AOI_LANE_SHIFT |
                    !doubtful * (is_in * ML_AOI_IS_IN | was_in * ML_AOI_WAS_IN);
            hits += hit;
        }
    }
    return hits;
}

static uint32_t *scan_portable(const ml_aoi_scan *scan, uint32_t *hits) {
    return is_plain(scan) ? scan1(*scan, hits, true) : scan1(*scan, hits, false);
}

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,popcnt")))
#define AVX512 __attribute__((target("avx512f,bmi2,popcnt")))

typedef int32_t int8x __attribute__((vector_size(32)));
typedef int32_t int16x __attribute__((vector_size(64)));

INLINE AVX2 __m256 abs8(__m256 lanes) { return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), lanes); }

INLINE AVX2 __m256 distance8(bool round, __m256 dx, __m256 dy) {
    if (round) return dx * dx + dy * dy;
    return _mm256_max_ps(abs8(dx), abs8(dy));
}

/* For each mask of eight lanes, the numbers of those that are set, four bits each, lowest first. */
static int32_t packed_lanes[256];

__attribute__((constructor)) static void pack_lanes(void) {
    for (size_t mask = 0; mask < ML_COUNT(packed_lanes); mask++)
        for (int lane = 8; lane--;)
            if (mask >> lane & 1) packed_lanes[mask] = packed_lanes[mask] << 4 | lane;
}

INLINE AVX2 uint32_t *store_chosen8(uint32_t *out, int8x values, int8x chosen) {
    unsigned mask = (unsigned)_mm256_movemask_ps((__m256)chosen);
    int8x order = ((int8x){0} + packed_lanes[mask]) >> (int8x){0, 4, 8, 12, 16, 20, 24, 28};
    _mm256_storeu_si256((__m256i *)out,
                        _mm256_permutevar8x32_epi32((__m256i)values, (__m256i)order));
    return out + __builtin_popcount(mask);
}

INLINE AVX2 uint32_t *scan8(const ml_aoi_scan scan, uint32_t *hits, bool plain) {
    const float *xs = scan.strips->now[0], *ys = scan.strips->now[1];
    const float *old_xs = scan.strips->before[0], *old_ys = scan.strips->before[1];
    bool round = !plain && scan.round;
    for (uint32_t half = 0; half < scan.chunk_count * 2; half++) {
        const ml_aoi_chunk *chunk = &scan.chunks[half / 2];
        const ml_aoi_probe *probe = &scan.probes[chunk->probe];
        uint32_t skipped = half % 2 * 8, i = chunk->begin + skipped;
        __m256 dx = _mm256_loadu_ps(xs + i) - probe->now[0];
        __m256 is = distance8(round, dx, _mm256_loadu_ps(ys + i) - probe->now[1]);
        __m256 was = distance8(round, _mm256_loadu_ps(old_xs + i) - probe->before[0],
                               _mm256_loadu_ps(old_ys + i) - probe->before[1]);
        __m256 outer = _mm256_loadu_ps(scan.radii + (i & scan.radii_mask)) + probe->radius,
               inner = outer - scan.doubt;
        if (!plain) outer += scan.doubt;
        if (round) outer *= outer, inner *= abs8(inner);
        int8x is_in = is <= outer, was_in = was <= outer, hit = is_in ^ was_in;
        int8x flags = (is_in & ML_AOI_IS_IN) | (was_in & ML_AOI_WAS_IN);
        if (!plain) {
            int8x doubtful = (is_in & (is > inner)) | (was_in & (was > inner));
            hit |= doubtful | (is_in & -scan.with_stays);
            flags &= ~doubtful;
        }
        if (scan.lanes != ML_AOI_ALL_LANES)
            hit &= (abs8(dx) < probe->core) ^ -(scan.lanes == ML_AOI_OUTSIDE_CORE);
        const int8x lanes = {0, 1, 2, 3, 4, 5, 6, 7};
        hits = store_chosen8(hits, (lanes + (int)half * 8) << ML_AOI_LANE_SHIFT | flags,
                             hit & (lanes < chunk->count - (int)skipped));
    }
    return hits;
}

static AVX2 uint32_t *scan_avx2(const ml_aoi_scan *scan, uint32_t *hits) {
    return is_plain(scan) ? scan8(*scan, hits, true) : scan8(*scan, hits, false);
}

INLINE AVX512 __m512 distance16(bool round, __m512 dx, __m512 dy) {
    if (round) return dx * dx + dy * dy;
    return _mm512_max_ps(_mm512_abs_ps(dx), _mm512_abs_ps(dy));
}

INLINE AVX512 __m512i add_where(__m512i values, __mmask16 where, int amount) {
    return _mm512_mask_add_epi32(values, where, values, _mm512_set1_epi32(amount));
}

INLINE AVX512 __mmask16 live_lanes(ml_aoi_lanes lanes, int count, float core, __m512 dx) {
    __mmask16 live = (__mmask16)_bzhi_u32(0xffff, (unsigned)count);
    if (lanes == ML_AOI_ALL_LANES) return live;
    __mmask16 inside = _mm512_mask_cmplt_ps_mask(live, _mm512_abs_ps(dx), _mm512_set1_ps(core));
    return lanes == ML_AOI_INSIDE_CORE ? inside : _mm512_kxor(live, inside);
}

INLINE AVX512 uint32_t *scan16(const ml_aoi_scan scan, uint32_t *hits, bool plain) {
    const float *xs = scan.strips->now[0], *ys = scan.strips->now[1];
    const float *old_xs = scan.strips->before[0], *old_ys = scan.strips->before[1];
    int16x numbers = (int16x){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
                     << ML_AOI_LANE_SHIFT;
    bool round = !plain && scan.round;
    for (uint32_t c = 0; c < scan.chunk_count; c++, numbers += 1 << ML_AOI_CHUNK_SHIFT) {
        const ml_aoi_probe *probe = &scan.probes[scan.chunks[c].probe];
        uint32_t i = scan.chunks[c].begin;
        __m512 dx = _mm512_loadu_ps(xs + i) - probe->now[0];
        __m512 is = distance16(round, dx, _mm512_loadu_ps(ys + i) - probe->now[1]);
        __m512 was = distance16(round, _mm512_loadu_ps(old_xs + i) - probe->before[0],
                                _mm512_loadu_ps(old_ys + i) - probe->before[1]);
        __m512 outer = _mm512_loadu_ps(scan.radii + (i & scan.radii_mask)) + probe->radius,
               inner = outer - scan.doubt;
        if (!plain) outer += scan.doubt;
        if (round) outer *= outer, inner *= _mm512_abs_ps(inner);
        __mmask16 live = live_lanes(scan.lanes, scan.chunks[c].count, probe->core, dx);
        __mmask16 is_in = _mm512_mask_cmple_ps_mask(live, is, outer);
        __mmask16 was_in = _mm512_mask_cmple_ps_mask(live, was, outer);
        __mmask16 hit = !plain && scan.with_stays ? is_in | was_in : _mm512_kxor(is_in, was_in);
        if (!plain) {
            __mmask16 doubtful = _mm512_mask_cmplt_ps_mask(is_in, inner, is) |
                                 _mm512_mask_cmplt_ps_mask(was_in, inner, was);
            hit |= doubtful, is_in &= ~doubtful, was_in &= ~doubtful;
        }
        __m512i values = add_where((__m512i)numbers, is_in, ML_AOI_IS_IN);
        values = add_where(values, was_in, ML_AOI_WAS_IN);
        _mm512_storeu_si512(hits, _mm512_mask_compress_epi32(values, hit, values));
        hits += __builtin_popcount(hit);
    }
    return hits;
}

static AVX512 uint32_t *scan_avx512(const ml_aoi_scan *scan, uint32_t *hits) {
    return is_plain(scan) ? scan16(*scan, hits, true) : scan16(*scan, hits, false);
}
#endif

ml_aoi_scanner *ml_aoi_choose_scanner(ml_aoi_simd widest) {
#ifdef __x86_64__
    if (widest <= ML_AOI_AVX512 && __builtin_cpu_supports("avx512f")) return scan_avx512;
    if (widest <= ML_AOI_AVX2 && __builtin_cpu_supports("avx2")) return scan_avx2;
#endif
    (void)widest;
    return scan_portable;
}
