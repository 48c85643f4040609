#include "marchland/error.h"

#include <stdarg.h>
#include <stdio.h>

bool ml_fail(ml_error *error, const char *format, ...) {
    if (!error) return false;
    ml_error fresh; /* an argument may be the old message */
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    *error = fresh;
    return false;
}
