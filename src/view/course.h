/* The plan that clients hold for a march. When a new plan only changes the speed, they keep the
 * old one and are sent a correction. */
#ifndef ML_VIEW_COURSE_H
#define ML_VIEW_COURSE_H
#include "view/wire.h"

/** All zeros is none. */
typedef struct {
    ml_plan *earlier; /* the plan that clients hold; NULL if it is the world's own */
    ml_time anchor;   /* at this time the march is `anchor_ms` into that plan's timetable */
    double anchor_ms, pace;
} ml_course;

/** Goes from the plan `before`, or NULL, to the plan `after`. True if a correction is enough. */
bool ml_course_change(ml_course *course, const ml_plan *before, const ml_plan *after);

static inline const ml_plan *ml_course_plan(const ml_course *course, const ml_plan *current) {
    return course->earlier ? course->earlier : current;
}
/** Where the march is along ml_course_plan. */
ml_wire_fix ml_course_fix(const ml_course *course, const ml_plan *current, ml_time now);
#endif
