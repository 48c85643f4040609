/* The kernels that work on a whole cell, tile by tile. sweeps.c is compiled once for each
 * instruction set, and all give the same results. */
#ifndef ML_PATH_SIMD_SWEEPS_H
#define ML_PATH_SIMD_SWEEPS_H
#include <stdint.h>

#include "marchland/layout.h"

enum {
    ML_LANES = 32,
    ML_FAR = UINT16_MAX, /* sums stop here; as a tile's cost, it blocks */
};

/** Side `i ^ 1` of a neighbour is side `i` of this cell. */
enum { ML_TOP, ML_BOTTOM, ML_LEFT, ML_RIGHT, ML_SIDES };

typedef struct {
    _Alignas(64) uint16_t at[ML_LANES];
} ml_lanes;

/** A number for each tile of a cell. A spot is a tile's index in its cell: 32 r + q. */
typedef union {
    ml_lanes rows[ML_LANES];
    uint16_t spots[ML_LANES * ML_LANES];
} ml_matrix;

/** The same with each row striped, so that tiles side by side are in the same lane of different
 *  vectors. A stripe holds every fourth tile, and the stripes begin at q = 0, 3, 1 and 2. */
typedef union {
    ml_lanes rows[ML_LANES];
    uint16_t places[ML_LANES * ML_LANES];
} ml_striped;

/** A spot's index in `places`. */
static inline int ml_striped_place(int spot) {
    return (spot & ~31) + (0x08181000 >> 8 * (spot & 3) & 31) + (spot >> 2 & 7);
}

static inline uint16_t ml_striped_at(const ml_striped *cell, int spot) {
    return cell->places[ml_striped_place(spot)];
}

/** For each tile of a cell that can reach a root, 8 times the next spot on the way plus the graph's
 *  step to it. The root leads to itself, by step 0. */
typedef ml_matrix ml_parent_tree;

typedef struct {
    /** Widens a cell's weights to costs, ML_FAR where `shut` has a bit. */
    void (*load_costs)(ml_striped *costs, const uint8_t *weights, const uint32_t *shut);
    /** Relaxes a cell, by passes down and up its rows, until no step lowers a distance. `seeded`
     *  has a bit for each row that might lower a neighbour. The first passes go out from row
     *  `source`, which changes only the time taken. */
    void (*sweep)(ml_striped *distances, const ml_striped *costs, ml_shape shape, uint32_t seeded,
                  int source);
    void (*read_sides)(ml_lanes sides[ML_SIDES], const ml_striped *distances);
    /** Lowers the distances along one side to those offered. */
    void (*lower_side)(ml_striped *distances, int side, const ml_lanes *offers);
    /** For each tile that has a distance, a bit for each of the graph's steps to a tile that
     *  explains it. */
    void (*steps_back)(ml_matrix *steps, const ml_striped *distances, const ml_striped *costs,
                       ml_shape shape);
    void (*parent_tree)(ml_parent_tree *tree, const ml_striped *distances, const ml_striped *costs,
                        ml_shape shape);
} ml_sweeps;

extern const ml_sweeps ml_sweeps_portable, ml_sweeps_avx2;

/** √2 - 1, in 65536ths. */
enum { ML_DIAGONAL_EXTRA = 27146 };

/** What a diagonal step into a tile of this cost costs, rounded to the nearest unit. */
static inline uint32_t ml_diagonal_cost(uint32_t cost) {
    return cost + ((2 * cost * ML_DIAGONAL_EXTRA >> 16) + 1) / 2;
}
#endif
