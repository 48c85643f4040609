/* A hash map from non-zero 64-bit keys to 64-bit values. All zeros is an empty map.
 * To visit it, walk `slots[0..capacity)` and skip those whose key is 0; the order means nothing. */
#ifndef ML_BASE_IDMAP_H
#define ML_BASE_IDMAP_H
#include <stdbool.h>

#include "base/hash.h"

typedef struct {
    uint64_t key, value;
} ml_idmap_slot;

typedef struct {
    ml_idmap_slot *slots;
    size_t count, capacity; /* capacity is 0 or a power of two */
} ml_idmap;

static inline size_t ml_idmap_home(const ml_idmap *map, uint64_t key) {
    return (size_t)(key * ML_GOLDEN >> (64 - __builtin_ctzll(map->capacity)));
}

/** The key's value, or NULL. Valid until the map next changes. */
static inline uint64_t *ml_idmap_find(const ml_idmap *map, uint64_t key) {
    if (!map->count) return NULL;
    for (size_t i = ml_idmap_home(map, key); map->slots[i].key; i = (i + 1) & (map->capacity - 1))
        if (map->slots[i].key == key) return &map->slots[i].value;
    return NULL;
}

/** The key's value, or 0. */
static inline uint64_t ml_idmap_get(const ml_idmap *map, uint64_t key) {
    const uint64_t *value = ml_idmap_find(map, key);
    return value ? *value : 0;
}

/** The key's value, which is added as 0 if missing. */
uint64_t *ml_idmap_put(ml_idmap *map, uint64_t key);
/** Sets the key's value, or with 0 removes it. */
void ml_idmap_set(ml_idmap *map, uint64_t key, uint64_t value);
bool ml_idmap_remove(ml_idmap *map, uint64_t key);
/** Takes time in proportion to what the map held, not to the most it ever held. */
void ml_idmap_clear(ml_idmap *map);
/** For a map of pointers. NULL if the key is absent. */
static inline void *ml_idmap_pointer(const ml_idmap *map, uint64_t key) {
    return (void *)(uintptr_t)ml_idmap_get(map, key); // NOLINT(performance-no-int-to-ptr)
}
void ml_idmap_free(ml_idmap *map);
ml_idmap ml_idmap_copy(const ml_idmap *map);

/** Gets a key and its value in `to`, which is 0 if it is absent there. */
typedef void ml_idmap_visitor(void *context, uint64_t key, uint64_t value);
/** Counts the keys whose values differ, and visits each unless `visit` is NULL. It is a plain scan
 *  if one map began as the other's copy. */
size_t ml_idmap_diff(const ml_idmap *from, const ml_idmap *to, ml_idmap_visitor *visit,
                     void *context);
#endif
