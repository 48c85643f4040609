/* Decides which candidates a client should hold, in what detail, and how soon it must be told.
 *
 * A score is the rule's priority, and within that the nearness to the focus. It stands until the
 * object or the camera changes, or until a march could have reached the nearest border. */
#include "view/viewer_state.h"

enum { RANKS = 64, NEARNESS_RANKS = 32, PRIORITIES = 256 };
enum { HELD_BONUS = 24 }; /* so that a full view does not flicker */
enum { LOOK_AHEAD = 8 };  /* candidates that are fetched from memory while one is scored */
enum { HIDDEN_INTERVAL_MS = 5000, RERANK_MS = 8000 };

/* A march's tile may lie to one side of its line now, and to the other side later. */
static const float TILE_WOBBLE = 2.5f;

typedef struct {
    float beyond, distance; /* from the view's border, and from the focus */
} distances;

/* ML_RINGS if the camera does not call for it. */
static ml_ring ring_of(const ml_viewer *viewer, const ml_candidate *candidate, distances where) {
    const ml_camera_request *asked = &viewer->camera.asked;
    if (!candidate->nearby) return ML_RINGS;
    if (where.beyond <= (candidate->held ? viewer->camera.margin : 0))
        return (where.distance > asked->rings[0]) + (where.distance > asked->rings[1]);
    /* Under fog, that a stranger's path will cross the view is itself a secret. */
    bool line = candidate->moving && asked->lines && !candidate->visibility.fogged;
    return line && (candidate->crosses || candidate->held) ? ML_RING_OFF_SCREEN : ML_RINGS;
}

/* For how many milliseconds a march will stay in its ring, at least. */
static float leeway_ms(const ml_viewer *viewer, const ml_candidate *candidate, distances where) {
    const float *rings = viewer->camera.asked.rings;
    float room = where.beyond > 0 ? where.beyond - viewer->camera.margin : -where.beyond;
    for (int i = 0; i < 2 && where.beyond <= 0; i++) {
        float to_ring = fabsf(where.distance - rings[i]);
        room = ML_MIN(room, to_ring);
    }
    room -= viewer->camera.tiled ? TILE_WOBBLE : 0;
    float ms = room > 0 ? room / (candidate->top_speed + 1e-9f) : 0;
    return ML_MIN(ms, viewer->full ? (float)RERANK_MS : 1e9f);
}

static uint32_t since_began(const ml_viewer *viewer, ml_time time) {
    return (uint32_t)ML_MIN(time - viewer->began, UINT32_MAX);
}

static uint32_t review_time(const ml_viewer *viewer, const ml_candidate *candidate,
                            distances where) {
    if (candidate->visibility.fogged || candidate->deferred ||
        !(candidate->nearby || candidate->pin))
        return 0;
    if (!candidate->moving || !candidate->nearby) return UINT32_MAX;
    ml_time time = viewer->scene->time + (ml_time)leeway_ms(viewer, candidate, where);
    return since_began(viewer, ML_MIN(time, candidate->until));
}

static bool may_see(const ml_viewer *viewer, const ml_candidate *candidate, uint32_t slot) {
    if (!candidate->visibility.fogged) return !candidate->visibility.hidden;
    return !candidate->visibility.hidden && candidate->on_map &&
           ml_candidate_in_sight(viewer, candidate, slot);
}

static void follow_rule(ml_viewer *viewer, size_t index, const ml_sync_rule *rule) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    candidate->detail = candidate->pin == ML_PIN_MEMBER ? 0 : rule->detail;
    candidate->interval_ms = rule->interval_ms;
    if (!candidate->moving) return;
    candidate->resend |= candidate->held_clipped;
    if (!rule->correct_ms || viewer->camera.asked.hidden) return;
    viewer->reviews.items[index] = 0;
    candidate->resend |= candidate->held && viewer->scene->clock_ms / rule->correct_ms !=
                                                viewer->reviewed_ms / rule->correct_ms;
}

