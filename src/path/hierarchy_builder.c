#include "path/hierarchy_builder.h"

#include "path/upward.h"

/* A smaller map is quick enough without one. The other limits bound the memory. */
enum { MIN_TILES = 256 * 256 + 1, MAX_TILES = 2100 * 2100 };
enum { MAX_NODES = 1 << 17, MAX_JUMPS = 1 << 19, MAX_ARCS = 1 << 20, MAX_SKIPPED = 1 << 22 };
/* The arcs that contraction may look at, for each open tile and in all. */
enum { EFFORT_PER_TILE = 256, MAX_EFFORT = 80000000 };
/* The searches that prune shortcuts get one unit of work for this much of that effort. */
enum { EFFORT_PER_WORK = 64 };

typedef struct {
    const ml_graph *graph;
    ml_hierarchy hierarchy;
    ml_coords points; /* by node */
    ml_vertex *vertices;
    ML_VEC(ml_hierarchy_arc) arcs;
    ML_VEC(ml_short_coord) skipped;
} builder;

static bool add_jumps(builder *self) {
    ml_coords scratch = {0};
    ml_jump_links arcs = {0};
    size_t count = 0;
    for (uint32_t node = 0; node < self->points.count && count <= MAX_JUMPS; node++) {
        ml_jump_graph_follow(&self->hierarchy.jumps, self->graph, node, self->points.items[node],
                             &scratch, &arcs);
        for (size_t i = 0; i < arcs.count; i++) {
            ml_jump_link to = arcs.items[i];
            ML_PUSH(self->vertices[node].arcs[ML_OUT], (ml_arc){to.cost, to.node, ML_NO_MIDDLE});
            ML_PUSH(self->vertices[to.node].arcs[ML_IN], (ml_arc){to.cost, node, ML_NO_MIDDLE});
        }
        count += arcs.count;
    }
    free(scratch.items);
    free(arcs.items);
    ml_jump_graph_finish(&self->hierarchy.jumps, self->graph, &self->points);
    return count <= MAX_JUMPS;
}

/* From here on, a node's number is its place in the order. */
static void renumber(builder *self, const uint32_t *order) {
    const ml_jump_graph *jumps = &self->hierarchy.jumps;
    ML_SCOPED uint32_t *ranks = ml_alloc(jumps->node_count, sizeof *ranks);
    ML_SCOPED ml_vertex *old = ml_copy(self->vertices, jumps->node_count * sizeof *old);
    for (uint32_t rank = 0; rank < jumps->node_count; rank++) ranks[order[rank]] = rank;
    for (uint32_t rank = 0; rank < jumps->node_count; rank++) {
        ml_coord point = self->points.items[order[rank]];
        self->hierarchy.nodes[rank].point = (ml_short_coord){(uint16_t)point.q, (uint16_t)point.r};
        self->vertices[rank] = old[order[rank]];
        for (int way = ML_OUT; way <= ML_IN; way++)
            for (size_t i = 0; i < self->vertices[rank].arcs[way].count; i++) {
                ml_arc *arc = &self->vertices[rank].arcs[way].items[i];
                arc->other = ranks[arc->other];
                if (arc->middle != ML_NO_MIDDLE) arc->middle = ranks[arc->middle];
            }
    }
    for (uint32_t corner = 0; corner < jumps->corner_count; corner++)
        for (int heading = 0; heading < ML_HEADINGS; heading++) {
            uint32_t *node = &jumps->corners[corner].nodes[heading];
            if (*node != ML_NO_JUMP_NODE) *node = ranks[*node];
        }
}

/* Appends what one half of a shortcut skips. The half is an arc of the middle, so it is listed. */
static void skip_half(builder *self, uint32_t middle, int way, uint32_t end) {
    const ml_hierarchy_arc *arc = &self->arcs.items[self->hierarchy.nodes[middle].first_arcs[way]];
    while (arc->higher != end) arc++;
    for (uint32_t i = arc->first_skipped; i < arc[1].first_skipped; i++)
        ML_PUSH(self->skipped, self->skipped.items[i]);
}

static void list_skipped(builder *self, uint32_t from, uint32_t middle, uint32_t to) {
    skip_half(self, middle, ML_OUT, to);
    ML_PUSH(self->skipped, self->hierarchy.nodes[middle].point);
    skip_half(self, middle, ML_IN, from);
}

