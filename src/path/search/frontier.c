#include "path/search/frontier.h"

void ml_frontier_clear(ml_frontier *frontier) {
    for (size_t i = 0; i < frontier->pages.count; i++)
        frontier->directory[frontier->pages.items[i].slot] = 0;
    frontier->pages.count = frontier->open.count = 0;
}

void ml_frontier_reset(ml_frontier *frontier, const ml_board *board, uint32_t layers) {
    ml_frontier_clear(frontier);
    if (layers <= frontier->layers) return;
    frontier->layers = layers;
    frontier->pages_across = (uint32_t)board->columns / 8 + 1;
    frontier->pages_per_layer = frontier->pages_across * ((uint32_t)board->rows / 8 + 1);
    free(frontier->directory);
    frontier->directory = ml_alloc((size_t)frontier->pages_per_layer * layers, sizeof(uint32_t));
}

void ml_frontier_start(ml_frontier *frontier, const ml_board *board, uint32_t layers,
                       ml_point point) {
    ml_frontier_reset(frontier, board, layers);
    ml_frontier_open(frontier, ml_frontier_improve(frontier, point, 0, ML_NO_NODE, 0), 0, 0);
}

void ml_frontier_free(ml_frontier *frontier) {
    free(frontier->directory);
    free(frontier->pages.items);
    free(frontier->nodes.items);
    free(frontier->open.items);
}

void ml_frontier_add_page(ml_frontier *frontier, uint32_t slot, ml_point point, uint32_t layer) {
    ml_node_page page = {.corner = {point.q & ~7, point.r & ~7}, .slot = slot, .layer = layer};
    ML_PUSH(frontier->pages, page);
    ML_RESERVE(frontier->nodes, frontier->pages.count * 64);
    frontier->directory[slot] = (uint32_t)frontier->pages.count;
}

void ml_frontier_trace(const ml_frontier *frontier, uint32_t node, ml_points *points) {
    for (; node != ML_NO_NODE; node = frontier->nodes.items[node].parent)
        ML_PUSH(*points, ml_frontier_point(frontier, node));
}

void ml_frontier_visited(const ml_frontier *frontier, const ml_board *board, ml_tile_visitor *visit,
                         void *context) {
    for (uint32_t page = 0; page < frontier->pages.count; page++)
        for (uint64_t used = frontier->pages.items[page].used; used; used &= used - 1) {
            uint32_t node = page << 6 | (uint32_t)__builtin_ctzll(used);
            visit(context, ml_board_tile(board, ml_frontier_point(frontier, node)));
        }
}
