/* Runs players' queries in the time that ticks leave the main thread, and holds each answer until
 * the tick that it read is durable.
 *
 * A query is interrupted when a tick falls due, and begins again afterwards. So that none starves,
 * queries may hold ticks up for a small share of the time: when ticks leave no gaps, and when one
 * query is longer than the gaps. */
#ifndef ML_HOST_QUERIES_H
#define ML_HOST_QUERIES_H
#include "base/builder.h"
#include "engine/engine.h"
#include "host/mailbox.h"

typedef struct ml_queries ml_queries;

/** What they need of the server. */
typedef struct {
    bool (*tick_is_due)(void *context);
    /** The game time that a query is to see. */
    ml_time (*time)(void *context);
    /** As ml_gateway_load. */
    double (*load)(void *context);
    /** Sends an answer that read the tick `sequence`, on any thread. It must not wait. */
    void (*answer)(void *context, uint64_t ticket, uint64_t sequence, ml_slice reply);
    void *context;
} ml_queries_owner;

/** The engine's world must be durable. Prints and faults go to the mailbox. */
ml_queries *ml_queries_new(ml_engine *engine, ml_mailbox *mailbox, ml_queries_owner owner);
void ml_queries_free(ml_queries *self);

/** Call it after each tick, even one that had nothing to do. */
void ml_queries_ticked(ml_queries *self);
/** Refuses those that wait, and runs no more. */
void ml_queries_stop(ml_queries *self);
/** Puts `queries` in a status: { answered, interrupted, refused, seconds, waiting }. */
void ml_queries_put_status(ml_queries *self, ml_builder *status);

/* Any thread may call these two. */
/** Copies the query. False means busy; otherwise an answer follows, perhaps a refusal. */
bool ml_queries_submit(ml_queries *self, const ml_input *query);
/** Says that the tick has been passed to the gateway, so answers that read it may follow. */
void ml_queries_release(ml_queries *self, uint64_t sequence);
#endif
