/* A graph as bits, row by row and column by column, for jump point search to scan in blocks. */
#ifndef ML_PATH_BITMAPS_H
#define ML_PATH_BITMAPS_H
#include <string.h>

#include "base/memory.h"
#include "path/graph.h"

enum {
    ML_BITMAP_MARGIN = 64, /* bits before each line, and after it */
    ML_BLOCK_BITS = 56,
};

typedef struct {
    size_t pitch;     /* bytes in a line */
    uint8_t *free;    /* open terrain with no blocker */
    uint8_t *blocked; /* open terrain with one */
} ml_bitmap;

typedef struct {
    ml_bitmap lines[2]; /* rows, and columns */
    ml_section bytes;   /* of all four */
} ml_bitmaps;

/** Makes the shared table: the bytes with no blockers. */
ml_section ml_bitmaps_build(const ml_graph *graph);
/** Starts with a copy of that. */
ml_bitmaps *ml_bitmaps_new(const ml_graph *graph, ml_section shared);
void ml_bitmaps_free(ml_bitmaps *bitmaps);
void ml_bitmaps_mark(ml_bitmaps *bitmaps, ml_coord point, bool open, bool blocked);

/** The ML_BLOCK_BITS bits of a line from position `first` on, with the first lowest. */
static inline uint64_t ml_bitmap_block(const uint8_t *line, int32_t first) {
    uint32_t bit = (uint32_t)(first + ML_BITMAP_MARGIN);
    uint64_t word;
    memcpy(&word, &line[bit / 8], sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word >> bit % 8 & ((UINT64_C(1) << ML_BLOCK_BITS) - 1);
}
#endif
