/* A bounded dictionary of the beginnings that many keys share, such as a client's session before
 * its count of commands. All zeros is empty. */
#ifndef ML_WORLD_PREFIXES_H
#define ML_WORLD_PREFIXES_H
#include "base/buffer.h"

typedef struct ml_prefix ml_prefix;

typedef struct {
    ml_prefix *slots;
} ml_prefixes;

void ml_prefixes_free(ml_prefixes *prefixes);
/** Gives the number of the key's prefix, which is all but its last digits, and adds a reference.
 *  0 stands for the empty prefix: this one is too short, is new, or finds no room. */
uint16_t ml_prefixes_retain(ml_prefixes *prefixes, ml_slice key);
void ml_prefixes_release(ml_prefixes *prefixes, uint16_t number);
ml_slice ml_prefixes_get(const ml_prefixes *prefixes, uint16_t number);
#endif
