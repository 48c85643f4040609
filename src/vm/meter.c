/* Meters a call's instructions, memory and time. Rewritten code pays for its instructions in fuel,
 * and comes here for more. An overrun is final: there is then no more fuel, and each charge raises,
 * so a script that catches the error cannot go on. */
#include <stdio.h>

#include "base/clock.h"
#include "vm/rewriter.h"
#include "vm/state.h"

enum {
    DEEP_SLOTS = 8192,           /* of 65,500, which leaves room for all that a slice can add */
    SHORT_TEXT_BYTES = 256,      /* a slice cannot make enough of these to matter */
    LONG_TEXT_BYTES = 256 << 10, /* two of which take long to compare */
    MAX_C_STACK_BYTES = 1 << 20,
    GARBAGE_BYTES = 32 << 20,
    LEAST_GARBAGE_BYTES = 4 << 20,
    BYTES_PER_SAMPLED_INSTRUCTION = 256, /* instructions between samples: the limit over this */
    PRESIZED_SLOTS = 7000,
    LEAST_STRING_BYTES = 32,
    LEAST_COPY_BUDGET = 128000000, /* instructions' worth, which is 2 GB */
    COPY_BUDGETS = 25,             /* or this many times the budget of instructions */
    STALL_NS = 1000000000,
    STALL_NS_PER_INSTRUCTION = 200,
};

static void count_fuel(ml_vm *vm) {
    vm->spent = ml_vm_spent(vm);
    vm->counted_fuel = *vm->fuel;
}

/* Forgets any fuel that is not yet counted. The half keeps it from ever being 0. */
static void set_fuel(ml_vm *vm, int64_t instructions) {
    *vm->fuel = vm->counted_fuel = (double)instructions + 0.5;
}

static int64_t next_slice(const ml_vm *vm) {
    return ML_MIN(vm->slice, vm->limits.instructions - vm->spent);
}

static void abort_call(ml_vm *vm, ml_vm_status overrun) {
    if (vm->overrun != ML_VM_OK) return;
    count_fuel(vm);
    set_fuel(vm, -1);
    vm->overrun = overrun;
    vm->location.text[0] = '\0';
}

/* LuaJIT cannot collect from here, so this only stops what outgrows the limit between checks.
 * The next check raises with a better message than a refusal would give, so only a block that
 * is too large by itself is refused. */
static void *allocate(void *context, void *block, size_t old_size, size_t size) {
    ml_vm *vm = context;
    if (size > old_size && vm->running) {
        vm->produced += size - old_size;
        vm->unchecked += size - old_size;
        if (vm->jit.on) vm->compiled += size - old_size;
        size_t most = 3 * vm->limits.memory_bytes + GARBAGE_BYTES;
        if (vm->unchecked > (vm->limits.exact ? most : most / 3)) {
            /* The stack cannot be read from under compiled code. */
            bool locates = vm->overrun == ML_VM_OK && !vm->jit.on;
            abort_call(vm, ML_VM_OVER_MEMORY);
            if (locates) ml_vm_locate(vm->L, &vm->location);
            if (size > GARBAGE_BYTES) return NULL;
        }
    }
    void *moved = vm->allocate(vm->arena, block, old_size, size);
    if (moved || !size) vm->bytes += size - old_size;
    return moved;
}

/* A collection only halves LuaJIT's stack, string table and buffer, so it may take several. */
static void collect_down_to(ml_vm *vm, lua_State *L, size_t bytes) {
    for (size_t before = SIZE_MAX; vm->bytes > bytes && vm->bytes < before;) {
        before = vm->bytes;
        lua_gc(L, LUA_GCCOLLECT, 0);
    }
}

/* Grows the stack and the string table. A collection then shrinks them to the same size in every
 * state, whereas ones that had never been large could stay smaller. */
