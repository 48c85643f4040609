/* What is served over HTTP and never changes: the embedded web files, and the map. */
#ifndef ML_NET_PAGES_H
#define ML_NET_PAGES_H
#include "base/buffer.h"
#include "marchland/map.h"

typedef struct {
    char *path;
    const char *content_type;
    ml_buffer plain, gzipped;
    char etag[24];
} ml_page;

typedef ML_VEC(ml_page) ml_pages;

ml_pages ml_pages_build(const ml_map *map);
void ml_pages_free(ml_pages *pages);
/** NULL if there is none. */
const ml_page *ml_pages_find(const ml_pages *pages, const char *path);
#endif
