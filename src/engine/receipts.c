/* Receipts keep a command from running twice: each holds its first reply. A player's form a queue.
 *
 * The rules spawn a blank one with the reply, so that it takes its id in its turn. The rest is done
 * here, around the commit, and so no transaction reads or writes a receipt. */
#include "world/receipts.h"

#include <ctype.h>

#include "base/builder.h"
#include "base/json.h"
#include "engine/routing/space.h"
#include "engine/state.h"

enum {
    /* A player keeps KEPT_RECEIPTS of any age, and up to MOST_RECEIPTS that are younger than
     * KEPT_MS. That is twice the commands that a client may have unanswered. */
    KEPT_RECEIPTS = 256,
    KEPT_MS = 15 * 60 * 1000,
    MOST_RECEIPTS = 4096,
    DROPPED_AT_ONCE = 2, /* more than one, so that a burst is worked off */
    /* Past KEPT_LARGE_BYTES in large replies, a player's receipts say only that a command ran. */
    LARGE_BYTES = 2048,
    KEPT_LARGE_BYTES = 2 << 20,
    /* The receipts of all players end at this age, or the oldest beyond this count. */
    LONGEST_MS = 24 * 3600 * 1000,
    MOST_IN_ALL = 4000000,
    EXPIRY_BATCH_MS = 1000,
    EXPIRED_A_TICK = ML_MAX_INPUTS,
    BYTES_A_RECEIPT = 70, /* of a change set, besides its key and its reply */
};

static void add_number(ml_world *world, ml_record player, ml_field_role role, double amount) {
    ml_role_set_number(world, player, role, ml_role_number(player, role) + amount);
}

static ml_receipt oldest_of(ml_engine *engine, ml_record player) {
    return ml_receipt_table_get(&engine->world->packed_receipts,
                                ml_to_ref(ml_role_get(player, ML_PLAYER_OLDEST_RECEIPT)),
                                &engine->receipts.scratch);
}

static void drop_oldest(ml_world *world, ml_record player, const ml_receipt *oldest) {
    ml_role_set(world, player, ML_PLAYER_OLDEST_RECEIPT, ml_from_ref(oldest->next));
    add_number(world, player, ML_PLAYER_LARGE_BYTES, -(double)oldest->large_bytes);
    ml_world_remove_receipt(world, oldest);
}

/* Commands */

/* A key is the player's id, a separator and the command's id. The separator keeps 7 apart from "7".
 * Release 0.1.0 gave both the plain one, so such a receipt answers for either. */
enum { PLAIN_SEPARATOR = ' ', BEFORE_NUMBER = '#', BEFORE_NUMERAL = '\'' };

static bool may_be_numeral(ml_slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (!strchr(i ? "0123456789-+.e" : "0123456789-", text.data[i])) return false;
    return true;
}

static ml_slice find_reply(ml_engine *engine, ml_id player, char separator, ml_item id) {
    ml_buffer *key = &engine->receipts.key, *text = &engine->receipts.scratch;
    key->size = text->size = 0;
    char digits[24], *first = digits + sizeof digits;
    *--first = separator;
    for (ml_id rest = player; rest; rest /= 10) *--first = (char)('0' + rest % 10);
    ml_buffer_add(text, first, (size_t)(digits + sizeof digits - first));
    if (id.tag == ML_TAG_STRING)
        ml_buffer_add(text, id.bytes.data, id.bytes.size);
    else
        ml_json_number(text, id.number);
    ml_encode_string(key, ml_buffer_slice(text));
    return ml_receipt_table_find(&engine->world->packed_receipts, ml_buffer_slice(key), text).reply;
}

