/* A reservation table: where the units around one place will be, and when. It is filled from their
 * plans for one question, and is no state of the world.
 *
 * A unit is a point that moves in a straight line. One that steps between tiles holds both for the
 * whole step, so that it can halt on either. All places are in the plane of ml_plane_position. */
#ifndef ML_ENGINE_AVOIDANCE_RESERVATIONS_H
#define ML_ENGINE_AVOIDANCE_RESERVATIONS_H
#include "engine/avoidance/strides.h"

/** The times between the two. */
typedef struct {
    double begins, ends;
} ml_interval;

typedef struct {
    ml_position from, to;
    ml_interval time;
} ml_sweep;

/** A unit in the table. */
typedef struct {
    ml_id id;
    bool tiled;
    bool held;             /* its plan ends short of its goal, for lack of a way on */
    double solid_from;     /* until then it is moving off another, and reserves nothing */
    double reserved_until; /* the rest of its plan is tentative: it has not been checked yet */
    double gap;            /* from the unit that asks, at present; set by ml_reservations_meet */
} ml_neighbour;

typedef struct {
    ml_sweep sweep;
    int32_t neighbour, next; /* the next in its cell, or -1 */
    bool tentative;
} ml_reservation;

/** What a question takes into account. */
typedef struct {
    double distance;   /* to keep, but from one that is nearer already, no more than its gap */
    bool tentative;    /* those reservations too */
    double held_until; /* when held units are taken to have made way; infinite for never */
} ml_caution;

typedef ML_VEC(int32_t) ml_reservation_list;

typedef struct {
    ml_layout layout;
    ml_position corner;
    double cell; /* no stride off tiles may be longer */
    int32_t across;
    int32_t *cells; /* each one's first reservation, or -1 */
    ML_VEC(ml_neighbour) neighbours;
    ML_VEC(ml_reservation) reservations;
    ml_reservation_list found;
    int64_t work; /* of all who use it, in tests of one reservation */
} ml_reservations;

/** It covers `reach` to each side of `centre`, which is a place on the map. */
ml_reservations ml_reservations_new(ml_layout layout, ml_position centre, double reach,
                                    double cell);
void ml_reservations_free(ml_reservations *table);
void ml_reservations_add(ml_reservations *table, ml_neighbour neighbour, const ml_strides *strides);

/** Writes the 1 to 3 sweeps that a stride takes up, and returns how many. */
int ml_stride_sweeps(ml_layout layout, ml_stride stride, bool tiled, ml_sweep out[3]);
/** Appends at least every reservation that comes within `reach` of a point. */
void ml_reservations_near(ml_reservations *table, ml_position at, double reach,
                          ml_reservation_list *out);
/** Whether a sweep comes too near a reservation, and if so, when. */
bool ml_reservation_conflict(const ml_reservations *table, int32_t index, const ml_caution *caution,
                             ml_sweep sweep, ml_interval *when);

/** Notes the gap of each neighbour within `reach` of a stride at `time`. Returns the least. */
double ml_reservations_meet(ml_reservations *table, ml_stride stride, bool tiled, double time,
                            double reach);
/** Whether the strides come too near a neighbour after `since`. Unless it is NULL, `first` gets the
 *  earliest time for each neighbour, or infinity. */
bool ml_reservations_check(ml_reservations *table, const ml_strides *strides, bool tiled,
                           double since, const ml_caution *caution, double *first);
#endif
