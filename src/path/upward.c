#include "path/upward.h"

/* How many of each take as long as a unit of work. */
enum { LABELS_PER_WORK = 4, ARCS_PER_WORK = 32 };

void ml_upward_clear(ml_upward *self) {
    for (size_t i = 0; i < self->labels.count; i++) self->places[self->labels.items[i].node] = 0;
    self->labels.count = 0;
}

void ml_upward_free(ml_upward *self) {
    free(self->places);
    free(self->open);
    free(self->labels.items);
    for (int i = 0; i < 2; i++) {
        free(self->links[i].items);
        free(self->jumps[i].items);
    }
}

static void make_room(ml_upward *self, uint32_t nodes) {
    if (nodes <= self->capacity) return;
    size_t words = nodes / 64 + 1;
    free(self->places);
    free(self->open);
    self->capacity = nodes;
    self->places = ml_alloc(nodes, sizeof *self->places);
    self->open = ml_alloc(words + words / 64 + 1, sizeof *self->open);
    self->open_words = self->open + words;
}

static ml_upward_label *label_of(const ml_upward *self, uint32_t node) {
    return &self->labels.items[self->places[node] - 1];
}

/* There must be room for a label. Branches here would be mispredicted, so it has none. */
static inline void offer(ml_upward *self, int way, uint32_t below, uint32_t node, ml_fixed cost) {
    ml_upward_label *labels = self->labels.items;
    size_t count = self->labels.count;
    uint32_t place = self->places[node], is_new = !place;
    __builtin_prefetch(&self->hierarchy->nodes[node]);
    labels[count] = (ml_upward_label){.costs = {ML_NEVER, ML_NEVER}, .node = node};
    self->labels.count = count += is_new;
    self->places[node] = place |= (uint32_t)count & -is_new;
    self->open[node / 64] |= UINT64_C(1) << node % 64;
    self->open_words[node / 64 / 64] |= UINT64_C(1) << node / 64 % 64;
    ml_upward_label *label = &labels[place - 1];
    label->below[way] ^= (label->below[way] ^ below) & -(uint32_t)(cost < label->costs[way]);
    label->costs[way] = ML_MIN(cost, label->costs[way]);
}

/* Returns how many arcs it followed. */
static uint32_t settle(ml_upward *self, const ml_graph *graph, uint32_t node) {
    const ml_hierarchy *hierarchy = self->hierarchy;
    ml_upward_label here = *label_of(self, node);
    uint32_t followed = 0;
    if (here.costs[ML_OUT] + here.costs[ML_IN] < self->cost) {
        self->cost = here.costs[ML_OUT] + here.costs[ML_IN];
        self->top = node;
    }
    for (int way = ML_OUT; way <= ML_IN; way++) {
        uint32_t first = hierarchy->nodes[node].first_arcs[way],
                 end = ml_hierarchy_end_arc(hierarchy, node, way);
        ml_fixed rest =
            ml_graph_line_cost(graph, ml_hierarchy_point(hierarchy, node), self->ends[!way]);
        if ((here.costs[way] + rest >= self->cost) | (first == end)) continue;
        ML_RESERVE(self->labels, self->labels.count + end - first);
        for (const ml_hierarchy_arc *arc = &hierarchy->arcs[first]; arc < &hierarchy->arcs[end];
             arc++)
            offer(self, way, node, arc->higher, here.costs[way] + arc->cost);
        followed += end - first;
    }
    return followed;
}

/* Takes the lowest node first, so each has its final costs by its turn. */
static int64_t climb(ml_upward *self, const ml_graph *graph) {
    int64_t arcs = 0;
    for (uint32_t group = 0; group <= self->hierarchy->jumps.node_count / 64 / 64; group++)
        for (uint64_t *words = &self->open_words[group]; *words;) {
            uint32_t word = 64 * group + (uint32_t)__builtin_ctzll(*words);
            uint32_t node = 64 * word + (uint32_t)__builtin_ctzll(self->open[word]);
            self->open[word] &= self->open[word] - 1;
            *words &= *words - !self->open[word];
            arcs += settle(self, graph, node);
        }
    return (int64_t)self->labels.count / LABELS_PER_WORK + arcs / ARCS_PER_WORK;
}

bool ml_upward_search(ml_upward *self, const ml_hierarchy *hierarchy, const ml_graph *graph,
                      const ml_coord from_to[2], ml_fixed limit, int64_t *work) {
    ml_upward_clear(self);
    make_room(self, hierarchy->jumps.node_count);
    self->hierarchy = hierarchy;
    memcpy(self->ends, from_to, sizeof self->ends);
    self->top = ML_NO_JUMP_NODE;
    bool direct =
        ml_jump_graph_link(&hierarchy->jumps, graph, from_to, self->jumps, self->links, work);
    self->cost = direct ? ml_graph_line_cost(graph, from_to[0], from_to[1]) : limit;
    ML_RESERVE(self->labels, self->links[ML_OUT].count + self->links[ML_IN].count);
    for (int way = ML_OUT; way <= ML_IN; way++)
        for (size_t i = 0; i < self->links[way].count; i++)
            offer(self, way, ML_NO_JUMP_NODE, self->links[way].items[i].node,
                  self->links[way].items[i].cost);
    *work += 1 + climb(self, graph);
    return self->cost < limit;
}

static ml_coord widen(ml_short_coord point) { return (ml_coord){point.q, point.r}; }

/* Appends the jump points from the top down to one end's, without the top. */
static void descend(const ml_upward *self, uint32_t node, int way, ml_coords *ends) {
    const ml_hierarchy *hierarchy = self->hierarchy;
    for (uint32_t below; (below = label_of(self, node)->below[way]) != ML_NO_JUMP_NODE;
         node = below) {
        const ml_hierarchy_arc *arc = &hierarchy->arcs[hierarchy->nodes[below].first_arcs[way]];
        while (arc->higher != node) arc++;
        const ml_short_coord *skipped = &hierarchy->skipped[arc->first_skipped];
        size_t count = arc[1].first_skipped - arc->first_skipped;
        ML_RESERVE(*ends, ends->count + count + 1);
        ml_coord *out = &ends->items[ends->count];
        for (size_t i = 0; i < count; i++)
            out[i] = widen(skipped[way == ML_OUT ? i : count - 1 - i]);
        out[count] = ml_hierarchy_point(hierarchy, below);
        ends->count += count + 1;
    }
}

void ml_upward_trace(const ml_upward *self, ml_coords *ends) {
    bool direct = self->top == ML_NO_JUMP_NODE;
    ends->count = 0;
    if (!direct) {
        ML_PUSH(*ends, ml_hierarchy_point(self->hierarchy, self->top));
        descend(self, self->top, ML_IN, ends);
    }
    ML_PUSH(*ends, self->ends[1]);
    for (ml_coord *low = ends->items, *high = low + ends->count - 1; low < high; low++, high--) {
        ml_coord kept = *low;
        *low = *high;
        *high = kept;
    }
    if (!direct) descend(self, self->top, ML_OUT, ends);
    ML_PUSH(*ends, self->ends[0]);
}

void ml_upward_visited(const ml_upward *self, const ml_graph *graph, ml_tile_visitor *visit,
                       void *context) {
    for (size_t i = 0; i < self->labels.count; i++)
        visit(context, ml_graph_tile(
                           graph, ml_hierarchy_point(self->hierarchy, self->labels.items[i].node)));
}
