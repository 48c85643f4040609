#include "view/camera.h"

static const double MAX_COORDINATE = 1e9;
static const float MOST_TURN = 1e-4f; /* of a side, in radians, that is put down to rounding */

enum { OP, ID, RECT, QUAD, LAYER, CAP, FOCUS, RINGS, LINES, TAGS, HIDDEN, INSTANCE, KEYS };
static const char *const NAMES[KEYS + 1] = {"op",    "id",   "rect",   "quad",
                                            "layer", "cap",  "focus",  "rings",
                                            "lines", "tags", "hidden", "instance"};

static bool read_numbers(ml_slice list, float *numbers, size_t count) {
    ml_item head = ml_codec_head(list);
    if (head.tag != ML_TAG_LIST || head.count != count) return false;
    ml_reader in = ml_codec_contents(list);
    for (size_t i = 0; i < count; i++) {
        double number = ml_codec_number(ml_decode_value(&in), INFINITY);
        if (fabs(number) > MAX_COORDINATE) return false;
        numbers[i] = (float)number;
    }
    return true;
}

static bool read_vec2(ml_slice list, ml_vec2 *at) {
    float numbers[2] = {0};
    bool ok = read_numbers(list, numbers, 2);
    *at = (ml_vec2){numbers[0], numbers[1]};
    return ok;
}

static bool read_rect(ml_slice rect, ml_vec2 corners[4], ml_error *error) {
    float edges[4];
    if (!read_numbers(rect, edges, 4))
        return ml_fail(error, "\"rect\" must be [x0, y0, x1, y1], each within a billion");
    for (int i = 0; i < 4; i++)
        corners[i] = (ml_vec2){edges[i == 1 || i == 2 ? 2 : 0], edges[i < 2 ? 1 : 3]};
    return true;
}

static bool read_quad(ml_slice quad, ml_vec2 corners[4], ml_error *error) {
    ml_item head = ml_codec_head(quad);
    bool ok = head.tag == ML_TAG_LIST && head.count == 4;
    ml_reader in = ml_codec_contents(quad);
    for (int i = 0; ok && i < 4; i++) ok = read_vec2(ml_decode_value(&in), &corners[i]);
    if (!ok) return ml_fail(error, "\"quad\" must be four corners [x, y], each within a billion");
    ml_quad convex;
    return ml_quad_from_corners(corners, &convex) ||
           ml_fail(error, "\"quad\" must be convex, with its corners in order");
}

static bool read_shape(const ml_slice *values, ml_camera_request *request, ml_error *error) {
    ml_slice rect = values[RECT], quad = values[QUAD];
    if (rect.size && quad.size) return ml_fail(error, "a view has \"rect\" or \"quad\", not both");
    if (rect.size && !read_rect(rect, request->corners, error)) return false;
    if (quad.size && !read_quad(quad, request->corners, error)) return false;
    request->on = rect.size || quad.size;
    for (int i = 0; i < 4; i++) {
        request->focus.x += request->corners[i].x / 4;
        request->focus.y += request->corners[i].y / 4;
    }
    ml_slice focus = values[FOCUS], rings = values[RINGS];
    if (focus.size && !read_vec2(focus, &request->focus))
        return ml_fail(error, "\"focus\" must be [x, y], each within a billion");
    float *radii = request->rings;
    if (rings.size && !(read_numbers(rings, radii, 2) && radii[0] >= 0 && radii[0] <= radii[1]))
        return ml_fail(error, "\"rings\" must be [near, buffer], with 0 <= near <= buffer");
    return true;
}

static bool read_flag(const ml_slice *values, int key, bool *flag, ml_error *error) {
    ml_slice value = values[key];
    if (!value.size) return true;
    *flag = ml_codec_true(value);
    return *flag || ml_codec_head(value).tag == ML_TAG_FALSE ||
           ml_fail(error, "\"%s\" must be true or false", NAMES[key]);
}

static bool read_count(const ml_slice *values, int key, int least, int *count, ml_error *error) {
    ml_slice value = values[key];
    ml_item item = ml_codec_head(value);
    if (!value.size) return true;
    if (item.tag != ML_TAG_INT || item.number < least)
        return ml_fail(error, "\"%s\" must be a whole number of at least %d", NAMES[key], least);
    *count = (int)fmin(item.number, INT32_MAX);
    return true;
}

static bool read_instance(ml_slice value, ml_id *instance, ml_error *error) {
    ml_item item = ml_codec_head(value);
    if (!value.size) return true;
    if (item.tag != ML_TAG_INT || item.number < 1 || item.number > (double)ML_MAX_ID)
        return ml_fail(error,
                       "\"instance\" must be an instance's id; leave it out for the main map");
    *instance = (ml_id)item.number;
    return true;
}

