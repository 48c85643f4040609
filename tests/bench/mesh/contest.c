#include "contest.h"

#include <stdio.h>
#include <time.h>

#include "../../unit/mesh_field.h"
#include "base/buffer.h"
#include "detour.h"
#include "map/mesh/geometry.h"
#include "marchland/mesh_path.h"

enum { ROUNDS = 5, OWN_QUERIES = 2000 };

typedef struct {
    ml_mesh_point from, to;
    double optimum;
} trip;

typedef struct {
    ML_VEC(trip) trips;
    ml_mesh_searcher *searcher;
    detour *peer;
} bench;

typedef struct {
    const char *name;
    bool is_peer;
    ml_algo algo;
    double seconds, mean_excess, worst_excess;
    int missed;
} entrant;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static _Noreturn void give_up(const char *subject, const char *problem) {
    fprintf(stderr, "%s: %s\n", subject, problem);
    exit(1);
}

static FILE *open_file(const char *name) {
    FILE *file = fopen(name, "rb");
    if (!file) give_up(name, "cannot be opened");
    return file;
}

static ml_mesh *load_mesh(const char *name) {
    FILE *file = open_file(name);
    char *bytes = ml_alloc(ML_MESH_MAX_BYTES + 1, 1);
    ml_error error;
    ml_mesh *mesh =
        ml_mesh_parse(bytes, fread(bytes, 1, ML_MESH_MAX_BYTES + 1, file), NULL, &error);
    if (!mesh) give_up(name, error.message);
    free(bytes);
    fclose(file);
    return mesh;
}

static void load_trips(bench *self, const char *name) {
    FILE *file = open_file(name);
    trip next;
    for (char line[512]; fgets(line, sizeof line, file);)
        if (sscanf(line, "%*s %*s %*s %*s %lf %lf %lf %lf %lf", &next.from.x, &next.from.y,
                   &next.to.x, &next.to.y, &next.optimum) == 5)
            ML_PUSH(self->trips, next);
    fclose(file);
    if (!self->trips.count) give_up(name, "holds no queries");
}

static double route(const bench *self, const entrant *who, trip next) {
    if (who->is_peer) return detour_route(self->peer, next.from, next.to);
    ml_mesh_query query = {.from = next.from, .to = next.to, .algo = who->algo};
    ml_mesh_path path;
    return ml_mesh_find(self->searcher, &query, &path) == ML_PATH_OK ? path.cost : -1;
}

static void make_trips(bench *self, const ml_mesh *mesh) {
    ml_rng rng = {1};
    uint64_t triangles = (uint64_t)mesh->triangle_count;
    while (self->trips.count < OWN_QUERIES) {
        trip next = {.from = ml_triangle_centre(mesh, (int32_t)ml_rng_below(&rng, triangles))};
        next.to = ml_triangle_centre(mesh, (int32_t)ml_rng_below(&rng, triangles));
        next.optimum = route(self, &(entrant){.algo = ML_ALGO_EXACT}, next);
        if (next.optimum > 0) ML_PUSH(self->trips, next);
    }
}

/* Keeps the best time of the rounds. */
static void run_round(const bench *self, entrant *who) {
    double started = cpu_seconds(), sum = 0;
    who->missed = 0;
    for (size_t i = 0; i < self->trips.count; i++) {
        trip next = self->trips.items[i];
        double length = route(self, who, next);
        double excess = length > 0 && next.optimum > 0 ? fabs(length / next.optimum - 1) : 0;
        who->missed += length < 0;
        who->worst_excess = fmax(who->worst_excess, excess);
        sum += excess;
    }
    double seconds = cpu_seconds() - started;
    if (who->seconds == 0 || seconds < who->seconds) who->seconds = seconds;
    who->mean_excess = sum / ((double)self->trips.count - who->missed);
}

static void compete(const bench *self) {
    entrant all[] = {{.name = "Detour", .is_peer = true},
                     {.name = "auto", .algo = ML_ALGO_AUTO},
                     {.name = "fast", .algo = ML_ALGO_FAST},
                     {.name = "astar", .algo = ML_ALGO_ASTAR}};
    for (int round = getenv("BENCH_BRIEF") ? ROUNDS - 1 : 0; round < ROUNDS; round++)
        for (size_t i = 0; i < ML_COUNT(all); i++) run_round(self, &all[i]);
    printf("%-8s %10s %10s %14s %10s %8s\n", "", "us/route", "x Detour", "off optimum", "worst",
           "missed");
    for (const entrant *who = all; who < all + ML_COUNT(all); who++)
        printf("%-8s %10.2f %10.1f %13.4f%% %9.4f%% %8d\n", who->name,
               who->seconds * 1e6 / (double)self->trips.count, all[0].seconds / who->seconds,
               100 * who->mean_excess, 100 * who->worst_excess, who->missed);
}

void mesh_contest(const char *mesh_file, const char *scenario_file) {
    double started = cpu_seconds();
    ml_mesh *mesh =
        mesh_file ? load_mesh(mesh_file) : mesh_field_build((mesh_field){56, .25, .2, 1});
    double loaded = cpu_seconds();
    ml_mesh_router *router = ml_mesh_router_new(mesh, ML_ALGO_AUTO, NULL);
    printf("%d triangles in %d islands: loaded in %.0f ms, indexed in %.0f ms\n",
           mesh->triangle_count, mesh->island_count, (loaded - started) * 1e3,
           (cpu_seconds() - loaded) * 1e3);
    bench self = {.searcher = ml_mesh_searcher_new(router), .peer = detour_new(mesh)};
    if (!self.peer) give_up("mesh", "too large for one tile of Detour's");
    if (mesh_file)
        load_trips(&self, scenario_file);
    else
        make_trips(&self, mesh);
    compete(&self);
    detour_free(self.peer);
    ml_mesh_searcher_free(self.searcher);
    ml_mesh_router_free(router);
    ml_mesh_free(mesh);
    free(self.trips.items);
}
