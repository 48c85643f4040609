/* The module itself, and the functions about the event under way. */
#include "engine/native/native.h"
#include "marshal/args.h"

enum { NOTE_INSTRUCTIONS = 100, MAX_RUNTIME_REPLY_BYTES = 60 << 20 /* room for a parcel */ };

static int encode(lua_State *L) {
    ml_lua_push_slice(L, ml_native_encode(L, ml_native_worker(L), 1));
    return 1;
}

static int now(lua_State *L) {
    lua_pushnumber(L, (double)ml_native_worker(L)->event->time);
    return 1;
}

/* An input runs last in its tick, so its own time is the tick's. */
static int tick_time(lua_State *L) {
    const ml_worker *worker = ml_native_worker(L);
    ml_time time = worker->event->input ? worker->event->time : worker->world->places->to;
    lua_pushnumber(L, (double)time);
    return 1;
}

static int in_system(lua_State *L) {
    lua_pushboolean(L, ml_native_worker(L)->event->system != NULL);
    return 1;
}

/* A disabled handler's timers wait, and its system is skipped, so only a request gets here. */
static int label(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    worker->label = (uint32_t)lua_tointeger(L, 1);
    if (!worker->rules->handlers.items[worker->label].disabled) return 0;
    lua_createtable(L, 0, 4);
    lua_newtable(L);
    lua_setfield(L, -2, "params");
    ml_lua_set_text(L, "code", "disabled");
    ml_lua_set_text(L, "reason", "disabled");
    ml_lua_set_text(L, "message", "this is switched off for now");
    return lua_error(L);
}

static int input_type(lua_State *L) {
    const ml_input_type *type = ml_input_type_of(ml_lua_to_slice(L, 1));
    if (!type->name) ml_native_raise(L, "declare this input in src/world/input.c");
    lua_pushboolean(L, type->repeat == ML_REPEAT_BY_RECEIPT);
    lua_pushboolean(L, type->quiet);
    return 2;
}

static int wrote(lua_State *L) {
    lua_pushboolean(L, ml_txn_wrote(ml_native_worker(L)->txn));
    return 1;
}

static int64_t weight_of_notice(ml_worker *worker, ml_id to, size_t bytes) {
    if (!to) return ML_NOTICE_TO_ALL + (int64_t)bytes / ML_BYTES_TO_ALL_A_WEIGHT;
    const ml_world *world = worker->world;
    return ml_txn_kind(worker->txn, to) == world->players - world->kinds ? 0 : ML_NOTICE_TO_SOME;
}

/* A figure is a notice that only `sim` makes and reads. */
static int note(lua_State *L) {
    static const char *const types[] = {"reply",      "notice", "fault", "log",
                                        "disconnect", "figure", NULL};
    ml_worker *worker = ml_native_worker(L);
    int option = luaL_checkoption(L, 1, NULL, types);
    ml_note_type type = option > ML_NOTE_DISCONNECT ? ML_NOTE_NOTICE : (ml_note_type)option;
    if (worker->read_only && option == ML_NOTE_NOTICE) ml_native_refuse_change(L, "send a notice");
    ml_vm_charge(L, NOTE_INSTRUCTIONS);
    uint64_t to = type == ML_NOTE_REPLY ? worker->event->ticket : ml_lua_to_entity(L, 2);
    bool for_runtime = type == ML_NOTE_REPLY && worker->event->budget == ML_BUDGET_RUNTIME;
    ml_slice body = ml_native_encode_up_to(
        L, worker, 3, for_runtime ? MAX_RUNTIME_REPLY_BYTES : ML_MAX_VALUE_BYTES);
    ml_note_add(&worker->notes, (ml_note){type, to, body});
    if (option == ML_NOTE_NOTICE) worker->notices += weight_of_notice(worker, to, body.size);
    lua_pushnumber(L, (double)body.size);
    return 1;
}

static int free_state(lua_State *L) {
    ml_native_state *state = lua_touserdata(L, 1);
    free(state->open_tables.items);
    ml_idmap_free(&state->members);
    ml_idmap_free(&state->open_fields);
    ml_idmap_free(&state->removed);
    return 0;
}

void ml_native_open(ml_script *script) {
    static const luaL_Reg events[] = {
        {"encode", encode}, {"now", now},     {"tick_time", tick_time}, {"in_system", in_system},
        {"label", label},   {"wrote", wrote}, {"note", note},           {"input_type", input_type},
        {NULL, NULL}};
    const luaL_Reg *const parts[] = {events,
                                     ml_native_entities,
                                     ml_native_fields,
                                     ml_native_members,
                                     ml_native_open_tables,
                                     ml_native_timers,
                                     ml_native_tiles,
                                     ml_native_gone,
                                     ml_native_queries,
                                     ml_native_plans,
                                     ml_native_routes,
                                     ml_native_maps,
                                     ml_native_terrains,
                                     ml_native_territory,
                                     ml_native_free_tile,
                                     ml_native_lookahead,
                                     ml_native_avoidance,
                                     ml_native_support};
    lua_State *L = ml_vm_state(script->vm);
    static const luaL_Reg methods[] = {{"__gc", free_state}, {NULL, NULL}};
    ml_native_state *state = ml_lua_new_object(L, sizeof *state, "marchland.native", methods);
    state->script = script;
    lua_newtable(L);
    for (size_t i = 0; i < ML_COUNT(parts); i++) {
        lua_pushvalue(L, -2);
        luaL_setfuncs(L, parts[i], 1);
    }
    ml_vm_provide(script->vm, "marchland.native");
    lua_pop(L, 1);
}
