#include <math.h>

#include "view/scratch.h"

enum { BLOCKS_ACROSS = 32, LEAST_SIZE = 4 };

static size_t block_count(const ml_summary *summary) {
    return (size_t)summary->lattice.columns * (size_t)summary->lattice.rows;
}

static void lay_out(ml_summary *summary, const ml_scene *scene, ml_box bounds) {
    float size = scene->policy.summary_size;
    if (size <= 0) {
        float extent = fmaxf(bounds.x1 - bounds.x0, bounds.y1 - bounds.y0);
        for (size = LEAST_SIZE; size * BLOCKS_ACROSS <= extent;) size *= 2;
    }
    summary->lattice = ml_lattice_over(bounds, size);
    summary->blocks = ml_alloc(block_count(summary), sizeof(ml_summary_block));
}

static bool counted(const ml_scene *scene, const ml_object *object) {
    if (!object->id || object->removed || !object->on_map) return false;
    const ml_kind_policy *kind = &scene->policy.kinds[object->kind];
    return !kind->hidden && (!scene->policy.fog || kind->landmark);
}

/* A link in a block's chain. They count from 1, and 0 ends a chain. */
typedef struct {
    uint32_t slot, next;
} counted_object;

typedef struct {
    const ml_scene *scene;
    const ml_summary *summary;
    uint32_t *first; /* by block */
    ML_VEC(counted_object) objects;
    uint32_t *kinds;
    ml_idmap teams;
} block_counter;

static void chain(void *context, uint32_t slot) {
    block_counter *counts = context;
    const ml_scene *scene = counts->scene;
    if (!counted(scene, &scene->objects.items[slot])) return;
    uint32_t *first =
        &counts->first[ml_lattice_cell(&counts->summary->lattice, scene->objects.items[slot].at)];
    ML_PUSH(counts->objects, (counted_object){slot, *first});
    *first = (uint32_t)counts->objects.count;
}

/* Counts a block's kinds, and returns its largest team. The lower id wins a tie. */
static ml_id count_block(const ml_scene *scene, block_counter *counts, size_t block) {
    ml_id leader = 0;
    uint64_t most = 0;
    ml_idmap_clear(&counts->teams);
    for (uint32_t at = counts->first[block]; at; at = counts->objects.items[at - 1].next) {
        const ml_object *object = &scene->objects.items[counts->objects.items[at - 1].slot];
        counts->kinds[object->kind]++;
        uint64_t size = object->team ? ++*ml_idmap_put(&counts->teams, object->team) : 0;
        if (size > most || (size && size == most && object->team < leader)) {
            leader = object->team;
            most = size;
        }
    }
    return leader;
}

static void encode_block(ml_view_scratch *scratch, block_counter *counts, size_t block) {
    const ml_scene *scene = scratch->scene;
    size_t columns = (size_t)counts->summary->lattice.columns, row = block / columns;
    ml_id team = count_block(scene, counts, block);
    scratch->message.size = 0;
    ml_builder map = ml_build_unsorted_map(&scratch->message);
    ml_put_number(&map, "x", (double)(block % columns));
    ml_put_number(&map, "y", (double)row);
    ml_builder kinds = ml_build_unsorted_map(ml_builder_key(&map, "counts"));
    for (uint32_t i = 0; i < scene->policy.kind_count; i++) {
        if (counts->kinds[i]) ml_put_number(&kinds, scene->world->kinds[i].name, counts->kinds[i]);
        counts->kinds[i] = 0;
    }
    ml_builder_end(&kinds);
    if (team) ml_put_number(&map, "team", (double)team);
    ml_builder_end(&map);
}

