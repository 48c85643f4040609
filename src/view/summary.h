/* Counts by block, for the farthest layer. Every client gets the same ones, so they hold only what
 * any stranger on that map may see. They are worked out when someone is looking, once in an
 * interval. */
#ifndef ML_VIEW_SUMMARY_H
#define ML_VIEW_SUMMARY_H
#include "view/message.h"
#include "view/scene.h"
#include "view/space.h"

typedef struct {
    ml_buffer encoded;
    uint32_t round; /* in which it last changed */
    bool empty;
} ml_summary_block;

typedef struct {
    ml_id instance;
    ml_lattice lattice;
    ml_summary_block *blocks;
    uint32_t round; /* how many times it has been counted */
    int64_t due_ms;
} ml_summary;

/** Of the maps that have been looked at. All zeros is none. */
typedef struct {
    ML_VEC(ml_summary) all;
    ml_idmap numbers; /* an instance, plus 1 -> an index into `all`, plus 1 */
} ml_summaries;

/** What one client holds. All zeros is nothing. */
typedef struct {
    ml_cell_range cells;
    uint32_t round;
} ml_summary_held;

/** Sends what the client lacks of the blocks in `box`, if anything. */
void ml_summary_send(ml_view_scratch *scratch, const ml_scene_space *space, ml_box box,
                     ml_summary_held *held, ml_sink sink);
/** Keeps the main map's, and those of the instances that are keys of `open`. */
void ml_summaries_drop_closed(ml_summaries *summaries, const ml_idmap *open);
void ml_summaries_free(ml_summaries *summaries);
#endif
