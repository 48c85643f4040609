#include "map_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_map_bytes(data, size, NULL);
    return 0;
}
