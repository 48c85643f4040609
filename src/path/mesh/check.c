/* Judges and prices a path that someone else proposes. */
#include "path/mesh/tube.h"

/** The part of a step that lies on one triangle. */
typedef struct ml_stretch {
    double shares[2];
    double rate;
} stretch;

static int by_start(const void *left, const void *right) {
    const stretch *a = left, *b = right;
    return (a->shares[0] > b->shares[0]) - (a->shares[0] < b->shares[0]);
}

static void list_stretches(ml_mesh_searcher *self, ml_tube line) {
    self->stretches.count = 0;
    for (size_t i = 0; i < self->corridor.count; i++) {
        int32_t triangle = self->corridor.items[i];
        stretch part = {{0, 1}, ml_access_rate(&self->pieces.access, triangle)};
        if (ml_triangle_clip(self->mesh, triangle, line.from, line.to, self->mesh->epsilon,
                             part.shares))
            ML_PUSH(self->stretches, part);
    }
    if (self->stretches.count)
        qsort(self->stretches.items, self->stretches.count, sizeof(stretch), by_start);
}

/* A step along a border costs the cheaper side. Where it strays off the ground, it costs what it
 * did before. `rate` is for a step that begins so. */
static void price(ml_mesh_searcher *self, ml_tube line, double rate) {
    const stretch *first = self->stretches.items,
                  *end = first ? first + self->stretches.count : NULL;
    double length = ml_point_distance(line.from, line.to), marked = 0;
    double least = ml_pieces_thin(self->mesh) / length; /* of a share that is worth a point */
    for (double done = 0, next; self->stretches.count && done < 1 - least; done = next) {
        double cheapest = INFINITY;
        const stretch *part;
        next = 1;
        while (first < end && first->shares[1] <= done + least) first++;
        for (part = first; part < end && part->shares[0] <= done + least; part++) {
            if (part->shares[1] <= done + least) continue;
            cheapest = ML_MIN(cheapest, part->rate);
            next = ML_MIN(next, part->shares[1]);
        }
        if (part < end) next = ML_MIN(next, part->shares[0]);
        if (cheapest == INFINITY || cheapest == rate) continue;
        if (done > marked)
            ml_mesh_track_add(&self->walked, self->mesh, ml_point_between(line.from, line.to, done),
                              rate, ML_MESH_NONE);
        marked = done;
        rate = cheapest;
    }
    ml_mesh_track_add(&self->walked, self->mesh, line.to, rate, ML_MESH_NONE);
}

static bool take_link(ml_mesh_searcher *self, ml_tube line) {
    for (size_t i = 0; self->mesh->link_count && i < self->corridor.count; i++)
        for (int32_t end = ml_first_departure(self->tables, self->corridor.items[i]);
             end != ML_MESH_NONE; end = self->tables->next_departure[end]) {
            const ml_mesh_link *link = &self->mesh->links[end / 2];
            int far = 1 - end % 2;
            double rate = ml_access_link_rate(&self->pieces.access, end / 2);
            if (rate == 0 || ml_point_distance(link->ends[!far], line.from) > line.margin ||
                ml_point_distance(link->ends[far], line.to) > line.margin ||
                !ml_tube_enters(self, line, link->triangles[far]) ||
                ml_mesh_in_blocker(self, link->triangles[far], line.to))
                continue;
            ml_mesh_track_add(&self->walked, self->mesh, line.to, rate, end / 2);
            ml_tube_begin(self, link->triangles[far]);
            return true;
        }
    return false;
}

static bool step(ml_mesh_searcher *self, ml_tube line) {
    if (self->router->plain) {
        ml_tube_flood(self, line);
        if (!ml_tube_arrive(self, line.to, line.margin)) return false;
        ML_PUSH(self->walked.points, line.to);
        return true;
    }
    if (take_link(self, line)) return true;
    double rate = ml_access_rate(&self->pieces.access, self->corridor.items[0]);
    ml_tube_flood(self, line);
    list_stretches(self, line);
    if (ml_tube_first_blocker(self, line).blocker || !ml_tube_arrive(self, line.to, line.margin))
        return false;
    price(self, line, rate);
    return true;
}

static void walk(ml_mesh_searcher *self, const ml_mesh_proposal *proposal, double margin,
                 ml_mesh_review *review) {
    const ml_mesh_point *points = proposal->points;
    if (proposal->count < 1) return;
    ml_mesh_set_access(self, self->agent, points[0], points[proposal->count - 1], margin);
    if (!ml_tube_stand(self, points[0], margin)) return;
    ml_mesh_track_add(&self->walked, self->mesh, points[0], 0, ML_MESH_NONE);
    for (review->reached = 1; review->reached < proposal->count; review->reached++) {
        ml_tube line = {points[review->reached - 1], points[review->reached], margin, 0};
        if (!ml_point_in_range(line.to) || !step(self, line)) return;
    }
}

ml_mesh_verdict ml_mesh_check(ml_mesh_searcher *searcher, const ml_mesh_proposal *proposal,
                              ml_mesh_review *review) {
    double margin = fmax(proposal->margin, 0) + 4 * searcher->mesh->epsilon;
    *review = (ml_mesh_review){0};
    ml_mesh_searcher_reset(searcher);
    ml_mesh_track_clear(&searcher->walked);
    walk(searcher, proposal, margin, review);
    if (searcher->router->plain)
        ml_mesh_price_evenly(&searcher->walked, searcher->router->cheapest);
    searcher->last = &searcher->walked;
    review->cost = ml_mesh_track_cost(&searcher->walked);
    if (!review->reached || review->reached < proposal->count) return ML_MESH_LEAVES_MESH;
    if (proposal->tolerance == INFINITY) return ML_MESH_LEGAL;
    ml_mesh_query query = {proposal->points[0], proposal->points[proposal->count - 1],
                           .snap = margin};
    ml_mesh_path best;
    ml_path_status status = ml_mesh_find(searcher, &query, &best);
    searcher->last = &searcher->walked; /* and not the best route */
    if (status != ML_PATH_OK) return ML_MESH_LEAVES_MESH;
    review->best = best.cost;
    double allowed =
        best.cost * (1 + proposal->tolerance) + 2 * margin * searcher->router->cheapest;
    return review->cost <= allowed ? ML_MESH_LEGAL : ML_MESH_TOO_COSTLY;
}
