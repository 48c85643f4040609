#include "path/landmarks.h"

#include "path/pages.h"

enum {
    FINE_STEP = 169, /* the cheapest tile, when costs are not whole: 239/169 is just under √2 */
    RING = 512,      /* buckets; no step is worth as many of the cheapest */
    MAX_RATIO = 256,
};
#define UNREACHED (UINT32_MAX / 2)

typedef ML_VEC(int32_t) indexes;

typedef struct {
    ml_landmarks *landmarks;
    uint32_t weights[ML_MAX_TERRAINS], diagonal_extra[ML_MAX_TERRAINS];
    int bucket_shift;  /* a bucket is no wider than the cheapest step */
    uint32_t divisor;  /* from weights to the stored unit */
    uint32_t *reached; /* by index; 0 outside the zone at hand, which keeps the flood inside it */
    indexes ring[RING];
    size_t queued;
    indexes members[ML_MAX_ZONES];
    ML_VEC(uint32_t) nearest; /* by member: the distance to its nearest landmark */
} surveyor;

static void choose_weights(surveyor *work, const ml_cells *cells) {
    const ml_board *board = cells->board;
    uint32_t cheapest = cells->exact ? (uint32_t)cells->cheapest_price : FINE_STEP;
    work->bucket_shift = 31 - __builtin_clz(cheapest);
    for (int t = 0; t < board->grid->terrain_count; t++) {
        if (!board->tiles_of[t]) continue;
        ml_ticks fine = ML_MIN(board->ticks[0][t] * FINE_STEP / board->cheapest[0],
                               (ml_ticks)MAX_RATIO << work->bucket_shift);
        work->weights[t] = cells->exact ? cells->prices[t] : (uint32_t)fine;
        work->diagonal_extra[t] = (uint32_t)(work->weights[t] * (ML_SQRT2 - 1));
    }
}

static inline void offer(surveyor *work, int32_t index, uint32_t distance) {
    if (distance >= work->reached[index]) return;
    work->reached[index] = distance;
    indexes *bucket = &work->ring[(distance >> work->bucket_shift) % RING];
    ML_PUSH(*bucket, index);
    work->queued++;
}

/* A diagonal is charged its extra on the cheaper of its two tiles, to be the same both ways. */
static void offer_diagonals(surveyor *work, int32_t index, uint32_t distance) {
    const ml_board *board = work->landmarks->board;
    const uint8_t *terrain = &board->terrain[index];
    for (int step = board->side_count; step < board->step_count; step++) {
        ml_point by = board->steps[step];
        if (work->reached[index + board->offsets[step]] <= distance) continue;
        if (!terrain[by.q * board->q_stride] || !terrain[by.r * board->r_stride]) continue;
        uint8_t entered = terrain[board->offsets[step]];
        uint32_t extra = ML_MIN(work->diagonal_extra[*terrain], work->diagonal_extra[entered]);
        offer(work, index + board->offsets[step], distance + work->weights[entered] + extra);
    }
}

/* Which neighbours improve is too random to branch on, so they are gathered as bits first. */
static inline void offer_around(surveyor *work, const uint8_t *terrain, const int32_t *offsets,
                                int sides, int32_t index) {
    const uint32_t *reached = &work->reached[index];
    uint32_t distance = *reached, better = 0;
#pragma GCC unroll 6
    for (int step = 0; step < sides; step++)
        better |= (uint32_t)(distance + work->weights[terrain[index + offsets[step]]] <
                             reached[offsets[step]])
                  << step;
    for (; better; better &= better - 1) {
        int32_t next = index + offsets[__builtin_ctz(better)];
        offer(work, next, distance + work->weights[terrain[next]]);
    }
}

static void empty_bucket(surveyor *work, uint32_t now) {
    const ml_board *board = work->landmarks->board;
    indexes *bucket = &work->ring[now % RING];
    int32_t offsets[8];
    memcpy(offsets, board->offsets, sizeof offsets);
    for (size_t i = 0; i < bucket->count; i++) {
        int32_t index = bucket->items[i];
        if (work->reached[index] >> work->bucket_shift != now) continue;
        if (board->shape == ML_SHAPE_HEX)
            offer_around(work, board->terrain, offsets, 6, index);
        else
            offer_around(work, board->terrain, offsets, 4, index);
        if (board->shape == ML_SHAPE_SQUARE8) offer_diagonals(work, index, work->reached[index]);
    }
    work->queued -= bucket->count;
    bucket->count = 0;
}

/* Dial's algorithm. */
static void flood(surveyor *work, const indexes *members, const int32_t *sources, int count) {
    const uint8_t *terrain = work->landmarks->board->terrain;
    for (size_t i = 0; i < members->count; i++) work->reached[members->items[i]] = UNREACHED;
    for (int i = 0; i < count; i++) offer(work, sources[i], work->weights[terrain[sources[i]]]);
    for (uint32_t now = 0; work->queued; now++) empty_bucket(work, now);
}

static void leave_zone(surveyor *work, const indexes *members) {
    for (size_t i = 0; i < members->count; i++) work->reached[members->items[i]] = 0;
}

/* The member that is furthest from any one of them, which makes a good first landmark. */
static int32_t find_outpost(surveyor *work, const indexes *members, uint32_t *distance) {
    int32_t outpost = members->items[0];
    flood(work, members, members->items, 1);
    for (size_t i = 0; i < members->count; i++)
        if (work->reached[members->items[i]] > work->reached[outpost]) outpost = members->items[i];
    *distance = ML_MAX(*distance, work->reached[outpost]);
    leave_zone(work, members);
    return outpost;
}

