/* Logs out the players of gateways that cannot do so themselves: that of an earlier run or primary,
 * a lost edge's, and the server's own as it stops. The world's index of players by gateway says
 * what is left to do, so a logout that is turned away is simply submitted again. */
#ifndef ML_HOST_PRESENCE_H
#define ML_HOST_PRESENCE_H
#include "host/server_state.h"

/** Submits a batch of logouts for the coming tick. */
void ml_presence_log_out_lost(ml_server *server);
/** The same, for the players of its own gateway. False if none is online. */
bool ml_presence_log_out_own(ml_server *server);
#endif