/* Leaves the key for ml_receipts_remember, or an empty one if there is to be no receipt. */
ml_slice ml_receipts_recall(ml_engine *engine, const ml_event *event) {
    engine->receipts.key.size = 0;
    engine->receipts.unpacked = engine->world->receipts->by_id.count;
    if (!event->input || event->input->repeat != ML_REPEAT_BY_RECEIPT) return (ml_slice){0};
    ml_item id = ml_codec_head(ml_codec_get(event->payload, "id"));
    bool is_number = id.tag == ML_TAG_INT || id.tag == ML_TAG_FLOAT;
    if (!is_number && id.tag != ML_TAG_STRING) return (ml_slice){0};
    ml_slice reply = find_reply(engine, event->subject, PLAIN_SEPARATOR, id);
    if (reply.size || !(is_number || may_be_numeral(id.bytes)) ||
        engine->rules->setup->of_first_release)
        return reply;
    return find_reply(engine, event->subject, is_number ? BEFORE_NUMBER : BEFORE_NUMERAL, id);
}

static ml_slice reply_among(ml_slice notes) {
    ml_note note;
    for (ml_reader in = ml_reader_of(notes); ml_note_next(&in, &note);)
        if (note.type == ML_NOTE_REPLY) return note.body;
    abort(); /* the rules spawn a receipt only with a reply */
}

static bool discloses(ml_slice notes) {
    ml_note note;
    for (ml_reader in = ml_reader_of(notes); ml_note_next(&in, &note);)
        if (note.type == ML_NOTE_AUDIT && note.to == ML_AUDIT_DISCLOSES) return true;
    return false;
}

static void drop_value(ml_engine *engine, ml_receipt *receipt) {
    engine->receipts.scratch.size = 0;
    ml_builder brief = ml_build_map(&engine->receipts.scratch);
    ml_put_member(&brief, "error", receipt->reply);
    ml_put_member(&brief, "ok", receipt->reply);
    ml_builder_end(&brief);
    receipt->reply = ml_buffer_slice(brief.out);
}

static void limit_large_reply(ml_engine *engine, ml_record player, ml_receipt *receipt) {
    double size = (double)receipt->reply.size;
    if (size <= LARGE_BYTES) return;
    if (ml_role_number(player, ML_PLAYER_LARGE_BYTES) + size <= KEPT_LARGE_BYTES) {
        receipt->large_bytes = receipt->reply.size;
        add_number(engine->world, player, ML_PLAYER_LARGE_BYTES, size);
        return;
    }
    drop_value(engine, receipt);
}

static void enqueue(ml_engine *engine, ml_record player, ml_id id, ml_time now) {
    ml_world *world = engine->world;
    if (!ml_world_link_receipt(world, ml_to_ref(ml_role_get(player, ML_PLAYER_NEWEST_RECEIPT)), id))
        ml_role_set(world, player, ML_PLAYER_OLDEST_RECEIPT, ml_from_ref(id));
    ml_role_set(world, player, ML_PLAYER_NEWEST_RECEIPT, ml_from_ref(id));
    double count = ml_role_number(player, ML_PLAYER_RECEIPTS) + 1;
    for (int dropped = 0; dropped < DROPPED_AT_ONCE && count > KEPT_RECEIPTS; dropped++) {
        ml_receipt oldest = oldest_of(engine, player);
        if (!oldest.id || (oldest.time > now - KEPT_MS && count <= MOST_RECEIPTS)) break;
        drop_oldest(world, player, &oldest);
        count--;
    }
    ml_role_set_number(world, player, ML_PLAYER_RECEIPTS, count);
}

void ml_receipts_remember(ml_engine *engine, const ml_event *event, const ml_outcome *outcome) {
    ml_world *world = engine->world;
    const ml_ordered *unpacked = &world->receipts->by_id;
    if (!engine->receipts.key.size || unpacked->count <= engine->receipts.unpacked) return;
    ml_record player = ml_world_find(world, event->subject);
    ml_receipt receipt = {.id = ml_ordered_before(unpacked, UINT64_MAX, UINT64_MAX)->id,
                          .time = event->time,
                          .key = ml_buffer_slice(&engine->receipts.key),
                          .reply = reply_among(ml_outcome_notes(outcome))};
    if (discloses(ml_outcome_notes(outcome)))
        drop_value(engine, &receipt);
    else
        limit_large_reply(engine, player, &receipt);
    ml_world_fill_receipt(world, &receipt);
    int64_t bytes = BYTES_A_RECEIPT + (int64_t)(receipt.key.size + receipt.reply.size);
    engine->tick.used.of[ML_USED_BYTES] += bytes;
    engine->rules->handlers.items[outcome->label].used.of[ML_USED_BYTES] += bytes;
    enqueue(engine, player, receipt.id, event->time);
}

