/* Runs a tick's events ahead of their turn, on all workers.
 *
 * Events that share an owner or a target form a group, which one worker runs in order, each event
 * seeing those before it. Groups are handed out by area. None of this can change the result, since
 * the commit validates every run: it only decides how few must be run again. */
#include "base/union_find.h"
#include "engine/schedule.h"

enum {
    SMALLEST_CAP = 32,     /* of a group */
    TASKS_A_WORKER = 16,   /* small enough that the workers finish together */
    WORTH_WAKING = 1500,   /* instructions in a tick */
    LARGE_TICK = 80000,    /* likewise: a few milliseconds, beside which a wake is nothing */
    STEPS_A_TASK = 256,    /* steps of a system */
    WORTH_SHARING = 65536, /* instructions, before a worker adds them to the totals */
    FIRST_PAUSE = 4,       /* ticks without speculation, after one that was mostly rerun */
    LONGEST_PAUSE = 64,
};

void ml_schedule_free(ml_schedule *schedule) {
    free(schedule->parents.items);
    free(schedule->nodes.items);
    free(schedule->groups.items);
    free(schedule->tasks.items);
    ml_idmap_free(&schedule->keys);
    free(schedule);
}

void ml_schedule_adapt(ml_schedule *schedule, size_t speculated, size_t reruns) {
    if (!speculated) return;
    bool wasted = reruns * 2 > speculated;
    schedule->next_pause =
        wasted ? ML_MIN(ML_MAX(FIRST_PAUSE, schedule->next_pause * 2), LONGEST_PAUSE) : 0;
    schedule->pause = schedule->next_pause;
}

/* A root is its group's first event. */
static void join(ml_schedule *schedule, uint32_t a, uint32_t b, size_t cap) {
    ml_group_node *nodes = schedule->nodes.items;
    a = ml_union_root(schedule->parents.items, a);
    b = ml_union_root(schedule->parents.items, b);
    if (a == b || nodes[a].size + nodes[b].size > cap) return;
    ml_union_join(schedule->parents.items, a, b);
    nodes[ML_MIN(a, b)].size += nodes[ML_MAX(a, b)].size;
}

/* Returns the most events that share one key. */
static size_t join_by_keys(const ml_engine *engine, ml_schedule *schedule) {
    size_t count = engine->tick.events.count, hottest = 0;
    size_t cap = ML_MAX(
        SMALLEST_CAP, count / (2 * (size_t)(engine->options.workers + engine->tick.remote_count)));
    ml_idmap_clear(&schedule->keys);
    schedule->parents.count = schedule->nodes.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        ML_PUSH(schedule->parents, i);
        ML_PUSH(schedule->nodes, (ml_group_node){.size = 1, .last = i});
        const ml_id *keys = engine->tick.events.items[i].keys;
        if (engine->options.shuffle && ml_rng_below(&schedule->shuffle, 2)) {
            join(schedule, i, (uint32_t)ml_rng_below(&schedule->shuffle, i + 1), cap);
            continue;
        }
        for (int k = 0; k < ML_EVENT_KEYS && keys[k]; k++) {
            uint64_t *seen = ml_idmap_put(&schedule->keys, keys[k]), uses = (*seen >> 32) + 1;
            if (*seen) join(schedule, i, (uint32_t)*seen, cap);
            *seen = uses << 32 | i;
            hottest = ML_MAX(hottest, uses);
        }
    }
    return hottest;
}

