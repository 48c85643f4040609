#include <math.h>

#include "view/scene_state.h"

enum { MAX_CLIP_STEPS = 128 };

static void list_seer(ml_vision *vision, uint64_t key, ml_seer seer) {
    uint64_t *number = ml_idmap_put(&vision->places, key);
    if (!*number && vision->free_lists.count) {
        *number = vision->free_lists.items[--vision->free_lists.count];
    } else if (!*number) {
        ML_PUSH(vision->lists, (ml_seers){0});
        *number = vision->lists.count;
    }
    ML_PUSH(vision->lists.items[*number - 1], seer);
}

static void unlist_seer(ml_vision *vision, uint64_t key, ml_seer seer) {
    uint32_t number = (uint32_t)*ml_idmap_find(&vision->places, key);
    ml_seers *list = &vision->lists.items[number - 1];
    ml_seer *found = list->items;
    while (found->slot != seer.slot) found++;
    *found = list->items[--list->count];
    if (list->count) return;
    ml_idmap_remove(&vision->places, key);
    ML_PUSH(vision->free_lists, number);
}

static void each_block(ml_scene *scene, ml_sight sight, ml_seer seer,
                       void (*visit)(ml_vision *, uint64_t, ml_seer)) {
    for (int32_t y = sight.cells.y0; sight.side && y <= sight.cells.y1; y++)
        for (int32_t x = sight.cells.x0; x <= sight.cells.x1; x++)
            visit(&scene->vision,
                  sight.side << 16 | (uint64_t)(y * scene->blocks.lattice.columns + x), seer);
}

void ml_vision_update(ml_scene *scene, uint32_t slot) {
    if (!scene->policy.fog) return;
    const ml_object *object = &scene->objects.items[slot];
    ml_sight sight = {0};
    ml_seer seer = {slot, scene->policy.kinds[object->kind].vision};
    if (object->on_map && !object->removed && seer.radius > 0) {
        ml_layout layout = scene->world->layout;
        bool diamonds = layout.stagger != ML_STAGGER_NONE && layout.shape != ML_SHAPE_HEX;
        float reach = diamonds ? 2 * seer.radius : seer.radius;
        ml_spot at = scene->spots[slot];
        ml_box box = {at.x - reach, at.y - reach, at.x + reach, at.y + reach};
        sight.side = object->team ? object->team : object->owner;
        sight.cells = ml_lattice_cover(&scene->blocks.lattice, box);
    }
    while (scene->vision.sights.count <= slot) ML_PUSH(scene->vision.sights, (ml_sight){0});
    ml_sight *listed = &scene->vision.sights.items[slot];
    if (!memcmp(&sight, listed, sizeof sight)) return;
    each_block(scene, *listed, seer, unlist_seer);
    each_block(scene, sight, seer, list_seer);
    *listed = sight;
}

void ml_vision_rebuild(ml_scene *scene) {
    ml_vision_free(&scene->vision);
    for (uint32_t slot = 1; slot < scene->objects.count; slot++)
        if (scene->objects.items[slot].id) ml_vision_update(scene, slot);
}

void ml_vision_free(ml_vision *vision) {
    for (size_t i = 0; i < vision->lists.count; i++) free(vision->lists.items[i].items);
    free(vision->lists.items);
    free(vision->free_lists.items);
    free(vision->sights.items);
    ml_idmap_free(&vision->places);
    *vision = (ml_vision){0};
}

bool ml_vision_sees(const ml_scene *scene, ml_id side, ml_spot at) {
    uint64_t key = side << 16 | ml_lattice_cell(&scene->blocks.lattice, at);
    const uint64_t *number = side ? ml_idmap_find(&scene->vision.places, key) : NULL;
    if (!number) return false;
    const ml_seers *list = &scene->vision.lists.items[*number - 1];
    for (size_t i = 0; i < list->count; i++) {
        ml_spot eye = scene->spots[list->items[i].slot];
        if (ml_world_distance(scene->world, (ml_position){eye.x, eye.y},
                              (ml_position){at.x, at.y}) <= list->items[i].radius)
            return true;
    }
    return false;
}

/* When the march is next on a whole tile, or has gone one unit more, within its segment. */
static ml_time next_stop(const ml_scene *scene, const ml_plan *plan, ml_time time) {
    if (plan->flags & ML_PLAN_TILED) return ml_plan_step(plan, scene->world->layout, time + 1).due;
    const ml_waypoint *from = &plan->points[ml_plan_segment(plan, time)], *to = from + 1;
    double length = fmax(hypotf(to->x - from->x, to->y - from->y), 1);
    ml_time stride = (ml_time)ceil((to->after_ms - from->after_ms) / length);
    return ML_MIN(time + ML_MAX(stride, 1), plan->start + to->after_ms);
}

static ml_waypoint point_at(const ml_scene *scene, const ml_plan *plan, ml_time time) {
    ml_position at = ml_plan_position(plan, scene->world->layout, time);
    return (ml_waypoint){(float)at.x, (float)at.y, (uint32_t)(time - plan->start)};
}

ml_wire_plan ml_vision_clip(ml_scene *scene, ml_id side, const ml_plan *plan) {
    ml_time arrival = ml_plan_arrival(plan);
    ml_time time = ML_MIN(ML_MAX(scene->time, plan->start), arrival);
    ml_step step = ml_plan_step(plan, scene->world->layout, time);
    time = time - step.left < step.due - time ? ML_MAX(step.left, plan->start) : step.due;

    ml_waypoints *points = &scene->clipped;
    points->count = 0;
    ML_PUSH(*points, point_at(scene, plan, time));
    bool corner = true; /* whether the last point must stay */
    for (int steps = 0; time < arrival && steps < MAX_CLIP_STEPS; steps++) {
        ml_time next = next_stop(scene, plan, time);
        ml_waypoint point = point_at(scene, plan, next);
        if (!ml_vision_sees(scene, side, (ml_spot){point.x, point.y})) break;
        points->count -= !corner;
        ML_PUSH(*points, point);
        corner = plan->points[ml_plan_segment(plan, next)].after_ms == point.after_ms;
        time = next;
    }
    return (ml_wire_plan){plan->start, points->items, (uint32_t)points->count,
                          .partial = time < arrival};
}