void ml_receipts_drop_erased(ml_engine *engine, ml_slice notes) {
    const ml_receipt_table *table = &engine->world->packed_receipts;
    ml_note note;
    for (ml_reader in = ml_reader_of(notes); ml_note_next(&in, &note);) {
        if (note.type != ML_NOTE_ERASED) continue;
        for (ml_receipt each = {.next = note.to};
             (each = ml_receipt_table_get(table, each.next, &engine->receipts.scratch)).id;)
            ml_world_remove_receipt(engine->world, &each);
    }
}

/* Expiry. It is an input, so that a history from before receipts expired still replays as it ran.
 * Ids rise with time, so the first receipt is the oldest. */

ml_time ml_receipts_next_expiry(const ml_engine *engine) {
    const ml_receipt_table *table = &engine->world->packed_receipts;
    if (!table->count || engine->options.replays) return ML_NEVER;
    if (table->count > MOST_IN_ALL) return engine->world->time;
    ML_SCOPED_BUFFER(scratch);
    return ml_receipt_table_after(table, 0, &scratch).time + LONGEST_MS + EXPIRY_BATCH_MS;
}

void ml_receipts_ask_expiry(ml_engine *engine) {
    size_t count = engine->world->packed_receipts.count;
    ML_SCOPED_BUFFER(payload);
    ml_builder map = ml_build_map(&payload);
    ml_put_number(&map, "excess", (double)(count - ML_MIN(count, MOST_IN_ALL)));
    ml_builder_end(&map);
    ml_inbox_append(&engine->inbox, "expire_receipts", ml_buffer_slice(map.out));
}

static ml_record player_of(const ml_world *world, const ml_receipt *receipt) {
    ml_slice key = ml_codec_string(receipt->key);
    ml_id id = 0;
    for (size_t i = 0; i < key.size && isdigit(key.data[i]); i++) id = id * 10 + key.data[i] - '0';
    ml_record record = ml_world_find(world, id);
    return record.kind == world->players ? record : (ml_record){0};
}

/* Those of one tick may be queued in another order than that of their ids. */
static void expire(ml_engine *engine, ml_id id) {
    ml_world *world = engine->world;
    for (ml_receipt receipt;
         (receipt = ml_receipt_table_get(&world->packed_receipts, id, &engine->receipts.scratch))
             .id;) {
        ml_record player = player_of(world, &receipt);
        ml_receipt oldest = player.kind ? oldest_of(engine, player) : (ml_receipt){0};
        if (!oldest.id) {
            ml_world_remove_receipt(world, &receipt);
            return;
        }
        drop_oldest(world, player, &oldest);
        add_number(world, player, ML_PLAYER_RECEIPTS, -1);
        if (!ml_role_number(player, ML_PLAYER_RECEIPTS))
            ml_role_set(world, player, ML_PLAYER_NEWEST_RECEIPT, ML_NIL);
    }
}

void ml_receipts_expire(ml_engine *engine, const ml_event *event) {
    double excess = ml_codec_number(ml_codec_get(event->payload, "excess"), 0);
    ML_VEC(ml_id) ended = {0};
    for (ml_receipt each = {0}; ended.count < EXPIRED_A_TICK;) {
        each = ml_receipt_table_after(&engine->world->packed_receipts, each.id,
                                      &engine->receipts.scratch);
        if (!each.id || (each.time > event->time - LONGEST_MS && (double)ended.count >= excess))
            break;
        ML_PUSH(ended, each.id);
    }
    for (size_t i = 0; i < ended.count; i++) expire(engine, ended.items[i]);
    free(ended.items);
}
