#include <sys/queue.h>

#include "base/alloc.h"
#include "base/idmap.h"
#include "marchland/path_queue.h"

enum { MAX_UNDER_WAY = 64 }; /* in one priority, since each holds a search's memory */
enum { MAX_SPARE = 4 };      /* idle searchers kept for the next tasks */

typedef struct task {
    TAILQ_ENTRY(task) link;
    uint64_t id, turn; /* `turn` is the last tick on which it was served */
    ml_path_task asked;
    ml_searcher *searcher; /* NULL until its search starts */
    int64_t work;          /* of the search under way */
    int64_t saved, needed; /* after a restart, it waits until it has saved what is needed */
} task;

typedef TAILQ_HEAD(task_list, task) task_list;

struct ml_path_queue {
    ml_path_queue_options options;
    task_list lists[ML_PRIORITY_COUNT];
    ml_idmap tasks;
    uint64_t last_id, tick;
    ml_searcher *spares[MAX_SPARE];
    int spare_count;
};

typedef struct {
    ml_path_done *done;
    void *context;
    uint64_t last_id; /* tasks that a callback submits wait for the next tick */
    int64_t work;
} tick_state;

ml_path_queue *ml_path_queue_new(const ml_path_queue_options *options) {
    ml_path_queue *queue = ML_NEW(ml_path_queue);
    if (options) queue->options = *options;
    if (queue->options.tick_budget <= 0) queue->options.tick_budget = ML_DEFAULT_TICK_BUDGET;
    queue->options.tick_budget = ML_MIN(queue->options.tick_budget, INT64_MAX / 64);
    if (queue->options.task_budget <= 0) queue->options.task_budget = INT64_MAX;
    if (queue->options.capacity <= 0) queue->options.capacity = ML_DEFAULT_QUEUE_CAPACITY;
    for (int i = 0; i < ML_PRIORITY_COUNT; i++) TAILQ_INIT(&queue->lists[i]);
    return queue;
}

static ml_searcher *take_searcher(ml_path_queue *queue, const ml_router *router) {
    if (!queue->spare_count) return ml_searcher_new(router);
    ml_searcher *spare = queue->spares[--queue->spare_count];
    ml_searcher_use(spare, router);
    return spare;
}

static void release_searcher(ml_path_queue *queue, task *self) {
    if (self->searcher && queue->spare_count < MAX_SPARE)
        queue->spares[queue->spare_count++] = self->searcher;
    else
        ml_searcher_free(self->searcher);
    self->searcher = NULL;
}

static void unlink_task(ml_path_queue *queue, task *self) {
    TAILQ_REMOVE(&queue->lists[self->asked.priority], self, link);
    ml_idmap_remove(&queue->tasks, self->id);
}

static void destroy(ml_path_queue *queue, task *self) {
    release_searcher(queue, self);
    free((void *)self->asked.query.previous);
    free(self);
}

void ml_path_queue_free(ml_path_queue *queue) {
    if (!queue) return;
    for (int i = 0; i < ML_PRIORITY_COUNT; i++)
        for (task *self = TAILQ_FIRST(&queue->lists[i]), *next; self; self = next) {
            next = TAILQ_NEXT(self, link);
            destroy(queue, self);
        }
    for (int i = 0; i < queue->spare_count; i++) ml_searcher_free(queue->spares[i]);
    ml_idmap_free(&queue->tasks);
    free(queue);
}

int32_t ml_path_queue_count(const ml_path_queue *queue) { return (int32_t)queue->tasks.count; }

uint64_t ml_path_queue_submit(ml_path_queue *queue, const ml_path_task *asked) {
    if (ml_path_queue_count(queue) >= queue->options.capacity) return 0;
    task *self = ML_NEW(task);
    self->id = ++queue->last_id;
    self->asked = *asked;
    if (asked->query.previous)
        self->asked.query.previous =
            ml_copy(asked->query.previous, (size_t)asked->query.previous_count * sizeof(ml_tile));
    TAILQ_INSERT_TAIL(&queue->lists[asked->priority], self, link);
    *ml_idmap_put(&queue->tasks, self->id) = (uintptr_t)self;
    return self->id;
}

