#include "base/hash.h"

#include <endian.h>
#include <string.h>

uint64_t ml_hash_bytes(const void *bytes, size_t size) {
    const uint8_t *at = bytes;
    uint64_t hash = ml_mix(size + ML_GOLDEN), word;
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = ml_mix(hash ^ le64toh(word));
    }
    word = 0;
    while (size--) word = word << 8 | at[size];
    return ml_mix(hash ^ word);
}
