#include "world/query_plan.h"

/* In the order of their fields, so that one index serves however a filter was written. */
static void add_equality(ml_query_plan *plan, const ml_field *field, const ml_term *term) {
    uint32_t at = plan->equal++;
    for (; at && plan->sort.keys[at - 1].field > term->field; at--) {
        plan->sort.keys[at] = plan->sort.keys[at - 1];
        plan->key.tuple[1 + at] = plan->key.tuple[at];
    }
    plan->sort.keys[at] = (ml_sort_key){(uint16_t)term->field, false};
    plan->key.tuple[1 + at] = ml_sort_value(field->choices, term->value);
    plan->sort.count = plan->equal;
}

static bool add_terms(ml_query_plan *plan, const ml_kind *kind, const ml_query *query) {
    for (const ml_term *term = query->terms; term < query->terms + query->term_count; term++) {
        const ml_field *field = &kind->fields[term->field];
        if (!field->indexed || (field->may_dangle && term->value == ML_NIL)) return false;
        if (term->type == ML_TERM_EQUALS)
            add_equality(plan, field, term);
        else if (plan->range.type == ML_TERM_EQUALS)
            plan->range = *term;
        else
            return false;
    }
    return true;
}

static bool add_order(ml_query_plan *plan, const ml_kind *kind, const ml_sort *order) {
    for (const ml_sort_key *key = order->keys; key < order->keys + order->count; key++) {
        if (key->field != ML_KEY_ID &&
            (!kind->fields[key->field].indexed || kind->fields[key->field].may_dangle))
            return false;
        plan->sort.keys[plan->sort.count++] = *key;
    }
    uint32_t first = order->keys[0].field;
    if (plan->range.type != ML_TERM_EQUALS) return plan->range.field == first;
    if (first != ML_KEY_ID && kind->fields[first].numeric)
        plan->range = (ml_term){first, ML_TERM_RANGE, ML_NIL, -INFINITY, INFINITY};
    return true;
}

bool ml_plan_query(const ml_kind *kind, const ml_query *query, ml_query_plan *plan) {
    *plan = (ml_query_plan){.in_order = true};
    if (query->near || !add_terms(plan, kind, query)) return false;
    if (query->order == ML_ORDER_FIELDS) return add_order(plan, kind, &query->sort);
    if (plan->range.type == ML_TERM_EQUALS) return true;
    plan->sort.keys[plan->sort.count++] = (ml_sort_key){(uint16_t)plan->range.field, false};
    plan->in_order = false;
    return !query->after[0] && !query->before[0];
}

ml_query_plan ml_plan_term(const ml_term *term) {
    return (ml_query_plan){.sort = {1, {{(uint16_t)term->field, false}}}, .range = *term};
}

static ml_tree_probe end_of_terms(const ml_query_plan *plan, bool is_last) {
    ml_tree_probe probe = plan->key;
    probe.tuple[0] = is_last ? UINT64_MAX : 0;
    probe.columns = plan->equal;
    if (plan->range.type == ML_TERM_EQUALS) return probe;
    bool highest = is_last != plan->sort.keys[probe.columns++].descending;
    probe.prefix = plan->range.type == ML_TERM_PREFIX;
    probe.tuple[probe.columns] = probe.prefix
                                     ? plan->range.value
                                     : ml_from_number(highest ? plan->range.max : plan->range.min);
    return probe;
}

static size_t position_of(const ml_query_plan *plan, const ml_counted_tree *index,
                          const uint64_t *tuple, ml_id id) {
    ml_tree_probe probe = plan->key;
    probe.tuple[0] = id;
    for (probe.columns = plan->equal; probe.columns < plan->sort.count; probe.columns++)
        probe.tuple[1 + probe.columns] = *++tuple;
    return ml_tree_position(index, &probe);
}

ml_index_run ml_plan_run(const ml_query_plan *plan, const ml_query *query,
                         const ml_counted_tree *index) {
    ml_tree_probe first = end_of_terms(plan, false), last = end_of_terms(plan, true);
    ml_index_run run = {ml_tree_position(index, &first), ml_tree_position(index, &last)};
    if (plan->in_order && query->after[0]) {
        size_t position = position_of(plan, index, query->after, query->after[0] + 1);
        run.first = ML_MAX(run.first, position);
    }
    if (plan->in_order && query->before[0]) {
        size_t position = position_of(plan, index, query->before, query->before[0]);
        run.end = ML_MIN(run.end, position);
    }
    run.end = ML_MAX(run.first, run.end);
    return run;
}
