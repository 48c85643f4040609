/* The workloads of the AOI benchmarks. The world is 4096 square, and everyone watches a square of
 * radius 50 (48 to 52 if mixed) and steps up to 2 along each axis every tick. A hot crowd keeps to
 * 200x200. */
#ifndef ML_BENCH_AOI_CROWD_H
#define ML_BENCH_AOI_CROWD_H
#include "base/alloc.h"
#include "base/hash.h"
#include "marchland/aoi.h"

enum { SIDE = 4096, HOT_SIDE = 200, RADIUS = 50, STEP = 2, ROUNDS = 5 };

typedef struct {
    const char *name;
    size_t count;
    double side;
} workload;

typedef struct {
    workload load;
    ml_rng rng;
    ml_aoi_step *steps;
} crowd;

/** Takes in the options of the command line, or prints the usage and exits. */
void read_options(const char *benchmark, int argc, char **argv);

crowd gather(workload load);
void wander(crowd *self, size_t movers);
/** A space that holds the crowd, and reports no moves. */
ml_aoi *space_of(const crowd *people, ml_aoi_kind kind);

double thread_ns(void);
double median(double samples[ROUNDS]);
#endif
