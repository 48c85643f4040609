/* For rules/kernel/gone.lua, which takes entities that a handler has removed out of the tables that
 * it had read. Lua's order of keys differs between workers, and so may the hidden values of a loop
 * that is about to return, so nothing here is charged by either. */
#include "engine/native/native.h"

enum { ENTRIES_AN_INSTRUCTION = 8, FRAME_INSTRUCTIONS = 20 };

static bool holds_removed(lua_State *L, const ml_idmap *removed, int index, int depth,
                          int64_t *entries);

/* The key and the value are on top of the stack. */
static bool entry_holds_removed(lua_State *L, const ml_idmap *removed, int depth,
                                int64_t *entries) {
    int value = lua_gettop(L);
    if (++*entries % ENTRIES_AN_INSTRUCTION == 0) ml_vm_charge(L, 1);
    bool in_value = holds_removed(L, removed, value, depth, entries);
    return ml_idmap_get(removed, ml_lua_to_entity(L, value - 1)) || in_value;
}

static bool holds_removed(lua_State *L, const ml_idmap *removed, int index, int depth,
                          int64_t *entries) {
    if (!lua_istable(L, index)) return ml_idmap_get(removed, ml_lua_to_entity(L, index));
    if (depth == ML_CODEC_MAX_DEPTH) return false;
    luaL_checkstack(L, 3, "reading a table");
    bool found = false;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        found |= entry_holds_removed(L, removed, depth + 1, entries);
    return found;
}

static int keys_of_removed(lua_State *L) {
    enum { TABLE = 1, KEYS };
    const ml_idmap *removed = &ml_native_state_of(L)->removed;
    int64_t entries = 0;
    lua_settop(L, TABLE);
    lua_newtable(L);
    for (lua_pushnil(L); lua_next(L, TABLE); lua_pop(L, 1)) {
        if (!entry_holds_removed(L, removed, 1, &entries)) continue;
        lua_pushvalue(L, -2);
        lua_pushboolean(L, true);
        lua_rawset(L, KEYS);
    }
    return 1;
}

static bool is_game_frame(lua_State *L, lua_Debug *frame) {
    ml_vm_charge(L, FRAME_INSTRUCTIONS);
    return lua_getinfo(L, "S", frame) && frame->source[0] == '@';
}

/* Gives the number of the frame's next variable of that name, and pushes its value; or gives 0. */
static int next_variable(lua_State *L, lua_Debug *frame, int after, const char *wanted) {
    for (const char *name; (name = lua_getlocal(L, frame, ++after)); lua_pop(L, 1))
        if (!strcmp(name, wanted)) return after;
    return 0;
}

/* A loop whose variable is `_` only repeats. That comes after its index, limit and step. */
static bool counts_positions(lua_State *L, lua_Debug *frame) {
    for (int at = 0; (at = next_variable(L, frame, at, "(for index)")); lua_settop(L, 0)) {
        const char *name = lua_getlocal(L, frame, at + 3);
        if (!name || strcmp(name, "_") != 0) return true;
    }
    return false;
}

static int in_counting_loop(lua_State *L) {
    lua_Debug frame;
    bool found = false;
    for (int level = 1; !found && lua_getstack(L, level, &frame); level++)
        found = is_game_frame(L, &frame) && counts_positions(L, &frame);
    lua_pushboolean(L, found);
    return 1;
}

/* `ipairs` walks a loop's state, and `pairs` its generator's first upvalue. */
static int redirect_loops(lua_State *L) {
    enum { FROM = 1, TO, GENERATOR };
    lua_Debug frame;
    lua_settop(L, TO);
    for (int level = 1; lua_getstack(L, level, &frame); level++) {
        if (!is_game_frame(L, &frame)) continue;
        for (int at = 0; (at = next_variable(L, &frame, at, "(for generator)"));
             lua_settop(L, TO)) {
            if (!lua_getlocal(L, &frame, at + 1) || !lua_rawequal(L, -1, FROM)) continue;
            lua_pushvalue(L, TO);
            lua_setlocal(L, &frame, at + 1);
            if (!lua_iscfunction(L, GENERATOR) || !lua_getupvalue(L, GENERATOR, 1) ||
                !lua_rawequal(L, -1, FROM))
                continue;
            lua_pushvalue(L, TO);
            lua_setupvalue(L, GENERATOR, 1);
        }
    }
    return 0;
}

const luaL_Reg ml_native_gone[] = {{"keys_of_removed", keys_of_removed},
                                   {"in_counting_loop", in_counting_loop},
                                   {"redirect_loops", redirect_loops},
                                   {NULL, NULL}};
