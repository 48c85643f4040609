/* What one client is sent of a scene. Requests are the protocol's messages, in the canonical codec,
 * and what goes to the sink is in the binary form. */
#ifndef ML_VIEW_VIEWER_H
#define ML_VIEW_VIEWER_H
#include "view/message.h"
#include "view/scene.h"

typedef struct ml_viewer ml_viewer;

enum { ML_MAX_PULL_ITEMS = 256 };

/** Views the scratch's scene. Viewers that share a scratch must share a thread. Player 0 is a
 *  spectator. The client is taken to have the main map of ml_scene_revision. */
ml_viewer *ml_viewer_new(ml_view_scratch *scratch, ml_id player, ml_sink sink);
void ml_viewer_free(ml_viewer *viewer);

/** Appends the list of the features that a client may ask for. */
void ml_encode_features(ml_buffer *out);
/** Takes an `enable`, and passes over names that it does not know. Nothing changes on failure. */
bool ml_viewer_enable(ml_viewer *viewer, ml_slice request, ml_error *error);
/** Takes a `view`, which shows from the next update. Nothing changes on failure. */
bool ml_viewer_look(ml_viewer *viewer, ml_slice request, ml_error *error);
/** Answers a `pull`. */
bool ml_viewer_pull(ml_viewer *viewer, ml_slice request, ml_error *error);

/** Sends what is due, or if `urgent` also what could have waited. It may be skipped for any length
 *  of time, and then sends the latest state. */
void ml_viewer_update(ml_viewer *viewer, bool urgent);

/** Until the scene's monotonic clock reads this, an update that is not urgent does nothing. */
int64_t ml_viewer_next_update_ms(const ml_viewer *viewer);

/** Whether a notice to this id is for the viewer: it is the player or its team, or an entity that
 *  the player owns, follows or has on screen, or an instance that it sees into. */
bool ml_viewer_hears(ml_viewer *viewer, ml_id id);
/** Starts to fetch from memory what an update reads first. */
void ml_viewer_prefetch(const ml_viewer *viewer);
/** Viewers with close numbers look at close places, and so read the same memory. */
uint32_t ml_viewer_locality(const ml_viewer *viewer);
/** How many entities the client holds. */
size_t ml_viewer_held(const ml_viewer *viewer);
#endif
