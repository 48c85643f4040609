/* A node with a data folder, until it is elected primary. Every primary begins as one, and a
 * deposed primary becomes one again.
 *
 * The folder that last wrote the journal has all that was acknowledged, and may resume at once. Any
 * other follows the journal, and takes over when the lease expires, if the journal is guarded and
 * it has read all of it. Either way, the node that writes a term's entry 0 is elected. */
#ifndef ML_CLUSTER_STANDBY_H
#define ML_CLUSTER_STANDBY_H
#include "cluster/follower.h"
#include "cluster/primary.h"
#include "store/store.h"

typedef struct {
    ml_store_options store; /* its callback is filled in; its strings must outlive the standby */
    bool may_bootstrap;     /* it may begin a world, or go on from a store that was restored */
    bool force;             /* it goes on from its own store, whatever the journal holds */
} ml_standby_options;

ml_follower *ml_standby_start(ml_bus *bus, const ml_standby_options *options);
/** Once it is ML_FOLLOWER_ELECTED, by when its store is closed. The caller owns the result.
 *  `*took_over` tells whether it went on from another folder's term. */
ml_primary *ml_standby_promote(ml_follower *base, bool *took_over);
#endif
