/* LuaJIT's compiler, as far as it is trusted to compute just what the interpreter does. What else
 * is kept from it is in rewriter.c and lua/marchland/sandbox/builtins.lua. */
#include <luajit.h>
#include <lualib.h>
#include <math.h>
#include <sys/mman.h>

#include "vm/state.h"

/* Long enough that compiling everything again is a small part of the time. */
enum { PAUSE_INSTRUCTIONS = 100000000 };
enum { MOST_FAILURES = 60 };

static const char *const options[] = {
    /* Debian 12's LuaJIT gets each of these wrong in some rare case: `#a` after a store to `b`,
     * when the two are one table, or a loop that counts from -0. */
    "-fwd", "-dse", "-sink", "-abc", "-fuse", "-narrow",
    /* Code that calls C is faster interpreted than as traces stitched around each call. */
    "minstitch=1000000",
    /* Rules have many branches and short loops: compile the common ways first, and further. */
    "hotexit=50", "loopunroll=40", "instunroll=12",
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

static bool may_try_again(lua_State *L, int function, int pc) {
    ml_vm_jit *jit = &ml_vm_of(L)->jit;
    lua_Debug place;
    lua_pushvalue(L, function);
    lua_getinfo(L, ">S", &place);
    uint64_t hash =
        ml_hash_pair((uintptr_t)place.source, (uint64_t)place.linedefined << 32 | (uint32_t)pc);
    uint8_t *failures = &jit->failures[hash % ML_COUNT(jit->failures)];
    return *failures < MOST_FAILURES && ++*failures;
}

/* LuaJIT gives a loop up for good after 11 failures, and with it all code that reaches the loop. A
 * short loop, such as one over a hero's buffs, often fails only because it ended while it was being
 * recorded. So it gets more tries. The upvalues hold where a root trace began. */
static int on_trace(lua_State *L) {
    enum { EVENT = 1, FUNCTION = 3, PC, PARENT };
    const char *event = lua_tostring(L, EVENT);
    if (!strcmp(event, "flush"))
        memset(ml_vm_of(L)->jit.failures, 0, sizeof ml_vm_of(L)->jit.failures);
    if (!strcmp(event, "abort") && !lua_isnil(L, lua_upvalueindex(1))) {
        lua_pushvalue(L, lua_upvalueindex(1));
        if (may_try_again(L, -1, (int)lua_tointeger(L, lua_upvalueindex(2))))
            luaJIT_setmode(L, -1, LUAJIT_MODE_FUNC | LUAJIT_MODE_ON);
    }
    if (strcmp(event, "start") != 0 || !lua_isnone(L, PARENT)) lua_settop(L, 0);
    lua_settop(L, PC);
    lua_replace(L, lua_upvalueindex(2));
    lua_replace(L, lua_upvalueindex(1));
    return 0;
}

static void watch_traces(lua_State *L) {
    lua_getfield(L, -1, "attach");
    lua_pushnil(L);
    lua_pushnil(L);
    lua_pushcclosure(L, on_trace, 2);
    lua_pushliteral(L, "trace");
    lua_call(L, 2, 0);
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
    if (vm->jit.available) watch_traces(L);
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
    ml_vm_return_draws(L);
    vm->jit.on = false;
    vm->jit.paused = PAUSE_INSTRUCTIONS;
}
