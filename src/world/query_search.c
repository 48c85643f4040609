/* Answers a query: by a run of a compound index if it is one, and otherwise by the narrowest scan.
 */
#include "world/compound.h"
#include "world/place.h"
#include "world/query_match.h"
#include "world/query_plan.h"

enum {
    FEW_ENTITIES = 32, /* are looked at one by one, with no compound index */
    WORK_A_STEP = 8,   /* in a compound index: a halving of it, or the search for one least id */
};

/* Scans */

typedef struct {
    const ml_world *world;
    const ml_kind *kind;
    ml_query query;
    ml_hits *hits;
    size_t work;
    bool index_suffices; /* each entry that is scanned is a hit */
    ml_record record;    /* that is being looked at */
} search;

static inline ml_value stored_field(void *context, uint32_t field, bool existing) {
    const search *self = context;
    ml_value value = ml_record_get(self->record, field);
    bool gone = existing && ml_is_ref(value) && self->kind->fields[field].may_dangle &&
                !ml_world_find(self->world, ml_to_ref(value)).kind;
    return gone ? ML_NIL : value;
}

/* When hits by fields are many more than the limit, it keeps the first, and from then on takes only
 * what is before the last of those. */
static inline void take(search *self, const uint64_t *tuple) {
    ml_query *query = &self->query;
    ml_hits *hits = self->hits;
    ml_query_add(query, hits, tuple);
    if (query->order != ML_ORDER_FIELDS || !query->limit || hits->count <= FEW_ENTITIES ||
        hits->count / 2 <= query->limit)
        return;
    ml_query_sort(query, hits, query->limit);
    memcpy(query->before, hits->tuples.items + hits->items[hits->count - 1].tuple,
           (1 + query->sort.count) * sizeof *tuple);
}

static void consider(void *context, ml_id id) {
    search *self = context;
    uint64_t tuple[1 + ML_MAX_KEYS];
    self->work++;
    self->record = ml_world_find(self->world, id);
    if (matches(self->world, &self->query, (ml_query_subject){id, stored_field, self}, tuple))
        take(self, tuple);
}

/* From (low, first) through the key `high`. `in_order` says that the index gives the query's own
 * order, so the scan can stop at the limit. */
static void scan(search *self, const ml_ordered *index, uint64_t low, ml_id first, uint64_t high,
                 bool in_order) {
    if (low == high) first = ML_MAX(first, self->query.above + 1);
    ml_cursor cursor = ml_ordered_seek(index, low, first);
    for (const ml_entry *entry; (entry = ml_cursor_next(&cursor)) && entry->key <= high;) {
        if (in_order && self->hits->count >= self->query.limit) return;
        if (self->index_suffices) {
            self->work++;
            ML_PUSH(*self->hits, (ml_hit){.id = entry->id});
        } else {
            consider(self, entry->id);
        }
    }
}

static ml_id first_id(const ml_query *query) {
    return query->order == ML_ORDER_ID ? query->after[0] + 1 : 0;
}

static bool is_newest_first(const ml_query *query) {
    return query->order == ML_ORDER_FIELDS && query->sort.keys[0].field == ML_KEY_ID &&
           query->sort.keys[0].descending;
}

/* The entries of one key are in id order, which serves that order either way. */
static void scan_key(search *self, const ml_ordered *index, uint64_t key) {
    const ml_query *query = &self->query;
    if (!is_newest_first(query)) {
        scan(self, index, key, first_id(query), key, query->order == ML_ORDER_ID);
        return;
    }
    ml_id below = query->after[0] ? query->after[0] : UINT64_MAX;
    for (const ml_entry *entry; self->hits->count < query->limit &&
                                (entry = ml_ordered_before(index, key, below)) && entry->key == key;
         below = entry->id)
        consider(self, entry->id);
}

/* One value at a time, since ties go by the other keys or by id, whichever way the values run. */
static void scan_values(search *self, const ml_ordered *index, uint64_t low, uint64_t high) {
    const ml_query *query = &self->query;
    bool descending = query->sort.keys[0].descending, only_key = query->sort.count == 1;
    uint64_t after = query->after[0] ? ml_value_key(query->after[1]) : 0;
    if (after == ML_NIL) return;
    if (after && descending) high = ML_MIN(high, after);
    if (after && !descending) low = ML_MAX(low, after);
    if (only_key && !descending) {
        scan(self, index, low, low == after ? query->after[0] + 1 : 0, high, true);
        return;
    }
    while (self->hits->count < query->limit) {
        ml_cursor lowest = descending ? (ml_cursor){0} : ml_ordered_seek(index, low, 0);
        const ml_entry *next =
            descending ? ml_ordered_before(index, high + 1, 0) : ml_cursor_next(&lowest);
        if (!next || next->key < low || next->key > high) return;
        ml_id first = only_key && next->key == after ? query->after[0] + 1 : 0;
        scan(self, index, next->key, first, next->key, only_key);
        if (descending)
            high = next->key - 1;
        else
            low = next->key + 1;
    }
}

