/* One event: its handler as a transaction, and if that fails, the runtime's report as another. */
#include "engine/worker.h"

#include "base/clock.h"
#include "marshal/value.h"

/* Creating a world, migrating it and an operator's script do more than a handler may. */
enum {
    ADOPT_BUDGETS = 400,
    EVAL_BUDGETS = 20,
    MEMORY_BUDGETS = 8,
    HANDLER_TICKS = 4,          /* what one handler may write, in ticks' worth */
    OPERATOR_BYTES = 900 << 20, /* what any other transaction may: SQLite takes no row of 1 GB */
    STALL_WORK = 200000000,     /* charged for a stall: about the second that it took */
    REPORT_INSTRUCTIONS = 5000000,
    WATCH_INSTRUCTIONS = 500000000,
    /* The runtime's own work gets at least these, however low the game's limits are. */
    RUNTIME_INSTRUCTIONS = 100000000,
    RUNTIME_MEMORY_BYTES = 512 << 20,
};

static ml_vm_limits limits_for(const ml_rules *rules, const ml_event *event) {
    ml_vm_limits limits = rules->limits;
    limits.seed = ml_hash_pair(ml_hash_pair(limits.seed, (uint64_t)event->time), event->ordinal);
    if (event->budget == ML_BUDGET_HANDLER) return limits;
    limits.instructions *= event->budget == ML_BUDGET_ADOPTION ? ADOPT_BUDGETS : EVAL_BUDGETS;
    limits.memory_bytes *= MEMORY_BUDGETS;
    if (event->budget == ML_BUDGET_SCRIPT) return limits;
    limits.instructions = ML_MAX(limits.instructions, RUNTIME_INSTRUCTIONS);
    limits.memory_bytes = ML_MAX(limits.memory_bytes, RUNTIME_MEMORY_BYTES);
    return limits;
}

/* The arguments are bounded and the state has no limit between calls, so this cannot raise. */
static void push_call(lua_State *L, int function, const ml_event *event) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, function);
    ml_lua_push_slice(L, event->name);
    if (event->subject)
        ml_lua_push_entity(L, event->subject);
    else
        lua_pushnil(L);
    ml_lua_decode(L, event->payload);
    lua_pushboolean(L, event->input != NULL);
}

static ml_vm_status call_handler(ml_worker *worker, bool speculative, const ml_vm_limits *limits,
                                 ml_slice advice, ml_error *error) {
    ml_script *script = worker->script;
    worker->may_rerun = false;
    worker->calls++;
    worker->label = 0;
    worker->notices = 0;
    ml_tile_handles_forget();
    worker->speculative = speculative;
    ml_txn_begin(worker->txn, worker->event->ids, speculative);
    push_call(ml_vm_state(script->vm), script->handle, worker->event);
    if (advice.size) ml_lua_push_slice(ml_vm_state(script->vm), advice);
    return ml_vm_call(script->vm, advice.size ? 5 : 4, 0, limits, error);
}

/* Whether a handler that failed is to run again, and with what: see rules/kernel/gone.lua. */
static bool take_advice(ml_worker *worker, const ml_error *error, ml_buffer *advice) {
    lua_State *L = ml_vm_state(worker->script->vm);
    lua_rawgeti(L, LUA_REGISTRYINDEX, worker->script->advise);
    lua_pushstring(L, error->message);
    ml_slice given = lua_pcall(L, 1, 1, 0) ? (ml_slice){0} : ml_lua_to_slice(L, -1);
    advice->size = 0;
    if (given.size) ml_buffer_add(advice, given.data, given.size);
    lua_pop(L, 1);
    return advice->size;
}

/* Drops all that the runtime's Lua still holds of a call that failed. The next counts on that. */
static void forget_call(ml_worker *worker) {
    lua_State *L = ml_vm_state(worker->script->vm);
    lua_rawgeti(L, LUA_REGISTRYINDEX, worker->script->forget);
    lua_call(L, 0, 0);
}

static void discard_call(ml_worker *worker, size_t first_note) {
    lua_pop(ml_vm_state(worker->script->vm), 1);
    ml_txn_end(worker->txn, false);
    worker->notes.size = first_note;
    forget_call(worker);
}

