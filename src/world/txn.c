#include "world/place.h"
#include "world/txn_state.h"

/* Past this, checking a run would cost about as much as running it again. */
enum { MOST_READS = 1 << 15 };

ml_txn *ml_txn_new(ml_world *world) {
    ml_txn *txn = ML_NEW(ml_txn);
    txn->world = world;
    return txn;
}

static void drop_deltas(ml_txn *txn) {
    while (txn->deltas.count) {
        ml_index_delta *delta = &txn->deltas.items[--txn->deltas.count];
        ml_tree_free(&delta->added);
        ml_tree_free(&delta->removed);
        ml_idmap_free(&delta->places);
        free(delta->tuples.items);
    }
}

void ml_txn_free(ml_txn *txn) {
    if (!txn) return;
    ml_txn_reset(txn);
    drop_deltas(txn);
    void *arrays[] = {
        txn->reads.items,      txn->writes.items,  txn->additions.items, txn->queries.items,
        txn->query_hits.items, txn->garbage.items, txn->touched.items,   txn->chain_nodes.items,
        txn->moved.items,      txn->hits.items,    txn->shared.slots,    txn->own.slots,
        txn->chains.slots,     txn->taken.slots,   txn->terrain.slots,   txn->appends.items};
    for (size_t i = 0; i < ML_COUNT(arrays); i++) free(arrays[i]);
    free(txn->hits.tuples.items);
    free(txn->deltas.items);
    free(txn);
}

void ml_txn_reset(ml_txn *txn) {
    for (size_t i = 0; i < txn->writes.count; i++) ml_value_free(txn->writes.items[i].value);
    for (size_t i = 0; i < txn->garbage.count; i++) ml_value_free(txn->garbage.items[i]);
    while (txn->appends.count) ml_buffer_free(&txn->appends.items[--txn->appends.count].added);
    txn->reads.count = txn->writes.count = txn->additions.count = txn->garbage.count = 0;
    txn->queries.count = txn->query_hits.count = 0;
    ml_txn_unshare(txn);
}

void ml_txn_begin(ml_txn *txn, ml_id_range ids, bool speculative) {
    txn->run = (ml_run){.first_read = txn->reads.count,
                        .first_write = txn->writes.count,
                        .first_query = txn->queries.count};
    txn->speculative = speculative;
    txn->ids = ids;
    txn->next_id = ML_MAX(txn->world->next_id, ids.spare);
    txn->indexed_writes = txn->writes.count;
    txn->touched.count = txn->chain_nodes.count = txn->moved.count = 0;
    drop_deltas(txn);
    ml_idmap_clear(&txn->own);
    ml_idmap_clear(&txn->chains);
    ml_idmap_clear(&txn->taken);
    ml_idmap_clear(&txn->terrain);
    txn->read_no_terrain = false;
    for (size_t i = 0; i < ML_COUNT(txn->cache); i++) txn->cache[i].id = txn->cache[i].written = 0;
}

void ml_txn_mark_unverifiable(ml_txn *txn) { txn->run.unverifiable = true; }

void ml_txn_note_read(ml_txn *txn, ml_id id, uint32_t slot, ml_value value) {
    if (!txn->speculative) return;
    size_t count = txn->reads.count - txn->run.first_read;
    for (size_t back = 1; back <= ML_MIN(count, 4); back++) { /* loops read the same few again */
        const ml_read *earlier = &txn->reads.items[txn->reads.count - back];
        if (earlier->id == id && earlier->slot == slot && earlier->value == value) return;
    }
    if (count < MOST_READS)
        ML_PUSH(txn->reads, (ml_read){id, value, slot});
    else
        ml_txn_mark_unverifiable(txn);
}

/* The run has now seen the sum, so it depends on what was added to. */
static void depend_on_base(ml_txn *txn, ml_write *write) {
    ml_appends *appends = ml_write_appends(txn, write);
    if (appends) {
        if (appends->blind) ml_txn_note_read(txn, write->id, write->slot, appends->base);
        appends->blind = false;
        return;
    }
    ml_txn_note_read(txn, write->id, write->slot, txn->additions.items[write->addition - 1].base);
    write->addition = 0;
}

/* Turns a write that adds or appends into a plain one. */
static __attribute__((noinline)) void settle(ml_txn *txn, ml_write *write) {
    depend_on_base(txn, write);
    const ml_appends *appends = ml_write_appends(txn, write);
    if (appends) write->value = ml_appends_apply(appends, appends->base);
    write->addition = 0;
}

