/* The SQLite driver: a database in one file. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/drivers.h"
#include "store/folder.h"

enum { APPLICATION_ID = 0x4d4c4e44 /* "MLND" */, BUSY_TIMEOUT_MS = 5000 };
enum { INCREMENTAL_VACUUM = 2, MAX_REWRITTEN_BYTES = 256 << 20 };

typedef struct {
    ml_database base;
    sqlite3 *handle;
    char *path;
    int failure;  /* SQLite's code for the last error */
    int log_lock; /* held on the -wal file by a writer; or -1 */
    uint64_t format;
    sqlite3_stmt *inserts[ML_TABLE_COUNT], *begin, *commit; /* each once it has been used */
} connection;

static bool fail(connection *self, ml_error *error) {
    int code = sqlite3_errcode(self->handle), cause = sqlite3_system_errno(self->handle);
    const char *message = sqlite3_errmsg(self->handle);
    self->failure = code;
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
        return ml_fail(error, "%s is damaged: %s", self->path, message);
    if (cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
        return ml_fail(error, "%s: %s (%s)", self->path, message, strerror(cause));
    return ml_fail(error, "%s: %s", self->path, message);
}

static void finalize_at(sqlite3_stmt **statement) { sqlite3_finalize(*statement); }
#define SCOPED_STATEMENT(name) __attribute__((cleanup(finalize_at))) sqlite3_stmt *name

static bool execute(connection *self, const char *sql, ml_error *error) {
    return sqlite3_exec(self->handle, sql, NULL, NULL, NULL) == SQLITE_OK || fail(self, error);
}

/* For a statement that every commit runs, which is parsed only once. */
static bool execute_kept(connection *self, sqlite3_stmt **kept, const char *sql, ml_error *error) {
    if (!*kept) sqlite3_prepare_v2(self->handle, sql, -1, kept, NULL);
    bool ok = (*kept && sqlite3_step(*kept) == SQLITE_DONE) || fail(self, error);
    sqlite3_reset(*kept);
    return ok;
}

/* `sql` has a %s for the table, and may have ?1 and ?2 for the ends of the range. */
static sqlite3_stmt *prepare(connection *self, const char *sql, ml_range range) {
    char *text = sqlite3_mprintf(sql, ml_table_names[range.table]);
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(self->handle, text, -1, &statement, NULL);
    sqlite3_free(text);
    if (sqlite3_bind_parameter_count(statement) >= 2) {
        sqlite3_bind_int64(statement, 1, (int64_t)range.first);
        sqlite3_bind_int64(statement, 2, (int64_t)range.last);
    }
    return statement;
}

/* Runs a statement to its first row, if any, and leaves `number` alone if there is none. */
static bool query(connection *self, const char *sql, ml_range range, uint64_t *number,
                  ml_error *error) {
    SCOPED_STATEMENT(statement) = prepare(self, sql, range);
    int status = statement ? sqlite3_step(statement) : SQLITE_ERROR;
    if (status == SQLITE_ROW && number) *number = (uint64_t)sqlite3_column_int64(statement, 0);
    return status == SQLITE_ROW || status == SQLITE_DONE || fail(self, error);
}

static bool insert(connection *self, const ml_row *row, ml_error *error) {
    sqlite3_stmt **statement = &self->inserts[row->table];
    if (!*statement)
        *statement =
            prepare(self, "REPLACE INTO %s VALUES (?, ?, ?, ?)", ml_whole_table(row->table));
    if (!*statement) return fail(self, error);
    sqlite3_bind_int64(*statement, 1, (int64_t)row->key);
    sqlite3_bind_int64(*statement, 2, row->wall_ms);
    sqlite3_bind_int64(*statement, 3, ml_row_checksum(row));
    bool ok = (sqlite3_bind_blob64(*statement, 4, row->bytes.data, row->bytes.size,
                                   SQLITE_STATIC) == SQLITE_OK &&
               sqlite3_step(*statement) == SQLITE_DONE) ||
              fail(self, error);
    sqlite3_reset(*statement);
    return ok;
}

static bool raise_format(connection *self, ml_error *error) {
    ML_SCOPED_BUFFER(sql);
    ml_buffer_printf(&sql, "PRAGMA user_version = %d", ML_STORE_FORMAT);
    return execute(self, ml_buffer_cstring(&sql), error);
}

static bool write_rows(ml_database *base, const ml_row *rows, size_t count, ml_error *error) {
    connection *self = (connection *)base;
    bool raises = self->format < ML_STORE_FORMAT && ml_rows_need_format(rows, count);
    bool ok = execute_kept(self, &self->begin, "BEGIN IMMEDIATE", error) &&
              (!raises || raise_format(self, error));
    for (size_t i = 0; ok && i < count; i++) ok = insert(self, &rows[i], error);
    if (ok && execute_kept(self, &self->commit, "COMMIT", error)) {
        if (raises) self->format = ML_STORE_FORMAT;
        return true;
    }
    execute(self, "ROLLBACK", NULL);
    /* On a full disk, this lets the write-ahead log be reused, which may be room enough. */
    sqlite3_wal_checkpoint(self->handle, NULL);
    return false;
}

static bool read_rows(ml_database *base, ml_range range, ml_row_visitor visit, void *context,
                      ml_error *error) {
    connection *self = (connection *)base;
    SCOPED_STATEMENT(select) = prepare(
        self, "SELECT key, wall_ms, checksum, bytes FROM %s WHERE key BETWEEN ?1 AND ?2 ORDER BY 1",
        range);
    if (!select) return fail(self, error);
    for (int status; (status = sqlite3_step(select)) != SQLITE_DONE;) {
        if (status != SQLITE_ROW) return fail(self, error);
        ml_row row = {range.table,
                      (uint64_t)sqlite3_column_int64(select, 0),
                      sqlite3_column_int64(select, 1),
                      {sqlite3_column_blob(select, 3), 0}};
        row.bytes.size = (size_t)sqlite3_column_bytes(select, 3);
        if (ml_row_checksum(&row) != sqlite3_column_int64(select, 2))
            return ml_fail(error, "%s is damaged: row %" PRIu64 " of its %s fails its checksum",
                           self->path, row.key, ml_table_names[row.table]);
        if (!visit(context, &row, error)) return false;
    }
    return true;
}

static bool narrow(ml_database *base, ml_range *range, ml_error *error) {
    connection *self = (connection *)base;
    ml_range wide = *range;
    *range = (ml_range){wide.table, 1, 0};
    return query(self, "SELECT key FROM %s WHERE key BETWEEN ?1 AND ?2 ORDER BY 1 LIMIT 1", wide,
                 &range->first, error) &&
           query(self, "SELECT key FROM %s WHERE key BETWEEN ?1 AND ?2 ORDER BY 1 DESC LIMIT 1",
                 wide, &range->last, error);
}

static bool erase(ml_database *base, ml_range range, ml_error *error) {
    return query((connection *)base, "DELETE FROM %s WHERE key BETWEEN ?1 AND ?2", range, NULL,
                 error);
}

static bool check(ml_database *base, ml_error *error) {
    connection *self = (connection *)base;
    SCOPED_STATEMENT(statement) = prepare(self, "PRAGMA quick_check(1)", (ml_range){0});
    if (!statement || sqlite3_step(statement) != SQLITE_ROW) return fail(self, error);
    const char *verdict = (const char *)sqlite3_column_text(statement, 0);
    if (!verdict || !strcmp(verdict, "ok")) return true;
    const char *last_line = strrchr(verdict, '\n');
    return ml_fail(error, "%s is damaged: %s", self->path, last_line ? last_line + 1 : verdict);
}

static uint64_t size_bytes(ml_database *base) {
    uint64_t size = 0;
    query((connection *)base,
          "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", (ml_range){0},
          &size, NULL);
    return size;
}

/* A file that 0.1.0 made can shrink only by being rewritten, through memory and then the log. That
 * also lets it shrink in steps from then on. If it is too large, its free pages are just reused. */
static bool rewrite_if_small(connection *self, ml_error *error) {
    uint64_t used = 0;
    if (!query(self,
               "SELECT (page_count - freelist_count) * page_size "
               "FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
               (ml_range){0}, &used, error) ||
        !execute(self, "PRAGMA wal_checkpoint(TRUNCATE)", error))
        return false;
    return used > MAX_REWRITTEN_BYTES || used + used / 4 > ml_disk_free_bytes(self->path) ||
           execute(self, "PRAGMA temp_store = MEMORY; PRAGMA auto_vacuum = INCREMENTAL; VACUUM",
                   error);
}

static bool shrink(ml_database *base, bool *more, ml_error *error) {
    connection *self = (connection *)base;
    uint64_t mode = 0, free_pages = 0;
    bool ok = query(self, "PRAGMA auto_vacuum", (ml_range){0}, &mode, error);
    if (ok && mode == INCREMENTAL_VACUUM)
        ok = execute(self, "PRAGMA incremental_vacuum(1000)", error) &&
             query(self, "PRAGMA freelist_count", (ml_range){0}, &free_pages, error);
    else if (ok)
        ok = rewrite_if_small(self, error);
    *more = free_pages > 0;
    return ok && (*more || execute(self, "PRAGMA wal_checkpoint(TRUNCATE)", error));
}

/* A page that is in use keeps the bytes of the rows that were deleted from it. */
static bool scrub(ml_database *base, ml_error *error) {
    connection *self = (connection *)base;
    return rewrite_if_small(self, error) && execute(self, "PRAGMA wal_checkpoint(TRUNCATE)", error);
}

static void close_connection(ml_database *base) {
    connection *self = (connection *)base;
    for (int table = 0; table < ML_TABLE_COUNT; table++) sqlite3_finalize(self->inserts[table]);
    sqlite3_finalize(self->begin);
    sqlite3_finalize(self->commit);
    sqlite3_close(self->handle);
    if (self->log_lock >= 0) close(self->log_lock);
    free(self->path);
    free(self);
}

/* `options` is the query of an SQLite URI. */
static connection *connect_to(const char *path, int flags, const char *options, ml_error *error) {
    connection *self = ML_NEW(connection);
    self->base =
        (ml_database){write_rows,       read_rows,      narrow,           erase,         size_bytes,
                      close_connection, .check = check, .shrink = shrink, .scrub = scrub};
    self->path = ml_strdup(path);
    self->log_lock = -1;
    ML_SCOPED_BUFFER(uri);
    ml_buffer_text(&uri, "file:");
    for (const char *at = path; *at; at++) ml_buffer_printf(&uri, "%%%02x", (uint8_t)*at);
    ml_buffer_text(&uri, options);
    int status = sqlite3_open_v2(ml_buffer_cstring(&uri), &self->handle,
                                 flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    if (status == SQLITE_OK) {
        sqlite3_busy_timeout(self->handle, BUSY_TIMEOUT_MS);
        return self;
    }
    fail(self, error);
    close_connection(&self->base);
    return NULL;
}

static bool create_tables(connection *self, ml_error *error) {
    ML_SCOPED_BUFFER(sql);
    ml_buffer_printf(&sql,
                     "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = MEMORY; BEGIN;"
                     "PRAGMA application_id = %d; PRAGMA user_version = %d;",
                     APPLICATION_ID, ML_STORE_FORMAT);
    for (int table = 0; table < ML_TABLE_COUNT; table++)
        ml_buffer_printf(&sql,
                         "CREATE TABLE %s (key INTEGER PRIMARY KEY, wall_ms INTEGER, "
                         "checksum INTEGER, bytes BLOB);",
                         ml_table_names[table]);
    ml_buffer_text(&sql, "COMMIT; PRAGMA journal_mode = WAL");
    return execute(self, ml_buffer_cstring(&sql), error);
}

/* The file is renamed into place once complete, so an empty one always means damage. */
static bool create(const char *path, ml_error *error) {
    ML_SCOPED char *draft = ml_path_with(path, ".new");
    unlink(draft);
    connection *self = connect_to(draft, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "", error);
    bool ok = self && create_tables(self, error);
    if (self) close_connection(&self->base);
    ok = ok && ml_file_publish(draft, path, error);
    unlink(draft);
    return ok;
}

static bool check_format(connection *self, ml_error *error) {
    uint64_t application = 0, format = 0;
    if (!query(self, "PRAGMA application_id", (ml_range){0}, &application, error) ||
        !query(self, "PRAGMA user_version", (ml_range){0}, &format, error))
        return false;
    if (application != APPLICATION_ID || !format)
        return ml_fail(error, "%s is damaged, or is not a Marchland store", self->path);
    if (format > ML_STORE_FORMAT)
        return ml_fail(error,
                       "%s is in format %" PRIu64 ", from a newer Marchland; this one "
                       "reads up to format %d",
                       self->path, format, ML_STORE_FORMAT);
    self->format = format;
    return true;
}

static bool has_log(const char *path) {
    ML_SCOPED char *log = ml_path_with(path, "-wal");
    struct stat status;
    return stat(log, &status) == 0 && status.st_size > 0;
}

/* Locks the write-ahead log, and not the database: closing a second descriptor of that would drop
 * SQLite's own POSIX locks. */
bool ml_sqlite_lock(const char *path, int *lock, ml_error *error) {
    ML_SCOPED char *file = ml_file_resolve(path), *log = ml_path_with(file, "-wal");
    *lock = open(log, O_RDONLY | O_CLOEXEC);
    return *lock < 0 || ml_file_lock(*lock) || errno != EWOULDBLOCK ||
           ml_fail(error, "%s is in use: another server is already running on it. Stop it first",
                   file);
}

static ml_database *keep_if(connection *self, bool ok) {
    if (self && !ok) close_connection(&self->base);
    return ok ? &self->base : NULL;
}

static ml_database *open_to_write(const char *path, ml_error *error) {
    static const char pragmas[] =
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
        "PRAGMA journal_size_limit = 16777216";
    connection *self = connect_to(path, SQLITE_OPEN_READWRITE, "", error);
    return keep_if(self, self && check_format(self, error) && execute(self, pragmas, error) &&
                             ml_sqlite_lock(path, &self->log_lock, error));
}

/* Takes no lock and makes no file. In exclusive mode, the log's index is built in memory. */
static ml_database *open_without_writing(const char *path, ml_error *error) {
    bool logged = has_log(path);
    connection *self =
        connect_to(path, SQLITE_OPEN_READONLY, logged ? "?vfs=unix-none" : "?immutable=1", error);
    if (self) sqlite3_db_config(self->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return keep_if(self, self && execute(self, "PRAGMA locking_mode = EXCLUSIVE; BEGIN", error) &&
                             check_format(self, error));
}

/* A reader shares the -wal and -shm files with any writer, and makes them if they are missing. If
 * it cannot, as on a read-only or full disk, there is no writer to share them with. */
static ml_database *open_to_read(const char *path, ml_error *error) {
    connection *self = connect_to(path, SQLITE_OPEN_READONLY, "", error);
    if (!self) return NULL;
    if (execute(self, "BEGIN", error) && check_format(self, error)) return &self->base;
    int code = self->failure;
    close_connection(&self->base);
    bool unwritable = code == SQLITE_READONLY || code == SQLITE_CANTOPEN || code == SQLITE_IOERR ||
                      code == SQLITE_FULL;
    return unwritable ? open_without_writing(path, error) : NULL;
}

static bool find_file(const char *path, const char *file, bool creates, ml_error *error) {
    if (access(file, F_OK) == 0) return true;
    int cause = errno;
    if (has_log(file))
        return ml_fail(error, "%s is missing, but its log (-wal) is there: the store is damaged",
                       file);
    if (strcmp(path, file) != 0)
        return ml_fail(error, "%s is a link to %s: %s", path, file, strerror(cause));
    return creates ? create(file, error) : ml_fail(error, "%s: %s", file, strerror(cause));
}

ml_database *ml_sqlite_open(const char *path, ml_database_mode mode, ml_error *error) {
    ML_SCOPED char *file = ml_file_resolve(path);
    if (!find_file(path, file, mode == ML_DATABASE_WRITE, error)) return NULL;
    if (mode == ML_DATABASE_WRITE) return open_to_write(file, error);
    if (mode == ML_DATABASE_INSPECT && !has_log(file)) return open_without_writing(file, error);
    return open_to_read(file, error);
}
