/* When a primary gives an edge up, on a clock of the test's own. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cluster/edge_tracker.h"

enum { STEP_MS = 500, TALKER = 1 << 20, SILENT = 2 << 20, UNHEARD = 3 << 20 };

/* NATS works for that long, and only TALKER reports, just after each check. */
static void pass(ml_edge_tracker *tracker, int64_t *now_ms, int64_t ms) {
    for (int64_t end = *now_ms + ms; *now_ms < end;) {
        ml_edge_tracker_listening(tracker, *now_ms += STEP_MS);
        assert_false(ml_edge_tracker_is_lost(tracker, TALKER));
        ml_edge_tracker_heard(tracker, TALKER, false, *now_ms);
    }
}

static void silence_counts_only_while_nats_works(void **state) {
    (void)state;
    ml_edge_tracker *tracker = ml_edge_tracker_new(STEP_MS);
    int64_t now_ms = 1000000;
    ml_edge_tracker_heard(tracker, SILENT, false, now_ms);
    for (int outage = 0; outage < 2; outage++) {
        now_ms += 60000;
        pass(tracker, &now_ms, ML_EDGE_LOST_MS);
        assert_false(ml_edge_tracker_is_lost(tracker, SILENT));
        assert_false(ml_edge_tracker_is_lost(tracker, UNHEARD));
    }
    pass(tracker, &now_ms, (int64_t)2 * STEP_MS);
    assert_true(ml_edge_tracker_is_lost(tracker, SILENT));
    assert_true(ml_edge_tracker_is_lost(tracker, UNHEARD));
    ml_edge_tracker_heard(tracker, SILENT, false, now_ms);
    assert_false(ml_edge_tracker_is_lost(tracker, SILENT));
    ml_edge_tracker_free(tracker);
}

static void an_id_that_was_left_behind_is_lost_at_once(void **state) {
    (void)state;
    ml_edge_tracker *tracker = ml_edge_tracker_new(STEP_MS);
    ml_edge_tracker_heard(tracker, TALKER + 2, false, 1000);
    assert_true(ml_edge_tracker_is_lost(tracker, TALKER));
    assert_false(ml_edge_tracker_is_lost(tracker, TALKER + 2));
    ml_edge_tracker_heard(tracker, TALKER + 2, true, 1000);
    assert_true(ml_edge_tracker_is_lost(tracker, TALKER + 2));
    assert_false(ml_edge_tracker_is_lost(tracker, UNHEARD));
    ml_edge_tracker_free(tracker);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(silence_counts_only_while_nats_works),
        cmocka_unit_test(an_id_that_was_left_behind_is_lost_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
