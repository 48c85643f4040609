/* Tells the world of players' sessions that have ended, each by the input "logout". A shard keeps
 * a logout until it has run, so none is lost to a full inbox, a pause or a change of primary. Only
 * a few hundred await a reply at a time, so a crowd that leaves does not shut commands out. */
#ifndef ML_NET_LOGOUTS_H
#define ML_NET_LOGOUTS_H
#include "net/session.h"

enum { ML_LOGOUT_RETRY_MS = 100 };

/** Submits those that wait, as far as it may. True if it must be called again after
 *  ML_LOGOUT_RETRY_MS, even if nothing else happens. */
bool ml_logouts_submit(ml_session_manager *self);
void ml_logouts_take_reply(ml_session_manager *self, const ml_awaited *awaited, ml_slice reply);
/** Drops them all, for a gateway that has taken a new id. */
void ml_logouts_clear(ml_session_manager *self);
#endif
