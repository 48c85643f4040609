/* Shares out the places under a viewer's cap.
 *
 * Of the candidates that get none it keeps the next best, to fill the places that come free, and
 * those that may yet outrank a holder. The rest of a crowd it lets go: they stay in the blocks,
 * which all viewers share, and it takes them from there again when it runs short. */
#include "view/viewer_state.h"

enum { NEARNESS_RANKS = 32, PRIORITIES = 256 };
enum { HELD_BONUS = 24 }; /* so that a full view does not flicker */
enum { RERANK_MS = 8000, LEAST_RESERVE = 64 };

static uint32_t nearness(const ml_viewer *viewer, const ml_object *object) {
    float reach = viewer->camera.reach;
    float distance = sqrtf(ml_viewer_distance_squared(viewer, object->at));
    return (uint32_t)(NEARNESS_RANKS * reach / (reach + 2 * distance));
}

uint32_t ml_viewer_score(const ml_viewer *viewer, uint32_t index) {
    const ml_candidate *candidate = &viewer->candidates.items[index];
    const ml_object *object = ml_viewer_object(viewer, index);
    return ml_candidate_rule(viewer, candidate, object)->priority * ML_RANKS +
           nearness(viewer, object) + (candidate->held ? HELD_BONUS : 0);
}

/* In any ring. */
static uint8_t best_priority(const ml_viewer *viewer, ml_relation relation,
                             const ml_object *object) {
    uint8_t best = 0;
    for (ml_ring ring = 0; ring < ML_RINGS; ring++) {
        uint8_t there = ml_viewer_rule(viewer, relation, ring, object)->priority;
        best = ML_MAX(best, there);
    }
    return best;
}

/* Whether one that can have no more than this priority may be left to the blocks, which offer it
 * again if it changes. */
static bool do_without(ml_ranking *ranking, uint8_t best) {
    if (best > ranking->cutoff / ML_RANKS) return false;
    ranking->let_go = ML_MAX(ranking->let_go, best);
    return true;
}

void ml_viewer_let_go(ml_viewer *viewer, uint32_t index) {
    const ml_candidate *candidate = &viewer->candidates.items[index];
    if (candidate->held || candidate->active) return;
    const ml_object *object = ml_viewer_object(viewer, index);
    uint8_t best = object->plan ? best_priority(viewer, candidate->visibility.relation, object)
                                : ml_candidate_rule(viewer, candidate, object)->priority;
    if (do_without(&viewer->ranking, best)) ml_candidates_drop(&viewer->candidates, index);
}

bool ml_viewer_passes_over(ml_viewer *viewer, const ml_object *object) {
    uint8_t best =
        best_priority(viewer, ml_viewer_visibility(viewer, object, ML_PIN_NONE).relation, object);
    return best * ML_RANKS + nearness(viewer, object) <= viewer->ranking.floor &&
           do_without(&viewer->ranking, best);
}

bool ml_viewer_ranking_is_old(const ml_viewer *viewer) {
    return viewer->scene->clock_ms - viewer->ranking.ranked_ms >= RERANK_MS;
}

/* The least score that fits in some room, and how many of that score do. Score 0 means all. */
typedef struct {
    uint32_t score, ties;
} cutoff;

/* Walks a histogram down from the top, to the bin in which `*room` runs out. */
static uint32_t last_bin(const uint32_t *bins, uint32_t count, uint32_t *room) {
    uint32_t bin = count - 1;
    for (; bin > 0 && bins[bin] < *room; bin--) *room -= bins[bin];
    return bin;
}

static cutoff find_cutoff(const ml_numbers *scores, const uint32_t *priorities, uint32_t room) {
    if (scores->count - priorities[0] <= room) return (cutoff){0};
    uint32_t ranks[ML_RANKS] = {0}, priority = last_bin(priorities, PRIORITIES, &room);
    for (size_t i = 0; i < scores->count; i++)
        ranks[scores->items[i] % ML_RANKS] += scores->items[i] / ML_RANKS == priority;
    uint32_t rank = last_bin(ranks, ML_RANKS, &room);
    return (cutoff){priority * ML_RANKS + rank, room};
}

static bool passes(cutoff *limit, uint32_t score) {
    bool tied = score == limit->score && limit->ties;
    limit->ties -= tied;
    return tied || score > limit->score;
}

/* Scores every candidate, with 0 for those that do not compete, and counts them by priority. */
static void score_all(const ml_viewer *viewer, ml_numbers *scores, uint32_t *priorities) {
    const ml_candidate_list *list = &viewer->candidates;
    ML_RESERVE(*scores, list->count);
    scores->count = list->count;
    for (uint32_t i = 0; i < list->count; i++) {
        if (i + ML_LOOK_AHEAD < list->count)
            __builtin_prefetch(ml_viewer_object(viewer, i + ML_LOOK_AHEAD));
        bool competes = list->items[i].ring < ML_RINGS && !list->items[i].pin;
        scores->items[i] = competes ? ml_viewer_score(viewer, i) : 0;
        priorities[scores->items[i] / ML_RANKS]++;
    }
}

bool ml_viewer_apply_cap(ml_viewer *viewer) {
    ml_ranking *ranking = &viewer->ranking;
    ml_numbers *scores = &viewer->scratch->scores;
    uint32_t cap = viewer->camera.cap, priorities[PRIORITIES] = {0};
    int64_t clock_ms = viewer->scene->clock_ms;
    /* Those that were let go have moved since, and may now be the nearest. */
    if (ranking->let_go && viewer->counted < cap &&
        clock_ms - viewer->area.searched_ms >= RERANK_MS)
        return false;
    score_all(viewer, scores, priorities);
    cutoff wanted = find_cutoff(scores, priorities, cap);
    if (wanted.score / ML_RANKS < ranking->let_go) return false;

    cutoff kept = find_cutoff(scores, priorities, cap + ML_MAX(cap / 4, LEAST_RESERVE));
    ranking->cutoff = (uint16_t)wanted.score;
    ranking->floor = (uint16_t)ML_MAX(kept.score, ranking->floor);
    ranking->full = wanted.score > 0;
    ranking->contested = false;
    ranking->ranked_ms = clock_ms;
    for (uint32_t i = 0; i < scores->count; i++) {
        if (!scores->items[i]) continue;
        ml_candidate *candidate = &viewer->candidates.items[i];
        bool fits = passes(&wanted, scores->items[i]);
        if (fits != candidate->wanted) {
            const ml_sync_rule *rule =
                ml_candidate_rule(viewer, candidate, ml_viewer_object(viewer, i));
            ml_viewer_set_wanted(viewer, candidate, fits);
            if (fits || candidate->held) ml_viewer_send_within(viewer, i, rule->interval_ms);
        }
        if (!passes(&kept, scores->items[i])) ml_viewer_let_go(viewer, i);
    }
    return true;
}
