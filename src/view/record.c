/* Writes the record that takes a client from what it holds of an entity to what it should. Most
 * clients of one entity need the same bytes, so those are made once in a step and then copied. */
#include "view/viewer_state.h"

typedef struct {
    const ml_scene *scene;
    const ml_viewer *viewer;
    const ml_object *object;
    ml_candidate *candidate;
    uint32_t slot, since;
    uint8_t detail;
    bool entering, tagged, moving;
    bool elsewhere; /* it is on another map than the camera */
} record_writer;

uint64_t ml_object_version(const ml_scene *scene, const ml_object *object, uint16_t aspect,
                           ml_audience audience) {
    const ml_kind_policy *kind = &scene->policy.kinds[object->kind];
    ml_record record = ml_object_record(scene, object);
    uint64_t sum = ml_hash_pair(object->owner, object->team);
    for (uint32_t i = 0; i < kind->field_count; i++)
        if (ml_field_in_aspect(&kind->fields[i], aspect) && kind->fields[i].see <= audience)
            sum +=
                ml_hash_pair(record.kind->fields[i].salt, ml_value_hash(ml_record_get(record, i)));
    return ml_mix(sum) >> 16;
}

/* A client keeps the fields of a closer layer than it needs, but only until one of them changes. */
static uint8_t detail_to_hold(const record_writer *self) {
    const ml_candidate *candidate = self->candidate;
    if (self->entering || self->detail <= candidate->held_detail) return self->detail;
    const ml_kind_policy *kind = &self->scene->policy.kinds[self->object->kind];
    const uint32_t *versions = ml_object_field_versions(self->scene, self->object);
    int detail = candidate->held_detail;
    for (size_t i = 0; i < kind->pushed.count; i++) {
        const ml_field_policy *field = &kind->fields[kind->pushed.items[i]];
        if (versions[i] > self->since && field->see <= candidate->visibility.audience &&
            field->layer < self->detail)
            detail = ML_MAX(detail, field->layer + 1);
    }
    return (uint8_t)detail;
}

/* Empty if the client must be sent the whole value. */
static ml_slice patch_of(const record_writer *self, uint16_t number, ml_value value) {
    if (!self->viewer->patches || !ml_value_is_patchable(value)) return (ml_slice){0};
    return ml_patch_since(&self->viewer->scratch->patches, self->scene->undo_log,
                          (ml_undo_subject){self->object->id, number}, self->since, value);
}

static int write_fields(const record_writer *self, ml_buffer *out) {
    ml_candidate *candidate = self->candidate;
    const ml_kind_policy *kind = &self->scene->policy.kinds[self->object->kind];
    const uint32_t *versions = ml_object_field_versions(self->scene, self->object);
    ml_record record = ml_object_record(self->scene, self->object);
    uint8_t detail = detail_to_hold(self);
    ml_builder fields = ml_build_counted(out);
    for (size_t i = 0; i < kind->pushed.count; i++) {
        uint16_t number = kind->pushed.items[i];
        const ml_field_policy *field = &kind->fields[number];
        bool had = !self->entering && field->see <= candidate->held_audience &&
                   field->layer >= candidate->held_detail;
        bool has = field->see <= candidate->visibility.audience && field->layer >= detail;
        if (had ? has && versions[i] <= self->since : !has) continue;
        ml_value value = ml_record_get(record, number);
        if (!had && value == ML_NIL) continue;
        ml_slice patch = had && has ? patch_of(self, number, value) : (ml_slice){0};
        if (patch.size && !ml_codec_head(patch).count) continue; /* it has changed back */
        ml_buffer_varint(ml_builder_item(&fields), number);
        if (patch.size)
            ml_wire_write_patch(out, patch);
        else if (has)
            ml_wire_write_value(out, field, value);
        else
            ml_buffer_byte(out, ML_WIRE_DROPPED);
    }
    candidate->held_detail = detail;
    ml_builder_end(&fields);
    out->size -= !fields.count;
    return fields.count ? ML_WIRE_FIELDS : 0;
}