static int presize(lua_State *L) {
    ml_vm *vm = ml_vm_of(L);
    lua_checkstack(L, PRESIZED_SLOTS);
    if (vm->presized) return 0;
    lua_gc(L, LUA_GCSTOP, 0);
    for (size_t left = vm->bytes / LEAST_STRING_BYTES; left; left--) {
        lua_pushlstring(L, (const char *)&left, sizeof left);
        lua_pop(L, 1);
    }
    vm->presized = true;
    return 0;
}

void ml_vm_set_baseline(ml_vm *vm) {
    lua_gc(vm->L, LUA_GCCOLLECT, 0);
    vm->baseline = vm->bytes;
    /* Each collection visits all of that, so a small state lets more garbage gather. */
    size_t percent = 100 * ML_MAX(vm->baseline, LEAST_GARBAGE_BYTES) / vm->baseline;
    lua_gc(vm->L, LUA_GCSETPAUSE, 100 + (int)percent);
}

/* Checks the live memory at points that depend only on the handler's own work: against the limit at
 * each sample, and twice the limit in between. Garbage only decides whether a collection is needed
 * to tell. A call that is not exact leaves a margin, since its baseline is old.
 *
 * Compiled code lets go of a variable that is not used again, and the interpreter does not. So all
 * that was made with the compiler on is taken to be live, and past a point it is turned off. */
static void check_memory(ml_vm *vm, lua_State *L) {
    size_t limit = vm->limits.memory_bytes, allowed = 2 * limit;
    int64_t work = vm->spent + ml_vm_copy_cost(vm);
    vm->unchecked = 0;
    if (work >= vm->next_sample) {
        vm->next_sample = work + (int64_t)(limit / BYTES_PER_SAMPLED_INSTRUCTION);
        allowed = limit;
    }
    if (!vm->limits.exact) {
        if (vm->produced <= limit / 8) return;
        if (vm->jit.on && vm->compiled > limit / 4) ml_jit_pause(vm, L);
        allowed -= ML_MIN(allowed, allowed / 4 + vm->compiled);
    }
    if (vm->bytes <= vm->baseline + allowed) return;
    collect_down_to(vm, L, vm->baseline + allowed);
    if (vm->limits.exact) lua_gc(L, LUA_GCSTOP, 0);
    if (vm->bytes > vm->baseline + allowed) abort_call(vm, ML_VM_OVER_MEMORY);
}

/* `a < b` is one instruction however long the strings are, so only the clock can stop a loop of
 * those. The longest gap is left out, since it may be the host's own work. The CPU clock is a
 * system call, so it is read only when the coarse one has moved. */
static bool is_stalled(ml_vm_stopwatch *watch, int64_t spent) {
    int64_t coarse_ns = ml_clock_ns(CLOCK_MONOTONIC_COARSE);
    if (coarse_ns == watch->coarse_ns) return false;
    watch->coarse_ns = coarse_ns;
    int64_t cpu_ns = ml_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!watch->first_ns) watch->first_ns = watch->last_ns = cpu_ns;
    watch->longest_ns = ML_MAX(watch->longest_ns, cpu_ns - watch->last_ns);
    watch->last_ns = cpu_ns;
    int64_t excess_ns = cpu_ns - watch->first_ns - watch->longest_ns - STALL_NS;
    return excess_ns / STALL_NS_PER_INSTRUCTION > spent;
}

/* LuaJIT's handle for a frame has the frame's place on the stack in its low half. */
static bool is_stack_deep(lua_State *L) {
    lua_Debug frame;
    return lua_getstack(L, 0, &frame) && (frame.i_ci & 0xffff) > DEEP_SLOTS;
}

