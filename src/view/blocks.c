#include "view/blocks.h"

#include "view/segment.h"

enum { BLOCK_SIZE = 16, BOX_UNITS = 255 };
enum { SWEPT_FOR_EACH = 6 }; /* proxies, for each object that is unlisted */
enum { BATCH = 32 };         /* blocks that are fetched from memory at once */

static const ml_block_box UNBOUNDED = {.half_width = UINT8_MAX};

ml_lattice ml_lattice_over(ml_box bounds, float size) {
    float width = bounds.x1 - bounds.x0, height = bounds.y1 - bounds.y0;
    while (fmaxf(width, height) / size >= ML_LATTICE_MAX_SIDE) size *= 2;
    return (ml_lattice){
        {bounds.x0, bounds.y0}, size, (int32_t)(width / size) + 1, (int32_t)(height / size) + 1};
}

static int16_t line_of(float offset, float size, int32_t count) {
    float line = offset / size;
    return (int16_t)(line >= (float)count ? count - 1 : line > 0 ? (int32_t)line : 0);
}

ml_cell_range ml_lattice_cover(const ml_lattice *lattice, ml_box box) {
    return (ml_cell_range){line_of(box.x0 - lattice->origin.x, lattice->size, lattice->columns),
                           line_of(box.y0 - lattice->origin.y, lattice->size, lattice->rows),
                           line_of(box.x1 - lattice->origin.x, lattice->size, lattice->columns),
                           line_of(box.y1 - lattice->origin.y, lattice->size, lattice->rows)};
}

uint32_t ml_lattice_cell(const ml_lattice *lattice, ml_vec2 at) {
    ml_cell_range cells = ml_lattice_cover(lattice, ml_box_at(at));
    return (uint32_t)(cells.y0 * lattice->columns + cells.x0);
}

static ml_vec2 cell_corner(const ml_lattice *lattice, int32_t x, int32_t y) {
    return (ml_vec2){lattice->origin.x + (float)x * lattice->size,
                     lattice->origin.y + (float)y * lattice->size};
}

static ml_box cell_box(const ml_lattice *lattice, int32_t x, int32_t y) {
    ml_vec2 low = cell_corner(lattice, x, y);
    float far = 1e30f;
    return (ml_box){x ? low.x : -far, y ? low.y : -far,
                    x + 1 < lattice->columns ? low.x + lattice->size : far,
                    y + 1 < lattice->rows ? low.y + lattice->size : far};
}

void ml_blocks_init(ml_blocks *index, ml_box bounds) {
    *index = (ml_blocks){.lattice = ml_lattice_over(bounds, BLOCK_SIZE)};
}

/* How many have been made. */
static uint32_t block_count(const ml_blocks *index) {
    return index->blocks ? (uint32_t)(index->lattice.columns * index->lattice.rows) : 0;
}

static void make_blocks(ml_blocks *index) {
    size_t count = (size_t)index->lattice.columns * (size_t)index->lattice.rows;
    index->blocks = ml_alloc(count, sizeof *index->blocks);
    index->versions = ml_alloc(count, sizeof *index->versions);
}

void ml_blocks_free(ml_blocks *index) {
    for (uint32_t i = 0; i < block_count(index); i++) free(index->blocks[i].proxies);
    free(index->blocks);
    free(index->versions);
}

/* Compaction */

/* Leaves room for about a quarter as many again. */
static void compact(ml_block *block, const uint32_t *current, ml_time time) {
    ml_proxy *proxies = block->proxies;
    ml_coarse_time now = ml_coarse(time);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < block->count; i++) {
        ml_proxy proxy = proxies[kept] = proxies[i];
        kept += (ml_coarse_left(proxy.until, now) >= 0) & (proxy.version == current[proxy.slot]);
    }
    block->count = kept;
    if (block->capacity > kept + kept / 8 && block->capacity <= kept + kept / 2 + 8) return;
    block->capacity = kept + kept / 4 + 2;
    block->proxies = ml_realloc(proxies, block->capacity, sizeof *proxies);
}

void ml_blocks_sweep(ml_blocks *index, const uint32_t *current, ml_time now) {
    if (!index->blocks) return;
    for (index->sweep_credit += SWEPT_FOR_EACH; index->sweep_credit > 0;) {
        index->swept = (index->swept + 1) % block_count(index);
        ml_block *block = &index->blocks[index->swept];
        index->sweep_credit -= block->count + 1;
        if (block->count) compact(block, current, now);
    }
}

void ml_blocks_renumber(ml_blocks *index, const uint32_t *current, ml_time now) {
    for (uint32_t i = 0; i < block_count(index); i++) {
        ml_block *block = &index->blocks[i];
        if (block->count) compact(block, current, now);
        for (uint32_t j = 0; j < block->count; j++) block->proxies[j].version = 1;
        index->versions[i] = block->count > 0;
    }
}

/* Adding */

/* What an object does in one block, between entering and leaving it. */
typedef struct {
    int32_t x, y;
    ml_box box;
    ml_time until;
} passage;

typedef struct {
    ml_blocks *index;
    const uint32_t *current;
    uint32_t slot, count;
    ml_time now;
    passage *passages; /* a batch */
} lister;

static uint32_t cell_at(const ml_blocks *index, int32_t x, int32_t y) {
    return (uint32_t)(y * index->lattice.columns + x);
}

