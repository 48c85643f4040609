/* `./dev bench aoi [--fractional] [--mixed] [--avx2 | --portable]`: the cost of a move, with its
 * enter and leave events, beside a textbook cross-list. There is one update a tick. */
#include <math.h>
#include <stdio.h>

#include "aoi/crowd.h"

enum { MOVES_A_ROUND = 400000, TEXTBOOK_VISITS_A_ROUND = 20000000 };

/* The textbook cross-list: two sorted, doubly linked lists. A move relinks the node in both, and
 * walks the x list once, both ways, as far as its old or new view reaches. */
typedef struct node {
    double at[2];
    struct node *previous[2], *next[2];
} node;

typedef struct {
    node *nodes, ends[2];
    size_t events;
} textbook;

static void link_after(node *self, node *previous, int axis) {
    self->previous[axis] = previous;
    self->next[axis] = previous->next[axis];
    self->next[axis]->previous[axis] = previous->next[axis] = self;
}

static int by_axis(const void *a, const void *b, void *axis) {
    double left = (*(node *const *)a)->at[*(int *)axis];
    double right = (*(node *const *)b)->at[*(int *)axis];
    return (left > right) - (left < right);
}

static textbook *textbook_new(const crowd *from) {
    size_t count = from->load.count;
    textbook *self = ML_NEW(textbook);
    node **sorted = ml_alloc(count, sizeof(node *)), *first = &self->ends[0],
         *last = &self->ends[1];
    *first = (node){.at = {-INFINITY, -INFINITY}, .next = {last, last}};
    *last = (node){.at = {INFINITY, INFINITY}, .previous = {first, first}};
    self->nodes = ml_alloc(count, sizeof(node));
    for (size_t i = 0; i < count; i++) {
        self->nodes[i] = (node){.at = {from->steps[i].x, from->steps[i].y}};
        sorted[i] = &self->nodes[i];
    }
    for (int axis = 0; axis < 2; axis++) {
        qsort_r(sorted, count, sizeof(node *), by_axis, &axis);
        for (size_t i = 0; i < count; i++) link_after(sorted[i], last->previous[axis], axis);
    }
    free(sorted);
    return self;
}

static void relink(node *self, int axis) {
    node *previous = self->previous[axis];
    previous->next[axis] = self->next[axis];
    self->next[axis]->previous[axis] = previous;
    while (previous->at[axis] > self->at[axis]) previous = previous->previous[axis];
    while (previous->next[axis]->at[axis] < self->at[axis]) previous = previous->next[axis];
    link_after(self, previous, axis);
}

static bool in_view(const double a[2], const double b[2]) {
    return (fabs(a[0] - b[0]) <= RADIUS) & (fabs(a[1] - b[1]) <= RADIUS);
}

static void textbook_move(textbook *self, const ml_aoi_step *step) {
    node *mover = &self->nodes[step->id];
    double was[2] = {mover->at[0], mover->at[1]};
    mover->at[0] = step->x;
    mover->at[1] = step->y;
    relink(mover, 0);
    relink(mover, 1);
    double left = fmin(was[0], step->x) - RADIUS, right = fmax(was[0], step->x) + RADIUS;
    size_t changed = 0;
    for (node *other = mover->previous[0]; other->at[0] >= left; other = other->previous[0])
        changed += in_view(was, other->at) != in_view(mover->at, other->at);
    for (node *other = mover->next[0]; other->at[0] <= right; other = other->next[0])
        changed += in_view(was, other->at) != in_view(mover->at, other->at);
    self->events += 2 * changed;
}

/* A whole tick of 100,000 would take it many seconds, so it moves a sample of the crowd. */
static double time_textbook(workload load) {
    crowd people = gather(load);
    textbook *list = textbook_new(&people);
    double visits_a_move = (double)load.count * 2 * RADIUS / load.side;
    size_t moves = ML_MIN((size_t)(TEXTBOOK_VISITS_A_ROUND / visits_a_move), MOVES_A_ROUND);
    size_t movers = ML_MIN(moves, load.count), done = 0;
    double spent = 0;
    for (; done < moves; done += movers) {
        wander(&people, movers);
        double started = thread_ns();
        for (size_t i = 0; i < movers; i++) textbook_move(list, &people.steps[i]);
        spent += thread_ns() - started;
    }
    if (!list->events) abort();
    free(list->nodes);
    free(list);
    free(people.steps);
    return spent / (double)done;
}

static double time_tick(ml_aoi *space, crowd *people) {
    wander(people, people->load.count);
    double started = thread_ns();
    size_t done;
    if (ml_aoi_move_many(space, people->steps, people->load.count, &done) != ML_AOI_OK) abort();
    if (!ml_aoi_update(space).counts[ML_AOI_ENTER]) abort();
    return thread_ns() - started;
}

static double time_kind(workload load, ml_aoi_kind kind) {
    crowd people = gather(load);
    ml_aoi *space = space_of(&people, kind);
    time_tick(space, &people); /* the first grows the buffers */
    size_t moves = kind == ML_AOI_TOWER ? load.count : MOVES_A_ROUND, done = 0;
    double spent = 0;
    for (; done < moves; done += load.count) spent += time_tick(space, &people);
    ml_aoi_free(space);
    free(people.steps);
    return spent / (double)done;
}

typedef struct {
    double textbook, crosslist, grid;
} costs;

static costs measure(workload load) {
    double plain[ROUNDS], crosslist[ROUNDS], grid[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        plain[round] = time_textbook(load);
        crosslist[round] = time_kind(load, ML_AOI_CROSSLIST);
        grid[round] = time_kind(load, ML_AOI_GRID);
    }
    costs ns = {median(plain), median(crosslist), median(grid)};
    double tower = time_kind(load, ML_AOI_TOWER);
    printf("%-10s %9.0f %9.0f %7.1fx %9.0f %7.1fx %9.0f %7.1fx\n", load.name, ns.textbook,
           ns.crosslist, ns.textbook / ns.crosslist, ns.grid, ns.textbook / ns.grid, tower,
           ns.textbook / tower);
    fflush(stdout);
    return ns;
}

int main(int argc, char **argv) {
    read_options("aoi", argc, argv);
    printf("Nanoseconds of CPU a move, and speed against the textbook cross-list\n");
    printf("%-10s %9s %18s %18s %18s\n", "entities", "textbook", "crosslist", "grid", "tower");
    costs few = measure((workload){"1,000", 1000, SIDE});
    if (getenv("BENCH_BRIEF")) return 0;
    measure((workload){"10,000", 10000, SIDE});
    costs many = measure((workload){"100,000", 100000, SIDE});
    measure((workload){"hot 1,000", 1000, HOT_SIDE});
    measure((workload){"hot 5,000", 5000, HOT_SIDE});
    printf("From 1,000 to 100,000 a move's cost grows %.1fx in the crosslist, %.1fx in the grid\n",
           many.crosslist / few.crosslist, many.grid / few.grid);
    return 0;
}
