/* What edges, standbys and workers share: a thread that follows the primary until the bus stops. */
#ifndef ML_CLUSTER_FOLLOWER_H
#define ML_CLUSTER_FOLLOWER_H
#include "base/builder.h"
#include "cluster/rpc_client.h"

typedef enum {
    ML_FOLLOWER_STARTING,
    ML_FOLLOWER_JOINING, /* waiting for a primary, or copying its world */
    ML_FOLLOWER_LOADED,  /* an edge that has the world, and waits for ml_edge_node_listen */
    ML_FOLLOWER_FOLLOWING,
    ML_FOLLOWER_ELECTED, /* a standby that has become the primary */
} ml_follower_state;

/** The first member of each role's struct. */
typedef struct ml_follower ml_follower;
struct ml_follower {
    ml_bus *bus;
    ml_node_role role;
    ml_rpc_client *rpc;
    pthread_t thread;
    _Atomic ml_follower_state state;
    _Atomic uint64_t snapshots; /* how often it has copied the world from a primary */
    void (*add_status)(ml_follower *self, ml_builder *status); /* may be NULL */
    /** Frees what the role has added, once the thread has ended. */
    void (*release)(ml_follower *self);
};

/** Notifies the watcher of the bus, if the state is new. */
void ml_follower_set_state(ml_follower *self, ml_follower_state state);
/** Appends an encoded map; see `cluster` in docs/cluster.md. */
void ml_follower_status(ml_follower *self, ml_buffer *out);
/** Stops the bus, unless the follower was elected, and frees. */
void ml_follower_close(ml_follower *self);

/* worker_node.c */
/** `cache` is as an engine's. */
ml_follower *ml_worker_node_start(ml_bus *bus, int threads, const char *cache);

/* edge.c */
ml_follower *ml_edge_node_start(ml_bus *bus, bool dev);
/** Once, when it is ML_FOLLOWER_LOADED. Fills in the options' callbacks. */
ml_gateway *ml_edge_node_listen(ml_follower *base, ml_gateway_options options, ml_error *error);
/** What /metrics answers from now on. */
void ml_edge_node_set_metrics(ml_follower *base, ml_slice text);
#endif
