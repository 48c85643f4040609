/* Puts a query's ends on open ground. */
#include "map/mesh/quadtree.h"
#include "path/mesh/searcher.h"

static bool place(const ml_mesh *mesh, ml_mesh_point point, double snap, ml_mesh_end *end) {
    end->at = point;
    end->triangle = ml_mesh_locate(mesh, point);
    if (end->triangle == ML_MESH_NONE && snap > 0)
        end->triangle = ml_mesh_nearest(mesh, point, snap, ML_MESH_NONE, &end->at);
    return end->triangle != ML_MESH_NONE;
}

/* Where floors overlap, an end is on several islands. Finds the first that holds both. */
static bool share_island(const ml_mesh *mesh, ml_mesh_end *from, ml_mesh_end *to) {
    int32_t start = from->triangle, goal = to->triangle;
    while (mesh->islands[start] != mesh->islands[goal]) {
        if (mesh->islands[start] < mesh->islands[goal])
            start = ml_mesh_locate_from(mesh, from->at, mesh->islands[goal]);
        else
            goal = ml_mesh_locate_from(mesh, to->at, mesh->islands[start]);
        if (start == ML_MESH_NONE || goal == ML_MESH_NONE) return false;
    }
    from->triangle = start;
    to->triangle = goal;
    return true;
}

static ml_path_status refusal(const ml_mesh *mesh, ml_mesh_point end, ml_path_status blocked) {
    bool within = end.x >= mesh->min.x && end.x <= mesh->max.x && end.y >= mesh->min.y &&
                  end.y <= mesh->max.y;
    return within ? blocked : ML_PATH_OFF_MAP;
}

static ml_path_status place_on_plain(ml_mesh_searcher *self, const ml_mesh_query *query) {
    const ml_mesh *mesh = self->mesh;
    if (!place(mesh, query->from, query->snap, &self->from))
        return refusal(mesh, query->from, ML_PATH_START_BLOCKED);
    bool on_mesh = place(mesh, query->to, query->snap, &self->to);
    self->partial = !on_mesh || !share_island(mesh, &self->from, &self->to);
    if (self->partial && !query->nearest)
        return on_mesh ? ML_PATH_UNREACHABLE : refusal(mesh, query->to, ML_PATH_GOAL_BLOCKED);
    if (self->partial)
        self->to.triangle = ml_mesh_nearest(mesh, query->to, INFINITY,
                                            mesh->islands[self->from.triangle], &self->to.at);
    return self->to.triangle == ML_MESH_NONE ? ML_PATH_OFF_MAP : ML_PATH_OK;
}

/* INFINITY in a blocker; in the berth of some, the widest of those; and else 0. */
static double berth_at(const ml_mesh_searcher *self, int32_t triangle, ml_mesh_point point) {
    ml_mesh_blockers near = ml_mesh_blockers_near(self->router, triangle);
    double widest = 0;
    for (size_t i = 0; i < near.count; i++) {
        const ml_mesh_blocker *blocker = &near.items[i];
        double reach = blocker->radius * ML_BLOCKER_REACH;
        if (ml_point_distance_squared(blocker->centre, point) > reach * reach) continue;
        double depth = ml_blocker_depth(blocker, point),
               berth = ml_blocker_berth(self->mesh, blocker);
        if (depth <= -berth || !ml_access_barred(&self->pieces.access, blocker)) continue;
        if (depth > 0) return INFINITY;
        widest = ML_MAX(widest, berth);
    }
    return widest;
}

bool ml_mesh_in_blocker(const ml_mesh_searcher *searcher, int32_t triangle, ml_mesh_point point) {
    return berth_at(searcher, triangle, point) == INFINITY;
}

typedef struct {
    ml_probe probe;
    ml_mesh_searcher *searcher;
    ml_mesh_end found;
} ground_finder;

static void visit_ground(ml_probe *probe, int32_t triangle) {
    ground_finder *self = (ground_finder *)probe;
    ml_pieces *pieces = &self->searcher->pieces;
    if (ml_triangle_distance(self->searcher->mesh, triangle, probe->from) >= probe->radius) return;
    int32_t piece = ml_pieces_find(pieces, triangle, probe->from, probe->radius);
    if (piece == ML_MESH_NONE) return;
    self->found = (ml_mesh_end){ml_piece_nearest(pieces, piece, probe->from), .triangle = triangle};
    probe->radius = ml_point_distance(self->found.at, probe->from);
}

/* Moves an end that is closed to the nearest open ground within `snap`, if there is any. */
static bool find_ground(ml_mesh_searcher *self, ml_mesh_end *end, double snap) {
    double berth = ml_access_rate(&self->pieces.access, end->triangle) > 0
                       ? berth_at(self, end->triangle, end->at)
                       : INFINITY;
    if (berth == 0) return true;
    double radius = ML_MAX(snap, berth < INFINITY ? 2 * berth : 0) + self->mesh->epsilon;
    ground_finder finder = {
        {end->at, end->at, radius, visit_ground}, self, {.triangle = ML_MESH_NONE}};
    ml_quadtree_probe(self->mesh->quadtree, &finder.probe);
    if (finder.found.triangle == ML_MESH_NONE) return false;
    *end = finder.found;
    return true;
}

