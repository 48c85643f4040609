#include "view/viewer_state.h"

enum {
    FULL_MESSAGE_BYTES = 256 << 10,
    CACHE_LINE_BYTES = 64,
    PREFETCHED_BYTES = 1024, /* of a list; the processor follows a longer one by itself */
    PAN_PAUSE_MS = 400,
    SLACK_MS = 25, /* ticks jitter, and what is nearly due should not wait for the next */
};

ml_viewer *ml_viewer_new(ml_view_scratch *scratch, ml_id player, ml_sink sink) {
    const ml_scene *scene = scratch->scene;
    ml_viewer *viewer = ML_NEW(ml_viewer);
    *viewer = (ml_viewer){scene, scratch, sink, player, .began = scene->time};
    viewer->camera = ml_camera_grant(&ML_CAMERA_OFF, &scene->policy, scene->main.geometry.tiled);
    viewer->main_terrain = ml_terrain_fetched(scene, &scene->main);
    viewer->policy_epoch = scene->policy_epoch;
    viewer->deadline_ms = scene->clock_ms;
    return viewer;
}

void ml_viewer_free(ml_viewer *viewer) {
    if (!viewer) return;
    free(viewer->candidates.items);
    free(viewer->slots.items);
    free(viewer->reviews.items);
    ml_idmap_free(&viewer->relations);
    ml_idmap_free(&viewer->follows);
    free(viewer);
}

size_t ml_viewer_held(const ml_viewer *viewer) { return viewer->held; }

static void prefetch(const void *start, size_t size) {
    for (size_t at = 0; at < size; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)start + at);
}

void ml_viewer_prefetch(const ml_viewer *viewer) { prefetch(viewer, sizeof *viewer); }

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
    if (!ml_camera_parse(request, &parsed, error)) return false;
    ml_slice id = ml_codec_get(request, "id");
    set_camera(viewer, parsed, id, id.size || !viewer->looked);
    viewer->panning = viewer->looked && viewer->scene->clock_ms < viewer->panning_until_ms;
    viewer->panning_until_ms = viewer->scene->clock_ms + PAN_PAUSE_MS;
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
    viewer->seen = 0;
    outdate(viewer);
    set_camera(viewer, viewer->camera.asked, (ml_slice){0}, false);
}

static void write_leave(ml_viewer *viewer, ml_candidate *candidate, ml_buffer *out) {
    bool seen_to_go =
        candidate->gone && !candidate->visibility.fogged && !candidate->visibility.hidden;
    ml_buffer_varint(out, candidate->id);
    ml_buffer_byte(out, seen_to_go ? ML_WIRE_GONE : ML_WIRE_LEAVE);
    candidate->held = candidate->held_clipped = candidate->resend = false;
    viewer->held--;
}

/* Vision moves between one selection and the next, and nothing may be sent from beyond it. */
static bool lost_in_fog(ml_viewer *viewer, ml_candidate *candidate, uint32_t slot) {
    if (!candidate->visibility.fogged || ml_candidate_in_sight(viewer, candidate, slot))
        return false;
    viewer->counted -= candidate->counted;
    candidate->wanted = candidate->counted = false;
    candidate->score = 0;
    return true;
}

/* Writes a leave or an update, or lists an enter. False if the candidate is still pending. */
static bool write_pending(ml_viewer *viewer, uint32_t index, bool urgent, ml_buffer *out) {
    const ml_scene *scene = viewer->scene;
    ml_candidate *candidate = &viewer->candidates.items[index];
    if (!candidate->wanted || lost_in_fog(viewer, candidate, ml_viewer_slot(viewer, index))) {
        if (candidate->held) write_leave(viewer, candidate, out);
        return true;
    }
    if (!candidate->held) {
        ML_PUSH(viewer->scratch->entering, (uint64_t)candidate->score << 32 | index);
        return false;
    }
    uint32_t waited_ms = (uint32_t)scene->clock_ms - candidate->sent_ms;
    bool early = !urgent && !candidate->outdated && waited_ms + SLACK_MS < candidate->interval_ms;
    if (early || out->size > FULL_MESSAGE_BYTES) {
        int64_t wait_ms = early ? candidate->interval_ms - waited_ms : 0;
        viewer->deadline_ms = ML_MIN(viewer->deadline_ms, scene->clock_ms + wait_ms);
        return false;
    }
    ml_viewer_write_record(viewer, index, out);
    return true;
}

