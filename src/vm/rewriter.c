#include "vm/rewriter.h"

#include <inttypes.h>

#include "vm/fuel.h"

enum { FUEL = 0 }; /* the upvalue's index */
enum { LARGE_TEMPLATE = 256, MANY_EMPTY_SLOTS = 16, LONGEST_CONSTRUCTOR = 1000 };

typedef struct {
    size_t at, target; /* in the new code, and in the old */
} jump;

typedef struct {
    ml_prototype *prototype;
    bool is_game, pays, compiled;
    bool allocates_fast, grows_stack_fast; /* so it takes its fuel in short slices */
    uint16_t mark, two;                    /* constants */
    ml_payment *payments;
    ml_code code;
    ML_VEC(jump) jumps;
    uint32_t line;
    int slots;
} rewriter;

static void emit(rewriter *self, ml_opcode op, int a, int d) {
    ML_PUSH(self->code, (ml_instruction){(uint8_t)op, (uint8_t)a, (uint16_t)d, self->line});
}

static void emit_abc(rewriter *self, ml_opcode op, int a, int b, int c) {
    emit(self, op, a, b << 8 | c);
}

static void emit_jump(rewriter *self, ml_opcode op, int a, size_t old_target) {
    ML_PUSH(self->jumps, (jump){self->code.count, old_target});
    emit(self, op, a, 0);
}

/* Jumps over `count` instructions if the test holds. Slots from `free_slot` are dead after it. */
static void emit_skip(rewriter *self, ml_opcode test, int a, int d, int free_slot, int count) {
    emit(self, test, a, d);
    emit(self, BC_JMP, free_slot, ML_JUMP_BIAS + count);
}

/* Does nothing, but no trace may hold it: what follows is left to the interpreter. */
static void emit_fence(rewriter *self) { emit(self, BC_UCLO, self->slots, ML_JUMP_BIAS); }

/* Metering */

static void emit_payment(rewriter *self, ml_payment payment, bool short_slices) {
    int left = payment.free_slot, cost = left + 1;
    self->slots = ML_MAX(self->slots, cost + 1);
    emit(self, BC_UGET, left, FUEL);
    emit(self, BC_KSHORT, cost, payment.cost);
    emit_abc(self, BC_SUBVV, left, left, cost);
    emit(self, BC_USETV, FUEL, left);
    if (!payment.checks) return;
    /* Usually it asks when it could not pay the same again, which saves loading a zero. */
    if (short_slices) emit(self, BC_KSHORT, cost, ML_FUEL_SLICE - ML_SHORT_FUEL_SLICE);
    emit_skip(self, BC_ISGE, left, cost, left, 3);
    emit(self, BC_KSTR, left, self->mark);
    emit(self, BC_KSHORT, cost, 0);
    emit_abc(self, BC_POW, left, left, cost);
}

static void find_fast_growth(rewriter *self) {
    const ml_prototype *prototype = self->prototype;
    int empty_slots = prototype->params;
    for (size_t pc = 1; pc < prototype->code.count; pc++) {
        ml_instruction each = prototype->code.items[pc];
        if (each.op == BC_KNIL) empty_slots += each.d - each.a;
        if (each.op != BC_TDUP) continue;
        const ml_constant *template = &prototype->constants.items[each.d];
        self->allocates_fast |= template->item_count + template->pair_count > LARGE_TEMPLATE;
    }
    self->grows_stack_fast = empty_slots > MANY_EMPTY_SLOTS || prototype->flags & ML_PROTO_VARARG;
}

static void add_fuel_upvalue(ml_prototype *prototype) {
    static const char name[] = "(fuel)";
    ML_PUSH(prototype->captures, 0);
    uint16_t *captures = prototype->captures.items;
    for (size_t i = prototype->captures.count - 1; i > FUEL; i--)
        captures[i] = (uint16_t)(captures[i - 1] + (captures[i - 1] < ML_CAPTURES_LOCAL));
    captures[FUEL] = FUEL;
    ml_buffer *names = &prototype->upvalue_names;
    ml_buffer_extend(names, sizeof name);
    memmove(names->data + sizeof name, names->data, names->size - sizeof name);
    memcpy(names->data, name, sizeof name);
}

/* What the compiler is not trusted with */

/* The number literal that was just put in `slot`, if that is the only way to reach `pc`. */
static const ml_instruction *literal_before(const rewriter *self, size_t pc, int slot) {
    const ml_instruction *last = &self->prototype->code.items[pc - 1];
    bool is_literal = (last->op == BC_KSHORT || last->op == BC_KNUM) && last->a == slot;
    return is_literal && !self->payments[pc].is_target ? last : NULL;
}

