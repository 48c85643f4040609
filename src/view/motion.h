/* Where a scene's objects are: their positions, their proxies in the blocks, and the routes that
 * clients hold for them. For src/view alone. */
#ifndef ML_VIEW_MOTION_H
#define ML_VIEW_MOTION_H
#include "view/client_route.h"
#include "view/due_times.h"
#include "view/object.h"
#include "view/scene.h"

typedef struct {
    ml_due_times due;  /* when each position may next change */
    ml_numbers moving; /* those that are being moved */
    ml_idmap routes;   /* the slot of an object that is `corrected` -> its ml_client_route */
    /* By slot, those of the plan that clients hold, found once for all of them. */
    ML_VEC(ml_wire_repeat *) repeats;
} ml_scene_motion;

/** Gives an object the place or plan of its record. False if it had that already. */
bool ml_motion_place(ml_scene *scene, uint32_t slot, ml_record record);
/** Lists an object in the blocks anew, so that viewers which had let it go find it again. */
void ml_motion_relist(ml_scene *scene, uint32_t slot);
/** Takes an object out of the blocks, and ends its march. It keeps its last position. */
void ml_motion_stop(ml_scene *scene, uint32_t slot);
/** Moves the marches on to the scene's time. */
void ml_motion_advance(ml_scene *scene);
void ml_motion_free(ml_scene_motion *motion);

const ml_client_route *ml_motion_route(const ml_scene *scene, uint32_t slot);
/** The time at which a march was where the scene has it. Off tiles that may be up to a tick ago. */
ml_time ml_motion_time(const ml_scene *scene, uint32_t slot);
#endif
