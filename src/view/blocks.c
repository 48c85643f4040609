#include "view/blocks.h"

#include "view/segment.h"

enum { BLOCK_SIZE = 16 };
enum { SWEPT_FOR_EACH = 6 }; /* proxies, for each object that is unlisted */
enum { BATCH = 32 };         /* blocks that are fetched from memory at once */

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
    return ml_lattice_number(lattice, cells.x0, cells.y0);
}

static ml_box cell_box(const ml_lattice *lattice, int32_t x, int32_t y) {
    ml_vec2 low = ml_lattice_corner(lattice, x, y);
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

static ml_block_box quantize(const ml_lattice *lattice, const passage *way) {
    ml_vec2 low = ml_lattice_corner(lattice, way->x, way->y);
    float scale = ML_BOX_UNITS / lattice->size;
    ml_box box = {(way->box.x0 - low.x) * scale, (way->box.y0 - low.y) * scale,
                  (way->box.x1 - low.x) * scale, (way->box.y1 - low.y) * scale};
    float slack = 0.25f; /* for rounding */
    if (!ml_box_contains((ml_box){-slack, -slack, ML_BOX_UNITS + slack, ML_BOX_UNITS + slack}, box))
        return (ml_block_box){.half_width = ML_BOX_UNBOUNDED};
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
        const ml_block *block = &index->blocks[ml_lattice_number(&index->lattice, way->x, way->y)];
        if (block->count) __builtin_prefetch(&block->proxies[block->count], 1);
    }
    for (const passage *way = self->passages; way < self->passages + self->count; way++) {
        uint32_t cell = ml_lattice_number(&index->lattice, way->x, way->y);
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
    __builtin_prefetch(&self->index->blocks[ml_lattice_number(&self->index->lattice, way.x, way.y)],
                       1);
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
