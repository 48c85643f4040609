/* A join goes in batches of three steps: plan the chunks, scan them, and report the hits. */
#include "aoi/join.h"

/* A batch stays in the first-level cache. A run of up to EAGER_CHUNKS is planned with no branch. */
enum { BATCH_CHUNKS = 256, EAGER_CHUNKS = 4, LANES = ML_AOI_MAX_LANES };

typedef struct {
    ml_aoi_joiner *joiner;
    ml_aoi_join join;
    int axis;
    const ml_aoi_strips *from;
    ml_aoi_scan scan;
    ml_aoi_probe probes[BATCH_CHUNKS];
} sweeper;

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

/* Whether a hit is an enter or a leave is a coin toss, so it is written as both and counted as
 * one, with no branch. Returns the end of the hits that this leaves over. */
static inline __attribute__((always_inline)) uint32_t *
report_crossings(const sweeper *self, uint32_t *hits, const uint32_t *end, bool watching) {
    ml_aoi_pairs *leaves = &self->joiner->space->events[ML_AOI_LEAVE];
    ml_aoi_pairs *enters = &self->joiner->space->events[ML_AOI_ENTER];
    ML_RESERVE(*leaves, leaves->count + (size_t)(end - hits));
    ML_RESERVE(*enters, enters->count + (size_t)(end - hits));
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
        *leave = *enter = watching ? (ml_aoi_pair){own, other} : (ml_aoi_pair){other, own};
        leave += was_in;
        enter += is_in;
    }
    leaves->count = (size_t)(leave - leaves->items);
    enters->count = (size_t)(enter - enters->items);
    return rest;
}

/* Pairs that stayed in view, and those that need the exact test. */
static void report_rest(const sweeper *self, const uint32_t *hits, const uint32_t *end) {
    ml_aoi *space = self->joiner->space;
    bool watching = self->join.reached == ML_AOI_SIZE;
    const ml_aoi_strips *watchers = watching ? self->from : self->scan.strips;
    const ml_aoi_strips *markers = watching ? self->scan.strips : self->from;
    for (; hits < end; hits++) {
        match found = match_of(&self->scan, *hits);
        uint32_t who = watching ? found.own : found.other,
                 what = watching ? found.other : found.own;
        if (!(*hits & ML_AOI_IS_IN) || !(*hits & ML_AOI_WAS_IN))
            ml_aoi_judge(space, watchers->slots[who], markers->slots[what],
                         places_of(watchers, who) & places_of(markers, what));
        else if (markers->moved[what] && watchers->ids[who] != markers->ids[what])
            ML_PUSH(space->events[ML_AOI_MOVE],
                    (ml_aoi_pair){watchers->ids[who], markers->ids[what]});
    }
}

static void run_batch(sweeper *self, const ml_aoi_chunk *planned) {
    ml_aoi_joiner *joiner = self->joiner;
    self->scan.chunk_count = (uint32_t)(planned - joiner->chunks.items);
    ML_RESERVE(joiner->hits, (size_t)self->scan.chunk_count * LANES + 1);
    uint32_t *hits = joiner->hits.items;
    const uint32_t *end = joiner->scan(&self->scan, hits);
    /* Half a record cannot tell a crossing from a pair that is in view at both ends of a jump. */
    if (end != hits && !self->join.from->halved && !self->join.to->halved)
        end = self->join.reached == ML_AOI_SIZE ? report_crossings(self, hits, end, true)
                                                : report_crossings(self, hits, end, false);
    report_rest(self, hits, end);
}

static inline ml_aoi_chunk *plan_run(ml_aoi_chunk *out, ml_aoi_run run, uint16_t probe) {
    uint32_t length = run.end - run.begin, count = (length + LANES - 1) / LANES;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < EAGER_CHUNKS; i++)
        out[i] = (ml_aoi_chunk){run.begin + i * LANES, LANES, probe};
    for (uint32_t i = EAGER_CHUNKS; i < count; i++)
        out[i] = (ml_aoi_chunk){run.begin + i * LANES, LANES, probe};
    out[length / LANES].count = length % LANES;
    return out + count;
}

/* Where a probe looks, along one axis. What crossed its edge is within `outer`, and not strictly
 * within `core`. */
typedef struct {
    float outer[2], core[2];
} span;

static inline span span_of(float now, float before, float farthest, float nearest) {
    float low = ML_MIN(now, before), high = ML_MAX(now, before);
    return (span){{low - farthest, high + farthest}, {high - nearest, low + nearest}};
}

/* A grid reads all of each strip under the view. A cross-list reads only the slivers that the
 * edges swept: along x for pairs outside the core in x, and along y for those inside it. */