static void check_limits(ml_vm *vm, lua_State *L, int64_t instructions) {
    count_fuel(vm);
    if (instructions > vm->limits.instructions - vm->spent) {
        abort_call(vm, ML_VM_OVER_BUDGET);
        vm->spent = vm->limits.instructions;
        return;
    }
    vm->spent += instructions;
    if (is_stack_deep(L)) {
        /* Compiled code would overflow the stack at another depth. And when it overflows, LuaJIT
         * may have no room to call the message handler. */
        if (vm->jit.on) ml_jit_pause(vm, L);
        ml_vm_locate(L, &vm->location);
    }
    const ml_vm_interrupt *interrupt = &vm->limits.interrupt;
    if (interrupt->is_due && interrupt->is_due(interrupt->context))
        abort_call(vm, ML_VM_INTERRUPTED);
    else if (is_stalled(&vm->stopwatch, vm->spent + ml_vm_copy_cost(vm)))
        abort_call(vm, ML_VM_STALLED);
    else
        check_memory(vm, L);
}

/* Spends what the fuel in hand does not cover. Raises, or gives a new slice. */
static void refuel(ml_vm *vm, lua_State *L, int64_t instructions) {
    if (vm->overrun == ML_VM_OK) check_limits(vm, L, instructions);
    if (vm->overrun != ML_VM_OK) {
        if (!vm->location.text[0]) ml_vm_locate(L, &vm->location);
        lua_pushnil(L);
        lua_error(L);
    }
    set_fuel(vm, next_slice(vm));
}

/* LuaJIT does not bound recursion through C functions or coroutines. */
static void check_c_stack(const ml_vm *vm, lua_State *L) {
    if (vm->c_stack_top - (uintptr_t)__builtin_frame_address(0) <= MAX_C_STACK_BYTES) return;
    lua_pushliteral(L, "stack overflow");
    lua_error(L);
}

void ml_meter_refuel(lua_State *L) {
    ml_vm *vm = ml_vm_of(L);
    if (!vm->running) {
        set_fuel(vm, ML_FUEL_SLICE);
        return;
    }
    refuel(vm, L, 0);
    check_c_stack(vm, L);
}

/* A string that is still there as garbage is made again with no allocation. */
static void count_text(ml_vm *vm, size_t bytes) {
    vm->produced += bytes;
    if (bytes >= LONG_TEXT_BYTES) vm->slice = ML_SHORT_FUEL_SLICE;
}

void ml_vm_charge(lua_State *L, int64_t instructions) {
    void *context;
    if (lua_getallocf(L, &context) != allocate) return;
    ml_vm *vm = context;
    if (!vm->running) return;
    instructions = ML_MAX(instructions, 0);
    count_text(vm, (size_t)ML_MIN(instructions, INT32_MAX) * ML_VM_BYTES_PER_INSTRUCTION);
    if ((double)instructions < *vm->fuel)
        *vm->fuel -= (double)instructions;
    else
        refuel(vm, L, instructions);
    check_c_stack(vm, L);
}

void ml_vm_advise(lua_State *L, int64_t instructions, const char *advice) {
    ml_vm *vm = ml_vm_of(L);
    vm->advised += instructions;
    snprintf(vm->advice, sizeof vm->advice, "%s", advice);
}

void ml_vm_restart_stopwatch(lua_State *L) { ml_vm_of(L)->stopwatch = (ml_vm_stopwatch){0}; }

int64_t ml_vm_spent(const ml_vm *vm) {
    if (!vm->running || vm->overrun != ML_VM_OK) return vm->spent;
    return vm->spent + (int64_t)(vm->counted_fuel - *vm->fuel);
}

int64_t ml_vm_copy_cost(const ml_vm *vm) { return vm->copied / ML_VM_BYTES_PER_INSTRUCTION; }

void ml_meter_count_copy(lua_State *L, size_t bytes) {
    ml_vm *vm = ml_vm_of(L);
    if (!vm->running) return;
    vm->copied += (int64_t)bytes;
    count_text(vm, bytes);
    int64_t cost = ml_vm_copy_cost(vm);
    if (cost > LEAST_COPY_BUDGET && cost / COPY_BUDGETS > vm->limits.instructions) {
        vm->copied_too_much = vm->overrun == ML_VM_OK;
        abort_call(vm, ML_VM_OVER_BUDGET);
    }
    if (bytes > SHORT_TEXT_BYTES || vm->overrun != ML_VM_OK) refuel(vm, L, 0);
}

