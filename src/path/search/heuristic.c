#include "path/search/heuristic.h"

#include <math.h>

enum { MAX_ALL_DOORS = ML_MAX_ROOMS * ML_MAX_DOORS, QUEUE = 2048 };
_Static_assert(QUEUE > MAX_ALL_DOORS, "every door fits in the queue at once");

/* Label-correcting shortest paths over the doors, from the goal. Improved doors are queued. */
typedef struct {
    ml_heuristic *heuristic;
    size_t head, tail;
    uint16_t queue[QUEUE];
    bool queued[MAX_ALL_DOORS];
    /* By room and slot: what an offer to that door must beat. It is 0 if the door is barred. */
    ml_alt_distances best[ML_MAX_ROOMS];
} door_search;

/* The goal is `cost` from the door `entry`, and so also from the door that faces it. */
static void improve_entry(door_search *work, int entry, uint16_t cost, bool turns_back) {
    const ml_landmarks *landmarks = work->heuristic->landmarks;
    const ml_door *door = &landmarks->rooms.doors.items[entry ^ 1];
    ml_room_exits *exits = &work->heuristic->exits[door->room];
    exits->onward[door->slot] = cost;
    /* An exit that leads straight back is never the best, unless rounding hides that. */
    uint32_t useless = turns_back & door->compact & !landmarks->slack;
    exits->exits = (exits->exits | UINT32_C(1) << door->slot) ^ useless << door->slot;
    work->queue[work->tail % QUEUE] = (uint16_t)(entry ^ 1);
    work->tail += !work->queued[entry ^ 1];
    work->queued[entry ^ 1] = true;
}

/* Offers each door of a room its distance `across`, to the goal or to the door `exit`. Which ones
 * improve is too random to branch on, so they are gathered as bits first. */
