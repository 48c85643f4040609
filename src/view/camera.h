/* What a client asks to see, and what of that it is granted. */
#ifndef ML_VIEW_CAMERA_H
#define ML_VIEW_CAMERA_H
#include <math.h>

#include "view/message.h"
#include "view/policy.h"
#include "view/quad.h"

typedef struct {
    ml_id instance; /* 0 for the main map */
    ml_vec2 corners[4], focus;
    float rings[2];
    int layer; /* from 1; 0 for the closest that fits */
    int cap;   /* -1 for the game's */
    bool on, lines, tags, hidden;
} ml_camera_request;

#define ML_CAMERA_OFF ((ml_camera_request){.rings = {INFINITY, INFINITY}, .cap = -1, .lines = true})

typedef struct {
    ml_camera_request asked;
    ml_vec2 corners[4];
    ml_quad quad;
    float margin;
    float reach; /* from the focus to the farthest corner */
    uint32_t cap;
    uint8_t layer;                    /* from 0; the last with entities, when it is summaries */
    bool entities, summaries, shrunk; /* with neither of the first two, it is off */
    bool tiled;                       /* its map is */
} ml_camera;

/** Reads a `view` message. Its `id` is empty if it has none. */
bool ml_camera_parse(ml_slice message, ml_camera_request *request, ml_slice *id, ml_error *error);
ml_camera ml_camera_grant(const ml_camera_request *request, const ml_policy *policy, bool tiled);
/** The farthest that any border of the view or of a ring has moved. It is infinite if the camera
 *  has turned, or has changed in more than its place. */
float ml_camera_shift(const ml_camera *from, const ml_camera *to);
/** Adds what was granted to a `view` message. */
void ml_camera_describe(const ml_camera *camera, ml_builder *message);
#endif
