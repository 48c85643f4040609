/* Keeps a viewer's candidates. They change only when the camera moves, an object gets a new place
 * or plan, or the player's links change. So most updates look only at what is new. */
#include "view/viewer_state.h"

/* The slot's mark, or the empty one where it belongs. */
static inline ml_mark *find_mark(const ml_view_scratch *scratch, uint32_t slot) {
    size_t mask = scratch->marks.count - 1, at = (size_t)(slot * ML_GOLDEN >> 32) & mask;
    while (scratch->marks.items[at].slot != slot && scratch->marks.items[at].slot)
        at = (at + 1) & mask;
    return &scratch->marks.items[at];
}

/* Leaves the table sparse, since a collision costs a mispredicted branch. */
static void clear_marks(ml_view_scratch *scratch, size_t expected) {
    size_t count = 32;
    while (count < 4 * expected) count *= 2;
    ML_RESERVE(scratch->marks, count);
    memset(scratch->marks.items, 0, count * sizeof(ml_mark));
    scratch->marks.count = count;
    scratch->marked = 0;
}

static void mark(ml_viewer *viewer, uint32_t index) {
    if (viewer->candidates.items[index].gone) return;
    uint32_t slot = viewer->candidates.slots[index];
    *find_mark(viewer->scratch, slot) = (ml_mark){slot, index};
    viewer->scratch->marked++;
}

static void mark_all(ml_viewer *viewer) {
    clear_marks(viewer->scratch, viewer->candidates.count);
    for (uint32_t i = 0; i < viewer->candidates.count; i++) mark(viewer, i);
}

static uint32_t add_candidate(ml_viewer *viewer, uint32_t slot) {
    ml_view_scratch *scratch = viewer->scratch;
    uint32_t index = ml_candidates_add(&viewer->candidates, slot);
    viewer->candidates.items[index].until = ml_viewer_after(viewer, 0);
    ML_PUSH(scratch->touched, index);
    if (2 * scratch->marked < scratch->marks.count)
        mark(viewer, index);
    else
        mark_all(viewer);
    return index;
}

/* The slot's candidate, which is new unless it has been marked. */
static inline ml_candidate *candidate_for(ml_viewer *viewer, uint32_t slot) {
    const ml_mark *found = find_mark(viewer->scratch, slot);
    uint32_t index = found->slot ? found->index : add_candidate(viewer, slot);
    return &viewer->candidates.items[index];
}

static void unplace(const ml_viewer *viewer, ml_candidate *candidate) {
    candidate->nearby = candidate->crosses = false;
    candidate->until = ml_viewer_after(viewer, 0);
}

static void note_change(ml_viewer *viewer, uint32_t index) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    const ml_object *object = ml_viewer_object(viewer, index);
    if (object->id != candidate->id || object->removed) {
        if (!candidate->gone && candidate->visibility.relation != ML_RELATION_OWN)
            candidate->visibility.hidden |= !ml_viewer_saw_removal(viewer, candidate->id);
        candidate->gone = true;
        candidate->pin = ML_PIN_NONE;
    }
    if (candidate->gone || object->proxy_version > viewer->seen) unplace(viewer, candidate);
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
        if (__builtin_expect(versions[slots[i]] <= seen, 1)) continue;
        ml_prefetch(&scene->objects.items[slots[i]], sizeof(ml_object));
        __builtin_prefetch(&viewer->candidates.items[i]);
        __builtin_prefetch(&viewer->candidates.reviews[i]);
        touched[found++] = i;
    }
    scratch->touched.count = found;
}

static void search(ml_viewer *viewer, uint32_t since) {
    const ml_scene *scene = viewer->scene;
    ml_hits *hits = &viewer->scratch->hits;
    hits->count = 0;
    if (!viewer->camera.entities) return;
    ml_block_query query = {&viewer->camera.quad, viewer->camera.margin, since, scene->time};
    ml_blocks_search(&ml_scene_space_of(scene, viewer->instance)->blocks, &query, hits);
    for (size_t i = 0; i < hits->count; i++)
        __builtin_prefetch(&scene->objects.items[hits->items[i].slot]);
}

static void take_hits(ml_viewer *viewer) {
    const ml_hits *hits = &viewer->scratch->hits;
    const ml_object *objects = viewer->scene->objects.items;
    for (const ml_hit *hit = hits->items; hit != hits->items + hits->count; hit++) {
        if (hit->version != objects[hit->slot].proxy_version) continue;
        ml_candidate *candidate = candidate_for(viewer, hit->slot);
        candidate->nearby = true;
        candidate->crosses |= hit->inside > 0;
        candidate->until = ml_viewer_after(
            viewer, ML_MAX(ml_viewer_time_left(viewer, candidate->until), hit->inside));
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
    if (candidate->pin) candidate->pin = reason_to_pin(viewer, object);
    candidate->visibility = ml_viewer_visibility(viewer, object, candidate->pin);
}

bool ml_viewer_gather(ml_viewer *viewer) {
    const ml_scene *scene = viewer->scene;
    ml_view_scratch *scratch = viewer->scratch;
    ml_candidate_list *list = &viewer->candidates;
    const ml_numbers *touched = &scratch->touched;
    scratch->touched.count = 0;
    if (viewer->seen == scene->version && !viewer->moved) return false;
    ml_viewer_read_relations(viewer);
    bool relations_dirty = viewer->relations_dirty || !viewer->seen;
    bool afresh = viewer->moved || (relations_dirty && viewer->ranking.let_go);
    bool linked = scene->links_versions[viewer->slot] > viewer->seen;
    search(viewer, afresh ? 0 : viewer->seen);
    find_changed(viewer);
    for (size_t i = 0; i < touched->count; i++) note_change(viewer, touched->items[i]);

    if (afresh) {
        for (uint32_t i = 0; i < list->count; i++) unplace(viewer, &list->items[i]);
        viewer->ranking.floor = viewer->ranking.let_go = 0;
        viewer->ranking.searched_ms = scene->clock_ms;
    }
    if (afresh || relations_dirty) {
        mark_all(viewer);
    } else if (linked || scratch->hits.count) {
        clear_marks(scratch, touched->count + scratch->hits.count);
        for (size_t i = 0; i < touched->count; i++) mark(viewer, touched->items[i]);
    }
    if (relations_dirty)
        pin_all(viewer);
    else if (linked)
        pin_linked(viewer, viewer->seen);
    take_hits(viewer);
    for (uint32_t i = 0; i < (relations_dirty ? list->count : touched->count); i++)
        classify(viewer, relations_dirty ? i : touched->items[i]);
    viewer->seen = scene->version;
    viewer->moved = viewer->relations_dirty = false;
    return afresh || relations_dirty;
}
