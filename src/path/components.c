#include "path/components.h"

#include "base/memory.h"
#include "base/union_find.h"

void ml_components_init(ml_components *all, const ml_cell_grid *cells,
                        const ml_shared_components *shared) {
    size_t count = (size_t)cells->count;
    *all = (ml_components){.cells = cells,
                           .local = ml_alloc(count, sizeof *all->local),
                           .first_local = ml_alloc(count, sizeof *all->first_local)};
    ml_cell_table_init(&all->labels, cells->slots, cells->count, sizeof(ml_matrix), shared->labels);
    const ml_cell_components *local = shared->local.data;
    ml_component_link *links = shared->links.data;
    for (size_t i = 0; shared->local.size && i < count; i++) {
        if (cells->slots[i] == ML_NO_SLOT) continue;
        all->local[i] = local[cells->slots[i]];
        if (!all->local[i].links.count) continue;
        all->local[i].links.items = links;
        links += all->local[i].links.count;
    }
}

ml_shared_components ml_components_build(const ml_cell_grid *cells) {
    size_t count = cells->changed.count;
    ml_matrix *labels = ml_huge_alloc(count, sizeof *labels);
    ml_cell_components *local = ml_alloc(count, sizeof *local);
    ml_component_links links = {0};
    for (size_t slot = 0; slot < count; slot++) {
        ml_component_links *own = &local[slot].links;
        ml_cell_components_find(&local[slot], &labels[slot],
                                ml_cell_at(cells, cells->changed.items[slot]), cells->graph->shape);
        for (size_t i = 0; i < own->count; i++) ML_PUSH(links, own->items[i]);
        free(own->items);
        *own = (ml_component_links){.count = own->count};
    }
    return (ml_shared_components){{labels, count * sizeof *labels},
                                  {local, count * sizeof *local},
                                  {links.items, links.count * sizeof *links.items}};
}

void ml_components_free(ml_components *all) {
    for (int32_t i = 0; all->cells && i < all->cells->count; i++)
        if (all->local[i].links.capacity) free(all->local[i].links.items);
    ml_cell_table_free(&all->labels);
    free(all->local);
    free(all->first_local);
    free(all->component_of.items);
    free(all->links.items);
    free(all->buckets.items);
    free(all->unsorted.items);
}

static void add_link(ml_components *all, const ml_component_link *link, uint32_t a, uint32_t b) {
    if (link->owners[0])
        ML_PUSH(all->unsorted, (ml_component_link){{a, b}, {link->owners[0], link->owners[1]}});
    else
        ml_union_join(all->component_of.items, a, b);
}

/* Adds a cell's own links, and those to the cells above it and to its left. */
static void link_cell(ml_components *all, int32_t number) {
    const ml_cell_components *here = &all->local[number];
    uint32_t first = all->first_local[number];
    for (int side = ML_TOP; side <= ML_LEFT; side += 2) {
        int32_t neighbour = all->cells->headers[number].neighbours[side];
        for (int i = 0; i < here->ports[side + 1] - here->ports[side]; i++) {
            const ml_cell_components *there = &all->local[neighbour];
            const ml_component_link *port = &here->links.items[here->ports[side] + i];
            uint32_t facing = there->links.items[there->ports[side ^ 1] + i].ends[0];
            add_link(all, port, first + port->ends[0], all->first_local[neighbour] + facing);
        }
    }
    for (size_t i = here->ports[ML_SIDES]; i < here->links.count; i++) {
        const ml_component_link *link = &here->links.items[i];
        add_link(all, link, first + link->ends[0], first + link->ends[1]);
    }
}

static void join_cells(ml_components *all) {
    all->component_of.count = all->unsorted.count = 0;
    for (int32_t number = 0; number < all->cells->count; number++) {
        uint32_t first = all->first_local[number] = (uint32_t)all->component_of.count;
        for (uint32_t i = 0; i < all->local[number].count; i++)
            ML_PUSH(all->component_of, first + i);
        link_cell(all, number);
    }
    all->count = ml_union_number(all->component_of.items, (uint32_t)all->component_of.count);
}

static void keep_links_between_components(ml_components *all) {
    size_t kept = 0;
    for (size_t i = 0; i < all->unsorted.count; i++) {
        ml_component_link link = all->unsorted.items[i];
        for (int end = 0; end < 2; end++) link.ends[end] = all->component_of.items[link.ends[end]];
        all->unsorted.items[kept] = link;
        kept += link.ends[0] != link.ends[1];
    }
    all->unsorted.count = kept;
}

static size_t bucket_of(const ml_components *all, ml_team owner) {
    return (owner * ML_GOLDEN >> 32) * (all->buckets.count - 1) >> 32;
}

