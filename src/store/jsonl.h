/* A world as JSON Lines: a header, a line for each entity, and a trailer that shows it is complete.
 * Values are as in tagged_json.c, and fields at their zero are left out.
 *
 *   {"marchland":1,"sequence":9,"time":900,"next_id":40,"rules_version":2,"manifest":{},"rules":{}}
 *   {"id":21,"kind":"army","fields":{"owner":{"$ref":17},"x":10,"y":10,"troops":100}}
 *   {"end":true,"state_hash":"9f0c5d6e1a2b3c4d"}
 */
#ifndef ML_STORE_JSONL_H
#define ML_STORE_JSONL_H
#include <stdio.h>

#include "base/json.h"
#include "world/world.h"

/** Unpacks the world's receipts. False, with `errno` set, if the file could not be written. */
bool ml_jsonl_write(ml_world *world, FILE *file);
/** A world in the copy role, or NULL with a message that begins "NAME:LINE: ". `edited` says that
 *  it is not the state that the trailer records. */
ml_world *ml_jsonl_read(FILE *file, const char *name, bool *edited, ml_error *error);

/* tagged_json.c */
/** `depth` is how many JSON objects and lists it is inside. */
void ml_tagged_write(ml_buffer *json, ml_slice encoded, int depth);
/** Appends the value that a part of ml_json_decode's result stands for. */
bool ml_tagged_read(ml_slice decoded, ml_buffer *encoded, ml_error *error);
#endif
