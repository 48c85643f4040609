/* A thread for slow work that must not hold up the ticks. Its tasks run one at a time, in order. */
#ifndef ML_BASE_TASK_QUEUE_H
#define ML_BASE_TASK_QUEUE_H
#include "base/buffer.h"

typedef struct ml_task_queue ml_task_queue;

enum { ML_MAX_WAITING_TASKS = 256 };

typedef struct ml_task {
    void (*run)(const struct ml_task *task);
    void *context;
    uint64_t ticket;   /* for `run` to answer with */
    ml_slice body;     /* copied */
    ml_buffer *output; /* for `run` to fill, or NULL */
} ml_task;

ml_task_queue *ml_task_queue_new(const char *thread_name);
/** Runs the tasks that are waiting first. NULL is allowed. */
void ml_task_queue_free(ml_task_queue *queue);
/** False if ML_MAX_WAITING_TASKS are waiting, besides those that the thread has taken. */
bool ml_task_queue_add(ml_task_queue *queue, ml_task task);
#endif