ml_run ml_txn_end(ml_txn *txn, bool keep) {
    /* A failed run depends on what it added to: a sum out of range would fail it another way. */
    for (size_t i = txn->run.first_write; !keep && i < txn->writes.count; i++)
        if (txn->writes.items[i].addition) depend_on_base(txn, &txn->writes.items[i]);
    txn->run.end_read = txn->reads.count;
    txn->run.end_write = keep ? txn->writes.count : txn->run.first_write;
    txn->run.end_query = txn->queries.count;
    return txn->run;
}

static size_t line_of(ml_id id) { return id * ML_GOLDEN >> 60; }
static uint64_t slot_bit(uint32_t slot) { return UINT64_C(1) << slot % 64; }

static inline ml_write *own_write(const ml_txn *txn, ml_id id, uint32_t slot) {
    if (!(txn->cache[line_of(id)].written & slot_bit(slot))) return NULL;
    const uint64_t *index = ml_idmap_find(&txn->own, ml_slot_key(id, slot));
    return index ? &txn->writes.items[*index] : NULL;
}

static ml_cached_entity *cache(ml_txn *txn, ml_cached_entity entity) {
    ml_cached_entity *line = &txn->cache[line_of(entity.id)];
    entity.written = line->written;
    *line = entity;
    return line;
}

static int to_kind(ml_value value) { return value == ML_NIL ? ML_NO_KIND : (int)value; }

static ml_value stored_kind(const ml_world *world, ml_record record) {
    return record.kind ? (ml_value)(record.kind - world->kinds) : ML_NIL;
}

int ml_txn_stored_kind(ml_txn *txn, ml_id id) {
    ml_value kind = stored_kind(txn->world, ml_world_find(txn->world, id));
    ml_txn_note_read(txn, id, ML_SLOT_KIND, kind);
    return to_kind(kind);
}

ml_value ml_txn_stored_value(ml_txn *txn, ml_id id, uint32_t field) {
    ml_value value = ml_record_get(ml_world_find(txn->world, id), field);
    ml_txn_note_read(txn, id, field, value);
    return value;
}

static __attribute__((noinline)) ml_cached_entity *load(ml_txn *txn, ml_id id) {
    const ml_write *own = own_write(txn, id, ML_SLOT_KIND);
    if (own) return cache(txn, (ml_cached_entity){id, to_kind(own->value), .spawned = true});
    ml_record record = ml_world_find(txn->world, id);
    const uint64_t *shared = ml_idmap_find(&txn->shared, ml_slot_key(id, ML_SLOT_KIND));
    ml_value kind = shared ? *shared : stored_kind(txn->world, record);
    ml_txn_note_read(txn, id, ML_SLOT_KIND, kind);
    return cache(txn, (ml_cached_entity){id, to_kind(kind), .record = record});
}

static inline ml_cached_entity *look_up(ml_txn *txn, ml_id id) {
    ml_cached_entity *known = &txn->cache[line_of(id)];
    return known->id == id ? known : load(txn, id);
}

int ml_txn_kind(ml_txn *txn, ml_id id) {
    return id && id <= ML_MAX_ID ? look_up(txn, id)->kind : ML_NO_KIND;
}

static void prefetch_row(ml_record record) {
    enum { MOST_FIELDS = 64 };
    uint32_t count = record.kind ? ML_MIN(record.kind->field_count, MOST_FIELDS) : 0;
    for (uint32_t field = 0; field < count; field++) ml_record_prefetch(record, field);
}

void ml_txn_prefetch(ml_txn *txn, ml_id id) { prefetch_row(look_up(txn, id)->record); }

bool ml_txn_spawned(const ml_txn *txn, ml_id id) {
    const ml_write *own = own_write(txn, id, ML_SLOT_KIND);
    return own && own->value != ML_NIL;
}

/* The value before this run. */
static inline ml_value base_value(const ml_txn *txn, const ml_cached_entity *known,
                                  uint32_t field) {
    const uint64_t *shared =
        known->spawned ? NULL : ml_idmap_find(&txn->shared, ml_slot_key(known->id, field));
    if (shared) return *shared;
    if (known->record.kind) return ml_record_get(known->record, field);
    return txn->world->kinds[known->kind].fields[field].zero;
}

ml_value ml_txn_get(ml_txn *txn, ml_id id, uint32_t field) {
    ml_write *own = own_write(txn, id, field);
    if (own) {
        if (own->addition) settle(txn, own);
        return own->value;
    }
    ml_cached_entity *known = look_up(txn, id);
    ml_value value = base_value(txn, known, field);
    uint64_t bit = field < 64 ? slot_bit(field) : 0;
    if (!txn->speculative || known->spawned || known->read & bit) return value;
    known->read |= bit;
    ml_txn_note_read(txn, id, field, value);
    return value;
}

