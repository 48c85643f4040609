#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

void *ml_huge_alloc(size_t count, size_t each) {
    size_t size = count * each;
    void *memory = NULL;
    if (posix_memalign(&memory, size < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE, size ? size : 1))
        abort();
#ifdef MADV_HUGEPAGE
    if (size >= HUGE_PAGE) madvise(memory, size, MADV_HUGEPAGE);
#endif
    return memset(memory, 0, size);
}
