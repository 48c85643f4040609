#include <math.h>

#include "view/scene_state.h"
#include "world/changes.h"

static const double RATE_MEMORY_MS = 300000;

static ml_object *object_at(const ml_scene *scene, uint32_t slot) {
    return &scene->objects.items[slot];
}

static void grow_slots(ml_scene *scene) {
    size_t count = scene->objects.count, capacity = count + count / 4 + 16;
    ml_object *objects = ml_huge_alloc(capacity, sizeof *objects);
    if (count) memcpy(objects, scene->objects.items, count * sizeof *objects);
    free(scene->objects.items);
    scene->objects.items = objects;
    scene->objects.capacity = capacity;
    scene->recent.flags = ml_realloc(scene->recent.flags, capacity, 1);
    scene->proxy_versions = ml_realloc(scene->proxy_versions, capacity, sizeof(uint32_t));
    scene->versions = ml_realloc(scene->versions, capacity, sizeof *scene->versions);
    scene->links_versions = ml_realloc(scene->links_versions, capacity, sizeof(uint32_t));
}

static uint32_t take_slot(ml_scene *scene) {
    if (scene->free_slots.count) return scene->free_slots.items[--scene->free_slots.count];
    if (scene->objects.count == scene->objects.capacity) grow_slots(scene);
    uint32_t slot = (uint32_t)scene->objects.count++;
    scene->recent.flags[slot] = 0;
    scene->proxy_versions[slot] = scene->versions[slot] = scene->links_versions[slot] = 0;
    return slot;
}

ml_scene *ml_scene_new(bool dev) {
    ml_scene *scene = ML_NEW(ml_scene);
    *scene = (ml_scene){ml_world_new(ML_WORLD_PUBLIC), .dev = dev, .step = 1, .main.map = -1};
    scene->undo_log = ml_undo_log_new();
    ml_policy_read(&scene->policy, scene->world);
    ml_scene_space_lay_out(&scene->main, &scene->terrain.maps);
    take_slot(scene);
    return scene;
}

static void forget_policy(ml_scene *scene) {
    for (uint32_t i = 0; i < scene->policy.kind_count; i++) free(scene->rows[i].items);
    free(scene->rows);
    ml_policy_free(&scene->policy);
}

void ml_scene_free(ml_scene *scene) {
    if (!scene) return;
    for (uint32_t slot = 0; slot < scene->objects.count; slot++)
        ml_instance_release(object_at(scene, slot)->instance);
    void *arrays[] = {scene->objects.items, scene->recent.flags,   scene->proxy_versions,
                      scene->versions,      scene->links_versions, scene->free_slots.items,
                      scene->dirty.items,   scene->removed.items,  scene->schema.data};
    for (size_t i = 0; i < ML_COUNT(arrays); i++) free(arrays[i]);
    forget_policy(scene);
    ml_idmap_free(&scene->removed_slots);
    ml_scene_space_free(&scene->main);
    ml_instances_free(&scene->instances);
    ml_terrain_free(&scene->terrain);
    ml_motion_free(&scene->motion);
    ml_vision_free(&scene->vision);
    ml_undo_log_free(scene->undo_log);
    ml_world_free(scene->world);
    free(scene);
}

ml_time ml_scene_time(const ml_scene *scene) { return scene->time; }
const ml_world *ml_scene_world(const ml_scene *scene) { return scene->world; }
const ml_policy *ml_scene_policy(const ml_scene *scene) { return &scene->policy; }

/* Marks the object as changed in this version. */
static void touch(ml_scene *scene, uint32_t slot) {
    if (scene->versions[slot] == scene->version) return;
    object_at(scene, slot)->previous_version = scene->versions[slot];
    scene->versions[slot] = scene->version;
    scene->recent.flags[slot] |= 1;
}

static void unlink_object(ml_scene *scene, uint32_t slot, ml_object_link_type type) {
    ml_object_link *link = &object_at(scene, slot)->links[type];
    if (!link->parent) return;
    ml_object_link *before =
        &object_at(scene, link->previous ? link->previous : link->parent)->links[type];
    *(link->previous ? &before->next : &before->first) = link->next;
    if (link->next) object_at(scene, link->next)->links[type].previous = link->previous;
    link->parent = link->previous = link->next = 0;
}

/* Moves it to the front of its parent's list; a parent of 0 is none. A target then moves to the
 * front of its own owner's list, so that owner finds the new attacker. */