/* Gives a handler that failed the further runs that it is due, if any. */
static ml_vm_status run_again(ml_worker *worker, ml_vm_status status, ml_vm_limits limits,
                              size_t first_note, ml_error *error) {
    ML_SCOPED_BUFFER(advice);
    for (;;) {
        if (status == ML_VM_OVER_MEMORY && !limits.exact)
            limits.exact = true;
        else if (status != ML_VM_ERROR || !worker->may_rerun ||
                 !take_advice(worker, error, &advice))
            return status;
        discard_call(worker, first_note);
        status =
            call_handler(worker, worker->speculative, &limits, ml_buffer_slice(&advice), error);
        if (advice.size) ml_txn_mark_unverifiable(worker->txn); /* earlier reads led to it */
    }
}

static int64_t most_bytes(const ml_rules *rules, const ml_event *event) {
    return event->budget == ML_BUDGET_HANDLER
               ? HANDLER_TICKS * rules->timer_budget.of[ML_USED_BYTES]
               : OPERATOR_BYTES;
}

/* Natives refuse a query's write at its line. This is for any that lacks the check. */
static bool check_writes(const ml_worker *worker, int64_t bytes, ml_error *error) {
    if (worker->read_only && ml_txn_wrote(worker->txn))
        return ml_fail(error, "a query cannot change anything. Use a command");
    int64_t most = most_bytes(worker->rules, worker->event);
    return bytes <= most ||
           ml_fail(error,
                   "it would write %d MB at once, and at most %d fit. Spread the work over timers",
                   (int)(bytes >> 20), (int)(most >> 20));
}

/* Gives the size of what it wrote in `bytes`. A failure leaves a value on the stack. */
static ml_vm_status attempt(ml_worker *worker, const ml_event *event, bool speculative, ml_run *run,
                            int64_t *bytes, ml_error *error) {
    const ml_rules *rules = worker->rules;
    ml_vm_limits limits = limits_for(rules, event);
    limits.interrupt = worker->interrupt;
    size_t first_note = worker->notes.size;
    worker->event = event;
    worker->reporting = false;
    worker->script->ran = true;
    ml_vm_status status = call_handler(worker, speculative, &limits, (ml_slice){0}, error);
    if (status != ML_VM_OK) status = run_again(worker, status, limits, first_note, error);
    if (status == ML_VM_STALLED) ml_txn_mark_unverifiable(worker->txn); /* it may be the machine */
    *run = ml_txn_end(worker->txn, status == ML_VM_OK);
    *bytes = (int64_t)(ml_txn_bytes(worker->txn, run) + worker->notes.size - first_note);
    if (status != ML_VM_OK || check_writes(worker, *bytes, error)) return status;
    *run = ml_txn_end(worker->txn, false);
    lua_pushnil(ml_vm_state(worker->script->vm));
    return ML_VM_ERROR;
}

/* A failed handler's notes are dropped, except what it printed, which shows a designer why. */
static void keep_only_logs(ml_worker *worker, size_t first) {
    ml_buffer *notes = &worker->notes;
    if (notes->size == first) return;
    ml_reader in = ml_reader_of((ml_slice){notes->data + first, notes->size - first});
    notes->size = first;
    const uint8_t *start = in.at;
    for (ml_note note; ml_note_next(&in, &note); start = in.at) {
        if (note.type != ML_NOTE_LOG) continue;
        memmove(notes->data + notes->size, start, (size_t)(in.at - start));
        notes->size += (size_t)(in.at - start);
    }
}

/* What the handler raised is on the stack. */
static void report(ml_worker *worker, bool speculative, ml_error *error, ml_outcome *outcome) {
    const ml_event *event = worker->event;
    lua_State *L = ml_vm_state(worker->script->vm);
    ml_vm_limits limits = {.instructions = REPORT_INSTRUCTIONS,
                           .memory_bytes = RUNTIME_MEMORY_BYTES,
                           .seed = worker->rules->limits.seed};
    keep_only_logs(worker, outcome->first_note);
    worker->reporting = true;
    ml_txn_begin(worker->txn, event->ids, speculative);
    push_call(L, worker->script->fail, event);
    lua_pushvalue(L, -6);
    lua_pushstring(L, error->message);
    lua_pushinteger(L, worker->label);
    outcome->unreported = ml_vm_call(worker->script->vm, 7, 0, &limits, error) != ML_VM_OK;
    lua_pop(L, outcome->unreported ? 2 : 1);
    outcome->run = ml_txn_end(worker->txn, !outcome->unreported);
    if (!outcome->unreported) return;
    keep_only_logs(worker, outcome->first_note);
    ml_note_handler(&worker->notes, ML_NOTE_FAULT, ml_slice_of("runtime"),
                    ml_slice_of(error->message));
    if (event->input)
        ml_note_failure(&worker->notes, event->ticket, "error", "the server could not run this");
}

