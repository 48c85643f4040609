/* The blockers and passages in force, and what they mean to one mover. */
#ifndef ML_PATH_BLOCKERS_H
#define ML_PATH_BLOCKERS_H
#include <string.h>

#include "base/idmap.h"
#include "marchland/path.h"
#include "path/board.h"

typedef ML_VEC(ml_team) ml_teams;

#define ML_INSERT(vec, at, ...)                                                                    \
    (ML_RESERVE(vec, (vec).count + 1),                                                             \
     memmove(&(vec).items[(at) + 1], &(vec).items[at],                                             \
             ((vec).count++ - (at)) * sizeof *(vec).items),                                        \
     (void)((vec).items[at] = (__VA_ARGS__)))
#define ML_ERASE(vec, at)                                                                          \
    memmove(&(vec).items[at], &(vec).items[(at) + 1], (--(vec).count - (at)) * sizeof *(vec).items)

/** Where a team is, or belongs, in a sorted list. */
size_t ml_teams_place(const ml_team *teams, size_t count, ml_team team);

/** One of 64 bits. Two sets of teams whose bits do not meet have no team in common. */
static inline uint64_t ml_team_bit(ml_team team) { return UINT64_C(1) << (team * ML_GOLDEN >> 58); }

typedef struct {
    uint64_t *bits;          /* by index: whether a blocker stands there */
    ml_idmap owners;         /* index -> team */
    ml_idmap movers;         /* team -> its place in `allies`, where place 0 is team 0's */
    ML_VEC(ml_teams) allies; /* each sorted: the owners that let a mover through */
} ml_blockers;

void ml_blockers_init(ml_blockers *blockers, const ml_board *board);
void ml_blockers_free(ml_blockers *blockers);
void ml_blockers_put(ml_blockers *blockers, int32_t index, ml_team team);
void ml_blockers_remove(ml_blockers *blockers, int32_t index);
/** Returns whether that changed anything. */
bool ml_blockers_allow(ml_blockers *blockers, ml_team mover, ml_team owner, bool allowed);

static inline bool ml_blockers_at(const ml_blockers *blockers, int32_t index) {
    return blockers->bits[index >> 6] >> (index & 63) & 1;
}

/** Only for an index that has a blocker. */
static inline ml_team ml_blockers_owner(const ml_blockers *blockers, int32_t index) {
    const uint64_t *owner = ml_idmap_find(&blockers->owners, (uint64_t)index);
    return owner ? *owner : 0;
}

/** A place around which blockers are ignored, at fewer than `steps` steps. */
typedef struct {
    ml_point centre;
    int32_t steps;
} ml_clearing;

/** Who is travelling. It is valid until the blockers next change. */
typedef struct {
    const ml_board *board;
    const ml_blockers *blockers;
    ml_team team;
    const ml_team *allies;
    size_t ally_count;
    uint64_t welcome_bits; /* the ml_team_bit of each owner that lets it through */
    ml_clearing clearings[2];
} ml_mover;

ml_mover ml_mover_of(const ml_board *board, const ml_blockers *blockers, ml_team team);
bool ml_mover_has_ally(const ml_mover *mover, ml_team owner);

/** Whether this owner's blockers let the mover through. */
static inline bool ml_mover_welcome(const ml_mover *mover, ml_team owner) {
    if (owner == mover->team) return owner != 0;
    return (mover->welcome_bits & ml_team_bit(owner)) && ml_mover_has_ally(mover, owner);
}

static inline bool ml_mover_clears(const ml_mover *mover, ml_point point) {
    const ml_clearing *both = mover->clearings;
    return ml_board_steps(mover->board, point, both[0].centre) < both[0].steps ||
           ml_board_steps(mover->board, point, both[1].centre) < both[1].steps;
}

/** The terrain at a point on or next to the map, or void if the mover may not enter it. */
static inline uint8_t ml_mover_terrain(const ml_mover *mover, ml_point point, int32_t index) {
    uint8_t terrain = mover->board->terrain[index];
    if (!terrain || !ml_blockers_at(mover->blockers, index)) return terrain;
    bool passes = ml_mover_welcome(mover, ml_blockers_owner(mover->blockers, index)) ||
                  ml_mover_clears(mover, point);
    return passes ? terrain : ML_TERRAIN_VOID;
}

static inline bool ml_mover_enters(const ml_mover *mover, ml_point point) {
    return ml_mover_terrain(mover, point, ml_board_index(mover->board, point));
}

/** The terrain that each step from a tile enters, void where the step is not allowed. */
static inline void ml_mover_look(const ml_mover *mover, ml_point point, uint8_t around[8]) {
    static const uint8_t flanks[4][2] = {{1, 2}, {0, 3}, {0, 2}, {1, 3}};
    const ml_board *board = mover->board;
    int32_t index = ml_board_index(board, point);
    for (int i = 0; i < board->step_count; i++) {
        bool cuts =
            i >= board->side_count && !(around[flanks[i & 3][0]] && around[flanks[i & 3][1]]);
        around[i] = cuts ? ML_TERRAIN_VOID
                         : ml_mover_terrain(mover, ml_point_add(point, board->steps[i]),
                                            index + board->offsets[i]);
    }
}
#endif
