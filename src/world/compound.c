#include "world/compound.h"

struct ml_compound {
    ml_counted_tree tree;
    bool used, read_only;
    ml_compound *next;
};

static bool has_field(const ml_compound *index, int field) {
    return field == ML_ANY_FIELD || ml_sort_has(&index->tree.sort, (uint32_t)field);
}

static void read_tuple(const ml_sort *sort, ml_record record, uint64_t *tuple) {
    tuple[0] = ml_record_id(record);
    for (uint32_t i = 0; i < sort->count; i++) {
        uint32_t field = sort->keys[i].field;
        tuple[1 + i] = field == ML_KEY_ID ? ml_from_number((double)tuple[0])
                                          : ml_sort_value(record.kind->fields[field].choices,
                                                          ml_record_get(record, field));
    }
}

static ml_counted_tree build(ml_kind *kind, const ml_sort *sort) {
    size_t words = 1 + sort->count, count = 0;
    uint64_t *tuples = ml_alloc(kind->by_id.count * words, sizeof *tuples);
    for (uint32_t row = 0; row < kind->rows.count; row++)
        if (kind->rows.items[row])
            read_tuple(sort, (ml_record){kind, row}, tuples + words * count++);
    ml_counted_tree tree = ml_tree_build(sort, tuples, count);
    free(tuples);
    return tree;
}

const ml_counted_tree *ml_compound_index(const ml_world *world, uint32_t kind, const ml_sort *sort,
                                         bool read_only, bool *built) {
    pthread_mutex_lock(world->compounds_lock);
    ml_compound **link = &world->kinds[kind].compounds;
    size_t count = 0;
    for (; *link && !ml_sort_equal(&(*link)->tree.sort, sort); link = &(*link)->next)
        count += (*link)->read_only == read_only;
    if (!*link && count < ML_MAX_COMPOUNDS) {
        *link = ML_NEW(ml_compound);
        (*link)->tree = build(&world->kinds[kind], sort);
        (*link)->read_only = read_only;
        *built = true;
    }
    ml_compound *index = *link;
    if (index) index->used = true;
    pthread_mutex_unlock(world->compounds_lock);
    return index ? &index->tree : NULL;
}

static void change_each(ml_record record, int field,
                        void (*change)(ml_counted_tree *, const uint64_t *)) {
    for (ml_compound *index = record.kind->compounds; index; index = index->next) {
        if (!has_field(index, field)) continue;
        uint64_t tuple[1 + ML_MAX_COLUMNS];
        read_tuple(&index->tree.sort, record, tuple);
        change(&index->tree, tuple);
    }
}

void ml_compounds_add(ml_record record, int field) { change_each(record, field, ml_tree_add); }

void ml_compounds_remove(ml_record record, int field) {
    change_each(record, field, ml_tree_remove);
}

static void drop(ml_compound **link) {
    ml_compound *index = *link;
    *link = index->next;
    ml_tree_free(&index->tree);
    free(index);
}

void ml_compounds_drop(ml_kind *kind, int field) {
    for (ml_compound **link = &kind->compounds; *link;) {
        if (has_field(*link, field))
            drop(link);
        else
            link = &(*link)->next;
    }
}

void ml_compounds_drop_unused(ml_kind *kind) {
    for (ml_compound **link = &kind->compounds; *link;) {
        if ((*link)->used) {
            (*link)->used = false;
            link = &(*link)->next;
        } else {
            drop(link);
        }
    }
}
