/* Queries inside a transaction. The world answers for itself, and that answer is what a commit
 * checks; entities that the run has written are then tested one by one, through ordinary reads. */
#include "world/place.h"
#include "world/txn_state.h"

enum { FEW_TOUCHED = 32 }; /* a count tests so many one by one */

static uint64_t chain_key(int kind, uint32_t field, ml_value value) {
    return ml_hash_pair((uint64_t)kind << 16 | field, ml_value_hash(value)) | 1;
}

static size_t touch(ml_txn *txn, ml_id id) {
    const uint64_t *known = ml_idmap_find(&txn->own, ml_slot_key(id, ML_SLOT_TOUCH));
    if (known) return *known;
    *ml_idmap_put(&txn->own, ml_slot_key(id, ML_SLOT_TOUCH)) = txn->touched.count;
    ML_PUSH(txn->touched, (ml_touch){.id = id, .kind = ml_txn_kind(txn, id)});
    return txn->touched.count - 1;
}

static void index_writes(ml_txn *txn) {
    for (; txn->indexed_writes < txn->writes.count; txn->indexed_writes++) {
        ml_write write = txn->writes.items[txn->indexed_writes];
        size_t index = touch(txn, write.id);
        int kind = txn->touched.items[index].kind;
        if (write.slot == ML_SLOT_KIND ||
            (write.slot >= ML_FIELD_X && write.slot <= ML_FIELD_PLAN) ||
            (kind != ML_NO_KIND &&
             (int)write.slot == txn->world->kinds[kind].roles[ML_ROLE_INSTANCE]))
            ML_PUSH(txn->moved, index);
        if (write.slot == ML_SLOT_KIND || ml_is_number(write.value)) continue;
        uint64_t *head = ml_idmap_put(&txn->chains, chain_key(kind, write.slot, write.value));
        ML_PUSH(txn->chain_nodes, (ml_chain_node){write.id, *head});
        *head = txn->chain_nodes.count;
    }
}

typedef struct {
    ml_txn *txn;
    ml_id id;
} subject;

static ml_value subject_field(void *context, uint32_t field, bool existing) {
    const subject *self = context;
    ml_value value = ml_txn_get(self->txn, self->id, field);
    bool gone =
        existing && ml_is_ref(value) && ml_txn_kind(self->txn, ml_to_ref(value)) == ML_NO_KIND;
    return gone ? ML_NIL : value;
}

void ml_txn_locate(ml_txn *txn, const ml_query *query, ml_id id, uint64_t *tuple) {
    ml_query_locate(txn->world, query, (ml_query_subject){id, subject_field, &(subject){txn, id}},
                    tuple);
}

static bool matches(ml_txn *txn, const ml_query *query, ml_id id, uint64_t *tuple) {
    return ml_txn_kind(txn, id) == (int)query->kind &&
           ml_query_matches(txn->world, query,
                            (ml_query_subject){id, subject_field, &(subject){txn, id}}, tuple);
}

bool ml_txn_matches(ml_txn *txn, const ml_query *query, ml_id id) {
    uint64_t tuple[1 + ML_MAX_KEYS];
    return matches(txn, query, id, tuple);
}

static void consider(ml_txn *txn, const ml_query *query, ml_id id) {
    uint64_t tuple[1 + ML_MAX_KEYS];
    if (matches(txn, query, id, tuple)) ml_query_add(query, &txn->hits, tuple);
}

static ml_value stored_field(void *context, uint32_t field, bool existing) {
    const subject *self = context;
    ml_value value = ml_txn_stored_value(self->txn, self->id, field);
    bool gone = existing && ml_is_ref(value) &&
                ml_txn_stored_kind(self->txn, ml_to_ref(value)) == ML_NO_KIND;
    return gone ? ML_NIL : value;
}

/* Whether the world counted the entity. */
static bool stored_matches(ml_txn *txn, const ml_query *query, ml_id id) {
    uint64_t tuple[1 + ML_MAX_KEYS];
    return ml_txn_stored_kind(txn, id) == (int)query->kind &&
           ml_query_matches(txn->world, query,
                            (ml_query_subject){id, stored_field, &(subject){txn, id}}, tuple);
}

/* Whether every entity that only this run's writes make a match is in one of the terms' chains.
 * That keeps a big transaction from testing all that it wrote, for every query. */
static bool chains_suffice(const ml_txn *txn, const ml_query *query) {
    bool needs_a_write = false;
    for (uint32_t i = 0; i < query->term_count; i++) {
        const ml_term *term = &query->terms[i];
        const ml_field *field = &txn->world->kinds[query->kind].fields[term->field];
        if (term->type != ML_TERM_EQUALS || ml_is_number(term->value) ||
            (ml_term_takes_gone(query, term) && field->may_dangle))
            return false;
        needs_a_write |= !ml_value_equal(term->value, field->zero);
    }
    return needs_a_write && !query->near && query->order == ML_ORDER_ID;
}

