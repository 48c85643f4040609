/* Shared tables and their cache folder. Whatever is wrong with the folder, routes and work must be
 * those of a router with no cache. */
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "marchland/kingdom.h"
#include "marchland/path.h"

enum { SIDE = 260, QUERIES = 30, RACERS = 3, PATH_SIZE = 256 };

static ml_kingdom *kingdom;
static uint64_t uncached;
static char folder[64];

static ml_router *new_router(const char *cache, const double *costs) {
    return ml_router_new_cached(kingdom->map->grid, &(ml_router_options){.costs = costs}, cache,
                                NULL);
}

/* Adds the buildings and a line of another terrain, hashes routes and work, and frees the router.
 */
static uint64_t use_up(ml_router *router) {
    for (int32_t i = 0; i < kingdom->blocker_count; i += 50)
        ml_router_block(router, kingdom->blockers[i].tile, (ml_team)kingdom->blockers[i].team);
    for (int32_t x = 0; x < SIDE; x++) ml_router_set_terrain(router, (ml_tile){x, SIDE / 2}, 1);
    ml_router_commit(router);
    ml_searcher *searcher = ml_searcher_new(router);
    uint64_t hash = 0;
    for (int i = 0; i < QUERIES; i++) {
        const ml_kingdom_query *asked = &kingdom->queries[i];
        ml_path_query query = {.from = asked->from,
                               .to = asked->to,
                               .team = (ml_team)asked->team,
                               .algo = (ml_algo)(i % 3)};
        ml_path path;
        ml_path_find(searcher, &query, &path);
        hash = ml_hash_pair(hash + (uint64_t)path.work,
                            ml_hash_bytes(path.tiles, (size_t)path.count * sizeof *path.tiles));
    }
    ml_searcher_free(searcher);
    ml_router_free(router);
    return hash;
}

static void check_routes(const char *cache) {
    assert_int_equal(use_up(new_router(cache, NULL)), uncached);
}

static const char *inside(char path[PATH_SIZE], const char *name) {
    snprintf(path, PATH_SIZE, "%s/%s", folder, name);
    return path;
}

/* How many names in the folder match. The last of them goes in `path`. */
static size_t list(const char *pattern, char path[PATH_SIZE]) {
    glob_t found = {0};
    glob(inside(path, pattern), 0, NULL, &found);
    size_t count = found.gl_pathc;
    if (count) snprintf(path, PATH_SIZE, "%s", found.gl_pathv[count - 1]);
    globfree(&found);
    return count;
}

static struct stat status_of(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status;
}

static int count_mappings(const char *path) {
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    int count = 0;
    for (char line[1024]; fgets(line, sizeof line, maps);) count += strstr(line, path) != NULL;
    fclose(maps);
    return count;
}

static void set_time(const char *path, time_t seconds) {
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){{seconds, 0}, {seconds, 0}}, 0),
                     0);
}

static int make_kingdom(void **state) {
    (void)state;
    kingdom = ml_kingdom_new(
        &(ml_kingdom_options){.seed = 2, .size = SIDE, .free_gates = 50, .query_count = QUERIES},
        NULL);
    uncached = use_up(new_router(NULL, NULL));
    return 0;
}

static int free_kingdom(void **state) {
    (void)state;
    ml_kingdom_free(kingdom);
    return 0;
}

static int make_folder(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/marchland-cache-XXXXXX");
    return mkdtemp(folder) ? 0 : -1;
}

static int remove_folder(void **state) {
    (void)state;
    char path[PATH_SIZE];
    while (list("*/*/*", path) || list("*/*", path) || list("*", path))
        if (remove(path) != 0) return -1;
    return rmdir(folder);
}

static void the_file_is_made_once_and_mapped_once(void **state) {
    (void)state;
    char cache[PATH_SIZE], path[PATH_SIZE];
    check_routes(inside(cache, "not/yet"));
    assert_int_equal(list("not/yet/*", path), 1);
    int held = open(path, O_RDONLY); /* so that a new file could not have its inode */
    ino_t first = status_of(path).st_ino;
    set_time(path, 1000);
    ml_router *one = new_router(cache, NULL), *other = new_router(cache, NULL);
    assert_int_equal(count_mappings(path), 1);
    assert_true(status_of(path).st_ino == first && status_of(path).st_mtime > 1000);
    assert_int_equal(use_up(one), uncached);
    assert_int_equal(unlink(path), 0);
    assert_int_equal(use_up(other), uncached);
    assert_int_equal(count_mappings(path), 0);
    close(held);
}

static void the_key_is_the_tiles_and_the_costs_that_they_have(void **state) {
    (void)state;
    char path[PATH_SIZE];
    ml_grid grid = *kingdom->map->grid;

    ml_router_free(new_router(folder, NULL));
    ml_grid_add_terrain(&grid, "unused", 0.3);
    assert_int_equal(use_up(ml_router_new_cached(&grid, NULL, folder, NULL)), uncached);
    assert_int_equal(list("*", path), 1);

    ML_SCOPED uint8_t *tiles = grid.tiles = ml_copy(grid.tiles, SIDE * SIDE);
    tiles[SIDE * SIDE - 1] = tiles[SIDE * SIDE - 1] == 1 ? 2 : 1;
    ml_router_free(ml_router_new_cached(&grid, NULL, folder, NULL));
    assert_int_equal(list("*", path), 2);
    for (int t = 1; t < grid.terrain_count; t++) grid.terrains[t].cost *= 2;
    ml_router_free(ml_router_new_cached(&grid, NULL, folder, NULL));
    assert_int_equal(list("*", path), 3);
}

