#include "engine/thread_pool.h"

#include <errno.h>
#include <semaphore.h>

#include "base/alloc.h"
#include "base/thread.h"

typedef struct {
    ml_thread_pool *pool;
    pthread_t thread;
    sem_t wake;
    int worker, index;
} pool_thread;

struct ml_thread_pool {
    pool_thread *threads; /* by worker */
    int count, turn;
    sem_t helped, done; /* to whoever is worker 0; to the caller */
    ml_pool_job *job;   /* NULL tells a thread to stop */
    void *context;
    int calls;
};

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore) && errno == EINTR) continue;
}

/* Worker 0 wakes the others. By then a caller that handed over is asleep, so its core is free. */
static void lead(ml_thread_pool *pool) {
    int others = ML_MAX(0, ML_MIN(pool->calls, pool->count) - 1);
    for (int index = 1; index <= others; index++) {
        pool->turn = pool->turn % (pool->count - 1) + 1;
        pool->threads[pool->turn].index = index;
        sem_post(&pool->threads[pool->turn].wake);
    }
    pool->job(pool->context, 0, 0);
    for (int index = others + 1; index < pool->calls; index++) pool->job(pool->context, index, 0);
    for (int i = 0; i < others; i++) await(&pool->helped);
}

static void *serve(void *argument) {
    pool_thread *self = argument;
    ml_thread_pool *pool = self->pool;
    for (await(&self->wake); pool->job; await(&self->wake)) {
        if (self->worker)
            pool->job(pool->context, self->index, self->worker);
        else
            lead(pool);
        sem_post(self->worker ? &pool->helped : &pool->done);
    }
    return NULL;
}

ml_thread_pool *ml_thread_pool_new(int workers) {
    ml_thread_pool *pool = ML_NEW(ml_thread_pool);
    pool->threads = ml_alloc((size_t)workers, sizeof *pool->threads);
    sem_init(&pool->helped, 0, 0);
    sem_init(&pool->done, 0, 0);
    for (; workers > 1 && pool->count < workers; pool->count++) {
        pool_thread *added = &pool->threads[pool->count];
        *added = (pool_thread){.pool = pool, .worker = pool->count};
        sem_init(&added->wake, 0, 0);
        /* Fewer threads give the same result. */
        if (ml_thread_try_start(&added->thread, "ml-worker", serve, added)) break;
    }
    return pool;
}

void ml_thread_pool_free(ml_thread_pool *pool) {
    pool->job = NULL;
    for (int i = 0; i < pool->count; i++) {
        sem_post(&pool->threads[i].wake);
        pthread_join(pool->threads[i].thread, NULL);
        sem_destroy(&pool->threads[i].wake);
    }
    sem_destroy(&pool->helped);
    sem_destroy(&pool->done);
    free(pool->threads);
    free(pool);
}

void ml_thread_pool_run(ml_thread_pool *pool, int calls, bool hand_over, ml_pool_job *job,
                        void *context) {
    pool->job = job;
    pool->context = context;
    pool->calls = calls;
    if (hand_over && pool->count) {
        sem_post(&pool->threads[0].wake);
        await(&pool->done);
    } else {
        lead(pool);
    }
}
