/* The workers' threads: who makes each call of a job. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>

#include "engine/thread_pool.h"

enum { MOST_WORKERS = 5, ROUNDS = 40 };

typedef struct {
    pthread_t caller;
    int by_index[MOST_WORKERS], by_worker[MOST_WORKERS];
    bool on_caller[MOST_WORKERS]; /* by worker */
} tally;

static void count_call(void *context, int index, int worker) {
    tally *calls = context;
    calls->by_index[index]++;
    calls->by_worker[worker]++;
    calls->on_caller[worker] = pthread_equal(pthread_self(), calls->caller);
}

static void check_job(ml_thread_pool *pool, int workers, int count, bool hand_over) {
    tally calls = {.caller = pthread_self()};
    ml_thread_pool_run(pool, count, hand_over, count_call, &calls);
    for (int i = 0; i < workers; i++) {
        assert_int_equal(calls.by_index[i], i < count);
        assert_in_range(calls.by_worker[i], i == 0, 1);
        assert_int_equal(calls.on_caller[i], i == 0 && (!hand_over || workers == 1));
    }
}

static void makes_each_call_once_on_a_worker_of_its_own(void **unused) {
    (void)unused;
    for (int workers = 1; workers <= MOST_WORKERS; workers++) {
        ml_thread_pool *pool = ml_thread_pool_new(workers);
        for (int round = 0; round < ROUNDS; round++)
            check_job(pool, workers, 1 + round / 2 % workers, round % 2);
        ml_thread_pool_free(pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(makes_each_call_once_on_a_worker_of_its_own)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
