/* The interface that a database driver implements: a few tables of numbered rows of bytes. Stored
 * worlds depend on what each table holds, and ML_STORE_FORMAT goes up when that changes.
 *
 *   table         key                          bytes
 *   ticks         sequence                     its change set, with patches from format 3 on
 *   checkpoints   sequence                     varints: game time, number of parts
 *   parts         sequence << 20 | index       a piece of that checkpoint's bytes
 *   versions      rules version                who loaded it and why, in the canonical codec
 *   bundles       rules version                the game's bundle, with its maps from format 2 on
 *   audit         1, 2, 3...                   an admin action, in the canonical codec
 */
#ifndef ML_STORE_DATABASE_H
#define ML_STORE_DATABASE_H
#include "base/buffer.h"
#include "base/error.h"
#include "base/hash.h"

/** An older store takes it with its next tick, so until then the release that wrote it can open it.
 */
enum { ML_STORE_FORMAT = 3 };
/** Just under SQLite's limit. It holds for MongoDB too, whose backups are SQLite files. */
enum { ML_MAX_ROW_BYTES = 950 << 20 };
#define ML_LAST_KEY ((uint64_t)INT64_MAX)

typedef enum {
    ML_TABLE_TICKS,
    ML_TABLE_CHECKPOINTS,
    ML_TABLE_PARTS,
    ML_TABLE_VERSIONS,
    ML_TABLE_BUNDLES,
    ML_TABLE_AUDIT,
    ML_TABLE_COUNT,
} ml_table;

/** As they are stored. Ends with NULL. */
static const char *const ml_table_names[] = {"ticks",   "checkpoints", "parts", "versions",
                                             "bundles", "audit",       NULL};

typedef struct {
    ml_table table;
    uint64_t key;
    int64_t wall_ms; /* since 1970, UTC */
    ml_slice bytes;
} ml_row;

static inline int64_t ml_row_checksum(const ml_row *row) {
    uint64_t place = ml_hash_pair(ml_hash_pair(row->table, row->key), (uint64_t)row->wall_ms);
    return (int64_t)ml_hash_pair(place, ml_hash_bytes(row->bytes.data, row->bytes.size));
}

/** Whether writing them takes a store to the present format. */
static inline bool ml_rows_need_format(const ml_row *rows, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (rows[i].table == ML_TABLE_TICKS || rows[i].table == ML_TABLE_BUNDLES) return true;
    return false;
}

typedef struct {
    ml_table table;
    uint64_t first, last; /* both included */
} ml_range;

/** The row is borrowed. Returning false ends the read, which then fails. */
typedef bool (*ml_row_visitor)(void *context, const ml_row *row, ml_error *error);

/** `sequence` is the tick that the projection has reached, or 0 if `problem` is not empty. */
typedef void (*ml_projection_report)(void *context, uint64_t sequence, const ml_error *problem);

/** The error code of a write that failed because another server has taken the database over. */
#define ML_DEPOSED "deposed"

/** One connection, for one thread at a time. */
typedef struct ml_database ml_database;
struct ml_database {
    /** Adds or replaces the rows, and returns once they would survive a power cut. After a failure
     *  a prefix of them may be stored, and the call may be repeated. No row is stored in part, and
     *  a tick is stored atomically with the rows between it and the tick before. */
    bool (*write)(ml_database *self, const ml_row *rows, size_t count, ml_error *error);
    /** In key order. Fails on a row that is not as it was written. */
    bool (*read)(ml_database *self, ml_range range, ml_row_visitor visit, void *context,
                 ml_error *error);
    /** Narrows the range to its first and last rows; `first > last` if it has none. */
    bool (*narrow)(ml_database *self, ml_range *range, ml_error *error);
    bool (*erase)(ml_database *self, ml_range range, ml_error *error);
    uint64_t (*size_bytes)(ml_database *self);
    void (*close)(ml_database *self);

    /* The rest may be NULL. */
    /** Checks the database's own structure. */
    bool (*check)(ml_database *self, ml_error *error);
    /** Returns some unused space to the disk, and says whether another call would return more. */
    bool (*shrink)(ml_database *self, bool *more, ml_error *error);
    /** Leaves no bytes of erased rows in its files, if it is small enough to be rewritten. */
    bool (*scrub)(ml_database *self, ml_error *error);
    /** Until it is closed, a thread keeps a copy of the entities that other programs can query. */
    void (*start_projection)(ml_database *self, ml_projection_report report, void *context);
    /** Atomically replaces all its rows with those of `from`, and updates the projection. The old
     *  rows are dropped, unless `keep_old`. A driver with a URL needs it for restore and import. */
    bool (*replace)(ml_database *self, ml_database *from, bool keep_old, ml_error *error);
};

static inline void ml_close_database_at(ml_database **database) {
    if (*database) (*database)->close(*database);
}
/** Declares a connection, or NULL, which is closed when it goes out of scope. */
#define ML_SCOPED_DATABASE(name) __attribute__((cleanup(ml_close_database_at))) ml_database *name

static inline ml_range ml_whole_table(ml_table table) { return (ml_range){table, 0, ML_LAST_KEY}; }
#endif