/* A clearance counts only for an end that is closed without it. Otherwise one who stood against a
 * gate or a wall of blockers could walk through. */
static bool settle(ml_mesh_searcher *self, ml_mesh_end *end, int which, double clearance,
                   double snap) {
    if (end->triangle == ML_MESH_NONE) return false;
    if (find_ground(self, end, snap)) return true;
    if (!(clearance > 0)) return false;
    ml_mesh_access *access = &self->pieces.access;
    bool on_gate = ml_mesh_gate_bars(self->router, self->mesh->faces[end->triangle], access->team);
    access->clearances[which] = (ml_mesh_clearance){end->at, clearance, on_gate ? clearance : 0};
    ml_pieces_reset(&self->pieces);
    return find_ground(self, end, snap);
}

void ml_mesh_set_access(ml_mesh_searcher *searcher, ml_mesh_agent agent, ml_mesh_point from,
                        ml_mesh_point to, double snap) {
    if (searcher->router->plain) return;
    searcher->pieces.access.team = agent.team;
    ml_mesh_end end;
    if (agent.from_clearance > 0 && place(searcher->mesh, from, snap, &end))
        settle(searcher, &end, 0, agent.from_clearance, snap);
    if (agent.to_clearance > 0 && place(searcher->mesh, to, snap, &end))
        settle(searcher, &end, 1, agent.to_clearance, snap);
}

/* One who is part of the way along a link finishes it, even if it has closed. */
static bool start_on_link(ml_mesh_searcher *self, const ml_mesh_query *query, double clearance) {
    const ml_mesh *mesh = self->mesh;
    self->work += mesh->link_count / 16;
    for (int32_t i = 0; i < mesh->link_count; i++) {
        const ml_mesh_link *link = &mesh->links[i];
        if (!ml_segment_near(link->ends[0], link->ends[1], query->from,
                             query->snap + mesh->epsilon))
            continue;
        int end = !link->two_way || ml_point_distance(link->ends[1], query->to) <=
                                        ml_point_distance(link->ends[0], query->to);
        self->from = (ml_mesh_end){link->ends[end], .triangle = link->triangles[end]};
        if (!settle(self, &self->from, 0, clearance, 0)) continue;
        double rate = ml_access_link_rate(&self->pieces.access, i);
        ml_mesh_track_add(&self->route, mesh, query->from, 0, ML_MESH_NONE);
        ml_mesh_track_add(&self->route, mesh, self->from.at,
                          rate > 0 ? rate : self->router->cheapest, i);
        return true;
    }
    return false;
}

static ml_path_status place_for_agent(ml_mesh_searcher *self, const ml_mesh_query *query,
                                      ml_mesh_agent agent) {
    const ml_mesh *mesh = self->mesh;
    ml_mesh_end *from = &self->from, *to = &self->to;
    self->pieces.access.team = agent.team;
    bool start_on_mesh = place(mesh, query->from, query->snap, from);
    if (place(mesh, query->to, query->snap, to) && start_on_mesh) share_island(mesh, from, to);
    if (!settle(self, from, 0, agent.from_clearance, query->snap) &&
        !start_on_link(self, query, agent.from_clearance))
        return refusal(mesh, query->from, ML_PATH_START_BLOCKED);
    bool open = settle(self, to, 1, agent.to_clearance, query->snap);
    self->partial = !open || (!mesh->link_count &&
                              mesh->islands[from->triangle] != mesh->islands[to->triangle]);
    if (!self->partial) return ML_PATH_OK;
    if (!query->nearest)
        return open ? ML_PATH_UNREACHABLE : refusal(mesh, query->to, ML_PATH_GOAL_BLOCKED);
    *to = (ml_mesh_end){query->to, .triangle = ML_MESH_NONE};
    return ml_point_in_range(query->to) ? ML_PATH_OK : ML_PATH_OFF_MAP;
}

ml_path_status ml_mesh_place_ends(ml_mesh_searcher *searcher, const ml_mesh_query *query,
                                  ml_mesh_agent agent) {
    searcher->nearest = query->nearest;
    ml_path_status status = searcher->router->plain ? place_on_plain(searcher, query)
                                                    : place_for_agent(searcher, query, agent);
    searcher->work += searcher->pieces.work;
    searcher->pieces.work = 0;
    if (status != ML_PATH_OK) return status;
    searcher->from.inside =
        ml_triangle_inside(searcher->mesh, searcher->from.triangle, searcher->from.at);
    if (searcher->to.triangle != ML_MESH_NONE)
        searcher->to.inside =
            ml_triangle_inside(searcher->mesh, searcher->to.triangle, searcher->to.at);
    return ML_PATH_OK;
}
