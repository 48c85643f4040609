/* A game's rules, loaded: a Lua state for each worker, and what C needs to know of them. */
#ifndef ML_ENGINE_RULES_H
#define ML_ENGINE_RULES_H
#include "engine/engine.h"
#include "engine/routing/rebuild.h"
#include "engine/usage.h"
#include "vm/vm.h"

enum {
    ML_MAX_TICK_EVENTS = 100000,     /* timers; any more run late */
    ML_MAX_WAITING_TIMERS = 1000000, /* in one handler's queue; then no more may be set for it */
};

typedef struct ml_worker ml_worker;

/** How a write to a field is checked without going through Lua. */
typedef enum {
    ML_CHECK_IN_LUA,
    ML_CHECK_NUMBER,
    ML_CHECK_INT,
    ML_CHECK_BOOL,
    ML_CHECK_REF,
    ML_CHECK_NONE,
    ML_CHECK_STRING,
    ML_CHECK_TALLY, /* a map of whole numbers by name, the commonest table */
} ml_check_method;

typedef struct {
    ml_check_method check;
    int ref_kind; /* ML_NO_KIND for any */
    double min, max;
    uint64_t component; /* its bit, or 0 */
} ml_access;

typedef ML_VEC(ml_access) ml_kind_access;

/** One Lua state with the rules loaded. */
typedef struct {
    ml_vm *vm;
    const ml_route_setup *setup; /* has the rules' maps */
    ml_worker *worker;           /* NULL while the rules load */
    int handle, fail, forget, advise,
        changed; /* registry references to the runtime's entry points */
    ML_VEC(ml_kind_access) access;
    bool ran; /* since hidden state was last looked for */
} ml_script;

typedef struct {
    ml_time period;
    uint32_t label;
    uint64_t reads, writes; /* component bits */
    ml_slice kinds;         /* an encoded list of numbers */
    ml_slice index;         /* encoded; the payload of its events */
} ml_system;

/** A named function of the rules. Its `label` is its index in `handlers`. */
typedef struct {
    ml_slice name, where; /* the file and line that declared it; empty for the runtime's */
    bool is_system;
    uint64_t events, failures, overloads, work, nanos;

    /* From its `$handler`, if it has one, as of the start of the tick. */
    ml_id record;
    bool disabled, full;

    /* What it has used of a budget. It is stale unless `count_number` is the engine's. */
    uint64_t count_number;
    ml_usage used;
    uint32_t costliest; /* the label of its costliest event, as handlers may share a queue */
    int64_t costliest_work;
} ml_handler;

struct ml_rules {
    ml_script *scripts; /* one for each worker */
    int script_count;
    ml_engine *engine;
    ml_slice given; /* the bundle, until it is loaded */
    bool displace;
    ml_route_setup *setup;
    /* If they need other routers: the new ones until the adoption, which hands the old ones to the
     * rules that go. */
    ml_rebuild *rebuild;
    bool holds_generation; /* it counts among ml_generations' `reloads` */
    ml_buffer bundle, previous_manifest;
    ml_buffer program; /* what the runtime made of the rules; the slices point into it */
    ml_slice manifest, interim, settings;
    ML_VEC(ml_system) systems;
    ML_VEC(ml_handler) handlers; /* by label */
    ML_VEC(uint32_t) throttled;  /* the labels of those with a record */
    ml_idmap timer_labels;       /* ml_timer_key of a name -> the label in whose queue it waits */
    ml_idmap ref_args;           /* ml_ref_arg_key of each argument that is a ref */
    ml_vm_limits limits;
    ml_usage timer_budget, input_budget, system_budget; /* of a tick */
    ml_time tick_ms;
    size_t max_entities, max_instances;
    int64_t handler_route_work, tick_route_work, task_route_work;
};

static inline uint64_t ml_ref_arg_key(ml_slice command, ml_slice argument) {
    return ml_hash_pair(ml_hash_bytes(command.data, command.size),
                        ml_hash_bytes(argument.data, argument.size)) |
           1;
}

static inline uint64_t ml_timer_key(ml_value name) { return ml_value_hash(name) | 1; }

/** The handler in whose queue a timer of this name would wait. */
static inline ml_handler *ml_timer_handler(const ml_rules *rules, ml_value name) {
    const uint64_t *label = ml_idmap_find(&rules->timer_labels, ml_timer_key(name));
    return &rules->handlers.items[label ? *label : 0];
}

/** Gives the script's Lua state the module `marchland.native`; see native/native.h. */
void ml_native_open(ml_script *script);
#endif