/* Compiled code can read the wrong `...`, lays `{ f() }` out otherwise, which `#` can see, and
 * takes a step of -0 or NaN the other way. */
static bool may_compile(const rewriter *self) {
    const ml_prototype *prototype = self->prototype;
    for (size_t pc = 1; pc < prototype->code.count; pc++) {
        ml_instruction each = prototype->code.items[pc];
        if (each.op == BC_VARG || each.op == BC_TSETM) return false;
        if (each.op == BC_FORI && !literal_before(self, pc, each.a + 2)) return false;
    }
    return true;
}

/* The compiler makes x * x of x ^ 2, and `pow` can round otherwise. So a literal 2 is computed in a
 * way that it cannot follow, and any other is fenced off. Fuel is never 0. */
static void guard_power(rewriter *self, size_t pc, int exponent) {
    const ml_instruction *literal = literal_before(self, pc, exponent);
    if (!literal) {
        emit_skip(self, BC_ISNEN, exponent, self->two, self->slots, 1);
        emit_fence(self);
    } else if (literal->op == BC_KSHORT && literal->d == 2) {
        emit(self, BC_UGET, exponent, FUEL);
        emit_abc(self, BC_DIVVV, exponent, exponent, exponent);
        emit_abc(self, BC_ADDVV, exponent, exponent, exponent);
    }
}

static void emit_guards(rewriter *self, size_t pc) {
    ml_instruction old = self->prototype->code.items[pc];
    switch (old.op) {
    case BC_CAT:
        emit_fence(self);
        break; /* a trace survives neither __concat nor a lack of memory */
    case BC_POW: guard_power(self, pc, ml_operand_c(old)); break;
    case BC_TSETV: /* a trace would store a key that is NaN, so this leaves it first */
        emit_skip(self, BC_ISEQV, ml_operand_c(old), ml_operand_c(old), self->slots, 0);
        break;
    case BC_FORI: /* a trace would enter a loop from or to NaN */
        for (int bound = old.a; bound < old.a + 2; bound++) {
            emit_skip(self, BC_ISEQV, bound, bound, old.a + 3, 1);
            emit_fence(self);
        }
        break;
    default: break;
    }
}

/* The whole function */

static bool overwrites(ml_instruction instruction, int slot) {
    int op = instruction.op;
    bool writes_a = (op >= BC_MOV && op <= BC_UGET) || (op >= BC_FNEW && op <= BC_GGET) ||
                    (op >= BC_TGETV && op <= BC_TGETR) || (op >= BC_CALLM && op <= BC_VARG);
    return writes_a && instruction.a <= slot;
}

/* An older LuaJIT's dump leaves out of a template each key whose value is computed, and then
 * `{ x = x, y = y }` grows its table key by key. This puts them back. */
static void restore_templates(ml_prototype *prototype) {
    const ml_instruction *code = prototype->code.items;
    ml_constant *constants = prototype->constants.items;
    ML_SCOPED uint8_t *variables = ml_prototype_count_variables(prototype);
    for (size_t start = 1; start < prototype->code.count; start++) {
        if (code[start].op != BC_TDUP) continue;
        int slot = code[start].a;
        size_t end = ML_MIN(prototype->code.count, start + LONGEST_CONSTRUCTOR);
        for (size_t pc = start + 1;
             pc < end && variables[pc] <= slot && !overwrites(code[pc], slot); pc++)
            if (code[pc].op == BC_TSETS && ml_operand_b(code[pc]) == slot)
                ml_template_add_key(&constants[code[start].d], &constants[ml_operand_c(code[pc])]);
    }
}

static void emit_instruction(rewriter *self, size_t pc) {
    ml_instruction old = self->prototype->code.items[pc];
    if (old.op == BC_UGET) old.d++;
    if (old.op >= BC_USETV && old.op <= BC_USETP) old.a++;
    /* These two stand for LuaJIT's own `next`, which the sandbox replaces. */
    if (old.op == BC_ISNEXT) old.op = BC_JMP;
    if (old.op == BC_ITERN) old.op = BC_ITERC;

    if (ml_is_jump(old)) {
        emit_jump(self, old.op, old.a, ml_jump_target(&self->prototype->code, pc));
    } else if (self->is_game && (old.op == BC_CALLT || old.op == BC_CALLMT)) {
        emit(self, old.op == BC_CALLT ? BC_CALL : BC_CALLM, old.a, old.d);
        emit(self, BC_RETM, old.a, 0);
    } else {
        emit(self, old.op, old.a, old.d);
    }
    if (self->is_game && old.op == BC_CAT) {
        int spare = ml_operand_c(old); /* the last operand's slot */
        emit(self, BC_KSTR, spare, self->mark);
        emit_abc(self, BC_POW, spare, spare, old.a);
    }
}

