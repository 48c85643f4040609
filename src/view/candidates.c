/* Keeps a viewer's candidates. They change only when the camera moves, an object gets a new place
 * or plan, or the player's links change. So most updates look only at what is new. */
#include "view/viewer_state.h"

/* A panning viewer's `least_speed` covers its camera's reach in this time. The faster it is, the
 * fewer reviews a shift brings on, and the more come by themselves. */
enum { REACH_MS = 15000 };

static const float WAVER = 0.04f; /* of the reach, by which a pan may stray from its course */

static void mark(const ml_viewer *viewer, uint32_t index) {
    uint32_t slot = viewer->candidates.items[index].gone ? 0 : viewer->candidates.slots[index];
    viewer->scratch->marks.items[slot] = index;
}

static uint32_t add_candidate(ml_viewer *viewer, uint32_t slot) {
    uint32_t index = ml_candidates_add(&viewer->candidates, slot);
    viewer->candidates.items[index].until = ml_viewer_after(viewer, 0);
    viewer->scratch->marks.items[slot] = index;
    __builtin_prefetch(&viewer->scene->objects.items[slot]);
    ML_PUSH(viewer->scratch->touched, index);
    return index;
}

/* The slot's candidate, which is new unless it has been marked. */
static inline ml_candidate *candidate_for(ml_viewer *viewer, uint32_t slot) {
    const ml_candidate_list *list = &viewer->candidates;
    uint32_t index = viewer->scratch->marks.items[slot];
    if (index >= list->count || list->slots[index] != slot || list->items[index].gone)
        index = add_candidate(viewer, slot);
    return &list->items[index];
}

static void unplace(const ml_viewer *viewer, ml_candidate *candidate) {
    candidate->nearby = candidate->crosses = false;
    candidate->until = ml_viewer_after(viewer, 0);
}

static void note_change(ml_viewer *viewer, uint32_t index) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    uint32_t slot = viewer->candidates.slots[index];
    const ml_object *object = &viewer->scene->objects.items[slot];
    if (object->id != candidate->id || object->removed) {
        if (!candidate->gone && candidate->visibility.relation != ML_RELATION_OWN)
            candidate->visibility.hidden |= !ml_viewer_saw_removal(viewer, candidate->id);
        candidate->gone = true;
        candidate->pin = ML_PIN_NONE;
    }
    if (candidate->gone || viewer->scene->proxy_versions[slot] > viewer->seen)
        unplace(viewer, candidate);
    mark(viewer, index);
    if (candidate->held) ml_viewer_mark_pending(viewer, index);
}

/* Lists as touched the candidates whose objects have changed. */
static void find_changed(ml_viewer *viewer) {
    const ml_scene *scene = viewer->scene;
    ml_view_scratch *scratch = viewer->scratch;
    const uint32_t *versions = scene->versions, *slots = viewer->candidates.slots;
    uint32_t seen = viewer->seen, count = viewer->candidates.count;
    ML_RESERVE(scratch->touched, count);
    uint32_t *touched = scratch->touched.items, found = 0;
    for (uint32_t i = 0; i < count; i++) {
        /* Nearly all are unchanged, so they are passed over four at a time. */
        for (; i + 4 < count; i += 4) {
            uint32_t first = ML_MAX(versions[slots[i]], versions[slots[i + 1]]);
            uint32_t second = ML_MAX(versions[slots[i + 2]], versions[slots[i + 3]]);
            if (ML_MAX(first, second) > seen) break;
        }
        if (versions[slots[i]] <= seen) continue;
        ml_prefetch(&scene->objects.items[slots[i]], sizeof(ml_object));
        __builtin_prefetch(&viewer->candidates.items[i]);
        __builtin_prefetch(&viewer->candidates.reviews[i]);
        __builtin_prefetch(&scratch->marks.items[slots[i]]);
        touched[found++] = i;
    }
    scratch->touched.count = found;
}

static void search(ml_viewer *viewer, uint32_t since) {
    const ml_scene *scene = viewer->scene;
    ml_proxy_hits *hits = &viewer->scratch->hits;
    hits->count = 0;
    if (!viewer->camera.entities) return;
    ml_block_query query = {&viewer->area.quad, &viewer->camera.quad, scene->proxy_versions, since,
                            scene->time};
    ml_blocks_search(&ml_scene_space_of(scene, viewer->instance)->blocks, &query, hits);
    for (size_t i = 0; since && i < hits->count; i++) {
        __builtin_prefetch(&scene->objects.items[hits->items[i].slot]);
        __builtin_prefetch(&viewer->scratch->marks.items[hits->items[i].slot]);
    }
}

static void take_hits(ml_viewer *viewer) {
    const ml_proxy_hit *hits = viewer->scratch->hits.items;
    ml_short_time now = ml_viewer_after(viewer, 0);
    for (size_t i = 0, count = viewer->scratch->hits.count; i < count; i++) {
        ml_candidate *candidate = candidate_for(viewer, hits[i].slot);
        int32_t inside = ML_MIN(hits[i].inside, ML_HORIZON),
                left = (int16_t)(candidate->until - now);
        candidate->nearby = true;
        candidate->crosses |= inside > 0;
        candidate->until = (ml_short_time)(now + ML_MAX(left, inside));
    }
}

