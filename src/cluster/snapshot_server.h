/* How a node that joins gets the world. The primary serves its store a page at a time,
 * from a thread and a database connection of their own, so the ticks never wait for it.
 *
 *   request   topic, table, first key, last key, index of a piece
 *   answer    1, count of pieces, hash of the page, piece;  or 0, why not
 *   page      of rows: whether they are the last, then key, wall time, sized bytes for each
 */
#ifndef ML_CLUSTER_SNAPSHOT_SERVER_H
#define ML_CLUSTER_SNAPSHOT_SERVER_H
#include "cluster/journal.h"
#include "store/database.h"

typedef struct ml_snapshot_server ml_snapshot_server;

typedef enum { ML_TOPIC_ROWS, ML_TOPIC_SPAN } ml_snapshot_topic;

/** `source` is for ml_store_read. */
ml_snapshot_server *ml_snapshot_server_start(ml_bus *bus, uint64_t term, const char *source);
void ml_snapshot_server_stop(ml_snapshot_server *self);

/* The joining node's side: snapshot_client.c */

typedef struct {
    ml_database base; /* with only `read` and `narrow`; it needs no closing */
    ml_bus *bus;
    uint64_t term;
} ml_remote_store;

/** The store of this term's primary. It may hold ticks that are not yet in the journal. */
ml_remote_store ml_snapshot_store(ml_bus *bus, uint64_t term);
/** The world as of the journal's last complete entry. `head` gets the journal's head. */
ml_world *ml_snapshot_fetch_world(ml_bus *bus, ml_world_role role, ml_entry_header *head,
                                  ml_error *error);
#endif
