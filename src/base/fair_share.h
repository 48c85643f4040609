/* Admission to a queue that many senders share. */
#ifndef ML_BASE_FAIR_SHARE_H
#define ML_BASE_FAIR_SHARE_H
#include <stdbool.h>
#include <stddef.h>

/** Whether a sender who holds `own` of the `used` may add no more. Each may hold a quarter of what
 *  is still free, so those who send most are refused first, and a newcomer finds room. */
static inline bool ml_has_fair_share(size_t own, size_t used, size_t capacity) {
    return used + 4 * own >= capacity;
}
#endif