static int ascending(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void list_groups(const ml_engine *engine, ml_schedule *schedule) {
    ml_group_node *nodes = schedule->nodes.items;
    schedule->groups.count = 0;
    for (uint32_t i = 0; i < schedule->nodes.count; i++) {
        uint32_t root = ml_union_root(schedule->parents.items, i);
        const ml_event *event = &engine->tick.events.items[i];
        uint64_t area = root == i && event->placed
                            ? ml_world_area_at(&engine->areas, event->instance, event->at)
                            : 0;
        if (root == i)
            ML_PUSH(schedule->groups, area << 32 | i);
        else
            nodes[root].last = nodes[nodes[root].last].next = i;
    }
    qsort(schedule->groups.items, schedule->groups.count, sizeof *schedule->groups.items,
          ascending);
}

/* A task is a run of areas' groups, or part of one busy area's. */
static void cut_tasks(const ml_engine *engine, ml_schedule *schedule, ml_group_range range) {
    size_t threads = (size_t)engine->options.workers * (size_t)(engine->tick.remote_count + 1);
    size_t enough = engine->tick.events.count / (TASKS_A_WORKER * threads), held = 0;
    schedule->first_group = range.first;
    schedule->tasks.count = 0;
    for (size_t i = range.first; i < range.end; i++) {
        held += schedule->nodes.items[(uint32_t)schedule->groups.items[i]].size;
        if (held < enough && i + 1 < range.end) continue;
        ML_PUSH(schedule->tasks, i + 1);
        held = 0;
    }
}

static bool has_room(ml_schedule *schedule, const ml_usage *budget) {
    return atomic_load_explicit(&schedule->work, memory_order_relaxed) < budget->of[ML_USED_WORK] &&
           atomic_load_explicit(&schedule->bytes, memory_order_relaxed) < budget->of[ML_USED_BYTES];
}

static void use_room(ml_schedule *schedule, const ml_usage *used) {
    atomic_fetch_add_explicit(&schedule->work, used->of[ML_USED_WORK], memory_order_relaxed);
    atomic_fetch_add_explicit(&schedule->bytes, used->of[ML_USED_BYTES], memory_order_relaxed);
}

static void run_group(ml_engine *engine, ml_worker *worker, uint32_t event) {
    const ml_group_node *nodes = engine->schedule->nodes.items;
    while (has_room(engine->schedule, &engine->rules->timer_budget)) {
        ml_outcome *outcome = &engine->tick.outcomes.items[event];
        ml_event_run(worker, &engine->tick.events.items[event], true, outcome);
        use_room(engine->schedule, &outcome->used);
        event = nodes[event].next;
        if (!event) break;
        ml_txn_share(worker->txn, &outcome->run);
    }
    ml_txn_unshare(worker->txn);
}

static void run_groups(ml_engine *engine, ml_worker *worker, size_t task) {
    const ml_schedule *schedule = engine->schedule;
    for (size_t i = task ? schedule->tasks.items[task - 1] : schedule->first_group;
         i < schedule->tasks.items[task]; i++)
        run_group(engine, worker, (uint32_t)schedule->groups.items[i]);
}

/* A step that overruns ends its system's part in the task, or an endless loop would cost a budget
 * for every entity. Tasks are cut alike for any number of workers, so which steps are skipped is
 * too. */
static size_t step_after(const ml_engine *engine, const ml_step_batch *batch, size_t step) {
    const ml_event *events = engine->tick.events.items;
    size_t next = step + 1;
    while (engine->tick.outcomes.items[step].overran && next < batch->end &&
           (next - batch->first) % STEPS_A_TASK && events[next].system == events[step].system)
        next++;
    return next;
}

/* The totals that the workers share are touched only now and then, as most steps are tiny. */
static void run_steps(ml_engine *engine, ml_worker *worker, size_t task) {
    ml_schedule *schedule = engine->schedule;
    const ml_step_batch *batch = schedule->batch;
    size_t first = batch->first + task * STEPS_A_TASK;
    ml_usage unshared = {0};
    for (size_t i = first; i < ML_MIN(first + STEPS_A_TASK, batch->end);
         i = step_after(engine, batch, i)) {
        if (!unshared.of[ML_USED_EVENTS] && !has_room(schedule, &batch->budget)) return;
        ml_event_run(worker, &engine->tick.events.items[i], false, &engine->tick.outcomes.items[i]);
        ml_usage_add(&unshared, &engine->tick.outcomes.items[i].used);
        if (unshared.of[ML_USED_WORK] < WORTH_SHARING) continue;
        use_room(schedule, &unshared);
        unshared = (ml_usage){0};
    }
    use_room(schedule, &unshared);
}

/* Each call begins with the task of its index, and the rest go to whichever worker is free. */
static void take_tasks(void *context, int index, int worker) {
    ml_engine *engine = context;
    ml_schedule *schedule = engine->schedule;
    for (size_t task = (size_t)index; task < schedule->task_count;
         task = atomic_fetch_add_explicit(&schedule->next_task, 1, memory_order_relaxed))
        (schedule->batch ? run_steps : run_groups)(engine, &engine->workers[worker], task);
}

static double expected_work(const ml_engine *engine) {
    return engine->stats.mean_spent * (double)engine->tick.events.count;
}

/* The tasks are steps of `batch`, or if that is NULL, groups. The tick thread sleeps through those
 * of a large tick, so that its own load is the part that more workers cannot shorten. */
static void run_tasks(ml_engine *engine, size_t tasks, const ml_step_batch *batch) {
    if (!tasks) return;
    engine->schedule->batch = batch;
    size_t calls = ML_MIN(tasks, (size_t)engine->options.workers);
    ml_routing_commit(&engine->routing);
    engine->schedule->task_count = tasks;
    atomic_store(&engine->schedule->next_task, calls);
    atomic_store(&engine->schedule->work, 0);
    atomic_store(&engine->schedule->bytes, 0);
    uint64_t began = ml_monotonic_ns();
    bool hand_over = !batch && expected_work(engine) >= LARGE_TICK;
    ml_thread_pool_run(engine->pool, (int)calls, hand_over, take_tasks, engine);
    engine->stats.parallel_nanos += ml_monotonic_ns() - began;
}

void ml_clear_outcomes(ml_engine *engine) {
    ML_RESERVE(engine->tick.outcomes, engine->tick.events.count);
    engine->tick.outcomes.count = engine->tick.events.count;
    for (size_t i = 0; i < engine->tick.outcomes.count; i++)
        engine->tick.outcomes.items[i].worker = NULL;
}

void ml_speculate(ml_engine *engine, ml_group_range range) {
    cut_tasks(engine, engine->schedule, range);
    run_tasks(engine, engine->schedule->tasks.count, NULL);
}

static bool worth_trying(const ml_engine *engine, ml_schedule *schedule) {
    if (!ml_may_speculate(engine) || engine->tick.events.count < 2) return false;
    if (engine->options.shuffle) return true;
    if (schedule->pause) return !--schedule->pause;
    /* A server shares its cores with the gateway, and speculating costs a third more CPU time. */
    bool is_thrifty = engine->options.live && !engine->tick.remote_count;
    return expected_work(engine) >= (is_thrifty ? LARGE_TICK : WORTH_WAKING);
}

bool ml_schedule_groups(ml_engine *engine) {
    ml_schedule *schedule = engine->schedule;
    if (!worth_trying(engine, schedule)) return false;
    schedule->shuffle.state ^= engine->options.shuffle;
    /* Events that mostly concern one entity are a chain, which more workers cannot shorten. */
    bool is_chain = join_by_keys(engine, schedule) * 4 > engine->tick.events.count * 3;
    if (is_chain && !engine->options.shuffle) return false;
    list_groups(engine, schedule);
    return schedule->groups.count > 1 || engine->options.shuffle || engine->tick.remote_count;
}

/* Where the workers stopped depends on their timing. The cut does not: it is found in order, and
 * the steps before it that they left are run here. */
static size_t find_cut(ml_engine *engine, const ml_step_batch *batch) {
    ml_usage used = {0};
    size_t step = batch->first;
    for (; step < batch->end && ml_usage_fits(&used, &batch->budget);
         step = step_after(engine, batch, step)) {
        ml_outcome *outcome = &engine->tick.outcomes.items[step];
        if (!outcome->worker)
            ml_event_run(&engine->workers[0], &engine->tick.events.items[step], false, outcome);
        ml_usage_add(&used, &outcome->used);
    }
    return step;
}

void ml_run_step_batches(ml_engine *engine) {
    ml_clear_outcomes(engine);
    ml_routing_commit(&engine->routing);
    for (size_t i = 0; i < engine->tick.batches.count; i++) {
        ml_step_batch *batch = &engine->tick.batches.items[i];
        size_t tasks = (batch->end - batch->first + STEPS_A_TASK - 1) / STEPS_A_TASK;
        run_tasks(engine, tasks, batch);
        batch->cut = find_cut(engine, batch);
    }
}
