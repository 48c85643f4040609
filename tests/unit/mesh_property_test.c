/* Holds every search on a navmesh against Dijkstra's algorithm, while terrain, blockers, gates and
 * alliances churn. The oracle shares no geometry with the router: it clips lines against whole
 * faces, over a graph of points in their corners, on their sides and around the blockers. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "marchland/mesh_path.h"

enum { SIDE = 5, FACES = SIDE * SIDE, LINKS = 2, BLOCKERS = 7, TEAMS = 3, GOALS = 8 };
enum { GROUND = ML_MESH_GROUND, ROCK, MUD, ROAD, TERRAINS };
enum {
    SIDE_POINTS = 2,
    MOST_NODES = FACES * 4 * (1 + SIDE_POINTS) + BLOCKERS * 12 + 2 * LINKS + GOALS + 1
};
static const double COSTS[TERRAINS] = {0, 1, 0, 3, 0.5};
static const double NUDGE = 1e-5; /* how far the oracle's points keep from walls */

typedef ml_mesh_point point;

typedef struct {
    ml_rng rng;
    bool lattice; /* everything lines up, so that lines meet corners and blockers touch */
    bool uneven;  /* costs differ */
    ml_map *map;
    point corners[FACES][4];
    int faces; /* without the links */
    uint8_t terrains[FACES + LINKS];
    int gates[FACES + LINKS]; /* 0 if open, or 1 + the team that passes */
    ml_mesh_blocker blockers[BLOCKERS];
    bool allowed[TEAMS][TEAMS];
    ml_team team; /* that is asking */
} world;

static double uniform(world *self) { return ml_rng_unit(&self->rng); }
static int below(world *self, int count) { return (int)ml_rng_below(&self->rng, (uint64_t)count); }
static double distance(point a, point b) { return hypot(a.x - b.x, a.y - b.y); }
static point mix(point a, point b, double share) {
    return (point){a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share};
}

static point somewhere(world *self) {
    const point *corners = self->corners[below(self, self->faces)];
    double across = 0.01 + 0.98 * uniform(self), down = 0.01 + 0.98 * uniform(self);
    return mix(mix(corners[0], corners[1], across), mix(corners[3], corners[2], across), down);
}

static void build(world *self, int links) {
    ml_mesh_vertex vertices[(SIDE + 1) * (SIDE + 1)];
    int32_t indices[4 * FACES], sides[FACES];
    double jitter = self->lattice ? 0 : 0.4;
    for (int i = 0; i < (int)ML_COUNT(vertices); i++) {
        int column = i % (SIDE + 1), row = i / (SIDE + 1);
        vertices[i] = (ml_mesh_vertex){{column + jitter * uniform(self), 0}, 0};
        vertices[i].at.y = row + jitter * uniform(self);
    }
    for (int square = 0; square < FACES; square++) {
        if (uniform(self) < 0.12) continue;
        int first = square + square / SIDE, around[] = {0, 1, SIDE + 2, SIDE + 1},
            turn = below(self, 4);
        for (int k = 0; k < 4; k++) {
            indices[4 * self->faces + k] = first + around[(k + turn) % 4];
            self->corners[self->faces][k] = vertices[indices[4 * self->faces + k]].at;
        }
        sides[self->faces++] = 4;
    }
    ml_mesh *mesh = ml_mesh_new(
        &(ml_mesh_faces){vertices, indices, sides, ML_COUNT(vertices), self->faces}, NULL, NULL);
    for (int i = 0; i < links; i++) {
        ml_mesh_vertex ends[] = {{somewhere(self), NAN}, {{0, 0}, 0}};
        ends[1].at = somewhere(self);
        assert_true(ml_mesh_add_link(mesh, ends, 0, i % 2, NULL));
    }
    self->map = ml_map_of_mesh(mesh);
    static const char *const names[] = {[ROCK] = "rock", [MUD] = "mud", [ROAD] = "road"};
    for (int i = ROCK; i < TERRAINS; i++)
        assert_true(ml_map_define_terrain(self->map, names[i], COSTS[i], NULL));
    memset(self->terrains, GROUND, sizeof self->terrains);
}

