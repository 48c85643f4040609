#include "path/search/frontier.h"

void ml_frontier_clear(ml_frontier *frontier) {
    for (size_t i = 0; i < frontier->chunks.count; i++)
        frontier->directory[frontier->chunks.items[i].slot] = 0;
    frontier->chunks.count = frontier->open.count = 0;
}

void ml_frontier_reset(ml_frontier *frontier, const ml_graph *graph, uint32_t layers) {
    ml_frontier_clear(frontier);
    frontier->chunks_across = (uint32_t)graph->columns / 8 + 1;
    frontier->chunks_per_layer = frontier->chunks_across * ((uint32_t)graph->rows / 8 + 1);
    if (frontier->chunks_per_layer * layers <= frontier->slots) return;
    frontier->slots = frontier->chunks_per_layer * layers;
    free(frontier->directory);
    frontier->directory = ml_alloc(frontier->slots, sizeof(uint32_t));
}

void ml_frontier_start(ml_frontier *frontier, const ml_graph *graph, uint32_t layers,
                       ml_coord point) {
    ml_frontier_reset(frontier, graph, layers);
    ml_frontier_open(frontier, ml_frontier_improve(frontier, point, 0, ML_NO_NODE, 0), 0, 0);
}

void ml_frontier_free(ml_frontier *frontier) {
    free(frontier->directory);
    free(frontier->chunks.items);
    free(frontier->nodes.items);
    free(frontier->open.items);
}

void ml_frontier_add_chunk(ml_frontier *frontier, uint32_t slot, ml_coord point, uint32_t layer) {
    ml_node_chunk chunk = {.corner = {point.q & ~7, point.r & ~7}, .slot = slot, .layer = layer};
    ML_PUSH(frontier->chunks, chunk);
    ML_RESERVE(frontier->nodes, frontier->chunks.count * 64);
    frontier->directory[slot] = (uint32_t)frontier->chunks.count;
}

void ml_frontier_trace(const ml_frontier *frontier, uint32_t node, ml_coords *points) {
    for (; node != ML_NO_NODE; node = frontier->nodes.items[node].parent)
        ML_PUSH(*points, ml_frontier_point(frontier, node));
}

void ml_frontier_visited(const ml_frontier *frontier, const ml_graph *graph, ml_tile_visitor *visit,
                         void *context) {
    for (uint32_t chunk = 0; chunk < frontier->chunks.count; chunk++)
        for (uint64_t used = frontier->chunks.items[chunk].used; used; used &= used - 1) {
            uint32_t node = chunk << 6 | (uint32_t)__builtin_ctzll(used);
            visit(context, ml_graph_tile(graph, ml_frontier_point(frontier, node)));
        }
}
