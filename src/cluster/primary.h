/* One term as the primary. It renews the lease, and runs the journal's publisher, the RPC server,
 * the snapshot server and the pool of remote workers. */
#ifndef ML_CLUSTER_PRIMARY_H
#define ML_CLUSTER_PRIMARY_H
#include "cluster/lease.h"
#include "cluster/rpc_server.h"

typedef struct ml_primary ml_primary;

/** Takes over the lease, and renews it from now on. `opening` is the term's entry 0. */
ml_primary *ml_primary_new(ml_lease lease, const ml_entry_header *opening);
/** Releases the lease, so that a standby need not wait for it to expire. */
void ml_primary_free(ml_primary *self);
/** Call it before the first tick. `server` is used until ml_primary_finish. `source` is where its
 *  store is, as for ml_store_read. */
void ml_primary_serve(ml_primary *self, ml_local_server server, const char *source,
                      ml_engine *engine);
bool ml_primary_is_deposed(const ml_primary *self);
/** Appends an encoded map; see `cluster` in docs/cluster.md. On the engine's thread. */
void ml_primary_status(ml_primary *self, ml_buffer *out);

/* The functions of the server's ml_relay (host/server.h). Their context is the primary. */
/** On the engine's thread, as soon as the tick is made. */
void ml_primary_ticked(void *context, const ml_tick *tick);
/** Takes each durable tick, in order, and releases it when clients may see it. It rewrites the
 *  tick's notes, so nobody else may hold a reference. */
void ml_primary_durable(void *context, ml_tick *tick);
void ml_primary_set_clock(void *context, ml_time now, double rate);
/** Never waits. False for good once it is deposed. */
bool ml_primary_has_room(void *context);
bool ml_primary_has_lost_edge(void *context, uint64_t gateway);
bool ml_primary_forward_answer(void *context, uint64_t ticket, uint64_t sequence, ml_slice reply);
/** After the last tick is durable. Fails if some were never released. */
bool ml_primary_finish(void *context, ml_error *error);
#endif
