/* The straight parts of a plan. */
#ifndef ML_VIEW_SEGMENT_H
#define ML_VIEW_SEGMENT_H
#include "view/quad.h"
#include "world/plan.h"

/** The one from the last waypoint is that point, for ever. */
typedef struct {
    ml_vec2 from, to;
    ml_time left, span;
    bool last;
} ml_segment;

static inline ml_segment ml_segment_of(const ml_plan *plan, uint32_t number) {
    bool last = number + 1 == plan->count;
    ml_waypoint a = plan->points[number], b = plan->points[number + !last];
    return (ml_segment){
        {a.x, a.y}, {b.x, b.y}, plan->start + a.after_ms, b.after_ms - a.after_ms, last};
}

static inline ml_vec2 ml_segment_point(const ml_segment *line, float share) {
    return (ml_vec2){line->from.x + (line->to.x - line->from.x) * share,
                     line->from.y + (line->to.y - line->from.y) * share};
}

/** By when the mover has passed that share of it. */
static inline ml_time ml_segment_passed(const ml_segment *line, float share) {
    return line->last ? ML_NEVER : line->left + (ml_time)((double)line->span * share) + 1;
}
#endif