static void offer_entries(door_search *work, int room, const ml_alt_distances *across, int exit,
                          uint16_t onward) {
    static const uint16_t bits[ML_LANDMARKS] = {1,   2,   4,    8,    16,   32,   64,    128,
                                                256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    const ml_room *doors = &work->heuristic->landmarks->rooms.items[room];
    uint16_t *best = work->best[room].to, better = 0;
    for (int slot = 0; slot < ML_LANDMARKS; slot++)
        better |= bits[slot] & (uint16_t) - (ml_less(best[slot], onward) > across->to[slot]);
    for (uint32_t rest = better & ((1U << doors->door_count) - 1); rest; rest &= rest - 1) {
        int slot = __builtin_ctz(rest);
        best[slot] = across->to[slot] + onward;
        improve_entry(work, doors->doors[slot], best[slot], doors->doors[slot] == exit);
    }
}

static void bar_doors(const ml_closed_passes *passes, const ml_agent *agent, ml_coord from,
                      ml_coord to, ml_bound_mode mode, bool *barred) {
    const ml_door *doors = passes->rooms->doors.items;
    memset(barred, false, passes->doors.count * sizeof *barred);
    for (size_t i = 0; i < passes->closed.count; i++) {
        int door = passes->closed.items[i];
        if (mode == ML_BOUNDS_STRICT && !(doors[door].compact && doors[door ^ 1].compact)) continue;
        if (ml_door_is_dead_end(&passes->doors.items[door], agent, from, to))
            barred[door] = barred[door ^ 1] = true;
    }
}

static void solve_doors(ml_heuristic *heuristic, int32_t goal, const bool *barred) {
    const ml_landmarks *landmarks = heuristic->landmarks;
    door_search work;
    work.heuristic = heuristic;
    memset(work.best, 0xff, (size_t)landmarks->rooms.count * sizeof *work.best);
    for (size_t i = 0; i < landmarks->rooms.doors.count; i++) {
        const ml_door *door = &landmarks->rooms.doors.items[i];
        work.best[door->room].to[door->slot] = barred[i] ? 0 : ML_FAR;
    }
    work.head = work.tail = 0;
    memset(work.queued, false, landmarks->rooms.doors.count * sizeof *work.queued);
    ml_alt_distances across = ml_landmarks_at(landmarks, goal);
    offer_entries(&work, heuristic->target.goal_room, &across, -1, 0);
    while (work.head < work.tail) {
        int number = work.queue[work.head++ % QUEUE];
        const ml_door *door = &landmarks->rooms.doors.items[number];
        work.queued[number] = false;
        offer_entries(&work, door->room, &landmarks->doors[number], number,
                      heuristic->exits[door->room].onward[door->slot]);
    }
}

static void read_goal(ml_heuristic *heuristic, int32_t goal) {
    const ml_landmarks *landmarks = heuristic->landmarks;
    int32_t slack = landmarks->slack,
            own_cost = landmarks->own_costs[landmarks->terrain[goal]] - slack;
    heuristic->target.rooms = heuristic->exits;
    heuristic->target.goal_room = landmarks->rooms.of[goal];
    ml_alt_distances tile = ml_landmarks_at(landmarks, goal);
    for (int slot = 0; slot < ML_LANDMARKS; slot++) {
        int32_t distance = tile.to[slot];
        heuristic->target.ahead[slot] = (uint16_t)ML_MAX(distance - slack, 0);
        heuristic->target.behind[slot] = (uint16_t)ML_MIN(distance - own_cost + slack, ML_FAR);
    }
    for (int room = 0; room < landmarks->rooms.count; room++) {
        memset(heuristic->exits[room].onward, 0xff, sizeof heuristic->exits[room].onward);
        heuristic->exits[room].exits = 0;
    }
}

/* Moves a goal that is in no room to a nearby tile that is, and returns the cost of going there.
 * A bound on the way to that tile, less that cost, holds for the goal. */
static double move_into_room(const ml_graph *graph, const ml_rooms *rooms, int32_t *goal) {
    int32_t tiles[ML_MAX_OPENING_SEARCH];
    double costs[ML_MAX_OPENING_SEARCH];
    ml_idmap seen = {0};
    tiles[0] = *goal;
    costs[0] = 0;
    int at = 0, count = 1;
    for (; at < count && !rooms->of[tiles[at]]; at++)
        for (int step = 0; step < graph->side_count && count < ML_MAX_OPENING_SEARCH; step++) {
            int32_t next = tiles[at] + graph->offsets[step];
            if (!graph->terrain[next] || (*ml_idmap_put(&seen, (uint64_t)next))++) continue;
            costs[count] = costs[at] + graph->cost[graph->terrain[next]];
            tiles[count++] = next;
        }
    ml_idmap_free(&seen);
    if (at == count) return 0;
    *goal = tiles[at];
    return costs[at];
}

/* Any cheaper tile might be on the route, so strict bounds are reduced by all that those save. But
 * a route that strays far from the goal is dear anyway, so only the nearer ones count. */
static void allow_for_savings(ml_heuristic *heuristic, const ml_router *router, ml_coord from,
                              int32_t goal) {
    const ml_graph *graph = heuristic->graph;
    ml_fixed usual = ml_heuristic_bound(heuristic, from);
    int32_t moved = ml_graph_steps(graph, heuristic->goal, ml_graph_point_at(graph, goal));
    int32_t steps = (int32_t)ML_MIN((usual + usual / 2) / graph->cheapest[0] + moved + ML_LANES,
                                    4 * ML_GRID_MAX_SIDE);
    int64_t savings = ml_shortcuts_savings_near(&router->shortcuts, heuristic->goal, steps);
    heuristic->discount = (uint16_t)ML_MIN(heuristic->discount + savings, ML_FAR);
    if (savings == router->shortcuts.all_savings) return;
    double cap = ml_landmarks_units(heuristic->landmarks, &router->cells.weights,
                                    steps * graph->cheapest_cost);
    heuristic->cap = (uint16_t)fmin(cap, ML_FAR);
}

void ml_heuristic_init(ml_heuristic *heuristic, const ml_router *router, const ml_agent *agent,
                       ml_coord from, ml_coord to, ml_bound_mode mode) {
    const ml_graph *graph = heuristic->graph = agent->graph;
    const ml_landmarks *landmarks = router ? router->landmarks : NULL;
    heuristic->goal = to;
    heuristic->landmarks = NULL;
    if (!landmarks || (mode == ML_BOUNDS_STRICT && !router->shortcut_graph.complete)) return;
    int32_t goal = ml_graph_index(graph, to);
    heuristic->has_shortcuts =
        router->shortcuts.all_savings > 0 || router->shortcut_graph.links.count;
    double moved = heuristic->has_shortcuts ? move_into_room(graph, &landmarks->rooms, &goal) : 0;
    if (!landmarks->rooms.of[goal]) return;
    heuristic->landmarks = landmarks;
    heuristic->fixed_per_unit = graph->unit * landmarks->divisor / landmarks->per_tile;
    read_goal(heuristic, goal);
    bool barred[MAX_ALL_DOORS];
    bar_doors(&router->passes, agent, from, to, mode, barred);
    if (!heuristic->has_shortcuts) {
        solve_doors(heuristic, goal, barred);
        return;
    }
    ml_shortcut_bounds *shortcuts = &heuristic->shortcuts;
    shortcuts->graph = &router->shortcut_graph;
    shortcuts->landmarks = landmarks;
    shortcuts->kernels = router->cells.kernels;
    shortcuts->mode = mode;
    ml_shortcut_bounds_solve(shortcuts, &heuristic->target, goal, barred, heuristic->exits);
    heuristic->discount =
        (uint16_t)fmin(ceil(ml_landmarks_units(landmarks, &router->cells.weights, moved)), ML_FAR);
    heuristic->cap = ML_FAR;
    if (mode == ML_BOUNDS_STRICT) allow_for_savings(heuristic, router, from, goal);
}

ml_fixed ml_heuristic_by_landmarks(const ml_heuristic *heuristic, int32_t index) {
    const ml_landmarks *landmarks = heuristic->landmarks;
    const ml_alt_goal *target = &heuristic->target;
    ml_alt_distances tile = ml_landmarks_at(landmarks, index);
    const uint16_t *distances = tile.to;
    uint16_t own_cost = landmarks->own_costs[landmarks->terrain[index]], bound = ML_FAR;
    uint8_t room = landmarks->rooms.of[index];
    if (room == target->goal_room) bound = ml_bound_within(distances, own_cost, target);
    const ml_room_exits *exits = &heuristic->exits[room];
    for (uint32_t rest = exits->exits; rest; rest &= rest - 1) {
        int slot = __builtin_ctz(rest);
        bound = (uint16_t)ML_MIN(bound, ml_less(distances[slot], own_cost) + exits->onward[slot]);
    }
    if (heuristic->has_shortcuts) {
        uint16_t by_shortcut = room ? ml_shortcut_bound(&heuristic->shortcuts, index) : 0;
        bound = ml_less(ML_MIN(bound, by_shortcut), heuristic->discount);
        bound = ML_MIN(bound, heuristic->cap);
    }
    return bound * heuristic->fixed_per_unit;
}

void ml_heuristic_adjust(const ml_heuristic *heuristic, ml_cell_tiles tiles, ml_lanes *bounds) {
    ml_shortcut_bounds_lower(&heuristic->shortcuts, &tiles, bounds);
    uint16_t discount = ml_scaled(heuristic->discount, tiles.scale);
    uint16_t cap = heuristic->cap == ML_FAR ? ML_FAR : ml_scaled(heuristic->cap, tiles.scale);
    for (int lane = 0; lane < ML_LANES; lane++) {
        uint16_t reduced = ml_less(bounds->at[lane], discount);
        bounds->at[lane] = ML_MIN(reduced, cap);
    }
}

uint32_t ml_heuristic_line_weight(const ml_heuristic *heuristic, const ml_cell_grid *cells,
                                  ml_coord point) {
    uint32_t weight = (uint32_t)cells->weights.cheapest;
    uint32_t straight = (uint32_t)ml_graph_steps(heuristic->graph, point, heuristic->goal) * weight;
    if (heuristic->graph->shape != ML_SHAPE_SQUARE8) return straight;
    int32_t diagonals = ML_MIN(abs(point.q - heuristic->goal.q), abs(point.r - heuristic->goal.r));
    return straight + (uint32_t)diagonals * (ml_diagonal_cost(weight) - weight);
}
