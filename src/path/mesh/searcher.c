/* The making and resetting of searchers, and the routes that they hold. */
#include "path/mesh/searcher.h"

ml_mesh_searcher *ml_mesh_searcher_new(const ml_mesh_router *router) {
    ml_mesh_searcher *self = ML_NEW(ml_mesh_searcher);
    ml_mesh_searcher_use(self, router);
    return self;
}

/* What the nodes hold can stay, since no stamp comes twice. */
static void make_room(ml_mesh_node **nodes, size_t *room, size_t wanted) {
    if (wanted <= *room) return;
    free(*nodes);
    *nodes = ml_alloc(*room = wanted, sizeof **nodes);
}

void ml_mesh_searcher_use(ml_mesh_searcher *searcher, const ml_mesh_router *router) {
    searcher->router = router;
    searcher->agent = (ml_mesh_agent){0};
    searcher->tables = router->tables;
    searcher->mesh = router->mesh;
    make_room(&searcher->triangles, &searcher->triangle_room,
              (size_t)searcher->mesh->triangle_count);
    make_room(&searcher->clusters, &searcher->cluster_room, searcher->tables->clusters.count);
    size_t hubs = searcher->tables->corners.list.count;
    if (hubs > searcher->hub_room)
        searcher->to_hub = ml_realloc(searcher->to_hub, hubs, sizeof(float));
    while (searcher->hub_room < hubs) searcher->to_hub[searcher->hub_room++] = INFINITY;
    ml_mesh_searcher_reset(searcher);
}

void ml_mesh_searcher_set_agent(ml_mesh_searcher *searcher, ml_mesh_agent agent) {
    searcher->agent = agent;
}

void ml_mesh_searcher_reset(ml_mesh_searcher *searcher) {
    searcher->stamp++;
    searcher->version = searcher->router->version;
    searcher->stage.run = NULL;
    searcher->last = NULL;
    searcher->unverified = false;
    searcher->work = searcher->pieces.work = 0;
    searcher->corridor.count = searcher->open.count = 0;
    searcher->expansions[0].next = searcher->expansions[1].next = 0;
    ml_mesh_track_clear(&searcher->route);
    searcher->pieces.access = (ml_mesh_access){.router = searcher->router};
    ml_pieces_reset(&searcher->pieces);
}

static bool goes_straight_on(const ml_mesh_track *track, const ml_mesh *mesh, ml_mesh_point point) {
    const ml_mesh_point *points = track->points.items;
    size_t count = track->points.count;
    return count > 1 &&
           ml_segment_near(points[count - 2], point, points[count - 1], mesh->epsilon / 16);
}

void ml_mesh_add_point(ml_mesh_searcher *searcher, ml_mesh_point point) {
    ml_mesh_track *track = &searcher->route;
    if (track->points.count && ml_point_equal(track->points.items[track->points.count - 1], point))
        return;
    track->points.count -= goes_straight_on(track, searcher->mesh, point);
    ML_PUSH(track->points, point);
}

void ml_mesh_price_evenly(ml_mesh_track *track, double rate) {
    const ml_mesh_point *points = track->points.items;
    size_t count = track->costs.count = track->links.count = track->points.count;
    ML_RESERVE(track->costs, count);
    ML_RESERVE(track->links, count);
    double length = 0;
    for (size_t i = 0; i < count; i++) {
        if (i) length += ml_point_distance(points[i - 1], points[i]);
        track->costs.items[i] = length * rate;
        track->links.items[i] = ML_MESH_NONE;
    }
}

void ml_mesh_track_add(ml_mesh_track *track, const ml_mesh *mesh, ml_mesh_point point, double rate,
                       int32_t link) {
    size_t count = track->points.count;
    if (count && link == ML_MESH_NONE) {
        if (ml_point_equal(track->points.items[count - 1], point)) return;
        count -= rate == track->rate && goes_straight_on(track, mesh, point);
    }
    track->points.count = track->costs.count = track->links.count = count;
    double cost = count ? track->costs.items[count - 1] +
                              rate * ml_point_distance(track->points.items[count - 1], point)
                        : 0;
    ML_PUSH(track->points, point);
    ML_PUSH(track->costs, cost);
    ML_PUSH(track->links, link);
    track->rate = link == ML_MESH_NONE ? rate : 0;
}

ml_mesh_route ml_mesh_last_route(const ml_mesh_searcher *searcher) {
    const ml_mesh_track *track = searcher->last;
    if (!track) return (ml_mesh_route){0};
    return (ml_mesh_route){track->points.items, track->costs.items, track->links.items,
                           (int32_t)track->points.count};
}

static void free_track(ml_mesh_track *track) {
    free(track->points.items);
    free(track->costs.items);
    free(track->links.items);
}

void ml_mesh_searcher_free(ml_mesh_searcher *searcher) {
    if (!searcher) return;
    free_track(&searcher->route);
    free_track(&searcher->walked);
    free(searcher->triangles);
    free(searcher->clusters);
    free(searcher->open.items);
    free(searcher->corridor.items);
    ml_expansion_free(&searcher->expansions[0]);
    ml_expansion_free(&searcher->expansions[1]);
    free(searcher->to_hub);
    ml_pieces_free(&searcher->pieces);
    free(searcher->interval.nodes.items);
    free(searcher->interval.intervals.items);
    free(searcher->interval.reached.items);
    free(searcher->interval.waypoints.items);
    ml_idmap_free(&searcher->interval.entered);
    free(searcher->stretches.items);
    free(searcher);
}
