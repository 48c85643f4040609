/* A scene's instances, and who may see into each. For src/view alone. */
#ifndef ML_VIEW_INSTANCES_H
#define ML_VIEW_INSTANCES_H
#include "view/scene.h"
#include "view/space.h"

typedef struct {
    ml_idmap open;        /* id -> its ml_scene_space */
    ml_idmap by_side;     /* a player or team -> an ml_idmap of the open ones that it sees into */
    ML_VEC(ml_id) opened; /* by this change set */
    uint32_t closings;    /* how many have ever closed */

    /* An entity that was removed in an instance -> that instance. A viewer that is behind needs
     * this after the slot has been reused. When the first is full it takes the second's place. */
    ml_idmap removed[2];
    uint32_t swapped, forgotten; /* versions: of the last swap, and up to which entries are lost */
} ml_scene_instances;

/** The space has one reference. */
ml_scene_space *ml_instance_open(ml_scene *scene, ml_id id);
/** Call it at the end of a change set, when their records are whole. */
void ml_instances_lay_out_new(ml_scene *scene);
void ml_instance_close(ml_scene *scene, ml_scene_space *space);
/** Drops a reference, and frees the space with the last. Takes NULL. */
void ml_instance_release(ml_scene_space *space);
void ml_instances_free(ml_scene_instances *instances);

/** Takes the whole list, as refs. */
void ml_instance_set_admitted(ml_scene *scene, ml_scene_space *space, ml_reader admitted);
/** Says that an owner has one thing more in it, or one less. Takes NULL, and 0 for nobody. */
void ml_instance_count_owned(ml_scene *scene, ml_scene_space *space, ml_id owner, int change);
/** Of one that has closed, whether the player could see in until then. */
static inline bool ml_instance_admits(const ml_scene_space *space, ml_id player, ml_id team) {
    return ml_idmap_get(&space->sides, player) || ml_idmap_get(&space->sides, team) & 1;
}

void ml_instances_note_removal(ml_scene *scene, ml_id entity, ml_id instance);
#endif
