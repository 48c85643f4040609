#include "path/search/hpa_nodes.h"

enum { FIRST_CAPACITY = 32 };

void ml_hpa_nodes_clear(ml_hpa_nodes *nodes) {
    for (uint32_t i = 1; i < nodes->count; i++) nodes->of[nodes->items[i].cell] = 0;
    nodes->count = 0;
}

void ml_hpa_nodes_reset(ml_hpa_nodes *nodes, const ml_cell_grid *cells) {
    ml_hpa_nodes_clear(nodes);
    size_t size = (size_t)cells->count + 2 * (size_t)cells->across;
    if (size > nodes->table.count) {
        ML_RESERVE(nodes->table, size);
        nodes->table.count = size;
        memset(nodes->table.items, 0, size * sizeof *nodes->of);
    }
    nodes->of = &nodes->table.items[cells->across];
    for (int side = 0; side < ML_SIDES; side++)
        nodes->offsets[side] = (side & 1 ? 1 : -1) * (side < ML_LEFT ? cells->across : 1);
    if (!nodes->capacity) ml_hpa_nodes_grow(nodes);
    memset(nodes->items, 0xff, 2 * sizeof *nodes->items);
    nodes->count = 1;
}

void ml_hpa_nodes_free(ml_hpa_nodes *nodes) {
    free(nodes->items);
    free(nodes->table.items);
}

void ml_hpa_nodes_grow(ml_hpa_nodes *nodes) {
    nodes->capacity = ML_MAX(FIRST_CAPACITY, 2 * nodes->capacity);
    ml_hpa_node *items = aligned_alloc(_Alignof(ml_hpa_node), nodes->capacity * sizeof *items);
    if (!items) abort();
    if (nodes->count) memcpy(items, nodes->items, (nodes->count + 1) * sizeof *items);
    free(nodes->items);
    nodes->items = items;
}
