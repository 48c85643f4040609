#include "tools/replay.h"

#include <inttypes.h>

#include "map/pack.h"
#include "world/receipts.h"
#include "world/schema.h"

bool ml_replay_begin(ml_replay *replay, ml_database *database, uint64_t sequence,
                     const ml_replay_options *options, ml_error *error) {
    ml_slice map = options->map, bundle = options->bundle;
    *replay = (ml_replay){0};
    ml_restored copy, full;
    if (!ml_history_restore(database, sequence, ML_WORLD_COPY, &copy, error)) return false;
    replay->recorded = copy.world;
    if (!ml_history_restore(database, sequence, ML_WORLD_FULL, &full, error)) return false;
    ml_map *first = map.size ? ml_map_unpack(map, error) : NULL;
    bool ok = first || !map.size;
    ml_engine_options engine = {
        .workers = options->workers, .replays = true, .cache = options->cache};
    replay->replayed = full.world;
    replay->engine = ml_engine_new(full.world, first, &engine);
    ml_map_free(first);
    if (bundle.size) replay->ids = ml_replay_id_map_new(copy.world, full.world);
    ml_slice recorded = ml_buffer_slice(&copy.world->rules);
    /* A world that holds no map must be on its own before another can be an edit. */
    if (ok && recorded.size && (!bundle.size || !ml_codec_get(recorded, "maps").size))
        ok = ml_engine_reload(replay->engine, recorded, true, error);
    return ok &&
           (!bundle.size || ml_engine_reload(replay->engine, bundle, options->displace, error));
}

void ml_replay_end(ml_replay *replay) {
    ml_replay_id_map_free(replay->ids);
    ml_engine_free(replay->engine);
    ml_world_free(replay->recorded);
    *replay = (ml_replay){0};
}

static void submit(ml_replay *replay, const ml_change *change) {
    replay->inputs += !ml_input_type_of(change->name)->marks_early;
    ml_input input = {replay->inputs, ml_replay_match(replay->ids, ML_RECORDED, change->id),
                      change->name, change->bytes};
    ML_SCOPED_BUFFER(translated);
    if (replay->ids && ml_input_type_of(input.name)->is_command) {
        ml_replay_translate_command(replay->ids, input.payload, &translated);
        input.payload = ml_buffer_slice(&translated);
    }
    ml_engine_submit(replay->engine, &input);
}

static bool is_wall_time(const ml_change *change) {
    return change->type == ML_CHANGE_INPUT && ml_slice_is(change->name, ML_WALL_TIME_INPUT);
}

/* It is recorded last, but a reload may have been the first to read it. */
static void set_wall_time(ml_replay *replay, ml_reader in) {
    for (ml_change change; ml_change_next(&in, &change);)
        if (is_wall_time(&change))
            ml_engine_set_wall_time(replay->engine, (int64_t)ml_codec_number(change.bytes, 0));
}

/* Gives the engine the inputs and the new rules that a change set records. */
static bool submit_inputs(ml_replay *replay, ml_slice changes, ml_error *error) {
    set_wall_time(replay, ml_reader_of(changes));
    ml_reader in = ml_reader_of(changes);
    for (ml_change change; ml_change_next(&in, &change);) {
        if (change.type == ML_CHANGE_INPUT && !is_wall_time(&change)) submit(replay, &change);
        if (change.type != ML_CHANGE_RULES || replay->ids) continue;
        ml_error cause;
        if (!ml_engine_reload(replay->engine, change.bytes, true, &cause))
            return ml_fail(error, "version %" PRIu64 " of the rules no longer loads: %s",
                           change.number, cause.message);
    }
    return true;
}

ml_tick *ml_replay_step(ml_replay *replay, ml_slice changes, ml_error *error) {
    if (!ml_world_apply(replay->recorded, changes, error) || !submit_inputs(replay, changes, error))
        return NULL;
    ml_tick *tick = ml_engine_tick(replay->engine, replay->recorded->time, true);
    if (!tick)
        ml_fail(error, "the history has ticks before it has rules");
    else if (replay->ids)
        ml_replay_id_map_update(replay->ids, changes, ml_buffer_slice(&tick->changes));
    return tick;
}

/* Comparing */

typedef struct {
    const ml_replay *replay;
    ml_difference_visitor *visit;
    void *context;
} comparison;

/* `other` is 0 for nil. */
static bool same_ref(const ml_replay *replay, ml_id recorded, ml_id other) {
    const ml_kind *kind = ml_world_find(replay->recorded, recorded).kind;
    if (kind && kind->internal) return true; /* it has no match to compare with */
    if (!kind && !(other && ml_world_find(replay->replayed, other).kind))
        return true; /* both read as nil */
    return ml_replay_match(replay->ids, ML_RECORDED, recorded) == other;
}

