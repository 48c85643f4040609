/* What the sandbox costs, beside a bare lua_pcall of the same function in LuaJIT's interpreter. */
#include <lauxlib.h>
#include <luajit.h>
#include <lualib.h>
#include <stdio.h>
#include <time.h>

#include "vm/vm.h"

enum { ROUNDS = 7 };

static const struct {
    const char *name, *source;
    int calls;
} cases[] = {
    {"empty call", "return function() end", 500000},
    {"small handler",
     "local unit = { load = 10, rate = 2 } return function()\n"
     "local army = { troops = 100, wood = 0 }\n"
     "army.wood = army.troops * math.min(unit.load, math.floor(3.5 * unit.rate)) end",
     200000},
    {"loop of 1,000", "return function() local n = 0 for i = 1, 1000 do n = n + i % 7 end end",
     3000},
    {"pairs of 8 keys",
     "local t = { a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8 }\n"
     "return function() local n = 0 for _, v in pairs(t) do n = n + v end end",
     40000},
    {"string.match", "return function() return ('infantry=1200'):match('^(%a+)=(%d+)$') end",
     100000},
};

static double cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The best round's nanoseconds a call; through the sandbox if there is a `vm`. */
static double measure(lua_State *L, ml_vm *vm, const char *source, int calls) {
    const ml_vm_limits limits = {.instructions = 1000000, .memory_bytes = 1 << 24};
    if (vm ? !ml_vm_load(L, ml_slice_of(source), "@bench") : luaL_loadstring(L, source)) abort();
    lua_call(L, 0, 1);
    if (getenv("BENCH_BRIEF")) calls /= 100;
    double best = 1e18;
    for (int round = 0; round < ROUNDS; round++) {
        double start = cpu_ns();
        for (int i = 0; i < calls; i++) {
            lua_pushvalue(L, -1);
            if (vm ? (int)ml_vm_call(vm, 0, 0, &limits, NULL) : lua_pcall(L, 0, 0, 0)) abort();
        }
        double each = (cpu_ns() - start) / calls;
        best = ML_MIN(best, each);
    }
    return best;
}

int main(void) {
    ml_vm *vm = ml_vm_new(NULL);
    ml_vm_allow_jit(vm, NULL);
    lua_State *bare = luaL_newstate();
    luaL_openlibs(bare);
    luaJIT_setmode(bare, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_OFF);
    printf("%-18s %10s %10s %7s\n", "ns a call", "bare", "sandbox", "ratio");
    for (size_t i = 0; i < ML_COUNT(cases); i++) {
        double plain = measure(bare, NULL, cases[i].source, cases[i].calls);
        double guarded = measure(ml_vm_state(vm), vm, cases[i].source, cases[i].calls);
        printf("%-18s %10.0f %10.0f %6.1fx\n", cases[i].name, plain, guarded, guarded / plain);
    }
    lua_close(bare);
    ml_vm_free(vm);
    return 0;
}
