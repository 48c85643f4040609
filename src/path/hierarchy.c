/* The shared table is:  header | arcs | tiles | corners | nodes | skipped points */
#include "path/hierarchy.h"

typedef struct {
    ml_fixed step_costs[2];
    uint64_t corners, nodes, arcs;
} header;

ml_section ml_hierarchy_pack(const ml_hierarchy *self, const ml_graph *graph) {
    header head = {{self->step_costs[0], self->step_costs[1]},
                   self->jumps.corner_count,
                   self->jumps.node_count,
                   self->nodes[self->jumps.node_count].first_arcs[ML_OUT]};
    const ml_section parts[] = {
        {&head, sizeof head},
        {self->arcs, (head.arcs + 1) * sizeof *self->arcs},
        {self->jumps.tiles, graph->size * sizeof *self->jumps.tiles},
        {self->jumps.corners, head.corners * sizeof *self->jumps.corners},
        {self->nodes, (head.nodes + 1) * sizeof *self->nodes},
        {self->skipped, self->arcs[head.arcs].first_skipped * sizeof *self->skipped},
    };
    size_t size = 0;
    for (size_t i = 0; i < ML_COUNT(parts); i++) size += parts[i].size;
    char *table = ml_huge_alloc(size, 1);
    for (size_t i = 0, at = 0; i < ML_COUNT(parts); at += parts[i++].size)
        if (parts[i].size) memcpy(table + at, parts[i].data, parts[i].size);
    return (ml_section){table, size};
}

ml_hierarchy ml_hierarchy_of(const ml_graph *graph, ml_section bitmaps, ml_section shared) {
    if (!shared.size) return (ml_hierarchy){0};
    header *head = shared.data;
    ml_hierarchy self = {.jumps = {.bitmaps = ml_bitmaps_of(graph, bitmaps),
                                   .corner_count = (uint32_t)head->corners,
                                   .node_count = (uint32_t)head->nodes},
                         .step_costs = {head->step_costs[0], head->step_costs[1]},
                         .arcs = (void *)(head + 1)};
    self.jumps.tiles = (void *)(self.arcs + head->arcs + 1);
    self.jumps.corners = (void *)(self.jumps.tiles + graph->size);
    self.nodes = (void *)(self.jumps.corners + head->corners);
    self.skipped = (void *)(self.nodes + head->nodes + 1);
    return self;
}
