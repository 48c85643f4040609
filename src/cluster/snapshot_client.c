/* Reads a primary's store through its snapshot server. */
#include "cluster/snapshot_server.h"
#include "store/history.h"

static bool ask(const ml_remote_store *self, ml_slice request, ml_buffer *answer, ml_error *error) {
    enum { TRIES = 10 }; /* a large row, or a queue of other nodes, takes time */
    ml_bus *bus = self->bus;
    natsStatus status = NATS_TIMEOUT;
    for (int i = 0; i < TRIES && status == NATS_TIMEOUT && !bus->stopping; i++) {
        ml_entry_header head;
        if (i && ml_journal_last(bus, &head, error) && head.term != self->term) break;
        status = ml_bus_request(bus, ml_bus_subject(bus, "library", self->term), request, answer);
    }
    if (!ml_bus_check(status, "copy the world from the primary", error)) return false;
    if (answer->size && answer->data[0]) return true;
    return ml_fail(error, "the primary cannot read its store: %s",
                   answer->size ? ml_buffer_cstring(answer) + 1 : "");
}

/* Replaces the contents of `page`. */
static bool fetch(const ml_remote_store *self, uint8_t topic, ml_range range, ml_buffer *page,
                  ml_error *error) {
    ML_SCOPED_BUFFER(answer);
    page->size = 0;
    for (uint64_t index = 0, first_hash = 0;; index++) {
        ML_SCOPED_BUFFER(request);
        ml_buffer_byte(&request, topic);
        ml_buffer_byte(&request, (uint8_t)range.table);
        ml_buffer_varint(&request, range.first);
        ml_buffer_varint(&request, range.last);
        ml_buffer_varint(&request, index);
        if (!ask(self, ml_buffer_slice(&request), &answer, error)) return false;
        ml_reader in = ml_reader_of((ml_slice){answer.data + 1, answer.size - 1});
        uint64_t count = ml_read_varint(&in), hash = ml_read_u64(&in);
        if (!index) first_hash = hash;
        if (hash != first_hash || index >= count)
            return ml_fail(error, "the primary's store changed while it was copied");
        ml_buffer_add(page, in.at, (size_t)(in.end - in.at));
        if (index + 1 == count) return true;
    }
}

static bool read_rows(ml_database *base, ml_range range, ml_row_visitor visit, void *context,
                      ml_error *error) {
    ML_SCOPED_BUFFER(page);
    for (bool last = false; !last && range.first <= range.last;) {
        if (!fetch((ml_remote_store *)base, ML_TOPIC_ROWS, range, &page, error)) return false;
        ml_reader in = ml_reader_of(ml_buffer_slice(&page));
        last = ml_read_byte(&in) || !ml_reader_more(&in);
        while (ml_reader_more(&in)) {
            ml_row row = {.table = range.table, .key = ml_read_varint(&in)};
            row.wall_ms = (int64_t)ml_read_varint(&in);
            row.bytes = ml_read_sized(&in);
            range.first = row.key + 1;
            if (in.failed) return ml_fail(error, "the primary's answer is malformed");
            if (!visit(context, &row, error)) return false;
        }
    }
    return true;
}

static bool narrow(ml_database *base, ml_range *range, ml_error *error) {
    ML_SCOPED_BUFFER(page);
    if (!fetch((ml_remote_store *)base, ML_TOPIC_SPAN, *range, &page, error)) return false;
    ml_reader in = ml_reader_of(ml_buffer_slice(&page));
    range->first = ml_read_varint(&in);
    range->last = ml_read_varint(&in);
    return true;
}

ml_remote_store ml_snapshot_store(ml_bus *bus, uint64_t term) {
    return (ml_remote_store){{.read = read_rows, .narrow = narrow}, bus, term};
}

ml_world *ml_snapshot_fetch_world(ml_bus *bus, ml_world_role role, ml_entry_header *head,
                                  ml_error *error) {
    if (!ml_journal_last(bus, head, error)) return NULL;
    ml_state_id state = ml_entry_state(head);
    if (!state.sequence)
        return ML_FAIL_NULL(error, "the world \"%s\" has not begun: waiting for its primary",
                            bus->world);
    ml_remote_store store = ml_snapshot_store(bus, head->term);
    ml_restored restored;
    if (!ml_history_restore(&store.base, state.sequence, role, &restored, error)) return NULL;
    if (restored.world->hash == state.hash) return restored.world;
    ml_world_free(restored.world);
    return ML_FAIL_NULL(error, "the primary's store is not the world in its stream");
}
