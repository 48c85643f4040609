/* Follows a straight line over open ground. Routes run along walls and through their very corners,
 * so the line is a thin tube: the searcher's corridor floods across every edge that it touches. */
#ifndef ML_PATH_MESH_TUBE_H
#define ML_PATH_MESH_TUBE_H
#include "path/mesh/searcher.h"

typedef struct {
    ml_mesh_point from, to;
    double margin;
    double rate; /* the only cost that it enters, or 0 for any */
} ml_tube;

/** Starts the corridor with one triangle. */
void ml_tube_begin(ml_mesh_searcher *self, int32_t triangle);
/** Starts it with every open triangle at a point, on any floor. False if the point is closed. */
bool ml_tube_stand(ml_mesh_searcher *self, ml_mesh_point point, double margin);
/** Extends it to every triangle that the tube reaches from it. Blockers do not stop that. */
void ml_tube_flood(ml_mesh_searcher *self, ml_tube line);
/** Cuts it down to the triangles at a point. It is left alone if there are none. */
bool ml_tube_arrive(ml_mesh_searcher *self, ml_mesh_point point, double margin);

static inline bool ml_tube_holds(const ml_mesh_searcher *self, int32_t triangle) {
    return self->triangles[triangle].flooded == self->tube_stamp;
}

static inline bool ml_tube_enters(const ml_mesh_searcher *self, ml_tube line, int32_t triangle) {
    if (self->router->plain) return true;
    double rate = ml_access_rate(&self->pieces.access, triangle);
    return line.rate > 0 ? rate == line.rate : rate > 0;
}

typedef struct {
    const ml_mesh_blocker *blocker; /* NULL if none is in the way */
    double share;                   /* of the line that stays clear of its berth */
    int side;
} ml_tube_hit;

/** Of the blockers on the corridor that bar the agent. */
ml_tube_hit ml_tube_first_blocker(const ml_mesh_searcher *self, ml_tube line);
/** After a flood, writes where a move along the line ends, and cuts the corridor down to there.
 *  Returns whether that is the line's end. */
bool ml_tube_stop(ml_mesh_searcher *self, ml_tube line, ml_mesh_move *move);
#endif
