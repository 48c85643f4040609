/* Nothing is trusted of what `entities` holds at the start, or after the schema changes: every
 * document is then compared with its entity. That one path covers a crash, a migration, a restore
 * and another writer's edits. From there on, only the entities that a tick touched are written. */
#include "store/drivers/mongodb/projection.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/periodic_task.h"
#include "store/drivers/mongodb/document.h"
#include "store/drivers/mongodb/tables.h"
#include "store/history.h"

#define ENTITIES "entities"

enum { PAUSE_MS = 500, STOP_SECONDS = 5 };
enum { BATCH_DOCUMENTS = 1000, BATCH_BYTES = 4 << 20, PAGE_DOCUMENTS = 10000 };

struct ml_projection {
    ml_mongo_tables tables;
    const ml_mongo_lease *lease;
    ml_periodic_task *task;
    ml_projection_report report;
    void *context;
    _Atomic double deadline; /* once the server is stopping */

    ml_world *world;            /* NULL until it is restored */
    ml_document_schema *schema; /* NULL from a change of schema until all has been compared */
    ml_idmap stale;             /* the entities whose documents are behind `world` */
    bson_t *document;           /* reused for each entity */
    bool fenced, diverged;
    uint64_t written_sequence;
    size_t batch; /* in documents; it shrinks after a failure, in case that was a timeout */
};

static bool in_time(ml_projection *self, ml_error *error) {
    return !self->deadline || ml_monotonic_seconds() < self->deadline ||
           ml_fail(error, "the server is stopping");
}

static void drop_schema(ml_projection *self) {
    ml_document_schema_free(self->schema);
    self->schema = NULL;
    ml_idmap_clear(&self->stale);
}

/* Following the ticks */

static void note_change(ml_projection *self, const ml_change *change) {
    const ml_world *world = self->world;
    if (!self->schema) return;
    ml_record record = ml_world_find(world, change->id);
    bool shown = false;
    if (change->type == ML_CHANGE_SPAWN)
        shown = change->number < world->kind_count &&
                ml_kind_has_documents(world, &world->kinds[change->number]);
    else if (change->type == ML_CHANGE_REMOVE)
        shown = ml_has_document(world, record);
    else if (ml_change_writes_field(change))
        shown = record.kind && ml_document_shows(self->schema, record, change->number);
    else if (change->type == ML_CHANGE_SCHEMA)
        drop_schema(self);
    if (shown && change->id) ml_idmap_put(&self->stale, change->id);
}

static bool apply_tick(void *context, const ml_row *row, ml_error *error) {
    ml_projection *self = context;
    bool ok = row->key == self->world->sequence + 1 ||
              ml_fail(error, "the history was pruned past tick %" PRIu64, self->world->sequence);
    ml_reader in = ml_reader_of(row->bytes);
    for (ml_change change; ok && ml_change_next(&in, &change);) {
        note_change(self, &change);
        ok = ml_world_apply_change(self->world, &change, error);
    }
    self->diverged = !ok;
    return ok;
}

static bool follow(ml_projection *self, ml_error *error) {
    ml_database *history = &self->tables.base;
    if (self->diverged) {
        drop_schema(self);
        ml_world_free(self->world);
        self->world = NULL;
        self->diverged = false;
    }
    if (!self->world) {
        ml_restored restored;
        if (!ml_history_restore(history, ML_LAST_KEY, ML_WORLD_COPY, &restored, error))
            return false;
        self->world = restored.world;
    }
    /* Up to a fixed end, or a busy world could keep this reading for ever. */
    ml_range ticks = {ML_TABLE_TICKS, self->world->sequence + 1, ML_LAST_KEY};
    return history->narrow(history, &ticks, error) &&
           (ticks.first > ticks.last || history->read(history, ticks, apply_tick, self, error));
}

/* Writing */

static ml_record shown_entity(const ml_projection *self, ml_id id) {
    ml_record record = ml_world_find(self->world, id);
    return ml_has_document(self->world, record) ? record : (ml_record){0};
}

static bool commit_part(ml_projection *self, ml_mongo_txn *txn, ml_error *error) {
    return in_time(self, error) &&
           ml_mongo_txn_commit(txn, BCON_NEW("whole", BCON_BOOL(false)), error);
}

static int by_id(const void *left, const void *right) {
    ml_id a = *(const ml_id *)left, b = *(const ml_id *)right;
    return (a > b) - (a < b);
}

/* In id order, which is much the cheapest for MongoDB's indexes. */
static ml_id *sorted_ids(const ml_idmap *set) {
    ml_id *ids = ml_alloc(set->count + 1, sizeof *ids);
    for (size_t slot = 0, count = 0; slot < set->capacity; slot++)
        if (set->slots[slot].key) ids[count++] = set->slots[slot].key;
    qsort(ids, set->count, sizeof *ids, by_id);
    return ids;
}