/* Stores the last flood, and returns the member that is now furthest from every landmark. */
static int32_t record(surveyor *work, const indexes *members, int slot) {
    uint32_t *nearest = work->nearest.items, furthest = 0;
    int32_t outpost = members->items[0];
    for (size_t i = 0; i < members->count; i++) {
        int32_t index = members->items[i];
        uint32_t distance = work->reached[index];
        work->landmarks->tiles[index].to[slot] = (uint16_t)ML_MIN(distance / work->divisor, ML_FAR);
        nearest[i] = slot ? ML_MIN(nearest[i], distance) : distance;
        if (nearest[i] <= furthest) continue;
        furthest = nearest[i];
        outpost = index;
    }
    return outpost;
}

static void survey_zone(surveyor *work, int zone, int32_t outpost) {
    const ml_zones *zones = &work->landmarks->zones;
    const indexes *members = &work->members[zone];
    ML_RESERVE(work->nearest, members->count);
    for (int slot = 0; slot < ML_LANDMARKS; slot++) {
        if (slot < zones->items[zone].door_count) {
            const ml_door *door = &zones->doors.items[zones->items[zone].doors[slot]];
            flood(work, members, door->tiles, door->tile_count);
        } else {
            flood(work, members, &outpost, 1);
        }
        outpost = record(work, members, slot);
    }
    leave_zone(work, members);
}

/* `longest` is the longest distance seen. A route may cross several zones that are twice as wide.
 */
static void choose_unit(surveyor *work, const ml_cells *cells, uint32_t longest) {
    ml_landmarks *landmarks = work->landmarks;
    uint32_t span = landmarks->zones.doors.count ? ML_FAR / 6 : ML_FAR / 2;
    uint32_t cheapest = cells->exact ? (uint32_t)cells->cheapest_price : FINE_STEP;
    work->divisor = cells->exact ? 1 : longest / span + 1;
    landmarks->slack = work->divisor > 1;
    landmarks->ticks_per_unit = cells->board->cheapest[0] * work->divisor / cheapest;
    landmarks->prices_per_unit = (double)cells->cheapest_price * work->divisor / cheapest;
    for (int t = 0; t < ML_MAX_TERRAINS; t++)
        landmarks->tolls[t] = (uint16_t)((work->weights[t] + work->divisor - 1) / work->divisor);
}

static void measure_doors(ml_landmarks *landmarks) {
    const ml_zones *zones = &landmarks->zones;
    landmarks->doors = ml_pages_alloc(zones->doors.count, sizeof *landmarks->doors);
    memset(landmarks->doors, 0xff, zones->doors.count * sizeof *landmarks->doors);
    for (size_t door = 0; door < zones->doors.count; door++)
        for (int i = 0; i < zones->doors.items[door].tile_count; i++) {
            const uint16_t *tile = landmarks->tiles[zones->doors.items[door].tiles[i]].to;
            uint16_t *least = landmarks->doors[door].to;
            for (int slot = 0; slot < ML_LANDMARKS; slot++)
                least[slot] = ML_MIN(least[slot], tile[slot]);
        }
}

static void survey(surveyor *work, const ml_cells *cells) {
    const ml_zones *zones = &work->landmarks->zones;
    for (int32_t i = 0; i < (int32_t)cells->board->size; i++)
        if (zones->of[i]) ML_PUSH(work->members[zones->of[i]], i);
    choose_weights(work, cells);
    int32_t outposts[ML_MAX_ZONES] = {0};
    uint32_t longest = 0;
    for (int zone = 1; zone < zones->count; zone++)
        outposts[zone] = find_outpost(work, &work->members[zone], &longest);
    choose_unit(work, cells, longest);
    for (int zone = 1; zone < zones->count; zone++) survey_zone(work, zone, outposts[zone]);
}

ml_landmarks *ml_landmarks_new(const ml_cells *cells) {
    const ml_board *board = cells->board;
    ml_landmarks *landmarks = ML_NEW(ml_landmarks);
    landmarks->board = board;
    ml_zones_init(&landmarks->zones, board);
    landmarks->tiles = ml_pages_alloc(board->size, sizeof *landmarks->tiles);
    surveyor work = {.landmarks = landmarks,
                     .reached = ml_pages_alloc(board->size, sizeof(uint32_t))};
    survey(&work, cells);
    measure_doors(landmarks);
    for (int i = 0; i < RING; i++) free(work.ring[i].items);
    for (int i = 0; i < ML_MAX_ZONES; i++) free(work.members[i].items);
    free(work.nearest.items);
    free(work.reached);
    return landmarks;
}

void ml_landmarks_free(ml_landmarks *landmarks) {
    if (!landmarks) return;
    ml_zones_free(&landmarks->zones);
    free(landmarks->tiles);
    free(landmarks->doors);
    free(landmarks);
}

void ml_landmarks_mark(const ml_landmarks *landmarks, ml_point point, ml_marks *marks, int lane) {
    int32_t index = ml_board_index(landmarks->board, point);
    marks->zones.at[lane] = landmarks->zones.of[index];
    marks->tolls.at[lane] = landmarks->tolls[landmarks->board->terrain[index]];
    for (int slot = 0; slot < ML_LANDMARKS; slot++)
        marks->distances[slot].at[lane] = landmarks->tiles[index].to[slot];
}
