/* The data folder, and files that must appear whole or not at all. */
#ifndef ML_STORE_FOLDER_H
#define ML_STORE_FOLDER_H
#include "marchland/error.h"

/** What to append to a data folder's path for its database. */
#define ML_WORLD_FILE "/world.db"
/** What a restore or an import builds, before it takes that one's place. */
#define ML_INCOMING_SUFFIX ".incoming"

/** The two joined; the caller frees it. */
char *ml_path_with(const char *path, const char *suffix);

/** Creates the folder if need be, for its owner alone, and locks it. Returns a descriptor that
 *  holds the lock until it is closed or the process dies, or -1. */
int ml_folder_lock(const char *folder, ml_error *error);

/** Syncs `draft`, renames it to `path`, and syncs the folder. */
bool ml_file_publish(const char *draft, const char *path, ml_error *error);
#endif
