#include "view/patch_cache.h"

#include "base/patch.h"
#include "base/utf8.h"

/* The cache may pass these only by one patch. */
enum { MOST_CACHED_BYTES = 2 << 20, MOST_CACHED_PATCHES = 32768 };

/* JSON spells every key as text, so keys of two of these classes may be spelt alike. */
enum { KEY_NUMBER = 1, KEY_REF = 2, KEY_BOOL = 4, KEY_LOOKALIKE = 8, KEY_ANY = 15 };

static int key_class(ml_item key) {
    if (key.tag == ML_TAG_INT || key.tag == ML_TAG_FLOAT) return KEY_NUMBER;
    if (key.tag != ML_TAG_STRING) return key.tag == ML_TAG_REF ? KEY_REF : KEY_BOOL;
    if (!ml_utf8_valid(key.bytes)) return KEY_ANY; /* each bad byte becomes U+FFFD */
    uint8_t first = key.bytes.size ? *key.bytes.data : 0;
    bool lookalike = first == '-' || (first >= '0' && first <= '9') ||
                     ml_slice_is(key.bytes, "true") || ml_slice_is(key.bytes, "false");
    return lookalike ? KEY_LOOKALIKE : 0;
}

static bool keys_stay_apart(ml_slice patch, ml_slice to);

static bool list_keys_stay_apart(ml_slice patch, ml_slice to) {
    ml_reader items = ml_codec_contents(to);
    size_t unread = 0; /* items before the next step, which are skipped only for an edit */
    for (ml_reader in = ml_codec_contents(patch); ml_reader_more(&in);) {
        ml_slice step = ml_decode_value(&in);
        ml_item head = ml_codec_head(step);
        if (head.tag != ML_TAG_MAP) {
            unread += head.number > 0 ? (size_t)head.number : head.count;
            continue;
        }
        for (; unread; unread--) ml_decode_value(&items);
        if (!keys_stay_apart(ml_codec_get(step, "edit"), ml_decode_value(&items))) return false;
    }
    return true;
}

static bool map_keys_stay_apart(ml_slice patch, ml_slice to) {
    int classes = 0;
    for (ml_reader in = ml_codec_contents(to); ml_reader_more(&in); ml_decode_value(&in))
        classes |= key_class(ml_decode_item(&in));
    ml_reader members = ml_codec_contents(to);
    for (ml_reader in = ml_codec_contents(patch); ml_reader_more(&in);) {
        ml_item key = ml_decode_item(&in), found;
        ml_slice step = ml_decode_value(&in), value;
        classes |= key_class(key);
        if (*step.data != ML_TAG_MAP) continue;
        do {
            found = ml_decode_item(&members);
            value = ml_decode_value(&members);
        } while (ml_item_compare(&found, &key) < 0 && ml_reader_more(&members));
        if (!keys_stay_apart(ml_codec_get(step, "edit"), value)) return false;
    }
    return !(classes & (classes - 1));
}

/* Whether, in JSON too, each key of the patch can name only one member of the map that it edits. */
static bool keys_stay_apart(ml_slice patch, ml_slice to) {
    return *to.data == ML_TAG_LIST ? list_keys_stay_apart(patch, to)
                                   : map_keys_stay_apart(patch, to);
}

/* Reads one value, unless it has more levels of lists and maps than that. */
static bool nests_within(ml_reader *in, int levels) {
    ml_item item = ml_decode_item(in);
    if (item.tag != ML_TAG_LIST && item.tag != ML_TAG_MAP) return true;
    bool fits = levels > 0;
    for (size_t left = item.count * (item.tag == ML_TAG_MAP ? 2 : 1); fits && left; left--)
        fits = nests_within(in, levels - 1);
    return fits;
}

static ml_slice make_patch(ml_patch_cache *cache, const ml_undo_log *log, ml_undo_span span,
                           ml_slice now) {
    cache->held.size = cache->patch.size = 0;
    ml_undo_log_restore(log, span, now, &cache->held);
    if (!ml_patch_diff(ml_buffer_slice(&cache->held), now, &cache->patch)) return (ml_slice){0};
    ml_slice patch = ml_buffer_slice(&cache->patch);
    ml_reader in = ml_reader_of(patch);
    bool suits_json = nests_within(&in, ML_CODEC_MAX_DEPTH) && keys_stay_apart(patch, now);
    return suits_json ? patch : (ml_slice){0};
}

ml_slice ml_patch_since(ml_patch_cache *cache, const ml_undo_log *log, ml_undo_subject subject,
                        uint32_t since, ml_value now) {
    ml_undo_span span;
    if (!ml_undo_log_find(log, subject, since, &span)) return (ml_slice){0};
    uint64_t offset = ml_idmap_get(&cache->offsets, span.first);
    if (offset) {
        ml_reader in = ml_reader_of(ml_buffer_slice(&cache->bytes));
        in.at += offset - 1;
        if (ml_read_varint(&in) == span.last) return ml_read_sized(&in);
    }
    if (cache->bytes.size > MOST_CACHED_BYTES || cache->offsets.count > MOST_CACHED_PATCHES) {
        cache->bytes.size = 0;
        ml_idmap_clear(&cache->offsets);
    }
    ml_slice patch = make_patch(cache, log, span, ml_value_bytes(now));
    ml_idmap_set(&cache->offsets, span.first, cache->bytes.size + 1);
    ml_buffer_varint(&cache->bytes, span.last);
    ml_buffer_sized(&cache->bytes, patch);
    return patch;
}

void ml_patch_cache_free(ml_patch_cache *cache) {
    ml_idmap_free(&cache->offsets);
    ml_buffer_free(&cache->bytes);
    ml_buffer_free(&cache->held);
    ml_buffer_free(&cache->patch);
}