static void scan_number(search *self, const ml_field *field) {
    uint64_t low = 0, high = ML_NIL - 1;
    for (uint32_t i = 0; i < self->query.term_count; i++) {
        const ml_term *term = &self->query.terms[i];
        if (&self->kind->fields[term->field] != field || term->type != ML_TERM_RANGE) continue;
        low = ml_value_key(ml_from_number(term->min));
        high = ml_value_key(ml_from_number(term->max));
    }
    if (field == leading_number(self->kind, &self->query))
        scan_values(self, &field->index, low, high);
    else
        scan(self, &field->index, low, low == high ? first_id(&self->query) : 0, high, false);
}

static void visit(void *context, ml_record record, bool moving) {
    search *self = context;
    const ml_query *query = &self->query;
    ml_query_subject subject = {0, stored_field, self};
    self->record = record;
    double distance = distance_to(self->world, query, subject);
    /* Which distant movers come up depends on the index's history, so they must not count. */
    self->work += !moving || distance <= query->radius;
    if (!is_in_reach(query, distance) || !terms_hold(query, subject)) return;
    uint64_t tuple[1 + ML_MAX_KEYS];
    subject.id = ml_record_id(record);
    read_tuple(self->kind, query, subject, distance, tuple);
    if (is_in_bounds(self->kind, query, tuple)) take(self, tuple);
}

static void scan_near(search *self) {
    enum { FIRST_RADIUS = 8, LAST_RADIUS = 1 << 16 };
    double widest = self->query.radius;
    bool widen = self->query.order == ML_ORDER_NEAREST && self->query.limit != SIZE_MAX;
    for (int32_t radius = widen ? FIRST_RADIUS : LAST_RADIUS;; radius *= 2) {
        self->query.radius = radius < LAST_RADIUS ? fmin(radius, widest) : widest;
        self->hits->count = 0;
        ml_world_visit_near(self->world, self->kind, self->query.instance, self->query.centre,
                            self->query.radius, visit, self);
        if (self->query.radius == widest || self->hits->count >= self->query.limit) return;
    }
}

static const ml_counted_tree *index_for(const search *self, const ml_query_plan *plan) {
    return ml_compound_index(self->world, self->query.kind, &plan->sort, self->query.read_only,
                             &self->hits->built_index);
}

/* Only the entities that have the prefix count as work, with an index or without. */
static void scan_prefix(search *self, const ml_term *prefix) {
    ml_query_plan plan = ml_plan_term(prefix);
    const ml_counted_tree *index =
        self->kind->by_id.count > FEW_ENTITIES ? index_for(self, &plan) : NULL;
    if (index) {
        ml_index_run run = ml_plan_run(&plan, &self->query, index);
        ml_tree_visit(index, run.first, run.end, consider, self);
        return;
    }
    ml_cursor cursor = ml_ordered_seek(&self->kind->by_id, 0, 0);
    for (const ml_entry *entry; (entry = ml_cursor_next(&cursor));)
        if (ml_value_begins_with(
                ml_record_get(ml_world_find(self->world, entry->id), prefix->field), prefix->value))
            consider(self, entry->id);
}

/* The indexed equality that should match the fewest: a ref, then a team, then any other value. */
static const ml_term *narrowest_equality(const ml_kind *kind, const ml_query *query) {
    const ml_term *best = NULL;
    int best_score = 0;
    for (uint32_t i = 0; i < query->term_count; i++) {
        const ml_term *term = &query->terms[i];
        if (term->type != ML_TERM_EQUALS || term->value == ML_NIL ||
            !kind->fields[term->field].indexed)
            continue;
        int score = !ml_is_ref(term->value) ? 1 : term->field == ML_FIELD_TEAM ? 2 : 3;
        if (score <= best_score || (score < 3 && query->near)) continue;
        best = term;
        best_score = score;
    }
    return best;
}

static const ml_term *indexed_term(const ml_kind *kind, const ml_query *query, ml_term_type type) {
    for (const ml_term *term = query->terms; term < query->terms + query->term_count; term++)
        if (term->type == type && kind->fields[term->field].indexed) return term;
    return NULL;
}

