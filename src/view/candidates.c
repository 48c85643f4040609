/* Keeps a viewer's candidates. They change only when the camera moves, an object gets a new place
 * or plan, or the player's links change. So most updates look only at what is new. */
#include "view/viewer_state.h"

static const ml_segment_range NO_SEGMENTS = {UINT16_MAX, 0};

/* Views spend most of their time waiting for memory, so the waits are made to overlap. */
static void prefetch_object(const ml_scene *scene, uint32_t slot) {
    __builtin_prefetch(&scene->objects.items[slot]);
    __builtin_prefetch(&scene->positions[slot]);
}

static void touch(ml_viewer *viewer, uint32_t index) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    if (candidate->touched) return;
    candidate->touched = true;
    prefetch_object(viewer->scene, ml_viewer_slot(viewer, index));
    ML_PUSH(viewer->scratch->touched, index);
}

static void mark(ml_viewer *viewer, uint32_t index) {
    if (viewer->candidates.items[index].gone) return;
    ml_mark *slot_mark = &viewer->scratch->marks.items[ml_viewer_slot(viewer, index)];
    slot_mark->pass = viewer->scratch->pass;
    slot_mark->index = index;
}

/* The slot's candidate, which is new unless it has been marked in this pass. */
static inline ml_candidate *candidate_for(ml_viewer *viewer, uint32_t slot) {
    ml_mark *found = &viewer->scratch->marks.items[slot];
    if (found->pass != viewer->scratch->pass) {
        found->pass = viewer->scratch->pass;
        found->index = (uint32_t)viewer->candidates.count;
        ML_PUSH(viewer->candidates, (ml_candidate){.segments = NO_SEGMENTS});
        ML_PUSH(viewer->slots, slot);
        ML_PUSH(viewer->reviews, 0);
        touch(viewer, found->index);
    }
    return &viewer->candidates.items[found->index];
}

static void unplace(ml_candidate *candidate) {
    candidate->nearby = candidate->crosses = candidate->deferred = false;
    candidate->until = 0;
    candidate->segments = NO_SEGMENTS;
}

static void note_change(ml_viewer *viewer, uint32_t index) {
    ml_candidate *candidate = &viewer->candidates.items[index];
    const ml_object *object = &viewer->scene->objects.items[ml_viewer_slot(viewer, index)];
    if (object->id != candidate->id || object->removed) {
        if (!candidate->gone && candidate->visibility.relation != ML_RELATION_OWN)
            candidate->visibility.hidden |= !ml_viewer_saw_removal(viewer, candidate->id);
        candidate->gone = true;
        candidate->pin = ML_PIN_NONE;
    }
    if (candidate->gone || object->proxy_version > viewer->seen) unplace(candidate);
    candidate->touched = true;
    mark(viewer, index);
}

static void note_changes(ml_viewer *viewer) {
    const ml_scene *scene = viewer->scene;
    ml_view_scratch *scratch = viewer->scratch;
    const uint32_t *versions = scene->versions, *slots = viewer->slots.items;
    uint32_t seen = viewer->seen, count = (uint32_t)viewer->slots.count;
    ML_RESERVE(scratch->touched, count);
    uint32_t *touched = scratch->touched.items, found = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t slot = slots[i] & ~ML_PENDING;
        if (__builtin_expect(versions[slot] <= seen, 1)) continue;
        prefetch_object(scene, slot);
        __builtin_prefetch(&scratch->marks.items[slot], 1);
        __builtin_prefetch(&viewer->candidates.items[i]);
        touched[found++] = i;
    }
    scratch->touched.count = found;
    for (uint32_t i = 0; i < found; i++) note_change(viewer, touched[i]);
}

static void take_proxy(ml_viewer *viewer, const ml_moving_proxy *proxy) {
    const ml_camera *camera = &viewer->camera;
    ml_overlap overlap = ml_box_contains(camera->quad.inner, proxy->box)
                             ? ML_INSIDE
                             : ml_quad_overlap(&camera->quad, proxy->box);
    if (overlap == ML_OUTSIDE && ml_quad_overlap(&camera->padded, proxy->box) == ML_OUTSIDE) return;
    ml_candidate *candidate = candidate_for(viewer, proxy->slot);
    candidate->nearby = true;
    candidate->segments.first = ML_MIN(candidate->segments.first, proxy->segments.first);
    candidate->segments.last = ML_MAX(candidate->segments.last, proxy->segments.last);
    if (overlap != ML_INSIDE) return;
    candidate->crosses = true;
    candidate->until = ML_MAX(candidate->until, proxy->until);
}