static void sort_links(ml_components *all) {
    const ml_component_links *unsorted = &all->unsorted;
    all->links.count = unsorted->count;
    all->buckets.count = unsorted->count / 2 + 2;
    ML_RESERVE(all->links, all->links.count);
    ML_RESERVE(all->buckets, all->buckets.count);
    uint32_t *buckets = memset(all->buckets.items, 0, all->buckets.count * sizeof *buckets);
    for (size_t i = 0; i < unsorted->count; i++)
        buckets[bucket_of(all, unsorted->items[i].owners[0])]++;
    for (size_t i = 1; i < all->buckets.count; i++) buckets[i] += buckets[i - 1];
    for (size_t i = 0; i < unsorted->count; i++)
        all->links.items[--buckets[bucket_of(all, unsorted->items[i].owners[0])]] =
            unsorted->items[i];
}

void ml_components_update(ml_components *all) {
    const ml_cell_grid *cells = all->cells;
    bool differs = !all->buckets.count;
    ml_cell_table_own(&all->labels, cells->changed.items, cells->changed.count);
    for (size_t i = 0; i < cells->changed.count; i++) {
        int32_t number = cells->changed.items[i];
        differs |= ml_cell_components_find(&all->local[number], all->labels.of[number],
                                           ml_cell_at(cells, number), cells->graph->shape);
    }
    if (!differs) return;
    join_cells(all);
    keep_links_between_components(all);
    sort_links(all);
}

static int home_spot(ml_coord point) {
    return point.r % ML_CELL_PITCH * ML_LANES + point.q % ML_CELL_PITCH;
}

void ml_components_prefetch(const ml_components *all, ml_coord point) {
    const ml_graph *graph = all->cells->graph;
    int32_t number = ml_cells_home(all->cells, point);
    const ml_matrix *labels = all->labels.of[number];
    if (!labels) return;
    ml_prefetch(&graph->terrain[ml_graph_index(graph, point)], 1);
    ml_prefetch(&labels->spots[home_spot(point)], 1);
    ml_prefetch(&all->first_local[number], 1);
}

void ml_connectivity_free(ml_connectivity *self) {
    ml_idmap_free(&self->parents);
    free(self->cleared.items);
}

static bool only_cleared(const ml_agent *agent, ml_coord point) {
    if (!ml_agent_clears(agent, point)) return false;
    int32_t index = ml_graph_index(agent->graph, point);
    return ml_blockers_at(agent->blockers, index) &&
           !ml_agent_passes(agent, ml_blockers_owner(agent->blockers, index));
}

/* The component of a tile that the agent may stand on. A cleared blocker is one of its own. */
static uint32_t component_at(const ml_connectivity *self, ml_coord point) {
    const ml_components *all = self->all;
    if (only_cleared(self->agent, point))
        return all->count + (uint32_t)ml_graph_index(self->agent->graph, point);
    int32_t number = ml_cells_home(all->cells, point);
    const ml_matrix *labels = all->labels.of[number];
    return all->component_of.items[all->first_local[number] + labels->spots[home_spot(point)]];
}

static uint32_t root_of(ml_connectivity *self, uint32_t component) {
    uint64_t *parent = ml_idmap_find(&self->parents, component + 1);
    while (parent) {
        uint64_t *grandparent = ml_idmap_find(&self->parents, *parent + 1);
        component = (uint32_t)*parent;
        if (grandparent) *parent = *grandparent;
        parent = grandparent;
    }
    return component;
}

static void join(ml_connectivity *self, uint32_t a, uint32_t b) {
    a = root_of(self, a);
    b = root_of(self, b);
    if (a != b) *ml_idmap_put(&self->parents, ML_MAX(a, b) + 1) = ML_MIN(a, b);
}

static void join_links_of(ml_connectivity *self, ml_team owner) {
    const ml_components *all = self->all;
    const uint32_t *bucket = &all->buckets.items[bucket_of(all, owner)];
    for (uint32_t i = bucket[0]; i < bucket[1]; i++) {
        const ml_component_link *link = &all->links.items[i];
        if (link->owners[0] != owner) continue;
        if (!link->owners[1] || ml_agent_passes(self->agent, link->owners[1]))
            join(self, link->ends[0], link->ends[1]);
    }
}

static void join_cleared(ml_connectivity *self, ml_coord point) {
    const ml_graph *graph = self->agent->graph;
    uint32_t own = component_at(self, point);
    ML_PUSH(self->cleared, point);
    for (int i = 0; i < graph->side_count; i++) {
        ml_coord next = ml_coord_add(point, graph->steps[i]);
        if (ml_agent_enters(self->agent, next)) join(self, own, component_at(self, next));
    }
}

