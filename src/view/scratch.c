#include "view/scratch.h"

/* The caches may pass these only by what one viewer's update adds. */
enum { MOST_CACHED_BYTES = 2 << 20, MOST_CACHED_RECORDS = 32768 };

ml_view_scratch *ml_view_scratch_new(const ml_scene *scene) {
    ml_view_scratch *scratch = ML_NEW(ml_view_scratch);
    scratch->scene = scene;
    return scratch;
}

void ml_view_scratch_free(ml_view_scratch *scratch) {
    if (!scratch) return;
    void *arrays[] = {
        scratch->marks.items,    scratch->cache.items,   scratch->cache_bytes.data,
        scratch->circles.items,  scratch->touched.items, scratch->hits.items,
        scratch->crossings.data, scratch->scores.items,  scratch->entering.items,
        scratch->clipped.items,  scratch->message.data,  scratch->terrain_cache.items};
    for (size_t i = 0; i < ML_COUNT(arrays); i++) free(arrays[i]);
    ml_idmap_free(&scratch->cached);
    ml_idmap_free(&scratch->circle_ranges);
    ml_idmap_free(&scratch->terrain_numbers);
    ml_summaries_free(&scratch->summaries);
    ml_patch_cache_free(&scratch->patches);
    free(scratch);
}

void ml_view_scratch_refresh(ml_view_scratch *scratch) {
    const ml_scene *scene = scratch->scene;
    while (scratch->marks.count < scene->objects.count) ML_PUSH(scratch->marks, 0);
    if (scratch->policy_epoch != scene->policy_epoch) ml_summaries_free(&scratch->summaries);
    scratch->policy_epoch = scene->policy_epoch;
    bool full =
        scratch->cache_bytes.size > MOST_CACHED_BYTES || scratch->cache.count > MOST_CACHED_RECORDS;
    if (scratch->step == scene->step && !full) return;
    scratch->step = scene->step;
    scratch->cache.count = scratch->cache_bytes.size = scratch->circles.count = 0;
    ml_idmap_clear(&scratch->cached);
    ml_idmap_clear(&scratch->circle_ranges);
    scratch->terrain_cache.count = 0;
    ml_idmap_clear(&scratch->terrain_numbers);
    if (scratch->closings != scene->instances.closings)
        ml_summaries_drop_closed(&scratch->summaries, &scene->instances.open);
    scratch->closings = scene->instances.closings;
}
