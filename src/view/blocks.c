#include "view/blocks.h"

#include <math.h>

enum { BLOCK_SIZE = 16 };
/* A list is compacted once one entry in this many has been removed. */
enum { COMPACT_ONE_IN = 8 };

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

static ml_box cell_box(const ml_lattice *lattice, int32_t x, int32_t y) {
    float left = lattice->origin.x + (float)x * lattice->size;
    float top = lattice->origin.y + (float)y * lattice->size, far = 1e30f;
    return (ml_box){x ? left : -far, y ? top : -far,
                    x + 1 < lattice->columns ? left + lattice->size : far,
                    y + 1 < lattice->rows ? top + lattice->size : far};
}

void ml_blocks_init(ml_blocks *index, ml_box bounds) {
    *index = (ml_blocks){.lattice = ml_lattice_over(bounds, BLOCK_SIZE)};
}

static void make_blocks(ml_blocks *index) {
    size_t count = (size_t)index->lattice.columns * (size_t)index->lattice.rows;
    index->blocks = ml_alloc(count, sizeof *index->blocks);
    index->versions = ml_alloc(count, sizeof *index->versions);
}

void ml_blocks_free(ml_blocks *index) {
    for (int32_t i = 0; index->blocks && i < index->lattice.columns * index->lattice.rows; i++) {
        free(index->blocks[i].movers.items);
        free(index->blocks[i].statics.items);
    }
    free(index->blocks);
    free(index->versions);
}

static int compare(uint32_t version, uint32_t slot, uint32_t other_version, uint32_t other_slot) {
    uint64_t a = (uint64_t)version << 32 | slot, b = (uint64_t)other_version << 32 | other_slot;
    return (a > b) - (a < b);
}

static int compare_movers(const void *a, const void *b) {
    const ml_moving_proxy *left = a, *right = b;
    return compare(left->version, left->slot, right->version, right->slot);
}

static int compare_statics(const void *a, const void *b) {
    const ml_static_proxy *left = a, *right = b;
    return compare(left->version, left->slot, right->version, right->slot);
}

/* An object's proxies are added together, so its earlier one in a block is the last one there. */
static void add_mover(ml_blocks *index, ml_block_list *listed, uint32_t cell,
                      ml_moving_proxy proxy) {
    ml_block *block = &index->blocks[cell];
    size_t count = block->movers.count;
    if (count && !compare_movers(&block->movers.items[count - 1], &proxy)) {
        ml_moving_proxy *last = &block->movers.items[count - 1];
        last->box = ml_box_union(last->box, proxy.box);
        last->until = proxy.until;
        last->segments.last = proxy.segments.last;
        return;
    }
    ML_PUSH(block->movers, proxy);
    ML_PUSH(*listed, (uint16_t)cell);
    index->versions[cell] = proxy.version;
}

void ml_blocks_add_static(ml_blocks *index, ml_static_proxy proxy) {
    if (!index->blocks) make_blocks(index);
    uint32_t cell = ml_lattice_cell(&index->lattice, proxy.at);
    ML_PUSH(index->blocks[cell].statics, proxy);
    index->versions[cell] = index->blocks[cell].statics_version = proxy.version;
}

void ml_blocks_remove_static(ml_blocks *index, ml_static_proxy proxy) {
    ml_block *block = &index->blocks[ml_lattice_cell(&index->lattice, proxy.at)];
    ml_static_proxy *statics = block->statics.items;
    ml_static_proxy *found =
        bsearch(&proxy, statics, block->statics.count, sizeof proxy, compare_statics);
    found->at.x = NAN;
    if (++block->removed_statics < block->statics.count / COMPACT_ONE_IN) return;
    size_t kept = 0;
    for (size_t i = 0; i < block->statics.count; i++) {
        statics[kept] = statics[i];
        kept += !isnan(statics[i].at.x);
    }
    block->statics.count = kept;
    block->removed_statics = 0;
}

/* The segment from the last waypoint is that point, for ever. */
typedef struct {
    ml_vec2 from, to;
    ml_time left, span;
} segment;

static inline segment segment_of(const ml_plan *plan, uint32_t number) {
    ml_waypoint a = plan->points[number], b = plan->points[ML_MIN(number + 1, plan->count - 1)];
    return (segment){{a.x, a.y}, {b.x, b.y}, plan->start + a.after_ms, b.after_ms - a.after_ms};
}

static ml_vec2 point_along(const segment *line, float share) {
    return (ml_vec2){line->from.x + (line->to.x - line->from.x) * share,
                     line->from.y + (line->to.y - line->from.y) * share};
}

static ml_time time_along(const segment *line, float share) {
    return line->left + (ml_time)((double)line->span * share) + 1;
}