static size_t consider_written(ml_txn *txn, const ml_query *query) {
    if (!chains_suffice(txn, query)) {
        for (size_t i = 0; i < txn->touched.count; i++)
            if (txn->touched.items[i].kind == (int)query->kind)
                consider(txn, query, txn->touched.items[i].id);
        return txn->touched.count / 4;
    }
    size_t work = 0;
    for (uint32_t i = 0; i < query->term_count; i++) {
        const ml_term *term = &query->terms[i];
        const uint64_t *head =
            ml_idmap_find(&txn->chains, chain_key((int)query->kind, term->field, term->value));
        for (size_t link = head ? *head : 0; link;
             link = txn->chain_nodes.items[link - 1].next, work++)
            consider(txn, query, txn->chain_nodes.items[link - 1].id);
    }
    return work;
}

static void drop_repeats(ml_hits *hits) {
    size_t kept = 0;
    for (size_t i = 0; i < hits->count; i++)
        if (!kept || hits->items[kept - 1].id != hits->items[i].id)
            hits->items[kept++] = hits->items[i];
    hits->count = kept;
}

static size_t query_world(ml_txn *txn, const ml_query *query) {
    size_t work = ml_world_query(txn->world, query, &txn->hits);
    if (!txn->speculative) return work;
    ML_PUSH(txn->queries,
            (ml_query_read){*query, txn->query_hits.count, txn->hits.count, txn->hits.total, work,
                            ml_query_stamp(txn->world, query)});
    for (size_t i = 0; i < txn->hits.count; i++) ML_PUSH(txn->query_hits, txn->hits.items[i]);
    return work;
}

/* A ref to what the run has removed is nil, so whoever holds one is as good as written. Each field
 * is searched once for each such entity. */
static size_t touch_holders(ml_txn *txn, const ml_query *query) {
    uint32_t fields[ML_MAX_COLUMNS], count = ml_query_dangling(txn->world, query, fields);
    size_t work = 0;
    for (size_t i = 0; count && i < txn->touched.count; i++) {
        ml_id id = txn->touched.items[i].id;
        if (ml_txn_kind(txn, id) != ML_NO_KIND) continue;
        for (uint32_t j = 0; j < count; j++) {
            uint64_t key = chain_key(ML_MAX_KINDS + (int)query->kind, fields[j], ml_from_ref(id));
            if ((*ml_idmap_put(&txn->chains, key))++) continue;
            ml_query holders = {.kind = query->kind,
                                .term_count = 1,
                                .terms = {{.field = fields[j], .value = ml_from_ref(id)}},
                                .limit = SIZE_MAX};
            work += query_world(txn, &holders);
            for (size_t hit = 0; hit < txn->hits.count; hit++) touch(txn, txn->hits.items[hit].id);
        }
    }
    return work;
}

static bool may_be_of_kind(const ml_query *query, ml_touch touched) {
    return touched.kind == (int)query->kind || touched.kind == ML_NO_KIND;
}

/* How many of the world's hits the run's writes may displace. A hit in an order of fields is costly
 * enough to be worth counting them. */
static size_t most_displaced(const ml_txn *txn, const ml_query *query) {
    if (query->order != ML_ORDER_FIELDS || query->of_first_release) return txn->touched.count;
    size_t count = 0;
    for (const ml_touch *touched = txn->touched.items;
         touched < txn->touched.items + txn->touched.count; touched++)
        count += may_be_of_kind(query, *touched) && !ml_txn_spawned(txn, touched->id);
    return count;
}

static size_t list_matches(ml_txn *txn, const ml_query *query) {
    if (!txn->touched.count) return query_world(txn, query);
    ml_query wider = *query;
    if (wider.limit != SIZE_MAX) wider.limit += most_displaced(txn, query);
    size_t work = query_world(txn, &wider), found = txn->hits.count;
    txn->hits.count = txn->hits.tuples.count = 0;
    for (size_t i = 0; i < found; i++) {
        ml_hit hit = txn->hits.items[i];
        /* The world's answer does not hold the fields that it is sorted by. */
        if (query->order == ML_ORDER_FIELDS ||
            ml_idmap_find(&txn->own, ml_slot_key(hit.id, ML_SLOT_TOUCH)))
            consider(txn, query, hit.id);
        else
            txn->hits.items[txn->hits.count++] = hit;
    }
    work += consider_written(txn, query);
    ml_query_sort(query, &txn->hits, SIZE_MAX);
    drop_repeats(&txn->hits);
    txn->hits.count = ML_MIN(txn->hits.count, query->limit);
    return work;
}

static size_t count_by_listing(ml_txn *txn, ml_query query) {
    query.counts = false;
    size_t work = list_matches(txn, &query);
    txn->hits.total = txn->hits.count;
    txn->hits.count = 0;
    return work;
}

