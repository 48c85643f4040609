#include "view/message.h"

#include <math.h>
#include <stdio.h>

void ml_group_end(const ml_group *group) {
    ml_buffer *out = group->out;
    size_t at = group->count_at, count = group->count;
    for (; count >= 0x80; count >>= 7, at++) {
        ml_buffer_extend(out, 1);
        memmove(out->data + at + 1, out->data + at, out->size - at - 1);
        out->data[at] = (uint8_t)(count | 0x80);
    }
    out->data[at] = (uint8_t)count;
}

ml_group ml_list_begin(ml_buffer *out) {
    ml_buffer_byte(out, ML_TAG_LIST);
    return ml_group_begin(out);
}

ml_group ml_map_begin(ml_buffer *out) {
    ml_buffer_byte(out, ML_TAG_MAP);
    return ml_group_begin(out);
}

ml_group ml_message_begin(ml_buffer *out, const char *op) {
    out->size = 0;
    ml_buffer_byte(out, ML_MESSAGE_MAP);
    ml_group map = ml_map_begin(out);
    ml_put_text(&map, "op", op);
    return map;
}

void ml_message_send(const ml_group *message, ml_sink sink) {
    ml_group_end(message);
    sink.send(sink.context, ml_buffer_slice(message->out));
}

ml_buffer *ml_map_key(ml_group *map, const char *key) {
    ml_encode_text(ml_list_item(map), key);
    return map->out;
}

void ml_put_number(ml_group *map, const char *key, double number) {
    ml_encode_number(ml_map_key(map, key), number);
}

void ml_put_floats(ml_group *map, const char *key, const float *numbers, size_t count) {
    ml_encode_list(ml_map_key(map, key), count);
    for (size_t i = 0; i < count; i++) ml_encode_number(map->out, ml_float_decimal(numbers[i]));
}

void ml_put_bool(ml_group *map, const char *key, bool value) {
    ml_encode_bool(ml_map_key(map, key), value);
}

void ml_put_text(ml_group *map, const char *key, const char *text) {
    ml_encode_text(ml_map_key(map, key), text);
}

void ml_put_encoded(ml_group *map, const char *key, ml_slice value) {
    if (value.size) ml_buffer_add(ml_map_key(map, key), value.data, value.size);
}

void ml_put_member(ml_group *map, const char *key, ml_slice source) {
    ml_put_encoded(map, key, ml_codec_get(source, key));
}

double ml_float_decimal(float number) {
    if (number == truncf(number)) return number;
    char digits[32];
    for (int precision = 6; precision <= 9; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (strtof(digits, NULL) == number) break;
    }
    return strtod(digits, NULL);
}
