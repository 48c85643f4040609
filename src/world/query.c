#include "world/query.h"

#include "world/place.h"

typedef struct {
    const ml_world *world;
    const ml_kind *kind;
    ml_query query;
    ml_hits *hits;
    size_t work;
    bool index_suffices; /* each entry that is scanned is a hit */
} search;

static bool term_holds(const ml_term *term, ml_value value) {
    if (!term->range) return ml_value_equal(value, term->equals);
    return ml_is_number(value) && ml_to_number(value) >= term->min &&
           ml_to_number(value) <= term->max;
}

/* Infinite for what is not on the query's map. */
static inline double distance_to(const ml_world *world, const ml_query *query, ml_field_source *get,
                                 void *context) {
    int field = world->kinds[query->kind].roles[ML_ROLE_INSTANCE];
    if ((field == ML_NO_FIELD ? 0 : ml_to_ref(get(context, (uint32_t)field))) != query->instance)
        return INFINITY;
    const ml_plan *plan = ml_to_plan(get(context, ML_FIELD_PLAN));
    if (plan)
        return ml_distance(query->geometry, query->centre,
                           ml_plan_position(plan, query->geometry.layout, query->time));
    ml_value x = get(context, ML_FIELD_X), y = get(context, ML_FIELD_Y);
    if (!ml_is_number(x) || !ml_is_number(y)) return INFINITY;
    return ml_distance(query->geometry, query->centre,
                       (ml_position){ml_to_number(x), ml_to_number(y)});
}

static inline bool terms_hold(const ml_query *query, ml_field_source *get, void *context) {
    for (uint32_t i = 0; i < query->term_count; i++)
        if (!term_holds(&query->terms[i], get(context, query->terms[i].field))) return false;
    return true;
}

/* False if it is too far away, or lacks the number to be ranked by. */
static inline bool find_rank(const ml_query *query, ml_field_source *get, void *context,
                             double distance, double *rank) {
    if (isinf(distance) || (query->near && distance > query->radius)) return false;
    *rank = query->order == ML_ORDER_NEAREST ? distance : 0;
    if (query->order < ML_ORDER_LOWEST) return true;
    ml_value value = get(context, query->order_field);
    if (!ml_is_number(value)) return false;
    *rank = query->order == ML_ORDER_LOWEST ? ml_to_number(value) : -ml_to_number(value);
    return true;
}

bool ml_query_matches(const ml_world *world, const ml_query *query, ml_field_source *get,
                      void *context, double *rank) {
    return terms_hold(query, get, context) &&
           find_rank(query, get, context, query->near ? distance_to(world, query, get, context) : 0,
                     rank);
}

