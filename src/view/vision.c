#include <math.h>

#include "view/scratch.h"

enum { MAX_CLIP_STEPS = 128, SHORT_LIST = 32 };

static bool is_current(const ml_vision *vision, const ml_vision_source *source) {
    return vision->coverage.items[source->slot].listing == source->listing;
}

static void list_source(ml_vision *vision, ml_idmap *places, uint64_t key,
                        ml_vision_source source) {
    uint64_t *number = ml_idmap_put(places, key);
    if (!*number && vision->free_lists.count) {
        *number = vision->free_lists.items[--vision->free_lists.count];
    } else if (!*number) {
        ML_PUSH(vision->lists, (ml_vision_list){0});
        *number = vision->lists.count;
    }
    ML_PUSH(vision->lists.items[*number - 1].sources, source);
}

/* Finding the source would take a walk of the list, so stale ones are dropped many at a time. */
static void count_stale(ml_vision *vision, ml_idmap *places, uint64_t key) {
    uint32_t number = (uint32_t)*ml_idmap_find(places, key);
    ml_vision_list *list = &vision->lists.items[number - 1];
    if (++list->stale * 2 < list->sources.count) return;
    size_t kept = 0;
    for (size_t i = 0; i < list->sources.count; i++)
        if (is_current(vision, &list->sources.items[i]))
            list->sources.items[kept++] = list->sources.items[i];
    list->sources.count = kept;
    list->stale = 0;
    if (kept) return;
    ml_idmap_remove(places, key);
    ML_PUSH(vision->free_lists, number);
}

static uint64_t place_key(const ml_scene_space *space, ml_id side, int32_t x, int32_t y) {
    return side << 16 | (uint64_t)(y * space->blocks.lattice.columns + x);
}

static void relist(ml_vision *vision, ml_scene_space *space, ml_vision_source source,
                   ml_vision_coverage covered) {
    ml_vision_coverage old = vision->coverage.items[source.slot];
    source.listing = covered.listing = old.listing + 1;
    vision->coverage.items[source.slot] = covered;
    for (int32_t y = old.cells.y0; old.side && y <= old.cells.y1; y++)
        for (int32_t x = old.cells.x0; x <= old.cells.x1; x++)
            count_stale(vision, &space->vision, place_key(space, old.side, x, y));
    for (int32_t y = covered.cells.y0; covered.side && y <= covered.cells.y1; y++)
        for (int32_t x = covered.cells.x0; x <= covered.cells.x1; x++)
            list_source(vision, &space->vision, place_key(space, covered.side, x, y), source);
}

void ml_vision_update(ml_scene *scene, uint32_t slot) {
    if (!scene->policy.fog) return;
    const ml_object *object = &scene->objects.items[slot];
    ml_scene_space *space = object->instance ? object->instance : &scene->main;
    ml_vision_coverage covered = {0};
    ml_vision_source source = {slot, .radius = scene->policy.kinds[object->kind].vision};
    if (object->on_map && !object->removed && source.radius > 0) {
        ml_layout layout = space->geometry.layout;
        bool diamonds = layout.stagger != ML_STAGGER_NONE && layout.shape != ML_SHAPE_HEX;
        float reach = diamonds ? 2 * source.radius : source.radius;
        ml_vec2 at = object->at;
        ml_box box = {at.x - reach, at.y - reach, at.x + reach, at.y + reach};
        covered.side = object->team ? object->team : object->owner;
        covered.cells = ml_lattice_cover(&space->blocks.lattice, box);
    }
    while (scene->vision.coverage.count <= slot)
        ML_PUSH(scene->vision.coverage, (ml_vision_coverage){0});
    const ml_vision_coverage *listed = &scene->vision.coverage.items[slot];
    if (covered.side != listed->side ||
        memcmp(&covered.cells, &listed->cells, sizeof covered.cells) != 0)
        relist(&scene->vision, space, source, covered);
}

void ml_vision_rebuild(ml_scene *scene) {
    ml_vision_free(&scene->vision);
    ml_idmap_free(&scene->main.vision);
    for (uint32_t slot = 1; slot < scene->objects.count; slot++)
        if (scene->objects.items[slot].instance)
            ml_idmap_free(&scene->objects.items[slot].instance->vision);
    for (uint32_t slot = 1; slot < scene->objects.count; slot++)
        if (scene->objects.items[slot].id) ml_vision_update(scene, slot);
}

void ml_vision_free(ml_vision *vision) {
    for (size_t i = 0; i < vision->lists.count; i++) free(vision->lists.items[i].sources.items);
    free(vision->lists.items);
    free(vision->free_lists.items);
    free(vision->coverage.items);
    *vision = (ml_vision){0};
}

static bool covers(const ml_scene_space *space, ml_circle circle, ml_vec2 at) {
    return ml_distance(space->geometry, (ml_position){circle.at.x, circle.at.y},
                       (ml_position){at.x, at.y}) <= circle.radius;
}

