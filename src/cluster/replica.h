/* A standby's data folder: its store, and the file `cluster`, which says where that store stands in
 * the journal. Use it from one thread. */
#ifndef ML_CLUSTER_REPLICA_H
#define ML_CLUSTER_REPLICA_H
#include "cluster/journal.h"
#include "store/store.h"

/** The file `cluster`; see ml_entry_header. All 0 for a folder that was never in a cluster. */
typedef struct {
    uint64_t world;
    uint64_t epoch;  /* the store has no tick of a later one */
    uint64_t author; /* 0 unless the folder was the primary's when it was last used */
    bool alone;      /* it has served outside the cluster since, so any tick may be its own */
} ml_identity;

/** Start it with the options, and zeros. */
typedef struct {
    ml_store_options options;
    ml_store *store; /* NULL while it is closed */
    ml_identity identity;
    ml_state_id state; /* after the last tick that it was given */
} ml_replica;

bool ml_replica_open(ml_replica *self, ml_error *error);
/** False if some ticks could not be written. */
bool ml_replica_close(ml_replica *self, ml_error *error);
/** Writes the file, durably. */
bool ml_replica_set_identity(ml_replica *self, ml_identity identity, ml_error *error);

/** Stores a tick, with the rule versions and audit entries that came with it. */
void ml_replica_append(ml_replica *self, const ml_journal_tick *tick);

/* These two close the store, and leave it closed. */
/** Drops the ticks after `state`. Fails, dropping none, if the store never was in that state. */
bool ml_replica_rewind(ml_replica *self, ml_state_id state, ml_error *error);
/** Brings the store to a state of `from`. Ticks that `from` lacks are dropped, but the store is
 *  first copied to the file `backup`, and `*backed_up` is then set. */
bool ml_replica_copy(ml_replica *self, ml_database *from, ml_state_id state, const char *backup,
                     bool *backed_up, ml_error *error);
#endif
