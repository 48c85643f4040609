/* A space's options and entities. Changes are only noted here; the index takes them in later. */
#include "aoi/space.h"

enum { DEFAULT_CELLS_A_SIDE = 64 };
#define MIN_EXTENT 1e-6

static bool check_axis(double min, const char *min_name, double side, const char *side_name,
                       ml_error *error) {
    if (!(side >= MIN_EXTENT && side <= ML_AOI_MAX_EXTENT))
        return ml_fail(error, "'%s' must be from %g to %g", side_name, MIN_EXTENT,
                       ML_AOI_MAX_EXTENT);
    if (!(fabs(min) <= ML_AOI_MAX_EXTENT))
        return ml_fail(error, "'%s' must be within %g of 0", min_name, ML_AOI_MAX_EXTENT);
    return true;
}

static bool check_config(const ml_aoi_config *config, ml_error *error) {
    if ((unsigned)config->kind > ML_AOI_SCENE) return ml_fail(error, "there is no such 'kind'");
    if (!check_axis(config->min_x, "min_x", config->width, "width", error) ||
        !check_axis(config->min_y, "min_y", config->height, "height", error))
        return false;
    if (config->whole_cells && config->kind != ML_AOI_GRID && config->kind != ML_AOI_TOWER)
        return ml_fail(error, "'whole_cells' is for the grid and tower kinds only");
    if (!(config->cell >= 0 && config->cell <= ML_AOI_MAX_EXTENT))
        return ml_fail(error, "'cell' must be from 0 to %g", ML_AOI_MAX_EXTENT);
    bool has_cells = config->cell > 0 && (config->whole_cells || config->kind == ML_AOI_TOWER);
    if (has_cells &&
        ceil(config->width / config->cell) * ceil(config->height / config->cell) > ML_AOI_MAX_CELLS)
        return ml_fail(error, "a 'cell' of %g makes over %d cells", config->cell, ML_AOI_MAX_CELLS);
    return true;
}

/* The radius and scene kinds keep no index: everyone is a candidate. */
static void find_all(ml_aoi *space, ml_aoi_box box) {
    (void)box;
    ML_RESERVE(space->found, space->found.count + space->entities.count);
    for (uint32_t slot = 0; slot < space->entities.count; slot++)
        space->found.items[space->found.count++] = slot;
}

static void test_all(ml_aoi *space) {
    ml_aoi_test_changes(space, ML_AOI_OLD_PLACE);
    ml_aoi_test_changes(space, ML_AOI_NEW_PLACE);
}

static const ml_aoi_method linear_method = {NULL, free, test_all, find_all, find_all};

static const ml_aoi_method *method_for(const ml_aoi_config *config) {
    if (config->whole_cells || config->kind == ML_AOI_TOWER) return &ml_aoi_tower_method;
    bool sorted = config->kind == ML_AOI_CROSSLIST || config->kind == ML_AOI_GRID;
    return sorted ? &ml_aoi_sweep_method : &linear_method;
}

ml_aoi *ml_aoi_new(const ml_aoi_config *config, ml_error *error) {
    if (!check_config(config, error)) return NULL;
    ml_aoi *space = ML_NEW(ml_aoi);
    space->config = *config;
    space->extent = fmax(config->width, config->height);
    space->margin = (space->extent + fabs(config->min_x) + fabs(config->min_y)) * 0x1p-45;
    if (config->cell == 0) space->config.cell = space->extent / DEFAULT_CELLS_A_SIDE;
    if (!config->max_events) space->config.max_events = ML_AOI_DEFAULT_MAX_EVENTS;
    space->update_number = 1;
    space->method = method_for(config);
    if (space->method->create) space->index = space->method->create(space);
    return space;
}

void ml_aoi_free(ml_aoi *space) {
    if (!space) return;
    space->method->destroy(space->index);
    ml_idmap_free(&space->slots);
    free(space->entities.items);
    free(space->changed.items);
    free(space->departed.items);
    free(space->free_slots.items);
    free(space->found.items);
    free(space->answer.items);
    for (int type = 0; type < ML_AOI_EVENT_TYPES; type++) free(space->events[type].items);
    free(space);
}

ml_aoi_entity *ml_aoi_find(const ml_aoi *space, uint64_t id) {
    const uint64_t *slot = ml_idmap_find(&space->slots, id + 1);
    return slot ? &space->entities.items[*slot] : NULL;
}

static ml_aoi_entity *find_present(const ml_aoi *space, uint64_t id) {
    ml_aoi_entity *entity = ml_aoi_find(space, id);
    return entity && ml_aoi_present(&entity->now) ? entity : NULL;
}

static ml_aoi_entity *add_entity(ml_aoi *space, uint64_t id) {
    if (!space->free_slots.count) {
        ML_PUSH(space->free_slots, (uint32_t)space->entities.count);
        ML_PUSH(space->entities, (ml_aoi_entity){0});
    }
    uint32_t slot = space->free_slots.items[--space->free_slots.count];
    *ml_idmap_put(&space->slots, id + 1) = slot;
    space->entities.items[slot].id = id;
    return &space->entities.items[slot];
}

/* The entity's state, for the caller to change. */
static inline ml_aoi_state *edit(ml_aoi *space, ml_aoi_entity *entity) {
    if (!ml_aoi_changed(space, entity)) {
        entity->changed_in = space->update_number;
        entity->before = entity->now;
        ML_PUSH(space->changed, (uint32_t)(entity - space->entities.items));
    }
    return &entity->now;
}

