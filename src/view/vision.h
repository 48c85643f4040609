/* Fog of war: which places each side can see. A side is a team, or a player who has none. */
#ifndef ML_VIEW_VISION_H
#define ML_VIEW_VISION_H
#include "view/scene.h"
#include "view/space.h"
#include "view/wire.h"

/** The blocks in which an object is listed as a source of vision. With no side, it is in none. */
typedef struct {
    ml_id side;
    ml_cell_range cells;
    uint32_t listing; /* goes up whenever those change */
} ml_vision_coverage;

/** An entry in a block's list. It is stale once its object's `listing` has moved on. */
typedef struct {
    uint32_t slot, listing;
    float radius;
} ml_vision_source;

typedef struct {
    ml_vec2 at;
    float radius;
} ml_circle;

/** One side's sources that reach one block. */
typedef struct {
    ML_VEC(ml_vision_source) sources;
    size_t stale;
} ml_vision_list;

typedef struct {
    ML_VEC(ml_vision_list) lists; /* of every space */
    ML_VEC(uint32_t) free_lists;
    ML_VEC(ml_vision_coverage) coverage; /* by slot; empty without fog */
} ml_vision;

/** Call it when an object's position or side has changed, or it was removed. Before it changes
 *  its space, call it with the object off the map. */
void ml_vision_update(ml_scene *scene, uint32_t slot);
/** Lists every object anew, under the present policy. */
void ml_vision_rebuild(ml_scene *scene);
void ml_vision_free(ml_vision *vision);

/** As of the last `ml_scene_advance`. */
bool ml_vision_sees(ml_view_scratch *scratch, const ml_scene_space *space, ml_id side, ml_vec2 at);
/** The plan from where it is at that time, for as long as the side sees it. Valid until the next
 * call. */
ml_wire_plan ml_vision_clip(ml_view_scratch *scratch, const ml_scene_space *space, ml_id side,
                            const ml_plan *plan, ml_time from);
#endif
