/* Error messages for a game's author: they give the game's line, and none of the runtime's. */
#include <inttypes.h>
#include <stdio.h>

#include "vm/state.h"

enum { MAX_FRAMES_SEARCHED = 200 };

static bool search_frames(lua_State *L, int first, ml_vm_location *location) {
    lua_Debug frame;
    int end = first + MAX_FRAMES_SEARCHED;
    for (int level = first; level < end && lua_getstack(L, level, &frame); level++) {
        if (!lua_getinfo(L, "Sl", &frame) || frame.source[0] != ML_VM_GAME_MARK) continue;
        int line = frame.currentline > 0 ? frame.currentline : frame.linedefined;
        snprintf(location->text, sizeof location->text, "%.240s:%d", frame.source + 1, line);
        return true;
    }
    return false;
}

/* Reaching a frame costs its depth, so only the two ends of a deep stack are searched. */
bool ml_vm_locate(lua_State *L, ml_vm_location *location) {
    lua_Debug frame;
    location->text[0] = '\0';
    if (search_frames(L, 0, location)) return true;
    int depth = 0;
    for (int stride = 1 << 16; stride; stride /= 2)
        if (lua_getstack(L, depth + stride, &frame)) depth += stride;
    return depth >= MAX_FRAMES_SEARCHED &&
           search_frames(L, depth - MAX_FRAMES_SEARCHED + 1, location);
}

/* The length of the file's name if `text` begins "file:12: ", and otherwise 0. */
static size_t leading_file(const char *text) {
    size_t name = strcspn(text, ":\n");
    if (text[name] != ':') return 0;
    size_t digits = strspn(text + name + 1, "0123456789");
    return digits && !strncmp(text + name + 1 + digits, ": ", 2) ? name : 0;
}

static bool begins_in_runtime(const char *text) {
    return leading_file(text) &&
           (!strncmp(text, ML_VM_RUNTIME_FOLDER, strlen(ML_VM_RUNTIME_FOLDER)) || text[0] == '[');
}

static bool begins_in_game(const char *text, const ml_vm_location *location) {
    size_t name = leading_file(text);
    if (!name || begins_in_runtime(text)) return false;
    return (name > 4 && !strncmp(text + name - 4, ".lua", 4)) ||
           !strncmp(text, location->text, name + 1);
}

static const char *after_position(const char *text) {
    return strchr(text + leading_file(text) + 1, ':') + 2;
}

static void describe_overrun(const ml_vm *vm, ml_error *cause) {
    if (vm->overrun == ML_VM_INTERRUPTED)
        ml_fail(cause, "the script was interrupted");
    else if (vm->overrun == ML_VM_STALLED || vm->copied_too_much)
        ml_fail(cause, "the script ran over its budget of time. Does a loop %s very long strings?",
                vm->overrun == ML_VM_STALLED ? "compare" : "copy");
    else if (vm->overrun == ML_VM_OVER_BUDGET)
        ml_fail(cause, "the script ran over its budget of %" PRId64 " instructions. %s",
                vm->limits.instructions,
                vm->advised > vm->limits.instructions / 2 ? vm->advice : "Does a loop never end?");
    else
        ml_fail(cause, "the script ran over its memory budget of %zu KB",
                vm->limits.memory_bytes >> 10);
}

static void describe_value(lua_State *L, ml_error *cause) {
    if (lua_istable(L, -1)) {
        lua_pushliteral(L, "message");
        lua_rawget(L, -2);
    } else {
        lua_pushvalue(L, -1);
    }
    if (lua_isstring(L, -1))
        ml_fail(cause, "%s", lua_tostring(L, -1));
    else
        ml_fail(cause, "the script raised a %s value, with no message", luaL_typename(L, -2));
    lua_pop(L, 1);
}

void ml_vm_describe(ml_vm *vm, ml_error *error) {
    ml_error cause;
    if (vm->overrun == ML_VM_OK)
        describe_value(vm->L, &cause);
    else
        describe_overrun(vm, &cause);
    const char *text = cause.message, *location = vm->location.text;
    /* Raising again adds a second position. With no game line to give, a runtime position stays,
     * since the fault is then the runtime's. */
    while (leading_file(text) && ((*location && begins_in_runtime(text)) ||
                                  begins_in_game(after_position(text), &vm->location)))
        text = after_position(text);
    /* Lua keeps only the end of a long file name. */
    if (*location && !strncmp(text, "...", 3) && leading_file(text)) text = after_position(text);
    if (!*location || begins_in_game(text, &vm->location))
        ml_fail(error, "%s", text);
    else
        ml_fail(error, "%s: %s", location, text);
}