static int write_tag(const record_writer *self, ml_buffer *out) {
    ml_candidate *candidate = self->candidate;
    const ml_kind_policy *kind = &self->scene->policy.kinds[self->object->kind];
    const uint32_t *versions = ml_object_field_versions(self->scene, self->object);
    uint8_t audience = candidate->visibility.audience;
    bool changed = self->entering || audience != candidate->held_audience ||
                   self->object->side_version > self->since;
    for (size_t i = 0; i < kind->pushed.count; i++)
        changed |= kind->fields[kind->pushed.items[i]].see <= audience && versions[i] > self->since;
    candidate->held_detail = 0;
    if (changed) ml_buffer_varint(out, ml_object_version(self->scene, self->object, 0, audience));
    return changed ? ML_WIRE_TAG : 0;
}

static int write_route(const record_writer *self, bool replaced, ml_buffer *out) {
    const ml_object *object = self->object;
    ml_candidate *candidate = self->candidate;
    bool corrected =
        replaced ? object->corrected : object->fix_version > self->since || candidate->resend;
    if (!replaced && !corrected) return 0;
    ml_time now = self->scene->time;
    const ml_client_route *route = ml_motion_route(self->scene, self->slot);
    ml_wire_fix fix = corrected ? ml_client_route_fix(route, object->plan, now)
                                : (ml_wire_fix){.segment = ml_object_segment(object, now)};
    replaced |= fix.segment < candidate->first_point;
    if (replaced) {
        const ml_plan *plan = ml_client_route_plan(route, object->plan);
        ml_wire_plan rest = {
            plan->start,
            plan->points + fix.segment,
            plan->count - fix.segment,
            .passed_ms = plan->points[fix.segment].after_ms - plan->points[0].after_ms,
            .tiled = plan->flags & ML_PLAN_TILED,
            .repeats = self->scene->motion.repeats.items[self->slot] + fix.segment};
        ml_wire_write_plan(out, &rest, now);
        candidate->first_point = fix.segment;
    }
    fix.segment -= candidate->first_point;
    if (corrected) ml_wire_write_fix(out, &fix, now);
    return (replaced ? ML_WIRE_MOVES : 0) | (corrected ? ML_WIRE_FIX : 0);
}

static int write_clipped(const record_writer *self, bool replaced, ml_buffer *out) {
    replaced |= self->object->fix_version > self->since;
    if (!replaced && !self->candidate->resend) return 0;
    ml_wire_plan plan = ml_vision_clip(
        self->viewer->scratch, ml_scene_space_of(self->scene, self->object->instance),
        ml_viewer_side(self->viewer), self->object->plan, ml_motion_time(self->scene, self->slot));
    uint32_t end_ms = plan.points[plan.count - 1].after_ms;
    if (!replaced && end_ms <= self->candidate->first_point) return 0;
    self->candidate->first_point = end_ms;
    ml_wire_write_plan(out, &plan, self->scene->time);
    return ML_WIRE_MOVES;
}

static int write_place(const record_writer *self, ml_buffer *out) {
    const ml_object *object = self->object;
    bool replaced = self->entering || object->place_version > self->since;
    bool fogged = self->candidate->visibility.fogged;
    if (self->moving) {
        replaced |= fogged != self->candidate->held_clipped;
        return fogged ? write_clipped(self, replaced, out) : write_route(self, replaced, out);
    }
    if (!replaced) return 0;
    if (!object->on_map || self->elsewhere) return self->entering ? 0 : ML_WIRE_OFF_MAP;
    ml_wire_write_place(out, object->at);
    return ML_WIRE_STANDS;
}

static int write_side(const record_writer *self, ml_buffer *out) {
    const ml_object *object = self->object;
    if (self->entering ? !object->owner && !object->team : object->side_version <= self->since)
        return 0;
    ml_buffer_varint(out, object->owner);
    ml_buffer_varint(out, object->team);
    return ML_WIRE_SIDE;
}

