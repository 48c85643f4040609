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

static bool is_current(const ml_proxy *proxy, const ml_object *objects) {
    return proxy->version == objects[proxy->slot].proxy_version;
}

/* Leaves room for about a quarter as many again. */
static void compact(ml_block *block, const ml_object *objects, ml_time time) {
    ml_proxy *proxies = block->proxies;
    ml_coarse_time now = ml_coarse(time);
    uint32_t unexpired = 0, kept = 0;
    for (uint32_t i = 0; i < block->count; i++) {
        proxies[unexpired] = proxies[i];
        unexpired += ml_coarse_left(proxies[i].until, now) >= 0;
    }
    for (uint32_t i = 0; i < unexpired; i++) __builtin_prefetch(&objects[proxies[i].slot]);
    for (uint32_t i = 0; i < unexpired; i++) {
        bool current = is_current(&proxies[i], objects);
        proxies[kept] = proxies[i];
        kept += current;
    }
    block->count = kept;
    if (block->capacity > kept + kept / 8 && block->capacity <= kept + kept / 2 + 8) return;
    block->capacity = kept + kept / 4 + 4;
    block->proxies = ml_realloc(proxies, block->capacity, sizeof *proxies);
}

void ml_blocks_sweep(ml_blocks *index, const ml_object *objects, ml_time now) {
    if (!index->blocks) return;
    for (index->sweep_credit += SWEPT_FOR_EACH; index->sweep_credit > 0;) {
        index->swept = (index->swept + 1) % block_count(index);
        ml_block *block = &index->blocks[index->swept];
        index->sweep_credit -= block->count + 1;
        if (block->count) compact(block, objects, now);
    }
}

