/* Whether one entity matches a query. These are inline so that a scan reads columns directly, and
 * only query.c and query_search.c include them. */
#ifndef ML_WORLD_QUERY_MATCH_H
#define ML_WORLD_QUERY_MATCH_H
#include "world/query.h"

static inline bool term_holds(const ml_query *query, const ml_term *term,
                              ml_query_subject subject) {
    ml_value value = subject.get(subject.context, term->field, ml_term_takes_gone(query, term));
    if (term->type == ML_TERM_EQUALS) return ml_value_equal(value, term->value);
    if (term->type == ML_TERM_PREFIX) return ml_value_begins_with(value, term->value);
    return ml_is_number(value) && ml_to_number(value) >= term->min &&
           ml_to_number(value) <= term->max;
}

static inline bool terms_hold(const ml_query *query, ml_query_subject subject) {
    for (uint32_t i = 0; i < query->term_count; i++)
        if (!term_holds(query, &query->terms[i], subject)) return false;
    return true;
}

/* Infinite for what is not on the query's map. */
static inline double distance_to(const ml_world *world, const ml_query *query,
                                 ml_query_subject subject) {
    void *context = subject.context;
    int field = world->kinds[query->kind].roles[ML_ROLE_INSTANCE];
    ml_value instance =
        field == ML_NO_FIELD ? ML_NIL : subject.get(context, (uint32_t)field, false);
    if (ml_to_ref(instance) != query->instance) return INFINITY;
    const ml_plan *plan = ml_to_plan(subject.get(context, ML_FIELD_PLAN, false));
    if (plan)
        return ml_distance(query->geometry, query->centre,
                           ml_plan_position(plan, query->geometry.layout, query->time));
    ml_value x = subject.get(context, ML_FIELD_X, false),
             y = subject.get(context, ML_FIELD_Y, false);
    if (!ml_is_number(x) || !ml_is_number(y)) return INFINITY;
    return ml_distance(query->geometry, query->centre,
                       (ml_position){ml_to_number(x), ml_to_number(y)});
}

static inline bool is_in_reach(const ml_query *query, double distance) {
    return !isinf(distance) && distance <= query->radius;
}

static inline void read_tuple(const ml_kind *kind, const ml_query *query, ml_query_subject subject,
                              double distance, uint64_t *tuple) {
    tuple[0] = subject.id;
    tuple[1] = ml_from_number(distance);
    for (uint32_t i = 0; query->order == ML_ORDER_FIELDS && i < query->sort.count; i++) {
        uint32_t field = query->sort.keys[i].field;
        tuple[1 + i] = field == ML_KEY_ID
                           ? ml_from_number((double)subject.id)
                           : ml_sort_value(kind->fields[field].choices,
                                           subject.get(subject.context, field, true));
    }
}

/* The field that the order begins with, if it is a number field. */
static inline const ml_field *leading_number(const ml_kind *kind, const ml_query *query) {
    uint32_t field = query->sort.keys[0].field;
    bool leads = query->order == ML_ORDER_FIELDS && field != ML_KEY_ID;
    return leads && kind->fields[field].numeric ? &kind->fields[field] : NULL;
}

static inline bool is_in_bounds(const ml_kind *kind, const ml_query *query, const uint64_t *tuple) {
    return tuple[0] > query->above && (!leading_number(kind, query) || ml_is_number(tuple[1])) &&
           (!query->after[0] || ml_tuple_compare(&query->sort, query->after, tuple) < 0) &&
           (!query->before[0] || ml_tuple_compare(&query->sort, tuple, query->before) < 0);
}

static inline bool matches(const ml_world *world, const ml_query *query, ml_query_subject subject,
                           uint64_t *tuple) {
    if (!terms_hold(query, subject)) return false;
    double distance = query->near ? distance_to(world, query, subject) : 0;
    if (query->near && !is_in_reach(query, distance)) return false;
    read_tuple(&world->kinds[query->kind], query, subject, distance, tuple);
    return is_in_bounds(&world->kinds[query->kind], query, tuple);
}
#endif