/* Returns the parts that it wrote. */
static int encode(const record_writer *self, ml_buffer *out) {
    size_t start = out->size;
    ml_buffer_varint(out, self->object->id);
    size_t flags_at = out->size;
    ml_buffer_byte(out, 0);
    ml_buffer_varint(out, self->object->kind);
    int parts = write_side(self, out);
    parts |= write_place(self, out);
    parts |= self->tagged ? write_tag(self, out) : write_fields(self, out);
    out->data[flags_at] = (uint8_t)(parts | (self->entering ? ML_WIRE_ENTER : ML_WIRE_UPDATE));
    if (!parts && !self->entering) out->size = start;
    return parts;
}

/* Whether the bytes depend on nothing of the client's but what is in the key. */
static bool shareable(const record_writer *self) {
    const ml_candidate *candidate = self->candidate;
    if (!self->moving) return true;
    if (candidate->visibility.fogged || candidate->held_clipped) return false;
    return self->entering || self->object->place_version > self->since ||
           (self->object->fix_version <= self->since && !candidate->resend);
}

static uint64_t key_of(const record_writer *self) {
    const ml_candidate *candidate = self->candidate;
    uint64_t wanted = self->detail << 4 | self->elsewhere << 3 |
                      candidate->visibility.audience << 1 | self->tagged;
    if (self->entering) return wanted;
    uint64_t held = candidate->held_detail << 4 | self->viewer->patches << 3 |
                    candidate->held_audience << 1 | 1;
    return (uint64_t)self->since << 32 | held << 16 | wanted;
}

static const ml_cached_record *shared_record(const record_writer *self) {
    ml_view_scratch *scratch = self->viewer->scratch;
    uint64_t *first = ml_idmap_put(&scratch->cached, self->slot), key = key_of(self);
    for (uint64_t at = *first; at; at = scratch->cache.items[at - 1].next)
        if (scratch->cache.items[at - 1].key == key) return &scratch->cache.items[at - 1];

    ml_cached_record made = {key, (uint32_t)*first, .offset = (uint32_t)scratch->cache_bytes.size};
    made.has_plan = (encode(self, &scratch->cache_bytes) & ML_WIRE_PLACE) == ML_WIRE_MOVES;
    made.size = (uint32_t)(scratch->cache_bytes.size - made.offset);
    made.first_point = self->candidate->first_point;
    made.detail = self->candidate->held_detail;
    ML_PUSH(scratch->cache, made);
    *first = scratch->cache.count;
    return &scratch->cache.items[*first - 1];
}

void ml_viewer_write_record(ml_viewer *viewer, const ml_active_candidate *active, ml_buffer *out) {
    const ml_scene *scene = viewer->scene;
    ml_candidate *candidate = &viewer->candidates.items[active->index];
    uint32_t slot = viewer->candidates.slots[active->index];
    const ml_object *object = &scene->objects.items[slot];
    record_writer self = {scene, viewer, object, candidate, slot, .since = active->sent};
    self.detail = ml_candidate_detail(candidate, ml_candidate_rule(viewer, candidate, object));
    self.moving = ml_viewer_shows_plan(viewer, object);
    self.elsewhere = object->instance != viewer->instance;
    self.tagged = ml_candidate_tagged(viewer, candidate, object);
    self.entering = !candidate->held || candidate->outdated || self.tagged != candidate->held_tag;
    /* Nothing happened between the last two changes, so any version in there needs the same. */
    if (self.entering || self.since >= scene->versions[slot])
        self.since = scene->version;
    else if (self.since > self.object->previous_version)
        self.since = self.object->previous_version;

    if (shareable(&self)) {
        const ml_cached_record *record = shared_record(&self);
        ml_buffer_add(out, viewer->scratch->cache_bytes.data + record->offset, record->size);
        if (record->has_plan) candidate->first_point = record->first_point;
        candidate->held_detail = record->detail;
    } else {
        encode(&self, out);
    }
    viewer->held += !candidate->held;
    candidate->held = true;
    candidate->held_audience = candidate->visibility.audience;
    candidate->held_tag = self.tagged;
    candidate->held_clipped = candidate->visibility.fogged && self.moving;
    candidate->outdated = candidate->resend = false;
}