static void flip_bit(const char *path, off_t at) {
    int fd = open(path, O_RDWR);
    uint8_t byte = 0;
    assert_int_equal(pread(fd, &byte, 1, at), 1);
    byte ^= 0x40;
    assert_int_equal(pwrite(fd, &byte, 1, at), 1);
    close(fd);
}

static void a_damaged_file_is_replaced(void **state) {
    (void)state;
    char path[PATH_SIZE];
    check_routes(folder);
    list("*", path);
    off_t size = status_of(path).st_size;
    /* The checksum, a section's size, a terrain and a landmark's distance; then other lengths. */
    const off_t flips[] = {0, 15, 8192, size / 3}, lengths[] = {0, 100, size - 4096, size + 4096};
    for (size_t i = 0; i < ML_COUNT(flips) + ML_COUNT(lengths); i++) {
        if (i < ML_COUNT(flips))
            flip_bit(path, flips[i]);
        else
            assert_int_equal(truncate(path, lengths[i - ML_COUNT(flips)]), 0);
        int held = open(path, O_RDONLY);
        ino_t damaged = status_of(path).st_ino;
        check_routes(folder);
        assert_true(status_of(path).st_ino != damaged && status_of(path).st_size == size);
        close(held);
    }
}

static void a_file_of_other_tables_is_replaced(void **state) {
    (void)state;
    char path[PATH_SIZE], other[PATH_SIZE];
    check_routes(folder);
    list("*", path);
    assert_int_equal(unlink(path), 0);
    double costs[ML_MAX_TERRAINS];
    for (int t = 0; t < ML_MAX_TERRAINS; t++) costs[t] = 1 + t % 2;
    ml_router_free(new_router(folder, costs));
    list("*", other);
    assert_int_equal(rename(other, path), 0);
    check_routes(folder);
}

static void a_folder_that_cannot_be_written_only_costs_time(void **state) {
    (void)state;
    char path[PATH_SIZE];
    close(creat(inside(path, "file"), 0600));
    check_routes(inside(path, "file/cache"));
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, limit.rlim_max});
    ml_router *router = new_router(folder, NULL);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(use_up(router), uncached);
    assert_int_equal(list("*", path), 1);
}

/* The files are sparse, so they take no room on the disk. */
static void the_least_recently_used_are_evicted(void **state) {
    (void)state;
    static const char *const names[] = {"notes.txt", "0123456789abcdef.tables.a1b2c3",
                                        "ffffffffffffffff.tables", "0000000000000000.tables"};
    char path[PATH_SIZE];
    for (size_t i = 0; i < ML_COUNT(names); i++) {
        close(creat(inside(path, names[i]), 0600));
        assert_int_equal(truncate(path, ML_ROUTER_CACHE_BYTES / 2), 0);
        set_time(path, (time_t)(1000 + i));
    }
    check_routes(folder);
    for (size_t i = 0; i < ML_COUNT(names); i++)
        assert_int_equal(list(names[i], path), i == 0 || i == 3);
    assert_int_equal(list("*", path), 3);
}

static void a_small_map_has_no_file(void **state) {
    (void)state;
    char path[PATH_SIZE];
    ml_grid *grid = ml_grid_new(kingdom->map->grid->layout, 64, 64, NULL);
    memset(grid->tiles, ml_grid_add_terrain(grid, "plain", 1), 64 * 64);
    ml_router_free(ml_router_new_cached(grid, NULL, folder, NULL));
    ml_grid_free(grid);
    assert_int_equal(list("*", path), 0);
}

static void processes_may_race(void **state) {
    (void)state;
    pid_t children[RACERS];
    for (int i = 0; i < RACERS; i++)
        if ((children[i] = fork()) == 0) _exit(use_up(new_router(folder, NULL)) != uncached);
    for (int i = 0, status; i < RACERS; i++) {
        assert_int_equal(waitpid(children[i], &status, 0), children[i]);
        assert_int_equal(status, 0);
    }
    char path[PATH_SIZE];
    assert_int_equal(list("*", path), 1);
}

static void *route_twice(void *agreed) {
    for (int i = 0; i < 2; i++) *(int *)agreed += use_up(new_router(folder, NULL)) == uncached;
    return NULL;
}

static void threads_may_race(void **state) {
    (void)state;
    pthread_t threads[RACERS];
    int agreed[RACERS] = {0};
    for (int i = 0; i < RACERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, route_twice, &agreed[i]), 0);
    for (int i = 0; i < RACERS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < RACERS; i++) assert_int_equal(agreed[i], 2);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(the_file_is_made_once_and_mapped_once),
        IN_FOLDER(the_key_is_the_tiles_and_the_costs_that_they_have),
        IN_FOLDER(a_damaged_file_is_replaced),
        IN_FOLDER(a_file_of_other_tables_is_replaced),
        IN_FOLDER(a_folder_that_cannot_be_written_only_costs_time),
        IN_FOLDER(the_least_recently_used_are_evicted),
        IN_FOLDER(a_small_map_has_no_file),
        IN_FOLDER(processes_may_race),
        IN_FOLDER(threads_may_race),
    };
    return cmocka_run_group_tests(tests, make_kingdom, free_kingdom);
}
