/* How good routes are, and how much work they take, on a small generated kingdom. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "marchland/kingdom.h"
#include "marchland/path.h"

enum { QUERIES = 100, THREADS = 3 };

static ml_kingdom *kingdom;
static ml_router *router;
static ml_searcher *searcher;

static ml_router *new_router(const ml_grid *grid) {
    ml_router *made = ml_router_new(grid, NULL, NULL);
    for (int32_t i = 0; i < kingdom->blocker_count; i++)
        ml_router_block(made, kingdom->blockers[i].tile, (ml_team)kingdom->blockers[i].team);
    ml_router_commit(made);
    return made;
}

static int set_up(void **state) {
    (void)state;
    kingdom = ml_kingdom_new(
        &(ml_kingdom_options){.seed = 3, .size = 450, .free_gates = 50, .query_count = QUERIES},
        NULL);
    router = new_router(kingdom->map->grid);
    searcher = ml_searcher_new(router);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    ml_searcher_free(searcher);
    ml_router_free(router);
    ml_kingdom_free(kingdom);
    return 0;
}

static ml_path_query query_at(int i, ml_algo algo) {
    const ml_kingdom_query *asked = &kingdom->queries[i];
    return (ml_path_query){
        .from = asked->from, .to = asked->to, .team = (ml_team)asked->team, .algo = algo};
}

static void auto_is_near_the_optimum_for_a_fraction_of_the_work(void **state) {
    (void)state;
    double excess = 0;
    int64_t work[ML_ALGO_FAST + 1] = {0}, far = 0;
    for (int i = 0; i < QUERIES; i++) {
        ml_path fast, exact;
        ml_path_query query = query_at(i, ML_ALGO_AUTO);
        int32_t optimal = kingdom->queries[i].optimal;
        assert_int_equal(ml_path_find(searcher, &query, &fast),
                         optimal < 0 ? ML_PATH_UNREACHABLE : ML_PATH_OK);
        if (optimal < 0) continue;
        query.algo = ML_ALGO_EXACT;
        ml_path_find(searcher, &query, &exact);
        assert_true(exact.cost == optimal && fast.cost <= 1.1 * optimal);
        if (ml_layout_distance(kingdom->map->grid->layout, query.from, query.to) <=
            ML_DEFAULT_EXACT_WITHIN)
            continue;
        excess += fast.cost / optimal - 1;
        work[ML_ALGO_AUTO] += fast.work;
        work[ML_ALGO_EXACT] += exact.work;
        query.algo = ML_ALGO_FAST;
        ml_path_find(searcher, &query, &fast);
        work[ML_ALGO_FAST] += fast.work;
        far++;
    }
    assert_true(far > 20 && excess / (double)far < 0.015);
    assert_true(work[ML_ALGO_FAST] * 5 < work[ML_ALGO_EXACT]);
    assert_true(work[ML_ALGO_AUTO] * 2 <
                work[ML_ALGO_EXACT]); /* at this size it checks most routes */
}

static ml_path_query longest_query(void) {
    int longest = 0;
    for (int i = 0; i < QUERIES; i++)
        if (kingdom->queries[i].optimal > kingdom->queries[longest].optimal) longest = i;
    return query_at(longest, ML_ALGO_EXACT);
}

static ml_tile flee(ml_tile from, ml_team team, ml_rng *rng) {
    ml_tile around[8];
    ml_layout_neighbours(kingdom->map->grid->layout, from, around);
    ml_tile to = around[ml_rng_below(rng, 6)];
    return ml_router_passable(router, to, team) ? to : from;
}

static void a_chase_reuses_its_route_and_stays_near_the_optimum(void **state) {
    (void)state;
    ml_searcher *afresh = ml_searcher_new(router);
    ml_path_query query = longest_query();
    ml_path chased, fresh;
    ml_rng rng = {1};
    int64_t work[2] = {0};
    assert_int_equal(ml_path_find(searcher, &query, &chased), ML_PATH_OK);
    for (int turn = 0; turn < 100; turn++) {
        query.from = chased.tiles[1];
        query.to = flee(query.to, query.team, &rng);
        query.previous = NULL;
        assert_int_equal(ml_path_find(afresh, &query, &fresh), ML_PATH_OK);
        query.previous = chased.tiles;
        query.previous_count = chased.count;
        assert_int_equal(ml_path_find(searcher, &query, &chased), ML_PATH_OK);
        assert_true(chased.cost <= 1.03 * fresh.cost);
        work[0] += chased.work;
        work[1] += fresh.work;
    }
    assert_true(work[0] * 5 < work[1]);
    ml_searcher_free(afresh);
}

