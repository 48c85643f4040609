/* "Did you mean" for a misspelt name, worded as in marchland.util.suggest. */
#ifndef ML_BASE_SUGGEST_H
#define ML_BASE_SUGGEST_H
#include <stddef.h>

typedef struct {
    char text[512];
} ml_hint;

/** The end of an error message: ` Did you mean "x"?`, or else the choices. */
ml_hint ml_suggest(const char *name, const char *const *choices, size_t count);
#endif
