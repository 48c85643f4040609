/* Patches: the difference between two lists or two maps of the codec. A patch is itself a value of
 * the codec. Stored worlds and clients depend on this format.
 *
 * That of a list is a list of steps over the old items. Those after the last step are kept.
 *   n > 0                keep n items
 *   n < 0                remove -n items
 *   [item...]            insert these
 *   { edit = patch }     patch the next item, which is a list or a map
 *
 * That of a map is a map, with the keys that change.
 *   key: []                  remove it
 *   key: [value]             set it
 *   key: { edit = patch }    patch its value
 */
#ifndef ML_BASE_PATCH_H
#define ML_BASE_PATCH_H
#include "base/codec.h"

enum { ML_PATCH_MAX_DEPTH = 8 }; /* of edits within edits; a deeper value is replaced whole */

/** Appends a patch that turns `from` into `to`, both canonical, in linear time. False, with nothing
 *  appended, unless they are two lists or two maps and the patch is shorter than `to`. It may give
 *  up on values that have little in common. */
bool ml_patch_diff(ml_slice from, ml_slice to, ml_buffer *out);
/** Appends the patched value, which is no longer than `from` and `patch` together. False, with
 *  nothing appended, if either is malformed or they do not fit. Neither may lie in `out`. */
bool ml_patch_apply(ml_slice from, ml_slice patch, ml_buffer *out);
#endif
