#include "store/drivers/mongodb/connection.h"

#include <pthread.h>
#include <stdio.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/thread.h"

enum {
    CONNECT_TIMEOUT_MS = 5000,
    MAJORITY_TIMEOUT_MS = 15000,
    SOCKET_TIMEOUT_MS = 20000,
    NAMESPACE_EXISTS = 48,
    SNAPSHOT_TOO_OLD = 239,
    SNAPSHOT_UNAVAILABLE = 246,
};
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/* libmongoc only warns of an option that it does not know, and its words may quote a secret. */
static _Thread_local bool warned;

static void on_log(mongoc_log_level_t level, const char *domain, const char *text, void *context) {
    (void)domain, (void)text, (void)context;
    warned |= level <= MONGOC_LOG_LEVEL_WARNING;
}

/* On loading, libmongoc publishes counters under the process's id. A crash would leave them
 * behind, and the next process with that id would print a warning. */
__attribute__((constructor)) static void unlink_counters(void) {
    char name[32];
    snprintf(name, sizeof name, "/mongoc-%d", (int)getpid());
    shm_unlink(name);
}

static void start_library(void) {
    mongoc_init();
    mongoc_log_set_handler(on_log, NULL);
}

/* libmongoc would crash on such a URL. */
static bool lacks_password(const mongoc_uri_t *uri) {
    const char *mechanism = mongoc_uri_get_auth_mechanism(uri);
    const char *password = mongoc_uri_get_password(uri);
    return mongoc_uri_get_username(uri) && !(password && *password) &&
           (!mechanism || !strncasecmp(mechanism, "SCRAM", 5) || !strcasecmp(mechanism, "PLAIN"));
}

static mongoc_uri_t *parse(const char *url, ml_error *error) {
    warned = false;
    mongoc_uri_t *uri = mongoc_uri_new_with_error(url, NULL);
    const char *database = uri ? mongoc_uri_get_database(uri) : NULL;
    if (!database || !*database || database[strspn(database, NAME_CHARACTERS)])
        ml_fail(error, "the store's URL must look like mongodb://USER:PASSWORD@HOST:PORT/DATABASE, "
                       "with any of :/?@%% in the password percent-encoded");
    else if (lacks_password(uri))
        ml_fail(
            error,
            "the store's URL has a user: --store or MARCHLAND_STORE must give the password too");
    else if (warned)
        ml_fail(error, "the store's URL has an option that is unknown, repeated or malformed");
    else
        return uri;
    mongoc_uri_destroy(uri);
    return NULL;
}

static char *name_of(const mongoc_uri_t *uri) {
    ml_buffer name = {0};
    const char *service = mongoc_uri_get_srv_hostname(uri);
    ml_buffer_printf(&name, "mongodb%s://%s", service ? "+srv" : "", service ? service : "");
    for (const mongoc_host_list_t *host = mongoc_uri_get_hosts(uri); host; host = host->next)
        ml_buffer_printf(&name, "%s%s", host->host_and_port, host->next ? "," : "");
    ml_buffer_printf(&name, "/%s", mongoc_uri_get_database(uri));
    return (char *)ml_buffer_cstring(&name);
}

static void default_option(mongoc_uri_t *uri, const char *option, int32_t value) {
    if (!mongoc_uri_has_option(uri, option)) mongoc_uri_set_option_as_int32(uri, option, value);
}

/* Durability depends on these concerns, so the URL cannot change them. */
static void require_durability(mongoc_uri_t *uri) {
    mongoc_write_concern_t *writes = mongoc_write_concern_new();
    mongoc_read_concern_t *reads = mongoc_read_concern_new();
    mongoc_read_prefs_t *source = mongoc_read_prefs_new(MONGOC_READ_PRIMARY);
    mongoc_write_concern_set_wmajority(writes, MAJORITY_TIMEOUT_MS);
    mongoc_write_concern_set_journal(writes, true);
    mongoc_read_concern_set_level(reads, MONGOC_READ_CONCERN_LEVEL_MAJORITY);
    mongoc_uri_set_write_concern(uri, writes);
    mongoc_uri_set_read_concern(uri, reads);
    mongoc_uri_set_read_prefs_t(uri, source);
    mongoc_write_concern_destroy(writes);
    mongoc_read_concern_destroy(reads);
    mongoc_read_prefs_destroy(source);
}

