#include "view/blocks.h"

#include "view/segment.h"

enum { BLOCK_SIZE = 16, BOX_UNITS = 255 };
enum { SWEPT_FOR_EACH = 16 }; /* proxies, for each object that is unlisted */
enum { BATCH = 32 };          /* blocks that are fetched from memory at once */

static const ml_block_box UNBOUNDED = {BOX_UNITS, 0, 0, 0};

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
    float slack = 0.25f; /* for rounding, which searches allow for */
    if (!ml_box_contains((ml_box){-slack, -slack, BOX_UNITS + slack, BOX_UNITS + slack}, box))
        return UNBOUNDED;
    return (ml_block_box){(uint8_t)(int)box.x0, (uint8_t)(int)box.y0,
                          (uint8_t)ML_MIN((int)(box.x1 + 1), BOX_UNITS),
                          (uint8_t)ML_MIN((int)(box.y1 + 1), BOX_UNITS)};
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

/* One lane for each side of a quad. */
typedef float float4 __attribute__((vector_size(16)));
typedef int32_t int4 __attribute__((vector_size(16)));
typedef uint64_t long2 __attribute__((vector_size(16)));

static bool any(int4 lanes) { return (((long2)lanes)[0] | ((long2)lanes)[1]) != 0; }

/* A quad's sides, with the normals split by sign. So the corner of a box that is nearest to each,
 * or farthest, comes without a branch. */
typedef struct {
    float4 x_up, x_down, y_up, y_down, limit;
    float4 box; /* x0, y0, -x1, -y1 */
} sides;

static sides sides_of(const ml_quad *quad) {
    float4 nx, ny, limit;
    memcpy(&nx, quad->nx, sizeof nx);
    memcpy(&ny, quad->ny, sizeof ny);
    memcpy(&limit, quad->limit, sizeof limit);
    float4 x_up = (float4)((int4)nx & (nx > 0)), y_up = (float4)((int4)ny & (ny > 0));
    ml_box box = quad->box;
    return (sides){x_up, nx - x_up, y_up, ny - y_up, limit, {box.x0, box.y0, -box.x1, -box.y1}};
}

/* Gives them in the units of the boxes of the block with that corner. */
static inline sides in_block(sides quad, ml_vec2 low, float scale) {
    quad.limit -= (quad.x_up + quad.x_down) * low.x + (quad.y_up + quad.y_down) * low.y;
    quad.limit *= scale;
    quad.box = (quad.box - (float4){low.x, low.y, -low.x, -low.y}) * scale;
    return quad;
}

typedef struct {
    const ml_blocks *index;
    const ml_block_query *query;
    sides area, view;
    ml_proxy_hits *hits;
} searcher;

typedef struct {
    const ml_block *block;
    ml_vec2 corner;
} placed_block;

static void search_block(const searcher *self, placed_block placed) {
    float scale = BOX_UNITS / self->index->lattice.size;
    sides area = in_block(self->area, placed.corner, scale),
          view = in_block(self->view, placed.corner, scale);
    area.limit += 1; /* for rounding, as in the next */
    float4 most = 1 - (float4){area.box[2], area.box[3], area.box[0], area.box[1]};
    const uint32_t *current = self->query->current;
    uint32_t since = self->query->since;
    ml_coarse_time now = ml_coarse(self->query->now);
    const ml_proxy *proxies = placed.block->proxies;
    ML_RESERVE(*self->hits, self->hits->count + placed.block->count);
    ml_proxy_hit *hit = self->hits->items + self->hits->count;
    for (uint32_t i = placed.block->count; i-- && proxies[i].version > since;) {
        ml_proxy proxy = proxies[i];
        float4 f = __builtin_convertvector(
            (int4){proxy.box.x0, proxy.box.y0, proxy.box.x1, proxy.box.y1}, float4);
        float4 near = area.x_up * f[0] + area.y_up * f[1] + area.x_down * f[2] + area.y_down * f[3];
        float4 far = view.x_down * f[0] + view.y_down * f[1] + view.x_up * f[2] + view.y_up * f[3];
        f *= (float4){1, 1, -1, -1};
        bool bounded = proxy.box.x0 <= proxy.box.x1;
        bool outside = bounded & any((near > area.limit) | (f > most));
        bool inside = bounded & !any((far > view.limit) | (f < view.box));
        int32_t left = ml_coarse_left(proxy.until, now);
        *hit = (ml_proxy_hit){proxy.slot, left & -(int32_t)inside};
        hit += !outside & (left >= 0) & (proxy.version == current[proxy.slot]);
    }
    self->hits->count = (size_t)(hit - self->hits->items);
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

void ml_blocks_search(const ml_blocks *index, const ml_block_query *query, ml_proxy_hits *hits) {
    if (!index->blocks) return;
    ml_cell_range range = ml_lattice_cover(&index->lattice, query->area->box);
    searcher self = {index, query, sides_of(query->area), sides_of(query->view), hits};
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
}
