#include "view/message.h"

#include <math.h>
#include <stdio.h>

#include "base/suggest.h"

bool ml_message_read_keys(ml_slice map, const char *what, const char *const *keys, ml_slice *values,
                          ml_error *error) {
    for (ml_reader in = ml_codec_contents(map); ml_reader_more(&in);) {
        ml_slice key = ml_codec_string(ml_decode_value(&in)), value = ml_decode_value(&in);
        size_t known = 0;
        while (keys[known] && !ml_slice_is(key, keys[known])) known++;
        if (keys[known] && values) values[known] = value;
        if (keys[known]) continue;
        char name[48] = "";
        if (key.size) memcpy(name, key.data, ML_MIN(key.size, sizeof name - 1));
        return ml_fail(error, "%s has no key \"%s\".%s", what, name,
                       ml_suggest(name, keys, known).text);
    }
    return true;
}

bool ml_message_check_keys(ml_slice map, const char *what, const char *const *keys,
                           ml_error *error) {
    return ml_message_read_keys(map, what, keys, NULL, error);
}

ml_builder ml_message_begin(ml_buffer *out, const char *op) {
    out->size = 0;
    ml_buffer_byte(out, ML_MESSAGE_MAP);
    ml_builder map = ml_build_unsorted_map(out);
    ml_put_text(&map, "op", op);
    return map;
}

void ml_message_send(const ml_builder *message, ml_sink sink) {
    ml_builder_end(message);
    sink.send(sink.context, ml_buffer_slice(message->out));
}

void ml_encode_floats(ml_buffer *out, const float *numbers, size_t count) {
    ml_encode_list(out, count);
    for (size_t i = 0; i < count; i++) ml_encode_number(out, ml_float_decimal(numbers[i]));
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
