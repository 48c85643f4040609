/* Watershed partitioning: large regions far from any wall are the seeds, and they grow over the
 * widest ground first, so that they meet where it is narrowest. Rooms that meet along a long
 * border, or in too many places, are then merged. */
#include "path/rooms.h"

#include <string.h>

#include "base/memory.h"
#include "base/union_find.h"

enum { CORE_DEPTH = 3, MIN_ROOM_TILES = 1024, PASS_RADIUS = 5, TOO_SMALL = UINT8_MAX };

typedef ML_VEC(int32_t) indexes;

typedef struct {
    int32_t tiles[2];
} crossing;

typedef struct {
    const ml_graph *graph;
    ml_rooms *rooms;
    uint8_t *depth; /* steps to the nearest wall, up to CORE_DEPTH */
    indexes queues[CORE_DEPTH + 1];
    ML_VEC(crossing) crossings;
    uint32_t merged[ML_MAX_ROOMS];
} partitioner;

static void measure_depth(partitioner *work) {
    const ml_graph *graph = work->graph;
    uint8_t *depth = work->depth = ml_alloc(graph->size, 1);
    for (size_t i = 0; i < graph->size; i++) depth[i] = graph->terrain[i] != ML_TERRAIN_VOID;
    for (int level = 1; level < CORE_DEPTH; level++)
        for (int32_t i = 0; i < (int32_t)graph->size; i++) {
            if (depth[i] != level) continue;
            bool inner = true;
            for (int step = 0; step < graph->side_count; step++)
                inner &= depth[i + graph->offsets[step]] >= level;
            depth[i] += inner;
        }
}

/* Makes a room of each large connected region, so far unclaimed, that is at least this deep. */
static void seed_rooms(partitioner *work, uint8_t depth) {
    const ml_graph *graph = work->graph;
    uint8_t *of = work->rooms->of;
    size_t large = ML_MAX(MIN_ROOM_TILES, graph->open_tiles / (ML_MAX_ROOMS - 2) + 1);
    indexes region = {0};
    for (int32_t first = 0; first < (int32_t)graph->size; first++) {
        if (of[first] || work->depth[first] < depth) continue;
        region.count = 0;
        ML_PUSH(region, first);
        of[first] = TOO_SMALL;
        for (size_t i = 0; i < region.count; i++)
            for (int step = 0; step < graph->side_count; step++) {
                int32_t next = region.items[i] + graph->offsets[step];
                if (of[next] || work->depth[next] < depth) continue;
                of[next] = TOO_SMALL;
                ML_PUSH(region, next);
            }
        if (region.count < large) continue;
        for (size_t i = 0; i < region.count; i++) of[region.items[i]] = (uint8_t)work->rooms->count;
        work->rooms->count++;
    }
    for (size_t i = 0; i < graph->size; i++) of[i] = of[i] == TOO_SMALL ? 0 : of[i];
    free(region.items);
}

static void claim_around(partitioner *work, int32_t index) {
    uint8_t *of = work->rooms->of;
    for (int step = 0; step < work->graph->side_count; step++) {
        int32_t next = index + work->graph->offsets[step];
        if (of[next] || !work->depth[next]) continue;
        of[next] = of[index];
        ML_PUSH(work->queues[work->depth[next]], next);
    }
}

static void grow_rooms(partitioner *work) {
    for (int32_t i = 0; i < (int32_t)work->graph->size; i++)
        if (work->rooms->of[i] && work->depth[i] == CORE_DEPTH) claim_around(work, i);
    size_t done[CORE_DEPTH + 1] = {0};
    for (int depth = CORE_DEPTH; depth > 0;) {
        if (done[depth] == work->queues[depth].count) {
            depth--;
            continue;
        }
        claim_around(work, work->queues[depth].items[done[depth]++]);
        depth = CORE_DEPTH;
    }
}

static void find_crossings(partitioner *work) {
    const ml_graph *graph = work->graph;
    const uint8_t *of = work->rooms->of;
    for (int32_t i = 0; i < (int32_t)graph->size; i++)
        for (int step = 0; of[i] && step < graph->step_count; step += 2) {
            int32_t next = i + graph->offsets[step];
            if (!of[next] || of[next] == of[i]) continue;
            ml_coord by = graph->steps[step];
            if (step < graph->side_count || (graph->terrain[i + by.q * graph->q_stride] &&
                                             graph->terrain[i + by.r * graph->r_stride]))
                ML_PUSH(work->crossings, (crossing){{i, next}});
        }
}

static uint8_t merged_room(partitioner *work, int32_t index) {
    return (uint8_t)ml_union_root(work->merged, work->rooms->of[index]);
}

