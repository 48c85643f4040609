/* What a primary and its seats say to each other. Numbers are varints.
 *
 *   request   sequence, stamp, whether the world is full, the window's two times, groups, seal
 *   group     how many events, events
 *   answer    the request's seal, an outcome for each event in turn, seal
 *
 * A seal is eight bytes of hash of all before it. */
#ifndef ML_ENGINE_REQUESTS_H
#define ML_ENGINE_REQUESTS_H
#include "engine/state.h"

/** Equal only where a handler would do the same: it covers the build, the map, the rules, the
 *  entities and what the routers know. */
uint64_t ml_engine_stamp(const ml_engine *engine);

/** Seals what `out` holds from `start` on, and returns the seal. */
uint64_t ml_seal(ml_buffer *out, size_t start);
/** A reader of what was sealed, which has already failed if the seal is broken. */
ml_reader ml_unseal(ml_slice sealed, uint64_t *seal);

void ml_event_export(const ml_event *event, ml_buffer *out);
/** The event points into the reader's bytes. */
ml_event ml_event_import(ml_reader *in);

void ml_outcome_export(const ml_outcome *outcome, ml_buffer *out);
/** Makes it seem that `worker` ran the event. */
ml_outcome ml_outcome_import(ml_worker *worker, ml_reader *in);
#endif
