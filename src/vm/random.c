/* math.random. Compiled code cannot call C, so a call that draws many numbers has them drawn ahead
 * into a string, for sandbox/builtins.lua to take. The sequence is the same either way. */
#include <math.h>

#include "vm/state.h"

#define AHEAD "marchland.vm.random" /* in the registry */

enum { BITS = 1, BYTES_LEFT }; /* its items: the numbers are taken from the string's end */
enum { FEW_DRAWS = 3, FEW_AHEAD = 16, MOST_AHEAD = 128 };

static void set_bytes_left(lua_State *L, size_t bytes) {
    lua_pushinteger(L, (lua_Integer)bytes);
    lua_rawseti(L, -2, BYTES_LEFT);
}

/* Gives how many were not taken. */
static uint64_t give_back(ml_vm_random *random, lua_State *L) {
    random->has_drawn_ahead = false;
    lua_getfield(L, LUA_REGISTRYINDEX, AHEAD);
    lua_rawgeti(L, -1, BYTES_LEFT);
    uint64_t left = (uint64_t)lua_tointeger(L, -1) / sizeof(uint64_t);
    random->rng.state -= left * ML_GOLDEN;
    lua_pop(L, 1);
    set_bytes_left(L, 0);
    lua_pop(L, 1);
    return left;
}

static void draw_ahead(ml_vm_random *random, lua_State *L, size_t count) {
    uint64_t bits[MOST_AHEAD];
    for (size_t i = count; i--;) bits[i] = ml_rng_next(&random->rng);
    lua_getfield(L, LUA_REGISTRYINDEX, AHEAD);
    lua_pushlstring(L, (const char *)bits, count * sizeof *bits);
    lua_rawseti(L, -2, BITS);
    set_bytes_left(L, count * sizeof *bits);
    lua_pop(L, 1);
    random->has_drawn_ahead = true;
}

static double draw_between(lua_State *L, ml_rng *rng) {
    int count = lua_gettop(L);
    if (count > 2) luaL_error(L, "math.random takes at most two arguments");
    double low = count == 2 ? ceil(luaL_checknumber(L, 1)) : 1;
    double high = floor(luaL_checknumber(L, count));
    luaL_argcheck(L, low <= high, count, "interval is empty");
    luaL_argcheck(L, high - low < 0x1p53, count, "interval is too large");
    return low + (double)ml_rng_below(rng, (uint64_t)(high - low) + 1);
}

static int math_random(lua_State *L) {
    ml_vm *vm = ml_vm_of(L);
    ml_vm_random *random = &vm->random;
    bool used_up = random->has_drawn_ahead && !give_back(random, L);
    lua_pushnumber(L, lua_gettop(L) ? draw_between(L, &random->rng) : ml_rng_unit(&random->rng));
    if (vm->jit.on && (used_up || ++random->draws == FEW_DRAWS))
        draw_ahead(random, L, used_up ? MOST_AHEAD : FEW_AHEAD);
    return 1;
}

void ml_vm_return_draws(lua_State *L) {
    ml_vm_random *random = &ml_vm_of(L)->random;
    if (random->has_drawn_ahead) give_back(random, L);
}

void ml_vm_seed(lua_State *L, uint64_t seed) {
    ml_vm_return_draws(L);
    ml_vm_of(L)->random = (ml_vm_random){.rng = {seed}};
}

static int math_randomseed(lua_State *L) {
    double number = luaL_checknumber(L, 1);
    uint64_t seed;
    memcpy(&seed, &number, sizeof seed);
    ml_vm_seed(L, seed);
    return 0;
}

void ml_vm_open_random(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"random", math_random}, {"randomseed", math_randomseed}, {NULL, NULL}};
    lua_getglobal(L, "math");
    luaL_setfuncs(L, functions, 0);
    lua_pop(L, 1);
    lua_createtable(L, 2, 0);
    set_bytes_left(L, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, AHEAD);
}
