/* The format. Each list follows its count.
 *
 *   run      unverifiable, reads, writes, queries
 *   read     id, slot, value
 *   write    id, slot, value, additions of (amount, min, max), if it only adds
 *            or, if it appends: keep_last, copy cost, blind, sized items, how many and where
 *   query    its members in order, its work, its total, hits of (distance, id)
 *
 * A value is a form, and then a varint, eight bytes or a sized blob. Doubles go as their bits. Both
 * worlds are the same, so a large value of a field goes as a sized patch of the one that is stored,
 * or as nothing if it is that one. */
#include "world/txn_wire.h"

#include "base/patch.h"
#include "world/txn_state.h"

enum { FORM_SMALL, FORM_BITS, FORM_BLOB, FORM_STORED, FORM_PATCH };

static uint64_t serialize_bits(ml_serializer *wire, uint64_t bits) {
    if (wire->in) return ml_read_u64(wire->in);
    ml_buffer_u64(wire->out, bits);
    return bits;
}

static void serialize_double(ml_serializer *wire, double *number) {
    uint64_t bits;
    memcpy(&bits, number, sizeof bits);
    *number = ml_to_number(serialize_bits(wire, bits));
}

static uint64_t choose_form(ml_value value, ml_value stored, ml_buffer *patch) {
    if (!ml_is_blob(value)) return value <= UINT32_MAX ? FORM_SMALL : FORM_BITS;
    if (value == stored) return FORM_STORED;
    return ml_patch_diff(ml_value_bytes(stored), ml_value_bytes(value), patch) ? FORM_PATCH
                                                                               : FORM_BLOB;
}

/* Nil if the world has no such field. */
static ml_value stored_value(const ml_world *world, ml_id id, uint32_t slot) {
    ml_record record = id ? ml_world_find(world, id) : (ml_record){0};
    return record.kind && slot < record.kind->field_count ? ml_record_get(record, slot) : ML_NIL;
}

/* Of a field, or with the id 0 of none. A blob that is read belongs to the caller if `owned`. */
static ml_value serialize_field(ml_serializer *wire, ml_txn *txn, ml_id id, uint32_t slot,
                                ml_value value, bool owned) {
    ML_SCOPED_BUFFER(patch);
    bool is_large = ml_value_bytes(value).size >= ML_MIN_PATCHED_BYTES;
    uint64_t form = ml_serialize_varint(
        wire, choose_form(value, is_large ? stored_value(txn->world, id, slot) : ML_NIL, &patch));
    if (form == FORM_SMALL) return ml_serialize_varint(wire, value);
    if (form == FORM_BITS) return serialize_bits(wire, value);
    ml_slice bytes = form == FORM_BLOB ? ml_value_bytes(value) : ml_buffer_slice(&patch);
    if (form != FORM_STORED) bytes = ml_serialize_sized(wire, bytes);
    if (!wire->in) return value;
    ml_value stored = form == FORM_BLOB ? ML_NIL : stored_value(txn->world, id, slot);
    if (form == FORM_STORED) return owned ? ml_value_copy(stored) : stored;
    value = form == FORM_BLOB ? ml_value_decode(bytes) : ml_value_patch(stored, bytes);
    wire->in->failed |= value == ML_NIL;
    if (!owned) ml_txn_keep(txn, value);
    return value;
}

static ml_value serialize_value(ml_serializer *wire, ml_value value, ml_txn *txn) {
    return serialize_field(wire, txn, 0, 0, value, false);
}

static bool is_intact(const ml_serializer *wire) { return !wire->in || !wire->in->failed; }

static void serialize_read(ml_serializer *wire, ml_txn *txn, size_t index) {
    ml_read read = wire->in ? (ml_read){0} : txn->reads.items[index];
    read.id = ml_serialize_varint(wire, read.id);
    read.slot = (uint32_t)ml_serialize_varint(wire, read.slot);
    read.value = serialize_field(wire, txn, read.id, read.slot, read.value, false);
    if (wire->in) ML_PUSH(txn->reads, read);
}

/* What is read is only fit to be validated and committed, so it has no base. */
static void serialize_appends(ml_serializer *wire, ml_txn *txn, ml_write *write) {
    if (wire->in) {
        ML_PUSH(txn->appends, (ml_appends){.base = ML_NIL});
        write->addition = (uint32_t)txn->appends.count;
    }
    ml_appends *appends = ml_write_appends(txn, write);
    appends->keep_last = ml_serialize_varint(wire, appends->keep_last);
    appends->copy_cost = ml_serialize_varint(wire, appends->copy_cost);
    appends->blind = ml_serialize_varint(wire, appends->blind);
    ml_slice added = ml_serialize_sized(wire, ml_buffer_slice(&appends->added));
    appends->added_kept = ml_serialize_varint(wire, appends->added_kept);
    appends->added_gone = ml_serialize_varint(wire, appends->added_gone);
    if (!wire->in) return;
    ml_buffer_add(&appends->added, added.data, added.size);
    wire->in->failed |= appends->added_gone > added.size;
}

