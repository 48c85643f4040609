#include "path/landmark_table.h"

#include "base/alloc.h"

enum { MIDDLE = ML_ALT_BLOCK_TILES / 2, HALF = ML_LANDMARKS / 2 };

/* False if they differ by too much. */
static bool pack_change(uint8_t *restrict change, const ml_alt_distances *from,
                        const ml_alt_distances *to) {
    uint16_t all = 0;
    for (int i = 0; i < HALF; i++) {
        uint16_t low = (uint16_t)(to->to[i] - from->to[i] + ML_ALT_BIAS);
        uint16_t high = (uint16_t)(to->to[HALF + i] - from->to[HALF + i] + ML_ALT_BIAS);
        change[i] = (uint8_t)(low | high << 4);
        all |= low | high;
    }
    return all < 2 * ML_ALT_BIAS;
}

/* A tile in no room is given the distances of one beside it, which always fit. */
static bool pack_block(ml_alt_block *block, const ml_alt_distances *whole, const uint8_t *rooms,
                       size_t count) {
    static const ml_alt_distances any = {{1}};
    const ml_alt_distances *tiles[ML_ALT_BLOCK_TILES], *last = &any;
    for (size_t i = count; i--;)
        if (rooms[i]) last = &whole[i];
    for (size_t i = 0; i < ML_ALT_BLOCK_TILES; i++)
        tiles[i] = last = i < count && rooms[i] ? &whole[i] : last;
    block->middle = *tiles[MIDDLE];
    bool fits = true;
    for (int i = 0; i < MIDDLE; i++) {
        fits &= pack_change(block->changes[0][i], tiles[MIDDLE - i], tiles[MIDDLE - i - 1]);
        fits &= pack_change(block->changes[1][i], tiles[MIDDLE + i], tiles[MIDDLE + i + 1]);
    }
    return fits;
}

void ml_landmark_table_pack(ml_section *blocks, ml_section *whole, const uint8_t *rooms) {
    const ml_alt_distances *tiles = whole->data;
    size_t count = whole->size / sizeof *tiles;
    size_t block_count = (count + ML_ALT_BLOCK_TILES - 1) / ML_ALT_BLOCK_TILES;
    ml_alt_block *packed = ml_huge_alloc(block_count, sizeof *packed);
    ML_VEC(ml_alt_distances) misfits = {0};
    for (size_t first = 0; first < count; first += ML_ALT_BLOCK_TILES) {
        ml_alt_block *block = &packed[first / ML_ALT_BLOCK_TILES];
        size_t held = ML_MIN(count - first, ML_ALT_BLOCK_TILES);
        if (pack_block(block, &tiles[first], &rooms[first], held)) continue;
        block->packed = 0;
        block->first = (uint32_t)misfits.count;
        for (size_t i = 0; i < held; i++) ML_PUSH(misfits, tiles[first + i]);
        if (misfits.count <= count / 4) continue;
        free(misfits.items);
        free(packed);
        return;
    }
    free(whole->data);
    *blocks = (ml_section){packed, block_count * sizeof *packed};
    *whole = (ml_section){misfits.items, misfits.count * sizeof *tiles};
}
