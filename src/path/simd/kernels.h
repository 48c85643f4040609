/* The inner loops of the cell searches, 32 costs at a time. kernels.c is compiled once for each
 * instruction set, and all give the same results. */
#ifndef ML_PATH_SIMD_KERNELS_H
#define ML_PATH_SIMD_KERNELS_H
#include <stdbool.h>
#include <stdint.h>

#include "marchland/layout.h"

enum {
    ML_LANES = 32,
    ML_FAR = UINT16_MAX, /* sums stop here; as a tile's cost, it blocks */
    ML_LANDMARKS = 16,   /* in each zone */
};

typedef struct {
    _Alignas(64) uint16_t at[ML_LANES];
} ml_row;

/** A number for each tile of a cell. A spot is a tile's place in one: 32 r + q. */
typedef union {
    ml_row rows[ML_LANES];
    uint16_t spots[ML_LANES * ML_LANES];
} ml_field;

/** For each tile of a cell, the board's step towards a root, as three bits in three planes. */
typedef struct {
    uint32_t planes[ML_LANES][3];
} ml_tree;

/** A search's best cost to each of 32 places, and how it got there. */
typedef struct {
    ml_row costs, parents;
} ml_labels;

/** The landmark distances of 32 tiles. A lane in zone 0 holds no tile. */
typedef struct {
    ml_row zones, tolls;
    ml_row distances[ML_LANDMARKS];
} ml_marks;

/** What a query knows about getting from one zone to its goal, by landmark. */
typedef struct {
    uint16_t onward[ML_LANDMARKS]; /* after leaving by that landmark's door; ML_FAR if it is none */
    uint32_t exits;                /* a bit for each door that is worth leaving by */
} ml_exits;

typedef struct {
    const ml_exits *zones;
    uint16_t goal_zone;
    /* A tile is at least `ahead - distance`, and `distance - toll - behind`, from the goal. */
    uint16_t ahead[ML_LANDMARKS], behind[ML_LANDMARKS];
} ml_bearings;

/** What to multiply the two kinds of bound by, in 65536ths. */
typedef struct {
    uint32_t by_exits, within;
} ml_scales;

typedef struct {
    /** Widens a cell's prices to costs, ML_FAR where `shut` has a bit. */
    void (*lay)(ml_field *costs, const uint8_t *prices, const uint32_t *shut);
    /** Lowers distances until no step improves any. `seeded` has a bit for each row in which one
     *  might improve a neighbour. */
    void (*sweep)(ml_field *distances, const ml_field *costs, ml_shape shape, uint32_t seeded);
    void (*plant)(ml_tree *tree, const ml_field *distances, const ml_field *costs, ml_shape shape);
    /** Lower bounds on the way to the goal, scaled. Returns a bit for each landmark used. */
    uint32_t (*estimate)(ml_row *bounds, const ml_marks *marks, const ml_bearings *bearings,
                         ml_scales scales);
    /** Lowers the `allowed` lanes of `best` to `margin + offers`, and returns those that fell. */
    uint32_t (*lower)(ml_row *best, const ml_row *offers, uint16_t margin, uint32_t allowed);
    /** Takes the `allowed` offers that are better, with this parent. Returns those that are better
     *  by more than the margin. */
    uint32_t (*adopt)(ml_labels *labels, const ml_row *offers, uint32_t allowed, uint16_t parent,
                      uint16_t margin);
    /** The same for the offers that each of the `entered` lanes makes, by its row of `ways`. */
    uint32_t (*cross)(ml_labels *labels, const ml_row *ways, uint32_t entered, uint16_t margin);
    /** The least `a + b` among some lanes, for each group of eight. */
    void (*least_of_eights)(uint16_t least[4], const ml_row *a, const ml_row *b, uint32_t lanes);
    /** The least `a + b` among some lanes, times 32, plus the first lane that has it. */
    uint32_t (*least)(const ml_row *a, const ml_row *b, uint32_t lanes);
} ml_kernels;

typedef enum { ML_SIMD_PORTABLE, ML_SIMD_AVX2, ML_SIMD_AVX512 } ml_instruction_set;

/** NULL if this processor lacks it. */
const ml_kernels *ml_kernels_for(ml_instruction_set set);
const ml_kernels *ml_kernels_best(void);

/** √2 - 1, in 65536ths. */
enum { ML_DIAGONAL_EXTRA = 27146 };

/** What a diagonal step into a tile of this cost costs, rounded to the nearest unit. */
static inline uint32_t ml_diagonal_cost(uint32_t cost) {
    return cost + ((2 * cost * ML_DIAGONAL_EXTRA >> 16) + 1) / 2;
}
#endif
