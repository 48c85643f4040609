/* The ground that is open to one agent, as convex pieces. A triangle is one piece, or what is left
 * of it when its blockers are cut out. It is cut when a search first comes to it, so a router keeps
 * nothing for each team, and a blocker costs nothing to add. */
#ifndef ML_PATH_MESH_PIECES_H
#define ML_PATH_MESH_PIECES_H
#include "path/mesh/access.h"

/** A range of one of the lists below. */
typedef struct {
    int32_t first, count;
} ml_slots;

/** Runs from `a` to `b` with its piece on the left. */
typedef struct {
    ml_mesh_point a, b;
    int32_t line; /* 0 to 2 on the triangle's edges; else a cut, whose other side is `line ^ 1` */
    int32_t piece;
    double from, to; /* how far along the line its ends are; the other side counts backwards */
} ml_piece_side;

/** A way out of a piece: a stretch of a side, with `a` on the right of whoever leaves; or a link,
 *  from `a` to `b`. */
typedef struct {
    ml_mesh_point a, b;
    int32_t from, to; /* pieces */
    int32_t link;
    ml_slots nodes; /* the search's */
} ml_portal;

typedef struct {
    int32_t triangle;
    double rate;
    ml_slots sides;
    ml_slots portals; /* `first` is ML_MESH_NONE until they are asked for */
    bool flooded;     /* the search's */
} ml_piece;

typedef struct {
    uint64_t stamp;
    ml_slots pieces, sides;
    double widest; /* the radius of the largest blocker near it that bars the agent, or 0 */
} ml_cut_triangle;

/** All zeros is ready for ml_pieces_reset. */
typedef struct {
    ml_mesh_access access;
    int64_t work; /* for its user to take */
    uint64_t stamp;
    ML_VEC(ml_cut_triangle) triangles;
    ML_VEC(ml_piece) list;
    ML_VEC(ml_piece_side) sides;   /* by piece */
    ML_VEC(ml_piece_side) by_line; /* the same, with each triangle's sorted by line and `from` */
    ML_VEC(ml_portal) portals;
    ML_VEC(struct ml_uncut) uncut; /* a stack of what is still to cut */
    ml_mesh_blockers blockers;     /* theirs */
} ml_pieces;

/** Nothing thinner than this is a piece or a portal. */
static inline double ml_pieces_thin(const ml_mesh *mesh) { return 100 * mesh->epsilon; }

/** Forgets the pieces, which it must whenever `access` changes. */
void ml_pieces_reset(ml_pieces *self);
void ml_pieces_free(ml_pieces *self);
/** These two may move every list. */
ml_cut_triangle ml_pieces_cut(ml_pieces *self, int32_t triangle);
ml_slots ml_pieces_portals(ml_pieces *self, int32_t piece);

/** `point` itself, if the piece holds it. */
ml_mesh_point ml_piece_nearest(const ml_pieces *self, int32_t piece, ml_mesh_point point);
ml_mesh_point ml_piece_centre(const ml_pieces *self, int32_t piece);
/** Moves a point of the piece towards its centre, until it is `depth` inside every side. */
ml_mesh_point ml_piece_inside(const ml_pieces *self, int32_t piece, ml_mesh_point point,
                              double depth);
/** The same by a berth, for a place that a caller will hold, but never by much more in a sliver. */
ml_mesh_point ml_piece_off_rim(const ml_pieces *self, int32_t piece, ml_mesh_point point);
/** Whether a point of a triangle that has been cut is at a corner of one of its blockers. */
bool ml_pieces_at_blocker_corner(ml_pieces *self, int32_t triangle, ml_mesh_point point);
/** The piece of a triangle that is nearest to a point, if one is within `radius` of it. */
int32_t ml_pieces_find(ml_pieces *self, int32_t triangle, ml_mesh_point point, double radius);
#endif
