/* The sandbox as the engine uses it: from C, with entities, and one state to a thread. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <lauxlib.h>

#include "marshal/value.h"
#include "vm/bytecode.h"
#include "vm/rewriter.h"
#include "vm/vm.h"

static const ml_vm_limits limits = {.instructions = 1000000, .memory_bytes = 1 << 24, .seed = 5};

/* The chunk gets the entities 30, 10 and 20. */
static ml_vm_status run(ml_vm *vm, const char *source, ml_error *error) {
    lua_State *L = ml_vm_state(vm);
    ml_vm_load(L, ml_slice_of(source), "@rules/a.lua");
    ml_lua_push_entity(L, 30);
    ml_lua_push_entity(L, 10);
    ml_lua_push_entity(L, 20);
    return ml_vm_call(vm, 3, 1, &limits, error);
}

static void entities_are_keys_in_id_order(void **unused) {
    (void)unused;
    ml_vm *vm = ml_vm_new(NULL);
    const char *source = "local a, b, c = ... local text = ''\n"
                         "for _, v in pairs({ [a] = 3, [b] = 1, [c] = 2, z = 0 }) do\n"
                         "  text = text .. v end return text";
    assert_int_equal(run(vm, source, NULL), ML_VM_OK);
    assert_string_equal(lua_tostring(ml_vm_state(vm), -1), "0123");
    ml_vm_free(vm);
}

static void a_failure_leaves_one_value(void **unused) {
    (void)unused;
    ml_vm *vm = ml_vm_new(NULL);
    lua_State *L = ml_vm_state(vm);
    ml_error error;
    assert_int_equal(run(vm, "\nerror({ message = 'no' })", &error), ML_VM_ERROR);
    assert_string_equal(error.message, "rules/a.lua:2: no");
    assert_int_equal(run(vm, "return pcall(function() while true do end end)", &error),
                     ML_VM_OVER_BUDGET);
    assert_int_equal(lua_gettop(L), 2);
    assert_true(lua_istable(L, 1) && lua_isnil(L, 2));
    ml_vm_free(vm);
}

static ml_buffer seen;

static void note_line(lua_State *L, lua_Debug *frame) {
    ml_buffer_printf(&seen, "%d", frame->currentline);
    const char *name;
    for (int i = 1; (name = lua_getlocal(L, frame, i)); i++) {
        if (*name != '(') ml_buffer_printf(&seen, " %s=%d", name, (int)lua_tointeger(L, -1));
        lua_pop(L, 1);
    }
    ml_buffer_text(&seen, "\n");
}

static void a_line_hook_sees_the_lines_and_variables_of_the_source(void **unused) {
    (void)unused;
    const char *source = "local function f(p)\n local q = p ^ 2\n return q\n end\n"
                         "local n, t = 0, {}\n"
                         "for i = 1, 2 do\n local j = f(i)\n t[j] = j .. ''\n end\n"
                         "while n < 2 do\n n = n + 1\n end\n"
                         "for _, x in ipairs({ 7 }) do\n n = n + x\n end";
    ml_vm *vm = ml_vm_new(NULL);
    lua_State *L = ml_vm_state(vm);
    lua_sethook(L, note_line, LUA_MASKLINE, 0);
    assert_int_equal(luaL_dostring(L, source), 0);
    ML_SCOPED char *plain = ml_strdup(ml_buffer_cstring(&seen));
    seen.size = 0;
    assert_int_equal(run(vm, source, NULL), ML_VM_OK);
    assert_non_null(strstr(plain, "3 p=2 q=4"));
    assert_string_equal(ml_buffer_cstring(&seen), plain);
    ml_buffer_free(&seen);
    ml_vm_free(vm);
}

static int add_dumped(lua_State *L, const void *bytes, size_t size, void *out) {
    (void)L;
    ml_buffer_add(out, bytes, size);
    return 0;
}

static void bytecode_that_is_not_known_is_refused(void **unused) {
    (void)unused;
    ML_SCOPED_BUFFER(dump);
    ML_SCOPED_BUFFER(out);
    ml_error error;
    lua_State *L = luaL_newstate();
    luaL_loadstring(L, "local a = ...\nreturn -a");
    lua_dump(L, add_dumped, &dump);
    lua_close(L);
    assert_true(ml_rewrite(ml_buffer_slice(&dump), "a.lua", true, &out, &error));

    const uint8_t negation[] = {BC_UNM, 1, 0, 0};
    *(uint8_t *)memmem(dump.data, dump.size, negation, sizeof negation) = ML_KNOWN_OPCODES;
    assert_false(ml_rewrite(ml_buffer_slice(&dump), "a.lua", true, &out, &error));
    assert_non_null(strstr(error.message, "a.lua:2: this LuaJIT compiles the line to bytecode"));
    dump.data[3]++; /* the version */
    assert_false(ml_rewrite(ml_buffer_slice(&dump), "a.lua", true, &out, &error));
    assert_non_null(strstr(error.message, "a bytecode format that the sandbox does not know"));
}

typedef struct {
    pthread_t thread;
    int warm_ups;
    int64_t spent, result;
} worker;

static void *work(void *context) {
    const char *source = "local suggest, t, n = require('marchland.util.suggest'), {}, 0\n"
                         "for i = 1, 200 do t['k' .. math.random(999)] = i end\n"
                         "for k, v in pairs(t) do n = n * 3 % 1009 + v end\n"
                         "return n + #suggest.hint('k', t)";
    worker *self = context;
    ml_vm *vm = ml_vm_new(NULL);
    if (self->warm_ups) ml_vm_allow_jit(vm, NULL);
    for (int i = 0; i <= self->warm_ups; i++) run(vm, source, NULL);
    self->spent = ml_vm_spent(vm);
    self->result = lua_tointeger(ml_vm_state(vm), -1);
    ml_vm_free(vm);
    return NULL;
}

static void states_on_threads_agree_whatever_they_ran_before(void **unused) {
    (void)unused;
    worker workers[4];
    for (int i = 0; i < 4; i++) {
        workers[i].warm_ups = i;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < 4; i++) pthread_join(workers[i].thread, NULL);
    assert_true(workers[0].result > 0);
    for (int i = 1; i < 4; i++) {
        assert_int_equal(workers[i].spent, workers[0].spent);
        assert_int_equal(workers[i].result, workers[0].result);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entities_are_keys_in_id_order),
        cmocka_unit_test(a_failure_leaves_one_value),
        cmocka_unit_test(a_line_hook_sees_the_lines_and_variables_of_the_source),
        cmocka_unit_test(bytecode_that_is_not_known_is_refused),
        cmocka_unit_test(states_on_threads_agree_whatever_they_ran_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
