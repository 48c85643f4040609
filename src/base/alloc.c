#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

static void *checked(void *memory) {
    if (memory) return memory;
    fputs("marchland: out of memory\n", stderr);
    abort();
}

void *ml_alloc(size_t count, size_t each) { return checked(calloc(count ? count : 1, each)); }

void *ml_realloc(void *old, size_t count, size_t each) {
    return checked(reallocarray(old, count ? count : 1, each));
}

void *ml_copy(const void *bytes, size_t size) {
    char *copy = checked(malloc(size + 1));
    if (size) memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *ml_strdup(const char *text) { return ml_copy(text, strlen(text)); }

void *ml_grow(void *items, size_t *capacity, size_t wanted, size_t each) {
    size_t first = each == 1 ? 56 : 8; /* a short message then needs one block */
    *capacity = ML_MAX(wanted, *capacity ? *capacity * 2 : first);
    return ml_realloc(items, *capacity, each);
}