void ml_blocks_renumber(ml_blocks *index, const ml_object *objects, ml_time now) {
    for (uint32_t i = 0; i < block_count(index); i++) {
        ml_block *block = &index->blocks[i];
        if (block->count) compact(block, objects, now);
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
    const ml_object *objects;
    uint32_t slot, count;
    ml_time now;
    passage passages[BATCH];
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
    uint32_t version = self->objects[self->slot].proxy_version;
    for (const passage *way = self->passages; way < self->passages + self->count; way++) {
        const ml_block *block = &index->blocks[cell_at(index, way->x, way->y)];
        if (block->count) __builtin_prefetch(&block->proxies[block->count], 1);
    }
    for (const passage *way = self->passages; way < self->passages + self->count; way++) {
        uint32_t cell = cell_at(index, way->x, way->y);
        ml_block *block = &index->blocks[cell];
        if (block->count == block->capacity) compact(block, self->objects, self->now);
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

void ml_blocks_add(ml_blocks *index, const ml_object *objects, uint32_t slot, ml_time now) {
    if (!index->blocks) make_blocks(index);
    const ml_object *object = &objects[slot];
    const ml_plan *plan = object->plan;
    lister self = {index, objects, slot, .now = now};
    if (!plan) add_segment(&self, &(ml_segment){object->at, object->at, .last = true});
    for (uint32_t i = plan ? ml_plan_segment(plan, now) : 0; plan && i < plan->count; i++) {
        ml_segment line = ml_segment_of(plan, i);
        add_segment(&self, &line);
    }
    add_proxies(&self);
}

/* Searching */

/* Of an object's proxies, only the last never expires. */
void ml_blocks_visit(const ml_blocks *index, const ml_object *objects,
                     void (*visit)(void *context, uint32_t slot), void *context) {
    for (uint32_t i = 0; i < block_count(index); i++)
        for (uint32_t j = 0; j < index->blocks[i].count; j++) {
            const ml_proxy *proxy = &index->blocks[i].proxies[j];
            if (proxy->until == ML_COARSE_NEVER && is_current(proxy, objects))
                visit(context, proxy->slot);
        }
}

/* One lane for each side of a quad. */
typedef float float4 __attribute__((vector_size(16)));
typedef int32_t int4 __attribute__((vector_size(16)));
typedef uint64_t long2 __attribute__((vector_size(16)));

static bool any(int4 lanes) { return (((long2)lanes)[0] | ((long2)lanes)[1]) != 0; }

/* A query, in the units of a proxy's box. The normals are split by sign, so that the corners of a
 * box that are nearest to a side, and farthest, come without a branch. */
typedef struct {
    float4 x_up, x_down, y_up, y_down;
    float scale, margin;
    ml_coarse_time now;
} searcher;

static void search_block(const ml_blocks *index, const ml_block_query *query, const searcher *self,
                         uint32_t cell, ml_hits *hits) {
    const ml_block *block = &index->blocks[cell];
    const ml_quad *quad = query->quad;
    uint32_t columns = (uint32_t)index->lattice.columns;
    ml_vec2 low =
        cell_corner(&index->lattice, (int32_t)(cell % columns), (int32_t)(cell / columns));
    float4 limit;
    for (int i = 0; i < 4; i++)
        limit[i] = (quad->limit[i] - quad->nx[i] * low.x - quad->ny[i] * low.y) * self->scale;
    ml_box box = quad->box;
    float4 least = (float4){box.x0 - low.x, box.y0 - low.y, low.x - box.x1, low.y - box.y1};
    least *= self->scale;
    float4 most = self->margin - (float4){least[2], least[3], least[0], least[1]};
    float4 padded_limit = limit + self->margin;

    ML_RESERVE(*hits, hits->count + block->count);
    ml_hit *hit = hits->items + hits->count;
    for (uint32_t i = block->count; i-- && block->proxies[i].version > query->since;) {
        ml_proxy proxy = block->proxies[i];
        float4 f = __builtin_convertvector(
            (int4){proxy.box.x0, proxy.box.y0, proxy.box.x1, proxy.box.y1}, float4);
        float4 near =
            self->x_up * f[0] + self->y_up * f[1] + self->x_down * f[2] + self->y_down * f[3];
        float4 far =
            self->x_down * f[0] + self->y_down * f[1] + self->x_up * f[2] + self->y_up * f[3];
        f *= (float4){1, 1, -1, -1};
        bool bounded = proxy.box.x0 <= proxy.box.x1;
        bool outside = bounded & any((near > padded_limit) | (f > most));
        bool inside = bounded & !any((far > limit) | (f < least));
        int32_t left = ml_coarse_left(proxy.until, self->now);
        *hit = (ml_hit){proxy.slot, proxy.version, left & -(int32_t)inside};
        hit += !outside & (left >= 0);
    }
    hits->count = (size_t)(hit - hits->items);
}

static void search_blocks(const ml_blocks *index, const ml_block_query *query,
                          const uint32_t *cells, uint32_t count, ml_hits *hits) {
    for (uint32_t i = 0; i < count; i++) {
        const ml_block *block = &index->blocks[cells[i]];
        uint32_t newest = ML_MIN(block->count, query->since ? 2 : 16);
        ml_prefetch(block->proxies + block->count - newest, (newest + 3) * sizeof(ml_proxy));
    }
    float scale = BOX_UNITS / index->lattice.size;
    searcher self = {.scale = scale, .margin = query->margin * scale + 1, ml_coarse(query->now)};
    for (int i = 0; i < 4; i++) {
        self.x_up[i] = ML_MAX(query->quad->nx[i], 0);
        self.x_down[i] = ML_MIN(query->quad->nx[i], 0);
        self.y_up[i] = ML_MAX(query->quad->ny[i], 0);
        self.y_down[i] = ML_MIN(query->quad->ny[i], 0);
    }
    for (uint32_t i = 0; i < count; i++) search_block(index, query, &self, cells[i], hits);
}

void ml_blocks_search(const ml_blocks *index, const ml_block_query *query, ml_hits *hits) {
    if (!index->blocks) return;
    ml_cell_range range =
        ml_lattice_cover(&index->lattice, ml_box_grow(query->quad->box, query->margin));
    uint32_t cells[BATCH], count = 0;
    for (int32_t y = range.y0; y <= range.y1; y++)
        for (int32_t x = range.x0; x <= range.x1; x++) {
            cells[count] = cell_at(index, x, y);
            __builtin_prefetch(&index->blocks[cells[count]]);
            count += index->versions[cells[count]] > query->since;
            if (count < BATCH) continue;
            search_blocks(index, query, cells, count, hits);
            count = 0;
        }
    if (count) search_blocks(index, query, cells, count, hits);
}
