#include "view/scene_state.h"
#include "view/segment.h"

enum { LONGEST_STRIDE_MS = 100 };
enum { LOOK_AHEAD = 6 }; /* marches that are fetched from memory while one is moved */

static const ml_client_route UNCORRECTED = {0};

static ml_blocks *blocks_of(ml_scene *scene, const ml_object *object) {
    return object->instance ? &object->instance->blocks : &scene->main.blocks;
}

/* Off tiles a position changes all the time, and is worked out this often. */
static ml_time stride_ms(const ml_scene *scene) {
    return ML_MIN(scene->policy.tick_ms, LONGEST_STRIDE_MS);
}

static void set_due(ml_scene *scene, uint32_t slot, ml_time due) {
    scene->objects.items[slot].moves = ml_coarse(due);
    ml_due_times_set(&scene->motion.due, slot, due);
}

/* When a march that has taken so many of a segment's steps comes to be nearer the next tile. */
static ml_time halfway(const ml_segment *line, int64_t taken, int64_t steps) {
    ml_time began = (line->span * taken + steps - 1) / steps;
    ml_time ends = (line->span * (taken + 1) + steps - 1) / steps;
    return line->left + began + (ends - began + 1) / 2;
}

/* Gives ml_plan_position of a tiled segment that is under way, and when that will change. */
static ml_time locate_tile(const ml_segment *line, ml_layout layout, ml_time now, ml_vec2 *at) {
    ml_tile from = {(int32_t)line->from.x, (int32_t)line->from.y};
    ml_tile to = {(int32_t)line->to.x, (int32_t)line->to.y};
    int64_t steps = ml_layout_distance(layout, from, to);
    if (!steps) return line->left + line->span;
    int64_t taken = (now - line->left) * steps / line->span;
    ml_time due = halfway(line, taken, steps);
    if (now >= due && now > line->left)
        due = ++taken < steps ? halfway(line, taken, steps) : line->left + line->span;
    ml_tile tile = ml_layout_line_tile(layout, from, to, (int32_t)taken);
    *at = (ml_vec2){(float)tile.x, (float)tile.y};
    return due;
}

static void locate(ml_scene *scene, uint32_t slot) {
    ml_object *object = &scene->objects.items[slot];
    const ml_plan *plan = object->plan;
    ml_layout layout = ml_scene_space_of(scene, object->instance)->geometry.layout;
    ml_time now = scene->time, due;
    uint32_t segment = ml_object_segment(object, now);
    ml_segment line = ml_segment_of(plan, segment);
    object->segment = (uint16_t)ML_MIN(segment, UINT16_MAX);
    object->at = line.from;
    if (now < line.left) {
        due = line.left;
    } else if (line.last) {
        due = ML_NEVER;
    } else if (plan->flags & ML_PLAN_TILED) {
        due = locate_tile(&line, layout, now, &object->at);
    } else {
        ml_position at = ml_plan_position(plan, layout, now);
        object->at = (ml_vec2){(float)at.x, (float)at.y};
        due = now + stride_ms(scene);
    }
    set_due(scene, slot, due);
}

ml_time ml_motion_time(const ml_scene *scene, uint32_t slot) {
    if (scene->objects.items[slot].plan->flags & ML_PLAN_TILED) return scene->time;
    return ML_MIN(scene->motion.due.levels[0].items[slot] - stride_ms(scene), scene->time);
}

static float top_speed(const ml_object *object) {
    const ml_plan *plan = object->plan;
    float top_squared = 0;
    for (uint32_t i = object->segment; i + 1 < plan->count; i++) {
        ml_segment line = ml_segment_of(plan, i);
        float span = line.span ? (float)line.span : 1e-3f;
        float dx = (line.to.x - line.from.x) / span, dy = (line.to.y - line.from.y) / span;
        top_squared = ML_MAX(top_squared, dx * dx + dy * dy);
    }
    return sqrtf(top_squared);
}

const ml_client_route *ml_motion_route(const ml_scene *scene, uint32_t slot) {
    if (!scene->objects.items[slot].corrected) return &UNCORRECTED;
    return ml_idmap_pointer(&scene->motion.routes, slot);
}

/* Takes NULL. */
static void find_repeats(ml_scene_motion *motion, uint32_t slot, const ml_plan *plan) {
    while (motion->repeats.count <= slot) ML_PUSH(motion->repeats, NULL);
    ml_wire_repeat **repeats = &motion->repeats.items[slot];
    free(*repeats);
    *repeats = plan ? ml_realloc(NULL, plan->count, sizeof **repeats) : NULL;
    if (*repeats) ml_wire_find_repeats(plan->points, plan->count, *repeats);
}

