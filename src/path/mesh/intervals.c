/* Any-angle A* over convex pieces, after Polyanya. A node is a point at which a route may turn. An
 * interval is the part of a portal that a node sees, and is followed from piece to piece as a cone.
 * Where costs are equal, routes turn only at the ends of portals, so the result is the shortest.
 * A cone stops at a border between two costs, which is crossed at some points along it.
 *
 * Only the nodes at corners are searched from. Should rounding lose the goal that the flood has
 * found, the search runs again from all of them. Each reaches every node of its own piece, so that
 * cannot fail. */
#include "path/mesh/searcher.h"

enum { START, GOAL };             /* the first nodes */
enum { MOST_BORDER_PARTS = 16 };  /* that the points on one border divide it into */
static const double HASTE = 1.15; /* by which `fast` and `astar` overstate what is left to go */
static const double PARTS_OF_TRIP = 32; /* they are no nearer than the trip's length over this */

typedef struct ml_interval_node {
    ml_mesh_point at;
    ml_mesh_point heading; /* in which it is reached, of length 1 */
    double cost;
    int32_t parent, portal;
    int32_t piece; /* that it leads into; ML_MESH_NONE at the goal, and where a link begins */
    int8_t turn;   /* a taut route goes on to the right (-1), to the left (1), or anywhere */
    bool expanded;
    enum { UNKNOWN, CORNER, NO_CORNER } kind : 8;
} node;

/** Directions of length 1, or 0 for no bound. */
typedef struct {
    ml_mesh_point right, left;
} cone;

typedef struct ml_interval {
    cone sight;
    ml_mesh_point ends[2];
    int32_t root, portal;
} interval;

static node *node_at(const ml_mesh_searcher *self, int32_t index) {
    return &self->interval.nodes.items[index];
}

static double rate_of(const ml_mesh_searcher *self, int32_t piece) {
    return self->pieces.list.items[piece].rate;
}

static bool is_border(const ml_mesh_searcher *self, const ml_portal *portal) {
    return portal->link == ML_MESH_NONE && rate_of(self, portal->from) != rate_of(self, portal->to);
}

static void add_node(ml_mesh_searcher *self, ml_mesh_point at, int32_t portal, int32_t piece) {
    ML_PUSH(self->interval.nodes,
            (node){.at = at, .cost = INFINITY, .parent = ML_MESH_NONE, portal, piece});
}

/* A cone has no width along a side, so a node that is at no vertex stands a little off them. */
static ml_mesh_point within(const ml_mesh_searcher *self, int32_t piece, ml_mesh_point point) {
    return ml_piece_inside(&self->pieces, piece, point, 4 * self->mesh->epsilon);
}

static void add_border_nodes(ml_mesh_searcher *self, const ml_portal *portal, int32_t index) {
    ml_mesh_point a = portal->a, b = portal->b, from = self->from.at, to = self->to.at;
    double spacing = self->interval.spacing, length = ml_point_distance(a, b);
    int parts = (int)ML_MIN(ceil(length / spacing), MOST_BORDER_PARTS);
    for (int i = 1; i < parts; i++)
        add_node(self, ml_point_between(a, b, (double)i / parts), index, portal->to);
    if (length <= spacing * MOST_BORDER_PARTS) return;
    /* On a border much longer than the trip, those are too far apart. */
    const ml_mesh_point more[] = {ml_segment_nearest(a, b, from), ml_segment_nearest(a, b, to),
                                  ml_segment_crossing(a, b, from, to)};
    for (size_t i = 0; i < ML_COUNT(more); i++) add_node(self, more[i], index, portal->to);
}

/* The first two are at its ends. */
static ml_slots nodes_of(ml_mesh_searcher *self, int32_t index) {
    ml_portal *portal = &self->pieces.portals.items[index];
    if (portal->nodes.count) return portal->nodes;
    portal->nodes.first = (int32_t)self->interval.nodes.count;
    if (portal->link != ML_MESH_NONE) {
        add_node(self, within(self, portal->from, portal->a), index, ML_MESH_NONE);
        add_node(self, within(self, portal->to, portal->b), index, portal->to);
    } else {
        add_node(self, portal->a, index, portal->to);
        add_node(self, portal->b, index, portal->to);
    }
    if (is_border(self, portal)) add_border_nodes(self, portal, index);
    portal->nodes.count = (int32_t)self->interval.nodes.count - portal->nodes.first;
    return portal->nodes;
}

/* Whether a vertex, where this edge begins, has a wall or another cost beside it. */
static bool is_mesh_corner(const ml_mesh_searcher *self, int32_t first, double rate) {
    for (int32_t edge = first; (edge = self->mesh->edges[ml_edge_previous(edge)].twin) != first;)
        if (edge == ML_MESH_NONE || ml_access_rate(&self->pieces.access, edge / 3) != rate)
            return true;
    return false;
}