bool ml_mongo_open(ml_mongo *mongo, const char *url, ml_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    mongoc_uri_t *uri = parse(url, error);
    if (!uri) return false;
    mongo->name = name_of(uri);
    default_option(uri, MONGOC_URI_CONNECTTIMEOUTMS, CONNECT_TIMEOUT_MS);
    default_option(uri, MONGOC_URI_SOCKETTIMEOUTMS, SOCKET_TIMEOUT_MS);
    if (!mongoc_uri_get_appname(uri)) mongoc_uri_set_appname(uri, "marchland");
    require_durability(uri);
    bson_error_t cause = {0};
    mongo->client = mongoc_client_new_from_uri_with_error(uri, &cause);
    mongoc_uri_destroy(uri);
    if (!mongo->client) return ml_mongo_fail(mongo, &cause, error);
    mongoc_client_set_error_api(mongo->client, MONGOC_ERROR_API_VERSION_2);
    mongo->database = mongoc_uri_get_database(mongoc_client_get_uri(mongo->client));
    return true;
}

void ml_mongo_close(ml_mongo *mongo) {
    mongoc_client_session_destroy(mongo->session);
    mongoc_client_destroy(mongo->client);
    free(mongo->name);
}

bool ml_mongo_take_snapshot(ml_mongo *mongo, ml_error *error) {
    bson_error_t cause;
    mongoc_session_opt_t *options = mongoc_session_opts_new();
    mongoc_session_opts_set_snapshot(options, true);
    mongoc_client_session_t *session = mongoc_client_start_session(mongo->client, options, &cause);
    mongoc_session_opts_destroy(options);
    if (!session) return ml_mongo_fail(mongo, &cause, error);
    mongoc_client_session_destroy(mongo->session);
    mongo->session = session;
    mongoc_client_set_read_concern(mongo->client, NULL); /* or libmongoc would send both */
    return true;
}

/* A member that has just become the primary has no snapshot until a majority has its first write.
 */
bool ml_mongo_renew_snapshot(ml_mongo *mongo, int *tries, ml_error *error) {
    enum { TRIES_IF_OLD = 3, PAUSE_MS = 100 };
    int most = mongo->code == SNAPSHOT_UNAVAILABLE ? MAJORITY_TIMEOUT_MS / PAUSE_MS
               : mongo->code == SNAPSHOT_TOO_OLD   ? TRIES_IF_OLD
                                                   : 0;
    if (!mongo->session || mongo->fence || ++*tries > most) return false;
    if (mongo->code == SNAPSHOT_UNAVAILABLE) ml_sleep_ms(PAUSE_MS);
    return ml_mongo_take_snapshot(mongo, error);
}

/* libmongoc forgets a host that answers and is not of the URL's replica set. */
static bool knows_a_host(const ml_mongo *mongo) {
    size_t count = 0;
    mongoc_server_description_t **hosts =
        mongoc_client_get_server_descriptions(mongo->client, &count);
    mongoc_server_descriptions_destroy_all(hosts, count);
    return count > 0;
}

bool ml_mongo_fail(ml_mongo *mongo, const bson_error_t *cause, ml_error *error) {
    mongo->code = cause->domain == MONGOC_ERROR_SERVER ? cause->code : 0;
    mongo->down = cause->domain == MONGOC_ERROR_STREAM;
    const char *lead = "", *words = cause->message;
    if (cause->domain == MONGOC_ERROR_SERVER_SELECTION) {
        mongo->down = !strstr(words, "TLS");
        lead = "cannot reach its primary: ";
        if (strchr(words, '[')) words = strchr(words, '['); /* what each host did */
        if (*words != '[' && strstr(words, "No suitable") && mongo->client &&
            !knows_a_host(mongo)) {
            mongo->down = false;
            words = "its hosts are not of the replica set that the URL names";
        }
    }
    if (cause->code == MONGOC_ERROR_CLIENT_AUTHENTICATE && cause->domain == MONGOC_ERROR_CLIENT)
        lead = "cannot log in: ";
    return ml_fail(error, "%s: %s%s", mongo->name, lead, words);
}

