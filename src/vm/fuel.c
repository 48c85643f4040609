#include "vm/fuel.h"

/* A payment takes four instructions, so a branch that is shorter than this goes without. */
enum { LEAST_BRANCH_COST = 12 };
enum { TRIVIAL_INSTRUCTIONS = 40 };
enum { UNKNOWN_SLOT = UINT8_MAX, ITERATOR_SLOTS = 3 };

/* A test and the jump after it run as one instruction. */
static bool follows_test(const ml_code *code, size_t pc) {
    return pc > 1 && code->items[pc - 1].op <= BC_ISF;
}

static bool branches(ml_instruction instruction) {
    return ml_is_jump(instruction) && instruction.op != BC_LOOP;
}

static bool falls_through(const ml_code *code, size_t pc) {
    switch (code->items[pc].op) {
    case BC_JMP: return follows_test(code, pc);
    case BC_CALLMT:
    case BC_CALLT:
    case BC_ISNEXT:
    case BC_RETM:
    case BC_RET:
    case BC_RET0:
    case BC_RET1:
    case BC_UCLO: return false;
    default: return true;
    }
}

static void note_free_slot(ml_payment *payment, int slot) {
    payment->free_slot = (uint8_t)ML_MIN(payment->free_slot, slot);
}

/* A jump's first operand tells the compiler which slots are dead after it, as it tells us. */
static void mark_branch(const ml_code *code, size_t pc, ml_payment *payments) {
    ml_instruction jump = code->items[pc];
    size_t target = ml_jump_target(code, pc);
    payments[target].is_target = true;
    payments[target].checks |= target <= pc;
    ml_instruction test = code->items[pc - 1];
    bool copies = test.op == BC_ISTC || test.op == BC_ISFC; /* to a slot that may count as free */
    if (jump.op == BC_JMP)
        note_free_slot(&payments[target], ML_MAX(jump.a, copies ? test.a + 1 : 0));
    if (jump.op == BC_FORL || (jump.op == BC_JMP && follows_test(code, pc)))
        note_free_slot(&payments[pc + 1], jump.a);
    if (jump.op == BC_ITERL) note_free_slot(&payments[pc + 1], jump.a - ITERATOR_SLOTS);
}

bool ml_is_trivial(const ml_prototype *prototype) {
    const ml_code *code = &prototype->code;
    for (size_t pc = 1; pc < code->count; pc++) {
        ml_instruction each = code->items[pc];
        if (each.op == BC_CALLT || each.op == BC_CALLMT) return false;
        if (branches(each) && ml_jump_target(code, pc) <= pc) return false;
    }
    return code->count <= TRIVIAL_INSTRUCTIONS;
}

ml_payment *ml_plan_payments(const ml_prototype *prototype, bool sparse) {
    const ml_code *code = &prototype->code;
    ml_payment *payments = ml_alloc(code->count + 1, sizeof *payments);
    for (size_t pc = 1; pc < code->count; pc++) payments[pc].free_slot = UNKNOWN_SLOT;
    payments[1].checks = true;
    for (size_t pc = 1; pc < code->count; pc++)
        if (branches(code->items[pc])) mark_branch(code, pc, payments);

    /* What must have been paid on reaching each instruction. Every backward jump leads to a check,
     * where that is nothing, so one pass from the end finds it. */
    ML_SCOPED int *owed = ml_alloc(code->count + 1, sizeof *owed);
    ML_SCOPED uint8_t *variables = ml_prototype_count_variables(prototype);
    for (size_t pc = code->count - 1; pc; pc--) {
        ml_payment *payment = &payments[pc];
        int cost = falls_through(code, pc) ? owed[pc + 1] : 0;
        if (branches(code->items[pc])) {
            int taken = owed[ml_jump_target(code, pc)];
            cost = falls_through(code, pc) ? ML_MIN(cost, taken) : taken;
        }
        cost += !follows_test(code, pc);
        /* A goto to a block's end counts its variables as dead before they are closed. */
        if (code->items[pc].op == BC_UCLO) payment->free_slot = UNKNOWN_SLOT;
        /* A check comes between two statements, where only variables take slots. */
        if (payment->checks) payment->free_slot = variables[pc];
        if (payment->checks ||
            (!sparse && cost >= LEAST_BRANCH_COST && payment->free_slot != UNKNOWN_SLOT))
            payment->cost = (int16_t)ML_MIN(cost, INT16_MAX);
        else
            owed[pc] = cost;
    }
    return payments;
}
