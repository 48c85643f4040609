/* The cross-list and grid kinds. Each update sorts the active entities anew and joins them with
 * everyone, so the index is three layers:
 *
 *   sleeping    entities that have stood still, sorted once; while few change at a time, those that
 *               stop are inserted again
 *   stepping    active entities, one record each, with where they were and where they are
 *   irregular   what would widen everyone's search if it were among those: outsized markers, and
 *               the two halves (old place, new place) of a spawn, removal, jump or change of radius
 */
#include <string.h>

#include "aoi/join.h"

/* In typical view radii. */
#define LONGEST_STEP 0.5F
#define LARGEST_SIZE 1.0F
#define WIDEST_SLEEPING_VIEW 8.0F

/* Floats add whole numbers exactly while the sums stay below 2^24. */
#define LARGEST_WHOLE_EXTENT 0x1p21

enum { PREFETCH_AHEAD = 24 };
/* Every so many inserts count as a wasted visit, so that the strips follow a crowd that drifts. */
enum { INSERTS_PER_VISIT = 32 };

typedef enum { NOWHERE, SLEEPING, ACTIVE } slot_state;

typedef struct {
    ml_aoi_joiner joiner;
    int axes; /* 2 for a cross-list, 1 for a grid */
    ml_aoi_layer sleeping, stepping, irregular;
    ML_VEC(uint8_t) states; /* by slot */
    ml_aoi_slots active;
    int64_t erased; /* from the sleeping, less those inserted */
    size_t waste;   /* blank and idle active records, summed since the last sort */
    size_t inserts;
    int64_t view_log_sum, watchers;
    double longest_radius; /* any radius past the diagonal is as good as another */
    float typical_view;
    bool whole_frame;
} sweep;

static void *create(const ml_aoi *space) {
    const ml_aoi_config *config = &space->config;
    sweep *self = ML_NEW(sweep);
    self->joiner.scan = ml_aoi_choose_scanner(config->simd);
    self->sleeping.still = true;
    self->axes = config->kind == ML_AOI_CROSSLIST ? 2 : 1;
    self->joiner.rounding = (float)(space->extent * 0x1p-19 + space->margin);
    self->longest_radius = 2 * (space->extent < 1 ? space->extent : ceil(space->extent));
    self->typical_view = (float)space->extent;
    self->whole_frame = space->extent >= 1 && space->extent <= LARGEST_WHOLE_EXTENT &&
                        config->min_x == floor(config->min_x) &&
                        config->min_y == floor(config->min_y);
    ml_aoi_layer_sort(&self->sleeping, 0, 0);
    ml_aoi_layer_sort(&self->stepping, 0, 0);
    ml_aoi_layer_sort(&self->irregular, 0, 0);
    return self;
}

static void destroy(void *index) {
    sweep *self = index;
    ml_aoi_layer_free(&self->sleeping);
    ml_aoi_layer_free(&self->stepping);
    ml_aoi_layer_free(&self->irregular);
    free(self->joiner.hits.items);
    free(self->joiner.chunks.items);
    free(self->states.items);
    free(self->active.items);
    free(self);
}

/* A float's bits rise with its logarithm, so their mean gives a geometric mean of the views. A few
 * giant views do not skew that, and the sum is exact. */
static void count_view(const ml_aoi *space, const ml_aoi_state *state, int sign) {
    if (!state->watches) return;
    sweep *self = space->index;
    float view = (float)fmin(fmax(state->radius, space->extent * 0x1p-16), space->extent);
    int32_t bits;
    memcpy(&bits, &view, sizeof bits);
    self->view_log_sum += (int64_t)sign * bits;
    self->watchers += sign;
}

static void find_typical_view(sweep *self) {
    if (!self->watchers) return;
    int32_t bits = (int32_t)(self->view_log_sum / self->watchers);
    memcpy(&self->typical_view, &bits, sizeof bits);
}

static inline void locate(const ml_aoi *space, const ml_aoi_state *state, float out[2]) {
    out[0] = state ? (float)(state->x - space->config.min_x) : NAN;
    out[1] = state ? (float)(state->y - space->config.min_y) : NAN;
}

static inline bool is_whole(const ml_aoi_state *state) {
    return !state || (state->whole_radii & (state->x == (double)(int64_t)state->x) &
                      (state->y == (double)(int64_t)state->y));
}

