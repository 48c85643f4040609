#include "world/plan.h"

const ml_plan *ml_to_plan(ml_value value) {
    ml_reader in = ml_reader_of(ml_value_bytes(value));
    if (ml_read_byte(&in) != ML_TAG_PLAN) return NULL;
    uint64_t size = ml_read_varint(&in);
    if (size <= sizeof(ml_plan) || size > (size_t)(in.end - in.at)) return NULL;
    const ml_plan *plan = (const ml_plan *)in.at;
    return size == sizeof *plan + plan->count * sizeof(ml_waypoint) ? plan : NULL;
}

uint32_t ml_plan_segment(const ml_plan *plan, ml_time time) {
    uint32_t low = 0;
    for (uint32_t left = plan->count, half; left > 1; left -= half) {
        half = left / 2;
        if (plan->start + plan->points[low + half].after_ms <= time) low += half;
    }
    return low;
}

static ml_position tile_position(ml_tile tile) { return (ml_position){tile.x, tile.y}; }

ml_step ml_plan_step(const ml_plan *plan, ml_layout layout, ml_time time) {
    uint32_t segment = ml_plan_segment(plan, time);
    ml_waypoint a = plan->points[segment];
    ml_position at = {a.x, a.y};
    ml_time left = plan->start + a.after_ms;
    if (segment + 1 == plan->count || time <= left) return (ml_step){at, at, time, time};

    ml_waypoint b = plan->points[segment + 1];
    ml_time span = b.after_ms - a.after_ms;
    if (!(plan->flags & ML_PLAN_TILED)) {
        double share = (double)(time - left) / (double)span;
        at = (ml_position){at.x + (b.x - at.x) * share, at.y + (b.y - at.y) * share};
        return (ml_step){at, at, time, time};
    }
    ml_tile from = ml_waypoint_tile(a), to = ml_waypoint_tile(b);
    int64_t steps = ml_layout_distance(layout, from, to);
    if (!steps) return (ml_step){at, at, time, plan->flags & ML_PLAN_WAITS ? time : left + span};
    int64_t taken = (time - left) * steps / span;
    at = tile_position(ml_layout_line_tile(layout, from, to, (int32_t)taken));
    ml_time began = left + (span * taken + steps - 1) / steps;
    if (began == time) return (ml_step){at, at, time, time};
    ml_position next = tile_position(ml_layout_line_tile(layout, from, to, (int32_t)taken + 1));
    return (ml_step){at, next, began, left + (span * (taken + 1) + steps - 1) / steps};
}

ml_position ml_plan_position(const ml_plan *plan, ml_layout layout, ml_time time) {
    ml_step step = ml_plan_step(plan, layout, time);
    return time - step.left < step.due - time ? step.from : step.to;
}

void ml_draft_add(ml_draft *draft, ml_position at, ml_time time) {
    if (!draft->points.count) draft->start = draft->last = time;
    draft->last = ML_MAX(draft->last, time);
    ml_waypoint point = {(float)at.x, (float)at.y, (uint32_t)(draft->last - draft->start)};
    if (draft->points.count) {
        ml_waypoint last = draft->points.items[draft->points.count - 1];
        if (last.x == point.x && last.y == point.y && last.after_ms == point.after_ms) return;
    }
    ML_PUSH(draft->points, point);
}

void ml_draft_copy(ml_draft *draft, const ml_plan *plan, uint32_t first, uint32_t end) {
    for (const ml_waypoint *point = plan->points + first; point < plan->points + end; point++)
        ml_draft_add(draft, (ml_position){point->x, point->y}, plan->start + point->after_ms);
}

ml_value ml_draft_finish(ml_draft *draft, uint8_t flags, uint8_t to_clearance) {
    ml_plan head = {draft->start, (uint32_t)draft->points.count, flags, to_clearance};
    size_t point_bytes = draft->points.count * sizeof(ml_waypoint);
    draft->points.count = 0;
    if (draft->last - draft->start > ML_PLAN_MAX_MS) return ML_NIL;
    draft->encoded.size = 0;
    ml_buffer_byte(&draft->encoded, ML_TAG_PLAN);
    ml_buffer_varint(&draft->encoded, sizeof head + point_bytes);
    ml_buffer_add(&draft->encoded, &head, sizeof head);
    ml_buffer_add(&draft->encoded, draft->points.items, point_bytes);
    return ml_value_decode(ml_buffer_slice(&draft->encoded));
}

void ml_draft_free(ml_draft *draft) {
    free(draft->points.items);
    ml_buffer_free(&draft->encoded);
}

static ml_time stretch(ml_time time, ml_time now, double factor) {
    double limit = 2.0 * ML_PLAN_MAX_MS; /* too long either way, and safe to round */
    return now + llround(fmax(-limit, fmin((double)(time - now) * factor, limit)));
}

ml_value ml_plan_retime(const ml_plan *plan, ml_layout layout, ml_time now, double factor,
                        ml_draft *draft) {
    ml_step step = ml_plan_step(plan, layout, now);
    ml_draft_add(draft, step.from, stretch(step.left, now, factor));
    for (uint32_t i = ml_plan_segment(plan, now) + 1; i < plan->count; i++) {
        ml_waypoint point = plan->points[i];
        ml_draft_add(draft, (ml_position){point.x, point.y},
                     stretch(plan->start + point.after_ms, now, factor));
    }
    return ml_draft_finish(draft, plan->flags, plan->to_clearance);
}
