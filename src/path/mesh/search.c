/* A query from start to finish: its ends, the straight line, and the stages after that. */
#include "path/mesh/tube.h"

/* The edge by which the line leaves a triangle: its start is on the right, its end on the left. */
static int32_t exit_edge(const ml_mesh *mesh, int32_t triangle, ml_mesh_point from,
                         ml_mesh_point to) {
    bool left[3];
    for (int32_t i = 0; i < 3; i++)
        left[i] = ml_point_side(from, to, ml_edge_start(mesh, 3 * triangle + i)) > 0;
    if (!left[0] && left[1]) return 3 * triangle;
    return 3 * triangle + (!left[1] && left[2] ? 1 : 2);
}

static ml_mesh_stage begin_search(ml_mesh_searcher *self) {
    bool exact = self->algo == ML_ALGO_EXACT;
    return (ml_mesh_stage){exact ? ml_mesh_begin_exact : ml_mesh_begin_corridor};
}

static ml_mesh_stage go_straight(ml_mesh_searcher *self) {
    const ml_mesh *mesh = self->mesh;
    for (; self->sight != self->to.triangle; self->budget--) {
        if (self->budget <= 0) return (ml_mesh_stage){go_straight};
        ml_mesh_node *node = &self->triangles[self->sight];
        if (node->allowed == self->stamp) return begin_search(self); /* rounding made a loop */
        node->allowed = self->stamp;
        int32_t edge = exit_edge(mesh, self->sight, self->from.inside, self->to.inside);
        self->sight = ml_edge_beyond(mesh, edge);
        if (self->sight == ML_MESH_NONE || /* or it has passed the goal, on another floor */
            ml_point_side(ml_edge_start(mesh, edge), ml_edge_end(mesh, edge), self->to.inside) > 0)
            return begin_search(self);
    }
    ml_mesh_add_point(self, self->from.at);
    ml_mesh_add_point(self, self->to.at);
    return (ml_mesh_stage){NULL};
}

static bool route_is_open(ml_mesh_searcher *self) {
    const ml_mesh_point *points = self->route.points.items;
    ml_tube_begin(self, self->from.triangle);
    for (size_t i = 1; i < self->route.points.count; i++) {
        ml_tube line = {points[i - 1], points[i], 4 * self->mesh->epsilon, self->router->cheapest};
        ml_tube_flood(self, line);
        self->budget -= (int64_t)self->corridor.count;
        if (ml_tube_first_blocker(self, line).blocker ||
            !ml_tube_arrive(self, line.to, line.margin))
            return false;
    }
    return ml_tube_holds(self, self->to.triangle);
}

/* A route that is open, and on the cheapest ground all the way, is as good as on a bare mesh. */
static ml_mesh_stage verify(ml_mesh_searcher *self) {
    if (self->budget <= 0) return (ml_mesh_stage){verify};
    if (route_is_open(self)) return (ml_mesh_stage){NULL};
    ml_mesh_track_clear(&self->route);
    return (ml_mesh_stage){ml_mesh_begin_flood};
}

static bool may_be_even(const ml_mesh_searcher *self) {
    const ml_mesh_access *access = &self->pieces.access;
    return !self->mesh->link_count && !self->partial &&
           ml_access_rate(access, self->from.triangle) == self->router->cheapest &&
           ml_access_rate(access, self->to.triangle) == self->router->cheapest;
}

static bool choose_algo(ml_mesh_searcher *self, ml_algo algo) {
    bool indexed = self->tables->indexed;
    if (algo == ML_ALGO_AUTO) algo = indexed ? ML_ALGO_EXACT : ML_ALGO_FAST;
    self->algo = algo;
    return algo == ML_ALGO_FAST || algo == ML_ALGO_ASTAR || (algo == ML_ALGO_EXACT && indexed);
}

