/* Which passes between zones are shut by blockers, and to whom. Bounds that took a closed gate for
 * open would lead a search to it, and leave it to flood the zone for another way. */
#ifndef ML_PATH_SEALS_H
#define ML_PATH_SEALS_H
#include "path/blockers.h"
#include "path/zones.h"

enum { ML_MAX_KEYS = 8 };

/** What lies behind one door. */
typedef struct {
    ml_point centre;
    int16_t radius; /* no tile further than this was looked at */
    bool sealed;    /* it is a small pocket, with no way on but through the keys' blockers */
    bool stale;
    int key_count;
    ml_team keys[ML_MAX_KEYS];
} ml_seal;

typedef struct {
    const ml_zones *zones;
    ML_VEC(ml_seal) doors;
    ML_VEC(uint16_t) sealed; /* the doors that are */
} ml_seals;

void ml_seals_init(ml_seals *seals, const ml_zones *zones, const ml_board *board);
void ml_seals_free(ml_seals *seals);
void ml_seals_note_change(ml_seals *seals, const ml_board *board, ml_point point);
void ml_seals_update(ml_seals *seals, const ml_board *board, const ml_blockers *blockers);
/** Whether a route between the points can do no more at this sealed door than go in and come out
 *  again. If the doors on both sides are compact, no cheapest route does even that. */
bool ml_seal_bars(const ml_seal *seal, const ml_mover *mover, ml_point from, ml_point to);
#endif
