/* LuaJIT's compiler, as far as it is trusted to compute just what the interpreter does. What else
 * is kept from it is in rewriter.c and lua/marchland/sandbox/builtins.lua. */
#include <luajit.h>
#include <lualib.h>
#include <math.h>
#include <sys/mman.h>

#include "vm/state.h"

/* Long enough that compiling everything again is a small part of the time. */
enum { PAUSE_INSTRUCTIONS = 100000000 };

static const char *const options[] = {
    /* Debian 12's LuaJIT gets each of these optimisations wrong in some rare case, such as `#a`
     * after a store to `b`, when the two are one table. They gain rules little. */
    "-fwd", "-dse", "-sink", "-abc", "-fuse", "-narrow", /* it makes 0 of a loop's -0 */
    /* Code that calls C is faster interpreted than as traces stitched around each call. */
    "minstitch=1000000",
    /* Past either, it throws all compiled code away and begins again. In KB, and traces. */
    "maxmcode=8192", "maxtrace=4000"};

static void set_options(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, "_LOADED");
    lua_getfield(L, -1, "jit.opt");
    lua_getfield(L, -1, "start");
    for (size_t i = 0; i < ML_COUNT(options); i++) lua_pushstring(L, options[i]);
    lua_call(L, ML_COUNT(options), 0);
    lua_pop(L, 2);
}

/* With integers of its own, which is LuaJIT's way on other processors, the interpreter makes 0 of
 * this, and compiled code may make -0. */
static bool has_only_doubles(lua_State *L) {
    luaL_loadstring(L, "local zero = 0 return zero * -1");
    lua_call(L, 0, 1);
    bool negative = signbit(lua_tonumber(L, -1));
    lua_pop(L, 1);
    return negative;
}

/* LuaJIT ends the process if it may not, as under systemd's MemoryDenyWriteExecute. */
static bool may_make_code(void) {
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return false;
    bool may = !mprotect(page, 1, PROT_READ | PROT_EXEC);
    munmap(page, 1);
    return may;
}

static bool is_tested_processor(lua_State *L) {
    lua_getfield(L, -1, "arch");
    bool tested = !strcmp(lua_tostring(L, -1), "x64");
    lua_pop(L, 1);
    return tested;
}

void ml_jit_open(ml_vm *vm) {
    lua_State *L = vm->L;
    lua_pushcfunction(L, luaopen_jit);
    lua_call(L, 0, 0);
    lua_getglobal(L, "jit");
    lua_pushnil(L);
    lua_setglobal(L, "jit");
    vm->jit.available = luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_ON) &&
                        is_tested_processor(L) && has_only_doubles(L) && may_make_code();
    if (vm->jit.available) set_options(L);
    luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_OFF);
    lua_getfield(L, -1, "off");
    lua_remove(L, -2);
}

bool ml_vm_allow_jit(ml_vm *vm, ml_error *error) {
    const char *off = getenv(ML_VM_NO_JIT);
    if (!off || !*off || !strcmp(off, "0") || !strcmp(off, "false"))
        vm->jit.allowed = vm->jit.available;
    else if (strcmp(off, "1") != 0 && strcmp(off, "true") != 0)
        return ml_fail(error, ML_VM_NO_JIT " must be true or false, not \"%.40s\"", off);
    return true;
}

void ml_jit_resume(ml_vm *vm) {
    if (!vm->jit.allowed || vm->jit.paused) return;
    vm->jit.on = luaJIT_setmode(vm->L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_ON);
}

void ml_jit_pause(ml_vm *vm, lua_State *L) {
    luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_OFF);
    luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_FLUSH);
    vm->jit.on = false;
    vm->jit.paused = PAUSE_INSTRUCTIONS;
}