static bool is_corner(ml_mesh_searcher *self, node *end) {
    if (end->kind != UNKNOWN) return end->kind == CORNER;
    const ml_piece *piece = &self->pieces.list.items[end->piece];
    double near = 4 * ml_pieces_thin(self->mesh);
    bool corner = ml_pieces_at_blocker_corner(&self->pieces, piece->triangle, end->at);
    for (int32_t edge = 3 * piece->triangle; !corner && edge < 3 * piece->triangle + 3; edge++)
        corner =
            ml_point_distance_squared(ml_edge_start(self->mesh, edge), end->at) <= near * near &&
            is_mesh_corner(self, edge, piece->rate);
    end->kind = corner ? CORNER : NO_CORNER;
    return corner;
}

static void offer(ml_mesh_searcher *self, int32_t root, int32_t index, double rate, int turn) {
    const node *from = node_at(self, root);
    node *to = node_at(self, index);
    double distance = ml_point_distance(from->at, to->at), cost = from->cost + rate * distance;
    if (to->expanded) return;
    if (cost + rate * self->mesh->epsilon >= to->cost || cost > self->interval.max_cost) return;
    bool same_point = distance <= 4 * ml_pieces_thin(self->mesh);
    to->heading = same_point ? from->heading : ml_point_direction(from->at, to->at);
    to->turn = (int8_t)(same_point && turn != from->turn ? 0 : turn);
    to->cost = cost;
    to->parent = root;
    if (turn && !same_point && !self->interval.everywhere && !is_corner(self, to)) return;
    double estimate = cost + self->interval.rate * ml_point_distance(to->at, self->to.at);
    ml_heap_push_real(&self->open, estimate, 2 * index);
}

static bool in_sight(const ml_mesh_searcher *self, int32_t root, cone sight, int32_t index) {
    ml_mesh_point offset = ml_point_minus(node_at(self, index)->at, node_at(self, root)->at);
    double slack = -self->mesh->epsilon / 2;
    return ml_point_cross(sight.right, offset) >= slack &&
           ml_point_cross(offset, sight.left) >= slack;
}

/* Xin and Wang's filter: an interval is of no use if even its far end is cheaper to reach by one
 * end of the portal, and then along it. */
static bool is_beaten(const ml_mesh_searcher *self, const interval *part) {
    const ml_portal *portal = &self->pieces.portals.items[part->portal];
    const node *root = node_at(self, part->root);
    double rate = rate_of(self, portal->from);
    for (int end = 0; end < 2; end++) {
        const node *rival = node_at(self, portal->nodes.first + end);
        ml_mesh_point far = part->ends[!end];
        double detour = ml_point_distance(root->at, far) - ml_point_distance(rival->at, far);
        if (root->cost + rate * (detour - ml_pieces_thin(self->mesh)) > rival->cost) return true;
    }
    return false;
}

/* Sets the interval's ends and its cone. False if the cone misses the portal. */
static bool narrow(interval *part, ml_mesh_point origin, ml_mesh_point a, ml_mesh_point b) {
    const cone sight = part->sight;
    const ml_mesh_point bounds[] = {sight.right, {-sight.left.x, -sight.left.y}};
    double shares[] = {0, 1};
    int bounded_by[] = {-1, -1};
    for (int i = 0; i < 2; i++) {
        double start = ml_point_cross(bounds[i], ml_point_minus(a, origin)),
               end = ml_point_cross(bounds[i], ml_point_minus(b, origin));
        if (start < 0 && end < 0) return false;
        if (start >= 0 && end >= 0) continue;
        int which = end < 0;
        double share = start / (start - end);
        if (which ? share >= shares[1] : share <= shares[0]) continue;
        shares[which] = share;
        bounded_by[which] = i;
    }
    if (shares[0] >= shares[1]) return false;
    part->ends[0] = bounded_by[0] < 0 ? a : ml_point_between(a, b, shares[0]);
    part->ends[1] = bounded_by[1] < 0 ? b : ml_point_between(a, b, shares[1]);
    if (bounded_by[0] != 0) part->sight.right = ml_point_direction(origin, part->ends[0]);
    if (bounded_by[1] != 1) part->sight.left = ml_point_direction(origin, part->ends[1]);
    return true;
}

/* Slots are used again, so memory goes by the open list and not by the work done. */
static int32_t keep(ml_interval_search *state, interval part) {
    int32_t slot = state->spare;
    if (slot == ML_MESH_NONE) {
        ML_PUSH(state->intervals, part);
        return (int32_t)state->intervals.count - 1;
    }
    state->spare = state->intervals.items[slot].root;
    state->intervals.items[slot] = part;
    return slot;
}