/* Adds one circle for all the sources that share a position, and returns their range. */
static uint64_t merge_circles(ml_view_scratch *scratch, const ml_vision_list *list) {
    const ml_scene *scene = scratch->scene;
    ml_idmap by_position = {0}; /* to an index into the circles, plus 1 */
    uint64_t first = scratch->circles.count;
    for (size_t i = 0; i < list->sources.count; i++) {
        const ml_vision_source *source = &list->sources.items[i];
        if (!is_current(&scene->vision, source)) continue;
        uint64_t bits;
        memcpy(&bits, &scene->objects.items[source->slot].at, sizeof bits);
        uint64_t *number = ml_idmap_put(&by_position, ~bits); /* only NaNs would make the key 0 */
        if (!*number) {
            ML_PUSH(scratch->circles, (ml_circle){scene->objects.items[source->slot].at, 0});
            *number = scratch->circles.count;
        }
        ml_circle *circle = &scratch->circles.items[*number - 1];
        circle->radius = ML_MAX(circle->radius, source->radius);
    }
    ml_idmap_free(&by_position);
    return first << 32 | scratch->circles.count;
}

/* A long list is merged, once in a step, if its first sources do not see the point. */
bool ml_vision_sees(ml_view_scratch *scratch, const ml_scene_space *space, ml_id side, ml_vec2 at) {
    const ml_scene *scene = scratch->scene;
    ml_cell_range cell = ml_lattice_cover(&space->blocks.lattice, ml_box_at(at));
    uint64_t key = place_key(space, side, cell.x0, cell.y0);
    const uint64_t *number = side ? ml_idmap_find(&space->vision, key) : NULL;
    if (!number) return false;
    const ml_vision_list *list = &scene->vision.lists.items[*number - 1];
    bool is_long = list->sources.count > SHORT_LIST;
    uint64_t *range = is_long ? ml_idmap_put(&scratch->circle_ranges, *number) : NULL;
    if (!is_long || !*range) {
        for (size_t i = 0; i < ML_MIN(list->sources.count, SHORT_LIST); i++) {
            const ml_vision_source *source = &list->sources.items[i];
            if (covers(space, (ml_circle){scene->objects.items[source->slot].at, source->radius},
                       at) &&
                is_current(&scene->vision, source))
                return true;
        }
        if (!is_long) return false;
        *range = merge_circles(scratch, list);
    }
    for (size_t i = *range >> 32; i < (uint32_t)*range; i++)
        if (covers(space, scratch->circles.items[i], at)) return true;
    return false;
}

/* When the march is next on a whole tile, or has gone one unit more, within its segment. */
static ml_time next_stop(ml_layout layout, const ml_plan *plan, ml_time time) {
    if (plan->flags & ML_PLAN_TILED) return ml_plan_step(plan, layout, time + 1).due;
    const ml_waypoint *from = &plan->points[ml_plan_segment(plan, time)], *to = from + 1;
    double length = fmax(hypotf(to->x - from->x, to->y - from->y), 1);
    ml_time stride = (ml_time)ceil((to->after_ms - from->after_ms) / length);
    return ML_MIN(time + ML_MAX(stride, 1), plan->start + to->after_ms);
}

static ml_waypoint point_at(ml_layout layout, const ml_plan *plan, ml_time time) {
    ml_position at = ml_plan_position(plan, layout, time);
    return (ml_waypoint){(float)at.x, (float)at.y, (uint32_t)(time - plan->start)};
}

ml_wire_plan ml_vision_clip(ml_view_scratch *scratch, const ml_scene_space *space, ml_id side,
                            const ml_plan *plan, ml_time from) {
    ml_layout layout = space->geometry.layout;
    ml_time arrival = ml_plan_arrival(plan);
    ml_time time = ML_MIN(ML_MAX(from, plan->start), arrival);
    ml_step step = ml_plan_step(plan, layout, time);
    time = time - step.left < step.due - time ? ML_MAX(step.left, plan->start) : step.due;

    scratch->clipped.count = 0;
    ML_PUSH(scratch->clipped, point_at(layout, plan, time));
    bool corner = true; /* whether the last point must stay */
    for (int steps = 0; time < arrival && steps < MAX_CLIP_STEPS; steps++) {
        ml_time next = next_stop(layout, plan, time);
        ml_waypoint point = point_at(layout, plan, next);
        if (!ml_vision_sees(scratch, space, side, (ml_vec2){point.x, point.y})) break;
        scratch->clipped.count -= !corner;
        ML_PUSH(scratch->clipped, point);
        corner = plan->points[ml_plan_segment(plan, next)].after_ms == point.after_ms;
        time = next;
    }
    return (ml_wire_plan){plan->start, scratch->clipped.items, (uint32_t)scratch->clipped.count,
                          .partial = time < arrival};
}
