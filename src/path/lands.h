/* What is connected to what across the map, so that a hopeless search is never begun.
 *
 * A land is a set of patches that anyone can walk between. Links join lands for the movers that
 * their owners let through, and a query joins up only its own mover's. */
#ifndef ML_PATH_LANDS_H
#define ML_PATH_LANDS_H
#include "path/patches.h"

typedef struct {
    const ml_cells *cells;
    ml_field *labels;      /* by cell */
    ml_patches *patches;   /* by cell */
    uint32_t *first_patch; /* by cell: where its patches start in `land_of` */
    ML_VEC(uint32_t) land_of;
    uint32_t count;

    ml_links links;           /* between lands, in buckets by a hash of their first owner */
    ML_VEC(uint32_t) buckets; /* where each starts, and where the last ends */
    ml_links unsorted;
} ml_lands;

void ml_lands_init(ml_lands *lands, const ml_cells *cells);
void ml_lands_free(ml_lands *lands);
/** Takes in the cells that have changed. */
void ml_lands_update(ml_lands *lands);
/** Starts loading what ml_realm_connects will read about a point on the map. */
void ml_lands_prefetch(const ml_lands *lands, ml_point point);

/** One mover's view of the lands. */
typedef struct {
    const ml_lands *lands;
    const ml_mover *mover;
    bool joined;
    ml_idmap parents;  /* disjoint sets of lands and cleared tiles; a root is absent */
    ml_points cleared; /* the blockers that only a clearing lets it through */
} ml_realm;

void ml_realm_reset(ml_realm *realm, const ml_lands *lands, const ml_mover *mover);
void ml_realm_free(ml_realm *realm);
/** Whether a route exists between two tiles that the mover may stand on. */
bool ml_realm_connects(ml_realm *realm, ml_point from, ml_point to);
/** Of the tiles reachable from `from`, one that is fewest steps from `to`. Adds to `work`. */
ml_point ml_realm_nearest(ml_realm *realm, ml_point from, ml_point to, int64_t *work);
#endif
