/* Decides which candidates a client should hold, in what detail, and how soon it must be told.
 *
 * A score is the rule's priority, and within that the nearness to the focus, with a bonus for what
 * the client already holds so that a full view does not flicker. */
#include "view/viewer_state.h"

enum { RANKS = 64, NEARNESS_RANKS = 32, HELD_BONUS = 24, PRIORITIES = 256 };
enum { HIDDEN_INTERVAL_MS = 5000 };

/* ML_RINGS if the camera does not call for it. */
static inline ml_ring ring_of(const ml_camera *camera, const ml_candidate *candidate, ml_spot at,
                              float distance_squared) {
    if (!candidate->nearby) return ML_RINGS;
    if (ml_quad_contains(&camera->quad, at) ||
        (candidate->held && ml_quad_contains(&camera->outskirts, at)))
        return distance_squared <= camera->near_squared     ? ML_RING_NEAR
               : distance_squared <= camera->buffer_squared ? ML_RING_BUFFER
                                                            : ML_RING_OUTER;
    /* Under fog, that a stranger's path will cross the view is itself a secret. */
    bool line = candidate->moving && camera->asked.lines && !candidate->standing.fogged;
    return line && (candidate->crosses || candidate->held) ? ML_RING_OFF_SCREEN : ML_RINGS;
}

static bool correction_due(const ml_viewer *viewer, const ml_sync_rule *rule) {
    return rule->correct_ms && !viewer->camera.asked.hidden &&
           viewer->scene->clock_ms / rule->correct_ms != viewer->chosen_ms / rule->correct_ms;
}

static inline void judge(const ml_viewer *viewer, ml_candidate *candidate, uint32_t slot) {
    const ml_scene *scene = viewer->scene;
    const ml_camera *camera = &viewer->camera;
    candidate->score = 0;
    if (candidate->gone) return;
    if (candidate->nearby && candidate->until <= scene->time)
        ml_viewer_recheck(viewer, candidate, slot);

    ml_spot at = scene->spots[slot];
    float dx = at.x - camera->asked.focus.x, dy = at.y - camera->asked.focus.y;
    float distance_squared = dx * dx + dy * dy;
    ml_ring ring = ring_of(camera, candidate, at, distance_squared);
    ml_standing standing = candidate->standing;
    if ((ring == ML_RINGS && !candidate->pin) || standing.hidden) return;
    if (standing.fogged &&
        !(candidate->on_map && ml_vision_sees(scene, ml_viewer_side(viewer), at)))
        return;

    const ml_sync_rule *rule =
        ml_policy_rule(&scene->policy, candidate->kind, standing.relation,
                       ML_MIN(ring, ML_RING_OFF_SCREEN), camera->layer, candidate->moving);
    candidate->detail = candidate->pin == ML_PIN_TEAM ? 0 : rule->detail;
    candidate->interval_ms = rule->interval_ms;
    if (candidate->moving && candidate->held)
        candidate->restate |= candidate->held_clipped || correction_due(viewer, rule);
    float nearness =
        NEARNESS_RANKS * camera->reach_squared / (camera->reach_squared + 3 * distance_squared + 1);
    int rank = (int)nearness + (candidate->held ? HELD_BONUS : 0);
    candidate->score = candidate->pin   ? ML_SCORE_PINNED
                       : rule->priority ? (uint16_t)(rule->priority * RANKS + rank)
                                        : 0;
}

static void set_wanted(ml_viewer *viewer, ml_candidate *candidate, bool wanted) {
    bool counted = wanted && !candidate->pin;
    viewer->counted += (size_t)counted - candidate->counted;
    candidate->wanted = wanted;
    candidate->counted = counted;
}

static bool lacks_something(const ml_viewer *viewer, const ml_candidate *candidate, uint32_t slot) {
    if (candidate->wanted != candidate->held) return true;
    if (!candidate->held) return false;
    return candidate->restate || candidate->outdated ||
           candidate->detail < candidate->held_detail ||
           candidate->standing.audience != candidate->held_audience ||
           ml_candidate_tagged(viewer, candidate) != candidate->held_tag ||
           (candidate->touched && (viewer->scene->versions[slot] > candidate->sent ||
                                   candidate->held_clipped != candidate->standing.fogged));
}

