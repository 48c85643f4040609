/* The module itself, and the functions about the event under way. */
#include <stdarg.h>
#include <stdio.h>

#include "engine/native/native.h"

enum { NOTE_INSTRUCTIONS = 100 };

void ml_native_raise(lua_State *L, const char *format, ...) {
    ml_error error;
    va_list args;
    va_start(args, format);
    vsnprintf(error.message, sizeof error.message, format, args);
    va_end(args);
    lua_pushstring(L, error.message);
    lua_error(L);
    abort();
}

ml_slice ml_native_encode(lua_State *L, ml_worker *worker, int index) {
    ml_error error;
    worker->scratch.size = 0;
    bool ok = ml_lua_encode(L, index, &worker->scratch, ML_MAX_VALUE_BYTES, &error);
    ml_vm_charge(L, (int64_t)(ok ? worker->scratch.size : ML_MAX_VALUE_BYTES) /
                        ML_BYTES_AN_INSTRUCTION);
    if (!ok) ml_native_raise(L, "%s", error.message);
    return ml_buffer_slice(&worker->scratch);
}

static int encode(lua_State *L) {
    ml_lua_push_slice(L, ml_native_encode(L, ml_native_worker(L), 1));
    return 1;
}

static int now(lua_State *L) {
    lua_pushnumber(L, (double)ml_native_worker(L)->event->time);
    return 1;
}

static int tick_time(lua_State *L) {
    lua_pushnumber(L, (double)ml_native_worker(L)->engine->world->places->to);
    return 1;
}

static int in_system(lua_State *L) {
    lua_pushboolean(L, ml_native_worker(L)->event->system != NULL);
    return 1;
}

static int label(lua_State *L) {
    ml_native_worker(L)->label = (uint32_t)lua_tointeger(L, 1);
    return 0;
}

static int wrote(lua_State *L) {
    lua_pushboolean(L, ml_txn_wrote(ml_native_worker(L)->txn));
    return 1;
}

static int note(lua_State *L) {
    static const char *const types[] = {"reply", "notice", "fault", "log", NULL};
    ml_worker *worker = ml_native_worker(L);
    ml_note_type type = (ml_note_type)luaL_checkoption(L, 1, NULL, types);
    ml_vm_charge(L, NOTE_INSTRUCTIONS);
    uint64_t to = type == ML_NOTE_REPLY ? worker->event->ticket : ml_lua_to_entity(L, 2);
    ml_slice body = ml_native_encode(L, worker, 3);
    ml_note_add(&worker->notes, (ml_note){type, to, body});
    lua_pushnumber(L, (double)body.size);
    return 1;
}

void ml_native_open(ml_script *script) {
    static const luaL_Reg events[] = {
        {"encode", encode}, {"now", now},     {"tick_time", tick_time}, {"in_system", in_system},
        {"label", label},   {"wrote", wrote}, {"note", note},           {NULL, NULL}};
    const luaL_Reg *const parts[] = {events,          ml_native_entities, ml_native_queries,
                                     ml_native_plans, ml_native_routes,   ml_native_map,
                                     ml_native_room,  ml_native_nudge,    ml_native_ahead};
    lua_State *L = ml_vm_state(script->vm);
    lua_newtable(L);
    for (size_t i = 0; i < ML_COUNT(parts); i++) {
        lua_pushlightuserdata(L, script);
        luaL_setfuncs(L, parts[i], 1);
    }
    ml_vm_provide(script->vm, "marchland.native");
}
