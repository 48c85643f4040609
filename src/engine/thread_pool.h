/* The workers' threads, which sleep until the engine has a job for them. */
#ifndef ML_ENGINE_THREAD_POOL_H
#define ML_ENGINE_THREAD_POOL_H
#include <stdbool.h>

typedef struct ml_thread_pool ml_thread_pool;
/** `index` counts the calls of one job, from 0; `worker` says which worker makes this one. */
typedef void ml_pool_job(void *context, int index, int worker);

/** Starts a thread for each worker, unless there is only one. */
ml_thread_pool *ml_thread_pool_new(int workers);
void ml_thread_pool_free(ml_thread_pool *pool);
/** Makes `calls` calls at once, on worker 0 and on others taken in turn, and waits. The caller
 * stands in for worker 0's thread, which saves waking it, unless it is to `hand_over` all the work.
 */
void ml_thread_pool_run(ml_thread_pool *pool, int calls, bool hand_over, ml_pool_job *job,
                        void *context);
#endif
