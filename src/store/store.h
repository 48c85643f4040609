/* A running world's store. Its writer thread (writer.c) makes ticks durable, and only then passes
 * them on. While the database fails, ticks wait and are retried. A second thread (checkpointer.c)
 * writes checkpoints and prunes the history. */
#ifndef ML_STORE_STORE_H
#define ML_STORE_STORE_H
#include "store/history.h"

typedef struct ml_store ml_store;

enum { ML_STORE_MAX_TICKS = 256, ML_STORE_MAX_BYTES = 64 << 20 }; /* waiting to be written */

typedef struct {
    const char *folder;
    int64_t history_ms; /* how far back the history must reach */
    /** A checkpoint is due when the change sets since the last exceed both this and its size. They
     *  are measured by ml_changes_cost. */
    size_t checkpoint_bytes;
    /** Gets each durable tick, in order, on the writer thread, and must release it. */
    void (*on_durable)(void *context, ml_tick *tick);
    void *context;
    const char *url; /* see drivers.h; NULL or empty for SQLite, in the folder */
    /** Called on any of the store's threads when a problem in the status appears, changes or ends,
     *  and when a compaction ends. It must not block or call the store. May be NULL. */
    void (*on_status)(void *context);
} ml_store_options;

typedef struct {
    uint64_t bytes_before, bytes_after; /* of the database */
    ml_checkpoint first;                /* where the history now begins */
    ml_error problem;                   /* empty unless it failed */
} ml_compaction;

typedef struct {
    uint64_t durable_sequence, commits, written_bytes, write_failures, checkpoints;
    size_t queued_ticks, queued_bytes;
    double commit_seconds; /* in all */
    bool failing;
    bool refused;                /* a tick is too large ever to be stored, so it fails for good */
    ml_error problem;            /* while it is failing */
    ml_error checkpoint_problem; /* empty unless the last checkpoint failed */
    bool compacting;
    ml_compaction compaction; /* the last that ended */
    struct {
        bool deposed;                /* another server has taken the database over, for good */
        uint64_t projected_sequence; /* 0 until the projection has been checked */
        ml_error projection_problem; /* empty unless its last update failed */
    } database;                      /* zeros with SQLite */
} ml_store_status;

/** Locks the folder and rebuilds its world, which the caller then owns; a new folder gives a world
 *  that has not begun. A store that is damaged, newer or in use is refused, and left as it was. */
ml_store *ml_store_open(const ml_store_options *options, ml_restored *restored, ml_error *error);
/** Writes the ticks that are queued, and ends the writer. False if some could not be written. */
bool ml_store_drain(ml_store *store, ml_error *error);
/** Drains it, if that has not been done, and unlocks the folder. */
void ml_store_close(ml_store *store);

/** Takes over a reference to the tick. The caller keeps the queue bounded, by making no tick while
 *  there is no room. */
void ml_store_append(ml_store *store, ml_tick *tick);
/** Copies a row, to be committed with the next tick. Call it on the thread that appends. */
void ml_store_attach(ml_store *store, ml_table table, uint64_t key, ml_slice bytes);
/** False while the queue is full or the database is failing. */
bool ml_store_has_room(ml_store *store);
/** How many ticks are not yet durable. */
size_t ml_store_queued_ticks(ml_store *store);
/** Starts to drop all history that is older than `keep_ms`, and to give the space back. It works
 *  while writes fail for lack of space. False if a compaction is under way. */
bool ml_store_compact(ml_store *store, int64_t keep_ms);
void ml_store_get_status(ml_store *store, ml_store_status *status);

/* Work on a store that this process is not serving, in offline.c. */

typedef struct {
    ml_database *database; /* NULL after a failure, when no lock is held */
    int folder_lock;
} ml_store_editor;

/** Locks the folder of a store that was closed cleanly, and opens its database for writing. */
ml_store_editor ml_store_edit(const ml_store_options *options, ml_error *error);
void ml_store_end_edit(ml_store_editor editor);
/** Appends to the audit log of a store that no server is using. */
bool ml_store_audit_offline(const ml_store_options *options, ml_slice entry, ml_error *error);
/** Compacts a store that no server is using, and then adds `audit_entry` to its audit log. */
ml_compaction ml_store_compact_offline(const char *folder, const char *url, int64_t keep_ms,
                                       ml_slice audit_entry);
/** Checks the whole of a store. `place` is as for ml_store_read. */
bool ml_store_verify(const char *place, ml_error *error);
#endif