static void link_first(ml_scene *scene, uint32_t slot, ml_object_link_type type, uint32_t parent) {
    unlink_object(scene, slot, type);
    if (!parent) return;
    ml_object_link *link = &object_at(scene, slot)->links[type];
    uint32_t *first = &object_at(scene, parent)->links[type].first;
    link->parent = parent;
    link->next = *first;
    link->version = scene->version;
    if (*first) object_at(scene, *first)->links[type].previous = slot;
    *first = slot;
    if (type == ML_BY_OWNER)
        scene->links_versions[parent] = scene->version;
    else
        link_first(scene, parent, ML_BY_OWNER, object_at(scene, parent)->links[ML_BY_OWNER].parent);
}

static void relink(ml_scene *scene, uint32_t slot, ml_object_link_type type, uint32_t parent) {
    const ml_object *object = object_at(scene, slot);
    if (object_at(scene, parent)->removed) parent = 0;
    if (object->links[type].parent == parent) return;
    link_first(scene, slot, type, parent);
    touch(scene, slot);
    /* Those who march on it now march on another player. */
    for (uint32_t each = type == ML_BY_OWNER ? object->links[ML_BY_TARGET].first : 0; each;
         each = object_at(scene, each)->links[ML_BY_TARGET].next) {
        object_at(scene, each)->links[ML_BY_TARGET].version = scene->version;
        touch(scene, each);
    }
}

static void begin_row(ml_scene *scene, uint32_t slot) {
    const ml_object *object = object_at(scene, slot);
    size_t width = 1 + scene->policy.kinds[object->kind].pushed.count;
    ML_RESERVE(scene->rows[object->kind], (object->row + 1) * width);
    uint32_t *row = ml_scene_row(scene, object->kind, object->row);
    memset(row, 0, width * sizeof *row);
    *row = slot;
}

/* Takes an object off its map, and gives it the instance, or NULL, in which it will be placed. */
static void set_instance(ml_scene *scene, uint32_t slot, ml_scene_space *instance) {
    ml_object *object = object_at(scene, slot);
    ml_motion_stop(scene, slot);
    object->on_map = false;
    object->place_version = scene->version;
    touch(scene, slot);
    ml_vision_update(scene, slot);
    ml_instance_count_owned(scene, instance, object->owner, 1);
    ml_instance_count_owned(scene, object->instance, object->owner, -1);
    if (instance) instance->references++;
    ml_instance_release(object->instance);
    object->instance = instance;
}

static void add_object(ml_scene *scene, const ml_change *change) {
    ml_id id = change->id;
    ml_record record = ml_world_find(scene->world, id);
    if (!record.kind) {
        ml_terrain_apply(scene, change);
        return;
    }
    uint32_t slot = take_slot(scene);
    *object_at(scene, slot) = (ml_object){.id = id,
                                          .row = record.row,
                                          .kind = (uint16_t)(record.kind - scene->world->kinds),
                                          .spawning = true,
                                          .relations_version = scene->version};
    if (record.kind == scene->world->instances)
        object_at(scene, slot)->instance = ml_instance_open(scene, id);
    scene->links_versions[slot] = scene->version;
    begin_row(scene, slot);
    touch(scene, slot);
    ML_PUSH(scene->dirty, slot);
}

/* Call it before the record is removed, which may have entered an instance in this change set. */
static void leave_instance(ml_scene *scene, uint32_t slot) {
    ml_object *object = object_at(scene, slot);
    if (ml_object_is_instance(object)) {
        ml_instance_close(scene, object->instance);
        return;
    }
    ml_id id = ml_record_instance(ml_object_record(scene, object));
    if (id) ml_instances_note_removal(scene, object->id, id);
    ml_scene_space *instance = ml_idmap_pointer(&scene->instances.open, id);
    if (instance && instance != object->instance) set_instance(scene, slot, instance);
    ml_instance_count_owned(scene, object->instance, object->owner, -1);
}

static void remove_object(ml_scene *scene, uint32_t slot) {
    ml_object *object = object_at(scene, slot);
    for (ml_object_link_type type = 0; type < ML_OBJECT_LINKS; type++)
        while (object->links[type].first) relink(scene, object->links[type].first, type, 0);
    for (ml_object_link_type type = 0; type < ML_OBJECT_LINKS; type++) relink(scene, slot, type, 0);
    object->removed = true;
    scene->links_versions[slot] = scene->version;
    if (object->id == object->team)
        object->relations_version = scene->relations_version = scene->version;
    ml_motion_stop(scene, slot);
    ml_vision_update(scene, slot);
    touch(scene, slot);
    ML_PUSH(scene->removed, slot);
    *ml_idmap_put(&scene->removed_slots, object->id) = slot;
}

