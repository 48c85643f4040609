/* See triggers.h, and state.h for the function that turns what changed into events. Pairs are
 * sorted, because their order depends on an index's history. */
#include "engine/state.h"
#include "marchland/aoi.h"

enum { PAIRS_AN_EVENT = 256, MOST_PAIRS = 1 << 22 };
#define SLACK 1e-9 /* so that a hex exactly at the radius is within it */

/* What one kind does in a trigger. */
typedef struct {
    bool watches, marks;
    int radius_field; /* or -1 */
} part;

struct ml_trigger {
    /* From the manifest: { name, radius, shape, first_only, enters, leaves, kinds }, where each of
     * the kinds is { number, watches, marks, field }. */
    ml_buffer entry;
    ML_VEC(part) parts; /* by kind */
    ml_aoi_body body;
    ml_idmap indexes; /* ml_space_key -> an ml_aoi */
    ml_idmap touched; /* the keys of those to update */
    ml_idmap inside;  /* id -> the instance whose index has it */
    ml_idmap moving;
};

/* Neighbouring tiles lie 1 apart here, whatever the layout. */
static ml_position on_plane(ml_geometry geometry, ml_position at) {
    if (!geometry.tiled || geometry.layout.stagger == ML_STAGGER_NONE) return at;
    ml_axial axial = ml_layout_to_axial(geometry.layout, ml_position_tile(at));
    if (geometry.layout.shape != ML_SHAPE_HEX) return (ml_position){axial.q, axial.r};
    return (ml_position){axial.q + axial.r / 2.0, axial.r * sqrt(3) / 2};
}

static ml_aoi *new_aoi(const ml_routing *routing, ml_id instance) {
    const ml_named_map *map = ml_routing_space(routing, instance)->source->named;
    ml_position low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
    for (int corner = 0; corner < 4; corner++) {
        ml_position at = {corner & 1 ? map->high.x : map->low.x,
                          corner & 2 ? map->high.y : map->low.y};
        at = on_plane(ml_world_geometry(routing->world, instance), at);
        low = (ml_position){fmin(low.x, at.x - 2), fmin(low.y, at.y - 2)};
        high = (ml_position){fmax(high.x, at.x + 2), fmax(high.y, at.y + 2)};
    }
    return ml_aoi_new(&(ml_aoi_config){.kind = ML_AOI_CROSSLIST,
                                       .min_x = low.x,
                                       .min_y = low.y,
                                       .width = high.x - low.x,
                                       .height = high.y - low.y,
                                       .skip_moves = true,
                                       .max_events = MOST_PAIRS},
                      NULL);
}

/* NULL if the map has none. The main map's is always updated. */
static ml_aoi *touch_index(ml_trigger *trigger, ml_id instance) {
    ml_aoi *aoi = ml_idmap_pointer(&trigger->indexes, ml_space_key(instance));
    if (instance) ml_idmap_put(&trigger->touched, ml_space_key(instance));
    return aoi;
}

static void leave(ml_trigger *trigger, ml_id id) {
    ml_aoi_leave(touch_index(trigger, ml_idmap_get(&trigger->inside, id)), id);
    ml_idmap_remove(&trigger->inside, id);
    ml_idmap_remove(&trigger->moving, id);
}

static void follow(const ml_routing *routing, ml_trigger *trigger, ml_id id, ml_time time) {
    const ml_world *world = routing->world;
    ml_record record = ml_world_find(world, id);
    size_t kind = record.kind ? (size_t)(record.kind - world->kinds) : SIZE_MAX;
    part own = kind < trigger->parts.count ? trigger->parts.items[kind] : (part){0};
    ml_position at;
    if (!record.kind || !(own.watches || own.marks) ||
        !ml_record_position(world, record, time, &at)) {
        leave(trigger, id);
        return;
    }
    ml_id instance = ml_record_instance(record);
    if (instance != ml_idmap_get(&trigger->inside, id)) {
        leave(trigger, id);
        ml_idmap_set(&trigger->inside, id, instance);
    }
    ml_aoi *aoi = touch_index(trigger, instance);
    if (!aoi) {
        aoi = new_aoi(routing, instance);
        ml_idmap_set(&trigger->indexes, ml_space_key(instance), (uintptr_t)aoi);
    }
    ml_aoi_body body = trigger->body;
    at = on_plane(ml_world_geometry(world, instance), at);
    body.x = at.x;
    body.y = at.y;
    body.role = !own.marks ? ML_AOI_WATCHER : own.watches ? ML_AOI_BOTH : ML_AOI_MARKER;
    ml_value radius =
        own.radius_field < 0 ? ML_NIL : ml_record_get(record, (uint32_t)own.radius_field);
    if (ml_is_number(radius))
        body.radius = fmax(0, fmin(ml_to_number(radius), ML_AOI_MAX_EXTENT / 2));
    body.radius += SLACK;
    if (ml_aoi_set(aoi, id, &body) == ML_AOI_UNKNOWN_ID) ml_aoi_enter(aoi, id, &body);
    const ml_plan *plan = ml_to_plan(ml_record_get(record, ML_FIELD_PLAN));
    ml_idmap_set(&trigger->moving, id, plan && ml_plan_arrival(plan) > time);
}

