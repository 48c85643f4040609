/* Dijkstra's algorithm from the goal, over the doors and the ends of the shortcuts. */
#include "path/search/shortcut_bounds.h"

/* Rough bounds for a cell use the ends in it, and this many more: the best for one of its tiles. */
enum { FAR_ENDS = 2 };
enum { DOOR, END };

typedef struct {
    ml_shortcut_bounds *self;
    const bool *barred;
    ml_room_exits *exits;
} solver;

void ml_shortcut_bounds_free(ml_shortcut_bounds *self) {
    free(self->useful);
    free(self->labels);
    free(self->open.items);
}

static void offer_through(ml_shortcut_bounds *self, uint32_t node, uint32_t cost) {
    ml_shortcut_labels *labels = &self->labels[node / ML_LANES];
    if (cost >= labels->through.at[node % ML_LANES] || cost > labels->walking.at[node % ML_LANES])
        return;
    labels->through.at[node % ML_LANES] = (uint16_t)cost;
    ml_cell_heap_add(&self->open, ml_cell_entry_of(cost, END, (int32_t)node));
}

/* A shortcut is of use to its other ends if it is as good as walking. Strict bounds also allow for
 * going in and coming out at the same end. */
static void offer_links(ml_shortcut_bounds *self, uint32_t group, uint32_t improved) {
    for (; improved; improved &= improved - 1) {
        uint32_t lane = (uint32_t)__builtin_ctz(improved),
                 cost = self->labels[group].walking.at[lane];
        const ml_shortcut_node *node = &self->graph->groups[group].nodes[lane];
        const ml_shortcut_link *link = &self->graph->links.items[node->first_link];
        if (self->mode == ML_BOUNDS_STRICT) offer_through(self, group * ML_LANES + lane, cost);
        for (uint32_t i = 0; i < node->link_count; i++, link++)
            offer_through(self, link->node, cost + link->costs[self->mode]);
    }
}

/* The goal is `onward` beyond a place that is `across` from each of a group's ends. */
static void offer_ends(ml_shortcut_bounds *self, uint32_t group, const ml_lanes *across,
                       uint16_t onward) {
    uint32_t lanes = self->graph->groups[group].lanes[self->mode];
    offer_links(self, group,
                self->kernels->lower(&self->labels[group].walking, across, onward, lanes));
}

/* The same for a room's doors, which offer it to the doors that face them. As in heuristic.c, an
 * exit that leads straight back is dropped, but only from rough bounds, as ends are wide. */
static void offer_doors(solver *work, int room, const uint16_t *across, int exit, uint32_t onward) {
    const ml_rooms *rooms = &work->self->landmarks->rooms;
    for (int slot = 0; slot < rooms->items[room].door_count; slot++) {
        int facing = rooms->items[room].doors[slot] ^ 1;
        const ml_door *door = &rooms->doors.items[facing];
        ml_room_exits *exits = &work->exits[door->room];
        uint32_t cost = across[slot] + onward;
        if (cost >= exits->onward[door->slot] || work->barred[facing]) continue;
        exits->onward[door->slot] = (uint16_t)cost;
        exits->exits |= UINT32_C(1) << door->slot;
        if ((facing ^ 1) == exit && door->compact && work->self->mode == ML_BOUNDS_ROUGH)
            exits->exits ^= UINT32_C(1) << door->slot;
        ml_cell_heap_add(&work->self->open, ml_cell_entry_of(cost, DOOR, facing));
    }
}

static void settle_door(solver *work, int number, uint16_t cost) {
    ml_shortcut_bounds *self = work->self;
    const ml_door *door = &self->landmarks->rooms.doors.items[number];
    if (cost != work->exits[door->room].onward[door->slot]) return;
    offer_doors(work, door->room, self->landmarks->doors[number].to, number, cost);
    if (!(work->exits[door->room].exits >> door->slot & 1)) return;
    const uint16_t *first = &self->graph->first_group[door->room];
    for (uint32_t group = first[0]; group < first[1]; group++) {
        const ml_alt_table *alt = &self->graph->groups[group].alt;
        ml_lanes across;
        for (int lane = 0; lane < ML_LANES; lane++)
            across.at[lane] = ml_less(alt->distances[door->slot].at[lane], alt->own_costs.at[lane]);
        offer_ends(self, group, &across, cost);
    }
}

static void settle_end(solver *work, uint32_t number, uint16_t cost) {
    ml_shortcut_bounds *self = work->self;
    const ml_shortcut_labels *labels = &self->labels[number / ML_LANES];
    if (cost != labels->through.at[number % ML_LANES] ||
        cost > labels->walking.at[number % ML_LANES])
        return;
    const ml_shortcut_node *node = ml_shortcut_node_at(self->graph, number);
    int room = node->target.goal_room;
    const uint16_t *first = &self->graph->first_group[room];
    self->useful[first[0] * ML_LANES + self->useful_count[room]++] =
        (ml_useful_end){(uint16_t)number, cost};
    offer_doors(work, room, node->target.ahead, -1, cost);
    for (uint32_t group = first[0]; group < first[1]; group++)
        offer_ends(self, group, &self->graph->rows[node->first_row + group - first[0]], cost);
}

static void reset(ml_shortcut_bounds *self) {
    uint32_t groups = self->graph->first_group[ML_MAX_ROOMS];
    if (groups >= self->capacity) {
        free(self->useful);
        free(self->labels);
        self->capacity = groups + 1;
        self->useful = ml_alloc((size_t)self->capacity * ML_LANES, sizeof *self->useful);
        self->labels = ml_huge_alloc(self->capacity, sizeof *self->labels);
    }
    memset(self->labels, 0xff, groups * sizeof *self->labels);
    memset(self->useful_count, 0, sizeof self->useful_count);
}

