/* Applies many patches to a value in one pass over it. One by one, each would copy it all. */
#ifndef ML_VIEW_PATCH_CHAIN_H
#define ML_VIEW_PATCH_CHAIN_H
#include "base/buffer.h"

typedef ML_VEC(ml_slice) ml_patch_chain;

/** Appends the value that results. The patches are not checked: each must be what
 *  ml_patch_diff gave from the value that those before it lead to. */
void ml_patch_chain_apply(ml_slice from, const ml_patch_chain *chain, ml_buffer *out);
#endif