static ml_write *append(ml_txn *txn, ml_id id, uint32_t slot, ml_value value) {
    txn->cache[line_of(id)].written |= slot_bit(slot);
    *ml_idmap_put(&txn->own, ml_slot_key(id, slot)) = txn->writes.count;
    ML_PUSH(txn->writes, (ml_write){id, value, slot, 0});
    return &txn->writes.items[txn->writes.count - 1];
}

void ml_txn_keep(ml_txn *txn, ml_value value) {
    if (ml_is_blob(value)) ML_PUSH(txn->garbage, value);
}

/* A write that is already indexed for queries is appended again, so that they see it. */
static inline void put(ml_txn *txn, ml_write *own, ml_id id, uint32_t field, ml_value value) {
    if (!own || (size_t)(own - txn->writes.items) < txn->indexed_writes) {
        append(txn, id, field, value);
        return;
    }
    ml_txn_keep(txn, own->value);
    own->value = value;
}

void ml_txn_set(ml_txn *txn, ml_id id, uint32_t field, ml_value value) {
    const ml_cached_entity *known = &txn->cache[line_of(id)];
    if (known->id == id && known->record.kind) ml_record_prefetch(known->record, field);
    ml_write *own = own_write(txn, id, field);
    if (own && own->addition) settle(txn, own);
    put(txn, own, id, field, value);
}

static bool sum_fits(ml_value base, const ml_addition *addition) {
    double sum = ml_to_number(base) + addition->amount;
    return ml_is_number(base) && sum >= addition->min && sum <= addition->max;
}

bool ml_txn_add(ml_txn *txn, ml_id id, uint32_t field, double amount, double min, double max) {
    const ml_cached_entity *known = look_up(txn, id);
    ml_write *own = own_write(txn, id, field);
    uint32_t earlier = own ? own->addition : 0,
             count = earlier ? txn->additions.items[earlier - 1].count + 1 : 1;
    ml_addition addition = {base_value(txn, known, field), amount, min, max, earlier, count};
    ml_value before = own ? own->value : addition.base;
    bool blind = txn->speculative && !known->spawned && (!own || earlier) &&
                 count <= ML_MOST_ADDITIONS && sum_fits(before, &addition);
    if (!blind && !sum_fits(ml_txn_get(txn, id, field), &addition)) return false;
    put(txn, own, id, field, ml_from_number(ml_to_number(before) + amount));
    if (blind) {
        ML_PUSH(txn->additions, addition);
        own_write(txn, id, field)->addition = (uint32_t)txn->additions.count;
    }
    return true;
}

/* Adds one at a time, so that it rounds as the run would. Nil if a sum is out of range. */
static ml_value redo_additions(const ml_txn *txn, uint32_t last, ml_value base) {
    const ml_addition *addition = &txn->additions.items[last - 1];
    if (addition->earlier) base = redo_additions(txn, addition->earlier, base);
    return sum_fits(base, addition) ? ml_from_number(ml_to_number(base) + addition->amount)
                                    : ML_NIL;
}

bool ml_txn_append(ml_txn *txn, ml_id id, uint32_t field, ml_slice item, size_t keep_last) {
    ml_write *own = own_write(txn, id, field);
    if (!ml_write_appends(txn, own)) {
        const ml_cached_entity *known = look_up(txn, id);
        ML_PUSH(txn->appends,
                ml_appends_begin(own ? own->value : base_value(txn, known, field), keep_last));
        txn->appends.items[txn->appends.count - 1].blind =
            txn->speculative && !own && !known->spawned;
        own = append(txn, id, field, ML_APPENDED);
        own->addition = (uint32_t)txn->appends.count;
    }
    ml_appends *appends = ml_write_appends(txn, own);
    bool added = ml_appends_add(appends, item);
    if (!added || !ml_appends_fit(appends, appends->base)) depend_on_base(txn, own);
    return added;
}

void ml_txn_list(ml_txn *txn, ml_id id, uint32_t field, ml_items parts[2]) {
    ml_write *own = own_write(txn, id, field);
    const ml_appends *appends = ml_write_appends(txn, own);
    if (appends) depend_on_base(txn, own);
    parts[0] = appends ? appends->kept : ml_items_of(ml_txn_get(txn, id, field));
    parts[1] = appends ? ml_appends_items(appends) : (ml_items){0};
}