bool ml_path_queue_cancel(ml_path_queue *queue, uint64_t id) {
    const uint64_t *found = id ? ml_idmap_find(&queue->tasks, id) : NULL;
    if (!found) return false;
    task *self = (task *)(uintptr_t)*found; // NOLINT(performance-no-int-to-ptr)
    unlink_task(queue, self);
    destroy(queue, self);
    return true;
}

/* Tasks that have had a turn are always the first of their list. */
void ml_path_queue_restart(ml_path_queue *queue, const ml_router *router) {
    for (int i = 0; i < ML_PRIORITY_COUNT; i++)
        for (task *self = TAILQ_FIRST(&queue->lists[i]); self && self->turn;
             self = TAILQ_NEXT(self, link)) {
            if (self->asked.router != router || !self->searcher) continue;
            release_searcher(queue, self);
            int64_t limit = self->asked.query.budget;
            self->needed = limit ? ML_MIN(2 * self->work, limit) : 2 * self->work;
            self->work = 0;
        }
}

static ml_path_status search(ml_path_queue *queue, task *self, int64_t budget, ml_path *path) {
    ml_path_query query = self->asked.query;
    query.budget = query.budget ? ML_MIN(budget, query.budget - self->work) : budget;
    if (self->searcher) return ml_path_resume(self->searcher, query.budget, path);
    self->searcher = take_searcher(queue, self->asked.router);
    return ml_path_find(self->searcher, &query, path);
}

/* Returns how much of the tick's budget the task took. */
static int64_t serve(ml_path_queue *queue, task *self, int64_t allowance, tick_state *now) {
    self->turn = queue->tick;
    int64_t saved = self->saved;
    self->saved += allowance;
    if (self->saved < self->needed) return allowance;
    ml_path_result result = {.id = self->id, .tag = self->asked.tag};
    result.status = search(queue, self, self->saved, &result.path);
    int64_t work = result.path.work - self->work, limit = self->asked.query.budget;
    self->work = result.path.work;
    self->saved = self->needed = 0;
    now->work += work;
    if (result.status != ML_PATH_OVER_BUDGET || (limit && self->work >= limit)) {
        unlink_task(queue, self);
        now->done(now->context, &result);
        destroy(queue, self);
    }
    return ML_MAX(work - saved, 1);
}

/* Sought from the head each time, since a callback may cancel any task. */
static task *next_in_turn(ml_path_queue *queue, const task_list *tasks, const tick_state *now) {
    task *self = TAILQ_FIRST(tasks);
    for (int passed = 1; self && self->turn == queue->tick; passed++)
        self = passed < MAX_UNDER_WAY ? TAILQ_NEXT(self, link) : NULL;
    return self && self->id <= now->last_id ? self : NULL;
}

static int64_t serve_list(ml_path_queue *queue, const task_list *tasks, int64_t share,
                          tick_state *now) {
    int64_t taken = 0;
    for (task *self; taken < share && (self = next_in_turn(queue, tasks, now));)
        taken += serve(queue, self, ML_MIN(share - taken, queue->options.task_budget), now);
    return taken;
}

int64_t ml_path_queue_tick(ml_path_queue *queue, ml_path_done *done, void *context) {
    static const ml_priority order[] = {ML_PRIORITY_HIGH, ML_PRIORITY_NORMAL, ML_PRIORITY_LOW};
    static const int64_t weights[] = {16, 4, 1};
    tick_state now = {done, context, queue->last_id, 0};
    queue->tick++;
    int64_t left = queue->options.tick_budget, shares[ML_PRIORITY_COUNT], total = 0;
    for (int i = 0; i < ML_PRIORITY_COUNT; i++)
        total += shares[i] = TAILQ_EMPTY(&queue->lists[order[i]]) ? 0 : weights[i];
    for (int i = 0; i < ML_PRIORITY_COUNT && total; total -= shares[i++]) {
        int64_t share = shares[i] ? ML_MAX(left * shares[i] / total, 1) : 0;
        left -= ML_MIN(serve_list(queue, &queue->lists[order[i]], share, &now), share);
    }
    return now.work;
}
