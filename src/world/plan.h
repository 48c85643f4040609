/* A plan: waypoints and a timetable, from which a position follows at any time.
 *
 * Between two waypoints the mover goes straight, at a steady pace. A tiled plan's waypoints are
 * tiles, and its position is the nearest tile of the line between them. The struct is the stored
 * form too, inside a value tagged ML_TAG_PLAN. */
#ifndef ML_WORLD_PLAN_H
#define ML_WORLD_PLAN_H
#include <math.h>

#include "marchland/layout.h"
#include "world/value.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "plans are stored little-endian");

#define ML_PLAN_MAX_MS UINT32_C(4000000000) /* 46 days */

typedef struct {
    double x, y;
} ml_position;

static inline double ml_straight_distance(ml_position a, ml_position b) {
    return sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));
}

typedef struct __attribute__((packed)) {
    float x, y;
    uint32_t after_ms; /* since the plan's start; never less than the previous waypoint's */
} ml_waypoint;

enum {
    ML_PLAN_TILED = 1,
    ML_PLAN_ROUTED = 2, /* it came from a search, so a new blocker on its route calls for another */
    ML_PLAN_WAITS = 4,  /* where it stays on a tile, it is free to leave at any time */
};

typedef struct __attribute__((packed)) {
    ml_time start;
    uint32_t count; /* at least 1 */
    uint8_t flags;
    uint8_t to_clearance; /* as in ml_path_query */
    ml_waypoint points[];
} ml_plan;

/** NULL if the value is no well-formed plan. */
const ml_plan *ml_to_plan(ml_value value);

static inline ml_time ml_plan_arrival(const ml_plan *plan) {
    return plan->start + plan->points[plan->count - 1].after_ms;
}
static inline ml_tile ml_waypoint_tile(ml_waypoint point) {
    return (ml_tile){(int32_t)point.x, (int32_t)point.y};
}

/** The last waypoint reached by `time`; 0 before the start. */
uint32_t ml_plan_segment(const ml_plan *plan, ml_time time);
/** The start before the plan begins, and the end once it is over. */
ml_position ml_plan_position(const ml_plan *plan, ml_layout layout, ml_time time);

/** The step that a mover is in the middle of. On a waypoint, or off tiles, both ends are one. */
typedef struct {
    ml_position from, to;
    ml_time left, due;
} ml_step;

ml_step ml_plan_step(const ml_plan *plan, ml_layout layout, ml_time time);

/** Builds plans. All zeros is ready, and it is ready again after ml_draft_finish. */
typedef struct {
    ml_time start, last;
    ML_VEC(ml_waypoint) points;
    ml_buffer encoded;
} ml_draft;

/** Times before the last waypoint's count as that time. A repeat of it is dropped. */
void ml_draft_add(ml_draft *draft, ml_position at, ml_time time);
/** Adds the plan's waypoints from `first` up to `end`, at the times that they have in it. */
void ml_draft_copy(ml_draft *draft, const ml_plan *plan, uint32_t first, uint32_t end);
/** The caller owns the plan. ML_NIL if it would last longer than ML_PLAN_MAX_MS. */
ml_value ml_draft_finish(ml_draft *draft, uint8_t flags, uint8_t to_clearance);
void ml_draft_free(ml_draft *draft);

/** The rest of a plan from `now`, taking `factor` times as long, with no jump in position. */
ml_value ml_plan_retime(const ml_plan *plan, ml_layout layout, ml_time now, double factor,
                        ml_draft *draft);
#endif
