/* Sorts many tuples, one column at a time, by radix. Comparing them whole would follow each blob's
 * pointer twenty times. */
#include "world/sort.h"

#include "base/memory.h"
#include "world/ordered.h"

enum {
    FEW_ENTRIES = 32,
    TEXT_BYTES = 7, /* that fit in a key, beside their count */
    LAST_OFFSET =
        64, /* texts that are alike beyond it are compared whole, to bound the recursion */
    BUCKET_BITS = 8,
    AHEAD = 16, /* entries, by which a blob is fetched before it is read, and a tuple before that */
};

typedef struct {
    uint64_t key;
    const uint64_t *tuple;
} entry;

/* `spare` has room for as many. */
static void sort_by_key(entry *items, entry *spare, size_t count) {
    if (count <= FEW_ENTRIES) {
        for (size_t i = 1, at; i < count; i++) {
            entry item = items[i];
            for (at = i; at && items[at - 1].key > item.key; at--) items[at] = items[at - 1];
            items[at] = item;
        }
        return;
    }
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++) differing |= items[i].key ^ items[0].key;
    if (!differing) return;
    int shift = ML_MAX(64 - __builtin_clzll(differing) - BUCKET_BITS, 0);
    size_t next[1 << BUCKET_BITS] = {0};
    for (size_t i = 0; i < count; i++) next[(uint8_t)(items[i].key >> shift)]++;
    for (size_t bucket = 0, start = 0; bucket < ML_COUNT(next); bucket++) {
        size_t size = next[bucket];
        next[bucket] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++) spare[next[(uint8_t)(items[i].key >> shift)]++] = items[i];
    memcpy(items, spare, count * sizeof *items);
    for (size_t bucket = 0, start = 0; bucket < ML_COUNT(next); start = next[bucket++])
        if (next[bucket] - start > 1) sort_by_key(items + start, spare, next[bucket] - start);
}

/* Never 0. The count puts a text before any that continues it. */
static uint64_t text_key(ml_slice text, size_t offset) {
    uint64_t key = 0;
    for (size_t at = offset; at < offset + TEXT_BYTES; at++)
        key = (key | (at < text.size ? text.data[at] : 0)) << 8;
    return key | (1 + ML_MIN(text.size - offset, TEXT_BYTES + 1));
}

/* Gives keys that are in the order of ml_sort_compare. False if only some values are text. */
static bool set_keys(entry *items, size_t count, uint32_t column, bool descending, size_t offset) {
    size_t texts = 0, nils = 0;
    for (entry *item = items; item < items + count; item++) {
        if (items + count - item > 2 * AHEAD) {
            __builtin_prefetch(item[2 * AHEAD].tuple + 1 + column);
            ml_value coming = item[AHEAD].tuple[1 + column];
            if (ml_is_blob(coming)) __builtin_prefetch(ml_to_blob(coming)->encoded);
        }
        ml_value value = item->tuple[1 + column];
        uint64_t key =
            ml_is_blob(value) ? text_key(ml_blob_text(value), offset) : ml_value_key(value);
        item->key = value == ML_NIL ? UINT64_MAX : descending ? ~key : key;
        texts += ml_is_blob(value);
        nils += value == ML_NIL;
    }
    return !texts || texts + nils == count;
}

static int by_tuple(const void *a, const void *b, void *sort) {
    return ml_tuple_compare(sort, ((const entry *)a)->tuple, ((const entry *)b)->tuple);
}

/* The entries tie in the columns before this one, and in its first `offset` bytes. */
static void sort_ties(ml_sort *sort, entry *items, entry *spare, size_t count, uint32_t column,
                      size_t offset) {
    if (column == sort->count) {
        for (size_t i = 0; i < count; i++) items[i].key = items[i].tuple[0];
        sort_by_key(items, spare, count);
        return;
    }
    if (offset > LAST_OFFSET ||
        !set_keys(items, count, column, sort->keys[column].descending, offset)) {
        qsort_r(items, count, sizeof *items, by_tuple, sort);
        return;
    }
    sort_by_key(items, spare, count);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && items[end].key == items[first].key) end++;
        if (end - first == 1) continue;
        ml_value value = items[first].tuple[1 + column];
        if (ml_is_blob(value) && ml_blob_text(value).size > offset + TEXT_BYTES)
            sort_ties(sort, items + first, spare, end - first, column, offset + TEXT_BYTES);
        else
            sort_ties(sort, items + first, spare, end - first, column + 1, 0);
    }
}

uint64_t *ml_sort_tuples(ml_sort sort, const uint64_t *tuples, size_t count) {
    size_t words = 1 + sort.count;
    entry *items = ml_alloc(count, sizeof *items);
    for (size_t i = 0; i < count; i++) items[i].tuple = tuples + i * words;
    /* The result's memory is the spare room until the end. */
    void *room = ml_alloc(count, ML_MAX(words * sizeof *tuples, sizeof *items));
    sort_ties(&sort, items, room, count, 0, 0);
    for (size_t i = 0; i < count; i++)
        memcpy((uint64_t *)room + i * words, items[i].tuple, words * sizeof *tuples);
    free(items);
    return room;
}
