#include "crowd.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static bool fractional, mixed;
static ml_aoi_simd simd;

void read_options(const char *benchmark, int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--fractional")) {
            fractional = true;
        } else if (!strcmp(argv[i], "--mixed")) {
            mixed = true;
        } else if (!strcmp(argv[i], "--avx2")) {
            simd = ML_AOI_AVX2;
        } else if (!strcmp(argv[i], "--portable")) {
            simd = ML_AOI_PORTABLE;
        } else {
            fprintf(stderr,
                    "Usage: ./dev bench %s [--fractional] [--mixed] [--avx2 | --portable]\n",
                    benchmark);
            exit(2);
        }
    }
}

static double draw(crowd *self, double most) {
    if (fractional) return ml_rng_unit(&self->rng) * most;
    return (double)ml_rng_below(&self->rng, (uint64_t)most + 1);
}

crowd gather(workload load) {
    crowd self = {load, {1}, ml_alloc(load.count, sizeof(ml_aoi_step))};
    for (size_t i = 0; i < load.count; i++) {
        double x = draw(&self, load.side);
        self.steps[i] = (ml_aoi_step){i, x, draw(&self, load.side)};
    }
    return self;
}

void wander(crowd *self, size_t movers) {
    for (ml_aoi_step *at = self->steps; at < self->steps + movers; at++) {
        at->x = fmin(fmax(at->x + draw(self, 2 * STEP) - STEP, 0), self->load.side);
        at->y = fmin(fmax(at->y + draw(self, 2 * STEP) - STEP, 0), self->load.side);
    }
}

ml_aoi *space_of(const crowd *people, ml_aoi_kind kind) {
    ml_aoi_config config = {
        .kind = kind, .width = SIDE, .height = SIDE, .skip_moves = true, .simd = simd};
    ml_aoi *space = ml_aoi_new(&config, NULL);
    for (const ml_aoi_step *at = people->steps; at < people->steps + people->load.count; at++) {
        double radius = mixed ? RADIUS - 2 + (double)(at->id % 5) : RADIUS;
        ml_aoi_enter(space, at->id, &(ml_aoi_body){.x = at->x, .y = at->y, .radius = radius});
    }
    ml_aoi_update(space);
    return space;
}

double thread_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double samples[ROUNDS]) {
    qsort(samples, ROUNDS, sizeof *samples, by_value);
    return samples[ROUNDS / 2];
}
