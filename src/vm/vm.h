/* A Lua state for rules: deterministic, and held to a budget that no script can catch.
 *
 * The runtime's own Lua (the embedded `marchland.*` modules) and the game's share the state, but
 * not their globals or their `require`: a game reaches only "marchland" and its own lib/ folder. */
#ifndef ML_VM_VM_H
#define ML_VM_VM_H
#include <lua.h>

#include "base/buffer.h"
#include "marchland/error.h"

#define ML_VM_NO_JIT "MARCHLAND_NO_JIT"

typedef struct ml_vm ml_vm;

typedef enum {
    ML_VM_OK,
    ML_VM_ERROR,       /* the script raised; the value that it raised is on the stack */
    ML_VM_OVER_BUDGET, /* nil is on the stack */
    ML_VM_OVER_MEMORY, /* likewise; final only in an `exact` call */
    ML_VM_STALLED,     /* likewise; measured by the clock, so it may not repeat */
    ML_VM_INTERRUPTED, /* likewise */
} ml_vm_status;

/** Asked every few thousand instructions, unless it is NULL. True ends the call. */
typedef struct {
    bool (*is_due)(void *context);
    void *context;
} ml_vm_interrupt;

typedef struct {
    int64_t instructions; /* the budget */
    size_t memory_bytes;  /* the most that the state may grow by, garbage aside */
    uint64_t seed;        /* of math.random */
    /** Collects all garbage and compiled code first, which takes milliseconds, so that the
     *  memory check is the same whatever the state has run before. Any other call is judged against
     * the last such collection, and more strictly: if it is over, run it again with this. */
    bool exact;
    ml_vm_interrupt interrupt;
} ml_vm_limits;

/** NULL if this build of LuaJIT is not one that the sandbox can meter. */
ml_vm *ml_vm_new(ml_error *error);
void ml_vm_free(ml_vm *vm);
lua_State *ml_vm_state(ml_vm *vm);

/** From now on, calls compile what is hot, unless the environment's ML_VM_NO_JIT says not to, or
 * this machine or its LuaJIT is not fit to. That changes no outcome and no count, provided that a
 * call which is over its memory is run again `exact`. False if the variable makes no sense. */
bool ml_vm_allow_jit(ml_vm *vm, ml_error *error);

/** Like luaL_loadbuffer, but the function is metered, and false stands for an error. A name that
 *  begins with '@' is one of the game's files. */
bool ml_vm_load(lua_State *L, ml_slice source, const char *name);

/** Gives the runtime's `require` a module: the value on top of the stack, which is popped. */
void ml_vm_provide(ml_vm *vm, const char *name);
/** Pushes the runtime's `require`, to be called through ml_vm_call. */
void ml_vm_push_require(ml_vm *vm);

/** Gets each line that a script prints, as "rules/x.lua:12: text", with controls escaped. */
typedef void (*ml_vm_printer)(void *context, const char *line);
/** Without a printer, lines go to stderr. */
void ml_vm_on_print(ml_vm *vm, ml_vm_printer print, void *context);

/** Like lua_pcall, but calls do not nest. A failure leaves one value on the stack, and in `error`
 * the text "rules/x.lua:12: cause", placed at the innermost line of the game's own code. */
ml_vm_status ml_vm_call(ml_vm *vm, int args, int results, const ml_vm_limits *limits,
                        ml_error *error);
/** The instructions that the last call used, less some short branches. The same call on the same
 * inputs gives the same. */
int64_t ml_vm_spent(const ml_vm *vm);
/** What the last call's `..` and string.sub copied, as the instructions that take as long. */
int64_t ml_vm_copy_cost(const ml_vm *vm);
/** Collects all garbage, and takes what is left as the size that later calls grow from. */
void ml_vm_set_baseline(ml_vm *vm);

/** For C functions that do a lot of work. Does not return if that exhausts the budget. */
void ml_vm_charge(lua_State *L, int64_t instructions);

enum { ML_VM_ADVICE_BYTES = 200 };
/** Says how a charge that is about to be made could be avoided. If the call runs over its budget,
 *  and such charges come to half of that, its error ends with the last advice. */
void ml_vm_advise(lua_State *L, int64_t instructions, const char *advice);
/** After long work that another run of the same call might not do, so that it is no stall. */
void ml_vm_restart_stopwatch(lua_State *L);
#endif
