/* LuaJIT 2.1's bytecode dumps: little-endian, and with debug information.
 *
 *   dump       "\27LJ" version flags name (size function)... 0      children before their parent
 *   function   flags params slots #upvalues #constants #numbers #code #debug first_line #lines
 *              code upvalues constants numbers debug
 *   debug      a line per instruction, upvalues' names, (name from to) per local variable, 0
 */
#ifndef ML_VM_BYTECODE_H
#define ML_VM_BYTECODE_H
#include "base/buffer.h"

/* clang-format off */
typedef enum {
    BC_ISLT, BC_ISGE, BC_ISLE, BC_ISGT, BC_ISEQV, BC_ISNEV, BC_ISEQS, BC_ISNES, BC_ISEQN, BC_ISNEN,
    BC_ISEQP, BC_ISNEP, BC_ISTC, BC_ISFC, BC_IST, BC_ISF, BC_ISTYPE, BC_ISNUM, BC_MOV, BC_NOT,
    BC_UNM, BC_LEN, BC_ADDVN, BC_SUBVN, BC_MULVN, BC_DIVVN, BC_MODVN, BC_ADDNV, BC_SUBNV, BC_MULNV,
    BC_DIVNV, BC_MODNV, BC_ADDVV, BC_SUBVV, BC_MULVV, BC_DIVVV, BC_MODVV, BC_POW, BC_CAT, BC_KSTR,
    BC_KCDATA, BC_KSHORT, BC_KNUM, BC_KPRI, BC_KNIL, BC_UGET, BC_USETV, BC_USETS, BC_USETN,
    BC_USETP, BC_UCLO, BC_FNEW, BC_TNEW, BC_TDUP, BC_GGET, BC_GSET, BC_TGETV, BC_TGETS, BC_TGETB,
    BC_TGETR, BC_TSETV, BC_TSETS, BC_TSETB, BC_TSETM, BC_TSETR, BC_CALLM, BC_CALL, BC_CALLMT,
    BC_CALLT, BC_ITERC, BC_ITERN, BC_VARG, BC_ISNEXT, BC_RETM, BC_RET, BC_RET0, BC_RET1, BC_FORI,
    BC_JFORI, BC_FORL, BC_IFORL, BC_JFORL, BC_ITERL, BC_IITERL, BC_JITERL, BC_LOOP, BC_ILOOP,
    BC_JLOOP, BC_JMP,
    ML_KNOWN_OPCODES
} ml_opcode;
/* clang-format on */

enum { ML_PROTO_VARARG = 2, ML_PROTO_INTERPRETED = 8 };
enum { ML_JUMP_BIAS = 0x8000, ML_CAPTURES_LOCAL = 0x8000 };

typedef struct {
    uint8_t op, a;
    uint16_t d;    /* or two operands: B in the high byte, and C in the low */
    uint32_t line; /* from the function's first */
} ml_instruction;

typedef ML_VEC(ml_instruction) ml_code;

typedef struct {
    ml_slice name;     /* as it is dumped */
    uint32_t from, to; /* the first instruction in its scope, and the first past it */
} ml_variable;

/** A string, a child function, or the template that a table's constructor copies. */
typedef struct {
    uint64_t kind;
    ml_slice bytes;                  /* a string's text, or a template's items and then its pairs */
    uint64_t item_count, pair_count; /* of a template */
    ml_buffer added_pairs;
} ml_constant;

/** A function. It borrows from the dump that it was read from. */
typedef struct {
    uint8_t flags, params, slots;
    uint64_t first_line, line_count;
    ml_code code;              /* from 1: the header, which is not dumped, is instruction 0 */
    ML_VEC(uint16_t) captures; /* per upvalue: the parent's upvalue, or ML_CAPTURES_LOCAL + slot */
    ml_buffer upvalue_names;   /* each ends with a NUL */
    ML_VEC(ml_constant) constants;
    ml_buffer numbers;
    size_t number_count;
    ML_VEC(ml_variable) variables;
} ml_prototype;

/** Reads up to the first function. False if the dump is of another version or byte order. */
bool ml_bytecode_read_header(ml_reader *dump);
/** False if the bytes are not one whole function. Free it either way. */
bool ml_prototype_read(ml_prototype *prototype, ml_slice bytes);
void ml_prototype_write(const ml_prototype *prototype, ml_buffer *out);
void ml_prototype_free(ml_prototype *prototype);

/** How many local variables are in scope at each instruction. Free the array. */
uint8_t *ml_prototype_count_variables(const ml_prototype *prototype);

/** Each gives the new constant's index. The text is borrowed. */
size_t ml_prototype_add_string(ml_prototype *prototype, const char *text);
size_t ml_prototype_add_integer(ml_prototype *prototype, uint32_t value);
/** Gives a template a string key whose value is nil, unless it has that key. */
void ml_template_add_key(ml_constant *template, const ml_constant *key);

static inline uint8_t ml_operand_b(ml_instruction instruction) { return instruction.d >> 8; }
static inline uint8_t ml_operand_c(ml_instruction instruction) { return instruction.d & 0xff; }
#endif
