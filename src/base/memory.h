/* Memory for the big tables that are read at random. */
#ifndef ML_BASE_MEMORY_H
#define ML_BASE_MEMORY_H
#include <stddef.h>

/** An array, whoever owns it. */
typedef struct {
    void *data;
    size_t size; /* in bytes; 0 if there is no such array */
} ml_section;

/** Zeroed, aligned to a cache line, and on huge pages if it is large. Release with free(). */
void *ml_huge_alloc(size_t count, size_t each) __attribute__((returns_nonnull, malloc));

/** Starts loading memory that is about to be read, so that its cache misses overlap. */
static inline void ml_prefetch(const void *memory, size_t size) {
    for (size_t at = 0; at < size; at += 64) __builtin_prefetch((const char *)memory + at);
    __asm__ volatile(""); /* or GCC finds that the caller has no effect, and drops it */
}
#endif
