/* New routers for a live world, built off the tick thread: for all of its spaces when the maps or
 * their settings change, or for some when their terrain gets a new generation. */
#ifndef ML_ENGINE_ROUTING_REBUILD_H
#define ML_ENGINE_ROUTING_REBUILD_H
#include "engine/routing/routing.h"

typedef struct {
    ml_id instance;
    const ml_route_map *source;
    ml_obstacles known; /* to its routers */
    ml_routers *routers;
} ml_rebuilt_space;

/** ml_rebuild_swap exchanges what this holds for what is in use, so a second swap undoes it. */
typedef struct {
    ml_route_setup *setup;
    ml_route_setup *before; /* the one in use when it began */
    ML_VEC(ml_rebuilt_space) spaces;
    ml_map_edit *edits; /* by map of the new setup; NULL if the maps are the same */
    size_t edit_count;
} ml_rebuild;

/* rebuild.c. The tick thread calls all but ml_rebuild_run and ml_rebuild_free, in this order. */
ml_rebuild *ml_rebuild_new(const ml_routing *routing);
/** Takes a copy of the space's obstacles, as they are now. */
ml_rebuilt_space *ml_rebuild_add(ml_rebuild *rebuild, const ml_space *space);
/** The slow part. It takes over a reference to `setup`, which may be the one in use. */
bool ml_rebuild_run(ml_rebuild *rebuild, ml_route_setup *setup, ml_error *error);
/** Fails if the world no longer fits the new maps. It changes nothing that is in use. */
bool ml_rebuild_check(const ml_rebuild *rebuild, const ml_routing *routing, ml_error *error);
/** Brings one space's new routers up to date with it. */
void ml_rebuilt_catch_up(ml_rebuilt_space *rebuilt, const ml_routing *routing,
                         const ml_space *space);
/** The same for every space, those that are newer than the rebuild included. */
void ml_rebuild_catch_up(ml_rebuild *rebuild, const ml_routing *routing);
void ml_rebuild_swap(ml_rebuild *rebuild, ml_routing *routing);
void ml_rebuild_free(ml_rebuild *rebuild);

/* edits.c */
/** `before` may be NULL. Any thread may call it. */
void ml_map_edit_init(ml_map_edit *edit, const ml_route_map *before, const ml_route_map *now);
void ml_map_edit_free(ml_map_edit *edit);
/** Appends a list of the entities that the edits just swapped in leave on ground that blocks them.
 */
void ml_list_stranded(const ml_routing *routing, const ml_map_edit *edits, ml_buffer *out);
#endif
