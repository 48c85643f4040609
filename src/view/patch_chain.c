#include "view/patch_chain.h"

#include <math.h>

#include "base/builder.h"
#include "base/patch.h"

/* Lists. The steps only rearrange runs of items, and the bytes are copied once, at the end. */

/* An item is known by its place in a table of where each begins. */
typedef ML_VEC(const uint8_t *) item_table;

typedef struct {
    size_t first, count;
    ml_patch_chain edits; /* only a run of one item has any */
} item_run;

typedef ML_VEC(item_run) run_list;

/* Adds a list's items to the table, and then where the last one ends. */
static item_run index_items(item_table *table, ml_slice list) {
    item_run run = {table->count, .count = ml_codec_head(list).count};
    ml_reader in = ml_codec_contents(list);
    for (; ml_reader_more(&in); ml_decode_value(&in)) ML_PUSH(*table, in.at);
    ML_PUSH(*table, in.at);
    return run;
}

/* Moves that many items from the runs at `next` to the end of `to`, or with NULL drops them. */
static void move_items(item_run **next, size_t count, run_list *to) {
    while (count) {
        item_run *source = *next, part = *source;
        part.count = ML_MIN(count, source->count);
        source->first += part.count;
        source->count -= part.count;
        *next += !source->count;
        count -= part.count;
        if (to)
            ML_PUSH(*to, part);
        else
            free(part.edits.items);
    }
}

static void apply_steps(ml_slice patch, item_table *table, run_list *from, run_list *to) {
    item_run *next = from->items;
    to->count = 0;
    ML_RESERVE(*to, from->count + 1);
    for (ml_reader in = ml_codec_contents(patch); ml_reader_more(&in);) {
        ml_slice step = ml_decode_value(&in);
        ml_item head = ml_codec_head(step);
        if (head.tag == ML_TAG_INT) {
            move_items(&next, (size_t)fabs(head.number), head.number > 0 ? to : NULL);
        } else if (head.tag == ML_TAG_LIST) {
            ML_PUSH(*to, index_items(table, step));
        } else {
            move_items(&next, 1, to);
            ML_PUSH(to->items[to->count - 1].edits, ml_codec_get(step, "edit"));
        }
    }
    for (; next != from->items + from->count; next++) ML_PUSH(*to, *next);
}

static void apply_to_list(ml_slice from, const ml_patch_chain *chain, ml_buffer *out) {
    item_table table = {0};
    run_list runs[2] = {0};
    ML_PUSH(runs[0], index_items(&table, from));
    for (size_t i = 0; i < chain->count; i++)
        apply_steps(chain->items[i], &table, &runs[i % 2], &runs[1 - i % 2]);
    const run_list *result = &runs[chain->count % 2];
    size_t count = 0;
    for (size_t i = 0; i < result->count; i++) count += result->items[i].count;
    ml_encode_list(out, count);
    for (size_t i = 0; i < result->count; i++) {
        const item_run *run = &result->items[i];
        const uint8_t *start = table.items[run->first], *end = table.items[run->first + run->count];
        ml_patch_chain_apply((ml_slice){start, (size_t)(end - start)}, &run->edits, out);
        free(run->edits.items);
    }
    free(table.items);
    free(runs[0].items);
    free(runs[1].items);
}

/* Maps. The steps of all the patches are sorted by key, and merged with the members. */

typedef struct {
    ml_item key;
    size_t order;
    ml_slice step;
} keyed_step;

static int by_key_then_order(const void *a, const void *b) {
    const keyed_step *left = a, *right = b;
    int order = ml_item_compare(&left->key, &right->key);
    return order ? order : (left->order > right->order) - (left->order < right->order);
}

/* Copies the members that come before the key. Returns its own value, which is empty if absent. */
static ml_slice copy_up_to(const ml_item *key, ml_reader *members, ml_builder *map) {
    while (ml_reader_more(members)) {
        ml_reader rest = *members;
        ml_item found = ml_decode_item(&rest);
        int order = key ? ml_item_compare(&found, key) : -1;
        if (order > 0) break;
        ml_slice value = ml_decode_value(&rest);
        if (order)
            ml_buffer_add(ml_builder_item(map), members->at, (size_t)(rest.at - members->at));
        *members = rest;
        if (!order) return value;
    }
    return (ml_slice){0};
}

static void apply_to_map(ml_slice from, const ml_patch_chain *chain, ml_buffer *out) {
    ML_VEC(keyed_step) steps = {0};
    for (size_t i = 0; i < chain->count; i++)
        for (ml_reader in = ml_codec_contents(chain->items[i]); ml_reader_more(&in);) {
            ml_item key = ml_decode_item(&in);
            ML_PUSH(steps, (keyed_step){key, i, ml_decode_value(&in)});
        }
    if (steps.count) qsort(steps.items, steps.count, sizeof *steps.items, by_key_then_order);
    ml_builder map = ml_build_unsorted_map(out);
    ml_reader members = ml_codec_contents(from);
    ml_patch_chain edits = {0};
    for (size_t i = 0; i < steps.count;) {
        const ml_item *key = &steps.items[i].key;
        ml_slice value = copy_up_to(key, &members, &map);
        for (edits.count = 0; i < steps.count && !ml_item_compare(&steps.items[i].key, key); i++) {
            ml_slice step = steps.items[i].step;
            if (*step.data == ML_TAG_MAP) {
                ML_PUSH(edits, ml_codec_get(step, "edit"));
                continue;
            }
            ml_reader set = ml_codec_contents(step);
            value = (ml_slice){set.at, (size_t)(set.end - set.at)};
            edits.count = 0;
        }
        if (!value.size) continue;
        ml_encode_item(ml_builder_item(&map), key);
        ml_patch_chain_apply(value, &edits, out);
    }
    copy_up_to(NULL, &members, &map);
    ml_builder_end(&map);
    free(edits.items);
    free(steps.items);
}

void ml_patch_chain_apply(ml_slice from, const ml_patch_chain *chain, ml_buffer *out) {
    if (!chain->count)
        ml_buffer_add(out, from.data, from.size);
    else if (*from.data == ML_TAG_LIST)
        apply_to_list(from, chain, out);
    else
        apply_to_map(from, chain, out);
}
