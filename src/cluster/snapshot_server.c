#include "cluster/snapshot_server.h"

#include "base/hash.h"
#include "base/periodic_task.h"
#include "store/drivers.h"

enum { PAGE_BYTES = 128 << 10 }; /* and then one more row, of any size */

struct ml_snapshot_server {
    ml_bus *bus;
    char *source;
    ml_subscription *requests;
    ml_periodic_task *task;
    ml_buffer asked, page; /* the last request and its page, kept for the further pieces */
    uint64_t page_hash;
};

/* The page's first byte says whether it is the last. A full page ends the read. */
static bool add_row(void *context, const ml_row *row, ml_error *error) {
    (void)error;
    ml_buffer *page = context;
    ml_buffer_varint(page, row->key);
    ml_buffer_varint(page, (uint64_t)row->wall_ms);
    ml_buffer_sized(page, row->bytes);
    return (page->data[0] = page->size < PAGE_BYTES);
}

static bool write_page(ml_snapshot_server *self, uint8_t topic, ml_range range, ml_error *error) {
    ml_buffer *page = &self->page;
    ML_SCOPED_DATABASE(database) = ml_store_read(self->source, error);
    if (!database) return false;
    if (topic == ML_TOPIC_ROWS) {
        ml_buffer_byte(page, true);
        return database->read(database, range, add_row, page, error) || !page->data[0];
    }
    if (!database->narrow(database, &range, error)) return false;
    ml_buffer_varint(page, range.first);
    ml_buffer_varint(page, range.last);
    return true;
}

static bool answer_request(ml_snapshot_server *self, ml_slice request, ml_buffer *answer,
                           ml_error *error) {
    ml_reader in = ml_reader_of(request);
    uint8_t topic = ml_read_byte(&in);
    ml_range range = {.table = (ml_table)ml_read_byte(&in)};
    range.first = ml_read_varint(&in);
    range.last = ml_read_varint(&in);
    ml_slice asked = {request.data, (size_t)(in.at - request.data)};
    uint64_t index = ml_read_varint(&in);
    if (in.failed || topic > ML_TOPIC_SPAN || range.table >= ML_TABLE_COUNT || index > UINT32_MAX)
        return ml_fail(error, "the request is malformed");
    if (!index || !ml_slice_equal(asked, ml_buffer_slice(&self->asked))) {
        self->asked.size = 0;
        ml_buffer_free(&self->page);
        if (!write_page(self, topic, range, error)) return false;
        ml_buffer_add(&self->asked, asked.data, asked.size);
        self->page_hash = ml_hash_bytes(self->page.data, self->page.size);
    }
    size_t piece_bytes = self->bus->piece_bytes;
    ml_slice page = ml_buffer_slice(&self->page), piece = ml_piece(page, piece_bytes, index);
    ml_buffer_byte(answer, true);
    ml_buffer_varint(answer, ml_piece_count(page, piece_bytes));
    ml_buffer_u64(answer, self->page_hash + piece_bytes); /* pieces of two sizes must not mix */
    ml_buffer_add(answer, piece.data, piece.size);
    return true;
}

static void on_request(void *self, ml_slice request, ml_buffer *answer) {
    ml_error error;
    if (answer_request(self, request, answer, &error)) return;
    ml_buffer_byte(answer, false);
    ml_buffer_text(answer, error.message);
}

static void serve_next(void *self) {
    ml_bus_serve_next(((ml_snapshot_server *)self)->requests, on_request, self);
}

ml_snapshot_server *ml_snapshot_server_start(ml_bus *bus, uint64_t term, const char *source) {
    ml_snapshot_server *self = ML_NEW(ml_snapshot_server);
    *self = (ml_snapshot_server){.bus = bus, .source = ml_strdup(source)};
    self->requests = ml_bus_subscribe(bus, ml_bus_subject(bus, "library", term));
    self->task = ml_periodic_task_start("ml-snapshots", 0, serve_next, self);
    return self;
}

void ml_snapshot_server_stop(ml_snapshot_server *self) {
    ml_periodic_task_stop(self->task);
    ml_bus_unsubscribe(self->requests);
    ml_buffer_free(&self->asked);
    ml_buffer_free(&self->page);
    free(self->source);
    free(self);
}
