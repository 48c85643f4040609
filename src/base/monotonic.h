#ifndef ML_BASE_MONOTONIC_H
#define ML_BASE_MONOTONIC_H
#include <stdint.h>
#include <time.h>

/** For pacing and measuring. Nothing that a world holds may depend on it. */
static inline double ml_monotonic_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline int64_t ml_monotonic_ms(void) { return (int64_t)(ml_monotonic_seconds() * 1000); }
#endif
