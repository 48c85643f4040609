/* Operations on 32 unsigned 16-bit lanes, as loops that any compiler may vectorise. Sums and
 * differences saturate. A mask has a bit for each lane. */
#ifndef ML_PATH_SIMD_LANES_PORTABLE_H
#define ML_PATH_SIMD_LANES_PORTABLE_H
#include <string.h>

#include "path/simd/kernels.h"

typedef struct {
    uint16_t at[ML_LANES];
} lanes;
#define LANE_OP static inline __attribute__((unused))
#define RETURN_EACH(value)                                                                         \
    lanes out;                                                                                     \
    for (int i = 0; i < ML_LANES; i++) out.at[i] = (uint16_t)(value);                              \
    return out

LANE_OP lanes load(const ml_lanes *row) { RETURN_EACH(row->at[i]); }
LANE_OP lanes load_eights(const uint16_t *const eights[4]) {
    lanes out;
    for (int i = 0; i < 4; i++) memcpy(&out.at[8 * i], eights[i], sizeof out.at / 4);
    return out;
}
LANE_OP void store(ml_lanes *row, lanes a) { memcpy(row->at, a.at, sizeof a.at); }
LANE_OP lanes splat(uint16_t value) { RETURN_EACH(value); }

/* These three read a row of ml_edge_costs. */
LANE_OP lanes load_bytes(const uint8_t *bytes) {
    uint8_t ordered[ML_LANES];
    for (int i = 0; i < ML_LANES; i += 8) memcpy(&ordered[i], &bytes[ml_edge_place(i)], 8);
    RETURN_EACH(ordered[i]);
}
LANE_OP lanes join_bytes(const uint8_t *low, const uint8_t *high) {
    lanes a = load_bytes(low), b = load_bytes(high);
    RETURN_EACH(a.at[i] | b.at[i] << 8);
}
LANE_OP lanes widen(const uint8_t *bytes) {
    lanes a = load_bytes(bytes);
    RETURN_EACH(a.at[i] == UINT8_MAX ? ML_FAR : a.at[i]);
}

LANE_OP uint16_t lesser(uint16_t a, uint16_t b) { return a < b ? a : b; }
LANE_OP lanes min(lanes a, lanes b) { RETURN_EACH(lesser(a.at[i], b.at[i])); }
LANE_OP lanes max(lanes a, lanes b) { RETURN_EACH(a.at[i] > b.at[i] ? a.at[i] : b.at[i]); }
LANE_OP lanes add(lanes a, lanes b) { RETURN_EACH(a.at[i] + lesser(b.at[i], ML_FAR - a.at[i])); }
LANE_OP lanes subtract(lanes a, lanes b) { RETURN_EACH(a.at[i] - lesser(a.at[i], b.at[i])); }
/** Times `part` / 65536, rounded down. */
LANE_OP lanes fraction(lanes a, uint16_t part) { RETURN_EACH((uint32_t)a.at[i] * part >> 16); }
/** ML_FAR where they are equal, else 0. */
LANE_OP lanes same(lanes a, lanes b) { RETURN_EACH(a.at[i] == b.at[i] ? ML_FAR : 0); }
LANE_OP lanes choose(uint32_t mask, lanes a, lanes b) {
    RETURN_EACH(mask >> i & 1 ? a.at[i] : b.at[i]);
}

LANE_OP uint32_t equal(lanes a, lanes b) {
    uint8_t bits[ML_LANES];
    for (int i = 0; i < ML_LANES; i++) bits[i] = (uint8_t)((a.at[i] == b.at[i]) << (i & 7));
    uint32_t mask = 0;
    for (int i = 0; i < ML_LANES; i += 8) {
        uint64_t eight;
        memcpy(&eight, &bits[i], sizeof eight);
        mask |= (uint32_t)(eight * UINT64_C(0x0101010101010101) >> 56) << i; /* sums the bytes */
    }
    return mask;
}

LANE_OP lanes where_equal(lanes a, lanes b, lanes then, lanes otherwise) {
    RETURN_EACH(a.at[i] == b.at[i] ? then.at[i] : otherwise.at[i]);
}

LANE_OP void smallest_of_eights(uint16_t least[4], lanes a) {
    for (int group = 0; group < 4; group++) {
        uint16_t so_far = ML_FAR;
        for (int i = 0; i < 8; i++) so_far = lesser(so_far, a.at[8 * group + i]);
        least[group] = so_far;
    }
}

LANE_OP uint16_t smallest(lanes a) {
    uint16_t least = ML_FAR;
    for (int i = 0; i < ML_LANES; i++) least = lesser(least, a.at[i]);
    return least;
}
#endif
