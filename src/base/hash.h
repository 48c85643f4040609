/* Hashes and random numbers that are the same on every machine. Stored worlds depend on them. */
#ifndef ML_BASE_HASH_H
#define ML_BASE_HASH_H
#include <stddef.h>
#include <stdint.h>

#define ML_GOLDEN UINT64_C(0x9e3779b97f4a7c15)

/** The SplitMix64 finaliser. */
static inline uint64_t ml_mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}
static inline uint64_t ml_hash_pair(uint64_t a, uint64_t b) {
    return ml_mix(ml_mix(a + ML_GOLDEN) ^ b);
}
uint64_t ml_hash_bytes(const void *bytes, size_t size);

/** Any `state` is a good seed. */
typedef struct {
    uint64_t state;
} ml_rng;

static inline uint64_t ml_rng_next(ml_rng *rng) { return ml_mix(rng->state += ML_GOLDEN); }
/** In [0, bound), for bound > 0. */
static inline uint64_t ml_rng_below(ml_rng *rng, uint64_t bound) {
    return ml_rng_next(rng) % bound;
}
/** In [0, 1). */
static inline double ml_rng_unit(ml_rng *rng) { return (double)(ml_rng_next(rng) >> 11) * 0x1p-53; }
#endif
