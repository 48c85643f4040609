/* One connection to MongoDB, for one thread at a time, and the transactions that it writes in.
 * A function that takes a `bson_t *` destroys it, so that BCON_NEW can stand in the call. */
#ifndef ML_STORE_DRIVERS_MONGODB_CONNECTION_H
#define ML_STORE_DRIVERS_MONGODB_CONNECTION_H
#include <mongoc/mongoc.h>

#include "store/database.h"

/** The collection of metadata documents; driver.c lists them. */
#define ML_MONGO_META "marchland"
enum { ML_MONGO_DUPLICATE_KEY = 11000 };

/** Declares an empty document, which is destroyed when it goes out of scope. */
#define ML_SCOPED_BSON(name) __attribute__((cleanup(bson_destroy))) bson_t name = BSON_INITIALIZER

typedef struct {
    mongoc_client_t *client;
    mongoc_client_session_t *session;
    const char *database;
    char *name;    /* for messages: the URL with no user and no options */
    uint32_t code; /* of the last failure, if the server gave one */
    bool down;     /* the last failure was one that waiting may mend */
    /** Set for a writer, whose transactions commit only while the metadata document called `fence`
     *  still has this epoch. */
    const char *fence;
    int64_t epoch;
} ml_mongo;

/** Does not connect yet. Close it even after a failure. */
bool ml_mongo_open(ml_mongo *mongo, const char *url, ml_error *error);
void ml_mongo_close(ml_mongo *mongo);
/** From now on, all reads see the database as the next one does. */
bool ml_mongo_take_snapshot(ml_mongo *mongo, ml_error *error);
/** After a failed search: true if that was for its snapshot, and there is now a new one. `tries`
 *  counts the calls since anything was read, from 0. */
bool ml_mongo_renew_snapshot(ml_mongo *mongo, int *tries, ml_error *error);

/** Describes `cause`, sets `code` and `down`, and returns false. */
bool ml_mongo_fail(ml_mongo *mongo, const bson_error_t *cause, ml_error *error);
/** `reply` may be NULL. If not, destroy it even after a failure. */
bool ml_mongo_command(ml_mongo *mongo, bson_t *command, bson_t *reply, ml_error *error);
/** Likewise, and returns once a majority have it in their journals. */
bool ml_mongo_write_command(ml_mongo *mongo, bson_t *command, bson_t *reply, ml_error *error);
/** Creates a collection, unless it is there. */
bool ml_mongo_create_collection(ml_mongo *mongo, const char *collection, ml_error *error);

/** The document is borrowed. Returning false ends the search, which then fails. */
typedef bool (*ml_document_visitor)(void *context, const bson_t *document, ml_error *error);
bool ml_mongo_find(ml_mongo *mongo, const char *collection, bson_t *filter, bson_t *options,
                   ml_document_visitor visit, void *context, ml_error *error);
/** Reads a metadata document into `meta`, which must be empty, and stays so if there is none. */
bool ml_mongo_read_meta(ml_mongo *mongo, const char *name, bson_t *meta, ml_error *error);

/** Writes for one transaction on one collection. Each is copied as it is added. */
typedef struct {
    mongoc_bulk_operation_t *bulk; /* NULL while there are none */
    ml_mongo *mongo;
    const char *collection;
    size_t count, bytes;
    bson_error_t refusal; /* of a write that libmongoc would not take */
} ml_mongo_txn;

/** Adds or replaces the document, by its `_id`. */
void ml_mongo_txn_put(ml_mongo_txn *txn, const bson_t *document);
void ml_mongo_txn_delete(ml_mongo_txn *txn, bson_t *filter);
void ml_mongo_txn_discard(ml_mongo_txn *txn);
/** Does all the writes or none, sets `fields` in the fence document, and leaves `txn` empty. */
bool ml_mongo_txn_commit(ml_mongo_txn *txn, bson_t *fields, ml_error *error);

/* By dotted path. What is missing reads as 0, or "". */
int64_t ml_bson_integer(const bson_t *document, const char *path);
const char *ml_bson_text(const bson_t *document, const char *path);
#endif
