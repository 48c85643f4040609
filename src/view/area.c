/* Chooses the area in which a viewer looks for candidates, and which of them a move of its camera
 * leaves in doubt. In a pan, most moves need no search and few candidates judged. */
#include "view/viewer_state.h"

/* A panning viewer's `least_speed` covers its camera's reach in this time. The faster it is, the
 * fewer reviews a shift brings on, and the more come by themselves. */
enum { REACH_MS = 15000 };

static const float WAVER = 0.04f; /* of the reach, by which a pan may stray from its course */

static uint8_t crossing_of(const ml_candidate *candidate) {
    return (uint8_t)(candidate->nearby | candidate->crosses << 1);
}

static void note_crossings(ml_viewer *viewer) {
    const ml_candidate_list *list = &viewer->candidates;
    viewer->scratch->crossings.size = 0;
    uint8_t *crossings = ml_buffer_extend(&viewer->scratch->crossings, list->count);
    for (uint32_t i = 0, count = list->count; i < count; i++)
        crossings[i] = crossing_of(&list->items[i]);
}

/* Makes due the reviews of those for which a search has found something else than the last. */
static void review_crossings(ml_viewer *viewer) {
    const ml_candidate_list *list = &viewer->candidates;
    const uint8_t *before = viewer->scratch->crossings.data;
    ml_short_time now = ml_viewer_after(viewer, 0);
    for (size_t i = 0, count = viewer->scratch->crossings.size; i < count; i++) {
        const ml_candidate *candidate = &list->items[i];
        bool ends_first = candidate->crosses & ((int16_t)(candidate->until - list->reviews[i]) < 0);
        int review = list->reviews[i] + ((candidate->until - list->reviews[i]) & -ends_first);
        list->reviews[i] =
            (ml_short_time)(now + ((review - now) & -(crossing_of(candidate) == before[i])));
    }
}

/* Makes due the reviews of those that a shift may have put in another ring. */
static void hasten_reviews(ml_viewer *viewer) {
    ml_short_time *reviews = viewer->candidates.reviews;
    float units = viewer->area.shift / (viewer->area.least_speed * ML_COARSE_MS);
    ml_short_time sooner = (ml_short_time)(units + 1);
    for (size_t i = 0, count = viewer->candidates.count; i < count; i += 8)
        for (size_t lane = 0; lane < 8; lane++) reviews[i + lane] -= sooner;
}

/* Whether the camera has only shifted in a pan, by so little that much of its view is the same. */
static bool is_in_pan(const ml_viewer *viewer) {
    return viewer->panning && viewer->area.least_speed > 0 &&
           viewer->area.shift < viewer->camera.reach;
}

/* In a pan, lines wait for the next search, which comes before their interval is over. */
bool ml_viewer_area_serves(const ml_viewer *viewer, bool urgent) {
    const ml_view_area *area = &viewer->area;
    if (!viewer->panning && !area->least_speed) return !viewer->moved;
    int64_t age_ms = viewer->scene->clock_ms - area->searched_ms;
    return !urgent && is_in_pan(viewer) && age_ms + ML_SLACK_MS < viewer->scene->policy.lines_ms &&
           ml_quad_holds(&area->quad, viewer->camera.corners, viewer->camera.margin);
}

/* It supposes that a pan will go on as it has since the last search. */
void ml_viewer_choose_area(ml_viewer *viewer) {
    const ml_scene *scene = viewer->scene;
    const ml_camera *camera = &viewer->camera;
    ml_view_area *area = &viewer->area;
    ml_vec2 move = {camera->asked.focus.x - area->focus.x, camera->asked.focus.y - area->focus.y};
    float elapsed_ms = (float)ML_MAX(scene->clock_ms - area->searched_ms, 1);
    area->focus = camera->asked.focus;
    area->searched_ms = scene->clock_ms;
    area->quad = ml_quad_grow(&camera->quad, camera->margin);
    if (!is_in_pan(viewer)) return;
    note_crossings(viewer);
    if (scene->policy.lines_ms <= scene->policy.every_ms) return;
    float scale = (float)(scene->policy.lines_ms - scene->policy.every_ms) / elapsed_ms;
    scale = fminf(scale, camera->reach / 2 / (hypotf(move.x, move.y) + 1e-9f));
    ml_quad loose = ml_quad_grow(&area->quad, camera->reach * WAVER);
    area->quad = ml_quad_sweep(&loose, (ml_vec2){move.x * scale, move.y * scale});
}

ml_judgement ml_viewer_follow_camera(ml_viewer *viewer, bool searched, bool relations_dirty) {
    ml_view_area *area = &viewer->area;
    ml_judgement which = ML_JUDGE_TOUCHED;
    if (relations_dirty || (searched && !is_in_pan(viewer))) {
        area->least_speed = viewer->panning ? viewer->camera.reach / REACH_MS : 0;
        which = ML_JUDGE_ALL;
    } else if (searched || viewer->moved) {
        if (searched) review_crossings(viewer);
        hasten_reviews(viewer);
        which = ML_JUDGE_DUE;
    }
    area->shift = 0;
    return which;
}
