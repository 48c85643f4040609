/* The store's queue, and the thread that commits all that is queued as one transaction. */
#include <inttypes.h>

#include "base/watchdog.h"
#include "store/folder.h"
#include "store/state.h"

enum { RETRY_MS = 100 };

void ml_store_begin_turn(ml_store *store) {
    for (uint64_t turn = store->turns_asked++; turn != store->turns_ended;)
        ml_wait(&store->turn_ended, &store->mutex);
    pthread_mutex_unlock(&store->mutex);
}

void ml_store_end_turn(ml_store *store) {
    pthread_mutex_lock(&store->mutex);
    store->turns_ended++;
    pthread_cond_broadcast(&store->turn_ended);
}

void ml_store_set_problem(ml_store *store, ml_error *slot, const ml_error *problem) {
    if (!strcmp(slot->message, problem->message)) return;
    *slot = *problem;
    if (store->options.on_status) store->options.on_status(store->options.context);
}

void ml_commit_free(ml_commit *commit) {
    for (size_t i = 0; i < commit->rows.count; i++)
        if (commit->rows.items[i].table != ML_TABLE_TICKS)
            free((void *)commit->rows.items[i].bytes.data);
    for (size_t i = 0; i < commit->ticks.count; i++) ml_tick_release(commit->ticks.items[i]);
    free(commit->rows.items);
    free(commit->ticks.items);
}

/* The queue */

static size_t size_of(const ml_tick *tick) { return tick->changes.size + tick->notes.size; }

void ml_store_attach(ml_store *store, ml_table table, uint64_t key, ml_slice bytes) {
    ML_PUSH(store->attached.rows,
            (ml_row){table, key, ml_wall_ms(), {ml_copy(bytes.data, bytes.size), bytes.size}});
}

void ml_store_append(ml_store *store, ml_tick *tick) {
    ml_row row = {ML_TABLE_TICKS, tick->sequence, ml_wall_ms(), ml_buffer_slice(&tick->changes)};
    pthread_mutex_lock(&store->mutex);
    for (size_t i = 0; i < store->attached.rows.count; i++)
        ML_PUSH(store->queued.rows, store->attached.rows.items[i]);
    ML_PUSH(store->queued.rows, row);
    ML_PUSH(store->queued.ticks, tick);
    store->status.queued_ticks++;
    store->status.queued_bytes += size_of(tick);
    pthread_cond_signal(&store->wake_writer);
    pthread_mutex_unlock(&store->mutex);
    store->attached.rows.count = 0;
}

bool ml_store_has_room(ml_store *store) {
    ML_SCOPED_LOCK(&store->mutex);
    return !store->status.failing && store->status.queued_ticks < ML_STORE_MAX_TICKS &&
           store->status.queued_bytes < ML_STORE_MAX_BYTES;
}

size_t ml_store_queued_ticks(ml_store *store) {
    ML_SCOPED_LOCK(&store->mutex);
    return store->status.queued_ticks;
}

/* The thread. It holds the mutex except while it writes, waits or passes a tick on. */

static void refuse_if_too_large(ml_store *store, const ml_tick *tick) {
    if (tick->changes.size <= ML_MAX_ROW_BYTES || store->status.refused) return;
    ml_error problem;
    ml_fail(&problem,
            "tick %" PRIu64 " changed %zu MB, and at most %d MB can be stored in one "
            "tick. The stored world is whole, as it was before; do that work in parts",
            tick->sequence, tick->changes.size >> 20, ML_MAX_ROW_BYTES >> 20);
    store->status.failing = store->status.refused = true;
    ml_store_set_problem(store, &store->status.problem, &problem);
}

/* A database server's client has timeouts of its own, after which the commit is retried. */
static int watchdog_patience(const ml_store *store, const ml_commit *commit) {
    size_t bytes = 0;
    for (size_t i = 0; i < commit->rows.count; i++) bytes += commit->rows.items[i].bytes.size;
    return store->url || bytes > ML_STORE_MAX_BYTES ? ML_WATCHDOG_BULK : 1;
}

static bool try_to_write(ml_store *store, const ml_commit *commit) {
    ml_database *database = store->database;
    ml_error problem = {0};
    ml_store_begin_turn(store);
    ml_watchdog_beat(watchdog_patience(store, commit));
    double started = ml_monotonic_seconds();
    bool ok = database->write(database, commit->rows.items, commit->rows.count, &problem);
    double seconds = ml_monotonic_seconds() - started;
    if (ok) ml_mark_write(store->mark, commit->ticks.items[commit->ticks.count - 1]->sequence);
    ml_watchdog_beat(ML_WATCHDOG_BULK);
    ml_store_end_turn(store);
    store->status.commit_seconds += seconds;
    store->status.commits += ok;
    store->status.write_failures += !ok;
    store->status.failing = !ok;
    store->status.database.deposed |= !strcmp(problem.code, ML_DEPOSED);
    ml_store_set_problem(store, &store->status.problem, &problem);
    return ok;
}

/* A compaction needs all the free space, so no retry comes during one. */
static void wait_to_retry(ml_store *store) {
    do {
        double deadline = ml_monotonic_seconds() + RETRY_MS / 1000.0;
        while (!store->closing && ml_wait_until(&store->wake_writer, &store->mutex, deadline))
            continue;
    } while (store->status.compacting && !store->closing);
}

static void pass_on_ticks(ml_store *store, ml_commit *commit) {
    for (size_t i = 0; i < commit->ticks.count; i++) {
        ml_tick *tick = commit->ticks.items[i];
        store->status.durable_sequence = tick->sequence;
        store->status.written_bytes += tick->changes.size;
        store->status.queued_ticks--;
        store->status.queued_bytes -= size_of(tick);
        pthread_mutex_unlock(&store->mutex);
        store->options.on_durable(store->options.context, ml_tick_retain(tick));
        size_t cost = ml_changes_cost(ml_buffer_slice(&tick->changes));
        ml_tick_release(tick);
        pthread_mutex_lock(&store->mutex);
        store->bytes_since_checkpoint += cost;
    }
    commit->ticks.count = 0;
    if (ml_store_checkpoint_is_due(store)) pthread_cond_signal(&store->wake_checkpointer);
}

void *ml_store_run_writer(void *context) {
    ml_store *store = context;
    ML_SCOPED_LOCK(&store->mutex);
    while (!store->status.failing && (store->queued.ticks.count || !store->closing)) {
        if (!store->queued.ticks.count) {
            ml_wait(&store->wake_writer, &store->mutex);
            continue;
        }
        ml_commit commit = store->queued;
        store->queued = (ml_commit){0};
        for (size_t i = 0; i < commit.ticks.count; i++)
            refuse_if_too_large(store, commit.ticks.items[i]);
        while (!store->status.refused && !try_to_write(store, &commit) && !store->closing)
            wait_to_retry(store);
        if (!store->status.failing) pass_on_ticks(store, &commit);
        ml_commit_free(&commit);
    }
    return NULL;
}
