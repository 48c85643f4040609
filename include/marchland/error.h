/* Why something failed, in words for the person who supplied the input. */
#ifndef ML_ERROR_H
#define ML_ERROR_H
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    char message[1024];
} ml_error;

/** Fills `error` (which may be NULL) and returns false, so that `return ml_fail(...)` reads well.
 */
bool ml_fail(ml_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#ifdef __cplusplus
}
#endif
#endif