/* Copies the vertices' arcs into the hierarchy. Without what they skip, they give only costs. */
static bool list_arcs(builder *self, bool with_skipped) {
    ml_hierarchy *hierarchy = &self->hierarchy;
    self->arcs.count = 0;
    for (uint32_t node = 0; node < hierarchy->jumps.node_count; node++)
        for (int way = ML_OUT; way <= ML_IN; way++) {
            const ml_arcs *list = &self->vertices[node].arcs[way];
            hierarchy->nodes[node].first_arcs[way] = (uint32_t)self->arcs.count;
            for (size_t i = 0; i < list->count; i++) {
                ml_arc arc = list->items[i];
                ML_PUSH(self->arcs,
                        (ml_hierarchy_arc){arc.cost, arc.other, (uint32_t)self->skipped.count});
                if (with_skipped && arc.middle != ML_NO_MIDDLE)
                    list_skipped(self, way == ML_OUT ? node : arc.other, arc.middle,
                                 way == ML_OUT ? arc.other : node);
                if (self->arcs.count > MAX_ARCS || self->skipped.count > MAX_SKIPPED) return false;
            }
        }
    hierarchy->nodes[hierarchy->jumps.node_count].first_arcs[ML_OUT] = (uint32_t)self->arcs.count;
    ML_PUSH(self->arcs, (ml_hierarchy_arc){.first_skipped = (uint32_t)self->skipped.count});
    hierarchy->arcs = self->arcs.items;
    hierarchy->skipped = self->skipped.items;
    return true;
}

static void prune_node(builder *self, uint32_t node, ml_upward *search, int64_t *work) {
    const ml_hierarchy *hierarchy = &self->hierarchy;
    for (int way = ML_OUT; way <= ML_IN; way++) {
        ml_arcs *list = &self->vertices[node].arcs[way];
        size_t kept = 0;
        for (size_t i = 0; i < list->count; i++) {
            ml_arc arc = list->items[i];
            const ml_coord ends[] = {ml_hierarchy_point(hierarchy, node),
                                     ml_hierarchy_point(hierarchy, arc.other)};
            if (arc.cost == ml_graph_line_cost(self->graph, ends[0], ends[1]) ||
                (!ml_coord_equal(ends[0], ends[1]) &&
                 !ml_upward_search(search, hierarchy, self->graph, ends, arc.cost, work)))
                list->items[kept++] = arc;
        }
        list->count = kept;
    }
}

/* A node's heading limits its turns, so most high shortcuts go the long way round between their
 * tiles, and are on no cheapest route. This drops them from the top down, while `budget` lasts. A
 * half of a shortcut that stays is as direct as the whole, so it stays too. */
static bool prune(builder *self, int64_t budget) {
    ml_upward search = {0};
    uint32_t count = self->hierarchy.jumps.node_count;
    int64_t work = 0;
    bool fits = true;
    for (uint32_t done = 0, batch = 32; fits && done < count && work < budget; done++) {
        if (!done || done == batch) { /* so that the searches gain by what has gone */
            fits = list_arcs(self, false);
            batch *= 2;
        }
        if (fits) prune_node(self, count - 1 - done, &search, &work);
    }
    ml_upward_free(&search);
    return fits;
}

static ml_section build(builder *self) {
    uint32_t count = self->hierarchy.jumps.node_count;
    ML_SCOPED ml_vertex *vertices = self->vertices = ml_alloc(count, sizeof *vertices);
    ML_SCOPED ml_hierarchy_node *nodes = self->hierarchy.nodes = ml_alloc(count + 1, sizeof *nodes);
    ML_SCOPED uint32_t *order = ml_alloc(count, sizeof *order);
    int64_t effort = ML_MIN((int64_t)self->graph->open_tiles * EFFORT_PER_TILE, MAX_EFFORT);
    bool suits = add_jumps(self) && ml_contract(vertices, count, effort, order);
    if (suits) renumber(self, order);
    suits = suits && prune(self, effort / EFFORT_PER_WORK) && list_arcs(self, true);
    for (uint32_t node = 0; node < count; node++)
        for (int way = ML_OUT; way <= ML_IN; way++) free(vertices[node].arcs[way].items);
    return suits ? ml_hierarchy_pack(&self->hierarchy, self->graph) : (ml_section){0};
}

ml_section ml_hierarchy_build(const ml_graph *graph, ml_section bitmaps) {
    int32_t tiles = graph->grid->width * graph->grid->height;
    builder self = {.graph = graph,
                    .hierarchy.step_costs = {graph->cheapest[0], graph->cheapest[1]}};
    ml_section table = {0};
    if (tiles < MIN_TILES || tiles > MAX_TILES) return table;
    if (ml_jump_graph_init(&self.hierarchy.jumps, graph, bitmaps, MAX_NODES, &self.points) &&
        self.points.count)
        table = build(&self);
    free(self.hierarchy.jumps.tiles);
    free(self.hierarchy.jumps.corners);
    free(self.points.items);
    free(self.arcs.items);
    free(self.skipped.items);
    return table;
}
