/* The primary's end of the RPC that every other node calls a few times a second. The call is a
 * report: a heartbeat, and from an edge also a batch of its clients' requests. The answer has the
 * game clock. Replies to the requests come later, through the journal, and answers to queries
 * as in rpc_answers.h.
 *
 *   report    format, node, role, leaving, sized name, sized version, sequence, connections,
 *             number of the batch, from an edge its gateway's id, then each request as in
 *             ml_input_write
 *   answer    whether the batch was accepted, whether the clock has started, game time, its rate in
 *             millionths, the last sequence, then the tickets that were refused as busy
 *
 * A batch is resent until accepted, and accepted once, so a player's commands stay in order. */
#ifndef ML_CLUSTER_RPC_SERVER_H
#define ML_CLUSTER_RPC_SERVER_H
#include "cluster/edge_tracker.h"
#include "cluster/publisher.h"
#include "cluster/remote_workers.h"
#include "net/gateway.h"

typedef struct ml_rpc_server ml_rpc_server;

typedef enum { ML_NODE_EDGE, ML_NODE_STANDBY, ML_NODE_WORKER, ML_NODE_ROLES } ml_node_role;
extern const char *const ml_node_role_names[ML_NODE_ROLES];

enum { ML_MAX_NODES = 256 };

/** Requests go to `server`, and heartbeats to `publisher` (a standby's), `pool` (a worker's) or
 * `edges`. */
ml_rpc_server *ml_rpc_server_start(ml_bus *bus, uint64_t term, const ml_local_server *server,
                                   ml_publisher *publisher, ml_remote_pool *pool,
                                   ml_edge_tracker *edges);
void ml_rpc_server_stop(ml_rpc_server *self);
void ml_rpc_server_set_clock(ml_rpc_server *self, ml_time now, double rate);
/** Appends an encoded list of { connections, lag_ticks, name, role, sequence, silent_ms }. */
void ml_rpc_server_list_nodes(ml_rpc_server *self, ml_buffer *out);

/** Where a reply must go. All of it is packed into the ticket that the engine sees. */
typedef struct {
    uint64_t node;   /* the primary's own id, an edge's, or 0 for an edge that has gone */
    uint64_t ticket; /* as that node's gateway knows it */
    bool login;
} ml_reply_route;

/** The request's ticket, with a flag added if it is a login. */
uint64_t ml_engine_ticket_for(const ml_input *request);
ml_reply_route ml_rpc_server_route(const ml_rpc_server *self, uint64_t ticket);
/** Sends the answer to an edge's query, and never waits. False if the ticket is not an edge's. */
bool ml_rpc_server_forward_answer(ml_rpc_server *self, uint64_t ticket, uint64_t sequence,
                                  ml_slice reply);
#endif
