/* Decides which candidates a client should hold, in what detail, and how soon it must be told.
 *
 * A candidate's ring stands until the object or the camera changes, or until a march could have
 * reached the nearest border. */
#include "view/segment.h"
#include "view/viewer_state.h"

/* A march's tile may lie to one side of its line now, and to the other side later. */
static const float TILE_WOBBLE = 2.5f;

typedef struct {
    float beyond;           /* the view's border */
    float distance_squared; /* from the focus */
} distances;

/* By when the march will have left the quad, on this segment; 0 if it is never in it. */
static ml_time time_out_of(const ml_quad *quad, const ml_segment *line) {
    float enters, leaves;
    bool meets = ml_quad_clip(quad, line->from, line->to, &enters, &leaves);
    return meets ? ml_segment_passed(line, leaves) : 0;
}

/* Reads the plan ahead, as far as the first segment that crosses the view. */
static void recheck(const ml_viewer *viewer, ml_candidate *candidate, const ml_object *object) {
    const ml_plan *plan = object->plan;
    const ml_camera *camera = &viewer->camera;
    ml_time now = viewer->scene->time, until = now;
    bool crosses = false;
    for (uint32_t i = ml_object_segment(object, now); i < plan->count && !crosses; i++) {
        ml_segment line = ml_segment_of(plan, i);
        if (!ml_box_overlaps(viewer->area.quad.box, ml_box_between(line.from, line.to))) continue;
        ml_time leaves = time_out_of(&camera->quad, &line);
        crosses = leaves > now;
        if (!crosses) leaves = time_out_of(&viewer->area.quad, &line);
        until = ML_MAX(until, leaves);
    }
    candidate->crosses = crosses;
    candidate->nearby = until > now;
    candidate->until = ml_viewer_after(viewer, ml_coarse_left(ml_coarse(until), viewer->now));
}

/* For how many coarse units it will stay in its ring, at least. What the client holds has its
 * border at the margin, and what it may come to hold has one at the view's edge too. */
static int32_t leeway(const ml_viewer *viewer, const ml_object *object, distances where,
                      bool held) {
    const float *rings = viewer->camera.asked.rings;
    float margin = viewer->camera.margin;
    float room = ML_MAX(where.beyond - margin, margin * (float)held - where.beyond);
    for (int i = 0; i < 2 && rings[i] < INFINITY && where.beyond <= margin; i++) {
        float to_ring = fabsf(sqrtf(where.distance_squared) - rings[i]);
        room = ML_MIN(room, to_ring);
    }
    room -= TILE_WOBBLE * (float)(viewer->camera.tiled & (object->plan != NULL));
    float units =
        room / (ML_MAX(object->top_speed, viewer->area.least_speed) * ML_COARSE_MS + 1e-9f);
    float stands = viewer->panning ? 0 : (float)ml_coarse_left(object->moves, viewer->now);
    /* In lanes, since a branch here is seldom predicted. */
    ml_float4 most =
        ml_float4_max((ml_float4){units}, ml_float4_max((ml_float4){stands}, (ml_float4){0}));
    return (int32_t)-ml_float4_max(-most, (ml_float4){-ML_HORIZON})[0];
}

/* Brings `nearby` and `crosses` up to date, and returns the coarse units until the next review.
 * Reading plans would be most of the cost of a pan, so those near the border wait until it ends. */
static inline int32_t track(const ml_viewer *viewer, ml_candidate *candidate,
                            const ml_object *object, distances where) {
    if (!candidate->nearby) return ML_HORIZON;
    int32_t units = leeway(viewer, object, where, candidate->held);
    if (!ml_viewer_shows_plan(viewer, object)) {
        candidate->nearby = ml_quad_beyond(&viewer->area.quad, object->at) <= 0;
        return units;
    }
    bool matters = (where.beyond > 0) & (candidate->crosses | !viewer->panning);
    if (matters & (ml_viewer_time_left(viewer, candidate->until) <= 0))
        recheck(viewer, candidate, object);
    int32_t holds = ML_MAX(ml_viewer_time_left(viewer, candidate->until), 0);
    candidate->until = (ml_short_time)(viewer->now + (uint32_t)holds); /* or it would wrap */
    holds += ML_HORIZON * !matters;
    return ML_MIN(units, holds);
}

/* ML_RINGS if the camera does not call for it. The cases are too mixed to predict, so it does not
 * branch on them. */