static void change(world *self, ml_mesh_router *router) {
    int face = below(self, self->map->mesh->face_count), slot = below(self, BLOCKERS);
    ml_team team = (ml_team)below(self, TEAMS), owner = (ml_team)below(self, TEAMS);
    ml_mesh_blocker *blocker = &self->blockers[slot];
    switch (below(self, 6)) {
    case 0:
    case 1:
        self->terrains[face] = (uint8_t)(self->uneven     ? GROUND + below(self, 4)
                                         : below(self, 4) ? GROUND
                                                          : ROCK);
        ml_mesh_router_set_terrain(router, face, self->terrains[face]);
        break;
    case 2:
        self->gates[face] = below(self, 3) ? 0 : 1 + (int)team;
        ml_mesh_router_close(router, face, self->gates[face], team);
        break;
    case 3:
        self->allowed[team][owner] = below(self, 2);
        ml_mesh_router_allow(router, team, owner, self->allowed[team][owner]);
        break;
    default:
        *blocker = (ml_mesh_blocker){somewhere(self), 0.05 + 0.6 * uniform(self), team};
        if (self->lattice)
            *blocker = (ml_mesh_blocker){
                {round(2 * blocker->centre.x) / 2, round(2 * blocker->centre.y) / 2},
                0.25 * (1 + below(self, 2)),
                team};
        if (!below(self, 5)) blocker->radius = 0;
        ml_mesh_router_unblock(router, (uint64_t)slot + 1);
        ml_mesh_router_block(router, (uint64_t)slot + 1, *blocker);
    }
}

/* A router with the same things in force, told in another order and under other ids. */
static ml_mesh_router *afresh(const world *self, const ml_mesh_router *old) {
    ml_mesh_router *router =
        ml_mesh_router_new_with(self->map->mesh, &(ml_mesh_router_options){.share = old}, NULL);
    for (int i = BLOCKERS; i-- > 0;)
        ml_mesh_router_block(router, (uint64_t)(99 - i), self->blockers[i]);
    for (int face = self->map->mesh->face_count; face-- > 0;) {
        ml_mesh_router_set_terrain(router, face, self->terrains[face]);
        if (self->gates[face])
            ml_mesh_router_close(router, face, true, (ml_team)self->gates[face] - 1);
    }
    for (ml_team i = 0; i < (ml_team)TEAMS * TEAMS; i++)
        ml_mesh_router_allow(router, i / TEAMS, i % TEAMS, self->allowed[i / TEAMS][i % TEAMS]);
    ml_mesh_router_commit(router);
    return router;
}

/* The oracle. */

static bool passes(const world *self, ml_team owner) {
    return owner && (owner == self->team || self->allowed[self->team][owner]);
}

static double face_cost(const world *self, int face) {
    return self->gates[face] && !passes(self, (ml_team)self->gates[face] - 1)
               ? 0
               : COSTS[self->terrains[face]];
}

static bool bars(const world *self, const ml_mesh_blocker *blocker) {
    return blocker->radius > 0 && !passes(self, blocker->team);
}

static point blocker_corner(const ml_mesh_blocker *blocker, int corner, double growth) {
    static point directions[12];
    for (int i = 0; i < 12 && directions[11].x == 0; i++)
        directions[i] = (point){cos((i + 0.5) * M_PI / 6) / cos(M_PI / 12),
                                sin((i + 0.5) * M_PI / 6) / cos(M_PI / 12)};
    return (point){blocker->centre.x + directions[corner].x * (blocker->radius + growth),
                   blocker->centre.y + directions[corner].y * (blocker->radius + growth)};
}

