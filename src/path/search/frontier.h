/* The nodes and open list of a tile search. Nodes come in pages of 8x8 tiles, handed out as the
 * search arrives, so that memory follows the search and not the map. */
#ifndef ML_PATH_SEARCH_FRONTIER_H
#define ML_PATH_SEARCH_FRONTIER_H
#include "marchland/path.h"
#include "path/board.h"
#include "path/heap.h"

#define ML_NO_NODE UINT32_MAX

typedef struct {
    ml_ticks cost;
    uint32_t parent;
    bool closed;
} ml_node;

typedef struct {
    uint64_t used; /* a bit for each node; the others hold rubbish */
    ml_point corner;
    uint32_t slot, layer;
} ml_node_page;

typedef struct {
    uint32_t *directory; /* by slot: a page's number plus 1, or 0 */
    uint32_t pages_across, pages_per_layer, layers;
    ML_VEC(ml_node_page) pages;
    ML_VEC(ml_node) nodes;
    ml_heap open;
} ml_frontier;

/** Forgets every node. A tile may then have one node in each of `layers` layers. */
void ml_frontier_reset(ml_frontier *frontier, const ml_board *board, uint32_t layers);
/** The same, and then opens one point at no cost. */
void ml_frontier_start(ml_frontier *frontier, const ml_board *board, uint32_t layers,
                       ml_point point);
void ml_frontier_clear(ml_frontier *frontier);
void ml_frontier_free(ml_frontier *frontier);
void ml_frontier_add_page(ml_frontier *frontier, uint32_t slot, ml_point point, uint32_t layer);
/** Appends the points from a node back to the root. */
void ml_frontier_trace(const ml_frontier *frontier, uint32_t node, ml_points *points);
void ml_frontier_visited(const ml_frontier *frontier, const ml_board *board, ml_tile_visitor *visit,
                         void *context);

static inline uint32_t ml_frontier_slot(const ml_frontier *frontier, ml_point point,
                                        uint32_t layer) {
    return layer * frontier->pages_per_layer + (uint32_t)(point.r >> 3) * frontier->pages_across +
           (uint32_t)(point.q >> 3);
}

static inline uint32_t ml_frontier_spot(ml_point point) {
    return (uint32_t)((point.r & 7) << 3 | (point.q & 7));
}

/** Gives a point's node this cost and parent, or returns ML_NO_NODE if it has one as good already.
 *  Other nodes may move. */
static inline uint32_t ml_frontier_improve(ml_frontier *frontier, ml_point point, uint32_t layer,
                                           uint32_t parent, ml_ticks cost) {
    uint32_t slot = ml_frontier_slot(frontier, point, layer), spot = ml_frontier_spot(point);
    if (!frontier->directory[slot]) ml_frontier_add_page(frontier, slot, point, layer);
    uint32_t page = frontier->directory[slot] - 1, node = page << 6 | spot;
    uint64_t *used = &frontier->pages.items[page].used;
    if (*used >> spot & 1 && frontier->nodes.items[node].cost <= cost) return ML_NO_NODE;
    *used |= UINT64_C(1) << spot;
    frontier->nodes.items[node] = (ml_node){.cost = cost, .parent = parent};
    return node;
}

/** The node of a point in layer 0, or ML_NO_NODE. */
static inline uint32_t ml_frontier_find(const ml_frontier *frontier, ml_point point) {
    uint32_t page = frontier->directory[ml_frontier_slot(frontier, point, 0)];
    uint32_t spot = ml_frontier_spot(point);
    if (!page || !(frontier->pages.items[page - 1].used >> spot & 1)) return ML_NO_NODE;
    return (page - 1) << 6 | spot;
}

static inline ml_point ml_frontier_point(const ml_frontier *frontier, uint32_t node) {
    ml_point within = {(int32_t)(node & 7), (int32_t)(node >> 3 & 7)};
    return ml_point_add(frontier->pages.items[node >> 6].corner, within);
}

/** Of nodes with equal totals, the one nearer the goal goes first. */
static inline void ml_frontier_open(ml_frontier *frontier, uint32_t node, ml_ticks cost,
                                    ml_ticks estimate) {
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
