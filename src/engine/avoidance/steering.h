/* Keeps units apart by windowed cooperative planning, as in WHCA*. A unit's plan is checked against
 * its neighbours' for a window ahead, and again when it has gone half of that. Of any two units,
 * the one that checked last saw the other's plan for as long as they could close the gap.
 *
 * Lengths below are in units of the distance that is kept, or of 1 if that is less. */
#ifndef ML_ENGINE_AVOIDANCE_STEERING_H
#define ML_ENGINE_AVOIDANCE_STEERING_H
#include "engine/avoidance/sipp.h"

enum {
    ML_CHECK_EVERY = 16,
    ML_WINDOW = 2 * ML_CHECK_EVERY,
    ML_NEIGHBOURHOOD = ML_WINDOW + 8, /* with room for the distance, and for steps under way */
};

/** A unit among its neighbours. */
typedef struct {
    ml_reservations table;
    double distance;
    double now;
    bool overlaps;
} ml_surroundings;

static inline double ml_length_unit(double distance) { return fmax(1, distance); }

/** Call it once the table is filled, with the stride that the unit is taking now. */
void ml_surroundings_meet(ml_surroundings *around, ml_stride stride, bool tiled);
/** What a plan that has been made must keep to. It is a little less than a new one aims for, so
 *  that rounding never sets a unit planning again. */
ml_caution ml_surroundings_caution(const ml_surroundings *around, bool tiled);

typedef struct {
    ml_finder *finder; /* has the request; gets the route */
    ml_slice route;
    double speed;
    bool tiled;
    ml_position origin;
    ml_time start;
    double keep_out; /* this and the next are as in ml_sipp_query */
    ml_slice waypoints;
    bool may_push;      /* if there is no other way, held units are to make way for it */
    bool may_pass_push; /* the same, but only if it must itself make way for another */
} ml_steering_request;

typedef struct {
    ml_sipp_status status;
    bool pushes, obstructs; /* in either case, others must plan again */
    bool stays;
    double solid_from, reserved_until, next_check; /* infinite for never */
} ml_steering;

/** Gives the finder the route with the waits and detours that keep the unit clear. A wait is a
 *  point that is repeated at a greater cost. */
ml_steering ml_steer(ml_surroundings *around, const ml_steering_request *request);
#endif
