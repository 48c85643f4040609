/* The board cut into cells of 32x32 points. Neighbouring cells share their border tiles, so every
 * step lies within some cell. Costs here are small whole numbers, called prices. */
#ifndef ML_PATH_CELLS_H
#define ML_PATH_CELLS_H
#include "path/blockers.h"
#include "path/simd/kernels.h"

enum { ML_CELL_PITCH = ML_LANES - 1, ML_CELL_SPOTS = ML_LANES * ML_LANES, ML_NO_CELL = -1 };
/** Side `i ^ 1` of a neighbour is side `i` of this cell. */
enum { ML_TOP, ML_BOTTOM, ML_LEFT, ML_RIGHT, ML_SIDES };

/** A bit for each tile of a cell. */
typedef struct {
    uint32_t rows[ML_LANES];
} ml_mask;

typedef struct {
    uint8_t prices[ML_CELL_SPOTS]; /* 0 where terrain blocks */
    ml_mask shut;                  /* by terrain, or by anyone's blocker */
    ml_teams owners;               /* of the blockers here, sorted */
    ML_VEC(ml_mask) holdings;      /* each owner's tiles */
    bool changed;
} ml_cell;

/** The little that a search needs of every cell it passes, kept apart so that it stays cached. */
typedef struct {
    int32_t neighbours[ML_SIDES];
    ml_point corner;
    uint64_t owner_bits; /* the union of the owners' ml_team_bit */
} ml_cell_site;

typedef struct {
    const ml_board *board;
    const ml_kernels *kernels;
    int32_t across, down, count;
    int32_t *numbers; /* row by row; ML_NO_CELL where nothing is open */
    ml_cell *items;
    ml_cell_site *sites;
    ML_VEC(int32_t) changed;

    uint8_t prices[ML_MAX_TERRAINS];
    int32_t cheapest_price;
    double cheapest_cost;
    bool exact;  /* prices are in exact proportion to costs, and no step is diagonal */
    bool usable; /* they are at least near enough for the overlay */
} ml_cells;

/** Every cell starts as changed. */
void ml_cells_init(ml_cells *cells, const ml_board *board, bool portable);
void ml_cells_free(ml_cells *cells);
/** Adds or removes one of an owner's blockers, in each cell that has the point. */
void ml_cells_mark(ml_cells *cells, ml_point point, ml_team owner, bool blocked);
void ml_cells_forget_changes(ml_cells *cells);
/** Writes the one to four cells that have an open point, its home first, and returns how many. */
int ml_cells_sharing(const ml_cells *cells, ml_point point, int32_t numbers[4]);

/** What each tile of a cell costs the mover. */
void ml_cells_lay(const ml_cells *cells, int32_t number, const ml_mover *mover, ml_field *costs);
/** The distance of every tile from one. */
void ml_cells_sweep_from(const ml_cells *cells, const ml_field *costs, int spot,
                         ml_field *distances);
/** Walks from a point towards where its distance came from, for as long as that is within the
 *  cell. Appends each point after the first, and returns the last. */
ml_point ml_cells_descend(const ml_cells *cells, int32_t number, const ml_field *costs,
                          const ml_field *distances, ml_point point, ml_points *route);

static inline int32_t ml_cells_home(const ml_cells *cells, ml_point point) {
    return cells->numbers[point.r / ML_CELL_PITCH * cells->across + point.q / ML_CELL_PITCH];
}

static inline int ml_cell_spot(const ml_cell_site *site, ml_point point) {
    return (point.r - site->corner.r) * ML_LANES + point.q - site->corner.q;
}

static inline ml_point ml_cell_point(const ml_cell_site *site, int spot) {
    return (ml_point){site->corner.q + (spot & 31), site->corner.r + (spot >> 5)};
}

static inline int ml_side_spot(int side, int along) {
    int edge = side & 1 ? ML_CELL_PITCH : 0;
    return side < ML_LEFT ? edge * ML_LANES + along : along * ML_LANES + edge;
}

/** Writes for each spot 0 if it is free, 1 + the place of its owner, or ML_FAR if nobody passes. */
void ml_cell_holders(const ml_cell *cell, ml_field *holders);
#endif
