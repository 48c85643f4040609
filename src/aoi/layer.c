#include "aoi/layer.h"

#include <string.h>

enum { BUCKETS_PER_RECORD = 4, PREFETCH_AHEAD = 32 };

static void free_columns(ml_aoi_strips *strips) {
    for (int axis = 0; axis < 2; axis++) {
        free(strips->now[axis]);
        free(strips->before[axis]);
    }
    for (int radius = 0; radius < ML_AOI_RADII; radius++) free(strips->radii[radius]);
    free(strips->slots);
    free(strips->ids);
    free(strips->moved);
}

void ml_aoi_layer_free(ml_aoi_layer *layer) {
    for (int axis = 0; axis < 2; axis++) {
        free_columns(&layer->along[axis]);
        free(layer->along[axis].starts.items);
    }
    free(layer->records.items);
    free(layer->keys.items);
    free(layer->order.items);
}

static void reserve_columns(ml_aoi_strips *strips, size_t count) {
    if (count <= strips->capacity) return;
    free_columns(strips);
    strips->capacity = count + count / 4;
    size_t length = strips->capacity + ML_AOI_MAX_LANES;
    for (int axis = 0; axis < 2; axis++) {
        strips->now[axis] = ml_alloc(length, sizeof(float));
        strips->before[axis] = ml_alloc(length, sizeof(float));
    }
    for (int radius = 0; radius < ML_AOI_RADII; radius++)
        strips->radii[radius] = ml_alloc(length, sizeof(float));
    strips->slots = ml_alloc(length, sizeof *strips->slots);
    strips->ids = ml_alloc(length, sizeof *strips->ids);
    strips->moved = ml_alloc(length, sizeof *strips->moved);
}

/* A record is filed where it is, or else where it was. */
static const float *place_of(const ml_aoi_record *record) {
    return isnan(record->now[0]) ? record->before : record->now;
}

/* By their bits, so that NaN equals NaN. */
static bool same_radii(const ml_aoi_record *a, const ml_aoi_record *b) {
    return !memcmp((const char *)a->radii, (const char *)b->radii, sizeof a->radii);
}

/* ML_MIN and ML_MAX give their second argument when the first is NaN. */
static void measure(ml_aoi_layer *layer) {
    float low[2] = {INFINITY, INFINITY}, high[2] = {0, 0}, step[2] = {0, 0};
    float least[ML_AOI_RADII] = {INFINITY, INFINITY, INFINITY}, most[ML_AOI_RADII] = {-1, -1, -1};
    bool uniform = true;
    for (size_t i = 0; i < layer->records.count; i++) {
        const ml_aoi_record *record = &layer->records.items[i];
        const float *place = place_of(record);
#pragma GCC unroll 2
        for (int axis = 0; axis < 2; axis++) {
            low[axis] = ML_MIN(place[axis], low[axis]);
            high[axis] = ML_MAX(place[axis], high[axis]);
            step[axis] = ML_MAX(fabsf(record->now[axis] - record->before[axis]), step[axis]);
        }
        if (i && same_radii(record, record - 1)) continue;
        uniform = i == 0;
#pragma GCC unroll 3
        for (int radius = 0; radius < ML_AOI_RADII; radius++) {
            least[radius] = ML_MIN(record->radii[radius], least[radius]);
            most[radius] = ML_MAX(record->radii[radius], most[radius]);
        }
    }
    memcpy(layer->low, low, sizeof low);
    memcpy(layer->high, high, sizeof high);
    memcpy(layer->least, least, sizeof least);
    memcpy(layer->most, most, sizeof most);
    layer->uniform = uniform;
    layer->longest_step = ML_MAX(step[0], step[1]);
}

/* Narrow strips hug a view, and wide ones fill the lanes. The best width goes with the spacing of
 * the entities, and is greater for a cross-list, which reads only slivers of each strip. */
static float strip_width_for(const ml_aoi_layer *layer, int axes, float view) {
    float area = (layer->high[0] - layer->low[0]) * (layer->high[1] - layer->low[1]);
    float spacing = sqrtf(area / (float)layer->records.count);
    float width = axes == 1 ? fminf(4 * spacing, 1.1F * view) : fminf(15 * spacing, 4 * view);
    return fmaxf(width, view / 4);
}