static inline void schedule(ml_viewer *viewer, size_t index) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    bool lacking = lacks_something(viewer, candidate, ml_viewer_slot(viewer, index));
    candidate->touched = false;
    if (!lacking) return;
    viewer->slots.items[index] |= ML_PENDING;
    int64_t wait_ms = candidate->interval_ms;
    if (viewer->camera.asked.hidden && !candidate->pin)
        wait_ms = ML_MAX(wait_ms, HIDDEN_INTERVAL_MS);
    viewer->deadline_ms = ML_MIN(viewer->deadline_ms, viewer->scene->clock_ms + wait_ms);
}

/* Walks a histogram down from the top, to the bin in which `*room` runs out. */
static uint16_t last_bin(const uint32_t *bins, int count, size_t *room) {
    int bin = count - 1;
    for (; bin > 0 && bins[bin] < *room; bin--) *room -= bins[bin];
    return (uint16_t)bin;
}

/* The least score that fits under the cap, and how many of that score do. */
static uint16_t find_cut(const ml_viewer *viewer, const uint32_t *priorities, size_t *room) {
    uint32_t ranks[RANKS] = {0};
    uint16_t priority = last_bin(priorities, PRIORITIES, room);
    for (size_t i = 0; i < viewer->candidates.count; i++) {
        uint16_t score = viewer->candidates.items[i].score;
        ranks[score % RANKS] += score / RANKS == priority;
    }
    return (uint16_t)(priority * RANKS + last_bin(ranks, RANKS, room));
}

static void drop_idle(ml_viewer *viewer, size_t index) {
    const ml_candidate *candidate = &viewer->candidates.items[index];
    if (candidate->held || candidate->nearby || candidate->pin) return;
    viewer->candidates.items[index] = viewer->candidates.items[--viewer->candidates.count];
    viewer->slots.items[index] = viewer->slots.items[--viewer->slots.count];
}

void ml_viewer_choose_all(ml_viewer *viewer) {
    uint32_t priorities[PRIORITIES] = {0};
    size_t contenders = 0, room = viewer->camera.cap;
    for (size_t i = 0; i < viewer->candidates.count; i++) {
        ml_candidate *candidate = &viewer->candidates.items[i];
        judge(viewer, candidate, ml_viewer_slot(viewer, i));
        if (!candidate->score || candidate->pin) continue;
        priorities[candidate->score / RANKS]++;
        contenders++;
    }
    uint16_t cut = viewer->cut = contenders > room ? find_cut(viewer, priorities, &room) : 0;
    for (size_t i = viewer->candidates.count; i--;) {
        ml_candidate *candidate = &viewer->candidates.items[i];
        bool tied = cut && candidate->score == cut && room;
        room -= tied;
        set_wanted(viewer, candidate, candidate->score > cut || tied);
        schedule(viewer, i);
        drop_idle(viewer, i);
    }
    viewer->chosen_ms = viewer->scene->clock_ms;
}

void ml_viewer_choose_touched(ml_viewer *viewer) {
    const ml_numbers *touched = &viewer->scene->touched;
    bool crowded = false;
    for (size_t i = 0; i < touched->count; i++) {
        uint32_t index = touched->items[i];
        ml_candidate *candidate = &viewer->candidates.items[index];
        judge(viewer, candidate, ml_viewer_slot(viewer, index));
        /* A newcomer that only ties on priority can wait for the next full choice. */
        bool outranks = candidate->score / RANKS > viewer->cut / RANKS;
        bool fits = candidate->counted || candidate->pin || viewer->counted < viewer->camera.cap;
        crowded |= !fits && outranks;
        set_wanted(viewer, candidate, candidate->score && fits && (candidate->wanted || outranks));
        schedule(viewer, index);
    }
    if (crowded) ml_viewer_choose_all(viewer);
}
