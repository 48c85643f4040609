/* The order of entities by several fields. An entity's place in one is a tuple of words: its id,
 * and then a value for each key. */
#ifndef ML_WORLD_SORT_H
#define ML_WORLD_SORT_H
#include "world/value.h"

enum {
    ML_MAX_TERMS = 8,                            /* conditions in a query */
    ML_MAX_KEYS = 6,                             /* in a query's order */
    ML_MAX_COLUMNS = ML_MAX_TERMS + ML_MAX_KEYS, /* keys in an index's */
    ML_KEY_ID = 0xffff,                          /* stands for a field that holds the id */
};

typedef struct {
    uint16_t field;
    bool descending;
} ml_sort_key;

typedef struct {
    uint32_t count;
    ml_sort_key keys[ML_MAX_COLUMNS];
} ml_sort;

static inline bool ml_sort_equal(const ml_sort *a, const ml_sort *b) {
    if (a->count != b->count) return false;
    for (uint32_t i = 0; i < a->count; i++)
        if (a->keys[i].field != b->keys[i].field || a->keys[i].descending != b->keys[i].descending)
            return false;
    return true;
}

static inline bool ml_sort_has(const ml_sort *sort, uint32_t field) {
    for (uint32_t i = 0; i < sort->count; i++)
        if (sort->keys[i].field == field) return true;
    return false;
}

/** A string's own bytes, after the codec's tag and size. */
static inline ml_slice ml_blob_text(ml_value blob) {
    ml_slice bytes = ml_value_bytes(blob);
    size_t head = 1;
    while (head < bytes.size && bytes.data[head++] & 0x80) continue;
    return (ml_slice){bytes.data + head, bytes.size - head};
}

static inline bool ml_value_begins_with(ml_value value, ml_value prefix) {
    if (!ml_is_blob(value) || !ml_is_blob(prefix)) return false;
    ml_slice text = ml_blob_text(value), start = ml_blob_text(prefix);
    return text.size >= start.size && !memcmp(text.data, start.data, start.size);
}

/** Nil is last either way. Text goes by bytes, which in UTF-8 is by code point. While a reload
 *  changes a field's type, it may hold several, and those go by their tags. */
static inline int ml_sort_compare(ml_value a, ml_value b, bool descending) {
    if (a == b) return 0;
    if (a == ML_NIL || b == ML_NIL) return a == ML_NIL ? 1 : -1;
    int order = a < b ? -1 : 1;
    if (ml_is_number(a) && ml_is_number(b)) {
        order = ml_to_number(a) < ml_to_number(b) ? -1 : 1;
    } else if (ml_is_blob(a) && ml_is_blob(b)) {
        int bytes = ml_slice_compare(ml_blob_text(a), ml_blob_text(b));
        order = (bytes > 0) - (bytes < 0);
    }
    return descending ? -order : order;
}

/** Ties go by id. */
static inline int ml_tuple_compare(const ml_sort *sort, const uint64_t *a, const uint64_t *b) {
    for (uint32_t i = 0; i < sort->count; i++) {
        int order = ml_sort_compare(a[1 + i], b[1 + i], sort->keys[i].descending);
        if (order) return order;
    }
    return (a[0] > b[0]) - (a[0] < b[0]);
}

/** A copy of the tuples in that order, which the caller frees. No two may have one id. */
uint64_t *ml_sort_tuples(ml_sort sort, const uint64_t *tuples, size_t count);

/** What a value sorts as. An enum's is its place among `choices`, an encoded list, which is empty
 *  for any other field. */
static inline ml_value ml_sort_value(ml_slice choices, ml_value value) {
    if (!choices.size || !ml_is_blob(value)) return value;
    ml_reader in = ml_codec_contents(choices);
    size_t place = 0, count = ml_codec_head(choices).count;
    while (place < count && !ml_slice_equal(ml_decode_value(&in), ml_value_bytes(value))) place++;
    return ml_from_number((double)place);
}
#endif
