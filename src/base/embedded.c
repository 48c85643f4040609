#include "base/embedded.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int by_name(const void *name, const void *file) {
    return strcmp(name, ((const ml_embedded *)file)->name);
}

const ml_embedded *ml_embedded_find(const char *name) {
    return bsearch(name, ml_embedded_files, ml_embedded_count, sizeof(ml_embedded), by_name);
}

const ml_embedded *ml_embedded_module(const char *module) {
    char stem[200], name[256];
    snprintf(stem, sizeof stem, "%s", module);
    for (char *dot = stem; (dot = strchr(dot, '.'));) *dot = '/';
    snprintf(name, sizeof name, "lua/%s.lua", stem);
    const ml_embedded *file = ml_embedded_find(name);
    if (file) return file;
    snprintf(name, sizeof name, "lua/%s/init.lua", stem);
    return ml_embedded_find(name);
}
