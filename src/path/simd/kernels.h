/* The inner loops of the cell searches, 32 costs at a time. kernels.c is compiled once for each
 * instruction set, and all give the same results. */
#ifndef ML_PATH_SIMD_KERNELS_H
#define ML_PATH_SIMD_KERNELS_H
#include <stdint.h>

#include "marchland/layout.h"

enum {
    ML_LANES = 32,
    ML_FAR = UINT16_MAX, /* sums stop here; as a tile's cost, it blocks */
    ML_LANDMARKS = 16,   /* in each room */
};

typedef struct {
    _Alignas(64) uint16_t at[ML_LANES];
} ml_lanes;

/** A number for each tile of a cell. A spot is a tile's index in its cell: 32 r + q. */
typedef union {
    ml_lanes rows[ML_LANES];
    uint16_t spots[ML_LANES * ML_LANES];
} ml_matrix;

/** For each tile of a cell that can reach a root, 8 times the next spot on the way plus the graph's
 *  step to it. The root leads to itself, by step 0. */
typedef ml_matrix ml_parent_tree;

/** A search's best cost to each of 32 entrances, and the parent of each. */
typedef struct {
    ml_lanes costs, parents;
} ml_lane_labels;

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

/** What to multiply the two kinds of bound by, in 65536ths. */
typedef struct {
    uint32_t by_exits, within;
} ml_alt_scales;

typedef struct {
    /** Widens a cell's weights to costs, ML_FAR where `shut` has a bit. */
    void (*load_costs)(ml_matrix *costs, const uint8_t *weights, const uint32_t *shut);
    /** Relaxes a cell, by passes down and up its rows, until no step lowers a distance. `seeded`
     *  has a bit for each row that might lower a neighbour. */
    void (*sweep)(ml_matrix *distances, const ml_matrix *costs, ml_shape shape, uint32_t seeded);
    void (*parent_tree)(ml_parent_tree *tree, const ml_matrix *distances, const ml_matrix *costs,
                        ml_shape shape);
    /** Multiplies those of 32 rows that have a bit in `rows`. `out` may be `in`. */
    void (*multiply)(ml_lanes *out, const ml_lanes *in, uint32_t rows, uint32_t factor);
    /** Lower bounds on the cost to the goal, scaled. Returns a bit for each landmark used. */
    uint32_t (*estimate)(ml_lanes *bounds, const ml_alt_table *alt, const ml_alt_goal *target,
                         ml_alt_scales scales);
    /** Lowers the `allowed` lanes of `best` to `margin + offers`, and returns those that fell. */
    uint32_t (*lower)(ml_lanes *best, const ml_lanes *offers, uint16_t margin, uint32_t allowed);
    /** Takes the `allowed` offers that are better, with this parent. Returns those that are better
     *  by more than the margin. */
    uint32_t (*adopt)(ml_lane_labels *labels, const ml_lanes *offers, uint32_t allowed,
                      uint16_t parent, uint16_t margin);
    /** The same for the offers that each of the `entered` lanes makes, by its row of `edges`. */
    uint32_t (*cross)(ml_lane_labels *labels, const ml_lanes *edges, uint32_t entered,
                      uint16_t margin);
    /** The least `a + b` among some lanes, for each group of eight. */
    void (*least_of_eights)(uint16_t least[4], const ml_lanes *a, const ml_lanes *b,
                            uint32_t lanes);
    /** The least `a + b` among some lanes, times 32, plus the first lane that has it. */
    uint32_t (*least)(const ml_lanes *a, const ml_lanes *b, uint32_t lanes);
} ml_kernels;

typedef enum { ML_SIMD_PORTABLE, ML_SIMD_AVX2, ML_SIMD_AVX512 } ml_instruction_set;

/** NULL if this processor lacks it. */
const ml_kernels *ml_kernels_for(ml_instruction_set set);

/** √2 - 1, in 65536ths. */
enum { ML_DIAGONAL_EXTRA = 27146 };

/** What a diagonal step into a tile of this cost costs, rounded to the nearest unit. */
static inline uint32_t ml_diagonal_cost(uint32_t cost) {
    return cost + ((2 * cost * ML_DIAGONAL_EXTRA >> 16) + 1) / 2;
}
#endif