static void add_segment(ml_blocks *index, ml_block_list *listed, const segment *line,
                        ml_moving_proxy proxy) {
    const ml_lattice *lattice = &index->lattice;
    ml_cell_range cells = ml_lattice_cover(lattice, ml_box_between(line->from, line->to));
    bool within_one = cells.x0 == cells.x1 && cells.y0 == cells.y1;
    for (int32_t y = cells.y0; y <= cells.y1; y++)
        for (int32_t x = cells.x0; x <= cells.x1; x++) {
            float enters = 0, leaves = 1;
            if (!within_one &&
                !ml_box_clip(cell_box(lattice, x, y), line->from, line->to, &enters, &leaves))
                continue;
            proxy.box = ml_box_between(point_along(line, enters), point_along(line, leaves));
            proxy.until = time_along(line, leaves);
            add_mover(index, listed, (uint32_t)(y * lattice->columns + x), proxy);
        }
}

void ml_blocks_add_plan(ml_blocks *index, ml_block_list *listed, uint32_t slot, uint32_t version,
                        const ml_plan *plan, ml_time now) {
    if (!index->blocks) make_blocks(index);
    for (uint32_t i = ml_plan_segment(plan, now); i < plan->count; i++) {
        uint16_t number = (uint16_t)ML_MIN(i, UINT16_MAX);
        segment line = segment_of(plan, i);
        ml_moving_proxy proxy = {ml_box_at(line.from), ML_NEVER, slot, version, {number, number}};
        if (i + 1 < plan->count)
            add_segment(index, listed, &line, proxy);
        else
            add_mover(index, listed, ml_lattice_cell(&index->lattice, line.from), proxy);
    }
}

static void remove_mover(ml_block *block, const ml_moving_proxy *wanted, ml_time now) {
    ml_moving_proxy *movers = block->movers.items;
    ml_moving_proxy *found =
        bsearch(wanted, movers, block->movers.count, sizeof *wanted, compare_movers);
    if (!found) return; /* it had expired, and has been dropped */
    found->until = now;
    if (++block->removed_movers < block->movers.count / COMPACT_ONE_IN) return;
    size_t kept = 0;
    for (size_t i = 0; i < block->movers.count; i++) {
        movers[kept] = movers[i];
        kept += movers[i].until > now;
    }
    block->movers.count = kept;
    block->removed_movers = 0;
}

void ml_blocks_remove_plan(ml_blocks *index, ml_block_list *listed, uint32_t slot, uint32_t version,
                           ml_time now) {
    ml_moving_proxy wanted = {.slot = slot, .version = version};
    while (listed->count)
        remove_mover(&index->blocks[listed->items[--listed->count]], &wanted, now);
}

/* Of an object's moving proxies, only the last never expires. */
void ml_blocks_visit(const ml_blocks *index, void (*visit)(void *context, uint32_t slot),
                     void *context) {
    for (int32_t i = 0; index->blocks && i < index->lattice.columns * index->lattice.rows; i++) {
        const ml_block *block = &index->blocks[i];
        for (size_t j = 0; j < block->statics.count; j++)
            if (!isnan(block->statics.items[j].at.x)) visit(context, block->statics.items[j].slot);
        for (size_t j = 0; j < block->movers.count; j++)
            if (block->movers.items[j].until == ML_NEVER)
                visit(context, block->movers.items[j].slot);
    }
}

float ml_plan_top_speed(const ml_plan *plan, ml_time now) {
    float top_squared = 0;
    for (uint32_t i = ml_plan_segment(plan, now); i + 1 < plan->count; i++) {
        segment line = segment_of(plan, i);
        float span = line.span ? (float)line.span : 1e-3f;
        float dx = (line.to.x - line.from.x) / span, dy = (line.to.y - line.from.y) / span;
        top_squared = ML_MAX(top_squared, dx * dx + dy * dy);
    }
    return sqrtf(top_squared);
}

ml_time ml_plan_crosses_until(const ml_plan *plan, ml_segment_range segments, const ml_quad *quad,
                              ml_time now) {
    uint32_t end = segments.last == UINT16_MAX ? plan->count : segments.last + 1u;
    for (uint32_t i = ML_MIN(end, plan->count); i-- > segments.first;) {
        segment line = segment_of(plan, i);
        bool last = i + 1 == plan->count;
        if (!last && time_along(&line, 1) <= now) break;
        float enters, leaves;
        if (ml_box_overlaps(quad->box, ml_box_between(line.from, line.to)) &&
            ml_quad_clip(quad, line.from, line.to, &enters, &leaves))
            return last ? ML_NEVER : time_along(&line, leaves);
    }
    return now;
}
