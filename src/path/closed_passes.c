#include "path/closed_passes.h"

enum { MAX_FILL_TILES = 2048, WINDOW = 128 };

typedef struct {
    const ml_rooms *rooms;
    const ml_graph *graph;
    const ml_blockers *blockers;
    const ml_door *door, *facing;
    ml_door_state *state;
    ml_coords tiles;
    /* Which those are: as bits in a square around the door, and beyond that by index. */
    uint64_t near[WINDOW][WINDOW / 64];
    ml_idmap far;
} fill;

ml_section ml_closed_passes_build(const ml_rooms *rooms, const ml_graph *graph) {
    ml_closed_passes passes = {.rooms = rooms, .all_stale = true};
    for (size_t i = 0; i < rooms->doors.count; i++) {
        ml_coord centre = ml_graph_point_at(graph, rooms->doors.items[i].tiles[0]);
        ML_PUSH(passes.doors, (ml_door_state){.centre = centre});
    }
    ml_blockers none;
    ml_blockers_init(&none, graph);
    ml_closed_passes_update(&passes, graph, &none);
    ml_blockers_free(&none);
    free(passes.closed.items);
    return (ml_section){passes.doors.items, passes.doors.count * sizeof(ml_door_state)};
}

void ml_closed_passes_init(ml_closed_passes *passes, const ml_rooms *rooms, ml_section shared) {
    *passes = (ml_closed_passes){.rooms = rooms};
    const ml_door_state *states = shared.data;
    for (size_t i = 0; i < rooms->doors.count; i++) ML_PUSH(passes->doors, states[i]);
}

void ml_closed_passes_free(ml_closed_passes *passes) {
    free(passes->doors.items);
    free(passes->closed.items);
}

void ml_closed_passes_note(ml_closed_passes *passes, const ml_graph *graph, ml_coord point) {
    for (size_t i = 0; !passes->all_stale && i < passes->doors.count; i++) {
        ml_door_state *state = &passes->doors.items[i];
        if (!state->stale)
            state->stale = ml_graph_steps(graph, point, state->centre) <= state->radius;
    }
}

/* A fill's radius leaves out the walls that it met, which may be the door's own tiles. */
void ml_closed_passes_note_terrain(ml_closed_passes *passes, const ml_graph *graph,
                                   ml_coord point) {
    for (size_t i = 0; !passes->all_stale && i < passes->doors.count; i++) {
        ml_door_state *state = &passes->doors.items[i];
        state->stale |= ml_graph_steps(graph, point, state->centre) <= state->radius + 2 ||
                        ml_door_has(&passes->rooms->doors.items[i], ml_graph_index(graph, point));
    }
}

static bool add_owner(ml_door_state *state, ml_team owner) {
    for (int i = 0; i < state->owner_count; i++)
        if (state->owners[i] == owner) return true;
    if (state->owner_count == ML_MAX_DOOR_OWNERS) return false;
    state->owners[state->owner_count++] = owner;
    return true;
}

/* Returns whether this is the first time. */
static bool visit(fill *work, ml_coord point, int32_t index) {
    uint32_t q = (uint32_t)(point.q - work->state->centre.q + WINDOW / 2);
    uint32_t r = (uint32_t)(point.r - work->state->centre.r + WINDOW / 2);
    bool near = q < WINDOW && r < WINDOW;
    uint64_t *word = near ? &work->near[r][q / 64] : ml_idmap_put(&work->far, (uint64_t)index);
    uint64_t old = *word;
    *word |= UINT64_C(1) << q % 64;
    return *word != old;
}

/* Adds a tile to the fill, or notes its blocker. False if this shows that the door is open. */
static bool add_to_fill(fill *work, ml_coord point) {
    int32_t index = ml_graph_index(work->graph, point);
    if (!work->graph->terrain[index] || ml_door_has(work->facing, index)) return true;
    ml_door_state *state = work->state;
    state->radius =
        (int16_t)ML_MAX(state->radius, ml_graph_steps(work->graph, point, state->centre));
    if (ml_blockers_at(work->blockers, index))
        return add_owner(state, ml_blockers_owner(work->blockers, index));
    if (visit(work, point, index)) ML_PUSH(work->tiles, point);
    return work->rooms->of[index] == work->door->room && work->tiles.count <= MAX_FILL_TILES;
}

static bool is_closed(fill *work) {
    const ml_graph *graph = work->graph;
    for (int i = 0; i < work->door->tile_count; i++)
        if (!add_to_fill(work, ml_graph_point_at(graph, work->door->tiles[i]))) return false;
    for (size_t i = 0; i < work->tiles.count; i++)
        for (int step = 0; step < graph->step_count; step++)
            if (!add_to_fill(work, ml_coord_add(work->tiles.items[i], graph->steps[step])))
                return false;
    return true;
}

void ml_closed_passes_update(ml_closed_passes *passes, const ml_graph *graph,
                             const ml_blockers *blockers) {
    passes->closed.count = 0;
    for (size_t i = 0; i < passes->doors.count; i++) {
        ml_door_state *state = &passes->doors.items[i];
        if (state->stale || passes->all_stale) {
            const ml_door *doors = passes->rooms->doors.items;
            fill work = {.rooms = passes->rooms,
                         .graph = graph,
                         .blockers = blockers,
                         .door = &doors[i],
                         .facing = &doors[i ^ 1],
                         .state = state};
            *state = (ml_door_state){.centre = state->centre};
            state->closed = is_closed(&work);
            free(work.tiles.items);
            ml_idmap_free(&work.far);
        }
        if (state->closed) ML_PUSH(passes->closed, (uint16_t)i);
    }
    passes->all_stale = false;
}

bool ml_door_is_dead_end(const ml_door_state *state, const ml_agent *agent, ml_coord from,
                         ml_coord to) {
    const ml_clearance ends[] = {{from, 1}, {to, 1}, agent->clearances[0], agent->clearances[1]};
    for (size_t i = 0; i < ML_COUNT(ends); i++)
        if (ml_graph_steps(agent->graph, ends[i].centre, state->centre) <=
            state->radius + ends[i].steps)
            return false;
    for (int i = 0; i < state->owner_count; i++)
        if (ml_agent_passes(agent, state->owners[i])) return false;
    return true;
}