ml_id ml_txn_spawn(ml_txn *txn, uint32_t kind) {
    ml_id id = txn->ids.first;
    if (txn->ids.count) {
        txn->ids.count--;
        txn->ids.first += txn->ids.stride;
    } else {
        id = txn->next_id++;
        ml_txn_mark_unverifiable(txn);
    }
    if (id > ML_MAX_ID) return 0;
    append(txn, id, ML_SLOT_KIND, kind);
    cache(txn, (ml_cached_entity){id, (int)kind, .spawned = true});
    return id;
}

void ml_txn_remove(ml_txn *txn, ml_id id) {
    append(txn, id, ML_SLOT_KIND, ML_NIL);
    cache(txn, (ml_cached_entity){id, .kind = ML_NO_KIND});
}

ml_value ml_txn_role(ml_txn *txn, ml_id id, ml_field_role role) {
    int kind = ml_txn_kind(txn, id),
        field = kind == ML_NO_KIND ? ML_NO_FIELD : txn->world->kinds[kind].roles[role];
    return field == ML_NO_FIELD ? ML_NIL : ml_txn_get(txn, id, (uint32_t)field);
}

ml_id ml_txn_instance(ml_txn *txn, ml_id id) {
    return txn->world->instances ? ml_to_ref(ml_txn_role(txn, id, ML_ROLE_INSTANCE)) : 0;
}

ml_geometry ml_txn_geometry(ml_txn *txn, ml_id instance) {
    if (!instance) return txn->world->geometry;
    return ml_geometry_of(ml_txn_role(txn, instance, ML_INSTANCE_SHAPE),
                          ml_txn_role(txn, instance, ML_INSTANCE_STAGGER));
}

bool ml_txn_position(ml_txn *txn, ml_id id, ml_time time, ml_position *at) {
    const ml_plan *plan = ml_to_plan(ml_txn_get(txn, id, ML_FIELD_PLAN));
    if (plan) {
        *at = ml_plan_position(plan, ml_txn_geometry(txn, ml_txn_instance(txn, id)).layout, time);
        return true;
    }
    ml_value x = ml_txn_get(txn, id, ML_FIELD_X), y = ml_txn_get(txn, id, ML_FIELD_Y);
    *at = (ml_position){ml_to_number(x), ml_to_number(y)};
    return ml_is_number(x) && ml_is_number(y);
}

void ml_txn_mark_dirty(ml_txn *txn, ml_id id) { append(txn, id, ML_SLOT_DIRTY, ML_NIL); }

size_t ml_txn_bytes(const ml_txn *txn, const ml_run *run) {
    enum { BYTES_A_CHANGE = 10 };
    size_t bytes = BYTES_A_CHANGE * (run->end_write - run->first_write);
    for (size_t i = run->first_write; i < run->end_write; i++) {
        const ml_write *write = &txn->writes.items[i];
        const ml_appends *appends = ml_write_appends(txn, write);
        bytes +=
            appends ? appends->added.size + appends->copy_cost : ml_value_bytes(write->value).size;
    }
    return bytes;
}

bool ml_txn_wrote(const ml_txn *txn) { return txn->writes.count > txn->run.first_write; }

void ml_txn_share(ml_txn *txn, const ml_run *run) {
    for (size_t i = run->first_write; i < run->end_write; i++) {
        const ml_write *write = &txn->writes.items[i];
        if (write->value == ML_APPENDED) continue; /* a later run that reads the list is rerun */
        *ml_idmap_put(&txn->shared, ml_slot_key(write->id, write->slot)) = write->value;
    }
}

void ml_txn_unshare(ml_txn *txn) { ml_idmap_clear(&txn->shared); }

static bool read_holds(const ml_world *world, const ml_read *read, ml_record record) {
    if (read->slot == ML_SLOT_KIND) return stored_kind(world, record) == read->value;
    return record.kind && read->slot < record.kind->field_count &&
           ml_value_equal(ml_record_get(record, read->slot), read->value);
}

static bool is_unindexed(const ml_world *world, const ml_read *read) {
    uint64_t kind = read->value >> 16, field = read->value & 0xffff;
    if (kind >= world->kind_count || field >= world->kinds[kind].field_count) return false;
    ml_cursor cursor = ml_ordered_seek(&world->kinds[kind].fields[field].index, read->id, 0);
    const ml_entry *entry = ml_cursor_next(&cursor);
    return !entry || entry->key != read->id;
}