static ml_pin reason_to_pin(const ml_viewer *viewer, const ml_object *object) {
    if (ml_object_is_instance(object))
        return ml_viewer_sees_into(viewer, object->instance) ? ML_PIN_MEMBER : ML_PIN_NONE;
    if (!viewer->slot || object->removed) return ML_PIN_NONE;
    if (object->links[ML_BY_OWNER].parent == viewer->slot) return ML_PIN_OWN;
    if (ml_viewer_follows(viewer, object->id)) return ML_PIN_FOLLOWED;
    const ml_object *target = &viewer->scene->objects.items[object->links[ML_BY_TARGET].parent];
    if (target->links[ML_BY_OWNER].parent == viewer->slot &&
        ml_viewer_visibility(viewer, object, ML_PIN_ATTACKER).relation == ML_RELATION_ATTACKER)
        return ML_PIN_ATTACKER;
    return object->id == viewer->team ? ML_PIN_MEMBER : ML_PIN_NONE;
}

/* If it is a candidate already, that has been marked and touched. */
static void pin(ml_viewer *viewer, uint32_t slot) {
    ml_pin reason = slot ? reason_to_pin(viewer, &viewer->scene->objects.items[slot]) : ML_PIN_NONE;
    if (reason) candidate_for(viewer, slot)->pin = reason;
}

/* Pins what the player has come to own since that version, and what has come to march on it. */
static void pin_linked(ml_viewer *viewer, uint32_t since) {
    const ml_object *objects = viewer->scene->objects.items;
    for (uint32_t own = objects[viewer->slot].links[ML_BY_OWNER].first;
         objects[own].links[ML_BY_OWNER].version > since;
         own = objects[own].links[ML_BY_OWNER].next) {
        if (viewer->scene->versions[own] > since) pin(viewer, own);
        for (uint32_t other = objects[own].links[ML_BY_TARGET].first;
             objects[other].links[ML_BY_TARGET].version > since;
             other = objects[other].links[ML_BY_TARGET].next)
            pin(viewer, other);
    }
}

/* Takes NULL. */
static void pin_keys(ml_viewer *viewer, const ml_idmap *ids) {
    for (size_t i = 0; ids && i < ids->capacity; i++)
        if (ids->slots[i].key) pin(viewer, ml_scene_slot(viewer->scene, ids->slots[i].key));
}

static void pin_all(ml_viewer *viewer) {
    const ml_scene *scene = viewer->scene;
    pin_linked(viewer, 0);
    pin(viewer, ml_scene_slot(scene, viewer->team));
    pin_keys(viewer, &viewer->follows);
    pin_keys(viewer, ml_idmap_pointer(&scene->instances.by_side, viewer->player));
    pin_keys(viewer, ml_idmap_pointer(&scene->instances.by_side, viewer->team));
    if (!viewer->player && scene->dev) pin_keys(viewer, &scene->instances.open);
}

static void classify(ml_viewer *viewer, uint32_t index) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    if (candidate->gone) return;
    const ml_object *object = ml_viewer_object(viewer, index);
    candidate->id = object->id;
    if (object->plan) ml_object_prefetch_plan(object, 10);
    if (candidate->pin) candidate->pin = reason_to_pin(viewer, object);
    candidate->visibility = ml_viewer_visibility(viewer, object, candidate->pin);
}

static uint8_t crossing_of(const ml_candidate *candidate) {
    return (uint8_t)(candidate->nearby | candidate->crosses << 1);
}

/* Forgets where every candidate lies, before a search of all that is in the camera's blocks. */
static void unplace_all(ml_viewer *viewer) {
    const ml_candidate_list *list = &viewer->candidates;
    viewer->scratch->crossings.size = 0;
    uint8_t *crossings = ml_buffer_extend(&viewer->scratch->crossings, list->count);
    for (uint32_t i = 0, count = list->count; i < count; i++) {
        crossings[i] = crossing_of(&list->items[i]);
        unplace(viewer, &list->items[i]);
        mark(viewer, i);
    }
    viewer->ranking.floor = viewer->ranking.let_go = 0;
}

/* Makes due the reviews of those for which a search has found something else than the last. */
static void review_crossings(ml_viewer *viewer) {
    const ml_candidate_list *list = &viewer->candidates;
    const uint8_t *before = viewer->scratch->crossings.data;
    ml_short_time now = ml_viewer_after(viewer, 0);
    for (size_t i = 0, count = viewer->scratch->crossings.size; i < count; i++) {
        const ml_candidate *candidate = &list->items[i];
        bool ends_first = candidate->crosses & ((int16_t)(candidate->until - list->reviews[i]) < 0);
        ml_short_time review = ends_first ? candidate->until : list->reviews[i];
        list->reviews[i] = crossing_of(candidate) == before[i] ? review : now;
    }
}

