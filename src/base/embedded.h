/* Files compiled into the program: the Lua library, the viewer and the starter game. */
#ifndef ML_BASE_EMBEDDED_H
#define ML_BASE_EMBEDDED_H
#include <stddef.h>

typedef struct {
    const char *name; /* its path in the source tree, such as "lua/marchland/init.lua" */
    const char *bytes;
    size_t size;
} ml_embedded;

extern const ml_embedded ml_embedded_files[]; /* in name order */
extern const size_t ml_embedded_count;

/** NULL if there is no such file. */
const ml_embedded *ml_embedded_find(const char *name);
/** The source of a Lua module such as "marchland.schema", or NULL. */
const ml_embedded *ml_embedded_module(const char *module);
#endif