/* Commands and searches */

bool ml_mongo_command(ml_mongo *mongo, bson_t *command, bson_t *reply, ml_error *error) {
    bson_error_t cause;
    bool ok =
        mongoc_client_command_simple(mongo->client, mongo->database, command, NULL, reply, &cause);
    bson_destroy(command);
    return ok || ml_mongo_fail(mongo, &cause, error);
}

bool ml_mongo_write_command(ml_mongo *mongo, bson_t *command, bson_t *reply, ml_error *error) {
    bson_error_t cause;
    bool ok = mongoc_client_write_command_with_opts(mongo->client, mongo->database, command, NULL,
                                                    reply, &cause);
    bson_destroy(command);
    return ok || ml_mongo_fail(mongo, &cause, error);
}

bool ml_mongo_create_collection(ml_mongo *mongo, const char *collection, ml_error *error) {
    return ml_mongo_write_command(mongo, BCON_NEW("create", BCON_UTF8(collection)), NULL, error) ||
           mongo->code == NAMESPACE_EXISTS;
}

bool ml_mongo_find(ml_mongo *mongo, const char *collection, bson_t *filter, bson_t *options,
                   ml_document_visitor visit, void *context, ml_error *error) {
    mongoc_collection_t *source =
        mongoc_client_get_collection(mongo->client, mongo->database, collection);
    if (mongo->session && !mongo->fence)
        mongoc_client_session_append(mongo->session, options, NULL);
    mongoc_cursor_t *cursor = mongoc_collection_find_with_opts(source, filter, options, NULL);
    bool ok = true;
    mongo->code = 0;
    for (const bson_t *document; ok && mongoc_cursor_next(cursor, &document);)
        ok = visit(context, document, error);
    bson_error_t cause;
    if (ok && mongoc_cursor_error(cursor, &cause)) ok = ml_mongo_fail(mongo, &cause, error);
    mongoc_cursor_destroy(cursor);
    mongoc_collection_destroy(source);
    bson_destroy(filter);
    bson_destroy(options);
    return ok;
}

static bool copy_into(void *copy, const bson_t *document, ml_error *error) {
    (void)error;
    return bson_concat(copy, document);
}

bool ml_mongo_read_meta(ml_mongo *mongo, const char *name, bson_t *meta, ml_error *error) {
    for (int tries = 0;;) {
        if (ml_mongo_find(mongo, ML_MONGO_META, BCON_NEW("_id", BCON_UTF8(name)), bson_new(),
                          copy_into, meta, error))
            return true;
        if (!ml_mongo_renew_snapshot(mongo, &tries, error)) return false;
    }
}

/* Transactions */

static mongoc_bulk_operation_t *bulk_of(ml_mongo_txn *txn) {
    ml_mongo *mongo = txn->mongo;
    txn->count++;
    if (txn->bulk) return txn->bulk;
    txn->bulk = mongoc_bulk_operation_new(true);
    mongoc_bulk_operation_set_client(txn->bulk, mongo->client);
    mongoc_bulk_operation_set_database(txn->bulk, mongo->database);
    mongoc_bulk_operation_set_collection(txn->bulk, txn->collection);
    mongoc_bulk_operation_set_client_session(txn->bulk, mongo->session);
    return txn->bulk;
}

void ml_mongo_txn_put(ml_mongo_txn *txn, const bson_t *document) {
    ML_SCOPED_BSON(filter);
    ML_SCOPED_BSON(options);
    bson_iter_t id;
    if (bson_iter_init_find(&id, document, "_id")) bson_append_iter(&filter, NULL, 0, &id);
    BSON_APPEND_BOOL(&options, "upsert", true);
    BSON_APPEND_BOOL(&options, "validate", false); /* which would refuse text with a NUL in it */
    bson_error_t cause;
    if (!mongoc_bulk_operation_replace_one_with_opts(bulk_of(txn), &filter, document, &options,
                                                     &cause))
        txn->refusal = cause;
    txn->bytes += document->len;
}

