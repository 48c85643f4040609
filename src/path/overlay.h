/* The fast overlay: up to 8 entrances on each side of a cell, and the ways between them. Lane
 * `8 side + k` is a side's k-th entrance, and is lane `8 (side ^ 1) + k` of the neighbour. */
#ifndef ML_PATH_OVERLAY_H
#define ML_PATH_OVERLAY_H
#include "path/landmarks.h"

enum { ML_SIDE_LANES = ML_LANES / ML_SIDES, ML_MAX_VERSIONS = 6 };

/** The ways across a cell from each entrance, for some set of open blockers. */
typedef struct {
    ml_row costs[ML_LANES];
    ml_tree *trees; /* one for each entrance; NULL on maps too large to keep them */
} ml_ways;

/** What opening one owner's blockers does. */
typedef struct {
    ml_team owner;
    ml_ways *ways; /* NULL if it saves too little to matter */
} ml_version;

typedef struct {
    ml_marks marks; /* of the entrances */
    ml_row spots;   /* of the entrances; ML_FAR in unused lanes */
    ml_ways closed; /* with every blocker shut */
    bool crowded;   /* a side has more separate openings than entrances */
    int version_count;
    ml_version versions[ML_MAX_VERSIONS];
} ml_junction;

typedef struct {
    const ml_cells *cells;
    const ml_landmarks *landmarks; /* or NULL */
    ml_junction *junctions;        /* by cell */
    ml_tree *trees;
} ml_overlay;

ml_overlay *ml_overlay_new(const ml_cells *cells, const ml_landmarks *landmarks, bool keep_trees);
void ml_overlay_free(ml_overlay *overlay);
/** Takes in the cells that have changed. */
void ml_overlay_update(ml_overlay *overlay);
/** The ways across a cell for a mover, or NULL if it must sweep the cell itself. */
const ml_ways *ml_overlay_ways(const ml_overlay *overlay, int32_t number, const ml_mover *mover);
/** Reads the distance of each entrance out of a field. */
void ml_junction_gather(const ml_junction *junction, const ml_field *distances, ml_row *row);
#endif
