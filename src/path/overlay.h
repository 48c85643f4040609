/* The fast overlay: up to 8 entrances on each side of a cell, and the ways between them. Lane
 * `8 side + k` is a side's k-th entrance, and is lane `8 (side ^ 1) + k` of the neighbour. */
#ifndef ML_PATH_OVERLAY_H
#define ML_PATH_OVERLAY_H
#include "path/landmarks.h"

enum { ML_SIDE_LANES = ML_LANES / ML_SIDES, ML_MAX_VERSIONS = 6 };

enum { ML_WORD_STEPS = 21, ML_TRAIL_WORDS = 3, ML_TRAILS = ML_LANES * (ML_LANES - 1) / 2 };

/** The way from one entrance to another in a higher lane: the board's steps, 3 bits each, lowest
 *  first. It has no length, since it ends on arrival. */
typedef struct {
    uint64_t words[ML_TRAIL_WORDS];
} ml_trail;

/** In a trail's first word: the way did not fit. */
#define ML_TRAIL_TOO_LONG (UINT64_C(1) << 63)

static inline int ml_trail_number(int a, int b) {
    int high = ML_MAX(a, b);
    return high * (high - 1) / 2 + ML_MIN(a, b);
}

/** The ways across a cell from each entrance, for some set of open blockers. */
typedef struct {
    ml_row *costs;
    ml_trail *trails; /* NULL on maps too large to keep them */
} ml_ways;

/** What opening one owner's blockers does. */
typedef struct {
    ml_team owner;
    ml_row *costs; /* followed by the trails; NULL if it saves too little to matter */
} ml_version;

typedef struct {
    bool crowded;  /* a side has more separate openings than entrances */
    bool complete; /* every owner has a version */
    int version_count;
    ml_version versions[ML_MAX_VERSIONS];
    ml_row spots;            /* of the entrances; ML_FAR in unused lanes */
    ml_marks marks;          /* of the entrances */
    ml_row closed[ML_LANES]; /* the costs across with every blocker shut */
} ml_junction;

typedef struct {
    const ml_cells *cells;
    const ml_landmarks *landmarks; /* or NULL */
    ml_junction *junctions;        /* by cell */
    ml_trail *trails;              /* by cell and ml_trail_number, with every blocker shut */
} ml_overlay;

ml_overlay *ml_overlay_new(const ml_cells *cells, const ml_landmarks *landmarks, bool keep_trails);
void ml_overlay_free(ml_overlay *overlay);
/** Takes in the cells that have changed. */
void ml_overlay_update(ml_overlay *overlay);
/** The ways across a cell for a mover, with no costs if it must sweep the cell itself. */
ml_ways ml_overlay_ways(const ml_overlay *overlay, int32_t number, const ml_mover *mover);
/** Reads the distance of each entrance out of a field. */
void ml_junction_gather(const ml_junction *junction, const ml_field *distances, ml_row *row);
#endif
