#include "view/wire.h"

#include <math.h>

enum { FORM_FLOAT = 1, FORM_PARTIAL = 2, FORM_PASSED = 4, FORMS = 8, PROGRESS_UNITS = 65536 };
enum { LOOK_BACK = 15 }; /* routes zigzag, so a leg is often like one of the last few */

enum { MAX_VARINT_BYTES = 10, MAX_LEG_BYTES = 1 + 3 * MAX_VARINT_BYTES };

static uint8_t *put_varint(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

static uint64_t zigzag(int64_t number) { return (uint64_t)number << 1 ^ (uint64_t)(number >> 63); }

static void write_signed(ml_buffer *out, int64_t number) { ml_buffer_varint(out, zigzag(number)); }

static void write_float(ml_buffer *out, float number) { ml_buffer_add(out, &number, 4); }

static bool is_small_whole(float number) {
    return fabsf(number) < 1e6f && number == (float)(int32_t)number;
}

static uint8_t *put_vec2(uint8_t *at, uint8_t form, float x, float y) {
    if (!(form & FORM_FLOAT))
        return put_varint(put_varint(at, zigzag((int64_t)x)), zigzag((int64_t)y));
    memcpy(at, &(ml_vec2){x, y}, sizeof(ml_vec2));
    return at + sizeof(ml_vec2);
}

void ml_wire_write_place(ml_buffer *out, ml_vec2 at) {
    uint8_t form = is_small_whole(at.x) && is_small_whole(at.y) ? 0 : FORM_FLOAT;
    uint8_t *start = ml_buffer_extend(out, 1 + sizeof at);
    *start = form;
    out->size = (size_t)(put_vec2(start + 1, form, at.x, at.y) - out->data);
}

/* From the point before this one. */
static ml_waypoint leg_to(const ml_waypoint *point) {
    return (ml_waypoint){point->x - point[-1].x, point->y - point[-1].y,
                         point->after_ms - point[-1].after_ms};
}

/* The last legs, by the low bits of their numbers, and which of them last had each hash. */
typedef struct {
    uint64_t keys[LOOK_BACK + 1];
    uint8_t by_hash[256];
} leg_history;

/* How far back a leg had the same key; 0 if none is known. */
static inline uint32_t look_back(leg_history *history, uint32_t index, uint64_t key) {
    uint8_t *last = &history->by_hash[key * ML_GOLDEN >> 56];
    uint32_t back = (uint8_t)(index - *last);
    bool same = history->keys[*last % ML_COUNT(history->keys)] == key;
    *last = (uint8_t)index;
    history->keys[index % ML_COUNT(history->keys)] = key;
    return back & -(uint32_t)(same & (back <= ML_MIN(LOOK_BACK, index - 1)));
}

void ml_wire_find_repeats(const ml_waypoint *points, uint32_t count, ml_wire_repeat *repeats) {
    leg_history legs = {0}, times = {0};
    for (uint32_t i = 1; i < count; i++) {
        ml_waypoint leg = leg_to(&points[i]);
        bool has_key = fabsf(leg.x) < INT16_MAX && fabsf(leg.y) < INT16_MAX;
        uint64_t x = (uint16_t)(has_key ? (int)leg.x : INT16_MIN),
                 y = (uint16_t)(has_key ? (int)leg.y : 0);
        uint32_t back = look_back(&legs, i, x << 48 | y << 32 | leg.after_ms);
        repeats[i] = (ml_wire_repeat){has_key ? back : 0, look_back(&times, i, leg.after_ms)};
    }
}

static uint8_t *put_leg(uint8_t *at, uint8_t form, const ml_waypoint *point, uint32_t timed_like) {
    ml_waypoint leg = leg_to(point);
    bool packs = !(form & FORM_FLOAT) && fabsf(leg.x) < 8 && fabsf(leg.y) < 8;
    *at++ = packs ? (uint8_t)((leg.x + 8) * 16 + leg.y + 8) : 0;
    if (form & FORM_FLOAT)
        at = put_vec2(at, form, point->x, point->y);
    else if (!packs)
        at = put_vec2(at, form, leg.x, leg.y);
    return put_varint(at, timed_like ? timed_like - 1 : (uint64_t)leg.after_ms + LOOK_BACK);
}

/* A repeat of a leg from before the first point is none to the reader. */
static uint8_t *put_legs(uint8_t *at, uint8_t form, const ml_waypoint *points, uint32_t count,
                         const ml_wire_repeat *repeats) {
    for (uint32_t i = 1; i < count; i++) {
        uint32_t leg = repeats[i].leg, time = repeats[i].time;
        if (leg && leg < i && !(form & FORM_FLOAT))
            *at++ = (uint8_t)leg;
        else
            at = put_leg(at, form, &points[i], time < i ? time : 0);
    }
    return at;
}

void ml_wire_write_plan(ml_buffer *out, const ml_wire_plan *plan, ml_time now) {
    const ml_waypoint *points = plan->points;
    uint8_t form = (plan->partial ? FORM_PARTIAL : 0) | (plan->passed_ms ? FORM_PASSED : 0);
    for (uint32_t i = 0; i < plan->count && !plan->tiled; i++)
        if (!is_small_whole(points[i].x) || !is_small_whole(points[i].y)) form |= FORM_FLOAT;
    uint8_t *at =
        ml_buffer_extend(out, 3 * (size_t)MAX_VARINT_BYTES + (size_t)plan->count * MAX_LEG_BYTES);
    at = put_varint(at, (uint64_t)plan->count * FORMS + form);
    at = put_varint(at, zigzag(plan->start + points[0].after_ms - now));
    if (plan->passed_ms) at = put_varint(at, plan->passed_ms);
    at = put_vec2(at, form, points[0].x, points[0].y);
    ML_SCOPED ml_wire_repeat *found = plan->repeats ? NULL : ml_alloc(plan->count, sizeof *found);
    if (found) ml_wire_find_repeats(points, plan->count, found);
    at = put_legs(at, form, points, plan->count, found ? found : plan->repeats);
    out->size = (size_t)(at - out->data);
}

void ml_wire_write_fix(ml_buffer *out, const ml_wire_fix *fix, ml_time now) {
    write_signed(out, fix->time - now);
    ml_buffer_varint(out, fix->segment);
    ml_buffer_varint(out, (uint64_t)lroundf(fix->progress * PROGRESS_UNITS));
    write_float(out, fix->pace);
}

void ml_wire_write_value(ml_buffer *out, const ml_field_policy *field, ml_value value) {
    size_t count = ML_MIN(field->choices.count, UINT8_MAX + 1 - ML_WIRE_FIRST_CHOICE);
    for (size_t i = 0; i < count; i++)
        if (ml_slice_equal(field->choices.items[i], ml_value_bytes(value))) {
            ml_buffer_byte(out, (uint8_t)(ML_WIRE_FIRST_CHOICE + i));
            return;
        }
    ml_value_encode(out, value);
}

void ml_wire_write_patch(ml_buffer *out, ml_slice patch) {
    ml_buffer_byte(out, ML_WIRE_PATCH);
    ml_buffer_add(out, patch.data, patch.size);
}

/* Within 2^53, so that sums of a few cannot overflow. */
static int64_t read_signed(ml_reader *in) {
    uint64_t bits = ml_read_varint(in);
    in->failed |= bits >> 54 != 0;
    return in->failed ? 0 : (int64_t)(bits >> 1) ^ -(int64_t)(bits & 1);
}

static float read_float(ml_reader *in) {
    float number = 0;
    ml_slice bytes = ml_read_bytes(in, sizeof number);
    if (bytes.size) memcpy(&number, bytes.data, sizeof number);
    in->failed |= !isfinite(number);
    return in->failed ? 0 : number;
}

static ml_vec2 read_vec2(ml_reader *in, uint8_t form) {
    ml_vec2 at;
    at.x = form & FORM_FLOAT ? read_float(in) : (float)read_signed(in);
    at.y = form & FORM_FLOAT ? read_float(in) : (float)read_signed(in);
    return at;
}

static ml_waypoint earlier_leg(ml_wire_reader *reader, uint64_t back) {
    reader->in.failed |= back >= reader->points.count;
    if (reader->in.failed) return (ml_waypoint){0};
    return leg_to(&reader->points.items[reader->points.count - back]);
}

static ml_waypoint read_point(ml_wire_reader *reader, uint8_t form) {
    ml_reader *in = &reader->in;
    ml_waypoint from = reader->points.items[reader->points.count - 1];
    int code = ml_read_byte(in), dx = code / 16 - 8, dy = code % 16 - 8;
    if (code && code <= LOOK_BACK) {
        ml_waypoint leg = earlier_leg(reader, (uint64_t)code);
        return (ml_waypoint){from.x + leg.x, from.y + leg.y, from.after_ms + leg.after_ms};
    }
    ml_vec2 at = code ? (ml_vec2){(float)dx, (float)dy} : read_vec2(in, form);
    if (code || !(form & FORM_FLOAT)) at = (ml_vec2){from.x + at.x, from.y + at.y};
    uint64_t time = ml_read_varint(in);
    time = time < LOOK_BACK ? earlier_leg(reader, time + 1).after_ms : time - LOOK_BACK;
    return (ml_waypoint){at.x, at.y, from.after_ms + (uint32_t)time};
}

static ml_wire_plan read_plan(ml_wire_reader *reader) {
    ml_reader *in = &reader->in;
    uint64_t head = ml_read_varint(in), count = head / FORMS;
    uint8_t form = head % FORMS;
    ml_time start = reader->time + read_signed(in);
    uint64_t passed_ms = form & FORM_PASSED ? ml_read_varint(in) : 0;
    in->failed |= !count || passed_ms > UINT32_MAX;
    ml_vec2 at = read_vec2(in, form);
    reader->points.count = 0;
    ML_PUSH(reader->points, (ml_waypoint){at.x, at.y, 0});
    while (reader->points.count < count && !in->failed) {
        ml_waypoint point = read_point(reader, form);
        in->failed |= !isfinite(point.x) || !isfinite(point.y);
        ML_PUSH(reader->points, point);
    }
    return (ml_wire_plan){start, reader->points.items, (uint32_t)reader->points.count,
                          form & FORM_PARTIAL, .passed_ms = (uint32_t)passed_ms};
}

static ml_wire_fix read_fix(ml_wire_reader *reader) {
    ml_wire_fix fix = {.time = reader->time + read_signed(&reader->in)};
    fix.segment = (uint32_t)ml_read_varint(&reader->in);
    fix.progress = (float)ml_read_varint(&reader->in) / PROGRESS_UNITS;
    fix.pace = read_float(&reader->in);
    return fix;
}

ml_slice ml_wire_next_field(ml_reader *fields, uint64_t *number) {
    *number = ml_read_varint(fields);
    if (!ml_reader_more(fields) || *fields->at < ML_WIRE_PATCH) return ml_decode_value(fields);
    ml_slice value = ml_read_bytes(fields, 1);
    if (*value.data == ML_WIRE_PATCH) value.size += ml_decode_value(fields).size;
    return value;
}

static ml_slice read_fields(ml_reader *in) {
    uint64_t count = ml_read_varint(in), number;
    const uint8_t *start = in->at;
    for (; count && !in->failed; count--) ml_wire_next_field(in, &number);
    return (ml_slice){start, (size_t)(in->at - start)};
}

bool ml_wire_open(ml_wire_reader *reader, ml_slice message) {
    reader->in = ml_reader_of(message);
    uint8_t type = ml_read_byte(&reader->in);
    reader->more = type == ML_MESSAGE_SYNC_MORE;
    uint64_t time = ml_read_varint(&reader->in);
    reader->time = (ml_time)(time & INT64_MAX);
    return (type == ML_MESSAGE_SYNC || reader->more) && !reader->in.failed && !(time >> 53);
}

bool ml_wire_next(ml_wire_reader *reader, ml_wire_record *record) {
    ml_reader *in = &reader->in;
    if (!ml_reader_more(in)) return false;
    *record = (ml_wire_record){.id = ml_read_varint(in)};
    uint8_t flags = record->flags = ml_read_byte(in);
    if ((flags & ML_WIRE_ACTION) < ML_WIRE_ENTER) return !in->failed;
    record->kind = ml_read_varint(in);
    if (flags & ML_WIRE_SIDE) {
        record->owner = ml_read_varint(in);
        record->team = ml_read_varint(in);
    }
    if ((flags & ML_WIRE_PLACE) == ML_WIRE_STANDS) record->at = read_vec2(in, ml_read_byte(in));
    if ((flags & ML_WIRE_PLACE) == ML_WIRE_MOVES) record->plan = read_plan(reader);
    if (flags & ML_WIRE_FIX) record->fix = read_fix(reader);
    if (flags & ML_WIRE_TAG) record->tag = ml_read_varint(in);
    if (flags & ML_WIRE_FIELDS) record->fields = read_fields(in);
    return !in->failed;
}
