/* Any bytes, read as an encoded value and as JSON. JSON that is accepted must survive a round trip.
 */
#include "base/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ml_slice input = {data, size};
    ml_buffer text = {0}, first = {0}, second = {0};
    ml_json_value(&text, input);
    ml_codec_get(input, "key");
    if (ml_json_decode(input, &first, NULL)) {
        text.size = 0;
        ml_json_value(&text, ml_buffer_slice(&first));
        if (!ml_json_decode(ml_buffer_slice(&text), &second, NULL)) abort();
        if (!ml_slice_equal(ml_buffer_slice(&first), ml_buffer_slice(&second))) abort();
    }
    ml_buffer_free(&text);
    ml_buffer_free(&first);
    ml_buffer_free(&second);
    return 0;
}