static inline ml_aoi_chunk *plan_look(const sweeper *self, ml_aoi_chunk *out, span along,
                                      span across, uint16_t probe) {
    const ml_aoi_strips *strips = self->scan.strips;
    uint32_t first = ml_aoi_strips_step(strips, 0, along.outer[0]);
    uint32_t last = ml_aoi_strips_step(strips, 0, along.outer[1]);
    uint32_t strip = ml_aoi_strips_step(strips, 1, across.outer[0]);
    uint32_t last_strip = ml_aoi_strips_step(strips, 1, across.outer[1]);
    if (self->scan.lanes == ML_AOI_ALL_LANES) {
        for (; strip <= last_strip; strip++)
            out = plan_run(out, ml_aoi_strips_run(strips, strip, first, last), probe);
        return out;
    }
    uint32_t near_last = ML_MIN(ml_aoi_strips_step(strips, 0, along.core[0]), last);
    uint32_t far_first = ML_MAX(ml_aoi_strips_step(strips, 0, along.core[1]), near_last + 1);
    for (; strip <= last_strip; strip++) {
        out = plan_run(out, ml_aoi_strips_run(strips, strip, first, near_last), probe);
        out = plan_run(out, ml_aoi_strips_run(strips, strip, far_first, last), probe);
    }
    return out;
}

static inline ml_aoi_chunk *plan_probe(sweeper *self, ml_aoi_chunk *out, uint32_t i,
                                       uint16_t number) {
    const ml_aoi_strips *from = self->from;
    const ml_aoi_layer *to = self->join.to;
    float x = from->now[0][i], y = from->now[1][i], radius = from->radii[self->join.own_radius][i];
    float old_x = from->before[0][i], old_y = from->before[1][i];
    ml_aoi_probe *probe = &self->probes[number];
    *probe = (ml_aoi_probe){{x, y}, {old_x, old_y}, radius, {0, 0}, i};
    if (isnan(old_x)) old_x = x, old_y = y; /* span_of copes with the lack of the other place */

    float slack = to->longest_step + 2 * self->joiner->rounding;
    float farthest = radius + to->most[self->join.reached] + slack;
    float nearest = radius + to->least[self->join.reached] - slack;
    span in_x = span_of(x, old_x, farthest, nearest), in_y = span_of(y, old_y, farthest, nearest);
    probe->core[0] = in_x.core[0];
    probe->core[1] = in_x.core[1];
    if (in_x.outer[1] < to->low[0] || in_x.outer[0] > to->high[0] || in_y.outer[1] < to->low[1] ||
        in_y.outer[0] > to->high[1])
        return out;
    return plan_look(self, out, self->axis ? in_y : in_x, self->axis ? in_x : in_y, number);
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

    ml_aoi_chunk *planned = joiner->chunks.items;
    uint16_t probes = 0;
    for (uint32_t i = 0; i < self->join.from->records.count; i++) {
        if (isnan(from->radii[self->join.own_radius][i])) continue;
        if (self->join.movers_only && !from->moved[i]) continue;
        planned = plan_probe(self, planned, i, probes++);
        if (probes < BATCH_CHUNKS && planned < joiner->chunks.items + BATCH_CHUNKS) continue;
        run_batch(self, planned);
        if (ml_aoi_overflowed(joiner->space)) return;
        planned = joiner->chunks.items;
        probes = 0;
    }
    run_batch(self, planned);
}

void ml_aoi_join_layers(ml_aoi_joiner *joiner, ml_aoi_join join) {
    if (join.from->most[join.own_radius] < 0 || join.to->most[join.reached] < 0) return;
    sweeper self;
    self.joiner = joiner;
    self.join = join;
    bool round = join.own_radius == ML_AOI_ROUND_VIEW || join.reached == ML_AOI_ROUND_VIEW;
    bool markers_are_still = join.movers_only && join.reached == ML_AOI_SIZE;
    self.scan = (ml_aoi_scan){
        .probes = self.probes,
        .doubt = join.from->whole && join.to->whole && !round ? 0 : joiner->rounding,
        .round = round,
        .with_stays = !joiner->space->config.skip_moves && !markers_are_still,
    };
    if (joiner->axes == 1 || round || self.scan.with_stays || join.from->partial ||
        join.to->partial) {
        sweep_axis(&self, 0, ML_AOI_ALL_LANES);
    } else {
        sweep_axis(&self, 0, ML_AOI_OUTSIDE_CORE);
        sweep_axis(&self, 1, ML_AOI_INSIDE_CORE);
    }
}