/* Either state may be NULL. If neither is, they differ in position at most. */
static inline __attribute__((always_inline)) void describe(const ml_aoi *space, uint32_t slot,
                                                           const ml_aoi_state *before,
                                                           const ml_aoi_state *now,
                                                           ml_aoi_record *record) {
    const ml_aoi_state *state = now ? now : before;
    locate(space, now, record->now);
    locate(space, before, record->before);
    double longest = ((const sweep *)space->index)->longest_radius;
    float view = state->watches ? (float)ML_MIN(state->radius, longest) : NAN;
    record->radii[ML_AOI_SIZE] = state->marks ? (float)ML_MIN(state->size, longest) : NAN;
    record->radii[ML_AOI_SQUARE_VIEW] = state->round ? NAN : view;
    record->radii[ML_AOI_ROUND_VIEW] = state->round ? view : NAN;
    record->moved = !before || !now || ((before->x != now->x) | (before->y != now->y));
    record->slot = slot;
    record->id = space->entities.items[slot].id;
}

static inline __attribute__((always_inline)) void add_record(const ml_aoi *space,
                                                             ml_aoi_layer *layer, uint32_t slot,
                                                             const ml_aoi_state *before,
                                                             const ml_aoi_state *now) {
    ML_RESERVE(layer->records, layer->records.count + 1);
    describe(space, slot, before, now, &layer->records.items[layer->records.count++]);
    layer->whole = layer->whole && is_whole(before) && is_whole(now);
}

static void clear(const sweep *self, ml_aoi_layer *layer) {
    layer->records.count = 0;
    layer->partial = layer->halved = false;
    layer->whole = self->whole_frame;
}

/* The most entities that a small update changes. */
static size_t small_update(const ml_aoi *space) { return 1 + space->count / 32; }

static void sort(const sweep *self, ml_aoi_layer *layer) {
    /* A few need a second axis only to read the slivers of the sleeping. */
    bool plain = !layer->still && layer->records.count <= ML_AOI_FEW && self->sleeping.axes == 1;
    ml_aoi_layer_sort(layer, plain ? 1 : self->axes, self->typical_view);
}

static bool is_outsized(const sweep *self, const ml_aoi_state *state) {
    return state->marks && state->size > LARGEST_SIZE * self->typical_view;
}

static bool may_sleep(const sweep *self, const ml_aoi_state *state) {
    bool wide = state->watches && state->radius > WIDEST_SLEEPING_VIEW * self->typical_view;
    return !wide && !is_outsized(self, state);
}

/* Sorts everyone who is standing still into the sleeping layer. */
static void sleep_idle(const ml_aoi *space) {
    sweep *self = space->index;
    clear(self, &self->sleeping);
    self->sleeping.spaced = space->changed.count <= small_update(space);
    self->active.count = self->waste = 0;
    self->erased = 0;
    for (uint32_t slot = 0; slot < space->entities.count; slot++) {
        const ml_aoi_entity *entity = &space->entities.items[slot];
        bool changed = ml_aoi_changed(space, entity);
        if (!changed && !ml_aoi_present(&entity->now)) {
            self->states.items[slot] = NOWHERE;
        } else if (changed || !may_sleep(self, &entity->now)) {
            self->states.items[slot] = ACTIVE;
            ML_PUSH(self->active, slot);
        } else {
            self->states.items[slot] = SLEEPING;
            add_record(space, &self->sleeping, slot, &entity->now, &entity->now);
        }
    }
    sort(self, &self->sleeping);
}

static bool insert_sleeping(const ml_aoi *space, uint32_t slot) {
    sweep *self = space->index;
    const ml_aoi_state *state = &space->entities.items[slot].now;
    ml_aoi_record record;
    describe(space, slot, state, state, &record);
    /* Failing is slow, so after one failure the rest wait for the next sort. */
    self->sleeping.spaced = ml_aoi_layer_insert(&self->sleeping, &record);
    if (!self->sleeping.spaced) return false;
    self->sleeping.whole &= is_whole(state);
    self->states.items[slot] = SLEEPING;
    self->erased--;
    self->waste += ++self->inserts % INSERTS_PER_VISIT == 0;
    return true;
}

