/* Finds the proxies that meet a quad. */
#include "view/blocks.h"

enum { BATCH = 32 }; /* blocks that are fetched from memory at once */

/* One lane for each side of a quad, and for each of its box's. A box's distance from them is in
 * units of a proxy's box times NORMAL, of which a block's diagonal must fit in a lane. */
typedef int16_t short8 __attribute__((vector_size(16)));
typedef int32_t int4 __attribute__((vector_size(16)));
typedef uint32_t uint4 __attribute__((vector_size(16)));
typedef uint64_t long2 __attribute__((vector_size(16)));

enum { NORMAL = 64, FAR = 30000 };
enum {
    ROUNDING = 2 * ML_BOX_UNITS + NORMAL
}; /* the most by which whole numbers put a distance out */

static bool any(short8 lanes) { return (((long2)lanes)[0] | ((long2)lanes)[1]) != 0; }

static short8 narrow(ml_float4 sides, ml_float4 edges) {
    ml_float4 least = {-FAR, -FAR, -FAR, -FAR};
    int4 low = __builtin_convertvector(-ml_float4_max(-ml_float4_max(sides, least), least), int4);
    int4 high = __builtin_convertvector(-ml_float4_max(-ml_float4_max(edges, least), least), int4);
    return (short8)(((uint4)low & 0xffff) | (uint4)high << 16);
}

typedef struct {
    const ml_block_query *query;
    float scale; /* from the map's units to a lane's */
    short8 nx, ny, abs_nx, abs_ny;
    ml_proxy_hits *hits;
} searcher;

typedef struct {
    const ml_block *block;
    ml_vec2 corner;
} placed_block;

static short8 limits_in_block(const ml_quad *quad, ml_vec2 low, float scale) {
    ml_float4 edges = (ml_float4){low.x, low.y, -low.x, -low.y} - ml_box_lanes(quad->box);
    return narrow((quad->limit - quad->nx * low.x - quad->ny * low.y) * scale, edges * scale);
}

/* Appends a hit for every new proxy, with `inside` negative if it missed. So the place of the next
 * need not wait for this one's test. */
static void search_block(const searcher *self, placed_block placed) {
    const ml_block_query *query = self->query;
    short8 area = limits_in_block(query->area, placed.corner, self->scale) + ROUNDING;
    short8 view = limits_in_block(query->view, placed.corner, self->scale) - ROUNDING;
    short8 nx = self->nx, ny = self->ny, abs_nx = self->abs_nx, abs_ny = self->abs_ny;
    uint32_t since = query->since;
    ml_coarse_time now = ml_coarse(query->now);
    const ml_proxy *first = placed.block->proxies, *proxy = first + placed.block->count;
    ML_RESERVE(*self->hits, self->hits->count + placed.block->count);
    ml_proxy_hit *hit = self->hits->items + self->hits->count;
    while (proxy != first && (--proxy)->version > since) {
        ml_block_box box = proxy->box;
        short8 middle = nx * (int16_t)box.x + ny * (int16_t)box.y;
        short8 extent = abs_nx * (int16_t)box.half_width + abs_ny * (int16_t)box.half_height;
        bool outside = any(middle - extent > area), inside = !any(middle + extent > view);
        if (box.half_width == ML_BOX_UNBOUNDED) outside = inside = false;
        int32_t left = ml_coarse_left(proxy->until, now);
        int32_t missed = -(int32_t)(outside | (left < 0));
        *hit++ = (ml_proxy_hit){proxy->slot, proxy->version, (left & -(int32_t)inside) | missed};
    }
    self->hits->count = (size_t)(hit - self->hits->items);
}

static searcher new_searcher(const ml_blocks *index, const ml_block_query *query,
                             ml_proxy_hits *hits) {
    ml_float4 nx = query->view->nx * (float)NORMAL, ny = query->view->ny * (float)NORMAL;
    ml_float4 box_nx = {-NORMAL, 0, NORMAL, 0}, box_ny = {0, -NORMAL, 0, NORMAL};
    searcher self = {query, NORMAL * ML_BOX_UNITS / index->lattice.size, narrow(nx, box_nx),
                     narrow(ny, box_ny), .hits = hits};
    self.abs_nx = (self.nx ^ (self.nx < 0)) - (self.nx < 0);
    self.abs_ny = (self.ny ^ (self.ny < 0)) - (self.ny < 0);
    return self;
}

static void search_batch(const searcher *self, const placed_block *batch, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const ml_block *block = batch[i].block;
        uint32_t newest = ML_MIN(block->count, self->query->since ? 5 : 24);
        if (newest)
            ml_prefetch(&block->proxies[block->count - newest], (newest + 3) * sizeof(ml_proxy));
    }
    for (uint32_t i = 0; i < count; i++)
        if (batch[i].block->count) search_block(self, batch[i]);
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
    placed_block batch[BATCH];
    uint32_t count = 0;
    for (int32_t y = range.y0; y <= range.y1; y++)
        for (int32_t x = range.x0; x <= range.x1; x++) {
            uint32_t cell = ml_lattice_number(&index->lattice, x, y);
            if (index->versions[cell] <= query->since) continue;
            __builtin_prefetch(&index->blocks[cell]);
            batch[count++] =
                (placed_block){&index->blocks[cell], ml_lattice_corner(&index->lattice, x, y)};
            if (count < BATCH) continue;
            search_batch(&self, batch, count);
            count = 0;
        }
    search_batch(&self, batch, count);
    drop_misses(hits);
}
