/* The nodes and open list of a tile search. Nodes come in chunks of 8x8 tiles, handed out as the
 * search arrives, so that memory follows the search and not the map. */
#ifndef ML_PATH_SEARCH_FRONTIER_H
#define ML_PATH_SEARCH_FRONTIER_H
#include "marchland/path.h"
#include "path/graph.h"
#include "path/heap.h"

#define ML_NO_NODE UINT32_MAX

typedef struct {
    ml_fixed cost;
    uint32_t parent;
    bool closed;
} ml_node;

typedef struct {
    uint64_t used; /* a bit for each node; the others are uninitialised */
    ml_coord corner;
    uint32_t slot, layer;
} ml_node_chunk;

typedef struct {
    uint32_t *directory; /* by slot: a chunk's number plus 1, or 0 */
    uint32_t chunks_across, chunks_per_layer, slots;
    ML_VEC(ml_node_chunk) chunks;
    ML_VEC(ml_node) nodes;
    ml_heap open;
} ml_frontier;

/** Forgets every node. A tile may then have one node in each of `layers` layers. */
void ml_frontier_reset(ml_frontier *frontier, const ml_graph *graph, uint32_t layers);
/** The same, and then opens one point at no cost. */
void ml_frontier_start(ml_frontier *frontier, const ml_graph *graph, uint32_t layers,
                       ml_coord point);
void ml_frontier_clear(ml_frontier *frontier);
void ml_frontier_free(ml_frontier *frontier);
void ml_frontier_add_chunk(ml_frontier *frontier, uint32_t slot, ml_coord point, uint32_t layer);
/** Appends the points from a node back to the root. */
void ml_frontier_trace(const ml_frontier *frontier, uint32_t node, ml_coords *points);
void ml_frontier_visited(const ml_frontier *frontier, const ml_graph *graph, ml_tile_visitor *visit,
                         void *context);

static inline uint32_t ml_frontier_slot(const ml_frontier *frontier, ml_coord point,
                                        uint32_t layer) {
    return layer * frontier->chunks_per_layer + (uint32_t)(point.r >> 3) * frontier->chunks_across +
           (uint32_t)(point.q >> 3);
}

static inline uint32_t ml_frontier_spot(ml_coord point) {
    return (uint32_t)((point.r & 7) << 3 | (point.q & 7));
}

/** Gives a point's node this cost and parent, or returns ML_NO_NODE if it has one as good already.
 *  Other nodes may move. */
static inline uint32_t ml_frontier_improve(ml_frontier *frontier, ml_coord point, uint32_t layer,
                                           uint32_t parent, ml_fixed cost) {
    uint32_t slot = ml_frontier_slot(frontier, point, layer), spot = ml_frontier_spot(point);
    if (!frontier->directory[slot]) ml_frontier_add_chunk(frontier, slot, point, layer);
    uint32_t chunk = frontier->directory[slot] - 1, node = chunk << 6 | spot;
    uint64_t *used = &frontier->chunks.items[chunk].used;
    if (*used >> spot & 1 && frontier->nodes.items[node].cost <= cost) return ML_NO_NODE;
    *used |= UINT64_C(1) << spot;
    frontier->nodes.items[node] = (ml_node){.cost = cost, .parent = parent};
    return node;
}

/** The node of a point in layer 0, or ML_NO_NODE. */
static inline uint32_t ml_frontier_find(const ml_frontier *frontier, ml_coord point) {
    uint32_t chunk = frontier->directory[ml_frontier_slot(frontier, point, 0)];
    uint32_t spot = ml_frontier_spot(point);
    if (!chunk || !(frontier->chunks.items[chunk - 1].used >> spot & 1)) return ML_NO_NODE;
    return (chunk - 1) << 6 | spot;
}

static inline ml_coord ml_frontier_point(const ml_frontier *frontier, uint32_t node) {
    ml_coord within = {(int32_t)(node & 7), (int32_t)(node >> 3 & 7)};
    return ml_coord_add(frontier->chunks.items[node >> 6].corner, within);
}

/** Of nodes with equal totals, the one nearer the goal goes first. */
static inline void ml_frontier_open(ml_frontier *frontier, uint32_t node, ml_fixed cost,
                                    ml_fixed estimate) {
    ml_heap_push(&frontier->open, cost + estimate, (uint32_t)(estimate >> 24), node);
}

/** Drops outdated entries, and returns whether an open node is left, at the top of the heap. */
static inline bool ml_frontier_has_open(ml_frontier *frontier) {
    ml_heap *open = &frontier->open;
    while (open->count && frontier->nodes.items[ml_heap_item(open->items[0])].closed)
        ml_heap_pop(open);
    return open->count;
}

static inline uint32_t ml_frontier_close_best(ml_frontier *frontier) {
    uint32_t node = ml_heap_item(ml_heap_pop(&frontier->open));
    frontier->nodes.items[node].closed = true;
    return node;
}
#endif