void ml_mongo_txn_delete(ml_mongo_txn *txn, bson_t *filter) {
    bson_error_t cause;
    if (!mongoc_bulk_operation_remove_many_with_opts(bulk_of(txn), filter, NULL, &cause))
        txn->refusal = cause;
    bson_destroy(filter);
}

void ml_mongo_txn_discard(ml_mongo_txn *txn) {
    mongoc_bulk_operation_destroy(txn->bulk);
    *txn = (ml_mongo_txn){.mongo = txn->mongo, .collection = txn->collection};
}

/* Counting commits makes this a real write, so it conflicts with a claim made before the commit. */
static bool check_fence(ml_mongo *mongo, const bson_t *fields, ml_error *error) {
    bson_t *filter = BCON_NEW("_id", BCON_UTF8(mongo->fence), "epoch", BCON_INT64(mongo->epoch));
    bson_t *update =
        BCON_NEW("$inc", "{", "commits", BCON_INT64(1), "}", "$set", BCON_DOCUMENT(fields));
    ML_SCOPED_BSON(options);
    ML_SCOPED_BSON(reply);
    bson_error_t cause;
    mongoc_client_session_append(mongo->session, &options, NULL);
    mongoc_collection_t *collection =
        mongoc_client_get_collection(mongo->client, mongo->database, ML_MONGO_META);
    bool ok = mongoc_collection_update_one(collection, filter, update, &options, &reply, &cause) ||
              ml_mongo_fail(mongo, &cause, error);
    if (ok && !ml_bson_integer(&reply, "matchedCount"))
        ok = ml_fail_as(error, ML_DEPOSED, 0, "%s was taken over by another server, or dropped",
                        mongo->name);
    mongoc_collection_destroy(collection);
    bson_destroy(update);
    bson_destroy(filter);
    return ok;
}

static bool transact(ml_mongo_txn *txn, const bson_t *fields, ml_error *error) {
    ml_mongo *mongo = txn->mongo;
    bson_error_t cause = txn->refusal;
    if (cause.code || !mongoc_client_session_start_transaction(mongo->session, NULL, &cause))
        return ml_mongo_fail(mongo, &cause, error);
    if (!check_fence(mongo, fields, error)) return false;
    return ((!txn->bulk || mongoc_bulk_operation_execute(txn->bulk, NULL, &cause)) &&
            mongoc_client_session_commit_transaction(mongo->session, NULL, &cause)) ||
           ml_mongo_fail(mongo, &cause, error);
}

bool ml_mongo_txn_commit(ml_mongo_txn *txn, bson_t *fields, ml_error *error) {
    bool ok = transact(txn, fields, error);
    if (mongoc_client_session_in_transaction(txn->mongo->session))
        mongoc_client_session_abort_transaction(txn->mongo->session, NULL);
    ml_mongo_txn_discard(txn);
    bson_destroy(fields);
    return ok;
}

/* Looking inside documents */

static bool find_path(const bson_t *document, const char *path, bson_iter_t *found) {
    bson_iter_t top;
    return bson_iter_init(&top, document) && bson_iter_find_descendant(&top, path, found);
}

int64_t ml_bson_integer(const bson_t *document, const char *path) {
    bson_iter_t found;
    if (!find_path(document, path, &found)) return 0;
    return BSON_ITER_HOLDS_DATE_TIME(&found) ? bson_iter_date_time(&found)
                                             : bson_iter_as_int64(&found);
}

const char *ml_bson_text(const bson_t *document, const char *path) {
    bson_iter_t found;
    return find_path(document, path, &found) && BSON_ITER_HOLDS_UTF8(&found)
               ? bson_iter_utf8(&found, NULL)
               : "";
}
