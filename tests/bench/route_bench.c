/* The router beside textbook A*, on generated kingdoms and on Moving AI maps, and beside Detour on
 * navmeshes. On a grid each query runs once, and is timed in thread CPU time with its tile path. */
#include <glob.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "marchland/kingdom.h"
#include "marchland/path.h"
#include "mesh/contest.h"
#include "route/textbook.h"

enum { SHORT, MEDIUM, LONG, UNREACHABLE, CLASSES };
enum { KINGDOM_SIZE = 1500, BRIEF_KINGDOM_SIZE = 240 };
enum { KINGDOM_QUERIES = 300, SCENARIO_QUERIES = 100, CHANGES = 400, FOLDER_DEPTH = 3 };
static const char *const class_names[] = {"short", "medium", "long", "unreachable"};

typedef struct {
    uint64_t seed;
    int32_t size;
    const char *folder;
    bool portable;
} settings;

typedef struct {
    int count;
    double micros, work, excess, worst_excess;
} tally;

static double now_micros(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double megabytes_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd) / 1e6;
}

static _Noreturn void die(const char *what, const char *why) {
    fprintf(stderr, "route: %s: %s\n", what, why);
    exit(1);
}

static double mean_micros(const tally *sum) { return sum->micros / ML_MAX(sum->count, 1); }

/* `optimal` is negative if there is no route. */
static void time_query(ml_searcher *searcher, const ml_path_query *query, double optimal,
                       tally *sum) {
    ml_path path;
    double start = now_micros();
    ml_path_status status = ml_path_find(searcher, query, &path);
    sum->micros += now_micros() - start;
    if (status != (optimal < 0 ? ML_PATH_UNREACHABLE : ML_PATH_OK) || path.cost < optimal - 0.01)
        die(ml_algo_name(query->algo), "a wrong answer");
    double excess =
        optimal >= 0 && path.cost > optimal + 0.01 ? 100 * (path.cost / optimal - 1) : 0;
    sum->count++;
    sum->work += (double)path.work;
    sum->excess += excess;
    sum->worst_excess = fmax(sum->worst_excess, excess);
}

static double time_textbook(textbook *baseline, ml_tile from, ml_tile to, int team, tally *sum) {
    double start = now_micros(), cost = textbook_route(baseline, from, to, team);
    sum->micros += now_micros() - start;
    sum->count++;
    return cost;
}

static void print_tally(const char *name, const tally *sum, const tally *baseline) {
    printf("    %-16s %8.1f us %7.0fx textbook A* (%6.0f us) %6.0f work   over optimum: mean "
           "%.2f%%, worst %.2f%%\n",
           name, mean_micros(sum), mean_micros(baseline) / mean_micros(sum), mean_micros(baseline),
           sum->work / ML_MAX(sum->count, 1), sum->excess / ML_MAX(sum->count, 1),
           sum->worst_excess);
}

static int class_of(const ml_kingdom *kingdom, const ml_kingdom_query *query) {
    int32_t steps = ml_layout_distance(kingdom->map->grid->layout, query->from, query->to);
    int32_t unit = kingdom->map->grid->width / 15; /* 100 steps, at full size */
    return query->optimal < 0  ? UNREACHABLE
           : steps < unit      ? SHORT
           : steps <= 5 * unit ? MEDIUM
                               : LONG;
}

static void time_kingdom_textbook(const ml_kingdom *kingdom, tally sums[CLASSES]) {
    textbook *baseline = textbook_new(kingdom->map->grid);
    for (int32_t i = 0; i < kingdom->blocker_count; i++)
        textbook_block(baseline, kingdom->blockers[i].tile, kingdom->blockers[i].team);
    for (int32_t i = 0; i < kingdom->query_count; i++) {
        const ml_kingdom_query *query = &kingdom->queries[i];
        if (query->optimal < 0) continue;
        if (time_textbook(baseline, query->from, query->to, query->team,
                          &sums[class_of(kingdom, query)]) != query->optimal)
            die("textbook A*", "a wrong answer");
    }
    textbook_free(baseline);
}

static ml_router *build_router(const ml_kingdom *kingdom, const ml_router_options *options) {
    double before = megabytes_in_use(), start = now_micros();
    ml_router *router = ml_router_new(kingdom->map->grid, options, NULL);
    for (int32_t i = 0; i < kingdom->blocker_count; i++)
        ml_router_block(router, kingdom->blockers[i].tile, (ml_team)kingdom->blockers[i].team);
    ml_router_commit(router);
    printf("  %s: ready in %.2f s, in %.0f MB\n", ml_algo_name(options->algo),
           (now_micros() - start) / 1e6, megabytes_in_use() - before);
    return router;
}