static int64_t work_of(const ml_worker *worker, ml_vm_status status) {
    const ml_vm *vm = worker->script->vm;
    int64_t least = status == ML_VM_STALLED ? STALL_WORK
                    : status != ML_VM_OK && status != ML_VM_ERROR
                        ? worker->rules->limits.instructions
                        : 0;
    return ML_MAX(ml_vm_spent(vm), least) + ml_vm_copy_cost(vm);
}

void ml_event_run(ml_worker *worker, const ml_event *event, bool speculative, ml_outcome *outcome) {
    /* A system's step is too short to time. */
    uint64_t began = event->system ? 0 : ml_monotonic_ns();
    ml_error error;
    *outcome = (ml_outcome){.worker = worker, .first_note = worker->notes.size};
    int64_t *used = outcome->used.of;
    ml_vm_status status =
        attempt(worker, event, speculative, &outcome->run, &used[ML_USED_BYTES], &error);
    if (status == ML_VM_INTERRUPTED) {
        discard_call(worker, outcome->first_note);
        ml_tile_handles_forget();
        outcome->interrupted = true;
        outcome->end_note = outcome->first_note;
        return;
    }
    outcome->failed = status != ML_VM_OK;
    outcome->overran = outcome->failed && status != ML_VM_ERROR;
    outcome->spent = ml_vm_spent(worker->script->vm);
    outcome->label = worker->label;
    used[ML_USED_EVENTS] = 1;
    used[ML_USED_WORK] = work_of(worker, status);
    used[ML_USED_NOTICES] = outcome->failed ? 0 : worker->notices;
    if (outcome->failed) {
        outcome->attempt = outcome->run;
        report(worker, speculative, &error, outcome);
        forget_call(worker);
        used[ML_USED_BYTES] = (int64_t)(ml_txn_bytes(worker->txn, &outcome->run) +
                                        worker->notes.size - outcome->first_note);
    }
    ml_tile_handles_forget();
    outcome->end_note = worker->notes.size;
    outcome->nanos = began ? (int64_t)(ml_monotonic_ns() - began) : 0;
}

bool ml_event_attempt(ml_worker *worker, const ml_event *event, ml_run *run, ml_error *error) {
    int64_t bytes;
    bool ok = attempt(worker, event, false, run, &bytes, error) == ML_VM_OK;
    if (!ok) {
        lua_pop(ml_vm_state(worker->script->vm), 1);
        forget_call(worker);
    }
    ml_tile_handles_forget();
    return ok;
}

ml_slice ml_outcome_notes(const ml_outcome *outcome) {
    size_t size = outcome->end_note - outcome->first_note;
    return (ml_slice){size ? outcome->worker->notes.data + outcome->first_note : NULL, size};
}

void ml_handler_count(ml_handler *handler, const ml_outcome *outcome) {
    handler->events++;
    handler->failures += outcome->failed;
    handler->work += (uint64_t)outcome->used.of[ML_USED_WORK];
    handler->nanos += (uint64_t)outcome->nanos;
}

void ml_worker_forget_runs(ml_worker *worker) {
    ml_txn_reset(worker->txn);
    worker->notes.size = 0;
}

void ml_worker_check_hidden_state(ml_worker *worker, ml_buffer *notes) {
    ml_script *script = worker->script;
    if (!script->ran) return;
    script->ran = false;
    ml_vm_limits limits = {
        .instructions = WATCH_INSTRUCTIONS,
        .memory_bytes =
            ML_MAX(worker->rules->limits.memory_bytes * MEMORY_BUDGETS, RUNTIME_MEMORY_BYTES)};
    lua_State *L = ml_vm_state(script->vm);
    ml_error error;
    lua_rawgeti(L, LUA_REGISTRYINDEX, script->changed);
    if (ml_vm_call(script->vm, 0, 1, &limits, &error) == ML_VM_OK && lua_isstring(L, -1))
        ml_note_handler(notes, ML_NOTE_FAULT, ml_slice_of("hidden state"), ml_lua_to_slice(L, -1));
    lua_pop(L, 1);
}
