#include "path/jump_graph.h"

enum { TILES_PER_WORK = 32, LOOK_AHEAD = 24 };

/* Headings 0 and 1 are along q, and 2 and 3 along r. A diagonal is one of each. */
static int along_q(int diagonal) { return diagonal % 2; }
static int along_r(int diagonal) { return 2 + diagonal / 2; }
static int first_side(int heading) { return heading < 2 ? 2 : 0; }
static int diagonal_of(int heading, int side) {
    return heading < 2 ? heading + side % 2 * 2 : side + heading % 2 * 2;
}

/* Whether a jump that arrives at an open tile by one heading may turn to that side. */
static bool turns(const ml_graph *graph, int32_t index, int heading, int side) {
    const uint8_t *tile = &graph->generation[index];
    int32_t behind = -graph->offsets[heading], beside = graph->offsets[side];
    return !tile[behind + beside] && tile[behind] && tile[beside];
}

static bool touches_a_corner(const ml_graph *graph, int32_t index) {
    const uint8_t *tile = &graph->generation[index];
    const int32_t *by = graph->offsets;
    return !(tile[by[4]] && tile[by[5]] && tile[by[6]] && tile[by[7]]);
}

bool ml_jump_graph_init(ml_jump_graph *self, const ml_graph *graph, ml_section bitmaps,
                        uint32_t most, ml_coords *points) {
    ML_VEC(ml_jump_corner) corners = {0};
    ml_jump_tile *tiles = ml_huge_alloc(graph->size, sizeof *tiles);
    for (int32_t index = 0; index < (int32_t)graph->size && points->count <= most; index++) {
        if (!graph->generation[index]) continue;
        tiles[index].corner = ML_JUMP_PLAIN;
        if (!touches_a_corner(graph, index)) continue;
        ml_jump_corner corner = {0};
        size_t before = points->count;
        for (int heading = 0; heading < ML_HEADINGS; heading++) {
            int side = first_side(heading);
            bool stops =
                turns(graph, index, heading, side) || turns(graph, index, heading, side + 1);
            corner.nodes[heading] = stops ? (uint32_t)points->count : ML_NO_JUMP_NODE;
            if (stops) ML_PUSH(*points, ml_graph_point_at(graph, index));
        }
        if (points->count == before) continue;
        tiles[index].corner = ML_JUMP_FIRST_CORNER + (uint32_t)corners.count;
        ML_PUSH(corners, corner);
    }
    *self = (ml_jump_graph){ml_bitmaps_of(graph, bitmaps), tiles, corners.items,
                            (uint32_t)corners.count, (uint32_t)points->count};
    return points->count <= most;
}

/* Only for a tile that is one. */
static ml_jump_corner *corner_at(const ml_jump_graph *self, int32_t index) {
    return &self->corners[self->tiles[index].corner - ML_JUMP_FIRST_CORNER];
}

static bool is_entered(const ml_jump_graph *self, int32_t index, int heading) {
    return self->tiles[index].corner >= ML_JUMP_FIRST_CORNER &&
           corner_at(self, index)->entered[heading];
}

static int heading_of_jump(ml_coord from, ml_coord to) {
    ml_coord last = ml_jump_heading(from, to);
    return last.q ? last.q < 0 : 2 + (last.r < 0);
}

void ml_jump_graph_follow(ml_jump_graph *self, const ml_graph *graph, uint32_t node, ml_coord point,
                          ml_coords *scratch, ml_jump_links *arcs) {
    int heading = 0;
    while (corner_at(self, ml_graph_index(graph, point))->nodes[heading] != node) heading++;
    ml_jumps_onward(&(ml_scanner){.lines = self->bitmaps.lines, .ends = scratch}, point,
                    graph->steps[heading]);
    arcs->count = 0;
    for (size_t i = 0; i < scratch->count; i++) {
        ml_coord to = scratch->items[i];
        ml_jump_corner *corner = corner_at(self, ml_graph_index(graph, to));
        heading = heading_of_jump(point, to);
        corner->entered[heading] = true;
        ML_PUSH(*arcs,
                (ml_jump_link){corner->nodes[heading], ml_graph_line_cost(graph, point, to)});
    }
}

static bool turns_onto(const ml_jump_graph *self, const ml_graph *graph, int32_t index,
                       int diagonal) {
    int q = along_q(diagonal), r = along_r(diagonal);
    return (is_entered(self, index, q) && turns(graph, index, q, r)) ||
           (is_entered(self, index, r) && turns(graph, index, r, q));
}

/* Marks the tiles along a diagonal, as far as the next node that turns onto it. */
static void mark_diagonal(ml_jump_graph *self, const ml_graph *graph, int32_t index, int diagonal) {
    const uint8_t *open = graph->generation;
    int32_t by_q = graph->offsets[along_q(diagonal)], by_r = graph->offsets[along_r(diagonal)];
    for (int32_t steps = 1; open[index + by_q] && open[index + by_r] && open[index + by_q + by_r];
         steps++) {
        index += by_q + by_r;
        self->tiles[index].back[diagonal] = (uint8_t)ML_MIN(steps, UINT8_MAX);
        if (turns_onto(self, graph, index, diagonal)) return;
    }
}

