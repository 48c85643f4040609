/* Each tile's distances from its landmarks, which would be most of a router's memory. Where weights
 * are small, a tile's distances differ little from those of the next, so five tiles fit in one
 * cache line. */
#ifndef ML_PATH_LANDMARK_TABLE_H
#define ML_PATH_LANDMARK_TABLE_H
#include <string.h>

#include "base/memory.h"
#include "path/simd/kernels.h"

typedef struct {
    uint16_t to[ML_LANDMARKS];
} ml_alt_distances;

enum { ML_ALT_BLOCK_TILES = 5, ML_ALT_BIAS = 8 };

/** The distances of five indexes in a row. */
typedef union {
    struct {
        ml_alt_distances middle;
        /* For the two tiles before it and then the two after, outwards: how each differs from the
         * last, plus the bias. Byte `i` has landmark `i` in its low half, and `i + 8` in its high.
         */
        uint8_t changes[2][2][ML_LANDMARKS / 2];
    };
    struct {
        uint32_t packed; /* 0 if they differ too much, since no distance is 0 */
        uint32_t first;  /* and then where they are in `whole` */
    };
} ml_alt_block;

typedef struct {
    const ml_alt_block *blocks;    /* or NULL, */
    const ml_alt_distances *whole; /* in which case this is by index */
} ml_landmark_table;

/** Replaces `whole`, which is by index, with blocks and the tiles that did not fit in them, unless
 *  that saves little. No distance may be 0, except in room 0, where they are not kept. */
void ml_landmark_table_pack(ml_section *blocks, ml_section *whole, const uint8_t *rooms);

static inline void ml_landmark_table_prefetch(const ml_landmark_table *table, int32_t index) {
    if (table->blocks)
        ml_prefetch(&table->blocks[(uint32_t)index / ML_ALT_BLOCK_TILES], 1);
    else
        ml_prefetch(&table->whole[index], 1);
}

static inline ml_alt_distances ml_landmark_table_at(const ml_landmark_table *table, int32_t index) {
    if (!table->blocks) return table->whole[index];
    const ml_alt_block *block = &table->blocks[(uint32_t)index / ML_ALT_BLOCK_TILES];
    uint32_t place = (uint32_t)index % ML_ALT_BLOCK_TILES;
    if (!block->packed) return table->whole[block->first + place];
    typedef uint8_t bytes __attribute__((vector_size(ML_LANDMARKS / 2)));
    typedef uint16_t half __attribute__((vector_size(ML_LANDMARKS)));
    static const uint16_t taken[ML_ALT_BLOCK_TILES][2] = {
        {ML_FAR, ML_FAR}, {ML_FAR, 0}, {0, 0}, {ML_FAR, 0}, {ML_FAR, ML_FAR}};
    half low, high;
    memcpy(&low, block->middle.to, sizeof low);
    memcpy(&high, &block->middle.to[ML_LANDMARKS / 2], sizeof high);
#pragma GCC unroll 2
    for (int step = 0; step < 2; step++) {
        bytes change;
        memcpy(&change, block->changes[place > 2][step], sizeof change);
        half both = __builtin_convertvector(change, half);
        low += ((both & 15) - (uint16_t)ML_ALT_BIAS) & taken[place][step];
        high += ((both >> 4) - (uint16_t)ML_ALT_BIAS) & taken[place][step];
    }
    ml_alt_distances found;
    memcpy(found.to, &low, sizeof low);
    memcpy(&found.to[ML_LANDMARKS / 2], &high, sizeof high);
    return found;
}
#endif
