/*   run      unverifiable, count of reads, reads, count of writes, writes, count of queries,
 * queries read     id, slot, value write    id, slot, value, whether it only adds [, amount, min,
 * max] query    its members in order, its work, count of hits, (rank, id)...
 *
 * A value is a form, and then a varint, eight bytes or a sized blob. Doubles go as their bits. */
#include "world/txn_wire.h"

#include "world/txn_state.h"

enum { FORM_SMALL, FORM_BITS, FORM_BLOB };

static void put_value(ml_buffer *out, ml_value value) {
    if (ml_is_blob(value)) {
        ml_buffer_byte(out, FORM_BLOB);
        ml_buffer_sized(out, ml_value_bytes(value));
    } else if (value <= UINT32_MAX) {
        ml_buffer_byte(out, FORM_SMALL);
        ml_buffer_varint(out, value);
    } else {
        ml_buffer_byte(out, FORM_BITS);
        ml_buffer_u64(out, value);
    }
}

static ml_value take_value(ml_reader *in) {
    uint8_t form = ml_read_byte(in);
    if (form == FORM_BLOB) return ml_value_decode(ml_read_sized(in));
    return form == FORM_SMALL ? ml_read_varint(in) : ml_read_u64(in);
}

static ml_value take_kept_value(ml_txn *txn, ml_reader *in) {
    ml_value value = take_value(in);
    ml_txn_keep(txn, value);
    return value;
}

static void put_double(ml_buffer *out, double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    ml_buffer_u64(out, bits);
}

static double take_double(ml_reader *in) { return ml_to_number(ml_read_u64(in)); }
static uint32_t take_u32(ml_reader *in) { return (uint32_t)ml_read_varint(in); }

static void put_query(ml_buffer *out, const ml_query *query) {
    ml_buffer_varint(out, query->kind);
    ml_buffer_varint(out, query->term_count);
    for (const ml_term *term = query->terms; term < query->terms + query->term_count; term++) {
        ml_buffer_varint(out, term->field);
        ml_buffer_byte(out, term->range);
        put_value(out, term->equals);
        put_double(out, term->min);
        put_double(out, term->max);
    }
    ml_buffer_byte(out, query->near);
    put_double(out, query->centre.x);
    put_double(out, query->centre.y);
    put_double(out, query->radius);
    ml_buffer_varint(out, (uint64_t)query->time);
    ml_buffer_byte(out, (uint8_t)query->order);
    ml_buffer_varint(out, query->order_field);
    ml_buffer_varint(out, query->after);
    ml_buffer_varint(out, query->limit);
}

static ml_query take_query(ml_txn *txn, ml_reader *in) {
    ml_query query = {.kind = take_u32(in)};
    uint32_t terms = take_u32(in);
    query.term_count = ML_MIN(terms, ML_MAX_TERMS);
    for (ml_term *term = query.terms; term < query.terms + query.term_count; term++) {
        term->field = take_u32(in);
        term->range = ml_read_byte(in);
        term->equals = take_kept_value(txn, in);
        term->min = take_double(in);
        term->max = take_double(in);
    }
    query.near = ml_read_byte(in);
    query.centre.x = take_double(in);
    query.centre.y = take_double(in);
    query.radius = take_double(in);
    query.time = (ml_time)ml_read_varint(in);
    query.order = (ml_order)ml_read_byte(in);
    query.order_field = take_u32(in);
    query.after = ml_read_varint(in);
    query.limit = ml_read_varint(in);
    return query;
}

static void put_write(const ml_txn *txn, const ml_write *write, ml_buffer *out) {
    ml_buffer_varint(out, write->id);
    ml_buffer_varint(out, write->slot);
    put_value(out, write->value);
    ml_buffer_byte(out, write->addition != 0);
    if (!write->addition) return;
    const ml_addition *addition = &txn->additions.items[write->addition - 1];
    put_double(out, addition->amount);
    put_double(out, addition->min);
    put_double(out, addition->max);
}

static void take_write(ml_txn *txn, ml_reader *in) {
    ml_write write = {.id = ml_read_varint(in)};
    write.slot = take_u32(in);
    write.value = take_value(in);
    if (ml_read_byte(in)) {
        ml_addition addition = {.amount = take_double(in)};
        addition.min = take_double(in);
        addition.max = take_double(in);
        ML_PUSH(txn->additions, addition);
        write.addition = (uint32_t)txn->additions.count;
    }
    ML_PUSH(txn->writes, write);
}

static void put_asked(const ml_txn *txn, const ml_asked *asked, ml_buffer *out) {
    put_query(out, &asked->query);
    ml_buffer_varint(out, asked->work);
    ml_buffer_varint(out, asked->hit_count);
    for (size_t i = asked->first_hit; i < asked->first_hit + asked->hit_count; i++) {
        put_double(out, txn->answers.items[i].rank);
        ml_buffer_varint(out, txn->answers.items[i].id);
    }
}

static void take_asked(ml_txn *txn, ml_reader *in) {
    ml_asked asked = {.query = take_query(txn, in), .first_hit = txn->answers.count};
    asked.work = ml_read_varint(in);
    for (uint64_t left = ml_read_varint(in); left && !in->failed; left--, asked.hit_count++) {
        ml_hit hit = {.rank = take_double(in)};
        hit.id = ml_read_varint(in);
        ML_PUSH(txn->answers, hit);
    }
    ML_PUSH(txn->asked, asked);
}

void ml_txn_export(const ml_txn *txn, const ml_run *run, ml_buffer *out) {
    ml_buffer_byte(out, run->unverifiable);
    if (run->unverifiable) return;
    ml_buffer_varint(out, run->end_read - run->first_read);
    for (size_t i = run->first_read; i < run->end_read; i++) {
        ml_buffer_varint(out, txn->reads.items[i].id);
        ml_buffer_varint(out, txn->reads.items[i].slot);
        put_value(out, txn->reads.items[i].value);
    }
    ml_buffer_varint(out, run->end_write - run->first_write);
    for (size_t i = run->first_write; i < run->end_write; i++)
        put_write(txn, &txn->writes.items[i], out);
    ml_buffer_varint(out, run->end_query - run->first_query);
    for (size_t i = run->first_query; i < run->end_query; i++)
        put_asked(txn, &txn->asked.items[i], out);
}

ml_run ml_txn_import(ml_txn *txn, ml_reader *in) {
    if (ml_read_byte(in)) return (ml_run){.unverifiable = true};
    ml_txn_begin(txn, (ml_id_range){0}, true);
    for (uint64_t left = ml_read_varint(in); left && !in->failed; left--) {
        ml_read read = {.id = ml_read_varint(in)};
        read.slot = take_u32(in);
        read.value = take_kept_value(txn, in);
        ML_PUSH(txn->reads, read);
    }
    for (uint64_t left = ml_read_varint(in); left && !in->failed; left--) take_write(txn, in);
    for (uint64_t left = ml_read_varint(in); left && !in->failed; left--) take_asked(txn, in);
    if (in->failed) ml_txn_distrust(txn);
    return ml_txn_end(txn, true);
}
