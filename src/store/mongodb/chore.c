#include "store/mongodb/chore.h"

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

#include "base/alloc.h"

struct ml_chore {
    const char *name;
    int pause_ms;
    void (*step)(void *context);
    void *context;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    bool stopping;
};

/* False if it is to stop. */
static bool rest(ml_chore *chore) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + chore->pause_ms * 1000000L;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_mutex_lock(&chore->mutex);
    while (!chore->stopping && !pthread_cond_timedwait(&chore->wake, &chore->mutex, &until))
        continue;
    bool goes_on = !chore->stopping;
    pthread_mutex_unlock(&chore->mutex);
    return goes_on;
}

static void *run(void *context) {
    ml_chore *chore = context;
    pthread_setname_np(pthread_self(), chore->name);
    do chore->step(chore->context);
    while (rest(chore));
    return NULL;
}

ml_chore *ml_chore_start(const char *name, int pause_ms, void (*step)(void *context),
                         void *context) {
    ml_chore *chore = ML_NEW(ml_chore);
    *chore = (ml_chore){.name = name, .pause_ms = pause_ms, .step = step, .context = context};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&chore->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&chore->mutex, NULL);
    if (pthread_create(&chore->thread, NULL, run, chore)) abort();
    return chore;
}

void ml_chore_stop(ml_chore *chore) {
    if (!chore) return;
    pthread_mutex_lock(&chore->mutex);
    chore->stopping = true;
    pthread_cond_signal(&chore->wake);
    pthread_mutex_unlock(&chore->mutex);
    pthread_join(chore->thread, NULL);
    free(chore);
}