/* Moves the active entities that are standing still into the sleeping layer, with no sort. */
static void insert_idle(const ml_aoi *space) {
    sweep *self = space->index;
    size_t kept = 0;
    for (size_t i = 0; i < self->active.count; i++) {
        uint32_t slot = self->active.items[i];
        const ml_aoi_entity *entity = &space->entities.items[slot];
        bool idle = !ml_aoi_changed(space, entity) && may_sleep(self, &entity->now);
        if (!idle || !self->sleeping.spaced || !insert_sleeping(space, slot))
            self->active.items[kept++] = slot;
    }
    self->active.count = kept;
}

static void wake_changed(const ml_aoi *space) {
    sweep *self = space->index;
    while (self->states.count < space->entities.count) ML_PUSH(self->states, NOWHERE);
    for (size_t i = 0; i < space->changed.count; i++) {
        uint32_t slot = space->changed.items[i];
        if (self->states.items[slot] == ACTIVE) continue;
        if (self->states.items[slot] == SLEEPING) {
            float at[2];
            locate(space, &space->entities.items[slot].before, at);
            ml_aoi_layer_erase(&self->sleeping, slot, at);
            self->erased++;
        }
        self->states.items[slot] = ACTIVE;
        ML_PUSH(self->active, slot);
    }
}

static inline bool only_stepped(const sweep *self, const ml_aoi_state *before,
                                const ml_aoi_state *now) {
    double longest = LONGEST_STEP * self->typical_view;
    return before->watches == now->watches && before->marks == now->marks &&
           before->round == now->round && before->radius == now->radius &&
           before->size == now->size && fabs(before->x - now->x) <= longest &&
           fabs(before->y - now->y) <= longest;
}

static void add_halves(const ml_aoi *space, uint32_t slot, const ml_aoi_state *before,
                       const ml_aoi_state *now) {
    sweep *self = space->index;
    if (ml_aoi_present(before)) add_record(space, &self->irregular, slot, before, NULL);
    if (ml_aoi_present(now)) add_record(space, &self->irregular, slot, NULL, now);
    self->irregular.partial = true;
    self->irregular.halved |= ml_aoi_present(before) && ml_aoi_present(now);
    count_view(space, before, -1);
    count_view(space, now, 1);
}

static void sort_active(const ml_aoi *space) {
    sweep *self = space->index;
    bool had_irregular = self->irregular.records.count;
    clear(self, &self->stepping);
    clear(self, &self->irregular);
    size_t kept = 0;
    for (size_t i = 0; i < self->active.count; i++) {
        uint32_t slot = self->active.items[i];
        if (i + PREFETCH_AHEAD < self->active.count) {
            const ml_aoi_entity *later =
                &space->entities.items[self->active.items[i + PREFETCH_AHEAD]];
            __builtin_prefetch(later);
            __builtin_prefetch(&later->before);
        }
        const ml_aoi_entity *entity = &space->entities.items[slot];
        const ml_aoi_state *before = ml_aoi_before(space, entity), *now = &entity->now;
        if (!ml_aoi_present(now) || !only_stepped(self, before, now))
            add_halves(space, slot, before, now);
        else
            add_record(space, is_outsized(self, now) ? &self->irregular : &self->stepping, slot,
                       before, now);
        if (ml_aoi_present(now))
            self->active.items[kept++] = slot;
        else
            self->states.items[slot] = NOWHERE;
    }
    self->active.count = kept;
    if (self->irregular.records.count) find_typical_view(self);
    sort(self, &self->stepping);
    if (had_irregular || self->irregular.records.count) sort(self, &self->irregular);
}

/* Watchers look for markers, unless the markers are fewer. Then each marker looks as far as the
 * widest view, which is why no giant view may sleep. */
static bool markers_look(const sweep *self, const ml_aoi_layer *watchers, ml_aoi_radius view,
                         const ml_aoi_layer *markers) {
    if (watchers == &self->sleeping || markers == &self->sleeping)
        return watchers == &self->sleeping;
    return markers->records.count < watchers->records.count / 2 &&
           watchers->most[view] <= WIDEST_SLEEPING_VIEW * self->typical_view;
}