void ml_meter_reserve(lua_State *L, double bytes) {
    ml_vm *vm = ml_vm_of(L);
    if (!vm->running) return;
    bool fits = bytes <= (double)vm->limits.memory_bytes;
    if (!fits) abort_call(vm, ML_VM_OVER_MEMORY);
    ml_vm_charge(L, fits ? (int64_t)bytes / ML_VM_BYTES_PER_INSTRUCTION : 0);
}

void ml_meter_rewind(ml_vm *vm, int64_t spent) {
    if (!vm->running || vm->overrun != ML_VM_OK) return;
    vm->spent = spent;
    set_fuel(vm, next_slice(vm));
}

void ml_meter_start(ml_vm *vm, const ml_vm_limits *limits) {
    vm->limits = *limits;
    vm->limits.memory_bytes = ML_MIN(limits->memory_bytes, SIZE_MAX / 16);
    if (limits->exact) {
        if (vm->jit.on) ml_jit_pause(vm, vm->L);
        lua_cpcall(vm->L, presize, NULL);
        collect_down_to(vm, vm->L, 0);
        vm->baseline = vm->bytes;
        lua_gc(vm->L, LUA_GCSTOP, 0); /* the pace of its steps depends on earlier calls */
    } else if (!vm->jit.on) {
        ml_jit_resume(vm);
    }
    vm->spent = vm->copied = vm->next_sample = vm->advised = 0;
    vm->produced = vm->compiled = vm->unchecked = 0;
    vm->c_stack_top = (uintptr_t)__builtin_frame_address(0) + 4096; /* above the caller's frame */
    vm->stopwatch.first_ns = vm->stopwatch.longest_ns = 0;
    vm->overrun = ML_VM_OK;
    vm->copied_too_much = false;
    vm->running = true;
    vm->slice = ML_FUEL_SLICE;
    set_fuel(vm, next_slice(vm));
}

void ml_meter_stop(ml_vm *vm) {
    vm->spent = ML_MIN(ml_vm_spent(vm), vm->limits.instructions);
    vm->running = false;
    vm->jit.paused -= ML_MIN(vm->jit.paused, vm->spent);
    if (vm->limits.exact) lua_gc(vm->L, LUA_GCCOLLECT, 0); /* which also starts the collector */
}

/* Every charge reads the fuel, and that would be slow through Lua's interface. LuaJIT keeps a
 * closed upvalue's value near the start of the object that it gives as the upvalue's id. */
static double *make_fuel(ml_vm *vm) {
    enum { PLACES = 3 };
    const double telltale = 0x1.23456789abcdep+8;
    lua_State *L = vm->L;
    luaL_loadstring(L, "local fuel = ... return function() fuel = fuel - 1 end");
    lua_pushnumber(L, telltale);
    lua_call(L, 1, 1);
    double *places = lua_upvalueid(L, -1, 1);
    vm->fuel_ref = luaL_ref(L, LUA_REGISTRYINDEX);
    for (int i = 0; i < PLACES; i++)
        if (places[i] == telltale) return &places[i];
    return NULL;
}

bool ml_meter_install(ml_vm *vm) {
    vm->fuel = make_fuel(vm);
    vm->allocate = lua_getallocf(vm->L, &vm->arena);
    vm->bytes =
        (size_t)lua_gc(vm->L, LUA_GCCOUNT, 0) * 1024 + (size_t)lua_gc(vm->L, LUA_GCCOUNTB, 0);
    vm->baseline = vm->bytes;
    lua_setallocf(vm->L, allocate, vm);
    return vm->fuel;
}

/* lua_close releases the arena only if it finds its own allocator. */
void ml_meter_remove(ml_vm *vm) { lua_setallocf(vm->L, vm->allocate, vm->arena); }
