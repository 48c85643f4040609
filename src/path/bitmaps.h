/* A graph as bits, row by row and column by column, for jump point search to scan in blocks. */
#ifndef ML_PATH_BITMAPS_H
#define ML_PATH_BITMAPS_H
#include <string.h>

#include "base/memory.h"
#include "path/graph.h"

enum {
    ML_BITMAP_MARGIN = 64, /* bits between lines, and at both ends of a table */
    ML_BLOCK_BITS = 56,
};

enum { ML_ROWS, ML_COLUMNS };

typedef struct {
    int32_t count, length; /* of the lines */
    int32_t pitch;         /* bits from one line to the next, in whole bytes */
    uint8_t *free;         /* open terrain with no blocker */
    uint8_t *blocked;      /* open terrain with one */
    /* Backwards and forwards: whether a scan that enters the tile might find a jump point before a
     * wall, whichever blockers its agent passes. Most scans of open country find none. */
    uint8_t *leads[2];
} ml_bitmap;

typedef struct {
    ml_bitmap lines[2]; /* by ML_ROWS and ML_COLUMNS */
    ml_section bytes;   /* of all the tables */
} ml_bitmaps;

/** Makes the shared table: the bytes with no blockers. */
ml_section ml_bitmaps_build(const ml_graph *graph);
/** Points into that, for reading only. */
ml_bitmaps ml_bitmaps_of(const ml_graph *graph, ml_section shared);
/** Starts with a copy of that. */
ml_bitmaps *ml_bitmaps_new(const ml_graph *graph, ml_section shared);
void ml_bitmaps_free(ml_bitmaps *bitmaps);
void ml_bitmaps_mark(ml_bitmaps *bitmaps, ml_coord point, bool open, bool blocked);

/** A tile's place in each table of a bitmap. It is linear in the line and the position. */
static inline int32_t ml_bitmap_place(const ml_bitmap *bitmap, int32_t line, int32_t position) {
    return line * bitmap->pitch + position + ML_BITMAP_MARGIN;
}

static inline bool ml_bitmap_bit(const uint8_t *table, int32_t place) {
    return table[place >> 3] >> (place & 7) & 1;
}

/** The ML_BLOCK_BITS bits from a place on, with the first lowest. */
static inline uint64_t ml_bitmap_block(const uint8_t *table, int32_t place) {
    uint64_t word;
    memcpy(&word, &table[place >> 3], sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word >> (place & 7) & ((UINT64_C(1) << ML_BLOCK_BITS) - 1);
}
#endif
