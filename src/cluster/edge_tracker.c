#include "cluster/edge_tracker.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/thread.h"

enum { LEAST_GAP_MS = 2000, MAX_GATEWAYS = 4096 };

typedef struct {
    uint64_t node, id;
    int64_t heard_ms;
    bool ended;
} known_gateway;

struct ml_edge_tracker {
    pthread_mutex_t mutex;
    ML_VEC(known_gateway) gateways; /* those heard in the last ML_EDGE_LOST_MS of listening */
    int64_t from_ms, to_ms;         /* the latest stretch in which NATS worked throughout */
};

ml_edge_tracker *ml_edge_tracker_new(void) {
    ml_edge_tracker *self = ML_NEW(ml_edge_tracker);
    pthread_mutex_init(&self->mutex, NULL);
    self->from_ms = self->to_ms = ml_monotonic_ms();
    return self;
}

void ml_edge_tracker_free(ml_edge_tracker *self) {
    free(self->gateways.items);
    free(self);
}

static known_gateway *find(const ml_edge_tracker *self, uint64_t id) {
    for (size_t i = 0; i < self->gateways.count; i++)
        if (self->gateways.items[i].id == id) return &self->gateways.items[i];
    return NULL;
}

static bool is_too_silent(const ml_edge_tracker *self, int64_t heard_ms) {
    return self->to_ms - ML_MAX(heard_ms, self->from_ms) > ML_EDGE_LOST_MS;
}

void ml_edge_tracker_heard(ml_edge_tracker *self, uint64_t node, uint64_t gateway) {
    ML_SCOPED_LOCK(&self->mutex);
    for (size_t i = 0; i < self->gateways.count; i++)
        if (self->gateways.items[i].node == node) self->gateways.items[i].ended = true;
    known_gateway heard = {node, gateway, ml_monotonic_ms(), false}, *known = find(self, gateway);
    if (known)
        *known = heard;
    else if (gateway && self->gateways.count < MAX_GATEWAYS)
        ML_PUSH(self->gateways, heard);
}

void ml_edge_tracker_listening(ml_edge_tracker *self, int interval_ms) {
    ML_SCOPED_LOCK(&self->mutex);
    int64_t now = ml_monotonic_ms();
    if (now - self->to_ms > ML_MAX(2 * (int64_t)interval_ms, LEAST_GAP_MS)) self->from_ms = now;
    self->to_ms = now;
    for (size_t i = self->gateways.count; i--;)
        if (is_too_silent(self, self->gateways.items[i].heard_ms))
            self->gateways.items[i] = self->gateways.items[--self->gateways.count];
}

bool ml_edge_tracker_is_lost(ml_edge_tracker *self, uint64_t gateway) {
    ML_SCOPED_LOCK(&self->mutex);
    const known_gateway *known = find(self, gateway);
    return known ? known->ended : is_too_silent(self, self->from_ms);
}
