/* `./dev bench aoi_update [OPTION...]`: the crowds and options of `./dev bench aoi`, with an update
 * after every move. */
#include <stdio.h>

#include "aoi/crowd.h"

enum { MOVES_A_ROUND = 100000, SLICE = 1000 };
/* An index that is slow at this would take minutes over a round. */
#define LONGEST_ROUND_NS 2e8

/* A shuffled crowd moves in another order than it entered in. */
static double time_kind(workload load, bool shuffled, ml_aoi_kind kind) {
    crowd people = gather(load);
    ml_aoi *space = space_of(&people, kind);
    for (size_t i = 1; shuffled && i < load.count; i++) {
        ml_aoi_step *other = &people.steps[ml_rng_below(&people.rng, i + 1)], kept = *other;
        *other = people.steps[i];
        people.steps[i] = kept;
    }
    size_t done = 0, events = 0;
    double spent = 0;
    for (; done < MOVES_A_ROUND && spent < LONGEST_ROUND_NS; done += SLICE) {
        if (done % load.count == 0) wander(&people, load.count);
        const ml_aoi_step *first = people.steps + done % load.count;
        double started = thread_ns();
        for (const ml_aoi_step *at = first; at < first + SLICE; at++) {
            if (ml_aoi_move(space, at->id, at->x, at->y) != ML_AOI_OK) abort();
            events += ml_aoi_update(space).counts[ML_AOI_ENTER];
        }
        spent += thread_ns() - started;
    }
    if (!events) abort();
    ml_aoi_free(space);
    free(people.steps);
    return spent / (double)done;
}

static double measure(workload load, bool shuffled) {
    double crosslist[ROUNDS], grid[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        crosslist[round] = time_kind(load, shuffled, ML_AOI_CROSSLIST);
        grid[round] = time_kind(load, shuffled, ML_AOI_GRID);
    }
    printf("%-10s %9.0f %9.0f\n", load.name, median(crosslist), median(grid));
    fflush(stdout);
    return median(crosslist);
}

int main(int argc, char **argv) {
    read_options("aoi_update", argc, argv);
    printf("Nanoseconds of CPU a move, with its update\n");
    printf("%-10s %9s %9s\n", "entities", "crosslist", "grid");
    double few = measure((workload){"1,000", 1000, SIDE}, false);
    if (getenv("BENCH_BRIEF")) return 0;
    measure((workload){"10,000", 10000, SIDE}, false);
    double many = measure((workload){"100,000", 100000, SIDE}, false);
    measure((workload){"shuffled", 100000, SIDE}, true);
    measure((workload){"hot 1,000", 1000, HOT_SIDE}, false);
    measure((workload){"hot 5,000", 5000, HOT_SIDE}, false);
    printf("From 1,000 to 100,000 a move's cost grows %.2fx in the crosslist\n", many / few);
    return 0;
}
