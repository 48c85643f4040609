/* A spatial join, in batches of three steps: list the chunks, scan them, and report the hits. */
#include "aoi/join.h"

/* A batch stays in the first-level cache. A run of up to EAGER_CHUNKS is listed with no branch. */
enum { BATCH_CHUNKS = 256, EAGER_CHUNKS = 4, LANES = ML_AOI_MAX_LANES };

typedef struct {
    ml_aoi_joiner *joiner;
    ml_aoi_join join;
    bool mutual; /* both ways, within one layer */
    int axis;
    const ml_aoi_strips *from;
    ml_aoi_scan scan;
    ml_aoi_probe probes[BATCH_CHUNKS];
} sweeper;

typedef enum { WATCHING, WATCHED, BOTH_WAYS } direction;

/** The two records of a hit, by index. */
typedef struct {
    uint32_t own, other;
} match;

static inline match match_of(const ml_aoi_scan *scan, uint32_t hit) {
    const ml_aoi_chunk *chunk = &scan->chunks[hit >> ML_AOI_CHUNK_SHIFT];
    return (match){scan->probes[chunk->probe].index,
                   chunk->begin + (hit >> ML_AOI_LANE_SHIFT) % LANES};
}

static unsigned places_of(const ml_aoi_strips *strips, uint32_t i) {
    return (isnan(strips->before[0][i]) ? 0 : ML_AOI_OLD_PLACE) |
           (isnan(strips->now[0][i]) ? 0 : ML_AOI_NEW_PLACE);
}

/* Whether a hit is an enter or a leave is unpredictable, so it is written as both and counted as
 * one, with no branch. Returns the end of the hits that are neither. */
static inline __attribute__((always_inline)) uint32_t *
report_crossings(const sweeper *self, uint32_t *hits, const uint32_t *end, direction sense) {
    ml_aoi_pairs *leaves = &self->joiner->space->events[ML_AOI_LEAVE];
    ml_aoi_pairs *enters = &self->joiner->space->events[ML_AOI_ENTER];
    size_t each = sense == BOTH_WAYS ? 2 : 1;
    ML_RESERVE(*leaves, leaves->count + (size_t)(end - hits) * each);
    ML_RESERVE(*enters, enters->count + (size_t)(end - hits) * each);
    ml_aoi_pair *leave = leaves->items + leaves->count, *enter = enters->items + enters->count;
    const ml_aoi_scan scan = self->scan;
    const uint64_t *own_ids = self->from->ids, *other_ids = scan.strips->ids;
    uint32_t *rest = hits;
    for (; hits < end; hits++) {
        uint32_t hit = *hits, was_in = hit & ML_AOI_WAS_IN, is_in = (hit & ML_AOI_IS_IN) != 0;
        match found = match_of(&scan, hit);
        uint64_t own = own_ids[found.own], other = other_ids[found.other];
        if (__builtin_expect(was_in == is_in || own == other, 0)) {
            *rest++ = hit;
            continue;
        }
        *leave = *enter = sense == WATCHED ? (ml_aoi_pair){other, own} : (ml_aoi_pair){own, other};
        if (sense == BOTH_WAYS) leave[1] = enter[1] = (ml_aoi_pair){other, own};
        leave += was_in * each;
        enter += is_in * each;
    }
    leaves->count = (size_t)(leave - leaves->items);
    enters->count = (size_t)(enter - enters->items);
    return rest;
}

/* Pairs that stayed in view, and those that need the exact test. */
static void report_rest(const sweeper *self, const uint32_t *hits, const uint32_t *end,
                        bool watching) {
    ml_aoi *space = self->joiner->space;
    const ml_aoi_strips *watchers = watching ? self->from : self->scan.strips;
    const ml_aoi_strips *markers = watching ? self->scan.strips : self->from;
    for (; hits < end; hits++) {
        match found = match_of(&self->scan, *hits);
        uint32_t who = watching ? found.own : found.other,
                 what = watching ? found.other : found.own;
        if (!(*hits & ML_AOI_IS_IN) || !(*hits & ML_AOI_WAS_IN))
            ml_aoi_test_pair(space, watchers->slots[who], markers->slots[what],
                             places_of(watchers, who) & places_of(markers, what));
        else if (markers->moved[what] && watchers->ids[who] != markers->ids[what])
            ML_PUSH(space->events[ML_AOI_MOVE],
                    (ml_aoi_pair){watchers->ids[who], markers->ids[what]});
    }
}