/* The shares of a line that lie in a convex polygon, whose sides are moved out a little. */
static bool clip(const point *corners, int count, point from, point to, double slack,
                 double *shares) {
    shares[0] = 0;
    shares[1] = 1;
    for (int i = 0; i < count; i++) {
        point a = corners[i], b = corners[(i + 1) % count];
        double start = (b.x - a.x) * (from.y - a.y) - (b.y - a.y) * (from.x - a.x) + slack,
               end = (b.x - a.x) * (to.y - a.y) - (b.y - a.y) * (to.x - a.x) + slack;
        if (start < 0 && end < 0) return false;
        if (start < 0) shares[0] = fmax(shares[0], start / (start - end));
        if (end < 0) shares[1] = fmin(shares[1], start / (start - end));
    }
    return shares[0] < shares[1];
}

static bool meets_blocker(const world *self, point from, point to) {
    for (const ml_mesh_blocker *blocker = self->blockers; blocker < self->blockers + BLOCKERS;
         blocker++) {
        point corners[12];
        double shares[2];
        if (!bars(self, blocker)) continue;
        for (int i = 0; i < 12; i++) corners[i] = blocker_corner(blocker, i, 1e-7);
        if (clip(corners, 12, from, to, 0, shares)) return true;
    }
    return false;
}

/* INFINITY unless the whole line is open. Along a border, it costs the cheaper side. */
static double line_cost(const world *self, point from, point to, double slack) {
    double shares[FACES][2], costs[FACES] = {0}, total = 0;
    int count = 0;
    for (int face = 0; face < self->faces; face++) {
        costs[count] = face_cost(self, face);
        count += costs[count] > 0 && clip(self->corners[face], 4, from, to, slack, shares[count]);
    }
    for (double done = 0, next; done < 1; done = next) {
        double cost = INFINITY;
        next = 1;
        for (int i = 0; i < count; i++) {
            if (shares[i][1] <= done) continue;
            next = fmin(next, shares[i][shares[i][0] <= done]);
            if (shares[i][0] <= done) cost = fmin(cost, costs[i]);
        }
        if (cost == INFINITY) return INFINITY;
        total += cost * (next - done);
    }
    return meets_blocker(self, from, to) ? INFINITY : total * distance(from, to);
}

static bool is_open(const world *self, point at) { return line_cost(self, at, at, 1e-12) == 0; }

typedef struct {
    point nodes[MOST_NODES]; /* the start, the goals, the ends of the links, and then the rest */
    double costs[MOST_NODES];
    int count;
} graph;

enum { FIRST_LINK_END = 1 + GOALS };

static void add_nodes(world *self, graph *out) {
    const ml_mesh *mesh = self->map->mesh;
    out->count = FIRST_LINK_END;
    for (int i = 0; i < 2 * mesh->link_count; i++)
        out->nodes[out->count++] = mesh->links[i / 2].ends[i % 2];
    int points = self->uneven ? 1 + SIDE_POINTS : 1;
    for (int i = 0; i < 4 * self->faces * points; i++) {
        const point *corners = self->corners[i / points / 4];
        int side = i / points % 4;
        point at = mix(corners[side], corners[(side + 1) % 4], (double)(i % points) / points);
        /* Each is nudged its own way, so that no line between two runs through a vertex. */
        at = mix(at, corners[(side + 1) % 4], NUDGE * (1 + uniform(self)));
        at = mix(at, corners[(side + 3) % 4], NUDGE * (1 + uniform(self)));
        if (is_open(self, at)) out->nodes[out->count++] = at;
    }
    for (int i = 0; i < 12 * BLOCKERS; i++) {
        point at = blocker_corner(&self->blockers[i / 12], i % 12, 2 * NUDGE);
        at.x += NUDGE * uniform(self);
        if (bars(self, &self->blockers[i / 12]) && is_open(self, at)) out->nodes[out->count++] = at;
    }
}

