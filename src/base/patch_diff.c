/* Finds a patch. Maps are merged by key. Lists are walked together, and from each mismatch both are
 * scanned for the nearest run of items that they share, which costs no more than the scan passes
 * over. So the time is linear, and the patch is short but not always the shortest. */
#include "base/builder.h"
#include "base/idmap.h"
#include "base/patch.h"

/* Long runs are matched first, so that items which repeat do not mislead the search. */
enum { LONG_RUN = 16, MAX_QUICK_SHIFT = 8, MIN_EDITED_BYTES = 16 };

static bool diff(ml_slice from, ml_slice to, ml_buffer *out, int depth);

static ml_slice between(const uint8_t *start, const uint8_t *end) {
    return (ml_slice){start, (size_t)(end - start)};
}

static void add_values(ml_buffer *out, size_t count, ml_slice values) {
    ml_encode_list(out, count);
    ml_buffer_add(out, values.data, values.size);
}

/* Appends { edit = patch }, if that is shorter than `to`. */
static bool add_edit(ml_slice from, ml_slice to, ml_buffer *out, int depth) {
    if (to.size < MIN_EDITED_BYTES || depth == ML_PATCH_MAX_DEPTH) return false;
    size_t start = out->size;
    ml_encode_map(out, 1);
    ml_encode_text(out, "edit");
    if (diff(from, to, out, depth + 1) && out->size - start < to.size) return true;
    out->size = start;
    return false;
}

/* Maps. */

typedef struct {
    ml_reader in;
    ml_slice name, value; /* empty after the last pair */
    ml_item key;
} pair_cursor;

/* Keys that are out of order fail the reader, since no patch could give them back. */
static void next_pair(pair_cursor *map) {
    map->name = map->value = (ml_slice){0};
    if (!ml_reader_more(&map->in)) return;
    map->name = ml_decode_value(&map->in);
    map->value = ml_decode_value(&map->in);
    ml_item key = ml_codec_head(map->name);
    map->in.failed |= ml_item_compare(&map->key, &key) >= 0;
    map->key = key;
}

static bool diff_maps(ml_reader from, ml_reader to, ml_buffer *out, int depth) {
    ml_builder patch = ml_build_unsorted_map(out);
    pair_cursor old = {.in = from}, new = {.in = to};
    next_pair(&old);
    next_pair(&new);
    while (old.name.size || new.name.size) {
        int order = !old.name.size ? 1 : !new.name.size ? -1 : ml_item_compare(&old.key, &new.key);
        if (order || !ml_slice_equal(old.value, new.value)) {
            ml_slice name = order < 0 ? old.name : new.name;
            ml_buffer_add(ml_builder_item(&patch), name.data, name.size);
            if (order < 0)
                ml_encode_list(out, 0);
            else if (order > 0 || !add_edit(old.value, new.value, out, depth))
                add_values(out, 1, new.value);
        }
        if (order <= 0) next_pair(&old);
        if (order >= 0) next_pair(&new);
    }
    ml_builder_end(&patch);
    return !old.in.failed && !new.in.failed;
}

/* Lists. */

/* Item i is the bytes from starts[i] to starts[i + 1]. */
typedef struct {
    const uint8_t **starts;
    size_t count;
} items;

static ml_slice run_at(items list, size_t first, size_t count) {
    return between(list.starts[first], list.starts[first + count]);
}
static items take(items *list, size_t count) {
    items taken = {list->starts, count};
    *list = (items){list->starts + count, list->count - count};
    return taken;
}
static bool same_run(items a, size_t in_a, items b, size_t in_b, size_t count) {
    return ml_slice_equal(run_at(a, in_a, count), run_at(b, in_b, count));
}

/* Steps wait here, in this order, so that neighbours of one sort are written as one. */
typedef struct {
    ml_builder steps;
    size_t kept, removed;
    items inserted;
    ml_idmap seen[2]; /* of each list: a run's hash to its first index + 1 */
    ml_buffer edit;
    int depth;
} list_patch;

static void write_steps(list_patch *patch) {
    if (patch->kept) ml_encode_number(ml_builder_item(&patch->steps), (double)patch->kept);
    if (patch->removed) ml_encode_number(ml_builder_item(&patch->steps), -(double)patch->removed);
    size_t count = patch->inserted.count;
    if (count) add_values(ml_builder_item(&patch->steps), count, run_at(patch->inserted, 0, count));
    patch->kept = patch->removed = patch->inserted.count = 0;
}

static void keep(list_patch *patch, size_t count) {
    if (count && (patch->removed || patch->inserted.count)) write_steps(patch);
    patch->kept += count;
}

static void replace(list_patch *patch, size_t removed, items inserted) {
    patch->removed += removed;
    if (!patch->inserted.count) patch->inserted.starts = inserted.starts;
    patch->inserted.count += inserted.count;
}

/* For two stretches with no item in common: each item is taken for an edit of the one opposite. */
static void edit_in_pairs(list_patch *patch, items from, items to) {
    while (from.count && to.count) {
        items old = take(&from, 1), new = take(&to, 1);
        patch->edit.size = 0;
        if (!add_edit(run_at(old, 0, 1), run_at(new, 0, 1), &patch->edit, patch->depth)) {
            replace(patch, 1, new);
            continue;
        }
        write_steps(patch);
        ml_buffer_add(ml_builder_item(&patch->steps), patch->edit.data, patch->edit.size);
    }
    replace(patch, from.count, to);
}

