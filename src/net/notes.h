/* Takes the notes of ticks to the sessions that they are for. Shard 0 sorts them by shard, and each
 * shard then delivers its own. A player's shard follows from the player's id, so that two sessions
 * of one player always meet. */
#ifndef ML_NET_NOTES_H
#define ML_NET_NOTES_H
#include "net/session.h"

/** For shard 0, once the scene has the tick. Appends its notes to `by_shard`, a buffer for each
 *  shard. A session that logs in may move with them, so every buffer must be delivered. */
void ml_notes_route(ml_session_manager *first, const ml_tick *tick, ml_buffer *by_shard);
/** Sends each sender its view's changes and then its results. Notices wait for a visit. */
void ml_notes_deliver(ml_session_manager *self, ml_slice routed);
/** Forgets every input that awaits a reply. */
void ml_notes_forget_tickets(ml_shared_sessions *shared);
#endif
