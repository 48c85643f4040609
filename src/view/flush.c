/* Writes a viewer's sync message, from its active candidates. */
#include "view/viewer_state.h"

enum { FULL_MESSAGE_BYTES = 256 << 10 };
enum { MANY_ENTERS = 8 }; /* more at once do not stay active, which would take much memory */
enum { PREFETCHED_POINTS = 28 };
enum { MOST_PREFETCHED = 64 }; /* records; more would push the first out of the cache */

static void write_leave(ml_viewer *viewer, uint32_t index, ml_buffer *out) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    viewer->candidates.reviews[index] = ml_viewer_after(viewer, 0); /* it has lost the margin */
    bool seen_to_go =
        candidate->gone && !candidate->visibility.fogged && !candidate->visibility.hidden;
    ml_buffer_varint(out, candidate->id);
    ml_buffer_byte(out, seen_to_go ? ML_WIRE_GONE : ML_WIRE_LEAVE);
    candidate->held = candidate->held_clipped = candidate->resend = false;
    viewer->held--;
}

/* Vision moves between one selection and the next, and nothing may be sent from beyond it. */
static bool lost_in_fog(ml_viewer *viewer, ml_candidate *candidate, const ml_object *object) {
    if (!candidate->visibility.fogged || ml_viewer_has_in_sight(viewer, object)) return false;
    ml_viewer_set_wanted(viewer, candidate, false);
    candidate->ring = ML_RINGS;
    return true;
}

static void write_record(ml_viewer *viewer, ml_active_candidate *active, ml_buffer *out) {
    ml_candidate *candidate = &viewer->candidates.items[active->index];
    const ml_object *object = ml_viewer_object(viewer, active->index);
    ml_viewer_write_record(viewer, active, out);
    candidate->pending = false;
    *active = (ml_active_candidate){active->index, viewer->scene->version,
                                    (uint32_t)viewer->scene->clock_ms,
                                    ml_candidate_rule(viewer, candidate, object)->interval_ms};
}

/* How long a change may still wait, if the candidate's interval is this. */
static uint32_t wait_ms(const ml_viewer *viewer, const ml_active_candidate *active,
                        uint32_t interval_ms) {
    uint32_t waited_ms = (uint32_t)viewer->scene->clock_ms - active->sent_ms;
    bool early = active->interval_ms && (uint64_t)waited_ms + ML_SLACK_MS < interval_ms;
    return early ? interval_ms - waited_ms : 0;
}

/* Writes a leave or an update, or lists an enter. */
static void write_pending(ml_viewer *viewer, uint32_t number, bool urgent, ml_buffer *out) {
    ml_active_candidate *active = &viewer->candidates.active.items[number];
    ml_candidate *candidate = &viewer->candidates.items[active->index];
    const ml_object *object = ml_viewer_object(viewer, active->index);
    if (!candidate->wanted || lost_in_fog(viewer, candidate, object)) {
        if (candidate->held) write_leave(viewer, active->index, out);
        candidate->pending = false;
        active->interval_ms = 0;
        return;
    }
    if (!candidate->held) {
        ML_PUSH(viewer->scratch->entering, number);
        return;
    }
    uint32_t interval_ms = ml_candidate_rule(viewer, candidate, object)->interval_ms;
    uint32_t waits_ms = urgent || candidate->outdated ? 0 : wait_ms(viewer, active, interval_ms);
    if (waits_ms || out->size > FULL_MESSAGE_BYTES)
        viewer->deadline_ms = ML_MIN(viewer->deadline_ms, viewer->scene->clock_ms + waits_ms);
    else
        write_record(viewer, active, out);
}

static int by_falling_score(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left < right) - (left > right);
}

/* Puts each one's score above its number, with the pinned first. */
static void sort_entering(const ml_viewer *viewer, uint64_t *entering, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t index = viewer->candidates.active.items[entering[i]].index;
        bool pinned = viewer->candidates.items[index].pin;
        entering[i] |= (uint64_t)(pinned ? UINT32_MAX : ml_viewer_score(viewer, index)) << 32;
    }
    qsort(entering, count, sizeof *entering, by_falling_score);
}

/* Returns whether some are left for the next tick. */
static bool write_enters(ml_viewer *viewer, ml_buffer *out) {
    uint64_t *entering = viewer->scratch->entering.items;
    size_t count = viewer->scratch->entering.count, budget = viewer->scene->policy.enters;
    if (count > budget) sort_entering(viewer, entering, count);
    for (size_t i = 0; i < count; i++) {
        ml_active_candidate *active = &viewer->candidates.active.items[(uint32_t)entering[i]];
        bool pinned = viewer->candidates.items[active->index].pin;
        if ((!budget && !pinned) || out->size > FULL_MESSAGE_BYTES) return true;
        budget -= !pinned;
        write_record(viewer, active, out);
        if (count > MANY_ENTERS) active->interval_ms = 0;
    }
    return false;
}

