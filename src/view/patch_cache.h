/* Patches: the difference from the value that a client holds to the present one. Each is made from
 * those two values alone, so it tells nothing of any that came between, which the client may have
 * had no right to see. */
#ifndef ML_VIEW_PATCH_CACHE_H
#define ML_VIEW_PATCH_CACHE_H
#include "base/idmap.h"
#include "view/undo_log.h"

/** The patches that one thread has made of one log. All zeros is empty. */
typedef struct {
    ml_idmap offsets; /* a span's first change, to where in `bytes` its entry begins, plus 1 */
    ml_buffer bytes;  /* each entry is the span's last change, and a sized patch */
    ml_buffer held, patch;
} ml_patch_cache;

void ml_patch_cache_free(ml_patch_cache *cache);

/** The patch for a client that holds the subject's value as of that version, which has changed
 *  since. Empty if the whole value must be sent. It is valid until the cache is next used. */
ml_slice ml_patch_since(ml_patch_cache *cache, const ml_undo_log *log, ml_undo_subject subject,
                        uint32_t since, ml_value now);
#endif
