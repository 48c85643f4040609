/* Builds the gateway's scene on another thread, while the engine prepares its routes. For a large
 * world those two take about as long as each other, and are most of a restart. */
#ifndef ML_HOST_SCENE_LOADER_H
#define ML_HOST_SCENE_LOADER_H
#include "view/scene.h"

typedef struct ml_scene_loader ml_scene_loader;

/** Starts from a snapshot of the world as it is now. */
ml_scene_loader *ml_scene_loader_start(const ml_world *world, bool dev);
/** Give it each change set that follows. With 16 MB of them waiting, it applies them at once. */
void ml_scene_loader_add(ml_scene_loader *loader, ml_slice changes);
/** Frees the loader, and returns the scene; NULL if the changes did not apply. */
ml_scene *ml_scene_loader_finish(ml_scene_loader *loader, ml_error *error);
#endif
