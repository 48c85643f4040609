/* A scene's maps, and the terrain that rules have set on them. For src/view alone.
 *
 * A revision is the sequence of a change set, so every gateway of a world agrees on it. Nothing is
 * queued for a client: each space logs which tiles changed, and a viewer keeps its place in that.
 */
#ifndef ML_VIEW_TERRAIN_H
#define ML_VIEW_TERRAIN_H
#include "view/scene.h"
#include "view/space.h"
#include "world/changes.h"
#include "world/maps.h"

/** When a map last changed, as it was drawn. */
typedef struct {
    uint64_t drawn;     /* in any way */
    uint64_t described; /* in more than its tiles */
    uint64_t earlier;   /* `described` before that, from which `edit` leads */
    ml_buffer edit;     /* see ml_map_describe_edit; empty if it cannot be sent */
} ml_map_revisions;

/** A `$terrain`, which the scene's world does not hold. */
typedef struct {
    ml_id id, instance;
    uint64_t name; /* its ml_name_key */
    ml_tile tile;
    bool in_force; /* it is in its space's `set` */
} ml_terrain_record;

typedef struct {
    ml_maps maps;
    uint64_t key;                /* ml_maps_key of them */
    ml_map_revisions *revisions; /* of each */
    uint8_t *tiles;              /* the main map's, as they are now; NULL while as drawn */
    uint64_t revision;           /* in which the main map last changed in any way */
    uint32_t version;            /* the scene's, in which any map did */

    ML_VEC(ml_terrain_record) records;
    ml_idmap by_id;               /* to an index in `records`, plus 1 */
    ML_VEC(ml_id) written;        /* by this change set */
    ML_VEC(ml_id) changed_spaces; /* likewise, by instance */
} ml_scene_terrain;

/** Takes a change that is to none of the scene's objects, and ignores all but a `$terrain`'s. */
void ml_terrain_apply(ml_scene *scene, const ml_change *change);
/** Takes the maps of a bundle that came in the change set of this sequence, if it has any. */
bool ml_terrain_read_maps(ml_scene *scene, ml_slice bundle, uint64_t sequence, ml_error *error);
/** Call it at the end of each change set, once new instances know their maps. */
void ml_terrain_close(ml_scene *scene, uint64_t sequence);
void ml_terrain_free(ml_scene_terrain *terrain);

/** The rest need a space that has a map. This gives a tile's index in the map's terrains. */
uint8_t ml_terrain_at(const ml_scene *scene, const ml_scene_space *space, uint32_t tile);
/** The most changes that are worth sending in place of the map. The log has at least so many. */
size_t ml_terrain_most_changes(const ml_scene *scene, const ml_scene_space *space);
#endif