/* An entity counts once in a version, however many of the aspect's fields change. */
static void count_change(const ml_scene *scene, ml_aspect *aspect, uint32_t slot, int see) {
    uint64_t change = (uint64_t)scene->version << 32 | slot;
    for (int audience = see; audience < ML_AUDIENCES; audience++) {
        aspect->changes[audience] += aspect->counted[audience] != change;
        aspect->counted[audience] = change;
    }
}

/* The world keeps the value from `before` until the change set closes. */
static void note_field(ml_scene *scene, uint32_t slot, uint32_t number, ml_value before) {
    ml_object *object = object_at(scene, slot);
    ml_kind_policy *kind = &scene->policy.kinds[object->kind];
    if (object->spawning) return;
    const ml_field_policy *field = &kind->fields[number];
    if (field->refreshes) {
        ml_numbers *list = &scene->dirty;
        if (!list->count || list->items[list->count - 1] != slot) ML_PUSH(*list, slot);
    }
    if ((int)number == kind->follows) {
        object->relations_version = scene->links_versions[slot] = scene->version;
        scene->notice_epoch++;
    }
    if ((int)number == kind->allies || (int)number == kind->enemies)
        object->relations_version = scene->relations_version = scene->version;

    if (field->aspect) count_change(scene, &kind->aspects.items[field->aspect], slot, field->see);
    if (!field->pushed) return;
    count_change(scene, kind->aspects.items, slot, field->see);
    uint32_t *version = &ml_object_field_versions(scene, object)[field->place];
    if (ml_value_is_patchable(before))
        ml_undo_log_add(scene->undo_log, (ml_undo_subject){object->id, (uint16_t)number}, *version,
                        before, ml_record_get(ml_object_record(scene, object), number));
    *version = scene->version;
    touch(scene, slot);
}

/* Takes it off its map, if it is now on another. False if that is one which has closed. */
static bool refresh_instance(ml_scene *scene, uint32_t slot, ml_id id) {
    ml_object *object = object_at(scene, slot);
    ml_scene_space *instance = ml_idmap_pointer(&scene->instances.open, id);
    if (instance != object->instance || (id && !instance)) set_instance(scene, slot, instance);
    return instance || !id;
}

/* Brings an object into line with its record, once all of a tick's changes are in. */
static void refresh_object(ml_scene *scene, uint32_t slot) {
    ml_object *object = object_at(scene, slot);
    object->spawning = false;
    if (!object->id || object->removed) return;
    ml_record record = ml_object_record(scene, object);
    ml_id owner = ml_to_ref(ml_record_get(record, ML_FIELD_OWNER));
    ml_id team = ml_to_ref(ml_record_get(record, ML_FIELD_TEAM));
    bool is_instance = ml_object_is_instance(object);
    if (owner != object->owner || team != object->team) {
        if (object->instance && !is_instance) {
            ml_instance_count_owned(scene, object->instance, owner, 1);
            ml_instance_count_owned(scene, object->instance, object->owner, -1);
        }
        scene->notice_epoch += owner == object->id;
        object->owner = owner;
        object->team = team;
        object->side_version = scene->links_versions[slot] = scene->version;
        link_first(scene, slot, ML_BY_TARGET, object->links[ML_BY_TARGET].parent);
        touch(scene, slot);
    }
    int field = scene->policy.kinds[object->kind].target;
    ml_id target = field < 0 ? 0 : ml_to_ref(ml_record_get(record, (uint32_t)field));
    relink(scene, slot, ML_BY_OWNER, ml_scene_slot(scene, owner));
    relink(scene, slot, ML_BY_TARGET, ml_scene_slot(scene, target));
    if (is_instance) {
        ml_instance_set_admitted(
            scene, object->instance,
            ml_object_list(scene, object, record.kind->roles[ML_INSTANCE_ADMITTED]));
    } else if (!scene->world->instances ||
               refresh_instance(scene, slot, ml_record_instance(record))) {
        if (ml_motion_place(scene, slot, record)) touch(scene, slot);
        if (object->side_version == scene->version) ml_motion_relist(scene, slot);
    }
    ml_vision_update(scene, slot);
}