/* Whether two tables differ only as their refs are numbered. */
static bool same_table(const ml_replay *replay, ml_slice recorded, ml_slice replayed) {
    ml_reader before = ml_reader_of(recorded), after = ml_reader_of(replayed);
    while (ml_reader_more(&before)) {
        ml_item a = ml_decode_item(&before), b = ml_decode_item(&after);
        if (a.tag != b.tag || a.count != b.count || !ml_slice_equal(a.bytes, b.bytes) ||
            !(a.tag == ML_TAG_REF ? same_ref(replay, (ml_id)a.number, (ml_id)b.number)
                                  : a.number == b.number))
            return false;
    }
    return !after.failed;
}

static bool same_value(const ml_replay *replay, ml_value recorded, ml_value replayed) {
    if (replay->ids && ml_is_ref(recorded) && (ml_is_ref(replayed) || replayed == ML_NIL))
        return same_ref(replay, ml_to_ref(recorded), ml_to_ref(replayed));
    if (replay->ids && ml_is_blob(recorded))
        return same_table(replay, ml_value_bytes(recorded), ml_value_bytes(replayed));
    return ml_value_equal(recorded, replayed);
}

static void compare_field(const comparison *self, ml_difference difference) {
    if (!same_value(self->replay, difference.before, difference.after))
        self->visit(self->context, &difference);
}

/* By name, since other rules may number the fields differently. -1 if the other kind lacks it. */
static int matching_field(const ml_field *field, const ml_kind *own, const ml_kind *other) {
    int number = ml_kind_field_number(other, field->name);
    for (uint32_t i = 0; number < 0 && i < other->field_count; i++) {
        const ml_field *each = &other->fields[i];
        if (each->name && ml_kind_field_number(own, each->name) < 0 &&
            ml_replay_is_rename(field->details, each->details))
            number = (int)i;
    }
    return number;
}

/* A field that one side lacks counts as being at its zero there. */
static void compare_records(const comparison *self, ml_record recorded, ml_record replayed) {
    ml_difference difference = {recorded.kind->name,    NULL, ml_record_id(recorded),
                                ml_record_id(replayed), 0,    0};
    for (uint32_t i = 0; i < recorded.kind->field_count; i++) {
        const ml_field *field = &recorded.kind->fields[i];
        if (!(difference.field = field->name)) continue;
        int other = matching_field(field, recorded.kind, replayed.kind);
        difference.before = ml_record_get(recorded, i);
        difference.after = other < 0 ? field->zero : ml_record_get(replayed, (uint32_t)other);
        compare_field(self, difference);
    }
    for (uint32_t i = 0; i < replayed.kind->field_count; i++) {
        const ml_field *field = &replayed.kind->fields[i];
        if (!(difference.field = field->name) ||
            matching_field(field, replayed.kind, recorded.kind) >= 0)
            continue;
        difference.before = field->zero;
        difference.after = ml_record_get(replayed, i);
        compare_field(self, difference);
    }
}

static void compare_kind(const comparison *self, const ml_kind *kind, ml_replay_side side) {
    const ml_replay *replay = self->replay;
    bool is_recorded = side == ML_RECORDED;
    const ml_world *other = is_recorded ? replay->replayed : replay->recorded;
    const ml_kind *matching_kind = ml_replay_matching_kind(kind, other);
    ml_cursor cursor = ml_ordered_seek(&kind->by_id, 0, 0);
    for (const ml_entry *entry; (entry = ml_cursor_next(&cursor));) {
        ml_id id = entry->id;
        ml_record match = ml_world_find(other, ml_replay_match(replay->ids, side, id));
        ml_difference alone = {kind->name,           NULL,   is_recorded ? id : 0,
                               is_recorded ? 0 : id, ML_NIL, ML_NIL};
        if (!match.kind || match.kind != matching_kind)
            self->visit(self->context, &alone);
        else if (is_recorded)
            compare_records(self, ml_world_find(replay->recorded, id), match);
    }
}

void ml_replay_compare(const ml_replay *replay, ml_difference_visitor *visit, void *context) {
    comparison self = {replay, visit, context};
    ml_world *worlds[] = {replay->recorded, replay->replayed};
    for (ml_replay_side side = ML_RECORDED; !replay->ids && side <= ML_REPLAYED; side++)
        ml_world_unpack_receipts(worlds[side]);
    /* The runtime's own entities have no matches. */
    for (int internal = 0; internal <= !replay->ids; internal++)
        for (ml_replay_side side = ML_RECORDED; side <= ML_REPLAYED; side++)
            for (uint32_t i = 0; i < worlds[side]->kind_count; i++)
                if (worlds[side]->kinds[i].internal == internal)
                    compare_kind(&self, &worlds[side]->kinds[i], side);
    for (ml_replay_side side = ML_RECORDED; side <= ML_REPLAYED; side++)
        ml_world_pack_receipts(worlds[side]);
}
