#include "base/codec.h"

#include <math.h>

void ml_encode_number(ml_buffer *out, double finite) {
    if (fabs(finite) <= 0x1p53 && finite == (double)(int64_t)finite) {
        int64_t whole = (int64_t)finite;
        ml_buffer_byte(out, ML_TAG_INT);
        ml_buffer_varint(out, whole < 0 ? (uint64_t)-whole * 2 - 1 : (uint64_t)whole * 2);
        return;
    }
    uint64_t bits;
    memcpy(&bits, &finite, sizeof bits);
    ml_buffer_byte(out, ML_TAG_FLOAT);
    ml_buffer_u64(out, bits);
}

static void encode_counted(ml_buffer *out, ml_tag tag, uint64_t count) {
    ml_buffer_byte(out, (uint8_t)tag);
    ml_buffer_varint(out, count);
}

void ml_encode_string(ml_buffer *out, ml_slice text) {
    ml_buffer_byte(out, ML_TAG_STRING);
    ml_buffer_sized(out, text);
}

void ml_encode_ref(ml_buffer *out, uint64_t id) { encode_counted(out, ML_TAG_REF, id); }
void ml_encode_list(ml_buffer *out, size_t count) { encode_counted(out, ML_TAG_LIST, count); }
void ml_encode_map(ml_buffer *out, size_t pairs) { encode_counted(out, ML_TAG_MAP, pairs); }

void ml_encode_item(ml_buffer *out, const ml_item *item) {
    switch (item->tag) {
    case ML_TAG_INT:
    case ML_TAG_FLOAT: ml_encode_number(out, item->number); break;
    case ML_TAG_STRING:
    case ML_TAG_PLAN:
        ml_buffer_byte(out, (uint8_t)item->tag);
        ml_buffer_sized(out, item->bytes);
        break;
    case ML_TAG_REF: ml_encode_ref(out, (uint64_t)item->number); break;
    case ML_TAG_LIST:
    case ML_TAG_MAP: encode_counted(out, item->tag, item->count); break;
    default: ml_buffer_byte(out, (uint8_t)item->tag);
    }
}

/* Inlined, it does only what its caller uses of the item. */
static inline __attribute__((always_inline)) ml_item decode_item(ml_reader *in) {
    ml_item item = {.tag = (ml_tag)ml_read_byte(in)};
    uint64_t bits;
    switch (item.tag) {
    case ML_TAG_NIL:
    case ML_TAG_FALSE:
    case ML_TAG_TRUE: break;
    case ML_TAG_INT:
        bits = ml_read_varint(in);
        item.number = (double)(bits & 1 ? -(int64_t)(bits >> 1) - 1 : (int64_t)(bits >> 1));
        break;
    case ML_TAG_FLOAT:
        bits = ml_read_u64(in);
        memcpy(&item.number, &bits, sizeof bits);
        in->failed |= !isfinite(item.number);
        break;
    case ML_TAG_STRING:
    case ML_TAG_PLAN: item.bytes = ml_read_sized(in); break;
    case ML_TAG_REF:
        bits = ml_read_varint(in);
        item.number = (double)bits;
        in->failed |= bits >> 47 != 0;
        break;
    case ML_TAG_LIST:
    case ML_TAG_MAP:
        item.count = (size_t)ml_read_varint(in);
        in->failed |= item.count > (size_t)(in->end - in->at); /* each takes a byte at least */
        break;
    default: in->failed = true;
    }
    return in->failed ? (ml_item){.tag = ML_TAG_NIL} : item;
}

ml_item ml_decode_item(ml_reader *in) { return decode_item(in); }

static inline __attribute__((always_inline)) ml_slice skip(ml_reader *in, size_t count) {
    const uint8_t *start = in->at;
    ml_reader rest = *in; /* which can stay in registers */
    for (size_t left = count; left && !rest.failed; left--) {
        ml_item item = decode_item(&rest);
        left += item.tag == ML_TAG_MAP ? item.count * 2 : item.count;
    }
    *in = rest;
    return (ml_slice){start, rest.failed ? 0 : (size_t)(rest.at - start)};
}

ml_slice ml_decode_value(ml_reader *in) { return skip(in, 1); }
ml_slice ml_decode_values(ml_reader *in, size_t count) { return skip(in, count); }

int ml_item_compare(const ml_item *a, const ml_item *b) {
    int a_rank = a->tag == ML_TAG_FLOAT ? ML_TAG_INT : (int)a->tag;
    int b_rank = b->tag == ML_TAG_FLOAT ? ML_TAG_INT : (int)b->tag;
    if (a_rank != b_rank) return a_rank - b_rank;
    if (a->tag == ML_TAG_STRING) return ml_slice_compare(a->bytes, b->bytes);
    return (a->number > b->number) - (a->number < b->number);
}

ml_item ml_codec_head(ml_slice value) {
    ml_reader in = ml_reader_of(value);
    return decode_item(&in);
}

ml_reader ml_codec_contents(ml_slice value) {
    ml_reader in = ml_reader_of(value);
    return decode_item(&in).count ? in : (ml_reader){0};
}

ml_slice ml_codec_get(ml_slice map, const char *key) {
    if (!map.size || map.data[0] != ML_TAG_MAP) return (ml_slice){0};
    ml_slice wanted = ml_slice_of(key);
    for (ml_reader in = ml_codec_contents(map); ml_reader_more(&in);) {
        ml_item name = decode_item(&in);
        ml_slice value = ml_decode_value(&in);
        if (name.tag == ML_TAG_STRING && ml_slice_equal(name.bytes, wanted)) return value;
    }
    return (ml_slice){0};
}

double ml_codec_number(ml_slice value, double otherwise) {
    ml_item item = ml_codec_head(value);
    bool numeric = item.tag == ML_TAG_INT || item.tag == ML_TAG_FLOAT || item.tag == ML_TAG_REF;
    return numeric ? item.number : otherwise;
}

ml_slice ml_codec_string(ml_slice value) {
    ml_item item = ml_codec_head(value);
    return item.tag == ML_TAG_STRING ? item.bytes : (ml_slice){0};
}