/* What entered and left, on all maps. */
typedef struct {
    ML_VEC(ml_aoi_pair) pairs[ML_AOI_EVENT_TYPES];
    bool overflowed;
} pair_changes;

/* `changes` may be NULL. An instance's index goes when it is empty. */
static void update_index(ml_trigger *trigger, uint64_t key, pair_changes *changes) {
    ml_aoi *aoi = ml_idmap_pointer(&trigger->indexes, key);
    ml_aoi_events events = ml_aoi_update(aoi);
    for (int type = 0; changes && type < ML_AOI_EVENT_TYPES; type++) {
        changes->overflowed |=
            events.overflowed || changes->pairs[type].count + events.counts[type] > MOST_PAIRS;
        for (size_t i = 0; !changes->overflowed && i < events.counts[type]; i++)
            ML_PUSH(changes->pairs[type], events.pairs[type][i]);
    }
    if (key == ml_space_key(0) || ml_aoi_count(aoi)) return;
    ml_idmap_remove(&trigger->indexes, key);
    ml_aoi_free(aoi);
}

static void update(ml_trigger *trigger, pair_changes *changes) {
    update_index(trigger, ml_space_key(0), changes);
    for (size_t i = 0; trigger->touched.count && i < trigger->touched.capacity; i++)
        if (trigger->touched.slots[i].key)
            update_index(trigger, trigger->touched.slots[i].key, changes);
    ml_idmap_clear(&trigger->touched);
}

static void read_parts(ml_trigger *trigger, ml_slice kinds) {
    for (ml_reader in = ml_codec_contents(kinds); ml_reader_more(&in);) {
        ml_slice entry = ml_decode_value(&in);
        size_t kind = (size_t)ml_codec_number(ml_codec_get(entry, "number"), 0);
        while (trigger->parts.count <= kind) ML_PUSH(trigger->parts, (part){0});
        trigger->parts.items[kind] = (part){ml_codec_true(ml_codec_get(entry, "watches")),
                                            ml_codec_true(ml_codec_get(entry, "marks")),
                                            (int)ml_codec_number(ml_codec_get(entry, "field"), -1)};
    }
}

static ml_trigger *add_trigger(ml_triggers *triggers, const ml_routing *routing, ml_slice entry) {
    const ml_world *world = routing->world;
    ML_PUSH(*triggers, (ml_trigger){0});
    ml_trigger *trigger = &triggers->items[triggers->count - 1];
    ml_idmap_set(&trigger->indexes, ml_space_key(0), (uintptr_t)new_aoi(routing, 0));
    ml_buffer_add(&trigger->entry, entry.data, entry.size);
    read_parts(trigger, ml_codec_get(entry, "kinds"));
    trigger->body.radius = ml_codec_number(ml_codec_get(entry, "radius"), 0);
    trigger->body.shape = ml_slice_is(ml_codec_string(ml_codec_get(entry, "shape")), "square")
                              ? ML_AOI_SQUARE
                              : ML_AOI_ROUND;
    for (size_t kind = 0; kind < ML_MIN(trigger->parts.count, world->kind_count); kind++) {
        const ml_kind *listed = &world->kinds[kind];
        bool involved = trigger->parts.items[kind].watches || trigger->parts.items[kind].marks;
        for (size_t row = 0; involved && row < listed->rows.count; row++)
            if (listed->rows.items[row])
                follow(routing, trigger, listed->rows.items[row], world->time);
    }
    return trigger;
}

void ml_triggers_free(ml_triggers *triggers) {
    for (size_t i = 0; i < triggers->count; i++) {
        ml_trigger *trigger = &triggers->items[i];
        for (size_t slot = 0; slot < trigger->indexes.capacity; slot++)
            if (trigger->indexes.slots[slot].key)
                ml_aoi_free(ml_idmap_pointer(&trigger->indexes, trigger->indexes.slots[slot].key));
        ml_idmap_free(&trigger->indexes);
        ml_idmap_free(&trigger->touched);
        ml_idmap_free(&trigger->inside);
        ml_idmap_free(&trigger->moving);
        ml_buffer_free(&trigger->entry);
        free(trigger->parts.items);
    }
    free(triggers->items);
    *triggers = (ml_triggers){0};
}

static ml_reader entries_of(ml_slice manifest) {
    return ml_codec_contents(ml_codec_get(manifest, "triggers"));
}

void ml_triggers_restore(ml_triggers *triggers, const ml_routing *routing, ml_slice manifest,
                         ml_slice stored_manifest) {
    ml_triggers_free(triggers);
    for (ml_reader in = entries_of(manifest); ml_reader_more(&in);) {
        ml_slice entry = ml_decode_value(&in);
        for (ml_reader stored = entries_of(stored_manifest); ml_reader_more(&stored);)
            if (ml_slice_equal(ml_decode_value(&stored), entry))
                update(add_trigger(triggers, routing, entry), NULL);
    }
}