/* Makes due the reviews of the touched, and of those that a shift may have put in another ring. */
static void hasten_reviews(ml_viewer *viewer) {
    const ml_numbers *touched = &viewer->scratch->touched;
    ml_short_time *reviews = viewer->candidates.reviews, now = ml_viewer_after(viewer, 0);
    float units = viewer->area.shift / (viewer->area.least_speed * ML_COARSE_MS);
    ml_short_time sooner = (ml_short_time)(units + 1);
    for (uint32_t i = 0, count = viewer->candidates.count; i < count; i++) reviews[i] -= sooner;
    for (size_t i = 0; i < touched->count; i++) reviews[touched->items[i]] = now;
}

/* Whether the camera has only shifted in a pan, by so little that much of its view is the same. */
static bool is_in_pan(const ml_viewer *viewer) {
    return viewer->panning && viewer->area.least_speed > 0 &&
           viewer->area.shift < viewer->camera.reach;
}

/* In a pan, lines wait for the next search, which comes before their interval is over. */
static bool area_serves(const ml_viewer *viewer, bool urgent) {
    const ml_view_area *area = &viewer->area;
    if (!viewer->panning && !area->least_speed) return !viewer->moved;
    int64_t age_ms = viewer->scene->clock_ms - area->searched_ms;
    return !urgent && is_in_pan(viewer) && age_ms + ML_SLACK_MS < viewer->scene->policy.lines_ms &&
           ml_quad_holds(&area->quad, viewer->camera.corners, viewer->camera.margin);
}

static void choose_area(ml_viewer *viewer) {
    const ml_camera *camera = &viewer->camera;
    ml_view_area *area = &viewer->area;
    area->searched_ms = viewer->scene->clock_ms;
    area->quad = ml_quad_grow(&camera->quad, camera->margin);
    if (!is_in_pan(viewer)) return;
    ml_vec2 move = {camera->asked.focus.x - area->focus.x, camera->asked.focus.y - area->focus.y};
    float moves = (float)viewer->scene->policy.lines_ms /
                      (float)ML_MAX(area->searched_ms - area->moved_ms, 1) -
                  1;
    moves = fminf(moves, camera->reach / 2 / (hypotf(move.x, move.y) + 1e-9f));
    if (moves < 1) return;
    ml_quad loose = ml_quad_grow(&area->quad, camera->reach * WAVER);
    area->quad = ml_quad_sweep(&loose, (ml_vec2){move.x * moves, move.y * moves});
}

static ml_judgement follow_camera(ml_viewer *viewer, bool searched, bool relations_dirty) {
    ml_view_area *area = &viewer->area;
    ml_judgement which = ML_JUDGE_TOUCHED;
    if (relations_dirty || (searched && !is_in_pan(viewer))) {
        area->least_speed = viewer->panning ? viewer->camera.reach / REACH_MS : 0;
        which = ML_JUDGE_ALL;
    } else if (searched || viewer->moved) {
        if (searched) review_crossings(viewer);
        hasten_reviews(viewer);
        which = ML_JUDGE_DUE;
    }
    if (viewer->moved) area->moved_ms = viewer->scene->clock_ms;
    area->focus = viewer->camera.asked.focus;
    area->shift = 0;
    return which;
}

ml_judgement ml_viewer_gather(ml_viewer *viewer, bool urgent) {
    const ml_scene *scene = viewer->scene;
    const ml_candidate_list *list = &viewer->candidates;
    const ml_numbers *touched = &viewer->scratch->touched;
    viewer->scratch->touched.count = 0;
    bool afresh = !area_serves(viewer, urgent);
    if (viewer->seen == scene->version && !viewer->moved && !afresh) return ML_JUDGE_TOUCHED;
    ml_viewer_read_relations(viewer);
    bool relations_dirty = viewer->relations_dirty || !viewer->seen;
    afresh |= relations_dirty && viewer->ranking.let_go;
    if (afresh) choose_area(viewer);
    search(viewer, afresh ? 0 : viewer->seen);
    find_changed(viewer);
    for (size_t i = 0; i < touched->count; i++) note_change(viewer, touched->items[i]);

    if (afresh) unplace_all(viewer);
    if (relations_dirty) {
        for (uint32_t i = 0; i < list->count; i++) mark(viewer, i);
        pin_all(viewer);
    } else if (scene->links_versions[viewer->slot] > viewer->seen) {
        pin_linked(viewer, viewer->seen);
    }
    take_hits(viewer);
    for (uint32_t i = 0; i < (relations_dirty ? list->count : touched->count); i++)
        classify(viewer, relations_dirty ? i : touched->items[i]);
    ml_judgement which = follow_camera(viewer, afresh, relations_dirty);
    viewer->seen = scene->version;
    viewer->moved = viewer->relations_dirty = false;
    return which;
}
