/* The inner loops of the cell searches, 32 costs at a time. kernels.c is compiled once for each
 * instruction set, and all give the same results. */
#ifndef ML_PATH_SIMD_KERNELS_H
#define ML_PATH_SIMD_KERNELS_H
#include <stdbool.h>

#include "path/simd/sweeps.h"

enum { ML_LANDMARKS = 16 /* in each room */ };

enum { ML_SIDE_LANES = ML_LANES / ML_SIDES };

/** What a search knows of a cell's 32 entrances, of which each side has 8. */
typedef struct {
    ml_lanes costs, parents;
    ml_lanes sent;   /* 0 where the neighbour has yet to take an improved cost, else ML_FAR */
    ml_lanes bounds; /* from there to the goal */
} ml_lane_labels;

/** The parents of an entrance, other than another entrance of its cell. */
enum { ML_FROM_NEIGHBOUR = ML_LANES, ML_FROM_SWEEP, ML_FROM_START };

/** For each side, the least cost plus bound among the entrances that have improved, or ML_FAR. */
typedef struct {
    uint16_t of[ML_SIDES];
} ml_side_priorities;

/** The cost from each of 32 entrances to each. Low and high bytes are kept apart, since searches
 *  wait on memory and most cells need only the low ones. */
typedef struct {
    _Alignas(64) uint8_t low[ML_LANES][ML_LANES];
    uint8_t high[ML_LANES][ML_LANES];
} ml_edge_costs;

/** Where a row holds a lane. The second and third eights change places, as AVX2 unpacks them. */
static inline int ml_edge_place(int lane) {
    return (lane & 7) | (lane & 8) << 1 | (lane & 16) >> 1;
}

/** How to read them. */
typedef struct {
    uint16_t scale; /* what to multiply them by */
    bool narrow;    /* each is under 255, or else ML_FAR */
} ml_edge_form;

/** The landmark distances of 32 tiles. A lane in room 0 holds no tile. */
typedef struct {
    ml_lanes rooms, own_costs;
    ml_lanes distances[ML_LANDMARKS];
} ml_alt_table;

/** Lower bounds from one room's doors to a query's goal, by landmark. */
typedef struct {
    uint16_t onward[ML_LANDMARKS]; /* after leaving by that landmark's door; ML_FAR if it is none */
    uint32_t exits;                /* a bit for each door that is worth leaving by */
} ml_room_exits;

typedef struct {
    const ml_room_exits *rooms;
    uint16_t goal_room;
    /* A tile is at least `ahead - distance`, and `distance - own_cost - behind`, from the goal. */
    uint16_t ahead[ML_LANDMARKS], behind[ML_LANDMARKS];
} ml_alt_goal;

/** A bit for each landmark that bounds in a room depend on. */
static inline uint32_t ml_alt_landmarks_in(const ml_alt_goal *target, int room) {
    return room == target->goal_room ? (1 << ML_LANDMARKS) - 1 : target->rooms[room].exits;
}

/** What to multiply the two kinds of bound by, in 65536ths. */
typedef struct {
    uint32_t by_exits, within;
} ml_alt_scales;

typedef struct {
    const ml_sweeps *sweeps;
    void (*multiply)(ml_striped *costs, uint32_t factor);
    /** Lower bounds on the cost to the goal, scaled. Returns a bit for each landmark used. */
    uint32_t (*estimate)(ml_lanes *bounds, const ml_alt_table *alt, const ml_alt_goal *target,
                         ml_alt_scales scales);
    /** The same, as if every lane were in one room. */
    uint32_t (*estimate_in)(ml_lanes *bounds, const ml_alt_table *alt, const ml_alt_goal *target,
                            ml_alt_scales scales, int room);
    /** Lowers the `allowed` lanes of `best` to `margin + offers`, and returns those that fell. */
    uint32_t (*lower)(ml_lanes *best, const ml_lanes *offers, uint16_t margin, uint32_t allowed);
    /** Takes the unsent costs of the facing sides where they are better, and marks them as sent.
     *  Returns the lanes that improved: those that are better by more than the margin. */
    uint32_t (*take_offers)(ml_lane_labels *labels, ml_lane_labels *const neighbours[ML_SIDES],
                            uint16_t margin);
    /** Takes the offers that are better, with this parent. Those that improved become unsent. */
    void (*adopt)(ml_side_priorities *priorities, ml_lane_labels *labels, const ml_lanes *offers,
                  uint16_t parent, uint16_t margin);
    /** The same for the offers that each of the `entered` lanes makes, by its row of `edges`. */
    void (*cross)(ml_side_priorities *priorities, ml_lane_labels *labels,
                  const ml_edge_costs *edges, ml_edge_form form, uint32_t entered, uint16_t margin);
    /** The least `a + b` among some lanes, times 32, plus the first lane that has it. */
    uint32_t (*least)(const ml_lanes *a, const ml_lanes *b, uint32_t lanes);
} ml_kernels;

typedef enum { ML_SIMD_PORTABLE, ML_SIMD_AVX2, ML_SIMD_AVX512 } ml_instruction_set;

/** NULL if this processor lacks it. */
const ml_kernels *ml_kernels_for(ml_instruction_set set);
#endif
