/* The spatial index of a scene: a uniform grid of blocks. An object has a proxy in the block where
 * it stands, or in each that its plan crosses. So the index changes only when a plan does, and a
 * camera that does not move has only to read the ends of its blocks' lists. */
#ifndef ML_VIEW_BLOCKS_H
#define ML_VIEW_BLOCKS_H
#include "view/object.h"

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

static inline uint32_t ml_lattice_number(const ml_lattice *lattice, int32_t x, int32_t y) {
    return (uint32_t)(y * lattice->columns + x);
}

static inline ml_vec2 ml_lattice_corner(const ml_lattice *lattice, int32_t x, int32_t y) {
    return (ml_vec2){lattice->origin.x + (float)x * lattice->size,
                     lattice->origin.y + (float)y * lattice->size};
}

enum { ML_BOX_UNITS = 255, ML_BOX_UNBOUNDED = UINT8_MAX };

/** A box by its middle, in ML_BOX_UNITS to a block's side, and rounded outwards. One that reaches
 *  out of a block on the border has ML_BOX_UNBOUNDED for its `half_width`. */
typedef struct {
    uint8_t x, y, half_width, half_height;
} ml_block_box;

typedef struct {
    uint32_t slot, version;
    ml_coarse_time until; /* when the object has left the box for good */
    ml_block_box box;
} ml_proxy;

/** Its proxies are in order of version. Nothing is removed from it: a proxy expires, or goes stale
 *  when its object is listed anew, and those are dropped when the list is full. */
typedef struct {
    ml_proxy *proxies;
    uint32_t count, capacity;
} ml_block;

typedef struct {
    ml_lattice lattice;
    ml_block *blocks;   /* NULL until something is added, as is the next */
    uint32_t *versions; /* of each block's newest proxy */
    uint32_t swept;     /* the block that was last swept */
    int64_t sweep_credit;
} ml_blocks;

void ml_blocks_init(ml_blocks *index, ml_box bounds);
void ml_blocks_free(ml_blocks *index);

/* In all that follow, `current` has by slot the version of the proxies that are not stale. */

/** Lists an object, without the part of its plan that is over by `now`.
 */
void ml_blocks_add(ml_blocks *index, const uint32_t *current, uint32_t slot,
                   const ml_object *object, ml_time now);
/** Call it for each object whose proxies go stale. It compacts a little of the index, so that
 *  blocks which get no new proxies are emptied too. */
void ml_blocks_sweep(ml_blocks *index, const uint32_t *current, ml_time now);
/** Gives version 1 to every proxy that is not stale, and drops the rest. */
void ml_blocks_renumber(ml_blocks *index, const uint32_t *current, ml_time now);

/** Calls `visit` once for each object that is listed. */
void ml_blocks_visit(const ml_blocks *index, const uint32_t *current,
                     void (*visit)(void *context, uint32_t slot), void *context);

/** A proxy that a search found. It may be stale. */
typedef struct {
    uint32_t slot, version;
    int32_t inside; /* the coarse time left to it if its box is wholly in the view; otherwise 0 */
} ml_proxy_hit;

typedef ML_VEC(ml_proxy_hit) ml_proxy_hits;

typedef struct {
    const ml_quad *area, *view; /* the first holds the second, and has the same normals */
    uint32_t since;             /* a version */
    ml_time now;
} ml_block_query;

/** Lists the proxies newer than `since` that have not expired, and whose boxes may
 *  meet the area. */
void ml_blocks_search(const ml_blocks *index, const ml_block_query *query, ml_proxy_hits *hits);
#endif
