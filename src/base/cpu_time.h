#ifndef ML_BASE_CPU_TIME_H
#define ML_BASE_CPU_TIME_H
#include <time.h>

/** The CPU time that the calling thread has used. It takes a system call. */
static inline double ml_thread_seconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}
#endif
