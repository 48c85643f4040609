#include "path/contraction.h"

#include "path/heap.h"

/* A search for witnesses gives up after this many nodes. That costs only a needless shortcut. */
enum { MAX_SETTLED = 24 };
enum { NODE_EFFORT = 4 }; /* in arcs */
/* What a node's importance gains by a level below it, and by a shortcut for each of its arcs. */
enum { PER_LEVEL = 256, PER_SHORTCUT = 6 * PER_LEVEL };

typedef struct {
    ml_fixed cost;  /* from the source of the search for witnesses, or ML_NEVER */
    ml_fixed limit; /* what a witness to it may cost, or 0 if it needs none */
} witness;

typedef struct {
    uint32_t from;
    ml_arc arc;
} shortcut;

typedef struct {
    ml_vertex *nodes;
    int64_t budget;
    uint32_t *levels; /* by node: the longest chain of arcs from nodes that have gone */
    witness *witnesses;
    ML_VEC(uint32_t) reached;
    ml_heap open;
    ML_VEC(shortcut) shortcuts; /* those that the node last tried would need */
} contraction;

static size_t place_of(const ml_arcs *list, uint32_t other) {
    size_t at = 0;
    while (at < list->count && list->items[at].other != other) at++;
    return at;
}

static void put_arc(ml_arcs *list, ml_arc arc) {
    size_t at = place_of(list, arc.other);
    if (at == list->count)
        ML_PUSH(*list, arc);
    else if (arc.cost < list->items[at].cost)
        list->items[at] = arc;
}

/* Dijkstra's algorithm round a node, until `wanted` others are reached within their limits, of
 * which the highest is `most`. */
static void find_witnesses(contraction *self, uint32_t source, uint32_t avoided, size_t wanted,
                           ml_fixed most) {
    witness *all = self->witnesses;
    self->open.count = self->reached.count = 0;
    all[source].cost = all[avoided].cost = 0;
    ML_PUSH(self->reached, source);
    ML_PUSH(self->reached, avoided);
    ml_heap_push(&self->open, 0, 0, source);
    for (int settled = 0; wanted && self->open.count && settled < MAX_SETTLED;) {
        ml_heap_entry best = ml_heap_pop(&self->open);
        ml_fixed so_far = ml_heap_priority(best);
        if (so_far > all[ml_heap_item(best)].cost) continue;
        const ml_arcs *list = &self->nodes[ml_heap_item(best)].arcs[ML_OUT];
        settled++;
        self->budget -= NODE_EFFORT + (int64_t)list->count;
        for (size_t i = 0; i < list->count; i++) {
            witness *next = &all[list->items[i].other];
            ml_fixed cost = so_far + list->items[i].cost;
            if (cost >= next->cost || cost > most) continue;
            if (next->cost == ML_NEVER) ML_PUSH(self->reached, list->items[i].other);
            next->cost = cost;
            if (cost <= next->limit) {
                next->limit = 0;
                wanted--;
            }
            ml_heap_push(&self->open, cost, 0, list->items[i].other);
        }
    }
    for (size_t i = 0; i < self->reached.count; i++) all[self->reached.items[i]].cost = ML_NEVER;
}

/* Each way through a node needs one, unless a witness, another route, is as cheap. */
static void find_shortcuts(contraction *self, uint32_t node) {
    const ml_arcs *in = &self->nodes[node].arcs[ML_IN], *out = &self->nodes[node].arcs[ML_OUT];
    self->shortcuts.count = 0;
    for (size_t i = 0; i < in->count && self->budget >= 0; i++) {
        ml_arc first = in->items[i];
        ml_fixed most = 0;
        size_t wanted = 0;
        for (size_t j = 0; j < out->count; j++) {
            if (out->items[j].other == first.other) continue;
            self->witnesses[out->items[j].other].limit = first.cost + out->items[j].cost;
            most = ML_MAX(most, first.cost + out->items[j].cost);
            wanted++;
        }
        self->budget -= 1 + (int64_t)wanted;
        find_witnesses(self, first.other, node, wanted, most);
        for (size_t j = 0; j < out->count; j++) {
            ml_fixed *limit = &self->witnesses[out->items[j].other].limit;
            if (*limit)
                ML_PUSH(self->shortcuts,
                        (shortcut){first.other, {*limit, out->items[j].other, node}});
            *limit = 0;
        }
    }
}

