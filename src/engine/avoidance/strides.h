/* A plan cut into short straight moves, which are the unit of all checks for collisions. */
#ifndef ML_ENGINE_AVOIDANCE_STRIDES_H
#define ML_ENGINE_AVOIDANCE_STRIDES_H
#include "world/plan.h"

/** A step between tiles, a part of a straight line, or a wait. Its places are in the plane of
 *  ml_plane_position, and its times in milliseconds. */
typedef struct {
    ml_position from, to;
    double begins, ends; /* the stand at the end of a plan never ends */
} ml_stride;

typedef ML_VEC(ml_stride) ml_strides;

static inline bool ml_position_equal(ml_position a, ml_position b) {
    return a.x == b.x && a.y == b.y;
}

/** Where a place lies in the plane in which neighbouring tiles are 1 apart. */
ml_position ml_plane_position(ml_layout layout, ml_position at);
/** The reverse. */
ml_position ml_plane_to_map(ml_layout layout, ml_position at);

static inline double ml_stride_length(ml_stride stride) {
    return ml_straight_distance(stride.from, stride.to);
}

/** Which strides to take. */
typedef struct {
    double since, until; /* those that end after the first, and begin by the second */
    double length;       /* up to the one that brings the total to this */
    double longest;      /* of one that is not between tiles */
} ml_stride_range;

/** Replaces `out`. Returns whether it has all the rest of the plan, with the stand at its end. */
bool ml_plan_strides(const ml_plan *plan, ml_layout layout, ml_stride_range range, ml_strides *out);
/** When the stride begins that takes the total past `length`; infinite if none does. */
double ml_strides_time_at(const ml_strides *strides, double length);
#endif
