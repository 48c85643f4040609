/* Answers to queries, on their way from the primary to an edge. They are no part of the journal, so
 * they go over plain NATS, on a subject of each edge's own, and may be lost. A message is:
 *
 *   term, sequence, ticket, index, count, and that piece of the reply */
#ifndef ML_CLUSTER_RPC_ANSWERS_H
#define ML_CLUSTER_RPC_ANSWERS_H
#include "cluster/bus.h"

typedef struct ml_answer_sender ml_answer_sender;
typedef struct ml_answer_receiver ml_answer_receiver;

enum { ML_MAX_ANSWER_QUEUE_BYTES = 64 << 20 }; /* at either end; more are dropped */

typedef struct {
    uint64_t term, sequence; /* of the tick that the query read */
    uint64_t ticket;         /* as the edge's gateway knows it */
    ml_slice reply;
} ml_query_answer;

ml_answer_sender *ml_answer_sender_start(ml_bus *bus);
/** Drops those that still wait. */
void ml_answer_sender_stop(ml_answer_sender *self);
/** Copies the answer. Any thread may call it, and it never waits. */
void ml_answer_send(ml_answer_sender *self, uint64_t node, const ml_query_answer *answer);

/** `take` runs on a thread of its own. */
ml_answer_receiver *
ml_answer_receiver_start(ml_bus *bus, void (*take)(void *context, const ml_query_answer *answer),
                         void *context);
/** NULL is allowed. */
void ml_answer_receiver_stop(ml_answer_receiver *self);
#endif
