#include "path/landmarks.h"

#include "base/memory.h"

enum {
    FINE_STEP = 169, /* the cheapest tile, when costs are not whole: 239/169 is just under √2 */
    RING = 512,      /* buckets; no step is worth as many of the cheapest */
    MAX_RATIO = 256,
    BATCH = 4, /* floods to write out at once, since each write passes over the whole table */
};
#define UNREACHED (UINT32_MAX / 2)

typedef ML_VEC(int32_t) indexes;

typedef struct {
    uint16_t to[BATCH];
} batch;

typedef struct {
    ml_landmarks *landmarks;
    const ml_graph *graph;
    const ml_weights *weights;
    ml_alt_distances *tiles; /* by index */
    uint32_t step_costs[ML_MAX_TERRAINS], diagonal_extra[ML_MAX_TERRAINS];
    int bucket_shift;  /* a bucket is no wider than the cheapest step */
    uint32_t *reached; /* by index; 0 outside the room at hand, which keeps the flood inside it */
    indexes ring[RING];
    size_t queued;
    indexes members[ML_MAX_ROOMS];
    ML_VEC(uint32_t) nearest; /* by member: the distance to its nearest landmark */
    ML_VEC(batch) batches;    /* by member */
} builder;

static void choose_step_costs(builder *work) {
    const ml_graph *graph = work->graph;
    bool exact = work->weights->generation.exact;
    work->landmarks->per_tile = exact ? (uint32_t)work->weights->unit_weight : FINE_STEP;
    work->bucket_shift = 31 - __builtin_clz(work->landmarks->per_tile);
    for (int t = 0; t < graph->grid->terrain_count; t++) {
        if (!graph->tiles_of[t]) continue;
        ml_fixed fine = ML_MIN(graph->fixed[0][t] * FINE_STEP / graph->cheapest[0],
                               (ml_fixed)MAX_RATIO << work->bucket_shift);
        work->step_costs[t] = exact ? work->weights->coarse[t] : (uint32_t)fine;
        work->diagonal_extra[t] = (uint32_t)(work->step_costs[t] * (ML_SQRT2 - 1));
    }
}

static inline void offer(builder *work, int32_t index, uint32_t distance) {
    if (distance >= work->reached[index]) return;
    work->reached[index] = distance;
    indexes *bucket = &work->ring[(distance >> work->bucket_shift) % RING];
    ML_PUSH(*bucket, index);
    work->queued++;
}

/* A diagonal is charged its extra on the cheaper of its two tiles, to be the same both ways. */
static void offer_diagonals(builder *work, int32_t index, uint32_t distance) {
    const ml_graph *graph = work->graph;
    const uint8_t *terrain = &graph->terrain[index];
    for (int step = graph->side_count; step < graph->step_count; step++) {
        ml_coord by = graph->steps[step];
        if (work->reached[index + graph->offsets[step]] <= distance) continue;
        if (!terrain[by.q * graph->q_stride] || !terrain[by.r * graph->r_stride]) continue;
        uint8_t entered = terrain[graph->offsets[step]];
        uint32_t extra = ML_MIN(work->diagonal_extra[*terrain], work->diagonal_extra[entered]);
        offer(work, index + graph->offsets[step], distance + work->step_costs[entered] + extra);
    }
}

/* Which neighbours improve is too random to branch on, so they are gathered as bits first. */
static inline void offer_around(builder *work, const uint8_t *terrain, const int32_t *offsets,
                                int sides, int32_t index) {
    const uint32_t *reached = &work->reached[index];
    uint32_t distance = *reached, better = 0;
#pragma GCC unroll 6
    for (int step = 0; step < sides; step++)
        better |= (uint32_t)(distance + work->step_costs[terrain[index + offsets[step]]] <
                             reached[offsets[step]])
                  << step;
    for (; better; better &= better - 1) {
        int32_t next = index + offsets[__builtin_ctz(better)];
        offer(work, next, distance + work->step_costs[terrain[next]]);
    }
}

static void empty_bucket(builder *work, uint32_t now) {
    const ml_graph *graph = work->graph;
    indexes *bucket = &work->ring[now % RING];
    int32_t offsets[8];
    memcpy(offsets, graph->offsets, sizeof offsets);
    for (size_t i = 0; i < bucket->count; i++) {
        int32_t index = bucket->items[i];
        if (work->reached[index] >> work->bucket_shift != now) continue;
        if (graph->shape == ML_SHAPE_HEX)
            offer_around(work, graph->terrain, offsets, 6, index);
        else
            offer_around(work, graph->terrain, offsets, 4, index);
        if (graph->shape == ML_SHAPE_SQUARE8) offer_diagonals(work, index, work->reached[index]);
    }
    work->queued -= bucket->count;
    bucket->count = 0;
}

/* Dial's algorithm. */
static void flood(builder *work, const int32_t *sources, int count) {
    const uint8_t *terrain = work->graph->terrain;
    for (int i = 0; i < count; i++) offer(work, sources[i], work->step_costs[terrain[sources[i]]]);
    for (uint32_t now = 0; work->queued; now++) empty_bucket(work, now);
}

static void fill_room(builder *work, const indexes *members, uint32_t distance) {
    for (size_t i = 0; i < members->count; i++) work->reached[members->items[i]] = distance;
}

/* The member furthest from the first one, which makes a good first landmark. */
static int32_t find_furthest(builder *work, const indexes *members, uint32_t *distance) {
    int32_t seed = members->items[0];
    fill_room(work, members, UNREACHED);
    flood(work, members->items, 1);
    for (size_t i = 0; i < members->count; i++)
        if (work->reached[members->items[i]] > work->reached[seed]) seed = members->items[i];
    *distance = ML_MAX(*distance, work->reached[seed]);
    fill_room(work, members, 0);
    return seed;
}