static int by_falling_score(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left < right) - (left > right);
}

/* Returns whether some are left for the next tick. */
static bool write_enters(ml_viewer *viewer, ml_buffer *out) {
    uint64_t *entering = viewer->scratch->entering.items;
    size_t count = viewer->scratch->entering.count, budget = viewer->scene->policy.enters;
    if (count > budget) qsort(entering, count, sizeof(uint64_t), by_falling_score);
    for (size_t i = 0; i < count; i++) {
        uint32_t index = (uint32_t)entering[i];
        bool pinned = viewer->candidates.items[index].pin;
        if ((!budget && !pinned) || out->size > FULL_MESSAGE_BYTES) return true;
        budget -= !pinned;
        ml_viewer_write_record(viewer, index, out);
        viewer->slots.items[index] &= ~ML_PENDING;
    }
    return false;
}

static uint32_t next_pending(const uint32_t *slots, uint32_t from, uint32_t count) {
    for (; from + ML_STRIDE <= count; from += ML_STRIDE) {
        uint32_t any = 0;
        for (size_t i = 0; i < ML_STRIDE; i++) any |= (slots + from)[i];
        if (any & ML_PENDING) break;
    }
    while (from < count && !(slots[from] & ML_PENDING)) from++;
    return from;
}

static void flush(ml_viewer *viewer, bool urgent) {
    const ml_scene *scene = viewer->scene;
    ml_buffer *out = &viewer->scratch->message;
    out->size = viewer->scratch->entering.count = 0;
    ml_buffer_byte(out, ML_MESSAGE_SYNC);
    ml_buffer_varint(out, (uint64_t)scene->time);
    size_t empty = out->size;
    viewer->deadline_ms = INT64_MAX;
    uint32_t *slots = viewer->slots.items, count = (uint32_t)viewer->slots.count;
    for (uint32_t i = next_pending(slots, 0, count); i < count;
         i = next_pending(slots, i + 1, count))
        if (write_pending(viewer, i, urgent, out)) slots[i] &= ~ML_PENDING;
    if (write_enters(viewer, out) || out->size > FULL_MESSAGE_BYTES) {
        out->data[0] = ML_MESSAGE_SYNC_MORE;
        viewer->deadline_ms = viewer->next_update_ms = scene->clock_ms;
    }
    if (out->size > empty) viewer->sink.send(viewer->sink.context, ml_buffer_slice(out));
}

/* Viewers come due at different phases, so that no one tick has them all. */
static int64_t next_review(const ml_viewer *viewer) {
    int64_t period = ML_MAX(viewer->scene->policy.refresh_ms, 1), now = viewer->scene->clock_ms;
    int64_t phase = (int64_t)(ml_mix(viewer->player) % (uint64_t)period);
    return now + period - (now + phase) % period;
}

void ml_viewer_update(ml_viewer *viewer, bool urgent) {
    const ml_scene *scene = viewer->scene;
    if (!urgent && scene->clock_ms + SLACK_MS < viewer->next_update_ms) return;
    ml_view_scratch_refresh(viewer->scratch);
    follow_schema(viewer);
    if (viewer->instance) ml_viewer_check_instance(viewer);
    if (viewer->seen != scene->version || viewer->moved)
        viewer->next_update_ms = scene->clock_ms + scene->policy.every_ms;
    if (viewer->terrain_version != scene->terrain.version) ml_viewer_sync_terrain(viewer);
    viewer->panning &= scene->clock_ms < viewer->panning_until_ms;
    bool review = scene->clock_ms >= viewer->review_ms;
    size_t list_bytes = ML_MIN(viewer->slots.count * sizeof(uint32_t), PREFETCHED_BYTES);
    if (viewer->seen != scene->version) prefetch(viewer->slots.items, list_bytes);
    if (review) prefetch(viewer->reviews.items, list_bytes);
    ml_viewer_select(viewer, ml_viewer_gather(viewer), review);
    if (review) viewer->review_ms = next_review(viewer);
    if (urgent || scene->clock_ms + SLACK_MS >= viewer->deadline_ms) flush(viewer, urgent);
    if (viewer->camera.summaries)
        ml_summary_send(viewer->scratch, ml_scene_space_of(scene, viewer->instance),
                        viewer->camera.quad.box, &viewer->summary, viewer->sink);
}
