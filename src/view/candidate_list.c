/* The storage of a viewer's candidates. They are most of a gateway's memory, so little is spare. */
#include "view/viewer_state.h"

enum { SIZE_STEP = 8 }; /* reviews are read so many at a time */
enum { HIDDEN_INTERVAL_MS = 5000 };

/* Returns a list with the same candidates, and new arrays that are yet to be filled. */
static ml_candidate_list with_capacity(const ml_candidate_list *list, uint32_t capacity) {
    ml_candidate_list made = *list;
    made.capacity = capacity = (capacity + SIZE_STEP - 1) / SIZE_STEP * SIZE_STEP;
    made.items =
        ml_realloc(NULL, capacity, sizeof *made.items + sizeof *made.slots + sizeof *made.reviews);
    made.slots = (uint32_t *)(made.items + capacity);
    made.reviews = (ml_short_time *)(made.slots + capacity);
    memset(made.reviews, 0, capacity * sizeof *made.reviews);
    return made;
}

static void grow(ml_candidate_list *list) {
    ml_candidate_list grown =
        with_capacity(list, list->count + list->count / (list->count < 256 ? 8 : 4) + 16);
    if (list->count) {
        memcpy(grown.items, list->items, list->count * sizeof *list->items);
        memcpy(grown.slots, list->slots, list->count * sizeof *list->slots);
        memcpy(grown.reviews, list->reviews, list->count * sizeof *list->reviews);
    }
    free(list->items);
    *list = grown;
}

uint32_t ml_candidates_add(ml_candidate_list *list, uint32_t slot) {
    uint32_t index = list->first_free;
    if (list->free_count) {
        list->free_count--;
        list->first_free = list->items[index].first_point;
        __builtin_prefetch(&list->items[list->first_free], 1);
    } else {
        if (list->count == list->capacity) grow(list);
        index = list->count++;
    }
    list->items[index] = (ml_candidate){.ring = ML_RINGS};
    list->slots[index] = slot;
    return index;
}

void ml_candidates_drop(ml_candidate_list *list, uint32_t index) {
    list->items[index] =
        (ml_candidate){.first_point = list->first_free, .ring = ML_RINGS, .gone = true};
    list->slots[index] = 0;
    list->first_free = index;
    list->free_count++;
}

void ml_candidates_fit(ml_candidate_list *list, bool closely, ml_numbers *scratch) {
    size_t active = list->active.count;
    if (list->active.capacity > 4 * active + (closely ? 16 : 64)) {
        /* Shrunk in place, it would leave a hole too small for the next list that grows. */
        list->active.capacity = (active / SIZE_STEP + 2) * SIZE_STEP;
        ml_active_candidate *items = ml_realloc(NULL, list->active.capacity, sizeof *items);
        memcpy(items, list->active.items, active * sizeof *items);
        free(list->active.items);
        list->active.items = items;
    }
    uint32_t used = list->count - list->free_count;
    if (list->capacity <= used + (closely ? used / 8 + 24 : used + 128)) return;
    ml_candidate_list fitted = with_capacity(list, used + used / 32 + 8);
    fitted.count = fitted.free_count = 0;
    ML_RESERVE(*scratch, list->count);
    uint32_t *new_index = scratch->items;
    for (uint32_t i = 0; i < list->count; i++) {
        new_index[i] = fitted.count;
        fitted.items[fitted.count] = list->items[i];
        fitted.slots[fitted.count] = list->slots[i];
        fitted.reviews[fitted.count] = list->reviews[i];
        fitted.count += list->slots[i] != 0;
    }
    for (size_t i = 0; i < list->active.count; i++)
        list->active.items[i].index = new_index[list->active.items[i].index];
    free(list->items);
    *list = fitted;
}

void ml_candidates_free(ml_candidate_list *list) {
    free(list->items);
    free(list->active.items);
}

void ml_viewer_mark_pending(ml_viewer *viewer, uint32_t index) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    if (!candidate->active)
        ML_PUSH(viewer->candidates.active, (ml_active_candidate){index, .sent = viewer->seen});
    candidate->pending = candidate->active = true;
}

void ml_viewer_send_within(ml_viewer *viewer, uint32_t index, uint32_t interval_ms) {
    ml_viewer_mark_pending(viewer, index);
    if (viewer->camera.asked.hidden && !viewer->candidates.items[index].pin)
        interval_ms = ML_MAX(interval_ms, HIDDEN_INTERVAL_MS);
    viewer->deadline_ms = ML_MIN(viewer->deadline_ms, viewer->scene->clock_ms + interval_ms);
}