static int by_rank(const void *left, const void *right) {
    const ml_hit *a = left, *b = right;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

/* Most queries have a few hits, or a small limit. */
static void insert_in_order(ml_hits *hits, size_t sorted, size_t kept) {
    for (size_t i = sorted; i < hits->count; i++) {
        ml_hit hit = hits->items[i];
        size_t at = ML_MIN(i, kept);
        for (; at && by_rank(&hit, &hits->items[at - 1]) < 0; at--)
            hits->items[at] = hits->items[at - 1];
        hits->items[at] = hit;
    }
}

void ml_hits_sort(ml_hits *hits, size_t limit) {
    enum { FEW_HITS = 16 };
    size_t sorted = 1, kept = ML_MIN(hits->count, limit);
    while (sorted < hits->count && by_rank(&hits->items[sorted - 1], &hits->items[sorted]) < 0)
        sorted++;
    if (kept <= FEW_HITS)
        insert_in_order(hits, sorted, kept);
    else if (sorted < hits->count)
        qsort(hits->items, hits->count, sizeof *hits->items, by_rank);
    hits->count = kept;
}

static ml_value stored_field(void *record, uint32_t field) {
    return ml_record_get(*(ml_record *)record, field);
}

static void consider(search *self, ml_record record) {
    ml_hit hit = {0, ml_record_id(record)};
    self->work++;
    if (hit.id > self->query.after &&
        ml_query_matches(self->world, &self->query, stored_field, &record, &hit.rank))
        ML_PUSH(*self->hits, hit);
}

/* `in_order` says that the index gives the query's own order, so the scan can stop at the limit. */
static void scan(search *self, const ml_ordered *index, uint64_t low, uint64_t high,
                 bool in_order) {
    ml_cursor cursor = ml_ordered_seek(index, low, low == high ? self->query.after + 1 : 0);
    for (const ml_entry *entry; (entry = ml_cursor_next(&cursor)) && entry->key <= high;) {
        if (in_order && self->hits->count >= self->query.limit) return;
        if (self->index_suffices) {
            self->work++;
            ML_PUSH(*self->hits, (ml_hit){0, entry->id});
        } else {
            consider(self, ml_world_find(self->world, entry->id));
        }
    }
}

static void scan_field(search *self, uint32_t field) {
    const ml_ordered *index = &self->kind->fields[field].index;
    uint64_t low = 0, high = ML_NIL - 1;
    for (uint32_t i = 0; i < self->query.term_count; i++) {
        const ml_term *term = &self->query.terms[i];
        if (term->field != field || !term->range) continue;
        low = ml_value_key(ml_from_number(term->min));
        high = ml_value_key(ml_from_number(term->max));
    }
    bool ranked = self->query.order >= ML_ORDER_LOWEST && self->query.order_field == field;
    if (!ranked || self->query.order == ML_ORDER_LOWEST) {
        scan(self, index, low, high, ranked);
        return;
    }
    for (const ml_entry *top = ml_ordered_before(index, high + 1, 0);
         top && top->key >= low && self->hits->count < self->query.limit;
         top = ml_ordered_before(index, top->key, 0))
        scan(self, index, top->key, top->key, true);
}

static void visit(void *context, ml_record record, bool moving) {
    search *self = context;
    const ml_query *query = &self->query;
    double distance = distance_to(self->world, query, stored_field, &record);
    /* Which distant movers come up depends on the index's history, so they must not count. */
    self->work += !moving || distance <= query->radius;
    ml_hit hit = {0};
    if (!find_rank(query, stored_field, &record, distance, &hit.rank) ||
        !terms_hold(query, stored_field, &record))
        return;
    hit.id = ml_record_id(record);
    if (hit.id > query->after) ML_PUSH(*self->hits, hit);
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

/* The indexed equality that should match the fewest: a ref, then a team, then any other value. */
static const ml_term *narrowest_equality(const search *self) {
    const ml_term *best = NULL;
    int best_score = 0;
    for (uint32_t i = 0; i < self->query.term_count; i++) {
        const ml_term *term = &self->query.terms[i];
        if (term->range || term->equals == ML_NIL || !self->kind->fields[term->field].indexed)
            continue;
        int score = !ml_is_ref(term->equals) ? 1 : term->field == ML_FIELD_TEAM ? 2 : 3;
        if (score <= best_score || (score < 3 && self->query.near)) continue;
        best = term;
        best_score = score;
    }
    return best;
}

static int indexed_number(const search *self) {
    const ml_query *query = &self->query;
    if (query->order >= ML_ORDER_LOWEST && self->kind->fields[query->order_field].indexed)
        return (int)query->order_field;
    for (uint32_t i = 0; i < query->term_count; i++)
        if (query->terms[i].range && self->kind->fields[query->terms[i].field].indexed)
            return (int)query->terms[i].field;
    return -1;
}

size_t ml_world_query(const ml_world *world, const ml_query *query, ml_hits *hits) {
    search self = {world, &world->kinds[query->kind], *query, hits, 0, false};
    hits->count = 0;
    const ml_term *equality = narrowest_equality(&self);
    int field = indexed_number(&self);
    /* Two strings may share a key, but no two refs do. */
    self.index_suffices = !query->near && query->order == ML_ORDER_ID &&
                          query->term_count == (equality && ml_is_ref(equality->equals));
    if (equality) {
        uint64_t key = ml_value_key(equality->equals);
        scan(&self, &self.kind->fields[equality->field].index, key, key,
             query->order == ML_ORDER_ID);
    } else if (query->near) {
        scan_near(&self);
    } else if (field >= 0) {
        scan_field(&self, (uint32_t)field);
    } else {
        scan(&self, &self.kind->by_id, 0, 0, query->order == ML_ORDER_ID);
    }
    ml_hits_sort(hits, query->limit);
    size_t rounded = 8;
    while (rounded < self.work) rounded *= 2;
    return rounded;
}

uint64_t ml_query_stamp(const ml_world *world, const ml_query *query) {
    const ml_kind *kind = &world->kinds[query->kind];
    const ml_field *fields = kind->fields;
    uint64_t sum = 1 + kind->changes;
    for (uint32_t i = 0; i < query->term_count; i++) sum += fields[query->terms[i].field].changes;
    if (query->order >= ML_ORDER_LOWEST) sum += fields[query->order_field].changes;
    if (!query->near) return sum;
    if (kind->roles[ML_ROLE_INSTANCE] != ML_NO_FIELD)
        sum += fields[kind->roles[ML_ROLE_INSTANCE]].changes;
    return sum + fields[ML_FIELD_X].changes + fields[ML_FIELD_Y].changes +
           fields[ML_FIELD_PLAN].changes;
}
