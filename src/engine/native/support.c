/* What support needs beyond the world's entities: the audit log, the real time, and receipts. */
#include "base/clock.h"
#include "engine/native/native.h"
#include "marshal/args.h"

enum { NOTE_INSTRUCTIONS = 100, RECEIPT_INSTRUCTIONS = 20 };

static void add_note(lua_State *L, ml_worker *worker, ml_note note) {
    ml_vm_charge(L, NOTE_INSTRUCTIONS);
    ml_note_add(&worker->notes, note);
}

static int event(lua_State *L) {
    const ml_worker *worker = ml_native_worker(L);
    lua_pushnumber(L, (double)worker->calls);
    ml_lua_push_slice(L, worker->event->name);
    ml_native_push_entity(L, worker->event->subject);
    return 3;
}

static int audit(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    uint64_t discloses = lua_toboolean(L, 2) ? ML_AUDIT_DISCLOSES : 0;
    add_note(L, worker, (ml_note){ML_NOTE_AUDIT, discloses, ml_native_encode(L, worker, 1)});
    return 0;
}

/* Only a run in its turn may set the clock, so one that is speculative is made again. */
static int wall_time(lua_State *L) {
    const ml_worker *worker = ml_native_worker(L);
    ml_txn_mark_unverifiable(worker->txn);
    if (worker->speculative) return 0;
    ml_wall_clock *clock = worker->wall_clock;
    if (!clock->ms && clock->is_live) clock->ms = ml_wall_ms();
    if (!clock->ms) return 0;
    lua_pushnumber(L, (double)clock->ms);
    return 1;
}

static ml_id oldest_receipt(lua_State *L, ml_worker *worker) {
    ml_id player = ml_native_subject(L, worker, 1).id;
    return ml_to_ref(ml_txn_role(worker->txn, player, ML_PLAYER_OLDEST_RECEIPT));
}

/* Receipts are no part of a transaction, so no commit could tell whether these still hold. */
static int receipts(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    const ml_receipt_table *table = &worker->world->packed_receipts;
    ml_txn_mark_unverifiable(worker->txn);
    ml_receipt each = {.next = oldest_receipt(L, worker)};
    lua_newtable(L);
    for (int count = 1; (each = ml_receipt_table_get(table, each.next, &worker->scratch)).id;
         count++) {
        ml_vm_charge(L, RECEIPT_INSTRUCTIONS + (int64_t)each.reply.size / ML_BYTES_AN_INSTRUCTION);
        lua_createtable(L, 0, 3);
        ml_lua_set_number(L, "time", (double)each.time);
        ml_lua_decode(L, each.key);
        lua_setfield(L, -2, "key");
        ml_lua_decode(L, each.reply);
        lua_setfield(L, -2, "reply");
        lua_rawseti(L, -2, count);
    }
    return 1;
}

static int drop_receipts(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    add_note(L, worker, (ml_note){ML_NOTE_ERASED, oldest_receipt(L, worker), {0}});
    return 0;
}

const luaL_Reg ml_native_support[] = {{"event", event},
                                      {"audit", audit},
                                      {"wall_time", wall_time},
                                      {"receipts", receipts},
                                      {"drop_receipts", drop_receipts},
                                      {NULL, NULL}};
