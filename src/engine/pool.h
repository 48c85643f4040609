/* Threads that sleep until the engine has a job for them. */
#ifndef ML_ENGINE_POOL_H
#define ML_ENGINE_POOL_H

typedef struct ml_pool ml_pool;
/** `seat` counts from 0 among those running this job; `worker` says which thread it is. */
typedef void ml_job(void *context, int seat, int worker);

/** How many cores this process may use. */
int ml_pool_cores(void);
/** Worker 0 is the caller, so this starts one thread fewer. */
ml_pool *ml_pool_new(int workers);
void ml_pool_free(ml_pool *pool);
/** Runs the job on the caller and on up to `seats` - 1 others, taken in turn, and waits for all. */
void ml_pool_run(ml_pool *pool, int seats, ml_job *job, void *context);
#endif