static void dijkstra(const world *self, graph *out) {
    const ml_mesh *mesh = self->map->mesh;
    bool settled[MOST_NODES] = {false};
    for (int i = 0; i < out->count; i++) out->costs[i] = i ? INFINITY : 0;
    for (int at = 0; at >= 0;) {
        settled[at] = true;
        int end = at - FIRST_LINK_END, next = -1;
        if (end >= 0 && end < 2 * mesh->link_count &&
            (end % 2 == 0 || mesh->links[end / 2].two_way)) {
            int other = FIRST_LINK_END + (end ^ 1);
            double rate = face_cost(self, self->faces + end / 2);
            if (rate > 0 && is_open(self, out->nodes[other]))
                out->costs[other] =
                    fmin(out->costs[other],
                         out->costs[at] + rate * distance(out->nodes[at], out->nodes[other]));
        }
        for (int i = 0; i < out->count; i++) {
            if (settled[i]) continue;
            double least =
                (self->uneven ? COSTS[ROAD] : 1) * distance(out->nodes[at], out->nodes[i]);
            if (out->costs[at] + least < out->costs[i])
                out->costs[i] =
                    fmin(out->costs[i],
                         out->costs[at] + line_cost(self, out->nodes[at], out->nodes[i], 1e-12));
            if (out->costs[i] < (next < 0 ? INFINITY : out->costs[next])) next = i;
        }
        at = next;
    }
}

/* The checks. */

static struct {
    int routes, unreachable, links, turns;
    double found, best; /* summed where costs differ */
} seen;

#define assert_near(value, wanted, margin)                                                         \
    (fabs((value) - (wanted)) <= (margin) ? (void)0 : report(value, wanted, __LINE__))

static void report(double value, double wanted, int line) {
    fail_msg("line %d: %.9g is not near %.9g", line, value, wanted);
}

static void assert_open_and_priced(const world *self, const ml_mesh_searcher *searcher,
                                   const ml_mesh_path *path) {
    ml_mesh_route route = ml_mesh_last_route(searcher);
    assert_true(route.points == path->points && route.count == path->count);
    for (int32_t i = 1; i < path->count; i++) {
        point from = path->points[i - 1], to = path->points[i];
        double cost = route.costs[i] - route.costs[i - 1];
        if (route.links[i] == ML_MESH_NONE) {
            assert_near(cost, line_cost(self, from, to, 1e-9), 1e-4);
            continue;
        }
        const ml_mesh_link *link = &self->map->mesh->links[route.links[i]];
        bool back = link->two_way && distance(from, link->ends[1]) == 0;
        assert_true(distance(from, link->ends[back]) == 0 && distance(to, link->ends[!back]) == 0);
        assert_true(cost > 0 && is_open(self, to));
        assert_near(cost, face_cost(self, self->faces + route.links[i]) * distance(from, to), 1e-9);
        seen.links++;
    }
    assert_true(route.costs[0] == 0 && path->cost == route.costs[path->count - 1]);
}

static void assert_passes_check(ml_mesh_searcher *searcher, const ml_mesh_path *path) {
    point points[MOST_NODES];
    for (int32_t i = 0; i < path->count; i++) /* as a plan holds them */
        points[i] = (point){(float)path->points[i].x, (float)path->points[i].y};
    ml_mesh_proposal exact = {path->points, path->count, 0, INFINITY},
                     rounded = {points, path->count, 0.001, INFINITY};
    ml_mesh_review review;
    assert_int_equal(ml_mesh_check(searcher, &exact, &review), ML_MESH_LEGAL);
    assert_near(review.cost, path->cost, 1e-4);
    ml_mesh_route walked = ml_mesh_last_route(searcher);
    assert_true(walked.costs[walked.count - 1] == review.cost);
    assert_int_equal(ml_mesh_check(searcher, &rounded, &review), ML_MESH_LEGAL);
}

