/* The rest of a navmesh's map file, after a first member that names the fleet's mesh. No other file
 * can be read, since a repeated key is refused. */
#include "base/buffer.h"
#include "map_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ML_SCOPED_BUFFER(text);
    ml_buffer_printf(&text, "{\"navmesh\":\"sea.obj\",");
    ml_buffer_add(&text, data, size);
    check_map_bytes(text.data, text.size, "examples/fleet");
    return 0;
}
