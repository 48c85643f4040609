/* Applies a patch, and trusts none of its bytes. */
#include <math.h>

#include "base/builder.h"
#include "base/patch.h"

static bool apply(ml_reader *from, ml_reader *patch, ml_buffer *out, int depth);

static void copy_values(ml_reader *in, size_t count, ml_buffer *out) {
    ml_slice values = ml_decode_values(in, count);
    ml_buffer_add(out, values.data, values.size);
}

/* Reads the rest of { edit = patch }, whose head is `step`. */
static bool apply_edit(const ml_item *step, ml_reader *from, ml_reader *patch, ml_buffer *out,
                       int depth) {
    if (step->tag != ML_TAG_MAP || step->count != 1) return false;
    ml_item key = ml_decode_item(patch);
    return key.tag == ML_TAG_STRING && ml_slice_is(key.bytes, "edit") &&
           apply(from, patch, out, depth + 1);
}

static bool apply_list(ml_reader *from, size_t left, ml_reader *patch, size_t steps, ml_buffer *out,
                       int depth) {
    ml_builder list = ml_build_list(out);
    for (; steps; steps--) {
        ml_item step = ml_decode_item(patch);
        if (step.tag == ML_TAG_LIST) {
            copy_values(patch, step.count, out);
            list.count += step.count;
        } else if (step.tag == ML_TAG_INT) {
            if (fabs(step.number) > (double)left) return false;
            size_t count = (size_t)fabs(step.number);
            left -= count;
            if (step.number < 0) {
                ml_decode_values(from, count);
                continue;
            }
            copy_values(from, count, out);
            list.count += count;
        } else if (!left-- || !apply_edit(&step, from, patch, ml_builder_item(&list), depth)) {
            return false;
        }
    }
    copy_values(from, left, out);
    list.count += left;
    ml_builder_end(&list);
    return true;
}

static int compare_next_key(ml_reader map, const ml_item *key) {
    ml_item next = ml_decode_item(&map);
    return ml_item_compare(&next, key);
}

static bool apply_map(ml_reader *from, size_t left, ml_reader *patch, size_t steps, ml_buffer *out,
                      int depth) {
    ml_builder map = ml_build_unsorted_map(out);
    for (ml_item last = {.tag = ML_TAG_NIL}; steps; steps--) {
        ml_slice name = ml_decode_value(patch);
        ml_item key = ml_codec_head(name), step = ml_decode_item(patch);
        if (key.tag == ML_TAG_LIST || key.tag == ML_TAG_MAP || key.tag == ML_TAG_PLAN ||
            ml_item_compare(&last, &key) >= 0)
            return false;
        last = key;
        for (; left && compare_next_key(*from, &key) < 0; left--)
            copy_values(from, 2, ml_builder_item(&map));
        bool present = left && compare_next_key(*from, &key) == 0;
        left -= present;
        if (step.tag == ML_TAG_LIST) {
            if (step.count > 1 || (!step.count && !present)) return false;
            if (present) ml_decode_values(from, 2);
            if (step.count) ml_buffer_add(ml_builder_item(&map), name.data, name.size);
            copy_values(patch, step.count, out);
        } else {
            if (!present) return false;
            copy_values(from, 1, ml_builder_item(&map));
            if (!apply_edit(&step, from, patch, out, depth)) return false;
        }
    }
    copy_values(from, left * 2, out);
    map.count += left;
    ml_builder_end(&map);
    return true;
}

static bool apply(ml_reader *from, ml_reader *patch, ml_buffer *out, int depth) {
    ml_item old = ml_decode_item(from), steps = ml_decode_item(patch);
    if (depth > ML_PATCH_MAX_DEPTH || old.tag != steps.tag) return false;
    if (old.tag == ML_TAG_LIST) return apply_list(from, old.count, patch, steps.count, out, depth);
    return old.tag == ML_TAG_MAP && apply_map(from, old.count, patch, steps.count, out, depth);
}

static bool is_read(const ml_reader *in) { return !in->failed && in->at == in->end; }

bool ml_patch_apply(ml_slice from, ml_slice patch, ml_buffer *out) {
    size_t start = out->size;
    ml_reader old = ml_reader_of(from), steps = ml_reader_of(patch);
    if (from.size && patch.size && apply(&old, &steps, out, 0) && is_read(&old) && is_read(&steps))
        return true;
    out->size = start;
    return false;
}