static void *hash_routes(void *hash) {
    ml_searcher *own = ml_searcher_new(router);
    for (int i = 0; i < QUERIES; i++) {
        ml_path path;
        ml_path_query query = query_at(i, (ml_algo)(i % 10 ? i % 3 : ML_ALGO_ASTAR));
        query.nearest = true;
        ml_path_find(own, &query, &path);
        uint64_t route = ml_hash_bytes(path.tiles, (size_t)path.count * sizeof *path.tiles);
        *(uint64_t *)hash = ml_hash_pair(*(uint64_t *)hash, route + (uint64_t)path.work);
    }
    ml_searcher_free(own);
    return NULL;
}

static void threads_share_a_router(void **state) {
    (void)state;
    uint64_t alone = 0, hashes[THREADS] = {0};
    pthread_t threads[THREADS];
    hash_routes(&alone);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, hash_routes, &hashes[i]), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) assert_int_equal(hashes[i], alone);
}

typedef struct {
    double costs[QUERIES];
    int64_t work;
} answers;

static answers ask_all(const ml_router *asked, ml_algo algo) {
    answers all = {0};
    ml_searcher_use(searcher, asked);
    for (int i = 0; i < QUERIES; i++) {
        ml_path path;
        ml_path_query query = query_at(i, algo);
        ml_path_find(searcher, &query, &path);
        all.costs[i] = path.cost;
        all.work += path.work;
    }
    ml_searcher_use(searcher, router);
    return all;
}

/* Lines right across the map. Where they are `only_bridges`, the open ground stays as it is. */
static void build_roads(ml_router *changed, uint8_t terrain, int count, bool only_bridges) {
    const ml_grid *grid = kingdom->map->grid;
    for (int i = 1; i <= count; i++) {
        int32_t at = i * grid->width / (count + 1);
        ml_tile from = i % 2 ? (ml_tile){20, at} : (ml_tile){at, 20};
        ml_tile to = {grid->width - 1 - from.x, grid->height - 1 - from.y};
        for (int32_t step = ml_layout_distance(grid->layout, from, to); step >= 0; step--) {
            ml_tile tile = ml_layout_line_tile(grid->layout, from, to, step);
            if (!only_bridges || ml_router_cost(changed, tile) == 0)
                ml_router_set_terrain(changed, tile, terrain);
        }
    }
    ml_router_commit(changed);
}

/* The road costs half of any terrain that the tables know, and cuts through the walls. */
static void fast_takes_new_roads_and_passes_with_little_more_work(void **state) {
    (void)state;
    ml_grid grid = *kingdom->map->grid;
    uint8_t highway = (uint8_t)ml_grid_add_terrain(&grid, "highway", 0.5);
    ml_router *changed = new_router(&grid);
    build_roads(changed, highway, 4, false);
    assert_true(ml_router_wants_rebuild(changed));
    answers fast = ask_all(changed, ML_ALGO_FAST), exact = ask_all(changed, ML_ALGO_EXACT);
    ml_router_rebuild(changed);
    assert_false(ml_router_wants_rebuild(changed));
    answers rebuilt = ask_all(changed, ML_ALGO_FAST), optimal = ask_all(changed, ML_ALGO_EXACT);
    double excess = 0;
    int shortened = 0;
    for (int i = 0; i < QUERIES; i++) {
        assert_true(exact.costs[i] == optimal.costs[i] && fast.costs[i] <= 1.15 * optimal.costs[i]);
        if (optimal.costs[i] > 0) excess += fast.costs[i] / optimal.costs[i] - 1;
        shortened += optimal.costs[i] < 0.8 * kingdom->queries[i].optimal;
    }
    assert_true(shortened > 20 && excess / QUERIES < 0.015);
    assert_true(fast.work * 2 < rebuilt.work * 3);

    ml_router *afresh = new_router(ml_router_grid(changed));
    answers same = ask_all(afresh, ML_ALGO_FAST);
    assert_memory_equal(&same, &rebuilt, sizeof same);
    ml_router_free(afresh);
    ml_router_free(changed);
}

static void a_few_bridges_need_no_new_generation(void **state) {
    (void)state;
    ml_router *changed = new_router(kingdom->map->grid);
    build_roads(changed, 1, 1, true);
    assert_false(ml_router_wants_rebuild(changed));
    answers exact = ask_all(changed, ML_ALGO_EXACT);
    ml_router_rebuild(changed);
    answers rebuilt = ask_all(changed, ML_ALGO_EXACT);
    assert_memory_equal(exact.costs, rebuilt.costs, sizeof exact.costs);
    assert_true(exact.work < 2 * rebuilt.work);
    ml_router_free(changed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_is_near_the_optimum_for_a_fraction_of_the_work),
        cmocka_unit_test(a_chase_reuses_its_route_and_stays_near_the_optimum),
        cmocka_unit_test(threads_share_a_router),
        cmocka_unit_test(fast_takes_new_roads_and_passes_with_little_more_work),
        cmocka_unit_test(a_few_bridges_need_no_new_generation),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
