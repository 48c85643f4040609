/* A primary's failure detector for edges, which it knows by their gateways' ids. An edge's silence
 * counts only while the primary could have heard it. Any thread may use one. */
#ifndef ML_CLUSTER_EDGE_TRACKER_H
#define ML_CLUSTER_EDGE_TRACKER_H
#include <stdbool.h>
#include <stdint.h>

typedef struct ml_edge_tracker ml_edge_tracker;

enum { ML_EDGE_LOST_MS = 10000 };

ml_edge_tracker *ml_edge_tracker_new(void);
void ml_edge_tracker_free(ml_edge_tracker *self);
/** A node has reported that it has this gateway now, or with 0 that it is leaving. Any other
 *  gateway that it had is lost at once. */
void ml_edge_tracker_heard(ml_edge_tracker *self, uint64_t node, uint64_t gateway);
/** Call it each time that NATS is seen to work, which must be at least every `interval_ms`. After a
 *  gap of two intervals, every edge's silence counts from nothing. */
void ml_edge_tracker_listening(ml_edge_tracker *self, int interval_ms);
bool ml_edge_tracker_is_lost(ml_edge_tracker *self, uint64_t gateway);
#endif
