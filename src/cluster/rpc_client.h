/* A node's end of the RPC in rpc_server.h, on a thread of its own. It keeps each request until the
 * journal brings the reply, and resends it to a new primary. A query's answer comes apart from the
 * journal, and is held until the node has the tick that it read. Any thread may call these. */
#ifndef ML_CLUSTER_RPC_CLIENT_H
#define ML_CLUSTER_RPC_CLIENT_H
#include "cluster/rpc_server.h"

typedef struct ml_rpc_client ml_rpc_client;

enum {
    ML_RPC_MAX_REQUESTS = 20000, /* awaiting a reply */
    ML_RPC_MAX_BYTES = 32 << 20,
    /* Queries may take this much of that, which leaves the rest to commands. */
    ML_RPC_MAX_QUERIES = 10000,
    ML_RPC_MAX_QUERY_BYTES = 4 << 20,
    ML_RPC_PATIENCE_MS = 10000, /* with no primary for this long, new requests are refused */
};

/** An edge's callbacks. They run with the client locked, and must neither block nor call it. */
typedef struct {
    /** The rate is 0 while no primary answers. */
    void (*clock)(void *context, ml_time now, double rate);
    /** Answers a request that will get no reply from the journal. */
    void (*refuse)(void *context, uint64_t ticket, const char *code, const char *why);
    /** Passes on the answer to a query. */
    void (*answer)(void *context, uint64_t ticket, ml_slice reply);
    void *context;
} ml_rpc_client_owner;

typedef struct {
    uint64_t sequence, lag_ticks, requests;
    bool in_touch;  /* the primary answered the last report */
    bool accepting; /* it takes new requests */
} ml_rpc_client_stats;

/** `owner` is NULL for a node that makes no requests. It sends nothing until it has a term. */
ml_rpc_client *ml_rpc_client_start(ml_bus *bus, ml_node_role role,
                                   const ml_rpc_client_owner *owner);
/** Tells the primary that the node is leaving, and ends the thread. */
void ml_rpc_client_leave(ml_rpc_client *self);
/** After ml_rpc_client_leave. */
void ml_rpc_client_free(ml_rpc_client *self);

/** Complete every request that the last term answered first. `clock` is then called afresh. */
void ml_rpc_client_set_term(ml_rpc_client *self, uint64_t term);
/** Call it once the gateway has been given that tick. */
void ml_rpc_client_set_sequence(ml_rpc_client *self, uint64_t sequence);
void ml_rpc_client_set_connections(ml_rpc_client *self, uint64_t count);
/** Call it before the edge's gateway can submit a login under that id. */
void ml_rpc_client_set_gateway(ml_rpc_client *self, uint64_t id);
ml_rpc_client_stats ml_rpc_client_stats_of(ml_rpc_client *self);

/** Copies the request. Tickets must rise. False means busy. */
bool ml_rpc_client_submit(ml_rpc_client *self, const ml_input *request);
/** Forgets a request, whose reply has come. */
void ml_rpc_client_complete(ml_rpc_client *self, uint64_t ticket);
/** Drops every request, for an edge that has dropped its clients. */
void ml_rpc_client_clear(ml_rpc_client *self);
#endif
