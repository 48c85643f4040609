/* A rate limit that allows bursts. */
#ifndef ML_BASE_TOKEN_BUCKET_H
#define ML_BASE_TOKEN_BUCKET_H
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double per_second, burst;
} ml_rate_limit;

/** It counts what has been spent, so all zeros is a full bucket. */
typedef struct {
    double spent;
    int64_t at_ms;
} ml_token_bucket;

/** False, spending nothing, if it has too little left. `now_ms` is monotonic. */
static inline bool ml_token_bucket_spend(ml_token_bucket *bucket, ml_rate_limit limit,
                                         double amount, int64_t now_ms) {
    double earned = (double)(now_ms - bucket->at_ms) * limit.per_second / 1000;
    *bucket = (ml_token_bucket){fmax(bucket->spent - earned, 0), now_ms};
    if (bucket->spent + amount > limit.burst) return false;
    bucket->spent += amount;
    return true;
}
#endif
