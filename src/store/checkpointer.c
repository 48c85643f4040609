/* The store's second thread: checkpoints, pruning and compaction. It reads through a connection of
 * its own, and writes through the writer's, taking turns with it. */
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/watchdog.h"
#include "store/folder.h"
#include "store/state.h"

enum {
    RETRY_MS = 10000,
    NICENESS = 5,
    MIN_PERIOD_MS = 1000,
    RESERVE_BYTES = 32 << 20, /* for SQLite's write-ahead log; a checkpoint's size is added */
};

/* The methods of `store->shared`. Each call is one turn. */

/* NULL when the store is closing, which cuts the work short. */
static ml_database *acquire(ml_database *shared) {
    ml_store *store = (ml_store *)shared;
    pthread_mutex_lock(&store->mutex);
    ml_database *database = store->closing ? NULL : store->database;
    ml_store_begin_turn(store);
    return database;
}

static bool release(ml_database *shared, bool result) {
    ml_store *store = (ml_store *)shared;
    ml_store_end_turn(store);
    pthread_mutex_unlock(&store->mutex);
    return result;
}

static bool write_in_turn(ml_database *self, const ml_row *rows, size_t count, ml_error *error) {
    ml_database *database = acquire(self);
    return release(self, database && database->write(database, rows, count, error));
}

static bool read_in_turn(ml_database *self, ml_range range, ml_row_visitor visit, void *context,
                         ml_error *error) {
    ml_database *database = acquire(self);
    return release(self, database && database->read(database, range, visit, context, error));
}

static bool narrow_in_turn(ml_database *self, ml_range *range, ml_error *error) {
    ml_database *database = acquire(self);
    return release(self, database && database->narrow(database, range, error));
}

static bool erase_in_turn(ml_database *self, ml_range range, ml_error *error) {
    ml_database *database = acquire(self);
    return release(self, database && database->erase(database, range, error));
}

static uint64_t size_in_turn(ml_database *self) {
    ml_database *database = acquire(self);
    uint64_t size = database ? database->size_bytes(database) : 0;
    release(self, true);
    return size;
}

static bool shrink_in_turn(ml_database *self, bool *more, ml_error *error) {
    ml_database *database = acquire(self);
    return release(self, database && database->shrink(database, more, error));
}

static bool scrub_in_turn(ml_database *self, ml_error *error) {
    ml_database *database = acquire(self);
    return release(self, database && database->scrub(database, error));
}

/* Checkpoints */

static ml_database *open_reader(const ml_store *store, ml_error *error) {
    return store->url ? ml_store_read(store->url, error)
                      : ml_sqlite_open(store->path, ML_DATABASE_READ, error);
}

void ml_store_keep_reserve(const ml_store *store, size_t checkpoint_bytes) {
    if (!store->url) ml_reserve_keep(store->path, RESERVE_BYTES + checkpoint_bytes);
}

/* Rebuilds the world from the database, so the running one is never paused or even read. Returns
 * the size of the new checkpoint, or 0 on failure. */
static size_t write_checkpoint(ml_store *store, uint64_t sequence, int64_t keep_ms,
                               ml_error *error) {
    ml_database *reader = open_reader(store, error);
    if (!reader) return 0;
    ml_restored copy;
    bool ok = ml_history_restore(reader, sequence, ML_WORLD_COPY, &copy, error);
    reader->close(reader);
    size_t size = ok ? ml_history_checkpoint(&store->shared, copy.world, copy.wall_ms, error) : 0;
    ml_world_free(copy.world);
    malloc_trim(0); /* or this thread keeps a world's worth of memory until the next one */
    /* Prune even after a failure, which may be a full disk that pruning relieves. */
    ok = ml_history_prune(&store->shared, ml_wall_ms(), keep_ms, size ? error : NULL);
    return ok ? size : 0;
}

/* False once the deadline has passed, or a compaction or the close cuts the wait short. */
static bool wait_until(ml_store *store, double deadline) {
    return !store->closing && !store->status.compacting &&
           ml_wait_until(&store->wake_checkpointer, &store->mutex, deadline);
}

