/* The rows of database.h, in one collection. A row is cut into pieces, since a change set can
 * outgrow a document:
 *
 *   { _id: { shelf, key, piece }, pieces, wall_ms, checksum, bytes }
 *
 * A transaction must fit in MongoDB's cache, so the later pieces are written ahead, each in its
 * own. The row exists once piece 0 does, and other pieces without it are ignored.
 */
#ifndef ML_STORE_DRIVERS_MONGODB_TABLES_H
#define ML_STORE_DRIVERS_MONGODB_TABLES_H
#include "store/drivers/mongodb/connection.h"

typedef struct {
    ml_database base;
    ml_mongo mongo;
    char collection[32];
    /** Written to the fence document with each commit, to reveal lost ticks. 0 if unknown. */
    uint64_t last_tick;
    const char *last_tick_key;
    bool raises_format; /* its commits say that the store is in the present format */
} ml_mongo_tables;

/** Fills in the methods of `base` that read and write rows. */
void ml_mongo_tables_init(ml_mongo_tables *tables);
/** Switches to the collection of this generation of the history. */
void ml_mongo_tables_use(ml_mongo_tables *tables, int64_t generation);
#endif
