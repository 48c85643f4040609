/* Writes the protocol's messages, other than sync, in their binary form. Keys keep the order in
 * which they are put, so these maps are for clients and are not canonical. */
#ifndef ML_VIEW_MESSAGE_H
#define ML_VIEW_MESSAGE_H
#include "base/codec.h"

/** A message's first byte. */
enum { ML_MESSAGE_MAP, ML_MESSAGE_SYNC, ML_MESSAGE_SYNC_MORE };

/** Takes a whole message, which it must copy. */
typedef struct {
    void (*send)(void *context, ml_slice message);
    void *context;
} ml_sink;

/** Values whose count comes before them, and is known only at the end. */
typedef struct {
    ml_buffer *out;
    size_t count_at, count;
} ml_group;

static inline ml_group ml_group_begin(ml_buffer *out) {
    ml_buffer_byte(out, 0);
    return (ml_group){out, out->size - 1, 0};
}
void ml_group_end(const ml_group *group);

ml_group ml_list_begin(ml_buffer *out);
ml_group ml_map_begin(ml_buffer *out);
/** Empties `out`, and begins a message there. */
ml_group ml_message_begin(ml_buffer *out, const char *op);
/** Ends the message. */
void ml_message_send(const ml_group *message, ml_sink sink);

/* Each of these two returns the buffer, to which the caller appends one value. */
static inline ml_buffer *ml_list_item(ml_group *list) {
    list->count++;
    return list->out;
}
ml_buffer *ml_map_key(ml_group *map, const char *key);

void ml_put_number(ml_group *map, const char *key, double number);
void ml_put_floats(ml_group *map, const char *key, const float *numbers, size_t count);
void ml_put_bool(ml_group *map, const char *key, bool value);
void ml_put_text(ml_group *map, const char *key, const char *text);
/** An empty value is left out. */
void ml_put_encoded(ml_group *map, const char *key, ml_slice value);
/** Copies the member of `source` that has this key, if there is one. */
void ml_put_member(ml_group *map, const char *key, ml_slice source);

/** The shortest decimal that reads back as the same float, so that 0.1f shows as 0.1. */
double ml_float_decimal(float number);
#endif
