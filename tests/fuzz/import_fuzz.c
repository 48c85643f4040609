/* Any bytes, read as an exported world. One that is accepted must survive another round trip. */
#include "store/jsonl.h"

static ml_world *import(const void *bytes, size_t size, bool *edited) {
    FILE *file = size ? fmemopen((void *)bytes, size, "r") : NULL;
    ml_world *world = file ? ml_jsonl_read(file, "input", edited, NULL) : NULL;
    if (file) fclose(file);
    return world;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    bool edited;
    ml_world *world = import(data, size, &edited);
    if (!world) return 0;
    char *text;
    FILE *file = open_memstream(&text, &size);
    ml_jsonl_write(world, file);
    fclose(file);
    ml_world *again = import(text, size, &edited);
    if (again && edited) abort();
    ml_world_free(again);
    ml_world_free(world);
    free(text);
    return 0;
}