static void run_batch(sweeper *self, const ml_aoi_chunk *listed) {
    ml_aoi_joiner *joiner = self->joiner;
    self->scan.chunk_count = (uint32_t)(listed - joiner->chunks.items);
    ML_RESERVE(joiner->hits, (size_t)self->scan.chunk_count * LANES + 1);
    uint32_t *hits = joiner->hits.items;
    const uint32_t *end = joiner->scan(&self->scan, hits);
    bool watching = self->join.reached == ML_AOI_SIZE;
    /* Half a record cannot tell a crossing from a pair that is in view at both ends of a jump. */
    if (end != hits && !self->join.from->halved && !self->join.to->halved)
        end = self->join.both_ways ? report_crossings(self, hits, end, BOTH_WAYS)
              : watching           ? report_crossings(self, hits, end, WATCHING)
                                   : report_crossings(self, hits, end, WATCHED);
    report_rest(self, hits, end, watching);
    if (self->join.both_ways) report_rest(self, hits, end, !watching);
}

static inline ml_aoi_chunk *list_run(ml_aoi_chunk *out, ml_aoi_run run, uint16_t probe) {
    uint32_t length = run.end - run.begin, count = (length + LANES - 1) / LANES;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < EAGER_CHUNKS; i++)
        out[i] = (ml_aoi_chunk){run.begin + i * LANES, LANES, probe};
    for (uint32_t i = EAGER_CHUNKS; i < count; i++)
        out[i] = (ml_aoi_chunk){run.begin + i * LANES, LANES, probe};
    out[length / LANES].count = length % LANES;
    return out + count;
}

/** The buckets and strips under a view, where it was or where it is. */
typedef struct {
    uint32_t first, last, strip, last_strip;
} window;

/* A grid reads all of each strip under the view. */
static inline ml_aoi_chunk *list_view(const sweeper *self, ml_aoi_chunk *out, window view,
                                      uint16_t number) {
    const ml_aoi_strips *strips = self->scan.strips;
    if (self->mutual) {
        /* Those that come before the probe have looked at it already. */
        const ml_aoi_probe *probe = &self->probes[number];
        view.strip =
            ml_aoi_strips_step(strips, 1, isnan(probe->now[1]) ? probe->before[1] : probe->now[1]);
        ml_aoi_run own = ml_aoi_strips_run(strips, view.strip++, view.first, view.last);
        out = list_run(out, (ml_aoi_run){probe->index + 1, own.end}, number);
    }
    for (uint32_t strip = view.strip; strip <= view.last_strip; strip++)
        out = list_run(out, ml_aoi_strips_run(strips, strip, view.first, view.last), number);
    return out;
}

/* A cross-list reads only the slivers between the core and the edges: along x for the pairs that
 * are outside the core in x, and along y for the others. */
static inline ml_aoi_chunk *list_slivers(const sweeper *self, ml_aoi_chunk *out, window view,
                                         uint16_t number) {
    const ml_aoi_strips *strips = self->scan.strips;
    const ml_aoi_probe *probe = &self->probes[number];
    float at = probe->now[self->axis], core = probe->core - self->joiner->rounding;
    uint32_t own = ml_aoi_strips_step(strips, 0, at);
    uint32_t near_last = ML_MIN(ml_aoi_strips_step(strips, 0, at - core), own);
    uint32_t far_first = ML_MAX(ml_aoi_strips_step(strips, 0, at + core), own + 1);
    for (uint32_t strip = view.strip; strip <= view.last_strip; strip++) {
        if (!self->mutual)
            out = list_run(out, ml_aoi_strips_run(strips, strip, view.first, near_last), number);
        out = list_run(out, ml_aoi_strips_run(strips, strip, far_first, view.last), number);
    }
    return out;
}

/* No pair that is nearer than this along an axis now was out of reach along it before. */
static float core_of(const sweeper *self, float radius, float step) {
    const ml_aoi_layer *to = self->join.to;
    float slack = step + to->longest_step + 2 * self->joiner->rounding;
    return radius + to->least[self->join.reached] - slack;
}