static void time_kingdom_queries(const ml_kingdom *kingdom, const ml_router *router, ml_algo algo,
                                 const tally baseline[CLASSES]) {
    tally sums[CLASSES] = {0};
    ml_searcher *searcher = ml_searcher_new(router);
    for (int32_t i = 0; i < kingdom->query_count; i++) {
        const ml_kingdom_query *asked = &kingdom->queries[i];
        ml_path_query query = {
            .from = asked->from, .to = asked->to, .team = (ml_team)asked->team, .algo = algo};
        time_query(searcher, &query, asked->optimal, &sums[class_of(kingdom, asked)]);
    }
    for (int i = SHORT; i <= LONG; i++) print_tally(class_names[i], &sums[i], &baseline[i]);
    printf("    %-16s %8.1f us   1/%.0f of a long route\n", class_names[UNREACHABLE],
           mean_micros(&sums[UNREACHABLE]),
           mean_micros(&sums[LONG]) / mean_micros(&sums[UNREACHABLE]));
    ml_searcher_free(searcher);
}

/* Blockers are taken down and put back, so the changes fall where building is densest. */
static void time_changes(const ml_kingdom *kingdom, ml_router *router, const tally *long_baseline) {
    ml_rng rng = {1};
    double start = now_micros();
    for (int i = 0; i < CHANGES / 2; i++) {
        ml_kingdom_blocker blocker =
            kingdom->blockers[ml_rng_below(&rng, (uint64_t)kingdom->blocker_count)];
        ml_router_unblock(router, blocker.tile);
        ml_router_commit(router);
        ml_router_block(router, blocker.tile, (ml_team)blocker.team);
        ml_router_commit(router);
    }
    double micros = (now_micros() - start) / CHANGES;
    printf("    %-16s %8.1f us   1/%.0f of a long textbook route\n", "blocker change", micros,
           mean_micros(long_baseline) / micros);
}

/* As in a game: teams are in alliances of five, and both ends have a city's clearance. */
static void time_allied(const ml_kingdom *kingdom, ml_router *router) {
    for (ml_team mover = 1; mover <= 50; mover++)
        for (ml_team owner = mover % 10; owner <= 50; owner += 10)
            ml_router_allow(router, mover, owner, true);
    ml_router_commit(router);
    ml_searcher *searcher = ml_searcher_new(router);
    tally sum = {0};
    for (int32_t i = 0; i < kingdom->query_count; i++) {
        const ml_kingdom_query *asked = &kingdom->queries[i];
        ml_path_query query = {.from = asked->from,
                               .to = asked->to,
                               .team = (ml_team)asked->team,
                               .from_clearance = 2,
                               .to_clearance = 2};
        if (class_of(kingdom, asked) == LONG) time_query(searcher, &query, 0, &sum);
    }
    printf("    %-16s %8.1f us\n", "long, 4 allies", mean_micros(&sum));
    ml_searcher_free(searcher);
}

static void bench_kingdom(const settings *chosen, bool open) {
    ml_error error;
    ml_kingdom_options wanted = {.seed = chosen->seed,
                                 .size = chosen->size,
                                 .free_gates = 50,
                                 .query_count = KINGDOM_QUERIES,
                                 .open = open};
    ml_kingdom *kingdom = ml_kingdom_new(&wanted, &error);
    if (!kingdom) die("kingdom", error.message);
    printf("Kingdom, %dx%d%s\n", chosen->size, chosen->size, open ? ", with no walls" : "");
    tally baseline[CLASSES] = {0};
    time_kingdom_textbook(kingdom, baseline);
    for (ml_algo algo = ML_ALGO_AUTO; algo <= ML_ALGO_EXACT; algo++) {
        ml_router *router =
            build_router(kingdom, &(ml_router_options){.algo = algo, .portable = chosen->portable});
        time_kingdom_queries(kingdom, router, algo, baseline);
        time_changes(kingdom, router, &baseline[LONG]);
        if (algo == ML_ALGO_AUTO) time_allied(kingdom, router);
        ml_router_free(router);
    }
    ml_kingdom_free(kingdom);
}

typedef struct {
    ml_tile from, to;
    double optimal;
} scenario;

static int by_length(const void *a, const void *b) {
    double first = ((const scenario *)a)->optimal, second = ((const scenario *)b)->optimal;
    return (first > second) - (first < second);
}

/* Picks rows spread evenly over the file's lengths, in a scattered order. */
static void read_scenarios(const char *map_path, const ml_grid *grid,
                           scenario picked[SCENARIO_QUERIES]) {
    char path[4096], line[4096];
    snprintf(path, sizeof path, "%s.scen", map_path);
    FILE *file = fopen(path, "r");
    if (!file) die(path, "cannot be read");
    ML_VEC(scenario) all = {0};
    for (scenario row; fgets(line, sizeof line, file);) {
        if (sscanf(line, "%*s %*s %*s %*s %5d %5d %5d %5d %lf", &row.from.x, &row.from.y, &row.to.x,
                   &row.to.y, &row.optimal) != 5)
            continue;
        if (!ml_grid_contains(grid, row.from) || !ml_grid_contains(grid, row.to))
            die(path, "a row lies off the map");
        ML_PUSH(all, row);
    }
    fclose(file);
    if (!all.items) die(path, "has no rows");
    qsort(all.items, all.count, sizeof *all.items, by_length);
    for (size_t i = 0; i < SCENARIO_QUERIES; i++)
        picked[i] =
            all.items[(2 * (i * 37 % SCENARIO_QUERIES) + 1) * all.count / (2 * SCENARIO_QUERIES)];
    free(all.items);
}

