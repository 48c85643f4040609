#include "world/query.h"

#include "world/query_match.h"

bool ml_query_matches(const ml_world *world, const ml_query *query, ml_query_subject subject,
                      uint64_t *tuple) {
    return matches(world, query, subject, tuple);
}

void ml_query_locate(const ml_world *world, const ml_query *query, ml_query_subject subject,
                     uint64_t *tuple) {
    double distance = query->order == ML_ORDER_NEAREST ? distance_to(world, query, subject) : 0;
    read_tuple(&world->kinds[query->kind], query, subject, distance, tuple);
}

uint32_t ml_query_dangling(const ml_world *world, const ml_query *query,
                           uint32_t fields[ML_MAX_COLUMNS]) {
    const ml_field *all = world->kinds[query->kind].fields;
    uint32_t count = 0;
    for (const ml_term *term = query->terms; term < query->terms + query->term_count; term++)
        if (ml_term_takes_gone(query, term) && all[term->field].may_dangle)
            fields[count++] = term->field;
    for (uint32_t i = 0; query->order == ML_ORDER_FIELDS && i < query->sort.count; i++) {
        uint32_t field = query->sort.keys[i].field;
        if (field != ML_KEY_ID && all[field].may_dangle) fields[count++] = field;
    }
    return count;
}

uint64_t ml_query_stamp(const ml_world *world, const ml_query *query) {
    const ml_kind *kind = &world->kinds[query->kind];
    const ml_field *fields = kind->fields;
    uint64_t sum = 1 + kind->changes;
    uint32_t dangling[ML_MAX_COLUMNS];
    if (ml_query_dangling(world, query, dangling)) sum += world->removals;
    for (uint32_t i = 0; i < query->term_count; i++) sum += fields[query->terms[i].field].changes;
    for (uint32_t i = 0; query->order == ML_ORDER_FIELDS && i < query->sort.count; i++)
        if (query->sort.keys[i].field != ML_KEY_ID)
            sum += fields[query->sort.keys[i].field].changes;
    if (!query->near) return sum;
    if (kind->roles[ML_ROLE_INSTANCE] != ML_NO_FIELD)
        sum += fields[kind->roles[ML_ROLE_INSTANCE]].changes;
    return sum + fields[ML_FIELD_X].changes + fields[ML_FIELD_Y].changes +
           fields[ML_FIELD_PLAN].changes;
}
