/* The `error` of a reply or a message that the runtime refuses without asking the rules. Its code
 * tells a client what to do, and its reason, which may be finer, what to tell the player. */
#ifndef ML_WORLD_REFUSAL_H
#define ML_WORLD_REFUSAL_H
#include "base/builder.h"

/** A reason that is no finer than a code is that code. */
const char *ml_refusal_code(const char *reason);
/** Puts `error` = { code, message, reason, params } in a map. A fault, whose code is "error", has
 *  only the first two. */
void ml_put_refusal(ml_builder *map, const char *reason, const char *message);
#endif