/* `other` is on a router that was built afresh, and searches in slices. */
static void check_route(const world *self, ml_mesh_searcher *searcher, ml_mesh_searcher *other,
                        ml_mesh_query query, double best) {
    ml_mesh_path path, sliced;
    ml_path_status status = ml_mesh_find(searcher, &query, &path);
    query.budget = 7;
    ml_path_status again = ml_mesh_find(other, &query, &sliced);
    while (again == ML_PATH_OVER_BUDGET) again = ml_mesh_resume(other, query.budget, &sliced);
    assert_int_equal(status, again);
    assert_int_equal(path.work, sliced.work);
    assert_int_equal(path.count, sliced.count);
    if (best == INFINITY && !query.nearest) {
        assert_int_equal(status,
                         is_open(self, query.to) ? ML_PATH_UNREACHABLE : ML_PATH_GOAL_BLOCKED);
        assert_int_equal(ml_mesh_last_route(searcher).count, 0);
        seen.unreachable += status == ML_PATH_UNREACHABLE;
        return;
    }
    assert_int_equal(status, ML_PATH_OK);
    assert_memory_equal(path.points, sliced.points, (size_t)path.count * sizeof(point));
    assert_int_equal(path.partial, best == INFINITY);
    assert_true(distance(path.points[0], query.from) == 0);
    assert_open_and_priced(self, searcher, &path);
    assert_passes_check(other, &path);
    if (path.partial) return;
    assert_true(distance(path.points[path.count - 1], query.to) == 0);
    seen.routes++;
    seen.turns += path.count - 2;
    if (query.algo != ML_ALGO_EXACT) return;
    if (!self->uneven) assert_near(path.cost, best, 1e-3);
    if (!self->uneven) return;
    if (path.cost > best * 1.02 + 1e-3) fail_msg("%g, where %g can be had", path.cost, best);
    seen.found += path.cost;
    seen.best += best;
}

static void check_nearest(ml_mesh_searcher *searcher, ml_mesh_query query, const graph *oracle) {
    ml_mesh_path path;
    query.nearest = true;
    assert_int_equal(ml_mesh_find(searcher, &query, &path), ML_PATH_OK);
    double gap = distance(path.points[path.count - 1], query.to);
    for (int i = 0; i < oracle->count; i++)
        assert_true(oracle->costs[i] == INFINITY ||
                    gap <= distance(oracle->nodes[i], query.to) + 0.01);
}

static void check_reach(const world *self, ml_mesh_searcher *searcher, ml_mesh_searcher *other,
                        ml_mesh_query query, const graph *oracle) {
    const double most = 3;
    const ml_mesh *mesh = self->map->mesh;
    double costs[FACES];
    for (int face = 0; face < FACES; face++) costs[face] = INFINITY;
    ml_mesh_range range;
    assert_int_equal(ml_mesh_reach(searcher, &query, most, &range), ML_PATH_OK);
    for (int32_t i = 0; i < range.count; i++) {
        ml_mesh_reached found = range.faces[i];
        assert_true(found.cost <= most && found.cost >= (i ? range.faces[i - 1].cost - 1e-6 : 0));
        assert_true(costs[found.face] == INFINITY &&
                    ml_mesh_face_at(mesh, found.at, 0) == found.face);
        costs[found.face] = found.cost;
        ml_mesh_path path;
        query.to = found.at;
        assert_int_equal(ml_mesh_find(other, &query, &path), ML_PATH_OK);
        assert_near(found.cost, path.cost, self->uneven ? 0.25 : 0.01);
    }
    for (int i = 0; i < oracle->count; i++) {
        double limit = oracle->costs[i] + (self->uneven ? 0.25 : 1e-3);
        if (limit < most) assert_true(costs[ml_mesh_face_at(mesh, oracle->nodes[i], 0)] <= limit);
    }
}

