/* The shortest route, by hub labels: find the corners that each end sees, then meet at the best hub
 * that their labels share. Nothing between the two ends is searched. */
#include "path/mesh/searcher.h"

typedef struct {
    float distance;
    ml_label_step step;
} meeting;

static float leg(const ml_mesh_searcher *self, const ml_expansion *expansion, int32_t corner) {
    return (float)ml_point_distance(expansion->origin, self->tables->corners.list.items[corner].at);
}

static void note_hubs(ml_mesh_searcher *self, const ml_expansion *expansion) {
    const ml_hub_labels *labels = &self->tables->labels;
    float *to_hub = self->to_hub;
    for (size_t i = 0; i < expansion->seen.count; i++) {
        int32_t corner = expansion->seen.items[i];
        float start = leg(self, expansion, corner);
        const ml_hub_label *end = labels->entries + labels->first[corner + 1];
        for (const ml_hub_label *entry = labels->entries + labels->first[corner]; entry < end;
             entry++)
            to_hub[entry->hub] = ML_MIN(to_hub[entry->hub], start + entry->distance);
    }
}

static void forget_hubs(ml_mesh_searcher *self, const ml_expansion *expansion) {
    const ml_hub_labels *labels = &self->tables->labels;
    for (size_t i = 0; i < expansion->seen.count; i++) {
        const int32_t *range = &labels->first[expansion->seen.items[i]];
        for (int32_t entry = range[0]; entry < range[1]; entry++)
            self->to_hub[labels->entries[entry].hub] = INFINITY;
    }
}

static meeting best_hub(const ml_mesh_searcher *self, const ml_expansion *expansion) {
    const ml_hub_labels *labels = &self->tables->labels;
    meeting best = {INFINITY, {ML_MESH_NONE, 0}};
    for (size_t i = 0; i < expansion->seen.count; i++) {
        int32_t corner = expansion->seen.items[i];
        float finish = leg(self, expansion, corner);
        for (int32_t at = labels->first[corner]; at < labels->first[corner + 1]; at++) {
            ml_hub_label entry = labels->entries[at];
            float distance = self->to_hub[entry.hub] + (finish + entry.distance);
            if (__builtin_expect(distance < best.distance, 0))
                best = (meeting){distance, {corner, at}};
        }
    }
    return best;
}

/* The last of a corner's entries whose hub is no later than this one, or else its first. */
static int32_t find_entry(const ml_hub_labels *labels, int32_t corner, int32_t hub) {
    int32_t at = labels->first[corner];
    for (int32_t count = labels->first[corner + 1] - at; count > 1; count -= count / 2)
        at += labels->entries[at + count / 2].hub <= hub ? count / 2 : 0;
    return at;
}

static ml_label_step best_step_to(const ml_mesh_searcher *self, const ml_expansion *expansion,
                                  int32_t hub) {
    const ml_hub_labels *labels = &self->tables->labels;
    meeting best = {INFINITY, {ML_MESH_NONE, 0}};
    for (size_t i = 0; i < expansion->seen.count; i++) {
        int32_t corner = expansion->seen.items[i], at = find_entry(labels, corner, hub);
        float distance = leg(self, expansion, corner) + labels->entries[at].distance;
        if (labels->entries[at].hub == hub && distance < best.distance)
            best = (meeting){distance, {corner, at}};
    }
    return best.step;
}

static void trace(ml_mesh_searcher *self, ml_label_step out, ml_label_step back) {
    const ml_label_step *steps = self->tables->labels.steps;
    const ml_corner *corners = self->tables->corners.list.items;
    ml_mesh_add_point(self, self->from.at);
    for (; out.corner != ML_MESH_NONE; out = steps[out.entry])
        ml_mesh_add_point(self, corners[out.corner].at);
    for (; back.corner != ML_MESH_NONE; back = steps[back.entry])
        ML_PUSH(self->corridor, back.corner);
    while (self->corridor.count)
        ml_mesh_add_point(self, corners[self->corridor.items[--self->corridor.count]].at);
    ml_mesh_add_point(self, self->to.at);
}

/* The labels are far apart in memory, so all are asked for before the first is read. */
static void prefetch_labels(const ml_hub_labels *labels, const ml_expansion *expansion) {
    for (size_t i = 0; i < expansion->seen.count; i++)
        __builtin_prefetch(&labels->entries[labels->first[expansion->seen.items[i]]]);
}

static ml_mesh_stage join_ends(ml_mesh_searcher *self) {
    const ml_expansion *start = &self->expansions[0], *goal = &self->expansions[1];
    const ml_hub_labels *labels = &self->tables->labels;
    prefetch_labels(labels, start);
    prefetch_labels(labels, goal);
    self->budget -= (int64_t)(start->seen.count + goal->seen.count);
    note_hubs(self, start);
    ml_label_step back = best_hub(self, goal).step;
    forget_hubs(self, start);
    /* Ground that winds more than a full turn round a vertex has corners with no tangent. */
    if (back.corner == ML_MESH_NONE) return (ml_mesh_stage){ml_mesh_begin_corridor};
    trace(self, best_step_to(self, start, labels->entries[back.entry].hub), back);
    return (ml_mesh_stage){NULL};
}

static ml_mesh_stage expand_ends(ml_mesh_searcher *self) {
    bool done = ml_expansion_run(&self->expansions[0], &self->tables->corners, &self->budget) &&
                ml_expansion_run(&self->expansions[1], &self->tables->corners, &self->budget);
    return (ml_mesh_stage){done && self->budget > 0 ? join_ends : expand_ends};
}

ml_mesh_stage ml_mesh_begin_exact(ml_mesh_searcher *searcher) {
    const ml_corners *corners = &searcher->tables->corners;
    ml_expansion_from_point(&searcher->expansions[0], corners, searcher->from.triangle,
                            searcher->from.inside);
    ml_expansion_from_point(&searcher->expansions[1], corners, searcher->to.triangle,
                            searcher->to.inside);
    return (ml_mesh_stage){expand_ends};
}
