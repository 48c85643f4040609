/* Decides where a function pays for its instructions.
 *
 * It pays ahead, at a few points, for the shortest way to the next such point. So it never pays
 * for more than it runs, unless an error cuts it short. */
#ifndef ML_VM_FUEL_H
#define ML_VM_FUEL_H
#include "vm/bytecode.h"

/** What is paid just before one instruction. */
typedef struct {
    int16_t cost;      /* 0 for nothing */
    bool checks;       /* whether fuel is left; every call and every turn of a loop has a check */
    bool is_target;    /* of a branch */
    uint8_t free_slot; /* the first that holds nothing there */
} ml_payment;

/** Whether it is short, and has no loop, nor a tail call that could make one. */
bool ml_is_trivial(const ml_prototype *prototype);
/** One payment for each instruction; free the array. With `sparse`, it pays only where it checks.
 */
ml_payment *ml_plan_payments(const ml_prototype *prototype, bool sparse);

static inline bool ml_is_jump(ml_instruction instruction) {
    return instruction.op == BC_UCLO || instruction.op == BC_ISNEXT || instruction.op >= BC_FORI;
}

static inline size_t ml_jump_target(const ml_code *code, size_t pc) {
    return pc + 1 + code->items[pc].d - ML_JUMP_BIAS;
}
#endif