static inline ml_aoi_chunk *list_probe(sweeper *self, ml_aoi_chunk *out, uint32_t i,
                                       uint16_t number) {
    const ml_aoi_strips *from = self->from, *strips = self->scan.strips;
    const ml_aoi_layer *to = self->join.to;
    float x = from->now[0][i], y = from->now[1][i], radius = from->radii[self->join.own_radius][i];
    float old_x = from->before[0][i], old_y = from->before[1][i];
    /* Both sides of a mutual pair must agree on the core. */
    float step = self->mutual ? to->longest_step : ML_MAX(fabsf(x - old_x), fabsf(y - old_y));
    self->probes[number] =
        (ml_aoi_probe){{x, y}, {old_x, old_y}, radius, core_of(self, radius, step), i};

    if (isnan(old_x)) old_x = x, old_y = y; /* ML_MIN and ML_MAX pass over a NaN that is first */
    float reach =
        radius + to->most[self->join.reached] + to->longest_step + 2 * self->joiner->rounding;
    float left = ML_MIN(x, old_x) - reach, right = ML_MAX(x, old_x) + reach;
    float top = ML_MIN(y, old_y) - reach, bottom = ML_MAX(y, old_y) + reach;
    if (right < to->low[0] || left > to->high[0] || bottom < to->low[1] || top > to->high[1])
        return out;
    window view = {ml_aoi_strips_step(strips, 0, self->axis ? top : left),
                   ml_aoi_strips_step(strips, 0, self->axis ? bottom : right),
                   ml_aoi_strips_step(strips, 1, self->axis ? left : top),
                   ml_aoi_strips_step(strips, 1, self->axis ? right : bottom)};
    return self->scan.lanes == ML_AOI_ALL_LANES ? list_view(self, out, view, number)
                                                : list_slivers(self, out, view, number);
}

static void sweep_axis(sweeper *self, int axis, ml_aoi_lanes lanes) {
    ml_aoi_joiner *joiner = self->joiner;
    const ml_aoi_strips *from = &self->join.from->along[axis], *to = &self->join.to->along[axis];
    size_t most_for_one = self->join.to->records.count / LANES + 2 * ((size_t)to->last[1] + 1);
    ML_RESERVE(joiner->chunks, BATCH_CHUNKS + most_for_one + EAGER_CHUNKS);
    self->axis = axis;
    self->from = from;
    self->scan.strips = to;
    self->scan.radii = to->radii[self->join.reached];
    self->scan.chunks = joiner->chunks.items;
    self->scan.lanes = lanes;

    ml_aoi_chunk *listed = joiner->chunks.items;
    uint16_t probes = 0;
    for (uint32_t i = 0; i < self->join.from->records.count; i++) {
        if (isnan(from->radii[self->join.own_radius][i])) continue;
        if (self->join.movers_only && !from->moved[i]) continue;
        listed = list_probe(self, listed, i, probes++);
        if (probes < BATCH_CHUNKS && listed < joiner->chunks.items + BATCH_CHUNKS) continue;
        run_batch(self, listed);
        if (ml_aoi_overflowed(joiner->space)) return;
        listed = joiner->chunks.items;
        probes = 0;
    }
    run_batch(self, listed);
}

/* Only a square's edges sweep slivers, and pairs that stay are not in them. Unless the core is a
 * few buckets wide, they are also no less to read than the whole view. */
static bool slivers_suffice(const sweeper *self) {
    const ml_aoi_layer *from = self->join.from, *to = self->join.to;
    if (from->axes == 1 || to->axes == 1 || self->scan.round || self->scan.with_stays ||
        from->partial || to->partial)
        return false;
    float radius = from->most[self->join.own_radius];
    float core = core_of(self, radius, from->longest_step) - self->joiner->rounding;
    return core * ML_MIN(to->along[0].per_unit[0], to->along[1].per_unit[0]) > 2;
}

void ml_aoi_join_layers(ml_aoi_joiner *joiner, ml_aoi_join join) {
    sweeper self;
    self.joiner = joiner;
    self.join = join;
    self.mutual = join.from == join.to && join.both_ways;
    bool round = join.own_radius == ML_AOI_ROUND_VIEW || join.reached == ML_AOI_ROUND_VIEW;
    bool markers_are_still = join.movers_only && join.reached == ML_AOI_SIZE && !join.both_ways;
    self.scan = (ml_aoi_scan){
        .probes = self.probes,
        .radii_mask = join.to->uniform ? 0 : UINT32_MAX,
        .doubt = join.from->whole && join.to->whole && !round ? 0 : joiner->rounding,
        .round = round,
        .with_stays = !joiner->space->config.skip_moves && !markers_are_still,
    };
    if (slivers_suffice(&self)) {
        sweep_axis(&self, 0, ML_AOI_OUTSIDE_CORE);
        sweep_axis(&self, 1, ML_AOI_INSIDE_CORE);
    } else {
        sweep_axis(&self, 0, ML_AOI_ALL_LANES);
    }
}
