#include "store/drivers/mongodb/tables.h"

#include <inttypes.h>

enum {
    PIECE_BYTES = 4 << 20,
    COMMIT_BYTES = 4 << 20, /* a transaction ends at the first chance after this, */
    COMMIT_ROWS = 2000,     /* or this */
};

#define PLACE(table, key, piece)                                                                   \
    "{", "shelf", BCON_UTF8(ml_table_names[table]), "key", BCON_INT64((int64_t)(key)), "piece",    \
        BCON_INT32((int32_t)(piece)), "}"

static bson_t *within(ml_range range) {
    return BCON_NEW("_id", "{", "$gte", PLACE(range.table, range.first, 0), "$lte",
                    PLACE(range.table, range.last, INT32_MAX), "}");
}

/* Writing */

static bool commit(ml_mongo_tables *self, ml_mongo_txn *txn, uint64_t last_tick, ml_error *error) {
    bson_t *fields = BCON_NEW(self->last_tick_key, BCON_INT64((int64_t)last_tick));
    if (self->raises_format) BSON_APPEND_INT32(fields, "format", ML_STORE_FORMAT);
    if (!ml_mongo_txn_commit(txn, fields, error)) return false;
    self->last_tick = last_tick;
    return true;
}

static size_t count_pieces(const ml_row *row) { return row->bytes.size / PIECE_BYTES + 1; }

static void put_piece(ml_mongo_txn *txn, const ml_row *row, int64_t checksum, size_t piece) {
    const uint8_t *bytes = row->bytes.size ? row->bytes.data : (const uint8_t *)"";
    size_t at = piece * PIECE_BYTES, size = ML_MIN((size_t)PIECE_BYTES, row->bytes.size - at);
    bson_t *document = BCON_NEW("_id", PLACE(row->table, row->key, piece), "pieces",
                                BCON_INT32((int32_t)count_pieces(row)), "wall_ms",
                                BCON_INT64(row->wall_ms), "checksum", BCON_INT64(checksum), "bytes",
                                BCON_BIN(BSON_SUBTYPE_BINARY, bytes + at, (uint32_t)size));
    ml_mongo_txn_put(txn, document);
    bson_destroy(document);
}

/* A different row under the same key is deleted first, so that the two are never mixed. */
static bool write_ahead(ml_mongo_tables *self, const ml_row *row, int64_t checksum,
                        ml_error *error) {
    ml_mongo_txn txn = {.mongo = &self->mongo, .collection = self->collection};
    for (size_t piece = 1; piece < count_pieces(row); piece++) {
        if (piece == 1)
            ml_mongo_txn_delete(&txn, BCON_NEW("_id", PLACE(row->table, row->key, 0), "checksum",
                                               "{", "$ne", BCON_INT64(checksum), "}"));
        put_piece(&txn, row, checksum, piece);
        if (!commit(self, &txn, self->last_tick, error)) return false;
    }
    return true;
}

static bool write_rows(ml_database *base, const ml_row *rows, size_t count, ml_error *error) {
    ml_mongo_tables *self = (ml_mongo_tables *)base;
    ml_mongo_txn txn = {.mongo = &self->mongo, .collection = self->collection};
    uint64_t last_tick = self->last_tick;
    size_t after_ticks = count;
    self->raises_format |= ml_rows_need_format(rows, count);
    while (after_ticks && rows[after_ticks - 1].table != ML_TABLE_TICKS) after_ticks--;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        int64_t checksum = ml_row_checksum(&rows[i]);
        bool is_tick = rows[i].table == ML_TABLE_TICKS;
        if (!(ok = write_ahead(self, &rows[i], checksum, error))) break;
        put_piece(&txn, &rows[i], checksum, 0);
        if (is_tick) last_tick = ML_MAX(last_tick, rows[i].key);
        bool full = txn.bytes >= COMMIT_BYTES || txn.count >= COMMIT_ROWS;
        if (i + 1 == count || (full && (is_tick || i >= after_ticks)))
            ok = commit(self, &txn, last_tick, error);
    }
    ml_mongo_txn_discard(&txn);
    return ok;
}

/* The erasure may happen even if it is reported to fail, so the last tick is forgotten first. */
static bool erase(ml_database *base, ml_range range, ml_error *error) {
    ml_mongo_tables *self = (ml_mongo_tables *)base;
    ml_mongo_txn txn = {.mongo = &self->mongo, .collection = self->collection};
    if (range.table == ML_TABLE_TICKS && range.last >= self->last_tick) self->last_tick = 0;
    ml_mongo_txn_delete(&txn, within(range));
    return commit(self, &txn, self->last_tick, error);
}

/* Reading */