static void take_static(ml_viewer *viewer, const ml_static_proxy *proxy) {
    const ml_camera *camera = &viewer->camera;
    ml_box box = ml_box_at(proxy->at);
    if (!ml_box_contains(camera->quad.inner, box) &&
        ml_quad_overlap(&camera->padded, box) == ML_OUTSIDE)
        return;
    ml_candidate *candidate = candidate_for(viewer, proxy->slot);
    candidate->nearby = true;
    candidate->until = ML_NEVER;
}

static void take_block(ml_viewer *viewer, const ml_block *block, uint32_t since) {
    ml_box box = viewer->camera.padded.box;
    const ml_moving_proxy *movers = block->movers.items;
    for (size_t i = block->movers.count; i-- && movers[i].version > since;)
        if (ml_box_overlaps(box, movers[i].box) && movers[i].until > viewer->scene->time)
            take_proxy(viewer, &movers[i]);
    if (block->statics_version <= since) return;
    const ml_static_proxy *statics = block->statics.items;
    for (size_t i = block->statics.count; i-- && statics[i].version > since;)
        if (ml_box_overlaps(box, ml_box_at(statics[i].at))) take_static(viewer, &statics[i]);
}

static void take_blocks(ml_viewer *viewer, uint32_t since) {
    const ml_blocks *index = &ml_scene_space_of(viewer->scene, viewer->instance)->blocks;
    if (!index->blocks) return;
    ml_cell_range cells = ml_lattice_cover(&index->lattice, viewer->camera.padded.box);
    ml_numbers *changed = &viewer->scratch->changed_blocks;
    changed->count = 0;
    for (int32_t y = cells.y0; y <= cells.y1; y++)
        for (int32_t x = cells.x0; x <= cells.x1; x++) {
            uint32_t cell = (uint32_t)(y * index->lattice.columns + x);
            if (index->versions[cell] <= since) continue;
            const ml_block *block = &index->blocks[cell];
            if (block->movers.count)
                __builtin_prefetch(&block->movers.items[block->movers.count - 1]);
            ML_PUSH(*changed, cell);
        }
    for (size_t i = 0; i < changed->count; i++)
        take_block(viewer, &index->blocks[changed->items[i]], since);
}

/* Reading plans is most of the cost of a pan, so those near the border wait until it ends. */
void ml_viewer_recheck(const ml_viewer *viewer, ml_candidate *candidate, uint32_t slot) {
    const ml_scene *scene = viewer->scene;
    const ml_camera *camera = &viewer->camera;
    candidate->deferred = candidate->moving && viewer->panning && !candidate->crosses;
    if (!candidate->moving || candidate->deferred) {
        candidate->until = ML_NEVER;
        return;
    }
    const ml_plan *plan = scene->objects.items[slot].plan;
    ml_time now = scene->time;
    candidate->until = ml_plan_crosses_until(plan, candidate->segments, &camera->quad, now);
    candidate->crosses = candidate->until > now;
    if (!candidate->crosses)
        candidate->until = ml_plan_crosses_until(plan, candidate->segments, &camera->padded, now);
    candidate->nearby = candidate->until > now;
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
    const ml_object *object = &viewer->scene->objects.items[ml_viewer_slot(viewer, index)];
    candidate->id = object->id;
    candidate->kind = object->kind;
    candidate->elsewhere = object->instance != viewer->instance;
    candidate->moving = object->plan && !candidate->elsewhere;
    candidate->top_speed = object->top_speed;
    candidate->on_map = object->on_map;
    if (candidate->pin) candidate->pin = reason_to_pin(viewer, object);
    candidate->visibility = ml_viewer_visibility(viewer, object, candidate->pin);
}

bool ml_viewer_gather(ml_viewer *viewer) {
    const ml_scene *scene = viewer->scene;
    ml_view_scratch *scratch = viewer->scratch;
    scratch->touched.count = 0;
    if (viewer->seen == scene->version && !viewer->moved) return false;
    if (!++scratch->pass) {
        memset(scratch->marks.items, 0, scratch->marks.count * sizeof(ml_mark));
        scratch->pass = 1;
    }
    ml_viewer_read_relations(viewer);
    note_changes(viewer);

    bool relations_dirty = viewer->relations_dirty || !viewer->seen, moved = viewer->moved;
    for (uint32_t i = 0; (moved || relations_dirty) && i < viewer->candidates.count; i++) {
        mark(viewer, i);
        if (moved) unplace(&viewer->candidates.items[i]);
        if (relations_dirty) touch(viewer, i);
    }
    if (relations_dirty)
        pin_all(viewer);
    else if (scene->links_versions[viewer->slot] > viewer->seen)
        pin_linked(viewer, viewer->seen);
    if (viewer->camera.entities) take_blocks(viewer, moved ? 0 : viewer->seen);
    for (size_t i = 0; i < scratch->touched.count; i++) classify(viewer, scratch->touched.items[i]);
    viewer->seen = scene->version;
    viewer->moved = viewer->relations_dirty = false;
    return moved || relations_dirty;
}
