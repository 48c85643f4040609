#include "engine/avoidance/sipp.h"

#include "path/heap.h"

enum {
    NONE = -1,
    LOOKAHEAD = 2,
    MOST_DELAYS = 12,
    CROSSING_STEPS = 4,
    NODE_WORK = 8,
    EDGE_WORK = 2
};
/* After each place to stop at, for finding a better one. The best may be a hole in the crowd. */
enum { IMPROVING_WORK = 30000 };
/* Greed finds the end of a long wait without first trying all that could be done in that time. */
#define GREED 2.5
/* In steps: what stopping one step further from the goal, and one step through a unit, count as. */
#define SHORTFALL_WEIGHT 8.0
#define OVERLAP_WEIGHT 12.0

/* What the search knows of a vertex. */
typedef struct {
    ml_index_range nearby; /* reservations */
    ml_index_range safe;   /* intervals, in order; `first` is NONE until they are known */
    bool taken;            /* a unit that has arrived stands there, or will */
    bool flooded, is_goal;
    /* The rest holds for one leg of the route. */
    int32_t leg, guide; /* the nearest station */
    int32_t nodes;      /* the first: one for overlapping there, then one for each interval */
    double estimate;    /* of the time left */
} site;

typedef struct {
    int32_t vertex, parent;
    int32_t interval; /* or NONE while it overlaps */
    int32_t steps;
    double leaves, arrives; /* its parent, and here */
    double penalty;
    bool closed;
} node;

typedef struct {
    ml_sipp_query query;
    ml_roadmap *map;
    ml_reservations *table;
    ML_VEC(site) sites;
    ml_reservation_list nearby;
    ML_VEC(ml_interval) safe, unsafe;
    ML_VEC(node) nodes;
    ML_VEC(int32_t) flooded; /* vertices, from the goal outwards */
    ml_heap open;
    int32_t leg, first, last; /* the leg's number, and its stations */
    bool stops;               /* at the end of the leg */
    double least_shortfall;
} search;

static const ml_roadmap_vertex *vertex_at(const search *self, int32_t vertex) {
    return &self->map->vertices.items[vertex];
}
static const ml_station *station_at(const search *self, int32_t index) {
    return &self->map->stations.items[index];
}
static double to_station(const search *self, int32_t vertex, int32_t station) {
    return ml_straight_distance(vertex_at(self, vertex)->plane,
                                vertex_at(self, station_at(self, station)->vertex)->plane);
}
static int32_t end_station(const search *self) { return (int32_t)self->map->stations.count - 1; }

static bool is_kept_out(const search *self, int32_t vertex) {
    if (!self->query.is_whole || self->query.keep_out <= 0) return false;
    ml_geometry geometry = {self->map->finder->router != NULL, self->map->layout};
    return ml_distance(geometry, vertex_at(self, vertex)->at,
                       vertex_at(self, station_at(self, end_station(self))->vertex)->at) <
           self->query.keep_out;
}

static int by_beginning(const void *left, const void *right) {
    const ml_interval *a = left, *b = right;
    return (a->begins > b->begins) - (a->begins < b->begins);
}

static void find_safe_intervals(search *self, site *place, ml_position at) {
    ml_sweep staying = {at, at, {self->query.now, INFINITY}};
    self->unsafe.count = 0;
    for (int32_t i = 0; i < place->nearby.count; i++) {
        int32_t index = self->nearby.items[place->nearby.first + i];
        ml_interval when;
        if (!ml_reservation_conflict(self->table, index, &self->query.caution, staying, &when))
            continue;
        ML_PUSH(self->unsafe, when);
        int32_t owner = self->table->reservations.items[index].neighbour;
        place->taken |= isinf(when.ends) && !self->table->neighbours.items[owner].held;
    }
    if (self->unsafe.count)
        qsort(self->unsafe.items, self->unsafe.count, sizeof(ml_interval), by_beginning);
    self->table->work += place->nearby.count + 4 * (int64_t)self->unsafe.count;
    ML_PUSH(self->unsafe, (ml_interval){INFINITY, INFINITY});
    place->safe.first = (int32_t)self->safe.count;
    double clear = self->query.now;
    for (size_t i = 0; i < self->unsafe.count; i++) {
        ml_interval when = self->unsafe.items[i];
        if (floor(when.begins) > clear)
            ML_PUSH(self->safe, (ml_interval){clear, floor(when.begins)});
        clear = fmax(clear, ceil(when.ends));
    }
    place->safe.count = (int32_t)self->safe.count - place->safe.first;
}

