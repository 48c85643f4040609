/* Editing, compacting and verifying a store that this process is not serving. */
#include <unistd.h>

#include "base/thread.h"
#include "store/folder.h"
#include "store/store.h"

ml_store_editor ml_store_edit(const ml_store_options *options, ml_error *error) {
    int lock = ml_folder_lock(options->folder, error);
    if (lock < 0) return (ml_store_editor){0};
    ML_SCOPED char *path = ml_path_with(options->folder, ML_WORLD_FILE);
    ml_database *database = options->url && *options->url
                                ? ml_store_claim(options->url, lock, error)
                                : ml_sqlite_open(path, ML_DATABASE_WRITE, error);
    if (!database) close(lock);
    return (ml_store_editor){database, lock};
}

void ml_store_end_edit(ml_store_editor editor) {
    if (!editor.database) return;
    editor.database->close(editor.database);
    close(editor.folder_lock);
}

bool ml_store_audit_offline(const ml_store_options *options, ml_slice entry, ml_error *error) {
    ml_store_editor editor = ml_store_edit(options, error);
    bool ok = editor.database && ml_history_add_audit(editor.database, entry, error);
    ml_store_end_edit(editor);
    return ok;
}

/* Opening needs a little room too, so the reserve is released first. */
static ml_store *open_on_full_disk(const ml_store_options *options, ml_error *error) {
    int lock = ml_folder_lock(options->folder, error);
    if (lock < 0) return NULL;
    ML_SCOPED char *path = ml_path_with(options->folder, ML_WORLD_FILE);
    ml_reserve_release(path);
    close(lock);
    ml_restored restored;
    ml_store *store = ml_store_open(options, &restored, error);
    ml_world_free(restored.world);
    return store;
}

ml_compaction ml_store_compact_offline(const char *folder, const char *url, int64_t keep_ms,
                                       ml_slice audit_entry) {
    enum { POLL_MS = 10, HOUR_MS = 3600000 };
    /* These limits keep ordinary checkpoints out of the way. */
    ml_store_options options = {folder, ML_MAX(keep_ms, HOUR_MS), SIZE_MAX, .url = url};
    ml_store_status status = {0};
    ml_error *error = &status.compaction.problem;
    ml_store *store = open_on_full_disk(&options, error);
    if (!store) return status.compaction;
    for (status.compacting = ml_store_compact(store, keep_ms); status.compacting;
         ml_sleep_ms(POLL_MS))
        ml_store_get_status(store, &status);
    ml_store_close(store);
    if (!*error->message) ml_store_audit_offline(&options, audit_entry, error);
    return status.compaction;
}

bool ml_store_verify(const char *place, ml_error *error) {
    ML_SCOPED char *path = ml_path_with(place, ML_WORLD_FILE);
    uint64_t marked = ml_mark_read(path); /* first, since a server may be advancing both */
    ML_SCOPED_DATABASE(database) = ml_store_read(place, error);
    ML_SCOPED_HISTORY(history);
    return database && ml_history_verify(database, error) &&
           ml_history_read(database, &history, error) &&
           ml_mark_check(path, path, history.last, marked, error);
}