static bool differs(const ml_scene *scene, const char *key) {
    return !ml_slice_equal(ml_codec_get(ml_buffer_slice(&scene->policy.manifest), key),
                           ml_codec_get(ml_buffer_slice(&scene->world->manifest), key));
}

static void adopt_policy(ml_scene *scene) {
    forget_policy(scene);
    ml_policy_read(&scene->policy, scene->world);
    ml_undo_log_clear(scene->undo_log);
    scene->policy_epoch++;
    scene->notice_epoch++;
    scene->rows = ml_alloc(scene->policy.kind_count, sizeof *scene->rows);
    for (uint32_t slot = 1; slot < scene->objects.count; slot++) {
        ml_object *object = object_at(scene, slot);
        if (object->removed)
            *object = (ml_object){.id = object->id, .instance = object->instance, .removed = true};
        if (object->id && !object->removed) begin_row(scene, slot);
    }
    ml_vision_rebuild(scene);
}

static void write_schema(ml_scene *scene) {
    ml_box box = scene->main.bounds;
    ml_buffer before = scene->schema;
    scene->schema = (ml_buffer){0};
    ml_builder message = ml_message_begin(&scene->schema, "schema");
    ml_put_bool(&message, "dev", scene->dev);
    ml_encode_floats(ml_builder_key(&message, "bounds"), (float[]){box.x0, box.y0, box.x1, box.y1},
                     4);
    const ml_maps *maps = &scene->terrain.maps;
    if (maps->all.count > 1) ml_encode_list(ml_builder_key(&message, "maps"), maps->all.count - 1);
    for (size_t i = 1; i < maps->all.count; i++)
        ml_encode_text(message.out, maps->all.items[i].name);
    ml_policy_describe(&scene->policy, scene->world, &message);
    ml_builder_end(&message);
    scene->schema_epoch +=
        !ml_slice_equal(ml_buffer_slice(&before), ml_buffer_slice(&scene->schema));
    ml_buffer_free(&before);
}

static void adopt_schema(ml_scene *scene) {
    scene->main.geometry = scene->world->geometry;
    if (differs(scene, "kinds") || differs(scene, "sync")) adopt_policy(scene);
    ml_policy_read_tick(&scene->policy, scene->world);
    write_schema(scene);
}

/* A world that release 0.1.0 stored has entities before it has a map, and they are placed anew. */
static void lay_out_main(ml_scene *scene) {
    ml_box bounds = ml_scene_space_bounds(&scene->main, &scene->terrain.maps);
    if (ml_box_contains(bounds, scene->main.bounds) && ml_box_contains(scene->main.bounds, bounds))
        return;
    for (uint32_t slot = 1; slot < scene->objects.count; slot++) {
        const ml_object *object = object_at(scene, slot);
        if (!object->on_map || object->removed || object->instance) continue;
        set_instance(scene, slot, NULL);
        ML_PUSH(scene->dirty, slot);
    }
    ml_scene_space_lay_out(&scene->main, &scene->terrain.maps);
    scene->notice_epoch++;
}

static bool ignores(const ml_scene *scene, uint32_t slot, uint64_t field) {
    const ml_kind_policy *kind = &scene->policy.kinds[object_at(scene, slot)->kind];
    return field < kind->field_count && kind->fields[field].ignored;
}

/* It comes before the world's own close, which frees the plans that were replaced. */
static bool close_change_set(ml_scene *scene, const ml_change *change, ml_error *error) {
    scene->time = ML_MAX(scene->time, change->time);
    if (scene->bundle.size) {
        if (!ml_terrain_read_maps(scene, scene->bundle, change->number, error)) return false;
        scene->bundle = (ml_slice){0};
        lay_out_main(scene);
        write_schema(scene);
    }
    ml_instances_lay_out_new(scene);
    for (size_t i = 0; i < scene->dirty.count; i++) refresh_object(scene, scene->dirty.items[i]);
    scene->dirty.count = 0;
    ml_terrain_close(scene, change->number);
    return true;
}

/* Nil for a field that is not pushed, or does not exist. */
static ml_value pushed_value(const ml_scene *scene, uint32_t slot, uint64_t field) {
    const ml_object *object = object_at(scene, slot);
    const ml_kind_policy *kind = &scene->policy.kinds[object->kind];
    if (field >= kind->field_count || !kind->fields[field].pushed) return ML_NIL;
    return ml_record_get(ml_object_record(scene, object), (uint32_t)field);
}

