#include "host/scene_loader.h"

#include "base/clock.h"
#include "base/task_queue.h"
#include "world/changes.h"

enum { MAX_WAITING_BYTES = 16 << 20 };

struct ml_scene_loader {
    ml_task_queue *builder; /* while it is set, `scene`, `snapshot` and `error` are its thread's */
    ml_scene *scene;
    ml_buffer snapshot, waiting;
    ml_error error;
};

static void apply(ml_scene_loader *loader, ml_buffer *changes) {
    if (loader->scene && !ml_scene_apply(loader->scene, ml_buffer_slice(changes), &loader->error)) {
        ml_scene_free(loader->scene);
        loader->scene = NULL;
    }
    ml_buffer_free(changes);
}

static void build(const ml_task *task) {
    ml_scene_loader *loader = task->context;
    apply(loader, &loader->snapshot);
}

static void catch_up(ml_scene_loader *loader) {
    ml_task_queue_free(loader->builder);
    loader->builder = NULL;
    apply(loader, &loader->waiting);
}

ml_scene_loader *ml_scene_loader_start(const ml_world *world, bool dev) {
    ml_scene_loader *loader = ML_NEW(ml_scene_loader);
    loader->scene = ml_scene_new(dev);
    ml_world_snapshot(world, &loader->snapshot);
    loader->builder = ml_task_queue_new("ml-scene");
    ml_task_queue_add(loader->builder, (ml_task){.run = build, .context = loader});
    return loader;
}

void ml_scene_loader_add(ml_scene_loader *loader, ml_slice changes) {
    ml_buffer_add(&loader->waiting, changes.data, changes.size);
    if (loader->waiting.size < MAX_WAITING_BYTES) return;
    catch_up(loader);
    if (loader->scene) /* so that it lets go of what was removed */
        ml_scene_advance(loader->scene, 0, ml_monotonic_ms());
}

ml_scene *ml_scene_loader_finish(ml_scene_loader *loader, ml_error *error) {
    catch_up(loader);
    ml_scene *scene = loader->scene;
    if (!scene) ml_fail(error, "%s", loader->error.message);
    free(loader);
    return scene;
}