void ml_triggers_adopt(ml_triggers *triggers, const ml_routing *routing, ml_slice manifest) {
    ml_triggers old = *triggers;
    *triggers = (ml_triggers){0};
    for (ml_reader in = entries_of(manifest); ml_reader_more(&in);) {
        ml_slice entry = ml_decode_value(&in);
        size_t i = 0;
        while (i < old.count && !ml_slice_equal(ml_buffer_slice(&old.items[i].entry), entry)) i++;
        if (i == old.count) {
            add_trigger(triggers, routing, entry);
        } else {
            ML_PUSH(*triggers, old.items[i]);
            old.items[i] = (ml_trigger){0};
        }
    }
    ml_triggers_free(&old);
}

bool ml_triggers_busy(const ml_triggers *triggers) {
    for (size_t i = 0; i < triggers->count; i++)
        if (triggers->items[i].moving.count) return true;
    return false;
}

void ml_triggers_follow(ml_triggers *triggers, const ml_routing *routing, ml_time time) {
    const ml_places *places = routing->world->places;
    for (size_t t = 0; t < triggers->count; t++) {
        ml_trigger *trigger = &triggers->items[t];
        ML_VEC(ml_id) movers = {0}; /* following one may take it out of the set */
        for (size_t i = 0; i < trigger->moving.capacity; i++)
            if (trigger->moving.slots[i].key) ML_PUSH(movers, trigger->moving.slots[i].key);
        for (size_t i = 0; i < movers.count; i++) follow(routing, trigger, movers.items[i], time);
        for (size_t i = 0; i < places->dirty.count; i++)
            follow(routing, trigger, places->dirty.items[i], time);
        free(movers.items);
    }
}

static int by_ids(const void *left, const void *right) {
    const ml_aoi_pair *a = left, *b = right;
    if (a->watcher != b->watcher) return a->watcher < b->watcher ? -1 : 1;
    return (a->marker > b->marker) - (a->marker < b->marker);
}

/* The payload is { name, entering, too many for a tick, watcher, marker, watcher, marker... }. */
static void report(ml_engine *engine, ml_slice name, bool entering, bool flood,
                   const ml_aoi_pair *pairs, size_t count, ml_time time) {
    ML_SCOPED_BUFFER(payload);
    ml_encode_list(&payload, 3 + 2 * count);
    ml_buffer_add(&payload, name.data, name.size);
    ml_encode_bool(&payload, entering);
    ml_encode_bool(&payload, flood);
    for (size_t i = 0; i < count; i++) {
        ml_encode_ref(&payload, pairs[i].watcher);
        ml_encode_ref(&payload, pairs[i].marker);
    }
    ml_engine_run_now(engine, (ml_event){.name = ml_slice_of("triggered"),
                                         .budget = ML_BUDGET_RUNTIME,
                                         .payload = ml_buffer_slice(&payload),
                                         .time = time});
}

static void report_all(ml_engine *engine, ml_slice entry, const pair_changes *changes,
                       ml_aoi_event_type type, ml_time time) {
    ml_aoi_pair *pairs = changes->pairs[type].items;
    size_t found = changes->pairs[type].count;
    if (!found || changes->overflowed ||
        !ml_codec_true(ml_codec_get(entry, type == ML_AOI_ENTER ? "enters" : "leaves")))
        return;
    qsort(pairs, found, sizeof *pairs, by_ids);
    bool first_only = ml_codec_true(ml_codec_get(entry, "first_only"));
    size_t count = 0;
    for (size_t i = 0; i < found; i++)
        if (!first_only || !count || pairs[count - 1].watcher != pairs[i].watcher)
            pairs[count++] = pairs[i];
    for (size_t first = 0; first < count; first += PAIRS_AN_EVENT)
        report(engine, ml_codec_get(entry, "name"), type == ML_AOI_ENTER,
               count > ML_MAX_TICK_EVENTS, pairs + first, ML_MIN(count - first, PAIRS_AN_EVENT),
               time);
}

void ml_triggers_fire(ml_engine *engine, ml_time time) {
    for (size_t i = 0; i < engine->triggers.count; i++) {
        ml_trigger *trigger = &engine->triggers.items[i];
        pair_changes changes = {0};
        update(trigger, &changes);
        if (changes.overflowed)
            ml_note_handler(
                &engine->notes, ML_NOTE_FAULT, ml_slice_of("trigger"),
                ml_slice_of("over four million pairs changed in one tick, so none was reported"));
        report_all(engine, ml_buffer_slice(&trigger->entry), &changes, ML_AOI_LEAVE, time);
        report_all(engine, ml_buffer_slice(&trigger->entry), &changes, ML_AOI_ENTER, time);
        for (int type = 0; type < ML_AOI_EVENT_TYPES; type++) free(changes.pairs[type].items);
    }
}
