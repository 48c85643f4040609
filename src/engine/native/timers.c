/* Setting a timer and taking one that is due, which nearly every event does. The rest is in
 * lua/marchland/rules/kernel/timers.lua. */
#include "engine/native/native.h"

static int set_timer(lua_State *L) {
    enum { DUE = 1, ENTITY, NAME, ORDER, ARGS };
    ml_worker *worker = ml_native_worker(L);
    const ml_kind *kind = worker->world->timers;
    ml_subject timer = {ml_native_spawn(L, worker, kind), (int)(kind - worker->world->kinds)};
    static const ml_field_role roles[] = {[DUE] = ML_TIMER_DUE,
                                          [ENTITY] = ML_TIMER_ENTITY,
                                          [NAME] = ML_TIMER_NAME,
                                          [ORDER] = ML_TIMER_ORDER,
                                          [ARGS] = ML_TIMER_ARGS};
    for (int given = DUE; given <= ARGS; given++)
        if (lua_toboolean(L, given))
            ml_native_store(L, worker, timer, (uint32_t)kind->roles[roles[given]], given);
    ml_lua_push_entity(L, timer.id);
    return 1;
}

static int take_timer(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_txn *txn = worker->txn;
    ml_id timer = ml_lua_to_entity(L, 1);
    uint32_t holders = (uint32_t)lua_tointeger(L, 2);
    if (ml_txn_kind(txn, timer) == ML_NO_KIND) return 0;
    ml_id entity = ml_to_ref(ml_txn_role(txn, timer, ML_TIMER_ENTITY));
    if (ml_txn_kind(txn, entity) == ML_NO_KIND) entity = 0;
    if (entity) ml_txn_prefetch(txn, entity);
    ml_native_push_value(L, ml_txn_role(txn, timer, ML_TIMER_NAME));
    ml_native_push_entity(L, entity);
    ml_native_push_value(L, ml_txn_role(txn, timer, ML_TIMER_ARGS));
    if (holders) ml_native_push_value(L, ml_txn_get(txn, timer, holders));
    ml_native_remove(L, worker, timer);
    return holders ? 4 : 3;
}

const luaL_Reg ml_native_timers[] = {
    {"set_timer", set_timer}, {"take_timer", take_timer}, {NULL, NULL}};
