#include "world/hits.h"

static int by_distance(const void *left, const void *right) {
    const ml_hit *a = left, *b = right;
    if (a->distance != b->distance) return a->distance < b->distance ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

/* Most queries have a few hits, or a small limit. */
static void insert_in_order(ml_hits *hits, size_t sorted, size_t kept) {
    for (size_t i = sorted; i < hits->count; i++) {
        ml_hit hit = hits->items[i];
        size_t at = ML_MIN(i, kept);
        for (; at && by_distance(&hit, &hits->items[at - 1]) < 0; at--)
            hits->items[at] = hits->items[at - 1];
        hits->items[at] = hit;
    }
}

void ml_hits_sort(ml_hits *hits, size_t limit) {
    enum { FEW_HITS = 16 };
    size_t sorted = 1, kept = ML_MIN(hits->count, limit);
    while (sorted < hits->count && by_distance(&hits->items[sorted - 1], &hits->items[sorted]) < 0)
        sorted++;
    if (kept <= FEW_HITS)
        insert_in_order(hits, sorted, kept);
    else if (sorted < hits->count)
        qsort(hits->items, hits->count, sizeof *hits->items, by_distance);
    hits->count = kept;
}

typedef struct {
    const ml_sort *sort;
    const uint64_t *tuples;
} tuple_order;

static int by_tuple(const void *left, const void *right, void *context) {
    const ml_hit *a = left, *b = right;
    const tuple_order *order = context;
    return ml_tuple_compare(order->sort, order->tuples + a->tuple, order->tuples + b->tuple);
}

/* Hits that are sorted by one number are quicker to compare with that in place of their tuples. */
static bool take_numbers(ml_hits *hits, const ml_sort *sort) {
    const uint64_t *values = hits->tuples.items + 1;
    for (size_t i = 0; i < hits->count; i++)
        if (!ml_is_number(values[hits->items[i].tuple])) return false;
    for (ml_hit *hit = hits->items; hit < hits->items + hits->count; hit++)
        hit->distance = ml_to_number(values[hit->tuple]) * (sort->keys[0].descending ? -1 : 1);
    return true;
}

void ml_hits_sort_by(ml_hits *hits, const ml_sort *sort, size_t limit) {
    if (!hits->count) return;
    if (sort->count == 1 && hits->count <= limit && take_numbers(hits, sort)) {
        ml_hits_sort(hits, limit);
        return;
    }
    tuple_order order = {sort, hits->tuples.items};
    size_t sorted = 1;
    while (sorted < hits->count &&
           by_tuple(&hits->items[sorted - 1], &hits->items[sorted], &order) < 0)
        sorted++;
    if (sorted < hits->count)
        qsort_r(hits->items, hits->count, sizeof *hits->items, by_tuple, &order);
    hits->count = ML_MIN(hits->count, limit);
}