static interval take(ml_interval_search *state, int32_t slot) {
    interval part = state->intervals.items[slot];
    state->intervals.items[slot].root = state->spare;
    state->spare = slot;
    return part;
}

static void look_through(ml_mesh_searcher *self, int32_t root, cone sight, int32_t index) {
    const ml_portal *portal = &self->pieces.portals.items[index];
    const node *from = node_at(self, root);
    interval part = {.sight = sight, .root = root, .portal = index};
    if (!narrow(&part, from->at, portal->a, portal->b) || is_beaten(self, &part)) return;
    ml_mesh_point a = part.ends[0], b = part.ends[1], goal = self->to.at;
    ml_mesh_point through = ml_segment_crossing(a, b, from->at, goal);
    double rate = rate_of(self, portal->from), least = self->interval.rate;
    double estimate = from->cost + least * (ml_point_distance(from->at, through) +
                                            ml_point_distance(through, goal));
    if (rate > least)
        estimate +=
            (rate - least) * ml_point_distance(from->at, ml_segment_nearest(a, b, from->at));
    if (estimate > self->interval.max_cost) return;
    ml_heap_push_real(&self->open, estimate, 2 * keep(&self->interval, part) + 1);
}

typedef struct {
    int32_t root, piece;
    cone sight;
    int32_t behind; /* a piece that is not worth going back to */
    bool own;       /* the root is on this piece, and reaches all of it whatever it sees */
} view;

static void look_at_portal(ml_mesh_searcher *self, const view *eye, int32_t index) {
    const ml_portal *portal = &self->pieces.portals.items[index];
    bool link = portal->link != ML_MESH_NONE, border = is_border(self, portal);
    double rate = rate_of(self, eye->piece);
    if (!link && portal->to == eye->behind) return;
    double facing = ml_point_side(portal->a, portal->b, node_at(self, eye->root)->at),
           edge_on = self->mesh->epsilon * ml_point_distance(portal->a, portal->b);
    if (!link && !eye->own && facing < -edge_on) return;
    ml_slots nodes = nodes_of(self, index);
    for (int32_t i = 0; i < (link ? 1 : nodes.count); i++)
        if (eye->own || in_sight(self, eye->root, eye->sight, nodes.first + i))
            offer(self, eye->root, nodes.first + i, rate, link || border ? 0 : 2 * i - 1);
    if (!link && !border && facing > edge_on) look_through(self, eye->root, eye->sight, index);
}

static void look_over_piece(ml_mesh_searcher *self, view eye) {
    if (eye.piece == self->interval.goal && (eye.own || in_sight(self, eye.root, eye.sight, GOAL)))
        offer(self, eye.root, GOAL, rate_of(self, eye.piece), 0);
    ml_slots portals = ml_pieces_portals(&self->pieces, eye.piece);
    for (int32_t i = portals.first; i < portals.first + portals.count; i++)
        look_at_portal(self, &eye, i);
    self->budget -= 1 + portals.count / 4;
    ml_mesh_charge_pieces(self);
}

/* In a reach, notes a face that is entered for the first time. */
static void enter(ml_mesh_searcher *self, int32_t piece, ml_mesh_point at, double cost) {
    int32_t face = self->mesh->faces[self->pieces.list.items[piece].triangle];
    if ((*ml_idmap_put(&self->interval.entered, (uint64_t)face + 1))++) return;
    at = self->interval.reached.count ? ml_piece_off_rim(&self->pieces, piece, at) : self->from.at;
    ML_PUSH(self->interval.reached, (ml_mesh_reached){face, at, cost});
}

static void follow(ml_mesh_searcher *self, interval part) {
    if (is_beaten(self, &part)) return;
    const ml_portal *portal = &self->pieces.portals.items[part.portal];
    if (self->interval.goal == ML_MESH_NONE) {
        const node *root = node_at(self, part.root);
        ml_mesh_point at = ml_segment_nearest(part.ends[0], part.ends[1], root->at);
        enter(self, portal->to, at,
              root->cost + rate_of(self, portal->to) * ml_point_distance(root->at, at));
    }
    look_over_piece(self, (view){part.root, portal->to, part.sight, portal->from, false});
}

static void expand(ml_mesh_searcher *self, int32_t index) {
    node *root = node_at(self, index);
    if (root->expanded) return;
    root->expanded = true;
    view eye = {index, root->piece, .behind = ML_MESH_NONE, .own = true};
    const ml_portal *portal = index == START ? NULL : &self->pieces.portals.items[root->portal];
    if (portal && root->piece == ML_MESH_NONE) {
        offer(self, index, index + 1, ml_access_link_rate(&self->pieces.access, portal->link), 0);
        return;
    }
    /* It pays to go back only after a stretch along the cheaper side of a border. */
    if (portal && portal->link == ML_MESH_NONE &&
        rate_of(self, portal->to) >= rate_of(self, portal->from))
        eye.behind = portal->from;
    if (root->turn < 0) eye.sight.left = root->heading;
    if (root->turn > 0) eye.sight.right = root->heading;
    if (self->interval.goal == ML_MESH_NONE) enter(self, root->piece, root->at, root->cost);
    look_over_piece(self, eye);
}

