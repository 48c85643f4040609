/* The canonical codec: equal values give equal bytes. Stored worlds depend on it.
 *
 *   nil, false, true   tag
 *   int                tag, zigzag varint        every whole number within 2^53
 *   float              tag, 8 bytes              any other finite number
 *   string, plan       tag, varint size, bytes
 *   ref                tag, varint id            an entity
 *   list               tag, varint count, values
 *   map                tag, varint count, (key, value)...   keys in ml_item_compare's order
 */
#ifndef ML_BASE_CODEC_H
#define ML_BASE_CODEC_H
#include "base/buffer.h"

enum { ML_CODEC_MAX_DEPTH = 32 };

typedef enum {
    ML_TAG_NIL,
    ML_TAG_FALSE,
    ML_TAG_TRUE,
    ML_TAG_INT,
    ML_TAG_FLOAT,
    ML_TAG_STRING,
    ML_TAG_LIST,
    ML_TAG_MAP,
    ML_TAG_REF,
    ML_TAG_PLAN,
} ml_tag;

/** One value's head. A list's or map's contents follow it in the reader. */
typedef struct {
    ml_tag tag;
    double number;  /* int, float, or a ref's id */
    ml_slice bytes; /* string or plan */
    size_t count;   /* a list's values, or a map's pairs */
} ml_item;

static inline void ml_encode_nil(ml_buffer *out) { ml_buffer_byte(out, ML_TAG_NIL); }
static inline void ml_encode_bool(ml_buffer *out, bool value) {
    ml_buffer_byte(out, value ? ML_TAG_TRUE : ML_TAG_FALSE);
}
void ml_encode_number(ml_buffer *out, double finite);
void ml_encode_string(ml_buffer *out, ml_slice text);
static inline void ml_encode_text(ml_buffer *out, const char *text) {
    ml_encode_string(out, ml_slice_of(text));
}
void ml_encode_ref(ml_buffer *out, uint64_t id);
void ml_encode_list(ml_buffer *out, size_t count);
void ml_encode_map(ml_buffer *out, size_t pairs);
void ml_encode_item(ml_buffer *out, const ml_item *item);

/** Malformed input reads as nil and fails the reader. */
ml_item ml_decode_item(ml_reader *in);
/** Skips one whole value, contents included, and returns its bytes. */
ml_slice ml_decode_value(ml_reader *in);
/** The same for several in a row. */
ml_slice ml_decode_values(ml_reader *in, size_t count);
/** The order of map keys: false, true, numbers, strings by byte, refs by id. */
int ml_item_compare(const ml_item *a, const ml_item *b);

/* Looking inside an encoded value. An empty slice reads as nil, so these chain. */
ml_item ml_codec_head(ml_slice value);
/** The value under a string key; empty if there is none, or `map` is no map. */
ml_slice ml_codec_get(ml_slice map, const char *key);
double ml_codec_number(ml_slice value, double otherwise);
static inline bool ml_codec_true(ml_slice value) { return ml_codec_head(value).tag == ML_TAG_TRUE; }
/** Empty if the value is no string. */
ml_slice ml_codec_string(ml_slice value);
/** A reader over a list's values or a map's keys and values; empty for anything else. */
ml_reader ml_codec_contents(ml_slice value);
#endif
