/* A finished map as bytes, for another process of the same program. It is no format for files. */
#ifndef ML_MAP_PACK_H
#define ML_MAP_PACK_H
#include "base/buffer.h"
#include "marchland/map.h"

void ml_map_pack(const ml_map *map, ml_buffer *out);
/** Fails unless the result has the fingerprint of the map that was packed. */
ml_map *ml_map_unpack(ml_slice bytes, ml_error *error);
#endif