static void score_candidate(ml_viewer *viewer, size_t index) {
    const ml_scene *scene = viewer->scene;
    const ml_camera *camera = &viewer->camera;
    ml_candidate *candidate = &viewer->candidates.items[index];
    uint32_t slot = ml_viewer_slot(viewer, index);
    candidate->score = 0;
    if (candidate->nearby && (candidate->until <= scene->time || candidate->deferred))
        ml_viewer_recheck(viewer, candidate, slot);

    ml_vec2 at = scene->positions[slot];
    float dx = at.x - camera->asked.focus.x, dy = at.y - camera->asked.focus.y;
    distances where = {ml_quad_beyond(&camera->quad, at), sqrtf(dx * dx + dy * dy)};
    viewer->reviews.items[index] = review_time(viewer, candidate, where);
    ml_ring ring = ring_of(viewer, candidate, where);
    if ((ring == ML_RINGS && !candidate->pin) || !may_see(viewer, candidate, slot)) return;

    const ml_sync_rule *rule =
        ml_policy_rule(&scene->policy, candidate->kind, candidate->visibility.relation,
                       ML_MIN(ring, ML_RING_OFF_SCREEN), camera->layer, candidate->moving);
    follow_rule(viewer, index, rule);
    int nearness = (int)(NEARNESS_RANKS * camera->reach / (camera->reach + 2 * where.distance));
    candidate->score = candidate->pin   ? ML_SCORE_PINNED
                       : rule->priority ? (uint16_t)(rule->priority * RANKS + nearness)
                                        : 0;
}

static bool lacks_something(const ml_viewer *viewer, const ml_candidate *candidate, uint32_t slot) {
    if (candidate->wanted != candidate->held) return true;
    if (!candidate->held) return false;
    return (candidate->touched && viewer->scene->versions[slot] > candidate->sent) ||
           candidate->resend || candidate->outdated || candidate->detail < candidate->held_detail ||
           candidate->visibility.audience != candidate->held_audience ||
           candidate->held_clipped != (candidate->visibility.fogged && candidate->moving) ||
           ml_candidate_tagged(viewer, candidate) != candidate->held_tag;
}

static inline void set_wanted(ml_viewer *viewer, size_t index, bool wanted) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    bool counted = wanted && !candidate->pin;
    viewer->counted += (size_t)counted - candidate->counted;
    candidate->wanted = wanted;
    candidate->counted = counted;
    bool lacking = lacks_something(viewer, candidate, ml_viewer_slot(viewer, index));
    candidate->touched = false;
    if (!lacking) return;
    viewer->slots.items[index] |= ML_PENDING;
    int64_t wait_ms = candidate->interval_ms;
    if (viewer->camera.asked.hidden && !candidate->pin)
        wait_ms = ML_MAX(wait_ms, HIDDEN_INTERVAL_MS);
    viewer->deadline_ms = ML_MIN(viewer->deadline_ms, viewer->scene->clock_ms + wait_ms);
}

/* Scores a candidate, and wants it if it has a place under the cap. True if it has none but
 * outranks some that do; one that only ties on priority can wait for the next review. */
static bool admit(ml_viewer *viewer, size_t index) {
    score_candidate(viewer, index);
    const ml_candidate *candidate = &viewer->candidates.items[index];
    bool outranks = candidate->score / RANKS > viewer->cutoff / RANKS;
    bool fits =
        candidate->counted || candidate->pin || (outranks && viewer->counted < viewer->camera.cap);
    viewer->full |= candidate->score && !fits;
    set_wanted(viewer, index, candidate->score && fits);
    return outranks && !fits;
}

static int score_with_bonus(const ml_candidate *candidate) {
    bool favoured = candidate->held && candidate->score && !candidate->pin;
    return candidate->score + (favoured ? HELD_BONUS : 0);
}