/* A node goes early if it adds few arcs for each that it removes, and has few levels below it. */
static int64_t importance(contraction *self, uint32_t node) {
    size_t removed = self->nodes[node].arcs[ML_IN].count + self->nodes[node].arcs[ML_OUT].count;
    find_shortcuts(self, node);
    return (int64_t)(PER_SHORTCUT * self->shortcuts.count / ML_MAX(removed, 1)) +
           (int64_t)PER_LEVEL * self->levels[node];
}

static void take_out(contraction *self, uint32_t node) {
    for (int way = ML_OUT; way <= ML_IN; way++)
        for (size_t i = 0; i < self->nodes[node].arcs[way].count; i++) {
            uint32_t other = self->nodes[node].arcs[way].items[i].other;
            ml_arcs *list = &self->nodes[other].arcs[!way];
            size_t at = place_of(list, node);
            self->budget -= (int64_t)at;
            list->items[at] = list->items[--list->count];
            self->levels[other] = ML_MAX(self->levels[other], self->levels[node] + 1);
        }
    for (size_t i = 0; i < self->shortcuts.count; i++) {
        shortcut added = self->shortcuts.items[i];
        ml_arcs *out = &self->nodes[added.from].arcs[ML_OUT],
                *in = &self->nodes[added.arc.other].arcs[ML_IN];
        self->budget -= (int64_t)(out->count + in->count) / 2;
        put_arc(out, added.arc);
        put_arc(in, (ml_arc){added.arc.cost, added.from, node});
    }
}

/* The rest takes longer than this first look, so a hopeless graph shows early. */
static void queue_all(contraction *self, uint32_t count, ml_heap *queue) {
    int64_t whole = self->budget;
    for (uint32_t node = 0; node < count && self->budget >= 0; node++) {
        ml_heap_push(queue, importance(self, node), (uint32_t)ml_mix(node), node);
        if (whole - self->budget > whole / 16 + whole / 2 * node / count) self->budget = -1;
    }
}

/* A node's importance is worked out again only when it comes first. Returns the end of `order`. */
static uint32_t *take_out_a_quarter(contraction *self, ml_heap *queue, int64_t budget,
                                    uint32_t *order) {
    int64_t least = self->budget - budget;
    for (size_t left = queue->count * 3 / 4; queue->count > left && self->budget >= 0;) {
        uint32_t node = ml_heap_item(ml_heap_pop(queue));
        int64_t now = importance(self, node);
        if (queue->count && now > ml_heap_priority(queue->items[0])) {
            ml_heap_push(queue, now, (uint32_t)ml_mix(node), node);
        } else {
            take_out(self, node);
            *order++ = node;
        }
        if (self->budget < least) self->budget = -1;
    }
    return order;
}

bool ml_contract(ml_vertex *nodes, uint32_t count, int64_t budget, uint32_t *order) {
    contraction self = {.nodes = nodes,
                        .budget = budget,
                        .levels = ml_alloc(count, sizeof *self.levels),
                        .witnesses = ml_alloc(count, sizeof *self.witnesses)};
    ml_heap queue = {0};
    for (uint32_t node = 0; node < count; node++) self.witnesses[node].cost = ML_NEVER;
    queue_all(&self, count, &queue);
    /* What is left grows denser, so about ten of these rounds take as long as the longest. */
    while (queue.count && self.budget >= 0)
        order = take_out_a_quarter(&self, &queue, budget / 8, order);
    free(queue.items);
    free(self.levels);
    free(self.witnesses);
    free(self.reached.items);
    free(self.open.items);
    free(self.shortcuts.items);
    return self.budget >= 0;
}
