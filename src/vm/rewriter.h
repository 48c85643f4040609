/* Rewrites a chunk's bytecode for the sandbox. Each function
 * - pays for its instructions from a number of `fuel`, which becomes its first upvalue;
 * - keeps from the JIT compiler whatever that might compute otherwise than the interpreter.
 * A game's functions also
 * - report the result of each `..`, which is one instruction however much it copies;
 * - make no tail calls. `return ml.spawn("citty")` would drop the game's frame before the runtime
 *   raised, and the error would have no line.
 *
 * The code reaches the meter through the __pow of strings, which needs no other upvalue:
 * `ML_METER_MARK ^ text` reports a copy, and `ML_METER_MARK ^ 0` asks for more fuel. */
#ifndef ML_VM_REWRITER_H
#define ML_VM_REWRITER_H
#include "base/buffer.h"
#include "marchland/error.h"

#define ML_METER_MARK "$copied"

/** The most fuel that is given at once; and how much may be used before the meter looks again,
 *  where a few instructions can take much time, memory or stack. */
enum { ML_FUEL_SLICE = 8192, ML_SHORT_FUEL_SLICE = 256 };

/** Appends the new dump to `out`. `file` stands for the chunk in an error. */
bool ml_rewrite(ml_slice dump, const char *file, bool is_game, ml_buffer *out, ml_error *error);
#endif
