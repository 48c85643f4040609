/* The inside of a view scratch, for src/view alone: all that viewers write, besides themselves. */
#ifndef ML_VIEW_SCRATCH_H
#define ML_VIEW_SCRATCH_H
#include "view/patch_cache.h"
#include "view/scene_state.h"
#include "view/summary.h"

typedef struct {
    uint64_t key;
    uint32_t next, offset, size, first_point;
    uint8_t detail;
    bool has_plan;
} ml_cached_record;

/** What a client holds of one space's terrain. All zeros is nothing. */
typedef struct {
    uint64_t logged;    /* its place in the log */
    uint64_t described; /* the revision of its terrains and objects */
    uint32_t next_set;  /* the tile from which it lacks an instance's own */
    bool fetched;
} ml_terrain_held;

typedef struct {
    ml_terrain_held after;
    size_t offset, size; /* of the message, in `cache_bytes` */
} ml_cached_terrain;

struct ml_view_scratch {
    const ml_scene *scene;
    uint32_t step, policy_epoch, closings; /* the scene's, when it was last refreshed */
    ml_summaries summaries;
    ml_patch_cache patches;

    /* Caches, for one step. */
    ML_VEC(ml_cached_record) cache;
    ml_idmap cached; /* a slot, to its first record in that, from 1 */
    ML_VEC(ml_cached_terrain) terrain_cache;
    ml_idmap terrain_numbers; /* a hash of what is held before, to an index in that, plus 1 */
    ml_buffer cache_bytes;
    ML_VEC(ml_circle) circles; /* what long lists of vision sources see */
    ml_idmap circle_ranges;    /* a list's number, to its first circle << 32 | the end */

    /* For one viewer at a time. */
    ml_numbers marks;    /* by slot: its index, if the viewer's list agrees; otherwise anything */
    ml_buffer crossings; /* by index: `nearby` and `crosses`, from before a pan */
    ml_proxy_hits hits;
    ml_numbers touched, scores;
    ML_VEC(uint64_t) entering;
    ML_VEC(ml_waypoint) clipped;
    ml_buffer message;
};

/** Catches up with changes to the scene. Call it before using marks or caches. */
void ml_view_scratch_refresh(ml_view_scratch *scratch);
#endif
