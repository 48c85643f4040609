#include "base/idmap.h"

#include <string.h>

#include "base/alloc.h"
#include "base/memory.h"

enum { SMALLEST = 16, CHEAP_TO_CLEAR = 128 };

static ml_idmap_slot *probe(const ml_idmap *map, uint64_t key) {
    size_t i = ml_idmap_home(map, key);
    while (map->slots[i].key && map->slots[i].key != key) i = (i + 1) & (map->capacity - 1);
    return &map->slots[i];
}

static void grow(ml_idmap *map) {
    ml_idmap old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : SMALLEST;
    map->slots = ml_alloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key) *probe(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint64_t *ml_idmap_put(ml_idmap *map, uint64_t key) {
    if (map->count * 8 >= map->capacity * 5) grow(map);
    ml_idmap_slot *slot = probe(map, key);
    if (!slot->key) {
        *slot = (ml_idmap_slot){key, 0};
        map->count++;
    }
    return &slot->value;
}

bool ml_idmap_remove(ml_idmap *map, uint64_t key) {
    if (!map->count) return false;
    size_t mask = map->capacity - 1, hole = (size_t)(probe(map, key) - map->slots);
    if (!map->slots[hole].key) return false;
    /* Later members of the run move back, so that no lookup stops early at the hole. */
    for (size_t i = (hole + 1) & mask; map->slots[i].key; i = (i + 1) & mask) {
        if (((i - ml_idmap_home(map, map->slots[i].key)) & mask) < ((i - hole) & mask)) continue;
        map->slots[hole] = map->slots[i];
        hole = i;
    }
    map->slots[hole].key = 0;
    map->count--;
    return true;
}

void ml_idmap_set(ml_idmap *map, uint64_t key, uint64_t value) {
    if (value)
        *ml_idmap_put(map, key) = value;
    else
        ml_idmap_remove(map, key);
}

void ml_idmap_clear(ml_idmap *map) {
    if (!map->count) return;
    if (map->capacity > CHEAP_TO_CLEAR && map->count * 16 < map->capacity) {
        ml_idmap_free(map);
        return;
    }
    memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

void ml_idmap_free(ml_idmap *map) {
    free(map->slots);
    *map = (ml_idmap){0};
}

ml_idmap ml_idmap_copy(const ml_idmap *map) {
    if (!map->count) return (ml_idmap){0};
    ml_idmap copy = *map; /* on huge pages, as page faults would take most of the time */
    copy.slots = ml_huge_alloc(map->capacity, sizeof *map->slots);
    memcpy(copy.slots, map->slots, map->capacity * sizeof *map->slots);
    return copy;
}

/* Whether the maps have the same bytes in a run of slots. */
static bool same_run(const ml_idmap *a, const ml_idmap *b, size_t first) {
    return a->capacity == b->capacity &&
           !memcmp(a->slots + first, b->slots + first, SMALLEST * sizeof *a->slots);
}

size_t ml_idmap_diff(const ml_idmap *from, const ml_idmap *to, ml_idmap_visitor *visit,
                     void *context) {
    size_t count = 0;
    for (size_t run = 0; run < ML_MAX(from->capacity, to->capacity); run += SMALLEST) {
        if (same_run(from, to, run)) continue;
        for (size_t i = run; i < run + SMALLEST; i++) {
            uint64_t old = i < from->capacity ? from->slots[i].key : 0,
                     key = i < to->capacity ? to->slots[i].key : 0;
            const uint64_t *before = key ? ml_idmap_find(from, key) : NULL;
            bool gone = old && !ml_idmap_find(to, old),
                 changed = key && (!before || *before != to->slots[i].value);
            count += (size_t)gone + changed;
            if (visit && gone) visit(context, old, 0);
            if (visit && changed) visit(context, key, to->slots[i].value);
        }
    }
    return count;
}
