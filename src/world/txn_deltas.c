/* What a run's writes would change in a compound index: the tuples that they add, and those that
 * they remove. So a count costs a logarithm however much the run has written. */
#include "world/query_plan.h"
#include "world/txn_state.h"

enum { MOST_DELTAS = 32, WORK_AN_UPDATE = 16, WRITES_A_UNIT_OF_WORK = 4 };

/* NULL if the run has too many. */
static ml_index_delta *delta_for(ml_txn *txn, uint32_t kind, const ml_sort *sort) {
    for (size_t i = 0; i < txn->deltas.count; i++) {
        ml_index_delta *delta = &txn->deltas.items[i];
        if (delta->kind == kind && ml_sort_equal(&delta->added.sort, sort)) return delta;
    }
    if (txn->deltas.count == MOST_DELTAS) return NULL;
    ML_PUSH(txn->deltas, (ml_index_delta){kind, txn->run.first_write, ml_tree_build(sort, NULL, 0),
                                          .removed = ml_tree_build(sort, NULL, 0)});
    return &txn->deltas.items[txn->deltas.count - 1];
}

typedef ml_value field_reader(ml_txn *txn, ml_id id, uint32_t field);

static void add_tuple(ml_txn *txn, uint32_t kind, ml_counted_tree *tree, ml_id id,
                      field_reader *get, uint64_t *tuple) {
    tuple[0] = id;
    for (uint32_t i = 0; i < tree->sort.count; i++) {
        uint32_t field = tree->sort.keys[i].field;
        tuple[1 + i] =
            field == ML_KEY_ID
                ? ml_from_number((double)id)
                : ml_sort_value(txn->world->kinds[kind].fields[field].choices, get(txn, id, field));
    }
    ml_tree_add(tree, tuple);
}

/* False if the entity is of another kind. */
static bool update(ml_txn *txn, ml_index_delta *delta, ml_id id) {
    int kind = ml_txn_kind(txn, id);
    if (kind != (int)delta->kind && kind != ML_NO_KIND) return false;
    size_t place = ml_idmap_get(&delta->places, id);
    if (!place) {
        uint64_t stored[1 + ML_MAX_COLUMNS];
        if (ml_txn_stored_kind(txn, id) == (int)delta->kind)
            add_tuple(txn, delta->kind, &delta->removed, id, ml_txn_stored_value, stored);
        else if (kind == ML_NO_KIND)
            return false;
        ml_idmap_set(&delta->places, id, place = delta->tuples.count + 1);
        for (uint32_t i = 0; i <= delta->added.sort.count; i++) ML_PUSH(delta->tuples, 0);
    }
    uint64_t *tuple = delta->tuples.items + place - 1;
    if (tuple[0]) ml_tree_remove(&delta->added, tuple);
    tuple[0] = 0;
    if (kind != ML_NO_KIND) add_tuple(txn, delta->kind, &delta->added, id, ml_txn_get, tuple);
    return true;
}

static size_t catch_up(ml_txn *txn, ml_index_delta *delta) {
    size_t work = (txn->writes.count - delta->next_write) / WRITES_A_UNIT_OF_WORK;
    for (ml_id last = 0; delta->next_write < txn->writes.count; delta->next_write++) {
        ml_write write = txn->writes.items[delta->next_write];
        if (write.id == last ||
            (write.slot != ML_SLOT_KIND && !ml_sort_has(&delta->added.sort, write.slot)))
            continue;
        if (update(txn, delta, last = write.id)) work += WORK_AN_UPDATE;
    }
    return work;
}

bool ml_txn_count_change(ml_txn *txn, const ml_query *query, ptrdiff_t *change, size_t *work) {
    ml_query_plan plan;
    if (!ml_plan_query(&txn->world->kinds[query->kind], query, &plan)) return false;
    ml_index_delta *delta = delta_for(txn, query->kind, &plan.sort);
    if (!delta) return false;
    *work = catch_up(txn, delta) + WORK_AN_UPDATE;
    ml_index_run added = ml_plan_run(&plan, query, &delta->added),
                 removed = ml_plan_run(&plan, query, &delta->removed);
    *change = (ptrdiff_t)(added.end - added.first) - (ptrdiff_t)(removed.end - removed.first);
    return true;
}
