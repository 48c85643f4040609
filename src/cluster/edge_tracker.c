#include "cluster/edge_tracker.h"

#include "base/buffer.h"
#include "base/thread.h"

enum {
    LEAST_GAP_MS = 2000,
    MAX_EDGES = 4096,
    IDS_AN_EDGE = 1 << 16, /* different edges' first ids are random, and so much further apart */
};

typedef struct {
    uint64_t gateway; /* its latest */
    int64_t heard_ms;
    bool has_left;
} known_edge;

struct ml_edge_tracker {
    int64_t gap_ms;
    pthread_mutex_t mutex;    /* guards the rest */
    ML_VEC(known_edge) edges; /* those heard in the last ML_EDGE_LOST_MS of listening */
    int64_t from_ms, to_ms;   /* the latest stretch in which NATS worked throughout, or zeros */
};

ml_edge_tracker *ml_edge_tracker_new(int interval_ms) {
    ml_edge_tracker *self = ML_NEW(ml_edge_tracker);
    self->gap_ms = ML_MAX(2 * (int64_t)interval_ms, LEAST_GAP_MS);
    pthread_mutex_init(&self->mutex, NULL);
    return self;
}

void ml_edge_tracker_free(ml_edge_tracker *self) {
    free(self->edges.items);
    free(self);
}

static known_edge *edge_of(const ml_edge_tracker *self, uint64_t gateway) {
    for (size_t i = 0; i < self->edges.count; i++) {
        known_edge *each = &self->edges.items[i];
        if (ML_MAX(each->gateway, gateway) - ML_MIN(each->gateway, gateway) < IDS_AN_EDGE)
            return each;
    }
    return NULL;
}

static bool is_too_silent(const ml_edge_tracker *self, int64_t heard_ms) {
    return self->to_ms - ML_MAX(heard_ms, self->from_ms) > ML_EDGE_LOST_MS;
}

void ml_edge_tracker_heard(ml_edge_tracker *self, uint64_t gateway, bool leaving, int64_t now_ms) {
    ML_SCOPED_LOCK(&self->mutex);
    known_edge heard = {gateway, now_ms, leaving}, *known = edge_of(self, gateway);
    if (known)
        *known = heard;
    else if (self->edges.count < MAX_EDGES)
        ML_PUSH(self->edges, heard);
}

void ml_edge_tracker_listening(ml_edge_tracker *self, int64_t now_ms) {
    ML_SCOPED_LOCK(&self->mutex);
    if (!self->to_ms || now_ms - self->to_ms > self->gap_ms) self->from_ms = now_ms;
    self->to_ms = now_ms;
    for (size_t i = self->edges.count; i--;)
        if (is_too_silent(self, self->edges.items[i].heard_ms))
            self->edges.items[i] = self->edges.items[--self->edges.count];
}

bool ml_edge_tracker_is_lost(ml_edge_tracker *self, uint64_t gateway) {
    ML_SCOPED_LOCK(&self->mutex);
    const known_edge *known = edge_of(self, gateway);
    return known ? known->has_left || gateway < known->gateway : is_too_silent(self, 0);
}
