/* Who may write. The lease only turns a second server away. Safety comes from its epoch, which
 * every transaction checks, so it rests on no clock. */
#ifndef ML_STORE_MONGODB_LEASE_H
#define ML_STORE_MONGODB_LEASE_H
#include "store/mongodb/link.h"

typedef struct ml_lease ml_lease;

/** Fails as soon as the holder is seen to be alive, and waits out one that is silent. A thread
 *  renews it. `folder_lock` is as for ml_mongodb_claim. */
ml_lease *ml_lease_take(const char *url, int folder_lock, ml_error *error);
/** Takes NULL. */
void ml_lease_release(ml_lease *lease);

/** Makes `link` the only one whose transactions pass the head `fence`. */
bool ml_lease_fence(const ml_lease *lease, ml_link *link, const char *fence, ml_error *error);
#endif