ml_path_status ml_mesh_find(ml_mesh_searcher *searcher, const ml_mesh_query *query,
                            ml_mesh_path *path) {
    *path = (ml_mesh_path){0};
    ml_mesh_searcher_reset(searcher);
    if (!choose_algo(searcher, query->algo)) return ML_PATH_UNSUPPORTED;
    ml_path_status status = ml_mesh_place_ends(searcher, query, searcher->agent);
    path->work = searcher->work;
    if (status != ML_PATH_OK) return status;
    bool plain = searcher->router->plain;
    searcher->unverified = !plain && may_be_even(searcher);
    searcher->sight = searcher->from.triangle;
    searcher->stage.run = plain || searcher->unverified ? go_straight : ml_mesh_begin_flood;
    return ml_mesh_resume(searcher, query->budget, path);
}

/* Returns whether the search is decided. */
static bool run_stages(ml_mesh_searcher *self, int64_t budget) {
    int64_t granted = self->budget = budget > 0 ? budget : INT64_MAX;
    for (ml_mesh_stage last = {NULL}; self->stage.run && self->stage.run != last.run;) {
        last = self->stage;
        self->stage = last.run(self);
        if (self->stage.run || !self->unverified) continue;
        self->unverified = false;
        self->stage.run = verify;
    }
    self->work += granted - self->budget;
    return !self->stage.run;
}

ml_path_status ml_mesh_resume(ml_mesh_searcher *searcher, int64_t budget, ml_mesh_path *path) {
    *path = (ml_mesh_path){0};
    if (!searcher->stage.run || searcher->version != searcher->router->version)
        return ML_PATH_UNSUPPORTED;
    bool decided = run_stages(searcher, budget);
    path->work = searcher->work;
    if (!decided) return ML_PATH_OVER_BUDGET;
    if (!searcher->route.points.count) return ML_PATH_UNREACHABLE;
    if (!searcher->route.costs.count)
        ml_mesh_price_evenly(&searcher->route, searcher->router->cheapest);
    const ml_mesh_track *route = searcher->last = &searcher->route;
    *path = (ml_mesh_path){route->points.items, (int32_t)route->points.count,
                           ml_mesh_track_cost(route), searcher->work, searcher->partial};
    return ML_PATH_OK;
}

ml_path_status ml_mesh_reach(ml_mesh_searcher *searcher, const ml_mesh_query *query,
                             double max_cost, ml_mesh_range *range) {
    *range = (ml_mesh_range){0};
    ml_mesh_searcher_reset(searcher);
    ml_mesh_query start = {query->from, query->from, .snap = query->snap, .nearest = true};
    ml_mesh_agent agent = {searcher->agent.team, searcher->agent.from_clearance, 0};
    ml_path_status status = ml_mesh_place_ends(searcher, &start, agent);
    if (status != ML_PATH_OK) return status;
    ml_interval_search *search = &searcher->interval;
    search->goal = ML_MESH_NONE;
    search->max_cost = max_cost;
    searcher->stage.run = ml_mesh_begin_intervals;
    bool decided = run_stages(searcher, query->budget);
    searcher->stage.run = NULL;
    *range = (ml_mesh_range){search->reached.items, (int32_t)search->reached.count, searcher->work};
    return decided ? ML_PATH_OK : ML_PATH_OVER_BUDGET;
}

void ml_mesh_searched(const ml_mesh_searcher *searcher, bool *triangles) {
    for (int32_t i = 0; i < searcher->mesh->triangle_count; i++)
        triangles[i] = searcher->triangles[i].allowed == searcher->stamp ||
                       searcher->triangles[i].settled == searcher->stamp;
    for (const ml_expansion *expansion = searcher->expansions; expansion < searcher->expansions + 2;
         expansion++)
        for (size_t i = 0; i < expansion->next; i++)
            triangles[expansion->cones.items[i].edge / 3] = true;
    for (size_t i = 0; i < searcher->pieces.list.count; i++)
        if (searcher->pieces.list.items[i].portals.first != ML_MESH_NONE)
            triangles[searcher->pieces.list.items[i].triangle] = true;
}