static inline ml_ring ring_of(const ml_viewer *viewer, const ml_candidate *candidate,
                              const ml_object *object, distances where) {
    const ml_camera_request *asked = &viewer->camera.asked;
    if (!candidate->nearby) return ML_RINGS;
    bool inside = (where.beyond <= 0) | (candidate->held & (where.beyond <= viewer->camera.margin));
    uint32_t ring = (where.distance_squared > asked->rings[0] * asked->rings[0]) +
                    (where.distance_squared > asked->rings[1] * asked->rings[1]);
    /* Under fog, that a stranger's path will cross the view is itself a secret. */
    bool line = (object->plan != NULL) & asked->lines & !candidate->visibility.fogged &
                (candidate->crosses | candidate->held);
    uint32_t off_screen = ML_RINGS - line;
    return (ml_ring)(off_screen + ((ring - off_screen) & -(uint32_t)inside));
}

static bool may_see(const ml_viewer *viewer, const ml_candidate *candidate,
                    const ml_object *object) {
    if (!candidate->visibility.fogged) return !candidate->visibility.hidden;
    return !candidate->visibility.hidden && object->on_map &&
           ml_viewer_has_in_sight(viewer, object);
}

/* What has only `drifted` out of the view is off screen, so its leave may wait for company. */
static void reject(ml_viewer *viewer, uint32_t index, bool drifted) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    ml_ring ring = ML_MIN(candidate->ring, ML_RING_OFF_SCREEN);
    candidate->ring = ML_RINGS;
    ml_viewer_set_wanted(viewer, candidate, false);
    if (ml_candidate_idle(candidate)) ml_candidates_drop(&viewer->candidates, index);
    if (!candidate->held) return;
    const ml_policy *policy = &viewer->scene->policy;
    uint32_t interval_ms = policy->least_interval_ms[candidate->visibility.relation][ring];
    ml_viewer_send_within(viewer, index, ML_MAX(interval_ms, drifted ? policy->lines_ms : 0));
}

static void note_resend(ml_viewer *viewer, uint32_t index, const ml_sync_rule *rule) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    candidate->resend |= candidate->held_clipped;
    if (!rule->correct_ms || viewer->camera.asked.hidden) return;
    viewer->candidates.reviews[index] = ml_viewer_after(viewer, 0);
    candidate->resend |= candidate->held && viewer->scene->clock_ms / rule->correct_ms !=
                                                viewer->reviewed_ms / rule->correct_ms;
}

static inline bool lacks_something(const ml_viewer *viewer, const ml_candidate *candidate,
                                   const ml_object *object, const ml_sync_rule *rule) {
    if (candidate->wanted != candidate->held) return true;
    if (!candidate->held) return false;
    bool clipped = candidate->visibility.fogged && ml_viewer_shows_plan(viewer, object);
    return candidate->pending || candidate->resend || candidate->outdated ||
           ml_candidate_detail(candidate, rule) < candidate->held_detail ||
           candidate->visibility.audience != candidate->held_audience ||
           candidate->held_clipped != clipped ||
           ml_candidate_tagged(viewer, candidate, object) != candidate->held_tag;
}

/* Returns the ring that the camera has a candidate in, and sets its next review. */
static inline ml_ring locate(const ml_viewer *viewer, uint32_t index, const ml_object *object) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    distances where = {ml_quad_beyond(&viewer->camera.quad, object->at),
                       ml_viewer_distance_squared(viewer, object->at)};
    int32_t units = track(viewer, candidate, object, where);
    viewer->candidates.reviews[index] =
        (ml_short_time)(viewer->now + (uint32_t)(candidate->visibility.fogged ? 0 : units));
    return ring_of(viewer, candidate, object, where);
}

/* Gives a candidate its ring, and wants it if it has a place under the cap. True if it has none but
 * outranks some that do. */
