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

static int set_up(void **state) {
    (void)state;
    kingdom = ml_kingdom_new(
        &(ml_kingdom_options){.seed = 3, .size = 450, .free_gates = 50, .query_count = QUERIES},
        NULL);
    router = ml_router_new(kingdom->map->grid, NULL, NULL);
    for (int32_t i = 0; i < kingdom->blocker_count; i++)
        ml_router_block(router, kingdom->blockers[i].tile, (ml_team)kingdom->blockers[i].team);
    ml_router_commit(router);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_is_near_the_optimum_for_a_fraction_of_the_work),
        cmocka_unit_test(a_chase_reuses_its_route_and_stays_near_the_optimum),
        cmocka_unit_test(threads_share_a_router),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
