/* Searches spread over ticks, so that no tick does more than its budget of work.
 *
 * Tasks start first in, first out within a priority. Each priority with tasks gets a share of every
 * tick, four times that of the next, so none starves; what one leaves goes to those below. What
 * happens on which tick depends only on the calls made. Use a queue from one thread at a time. */
#ifndef ML_PATH_QUEUE_H
#define ML_PATH_QUEUE_H
#include "marchland/path.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ml_path_queue ml_path_queue;

typedef enum {
    ML_PRIORITY_NORMAL,
    ML_PRIORITY_HIGH,
    ML_PRIORITY_LOW,
    ML_PRIORITY_COUNT
} ml_priority;

enum { ML_DEFAULT_TICK_BUDGET = 50000, ML_DEFAULT_QUEUE_CAPACITY = 65536 };

/** 0 gives each its default. */
typedef struct {
    int64_t tick_budget; /* work in one tick, over all tasks */
    int64_t task_budget; /* work in one tick on one task, before the next's turn; default: all */
    int32_t capacity;    /* most tasks at once */
} ml_path_queue_options;

typedef struct {
    const ml_router *router; /* must outlive the task */
    ml_path_query query;     /* its budget limits the task's whole search */
    ml_priority priority;
    uint64_t tag; /* the caller's, handed back */
} ml_path_task;

typedef struct {
    uint64_t id, tag;
    ml_path_status status;
    ml_path path; /* valid during the callback */
} ml_path_result;

/** May submit and cancel, but not run a tick or change a router. */
typedef void ml_path_done(void *context, const ml_path_result *result);

ml_path_queue *ml_path_queue_new(const ml_path_queue_options *options);
void ml_path_queue_free(ml_path_queue *queue);

/** The task's id, or 0 if the queue is full. Copies the query's `previous`. */
uint64_t ml_path_queue_submit(ml_path_queue *queue, const ml_path_task *asked);
/** False if the task has ended. A cancelled task gets no callback. */
bool ml_path_queue_cancel(ml_path_queue *queue, uint64_t id);
int32_t ml_path_queue_count(const ml_path_queue *queue);

/** Call after each commit that changed a router: its searches under way must start again. Such a
 *  task saves up its share until it has twice the work it lost, and spends that in one tick. So it
 *  ends even if every tick commits, and ticks keep to the budget on average. */
void ml_path_queue_restart(ml_path_queue *queue, const ml_router *router);

/** Does one tick's work, calling `done` for each task that ends. Returns the work done. */
int64_t ml_path_queue_tick(ml_path_queue *queue, ml_path_done *done, void *context);

#ifdef __cplusplus
}
#endif
#endif
