/* Holds the sessions of one shard, and visits them in turn to send what has changed in their views.
 * Its owner brings the frames, the notes (notes.h) and the time. Use it from one thread. */
#ifndef ML_NET_SESSION_MANAGER_H
#define ML_NET_SESSION_MANAGER_H
#include "net/session.h"

/** The game's clock runs from the scene's time. NULL if a key file is bad. */
ml_session_manager *ml_session_manager_new(const ml_gateway_options *options,
                                           ml_shared_sessions *shared, uint16_t shard,
                                           const ml_scene *scene, int64_t clock_ms,
                                           ml_error *error);
/** End its sessions first. */
void ml_session_manager_free(ml_session_manager *self);
/** Closes every session, and changes to this scene, with the clock stopped at its time. */
void ml_session_manager_replace_scene(ml_session_manager *self, const ml_scene *scene);
void ml_session_manager_set_clock(ml_session_manager *self, ml_game_clock_reading clock);

/** Makes a visit due for that share of the sessions. At most one round is ever due. */
void ml_session_manager_add_visits(ml_session_manager *self, double share);
/** Makes a few of the visits that are due. Returns whether any are left. */
bool ml_session_manager_visit(ml_session_manager *self);
#endif
