#include "base/task_queue.h"

#include "base/channel.h"
#include "base/thread.h"
#include "base/watchdog.h"

struct ml_task_queue {
    pthread_t thread;
    ml_channel *tasks; /* one with no `run` ends the thread */
};

static void *run_tasks(void *tasks) {
    for (bool more = true; more;) {
        ml_channel_batch batch = ml_channel_await(tasks);
        for (ml_task task; ml_channel_next(&batch, &task, &task.body);) {
            ml_watchdog_beat(ML_WATCHDOG_BULK);
            more = task.run != NULL;
            if (more) task.run(&task);
        }
    }
    return NULL;
}

ml_task_queue *ml_task_queue_new(const char *thread_name) {
    ml_task_queue *queue = ML_NEW(ml_task_queue);
    queue->tasks = ml_channel_new(sizeof(ml_task));
    queue->thread = ml_thread_start(thread_name, run_tasks, queue->tasks);
    return queue;
}

void ml_task_queue_free(ml_task_queue *queue) {
    if (!queue) return;
    ml_channel_send(queue->tasks, &(ml_task){0}, (ml_slice){0}, ML_CHANNEL_NO_LIMIT);
    pthread_join(queue->thread, NULL);
    ml_channel_free(queue->tasks);
    free(queue);
}

bool ml_task_queue_add(ml_task_queue *queue, ml_task task) {
    ml_channel_size limit = {ML_MAX_WAITING_TASKS, SIZE_MAX};
    return ml_channel_try_send(queue->tasks, &task, task.body, limit);
}
