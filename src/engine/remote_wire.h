/* What a primary and its remote workers send each other. Numbers are varints.
 *
 *   request   sequence, digest, the window's two times, groups, checksum
 *   group     how many events, events
 *   answer    the request's checksum, an outcome for each event in turn, checksum
 *
 * A checksum is eight bytes of hash of all before it. */
#ifndef ML_ENGINE_REMOTE_WIRE_H
#define ML_ENGINE_REMOTE_WIRE_H
#include "engine/worker.h"
#include "world/txn_wire.h"

/** Equal only where a handler would do the same: it covers the build, the maps, the rules, the
 *  entities and what the routers know. */
uint64_t ml_routing_digest(const ml_routing *routing);

/** Appends the checksum of what `out` holds from `start` on, and returns it. */
uint64_t ml_append_checksum(ml_buffer *out, size_t start);
/** A reader of what comes before the checksum, which has already failed if that is wrong. */
ml_reader ml_verify_checksum(ml_slice message, uint64_t *checksum);

/* What these two read into must be zeros. */
/** Of an input or a timer. One that is read points into the reader's bytes. */
void ml_serialize_event(ml_serializer *wire, ml_event *event);
/** One that is read seems to have run on `worker`. */
void ml_serialize_outcome(ml_serializer *wire, ml_worker *worker, ml_outcome *outcome);
#endif