static void serialize_write(ml_serializer *wire, ml_txn *txn, size_t index) {
    ml_write write = wire->in ? (ml_write){0} : txn->writes.items[index];
    write.id = ml_serialize_varint(wire, write.id);
    write.slot = (uint32_t)ml_serialize_varint(wire, write.slot);
    write.value = serialize_field(wire, txn, write.id, write.slot, write.value, true);
    if (write.value == ML_APPENDED) {
        serialize_appends(wire, txn, &write);
        if (wire->in) ML_PUSH(txn->writes, write);
        return;
    }
    uint64_t additions = ml_serialize_varint(
        wire, write.addition ? txn->additions.items[write.addition - 1].count : 0);
    if (wire->in && additions > ML_MOST_ADDITIONS) wire->in->failed = true;
    for (uint32_t count = 1; wire->in && is_intact(wire) && count <= additions; count++) {
        ML_PUSH(txn->additions, (ml_addition){.earlier = write.addition, .count = count});
        write.addition = (uint32_t)txn->additions.count;
    }
    for (uint32_t link = write.addition; link; link = txn->additions.items[link - 1].earlier) {
        ml_addition *addition = &txn->additions.items[link - 1];
        serialize_double(wire, &addition->amount);
        serialize_double(wire, &addition->min);
        serialize_double(wire, &addition->max);
    }
    if (wire->in) ML_PUSH(txn->writes, write);
}

static void serialize_tuple(ml_serializer *wire, ml_txn *txn, uint64_t *tuple, uint32_t keys) {
    tuple[0] = ml_serialize_varint(wire, tuple[0]);
    for (uint32_t i = 1; tuple[0] && i <= keys; i++)
        tuple[i] = serialize_value(wire, tuple[i], txn);
}

static void serialize_query(ml_serializer *wire, ml_txn *txn, ml_query *query) {
    query->kind = (uint32_t)ml_serialize_varint(wire, query->kind);
    uint64_t terms = ml_serialize_varint(wire, query->term_count);
    query->term_count = (uint32_t)ML_MIN(terms, ML_MAX_TERMS);
    for (ml_term *term = query->terms; term < query->terms + query->term_count; term++) {
        term->field = (uint32_t)ml_serialize_varint(wire, term->field);
        term->type = (ml_term_type)ml_serialize_varint(wire, term->type);
        term->value = serialize_value(wire, term->value, txn);
        serialize_double(wire, &term->min);
        serialize_double(wire, &term->max);
    }
    query->counts = ml_serialize_varint(wire, query->counts);
    query->of_first_release = ml_serialize_varint(wire, query->of_first_release);
    query->above = ml_serialize_varint(wire, query->above);
    query->near = ml_serialize_varint(wire, query->near);
    query->instance = ml_serialize_varint(wire, query->instance);
    ml_geometry *geometry = &query->geometry;
    geometry->tiled = ml_serialize_varint(wire, geometry->tiled);
    geometry->layout.shape = (ml_shape)ml_serialize_varint(wire, geometry->layout.shape);
    geometry->layout.stagger = (ml_stagger)ml_serialize_varint(wire, geometry->layout.stagger);
    serialize_double(wire, &query->centre.x);
    serialize_double(wire, &query->centre.y);
    serialize_double(wire, &query->radius);
    query->time = (ml_time)ml_serialize_varint(wire, (uint64_t)query->time);
    query->order = (ml_order)ml_serialize_varint(wire, query->order);
    uint64_t keys = ml_serialize_varint(wire, query->sort.count);
    query->sort.count = (uint32_t)ML_MIN(keys, ML_MAX_KEYS);
    for (ml_sort_key *key = query->sort.keys; key < query->sort.keys + query->sort.count; key++) {
        key->field = (uint16_t)ml_serialize_varint(wire, key->field);
        key->descending = ml_serialize_varint(wire, key->descending);
    }
    serialize_tuple(wire, txn, query->after, query->sort.count);
    serialize_tuple(wire, txn, query->before, query->sort.count);
    query->limit = ml_serialize_varint(wire, query->limit);
}

static void serialize_query_read(ml_serializer *wire, ml_txn *txn, size_t index) {
    ml_query_read read =
        wire->in ? (ml_query_read){.first_hit = txn->query_hits.count} : txn->queries.items[index];
    serialize_query(wire, txn, &read.query);
    read.work = ml_serialize_varint(wire, read.work);
    read.total = ml_serialize_varint(wire, read.total);
    read.hit_count = ml_serialize_varint(wire, read.hit_count);
    for (size_t i = 0; i < read.hit_count && is_intact(wire); i++) {
        if (wire->in) ML_PUSH(txn->query_hits, (ml_hit){0});
        ml_hit *hit = &txn->query_hits.items[read.first_hit + i];
        serialize_double(wire, &hit->distance);
        hit->id = ml_serialize_varint(wire, hit->id);
    }
    if (wire->in) ML_PUSH(txn->queries, read);
}

static void serialize_span(ml_serializer *wire, ml_txn *txn, size_t first, size_t end,
                           void (*serialize)(ml_serializer *, ml_txn *, size_t)) {
    uint64_t count = ml_serialize_varint(wire, end - first);
    for (size_t i = 0; i < count && is_intact(wire); i++) serialize(wire, txn, first + i);
}

void ml_serialize_run(ml_serializer *wire, ml_txn *txn, ml_run *run) {
    run->unverifiable = ml_serialize_varint(wire, run->unverifiable);
    if (run->unverifiable) return;
    if (wire->in) ml_txn_begin(txn, (ml_id_range){0}, true);
    serialize_span(wire, txn, run->first_read, run->end_read, serialize_read);
    serialize_span(wire, txn, run->first_write, run->end_write, serialize_write);
    serialize_span(wire, txn, run->first_query, run->end_query, serialize_query_read);
    if (!is_intact(wire)) ml_txn_mark_unverifiable(txn);
    if (wire->in) *run = ml_txn_end(txn, true);
}