static void join(sweep *self, const ml_aoi_layer *watchers, const ml_aoi_layer *markers,
                 bool both_ways) {
    bool movers_only = watchers == &self->sleeping || markers == &self->sleeping;
    for (ml_aoi_radius view = ML_AOI_SQUARE_VIEW; view <= ML_AOI_ROUND_VIEW; view++) {
        if (watchers->most[view] < 0 || markers->most[ML_AOI_SIZE] < 0) continue;
        ml_aoi_join forward = {watchers, markers, view, ML_AOI_SIZE, movers_only, both_ways};
        ml_aoi_join backward = {markers, watchers, ML_AOI_SIZE, view, movers_only, both_ways};
        ml_aoi_join_layers(&self->joiner,
                           markers_look(self, watchers, view, markers) ? backward : forward);
    }
}

/* Finds the events of every pair with one entity in each layer. */
static inline void join_pairs(sweep *self, const ml_aoi_layer *a, const ml_aoi_layer *b) {
    if (!a->records.count || b->records.count <= (a == b)) return;
    bool both_ways = a->uniform && b->uniform && ml_aoi_same_radii(a->radii, b->radii);
    join(self, a, b, both_ways);
    if (a != b && !both_ways) join(self, b, a, false);
}

static void update(ml_aoi *space) {
    sweep *self = space->index;
    self->joiner.space = space;
    if (self->sleeping.spaced) {
        float at[2];
        locate(space, &space->entities.items[space->changed.items[0]].before, at);
        ml_aoi_layer_prefetch(&self->sleeping, at, self->typical_view);
        insert_idle(space);
    }
    wake_changed(space);
    /* Re-sorting costs about one wasted visit to everyone, so it waits for that much waste. The
     * places of a few that have left are no waste, since others will take them. */
    int64_t spare = self->sleeping.spaced ? (int64_t)small_update(space) : 0;
    self->waste +=
        (size_t)ML_MAX(self->erased - spare, 0) + self->active.count - space->changed.count;
    if (self->waste > space->entities.count / 2) sleep_idle(space);
    sort_active(space);
    join_pairs(self, &self->stepping, &self->stepping);
    join_pairs(self, &self->stepping, &self->irregular);
    join_pairs(self, &self->stepping, &self->sleeping);
    join_pairs(self, &self->irregular, &self->irregular);
    join_pairs(self, &self->irregular, &self->sleeping);
}

static void find_in(ml_aoi *space, const ml_aoi_layer *layer, ml_aoi_radius radius,
                    ml_aoi_box box) {
    if (layer->most[radius] < 0) return;
    const ml_aoi_config *config = &space->config;
    const ml_aoi_strips *strips = &layer->along[0];
    /* A radius was cut short only if it reaches everywhere, so the box is cut to the space too. */
    double reach = layer->most[radius] * (1 + 0x1p-20) + ((sweep *)space->index)->joiner.rounding;
    float left = (float)(fmin(fmax(box.left - config->min_x, 0), config->width) - reach);
    float top = (float)(fmin(fmax(box.top - config->min_y, 0), config->height) - reach);
    float right = (float)(fmin(fmax(box.right - config->min_x, 0), config->width) + reach);
    float bottom = (float)(fmin(fmax(box.bottom - config->min_y, 0), config->height) + reach);
    uint32_t first = ml_aoi_strips_step(strips, 0, left),
             last = ml_aoi_strips_step(strips, 0, right);
    uint32_t last_strip = ml_aoi_strips_step(strips, 1, bottom);
    for (uint32_t strip = ml_aoi_strips_step(strips, 1, top); strip <= last_strip; strip++) {
        ml_aoi_run run = ml_aoi_strips_run(strips, strip, first, last);
        for (uint32_t i = run.begin; i < run.end; i++)
            if (strips->now[1][i] >= top && strips->now[1][i] <= bottom &&
                !isnan(strips->radii[radius][i]))
                ML_PUSH(space->found, strips->slots[i]);
    }
}

static void find(ml_aoi *space, ml_aoi_radius radius, ml_aoi_box box) {
    const sweep *self = space->index;
    find_in(space, &self->sleeping, radius, box);
    find_in(space, &self->stepping, radius, box);
    find_in(space, &self->irregular, radius, box);
}

static void find_markers(ml_aoi *space, ml_aoi_box box) { find(space, ML_AOI_SIZE, box); }

static void find_watchers(ml_aoi *space, ml_aoi_box box) {
    find(space, ML_AOI_SQUARE_VIEW, box);
    find(space, ML_AOI_ROUND_VIEW, box);
}

const ml_aoi_method ml_aoi_sweep_method = {create, destroy, update, find_markers, find_watchers};