/* Sets `at` to where the nearest shared run begins in each list, or to their ends. */
static void find_run(list_patch *patch, const items lists[2], size_t run, size_t at[2]) {
    uint64_t rolling[2] = {0}; /* an item's hash has been shifted out after `run` more */
    at[0] = lists[0].count;
    at[1] = lists[1].count;
    if (ML_MIN(at[0], at[1]) < run) return;
    for (int side = 0; side < 2; side++) ml_idmap_clear(&patch->seen[side]);
    for (size_t last = 0; last < ML_MAX(lists[0].count, lists[1].count); last++) {
        for (int side = 0; side < 2; side++) {
            if (last >= lists[side].count) continue;
            ml_slice item = run_at(lists[side], last, 1);
            rolling[side] =
                (run > 1 ? rolling[side] << 64 / run : 0) + ml_hash_bytes(item.data, item.size);
        }
        if (last + 1 < run) continue;
        size_t first = last + 1 - run;
        if (last < ML_MIN(at[0], at[1]) && same_run(lists[0], first, lists[1], first, run)) {
            at[0] = at[1] = first;
            return;
        }
        for (int side = 0; side < 2; side++) {
            if (last >= lists[side].count) continue;
            size_t other = ml_idmap_get(&patch->seen[!side], rolling[side] | 1);
            if (other && same_run(lists[side], first, lists[!side], other - 1, run)) {
                at[side] = first;
                at[!side] = other - 1;
                return;
            }
            uint64_t *seen = ml_idmap_put(&patch->seen[side], rolling[side] | 1);
            if (!*seen) *seen = first + 1;
        }
    }
}

static void align(list_patch *patch, items from, items to, size_t run) {
    size_t tail = 0;
    for (;;) {
        size_t same = 0;
        while (same < ML_MIN(from.count, to.count) && same_run(from, same, to, same, 1)) same++;
        keep(patch, same);
        take(&from, same);
        take(&to, same);
        for (; run == 1 && from.count && to.count; from.count--, to.count--, tail++)
            if (!same_run(from, from.count - 1, to, to.count - 1, 1)) break;
        if (!from.count && !to.count) break;
        size_t at[2];
        find_run(patch, (items[]){from, to}, run, at);
        if (run > 1)
            align(patch, take(&from, at[0]), take(&to, at[1]), 1);
        else
            edit_in_pairs(patch, take(&from, at[0]), take(&to, at[1]));
    }
    keep(patch, tail);
}

/* The usual change: items were added at the end, and perhaps a few left the front. It is found by
 * comparing bytes, without walking the items. */
static bool add_shift(ml_reader from, size_t old_count, ml_reader to, size_t count,
                      ml_buffer *out) {
    for (size_t removed = 0; removed <= ML_MIN(MAX_QUICK_SHIFT, old_count / 2); removed++) {
        ml_slice rest = between(from.at, from.end);
        size_t kept = old_count - removed;
        if (kept < count && rest.size < (size_t)(to.end - to.at) &&
            !memcmp(rest.data, to.at, rest.size)) {
            ml_encode_list(out, 1U + (removed > 0) + (kept > 0));
            if (removed) ml_encode_number(out, -(double)removed);
            if (kept) ml_encode_number(out, (double)kept);
            add_values(out, count - kept, between(to.at + rest.size, to.end));
            return true;
        }
        ml_decode_value(&from);
    }
    return false;
}

static items split(ml_reader *in, size_t count, const uint8_t **starts) {
    for (size_t i = 0; i < count; i++) {
        starts[i] = in->at;
        ml_decode_value(in);
    }
    starts[count] = in->at;
    return (items){starts, count};
}

static bool diff_lists(ml_reader from, size_t old_count, ml_reader to, size_t count, ml_buffer *out,
                       int depth) {
    if (add_shift(from, old_count, to, count, out)) return true;
    ML_SCOPED const uint8_t **starts = ml_alloc(old_count + count + 2, sizeof *starts);
    items old = split(&from, old_count, starts), new = split(&to, count, starts + old_count + 1);
    if (from.failed || to.failed) return false;
    list_patch patch = {.steps = ml_build_list(out), .depth = depth};
    align(&patch, old, new, LONG_RUN);
    if (patch.removed || patch.inserted.count) write_steps(&patch);
    ml_builder_end(&patch.steps);
    for (int side = 0; side < 2; side++) ml_idmap_free(&patch.seen[side]);
    ml_buffer_free(&patch.edit);
    return true;
}

static bool diff(ml_slice from, ml_slice to, ml_buffer *out, int depth) {
    ml_reader old = ml_reader_of(from), new = ml_reader_of(to);
    ml_item old_head = ml_decode_item(&old), head = ml_decode_item(&new);
    if (old_head.tag != head.tag) return false;
    if (head.tag == ML_TAG_MAP) return diff_maps(old, new, out, depth);
    return head.tag == ML_TAG_LIST && diff_lists(old, old_head.count, new, head.count, out, depth);
}

/* A value that was written anew is the costliest to compare, and for nothing. A few samples of its
 * bytes, none of which the old one has, give it away. */
static bool may_be_related(ml_slice from, ml_slice to) {
    enum { SAMPLES = 8, SAMPLE_BYTES = 24 };
    size_t stride = to.size / SAMPLES;
    if (stride < SAMPLE_BYTES || !from.size) return true;
    for (size_t i = 0; i < SAMPLES; i++) {
        const uint8_t *sample = to.data + i * stride + (stride - SAMPLE_BYTES) / 2;
        if (memmem(from.data, from.size, sample, SAMPLE_BYTES)) return true;
    }
    return false;
}

bool ml_patch_diff(ml_slice from, ml_slice to, ml_buffer *out) {
    size_t start = out->size;
    if (may_be_related(from, to) && diff(from, to, out, 0) && out->size - start < to.size)
        return true;
    out->size = start;
    return false;
}