/* Stores and clears the last flood, and returns the member that is now furthest from every
 * landmark. */
static int32_t record(builder *work, const indexes *members, int slot) {
    uint32_t *nearest = work->nearest.items, furthest = 0, divisor = work->landmarks->divisor;
    int32_t seed = members->items[0];
    for (size_t i = 0; i < members->count; i++) {
        int32_t index = members->items[i];
        uint32_t distance = work->reached[index];
        work->reached[index] = UNREACHED;
        work->batches.items[i].to[slot % BATCH] =
            (uint16_t)ML_MIN(divisor > 1 ? distance / divisor : distance, ML_FAR);
        nearest[i] = slot ? ML_MIN(nearest[i], distance) : distance;
        if (nearest[i] <= furthest) continue;
        furthest = nearest[i];
        seed = index;
    }
    for (size_t i = 0; slot % BATCH == BATCH - 1 && i < members->count; i++)
        memcpy(&work->tiles[members->items[i]].to[slot + 1 - BATCH], &work->batches.items[i],
               sizeof(batch));
    return seed;
}

static void build_room(builder *work, int room, int32_t seed) {
    const ml_rooms *rooms = &work->landmarks->rooms;
    const indexes *members = &work->members[room];
    ML_RESERVE(work->nearest, members->count);
    ML_RESERVE(work->batches, members->count);
    fill_room(work, members, UNREACHED);
    for (int slot = 0; slot < ML_LANDMARKS; slot++) {
        if (slot < rooms->items[room].door_count) {
            const ml_door *door = &rooms->doors.items[rooms->items[room].doors[slot]];
            flood(work, door->tiles, door->tile_count);
        } else {
            flood(work, &seed, 1);
        }
        seed = record(work, members, slot);
    }
    fill_room(work, members, 0);
}

/* `longest` is the longest distance seen. A route may cross several rooms twice that wide. */
static void choose_unit(builder *work, uint32_t longest) {
    ml_landmarks *landmarks = work->landmarks;
    uint32_t span = landmarks->rooms.doors.count ? ML_FAR / 6 : ML_FAR / 2;
    landmarks->divisor = work->weights->generation.exact ? 1 : longest / span + 1;
    landmarks->slack = landmarks->divisor > 1;
    for (int t = 0; t < ML_MAX_TERRAINS; t++)
        landmarks->own_costs[t] =
            (uint16_t)((work->step_costs[t] + landmarks->divisor - 1) / landmarks->divisor);
}

static void measure_doors(ml_landmarks *landmarks) {
    const ml_rooms *rooms = &landmarks->rooms;
    landmarks->doors = ml_huge_alloc(rooms->doors.count, sizeof *landmarks->doors);
    memset(landmarks->doors, 0xff, rooms->doors.count * sizeof *landmarks->doors);
    for (size_t door = 0; door < rooms->doors.count; door++)
        for (int i = 0; i < rooms->doors.items[door].tile_count; i++) {
            ml_alt_distances tile = ml_landmarks_at(landmarks, rooms->doors.items[door].tiles[i]);
            uint16_t *least = landmarks->doors[door].to;
            for (int slot = 0; slot < ML_LANDMARKS; slot++)
                least[slot] = ML_MIN(least[slot], tile.to[slot]);
        }
}

static void build(builder *work) {
    const ml_rooms *rooms = &work->landmarks->rooms;
    for (int32_t i = 0; i < (int32_t)work->graph->size; i++)
        if (rooms->of[i]) ML_PUSH(work->members[rooms->of[i]], i);
    choose_step_costs(work);
    int32_t seeds[ML_MAX_ROOMS] = {0};
    uint32_t longest = 0;
    for (int room = 1; room < rooms->count; room++)
        seeds[room] = find_furthest(work, &work->members[room], &longest);
    choose_unit(work, longest);
    for (int room = 1; room < rooms->count; room++) build_room(work, room, seeds[room]);
}

void ml_landmarks_build(ml_landmarks *landmarks, const ml_graph *graph, const ml_weights *weights,
                        ml_section *blocks, ml_section *whole) {
    landmarks->terrain = graph->generation;
    ml_rooms_init(&landmarks->rooms, graph);
    builder work = {.landmarks = landmarks,
                    .graph = graph,
                    .weights = weights,
                    .tiles = ml_huge_alloc(graph->size, sizeof(ml_alt_distances)),
                    .reached = ml_huge_alloc(graph->size, sizeof(uint32_t))};
    build(&work);
    for (int i = 0; i < RING; i++) free(work.ring[i].items);
    for (int i = 0; i < ML_MAX_ROOMS; i++) free(work.members[i].items);
    free(work.nearest.items);
    free(work.batches.items);
    free(work.reached);
    *whole = (ml_section){work.tiles, graph->size * sizeof *work.tiles};
    if (weights->generation.exact) ml_landmark_table_pack(blocks, whole, landmarks->rooms.of);
    landmarks->tiles = (ml_landmark_table){blocks->data, whole->data};
    measure_doors(landmarks);
}

void ml_landmarks_copy(const ml_landmarks *landmarks, int32_t index, ml_alt_table *alt, int lane) {
    alt->rooms.at[lane] = landmarks->rooms.of[index];
    alt->own_costs.at[lane] = landmarks->own_costs[landmarks->terrain[index]];
    ml_alt_distances tile = ml_landmarks_at(landmarks, index);
    for (int slot = 0; slot < ML_LANDMARKS; slot++) alt->distances[slot].at[lane] = tile.to[slot];
}
