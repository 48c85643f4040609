/* Makes metered functions of source: LuaJIT compiles it, and rewriter.c changes the bytecode. */
#include "marshal/value.h"
#include "vm/bytecode.h"
#include "vm/rewriter.h"
#include "vm/state.h"

static int add_dumped(lua_State *L, const void *bytes, size_t size, void *out) {
    (void)L;
    ml_buffer_add(out, bytes, size);
    return 0;
}

/* Pushes a message if it fails, and otherwise nothing. */
static bool dump_source(lua_State *L, ml_slice source, const char *name, ml_buffer *dump) {
    if (luaL_loadbufferx(L, (const char *)source.data, source.size, name, "t")) return false;
    lua_dump(L, add_dumped, dump);
    lua_pop(L, 1);
    return true;
}

bool ml_vm_push_bytecode(lua_State *L, ml_slice source, const char *name) {
    ml_buffer dump = {0};
    if (!dump_source(L, source, name, &dump)) return false;
    ml_lua_push_slice(L, ml_buffer_slice(&dump));
    ml_buffer_free(&dump);
    return true;
}

bool ml_vm_load(lua_State *L, ml_slice source, const char *name) {
    ml_vm *vm = ml_vm_of(L);
    ml_buffer dump = {0}, rewritten = {0};
    ml_error error;
    if (!dump_source(L, source, name, &dump)) return false;
    bool known =
        ml_rewrite(ml_buffer_slice(&dump), name + 1, *name == ML_VM_GAME_MARK, &rewritten, &error);
    bool loaded =
        known && !luaL_loadbufferx(L, (const char *)rewritten.data, rewritten.size, name, "b");
    ml_buffer_free(&dump);
    ml_buffer_free(&rewritten);
    if (!known) lua_pushstring(L, error.message);
    if (!loaded) return false;
    lua_rawgeti(L, LUA_REGISTRYINDEX, vm->fuel_ref);
    lua_upvaluejoin(L, -2, 1, -1, 1);
    lua_pop(L, 1);
    return true;
}

bool ml_vm_is_metered(lua_State *L, int function) {
    if (!lua_getupvalue(L, function, 1)) return false;
    lua_rawgeti(L, LUA_REGISTRYINDEX, ml_vm_of(L)->fuel_ref);
    bool metered = lua_upvalueid(L, function, 1) == lua_upvalueid(L, -1, 1);
    lua_pop(L, 2);
    return metered;
}

/* An opcode that was added to LuaJIT's list, but not at its end, would move some of these. */
static bool has_known_opcodes(lua_State *L) {
    static const char source[] = "local a = ... while a < 1 do a = -a.b end";
    static const uint8_t expected[] = {BC_VARG,  BC_KSHORT, BC_ISGE, BC_JMP, BC_LOOP,
                                       BC_TGETS, BC_UNM,    BC_JMP,  BC_RET0};
    ML_SCOPED_BUFFER(dump);
    if (!dump_source(L, ml_slice_of(source), "=", &dump)) return false;
    ml_reader in = ml_reader_of(ml_buffer_slice(&dump));
    ml_prototype prototype = {0};
    bool known = ml_bytecode_read_header(&in) &&
                 ml_prototype_read(&prototype, ml_read_sized(&in)) &&
                 prototype.code.count == 1 + ML_COUNT(expected);
    for (size_t i = 0; known && i < ML_COUNT(expected); i++)
        known = prototype.code.items[i + 1].op == expected[i];
    ml_prototype_free(&prototype);
    return known;
}

void ml_vm_check_rewriter(lua_State *L) {
    if (!has_known_opcodes(L)) luaL_error(L, "its bytecode has a format that is not known");
    double *fuel = ml_vm_of(L)->fuel;
    if (!ml_vm_load(L, ml_slice_of("return"), "@")) lua_error(L);
    *fuel = ML_FUEL_SLICE + 0.5;
    lua_call(L, 0, 0);
    if (*fuel != ML_FUEL_SLICE - 0.5) luaL_error(L, "its instructions cannot be counted");
}