/* `moved` gets the new place of each instruction. False if a jump no longer reaches. */
static bool emit_function(rewriter *self, uint32_t *moved) {
    const ml_code *old = &self->prototype->code;
    self->code.count = self->jumps.count = 0;
    ML_PUSH(self->code, old->items[0]);
    for (size_t pc = 1; pc < old->count; pc++) {
        moved[pc] = (uint32_t)self->code.count;
        self->line = old->items[pc].line;
        if (self->pays && self->payments[pc].cost)
            emit_payment(self, self->payments[pc],
                         self->allocates_fast || (pc == 1 && self->grows_stack_fast));
        if (self->compiled) emit_guards(self, pc);
        emit_instruction(self, pc);
    }
    moved[old->count] = (uint32_t)self->code.count;
    for (size_t i = 0; i < self->jumps.count; i++) {
        jump each = self->jumps.items[i];
        size_t d = moved[each.target] + ML_JUMP_BIAS - (each.at + 1);
        if (d > UINT16_MAX) return false;
        self->code.items[each.at].d = (uint16_t)d;
    }
    return true;
}

/* A function whose jumps are nearly as long as they can be gets only what it must have. */
static bool emit_to_fit(rewriter *self, uint32_t *moved) {
    bool fits = false;
    for (int sparse = 0; sparse <= 1 && !fits; sparse++) {
        self->payments = ml_plan_payments(self->prototype, sparse);
        self->compiled = !sparse && may_compile(self) && self->is_game;
        fits = emit_function(self, moved);
        free(self->payments);
    }
    return fits;
}

static bool rewrite_function(ml_prototype *prototype, bool is_game) {
    if (ML_MAX(prototype->constants.count, prototype->number_count) > UINT16_MAX) return false;
    rewriter self = {.prototype = prototype, .is_game = is_game, .slots = prototype->slots};
    self.mark = (uint16_t)ml_prototype_add_string(prototype, ML_METER_MARK);
    self.two = (uint16_t)ml_prototype_add_integer(prototype, 2);
    /* The runtime has many small helpers, and whatever calls one again and again pays. */
    self.pays = is_game || !ml_is_trivial(prototype);
    restore_templates(prototype);
    find_fast_growth(&self);
    ML_SCOPED uint32_t *moved = ml_alloc(prototype->code.count + 1, sizeof *moved);
    bool fits = emit_to_fit(&self, moved);
    free(self.jumps.items);
    free(prototype->code.items);
    prototype->code = self.code;
    prototype->slots = (uint8_t)self.slots;
    if (!self.compiled) prototype->flags |= ML_PROTO_INTERPRETED;
    for (size_t i = 0; i < prototype->variables.count; i++) {
        ml_variable *variable = &prototype->variables.items[i];
        variable->from = moved[variable->from];
        variable->to = moved[variable->to];
    }
    add_fuel_upvalue(prototype);
    return fits;
}

static bool is_known(const ml_prototype *prototype, const char *file, ml_error *error) {
    for (size_t pc = 1; pc < prototype->code.count; pc++) {
        ml_instruction each = prototype->code.items[pc];
        uint64_t line = prototype->first_line + each.line;
        if (each.op == BC_KCDATA)
            return ml_fail(error,
                           "%s:%" PRIu64 ": numbers such as 1LL and 2i are not available to rules",
                           file, line);
        if (each.op >= ML_KNOWN_OPCODES)
            return ml_fail(
                error,
                "%s:%" PRIu64 ": this LuaJIT compiles the line to bytecode that the sandbox "
                "does not know (opcode %d). For an operator such as &, use the bit library",
                file, line, each.op);
    }
    return true;
}

static bool unreadable(const char *file, ml_error *error) {
    return ml_fail(error, "%s: this LuaJIT has a bytecode format that the sandbox does not know",
                   file);
}

bool ml_rewrite(ml_slice dump, const char *file, bool is_game, ml_buffer *out, ml_error *error) {
    ml_reader in = ml_reader_of(dump);
    if (!ml_bytecode_read_header(&in)) return unreadable(file, error);
    ml_buffer_add(out, dump.data, (size_t)(in.at - dump.data));
    for (ml_slice bytes; (bytes = ml_read_sized(&in)).size;) {
        __attribute__((cleanup(ml_prototype_free))) ml_prototype prototype;
        if (!ml_prototype_read(&prototype, bytes)) return unreadable(file, error);
        if (!is_known(&prototype, file, error)) return false;
        if (!rewrite_function(&prototype, is_game))
            return ml_fail(error, "%s:%" PRIu64 ": this function is too long. Split it", file,
                           ML_MAX(prototype.first_line, 1));
        ml_prototype_write(&prototype, out);
    }
    ml_buffer_byte(out, 0);
    return true;
}