static void check_moves(world *self, ml_mesh_searcher *searcher, ml_mesh_query query) {
    ml_mesh_move move;
    assert_true(ml_mesh_raycast(searcher, query.from, query.to, &move));
    assert_int_equal(move.blocked, line_cost(self, query.from, query.to, 1e-12) == INFINITY);
    assert_true(line_cost(self, query.from, move.at, 1e-9) < INFINITY);
    if (move.blocked && distance(move.at, query.to) > 0.01) {
        point farther = mix(move.at, query.to, 0.01 / distance(move.at, query.to));
        assert_true(line_cost(self, query.from, farther, 1e-12) == INFINITY);
    }
    assert_true(ml_mesh_slide(searcher, query.from, query.to, &move));
    ml_mesh_path path;
    query.to = move.at;
    assert_int_equal(ml_mesh_find(searcher, &query, &path), ML_PATH_OK);
    point stroll =
        ml_mesh_wander(searcher, query.from, query.from, 2, ml_rng_below(&self->rng, 1000));
    assert_true(line_cost(self, query.from, stroll, 1e-9) < INFINITY);
}

static void check_state(world *self, const ml_mesh_router *router, ml_mesh_searcher *searcher,
                        ml_mesh_searcher *other) {
    static graph oracle;
    self->team = (ml_team)below(self, TEAMS);
    for (int i = 0; i < FIRST_LINK_END; i++) {
        oracle.nodes[i] = somewhere(self);
        assert_int_equal(ml_mesh_router_passable(router, oracle.nodes[i], self->team),
                         is_open(self, oracle.nodes[i]));
    }
    ml_mesh_searcher_set_agent(searcher, (ml_mesh_agent){.team = self->team});
    ml_mesh_searcher_set_agent(other, (ml_mesh_agent){.team = self->team});
    ml_mesh_query query = {.from = oracle.nodes[0], .to = oracle.nodes[1]};
    ml_mesh_path path;
    if (!is_open(self, query.from)) {
        assert_int_equal(ml_mesh_find(searcher, &query, &path), ML_PATH_START_BLOCKED);
        return;
    }
    add_nodes(self, &oracle);
    dijkstra(self, &oracle);
    check_reach(self, searcher, other, query, &oracle);
    for (int goal = 1; goal <= GOALS; goal++) {
        static const ml_algo algos[] = {ML_ALGO_FAST, ML_ALGO_ASTAR, ML_ALGO_EXACT};
        query.to = oracle.nodes[goal];
        for (size_t i = 0; i < ML_COUNT(algos); i++) {
            query.algo = algos[i];
            query.nearest = i == 0;
            check_route(self, searcher, other, query, oracle.costs[goal]);
        }
        check_nearest(searcher, query, &oracle);
        check_moves(self, searcher, query);
    }
}

static void every_search_agrees_with_dijkstra_while_everything_churns(void **state) {
    (void)state;
    const char *given = getenv("ML_TEST_WORLDS"); /* for a longer run */
    uint64_t worlds = given ? strtoull(given, NULL, 10) : 24;
    ml_mesh_searcher *searcher = NULL, *other = NULL; /* they go from mesh to mesh */
    for (uint64_t seed = 0; seed < worlds; seed++) {
        world self = {.rng = {seed}, .lattice = seed & 1, .uneven = seed & 2};
        build(&self, seed % 3 ? 0 : LINKS);
        ml_mesh_router *router = ml_mesh_router_new(self.map->mesh, ML_ALGO_AUTO, NULL);
        if (!searcher) searcher = ml_mesh_searcher_new(router);
        if (!other) other = ml_mesh_searcher_new(router);
        ml_mesh_searcher_use(searcher, router);
        for (int round = 0; round < 8; round++) {
            for (int i = 0; i < 5; i++) change(&self, router);
            ml_mesh_router_commit(router);
            ml_mesh_router *fresh = afresh(&self, router);
            ml_mesh_searcher_use(other, fresh);
            check_state(&self, router, searcher, other);
            ml_mesh_router_free(fresh);
        }
        ml_mesh_router_free(router);
        ml_map_free(self.map);
    }
    ml_mesh_searcher_free(searcher);
    ml_mesh_searcher_free(other);
    assert_true(seen.routes > 1000 && seen.turns > 1000 && seen.unreachable > 20 &&
                seen.links > 20);
    assert_true(seen.found < seen.best); /* its borders have more points than the oracle's */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_search_agrees_with_dijkstra_while_everything_churns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