void ml_shortcut_bounds_solve(ml_shortcut_bounds *self, const ml_alt_goal *target, int32_t goal,
                              const bool *barred, ml_room_exits *exits) {
    solver work = {self, barred, exits};
    reset(self);
    const uint16_t *first = &self->graph->first_group[target->goal_room];
    for (uint32_t group = first[0]; group < first[1]; group++) {
        ml_lanes across;
        self->kernels->estimate(&across, &self->graph->groups[group].alt, target,
                                (ml_alt_scales){1 << 16, 1 << 16});
        offer_ends(self, group, &across, 0);
    }
    ml_alt_distances tile = ml_landmarks_at(self->landmarks, goal);
    offer_doors(&work, target->goal_room, tile.to, -1, 0);
    while (self->open.count) {
        ml_cell_entry entry = ml_cell_heap_pop(&self->open);
        if (ml_entry_tag(entry) == DOOR)
            settle_door(&work, ml_entry_cell(entry), ml_entry_priority(entry));
        else
            settle_end(&work, (uint32_t)ml_entry_cell(entry), ml_entry_priority(entry));
    }
}

static const ml_useful_end *useful_in(const ml_shortcut_bounds *self, int room) {
    return &self->useful[self->graph->first_group[room] * ML_LANES];
}

static uint32_t bound_by(const ml_shortcut_bounds *self, ml_useful_end end,
                         const uint16_t *distances, uint16_t own_cost) {
    const ml_alt_goal *target = &ml_shortcut_node_at(self->graph, end.node)->target;
    return ml_bound_within(distances, own_cost, target) + end.cost;
}

uint16_t ml_shortcut_bound(const ml_shortcut_bounds *self, int32_t index) {
    const ml_landmarks *landmarks = self->landmarks;
    int room = landmarks->rooms.of[index];
    ml_alt_distances tile = ml_landmarks_at(landmarks, index);
    uint32_t bound = ML_FAR;
    for (int i = 0; i < self->useful_count[room]; i++) {
        uint32_t by_end = bound_by(self, useful_in(self, room)[i], tile.to,
                                   landmarks->own_costs[landmarks->terrain[index]]);
        bound = ML_MIN(bound, by_end);
    }
    return (uint16_t)bound;
}

static void lower_by(const ml_shortcut_bounds *self, ml_useful_end end, const ml_cell_tiles *tiles,
                     ml_lanes *bounds) {
    ml_lanes across;
    self->kernels->estimate(&across, tiles->alt,
                            &ml_shortcut_node_at(self->graph, end.node)->target,
                            (ml_alt_scales){tiles->scale, tiles->scale});
    self->kernels->lower(bounds, &across, ml_scaled(end.cost, tiles->scale), UINT32_MAX);
}

static void lower_in_room(const ml_shortcut_bounds *self, const ml_cell_tiles *tiles, int lane,
                          ml_lanes *bounds) {
    const ml_alt_table *alt = tiles->alt;
    const ml_useful_end *ends = useful_in(self, alt->rooms.at[lane]);
    uint32_t count = self->useful_count[alt->rooms.at[lane]];
    if (self->mode == ML_BOUNDS_STRICT || count <= FAR_ENDS) {
        for (uint32_t i = 0; i < count; i++) lower_by(self, ends[i], tiles, bounds);
        return;
    }
    uint16_t distances[ML_LANDMARKS];
    for (int slot = 0; slot < ML_LANDMARKS; slot++) distances[slot] = alt->distances[slot].at[lane];
    uint64_t best[FAR_ENDS]; /* each a bound and an index, in order */
    memset(best, 0xff, sizeof best);
    for (uint32_t i = 0; i < count; i++) {
        ml_coord at = ml_shortcut_node_at(self->graph, ends[i].node)->centre;
        if ((uint32_t)((at.q - tiles->corner.q) | (at.r - tiles->corner.r)) < ML_LANES) {
            lower_by(self, ends[i], tiles, bounds);
            continue;
        }
        uint64_t next = (uint64_t)bound_by(self, ends[i], distances, 0) << 16 | i;
        for (int rank = 0; rank < FAR_ENDS; rank++) {
            uint64_t lesser = ML_MIN(best[rank], next);
            next = ML_MAX(best[rank], next);
            best[rank] = lesser;
        }
    }
    for (int rank = 0; rank < FAR_ENDS && best[rank] != UINT64_MAX; rank++)
        lower_by(self, ends[(uint16_t)best[rank]], tiles, bounds);
}

void ml_shortcut_bounds_lower(const ml_shortcut_bounds *self, const ml_cell_tiles *tiles,
                              ml_lanes *bounds) {
    const ml_alt_table *alt = tiles->alt;
    uint64_t done[ML_MAX_ROOMS / 64 + 1] = {1};
    for (int lane = 0, last = 0; lane < ML_LANES; lane++) {
        int room = alt->rooms.at[lane];
        if (room == last || done[room / 64] >> room % 64 & 1) continue;
        last = room;
        done[room / 64] |= UINT64_C(1) << room % 64;
        lower_in_room(self, tiles, lane, bounds);
    }
    for (int lane = 0; lane < ML_LANES; lane++)
        bounds->at[lane] &= (uint16_t) - (alt->rooms.at[lane] != 0);
}