/* The pointer holds until the next call. */
static site *site_of(search *self, int32_t vertex) {
    while (self->sites.count < self->map->vertices.count)
        ML_PUSH(self->sites, (site){.safe.first = NONE});
    site *place = &self->sites.items[vertex];
    if (place->safe.first != NONE) return place;
    ml_position at = vertex_at(self, vertex)->plane;
    double edge = ML_LONGEST_EDGE * self->map->spacing;
    if (self->map->tiled) /* only the middle of a diagonal step is tested */
        edge = self->map->layout.shape == ML_SHAPE_SQUARE8 ? M_SQRT1_2 : 0;
    place->nearby.first = (int32_t)self->nearby.count;
    ml_reservations_near(self->table, at, self->query.caution.distance + edge, &self->nearby);
    place->nearby.count = (int32_t)self->nearby.count - place->nearby.first;
    find_safe_intervals(self, place, at);
    place->taken |= is_kept_out(self, vertex);
    return place;
}

static bool is_in_reach(const search *self, int32_t vertex) {
    return to_station(self, vertex, 0) <= self->query.reach;
}

static void flood(search *self, int32_t vertex) {
    site *place = site_of(self, vertex);
    if (place->flooded) return;
    place->flooded = true;
    place->is_goal = !place->taken;
    if (place->is_goal)
        self->least_shortfall = fmin(self->least_shortfall, to_station(self, vertex, self->last));
    ML_PUSH(self->flooded, vertex);
}

/* No edge leads out of a blocker on a navmesh, so the flood begins all round it. */
static void flood_rim(search *self, int32_t goal) {
    double rim = self->query.keep_out + ML_LONGEST_EDGE * self->map->spacing;
    int32_t cells = (int32_t)ceil(rim / self->map->spacing) + 1;
    ml_tile centre = vertex_at(self, goal)->cell;
    for (int32_t y = centre.y - cells; y <= centre.y + cells; y++)
        for (int32_t x = centre.x - cells; x <= centre.x + cells; x++) {
            if (ml_straight_distance((ml_position){x, y}, (ml_position){centre.x, centre.y}) <
                cells - 4)
                continue;
            for (int32_t vertex = ml_roadmap_cell(self->map, (ml_tile){x, y}); vertex != NONE;
                 vertex = vertex_at(self, vertex)->next)
                if (vertex_at(self, vertex)->cost > 0 && !is_kept_out(self, vertex) &&
                    to_station(self, vertex, self->last) <= rim)
                    flood(self, vertex);
        }
}

/* Marks the goal if it is free, and every free place beside the crowd that stands around it. The
 * flood crosses a single free place, so that a hole in a crowd does not hide the rest of it. */
static void mark_goals(search *self) {
    int32_t goal = station_at(self, end_station(self))->vertex;
    self->least_shortfall = INFINITY;
    flood(self, goal);
    if (!self->map->finder->router && self->query.keep_out > 0) flood_rim(self, goal);
    for (size_t next = 0; next < self->flooded.count && self->table->work < self->query.work;
         next++) {
        bool from_crowd = site_of(self, self->flooded.items[next])->taken;
        ml_index_range edges = ml_roadmap_edges(self->map, self->flooded.items[next]);
        for (int32_t i = 0; i < edges.count; i++) {
            int32_t to = self->map->edges.items[edges.first + i].to;
            if (from_crowd || site_of(self, to)->taken) flood(self, to);
        }
    }
}

/* The nearest station is found by climbing from that of the place before, so that the estimate
 * follows the route round a wall and not through it. */
