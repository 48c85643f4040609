#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "host/query_queue.h"

static bool add(ml_query_queue *queue, ml_id player, uint64_t ticket, size_t bytes) {
    static const uint8_t payload[1 << 16];
    ml_input query = {ticket, player, .payload = {payload, bytes}};
    return ml_query_queue_add(queue, &query, 0, ml_monotonic_ms()) == ML_QUERY_ADDED;
}

/* Gives the ticket of the query that ran, or 0. */
static uint64_t run_next(ml_query_queue *queue, bool slow_too, double seconds, ml_query_lane lane) {
    ml_waiting_query *query = ml_query_queue_next(queue, slow_too);
    uint64_t ticket = query ? query->input.ticket : 0;
    if (query) ml_query_queue_end_turn(queue, query, lane != ML_LANE_DEFERRED, seconds, lane);
    return ticket;
}

static void players_get_equal_time_and_keep_their_order(void **state) {
    (void)state;
    enum { PLAYERS = 3, EACH = 1000 };
    const double cost[PLAYERS + 1] = {0, 0.001, 0.01, 0.05};
    double had[PLAYERS + 1] = {0};
    uint64_t last[PLAYERS + 1] = {0};
    ml_query_queue *queue = ml_query_queue_new();
    for (ml_id player = PLAYERS; player; player--)
        for (uint64_t ticket = 1; ticket <= EACH; ticket++)
            assert_true(add(queue, player, ticket, 8));
    while (last[1] < EACH) {
        ml_waiting_query *query = ml_query_queue_next(queue, true);
        ml_id player = query->input.player;
        assert_int_equal(query->input.ticket, ++last[player]);
        for (ml_id other = 1; other <= PLAYERS; other++)
            assert_true(had[player] < had[other] + 1e-6);
        had[player] += cost[player];
        ml_query_queue_end_turn(queue, query, true, cost[player], ML_LANE_QUICK);
    }
    /* A newcomer is next, but is not owed the time that the others have had. */
    assert_true(add(queue, 4, 7777, 8) && add(queue, 4, 8888, 8));
    assert_int_equal(run_next(queue, true, 0.5, ML_LANE_QUICK), 7777);
    assert_true(run_next(queue, true, 0, ML_LANE_QUICK) <= EACH);
    ml_query_queue_free(queue);
}

static void a_player_stays_in_their_lane_between_two_queries(void **state) {
    (void)state;
    ml_query_queue *queue = ml_query_queue_new();
    assert_true(add(queue, 1, 1, 8));
    assert_int_equal(run_next(queue, false, 0.01, ML_LANE_SLOW), 1);
    assert_true(add(queue, 1, 2, 8));
    assert_int_equal(run_next(queue, false, 0, ML_LANE_QUICK), 0);
    assert_int_equal(run_next(queue, true, 0, ML_LANE_DEFERRED), 2);
    assert_int_equal(run_next(queue, true, 0, ML_LANE_QUICK), 0);
    assert_true(ml_query_queue_resume(queue));
    assert_int_equal(run_next(queue, false, 0, ML_LANE_QUICK), 0);
    assert_int_equal(run_next(queue, true, 0, ML_LANE_QUICK), 2);
    assert_int_equal(ml_query_queue_count(queue), 0);
    ml_query_queue_free(queue);
}

static void floods_stay_within_the_bounds_and_leave_room_for_a_newcomer(void **state) {
    (void)state;
    enum { FLOODERS = 100 };
    const size_t sizes[] = {8, 1 << 16};
    for (size_t i = 0; i < ML_COUNT(sizes); i++) {
        ml_query_queue *queue = ml_query_queue_new();
        for (int round = 0; round < 300; round++)
            for (ml_id player = 1; player <= FLOODERS; player++) add(queue, player, 1, sizes[i]);
        size_t most = ML_MIN(ML_MAX_QUERIES, ML_MAX_QUERY_BYTES / sizes[i]);
        assert_in_range(ml_query_queue_count(queue), most * 9 / 10, most);
        assert_false(add(queue, 1, 1, sizes[i]));
        assert_true(add(queue, FLOODERS + 1, 1, sizes[i]));
        ml_query_queue_free(queue);
    }
}

/* Each is answered before the next, so the queue is empty in between. */
static int count_admitted(ml_query_queue *queue, ml_id player, int64_t now_ms) {
    ml_input query = {1, player, {0}, {0}};
    int count = 0;
    for (;
         count <= ML_QUERY_BURST && ml_query_queue_add(queue, &query, 0, now_ms) == ML_QUERY_ADDED;
         count++)
        run_next(queue, true, 0, ML_LANE_QUICK);
    assert_int_equal(ml_query_queue_add(queue, &query, 0, now_ms), ML_QUERY_TOO_FAST);
    return count;
}

static void each_player_has_a_rate_and_a_burst(void **state) {
    (void)state;
    ml_query_queue *queue = ml_query_queue_new();
    int64_t now_ms = ml_monotonic_ms();
    assert_int_equal(count_admitted(queue, 1, now_ms), ML_QUERY_BURST);
    assert_int_equal(count_admitted(queue, 2, now_ms), ML_QUERY_BURST);
    assert_int_equal(count_admitted(queue, 1, now_ms + 1000), ML_QUERIES_A_SECOND);
    assert_int_equal(count_admitted(queue, 2, now_ms + 9000), 9 * ML_QUERIES_A_SECOND);
    ml_query_queue_free(queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(players_get_equal_time_and_keep_their_order),
        cmocka_unit_test(a_player_stays_in_their_lane_between_two_queries),
        cmocka_unit_test(floods_stay_within_the_bounds_and_leave_room_for_a_newcomer),
        cmocka_unit_test(each_player_has_a_rate_and_a_burst),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
