/* The spatial index of a scene: a uniform grid of blocks. An object that stands has a static proxy
 * in its block, and one that moves has a moving proxy in each block that its plan crosses. So the
 * index changes only when a plan does, and a camera that does not move has nothing to search. */
#ifndef ML_VIEW_BLOCKS_H
#define ML_VIEW_BLOCKS_H
#include "view/quad.h"
#include "world/plan.h"

enum { ML_LATTICE_MAX_SIDE = 256 };

/** A uniform grid of square cells over the map. Those on its border reach outwards without end. */
typedef struct {
    ml_vec2 origin;
    float size;
    int32_t columns, rows;
} ml_lattice;

/** Cells, with both ends included. */
typedef struct {
    int16_t x0, y0, x1, y1;
} ml_cell_range;

/** The size grows if there would be too many cells. */
ml_lattice ml_lattice_over(ml_box bounds, float size);
ml_cell_range ml_lattice_cover(const ml_lattice *lattice, ml_box box);
uint32_t ml_lattice_cell(const ml_lattice *lattice, ml_vec2 at);

/** A plan's segments, with both ends included. UINT16_MAX stands for any from there on. */
typedef struct {
    uint16_t first, last;
} ml_segment_range;

typedef struct {
    ml_box box;
    ml_time until; /* when the object has left it for good */
    uint32_t slot, version;
    ml_segment_range segments;
} ml_moving_proxy;

typedef struct {
    ml_vec2 at;
    uint32_t slot, version;
} ml_static_proxy;

/** Each list is in order of version and then slot. What is removed stays for a while as a
 * tombstone, which no search finds: a moving proxy that has expired, or a static one at NaN. So
 * removal moves nothing, however crowded the block. */
typedef struct {
    ML_VEC(ml_moving_proxy) movers;
    ML_VEC(ml_static_proxy) statics;
    uint32_t statics_version;                 /* of the newest */
    uint32_t removed_movers, removed_statics; /* since each list was last compacted */
} ml_block;

/** The blocks in which one object has moving proxies. */
typedef ML_VEC(uint16_t) ml_block_list;

typedef struct {
    ml_lattice lattice;
    ml_block *blocks;   /* NULL until something is added, as is the next */
    uint32_t *versions; /* of each block's newest proxy */
} ml_blocks;

void ml_blocks_init(ml_blocks *index, ml_box bounds);
void ml_blocks_free(ml_blocks *index);

/* Within a version, add objects in order of slot. Remove one by the version that added it. */
void ml_blocks_add_static(ml_blocks *index, ml_static_proxy proxy);
void ml_blocks_remove_static(ml_blocks *index, ml_static_proxy proxy);
/** Leaves out the segments that are over by `now`. */
void ml_blocks_add_plan(ml_blocks *index, ml_block_list *listed, uint32_t slot, uint32_t version,
                        const ml_plan *plan, ml_time now);
/** May also drop from those blocks any other proxies that have expired by `now`. */
void ml_blocks_remove_plan(ml_blocks *index, ml_block_list *listed, uint32_t slot, uint32_t version,
                           ml_time now);

/** Calls `visit` once for each object that is listed. */
void ml_blocks_visit(const ml_blocks *index, void (*visit)(void *context, uint32_t slot),
                     void *context);

/** The most distance that it covers in a millisecond, from `now` on. */
float ml_plan_top_speed(const ml_plan *plan, ml_time now);
/** A time up to which some of the plan ahead is still in the quad, looking only at `segments`.
 *  It is no later than `now` if none is. */
ml_time ml_plan_crosses_until(const ml_plan *plan, ml_segment_range segments, const ml_quad *quad,
                              ml_time now);
#endif
