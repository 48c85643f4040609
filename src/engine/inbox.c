/* See inbox.h, and engine.h for the functions that fill and tune the inbox. */
#include "engine/state.h"

enum { RESERVED_INPUTS = 64, RESERVED_BYTES = 4 << 20, OVERHEAD_BYTES = 64, COUNT_SHIFT = 40 };
enum { USUAL_SHARE = 16, MOST_GROWTH = 16, MOST_AHEAD_MS = 10000 };

void ml_inbox_init(ml_inbox *inbox, bool live) {
    inbox->live = live;
    inbox->channel = ml_channel_new(sizeof(ml_queued_input));
    inbox->share = live ? USUAL_SHARE : ML_MAX_INPUTS;
}

void ml_inbox_free(ml_inbox *inbox) {
    for (size_t i = 0; i < inbox->held.count; i++) free(inbox->held.items[i].copy);
    free(inbox->held.items);
    free(inbox->ready.items);
    ml_idmap_free(&inbox->behind);
    ml_channel_free(inbox->channel);
}

static ml_queued_input new_entry(const ml_input *input) {
    ml_queued_input entry = {.ticket = input->ticket,
                             .player = input->player <= ML_MAX_ID ? input->player : 0,
                             .type = ml_input_type_of(input->name),
                             .payload = input->payload,
                             .tick = -1};
    if (input->name.size)
        memcpy(entry.name, input->name.data, ML_MIN(input->name.size, sizeof entry.name - 1));
    return entry;
}

/* Clients must leave a little room for operators, and commands that may be held for seconds must
 * leave half for the rest. */
static bool reserve(ml_inbox *inbox, const ml_queued_input *entry) {
    bool from_client = inbox->live && entry->type->source == ML_FROM_CLIENT;
    uint64_t part = entry->tick > 0 ? 2 : 1,
             most = (ML_MAX_INPUTS - (from_client ? RESERVED_INPUTS : 0)) / part,
             most_bytes = (ML_MAX_INPUT_BYTES - (from_client ? RESERVED_BYTES : 0)) / part,
             used = inbox->used, wanted;
    do {
        wanted = used + entry->size;
        if (wanted >> COUNT_SHIFT > most || wanted % (UINT64_C(1) << COUNT_SHIFT) > most_bytes)
            return false;
    } while (!atomic_compare_exchange_weak(&inbox->used, &used, wanted));
    return true;
}

bool ml_engine_submit(ml_engine *engine, const ml_input *input) {
    ml_inbox *inbox = &engine->inbox;
    ml_queued_input entry = new_entry(input);
    if (entry.type->sets_pace) {
        engine->tick.pace = (ml_pace){ml_codec_number(ml_codec_get(input->payload, "share"), 1),
                                      ml_codec_true(ml_codec_get(input->payload, "paused"))};
        return true;
    }
    if (entry.type->marks_early) {
        engine->tick.early = true;
        engine->tick.spent = ml_codec_number(input->payload, 0) / 100;
        return true;
    }
    if (entry.type->adopts_generation) {
        ml_buffer_sized(&engine->generations.inputs, input->payload);
        return true;
    }
    entry.size = (UINT64_C(1) << COUNT_SHIFT) + input->name.size + input->payload.size +
                 (inbox->live ? OVERHEAD_BYTES : 0);
    if (inbox->live && entry.type->is_command)
        entry.tick = ml_codec_number(ml_codec_get(input->payload, "tick"), -1);
    if (!reserve(inbox, &entry)) return false;
    inbox->submitted++;
    return ml_channel_try_send(inbox->channel, &entry, input->payload, ML_CHANNEL_NO_LIMIT);
}

void ml_engine_watch_inputs(ml_engine *engine, struct ev_loop *loop, void (*ready)(void *context),
                            void *context) {
    ml_channel_watch(engine->inbox.channel, loop, ready, context);
}

size_t ml_engine_new_inputs(const ml_engine *engine) {
    return ml_channel_waiting(engine->inbox.channel).messages;
}

bool ml_engine_has_inputs(const ml_engine *engine) {
    return engine->inbox.overdue || ml_engine_new_inputs(engine);
}

void ml_engine_close_intake(ml_engine *engine) { engine->inbox.closing = true; }

void ml_engine_adapt_intake(ml_engine *engine, double load) {
    ml_inbox *inbox = &engine->inbox;
    double share = (double)inbox->share / ML_MAX(load, 1.0 / MOST_GROWTH);
    inbox->share = inbox->backlog ? (size_t)ML_MAX(1, ML_MIN(share, ML_MAX_INPUTS)) : USUAL_SHARE;
}

