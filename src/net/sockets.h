/* Accepts connections on a libev loop, gives each its turn, and times them out. */
#ifndef ML_NET_SOCKETS_H
#define ML_NET_SOCKETS_H
#include "net/connection.h"

/** Listens as the options say, which must outlive it, and on `internal_socket` unless that is -1.
 *  With no manager, it has only that socket. NULL on failure. */
ml_sockets *ml_sockets_open(struct ev_loop *loop, const ml_gateway_options *options,
                            ml_session_manager *manager, int internal_socket, ml_error *error);
/** For another shard, which listens on nothing and shares the limits of `first`. */
ml_sockets *ml_sockets_open_beside(const ml_sockets *first, struct ev_loop *loop,
                                   ml_session_manager *manager, ml_error *error);
/** Begins to accept. After a stop, only the internal port is left. */
void ml_sockets_start(ml_sockets *sockets);
/** Stops accepting, tells every client, and runs the loop while they take what they were sent. */
void ml_sockets_stop(ml_sockets *sockets);
/** If it was started, stop it first. */
void ml_sockets_close(ml_sockets *sockets);

/** Closes what must give way because of other shards' connections. Call it often. */
void ml_sockets_keep_limits(ml_sockets *sockets);
/** Writes what sessions have sent, with one write to each client. */
void ml_sockets_flush(ml_sockets *sockets);
#endif