/* True if clients can keep the plan that they hold, with a correction. */
static bool change_route(ml_scene *scene, uint32_t slot, const ml_plan *plan) {
    ml_object *object = &scene->objects.items[slot];
    ml_idmap *routes = &scene->motion.routes;
    ml_client_route route = *ml_motion_route(scene, slot);
    if (object->corrected) {
        free(ml_idmap_pointer(routes, slot));
        ml_idmap_remove(routes, slot);
    }
    object->corrected = ml_client_route_change(&route, object->plan, plan);
    if (object->corrected) ml_idmap_set(routes, slot, (uintptr_t)ml_copy(&route, sizeof route));
    if (!object->corrected) find_repeats(&scene->motion, slot, plan);
    object->plan = plan;
    object->segment = 0;
    return object->corrected;
}

static void unlist(ml_scene *scene, uint32_t slot) {
    const ml_object *object = &scene->objects.items[slot];
    scene->proxy_versions[slot] = scene->version;
    if (object->on_map)
        ml_blocks_sweep(blocks_of(scene, object), scene->proxy_versions, scene->time);
}

static void list(ml_scene *scene, uint32_t slot) {
    const ml_object *object = &scene->objects.items[slot];
    if (object->on_map)
        ml_blocks_add(blocks_of(scene, object), scene->proxy_versions, slot, object, scene->time);
}

void ml_motion_relist(ml_scene *scene, uint32_t slot) {
    if (scene->proxy_versions[slot] == scene->version) return;
    unlist(scene, slot);
    list(scene, slot);
}

void ml_motion_stop(ml_scene *scene, uint32_t slot) {
    unlist(scene, slot);
    change_route(scene, slot, NULL);
    set_due(scene, slot, ML_NEVER);
}

bool ml_motion_place(ml_scene *scene, uint32_t slot, ml_record record) {
    ml_object *object = &scene->objects.items[slot];
    const ml_plan *plan = ml_to_plan(ml_record_get(record, ML_FIELD_PLAN));
    ml_position at = {0};
    bool on_map = plan || ml_record_position(scene->world, record, scene->time, &at);
    ml_vec2 position = {(float)fmax(-1e9, fmin(at.x, 1e9)), (float)fmax(-1e9, fmin(at.y, 1e9))};
    bool same_position = position.x == object->at.x && position.y == object->at.y;
    if (plan == object->plan && on_map == object->on_map && (plan || !on_map || same_position))
        return false;

    unlist(scene, slot);
    bool corrected = change_route(scene, slot, plan);
    *(corrected ? &object->fix_version : &object->place_version) = scene->version;
    object->on_map = on_map;
    object->at = position;
    if (plan) {
        locate(scene, slot);
        object->top_speed = top_speed(object);
    } else {
        object->top_speed = 0;
        set_due(scene, slot, ML_NEVER);
    }
    list(scene, slot);
    return true;
}

void ml_motion_advance(ml_scene *scene) {
    ml_numbers *moving = &scene->motion.moving;
    moving->count = 0;
    ml_due_times_take(&scene->motion.due, scene->time, moving);
    const ml_object *objects = scene->objects.items;
    for (size_t i = 0; i < moving->count + 2 * (size_t)LOOK_AHEAD; i++) {
        size_t second = i - LOOK_AHEAD, third = second - LOOK_AHEAD; /* these wrap at first */
        if (i < moving->count) __builtin_prefetch(&objects[moving->items[i]], 1);
        if (second < moving->count) ml_object_prefetch_plan(&objects[moving->items[second]], 3);
        if (third >= moving->count) continue;
        locate(scene, moving->items[third]);
        ml_vision_update(scene, moving->items[third]);
    }
}

void ml_motion_free(ml_scene_motion *motion) {
    for (size_t i = 0; i < motion->routes.capacity; i++) {
        if (!motion->routes.slots[i].key) continue;
        ml_client_route *route = ml_idmap_pointer(&motion->routes, motion->routes.slots[i].key);
        free(route->earlier);
        free(route);
    }
    for (size_t i = 0; i < motion->repeats.count; i++) free(motion->repeats.items[i]);
    free(motion->repeats.items);
    ml_idmap_free(&motion->routes);
    ml_due_times_free(&motion->due);
    free(motion->moving.items);
}