static ml_block_box quantize(const ml_lattice *lattice, const passage *way) {
    ml_vec2 low = cell_corner(lattice, way->x, way->y);
    float scale = BOX_UNITS / lattice->size;
    ml_box box = {(way->box.x0 - low.x) * scale, (way->box.y0 - low.y) * scale,
                  (way->box.x1 - low.x) * scale, (way->box.y1 - low.y) * scale};
    float slack = 0.25f; /* for rounding */
    if (!ml_box_contains((ml_box){-slack, -slack, BOX_UNITS + slack, BOX_UNITS + slack}, box))
        return UNBOUNDED;
    int x = (int)((box.x0 + box.x1 + 1) / 2), y = (int)((box.y0 + box.y1 + 1) / 2);
    float half_width = ML_MAX((float)x - box.x0, box.x1 - (float)x);
    float half_height = ML_MAX((float)y - box.y0, box.y1 - (float)y);
    return (ml_block_box){(uint8_t)x, (uint8_t)y, (uint8_t)(half_width + 1),
                          (uint8_t)(half_height + 1)};
}

static void add_proxies(lister *self) {
    ml_blocks *index = self->index;
    uint32_t version = self->current[self->slot];
    for (const passage *way = self->passages; way < self->passages + self->count; way++) {
        const ml_block *block = &index->blocks[cell_at(index, way->x, way->y)];
        if (block->count) __builtin_prefetch(&block->proxies[block->count], 1);
    }
    for (const passage *way = self->passages; way < self->passages + self->count; way++) {
        uint32_t cell = cell_at(index, way->x, way->y);
        ml_block *block = &index->blocks[cell];
        if (block->count == block->capacity) compact(block, self->current, self->now);
        block->proxies[block->count++] =
            (ml_proxy){self->slot, version, ml_coarse(way->until), quantize(&index->lattice, way)};
        index->versions[cell] = version;
    }
    self->count = 0;
}

/* A route that zigzags along the edge of a block has one passage through it, and not many. */
static void add_passage(lister *self, passage way) {
    for (uint32_t back = 1; back <= ML_MIN(self->count, 4); back++) {
        passage *earlier = &self->passages[self->count - back];
        if (earlier->x != way.x || earlier->y != way.y) continue;
        earlier->box = ml_box_union(earlier->box, way.box);
        earlier->until = way.until;
        return;
    }
    if (self->count == BATCH) add_proxies(self);
    __builtin_prefetch(&self->index->blocks[cell_at(self->index, way.x, way.y)], 1);
    self->passages[self->count++] = way;
}

static void add_segment(lister *self, const ml_segment *line) {
    const ml_lattice *lattice = &self->index->lattice;
    ml_box box = ml_box_between(line->from, line->to);
    ml_cell_range cells = ml_lattice_cover(lattice, box);
    if (cells.x0 == cells.x1 && cells.y0 == cells.y1) {
        add_passage(self, (passage){cells.x0, cells.y0, box, ml_segment_passed(line, 1)});
        return;
    }
    for (int32_t y = cells.y0; y <= cells.y1; y++)
        for (int32_t x = cells.x0; x <= cells.x1; x++) {
            float enters, leaves;
            if (!ml_box_clip(cell_box(lattice, x, y), line->from, line->to, &enters, &leaves))
                continue;
            box = ml_box_between(ml_segment_point(line, enters), ml_segment_point(line, leaves));
            add_passage(self, (passage){x, y, box, ml_segment_passed(line, leaves)});
        }
}

void ml_blocks_add(ml_blocks *index, const uint32_t *current, uint32_t slot,
                   const ml_object *object, ml_time now) {
    if (!index->blocks) make_blocks(index);
    const ml_plan *plan = object->plan;
    passage passages[BATCH];
    lister self = {index, current, slot, .now = now, passages};
    if (!plan) add_segment(&self, &(ml_segment){object->at, object->at, .last = true});
    for (uint32_t i = object->segment; plan && i < plan->count; i++) {
        ml_segment line = ml_segment_of(plan, i);
        add_segment(&self, &line);
    }
    add_proxies(&self);
}

/* Searching */

/* Of an object's proxies, only the last never expires. */
void ml_blocks_visit(const ml_blocks *index, const uint32_t *current,
                     void (*visit)(void *context, uint32_t slot), void *context) {
    for (uint32_t i = 0; i < block_count(index); i++)
        for (uint32_t j = 0; j < index->blocks[i].count; j++) {
            const ml_proxy *proxy = &index->blocks[i].proxies[j];
            if (proxy->until == ML_COARSE_NEVER && proxy->version == current[proxy->slot])
                visit(context, proxy->slot);
        }
}

/* One lane for each side of a quad, and for each of its box's. A box's distance from them is in
 * units of a proxy's box times NORMAL, of which a block's diagonal must fit in a lane. */
typedef int16_t short8 __attribute__((vector_size(16)));
typedef int32_t int4 __attribute__((vector_size(16)));
typedef uint32_t uint4 __attribute__((vector_size(16)));
typedef uint64_t long2 __attribute__((vector_size(16)));

enum { NORMAL = 64, FAR = 30000 };
enum { ROUNDING = 2 * BOX_UNITS + NORMAL }; /* the most by which whole numbers put a distance out */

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
        if (box.half_width == UNBOUNDED.half_width) outside = inside = false;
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
    searcher self = {query, NORMAL * BOX_UNITS / index->lattice.size, narrow(nx, box_nx),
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
            uint32_t cell = cell_at(index, x, y);
            if (index->versions[cell] <= query->since) continue;
            __builtin_prefetch(&index->blocks[cell]);
            batch[count++] =
                (placed_block){&index->blocks[cell], cell_corner(&index->lattice, x, y)};
            if (count < BATCH) continue;
            search_batch(&self, batch, count);
            count = 0;
        }
    search_batch(&self, batch, count);
    drop_misses(hits);
}