static site *enter_site(search *self, int32_t vertex, int32_t guide) {
    site *place = site_of(self, vertex);
    if (place->leg == self->leg) return place;
    while (guide < self->last &&
           to_station(self, vertex, guide + 1) <= to_station(self, vertex, guide))
        guide++;
    while (guide > self->first &&
           to_station(self, vertex, guide - 1) < to_station(self, vertex, guide))
        guide--;
    int32_t ahead = ML_MIN(guide + LOOKAHEAD, self->last);
    place->leg = self->leg;
    place->guide = guide;
    place->estimate = to_station(self, vertex, ahead) * station_at(self, ahead)->pace +
                      station_at(self, self->last)->time - station_at(self, ahead)->time;
    place->nodes = (int32_t)self->nodes.count;
    for (int32_t i = NONE; i < place->safe.count; i++)
        ML_PUSH(self->nodes, (node){vertex, NONE, i == NONE ? NONE : place->safe.first + i,
                                    .arrives = INFINITY});
    self->table->work += NODE_WORK + place->safe.count;
    return place;
}

static double step_ms(const search *self) {
    return self->map->spacing * station_at(self, self->last)->pace;
}

static void offer(search *self, int32_t index, node way) {
    node *known = &self->nodes.items[index];
    double cost = way.arrives + way.penalty, known_cost = known->arrives + known->penalty;
    if (cost > known_cost || (cost == known_cost && way.steps >= known->steps)) return;
    /* Going over a node again is only worth it if that saves a good part of a step. */
    if (known->closed && cost > known_cost - step_ms(self) / 2) return;
    way.vertex = known->vertex;
    way.interval = known->interval;
    *known = way;
    double priority = cost - self->query.now + GREED * self->sites.items[way.vertex].estimate;
    ml_heap_push(&self->open, (int64_t)fmin(priority, 0x1p62), (uint32_t)way.steps,
                 (uint32_t)index);
    self->table->work += NODE_WORK;
}

/* How much later a move must begin to be worth another try; 0 if it is clear. Its ends are known to
 * be safe. */
static double delay_of(search *self, int32_t from, int32_t to, ml_interval time) {
    ml_sweep sweeps[3];
    ml_stride stride = {vertex_at(self, from)->plane, vertex_at(self, to)->plane, time.begins,
                        time.ends};
    int count = ml_stride_sweeps(self->map->layout, stride, self->map->tiled, sweeps);
    if (count == 2) return 0;
    ml_index_range nearby = self->sites.items[from].nearby;
    for (int32_t i = 0; i < nearby.count; i++) {
        int32_t index = self->nearby.items[nearby.first + i];
        ml_interval when;
        if (!ml_reservation_conflict(self->table, index, &self->query.caution, sweeps[count / 2],
                                     &when))
            continue;
        ml_sweep other = self->table->reservations.items[index].sweep;
        double until =
            self->table->neighbours.items[self->table->reservations.items[index].neighbour].held
                ? fmin(other.time.ends, self->query.caution.held_until)
                : other.time.ends;
        self->table->work += i;
        if (ml_position_equal(other.from, other.to)) return fmax(1, ceil(until - when.begins));
        return ceil(fmax(time.ends - time.begins, (until - when.begins) / 2) / 2);
    }
    self->table->work += nearby.count;
    return 0;
}

/* The earliest move along an edge into an interval at its far end. */
static void try_move(search *self, int32_t parent, ml_roadmap_edge edge, int32_t target) {
    node from = self->nodes.items[parent], to = self->nodes.items[target];
    ml_interval there = self->safe.items[to.interval];
    double held = self->map->tiled ? edge.ms : 0; /* how long both ends are held */
    double leaves = fmax(from.arrives, there.begins - edge.ms + held),
           latest = there.ends - edge.ms;
    if (from.interval != NONE) latest = fmin(latest, self->safe.items[from.interval].ends - held);
    for (int tries = 0; tries < MOST_DELAYS && leaves <= latest && isfinite(leaves) &&
                        leaves + edge.ms + from.penalty <= to.arrives + to.penalty;
         tries++) {
        ml_interval time = {leaves, leaves + edge.ms};
        double delay = from.interval == NONE ? 0 : delay_of(self, from.vertex, edge.to, time);
        if (delay == 0) {
            offer(self, target,
                  (node){.parent = parent,
                         .steps = from.steps + 1,
                         .leaves = leaves,
                         .arrives = time.ends,
                         .penalty = from.penalty});
            return;
        }
        leaves += delay;
    }
}

