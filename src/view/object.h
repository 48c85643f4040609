/* An entity as a scene keeps it. For src/view alone. */
#ifndef ML_VIEW_OBJECT_H
#define ML_VIEW_OBJECT_H
#include "base/memory.h"
#include "view/quad.h"
#include "world/plan.h"

/** The low bits of a game time, in units of ML_COARSE_MS and rounded down. */
typedef uint32_t ml_coarse_time;

enum { ML_COARSE_MS = 256 };
#define ML_COARSE_NEVER UINT32_MAX

static inline ml_coarse_time ml_coarse(ml_time time) {
    ml_coarse_time coarse = (ml_coarse_time)((uint64_t)time / ML_COARSE_MS);
    return time == ML_NEVER ? ML_COARSE_NEVER : coarse - (coarse == ML_COARSE_NEVER);
}

/** The units from `now` until then, which are negative if it has passed. */
static inline int32_t ml_coarse_left(ml_coarse_time time, ml_coarse_time now) {
    uint32_t never = -(uint32_t)(time == ML_COARSE_NEVER); /* too mixed to branch on */
    return (int32_t)(((time - now) | never) ^ never << 31);
}

/** An object is in two linked lists: its owner's, and its target's. It moves to the front whenever
 *  its owner's viewer may need it, so that viewer reads only as far as the version that it has. */
typedef enum { ML_BY_OWNER, ML_BY_TARGET, ML_OBJECT_LINKS } ml_object_link_type;

typedef struct {
    uint32_t parent, next, previous;
    uint32_t version; /* in which it was last put first */
    uint32_t first;   /* of those listed under this object */
} ml_object_link;

typedef struct ml_scene_space ml_scene_space;

/** Its first cache line is all that a viewer reads to decide whether to send it. */
typedef struct {
    ml_id id; /* 0 in a free slot */
    ml_id owner, team;
    const ml_plan *plan;      /* the world's */
    ml_scene_space *instance; /* that it is in, or is; otherwise NULL */
    ml_vec2 at;
    float top_speed;
    ml_coarse_time moves; /* when `at` may next change */
    uint32_t row;
    uint16_t segment; /* of its plan, that it has reached at least */
    uint16_t kind : 12;
    bool on_map : 1;
    bool removed : 1;   /* it keeps its slot for one more step, so that notices about it arrive */
    bool spawning : 1;  /* in the open change set */
    bool corrected : 1; /* it is among the scene's `routes` */

    uint32_t side_version, place_version, fix_version;
    uint32_t previous_version;  /* of the change before the last */
    uint32_t relations_version; /* a side's allies, enemies, follow list and instances */
    ml_object_link links[ML_OBJECT_LINKS];
} __attribute__((aligned(64))) ml_object;

_Static_assert(sizeof(ml_object) == 128, "an object fills two cache lines");

/** As ml_plan_segment, for the scene's time or later. */
static inline uint32_t ml_object_segment(const ml_object *object, ml_time time) {
    const ml_plan *plan = object->plan;
    uint32_t segment = object->segment;
    while (segment + 1 < plan->count && plan->start + plan->points[segment + 1].after_ms <= time)
        segment++;
    return segment;
}

/** Views spend most of their time waiting for memory, so the waits are made to overlap. */
static inline void ml_object_prefetch_plan(const ml_object *object, size_t points) {
    __builtin_prefetch(object->plan);
    ml_prefetch(&object->plan->points[object->segment], points * sizeof(ml_waypoint));
}
#endif
