/* The past of a world, as a database holds it: checkpoints, and every change set since the oldest.
 * Until that is pruned, the oldest checkpoint is number 0, the world before it began. */
#ifndef ML_STORE_HISTORY_H
#define ML_STORE_HISTORY_H
#include "base/clock.h"
#include "store/drivers.h"
#include "world/changes.h"

typedef struct {
    uint64_t sequence, parts;
    ml_time time;
    int64_t wall_ms; /* when its last tick was stored */
} ml_checkpoint;

typedef struct {
    ML_VEC(ml_checkpoint) checkpoints; /* oldest first; never empty */
    uint64_t last;                     /* the newest sequence */
} ml_history;

static inline void ml_history_free(ml_history *history) { free(history->checkpoints.items); }
/** Declares an empty history, which is freed when it goes out of scope. */
#define ML_SCOPED_HISTORY(name) __attribute__((cleanup(ml_history_free))) ml_history name = {0}

/** The caller frees it, even after a failure. */
bool ml_history_read(ml_database *database, ml_history *history, ml_error *error);

typedef struct {
    ml_world *world;
    int64_t wall_ms;                     /* when its last tick was stored */
    size_t checkpoint_bytes, tick_bytes; /* what it was rebuilt from; ticks by ml_changes_cost */
} ml_restored;

/** Rebuilds the world as it was after tick `sequence`, or the newest for ML_LAST_KEY. */
bool ml_history_restore(ml_database *database, uint64_t sequence, ml_world_role role,
                        ml_restored *restored, ml_error *error);

/** The last tick stored at or before a moment. Fails if the history does not go back that far,
 *  and only then sets `*sequence` to 0. */
bool ml_history_find(ml_database *database, int64_t wall_ms, uint64_t *sequence, ml_error *error);

/** Checks the database's structure and every row's checksum. */
bool ml_history_check_rows(ml_database *database, ml_error *error);
/** The same, and also applies every change set, and compares each checkpoint with the result. */
bool ml_history_verify(ml_database *database, ml_error *error);

/** Copies the ticks up to `sequence`, with their checkpoints and rules, and the audit log. */
bool ml_history_copy(ml_database *from, ml_database *to, uint64_t sequence, ml_error *error);
/** The same, into a new SQLite file. */
bool ml_history_back_up(ml_database *from, const char *path, uint64_t sequence, ml_error *error);
/** Extends `to`, which ends at tick `last`, up to `sequence`, and copies all rule versions and
 * audit entries. With a `last` of 0, `to` is empty, and begins at the newest checkpoint up to
 * `sequence`. If it is interrupted, it leaves a sound history that ends earlier. */
bool ml_history_catch_up(ml_database *from, ml_database *to, uint64_t last, uint64_t sequence,
                         ml_error *error);
/** Drops the ticks after `sequence`, with their checkpoints and rule versions. */
bool ml_history_truncate(ml_database *database, uint64_t sequence, ml_error *error);

/** Writes checkpoint 0, in a database that has no ticks. */
bool ml_history_begin(ml_database *database, ml_error *error);
/** Writes a world as a checkpoint, a part at a time, and returns its size, or 0 on failure. */
size_t ml_history_checkpoint(ml_database *database, const ml_world *world, int64_t wall_ms,
                             ml_error *error);
/** Drops what is not needed to go back `keep_ms` from `now_ms`, a little at a time. */
bool ml_history_prune(ml_database *database, int64_t now_ms, int64_t keep_ms, ml_error *error);
/** Appends an entry to the audit log. */
bool ml_history_add_audit(ml_database *database, ml_slice entry, ml_error *error);
#endif