static void recount(ml_view_scratch *scratch, const ml_scene_space *space, ml_summary *summary) {
    const ml_scene *scene = scratch->scene;
    ML_SCOPED uint32_t *firsts = ml_alloc(block_count(summary), sizeof(uint32_t));
    ML_SCOPED uint32_t *kinds = ml_alloc(scene->policy.kind_count, sizeof(uint32_t));
    block_counter counts = {scene, summary, firsts, .kinds = kinds};
    if (space->instance) ml_blocks_visit(&space->blocks, scene->proxy_versions, chain, &counts);
    /* The main map has most of the objects, which are quicker to read in order. */
    for (uint32_t slot = 1; !space->instance && slot < scene->objects.count; slot++)
        if (!scene->objects.items[slot].instance) chain(&counts, slot);
    summary->round++;
    summary->due_ms = scene->clock_ms + ML_MAX(scene->policy.summary_ms, 1);
    for (size_t i = 0; i < block_count(summary); i++) {
        ml_summary_block *block = &summary->blocks[i];
        encode_block(scratch, &counts, i);
        if (ml_slice_equal(ml_buffer_slice(&block->encoded), ml_buffer_slice(&scratch->message)))
            continue;
        block->encoded.size = 0;
        ml_buffer_add(&block->encoded, scratch->message.data, scratch->message.size);
        block->round = summary->round;
        block->empty = !counts.first[i];
    }
    ml_idmap_free(&counts.teams);
    free(counts.objects.items);
}

static size_t put_blocks(const ml_summary *summary, ml_cell_range cells, ml_summary_held held,
                         ml_buffer *out) {
    ml_builder list = ml_build_list(out);
    for (int32_t y = cells.y0; y <= cells.y1; y++)
        for (int32_t x = cells.x0; x <= cells.x1; x++) {
            const ml_summary_block *block = &summary->blocks[y * summary->lattice.columns + x];
            bool known = held.round && x >= held.cells.x0 && x <= held.cells.x1 &&
                         y >= held.cells.y0 && y <= held.cells.y1;
            if (known ? block->round > held.round : !block->empty)
                ml_buffer_add(ml_builder_item(&list), block->encoded.data, block->encoded.size);
        }
    ml_builder_end(&list);
    return list.count;
}

static ml_summary *summary_of(ml_view_scratch *scratch, const ml_scene_space *space) {
    ml_summaries *summaries = &scratch->summaries;
    uint64_t *number = ml_idmap_put(&summaries->numbers, space->instance + 1);
    if (!*number) {
        ML_PUSH(summaries->all, (ml_summary){.instance = space->instance});
        *number = summaries->all.count;
        lay_out(&summaries->all.items[*number - 1], scratch->scene, space->bounds);
    }
    return &summaries->all.items[*number - 1];
}

void ml_summary_send(ml_view_scratch *scratch, const ml_scene_space *space, ml_box box,
                     ml_summary_held *held, ml_sink sink) {
    ml_summary *summary = summary_of(scratch, space);
    if (!summary->round || scratch->scene->clock_ms >= summary->due_ms)
        recount(scratch, space, summary);
    ml_cell_range cells = ml_lattice_cover(&summary->lattice, box);
    bool moved = !held->round || memcmp(&cells, &held->cells, sizeof cells) != 0;
    if (!moved && held->round == summary->round) return;

    ml_vec2 origin = summary->lattice.origin;
    ml_builder message = ml_message_begin(&scratch->message, "summary");
    ml_put_number(&message, "size", summary->lattice.size);
    ml_encode_floats(ml_builder_key(&message, "origin"), (float[]){origin.x, origin.y}, 2);
    ml_encode_floats(ml_builder_key(&message, "rect"),
                     (float[]){cells.x0, cells.y0, cells.x1, cells.y1}, 4);
    size_t count = put_blocks(summary, cells, *held, ml_builder_key(&message, "blocks"));
    if (count || moved) ml_message_send(&message, sink);
    *held = (ml_summary_held){cells, summary->round};
}

static void free_summary(ml_summary *summary) {
    for (size_t i = 0; i < block_count(summary); i++) ml_buffer_free(&summary->blocks[i].encoded);
    free(summary->blocks);
}

void ml_summaries_drop_closed(ml_summaries *summaries, const ml_idmap *open) {
    size_t kept = 0;
    for (size_t i = 0; i < summaries->all.count; i++) {
        ml_summary summary = summaries->all.items[i];
        bool closed = summary.instance && !ml_idmap_find(open, summary.instance);
        if (closed)
            free_summary(&summary);
        else
            summaries->all.items[kept++] = summary;
        ml_idmap_set(&summaries->numbers, summary.instance + 1, closed ? 0 : kept);
    }
    summaries->all.count = kept;
}

void ml_summaries_free(ml_summaries *summaries) {
    for (size_t i = 0; i < summaries->all.count; i++) free_summary(&summaries->all.items[i]);
    free(summaries->all.items);
    ml_idmap_free(&summaries->numbers);
    *summaries = (ml_summaries){0};
}
