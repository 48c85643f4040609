#include "path/bitmaps.h"

static void put(uint8_t *bits, size_t pitch, int32_t line, int32_t position, bool value) {
    uint8_t *byte = &bits[(size_t)line * pitch + (size_t)(position + ML_BITMAP_MARGIN) / 8];
    *byte = (uint8_t)((*byte & ~(1 << position % 8)) | value << position % 8);
}

static ml_bitmaps empty_bitmaps(const ml_graph *graph) {
    ml_bitmaps bitmaps = {0};
    size_t sizes[2];
    for (int axis = 0; axis < 2; axis++) {
        int32_t length = axis ? graph->rows : graph->columns;
        bitmaps.lines[axis].pitch = (size_t)(length + 2 * ML_BITMAP_MARGIN) / 8 + 1;
        sizes[axis] = bitmaps.lines[axis].pitch * (size_t)(axis ? graph->columns : graph->rows);
    }
    bitmaps.bytes.size = 2 * (sizes[0] + sizes[1]);
    uint8_t *bytes = bitmaps.bytes.data = ml_alloc(bitmaps.bytes.size, 1);
    for (int axis = 0; axis < 2; bytes += 2 * sizes[axis++]) {
        bitmaps.lines[axis].free = bytes;
        bitmaps.lines[axis].blocked = bytes + sizes[axis];
    }
    return bitmaps;
}

ml_section ml_bitmaps_build(const ml_graph *graph) {
    ml_bitmaps bitmaps = empty_bitmaps(graph);
    ml_bitmap *rows = &bitmaps.lines[0], *columns = &bitmaps.lines[1];
    for (ml_tile tile = {0, 0}; tile.y < graph->grid->height; tile.y++)
        for (tile.x = 0; tile.x < graph->grid->width; tile.x++) {
            ml_coord point = ml_graph_point(graph, tile);
            if (!graph->terrain[ml_graph_index(graph, point)]) continue;
            put(rows->free, rows->pitch, point.r, point.q, true);
            put(columns->free, columns->pitch, point.q, point.r, true);
        }
    return bitmaps.bytes;
}

ml_bitmaps *ml_bitmaps_new(const ml_graph *graph, ml_section shared) {
    ml_bitmaps *bitmaps = ML_NEW(ml_bitmaps);
    *bitmaps = empty_bitmaps(graph);
    memcpy(bitmaps->bytes.data, shared.data, shared.size);
    return bitmaps;
}

void ml_bitmaps_free(ml_bitmaps *bitmaps) {
    if (bitmaps) free(bitmaps->bytes.data);
    free(bitmaps);
}

void ml_bitmaps_mark(ml_bitmaps *bitmaps, ml_coord point, bool open, bool blocked) {
    for (int axis = 0; axis < 2; axis++) {
        ml_bitmap *bitmap = &bitmaps->lines[axis];
        int32_t line = axis ? point.q : point.r, position = axis ? point.r : point.q;
        put(bitmap->free, bitmap->pitch, line, position, open && !blocked);
        put(bitmap->blocked, bitmap->pitch, line, position, open && blocked);
    }
}