/* A unit that overlaps another gets clear by waiting until that has gone, or by moving. */
static void wait_until_clear(search *self, int32_t parent) {
    node from = self->nodes.items[parent];
    site place = self->sites.items[from.vertex];
    for (int32_t i = 0; i < place.safe.count; i++) {
        ml_interval safe = self->safe.items[place.safe.first + i];
        double time = fmax(from.arrives, safe.begins);
        if (time < safe.ends)
            offer(self, place.nodes + 1 + i,
                  (node){.parent = parent,
                         .steps = from.steps,
                         .leaves = time,
                         .arrives = time,
                         .penalty = from.penalty});
    }
}

static void expand(search *self, int32_t parent) {
    node from = self->nodes.items[parent];
    int32_t guide = self->sites.items[from.vertex].guide;
    bool is_inside = is_kept_out(self, from.vertex);
    if (from.interval == NONE) wait_until_clear(self, parent);
    ml_index_range edges = ml_roadmap_edges(self->map, from.vertex);
    for (int32_t i = 0; i < edges.count; i++) {
        ml_roadmap_edge edge = self->map->edges.items[edges.first + i];
        if (!is_in_reach(self, edge.to) || (!is_inside && is_kept_out(self, edge.to))) continue;
        site place = *enter_site(self, edge.to, guide);
        self->table->work += EDGE_WORK * (1 + (int64_t)place.safe.count);
        for (int32_t j = 0; j < place.safe.count; j++)
            try_move(self, parent, edge, place.nodes + 1 + j);
        if (from.interval == NONE)
            offer(self, place.nodes,
                  (node){.parent = parent,
                         .steps = from.steps + 1,
                         .leaves = from.arrives,
                         .arrives = from.arrives + edge.ms,
                         .penalty = from.penalty + OVERLAP_WEIGHT * edge.ms});
    }
}

static bool can_stay(const search *self, node at) {
    return at.interval != NONE && isinf(self->safe.items[at.interval].ends) &&
           !is_kept_out(self, at.vertex);
}

/* A unit whose very goal is free does not wait for a slow one that would cross it much later. That
 * one is to go round it. */
static bool can_arrive(const search *self, node at) {
    if (!self->stops || !self->sites.items[at.vertex].is_goal || at.interval == NONE) return false;
    return can_stay(self, at) ||
           (at.vertex == station_at(self, self->last)->vertex &&
            self->safe.items[at.interval].ends > at.arrives + CROSSING_STEPS * step_ms(self));
}

/* Searches from a node of the last leg, and gives the node that ends this one. If there is none,
 * `refuge` may have become a place further on where the unit can stay. */
static int32_t search_leg(search *self, int32_t start, int32_t *refuge) {
    node from = self->nodes.items[start];
    double pace = station_at(self, self->last)->pace, best_score = INFINITY, nearest = INFINITY;
    int32_t best = NONE;
    int64_t most_work = self->query.work;
    self->leg++;
    self->open.count = 0;
    site origin = *enter_site(self, from.vertex, self->first);
    offer(self, origin.nodes + (from.interval == NONE ? 0 : 1 + from.interval - origin.safe.first),
          (node){.parent = start, .leaves = from.arrives, .arrives = from.arrives});
    while (self->open.count && self->table->work < most_work) {
        ml_heap_entry entry = ml_heap_pop(&self->open);
        int32_t index = (int32_t)ml_heap_item(entry);
        node at = self->nodes.items[index];
        double bound = (double)ml_heap_priority(entry) +
                       (SHORTFALL_WEIGHT - GREED) * self->least_shortfall * pace;
        if (best != NONE && bound + 1 >= best_score) break;
        if (at.closed) continue;
        self->nodes.items[index].closed = true;
        site place = self->sites.items[at.vertex];
        if (!self->stops && at.interval != NONE &&
            at.vertex == station_at(self, self->last)->vertex)
            return index;
        double score = at.arrives + at.penalty - self->query.now +
                       SHORTFALL_WEIGHT * to_station(self, at.vertex, self->last) * pace;
        if (can_arrive(self, at) && score < best_score) {
            best = index;
            best_score = score;
            most_work = ML_MIN(self->query.work, self->table->work + IMPROVING_WORK);
        }
        if (can_stay(self, at) && place.estimate + at.penalty < nearest - step_ms(self) / 2) {
            *refuge = index;
            nearest = place.estimate + at.penalty;
        }
        expand(self, index);
    }
    return best;
}