static bool apply_edit(ml_scene *scene, const ml_change *change, ml_error *error) {
    uint32_t slot = ml_scene_slot(scene, change->id);
    if (!slot && scene->terrain.records.count) ml_terrain_apply(scene, change);
    if (!slot || object_at(scene, slot)->removed) return true;
    bool removes = change->type == ML_CHANGE_REMOVE;
    if (!removes && ignores(scene, slot, change->number)) return true;
    if (removes && scene->world->instances) leave_instance(scene, slot);
    ml_value before = removes ? ML_NIL : pushed_value(scene, slot, change->number);
    if (!ml_world_apply_change(scene->world, change, error)) return false;
    if (removes)
        remove_object(scene, slot);
    else
        note_field(scene, slot, (uint32_t)change->number, before);
    return true;
}

static bool apply_change(ml_scene *scene, const ml_change *change, ml_error *error) {
    if (ml_change_writes_field(change) || change->type == ML_CHANGE_REMOVE)
        return apply_edit(scene, change, error);
    if (change->type == ML_CHANGE_RULES) {
        scene->bundle = change->bytes;
        return true;
    }
    if (change->type == ML_CHANGE_CLOSE && !close_change_set(scene, change, error)) return false;
    if (!ml_world_apply_change(scene->world, change, error)) return false;
    if (change->type == ML_CHANGE_SCHEMA) adopt_schema(scene);
    if (change->type == ML_CHANGE_SPAWN) add_object(scene, change);
    return true;
}

static void begin_version(ml_scene *scene) {
    if (scene->version == UINT32_MAX) {
        ml_scene_renumber(scene);
        adopt_policy(scene);
    }
    scene->version++;
}

bool ml_scene_apply(ml_scene *scene, ml_slice changes, ml_error *error) {
    ml_reader in = ml_reader_of(changes);
    ml_change change = {.type = ML_CHANGE_CLOSE};
    for (bool closed = true; ml_change_next(&in, &change);
         closed = change.type == ML_CHANGE_CLOSE) {
        if (closed) begin_version(scene);
        if (!apply_change(scene, &change, error)) return false;
    }
    if (in.failed || change.type != ML_CHANGE_CLOSE)
        return ml_fail(error, "a change set is damaged or cut short");
    return true;
}

static void release_removed(ml_scene *scene) {
    ml_numbers *removed = &scene->removed;
    for (size_t i = 0; i < scene->removed_before; i++) {
        ml_object *object = object_at(scene, removed->items[i]);
        ml_idmap_remove(&scene->removed_slots, object->id);
        ml_instance_release(object->instance);
        *object = (ml_object){0};
        ML_PUSH(scene->free_slots, removed->items[i]);
    }
    removed->count -= scene->removed_before;
    for (size_t i = 0; i < removed->count; i++)
        removed->items[i] = removed->items[i + scene->removed_before];
    scene->removed_before = removed->count;
}

/* Decays the counts from which a pull tells how often an aspect changes. */
static void decay_rates(ml_scene *scene, double elapsed_ms) {
    double kept = exp(-elapsed_ms / RATE_MEMORY_MS);
    for (uint32_t i = 0; i < scene->policy.kind_count; i++) {
        ml_kind_policy *kind = &scene->policy.kinds[i];
        double entities = (double)scene->world->kinds[i].by_id.count;
        kind->exposure_ms = kind->exposure_ms * kept + entities * RATE_MEMORY_MS * (1 - kept);
        for (size_t j = 0; j < kind->aspects.count; j++)
            for (int audience = 0; audience < ML_AUDIENCES; audience++)
                kind->aspects.items[j].changes[audience] *= kept;
    }
}

void ml_scene_keep_removed(ml_scene *scene, bool keep) { scene->keeps_removed = keep; }

void ml_scene_advance(ml_scene *scene, ml_time time, int64_t clock_ms) {
    if (scene->step > 1 && clock_ms > scene->clock_ms)
        decay_rates(scene, (double)(clock_ms - scene->clock_ms));
    scene->time = ML_MAX(scene->time, time);
    scene->clock_ms = clock_ms;
    scene->step++;
    if (!scene->keeps_removed) release_removed(scene);
    ml_recent_advance(&scene->recent, scene->objects.count, scene->version, clock_ms,
                      scene->policy.every_ms + scene->policy.tick_ms);
    ml_motion_advance(scene);
}
