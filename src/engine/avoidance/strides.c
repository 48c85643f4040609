#include "engine/avoidance/strides.h"

#include "world/place.h"

ml_position ml_plane_position(ml_layout layout, ml_position at) {
    if (layout.stagger == ML_STAGGER_NONE) return at;
    ml_axial axial = ml_layout_to_axial(layout, ml_position_tile(at));
    if (layout.shape != ML_SHAPE_HEX) return (ml_position){axial.q, axial.r};
    return (ml_position){axial.q + axial.r / 2.0, axial.r * sqrt(3) / 2};
}

ml_position ml_plane_to_map(ml_layout layout, ml_position at) {
    if (layout.stagger == ML_STAGGER_NONE) return at;
    if (layout.shape == ML_SHAPE_HEX) at = (ml_position){at.x - at.y / sqrt(3), at.y * 2 / sqrt(3)};
    ml_tile axial = ml_position_tile(at),
            tile = ml_layout_from_axial(layout, (ml_axial){axial.x, axial.y});
    return (ml_position){tile.x, tile.y};
}

/* A segment of a plan, in equal parts. On tiles, a routed one keeps to one direction. */
typedef struct {
    ml_waypoint a, b;
    ml_position from, to;
    bool tiled;
    int64_t parts;
} segment;

static ml_position place_after(const segment *self, int64_t parts) {
    if (parts == self->parts) return self->to;
    ml_position a = self->from, b = self->to;
    double done = (double)parts, all = (double)self->parts;
    return (ml_position){a.x + (b.x - a.x) * done / all, a.y + (b.y - a.y) * done / all};
}

/* Since the plan's start. On tiles it is rounded as in ml_plan_step. */
static double time_after(const segment *self, int64_t parts) {
    double ms = (double)(self->b.after_ms - self->a.after_ms) * (double)parts / (double)self->parts;
    return self->a.after_ms + (self->tiled ? ceil(ms) : ms);
}

static segment segment_at(const ml_plan *plan, ml_layout layout, uint32_t index, double longest) {
    ml_waypoint a = plan->points[index], b = plan->points[index + 1];
    bool tiled = plan->flags & ML_PLAN_TILED;
    double parts =
        tiled ? ml_layout_distance(layout, ml_waypoint_tile(a), ml_waypoint_tile(b))
              : ceil(ml_straight_distance((ml_position){a.x, a.y}, (ml_position){b.x, b.y}) /
                     longest);
    return (segment){a,
                     b,
                     ml_plane_position(layout, (ml_position){a.x, a.y}),
                     ml_plane_position(layout, (ml_position){b.x, b.y}),
                     tiled,
                     (int64_t)fmax(1, parts)};
}

bool ml_plan_strides(const ml_plan *plan, ml_layout layout, ml_stride_range range,
                     ml_strides *out) {
    double start = (double)plan->start, length = 0;
    out->count = 0;
    for (uint32_t i = ml_plan_segment(plan, (ml_time)range.since); i + 1 < plan->count; i++) {
        segment line = segment_at(plan, layout, i, range.longest);
        double span = fmax(1, line.b.after_ms - line.a.after_ms),
               done = fmax(0, range.since - start - line.a.after_ms) / span;
        int64_t part = (int64_t)(done * (double)line.parts);
        ml_stride stride = {.to = place_after(&line, part),
                            .ends = start + time_after(&line, part)};
        while (part++ < line.parts) {
            if (length >= range.length || stride.ends > range.until) return false;
            stride = (ml_stride){stride.to, place_after(&line, part), stride.ends,
                                 start + time_after(&line, part)};
            if (stride.ends < range.since) continue;
            ML_PUSH(*out, stride);
            length += ml_stride_length(stride);
        }
    }
    ml_waypoint last = plan->points[plan->count - 1];
    ml_position end = ml_plane_position(layout, (ml_position){last.x, last.y});
    ML_PUSH(*out, (ml_stride){end, end, (double)ml_plan_arrival(plan), INFINITY});
    return true;
}

double ml_strides_time_at(const ml_strides *strides, double length) {
    for (size_t i = 0; i < strides->count; i++) {
        length -= ml_stride_length(strides->items[i]);
        if (length < 0) return strides->items[i].begins;
    }
    return INFINITY;
}
