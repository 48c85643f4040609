/* Puts a tick's events in their one total order: timers by due time and id, then the inputs, in the
 * inbox's order. */
#include "engine/state.h"

/* Ids set aside for each event, so that spawning makes no conflicts. */
enum { EVENT_IDS = 8 };

static void add_key(ml_event *event, ml_id key) {
    for (int i = 0; key && i < ML_EVENT_KEYS && event->keys[i] != key; i++)
        if (!event->keys[i]) {
            event->keys[i] = key;
            return;
        }
}

/* Notes that the event concerns an entity. A march counts as being where it will end. */
static ml_record add_hint(const ml_engine *engine, ml_event *event, ml_id id) {
    ml_record record = ml_world_find(engine->world, id);
    if (!record.kind) return record;
    add_key(event, id);
    if (event->placed) return record;
    event->placed = ml_record_position(engine->world, record, ML_NEVER, &event->at);
    event->instance = ml_record_instance(record);
    return record;
}

static const ml_handler *handler_of(const ml_engine *engine, ml_record timer) {
    return ml_timer_handler(engine->rules, ml_role_get(timer, ML_TIMER_NAME));
}

const ml_handler *ml_timer_throttle(const ml_engine *engine, ml_id id) {
    if (!engine->rules->throttled.count) return NULL;
    const ml_handler *handler = handler_of(engine, ml_world_find(engine->world, id));
    return handler->record ? handler : NULL;
}

ml_event ml_timer_event(const ml_engine *engine, ml_id id) {
    ml_record timer = ml_world_find(engine->world, id);
    ml_event event = {.name = ml_slice_of("timer"),
                      .subject = id,
                      .is_timer = true,
                      .label =
                          (uint32_t)(handler_of(engine, timer) - engine->rules->handlers.items),
                      .time = (ml_time)ml_role_number(timer, ML_TIMER_DUE)};
    ml_record entity = add_hint(engine, &event, ml_to_ref(ml_role_get(timer, ML_TIMER_ENTITY)));
    if (!ml_may_speculate(engine)) return event;
    if (entity.kind) {
        add_key(&event, ml_to_ref(ml_record_get(entity, ML_FIELD_OWNER)));
        add_key(&event, ml_to_ref(ml_role_get(entity, ML_ROLE_TARGET)));
    }
    ml_reader args = ml_codec_contents(ml_value_bytes(ml_role_get(timer, ML_TIMER_ARGS)));
    ml_item first = ml_decode_item(&args);
    if (first.tag == ML_TAG_REF) add_key(&event, (ml_id)first.number);
    return event;
}

static void add_argument_hints(const ml_engine *engine, ml_event *event) {
    ml_slice command = ml_codec_string(ml_codec_get(event->payload, "name")),
             args = ml_codec_get(event->payload, "args");
    if (ml_codec_head(args).tag != ML_TAG_MAP) return;
    for (ml_reader in = ml_codec_contents(args); ml_reader_more(&in);) {
        ml_slice name = ml_codec_string(ml_decode_value(&in));
        double id = ml_codec_number(ml_decode_value(&in), 0);
        if (id >= 1 && id <= (double)ML_MAX_ID &&
            ml_idmap_find(&engine->rules->ref_args, ml_ref_arg_key(command, name)))
            add_hint(engine, event, (ml_id)id);
    }
}

/* The history has the inputs in order of arrival, from which a replay finds the same turns. */
static void gather_inputs(ml_engine *engine, ml_time time) {
    const ml_queued_input *ready = engine->inbox.ready.items;
    size_t count = engine->inbox.ready.count;
    for (size_t i = 0; i < count; i++)
        ml_log_input(&engine->changes, ready[i].player, ml_slice_of(ready[i].name),
                     ready[i].payload);
    ml_inbox_sort(&engine->inbox);
    for (size_t i = 0; i < count; i++) {
        ml_input input = {ready[i].ticket, ready[i].player, ml_slice_of(ready[i].name),
                          ready[i].payload};
        ml_event event = ml_input_event(&input, ready[i].type, time);
        if (event.input->is_command) add_argument_hints(engine, &event);
        ML_PUSH(engine->tick.events, event);
    }
}

void ml_number_events(ml_engine *engine, uint32_t ids_each, bool spares) {
    ml_id first = engine->world->next_id, count = engine->tick.events.count;
    engine->tick.spare_id = first + ids_each * count;
    for (size_t i = 0; i < count; i++) {
        engine->tick.events.items[i].ordinal = engine->tick.next_ordinal++;
        engine->tick.events.items[i].ids = (ml_id_range){
            first + i, count, spares ? engine->tick.spare_id : ML_MAX_ID + 1, ids_each};
    }
}

static void gather_timers(ml_engine *engine, ml_time time) {
    uint64_t last = ml_value_key(ml_from_number((double)time));
    ml_cursor cursor = ml_ordered_seek(ml_role_index(engine->world->timers, ML_TIMER_DUE), 0, 0);
    size_t deferred = 0;
    for (const ml_entry *due; (due = ml_cursor_next(&cursor)) && due->key <= last &&
                              engine->tick.events.count < ML_MAX_TICK_EVENTS &&
                              deferred < ML_MAX_TICK_DEFERRALS;) {
        if (ml_timer_throttle(engine, due->id))
            deferred++;
        else
            ML_PUSH(engine->tick.events, ml_timer_event(engine, due->id));
    }
}

size_t ml_gather_events(ml_engine *engine, ml_time time) {
    engine->tick.events.count = 0;
    if (!engine->tick.pace.paused) gather_timers(engine, time);
    size_t timers = engine->tick.events.count;
    gather_inputs(engine, time);
    ml_number_events(engine, EVENT_IDS, true);
    return timers;
}
