/* Convex quadrilaterals, and what lies in them or crosses them. Edges count as inside. */
#ifndef ML_VIEW_QUAD_H
#define ML_VIEW_QUAD_H
#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

typedef struct {
    float x, y;
} ml_vec2;

typedef struct {
    float x0, y0, x1, y1;
} ml_box;

/** One lane for each side of a quad. */
typedef float ml_float4 __attribute__((vector_size(16)));
typedef int16_t ml_short8 __attribute__((vector_size(16)));
typedef uint16_t ml_ushort8 __attribute__((vector_size(16)));
typedef uint64_t ml_long2 __attribute__((vector_size(16)));

static inline ml_float4 ml_float4_max(ml_float4 a, ml_float4 b) {
    ml_float4 most;
    for (int i = 0; i < 4; i++) most[i] = ML_MAX(a[i], b[i]);
    return most;
}

/** So signed that a smaller box is greater in every lane. */
static inline ml_float4 ml_box_lanes(ml_box box) {
    return (ml_float4){box.x0, box.y0, box.x1, box.y1} * (ml_float4){1, 1, -1, -1};
}

/** The points of `box` for which nx * x + ny * y <= limit on all four sides. */
typedef struct {
    ml_box box;
    ml_float4 nx, ny, limit;
} ml_quad;

/** False unless the corners are convex, in either winding. They may coincide. */
bool ml_quad_from_corners(const ml_vec2 corners[4], ml_quad *quad);
ml_quad ml_quad_grow(const ml_quad *quad, float margin);

/** Takes in all that the quad passes over when it is moved by that much. */
ml_quad ml_quad_sweep(const ml_quad *quad, ml_vec2 move);

static inline bool ml_box_overlaps(ml_box a, ml_box b) {
    return (a.x0 <= b.x1) & (b.x0 <= a.x1) & (a.y0 <= b.y1) & (b.y0 <= a.y1);
}
static inline ml_box ml_box_union(ml_box a, ml_box b) {
    return (ml_box){a.x0 < b.x0 ? a.x0 : b.x0, a.y0 < b.y0 ? a.y0 : b.y0, a.x1 > b.x1 ? a.x1 : b.x1,
                    a.y1 > b.y1 ? a.y1 : b.y1};
}
static inline ml_box ml_box_grow(ml_box box, float margin) {
    return (ml_box){box.x0 - margin, box.y0 - margin, box.x1 + margin, box.y1 + margin};
}
static inline ml_box ml_box_at(ml_vec2 at) { return (ml_box){at.x, at.y, at.x, at.y}; }
static inline ml_box ml_box_between(ml_vec2 a, ml_vec2 b) {
    return ml_box_union(ml_box_at(a), ml_box_at(b));
}

/** How far the point is beyond the farthest side, which is not above 0 inside. It must move at
 *  least as far as this, either way, to cross the border. */
static inline float ml_quad_beyond(const ml_quad *quad, ml_vec2 at) {
    ml_float4 sides = quad->nx * at.x + quad->ny * at.y - quad->limit;
    ml_float4 edges = ml_box_lanes(quad->box) - (ml_float4){at.x, at.y, -at.x, -at.y};
    ml_float4 most = ml_float4_max(sides, edges);
    most = ml_float4_max(most, (ml_float4){most[2], most[3], most[2], most[3]});
    return ML_MAX(most[0], most[1]);
}

static inline bool ml_box_contains(ml_box outer, ml_box inner) {
    return (outer.x0 <= inner.x0) & (inner.x1 <= outer.x1) & (outer.y0 <= inner.y0) &
           (inner.y1 <= outer.y1);
}

/** Whether the whole outline of a quad with those corners, grown by the margin, is inside. Its
 * sides must run as the quad's do. */
bool ml_quad_holds(const ml_quad *quad, const ml_vec2 corners[4], float margin);

/** The part of the line from `a` to `b` that is inside, as shares of its length; false if none. */
bool ml_quad_clip(const ml_quad *quad, ml_vec2 a, ml_vec2 b, float *enters, float *leaves);
bool ml_box_clip(ml_box box, ml_vec2 a, ml_vec2 b, float *enters, float *leaves);
#endif
