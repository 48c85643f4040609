/* The latest changes to a scene's lists, maps and records, each as the patch that undoes it.
 * From these a viewer gets back the value that its client holds, without the scene keeping copies.
 * The oldest go first when it is full. */
#ifndef ML_VIEW_UNDO_LOG_H
#define ML_VIEW_UNDO_LOG_H
#include "world/value.h"

typedef struct ml_undo_log ml_undo_log;

/** A field of an entity. */
typedef struct {
    ml_id id;
    uint16_t field;
} ml_undo_subject;

/** Consecutive changes to one subject, by the numbers of the first and the last. A log never gives
 *  a number twice, and none is 0. */
typedef struct {
    uint64_t first, last;
} ml_undo_span;

/** Whether a value is a list or a map, and so large that a patch could save much. */
static inline bool ml_value_is_patchable(ml_value value) {
    enum { LEAST_BYTES = 128 };
    ml_slice bytes = ml_value_bytes(value);
    return bytes.size >= LEAST_BYTES && (*bytes.data == ML_TAG_LIST || *bytes.data == ML_TAG_MAP);
}

ml_undo_log *ml_undo_log_new(void);
void ml_undo_log_free(ml_undo_log *log);
void ml_undo_log_clear(ml_undo_log *log);
/** It keeps nothing until this is called, which any thread may do. */
void ml_undo_log_start(ml_undo_log *log);
/** Call it for every change from a value that is patchable. `version` is the scene's in which the
 *  subject got that value. */
void ml_undo_log_add(ml_undo_log *log, ml_undo_subject subject, uint32_t version, ml_value from,
                     ml_value to);

/** All the subject's changes after that version, of which there must be one at least. False if the
 *  log lacks any, or they are so many that the whole value is the better thing to send. */
bool ml_undo_log_find(const ml_undo_log *log, ml_undo_subject subject, uint32_t since,
                      ml_undo_span *span);
/** Appends the value that the subject had before the span, given the one that it has now. */
void ml_undo_log_restore(const ml_undo_log *log, ml_undo_span span, ml_slice now, ml_buffer *out);
#endif
