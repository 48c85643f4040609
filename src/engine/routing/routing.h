/* Routing for a live world: its spaces, kept in step with its blockers and terrain. */
#ifndef ML_ENGINE_ROUTING_ROUTING_H
#define ML_ENGINE_ROUTING_ROUTING_H
#include "engine/routing/space.h"

/** Never 0, even for the main map. */
static inline uint64_t ml_space_key(ml_id instance) { return instance + 1; }

/** All zeros is ready for ml_routing_start. */
typedef struct {
    const ml_world *world;
    ml_route_setup *setup;
    /* ml_space_key -> its ml_space: the main one, and each instance with obstacles of its own. */
    ml_idmap spaces;
    ml_space *main;

    ml_idmap footprints; /* id -> where the entity blocked at the last sync */
    ml_idmap inside;     /* id -> the instance that that was in */
    ml_idmap passes;     /* team id -> a copy of its `$passes` */
    ml_idmap allowed;    /* ml_allowed_key of each side that an owner lets through */
    uint64_t hash;       /* of `allowed` */

    ml_mesh_searcher *cut_searcher; /* for finding cuts; NULL until one is needed */

    /* Sets of ml_space_key, which their users empty. */
    ml_idmap changed;  /* searches under way there must begin again */
    ml_idmap outdated; /* a newer generation would pay */
} ml_routing;

static inline uint64_t ml_allowed_key(ml_id mover, ml_id owner) {
    return ml_hash_pair(mover, owner) | 1;
}

/** Declares `space`, and runs the statement that follows for each one in `spaces`. */
#define ML_EACH_SPACE(routing, space)                                                              \
    for (size_t slot_ = 0; slot_ < (routing)->spaces.capacity; slot_++)                            \
        for (ml_space *space = ml_routing_slot(routing, slot_); space; space = NULL)

static inline ml_space *ml_routing_slot(const ml_routing *routing, size_t slot) {
    uint64_t key = routing->spaces.slots[slot].key;
    return key ? ml_idmap_pointer(&routing->spaces, key) : NULL;
}

/* spaces.c */
/** Takes over the reference to `setup`. Follow with ml_routing_sync_all. */
void ml_routing_start(ml_routing *routing, const ml_world *world, ml_route_setup *setup);
/** It is all zeros again afterwards. */
void ml_routing_free(ml_routing *routing);
/** The space of an instance whose `$map` is `map`, whether or not it has been committed. NULL if
 *  there is no such map. */
const ml_space *ml_routing_space_on(const ml_routing *routing, ml_id instance, ml_value map);
/** That of the main map, or of one of the world's instances; or NULL. */
const ml_space *ml_routing_space(const ml_routing *routing, ml_id instance);
/** The same, but never a shared one. One that is new has no routers yet. */
ml_space *ml_routing_own_space(ml_routing *routing, ml_id instance);
void ml_routing_drop_space(ml_routing *routing, ml_id instance);
/** Tells routers whom one side's blockers let through, or that they no longer do. */
void ml_routing_tell_passes(const ml_routing *routing, ml_routers *routers, ml_id owner,
                            bool allowed);
/** The same for all that matter to a space, whose new routers these are, and commits them. */
void ml_routing_tell_all_passes(const ml_routing *routing, const ml_space *space,
                                ml_routers *routers);
/** Notes in `outdated` whether the space, whose terrain or routers have changed, is so. */
void ml_routing_review(ml_routing *routing, const ml_space *space);
/** Needed between a sync and the next search. Only its first call after a sync writes. */
static inline void ml_routing_commit(ml_routing *routing) {
    ml_routers_commit(routing->main->routers); /* a sync commits those of instances */
}
/** Whether a stored list of refs has the team. */
bool ml_lists_team(ml_value teams, ml_id team);
/** Whether a blocker keeps the side off the tile. */
bool ml_routing_bars(const ml_routing *routing, const ml_space *space, ml_tile tile, ml_id side);

enum { ML_EDIT_BLOCK_SHIFT = 2 };

/** How a map differs from the one that it replaces. */
typedef struct {
    const ml_route_map *before; /* NULL if the map is new */
    ml_error misfit;            /* why what was on that one cannot stay; or empty */
    bool edited, objects_edited, loses_terrains;
    /* By block of tiles, row by row: whether a tile in it or beside it may have closed. */
    bool *closing;
    int32_t across, down;
    ml_buffer renumbered; /* an encoded list of the old and new number of each object that moved */
} ml_map_edit;

/** Whether the box between two tiles has a block that is `closing`. */
static inline bool ml_edit_meets(const ml_map_edit *edit, ml_tile a, ml_tile b) {
    if (!edit || !edit->closing) return false;
    int32_t left = ML_MAX(ML_MIN(a.x, b.x), 0) >> ML_EDIT_BLOCK_SHIFT,
            right = ML_MIN(ML_MAX(a.x, b.x) >> ML_EDIT_BLOCK_SHIFT, edit->across - 1),
            bottom = ML_MIN(ML_MAX(a.y, b.y) >> ML_EDIT_BLOCK_SHIFT, edit->down - 1);
    for (int32_t y = ML_MAX(ML_MIN(a.y, b.y), 0) >> ML_EDIT_BLOCK_SHIFT; y <= bottom; y++)
        for (int32_t x = left; x <= right; x++)
            if (edit->closing[y * edit->across + x]) return true;
    return false;
}

/** A march whose route has been cut, and when it would step onto what cuts it. */
typedef struct {
    ml_id id;
    ml_time time;
} ml_cut;

typedef ML_VEC(ml_cut) ml_cuts;

/* sync.c */
/** Takes in all of the world's entities. */
void ml_routing_sync_all(ml_routing *routing);
/** Takes in those that are dirty, and unless NULL the `edits` of the maps just swapped in, by map.
 *  Lists the marches that this cuts, most urgent first, unless `cuts` is NULL. */
void ml_routing_sync(ml_routing *routing, const ml_map_edit *edits, ml_cuts *cuts);

/** What a sync has closed. */
typedef struct {
    ml_idmap sites; /* keys of those with a new blocker, or terrain that may block; not discs */
    ml_idmap cells; /* keys of their ml_closure_cell, which are exact where `blocks` is not */
    ml_block_filter blocks;   /* their blocks */
    ml_idmap spaces;          /* their ml_space_key */
    bool by_terrain;          /* some are closed by terrain */
    ml_idmap sides;           /* those that lost a passage */
    const ml_map_edit *edits; /* or NULL */
} ml_closures;

static inline ml_tile ml_closure_cell(ml_tile tile) { return (ml_tile){tile.x >> 4, tile.y >> 4}; }

/* cuts.c */
void ml_find_cuts(ml_routing *routing, const ml_closures *closures, ml_cuts *cuts);
#endif
