/* The budgets. A verdict is final: the hook then raises at every instruction, so a script that
 * catches the error cannot take another step. */
#include <time.h>

#include "vm/state.h"

enum {
    STEP = 256, /* instructions from one hook to the next */
    DEEP_FRAMES = 200,
    MAX_C_STACK_BYTES = 1 << 20,
    GARBAGE_BYTES = 32 << 20,
    STALL_NS = 1000000000,
    STALL_NS_PER_INSTRUCTION = 200,
};

static void on_step(lua_State *L, lua_Debug *unused);

static void condemn(ml_vm *vm, lua_State *L, ml_vm_status verdict) {
    if (vm->verdict != ML_VM_OK) return;
    vm->verdict = verdict;
    ml_vm_locate(L, &vm->place);
    lua_sethook(L, on_step, LUA_MASKCOUNT, 1);
}

/* LuaJIT cannot collect from here, so the line is drawn well above what garbage explains. The
 * next instruction raises with a better message than a refusal would give, so only a block that
 * is too large by itself is refused. */
static void *allocate(void *context, void *block, size_t old_size, size_t size) {
    ml_vm *vm = context;
    if (size > old_size && vm->bytes + (size - old_size) > vm->stop_above) {
        condemn(vm, vm->L, ML_VM_OVER_MEMORY);
        if (size > GARBAGE_BYTES) return NULL;
    }
    void *moved = vm->allocate(vm->arena, block, old_size, size);
    if (moved || !size) vm->bytes += size - old_size;
    return moved;
}

static void weigh(ml_vm *vm, lua_State *L) {
    if (vm->bytes <= vm->collect_above || vm->verdict != ML_VM_OK) return;
    lua_gc(L, LUA_GCCOLLECT, 0);
    if (vm->bytes > vm->bytes_at_start + vm->limits.memory_bytes) condemn(vm, L, ML_VM_OVER_MEMORY);
    vm->collect_above = ML_MAX(vm->collect_above, vm->bytes + vm->limits.memory_bytes / 2);
}

static int64_t now_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* `a .. b` and `a < b` are one instruction however long the strings are, and nothing reports them.
 * Only the clock can stop a loop of those. The longest gap is forgiven, since it may be the host's
 * own work. The CPU clock is a system call, so it is read only when the coarse one has moved. */
static bool is_stalled(ml_vm_stopwatch *watch, int64_t spent) {
    int64_t coarse_ns = now_ns(CLOCK_MONOTONIC_COARSE);
    if (coarse_ns == watch->coarse_ns) return false;
    watch->coarse_ns = coarse_ns;
    int64_t cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!watch->first_ns) watch->first_ns = watch->last_ns = cpu_ns;
    watch->longest_ns = ML_MAX(watch->longest_ns, cpu_ns - watch->last_ns);
    watch->last_ns = cpu_ns;
    int64_t excess_ns = cpu_ns - watch->first_ns - watch->longest_ns - STALL_NS;
    return excess_ns / STALL_NS_PER_INSTRUCTION > spent;
}

static void spend(ml_vm *vm, lua_State *L, int64_t instructions) {
    if (vm->verdict == ML_VM_OK) {
        if (instructions > vm->limits.instructions - vm->spent) {
            vm->spent = vm->limits.instructions;
            condemn(vm, L, ML_VM_OVER_BUDGET);
        } else {
            vm->spent += instructions;
        }
    }
    if (vm->verdict != ML_VM_OK) {
        lua_pushnil(L);
        lua_error(L);
    }
    /* LuaJIT does not bound recursion through C functions or coroutines. */
    if (vm->c_stack_top - (uintptr_t)__builtin_frame_address(0) > MAX_C_STACK_BYTES) {
        lua_pushliteral(L, "stack overflow");
        lua_error(L);
    }
}

static void on_step(lua_State *L, lua_Debug *unused) {
    (void)unused;
    ml_vm *vm = ml_vm_of(L);
    if (!vm->running) return;
    /* When its own stack overflows, LuaJIT may have no room to call the message handler. */
    lua_Debug frame;
    if (vm->verdict == ML_VM_OK && lua_getstack(L, DEEP_FRAMES, &frame))
        ml_vm_locate(L, &vm->place);
    weigh(vm, L);
    if (vm->verdict == ML_VM_OK && is_stalled(&vm->stopwatch, vm->spent)) {
        vm->stalled = true;
        condemn(vm, L, ML_VM_OVER_MEMORY);
    }
    spend(vm, L, STEP);
}

void ml_vm_charge(lua_State *L, int64_t instructions) {
    void *context;
    if (lua_getallocf(L, &context) != allocate) return;
    ml_vm *vm = context;
    if (vm->running) spend(vm, L, ML_MAX(instructions, 0));
}

void ml_meter_reserve(lua_State *L, double bytes) {
    ml_vm *vm = ml_vm_of(L);
    if (!vm->running) return;
    bool fits = bytes <= (double)vm->limits.memory_bytes;
    if (!fits) condemn(vm, L, ML_VM_OVER_MEMORY);
    spend(vm, L, fits ? (int64_t)bytes / ML_VM_BYTES_PER_INSTRUCTION : 0);
}

void ml_meter_realign(ml_vm *vm) {
    if (!vm->running) return;
    spend(vm, vm->L, STEP);
    lua_sethook(vm->L, on_step, LUA_MASKCOUNT, STEP);
}

void ml_meter_start(ml_vm *vm, const ml_vm_limits *limits) {
    vm->limits = *limits;
    vm->limits.memory_bytes = ML_MIN(limits->memory_bytes, SIZE_MAX / 16);
    vm->spent = 0;
    vm->bytes_at_start = vm->bytes;
    vm->collect_above = vm->bytes + vm->limits.memory_bytes;
    vm->stop_above = vm->collect_above + 2 * vm->limits.memory_bytes + GARBAGE_BYTES;
    vm->c_stack_top = (uintptr_t)__builtin_frame_address(0) + 4096; /* above the caller's frame */
    vm->stopwatch.first_ns = vm->stopwatch.longest_ns = 0;
    vm->verdict = ML_VM_OK;
    vm->stalled = false;
    vm->running = true;
    lua_sethook(vm->L, on_step, LUA_MASKCOUNT, STEP);
}

void ml_meter_stop(ml_vm *vm) {
    vm->running = false;
    vm->stop_above = SIZE_MAX;
    weigh(vm, vm->L);
}

void ml_meter_install(ml_vm *vm) {
    vm->allocate = lua_getallocf(vm->L, &vm->arena);
    vm->bytes =
        (size_t)lua_gc(vm->L, LUA_GCCOUNT, 0) * 1024 + (size_t)lua_gc(vm->L, LUA_GCCOUNTB, 0);
    vm->stop_above = SIZE_MAX;
    lua_setallocf(vm->L, allocate, vm);
}

/* lua_close releases the arena only if it finds its own allocator. */
void ml_meter_remove(ml_vm *vm) {
    lua_sethook(vm->L, NULL, 0, 0);
    lua_setallocf(vm->L, vm->allocate, vm->arena);
}