/* One tick's taking of inputs. */
typedef struct {
    ml_time time, tick_ms;
    bool early;
    size_t share;
    ml_idmap counts; /* by player */
} intake;

/* Always false. The player's later inputs wait too, so that they stay in order. */
static bool hold_overdue(ml_inbox *inbox, ml_id player) {
    inbox->overdue = true;
    if (player) ml_idmap_put(&inbox->behind, player);
    return false;
}

/* False if it must wait. One that names a tick too far ahead runs, for the rules to refuse. Those
 * with no player, such as logins, have turn 0 and so go first. */
static bool admit(ml_inbox *inbox, ml_queued_input entry, intake *taking) {
    double ahead_ms = entry.tick * (double)taking->tick_ms - (double)taking->time;
    if (ahead_ms > 0 && (ahead_ms <= MOST_AHEAD_MS || taking->early)) return false;
    if (taking->early && (entry.type->source != ML_FROM_CLIENT || entry.tick >= 0 ||
                          ml_idmap_find(&inbox->behind, entry.player)))
        return hold_overdue(inbox, entry.player);
    uint64_t round = entry.player ? ++*ml_idmap_put(&taking->counts, entry.player) : 0;
    if (round > taking->share && !inbox->closing) {
        inbox->backlog |= !taking->early;
        return hold_overdue(inbox, entry.player);
    }
    if (round) entry.turn = round << 40 | ml_hash_pair((uint64_t)taking->time, entry.player) >> 24;
    entry.rank = inbox->ready.count;
    ML_PUSH(inbox->ready, entry);
    return true;
}

static void admit_held(ml_inbox *inbox, intake *taking) {
    size_t still_held = 0;
    inbox->backlog = inbox->overdue = false;
    ml_idmap_clear(&inbox->behind);
    for (size_t i = 0; i < inbox->held.count; i++)
        if (!admit(inbox, inbox->held.items[i], taking))
            inbox->held.items[still_held++] = inbox->held.items[i];
    inbox->held.count = still_held;
}

void ml_inbox_take(ml_inbox *inbox, ml_time time, ml_time tick_ms, bool early) {
    intake taking = {time, tick_ms, early,
                     .share = early ? ML_MIN(inbox->share, USUAL_SHARE) : inbox->share};
    if (!early) admit_held(inbox, &taking);
    inbox->batch = ml_channel_take(inbox->channel);
    while (inbox->batch.at < inbox->batch.bytes.size) { /* one call more would free the payloads */
        ml_queued_input entry;
        ml_channel_next(&inbox->batch, &entry, &entry.payload);
        inbox->received++;
        if (admit(inbox, entry, &taking)) continue;
        entry.payload.data = entry.copy = ml_copy(entry.payload.data, entry.payload.size);
        ML_PUSH(inbox->held, entry);
    }
    ml_idmap_free(&taking.counts);
    uint64_t taken = 0;
    for (size_t i = 0; i < inbox->ready.count; i++) taken += inbox->ready.items[i].size;
    inbox->used -= taken;
}

void ml_inbox_append(ml_inbox *inbox, const char *name, ml_slice payload) {
    if (inbox->ready.count >= ML_MAX_INPUTS) return;
    ml_queued_input entry = new_entry(&(ml_input){.name = ml_slice_of(name), .payload = payload});
    entry.payload.data = entry.copy = ml_copy(payload.data, payload.size);
    entry.rank = inbox->ready.count;
    ML_PUSH(inbox->ready, entry);
}

static int by_turn(const void *left, const void *right) {
    const ml_queued_input *a = left, *b = right;
    if (a->turn != b->turn) return a->turn < b->turn ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

void ml_inbox_sort(ml_inbox *inbox) {
    if (inbox->ready.count)
        qsort(inbox->ready.items, inbox->ready.count, sizeof *inbox->ready.items, by_turn);
}

void ml_inbox_finish(ml_inbox *inbox, ml_buffer *notes) {
    for (size_t i = 0; i < inbox->ready.count; i++) free(inbox->ready.items[i].copy);
    inbox->ready.count = 0;
    ml_buffer_free(&inbox->batch.bytes);
    for (size_t i = 0; inbox->closing && i < inbox->held.count; i++)
        ml_note_failure(notes, inbox->held.items[i].ticket, "stopping",
                        "the server is stopping, so this did not run; send it again");
}
