/* Which passes between rooms are closed by blockers, and to whom. A heuristic that took a closed
 * gate for open would lead a search to it, and leave it to flood the room for another exit. */
#ifndef ML_PATH_CLOSED_PASSES_H
#define ML_PATH_CLOSED_PASSES_H
#include "base/memory.h"
#include "path/blockers.h"
#include "path/rooms.h"

enum { ML_MAX_DOOR_OWNERS = 8 };

/** The result of a flood fill from one door into its room. */
typedef struct {
    ml_coord centre;
    int16_t radius; /* no tile further than this was looked at */
    bool closed;    /* the fill met only walls, and the blockers of `owners` */
    bool stale;
    int owner_count;
    ml_team owners[ML_MAX_DOOR_OWNERS];
} ml_door_state;

typedef struct {
    const ml_rooms *rooms;
    ML_VEC(ml_door_state) doors;
    ML_VEC(uint16_t) closed; /* the numbers of the closed doors */
    bool all_stale;
} ml_closed_passes;

/** Makes the shared table: the state of each door with no blockers. */
ml_section ml_closed_passes_build(const ml_rooms *rooms, const ml_graph *graph);
void ml_closed_passes_init(ml_closed_passes *passes, const ml_rooms *rooms, ml_section shared);
void ml_closed_passes_free(ml_closed_passes *passes);
/** Notes that a point's blocker has changed. */
void ml_closed_passes_note(ml_closed_passes *passes, const ml_graph *graph, ml_coord point);
/** Notes that a point's terrain has opened or closed. */
void ml_closed_passes_note_terrain(ml_closed_passes *passes, const ml_graph *graph, ml_coord point);
void ml_closed_passes_update(ml_closed_passes *passes, const ml_graph *graph,
                             const ml_blockers *blockers);
/** Whether this closed door is a dead end for a route between the points, which could only go in
 *  and come out again. If the doors on both sides are compact, no cheapest route does even that. */
bool ml_door_is_dead_end(const ml_door_state *state, const ml_agent *agent, ml_coord from,
                         ml_coord to);
#endif
