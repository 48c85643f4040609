/* Encoded values as JSON that loses nothing. What JSON cannot say is an object with one key:
 *
 *   {"$ref":17}                   an entity
 *   {"$map":[[key,value],...]}    a map with a key that is not plain text
 *   {"$encoded":"0518..."}        anything else, such as a plan: the canonical codec, in hex
 */
#ifndef ML_STORE_TAGGED_H
#define ML_STORE_TAGGED_H
#include "base/json.h"

/** `depth` is how many JSON objects and lists it is inside. */
void ml_tagged_write(ml_buffer *json, ml_slice encoded, int depth);
/** Appends the value that a part of ml_json_decode's result stands for. */
bool ml_tagged_read(ml_slice decoded, ml_buffer *encoded, ml_error *error);
#endif
