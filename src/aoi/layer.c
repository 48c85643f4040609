#include "aoi/layer.h"

enum { BUCKETS_PER_RECORD = 4, PREFETCH_AHEAD = 32 };
enum { RECORDS_PER_BLANK = 3, FARTHEST_BLANK = 512 /* in buckets */ };
/* A spaced layer keeps its second axis in order only for views that hold this many records. */
enum { CROWDED_VIEW = 400 };
/* About so many stay in the cache, and about so many of one strip lie under a view. */
enum { CACHED_RECORDS = 20000, RUN_RECORDS = 64 };

static void free_columns(ml_aoi_strips *strips) {
    for (int axis = 0; axis < 2; axis++) {
        if (strips->before[axis] != strips->now[axis]) free(strips->before[axis]);
        free(strips->now[axis]);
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

static void reserve_columns(ml_aoi_strips *strips, size_t count, bool still) {
    if (count <= strips->capacity) return;
    free_columns(strips);
    strips->capacity = count + count / 4;
    size_t length = strips->capacity + ML_AOI_MAX_LANES;
    for (int axis = 0; axis < 2; axis++) {
        strips->now[axis] = ml_alloc(length, sizeof(float));
        strips->before[axis] = still ? strips->now[axis] : ml_alloc(length, sizeof(float));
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
        if (i && ml_aoi_same_radii(record->radii, record[-1].radii)) continue;
        uniform = i == 0;
        memcpy(layer->radii, record->radii, sizeof layer->radii);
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

static float spacing_of(const ml_aoi_layer *layer) {
    float area = (layer->high[0] - layer->low[0]) * (layer->high[1] - layer->low[1]);
    return sqrtf(area / (float)layer->records.count);
}

/* Narrow strips hug a view, and wide ones fill the lanes. The best width goes with the spacing of
 * the entities, and is greater for a cross-list, which reads only slivers of each strip. */
static float strip_width_for(const ml_aoi_layer *layer, float view) {
    float spacing = spacing_of(layer);
    float width =
        layer->axes == 1 ? fminf(4 * spacing, 1.1F * view) : fminf(15 * spacing, 4 * view);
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

static inline uint32_t key_of(const ml_aoi_strips *strips, int axis, const float at[2]) {
    return ml_aoi_strips_step(strips, 1, at[!axis]) * strips->buckets +
           ml_aoi_strips_step(strips, 0, at[axis]);
}

/* A counting sort. Counting two places on leaves `starts` right once the cursors have advanced. */
static void find_order(ml_aoi_layer *layer, int axis) {
    const ml_aoi_strips strips = layer->along[axis];
    uint32_t *starts = strips.starts.items, *keys = layer->keys.items;
    memset(starts, 0, strips.starts.count * sizeof *starts);
    for (size_t i = 0; i < layer->records.count; i++) {
        keys[i] = key_of(&strips, axis, place_of(&layer->records.items[i]));
        starts[keys[i] + 2]++;
    }
    uint32_t total = 0;
    for (size_t i = 2; i < strips.starts.count; i++) starts[i] = total += starts[i];
    for (uint32_t i = 0; i < layer->records.count; i++)
        layer->order.items[starts[keys[i] + 1]++] = i;
}

/* A column of views that no record has is never read, so filling it would only waste the cache. */
static inline void put_radii(const ml_aoi_layer *layer, const ml_aoi_strips *strips, size_t i,
                             const ml_aoi_record *record) {
    strips->radii[ML_AOI_SIZE][i] = record->radii[ML_AOI_SIZE];
    for (int view = ML_AOI_SQUARE_VIEW; view <= ML_AOI_ROUND_VIEW; view++)
        if (layer->most[view] >= 0) strips->radii[view][i] = record->radii[view];
}

static inline void put_still(const ml_aoi_strips *strips, size_t i, const ml_aoi_record *record) {
    strips->now[0][i] = record->now[0];
    strips->now[1][i] = record->now[1];
    strips->slots[i] = record->slot;
    strips->ids[i] = record->id;
}

static inline void blank(const ml_aoi_strips *strips, size_t i) {
    strips->now[0][i] = strips->now[1][i] = NAN;
    strips->slots[i] = ML_AOI_BLANK;
}

static inline void put(const ml_aoi_layer *layer, const ml_aoi_strips *strips, size_t i,
                       const ml_aoi_record *record) {
    put_still(strips, i, record);
    put_radii(layer, strips, i, record);
    if (!layer->still) {
        strips->before[0][i] = record->before[0];
        strips->before[1][i] = record->before[1];
        strips->moved[i] = record->moved;
    } else if (record->slot == ML_AOI_BLANK) {
        blank(strips, i);
    }
}

static void fill_columns(ml_aoi_layer *layer, int axis) {
    const ml_aoi_strips strips = layer->along[axis];
    const ml_aoi_record *records = layer->records.items;
    const uint32_t *order = layer->order.items;
    for (size_t i = 0, count = layer->records.count; i < count; i++) {
        if (i + PREFETCH_AHEAD < count) {
            __builtin_prefetch(&records[order[i + PREFETCH_AHEAD]]);
            __builtin_prefetch(&records[order[i + PREFETCH_AHEAD]].id);
        }
        put(layer, &strips, i, &records[order[i]]);
    }
}

/* A few records fit the lanes of one scan, so they stay as they are, in one bucket. */
static void keep_order(ml_aoi_layer *layer, int axis) {
    ml_aoi_strips *strips = &layer->along[axis];
    strips->per_unit[0] = strips->per_unit[1] = 0;
    strips->last[0] = strips->last[1] = 0;
    strips->buckets = 1;
    strips->starts.count = 0;
    ML_PUSH(strips->starts, 0);
    ML_PUSH(strips->starts, (uint32_t)layer->records.count);
    for (uint32_t i = 0; i < layer->records.count; i++)
        put(layer, strips, i, &layer->records.items[i]);
}

/* Each is filed beside a record, so that they are thickest where the records are. */
static void add_blanks(ml_aoi_layer *layer) {
    for (size_t i = 0, count = layer->records.count; i < count; i += RECORDS_PER_BLANK) {
        ml_aoi_record copy = layer->records.items[i];
        copy.slot = ML_AOI_BLANK;
        ML_PUSH(layer->records, copy);
    }
}

void ml_aoi_layer_sort(ml_aoi_layer *layer, int axes, float view) {
    measure(layer);
    layer->axes = axes;
    if (!layer->records.count) return;
    if (layer->spaced) {
        if (spacing_of(layer) * sqrtf(CROWDED_VIEW) > 2 * view) layer->axes = 1;
        add_blanks(layer);
    }
    float bucket_width = view / (layer->axes == 1 ? 8 : 64); /* at the finest; slivers need finer */
    for (int axis = 0; axis < layer->axes; axis++) {
        reserve_columns(&layer->along[axis], layer->records.count, layer->still);
        if (layer->records.count <= ML_AOI_FEW) {
            keep_order(layer, axis);
            continue;
        }
        ML_RESERVE(layer->keys, layer->records.count);
        ML_RESERVE(layer->order, layer->records.count);
        lay_out(layer, axis, strip_width_for(layer, view), bucket_width);
        find_order(layer, axis);
        fill_columns(layer, axis);
    }
}

/* The slot's index in a bucket, or the bucket's end. */
static inline uint32_t find_slot(const ml_aoi_strips *strips, uint32_t key, uint32_t slot) {
    uint32_t i = strips->starts.items[key], end = strips->starts.items[key + 1];
    while (i < end && strips->slots[i] != slot) i++;
    return i;
}

void ml_aoi_layer_prefetch(const ml_aoi_layer *layer, const float at[2], float reach) {
    if (layer->records.count < CACHED_RECORDS || layer->axes != 1) return;
    const ml_aoi_strips *strips = &layer->along[0];
    __builtin_prefetch(&strips->slots[strips->starts.items[key_of(strips, 0, at)]]);
    uint32_t first = ml_aoi_strips_step(strips, 0, at[0] - reach),
             last = ml_aoi_strips_step(strips, 0, at[0] + reach);
    uint32_t last_strip = ml_aoi_strips_step(strips, 1, at[1] + reach);
    for (uint32_t strip = ml_aoi_strips_step(strips, 1, at[1] - reach); strip <= last_strip;
         strip++) {
        ml_aoi_run run = ml_aoi_strips_run(strips, strip, first, last);
        for (uint32_t i = 0; i < RUN_RECORDS; i += ML_AOI_MAX_LANES) {
            __builtin_prefetch(&strips->now[0][run.begin + i]);
            __builtin_prefetch(&strips->now[1][run.begin + i]);
        }
    }
}

void ml_aoi_layer_erase(ml_aoi_layer *layer, uint32_t slot, const float at[2]) {
    for (int axis = 0; axis < layer->axes; axis++) {
        const ml_aoi_strips *strips = &layer->along[axis];
        blank(strips, find_slot(strips, key_of(strips, axis, at), slot));
    }
}

static void copy_still(const ml_aoi_layer *layer, const ml_aoi_strips *strips, uint32_t to,
                       uint32_t from) {
    for (int axis = 0; axis < 2; axis++) strips->now[axis][to] = strips->now[axis][from];
    for (int radius = 0; radius < ML_AOI_RADII && !layer->uniform; radius++)
        strips->radii[radius][to] = strips->radii[radius][from];
    strips->slots[to] = strips->slots[from];
    strips->ids[to] = strips->ids[from];
}

/* Brings the nearest blank into a bucket, and returns its index, or -1. Order within a bucket is
 * free, so the blank passes each one between by trading places with the record at its end. */
static int64_t fetch_blank(const ml_aoi_layer *layer, const ml_aoi_strips *strips, uint32_t key) {
    uint32_t *starts = strips->starts.items;
    uint32_t keys = (uint32_t)(strips->last[1] + 1) * strips->buckets;
    for (uint32_t tried = 0; tried <= 2 * FARTHEST_BLANK; tried++) {
        uint32_t other = tried % 2 ? key - (tried + 1) / 2 : key + tried / 2;
        if (other >= keys) continue;
        uint32_t i = find_slot(strips, other, ML_AOI_BLANK);
        if (i == starts[other + 1]) continue;
        while (other != key) {
            uint32_t edge = other > key ? starts[other--]++ : --starts[++other];
            if (edge != i) copy_still(layer, strips, i, edge);
            i = edge;
        }
        return i;
    }
    return -1;
}

static void widen(ml_aoi_layer *layer, const ml_aoi_record *record) {
    for (int axis = 0; axis < 2; axis++) {
        layer->low[axis] = ML_MIN(record->now[axis], layer->low[axis]);
        layer->high[axis] = ML_MAX(record->now[axis], layer->high[axis]);
    }
    if (ml_aoi_same_radii(record->radii, layer->radii)) return;
    layer->uniform = false;
    for (int radius = 0; radius < ML_AOI_RADII; radius++) {
        layer->least[radius] = ML_MIN(record->radii[radius], layer->least[radius]);
        layer->most[radius] = ML_MAX(record->radii[radius], layer->most[radius]);
    }
}

bool ml_aoi_layer_insert(ml_aoi_layer *layer, const ml_aoi_record *record) {
    for (int radius = 0; radius < ML_AOI_RADII; radius++)
        if (layer->most[radius] < 0 && !isnan(record->radii[radius])) return false;
    widen(layer, record);
    uint32_t places[2];
    for (int axis = 0; axis < layer->axes; axis++) {
        const ml_aoi_strips *strips = &layer->along[axis];
        int64_t place = fetch_blank(layer, strips, key_of(strips, axis, record->now));
        if (place < 0) {
            if (axis) blank(&layer->along[0], places[0]);
            return false;
        }
        places[axis] = (uint32_t)place;
        put_still(strips, places[axis], record);
        if (!layer->uniform) put_radii(layer, strips, places[axis], record);
    }
    return true;
}
