#include "world/receipts.h"

#define MOST_NUMBER 0x1p53

/** A field of a receipt: the bytes of a string or a table, or else `value`. */
typedef struct {
    ml_value value;
    ml_slice bytes;
} field_value;

static field_value field_of(const ml_kind *kind, const ml_receipt *receipt, uint32_t field) {
    const int16_t *roles = kind->roles;
    int number = (int)field;
    if (number == roles[ML_RECEIPT_KEY]) return (field_value){.bytes = receipt->key};
    if (number == roles[ML_RECEIPT_REPLY]) return (field_value){.bytes = receipt->reply};
    return (field_value){.value = number == roles[ML_RECEIPT_NEXT] ? ml_from_ref(receipt->next)
                                  : number == roles[ML_RECEIPT_TIME]
                                      ? ml_from_number((double)receipt->time)
                                  : number == roles[ML_RECEIPT_LARGE_BYTES]
                                      ? ml_from_number((double)receipt->large_bytes)
                                      : kind->fields[field].zero};
}

static uint64_t hash_of_fields(const ml_kind *kind, const ml_receipt *receipt) {
    uint64_t sum = 0;
    for (uint32_t i = ML_BUILTIN_FIELDS; i < kind->field_count; i++) {
        field_value each = field_of(kind, receipt, i);
        sum += each.bytes.size ? ml_salted_hash(&kind->fields[i], receipt->id,
                                                ml_hash_bytes(each.bytes.data, each.bytes.size))
                               : ml_field_hash(&kind->fields[i], receipt->id, each.value);
    }
    return sum;
}

static uint64_t hash_of_receipt(const ml_kind *kind, const ml_receipt *receipt) {
    return ml_mix(receipt->id ^ kind->salt) + hash_of_fields(kind, receipt);
}

static void log_fields(ml_buffer *log, const ml_kind *kind, const ml_receipt *receipt) {
    for (uint32_t i = ML_BUILTIN_FIELDS; i < kind->field_count; i++) {
        field_value each = field_of(kind, receipt, i);
        if (each.bytes.size)
            ml_log_set_encoded(log, receipt->id, i, each.bytes);
        else if (each.value != kind->fields[i].zero)
            ml_log_set(log, receipt->id, i, each.value);
    }
}

static uint32_t kind_number(const ml_world *world) {
    return (uint32_t)(world->receipts - world->kinds);
}

/* Packing */

static void forget_entity(ml_world *world, ml_record record) {
    uint64_t hash = world->hash;
    ml_buffer *log = world->log;
    world->log = NULL;
    ml_world_remove(world, record);
    world->log = log;
    world->hash = hash;
}

static uint64_t whole_number(ml_value value) {
    double number = ml_is_number(value) ? ml_to_number(value) : 0;
    return number > 0 && number < MOST_NUMBER ? (uint64_t)number : 0;
}

/* False if the packed form would lose something. */
static bool read_entity(ml_record record, ml_receipt *receipt) {
    const ml_kind *kind = record.kind;
    *receipt = (ml_receipt){ml_record_id(record),
                            ml_to_ref(ml_role_get(record, ML_RECEIPT_NEXT)),
                            (ml_time)whole_number(ml_role_get(record, ML_RECEIPT_TIME)),
                            whole_number(ml_role_get(record, ML_RECEIPT_LARGE_BYTES)),
                            ml_value_bytes(ml_role_get(record, ML_RECEIPT_KEY)),
                            ml_value_bytes(ml_role_get(record, ML_RECEIPT_REPLY))};
    for (uint32_t i = 0; i < kind->field_count; i++) {
        field_value each = field_of(kind, receipt, i);
        ml_value value = ml_record_get(record, i);
        if (each.bytes.size ? value == kind->fields[i].zero : value != each.value) return false;
    }
    return receipt->key.size && receipt->reply.size;
}

void ml_world_pack_receipts(ml_world *world) {
    ml_kind *kind = world->receipts;
    for (ml_id after = 0; kind && kind->by_id.count;) {
        ml_cursor cursor = ml_ordered_seek(&kind->by_id, 0, after + 1);
        const ml_entry *entry = ml_cursor_next(&cursor);
        if (!entry) return;
        ml_record record = ml_world_find(world, after = entry->id);
        ml_receipt receipt;
        if (read_entity(record, &receipt) &&
            ml_receipt_table_add(&world->packed_receipts, &receipt))
            forget_entity(world, record);
    }
}

