#include <unistd.h>

#include "store/folder.h"
#include "store/store.h"

bool ml_store_edit(const ml_store_options *options,
                   bool (*edit)(void *context, ml_database *database, ml_error *error),
                   void *context, ml_error *error) {
    int lock = ml_folder_lock(options->folder, error);
    if (lock < 0) return false;
    char *path = ml_path_with(options->folder, ML_WORLD_FILE);
    ml_database *database = options->url && *options->url
                                ? ml_mongodb_claim(options->url, lock, error)
                                : ml_sqlite_open(path, ML_DATABASE_WRITE, error);
    bool ok = database && edit(context, database, error);
    if (database) database->close(database);
    free(path);
    close(lock);
    return ok;
}
