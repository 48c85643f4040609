#include "path/search/guide.h"

enum { MAX_ALL_DOORS = ML_MAX_ZONES * ML_MAX_DOORS, QUEUE = 2048 };
_Static_assert(QUEUE > MAX_ALL_DOORS, "every door fits in the queue at once");

/* The doors whose way onward has improved, and must be offered to the other doors of their zone. */
typedef struct {
    ml_guide *guide;
    size_t head, tail;
    uint16_t queue[QUEUE];
    enum __attribute__((packed)) { IDLE, QUEUED, BARRED } states[MAX_ALL_DOORS];
} door_search;

/* Coming in by a door, the goal is `cost` away: that is the way onward from the door facing it. */
static void offer_entry(door_search *work, int entry, uint32_t cost, bool turns_back) {
    const ml_door *door = &work->guide->landmarks->zones.doors.items[entry ^ 1];
    ml_exits *exits = &work->guide->exits[door->zone];
    if (cost >= exits->onward[door->slot] || work->states[entry ^ 1] == BARRED) return;
    exits->onward[door->slot] = (uint16_t)cost;
    exits->exits |= UINT32_C(1) << door->slot;
    /* Some other door is then as good from everywhere, unless rounding has blurred it. */
    if (turns_back && door->compact && !work->guide->landmarks->slack)
        exits->exits ^= UINT32_C(1) << door->slot;
    if (work->states[entry ^ 1] == IDLE) work->queue[work->tail++ % QUEUE] = (uint16_t)(entry ^ 1);
    work->states[entry ^ 1] = QUEUED;
}

/* From each door of a zone, `across` leads to the goal itself, or else to the door `exit`. */
static void offer_entries(door_search *work, int zone, const ml_distances *across, int exit,
                          uint32_t onward) {
    const ml_zone *doors = &work->guide->landmarks->zones.items[zone];
    for (int slot = 0; slot < doors->door_count; slot++)
        offer_entry(work, doors->doors[slot], across->to[slot] + onward,
                    doors->doors[slot] == exit);
}

static void solve_doors(ml_guide *guide, const ml_seals *seals, const ml_mover *mover,
                        ml_point from, ml_rigour rigour) {
    const ml_landmarks *landmarks = guide->landmarks;
    door_search work;
    work.guide = guide;
    work.head = work.tail = 0;
    memset(work.states, IDLE, landmarks->zones.doors.count * sizeof *work.states);
    for (size_t i = 0; i < seals->sealed.count; i++) {
        int door = seals->sealed.items[i];
        const ml_door *doors = landmarks->zones.doors.items;
        if (rigour == ML_BOUNDS_STRICT && !(doors[door].compact && doors[door ^ 1].compact))
            continue;
        if (ml_seal_bars(&seals->doors.items[door], mover, from, guide->goal))
            work.states[door] = work.states[door ^ 1] = BARRED;
    }
    int32_t goal = ml_board_index(guide->board, guide->goal);
    offer_entries(&work, guide->bearings.goal_zone, &landmarks->tiles[goal], -1, 0);
    while (work.head < work.tail) {
        int number = work.queue[work.head++ % QUEUE];
        const ml_door *door = &landmarks->zones.doors.items[number];
        work.states[number] = IDLE;
        offer_entries(&work, door->zone, &landmarks->doors[number], number,
                      guide->exits[door->zone].onward[door->slot]);
    }
}

static void take_bearings(ml_guide *guide, int32_t goal) {
    const ml_landmarks *landmarks = guide->landmarks;
    int32_t slack = landmarks->slack, toll = landmarks->tolls[guide->board->terrain[goal]] - slack;
    guide->bearings.zones = guide->exits;
    guide->bearings.goal_zone = landmarks->zones.of[goal];
    for (int slot = 0; slot < ML_LANDMARKS; slot++) {
        int32_t distance = landmarks->tiles[goal].to[slot];
        guide->bearings.ahead[slot] = (uint16_t)ML_MAX(distance - slack, 0);
        guide->bearings.behind[slot] = (uint16_t)ML_MIN(distance - toll + slack, ML_FAR);
    }
    for (int zone = 0; zone < landmarks->zones.count; zone++) {
        memset(guide->exits[zone].onward, 0xff, sizeof guide->exits[zone].onward);
        guide->exits[zone].exits = 0;
    }
}

void ml_guide_aim(ml_guide *guide, const ml_landmarks *landmarks, const ml_seals *seals,
                  const ml_mover *mover, ml_point from, ml_point to, ml_rigour rigour) {
    int32_t goal = ml_board_index(mover->board, to);
    guide->board = mover->board;
    guide->goal = to;
    guide->landmarks = landmarks && landmarks->zones.of[goal] ? landmarks : NULL;
    if (!guide->landmarks) return;
    take_bearings(guide, goal);
    solve_doors(guide, seals, mover, from, rigour);
}

static inline uint16_t less(uint16_t a, uint16_t b) { return a > b ? a - b : 0; }

ml_ticks ml_guide_by_landmarks(const ml_guide *guide, int32_t index) {
    const ml_landmarks *landmarks = guide->landmarks;
    const ml_bearings *bearings = &guide->bearings;
    const uint16_t *distances = landmarks->tiles[index].to;
    uint16_t toll = landmarks->tolls[guide->board->terrain[index]], bound = ML_FAR;
    uint8_t zone = landmarks->zones.of[index];
    if (zone == bearings->goal_zone) {
        bound = 0;
        for (int slot = 0; slot < ML_LANDMARKS; slot++) {
            uint16_t ahead = less(bearings->ahead[slot], distances[slot]);
            uint16_t behind = less(less(distances[slot], toll), bearings->behind[slot]);
            uint16_t larger = ML_MAX(ahead, behind);
            bound = ML_MAX(bound, larger);
        }
    }
    const ml_exits *exits = &guide->exits[zone];
    for (uint32_t rest = exits->exits; rest; rest &= rest - 1) {
        int slot = __builtin_ctz(rest);
        bound = (uint16_t)ML_MIN(bound, less(distances[slot], toll) + exits->onward[slot]);
    }
    return bound * landmarks->ticks_per_unit;
}

uint32_t ml_guide_beeline_price(const ml_guide *guide, const ml_cells *cells, ml_point point) {
    uint32_t price = (uint32_t)cells->cheapest_price;
    uint32_t straight = (uint32_t)ml_board_steps(guide->board, point, guide->goal) * price;
    if (guide->board->shape != ML_SHAPE_SQUARE8) return straight;
    int32_t diagonals = ML_MIN(abs(point.q - guide->goal.q), abs(point.r - guide->goal.r));
    return straight + (uint32_t)diagonals * (ml_diagonal_cost(price) - price);
}
