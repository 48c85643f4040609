/* The places around a route at which a unit may turn or wait, and the moves between them. They are
 * made as a search asks for them.
 *
 * On tiles those places are the tiles. Off them they are the points of a square lattice, and also
 * the route's own, since a narrow passage may hold no point of the lattice. */
#ifndef ML_ENGINE_AVOIDANCE_ROADMAP_H
#define ML_ENGINE_AVOIDANCE_ROADMAP_H
#include "engine/avoidance/strides.h"
#include "engine/routing/finder.h"

#define ML_LONGEST_EDGE 1.5 /* in units of `spacing` */

/** A part of an array. */
typedef struct {
    int32_t first, count;
} ml_index_range;

typedef struct {
    ml_position at, plane; /* on the map, and by ml_plane_position */
    ml_tile cell;          /* the tile, or the nearest point of the lattice */
    double cost;           /* of its terrain; 0 where that blocks */
    int32_t station;       /* its index in `stations` if it is off the lattice, or else -1 */
    int32_t next;          /* the next vertex of its cell, or -1 */
    ml_index_range edges;  /* `first` is -1 until they are known */
} ml_roadmap_vertex;

typedef struct {
    int32_t to;
    double ms; /* whole, and at least 1 */
} ml_roadmap_edge;

/** A place on the route. */
typedef struct {
    int32_t vertex;
    double time, length; /* for a unit that nothing delays */
    double pace;         /* of the way there, in milliseconds for a unit of length */
} ml_station;

typedef struct {
    ml_finder *finder; /* has the request, which says what blocks the unit */
    ml_layout layout;
    bool tiled;
    double spacing; /* of the lattice; 1 on tiles */
    double ms_a_cost;
    int64_t *work; /* which it adds to */

    ML_VEC(ml_roadmap_vertex) vertices;
    ML_VEC(ml_roadmap_edge) edges;
    ML_VEC(ml_station) stations;
    ml_idmap cells; /* ml_tile_key -> 1 + its vertex */
} ml_roadmap;

/** Call it first. `route` has at least one stride, and none longer than `spacing`. */
void ml_roadmap_lay_route(ml_roadmap *map, const ml_strides *route);
/** The moves from a vertex. This may add vertices, and so move them all. */
ml_index_range ml_roadmap_edges(ml_roadmap *map, int32_t vertex);
/** The first vertex of a cell, which is its point of the lattice. This may add one too. */
int32_t ml_roadmap_cell(ml_roadmap *map, ml_tile cell);
void ml_roadmap_free(ml_roadmap *map);
#endif
