/* Makes a sandboxed Lua state, and runs calls in it. */
#include <lualib.h>
#include <stdio.h>

#include "base/embedded.h"
#include "marshal/value.h"
#include "vm/state.h"

#define MODULES "runtime_modules" /* in the registry */

static ml_slice find_module(lua_State *L, const char *name) {
    const ml_embedded *file = ml_embedded_module(name);
    if (!file) {
        luaL_error(L, "the runtime has no module \"%s\"", name);
        return (ml_slice){0};
    }
    lua_pushfstring(L, "=%s", file->name);
    return (ml_slice){(const uint8_t *)file->bytes, file->size};
}

static void load_embedded(lua_State *L, const char *name) {
    ml_slice source = find_module(L, name);
    if (!ml_vm_load(L, source, lua_tostring(L, -1))) lua_error(L);
    lua_pushstring(L, name);
    lua_call(L, 1, 1);
    if (lua_isnil(L, -1)) lua_pushboolean(L, true);
}

/* Costs the same whether or not this state has loaded the module before. */
static int require_runtime(lua_State *L) {
    ml_vm *vm = ml_vm_of(L);
    const char *name = luaL_checkstring(L, 1);
    int64_t spent = ml_vm_spent(vm);
    lua_settop(L, 1);
    luaL_findtable(L, LUA_REGISTRYINDEX, MODULES, 0);
    lua_getfield(L, 2, name);
    if (lua_isnil(L, -1)) {
        load_embedded(L, name);
        lua_pushvalue(L, -1);
        lua_setfield(L, 2, name);
    }
    ml_meter_rewind(vm, spent);
    return 1;
}

/* The message handler: it runs before the stack is unwound. */
static int note_location(lua_State *L) {
    ml_vm *vm = ml_vm_of(L);
    /* Some builds of LuaJIT crash if asked for the line of a frame that did not fit on the stack.
     * The meter noted one while the stack was growing. */
    bool overflowed = vm->location.text[0] && lua_type(L, 1) == LUA_TSTRING &&
                      strstr(lua_tostring(L, 1), "stack overflow");
    if (vm->overrun == ML_VM_OK && !overflowed) ml_vm_locate(L, &vm->location);
    return 1;
}

static void open_libraries(lua_State *L) {
    static const lua_CFunction openers[] = {luaopen_base, luaopen_table, luaopen_string,
                                            luaopen_math, luaopen_bit};
    for (size_t i = 0; i < ML_COUNT(openers); i++) {
        lua_pushcfunction(L, openers[i]);
        lua_call(L, 0, 0);
    }
    ml_vm_open_ordered_pairs(L);
    ml_vm_open_patterns(L);
    ml_vm_open_standard_library(L);
}

/* The one module that is not metered, so that its functions cost what those that they replace do.
 */
static void open_builtins(ml_vm *vm) {
    lua_State *L = vm->L;
    ml_slice source = find_module(L, "marchland.sandbox.builtins");
    if (luaL_loadbuffer(L, (const char *)source.data, source.size, lua_tostring(L, -1)))
        lua_error(L);
    ml_jit_open(vm);
    ml_vm_open_random(L);
    lua_call(L, 2, 1);
    ml_vm_provide(vm, "marchland.sandbox.builtins");
}

static int open_sandbox(lua_State *L) {
    ml_vm *vm = ml_vm_of(L);
    /* About a megabyte at a step. Many small steps would keep pushing the rules out of cache. */
    lua_gc(L, LUA_GCSETSTEPMUL, 100000);
    ml_vm_check_rewriter(L);
    open_libraries(L);
    lua_pushcfunction(L, note_location);
    vm->handler_ref = luaL_ref(L, LUA_REGISTRYINDEX);
    lua_register(L, "require", require_runtime);
    luaopen_marchland_codec(L);
    ml_vm_provide(vm, "marchland.codec");
    ml_vm_push_native(L);
    ml_vm_provide(vm, "marchland.sandbox.native");
    open_builtins(vm);
    load_embedded(L, "marchland.sandbox.protected");
    return 0;
}

ml_vm *ml_vm_new(ml_error *error) {
    ml_vm *vm = ML_NEW(ml_vm);
    lua_State *L = vm->L = luaL_newstate();
    if (!L) {
        fputs("marchland: out of memory\n", stderr);
        abort();
    }
    bool installed = ml_meter_install(vm);
    if (installed && !lua_cpcall(L, open_sandbox, NULL)) return vm;
    ml_fail(error, "rules cannot run on this build of LuaJIT: %s. Install LuaJIT 2.1",
            installed ? lua_tostring(L, -1) : "its upvalues have a layout that is not known");
    ml_vm_free(vm);
    return NULL;
}

void ml_vm_free(ml_vm *vm) {
    if (!vm) return;
    ml_meter_remove(vm);
    lua_close(vm->L);
    free(vm);
}

lua_State *ml_vm_state(ml_vm *vm) { return vm->L; }

void ml_vm_provide(ml_vm *vm, const char *name) {
    luaL_findtable(vm->L, LUA_REGISTRYINDEX, MODULES, 0);
    lua_insert(vm->L, -2);
    lua_setfield(vm->L, -2, name);
    lua_pop(vm->L, 1);
}

void ml_vm_push_require(ml_vm *vm) { lua_pushcfunction(vm->L, require_runtime); }

void ml_vm_on_print(ml_vm *vm, ml_vm_printer print, void *context) {
    vm->print = print;
    vm->print_context = context;
}

ml_vm_status ml_vm_call(ml_vm *vm, int args, int results, const ml_vm_limits *limits,
                        ml_error *error) {
    lua_State *L = vm->L;
    int handler = lua_gettop(L) - args;
    lua_rawgeti(L, LUA_REGISTRYINDEX, vm->handler_ref);
    lua_insert(L, handler);
    ml_vm_seed(L, limits->seed);
    vm->location.text[0] = '\0';
    ml_meter_start(vm, limits);
    int raised = lua_pcall(L, args, results, handler);
    ml_meter_stop(vm);
    lua_remove(L, handler);
    if (vm->has_memo) {
        vm->has_memo = false;
        lua_pushnil(L);
        lua_setfield(L, LUA_REGISTRYINDEX, ML_VM_MEMOS);
    }
    if (!raised && vm->overrun == ML_VM_OK) return ML_VM_OK;

    if (error) ml_vm_describe(vm, error);
    if (vm->overrun == ML_VM_OK) return ML_VM_ERROR;
    lua_settop(L, handler - 1);
    lua_pushnil(L);
    return vm->overrun;
}
