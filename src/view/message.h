/* What the protocol's messages share, other than sync (wire.h): checking those that come in, and
 * writing those that go out, in the binary form. */
#ifndef ML_VIEW_MESSAGE_H
#define ML_VIEW_MESSAGE_H
#include "base/builder.h"
#include "marchland/error.h"

/** A message's first byte. */
enum { ML_MESSAGE_MAP, ML_MESSAGE_SYNC, ML_MESSAGE_SYNC_MORE };

/** Takes a whole message, which it must copy. */
typedef struct {
    void (*send)(void *context, ml_slice message);
    void *context;
} ml_sink;

/** Fails, with a suggestion, if the map has a key that is not in the list, which ends with NULL. */
bool ml_message_check_keys(ml_slice map, const char *what, const char *const *keys,
                           ml_error *error);

/** The same, and gives each key's value in `values`. Those of absent keys are left alone. */
bool ml_message_read_keys(ml_slice map, const char *what, const char *const *keys, ml_slice *values,
                          ml_error *error);

/** Empties `out`, and begins a message there. Its keys keep the order in which they are put. */
ml_builder ml_message_begin(ml_buffer *out, const char *op);
/** Ends the message. */
void ml_message_send(const ml_builder *message, ml_sink sink);

/** A list of numbers, each as ml_float_decimal gives it. */
void ml_encode_floats(ml_buffer *out, const float *numbers, size_t count);
/** The shortest decimal that reads back as the same float, so that 0.1f shows as 0.1. */
double ml_float_decimal(float number);
#endif