void ml_jump_graph_finish(ml_jump_graph *self, const ml_graph *graph, const ml_coords *points) {
    for (size_t node = 0; node < points->count; node++) {
        if (node && ml_coord_equal(points->items[node], points->items[node - 1])) continue;
        int32_t index = ml_graph_index(graph, points->items[node]);
        for (int diagonal = 0; diagonal < 4; diagonal++)
            if (turns_onto(self, graph, index, diagonal))
                mark_diagonal(self, graph, index, diagonal);
    }
}

typedef struct {
    const ml_jump_graph *jumps;
    const ml_graph *graph;
    ml_jump_links *links;
} linker;

static inline void link_node(const linker *self, int32_t index, int heading, ml_fixed cost) {
    if (is_entered(self->jumps, index, heading))
        ML_PUSH(*self->links, (ml_jump_link){corner_at(self->jumps, index)->nodes[heading], cost});
}

/* Links the nodes whose jumps arrive at a tile along a diagonal. */
static void link_diagonal(const linker *self, int32_t index, int diagonal, ml_fixed cost) {
    int q = along_q(diagonal), r = along_r(diagonal);
    for (int32_t steps; (steps = self->jumps->tiles[index].back[diagonal]);) {
        index -= steps * (self->graph->offsets[q] + self->graph->offsets[r]);
        cost += steps * self->graph->cheapest[1];
        link_node(self, index, q, cost);
        link_node(self, index, r, cost);
    }
}

/* Links those whose jumps end with straight steps of one heading. None passes a jump point. */
static int32_t link_straight(const linker *self, int32_t index, int heading) {
    int side = first_side(heading), left = diagonal_of(heading, side),
        right = diagonal_of(heading, side + 1);
    int32_t offset = self->graph->offsets[heading], last = (int32_t)self->graph->size - 1;
    for (int32_t steps = 1;; steps++) {
        const ml_jump_tile *tile = &self->jumps->tiles[index -= offset];
        if (tile->corner == ML_JUMP_WALL) return steps;
        __builtin_prefetch(
            &self->jumps->tiles[ML_MAX(0, ML_MIN(index - LOOK_AHEAD * offset, last))]);
        ml_fixed cost = steps * self->graph->cheapest[0];
        if (tile->back[left]) link_diagonal(self, index, left, cost);
        if (tile->back[right]) link_diagonal(self, index, right, cost);
        if (tile->corner == ML_JUMP_PLAIN) continue;
        link_node(self, index, side, cost);
        link_node(self, index, side + 1, cost);
        link_node(self, index, heading, cost);
        if (corner_at(self->jumps, index)->nodes[heading] != ML_NO_JUMP_NODE) return steps;
    }
}

static bool has_point(const ml_coords *points, ml_coord point) {
    for (size_t i = 0; i < points->count; i++)
        if (ml_coord_equal(points->items[i], point)) return true;
    return false;
}

bool ml_jump_graph_link(const ml_jump_graph *self, const ml_graph *graph, const ml_coord from_to[2],
                        ml_coords scratch[2], ml_jump_links links[2], int64_t *work) {
    ml_coord from = from_to[0], goal = from_to[1];
    ml_scanner scan = {.lines = self->bitmaps.lines, .goal = goal, .ends = &scratch[0]};
    links[0].count = links[1].count = 0;
    int32_t index = ml_graph_index(graph, goal), read = 0;
    ml_jumps_from_start(&scan, from);
    if (has_point(&scratch[0], goal)) {
        *work += scan.work;
        return true;
    }
    scan.ends = &scratch[1];
    for (size_t i = 0; i < scratch[0].count; i++) {
        ml_coord point = scratch[0].items[i];
        const ml_jump_corner *corner = corner_at(self, ml_graph_index(graph, point));
        int heading = heading_of_jump(from, point);
        ML_PUSH(links[0],
                (ml_jump_link){corner->nodes[heading], ml_graph_line_cost(graph, from, point)});
        if (corner->entered[heading]) continue;
        ml_jumps_onward(&scan, point, graph->steps[heading]);
        if (has_point(&scratch[1], goal))
            ML_PUSH(links[1],
                    (ml_jump_link){corner->nodes[heading], ml_graph_line_cost(graph, point, goal)});
    }
    const linker linking = {self, graph, &links[1]};
    for (int i = 0; i < ML_HEADINGS; i++) {
        link_diagonal(&linking, index, i, 0);
        read += link_straight(&linking, index, i);
    }
    *work += scan.work + read / TILES_PER_WORK;
    return false;
}