/* The buckets follow the number of records, so that sorting a few costs little in a large world. */
static void lay_out(ml_aoi_layer *layer, int axis, float strip_width, float bucket_width) {
    ml_aoi_strips *strips = &layer->along[axis];
    float length = layer->high[axis] - layer->low[axis] + bucket_width;
    float breadth = layer->high[!axis] - layer->low[!axis] + bucket_width;
    float budget = (float)layer->records.count * BUCKETS_PER_RECORD;
    float count = fmaxf(1, floorf(fminf(breadth / strip_width, sqrtf(budget))));
    float buckets = fmaxf(1, floorf(fminf(length / bucket_width, budget / count)));
    strips->origin[0] = layer->low[axis];
    strips->origin[1] = layer->low[!axis];
    strips->per_unit[0] = buckets / length;
    strips->per_unit[1] = count / breadth;
    strips->last[0] = (int64_t)buckets - 1;
    strips->last[1] = (int64_t)count - 1;
    strips->buckets = (uint32_t)buckets;
    strips->starts.count = (size_t)count * strips->buckets + 2;
    ML_RESERVE(strips->starts, strips->starts.count);
}

/* A counting sort. Counting two places on leaves `starts` right once the cursors have advanced. */
static void find_order(ml_aoi_layer *layer, int axis) {
    const ml_aoi_strips strips = layer->along[axis];
    uint32_t *starts = strips.starts.items, *keys = layer->keys.items;
    memset(starts, 0, strips.starts.count * sizeof *starts);
    for (size_t i = 0; i < layer->records.count; i++) {
        const float *place = place_of(&layer->records.items[i]);
        keys[i] = ml_aoi_strips_step(&strips, 1, place[!axis]) * strips.buckets +
                  ml_aoi_strips_step(&strips, 0, place[axis]);
        starts[keys[i] + 2]++;
    }
    uint32_t total = 0;
    for (size_t i = 2; i < strips.starts.count; i++) starts[i] = total += starts[i];
    for (uint32_t i = 0; i < layer->records.count; i++)
        layer->order.items[starts[keys[i] + 1]++] = i;
}

static void fill_columns(ml_aoi_layer *layer, int axis) {
    const ml_aoi_strips strips = layer->along[axis];
    const ml_aoi_record *records = layer->records.items;
    const uint32_t *order = layer->order.items;
    bool any_square = layer->most[ML_AOI_SQUARE_VIEW] >= 0;
    bool any_round = layer->most[ML_AOI_ROUND_VIEW] >= 0;
    for (size_t i = 0, count = layer->records.count; i < count; i++) {
        if (i + PREFETCH_AHEAD < count) {
            __builtin_prefetch(&records[order[i + PREFETCH_AHEAD]]);
            __builtin_prefetch(&records[order[i + PREFETCH_AHEAD]].id);
        }
        const ml_aoi_record *record = &records[order[i]];
        strips.now[0][i] = record->now[0];
        strips.now[1][i] = record->now[1];
        strips.before[0][i] = record->before[0];
        strips.before[1][i] = record->before[1];
        strips.radii[ML_AOI_SIZE][i] = record->radii[ML_AOI_SIZE];
        if (any_square) strips.radii[ML_AOI_SQUARE_VIEW][i] = record->radii[ML_AOI_SQUARE_VIEW];
        if (any_round) strips.radii[ML_AOI_ROUND_VIEW][i] = record->radii[ML_AOI_ROUND_VIEW];
        strips.slots[i] = record->slot;
        strips.ids[i] = record->id;
        strips.moved[i] = record->moved;
    }
}

void ml_aoi_layer_sort(ml_aoi_layer *layer, int axes, float view) {
    measure(layer);
    if (!layer->records.count) return;
    float bucket_width = view / (axes == 1 ? 8 : 64); /* at the finest; slivers need finer */
    ML_RESERVE(layer->keys, layer->records.count);
    ML_RESERVE(layer->order, layer->records.count);
    for (int axis = 0; axis < axes; axis++) {
        reserve_columns(&layer->along[axis], layer->records.count);
        lay_out(layer, axis, strip_width_for(layer, axes, view), bucket_width);
        find_order(layer, axis);
        fill_columns(layer, axis);
    }
}

void ml_aoi_layer_erase(ml_aoi_layer *layer, int axes, uint32_t slot, const float at[2]) {
    for (int axis = 0; axis < axes; axis++) {
        ml_aoi_strips *strips = &layer->along[axis];
        uint32_t bucket = ml_aoi_strips_step(strips, 0, at[axis]);
        uint32_t strip = ml_aoi_strips_step(strips, 1, at[!axis]);
        uint32_t i = ml_aoi_strips_run(strips, strip, bucket, bucket).begin;
        while (strips->slots[i] != slot) i++;
        for (int radius = 0; radius < ML_AOI_RADII; radius++) strips->radii[radius][i] = NAN;
    }
}
