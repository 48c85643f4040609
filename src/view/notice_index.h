/* Finds the viewers that a notice may be for, without asking every one. Add a viewer again when its
 * camera has moved, and reset the index once it is no longer current. All zeros is empty. */
#ifndef ML_VIEW_NOTICE_INDEX_H
#define ML_VIEW_NOTICE_INDEX_H
#include "base/idmap.h"
#include "view/blocks.h"
#include "view/viewer.h"

/** A node in a chain of viewers. Nodes count from 1, and 0 ends a chain. */
typedef struct {
    uint32_t viewer, next;
} ml_notice_node;

typedef struct {
    const ml_scene *scene;
    uint32_t epoch; /* the scene's `notice_epoch` at the reset */
    ML_VEC(ml_notice_node) nodes;
    ml_idmap by_id; /* a player, a team, something followed or a camera's instance, to its chain */
    ml_lattice lattice;
    ML_VEC(uint32_t) by_cell; /* the chain of cameras over each */
    uint32_t wide;            /* the chain of cameras over too many cells to list */
    ML_VEC(uint32_t) marks;   /* by viewer: the search that last found it */
    uint32_t search;
    ML_VEC(uint32_t) found;
} ml_notice_index;

void ml_notice_index_reset(ml_notice_index *index, const ml_scene *scene);
/** False before the first reset, and once a player's team or follow list has changed since. */
bool ml_notice_index_current(const ml_notice_index *index);
/** `number` is the caller's own for the viewer, which is not kept. Numbers should be small. */
void ml_notice_index_add(ml_notice_index *index, ml_viewer *viewer, uint32_t number);
/** Lists in `found`, once each, at least every viewer for which `ml_viewer_hears` is true. */
void ml_notice_index_find(ml_notice_index *index, ml_id id);
void ml_notice_index_free(ml_notice_index *index);
#endif