void ml_world_unpack_receipts(ml_world *world) {
    uint64_t hash = world->hash;
    ml_buffer *log = world->log;
    world->log = NULL;
    ML_SCOPED_BUFFER(scratch);
    for (ml_receipt each = {0};
         (each = ml_receipt_table_after(&world->packed_receipts, each.id, &scratch)).id;) {
        if (ml_world_find(world, each.id).kind) continue; /* a damaged store used the id twice */
        ml_record record = ml_world_spawn(world, each.id, kind_number(world));
        for (uint32_t i = ML_BUILTIN_FIELDS; i < record.kind->field_count; i++) {
            field_value field = field_of(record.kind, &each, i);
            ml_world_set(world, record, i,
                         field.bytes.size ? ml_value_decode(field.bytes) : field.value);
        }
    }
    ml_receipt_table_free(&world->packed_receipts);
    world->log = log;
    world->hash = hash;
}

/* Changes */

void ml_world_fill_receipt(ml_world *world, const ml_receipt *receipt) {
    forget_entity(world, ml_world_find(world, receipt->id));
    ml_receipt_table_add(&world->packed_receipts, receipt);
    world->hash += hash_of_fields(world->receipts, receipt);
    if (world->log) log_fields(world->log, world->receipts, receipt);
}

static bool read_field(const ml_kind *kind, const ml_change *set, ml_receipt *receipt) {
    if (set->number >= kind->field_count) return false;
    int field = (int)set->number;
    ml_item item = ml_codec_head(set->bytes);
    bool is_count = item.tag == ML_TAG_INT && item.number >= 0 && item.number < MOST_NUMBER;
    if (field == kind->roles[ML_RECEIPT_KEY] && item.tag == ML_TAG_STRING && item.bytes.size)
        receipt->key = set->bytes;
    else if (field == kind->roles[ML_RECEIPT_REPLY] && item.tag == ML_TAG_MAP)
        receipt->reply = set->bytes;
    else if (field == kind->roles[ML_RECEIPT_NEXT] && item.tag == ML_TAG_REF)
        receipt->next = (ml_id)item.number;
    else if (field == kind->roles[ML_RECEIPT_TIME] && is_count)
        receipt->time = (ml_time)item.number;
    else if (field == kind->roles[ML_RECEIPT_LARGE_BYTES] && is_count)
        receipt->large_bytes = (uint64_t)item.number;
    else
        return false;
    return true;
}

bool ml_world_apply_receipt(ml_world *world, const ml_change *spawn, ml_reader *rest) {
    const ml_kind *kind = world->receipts;
    if (spawn->type != ML_CHANGE_SPAWN || !kind || spawn->number != kind_number(world) ||
        world->role == ML_WORLD_PUBLIC || !spawn->id || spawn->id > ML_MAX_ID ||
        ml_world_find(world, spawn->id).kind)
        return false;
    ml_receipt receipt = {.id = spawn->id};
    ml_reader after = *rest;
    for (ml_reader in = after;; after = in) {
        ml_change set;
        if (!ml_change_next(&in, &set)) return false; /* more fields may follow */
        if (set.type != ML_CHANGE_SET || set.id != receipt.id) break;
        if (!read_field(kind, &set, &receipt)) return false;
    }
    if (!receipt.key.size || !receipt.reply.size ||
        !ml_receipt_table_add(&world->packed_receipts, &receipt))
        return false;
    world->hash += hash_of_receipt(kind, &receipt);
    if (world->log) ml_log_receipt(world->log, world, &receipt);
    *rest = after;
    return true;
}

bool ml_world_link_receipt(ml_world *world, ml_id id, ml_id next) {
    ml_id old = next;
    if (!ml_receipt_table_link(&world->packed_receipts, id, &old)) return false;
    uint32_t number = (uint32_t)world->receipts->roles[ML_RECEIPT_NEXT];
    const ml_field *field = &world->receipts->fields[number];
    world->hash +=
        ml_field_hash(field, id, ml_from_ref(next)) - ml_field_hash(field, id, ml_from_ref(old));
    if (world->log) ml_log_set(world->log, id, number, ml_from_ref(next));
    return true;
}

void ml_world_remove_receipt(ml_world *world, const ml_receipt *receipt) {
    world->hash -= hash_of_receipt(world->receipts, receipt);
    if (world->log) ml_log_remove(world->log, receipt->id);
    ml_receipt_table_remove(&world->packed_receipts, receipt);
}

void ml_log_receipt(ml_buffer *log, const ml_world *world, const ml_receipt *receipt) {
    ml_log_spawn(log, receipt->id, kind_number(world));
    log_fields(log, world->receipts, receipt);
}