static bool keyed_read_holds(const ml_world *world, const ml_read *read) {
    const ml_places *places = world->places;
    if (read->slot == ML_SLOT_UNINDEXED) return is_unindexed(world, read);
    if (read->slot == ML_SLOT_NO_TERRAIN) return !places->terrain.count;
    const ml_idmap *sites = read->slot == ML_SLOT_TAKEN ? &places->taken : &places->terrain;
    return ml_idmap_get(sites, read->id) == read->value;
}

static bool reads_hold(const ml_txn *txn, const ml_run *run) {
    const ml_world *world = txn->world;
    ml_id id = 0;
    ml_record record = {0};
    for (size_t i = run->first_read; i < run->end_read; i++) {
        const ml_read *read = &txn->reads.items[i];
        if (read->slot >= ML_SLOT_UNINDEXED && read->slot != ML_SLOT_KIND) {
            if (!keyed_read_holds(world, read)) return false;
            continue;
        }
        if (read->id != id) record = ml_world_find(world, id = read->id);
        if (!read_holds(world, read, record)) return false;
    }
    return true;
}

static bool queries_hold(ml_txn *txn, const ml_run *run) {
    for (size_t i = run->first_query; i < run->end_query; i++) {
        const ml_query_read *read = &txn->queries.items[i];
        if (read->stamp && read->stamp == ml_query_stamp(txn->world, &read->query)) continue;
        if (ml_world_query(txn->world, &read->query, &txn->hits) != read->work ||
            txn->hits.count != read->hit_count || txn->hits.total != read->total)
            return false;
        for (size_t hit = 0; hit < read->hit_count; hit++) {
            ml_hit then = txn->query_hits.items[read->first_hit + hit], now = txn->hits.items[hit];
            if (then.id != now.id ||
                (read->query.order == ML_ORDER_NEAREST && then.distance != now.distance))
                return false;
        }
    }
    return true;
}

/* The run may have been on another core, so this one has none of what the commit will touch. */
static void prefetch_writes(const ml_txn *txn, const ml_run *run) {
    ml_id id = 0;
    ml_record record = {0};
    for (size_t i = run->first_write; i < run->end_write; i++) {
        const ml_write *write = &txn->writes.items[i];
        if (write->id != id) record = ml_world_find(txn->world, id = write->id);
        if (record.kind && write->slot < record.kind->field_count)
            ml_record_prefetch(record, write->slot);
        if (ml_is_blob(write->value)) __builtin_prefetch(ml_to_blob(write->value));
    }
}

bool ml_txn_validate(ml_txn *txn, const ml_run *run) {
    if (run->unverifiable) return false;
    prefetch_writes(txn, run);
    if (!reads_hold(txn, run) || !queries_hold(txn, run)) return false;
    if (!txn->additions.count && !txn->appends.count) return true;
    for (size_t i = run->first_write; i < run->end_write; i++) {
        ml_write *write = &txn->writes.items[i];
        const ml_appends *appends = ml_write_appends(txn, write);
        if (appends ? !appends->blind : !write->addition) continue;
        ml_value base = ml_record_get(ml_world_find(txn->world, write->id), write->slot);
        if (appends) {
            if (appends->copy_cost != ml_append_copy_cost(base) || !ml_appends_fit(appends, base))
                return false;
            continue;
        }
        write->value = redo_additions(txn, write->addition, base);
        if (write->value == ML_NIL) return false;
    }
    return true;
}

void ml_txn_commit(ml_txn *txn, const ml_run *run) {
    ml_world *world = txn->world;
    ml_id id = 0;
    ml_record record = {0};
    for (size_t i = run->first_write; i < run->end_write; i++) {
        ml_write *write = &txn->writes.items[i];
        if (write->slot == ML_SLOT_KIND && write->value != ML_NIL) {
            record = ml_world_spawn(world, id = write->id, (uint32_t)write->value);
            world->next_id = ML_MAX(world->next_id, id + 1);
            prefetch_row(record);
            continue;
        }
        if (write->id != id) record = ml_world_find(world, id = write->id);
        if (!record.kind) continue; /* steps of systems are not validated, so it may be gone */
        if (write->slot == ML_SLOT_KIND) {
            prefetch_row(record);
            ml_world_remove(world, record);
            record.kind = NULL;
        } else if (write->slot == ML_SLOT_DIRTY) {
            ML_PUSH(world->places->dirty, id);
        } else {
            const ml_appends *appends = ml_write_appends(txn, write);
            if (appends)
                write->value = ml_appends_apply(appends, ml_record_get(record, write->slot));
            ml_world_set(world, record, write->slot, write->value);
            write->value = ML_NIL;
        }
    }
    ml_world_reindex(world);
}
