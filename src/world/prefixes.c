#include "world/prefixes.h"

#include "base/hash.h"

enum { SLOTS = 1 << 16, PROBES = 4, SHORTEST = 6, LONGEST = UINT8_MAX };

struct ml_prefix {
    uint8_t *bytes; /* NULL while it has no references */
    uint32_t references;
    uint16_t tag; /* more bits of the hash of the prefix that it holds, or was last asked for */
    uint8_t size;
};

void ml_prefixes_free(ml_prefixes *prefixes) {
    for (size_t i = 0; prefixes->slots && i < SLOTS; i++) free(prefixes->slots[i].bytes);
    free(prefixes->slots);
    prefixes->slots = NULL;
}

ml_slice ml_prefixes_get(const ml_prefixes *prefixes, uint16_t number) {
    if (!number) return (ml_slice){0};
    return (ml_slice){prefixes->slots[number].bytes, prefixes->slots[number].size};
}

/* A prefix is kept from its second use, so random keys cost nothing. */
uint16_t ml_prefixes_retain(ml_prefixes *prefixes, ml_slice key) {
    while (key.size && key.data[key.size - 1] >= '0' && key.data[key.size - 1] <= '9') key.size--;
    if (key.size < SHORTEST || key.size > LONGEST) return 0;
    if (!prefixes->slots) prefixes->slots = ml_alloc(SLOTS, sizeof *prefixes->slots);
    uint64_t hash = ml_hash_bytes(key.data, key.size);
    uint16_t first = (uint16_t)(1 + hash % (SLOTS - 1 - PROBES)), tag = hash >> 48, vacant = 0;
    for (int probe = 0; probe < PROBES; probe++) {
        uint16_t number = (uint16_t)(first + probe);
        ml_prefix *slot = &prefixes->slots[number];
        if (!slot->bytes && !vacant) vacant = number;
        if (slot->tag != tag) continue;
        if (!slot->bytes)
            *slot = (ml_prefix){ml_copy(key.data, key.size), 0, tag, (uint8_t)key.size};
        if (!ml_slice_equal(ml_prefixes_get(prefixes, number), key)) continue;
        slot->references++;
        return number;
    }
    if (vacant) prefixes->slots[vacant].tag = tag;
    return 0;
}

void ml_prefixes_release(ml_prefixes *prefixes, uint16_t number) {
    if (!number || --prefixes->slots[number].references) return;
    free(prefixes->slots[number].bytes);
    prefixes->slots[number].bytes = NULL;
}
