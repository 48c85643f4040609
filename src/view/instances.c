#include "view/scene_state.h"

enum { ADMITTED = 1, OWNED = 2 };
enum { REMOVALS_KEPT = 8000 /* at least */ };

ml_scene_space *ml_instance_open(ml_scene *scene, ml_id id) {
    ml_scene_space *space = ML_NEW(ml_scene_space);
    *space = (ml_scene_space){.instance = id, .map = -1, .references = 1};
    ml_idmap_set(&scene->instances.open, id, (uintptr_t)space);
    ML_PUSH(scene->instances.opened, id);
    if (scene->dev) scene->relations_version = scene->version; /* for spectators */
    return space;
}

void ml_instances_lay_out_new(ml_scene *scene) {
    ml_scene_instances *self = &scene->instances;
    while (self->opened.count) {
        ml_id id = self->opened.items[--self->opened.count];
        ml_scene_space *space = ml_idmap_pointer(&self->open, id);
        if (!space) continue;
        ml_value name = ml_role_get(ml_world_find(scene->world, id), ML_INSTANCE_MAP);
        space->name = ml_name_key(name);
        space->map = ml_maps_number(&scene->terrain.maps, name);
        space->geometry = ml_world_geometry(scene->world, id);
        ml_scene_space_lay_out(space, &scene->terrain.maps);
    }
}

static void free_seen(ml_idmap *seen) {
    ml_idmap_free(seen);
    free(seen);
}

/* Lists or unlists the instance under a side, whose viewers then read their relations again. */
static void set_access(ml_scene *scene, ml_id instance, ml_id side, bool granted) {
    ml_idmap *by_side = &scene->instances.by_side, *seen = ml_idmap_pointer(by_side, side);
    if (!seen) seen = ML_NEW(ml_idmap);
    ml_idmap_set(seen, instance, granted);
    ml_idmap_set(by_side, side, seen->count ? (uintptr_t)seen : 0);
    if (!seen->count) free_seen(seen);

    uint32_t slot = ml_scene_slot(scene, side);
    if (!slot) return;
    ml_object *object = &scene->objects.items[slot];
    object->relations_version = scene->links_versions[slot] = scene->version;
    if (object->id == object->team) scene->relations_version = scene->version;
}

static void set_standing(ml_scene *scene, ml_scene_space *space, ml_id side, uint64_t standing) {
    uint64_t before = ml_idmap_get(&space->sides, side);
    ml_idmap_set(&space->sides, side, standing);
    if (!before != !standing || (before ^ standing) & ADMITTED)
        set_access(scene, space->instance, side, standing > 0);
}

void ml_instance_count_owned(ml_scene *scene, ml_scene_space *space, ml_id owner, int change) {
    if (!space || space->closed || !owner) return;
    uint64_t before = ml_idmap_get(&space->sides, owner);
    set_standing(scene, space, owner, change > 0 ? before + OWNED : before - OWNED);
}

void ml_instance_set_admitted(ml_scene *scene, ml_scene_space *space, ml_reader admitted) {
    ml_idmap listed = {0}, before = ml_idmap_copy(&space->sides);
    while (ml_reader_more(&admitted)) {
        ml_id side = (ml_id)ml_codec_number(ml_decode_value(&admitted), 0);
        if (!side) continue;
        ml_idmap_set(&listed, side, true);
        set_standing(scene, space, side, ml_idmap_get(&space->sides, side) | ADMITTED);
    }
    for (size_t i = 0; i < before.capacity; i++) {
        ml_idmap_slot each = before.slots[i];
        if (each.key && each.value & ADMITTED && !ml_idmap_get(&listed, each.key))
            set_standing(scene, space, each.key, each.value - ADMITTED);
    }
    ml_idmap_free(&listed);
    ml_idmap_free(&before);
}

/* Its `sides` stay, so that a last notice about it still arrives. */
void ml_instance_close(ml_scene *scene, ml_scene_space *space) {
    for (size_t i = 0; i < space->sides.capacity; i++)
        if (space->sides.slots[i].key)
            set_access(scene, space->instance, space->sides.slots[i].key, false);
    space->closed = true;
    ml_idmap_remove(&scene->instances.open, space->instance);
    scene->instances.closings++;
}

void ml_instance_release(ml_scene_space *space) {
    if (!space || --space->references) return;
    ml_scene_space_free(space);
    free(space);
}

void ml_instances_note_removal(ml_scene *scene, ml_id entity, ml_id instance) {
    ml_scene_instances *self = &scene->instances;
    if (self->removed[0].count == REMOVALS_KEPT) {
        ml_idmap_free(&self->removed[1]);
        self->removed[1] = self->removed[0];
        self->removed[0] = (ml_idmap){0};
        self->forgotten = self->swapped;
        self->swapped = scene->version;
    }
    ml_idmap_set(&self->removed[0], entity, instance);
}

void ml_instances_free(ml_scene_instances *instances) {
    ml_idmap *by_side = &instances->by_side;
    for (size_t i = 0; i < by_side->capacity; i++)
        if (by_side->slots[i].key) free_seen(ml_idmap_pointer(by_side, by_side->slots[i].key));
    ml_idmap_free(by_side);
    ml_idmap_free(&instances->open);
    free(instances->opened.items);
    ml_idmap_free(&instances->removed[0]);
    ml_idmap_free(&instances->removed[1]);
}
