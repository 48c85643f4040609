#include "world/ordered.h"

static bool less(ml_entry a, ml_entry b) {
    return (a.key < b.key) | ((a.key == b.key) & (a.id < b.id));
}

/* The last chunk whose floor is not above `wanted`, or else the first. */
static size_t find_chunk(const ml_ordered *set, ml_entry wanted) {
    const ml_chunk *chunks = set->chunks.items;
    size_t low = 0, left = set->chunks.count;
    if (!less(wanted, chunks[left - 1].floor)) return left - 1; /* new ids go at the end */
    for (size_t half; left > 1; left -= half) {
        half = left / 2;
        low += less(wanted, chunks[low + half].floor) ? 0 : half;
    }
    return low;
}

static size_t find_entry(const ml_chunk *chunk, ml_entry wanted) {
    enum { ENTRIES_A_LINE = 4 };
    size_t low = 0, left = chunk->count;
    /* The chunk is seldom in the cache, and each step would wait for its own line. */
    for (size_t i = 0; i < left; i += ENTRIES_A_LINE) __builtin_prefetch(&chunk->entries[i]);
    for (size_t half; left > 1; left -= half) {
        half = left / 2;
        low += less(chunk->entries[low + half - 1], wanted) ? half : 0;
    }
    return low + less(chunk->entries[low], wanted);
}

static void insert_chunk(ml_ordered *set, size_t at, const ml_entry *entries, size_t count) {
    ml_chunk chunk = {entries[0], ml_realloc(NULL, ML_CHUNK_ENTRIES, sizeof *entries), count};
    memcpy(chunk.entries, entries, count * sizeof *entries);
    ML_PUSH(set->chunks, chunk);
    ml_chunk *chunks = set->chunks.items;
    memmove(chunks + at + 1, chunks + at, (set->chunks.count - 1 - at) * sizeof *chunks);
    chunks[at] = chunk;
}

static void drop_chunk(ml_ordered *set, size_t at) {
    ml_chunk *chunks = set->chunks.items;
    free(chunks[at].entries);
    memmove(chunks + at, chunks + at + 1, (--set->chunks.count - at) * sizeof *chunks);
}

void ml_ordered_add(ml_ordered *set, uint64_t key, ml_id id) {
    enum { HALF = ML_CHUNK_ENTRIES / 2 };
    ml_entry entry = {key, id};
    if (!set->count++) {
        insert_chunk(set, 0, &entry, 1);
        return;
    }
    size_t at = find_chunk(set, entry), index = find_entry(&set->chunks.items[at], entry);
    /* Appending leaves chunks full. */
    if (index == ML_CHUNK_ENTRIES && at + 1 == set->chunks.count) {
        insert_chunk(set, at + 1, &entry, 1);
        return;
    }
    if (set->chunks.items[at].count == ML_CHUNK_ENTRIES) {
        insert_chunk(set, at + 1, set->chunks.items[at].entries + HALF, HALF);
        set->chunks.items[at].count = HALF;
        if (index > HALF) {
            at++;
            index -= HALF;
        }
    }
    ml_chunk *chunk = &set->chunks.items[at];
    memmove(chunk->entries + index + 1, chunk->entries + index,
            (chunk->count++ - index) * sizeof entry);
    chunk->entries[index] = entry;
    if (less(entry, chunk->floor)) chunk->floor = entry;
}

void ml_ordered_remove(ml_ordered *set, uint64_t key, ml_id id) {
    ml_entry entry = {key, id};
    size_t at = find_chunk(set, entry);
    ml_chunk *chunk = &set->chunks.items[at];
    size_t index = find_entry(chunk, entry);
    memmove(chunk->entries + index, chunk->entries + index + 1,
            (--chunk->count - index) * sizeof entry);
    set->count--;
    if (at && chunk[-1].count + chunk->count <= ML_CHUNK_ENTRIES / 2) {
        memcpy(chunk[-1].entries + chunk[-1].count, chunk->entries, chunk->count * sizeof entry);
        chunk[-1].count += chunk->count;
        chunk->count = 0;
    }
    if (!chunk->count) drop_chunk(set, at);
}

void ml_ordered_free(ml_ordered *set) {
    for (size_t i = 0; i < set->chunks.count; i++) free(set->chunks.items[i].entries);
    free(set->chunks.items);
    *set = (ml_ordered){0};
}

ml_cursor ml_ordered_seek(const ml_ordered *set, uint64_t key, ml_id id) {
    if (!set->count) return (ml_cursor){set, 0, 0};
    ml_entry wanted = {key, id};
    size_t at = find_chunk(set, wanted);
    return (ml_cursor){set, at, find_entry(&set->chunks.items[at], wanted)};
}

const ml_entry *ml_ordered_before(const ml_ordered *set, uint64_t key, ml_id id) {
    ml_cursor at = ml_ordered_seek(set, key, id);
    if (at.index) return &set->chunks.items[at.chunk].entries[at.index - 1];
    if (!at.chunk) return NULL;
    const ml_chunk *earlier = &set->chunks.items[at.chunk - 1];
    return &earlier->entries[earlier->count - 1];
}