/* Walks a histogram down from the top, to the bin in which `*room` runs out. */
static int last_bin(const uint32_t *bins, int count, size_t *room) {
    int bin = count - 1;
    for (; bin > 0 && bins[bin] < *room; bin--) *room -= bins[bin];
    return bin;
}

/* The least score that fits under the cap, and how many of that score do; 0 if all fit. */
static int find_cutoff(const ml_viewer *viewer, size_t *room) {
    uint32_t priorities[PRIORITIES] = {0}, ranks[RANKS] = {0};
    const ml_candidate *first = viewer->candidates.items, *end = first + viewer->candidates.count;
    size_t contenders = 0;
    for (const ml_candidate *each = first; each != end; each++) {
        if (!each->score || each->pin) continue;
        priorities[each->score / RANKS]++;
        contenders++;
    }
    if (contenders <= *room) return 0;
    int priority = last_bin(priorities, PRIORITIES, room);
    for (const ml_candidate *each = first; each != end; each++)
        ranks[score_with_bonus(each) % RANKS] += each->score / RANKS == priority;
    return priority * RANKS + last_bin(ranks, RANKS, room);
}

/* Gives the places under the cap to the highest scores. */
static void apply_cap(ml_viewer *viewer) {
    size_t room = viewer->camera.cap;
    int cutoff = find_cutoff(viewer, &room);
    for (size_t i = 0; i < viewer->candidates.count; i++) {
        const ml_candidate *candidate = &viewer->candidates.items[i];
        int score = score_with_bonus(candidate);
        bool tied = cutoff && score == cutoff && room, wanted = score > cutoff || tied;
        room -= tied;
        if (wanted != candidate->wanted) set_wanted(viewer, i, wanted);
    }
    viewer->cutoff = (uint16_t)cutoff;
    viewer->full = cutoff > 0;
}

static void drop_if_idle(ml_viewer *viewer, size_t index) {
    const ml_candidate *candidate = &viewer->candidates.items[index];
    if (candidate->held || candidate->nearby || candidate->pin) return;
    viewer->candidates.items[index] = viewer->candidates.items[--viewer->candidates.count];
    viewer->slots.items[index] = viewer->slots.items[--viewer->slots.count];
    viewer->reviews.items[index] = viewer->reviews.items[--viewer->reviews.count];
}

/* Scores the candidates whose review is due. They are listed without a branch, and from the end,
 * since dropping one moves the last. */
static void review_due(ml_viewer *viewer, uint32_t now) {
    const ml_scene *scene = viewer->scene;
    ML_RESERVE(viewer->scratch->touched, viewer->candidates.count);
    uint32_t *due = viewer->scratch->touched.items, count = 0;
    for (uint32_t i = (uint32_t)viewer->candidates.count; i--;) {
        due[count] = i;
        count += viewer->reviews.items[i] <= now;
    }
    for (uint32_t i = 0; i < count + LOOK_AHEAD; i++) {
        if (i < count) {
            __builtin_prefetch(&viewer->candidates.items[due[i]]);
            __builtin_prefetch(&viewer->candidates.items[due[i]].detail);
            __builtin_prefetch(&scene->positions[ml_viewer_slot(viewer, due[i])]);
        }
        if (i < LOOK_AHEAD) continue;
        admit(viewer, due[i - LOOK_AHEAD]);
        drop_if_idle(viewer, due[i - LOOK_AHEAD]);
    }
    viewer->reviewed_ms = scene->clock_ms;
}

void ml_viewer_select(ml_viewer *viewer, bool all, bool review) {
    const ml_numbers *touched = &viewer->scratch->touched;
    bool outranked = false;
    for (size_t i = 0; !all && i < touched->count; i++)
        outranked |= admit(viewer, touched->items[i]);
    if (all || review)
        review_due(viewer, all ? UINT32_MAX : since_began(viewer, viewer->scene->time));
    bool over = viewer->counted > viewer->camera.cap;
    if (outranked || over || (viewer->full && (all || review))) apply_cap(viewer);
}
