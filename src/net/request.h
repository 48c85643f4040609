/* Decodes a client's frame, JSON or binary, into the canonical codec. protocol_ops.c acts on it. */
#ifndef ML_NET_REQUEST_H
#define ML_NET_REQUEST_H
#include "base/codec.h"
#include "marchland/error.h"

enum { ML_MAX_NAME_BYTES = 64 };

typedef struct {
    ml_slice body; /* the whole message, in the canonical codec */
    ml_slice op;   /* its text */
    ml_slice id;   /* encoded; empty if it has none */
} ml_envelope;

/** Reads a frame of either form; the envelope points into `storage`. Even on failure it has the op
 *  and the id if they can be made out, so that a command with a bad argument gets its result. */
bool ml_request_decode(ml_slice frame, ml_buffer *storage, ml_envelope *envelope, ml_error *error);

/** Finds a map's members in one pass. `keys` ends with NULL, and `values` gets one for each, which
 *  is empty if it is absent. False if the map has any other key. */
bool ml_pick_members(ml_slice map, const char *const *keys, ml_slice *values);

static inline bool ml_is_name(ml_slice text) { return text.size && text.size <= ML_MAX_NAME_BYTES; }
#endif
