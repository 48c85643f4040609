/* The inside of a scene, for src/view alone.
 *
 * Each entity is an object in a slot; slot 0 is none. The scene's version goes up with each
 * change set, and every part of an object bears the version in which it last changed.
 * So nothing is queued for a client: it is sent whatever is newer than what it was last sent. */
#ifndef ML_VIEW_SCENE_STATE_H
#define ML_VIEW_SCENE_STATE_H
#include "view/instances.h"
#include "view/motion.h"
#include "view/recent.h"
#include "view/terrain.h"
#include "view/undo_log.h"
#include "view/vision.h"

struct ml_scene {
    ml_world *world;
    ml_policy policy;
    bool dev;
    ml_buffer schema; /* the message */
    uint32_t schema_epoch, policy_epoch;
    uint32_t notice_epoch; /* goes up with a player's team or follow list, the policy or bounds */
    uint32_t version, relations_version; /* the latter of any team */
    ml_time time;
    int64_t clock_ms;
    uint32_t step; /* goes up with each ml_scene_advance */

    /* By slot. What views scan is kept apart from the rest. */
    ML_VEC(ml_object) objects;
    uint32_t *proxy_versions; /* its proxies of any other are stale */
    uint32_t *versions;       /* of the last change */
    ml_recent_changes recent;
    uint32_t *links_versions; /* a player's: of its team, and what it is sent with no view */

    ml_numbers *rows;       /* for each kind: by row, a slot and its pushed fields' versions */
    ml_idmap removed_slots; /* by id, since the world has no row for them */
    ml_numbers free_slots, removed;
    ml_numbers dirty;      /* slots to refresh from the world when the change set closes */
    size_t removed_before; /* how many of `removed` a step has already seen */
    bool keeps_removed;
    ml_scene_motion motion;
    ml_vision vision;
    ml_scene_space main;
    ml_scene_instances instances;
    ml_scene_terrain terrain;
    ml_undo_log *undo_log; /* of pushed fields, under the present policy */
    ml_slice bundle;       /* that the open change set has brought */
};

/** Starts the versions again from 1. Viewers must then be given a new `policy_epoch`. */
void ml_scene_renumber(ml_scene *scene);

/** That instance's space, or for NULL the main map's. */
static inline const ml_scene_space *ml_scene_space_of(const ml_scene *scene,
                                                      const ml_scene_space *instance) {
    return instance ? instance : &scene->main;
}

static inline bool ml_object_is_instance(const ml_object *object) {
    return object->instance && object->instance->instance == object->id;
}

static inline uint32_t *ml_scene_row(const ml_scene *scene, size_t kind, size_t row) {
    return scene->rows[kind].items + row * (1 + scene->policy.kinds[kind].pushed.count);
}

static inline uint32_t ml_scene_slot(const ml_scene *scene, ml_id id) {
    ml_record record = ml_world_find(scene->world, id);
    if (record.kind)
        return *ml_scene_row(scene, (size_t)(record.kind - scene->world->kinds), record.row);
    const uint64_t *slot = ml_idmap_find(&scene->removed_slots, id);
    return slot ? (uint32_t)*slot : 0;
}

static inline ml_record ml_object_record(const ml_scene *scene, const ml_object *object) {
    return (ml_record){&scene->world->kinds[object->kind], object->row};
}

/** In the order of its kind's `pushed`. */
static inline uint32_t *ml_object_field_versions(const ml_scene *scene, const ml_object *object) {
    return ml_scene_row(scene, object->kind, object->row) + 1;
}

/** A reader over the refs in a list field; empty if the field is -1. */
static inline ml_reader ml_object_list(const ml_scene *scene, const ml_object *object, int field) {
    if (field < 0 || !object->id || object->removed) return (ml_reader){0};
    ml_value list = ml_record_get(ml_object_record(scene, object), (uint32_t)field);
    return ml_codec_contents(ml_value_bytes(list));
}
#endif