static ml_mesh_waypoint waypoint_of(const ml_mesh_searcher *self, int32_t index) {
    const node *at = node_at(self, index);
    const ml_piece *pieces = self->pieces.list.items;
    ml_mesh_waypoint point = {at->at, .link = ML_MESH_NONE, .border = ML_MESH_NONE};
    if (index == START || index == GOAL) {
        const ml_mesh_end *end = index == START ? &self->from : &self->to;
        point.at = end->at;
        point.triangles[0] = point.triangles[1] = end->triangle;
        point.rate = rate_of(self, index == START ? at->piece : self->interval.goal);
        return point;
    }
    const ml_portal *portal = &self->pieces.portals.items[at->portal];
    point.triangles[0] = pieces[portal->from].triangle;
    point.triangles[1] = pieces[portal->to].triangle;
    point.rate = rate_of(self, portal->from);
    if (is_border(self, portal)) point.border = at->portal;
    if (portal->link == ML_MESH_NONE) return point;
    point.at = at->piece == ML_MESH_NONE ? portal->a : portal->b;
    if (at->piece == ML_MESH_NONE) return point;
    point.link = portal->link;
    point.rate = ml_access_link_rate(&self->pieces.access, portal->link);
    return point;
}

static ml_mesh_stage trace(ml_mesh_searcher *self) {
    size_t count = 0;
    for (int32_t at = GOAL; at != ML_MESH_NONE; at = node_at(self, at)->parent) count++;
    ML_RESERVE(self->interval.waypoints, count);
    self->interval.waypoints.count = count;
    for (int32_t at = GOAL; at != ML_MESH_NONE; at = node_at(self, at)->parent)
        self->interval.waypoints.items[--count] = waypoint_of(self, at);
    return (ml_mesh_stage){ml_mesh_begin_refining};
}

static ml_mesh_stage start(ml_mesh_searcher *self);

static ml_mesh_stage search(ml_mesh_searcher *self) {
    while (self->open.count) {
        if (self->budget <= 0) return (ml_mesh_stage){search};
        int32_t item = ml_heap_pop_item(&self->open);
        if (item == 2 * GOAL) return trace(self);
        if (item % 2)
            follow(self, take(&self->interval, item / 2));
        else
            expand(self, item / 2);
    }
    bool again = self->interval.goal != ML_MESH_NONE && !self->interval.everywhere;
    self->interval.everywhere = true;
    if (again) return (ml_mesh_stage){start};
    ml_mesh_track_clear(&self->route);
    return (ml_mesh_stage){NULL};
}

static ml_mesh_stage start(ml_mesh_searcher *self) {
    ml_interval_search *state = &self->interval;
    const ml_mesh *mesh = self->mesh;
    bool reach = state->goal == ML_MESH_NONE;
    self->open.count = state->nodes.count = state->intervals.count = state->reached.count = 0;
    state->spare = ML_MESH_NONE;
    ml_idmap_clear(&state->entered);
    for (size_t i = 0; i < self->pieces.portals.count; i++)
        self->pieces.portals.items[i].nodes.count = 0;
    int32_t first = ml_pieces_find(&self->pieces, self->from.triangle, self->from.at, INFINITY);
    double so_far = ml_mesh_track_cost(&self->route);
    if (first == ML_MESH_NONE || !(so_far <= state->max_cost)) return (ml_mesh_stage){search};
    double trip = reach ? ML_MIN(state->max_cost / self->router->cheapest,
                                 ml_point_distance(mesh->min, mesh->max))
                        : ml_point_distance(self->from.at, self->to.at);
    state->spacing = ML_MAX(trip / PARTS_OF_TRIP, mesh->epsilon);
    state->rate = reach ? 0 : self->router->cheapest * (self->algo == ML_ALGO_EXACT ? 1 : HASTE);
    add_node(self, within(self, first, self->from.at), ML_MESH_NONE, first);
    add_node(self, reach ? self->to.at : within(self, state->goal, self->to.at), ML_MESH_NONE,
             ML_MESH_NONE);
    node_at(self, START)->cost = so_far;
    ml_heap_push_real(&self->open, 0, 2 * START);
    return (ml_mesh_stage){search};
}

ml_mesh_stage ml_mesh_begin_intervals(ml_mesh_searcher *searcher) {
    searcher->interval.everywhere = false;
    return (ml_mesh_stage){start};
}