static size_t count_matches(ml_txn *txn, const ml_query *query) {
    size_t work = 0;
    if (txn->touched.count > FEW_TOUCHED) {
        ptrdiff_t change;
        if (ml_txn_count_change(txn, query, &change, &work)) {
            work += query_world(txn, query);
            txn->hits.total += (size_t)change;
            return work;
        }
        if (chains_suffice(txn, query) && !query->before[0]) return count_by_listing(txn, *query);
    }
    work = query_world(txn, query);
    for (size_t i = 0; i < txn->touched.count; i++) {
        ml_id id = txn->touched.items[i].id;
        if (!may_be_of_kind(query, txn->touched.items[i])) continue;
        consider(txn, query, id);
        if (ml_txn_spawned(txn, id)) continue;
        txn->hits.total -= stored_matches(txn, query, id);
        work += 2;
    }
    return work + txn->touched.count / 4;
}

const ml_hits *ml_txn_query(ml_txn *txn, const ml_query *query, size_t *work) {
    index_writes(txn);
    txn->hits.built_index = false;
    *work = txn->touched.count ? touch_holders(txn, query) : 0;
    *work += query->counts ? count_matches(txn, query) : list_matches(txn, query);
    return &txn->hits;
}

static bool holds(ml_txn *txn, ml_id id, uint32_t kind, uint32_t field, ml_value value) {
    return ml_txn_kind(txn, id) == (int)kind && ml_value_equal(ml_txn_get(txn, id, field), value);
}

ml_id ml_txn_lookup(ml_txn *txn, uint32_t kind, uint32_t field, ml_value text) {
    index_writes(txn);
    for (size_t link = ml_idmap_get(&txn->chains, chain_key((int)kind, field, text)); link;
         link = txn->chain_nodes.items[link - 1].next) {
        ml_id id = txn->chain_nodes.items[link - 1].id;
        if (holds(txn, id, kind, field, text)) return id;
    }
    uint64_t key = ml_value_key(text);
    ml_cursor cursor = ml_ordered_seek(&txn->world->kinds[kind].fields[field].index, key, 0);
    for (const ml_entry *entry; (entry = ml_cursor_next(&cursor)) && entry->key == key;)
        if (holds(txn, entry->id, kind, field, text)) return entry->id;
    /* If the index has the key after all, this read fails and the run is made again in its turn. */
    ml_txn_note_read(txn, key, ML_SLOT_UNINDEXED, (ml_value)kind << 16 | field);
    return 0;
}

/* Where the world counts the entity, as a recorded read. */
static void discount_stored(ml_txn *txn, ml_id id) {
    ml_record record = ml_world_find(txn->world, id);
    if (!record.kind) {
        ml_txn_note_read(txn, id, ML_SLOT_KIND, ML_NIL);
        return;
    }
    for (uint32_t field = ML_FIELD_X; field <= ML_FIELD_PLAN; field++)
        ml_txn_note_read(txn, id, field, ml_record_get(record, field));
    ml_site site = {.instance = ml_record_instance(record)};
    int field = record.kind->roles[ML_ROLE_INSTANCE];
    if (field != ML_NO_FIELD)
        ml_txn_note_read(txn, id, (uint32_t)field, ml_from_ref(site.instance));
    if (record.kind != txn->world->terrain && ml_record_standing(txn->world, record, &site.tile))
        ml_footprint_count(&txn->taken, ml_world_geometry(txn->world, site.instance).layout, site,
                           record.kind->radius, -1);
}

static void recount(ml_txn *txn, ml_touch *touched) {
    const ml_world *world = txn->world;
    const ml_kind *kind = touched->kind == ML_NO_KIND ? NULL : &world->kinds[touched->kind];
    int32_t radius = kind ? kind->radius : 0;
    if (!touched->discounted) discount_stored(txn, touched->id);
    if (touched->counted)
        ml_footprint_count(&txn->taken, touched->layout, touched->site, radius, -1);
    ml_position at;
    touched->discounted = true;
    touched->counted = kind != world->terrain && ml_txn_kind(txn, touched->id) != ML_NO_KIND &&
                       ml_txn_get(txn, touched->id, ML_FIELD_PLAN) == ML_NIL &&
                       ml_txn_position(txn, touched->id, 0, &at);
    if (!touched->counted) return;
    touched->site = (ml_site){ml_txn_instance(txn, touched->id), ml_position_tile(at)};
    touched->layout = ml_txn_geometry(txn, touched->site.instance).layout;
    ml_footprint_count(&txn->taken, touched->layout, touched->site, radius, 1);
}

uint64_t ml_txn_occupants(ml_txn *txn, ml_site site) {
    index_writes(txn);
    while (txn->moved.count)
        recount(txn, &txn->touched.items[txn->moved.items[--txn->moved.count]]);
    uint64_t key = ml_site_key(site.instance, site.tile),
             stored = ml_idmap_get(&txn->world->places->taken, key);
    ml_txn_note_read(txn, key, ML_SLOT_TAKEN, stored);
    return stored + ml_idmap_get(&txn->taken, key);
}