static bool judge(ml_viewer *viewer, uint32_t index, const ml_object *object, ml_ring ring) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    bool uncalled_for = ring == ML_RINGS && !candidate->pin;
    ring = ML_MIN(ring, ML_RING_OFF_SCREEN);
    const ml_sync_rule *rule = ml_viewer_rule(viewer, candidate->visibility.relation, ring, object);
    if (uncalled_for || !(rule->priority || candidate->pin) ||
        !may_see(viewer, candidate, object)) {
        reject(viewer, index, uncalled_for && !candidate->pending);
        return false;
    }

    candidate->ring = ring;
    if ((rule->correct_ms || candidate->held_clipped) && ml_viewer_shows_plan(viewer, object))
        note_resend(viewer, index, rule);
    bool outranks = rule->priority > viewer->ranking.cutoff / ML_RANKS;
    bool fits =
        candidate->counted || candidate->pin || (outranks && viewer->counted < viewer->camera.cap);
    ml_viewer_set_wanted(viewer, candidate, fits);
    if (lacks_something(viewer, candidate, object, rule))
        ml_viewer_send_within(viewer, index, rule->interval_ms);
    if (!fits || (viewer->ranking.full && candidate->counted)) ml_viewer_contend(viewer, index);
    return outranks && !fits;
}

/* Unless they may have `changed`, those that have stayed in their rings need nothing more. */
static bool judge_touched(ml_viewer *viewer, bool changed) {
    const ml_candidate_list *list = &viewer->candidates;
    const ml_object *objects = viewer->scene->objects.items;
    const uint32_t *touched = viewer->scratch->touched.items;
    size_t count = viewer->scratch->touched.count, fetched = 0;
    bool outranked = false, thorough = changed || viewer->scene->policy.corrects;
    for (size_t i = 0; i < count; i++) {
        for (; fetched < ML_MIN(i + ML_LOOK_AHEAD, count); fetched++) {
            __builtin_prefetch(&list->items[touched[fetched]]);
            __builtin_prefetch(&objects[list->slots[touched[fetched]]]);
        }
        uint32_t index = touched[i];
        const ml_candidate *candidate = &list->items[index];
        if (candidate->gone) {
            list->reviews[index] = ml_viewer_after(viewer, ML_HORIZON);
            if (list->slots[index]) reject(viewer, index, false);
            continue;
        }
        const ml_object *object = &objects[list->slots[index]];
        ml_ring ring = locate(viewer, index, object);
        if (thorough | (ring != candidate->ring) | !candidate->nearby |
            candidate->visibility.fogged)
            outranked |= judge(viewer, index, object, ring);
    }
    return outranked;
}

/* A bit for each of eight reviews that is due. */
static inline uint64_t due_of_eight(const ml_short_time *reviews, ml_short_time now) {
    ml_ushort8 eight;
    memcpy(&eight, reviews, sizeof eight);
    ml_long2 bits =
        (ml_long2)(((ml_short8)(eight - now) <= 0) & (ml_short8){1, 2, 4, 8, 16, 32, 64, 128});
    return (bits[0] | bits[1]) * UINT64_C(0x0001000100010001) >> 48;
}

/* Lists as touched the candidates whose review is due. */
static void touch_due(ml_viewer *viewer, bool all) {
    const ml_candidate_list *list = &viewer->candidates;
    ml_numbers *touched = &viewer->scratch->touched;
    ML_RESERVE(*touched, list->count);
    uint32_t *due = touched->items, found = 0, count = list->count;
    for (uint32_t first = 0; first < count; first += 64) {
        uint32_t size = ML_MIN(count - first, 64);
        uint64_t bits = all ? UINT64_MAX : 0;
        for (uint32_t i = 0; i < size; i += 8)
            bits |= due_of_eight(&list->reviews[first + i], (ml_short_time)viewer->now) << i;
        for (bits &= UINT64_MAX >> (64 - size); bits; bits &= bits - 1)
            due[found++] = first + (uint32_t)__builtin_ctzll(bits);
    }
    touched->count = found;
}

bool ml_viewer_select(ml_viewer *viewer, ml_judgement which, bool review) {
    bool widely = which != ML_JUDGE_TOUCHED;
    bool outranked = which != ML_JUDGE_ALL && judge_touched(viewer, true);
    if (widely || review) {
        touch_due(viewer, which == ML_JUDGE_ALL);
        outranked |= judge_touched(viewer, which == ML_JUDGE_ALL);
        viewer->reviewed_ms = viewer->scene->clock_ms;
        viewer->reviewed = viewer->now;
    }
    /* One that only ties on priority with those under the cap can wait for a review. */
    if (outranked || viewer->counted > viewer->camera.cap) return ml_viewer_apply_cap(viewer, true);
    if (!viewer->ranking.full || !(widely || review)) return true;
    return ml_viewer_apply_cap(viewer, which == ML_JUDGE_ALL);
}
