/* Keeps a viewer's candidates. They change only when the camera moves, an object gets a new place
 * or plan, or the player's links change. So most updates look only at what is new. */
#include "view/viewer_state.h"

static void mark(const ml_viewer *viewer, uint32_t index) {
    uint32_t slot = viewer->candidates.items[index].gone ? 0 : viewer->candidates.slots[index];
    viewer->scratch->marks.items[slot] = index;
}

static ml_candidate *add_candidate(ml_viewer *viewer, uint32_t slot) {
    uint32_t index = ml_candidates_add(&viewer->candidates, slot);
    viewer->candidates.items[index].until = ml_viewer_after(viewer, 0);
    viewer->candidates.reviews[index] = ml_viewer_after(viewer, 0);
    viewer->scratch->marks.items[slot] = index;
    __builtin_prefetch(&viewer->scene->objects.items[slot]);
    ML_PUSH(viewer->scratch->touched, index);
    return &viewer->candidates.items[index];
}

/* The slot's candidate, if it has been marked. */
static inline ml_candidate *find_candidate(const ml_viewer *viewer, uint32_t slot) {
    const ml_candidate_list *list = &viewer->candidates;
    uint32_t index = viewer->scratch->marks.items[slot];
    bool found = index < list->count && list->slots[index] == slot && !list->items[index].gone;
    return found ? &list->items[index] : NULL;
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

/* Lists the indexes of the slots that have a flag for one of the periods. Nearly none does, so they
 * are passed over eight at a time. */
static uint32_t find_recent(const uint8_t *flags, uint8_t periods, const uint32_t *slots,
                            uint32_t count, uint32_t *indexes) {
    uint32_t found = 0, first = 0;
    for (; first + 8 <= count; first += 8) {
        const uint32_t *eight = slots + first;
        uint8_t any = 0;
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) any |= flags[eight[i]];
        if (!(any & periods)) continue;
        for (uint32_t i = 0; i < 8; i++) {
            indexes[found] = first + i;
            found += (flags[eight[i]] & periods) != 0;
        }
    }
    for (; first < count; first++) {
        indexes[found] = first;
        found += (flags[slots[first]] & periods) != 0;
    }
    return found;
}

/* Lists as touched the candidates whose objects may have changed. */
static void find_changed(ml_viewer *viewer) {
    const ml_scene *scene = viewer->scene;
    const ml_candidate_list *list = &viewer->candidates;
    ml_numbers *touched = &viewer->scratch->touched;
    ML_RESERVE(*touched, list->count);
    uint8_t periods = ml_recent_periods(&scene->recent, viewer->seen);
    if (periods)
        touched->count =
            find_recent(scene->recent.flags, periods, list->slots, list->count, touched->items);
    for (uint32_t i = 0; !periods && i < list->count; i++)
        if (scene->versions[list->slots[i]] > viewer->seen) touched->items[touched->count++] = i;
    for (size_t i = 0; i < touched->count; i++) {
        uint32_t index = touched->items[i], slot = list->slots[index];
        ml_prefetch(&scene->objects.items[slot], sizeof(ml_object));
        __builtin_prefetch(&scene->versions[slot]);
        __builtin_prefetch(&scene->proxy_versions[slot]);
        __builtin_prefetch(&list->items[index]);
        __builtin_prefetch(&list->reviews[index]);
    }
}

/* Leaves touched those that have changed. */
static void note_changes(ml_viewer *viewer) {
    ml_numbers *touched = &viewer->scratch->touched;
    size_t kept = 0;
    for (size_t i = 0; i < touched->count; i++) {
        uint32_t index = touched->items[i];
        if (viewer->scene->versions[viewer->candidates.slots[index]] <= viewer->seen) continue;
        note_change(viewer, index);
        touched->items[kept++] = index;
    }
    touched->count = kept;
}

static inline void prefetch_hit(const ml_viewer *viewer, const ml_proxy_hit *hit) {
    ml_prefetch(&viewer->scene->proxy_versions[hit->slot], 1);
    ml_prefetch(&viewer->scratch->marks.items[hit->slot], 1);
}