bool ml_camera_parse(ml_slice message, ml_camera_request *request, ml_slice *id, ml_error *error) {
    ml_slice values[KEYS] = {0};
    *request = ML_CAMERA_OFF;
    if (!ml_message_read_keys(message, "a view", NAMES, values, error)) return false;
    *id = values[ID];
    return read_instance(values[INSTANCE], &request->instance, error) &&
           read_shape(values, request, error) &&
           read_count(values, LAYER, 1, &request->layer, error) &&
           read_count(values, CAP, 0, &request->cap, error) &&
           read_flag(values, LINES, &request->lines, error) &&
           read_flag(values, TAGS, &request->tags, error) &&
           read_flag(values, HIDDEN, &request->hidden, error);
}

static float clamp(float value, float least, float most) {
    return fmaxf(least, fminf(value, most));
}

static void shrink(ml_camera *camera, float scale) {
    ml_box box = camera->quad.box;
    ml_vec2 focus = camera->asked.focus;
    ml_vec2 centre = {clamp(focus.x, box.x0, box.x1), clamp(focus.y, box.y0, box.y1)};
    for (int i = 0; i < 4; i++) {
        camera->corners[i].x = centre.x + (camera->corners[i].x - centre.x) * scale;
        camera->corners[i].y = centre.y + (camera->corners[i].y - centre.y) * scale;
    }
    ml_quad_from_corners(camera->corners, &camera->quad);
    camera->shrunk = true;
}

ml_camera ml_camera_grant(const ml_camera_request *request, const ml_policy *policy, bool tiled) {
    ml_camera camera = {.asked = *request, .tiled = tiled};
    camera.margin = fmaxf(policy->margin, tiled ? ML_LEAST_TILED_MARGIN : 0);
    memcpy(camera.corners, request->corners, sizeof camera.corners);
    ml_quad_from_corners(camera.corners, &camera.quad);
    ml_box box = camera.quad.box;
    float span = fmaxf(box.x1 - box.x0, box.y1 - box.y0);
    int layer = request->layer ? ML_MIN(request->layer - 1, policy->layer_count) : 0;
    while (!request->layer && layer < policy->layer_count && span > policy->spans[layer]) layer++;

    camera.summaries = request->on && layer == policy->layer_count;
    camera.entities = request->on && !camera.summaries;
    camera.layer = (uint8_t)ML_MIN(layer, policy->layer_count - 1);
    if (camera.entities && span > policy->spans[layer])
        shrink(&camera, policy->spans[layer] / span);
    camera.cap = request->cap < 0 ? policy->cap : ML_MIN((uint32_t)request->cap, policy->max_cap);
    for (int i = 0; i < 4; i++) {
        float dx = camera.corners[i].x - request->focus.x;
        float dy = camera.corners[i].y - request->focus.y;
        camera.reach = fmaxf(camera.reach, hypotf(dx, dy) + 1e-3f);
    }
    return camera;
}

static bool differs_only_in_place(const ml_camera *a, const ml_camera *b) {
    const ml_camera_request *left = &a->asked, *right = &b->asked;
    return a->entities && b->entities && a->layer == b->layer && a->cap == b->cap &&
           left->instance == right->instance && left->rings[0] == right->rings[0] &&
           left->rings[1] == right->rings[1] && left->lines == right->lines &&
           left->tags == right->tags && left->hidden == right->hidden;
}

float ml_camera_shift(const ml_camera *from, const ml_camera *to) {
    if (!differs_only_in_place(from, to)) return INFINITY;
    ml_box a = from->quad.box, b = to->quad.box;
    float shift =
        hypotf(to->asked.focus.x - from->asked.focus.x, to->asked.focus.y - from->asked.focus.y);
    float edges[] = {a.x0 - b.x0, a.y0 - b.y0, a.x1 - b.x1, a.y1 - b.y1};
    for (int i = 0; i < 4; i++) {
        float turn =
            fabsf(from->quad.nx[i] - to->quad.nx[i]) + fabsf(from->quad.ny[i] - to->quad.ny[i]);
        if (turn > MOST_TURN) return INFINITY;
        float side = from->quad.nx[i] * to->corners[i].x + from->quad.ny[i] * to->corners[i].y -
                     from->quad.limit[i];
        shift = fmaxf(shift, fmaxf(fabsf(side), fabsf(edges[i])));
    }
    return shift + to->reach / 100; /* for what turn there is */
}

void ml_camera_describe(const ml_camera *camera, ml_builder *message) {
    if (camera->asked.instance) ml_put_number(message, "instance", (double)camera->asked.instance);
    ml_put_number(message, "layer", camera->layer + 1 + camera->summaries);
    ml_put_number(message, "cap", camera->cap);
    if (!camera->asked.on) return;
    ml_encode_list(ml_builder_key(message, "quad"), 4);
    for (int i = 0; i < 4; i++)
        ml_encode_floats(message->out, (float[]){camera->corners[i].x, camera->corners[i].y}, 2);
}