static inline bool is_inside(const ml_aoi_config *config, double x, double y) {
    return x >= config->min_x && x <= config->min_x + config->width && y >= config->min_y &&
           y <= config->min_y + config->height;
}

static ml_aoi_status check_body(const ml_aoi *space, const ml_aoi_body *body) {
    if (!is_inside(&space->config, body->x, body->y)) return ML_AOI_OUTSIDE;
    bool sound = body->radius >= 0 && body->radius <= ML_AOI_MAX_EXTENT && body->size >= 0 &&
                 body->size <= ML_AOI_MAX_EXTENT;
    return sound ? ML_AOI_OK : ML_AOI_BAD_RADIUS;
}

static ml_aoi_state state_of(const ml_aoi_body *body) {
    return (ml_aoi_state){
        .x = body->x,
        .y = body->y,
        .radius = body->radius,
        .size = body->size,
        .watches = body->role != ML_AOI_MARKER,
        .marks = body->role != ML_AOI_WATCHER,
        .round = body->shape == ML_AOI_ROUND,
        .whole_radii = body->radius == floor(body->radius) && body->size == floor(body->size),
    };
}

ml_aoi_status ml_aoi_enter(ml_aoi *space, uint64_t id, const ml_aoi_body *body) {
    ml_aoi_entity *entity = ml_aoi_find(space, id);
    if (id == UINT64_MAX || (entity && ml_aoi_present(&entity->now))) return ML_AOI_TAKEN_ID;
    ml_aoi_status status = check_body(space, body);
    if (status != ML_AOI_OK) return status;
    *edit(space, entity ? entity : add_entity(space, id)) = state_of(body);
    space->count++;
    return ML_AOI_OK;
}

ml_aoi_status ml_aoi_set(ml_aoi *space, uint64_t id, const ml_aoi_body *body) {
    ml_aoi_entity *entity = find_present(space, id);
    ml_aoi_status status = entity ? check_body(space, body) : ML_AOI_UNKNOWN_ID;
    if (status == ML_AOI_OK) *edit(space, entity) = state_of(body);
    return status;
}

/* Entities often move in the order that they entered, which spares the hash lookup. */
static inline ml_aoi_status move(ml_aoi *space, uint64_t id, double x, double y) {
    size_t next = space->next_mover;
    ml_aoi_entity *entity = next < space->entities.count ? &space->entities.items[next] : NULL;
    if (!entity || entity->id != id || !ml_aoi_present(&entity->now))
        entity = find_present(space, id);
    if (!entity) return ML_AOI_UNKNOWN_ID;
    space->next_mover = (size_t)(entity - space->entities.items) + 1;
    if (!is_inside(&space->config, x, y)) return ML_AOI_OUTSIDE;
    ml_aoi_state *state = edit(space, entity);
    state->x = x;
    state->y = y;
    return ML_AOI_OK;
}

ml_aoi_status ml_aoi_move(ml_aoi *space, uint64_t id, double x, double y) {
    return move(space, id, x, y);
}

ml_aoi_status ml_aoi_move_many(ml_aoi *space, const ml_aoi_step *steps, size_t count,
                               size_t *done) {
    for (size_t i = 0; i < count; i++) {
        ml_aoi_status status = move(space, steps[i].id, steps[i].x, steps[i].y);
        if (status != ML_AOI_OK) {
            *done = i;
            return status;
        }
    }
    *done = count;
    return ML_AOI_OK;
}

ml_aoi_status ml_aoi_leave(ml_aoi *space, uint64_t id) {
    ml_aoi_entity *entity = find_present(space, id);
    if (!entity) return ML_AOI_UNKNOWN_ID;
    *edit(space, entity) = (ml_aoi_state){0};
    ML_PUSH(space->departed, (uint32_t)(entity - space->entities.items));
    space->count--;
    return ML_AOI_OK;
}

/* An entity may have left, come back and left again, so it can be listed more than once. */
static void release_departed(ml_aoi *space) {
    for (size_t i = 0; i < space->departed.count; i++) {
        const ml_aoi_entity *entity = &space->entities.items[space->departed.items[i]];
        if (!ml_aoi_present(&entity->now) && ml_idmap_remove(&space->slots, entity->id + 1))
            ML_PUSH(space->free_slots, space->departed.items[i]);
    }
    space->departed.count = 0;
}

ml_aoi_events ml_aoi_update(ml_aoi *space) {
    for (int type = 0; type < ML_AOI_EVENT_TYPES; type++) space->events[type].count = 0;
    if (space->changed.count) space->method->update(space);
    release_departed(space);
    space->changed.count = 0;
    space->update_number++;

    ml_aoi_events events = {.overflowed = ml_aoi_overflowed(space)};
    for (int type = 0; type < ML_AOI_EVENT_TYPES && !events.overflowed; type++) {
        events.pairs[type] = space->events[type].items;
        events.counts[type] = space->events[type].count;
    }
    return events;
}

bool ml_aoi_get(const ml_aoi *space, uint64_t id, ml_aoi_body *out) {
    const ml_aoi_entity *entity = find_present(space, id);
    if (!entity) return false;
    const ml_aoi_state *now = &entity->now;
    *out = (ml_aoi_body){now->x,    now->y,      now->radius,
                         now->size, ML_AOI_BOTH, now->round ? ML_AOI_ROUND : ML_AOI_SQUARE};
    if (now->watches != now->marks) out->role = now->watches ? ML_AOI_WATCHER : ML_AOI_MARKER;
    return true;
}

size_t ml_aoi_count(const ml_aoi *space) { return space->count; }
