/* Finds the proxies that meet a quad. */
#include "view/blocks.h"

enum { BATCH = 32 }; /* blocks that are fetched from memory at once */

/* A pair of lanes for each side of a quad. A box's distance from them is in units of a proxy's box
 * times NORMAL, of which a block's diagonal must fit in a lane. */
typedef int32_t int4 __attribute__((vector_size(16)));
typedef uint32_t uint4 __attribute__((vector_size(16)));

static const uint64_t EVEN_LANES = 0x0000ffff0000ffff;

enum { NORMAL = 64, FAR = 30000 };
enum {
    ROUNDING = 2 * ML_BOX_UNITS + NORMAL
}; /* the most by which whole numbers put a distance out */

static inline uint4 to_whole(ml_float4 lanes) {
    ml_float4 least = {-FAR, -FAR, -FAR, -FAR};
    return (uint4) __builtin_convertvector(-ml_float4_max(-ml_float4_max(lanes, least), least),
                                           int4);
}

static inline ml_short8 pair(ml_float4 even, ml_float4 odd) {
    return (ml_short8)((to_whole(even) & 0xffff) | to_whole(odd) << 16);
}

typedef struct {
    const ml_block_query *query;
    float scale; /* from the map's units to a lane's */
    ml_float4 view_limit;
    ml_short8 nx, ny; /* each normal, paired with its absolute value */
    ml_proxy_hits *hits;
} searcher;

typedef struct {
    int16_t x, y;
} cell;

/* The area's, paired with the view's. */
static ml_short8 limits_in_block(const searcher *self, ml_vec2 low) {
    const ml_quad *area = self->query->area;
    ml_float4 offset = area->nx * low.x + area->ny * low.y;
    return pair((area->limit - offset) * self->scale + (float)ROUNDING,
                (self->view_limit - offset) * self->scale - (float)ROUNDING);
}

/* How far along each normal a box begins, paired with where it ends. */
static inline ml_short8 project(ml_block_box box, ml_short8 nx, ml_short8 ny) {
    uint32_t packed;
    memcpy(&packed, &box, sizeof packed);
    ml_ushort8 bytes = (ml_ushort8)(uint4){packed, packed, packed, packed};
    /* Its middle, paired with its extent. */
    ml_short8 both = nx * (ml_short8)(bytes & 0xff) + ny * (ml_short8)(bytes >> 8);
    return both + (ml_short8)((uint4)both << 16) - (ml_short8)((uint4)both >> 16);
}

/* Appends a hit for every new proxy, with `inside` negative if it missed. So the place of the next
 * need not wait for this one's test. */
static void search_block(const searcher *self, const ml_block *block, ml_vec2 corner) {
    const ml_block_query *query = self->query;
    ml_short8 limits = limits_in_block(self, corner);
    ml_short8 nx = self->nx, ny = self->ny;
    uint32_t since = query->since;
    ml_coarse_time now = ml_coarse(query->now);
    const ml_proxy *first = block->proxies, *proxy = first + block->count;
    ML_RESERVE(*self->hits, self->hits->count + block->count);
    ml_proxy_hit *hit = self->hits->items + self->hits->count;
    while (proxy != first && (--proxy)->version > since) {
        ml_long2 lanes = (ml_long2)(project(proxy->box, nx, ny) > limits);
        uint64_t beyond = lanes[0] | lanes[1];
        if (proxy->box.half_width == ML_BOX_UNBOUNDED) beyond = ~EVEN_LANES;
        int32_t left = ml_coarse_left(proxy->until, now);
        int32_t missed = -(int32_t)((beyond & EVEN_LANES) != 0) | left >> 31;
        *hit++ = (ml_proxy_hit){proxy->slot, proxy->version, (left & -(int32_t)!beyond) | missed};
    }
    self->hits->count = (size_t)(hit - self->hits->items);
}

static searcher new_searcher(const ml_blocks *index, const ml_block_query *query,
                             ml_proxy_hits *hits) {
    const ml_quad *view = query->view;
    ml_float4 nx = view->nx * (float)NORMAL, ny = view->ny * (float)NORMAL;
    /* A view that is a point has no sides to keep a box out. */
    ml_float4 limit = view->box.x0 < view->box.x1 ? view->limit : (ml_float4){-1e18f};
    return (searcher){query,
                      NORMAL * ML_BOX_UNITS / index->lattice.size,
                      limit,
                      pair(nx, ml_float4_max(nx, -nx)),
                      pair(ny, ml_float4_max(ny, -ny)),
                      hits};
}

static const ml_block *block_at(const ml_blocks *index, cell at) {
    return &index->blocks[ml_lattice_number(&index->lattice, at.x, at.y)];
}

static void search_batch(const searcher *self, const ml_blocks *index, const cell *batch,
                         uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const ml_block *block = block_at(index, batch[i]);
        uint32_t newest = ML_MIN(block->count, self->query->since ? 5 : 24);
        if (newest)
            ml_prefetch(&block->proxies[block->count - newest], (newest + 3) * sizeof(ml_proxy));
    }
    for (uint32_t i = 0; i < count; i++) {
        const ml_block *block = block_at(index, batch[i]);
        if (block->count)
            search_block(self, block, ml_lattice_corner(&index->lattice, batch[i].x, batch[i].y));
    }
}

static void drop_misses(ml_proxy_hits *hits) {
    ml_proxy_hit *items = hits->items;
    size_t kept = 0;
    for (size_t i = 0, count = hits->count; i < count; i++) {
        ml_proxy_hit hit = items[kept] = items[i];
        kept += hit.inside >= 0;
    }
    hits->count = kept;
}

void ml_blocks_search(const ml_blocks *index, const ml_block_query *query, ml_proxy_hits *hits) {
    hits->count = 0;
    if (!index->blocks) return;
    ml_cell_range range = ml_lattice_cover(&index->lattice, query->area->box);
    searcher self = new_searcher(index, query, hits);
    cell batch[BATCH];
    uint32_t count = 0;
    for (int16_t y = range.y0; y <= range.y1; y++)
        for (int16_t x = range.x0; x <= range.x1; x++) {
            batch[count] = (cell){x, y};
            count += index->versions[ml_lattice_number(&index->lattice, x, y)] > query->since;
            if (count < BATCH) continue;
            search_batch(&self, index, batch, count);
            count = 0;
        }
    search_batch(&self, index, batch, count);
    drop_misses(hits);
}
