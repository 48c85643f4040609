/* The grid as the graph that searches walk. A point (ml_coord) is an axial coordinate, shifted so
 * that none is negative. A tile's index is linear in its point, so on every layout neighbours lie
 * at fixed offsets. The tiles just off the map have indexes too, and are void. */
#ifndef ML_PATH_GRAPH_H
#define ML_PATH_GRAPH_H
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/idmap.h"
#include "marchland/grid.h"

typedef ml_axial ml_coord;
typedef ML_VEC(ml_coord) ml_coords;

/** A cost in fixed point, so that equal routes tie exactly. The dearest tile is about 2^32. */
typedef int64_t ml_fixed;
#define ML_NEVER (INT64_MAX / 2)
#define ML_SQRT2 1.4142135623730951

typedef struct {
    const ml_grid *grid;
    ml_shape shape;
    ml_axial origin;       /* of point (0, 0) */
    int32_t columns, rows; /* every point on the map, and its neighbours, is within these */
    int32_t q_stride, r_stride, first_index;
    size_t size; /* above every index */
    /* By index, and void wherever terrain blocks: the grid's terrain, and the terrain in force.
     * They are one shared table until a tile changes. */
    const uint8_t *generation, *terrain;
    uint8_t *own_terrain;
    ml_idmap changes;  /* index -> terrain, where that is not the grid's */
    size_t repriced;   /* how many of those cost more or less for it */
    size_t open_tiles; /* in the generation */

    int step_count, side_count; /* the first `side_count` steps are not diagonal */
    ml_coord steps[8];          /* step `i ^ 1` undoes step `i` */
    int32_t offsets[8];
    uint64_t whole_steps[8]; /* what each adds to ml_coord_whole */

    double cost[ML_MAX_TERRAINS];
    ml_fixed fixed[2][ML_MAX_TERRAINS]; /* straight, and diagonal */
    ml_fixed cheapest[2], dearest;      /* of the terrains in use */
    ml_fixed unit;                      /* the generation's cheapest tile */
    double cheapest_cost, fixed_per_cost;
    uint32_t tiles_of[ML_MAX_TERRAINS];   /* how many of the generation's open tiles have each */
    uint32_t changed_to[ML_MAX_TERRAINS]; /* how many of the changes are to each */
} ml_graph;

/** Leaves `generation` and `terrain` for the caller to set. */
bool ml_graph_init(ml_graph *graph, const ml_grid *grid, const double *costs, ml_error *error);
void ml_graph_free(ml_graph *graph);
/** Makes the table for `generation`, of `size` bytes. */
uint8_t *ml_graph_read_terrain(const ml_graph *graph);

/** The terrain in force, even if it blocks; the void off the map. */
uint8_t ml_graph_tile_terrain(const ml_graph *graph, ml_tile tile);
void ml_graph_set_terrain(ml_graph *graph, ml_coord point, uint8_t terrain);
/** A new grid with the terrain in force. */
ml_grid *ml_graph_present_grid(const ml_graph *graph);
/** Prices the terrains in use. Call it after changes. */
void ml_graph_update(ml_graph *graph);

/** Whether an open tile has this terrain, now or in the generation. */
static inline bool ml_graph_uses(const ml_graph *graph, int terrain) {
    return graph->tiles_of[terrain] || (graph->changed_to[terrain] && graph->cost[terrain] > 0);
}

ml_coord ml_graph_point(const ml_graph *graph, ml_tile tile);
/** The point of an index that is on the map. */
ml_coord ml_graph_point_at(const ml_graph *graph, int32_t index);
ml_tile ml_graph_tile(const ml_graph *graph, ml_coord point);
/** Converts a route that runs backwards into tiles that run forwards. */
void ml_graph_tiles(const ml_graph *graph, const ml_coord *points, size_t count, ml_tile *tiles);
/** The terrain at any point, however far off the map. */
uint8_t ml_graph_terrain(const ml_graph *graph, ml_coord point);

static inline int32_t ml_graph_index(const ml_graph *graph, ml_coord point) {
    return graph->first_index + point.q * graph->q_stride + point.r * graph->r_stride;
}

static inline ml_coord ml_coord_add(ml_coord a, ml_coord b) {
    return (ml_coord){a.q + b.q, a.r + b.r};
}

/** Both coordinates as one number, with the same bytes. */
static inline uint64_t ml_coord_whole(ml_coord point) {
    uint64_t both;
    memcpy(&both, &point, sizeof both);
    return both;
}

static inline bool ml_coord_equal(ml_coord a, ml_coord b) { return a.q == b.q && a.r == b.r; }

/** The fewest steps between two points on open ground. */
static inline int32_t ml_graph_steps(const ml_graph *graph, ml_coord a, ml_coord b) {
    int32_t q = abs(a.q - b.q), r = abs(a.r - b.r);
    if (graph->shape == ML_SHAPE_HEX) return (q + r + abs(a.q - b.q + a.r - b.r)) / 2;
    return graph->shape == ML_SHAPE_SQUARE4 ? q + r : ML_MAX(q, r);
}

/** What a route would cost if all the ground were open and of the cheapest terrain. */
static inline ml_fixed ml_graph_line_cost(const ml_graph *graph, ml_coord a, ml_coord b) {
    ml_fixed straight = ml_graph_steps(graph, a, b) * graph->cheapest[0];
    if (graph->shape != ML_SHAPE_SQUARE8) return straight;
    int32_t diagonals = ML_MIN(abs(a.q - b.q), abs(a.r - b.r));
    return straight + diagonals * (graph->cheapest[1] - graph->cheapest[0]);
}

static inline bool ml_graph_uniform(const ml_graph *graph) {
    return graph->cheapest[0] >= graph->dearest;
}
#endif
