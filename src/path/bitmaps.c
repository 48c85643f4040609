#include "path/bitmaps.h"

enum { TABLES = 4 }; /* in an ml_bitmap */

static void put(uint8_t *table, int32_t place, bool value) {
    table[place / 8] = (uint8_t)((table[place / 8] & ~(1 << place % 8)) | value << place % 8);
}

static ml_bitmap shape_of(const ml_graph *graph, int axis) {
    int32_t length = axis == ML_ROWS ? graph->columns : graph->rows;
    return (ml_bitmap){.count = axis == ML_ROWS ? graph->rows : graph->columns,
                       .length = length,
                       .pitch = (length + ML_BITMAP_MARGIN + 7) / 8 * 8};
}

static size_t table_size(ml_bitmap shape) {
    return (size_t)(shape.pitch * shape.count + 2 * ML_BITMAP_MARGIN) / 8;
}

ml_bitmaps ml_bitmaps_of(const ml_graph *graph, ml_section shared) {
    ml_bitmaps bitmaps = {.bytes = shared};
    uint8_t *next = shared.data;
    for (int axis = ML_ROWS; axis <= ML_COLUMNS; axis++) {
        ml_bitmap *bitmap = &bitmaps.lines[axis];
        *bitmap = shape_of(graph, axis);
        uint8_t **tables[TABLES] = {&bitmap->free, &bitmap->blocked, &bitmap->leads[0],
                                    &bitmap->leads[1]};
        for (int i = 0; i < TABLES; i++, next += table_size(*bitmap)) *tables[i] = next;
    }
    return bitmaps;
}

static uint64_t open_block(const ml_bitmap *bitmap, int32_t place) {
    return ml_bitmap_block(bitmap->free, place) | ml_bitmap_block(bitmap->blocked, place);
}

/* Spreads bits against the direction of a scan, as far as the ground is open. */
static uint64_t spread(uint64_t bits, uint64_t open, int dir) {
#pragma GCC unroll 6
    for (int by = 1; by < ML_BLOCK_BITS; by *= 2) {
        bits |= open & (dir > 0 ? bits >> by : bits << by);
        open &= dir > 0 ? open >> by : open << by;
    }
    return bits;
}

/* Works out one block of `leads`, given the block ahead. Returns whether it changed. */
static inline bool find_leads(const ml_bitmap *bitmap, int32_t line, int32_t first, int dir) {
    int32_t at = ml_bitmap_place(bitmap, line, first);
    uint8_t *leads = bitmap->leads[dir > 0];
    uint64_t ends = 0, open = open_block(bitmap, at);
    for (int32_t side = at - bitmap->pitch; side <= at + bitmap->pitch; side += 2 * bitmap->pitch)
        ends |= open_block(bitmap, side) & ~ml_bitmap_block(bitmap->free, side - dir);
    if (ml_bitmap_bit(leads, dir > 0 ? at + ML_BLOCK_BITS : at - 1))
        ends |= UINT64_C(1) << (dir > 0 ? ML_BLOCK_BITS - 1 : 0);
    uint64_t bits = spread(ends & open, open, dir);
    if (bits == ml_bitmap_block(leads, at)) return false;
#pragma GCC unroll 7
    for (int i = 0; i < ML_BLOCK_BITS / 8; i++) leads[at / 8 + i] = (uint8_t)(bits >> 8 * i);
    return true;
}

/* Brings a line's `leads` up to date, after changes that bear on the positions `low` to `high`. */
static void update_leads(const ml_bitmap *bitmap, int32_t line, int32_t low, int32_t high,
                         int dir) {
    if (line < 1 || line > bitmap->count - 2) return;
    int32_t first = dir > 0 ? high : low, last = dir > 0 ? low : high;
    first -= first % ML_BLOCK_BITS;
    last -= last % ML_BLOCK_BITS;
    for (; first >= 0 && first < bitmap->length; first -= dir * ML_BLOCK_BITS)
        if (!find_leads(bitmap, line, first, dir) && (last - first) * dir >= 0) return;
}

ml_section ml_bitmaps_build(const ml_graph *graph) {
    size_t size =
        TABLES * (table_size(shape_of(graph, ML_ROWS)) + table_size(shape_of(graph, ML_COLUMNS)));
    ml_bitmaps bitmaps = ml_bitmaps_of(graph, (ml_section){ml_alloc(size, 1), size});
    ml_bitmap *rows = &bitmaps.lines[ML_ROWS], *columns = &bitmaps.lines[ML_COLUMNS];
    for (ml_tile tile = {0, 0}; tile.y < graph->grid->height; tile.y++)
        for (tile.x = 0; tile.x < graph->grid->width; tile.x++) {
            ml_coord point = ml_graph_point(graph, tile);
            if (!graph->terrain[ml_graph_index(graph, point)]) continue;
            put(rows->free, ml_bitmap_place(rows, point.r, point.q), true);
            put(columns->free, ml_bitmap_place(columns, point.q, point.r), true);
        }
    for (const ml_bitmap *bitmap = rows; bitmap <= columns; bitmap++)
        for (int32_t line = 0; line < bitmap->count; line++)
            for (int dir = -1; dir <= 1; dir += 2)
                update_leads(bitmap, line, 0, bitmap->length - 1, dir);
    return bitmaps.bytes;
}

ml_bitmaps *ml_bitmaps_new(const ml_graph *graph, ml_section shared) {
    ml_bitmaps *bitmaps = ML_NEW(ml_bitmaps);
    *bitmaps = ml_bitmaps_of(graph, (ml_section){ml_copy(shared.data, shared.size), shared.size});
    return bitmaps;
}

void ml_bitmaps_free(ml_bitmaps *bitmaps) {
    if (bitmaps) free(bitmaps->bytes.data);
    free(bitmaps);
}

/* A blocker on ground that stays open bears only on the tile past it, in each line beside it. */
static void note_blocker(const ml_bitmap *bitmap, int32_t line, int32_t position, bool added) {
    for (int32_t side = line - 1; side <= line + 1; side += 2)
        for (int dir = -1; dir <= 1; dir += 2) {
            int32_t past = position + dir;
            if (ml_bitmap_bit(bitmap->leads[dir > 0], ml_bitmap_place(bitmap, side, past)) != added)
                update_leads(bitmap, side, past, past, dir);
        }
}

static void note_terrain(const ml_bitmap *bitmap, int32_t line, int32_t position) {
    for (int32_t near = line - 1; near <= line + 1; near++)
        for (int dir = -1; dir <= 1; dir += 2)
            update_leads(bitmap, near, position - 1, position + 1, dir);
}

void ml_bitmaps_mark(ml_bitmaps *bitmaps, ml_coord point, bool open, bool blocked) {
    for (int axis = ML_ROWS; axis <= ML_COLUMNS; axis++) {
        const ml_bitmap *bitmap = &bitmaps->lines[axis];
        int32_t line = axis ? point.q : point.r, position = axis ? point.r : point.q;
        int32_t place = ml_bitmap_place(bitmap, line, position);
        bool was_open = open_block(bitmap, place) & 1;
        put(bitmap->free, place, open && !blocked);
        put(bitmap->blocked, place, open && blocked);
        if (open != was_open)
            note_terrain(bitmap, line, position);
        else if (open)
            note_blocker(bitmap, line, position, blocked);
    }
}
