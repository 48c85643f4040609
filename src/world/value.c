#include "world/value.h"

#include "base/hash.h"
#include "base/patch.h"

static ml_blob *allocate(size_t size) {
    ml_blob *blob = ml_realloc(NULL, ML_MAX(sizeof *blob, offsetof(ml_blob, encoded) + size), 1);
    blob->size = (uint32_t)size;
    blob->shared = false;
    return blob;
}

static ml_value new_blob(ml_slice encoded, uint64_t hash) {
    ml_blob *blob = allocate(encoded.size);
    blob->hash = hash;
    memcpy(blob->encoded, encoded.data, encoded.size);
    return ML_BLOB_BITS | (uintptr_t)blob;
}

ml_value ml_value_decode(ml_slice encoded) {
    ml_item head = ml_codec_head(encoded);
    switch (head.tag) {
    case ML_TAG_NIL: return ML_NIL;
    case ML_TAG_FALSE: return ML_FALSE;
    case ML_TAG_TRUE: return ML_TRUE;
    case ML_TAG_INT:
    case ML_TAG_FLOAT: return ml_from_number(head.number);
    case ML_TAG_REF: return ml_from_ref((ml_id)head.number);
    default: return new_blob(encoded, ml_hash_bytes(encoded.data, encoded.size));
    }
}

ml_value ml_value_join(const ml_slice *parts, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += parts[i].size;
    ml_blob *blob = allocate(size);
    for (size_t i = 0, at = 0; i < count; at += parts[i++].size)
        if (parts[i].size) memcpy(blob->encoded + at, parts[i].data, parts[i].size);
    blob->hash = ml_hash_bytes(blob->encoded, size);
    return ML_BLOB_BITS | (uintptr_t)blob;
}

ml_value ml_value_patch(ml_value old, ml_slice patch) {
    ML_SCOPED_BUFFER(patched);
    if (!ml_patch_apply(ml_value_bytes(old), patch, &patched)) return ML_NIL;
    return ml_value_decode(ml_buffer_slice(&patched));
}

ml_value ml_value_copy(ml_value value) {
    return ml_is_blob(value) ? new_blob(ml_value_bytes(value), ml_value_hash(value)) : value;
}

void ml_value_encode(ml_buffer *out, ml_value value) {
    if (ml_is_number(value))
        ml_encode_number(out, ml_to_number(value));
    else if (ml_is_ref(value))
        ml_encode_ref(out, ml_to_ref(value));
    else if (ml_is_blob(value))
        ml_buffer_add(out, ml_to_blob(value)->encoded, ml_to_blob(value)->size);
    else if (value == ML_NIL)
        ml_encode_nil(out);
    else
        ml_encode_bool(out, value == ML_TRUE);
}