static int add_door(ml_rooms *rooms, uint8_t room) {
    ml_room *owner = &rooms->items[room];
    owner->doors[owner->door_count] = (uint16_t)rooms->doors.count;
    ML_PUSH(rooms->doors, (ml_door){.room = room, .slot = (uint8_t)owner->door_count++});
    return (int)rooms->doors.count - 1;
}

/* The door of room `near` that takes this crossing, or -1 if there is no room for another. */
static int door_for(partitioner *work, uint8_t near, uint8_t far, int32_t index) {
    ml_rooms *rooms = work->rooms;
    const ml_graph *graph = work->graph;
    for (int slot = 0; slot < rooms->items[near].door_count; slot++) {
        int door = rooms->items[near].doors[slot];
        ml_coord known = ml_graph_point_at(graph, rooms->doors.items[door].tiles[0]);
        if (rooms->doors.items[door ^ 1].room == far &&
            ml_graph_steps(graph, known, ml_graph_point_at(graph, index)) <= PASS_RADIUS)
            return door;
    }
    if (ML_MAX(rooms->items[near].door_count, rooms->items[far].door_count) == ML_MAX_DOORS)
        return -1;
    int door = add_door(rooms, near);
    add_door(rooms, far);
    return door;
}

static bool widen(ml_door *door, int32_t index) {
    if (ml_door_has(door, index)) return true;
    if (door->tile_count == ML_MAX_DOOR_TILES) return false;
    door->tiles[door->tile_count++] = index;
    return true;
}

/* Sorts the crossings into doors, or else merges two rooms and returns false. */
static bool assign_doors(partitioner *work) {
    ml_rooms *rooms = work->rooms;
    rooms->doors.count = 0;
    memset(rooms->items, 0, sizeof rooms->items);
    for (size_t i = 0; i < work->crossings.count; i++) {
        const int32_t *tiles = work->crossings.items[i].tiles;
        uint8_t near = merged_room(work, tiles[0]), far = merged_room(work, tiles[1]);
        if (near == far) continue;
        int door = door_for(work, near, far, tiles[0]);
        if (door >= 0 && widen(&rooms->doors.items[door], tiles[0]) &&
            widen(&rooms->doors.items[door ^ 1], tiles[1]))
            continue;
        ml_union_join(work->merged, near, far);
        return false;
    }
    return true;
}

/* Long borders go first, so that their many crossings do not use up a room's doors. */
static void merge_long_borders(partitioner *work) {
    enum { LONG = 4 * ML_MAX_DOORS };
    ML_SCOPED uint32_t(*counts)[ML_MAX_ROOMS] = ml_alloc(ML_MAX_ROOMS, sizeof *counts);
    for (size_t i = 0; i < work->crossings.count; i++) {
        const int32_t *tiles = work->crossings.items[i].tiles;
        uint8_t a = work->rooms->of[tiles[0]], b = work->rooms->of[tiles[1]];
        if (++counts[ML_MIN(a, b)][ML_MAX(a, b)] == LONG) ml_union_join(work->merged, a, b);
    }
}

static void merge_rooms(partitioner *work) {
    ml_rooms *rooms = work->rooms;
    for (uint32_t room = 0; room < ML_MAX_ROOMS; room++) work->merged[room] = room;
    merge_long_borders(work);
    while (!assign_doors(work)) continue;
    rooms->count = (int)ml_union_number(work->merged, (uint32_t)rooms->count);
    for (size_t i = 0; i < work->graph->size; i++)
        rooms->of[i] = (uint8_t)work->merged[rooms->of[i]];
    for (uint32_t room = 0; room < ML_MAX_ROOMS; room++) work->merged[room] = room;
    assign_doors(work); /* again, under the final numbers */
}

static bool is_compact(const ml_graph *graph, const ml_door *door) {
    for (int i = 0; i < door->tile_count; i++)
        for (int j = 0; j < i; j++) {
            bool adjacent = false;
            for (int step = 0; step < graph->side_count; step++)
                adjacent |= door->tiles[i] + graph->offsets[step] == door->tiles[j];
            if (!adjacent) return false;
        }
    return true;
}

void ml_rooms_init(ml_rooms *rooms, const ml_graph *graph) {
    *rooms = (ml_rooms){.of = ml_huge_alloc(graph->size, 1), .count = 1};
    partitioner work = {.graph = graph, .rooms = rooms};
    measure_depth(&work);
    seed_rooms(&work, CORE_DEPTH);
    grow_rooms(&work);
    seed_rooms(&work, 1);
    find_crossings(&work);
    merge_rooms(&work);
    for (size_t i = 0; i < rooms->doors.count; i++)
        rooms->doors.items[i].compact = is_compact(graph, &rooms->doors.items[i]);
    for (int depth = 0; depth <= CORE_DEPTH; depth++) free(work.queues[depth].items);
    free(work.crossings.items);
    free(work.depth);
}
