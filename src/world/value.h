/* What a field holds, in eight bytes: a finite double as itself, and anything else in the bits of
 * a NaN. Strings, tables and plans are immutable blobs, each with one owner. That of a shared one
 * is its world; see ml_world_value. */
#ifndef ML_WORLD_VALUE_H
#define ML_WORLD_VALUE_H
#include "base/codec.h"

typedef uint64_t ml_id;  /* 0 is nobody */
typedef int64_t ml_time; /* milliseconds of game time */
typedef uint64_t ml_value;

#define ML_MAX_ID UINT64_C(99999999999999)
#define ML_NEVER INT64_MAX

enum {
    ML_MAX_VALUE_BYTES = 1 << 20, /* that rules may store or send */
    ML_MIN_PATCHED_BYTES = 256,   /* a smaller value is not worth comparing with the old one */
};

#define ML_NIL UINT64_C(0xfff9000000000000)
#define ML_FALSE (ML_NIL + 1)
#define ML_TRUE (ML_NIL + 2)
#define ML_REF_BITS UINT64_C(0xfffa000000000000)
#define ML_BLOB_BITS UINT64_C(0xfffb000000000000)
#define ML_PAYLOAD_BITS UINT64_C(0x0000ffffffffffff)

typedef struct {
    uint64_t hash;
    uint32_t size;
    bool shared;
    uint8_t encoded[]; /* by the canonical codec */
} ml_blob;

static inline bool ml_is_number(ml_value value) { return value < ML_NIL; }
static inline bool ml_is_ref(ml_value value) { return (value & ~ML_PAYLOAD_BITS) == ML_REF_BITS; }
static inline bool ml_is_blob(ml_value value) { return value >= ML_BLOB_BITS; }

static inline ml_value ml_from_number(double finite) {
    ml_value value;
    finite += 0.0; /* -0 becomes 0 */
    memcpy(&value, &finite, sizeof value);
    return value;
}
static inline double ml_to_number(ml_value value) {
    double number;
    memcpy(&number, &value, sizeof number);
    return number;
}
static inline ml_value ml_from_ref(ml_id id) { return id ? ML_REF_BITS | id : ML_NIL; }
/** 0 if the value is no ref. */
static inline ml_id ml_to_ref(ml_value value) {
    return ml_is_ref(value) ? value & ML_PAYLOAD_BITS : 0;
}
static inline ml_blob *ml_to_blob(ml_value value) {
    return (ml_blob *)(uintptr_t)(value & ML_PAYLOAD_BITS); // NOLINT(performance-no-int-to-ptr)
}
/** A blob's encoded bytes; empty for any other value. */
static inline ml_slice ml_value_bytes(ml_value value) {
    if (!ml_is_blob(value)) return (ml_slice){0};
    return (ml_slice){ml_to_blob(value)->encoded, ml_to_blob(value)->size};
}

static inline uint64_t ml_value_hash(ml_value value) {
    return ml_is_blob(value) ? ml_to_blob(value)->hash : value;
}
static inline bool ml_value_equal(ml_value a, ml_value b) {
    if (a == b) return true;
    return ml_is_blob(a) && ml_is_blob(b) && ml_to_blob(a)->hash == ml_to_blob(b)->hash &&
           ml_slice_equal(ml_value_bytes(a), ml_value_bytes(b));
}

/** The caller owns the result. */
ml_value ml_value_decode(ml_slice encoded);
/** The same for a blob whose bytes are in several parts. */
ml_value ml_value_join(const ml_slice *parts, size_t count);
/** The blob that a patch (base/patch.h) makes of `old`; nil if it does not fit. */
ml_value ml_value_patch(ml_value old, ml_slice patch);
ml_value ml_value_copy(ml_value value);
void ml_value_encode(ml_buffer *out, ml_value value);
static inline void ml_value_free(ml_value value) {
    if (ml_is_blob(value) && !ml_to_blob(value)->shared) free(ml_to_blob(value));
}
#endif
