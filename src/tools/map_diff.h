/* How one bundle's maps differ from another's, for a person to read. */
#ifndef ML_TOOLS_MAP_DIFF_H
#define ML_TOOLS_MAP_DIFF_H
#include "base/buffer.h"
#include "marchland/error.h"

/** Appends a list of marchland.MapChanges (lua/marchland/meta/store.lua), with one for each map
 * that differs. Both bundles are encoded, and must hold maps. */
bool ml_diff_maps(ml_slice before, ml_slice after, ml_buffer *out, ml_error *error);
#endif
