#include "world/appends.h"

enum { HEAD_BYTES = 4, FREE_COPY_BYTES = 4096, COPIED_BYTES_A_BYTE = 8 };

ml_items ml_items_of(ml_value list) {
    ml_reader in = ml_reader_of(ml_value_bytes(list));
    ml_item head = ml_decode_item(&in);
    if (head.tag != ML_TAG_LIST) return (ml_items){0};
    return (ml_items){{in.at, (size_t)(in.end - in.at)}, head.count};
}

ml_items ml_items_take(ml_items *items, size_t count) {
    ml_items taken = *items;
    if (count >= items->count) {
        *items = (ml_items){0};
        return taken;
    }
    ml_reader in = ml_reader_of(items->bytes);
    taken = (ml_items){ml_decode_values(&in, count), count};
    *items = (ml_items){{in.at, items->bytes.size - taken.bytes.size}, items->count - count};
    return taken;
}

size_t ml_append_copy_cost(ml_value list) {
    size_t size = ml_value_bytes(list).size;
    if (size < FREE_COPY_BYTES) return 0;
    return ((size_t)1 << (63 - __builtin_clzll(size))) / COPIED_BYTES_A_BYTE;
}

bool ml_appends_fit(const ml_appends *appends, ml_value list) {
    return HEAD_BYTES + ml_value_bytes(list).size + appends->added.size <= ML_MAX_VALUE_BYTES;
}

ml_appends ml_appends_begin(ml_value base, size_t keep_last) {
    return (ml_appends){keep_last, base, ml_items_of(base), .copy_cost = ml_append_copy_cost(base)};
}

ml_items ml_appends_items(const ml_appends *appends) {
    if (!appends->added_kept) return (ml_items){0};
    size_t gone = appends->added_gone;
    return (ml_items){{appends->added.data + gone, appends->added.size - gone},
                      appends->added_kept};
}

static void keep_last(ml_items *items, size_t count) {
    if (items->count > count) ml_items_take(items, items->count - count);
}

bool ml_appends_add(ml_appends *appends, ml_slice item) {
    ml_items kept = appends->kept, added = ml_appends_items(appends);
    keep_last(&added, appends->keep_last - 1);
    keep_last(&kept, appends->keep_last - 1 - added.count);
    if (HEAD_BYTES + kept.bytes.size + added.bytes.size + item.size > ML_MAX_VALUE_BYTES)
        return false;
    appends->kept = kept;
    appends->added_kept = added.count + 1;
    appends->added_gone = appends->added.size - added.bytes.size;
    ml_buffer_add(&appends->added, item.data, item.size);
    return true;
}

ml_value ml_appends_apply(const ml_appends *appends, ml_value list) {
    ml_items kept = ml_items_of(list), added = ml_appends_items(appends);
    keep_last(&kept, appends->keep_last - added.count);
    ML_SCOPED_BUFFER(head);
    ml_encode_list(&head, kept.count + added.count);
    const ml_slice parts[] = {ml_buffer_slice(&head), kept.bytes, added.bytes};
    return ml_value_join(parts, ML_COUNT(parts));
}