/* It reads the cells' masks, so that a wide clearance costs no more than the blockers in it. */
static void join_clearance(ml_connectivity *self, ml_clearance clearance) {
    const ml_cell_grid *cells = self->all->cells;
    ml_coord centre = clearance.centre;
    int32_t reach = clearance.steps - 1;
    int32_t left = ML_MAX(0, centre.q - reach),
            right = ML_MIN(cells->graph->columns - 2, centre.q + reach);
    int32_t bottom = ML_MIN(cells->graph->rows - 2, centre.r + reach);
    for (int32_t r = ML_MAX(0, centre.r - reach); r <= bottom; r++)
        for (int32_t q = left - left % ML_CELL_PITCH; q <= right; q += ML_CELL_PITCH) {
            int32_t number = ml_cells_home(cells, (ml_coord){q, r});
            if (!cells->headers[number].owner_bits) continue;
            const ml_cell *cell = ml_cell_at(cells, number);
            int row = r % ML_CELL_PITCH;
            for (uint32_t rest = cell->shut.rows[row] & INT32_MAX; rest; rest &= rest - 1) {
                ml_coord point = {q + __builtin_ctz(rest), r};
                if (point.q >= left && point.q <= right &&
                    cell->weights[row * ML_LANES + point.q - q] && only_cleared(self->agent, point))
                    join_cleared(self, point);
            }
        }
}

static void join_all(ml_connectivity *self) {
    const ml_agent *agent = self->agent;
    if (self->joined) return;
    self->joined = true;
    self->cleared.count = 0;
    ml_idmap_clear(&self->parents);
    join_links_of(self, agent->team);
    for (size_t i = 0; i < agent->ally_count; i++) join_links_of(self, agent->allies[i]);
    for (int i = 0; i < 2; i++) join_clearance(self, agent->clearances[i]);
}

bool ml_connectivity_connects(ml_connectivity *self, ml_coord from, ml_coord to) {
    uint32_t start = component_at(self, from), goal = component_at(self, to);
    if (start == goal) return true;
    join_all(self);
    return root_of(self, start) == root_of(self, goal);
}

typedef struct {
    ml_connectivity *self;
    uint32_t root;
    ml_coord from, to, best;
    int32_t steps; /* from `best` to `to` */
    int64_t work;
} nearest_search;

/* Of tiles equally near the goal, the one on the start's side wins. */
static void consider(nearest_search *near, ml_coord point) {
    const ml_graph *graph = near->self->agent->graph;
    int32_t steps = ml_graph_steps(graph, point, near->to);
    if (steps > near->steps) return;
    if (steps == near->steps && ml_graph_line_cost(graph, near->from, point) >=
                                    ml_graph_line_cost(graph, near->from, near->best))
        return;
    if (!ml_agent_enters(near->self->agent, point)) return;
    if (root_of(near->self, component_at(near->self, point)) != near->root) return;
    near->best = point;
    near->steps = steps;
}

static void consider_cell(nearest_search *near, int32_t column, int32_t row) {
    const ml_components *all = near->self->all;
    const ml_cell_grid *cells = all->cells;
    if (column < 0 || row < 0 || column >= cells->across || row >= cells->down) return;
    int32_t number = row * cells->across + column;
    if (cells->slots[number] == ML_NO_SLOT && !all->local[number].count) return;
    uint32_t first = all->first_local[number];
    bool reached = false;
    for (uint32_t i = 0; i < all->local[number].count && !reached; i++)
        reached = root_of(near->self, all->component_of.items[first + i]) == near->root;
    near->work += reached ? ML_LANES : 1;
    for (int spot = 0; reached && spot < ML_CELL_SPOTS; spot++)
        if (ml_cell_at(cells, number)->weights[spot])
            consider(near, ml_cell_point(&cells->headers[number], spot));
}

ml_coord ml_connectivity_nearest(ml_connectivity *self, ml_coord from, ml_coord to, int64_t *work) {
    join_all(self);
    nearest_search near = {.self = self,
                           .root = root_of(self, component_at(self, from)),
                           .from = from,
                           .to = to,
                           .best = from,
                           .steps = ml_graph_steps(self->agent->graph, from, to)};
    for (size_t i = 0; i < self->cleared.count; i++) consider(&near, self->cleared.items[i]);
    int32_t column = to.q / ML_CELL_PITCH, row = to.r / ML_CELL_PITCH;
    for (int32_t ring = 0; (ring - 1) * ML_CELL_PITCH <= near.steps; ring++)
        for (int32_t down = -ring; down <= ring; down++)
            for (int32_t across = -ring; across <= ring; across += abs(down) == ring ? 1 : 2 * ring)
                consider_cell(&near, column + across, row + down);
    *work += near.work;
    return near.best;
}
