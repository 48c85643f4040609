#include "view/quad.h"

#include <math.h>

static double turn(ml_vec2 a, ml_vec2 b, ml_vec2 c) {
    return ((double)b.x - a.x) * ((double)c.y - a.y) - ((double)b.y - a.y) * ((double)c.x - a.x);
}

bool ml_quad_from_corners(const ml_vec2 corners[4], ml_quad *quad) {
    bool left = false, right = false;
    *quad = (ml_quad){.box = ml_box_at(corners[0])};
    for (int i = 0; i < 4; i++) {
        double bend = turn(corners[i], corners[(i + 1) % 4], corners[(i + 2) % 4]);
        left |= bend > 0;
        right |= bend < 0;
        quad->box = ml_box_union(quad->box, ml_box_at(corners[i]));
    }
    for (int i = 0; i < 4; i++) {
        ml_vec2 a = corners[i], b = corners[(i + 1) % 4];
        double length = hypot((double)b.x - a.x, (double)b.y - a.y) * (right ? -1 : 1);
        quad->limit[i] = 1e18f; /* a side of no length keeps nothing out */
        if (length == 0) continue;
        double nx = (b.y - a.y) / length, ny = (a.x - b.x) / length;
        /* Rounding must not push a point on the edge outside. */
        double slack = 1e-6 * (1 + fabsf(a.x) + fabsf(a.y) + fabs(length));
        quad->nx[i] = (float)nx;
        quad->ny[i] = (float)ny;
        quad->limit[i] = (float)(nx * a.x + ny * a.y + slack);
    }
    return !(left && right);
}

ml_quad ml_quad_grow(const ml_quad *quad, float margin) {
    ml_quad grown = *quad;
    grown.box = ml_box_grow(quad->box, margin);
    for (int i = 0; i < 4; i++) grown.limit[i] += margin;
    return grown;
}

ml_quad ml_quad_sweep(const ml_quad *quad, ml_vec2 move) {
    ml_quad swept = *quad;
    ml_box box = quad->box;
    swept.box = ml_box_union(
        box, (ml_box){box.x0 + move.x, box.y0 + move.y, box.x1 + move.x, box.y1 + move.y});
    for (int i = 0; i < 4; i++)
        swept.limit[i] += fmaxf(quad->nx[i] * move.x + quad->ny[i] * move.y, 0);
    return swept;
}

bool ml_quad_holds(const ml_quad *quad, const ml_vec2 corners[4], float margin) {
    for (int i = 0; i < 4; i++)
        if (ml_quad_beyond(quad, corners[i]) > -margin) return false;
    return true;
}

/* Narrows the shares to where a value that runs from `from` to `to` is not above 0. */
static bool narrow(float from, float to, float *enters, float *leaves) {
    if (from > 0 && to > 0) return false;
    if (from > 0) *enters = ML_MAX(*enters, from / (from - to));
    if (to > 0) *leaves = ML_MIN(*leaves, from / (from - to));
    return *enters <= *leaves;
}

bool ml_box_clip(ml_box box, ml_vec2 a, ml_vec2 b, float *enters, float *leaves) {
    *enters = 0;
    *leaves = 1;
    return narrow(box.x0 - a.x, box.x0 - b.x, enters, leaves) &&
           narrow(a.x - box.x1, b.x - box.x1, enters, leaves) &&
           narrow(box.y0 - a.y, box.y0 - b.y, enters, leaves) &&
           narrow(a.y - box.y1, b.y - box.y1, enters, leaves);
}

bool ml_quad_clip(const ml_quad *quad, ml_vec2 a, ml_vec2 b, float *enters, float *leaves) {
    if (!ml_box_clip(quad->box, a, b, enters, leaves)) return false;
    for (int i = 0; i < 4; i++)
        if (!narrow(quad->nx[i] * a.x + quad->ny[i] * a.y - quad->limit[i],
                    quad->nx[i] * b.x + quad->ny[i] * b.y - quad->limit[i], enters, leaves))
            return false;
    return true;
}
