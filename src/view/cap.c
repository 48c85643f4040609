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

static void let_go(ml_viewer *viewer, uint32_t index) {
    const ml_candidate *candidate = &viewer->candidates.items[index];
    if (candidate->held || candidate->active) return;
    const ml_object *object = ml_viewer_object(viewer, index);
    uint8_t best = object->plan ? best_priority(viewer, candidate->visibility.relation, object)
                                : ml_candidate_rule(viewer, candidate, object)->priority;
    if (do_without(&viewer->ranking, best)) ml_candidates_drop(&viewer->candidates, index);
}

/* Moves the bounds on either side of the cap, by the score that a candidate will have once the
 * client has been told. */
static void note_score(ml_ranking *ranking, const ml_candidate *candidate, uint32_t score) {
    uint16_t settled = (uint16_t)((int)score + (candidate->counted - candidate->held) * HELD_BONUS);
    if (candidate->counted)
        ranking->cutoff = ML_MIN(ranking->cutoff, settled);
    else
        ranking->best_out = ML_MAX(ranking->best_out, settled);
}

void ml_viewer_contend(ml_viewer *viewer, uint32_t index) {
    const ml_candidate *candidate = &viewer->candidates.items[index];
    uint32_t score = ml_viewer_score(viewer, index);
    viewer->ranking.full = true;
    note_score(&viewer->ranking, candidate, score);
    if (!candidate->counted && score < viewer->ranking.floor) let_go(viewer, index);
}

bool ml_viewer_passes_over(ml_viewer *viewer, const ml_object *object) {
    uint8_t best =
        best_priority(viewer, ml_viewer_visibility(viewer, object, ML_PIN_NONE).relation, object);
    return best * ML_RANKS + nearness(viewer, object) <= viewer->ranking.floor &&
           do_without(&viewer->ranking, best);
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

/* Scores the candidates that compete, which are `all` or those that have no place, and gives the
 * rest 0. It counts them by priority. */
static void score_candidates(const ml_viewer *viewer, bool all, ml_numbers *scores,
                             uint32_t *priorities) {
    const ml_candidate_list *list = &viewer->candidates;
    ML_RESERVE(*scores, list->count);
    scores->count = list->count;
    uint32_t competing = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        const ml_candidate *candidate = &list->items[i];
        scores->items[i] =
            candidate->ring < ML_RINGS && !candidate->pin && (all || !candidate->wanted);
        if (scores->items[i]) __builtin_prefetch(ml_viewer_object(viewer, i));
    }
    for (uint32_t i = 0; i < list->count; i++) {
        if (!scores->items[i]) continue;
        scores->items[i] = ml_viewer_score(viewer, i);
        priorities[scores->items[i] / ML_RANKS]++;
        competing++;
    }
    priorities[0] = list->count - competing;
}

static void give_place(ml_viewer *viewer, uint32_t index, bool fits) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    if (fits == candidate->wanted) return;
    const ml_sync_rule *rule =
        ml_candidate_rule(viewer, candidate, ml_viewer_object(viewer, index));
    ml_viewer_set_wanted(viewer, candidate, fits);
    if (fits || candidate->held) ml_viewer_send_within(viewer, index, rule->interval_ms);
}

bool ml_viewer_apply_cap(ml_viewer *viewer, bool all) {
    ml_ranking *ranking = &viewer->ranking;
    int64_t clock_ms = viewer->scene->clock_ms;
    uint32_t cap = viewer->camera.cap;
    all |= ranking->best_out > ranking->cutoff || ranking->let_go > ranking->cutoff / ML_RANKS ||
           clock_ms - ranking->ranked_ms >= RERANK_MS;
    if (!all && viewer->counted == cap) return true;
    /* Those that were let go have moved since, and may now be the nearest. */
    if (ranking->let_go && viewer->counted < cap &&
        clock_ms - viewer->area.searched_ms >= RERANK_MS)
        return false;

    ml_numbers *scores = &viewer->scratch->scores;
    uint32_t room = all ? cap : cap - viewer->counted, priorities[PRIORITIES] = {0};
    score_candidates(viewer, all, scores, priorities);
    cutoff wanted = find_cutoff(scores, priorities, room);
    if (wanted.score / ML_RANKS < ranking->let_go) return false;
    cutoff kept = find_cutoff(scores, priorities, room + ML_MAX(cap / 4, LEAST_RESERVE));
    if (all) ranking->ranked_ms = clock_ms;
    ranking->full = wanted.score > 0;
    ranking->floor = (uint16_t)ML_MAX(kept.score, ranking->floor);
    ranking->best_out = 0;
    /* This has the right priority, and note_score finds the rank. */
    uint16_t most = ranking->full ? (uint16_t)(wanted.score | (ML_RANKS - 1)) : 0;
    ranking->cutoff = all ? most : ML_MIN(ranking->cutoff, most);
    for (uint32_t i = 0; i < scores->count; i++) {
        uint32_t score = scores->items[i];
        if (!score) continue;
        give_place(viewer, i, passes(&wanted, score));
        note_score(ranking, &viewer->candidates.items[i], score);
        if (!passes(&kept, score)) let_go(viewer, i);
    }
    return true;
}