static void scan_any(search *self, const ml_term *equality, const ml_term *prefix) {
    const ml_query *query = &self->query;
    const ml_field *leading = leading_number(self->kind, query);
    const ml_term *range = indexed_term(self->kind, query, ML_TERM_RANGE);
    bool by_id = query->order == ML_ORDER_ID, by_ref = equality && ml_is_ref(equality->value);
    /* Two strings may share a key, but no two refs do. */
    self->index_suffices = !query->near && !query->counts && by_id && query->term_count == by_ref;
    if (prefix && !by_ref && !query->near) {
        scan_prefix(self, prefix);
    } else if (equality) {
        scan_key(self, &self->kind->fields[equality->field].index, ml_value_key(equality->value));
    } else if (query->near) {
        scan_near(self);
    } else if (leading && leading->indexed) {
        scan_number(self, leading);
    } else if (range) {
        scan_number(self, &self->kind->fields[range->field]);
    } else {
        scan_key(self, &self->kind->by_id, 0);
    }
    ml_query_sort(query, self->hits, query->limit);
}

/* Runs of a compound index */

static bool has_few(const ml_kind *kind, const ml_term *equality) {
    if (kind->by_id.count <= FEW_ENTITIES) return true;
    if (!equality) return false;
    uint64_t key = ml_value_key(equality->value);
    ml_cursor cursor = ml_ordered_seek(&kind->fields[equality->field].index, key, 0);
    for (int i = 0; i <= FEW_ENTITIES; i++) {
        const ml_entry *entry = ml_cursor_next(&cursor);
        if (!entry || entry->key != key) return true;
    }
    return false;
}

/* A field's own index does as well for a list with no limit, for one in id order either way, and
 * for one by a number alone. */
static bool needs_compound(const ml_kind *kind, const ml_query *query, const ml_term *equality,
                           const ml_term *prefix) {
    if (query->counts || prefix) return true;
    if (query->order != ML_ORDER_FIELDS || query->limit == SIZE_MAX || query->of_first_release)
        return false;
    if (is_newest_first(query)) return query->term_count > (equality != NULL);
    if (query->sort.count > 1 || !leading_number(kind, query)) return true;
    return indexed_term(kind, query, ML_TERM_EQUALS);
}

static void append_hit(void *hits, ml_id id) { ML_PUSH(*(ml_hits *)hits, (ml_hit){.id = id}); }

static void read_run(const ml_query *query, const ml_query_plan *plan, const ml_counted_tree *index,
                     ml_hits *hits) {
    ml_index_run run = ml_plan_run(plan, query, index);
    size_t length = run.end - run.first;
    if (query->counts)
        hits->total = length;
    else if (plan->in_order)
        ml_tree_visit(index, run.first, run.first + ML_MIN(length, query->limit), append_hit, hits);
    else
        ml_tree_visit_least(index, run.first, run.end, query->limit, append_hit, hits);
}

static size_t halvings(size_t count) { return count ? 64 - (size_t)__builtin_clzll(count) : 0; }

size_t ml_world_query(const ml_world *world, const ml_query *query, ml_hits *hits) {
    const ml_kind *kind = &world->kinds[query->kind];
    search self = {world, kind, *query, hits, 0, false, {0}};
    hits->count = hits->tuples.count = hits->total = 0;
    if (query->counts && !query->term_count && !query->near && query->order == ML_ORDER_ID &&
        !query->after[0] && !query->before[0]) {
        hits->total = kind->by_id.count;
        return 0;
    }
    const ml_term *equality = narrowest_equality(kind, query),
                  *prefix = indexed_term(kind, query, ML_TERM_PREFIX);
    ml_query_plan plan;
    bool is_run = needs_compound(kind, query, equality, prefix) &&
                  ml_plan_query(kind, query, &plan) && !has_few(kind, equality);
    const ml_counted_tree *index = is_run ? index_for(&self, &plan) : NULL;
    if (index)
        read_run(query, &plan, index, hits);
    else
        scan_any(&self, equality, prefix);
    if (is_run)
        return WORK_A_STEP * (halvings(kind->by_id.count) + (plan.in_order ? 0 : hits->count));
    /* Release 0.1.0 charged nothing to sort by id, by distance or by a number. */
    if (query->order == ML_ORDER_FIELDS && (query->sort.count > 1 || !leading_number(kind, query)))
        self.work += hits->count * halvings(hits->count) / 2;
    size_t rounded = 8;
    while (rounded < self.work) rounded *= 2;
    return rounded;
}