static bool write_stale(ml_projection *self, ml_error *error) {
    ml_mongo_txn txn = {.mongo = &self->tables.mongo, .collection = ENTITIES};
    ML_SCOPED ml_id *ids = sorted_ids(&self->stale);
    bool ok = true;
    for (size_t i = 0, written = 0; ok && ids[i]; i++) {
        if (txn.count >= self->batch || txn.bytes >= BATCH_BYTES) {
            ok = commit_part(self, &txn, error);
            while (ok && written < i) ml_idmap_remove(&self->stale, ids[written++]);
        }
        ml_record record = shown_entity(self, ids[i]);
        if (record.kind) {
            ml_document_build(self->schema, record, self->document);
            ml_mongo_txn_put(&txn, self->document);
        } else {
            ml_mongo_txn_delete(&txn, BCON_NEW("_id", BCON_INT64((int64_t)ids[i])));
        }
    }
    ok = ok && ml_mongo_txn_commit(&txn,
                                   BCON_NEW("whole", BCON_BOOL(true), "tick",
                                            BCON_INT64((int64_t)self->world->sequence), "time",
                                            BCON_INT64(self->world->time)),
                                   error);
    ml_mongo_txn_discard(&txn);
    self->batch = ok ? BATCH_DOCUMENTS : self->batch / 4 + 1;
    if (!ok) return false;
    ml_idmap_clear(&self->stale);
    self->written_sequence = self->world->sequence;
    return true;
}

/* Comparing */

static bool compare_document(void *context, const bson_t *document, ml_error *error) {
    ml_projection *self = context;
    ml_id id = (ml_id)ml_bson_integer(document, "_id");
    ml_record record = shown_entity(self, id);
    if (record.kind) ml_document_build(self->schema, record, self->document);
    if (record.kind && bson_equal(document, self->document))
        ml_idmap_remove(&self->stale, id);
    else
        ml_idmap_put(&self->stale, id);
    return in_time(self, error);
}

static bool compare_all(ml_projection *self, ml_error *error) {
    self->schema = ml_document_schema_new(self->world);
    for (uint32_t number = 0; number < self->world->kind_count; number++) {
        const ml_kind *kind = &self->world->kinds[number];
        for (size_t row = 0; ml_kind_has_documents(self->world, kind) && row < kind->rows.count;
             row++)
            if (kind->rows.items[row]) ml_idmap_put(&self->stale, kind->rows.items[row]);
    }
    bool ok = ml_mongo_find(
        &self->tables.mongo, ENTITIES, BCON_NEW("_id", "{", "$gte", BCON_INT64(1), "}"),
        BCON_NEW("batchSize", BCON_INT32(PAGE_DOCUMENTS)), compare_document, self, error);
    if (!ok) drop_schema(self);
    return ok;
}

bool ml_projection_update(ml_projection *self, ml_error *error) {
    ml_mongo *mongo = &self->tables.mongo;
    self->fenced = self->fenced || (ml_mongo_lease_fence(self->lease, mongo, ENTITIES, error) &&
                                    ml_mongo_create_collection(mongo, ENTITIES, error));
    if (!self->fenced || !follow(self, error) || !(self->schema || compare_all(self, error)))
        return false;
    return (!self->stale.count && self->written_sequence == self->world->sequence) ||
           write_stale(self, error);
}

/* Its thread */

static void step(void *context) {
    ml_projection *self = context;
    ml_error problem;
    if (ml_projection_update(self, &problem))
        self->report(self->context, self->world->sequence, &(ml_error){0});
    else
        self->report(self->context, 0, &problem);
}

void ml_projection_start(ml_projection *self, ml_projection_report report, void *context) {
    self->report = report;
    self->context = context;
    self->task = ml_periodic_task_start("ml-projection", PAUSE_MS, step, self);
}

ml_projection *ml_projection_new(const char *url, const ml_mongo_lease *lease, int64_t generation,
                                 ml_error *error) {
    ml_projection *self = ML_NEW(ml_projection);
    *self = (ml_projection){.lease = lease, .document = bson_new(), .batch = BATCH_DOCUMENTS};
    ml_mongo_tables_init(&self->tables);
    ml_mongo_tables_use(&self->tables, generation);
    if (ml_mongo_open(&self->tables.mongo, url, error)) return self;
    ml_projection_free(self);
    return NULL;
}

void ml_projection_free(ml_projection *self) {
    if (!self) return;
    self->deadline = ml_monotonic_seconds() + STOP_SECONDS;
    ml_periodic_task_stop(self->task);
    if (self->task && in_time(self, NULL)) ml_projection_update(self, NULL);
    drop_schema(self);
    ml_idmap_free(&self->stale);
    bson_destroy(self->document);
    ml_world_free(self->world);
    ml_mongo_close(&self->tables.mongo);
    free(self);
}