typedef struct {
    ml_mongo_tables *tables;
    ml_range rest; /* what has not been visited */
    ml_row_visitor visit;
    void *context;
    int tries;
    ml_row row;
    ml_buffer bytes;
    int64_t pieces_read; /* of `row`; 0 between rows */
} reading;

static bool damaged(const reading *self, const char *how, ml_error *error) {
    return ml_fail(error, "%s is damaged: row %" PRIu64 " of its %s %s", self->tables->mongo.name,
                   self->row.key, ml_table_names[self->row.table], how);
}

static bool add_piece(void *context, const bson_t *document, ml_error *error) {
    reading *self = context;
    uint64_t key = (uint64_t)ml_bson_integer(document, "_id.key");
    if (!self->pieces_read) {
        /* Written ahead, or left over from a longer row that was replaced. */
        if (ml_bson_integer(document, "_id.piece")) return true;
        self->row = (ml_row){self->rest.table, key, ml_bson_integer(document, "wall_ms"), {0}};
        self->bytes.size = 0;
    }
    bson_iter_t found;
    if (key != self->row.key || ml_bson_integer(document, "_id.piece") != self->pieces_read++ ||
        !bson_iter_init_find(&found, document, "bytes") || !BSON_ITER_HOLDS_BINARY(&found))
        return damaged(self, "lacks a piece", error);
    const bson_value_t *bytes = bson_iter_value(&found);
    ml_buffer_add(&self->bytes, bytes->value.v_binary.data, bytes->value.v_binary.data_len);
    if (self->pieces_read < ml_bson_integer(document, "pieces")) return true;
    self->row.bytes = ml_buffer_slice(&self->bytes);
    if (ml_row_checksum(&self->row) != ml_bson_integer(document, "checksum"))
        return damaged(self, "fails its checksum", error);
    self->pieces_read = self->tries = 0;
    self->rest.first = key + 1;
    return self->visit(self->context, &self->row, error);
}

static bool read_rows(ml_database *base, ml_range range, ml_row_visitor visit, void *context,
                      ml_error *error) {
    ml_mongo_tables *tables = (ml_mongo_tables *)base;
    reading self = {.tables = tables, .rest = range, .visit = visit, .context = context};
    bool ok;
    do {
        self.pieces_read = 0;
        ok = ml_mongo_find(&tables->mongo, tables->collection, within(self.rest),
                           BCON_NEW("sort", "{", "_id", BCON_INT32(1), "}"), add_piece, &self,
                           error);
    } while (!ok && ml_mongo_renew_snapshot(&tables->mongo, &self.tries, error));
    ml_buffer_free(&self.bytes);
    return ok && (!self.pieces_read || damaged(&self, "lacks a piece", error));
}

static bool note_key(void *key, const bson_t *document, ml_error *error) {
    (void)error;
    *(uint64_t *)key = (uint64_t)ml_bson_integer(document, "_id.key");
    return true;
}

static bool find_end(ml_mongo_tables *self, ml_range range, int order, uint64_t *key,
                     ml_error *error) {
    for (int tries = 0;;) {
        bson_t *options = BCON_NEW("sort", "{", "_id", BCON_INT32(order), "}", "limit",
                                   BCON_INT64(1), "projection", "{", "_id", BCON_INT32(1), "}");
        bson_t *filter = within(range);
        BSON_APPEND_INT32(filter, "_id.piece", 0);
        if (ml_mongo_find(&self->mongo, self->collection, filter, options, note_key, key, error))
            return true;
        if (!ml_mongo_renew_snapshot(&self->mongo, &tries, error)) return false;
    }
}

static bool narrow(ml_database *base, ml_range *range, ml_error *error) {
    ml_mongo_tables *self = (ml_mongo_tables *)base;
    ml_range found = {range->table, UINT64_MAX, 0};
    /* Without a snapshot, a row may be written between the two searches. */
    bool ok = find_end(self, *range, 1, &found.first, error) &&
              (found.first == UINT64_MAX || find_end(self, *range, -1, &found.last, error));
    *range = found.first > found.last ? (ml_range){range->table, 1, 0} : found;
    return ok;
}

static uint64_t size_bytes(ml_database *base) {
    ml_mongo_tables *self = (ml_mongo_tables *)base;
    ML_SCOPED_BSON(reply);
    ml_mongo_command(&self->mongo, BCON_NEW("collStats", BCON_UTF8(self->collection)), &reply,
                     NULL);
    return (uint64_t)ml_bson_integer(&reply, "size");
}

void ml_mongo_tables_init(ml_mongo_tables *tables) {
    tables->base = (ml_database){write_rows, read_rows, narrow, erase, .size_bytes = size_bytes};
    tables->last_tick_key = "last_tick";
}

void ml_mongo_tables_use(ml_mongo_tables *tables, int64_t generation) {
    snprintf(tables->collection, sizeof tables->collection, "history_%" PRId64, generation);
}
