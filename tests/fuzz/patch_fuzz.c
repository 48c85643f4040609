/* Any bytes, as a value and then a patch for it. Then the same as JSON, which gives two canonical
 * values: what a patch makes of the first, and the second itself, must be reached by a diff. */
#include "base/json.h"
#include "base/patch.h"

static void check_diff(ml_slice from, ml_slice to) {
    ML_SCOPED_BUFFER(patch);
    ML_SCOPED_BUFFER(patched);
    if (!ml_patch_diff(from, to, &patch)) return;
    if (patch.size >= to.size || !ml_patch_apply(from, ml_buffer_slice(&patch), &patched) ||
        !ml_slice_equal(ml_buffer_slice(&patched), to))
        abort();
}

static void check_pair(ml_reader in, bool canonical) {
    ML_SCOPED_BUFFER(patched);
    ml_slice from = ml_decode_value(&in), rest = ml_read_bytes(&in, (size_t)(in.end - in.at));
    if (canonical) check_diff(from, rest);
    if (!ml_patch_apply(from, rest, &patched)) return;
    ml_reader result = ml_reader_of(ml_buffer_slice(&patched));
    if (ml_decode_value(&result).size != patched.size || patched.size > from.size + rest.size)
        abort();
    if (canonical) check_diff(from, ml_buffer_slice(&patched));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ml_slice input = {data, size};
    ML_SCOPED_BUFFER(pair);
    check_pair(ml_reader_of(input), false);
    if (ml_json_decode(input, &pair, NULL) && pair.data[0] == ML_TAG_LIST &&
        ml_codec_head(ml_buffer_slice(&pair)).count == 2)
        check_pair(ml_codec_contents(ml_buffer_slice(&pair)), true);
    return 0;
}