/* Keeps active only those that are still pending, or may not be sent again yet. A flood that has
 * yet to enter would take much memory, and is listed again by `take_backlog`. */
static void retire(ml_viewer *viewer) {
    ml_candidate_list *list = &viewer->candidates;
    size_t kept = 0;
    for (size_t i = 0; i < list->active.count; i++) {
        ml_active_candidate active = list->active.items[i];
        ml_candidate *candidate = &list->items[active.index];
        viewer->backlog |= candidate->pending && !candidate->held;
        candidate->pending &= candidate->held;
        candidate->active = candidate->pending || wait_ms(viewer, &active, active.interval_ms);
        list->active.items[kept] = active;
        kept += candidate->active;
        if (ml_candidate_idle(candidate)) ml_candidates_drop(list, active.index);
    }
    list->active.count = kept;
}

static void take_backlog(ml_viewer *viewer) {
    const ml_candidate_list *list = &viewer->candidates;
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i].wanted && !list->items[i].held) ml_viewer_mark_pending(viewer, i);
    viewer->backlog = false;
}

static void prefetch_fields(const ml_scene *scene, const ml_object *object) {
    const ml_kind_policy *kind = &scene->policy.kinds[object->kind];
    ml_record record = ml_object_record(scene, object);
    ml_prefetch(ml_object_field_versions(scene, object), 1);
    for (size_t i = 0; i < kind->pushed.count; i++) {
        const ml_value *column = record.kind->fields[kind->pushed.items[i]].values;
        if (column) ml_prefetch(&column[record.row], 1);
    }
}

/* A record is read through several pointers, so each step is taken for many at once. */
static void prefetch_records(const ml_viewer *viewer) {
    const ml_scene *scene = viewer->scene;
    const ml_candidate_list *list = &viewer->candidates;
    ml_wire_repeat *const *repeats = scene->motion.repeats.items;
    uint32_t indexes[MOST_PREFETCHED], count = 0;
    for (size_t i = 0; i < list->active.count && count < MOST_PREFETCHED; i++) {
        uint32_t index = list->active.items[i].index, slot = list->slots[index];
        if (!list->items[index].pending || !list->items[index].wanted ||
            ml_idmap_find(&viewer->scratch->cached, slot))
            continue;
        ml_prefetch(&scene->objects.items[slot], sizeof(ml_object));
        if (slot < scene->motion.repeats.count) __builtin_prefetch(&repeats[slot]);
        indexes[count++] = index;
    }
    for (uint32_t i = 0; i < count; i++) {
        const ml_candidate *candidate = &list->items[indexes[i]];
        const ml_object *object = ml_viewer_object(viewer, indexes[i]);
        if (candidate->held || candidate->ring < ML_RING_OFF_SCREEN) prefetch_fields(scene, object);
        if (!object->plan) continue;
        ml_object_prefetch_plan(object, PREFETCHED_POINTS);
        __builtin_prefetch(repeats[list->slots[indexes[i]]]);
    }
}

void ml_viewer_flush(ml_viewer *viewer, bool urgent) {
    const ml_scene *scene = viewer->scene;
    const ml_candidate_list *list = &viewer->candidates;
    viewer->deadline_ms = INT64_MAX;
    if (viewer->backlog) take_backlog(viewer);
    if (!list->active.count) return;
    ml_buffer *out = &viewer->scratch->message;
    out->size = viewer->scratch->entering.count = 0;
    ml_buffer_byte(out, ML_MESSAGE_SYNC);
    ml_buffer_varint(out, (uint64_t)scene->time);
    size_t empty = out->size;
    prefetch_records(viewer);
    for (uint32_t i = 0; i < list->active.count; i++)
        if (list->items[list->active.items[i].index].pending) write_pending(viewer, i, urgent, out);
    if (write_enters(viewer, out) || out->size > FULL_MESSAGE_BYTES) {
        out->data[0] = ML_MESSAGE_SYNC_MORE;
        viewer->deadline_ms = viewer->next_update_ms = scene->clock_ms;
    }
    retire(viewer);
    if (out->size > empty) viewer->sink.send(viewer->sink.context, ml_buffer_slice(out));
}
