/* The JSON form of the server's messages. */
#include "base/json.h"
#include "view/wire.h"

static void put_number(ml_buffer *out, const char *before, double number) {
    ml_buffer_text(out, before);
    ml_json_number(out, number);
}

static void put_float(ml_buffer *out, const char *before, float number) {
    put_number(out, before, ml_float_decimal(number));
}

static void put_holder(ml_buffer *out, const char *key, ml_id id, bool entering) {
    if (id) {
        put_number(out, key, (double)id);
    } else if (!entering) {
        ml_buffer_text(out, key);
        ml_buffer_text(out, "null");
    }
}

static void put_plan(ml_buffer *out, const ml_wire_plan *plan) {
    put_number(out, ",\"plan\":{\"start\":", (double)plan->start);
    if (plan->passed_ms) put_number(out, ",\"departed\":", (double)(plan->start - plan->passed_ms));
    ml_buffer_text(out, ",\"points\":[");
    for (uint32_t i = 0; i < plan->count; i++) {
        put_float(out, i ? "],[" : "[", plan->points[i].x);
        put_float(out, ",", plan->points[i].y);
        put_number(out, ",", plan->points[i].after_ms);
    }
    ml_buffer_text(out, plan->partial ? "]],\"partial\":true}" : "]]}");
}

static void put_fix(ml_buffer *out, const ml_wire_fix *fix) {
    put_number(out, ",\"fix\":{\"time\":", (double)fix->time);
    put_number(out, ",\"segment\":", fix->segment);
    put_number(out, ",\"progress\":", fix->progress);
    put_number(out, ",\"pace\":", fix->pace);
    ml_buffer_byte(out, '}');
}

static void put_value(ml_buffer *out, const ml_field_policy *field, ml_slice value) {
    size_t choice = (size_t)value.data[0] - ML_WIRE_FIRST_CHOICE;
    if (value.data[0] >= ML_WIRE_FIRST_CHOICE)
        value = choice < field->choices.count ? field->choices.items[choice] : (ml_slice){0};
    else if (value.data[0] == ML_WIRE_PATCH)
        value = (ml_slice){value.data + 1, value.size - 1};
    ml_buffer_byte(out, ':');
    ml_json_value(out, value);
}

/* A record's fields are in JSON under three keys. */
typedef enum { WHOLE, PATCHED, DROPPED, FIELD_GROUPS } field_group;

static field_group group_of(ml_slice value) {
    return *value.data == ML_WIRE_PATCH     ? PATCHED
           : *value.data == ML_WIRE_DROPPED ? DROPPED
                                            : WHOLE;
}

/* Writes one group, and sets a bit of `present` for each that there is. */
static bool put_group(ml_buffer *out, const ml_kind_policy *kind, ml_slice fields,
                      field_group group, unsigned *present) {
    static const char *const keys[] = {",\"fields\":{", ",\"patch\":{", ",\"drop\":["};
    bool any = false;
    for (ml_reader in = ml_reader_of(fields); ml_reader_more(&in);) {
        uint64_t number;
        ml_slice value = ml_wire_next_field(&in, &number);
        if (number >= kind->field_count || !value.size) return false;
        *present |= 1u << group_of(value);
        if (group_of(value) != group) continue;
        ml_buffer_text(out, any ? "," : keys[group]);
        ml_json_string(out, kind->fields[number].name);
        if (group != DROPPED) put_value(out, &kind->fields[number], value);
        any = true;
    }
    if (any) ml_buffer_byte(out, group == DROPPED ? ']' : '}');
    return true;
}

static bool put_fields(ml_buffer *out, const ml_kind_policy *kind, ml_slice fields) {
    unsigned present = 1u << WHOLE;
    for (field_group group = WHOLE; group < FIELD_GROUPS; group++)
        if (present >> group & 1 && !put_group(out, kind, fields, group, &present)) return false;
    return true;
}

static bool put_record(ml_buffer *out, const ml_policy *policy, const ml_wire_record *record) {
    if (record->kind >= policy->kind_count) return false;
    const ml_kind_policy *kind = &policy->kinds[record->kind];
    bool entering = (record->flags & ML_WIRE_ACTION) == ML_WIRE_ENTER;
    put_number(out, "{\"id\":", (double)record->id);
    ml_buffer_text(out, ",\"kind\":");
    ml_json_string(out, kind->name);
    if (record->flags & ML_WIRE_SIDE) {
        put_holder(out, ",\"owner\":", record->owner, entering);
        put_holder(out, ",\"team\":", record->team, entering);
    }
    switch (record->flags & ML_WIRE_PLACE) {
    case ML_WIRE_STANDS:
        put_float(out, ",\"x\":", record->at.x);
        put_float(out, ",\"y\":", record->at.y);
        break;
    case ML_WIRE_MOVES: put_plan(out, &record->plan); break;
    case ML_WIRE_OFF_MAP: ml_buffer_text(out, ",\"x\":null,\"y\":null"); break;
    default: break;
    }
    if (record->flags & ML_WIRE_FIX) put_fix(out, &record->fix);
    if (record->flags & ML_WIRE_TAG) put_number(out, ",\"tag\":", (double)record->tag);
    if (entering && !record->fields.size) ml_buffer_text(out, ",\"fields\":{}");
    bool ok = put_fields(out, kind, record->fields);
    ml_buffer_byte(out, '}');
    return ok;
}

static bool put_sync(const ml_policy *policy, ml_wire_reader *reader, ml_buffer *out) {
    static const char *const keys[] = {",\"leave\":[", ",\"gone\":[", ",\"enter\":[",
                                       ",\"update\":["};
    ml_buffer lists[ML_COUNT(keys)] = {0};
    bool ok = true;
    for (ml_wire_record record; ok && ml_wire_next(reader, &record);) {
        int action = record.flags & ML_WIRE_ACTION;
        ml_buffer_text(&lists[action], lists[action].size ? "," : keys[action]);
        if (action < ML_WIRE_ENTER)
            ml_json_number(&lists[action], (double)record.id);
        else
            ok = put_record(&lists[action], policy, &record);
    }
    put_number(out, "{\"op\":\"sync\",\"time\":", (double)reader->time);
    for (size_t i = 0; i < ML_COUNT(lists); i++) {
        ml_buffer_add(out, lists[i].data, lists[i].size);
        if (lists[i].size) ml_buffer_byte(out, ']');
        ml_buffer_free(&lists[i]);
    }
    ml_buffer_text(out, reader->more ? ",\"more\":true}" : "}");
    return ok && !reader->in.failed;
}

bool ml_wire_to_json(const ml_policy *policy, ml_slice message, ml_buffer *out) {
    if (message.size && message.data[0] == ML_MESSAGE_MAP) {
        ml_json_value(out, (ml_slice){message.data + 1, message.size - 1});
        return true;
    }
    ml_wire_reader reader = {0};
    bool ok = ml_wire_open(&reader, message) && put_sync(policy, &reader, out);
    free(reader.points.items);
    return ok;
}