/* The first free station past the horizon, or else the route's end. */
static int32_t final_station(search *self) {
    int32_t station = 0, end = end_station(self);
    if (self->query.is_whole && station_at(self, end)->length <= self->query.horizon) return end;
    while (station < end && (station_at(self, station)->length < self->query.horizon ||
                             site_of(self, station_at(self, station)->vertex)->taken))
        station++;
    return station;
}

/* The station of the next waypoint that is before `final`, or else `final`. */
static int32_t next_stop(search *self, int32_t final) {
    ml_slice *waypoints = &self->query.waypoints;
    for (int32_t station = self->first; waypoints->size && station < final;) {
        ml_position wanted;
        memcpy(&wanted, waypoints->data, sizeof wanted);
        int32_t vertex = station_at(self, station)->vertex;
        if (ml_straight_distance(vertex_at(self, vertex)->at, wanted) > self->map->spacing * 0.6) {
            station++;
            continue;
        }
        *waypoints = (ml_slice){waypoints->data + sizeof wanted, waypoints->size - sizeof wanted};
        if (!site_of(self, vertex)->taken) return station;
    }
    return final;
}

static void trace(const search *self, int32_t end, ml_sipp_path *path) {
    ml_strides *out = &path->strides;
    for (node at = self->nodes.items[end]; at.parent != NONE; at = self->nodes.items[at.parent]) {
        node before = self->nodes.items[at.parent];
        ml_position from = vertex_at(self, before.vertex)->plane,
                    to = vertex_at(self, at.vertex)->plane;
        if (at.interval != NONE && before.interval == NONE) path->solid_from = at.arrives;
        if (at.arrives > at.leaves) ML_PUSH(*out, (ml_stride){from, to, at.leaves, at.arrives});
        if (at.leaves > before.arrives)
            ML_PUSH(*out, (ml_stride){from, from, before.arrives, at.leaves});
    }
    for (size_t i = 0; i < out->count / 2; i++) {
        ml_stride early = out->items[out->count - 1 - i];
        out->items[out->count - 1 - i] = out->items[i];
        out->items[i] = early;
    }
}

/* Gives the last node of the path, which begins with node 0. */
static int32_t search_legs(search *self, ml_sipp_path *path) {
    int32_t final = final_station(self), at = 0, refuge = 0;
    do {
        self->first = self->last;
        self->last = next_stop(self, final);
        self->stops = self->query.is_whole && self->last == end_station(self);
        if (self->stops) mark_goals(self);
        at = search_leg(self, at, &refuge);
        if (at == NONE) return refuge;
    } while (self->last != final);
    path->status = self->stops ? ML_SIPP_ARRIVES : ML_SIPP_REJOINS;
    path->station = final;
    path->obstructs = self->stops && !can_stay(self, self->nodes.items[at]);
    return at;
}

ml_sipp_path ml_sipp_find(const ml_sipp_query *query) {
    search self = {.query = *query, .map = query->map, .table = query->table};
    ml_sipp_path path = {ML_SIPP_HELD, .solid_from = query->overlaps ? INFINITY : 0,
                         .must_leave = query->now};
    ml_station start = *station_at(&self, 0);
    ml_index_range safe = site_of(&self, start.vertex)->safe;
    if (safe.count && self.safe.items[safe.first].begins == query->now)
        path.must_leave = self.safe.items[safe.first].ends;
    if (query->overlaps || (path.must_leave > query->now && path.must_leave >= start.time)) {
        ML_PUSH(self.nodes, (node){start.vertex, NONE, query->overlaps ? NONE : safe.first,
                                   .arrives = start.time});
        trace(&self, search_legs(&self, &path), &path);
    }
    void *arrays[] = {self.sites.items, self.nearby.items, self.safe.items,   self.unsafe.items,
                      self.nodes.items, self.open.items,   self.flooded.items};
    for (size_t i = 0; i < ML_COUNT(arrays); i++) free(arrays[i]);
    return path;
}