static void search(ml_viewer *viewer, uint32_t since) {
    const ml_scene *scene = viewer->scene;
    ml_proxy_hits *hits = &viewer->scratch->hits;
    hits->count = 0;
    if (!viewer->camera.entities) return;
    ml_block_query query = {&viewer->area.quad, &viewer->camera.quad, since, scene->time};
    ml_blocks_search(&ml_scene_space_of(scene, viewer->instance)->blocks, &query, hits);
    for (size_t i = 0; i < ML_MIN(hits->count, ML_LOOK_AHEAD); i++) {
        __builtin_prefetch(&scene->objects.items[hits->items[i].slot]);
        prefetch_hit(viewer, &hits->items[i]);
    }
}

static void take_hits(ml_viewer *viewer) {
    const ml_proxy_hit *hits = viewer->scratch->hits.items;
    const uint32_t *current = viewer->scene->proxy_versions;
    ml_short_time now = ml_viewer_after(viewer, 0);
    uint32_t passed_over[16] = {0}; /* a march is hit once in each block */
    for (size_t i = 0, count = viewer->scratch->hits.count; i < count; i++) {
        if (i + ML_LOOK_AHEAD < count) prefetch_hit(viewer, &hits[i + ML_LOOK_AHEAD]);
        if (hits[i].version != current[hits[i].slot]) continue;
        ml_candidate *candidate = find_candidate(viewer, hits[i].slot);
        if (!candidate) {
            const ml_object *object = &viewer->scene->objects.items[hits[i].slot];
            uint32_t *lately = &passed_over[hits[i].slot % ML_COUNT(passed_over)];
            if (*lately == hits[i].slot) continue;
            if (viewer->ranking.floor && ml_viewer_passes_over(viewer, object)) {
                *lately = hits[i].slot;
                continue;
            }
            candidate = add_candidate(viewer, hits[i].slot);
        }
        int32_t inside = ML_MIN(hits[i].inside, ML_HORIZON);
        int32_t left = (int16_t)(candidate->until - now);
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
    if (!reason) return;
    ml_candidate *candidate = find_candidate(viewer, slot);
    (candidate ? candidate : add_candidate(viewer, slot))->pin = reason;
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
    if (object->plan && !candidate->crosses && !viewer->panning)
        ml_object_prefetch_plan(object, 10);
    if (candidate->pin) candidate->pin = reason_to_pin(viewer, object);
    candidate->visibility = ml_viewer_visibility(viewer, object, candidate->pin);
}

/* Forgets where every candidate lies, before a search of the whole area. */
static void unplace_all(ml_viewer *viewer) {
    for (uint32_t i = 0; i < viewer->candidates.count; i++) {
        unplace(viewer, &viewer->candidates.items[i]);
        mark(viewer, i);
    }
    viewer->ranking.floor = viewer->ranking.let_go = 0;
}

ml_judgement ml_viewer_gather(ml_viewer *viewer, bool urgent) {
    const ml_scene *scene = viewer->scene;
    const ml_candidate_list *list = &viewer->candidates;
    const ml_numbers *touched = &viewer->scratch->touched;
    viewer->scratch->touched.count = 0;
    bool afresh = !ml_viewer_area_serves(viewer, urgent);
    if (viewer->seen == scene->version && !viewer->moved && !afresh) return ML_JUDGE_TOUCHED;
    ml_viewer_read_relations(viewer);
    bool relations_dirty = viewer->relations_dirty || !viewer->seen;
    afresh |= relations_dirty && viewer->ranking.floor; /* some that it let go may now matter */
    if (afresh) ml_viewer_choose_area(viewer);
    search(viewer, afresh ? 0 : viewer->seen);
    find_changed(viewer);
    note_changes(viewer);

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
    ml_judgement which = ml_viewer_follow_camera(viewer, afresh, relations_dirty);
    viewer->seen = scene->version;
    viewer->moved = viewer->relations_dirty = false;
    return which;
}