/* Returns how many times faster than textbook A* it was. */
static double bench_outside_map(const settings *chosen, const char *path) {
    ml_error error;
    ml_kingdom bare = {.map = ml_map_load(path, NULL, &error)};
    if (!bare.map) die("map", error.message);
    scenario rows[SCENARIO_QUERIES];
    read_scenarios(path, bare.map->grid, rows);
    tally sum = {0}, baseline = {0};
    textbook *plain = textbook_new(bare.map->grid);
    for (int i = 0; i < SCENARIO_QUERIES; i++)
        rows[i].optimal = time_textbook(plain, rows[i].from, rows[i].to, 0, &baseline);
    ml_router *router = build_router(
        &bare, &(ml_router_options){.algo = ML_ALGO_EXACT, .portable = chosen->portable});
    ml_searcher *searcher = ml_searcher_new(router);
    for (int i = 0; i < SCENARIO_QUERIES; i++)
        time_query(searcher,
                   &(ml_path_query){.from = rows[i].from, .to = rows[i].to, .algo = ML_ALGO_EXACT},
                   rows[i].optimal, &sum);
    print_tally(strrchr(path, '/') + 1, &sum, &baseline);
    ml_searcher_free(searcher);
    ml_router_free(router);
    textbook_free(plain);
    ml_map_free(bare.map);
    return baseline.micros / sum.micros;
}

/* The files, in the folder or a little below it, that end like this and have a scenario. */
static glob_t find_outside(const settings *chosen, const char *ending) {
    glob_t found = {0};
    for (int depth = 0; chosen->folder && depth < FOLDER_DEPTH; depth++) {
        char pattern[4096];
        snprintf(pattern, sizeof pattern, "%s/%.*s*%s.scen", chosen->folder, 2 * depth, "*/*/",
                 ending);
        glob(pattern, depth ? GLOB_APPEND : 0, NULL, &found);
    }
    for (size_t i = 0; i < found.gl_pathc; i++) *strrchr(found.gl_pathv[i], '.') = '\0';
    return found;
}

static void bench_outside_maps(const settings *chosen, const glob_t *maps) {
    puts("Moving AI maps, exact");
    double logs = 0;
    for (size_t i = 0; i < maps->gl_pathc; i++)
        logs += log(bench_outside_map(chosen, maps->gl_pathv[i]));
    printf("  geometric mean: %.0fx textbook A*\n", exp(logs / (double)maps->gl_pathc));
}

static void bench_meshes(const glob_t *meshes) {
    for (size_t i = 0; i < meshes->gl_pathc; i++) {
        char scenario_file[4096];
        snprintf(scenario_file, sizeof scenario_file, "%s.scen", meshes->gl_pathv[i]);
        printf("Navmesh %s\n", strrchr(meshes->gl_pathv[i], '/') + 1);
        mesh_contest(meshes->gl_pathv[i], scenario_file);
    }
    if (meshes->gl_pathc) return;
    puts("Navmesh of small obstacles");
    mesh_contest(NULL, NULL);
}

int main(int argc, char **argv) {
    settings chosen = {.seed = 1,
                       .size = getenv("BENCH_BRIEF") ? BRIEF_KINGDOM_SIZE : KINGDOM_SIZE};
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--portable") == 0) {
            chosen.portable = true;
        } else if (strcmp(argv[i], "--seed") == 0 && i + 1 < argc) {
            chosen.seed = strtoull(argv[++i], NULL, 10);
        } else if (argv[i][0] != '-' && !chosen.folder) {
            chosen.folder = argv[i];
        } else {
            fputs("usage: ./dev bench route [--seed N] [--portable] [FOLDER]\n"
                  "FOLDER holds .map or .mesh files, each with its .scen.\n",
                  stderr);
            return 2;
        }
    }
    glob_t maps = find_outside(&chosen, ".map"), meshes = find_outside(&chosen, ".mesh");
    if (chosen.folder && !maps.gl_pathc && !meshes.gl_pathc)
        die(chosen.folder, "holds no .map.scen or .mesh.scen files");
    setvbuf(stdout, NULL, _IOLBF, 0);
    bench_kingdom(&chosen, false);
    bench_kingdom(&chosen, true);
    if (maps.gl_pathc) bench_outside_maps(&chosen, &maps);
    bench_meshes(&meshes);
    globfree(&maps);
    globfree(&meshes);
    return 0;
}
