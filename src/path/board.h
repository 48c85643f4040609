/* A grid as the searches see it. A point is an axial coordinate moved so that none is negative, and
 * a tile's index is linear in its point, so that on every layout neighbours lie at fixed offsets.
 * The tiles next to the map have indexes too, and are void. */
#ifndef ML_PATH_BOARD_H
#define ML_PATH_BOARD_H
#include <stdlib.h>

#include "base/alloc.h"
#include "marchland/grid.h"

typedef ml_axial ml_point;
typedef ML_VEC(ml_point) ml_points;

/** Costs in fixed point, so that equal routes tie exactly. The dearest tile is about 2^32. */
typedef int64_t ml_ticks;
#define ML_NEVER (INT64_MAX / 2)
#define ML_SQRT2 1.4142135623730951

typedef struct {
    const ml_grid *grid;
    ml_shape shape;
    ml_axial origin;       /* of point (0, 0) */
    int32_t columns, rows; /* every point on the map, and its neighbours, is within these */
    int32_t q_stride, r_stride, first_index;
    size_t size;      /* above every index */
    uint8_t *terrain; /* by index; void wherever terrain blocks */
    size_t open_tiles;

    int step_count, side_count; /* the first `side_count` steps are not diagonal */
    ml_point steps[8];          /* step `i ^ 1` undoes step `i` */
    int32_t offsets[8];

    double cost[ML_MAX_TERRAINS];
    ml_ticks ticks[2][ML_MAX_TERRAINS]; /* straight, and diagonal */
    ml_ticks cheapest[2], dearest;      /* of the terrains that are on the map */
    double ticks_per_cost;
    uint32_t tiles_of[ML_MAX_TERRAINS]; /* open ones */
} ml_board;

bool ml_board_init(ml_board *board, const ml_grid *grid, const double *costs, ml_error *error);
void ml_board_free(ml_board *board);

ml_point ml_board_point(const ml_board *board, ml_tile tile);
/** The point of an index that is on the map. */
ml_point ml_board_point_at(const ml_board *board, int32_t index);
ml_tile ml_board_tile(const ml_board *board, ml_point point);
/** Converts a route that runs backwards into tiles that run forwards. */
void ml_board_tiles(const ml_board *board, const ml_point *points, size_t count, ml_tile *tiles);
/** The terrain at any point, however far off the map. */
uint8_t ml_board_terrain(const ml_board *board, ml_point point);

static inline int32_t ml_board_index(const ml_board *board, ml_point point) {
    return board->first_index + point.q * board->q_stride + point.r * board->r_stride;
}

static inline ml_point ml_point_add(ml_point a, ml_point b) {
    return (ml_point){a.q + b.q, a.r + b.r};
}

static inline bool ml_point_equal(ml_point a, ml_point b) { return a.q == b.q && a.r == b.r; }

/** The fewest steps between two points on open ground. */
static inline int32_t ml_board_steps(const ml_board *board, ml_point a, ml_point b) {
    int32_t q = abs(a.q - b.q), r = abs(a.r - b.r);
    if (board->shape == ML_SHAPE_HEX) return (q + r + abs(a.q - b.q + a.r - b.r)) / 2;
    return board->shape == ML_SHAPE_SQUARE4 ? q + r : ML_MAX(q, r);
}

/** What a route would cost if all the ground were open and of the cheapest terrain. */
static inline ml_ticks ml_board_beeline(const ml_board *board, ml_point a, ml_point b) {
    ml_ticks straight = ml_board_steps(board, a, b) * board->cheapest[0];
    if (board->shape != ML_SHAPE_SQUARE8) return straight;
    int32_t diagonals = ML_MIN(abs(a.q - b.q), abs(a.r - b.r));
    return straight + diagonals * (board->cheapest[1] - board->cheapest[0]);
}

static inline bool ml_board_uniform(const ml_board *board) {
    return board->cheapest[0] >= board->dearest;
}
#endif
