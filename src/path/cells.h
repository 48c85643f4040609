/* The graph cut into cells of 32x32 points. Neighbouring cells share their border tiles, so every
 * step lies within some cell. Here costs are one-byte weights, for SIMD. */
#ifndef ML_PATH_CELLS_H
#define ML_PATH_CELLS_H
#include "path/blockers.h"
#include "path/cell_table.h"
#include "path/simd/kernels.h"
#include "path/weights.h"

enum { ML_CELL_PITCH = ML_LANES - 1, ML_CELL_SPOTS = ML_LANES * ML_LANES, ML_NO_CELL = -1 };

/** A bit for each tile of a cell. */
typedef struct {
    uint32_t rows[ML_LANES];
} ml_cell_mask;

typedef struct {
    uint8_t weights[ML_CELL_SPOTS]; /* 0 where terrain blocks */
    ml_cell_mask shut;              /* by terrain, or by anyone's blocker */
    ml_teams owners;                /* of the blockers here, sorted */
    ML_VEC(ml_cell_mask) owned;     /* each owner's tiles */
    int32_t misfits;                /* how many tiles are; if any, the weights are fine ones */
} ml_cell;

/** What a search reads of every cell that it passes, kept apart so that it stays cached. */
typedef struct {
    int32_t neighbours[ML_SIDES];
    ml_coord corner;
    uint64_t owner_bits; /* the union of the owners' ml_team_bit */
} ml_cell_header;

typedef struct {
    const ml_graph *graph;
    const ml_kernels *kernels;
    ml_weights weights;
    int32_t across, down, count; /* cells are numbered row by row */
    const int32_t *slots;        /* by cell: its place in the shared tables, or ML_NO_SLOT */
    ml_cell_table items;         /* a cell that has never had an open tile has none */
    ml_cell_header *headers;
    ML_VEC(int32_t) changed;
    bool *has_changed; /* by cell */
} ml_cell_grid;

void ml_cells_init(ml_cell_grid *cells, const ml_graph *graph, bool portable);
void ml_cells_free(ml_cell_grid *cells);
/** Makes the shared tables: the slots, and for each a cell with no blockers. */
void ml_cells_read_terrain(const ml_cell_grid *cells, ml_section *slots, ml_section *items);
void ml_cells_share(ml_cell_grid *cells, ml_section slots, ml_section items);
/** Notes every cell that has a slot as changed. */
void ml_cells_change_all(ml_cell_grid *cells);
/** Changes the terrain of a point that has no blocker marked, from one of the graph's to another.
 */
void ml_cells_set_terrain(ml_cell_grid *cells, ml_coord point, uint8_t old, uint8_t terrain);
/** Adds or removes one of an owner's blockers, in each cell that has the point. */
void ml_cells_mark(ml_cell_grid *cells, ml_coord point, ml_team owner, bool blocked);
void ml_cells_forget_changes(ml_cell_grid *cells);
/** Writes the one to four cells that hold an open point, ml_cells_home first. Returns how many. */
int ml_cells_sharing(const ml_cell_grid *cells, ml_coord point, int32_t numbers[4]);

/** What each tile of a cell costs the agent, at the scale of a search. */
void ml_cells_load_costs(const ml_cell_grid *cells, int32_t number, const ml_agent *agent,
                         ml_striped *costs);
/** The distance of every tile from one. */
void ml_cells_sweep_from(const ml_cell_grid *cells, const ml_striped *costs, int spot,
                         ml_striped *distances);
/** Follows falling distances from a point towards their source, until that would leave the cell.
 *  Appends each point after the first, and returns the last. */
ml_coord ml_cells_descend(const ml_cell_grid *cells, int32_t number, const ml_striped *costs,
                          const ml_striped *distances, ml_coord point, ml_coords *route);
/** Reports each tile of a cell that has a distance. */
void ml_cells_visit(const ml_cell_grid *cells, int32_t number, const ml_striped *distances,
                    ml_tile_visitor *visit, void *context);

static inline const ml_cell *ml_cell_at(const ml_cell_grid *cells, int32_t number) {
    return cells->items.of[number];
}

static inline int32_t ml_cells_home(const ml_cell_grid *cells, ml_coord point) {
    return point.r / ML_CELL_PITCH * cells->across + point.q / ML_CELL_PITCH;
}

static inline int ml_cell_spot(const ml_cell_header *header, ml_coord point) {
    return (point.r - header->corner.r) * ML_LANES + point.q - header->corner.q;
}

static inline ml_coord ml_cell_point(const ml_cell_header *header, int spot) {
    return (ml_coord){header->corner.q + (spot & 31), header->corner.r + (spot >> 5)};
}

static inline int ml_side_spot(int side, int along) {
    int edge = side & 1 ? ML_CELL_PITCH : 0;
    return side < ML_LEFT ? edge * ML_LANES + along : along * ML_LANES + edge;
}

/** Writes for each spot 0 if it is free, 1 + its owner's index, or ML_FAR if nobody passes. */
void ml_cell_owner_ids(const ml_cell *cell, ml_matrix *owner_ids);
#endif
