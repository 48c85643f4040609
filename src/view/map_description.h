/* A map as clients know it: the protocol's map.json, and the edit from one to the next. */
#ifndef ML_VIEW_MAP_DESCRIPTION_H
#define ML_VIEW_MAP_DESCRIPTION_H
#include "base/buffer.h"
#include "marchland/map.h"

/** Appends the JSON. */
void ml_map_describe(const ml_map *map, ml_buffer *out);

/** Whether they differ only in terrains, tiles and objects. */
bool ml_maps_share_layout(const ml_map *before, const ml_map *after);
/** Appends an encoded { terrains, objects } for a `terrain` message, unless neither has changed. */
void ml_map_describe_edit(const ml_map *before, const ml_map *after, ml_buffer *out);
#endif
