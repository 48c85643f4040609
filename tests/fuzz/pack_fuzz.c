/* Any bytes give a message, or a map that is sound. As a packed map has a checksum, the input is
 * also taken as damage to the body of a good one: a byte that chooses it, and then offsets and
 * bytes. */
#include "../unit/pack_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static ml_buffer bodies[2];
    check_packed((ml_slice){data, size});
    if (!size) return 0;
    ml_buffer *sound = &bodies[data[0] % 2];
    if (!sound->size) sample_body(data[0] % 2, sound);
    ML_SCOPED uint8_t *body = ml_copy(sound->data, sound->size);
    for (size_t at = 1; at + 3 <= size; at += 3)
        body[(size_t)(data[at] | data[at + 1] << 8) % sound->size] = data[at + 2];
    ML_SCOPED_BUFFER(packed);
    seal((ml_slice){body, sound->size}, 1, &packed);
    check_packed(ml_buffer_slice(&packed));
    return 0;
}
