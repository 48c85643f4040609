/* What the files of this layer share. */
#ifndef ML_VM_STATE_H
#define ML_VM_STATE_H
#include <lauxlib.h>

#include "base/hash.h"
#include "vm/vm.h"

/* A chunk's name tells whose it is: "@rules/a.lua" is the game's, "=lua/..." the runtime's. */
#define ML_VM_GAME_MARK '@'
#define ML_VM_RUNTIME_FOLDER "lua/marchland/"
#define ML_VM_MEMOS "memos" /* in the registry */

enum { ML_VM_BYTES_PER_INSTRUCTION = 16 }; /* of text that a library function copies or scans */

typedef struct {
    char text[256]; /* "rules/a.lua:12", or empty */
} ml_vm_location;

/** CPU time that instructions do not account for. */
typedef struct {
    int64_t coarse_ns, first_ns, last_ns, longest_ns;
} ml_vm_stopwatch;

typedef struct {
    bool available, allowed;
    bool on;                /* if not, the state holds no compiled code */
    int64_t paused;         /* instructions to be interpreted before it is on again */
    uint8_t failures[1024]; /* to compile a loop or a function, by a hash of its place */
} ml_vm_jit;

typedef struct {
    ml_rng rng;
    int64_t draws; /* that came to C */
    bool has_drawn_ahead;
} ml_vm_random;

struct ml_vm {
    lua_State *L;
    lua_Alloc allocate; /* LuaJIT's own, which is faster than realloc */
    void *arena;
    size_t bytes, baseline; /* now, and with no garbage between two calls */
    bool presized;
    int handler_ref; /* the message handler */
    int fuel_ref;    /* a function whose first upvalue is the fuel, which all metered ones share */
    double *fuel;    /* that upvalue's value */
    ml_vm_jit jit;
    ml_vm_printer print;
    void *print_context;

    /* The call in progress. */
    bool running, has_memo;
    ml_vm_limits limits;
    int64_t spent; /* but for the fuel that has been used since `counted_fuel` */
    double counted_fuel;
    int slice;           /* the most fuel that it is given at once */
    int64_t copied;      /* bytes, by `..` and string.sub */
    int64_t next_sample; /* the work at which memory is next checked against its limit */
    size_t produced;     /* bytes: a bound on what it has added to the state */
    size_t compiled;     /* the part of those that it added with the compiler on */
    size_t unchecked;    /* bytes allocated since memory was last checked */
    uintptr_t c_stack_top;
    ml_vm_stopwatch stopwatch;
    ml_vm_random random;
    ml_vm_status overrun; /* OK, or the limit that was passed; each check then raises */
    bool copied_too_much;
    int64_t advised; /* instructions */
    char advice[ML_VM_ADVICE_BYTES];
    ml_vm_location location; /* of the overrun, or else of the error */
};

/* meter.c */
/** False if the fuel cannot be found where this build of LuaJIT keeps it. */
bool ml_meter_install(ml_vm *vm);
void ml_meter_remove(ml_vm *vm);
void ml_meter_start(ml_vm *vm, const ml_vm_limits *limits);
void ml_meter_stop(ml_vm *vm);
/** Does what is due when fuel has run low, and gives more. Does not return if a limit is passed. */
void ml_meter_refuel(lua_State *L);
/** Sets the count back, and begins a new slice, so that nothing later depends on what was run since
 *  it stood there. */
void ml_meter_rewind(ml_vm *vm, int64_t spent);
/** Before making a string of `bytes`: charges for it, and does not return if it cannot fit. */
void ml_meter_reserve(lua_State *L, double bytes);
/** After making a string of `bytes` in one instruction. Does not return if that is too much. */
void ml_meter_count_copy(lua_State *L, size_t bytes);
static inline ml_vm *ml_vm_of(lua_State *L) {
    void *vm;
    lua_getallocf(L, &vm);
    return vm;
}

/** Pushes a cache table that lasts only as long as the call, so that no call sees another's.
 *  `path` is ML_VM_MEMOS, a dot and the table's name. */
static inline void ml_vm_push_memo(lua_State *L, const char *path) {
    ml_vm_of(L)->has_memo = true;
    luaL_findtable(L, LUA_REGISTRYINDEX, path, 0);
}

/* errors.c */
/** Finds the innermost line of the game's code. Allocates nothing. */
bool ml_vm_locate(lua_State *L, ml_vm_location *location);
/** Writes the message of a failed call, whose raised value is on top of the stack. */
void ml_vm_describe(ml_vm *vm, ml_error *error);

/* compiler.c */
/** Pushes the source's bytecode as LuaJIT makes it, or gives false and pushes a message. */
bool ml_vm_push_bytecode(lua_State *L, ml_slice source, const char *name);
/** Whether a Lua function's first upvalue is the fuel, and not one of its own. */
bool ml_vm_is_metered(lua_State *L, int function);

/** Raises unless this LuaJIT numbers and runs its bytecode as the rewriter takes it to. */
void ml_vm_check_rewriter(lua_State *L);

/* jit.c */
/** Sets the compiler up, but leaves it off. Pushes LuaJIT's `jit.off`. */
void ml_jit_open(ml_vm *vm);
void ml_jit_resume(ml_vm *vm);
/** Throws all compiled code away, and interprets for a while. */
void ml_jit_pause(ml_vm *vm, lua_State *L);

/* Each adds its functions to the standard library in the globals. */
void ml_vm_open_standard_library(lua_State *L);
void ml_vm_open_ordered_pairs(lua_State *L);
void ml_vm_open_patterns(lua_State *L);

/* random.c */
/** Adds math.random, and pushes the list of the numbers that it has drawn ahead. */
void ml_vm_open_random(lua_State *L);
/** Puts back those that are not yet taken. */
void ml_vm_return_draws(lua_State *L);
void ml_vm_seed(lua_State *L, uint64_t seed);

/** Pushes `marchland.sandbox.native`. */
void ml_vm_push_native(lua_State *L);
#endif
