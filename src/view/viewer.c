#include "view/viewer_state.h"

enum {
    PREFETCHED_BYTES = 1024, /* of a list; the processor follows a longer one by itself */
    PAN_PAUSE_MS = 400,
    FIT_EVERY_MS = 10000,
};

ml_viewer *ml_viewer_new(ml_view_scratch *scratch, ml_id player, ml_sink sink) {
    const ml_scene *scene = scratch->scene;
    ml_viewer *viewer = ML_NEW(ml_viewer);
    *viewer = (ml_viewer){scene, .scratch = scratch, .sink = sink, .player = player};
    viewer->camera = ml_camera_grant(&ML_CAMERA_OFF, &scene->policy, scene->main.geometry.tiled);
    viewer->main_terrain = ml_terrain_fetched(scene, &scene->main);
    viewer->policy_epoch = scene->policy_epoch;
    viewer->deadline_ms = scene->clock_ms;
    return viewer;
}

void ml_viewer_free(ml_viewer *viewer) {
    if (!viewer) return;
    ml_candidates_free(&viewer->candidates);
    ml_idmap_free(&viewer->relations);
    ml_idmap_free(&viewer->follows);
    free(viewer);
}

int64_t ml_viewer_next_update_ms(const ml_viewer *viewer) {
    return viewer->next_update_ms - ML_SLACK_MS;
}

size_t ml_viewer_held(const ml_viewer *viewer) { return viewer->held; }

void ml_viewer_prefetch(const ml_viewer *viewer) {
    ml_prefetch(viewer, offsetof(ml_viewer, follows));
}

/* The block's place on a Z-order curve. */
uint32_t ml_viewer_locality(const ml_viewer *viewer) {
    ml_cell_range block = ml_lattice_cover(&viewer->scene->main.blocks.lattice,
                                           ml_box_at(viewer->camera.asked.focus));
    uint32_t place = 0;
    for (uint32_t bit = 1; bit < ML_LATTICE_MAX_SIDE; bit *= 2)
        place |= ((block.x0 & bit) | (block.y0 & bit) * 2) * bit;
    return place;
}

/* All that the client holds will enter again, or leave. */
static void outdate(ml_viewer *viewer) {
    viewer->relations_dirty = true;
    viewer->summary = (ml_summary_held){0};
    for (size_t i = 0; i < viewer->candidates.count; i++)
        viewer->candidates.items[i].outdated = true;
}

static const ml_scene_space *find_instance(ml_viewer *viewer, ml_id id) {
    if (!id) return NULL;
    ml_viewer_read_relations(viewer);
    const ml_scene_space *instance = ml_idmap_pointer(&viewer->scene->instances.open, id);
    return ml_viewer_sees_into(viewer, instance) ? instance : NULL;
}

static void set_camera(ml_viewer *viewer, ml_camera_request request, ml_slice id, bool answer) {
    const ml_scene *scene = viewer->scene;
    viewer->instance = find_instance(viewer, request.instance);
    ml_id unavailable = viewer->instance ? 0 : request.instance;
    if (unavailable) request = ML_CAMERA_OFF;
    ml_camera camera = ml_camera_grant(&request, &scene->policy,
                                       ml_scene_space_of(scene, viewer->instance)->geometry.tiled);
    const ml_camera *before = &viewer->camera;
    answer |= camera.shrunk || camera.cap != before->cap || camera.layer != before->layer ||
              camera.summaries != before->summaries;
    if (request.instance != before->asked.instance) {
        outdate(viewer);
        viewer->instance_terrain = (ml_terrain_held){0};
        viewer->terrain_version = 0;
        answer = true;
    }
    viewer->area.shift += ml_camera_shift(before, &camera);
    viewer->camera = camera;
    viewer->moved = true;
    viewer->deadline_ms = viewer->scene->clock_ms;
    if (!camera.summaries) viewer->summary = (ml_summary_held){0};
    if (!answer && !unavailable) return;
    ml_builder message = ml_message_begin(&viewer->scratch->message, "view");
    ml_put_encoded(&message, "id", id);
    ml_camera_describe(&camera, &message);
    if (unavailable) ml_put_number(&message, "unavailable", (double)unavailable);
    ml_message_send(&message, viewer->sink);
}

