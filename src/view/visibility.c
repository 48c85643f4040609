/* What a player may know of an entity. Pushes, pulls and notices all ask here. Commands ask
 * rules/sync/visibility.lua, which must agree. */
#include "view/viewer_state.h"

static const ml_object *object_of(const ml_scene *scene, ml_id id) {
    return &scene->objects.items[ml_scene_slot(scene, id)];
}

static void put_ids(ml_idmap *map, ml_reader refs, ml_relation relation) {
    while (ml_reader_more(&refs)) {
        ml_id id = (ml_id)ml_codec_number(ml_decode_value(&refs), 0);
        if (id) *ml_idmap_put(map, id) = relation;
    }
}

static void read_follows(ml_viewer *viewer, const ml_object *player) {
    const ml_scene *scene = viewer->scene;
    viewer->relations_dirty = true;
    ml_idmap_clear(&viewer->follows);
    if (!player->id) return;
    ml_reader list = ml_object_list(scene, player, scene->policy.kinds[player->kind].follows);
    put_ids(&viewer->follows, list, ML_RELATION_FOLLOWED);
}

void ml_viewer_read_relations(ml_viewer *viewer) {
    const ml_scene *scene = viewer->scene;
    uint32_t since = viewer->related_epoch == scene->policy_epoch ? viewer->related : 0;
    if (since == scene->version) return;
    viewer->related_epoch = scene->policy_epoch;
    viewer->related = scene->version;
    bool quiet = scene->links_versions[viewer->slot] <= since && scene->relations_version <= since;
    if (quiet && (viewer->slot || !viewer->player)) return;
    viewer->slot = ml_scene_slot(scene, viewer->player);
    viewer->relations_dirty |= !viewer->player && scene->dev; /* an instance may have opened */
    const ml_object *player = &scene->objects.items[viewer->slot];
    bool absent = !player->id || player->removed;
    if (absent ? viewer->follows.count > 0 : player->relations_version > since)
        read_follows(viewer, player);
    const ml_object *team = object_of(scene, player->removed ? 0 : player->team);
    if (since && team->id == viewer->team && team->relations_version <= since) return;

    viewer->relations_dirty = true;
    viewer->team = team->id;
    ml_idmap_clear(&viewer->relations);
    if (!team->id) return;
    const ml_kind_policy *kind = &scene->policy.kinds[team->kind];
    put_ids(&viewer->relations, ml_object_list(scene, team, kind->allies), ML_RELATION_ALLY);
    put_ids(&viewer->relations, ml_object_list(scene, team, kind->enemies), ML_RELATION_ENEMY);
}

static ml_relation relation_to(const ml_viewer *viewer, const ml_object *object) {
    if (object->owner && object->owner == viewer->player) return ML_RELATION_OWN;
    if (!object->team) return object->owner ? ML_RELATION_OTHER : ML_RELATION_UNOWNED;
    if (object->team == viewer->team) return ML_RELATION_TEAM;
    const uint64_t *relation = ml_idmap_find(&viewer->relations, object->team);
    return relation ? (ml_relation)*relation : ML_RELATION_OTHER;
}

/* Inlined, it would slow the visibility of all that is on the main map. */
__attribute__((noinline)) static bool admits(const ml_viewer *viewer,
                                             const ml_scene_space *instance) {
    return viewer->player ? ml_instance_admits(instance, viewer->player, viewer->team)
                          : viewer->scene->dev;
}

bool ml_viewer_sees_into(const ml_viewer *viewer, const ml_scene_space *instance) {
    return instance && !instance->closed && admits(viewer, instance);
}

bool ml_viewer_saw_removal(const ml_viewer *viewer, ml_id id) {
    const ml_scene_instances *instances = &viewer->scene->instances;
    ml_id instance = ml_idmap_get(&instances->removed[0], id);
    if (!instance) instance = ml_idmap_get(&instances->removed[1], id);
    return instance ? ml_viewer_sees_into(viewer, ml_idmap_pointer(&instances->open, instance))
                    : viewer->seen >= instances->forgotten;
}

ml_visibility ml_viewer_visibility(const ml_viewer *viewer, const ml_object *object, ml_pin pin) {
    const ml_policy *policy = &viewer->scene->policy;
    const ml_kind_policy *kind = &policy->kinds[object->kind];
    ml_relation relation = relation_to(viewer, object);
    if (object->instance && !admits(viewer, object->instance))
        return (ml_visibility){relation, ML_SEE_ALL, true, false};
    if (relation == ML_RELATION_OWN) return (ml_visibility){relation, ML_SEE_OWNER, false, false};
    ml_audience audience = relation == ML_RELATION_TEAM ? ML_SEE_TEAM : ML_SEE_ALL;
    if (pin == ML_PIN_FOLLOWED)
        return (ml_visibility){ML_RELATION_FOLLOWED, audience, false, false};

    bool hidden = kind->hidden >> relation & 1, friendly = audience || relation == ML_RELATION_ALLY;
    bool fogged = policy->fog && !audience && !kind->landmark && (object->on_map || kind->placed);
    if (pin == ML_PIN_ATTACKER && !friendly) relation = ML_RELATION_ATTACKER;
    return (ml_visibility){relation, audience, hidden, fogged};
}

bool ml_viewer_hears(ml_viewer *viewer, ml_id id) {
    ml_viewer_read_relations(viewer);
    if (id == viewer->player || id == viewer->team) return true;
    const ml_scene *scene = viewer->scene;
    uint32_t slot = ml_scene_slot(scene, id);
    const ml_object *object = &scene->objects.items[slot];
    /* What is said to a player or a team is private, whoever follows them. */
    if (!slot || object->owner == id || object->team == id) return false;
    bool own = object->owner && object->owner == viewer->player;
    /* The owner of what was removed in an instance no longer sees in, but has its last notice. */
    if (own && !ml_object_is_instance(object)) return true;
    if (object->instance && !admits(viewer, object->instance)) return false;
    ml_id instance = object->instance ? object->instance->instance : 0;
    if (ml_viewer_follows(viewer, id) || (instance == id && viewer->player)) return true;
    if (instance != viewer->camera.asked.instance) return false;
    if (instance == id) return true;

    ml_vec2 at = object->at;
    if (!object->on_map || !viewer->camera.entities || ml_quad_beyond(&viewer->camera.quad, at) > 0)
        return false;
    ml_view_scratch_refresh(viewer->scratch);
    ml_visibility visibility = ml_viewer_visibility(viewer, object, ML_PIN_NONE);
    return !visibility.hidden && (!visibility.fogged || ml_viewer_has_in_sight(viewer, object));
}
