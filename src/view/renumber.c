/* A busy scene uses up its versions in a few weeks, and then starts them again. */
#include "view/scene_state.h"

/* All that has happened comes to have happened in version 1. */
static void renumber(uint32_t *version) { *version = *version > 0; }

static void renumber_object(ml_object *object) {
    uint32_t *versions[] = {&object->side_version,
                            &object->place_version,
                            &object->fix_version,
                            &object->previous_version,
                            &object->relations_version,
                            &object->links[ML_BY_OWNER].version,
                            &object->links[ML_BY_TARGET].version};
    for (size_t i = 0; i < ML_COUNT(versions); i++) renumber(versions[i]);
}

void ml_scene_renumber(ml_scene *scene) {
    const ml_idmap *open = &scene->instances.open;
    ml_blocks_renumber(&scene->main.blocks, scene->proxy_versions, scene->time);
    for (size_t i = 0; i < open->capacity; i++) {
        if (!open->slots[i].key) continue;
        ml_scene_space *instance = ml_idmap_pointer(open, open->slots[i].key);
        ml_blocks_renumber(&instance->blocks, scene->proxy_versions, scene->time);
    }
    for (uint32_t slot = 1; slot < scene->objects.count; slot++) {
        renumber_object(&scene->objects.items[slot]);
        renumber(&scene->proxy_versions[slot]);
        renumber(&scene->versions[slot]);
        renumber(&scene->links_versions[slot]);
    }
    for (int i = 0; i < ML_RECENT_PERIODS; i++) scene->recent.began[i] = 1;
    uint32_t *versions[] = {&scene->version, &scene->relations_version, &scene->terrain.version,
                            &scene->instances.swapped, &scene->instances.forgotten};
    for (size_t i = 0; i < ML_COUNT(versions); i++) renumber(versions[i]);
}
