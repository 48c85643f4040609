/* Long routes on uniform 8-way squares, against Dijkstra's algorithm, on random maps of many kinds
 * whose blockers and walls change. An argument sets how many maps to try. */
#include <glob.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "path/router.h"
#include "route_oracle.h"

enum { GROUND = 1, GRASS, WALL, MUD }; /* the first two cost the same */
enum { LEAST_SIDE = 257 };             /* of a square map that gets a hierarchy */
enum { STARTS = 2, GOALS = 40, SHORT_STEPS = 70 };
static int map_count = 12;

typedef struct {
    int seed;
    ml_rng rng;
    oracle world;
    ml_router_options options;
    ml_router *router;
    ml_searcher *searcher;
} trial;

/* How many routes took less work than by jump point search, without blockers and with them. */
static int quicker[2];

#define check(trial, holds)                                                                        \
    do {                                                                                           \
        if (!(holds)) fail_msg("map %d: %s", (trial)->seed, #holds);                               \
    } while (0)

static int below(trial *t, int bound) { return (int)ml_rng_below(&t->rng, (uint64_t)bound); }

static ml_tile anywhere(trial *t, const ml_grid *grid) {
    int x = below(t, grid->width);
    return (ml_tile){x, below(t, grid->height)};
}

static ml_tile open_tile(trial *t) {
    for (;;) {
        ml_tile tile = anywhere(t, t->world.grid);
        if (ml_grid_terrain(t->world.grid, tile)->cost > 0) return tile;
    }
}

static void paint(ml_grid *grid, int x, int y, int terrain) {
    if (ml_grid_contains(grid, (ml_tile){x, y}))
        grid->tiles[y * grid->width + x] = (uint8_t)terrain;
}

static void scatter(trial *t, ml_grid *grid, int count) {
    for (int i = 0; i < count; i++) {
        ml_tile tile = anywhere(t, grid);
        paint(grid, tile.x, tile.y, WALL);
    }
}

static void draw_rooms(trial *t, ml_grid *grid) {
    int side = 9 + below(t, 12);
    for (int y = 0; y < grid->height; y += side)
        for (int x = 0; x < grid->width; x += side) {
            int top_door = below(t, side + 3), left_door = below(t, side + 3);
            for (int i = 0; i < side; i++) {
                if (i != top_door) paint(grid, x + i, y, WALL);
                if (i != left_door) paint(grid, x, y + i, WALL);
            }
        }
}

/* Each post has a wall up or to the left, and now and then none, which makes a loop. */
static void draw_maze(trial *t, ml_grid *grid) {
    int pitch = 2 + below(t, 3);
    for (int y = pitch; y < grid->height; y += pitch)
        for (int x = pitch; x < grid->width; x += pitch) {
            int up = below(t, 2), length = below(t, 12) ? pitch : 0;
            for (int i = 0; i < length; i++) paint(grid, x - i * !up, y - i * up, WALL);
        }
}

/* Thick walls at every angle, whose sides are staircases. */
static void draw_streets(trial *t, ml_grid *grid) {
    for (int walls = 4 + below(t, 30); walls--;) {
        ml_tile at = anywhere(t, grid);
        int run = below(t, 41) - 20, rise = below(t, 41) - 20, thick = 1 + below(t, 4);
        for (int i = 0; i < 40; i++)
            for (int j = 0; j < thick * thick; j++)
                paint(grid, at.x + run * i / 20 + j % thick, at.y + rise * i / 20 + j / thick,
                      WALL);
    }
}

static void draw_caves(trial *t, ml_grid *grid) {
    for (int lumps = grid->width * grid->height / 250; lumps--;) {
        ml_tile at = anywhere(t, grid);
        int radius = 1 + below(t, 8), terrain = below(t, 5) ? WALL : GRASS;
        for (int y = -radius; y <= radius; y++)
            for (int x = -radius; x <= radius; x++)
                if (x * x + y * y <= radius * radius) paint(grid, at.x + x, at.y + y, terrain);
    }
}

static void draw_noise(trial *t, ml_grid *grid) {
    scatter(t, grid, grid->width * grid->height * (40 + below(t, 8)) / 100);
}

static void draw_plain(trial *t, ml_grid *grid) {
    scatter(t, grid, 12);
    for (int y = 20; y < 270; y++) paint(grid, 280, y, WALL);
}

static ml_grid *blank_grid(ml_stagger stagger, int width, int height, double cost) {
    ml_grid *grid = ml_grid_new((ml_layout){ML_SHAPE_SQUARE8, stagger}, width, height, NULL);
    static const char *const names[] = {"ground", "grass", "wall", "mud"};
    const double costs[] = {cost, cost, 0, 3 * cost};
    for (size_t i = 0; i < ML_COUNT(costs); i++) ml_grid_add_terrain(grid, names[i], costs[i]);
    memset(grid->tiles, GROUND, (size_t)width * height);
    return grid;
}

static ml_grid *make_grid(trial *t) {
    static void (*const kinds[])(trial *, ml_grid *) = {draw_rooms, draw_maze,  draw_streets,
                                                        draw_caves, draw_noise, draw_plain};
    static const ml_stagger staggers[] = {ML_STAGGER_NONE, ML_STAGGER_ODD_ROWS, ML_STAGGER_NONE,
                                          ML_STAGGER_EVEN_COLUMNS, ML_STAGGER_NONE};
    void (*draw)(trial *, ml_grid *) = kinds[t->seed % ML_COUNT(kinds)];
    int width = draw == draw_plain ? 290 : 170 + below(t, 80),
        height = draw == draw_plain ? 290 : 50 + below(t, 50);
    ml_grid *grid =
        blank_grid(staggers[t->seed % ML_COUNT(staggers)], width, height, t->seed % 4 ? 1 : 0.3);
    draw(t, grid);
    return grid;
}

static bool same_tiles(const ml_path *a, const ml_path *b) {
    return a->count == b->count &&
           (!a->count || memcmp(a->tiles, b->tiles, (size_t)a->count * sizeof(ml_tile)) == 0);
}

/* `other` has a router with another history. */
static void check_query(trial *t, ml_searcher *other, ml_path_query query) {
    ml_path path, again;
    int turns;
    double best = oracle_cost(&t->world, query.to);
    check(t, (ml_path_find(t->searcher, &query, &path) == ML_PATH_OK) == isfinite(best));
    if (isinf(best)) return;
    check(t, ml_tile_equal(path.tiles[0], query.from) &&
                 ml_tile_equal(path.tiles[path.count - 1], query.to));
    check(t, fabs(oracle_walk(&t->world, &query, &path, &turns) - best) <= 1e-9 * best);
    check(t, fabs(path.cost - best) <= 1e-9 * best);

    query.budget = 1 + below(t, 100);
    ml_path_status status = ml_path_find(other, &query, &again);
    while (status == ML_PATH_OVER_BUDGET) status = ml_path_resume(other, query.budget, &again);
    check(t, same_tiles(&path, &again) && path.work == again.work);

    query.budget = 0;
    query.algo = ML_ALGO_JPS;
    check(t, ml_path_find(other, &query, &again) == ML_PATH_OK);
    int32_t apart = ml_layout_distance(t->world.grid->layout, query.from, query.to);
    if (apart > ML_DEFAULT_ASTAR_WITHIN && path.count <= SHORT_STEPS &&
        ml_router_can_jump(t->router))
        check(t, same_tiles(&path, &again) && path.work == again.work);
    quicker[t->router->blockers.owners.count > 0] += path.work < again.work;
}

static void check_routes(trial *t) {
    ml_router_commit(t->router);
    ml_router *twin = oracle_router(&t->world, &t->options);
    ml_searcher *other = ml_searcher_new(twin);
    for (int i = 0; i < STARTS; i++) {
        ml_path_query query = {.from = open_tile(t), .algo = t->options.algo};
        query.team = oracle_team(below(t, 4));
        query.from_clearance = 1 + below(t, 3);
        oracle_flood(&t->world, &query);
        for (int j = 0; j < GOALS; j++) {
            query.to = open_tile(t);
            check_query(t, other, query);
        }
    }
    ml_searcher_free(other);
    ml_router_free(twin);
}

static void set_terrain(trial *t, ml_tile tile, int terrain) {
    ml_router_set_terrain(t->router, tile, (uint8_t)terrain);
    paint(t->world.grid, tile.x, tile.y, terrain);
}

static void build(trial *t, int count) {
    const ml_grid *grid = t->world.grid;
    for (int i = 0; i < count; i++) {
        ml_tile corner = open_tile(t);
        int side = 1 + below(t, 3), owner = below(t, 4);
        for (int j = 0; j < side * side; j++) {
            ml_tile tile = {corner.x + j % side, corner.y + j / side};
            if (!ml_grid_contains(grid, tile)) continue;
            ml_router_block(t->router, tile, oracle_team(owner));
            t->world.owners[tile.y * grid->width + tile.x] = (int8_t)owner;
        }
    }
}

static void clear_most_blockers(trial *t) {
    const ml_grid *grid = t->world.grid;
    for (int i = 0; i < grid->width * grid->height; i++) {
        if (t->world.owners[i] < 0 || !below(t, 20)) continue;
        ml_router_unblock(t->router, (ml_tile){i % grid->width, i / grid->width});
        t->world.owners[i] = -1;
    }
}

static void dig(trial *t, int count) {
    while (count) {
        ml_tile tile = open_tile(t);
        tile.x++;
        if (ml_grid_terrain(t->world.grid, tile) != &t->world.grid->terrains[WALL]) continue;
        set_terrain(t, tile, GRASS);
        count--;
    }
}

/* Returns whether the map had a hierarchy. */
static bool check_map(int seed) {
    trial t = {.seed = seed,
               .rng = {(uint64_t)seed},
               .options.algo = seed % 2 ? ML_ALGO_AUTO : ML_ALGO_EXACT};
    t.world = oracle_new(make_grid(&t), LEAST_SIDE);
    t.router = oracle_router(&t.world, &t.options);
    t.searcher = ml_searcher_new(t.router);
    bool had = t.router->hierarchy.nodes;
    check_routes(&t);
    build(&t, 12);
    t.world.allowed[2][3] = true;
    ml_router_allow(t.router, oracle_team(2), oracle_team(3), true);
    check_routes(&t);
    build(&t, 100);
    check_routes(&t);
    clear_most_blockers(&t);
    for (int i = 0; i < 20; i++) set_terrain(&t, open_tile(&t), WALL);
    check_routes(&t);
    dig(&t, 1 + below(&t, 6));
    check_routes(&t);
    if (seed % 7 == 0) {
        set_terrain(&t, open_tile(&t), MUD);
        check_routes(&t);
    }
    ml_searcher_free(t.searcher);
    ml_router_free(t.router);
    oracle_free(&t.world);
    return had;
}

static void long_routes_agree_with_dijkstra(void **state) {
    (void)state;
    int suited = 0;
    for (int seed = 0; seed < map_count; seed++) suited += check_map(seed);
    assert_true(suited > map_count * 2 / 3);
    assert_true(quicker[0] > 5 * map_count && quicker[1] > 5 * map_count);
}

/* The last jump is then longer than a byte can count. */
static void check_across_a_plain(int sparseness) {
    enum { SIDE = 300, RUBBLE = 12, FAR = 15 };
    trial t = {.seed = sparseness, .rng = {1}};
    ml_grid *grid = blank_grid(ML_STAGGER_NONE, SIDE, SIDE, 1);
    for (int i = 0; i < RUBBLE * RUBBLE; i++)
        if (i == 1 || !below(&t, sparseness)) paint(grid, i % RUBBLE, i / RUBBLE, WALL);
    t.world = oracle_new(grid, 0);
    t.router = oracle_router(&t.world, &t.options);
    assert_non_null(t.router->hierarchy.nodes);
    t.searcher = ml_searcher_new(t.router);
    for (int i = 0; i < 3; i++) {
        ml_path_query query = {.from = {SIDE - 1 - FAR * i, SIDE - 1 - FAR * (i % 2)}};
        oracle_flood(&t.world, &query);
        query.to = query.from;
        for (int j = 0; j < RUBBLE * RUBBLE; j++) {
            ml_path path;
            query.from = (ml_tile){j % RUBBLE, j / RUBBLE};
            double best = oracle_cost(&t.world, query.from);
            if (isinf(best)) continue;
            check(&t, ml_path_find(t.searcher, &query, &path) == ML_PATH_OK);
            check(&t, fabs(path.cost - best) <= 1e-9 * best);
        }
    }
    ml_searcher_free(t.searcher);
    ml_router_free(t.router);
    oracle_free(&t.world);
}

/* In sparse rubble, some nodes are entered only from a start. */
static void and_from_rubble_across_a_plain(void **state) {
    (void)state;
    check_across_a_plain(4);
    check_across_a_plain(1000);
}

static void count_tile(void *count, ml_tile tile) {
    (void)tile;
    ++*(int64_t *)count;
}

/* The way leads through a field of fences, over a plain, and round the end of a wall. */
static const ml_path_query past_the_fences = {.from = {0, 0}, .to = {290, 200}};

static ml_grid *fenced_grid(void) {
    ml_grid *grid = blank_grid(ML_STAGGER_NONE, 300, 300, 1);
    for (int x = 4; x < 100; x += 4)
        for (int y = 0; y < 298; y++) paint(grid, x, y + x % 8 / 2, WALL);
    for (int y = 60; y < 300; y++) paint(grid, 280, y, WALL);
    return grid;
}

/* Returns the route, having checked that it reached fewer nodes than it has fences to go round. */
static ml_path find_with_no_search(ml_searcher *searcher) {
    ml_path path;
    int64_t nodes = 0;
    assert_int_equal(ml_path_find(searcher, &past_the_fences, &path), ML_PATH_OK);
    ml_searcher_visited(searcher, count_tile, &nodes);
    assert_in_range(nodes, 2, 23);
    return path;
}

static void a_blocker_on_the_plain_is_passed_with_no_search(void **state) {
    (void)state;
    ml_grid *grid = fenced_grid();
    ml_router *router = ml_router_new(grid, NULL, NULL);
    ml_searcher *searcher = ml_searcher_new(router);
    ml_router_commit(router);
    ml_path path = find_with_no_search(searcher);
    double cost = path.cost;
    int32_t on_the_plain = 0;
    while (path.tiles[on_the_plain].x < 130) on_the_plain++;
    ml_tile blocked = path.tiles[on_the_plain];
    ml_router_block(router, blocked, 0);
    ml_router_commit(router);
    path = find_with_no_search(searcher);
    assert_float_equal(path.cost, cost, 1e-3);
    for (int32_t i = 0; i < path.count; i++) assert_false(ml_tile_equal(path.tiles[i], blocked));
    ml_searcher_free(searcher);
    ml_router_free(router);
    ml_grid_free(grid);
}

static void the_hierarchy_is_the_same_from_the_cache(void **state) {
    (void)state;
    char folder[] = "/tmp/marchland-hierarchy-XXXXXX", pattern[64];
    assert_non_null(mkdtemp(folder));
    const char *const caches[] = {NULL, folder, folder};
    ml_grid *grid = fenced_grid();
    uint64_t hashes[ML_COUNT(caches)];
    for (size_t i = 0; i < ML_COUNT(caches); i++) {
        ml_router *router = ml_router_new_cached(grid, NULL, caches[i], NULL);
        ml_searcher *searcher = ml_searcher_new(router);
        ml_router_commit(router);
        ml_path path = find_with_no_search(searcher);
        hashes[i] =
            ml_hash_bytes(path.tiles, (size_t)path.count * sizeof(ml_tile)) + (uint64_t)path.work;
        assert_int_equal(hashes[i], hashes[0]);
        ml_searcher_free(searcher);
        ml_router_free(router);
    }
    glob_t files;
    snprintf(pattern, sizeof pattern, "%s/*.tables", folder);
    assert_int_equal(glob(pattern, 0, NULL, &files), 0);
    assert_int_equal(remove(files.gl_pathv[0]) | remove(folder), 0);
    globfree(&files);
    ml_grid_free(grid);
}

static bool has_hierarchy(const ml_grid *grid, ml_algo algo) {
    ml_router *router = ml_router_new(grid, &(ml_router_options){.algo = algo}, NULL);
    bool has = router->hierarchy.nodes;
    ml_router_free(router);
    return has;
}

static void a_small_or_unsuited_map_goes_without(void **state) {
    (void)state;
    trial t = {.rng = {1}};
    for (int side = LEAST_SIDE - 1; side <= LEAST_SIDE; side++) {
        ml_grid *grid = blank_grid(ML_STAGGER_NONE, side, side, 1);
        draw_streets(&t, grid);
        assert_int_equal(has_hierarchy(grid, ML_ALGO_EXACT), side == LEAST_SIDE);
        assert_false(has_hierarchy(grid, ML_ALGO_JPS));
        scatter(&t, grid, side * side / 10);
        assert_false(has_hierarchy(grid, ML_ALGO_EXACT));
        ml_grid_free(grid);
    }
}

int main(int argc, char **argv) {
    if (argc > 1) map_count = (int)strtol(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_routes_agree_with_dijkstra),
        cmocka_unit_test(and_from_rubble_across_a_plain),
        cmocka_unit_test(a_blocker_on_the_plain_is_passed_with_no_search),
        cmocka_unit_test(the_hierarchy_is_the_same_from_the_cache),
        cmocka_unit_test(a_small_or_unsuited_map_goes_without)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