void ml_viewer_check_instance(ml_viewer *viewer) {
    if (!find_instance(viewer, viewer->camera.asked.instance))
        set_camera(viewer, viewer->camera.asked, (ml_slice){0}, true);
}

bool ml_viewer_look(ml_viewer *viewer, ml_slice request, ml_error *error) {
    ml_camera_request parsed;
    ml_slice id;
    if (!ml_camera_parse(request, &parsed, &id, error)) return false;
    set_camera(viewer, parsed, id, id.size || !viewer->looked);
    viewer->panning = viewer->looked && viewer->scene->clock_ms < viewer->area.panning_until_ms;
    viewer->area.panning_until_ms = viewer->scene->clock_ms + PAN_PAUSE_MS;
    viewer->looked = true;
    return true;
}

static void follow_schema(ml_viewer *viewer) {
    const ml_scene *scene = viewer->scene;
    if (viewer->schema_epoch != scene->schema_epoch)
        viewer->sink.send(viewer->sink.context, ml_buffer_slice(&scene->schema));
    viewer->schema_epoch = scene->schema_epoch;
    if (viewer->policy_epoch == scene->policy_epoch) return;
    viewer->policy_epoch = scene->policy_epoch;
    viewer->seen = viewer->terrain_version = 0;
    outdate(viewer);
    set_camera(viewer, viewer->camera.asked, (ml_slice){0}, false);
}

/* Viewers come due at different phases, so that no one tick has them all. */
static int64_t next_review(const ml_viewer *viewer) {
    int64_t period = ML_MAX(viewer->scene->policy.refresh_ms, 1), now = viewer->scene->clock_ms;
    int64_t phase = (int64_t)(ml_mix(viewer->player) % (uint64_t)period);
    return now + period - (now + phase) % period;
}

static void start_afresh(ml_viewer *viewer) {
    viewer->moved = true;
    viewer->area.shift = INFINITY;
}

void ml_viewer_update(ml_viewer *viewer, bool urgent) {
    const ml_scene *scene = viewer->scene;
    if (!urgent && scene->clock_ms + ML_SLACK_MS < viewer->next_update_ms) return;
    ml_view_scratch_refresh(viewer->scratch);
    follow_schema(viewer);
    if (viewer->instance) ml_viewer_check_instance(viewer);
    if (viewer->seen != scene->version || viewer->moved)
        viewer->next_update_ms = scene->clock_ms + scene->policy.every_ms;
    if (viewer->terrain_version != scene->terrain.version) ml_viewer_sync_terrain(viewer);
    viewer->panning &= scene->clock_ms < viewer->area.panning_until_ms;
    bool review = scene->clock_ms >= viewer->review_ms;
    viewer->now = ml_coarse(scene->time);
    if (viewer->now - viewer->reviewed > ML_HORIZON) start_afresh(viewer); /* times have wrapped */
    const ml_candidate_list *list = &viewer->candidates;
    if (viewer->seen != scene->version)
        ml_prefetch(list->slots, ML_MIN(list->count * sizeof *list->slots, PREFETCHED_BYTES));
    __builtin_prefetch(list->active.items, 1);
    if (list->free_count) __builtin_prefetch(&list->items[list->first_free], 1);
    if (review)
        ml_prefetch(list->reviews, ML_MIN(list->count * sizeof *list->reviews, PREFETCHED_BYTES));
    while (!ml_viewer_select(viewer, ml_viewer_gather(viewer, urgent), review))
        start_afresh(viewer);
    if (review) viewer->review_ms = next_review(viewer);
    if (urgent || scene->clock_ms + ML_SLACK_MS >= viewer->deadline_ms)
        ml_viewer_flush(viewer, urgent);
    bool closely = scene->clock_ms >= viewer->fit_ms && !viewer->panning && !viewer->backlog;
    if (closely) viewer->fit_ms = scene->clock_ms + FIT_EVERY_MS;
    ml_candidates_fit(&viewer->candidates, closely, &viewer->scratch->touched);
    if (viewer->camera.summaries)
        ml_summary_send(viewer->scratch, ml_scene_space_of(scene, viewer->instance),
                        viewer->camera.quad.box, &viewer->summary, viewer->sink);
}
