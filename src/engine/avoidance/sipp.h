/* Safe-interval path planning (Phillips and Likhachev, 2011): A* whose states are a place and a
 * span of time in which no other unit comes near it. So a wait of any length is a single move. */
#ifndef ML_ENGINE_AVOIDANCE_SIPP_H
#define ML_ENGINE_AVOIDANCE_SIPP_H
#include "engine/avoidance/reservations.h"
#include "engine/avoidance/roadmap.h"

typedef struct {
    ml_roadmap *map;
    ml_reservations *table;
    ml_caution caution;
    double now;         /* the unit is at the first station from then, and may leave at its time */
    bool overlaps;      /* it is on another, and passes through units until it is clear of them */
    double reach;       /* how far from the first station it may go */
    double horizon;     /* how far along the route to rejoin it */
    bool is_whole;      /* the last station is the route's end */
    double keep_out;    /* it may not stop nearer than this to that end, by ml_distance */
    ml_slice waypoints; /* ml_position of each place on the route that it must pass, in order */
    int64_t work;       /* the count in `table` at which to give up */
} ml_sipp_query;

typedef enum {
    ML_SIPP_REJOINS, /* the route, at the horizon */
    ML_SIPP_ARRIVES, /* at its end, or if that is taken, beside the crowd around it */
    ML_SIPP_HELD,    /* it found no way, and goes as far as it can stay */
} ml_sipp_status;

typedef struct {
    ml_sipp_status status;
    ml_strides strides; /* the caller frees its items; there may be none */
    int32_t station;    /* at which it rejoins */
    bool obstructs;     /* it arrives where another has reserved a way for later */
    double solid_from;  /* 0 unless it overlaps; infinite if it never gets clear */
    double must_leave;  /* when another is due where it stands; or infinite */
} ml_sipp_path;

ml_sipp_path ml_sipp_find(const ml_sipp_query *query);
#endif