static void checkpoint_last_tick(ml_store *store) {
    uint64_t sequence = store->status.durable_sequence;
    size_t covered_bytes = store->bytes_since_checkpoint;
    ml_error problem = {0};
    pthread_mutex_unlock(&store->mutex);
    size_t size = write_checkpoint(store, sequence, store->options.history_ms, &problem);
    if (size) ml_store_keep_reserve(store, size);
    pthread_mutex_lock(&store->mutex);
    store->status.database.deposed |= !strcmp(problem.code, ML_DEPOSED);
    ml_store_set_problem(store, &store->status.checkpoint_problem, &problem);
    if (!size) {
        double deadline = ml_monotonic_seconds() + RETRY_MS / 1000.0;
        while (wait_until(store, deadline)) continue;
        return;
    }
    store->status.checkpoints++;
    store->checkpoint_bytes = size;
    store->bytes_since_checkpoint -= covered_bytes;
}

/* Compaction. It must work on a full disk, so it deletes the reserve file, prunes as far as the
 * existing checkpoints allow, and only then writes one where the history is to begin. */

static bool read_oldest_checkpoint(ml_database *database, ml_checkpoint *first, ml_error *error) {
    ML_SCOPED_HISTORY(history);
    if (!ml_history_read(database, &history, error)) return false;
    *first = history.checkpoints.items[0];
    return true;
}

static bool cut_history(ml_store *store, int64_t keep_ms, ml_error *error) {
    int64_t now_ms = ml_wall_ms();
    ml_checkpoint first;
    if (!ml_history_prune(&store->shared, now_ms, keep_ms, error) ||
        !read_oldest_checkpoint(&store->shared, &first, error))
        return false;
    ml_database *reader = open_reader(store, error);
    if (!reader) return false;
    uint64_t sequence = ML_LAST_KEY; /* becomes 0 if no tick is that old */
    bool ok = ml_history_find(reader, now_ms - keep_ms, &sequence, error) || !sequence;
    reader->close(reader);
    return ok && (sequence <= first.sequence || write_checkpoint(store, sequence, keep_ms, error));
}

static void compact(ml_store *store) {
    int64_t keep_ms = store->keep_ms;
    size_t checkpoint_bytes = store->checkpoint_bytes;
    pthread_mutex_unlock(&store->mutex);
    ml_database *shared = &store->shared;
    /* Taking a turn also waits for a write that is under way. */
    ml_compaction done = {.bytes_before = size_in_turn(shared)};
    ml_error problem = {0};
    ml_reserve_release(store->path);
    bool ok = cut_history(store, keep_ms, &problem);
    for (bool more = store->database->shrink; ok && more;)
        ok = shrink_in_turn(shared, &more, &problem);
    if (ok && !keep_ms && store->database->scrub) ok = scrub_in_turn(shared, &problem);
    if (!ok || !read_oldest_checkpoint(shared, &done.first, &problem))
        ml_fail(&done.problem, "%s", *problem.message ? problem.message : "the store is closing");
    done.bytes_after = size_in_turn(shared);
    ml_store_keep_reserve(store, checkpoint_bytes);
    pthread_mutex_lock(&store->mutex);
    store->status.compaction = done;
    store->status.compacting = false;
    if (store->options.on_status) store->options.on_status(store->options.context);
}

bool ml_store_compact(ml_store *store, int64_t keep_ms) {
    ML_SCOPED_LOCK(&store->mutex);
    if (store->status.compacting) return false;
    store->keep_ms = keep_ms;
    store->status.compacting = true;
    pthread_cond_signal(&store->wake_checkpointer);
    return true;
}

/* A quiet world also gets a checkpoint each period, or its old ticks would never be pruned. */
void *ml_store_run_checkpointer(void *context) {
    ml_store *store = context;
    store->shared =
        (ml_database){write_in_turn, read_in_turn, narrow_in_turn, .erase = erase_in_turn};
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + NICENESS);
    double period = (double)ML_MAX(store->options.history_ms / 4, MIN_PERIOD_MS) / 1000;
    ML_SCOPED_LOCK(&store->mutex);
    while (!store->closing) {
        double deadline = ml_monotonic_seconds() + period;
        while (!ml_store_checkpoint_is_due(store) && wait_until(store, deadline)) continue;
        ml_watchdog_beat(ML_WATCHDOG_BULK);
        if (store->status.compacting)
            compact(store);
        else if (!store->closing && store->bytes_since_checkpoint)
            checkpoint_last_tick(store);
    }
    return NULL;
}
