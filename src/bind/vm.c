/* `marchland.vm`: a sandbox driven from another Lua state. Values cross by the codec. */
#include "marshal/args.h"
#include "vm/state.h"

#define SANDBOX "marchland.vm"
enum { MAX_VALUE_BYTES = 64 << 20, DEFAULT_INSTRUCTIONS = 10000000, DEFAULT_MEMORY = 64 << 20 };

typedef struct {
    ml_vm *vm;
    ml_buffer value, printed;
} sandbox;

static void keep_line(void *context, const char *line) {
    ml_buffer_printf(&((sandbox *)context)->printed, "%s\n", line);
}

static ml_vm_status run_inside(sandbox *self, ml_slice source, const ml_vm_limits *limits,
                               ml_error *error) {
    lua_State *inside = self->vm->L;
    if (!ml_vm_load(inside, source, "=" ML_VM_RUNTIME_FOLDER "vm")) {
        ml_fail(error, "%s", lua_tostring(inside, -1));
        return ML_VM_ERROR;
    }
    ml_lua_decode(inside, ml_buffer_slice(&self->value));
    self->value.size = 0;
    ml_vm_status status = ml_vm_call(self->vm, 1, 1, limits, error);
    if (status == ML_VM_OK && !ml_lua_encode(inside, -1, &self->value, MAX_VALUE_BYTES, error))
        return ML_VM_ERROR;
    return status;
}

static int sandbox_run(lua_State *L) {
    static const char *const statuses[] = {"ok", "error", "over_budget", "over_memory", "stalled"};
    sandbox *self = luaL_checkudata(L, 1, SANDBOX);
    luaL_argcheck(L, self->vm, 1, "the sandbox is closed");
    luaL_checktype(L, 2, LUA_TSTRING);
    lua_settop(L, 4);
    ml_vm_limits limits = {
        .instructions = DEFAULT_INSTRUCTIONS, .memory_bytes = DEFAULT_MEMORY, .exact = true};
    bool jit = false;
    ML_READ_OPTIONS(L, 4, ML_OPTION("instructions", limits.instructions), ML_OPTION("jit", jit),
                    ML_OPTION("memory_bytes", limits.memory_bytes), ML_OPTION("seed", limits.seed));
    ml_error error;
    if (jit && !ml_vm_allow_jit(self->vm, &error)) return luaL_error(L, "%s", error.message);
    limits.exact = !jit;
    self->value.size = self->printed.size = 0;
    if (!ml_lua_encode(L, 3, &self->value, MAX_VALUE_BYTES, &error))
        luaL_argerror(L, 3, error.message);
    ml_vm_status status = run_inside(self, ml_lua_to_slice(L, 2), &limits, &error);
    lua_settop(self->vm->L, 0);

    lua_createtable(L, 0, 4);
    ml_lua_set_text(L, "status", statuses[status]);
    if (status == ML_VM_OK)
        ml_lua_decode(L, ml_buffer_slice(&self->value));
    else
        lua_pushstring(L, error.message);
    lua_setfield(L, -2, status == ML_VM_OK ? "value" : "message");
    ml_lua_set_number(L, "spent", (double)ml_vm_spent(self->vm));
    ml_lua_push_slice(L, ml_buffer_slice(&self->printed));
    lua_setfield(L, -2, "printed");
    return 1;
}

static int sandbox_close(lua_State *L) {
    sandbox *self = luaL_checkudata(L, 1, SANDBOX);
    ml_vm_free(self->vm);
    ml_buffer_free(&self->value);
    ml_buffer_free(&self->printed);
    *self = (sandbox){0};
    return 0;
}

static int sandbox_new(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"run", sandbox_run}, {"close", sandbox_close}, {"__gc", sandbox_close}, {NULL, NULL}};
    sandbox *self = ml_lua_new_object(L, sizeof *self, SANDBOX, methods);
    ml_error error;
    self->vm = ml_vm_new(&error);
    if (!self->vm) return luaL_error(L, "%s", error.message);
    ml_vm_on_print(self->vm, keep_line, self);
    return 1;
}

/* Through the environment, so that it holds for child processes too. */
static int disable_jit(lua_State *L) {
    (void)L;
    setenv(ML_VM_NO_JIT, "1", true);
    return 0;
}

int luaopen_marchland_vm(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"new", sandbox_new}, {"disable_jit", disable_jit}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
