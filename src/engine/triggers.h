/* Triggers: for each, an AOI index of each map in which it has entities. They follow the world,
 * and hold only what the last tick's positions imply, so they can be rebuilt from it. */
#ifndef ML_ENGINE_TRIGGERS_H
#define ML_ENGINE_TRIGGERS_H
#include "engine/routing/routing.h"

typedef struct ml_trigger ml_trigger;
typedef ML_VEC(ml_trigger) ml_triggers;

/* Of `routing`, these use the world and its maps. */
/** Makes the triggers those of `manifest`, keeping any that are unchanged. */
void ml_triggers_adopt(ml_triggers *triggers, const ml_routing *routing, ml_slice manifest);
/** For a restored world: rebuilds those that both manifests have, and reports no pairs. */
void ml_triggers_restore(ml_triggers *triggers, const ml_routing *routing, ml_slice manifest,
                         ml_slice stored_manifest);
/** Moves the entities that are dirty or on the march. */
void ml_triggers_follow(ml_triggers *triggers, const ml_routing *routing, ml_time time);
/** Whether something that a trigger watches is moving, so that no tick may be skipped. */
bool ml_triggers_busy(const ml_triggers *triggers);
void ml_triggers_free(ml_triggers *triggers);
#endif
