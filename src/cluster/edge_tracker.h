/* A primary's failure detector for edges, which it knows by their gateways' ids. An edge's silence
 * counts only while the primary could have heard it. Times are monotonic. It is thread-safe. */
#ifndef ML_CLUSTER_EDGE_TRACKER_H
#define ML_CLUSTER_EDGE_TRACKER_H
#include <stdbool.h>
#include <stdint.h>

typedef struct ml_edge_tracker ml_edge_tracker;

enum { ML_EDGE_LOST_MS = 10000 };

/** `interval_ms` is how often ml_edge_tracker_listening is called while all is well. */
ml_edge_tracker *ml_edge_tracker_new(int interval_ms);
void ml_edge_tracker_free(ml_edge_tracker *self);
/** An edge has reported. Its ids count up, so its earlier ones are lost at once. */
void ml_edge_tracker_heard(ml_edge_tracker *self, uint64_t gateway, bool leaving, int64_t now_ms);
/** NATS has been seen to work. After a gap in these, every edge's silence counts from nothing. */
void ml_edge_tracker_listening(ml_edge_tracker *self, int64_t now_ms);
/** An id that it has never heard, such as one from before a takeover, gets ML_EDGE_LOST_MS too. */
bool ml_edge_tracker_is_lost(ml_edge_tracker *self, uint64_t gateway);
#endif
