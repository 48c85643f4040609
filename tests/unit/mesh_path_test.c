/* Routes and moves on meshes, against a visibility graph made by brute force. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <string.h>

#include "marchland/mesh_path.h"
#include "mesh_field.h"

enum { SIDE = 8, MAX_NODES = (SIDE + 1) * (SIDE + 1) + 2, FIELDS = 40, TRIPS = 40 };

static const ml_algo ALGOS[] = {ML_ALGO_EXACT, ML_ALGO_FAST, ML_ALGO_ASTAR};

typedef ml_mesh_point point;

typedef struct {
    ml_mesh *mesh;
    ml_mesh_router *router;
    ml_mesh_searcher *searcher;
    ml_rng rng;
} scene;

static scene scene_of(ml_mesh *mesh) {
    ml_mesh_router *router = ml_mesh_router_new(mesh, ML_ALGO_EXACT, NULL);
    return (scene){mesh, router, ml_mesh_searcher_new(router), {1}};
}

static void scene_free(scene *self) {
    ml_mesh_searcher_free(self->searcher);
    ml_mesh_router_free(self->router);
    ml_mesh_free(self->mesh);
}

static double length(point a, point b) { return hypot(a.x - b.x, a.y - b.y); }

static double side(point a, point b, point c) {
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

static point vertex(const ml_mesh *mesh, int32_t triangle, int index) {
    return mesh->vertices[mesh->edges[3 * triangle + index % 3].vertex].at;
}

/* The share of the line ab that the triangles cover without a break, whatever their adjacency. */
static double clear_share(const ml_mesh *mesh, point a, point b) {
    double enter[2 * SIDE * SIDE] = {0}, leave[2 * SIDE * SIDE] = {0}, reached = 0;
    int count = 0;
    for (int32_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        enter[count] = 0;
        leave[count] = 1;
        for (int i = 0; i < 3; i++) {
            point p = vertex(mesh, triangle, i), q = vertex(mesh, triangle, i + 1);
            double from = side(p, q, a) + 1e-11, to = side(p, q, b) + 1e-11;
            if (from < 0) enter[count] = to < 0 ? 2 : fmax(enter[count], from / (from - to));
            if (to < 0 && from >= 0) leave[count] = fmin(leave[count], from / (from - to));
        }
        count += enter[count] <= leave[count];
    }
    for (int pass = 0; pass < count; pass++)
        for (int i = 0; i < count; i++)
            if (enter[i] <= reached) reached = fmax(reached, leave[i]);
    return reached;
}

/* Two squares that touch only at a corner make no way through, which coverage cannot see. */
static bool is_pinch(const ml_mesh *mesh, int32_t index) {
    int walls = 0;
    for (int32_t edge = 0; edge < 3 * mesh->triangle_count; edge++)
        walls += mesh->edges[edge].vertex == index && mesh->edges[edge].twin == ML_MESH_NONE;
    return walls > 1;
}

typedef struct {
    const ml_mesh *mesh;
    int count;
    bool pinch[MAX_NODES];
    point at[MAX_NODES];
    double link[MAX_NODES][MAX_NODES];
} oracle;

static bool sees(const oracle *self, point a, point b) {
    for (int i = 0; i < self->mesh->vertex_count; i++)
        if (self->pinch[i] && fabs(side(a, b, self->at[i])) < 1e-9 &&
            length(a, self->at[i]) + length(self->at[i], b) < length(a, b) + 1e-9)
            return false;
    return clear_share(self->mesh, a, b) == 1;
}

static void link_node(oracle *self, int node, point at) {
    self->at[node] = at;
    for (int other = 0; other < node; other++)
        self->link[node][other] = self->link[other][node] =
            sees(self, at, self->at[other]) ? length(at, self->at[other]) : INFINITY;
}

static oracle *oracle_of(const ml_mesh *mesh) {
    oracle *self = ML_NEW(oracle);
    self->mesh = mesh;
    self->count = mesh->vertex_count + 2;
    for (int i = 0; i < mesh->vertex_count; i++) {
        self->at[i] = mesh->vertices[i].at;
        self->pinch[i] = is_pinch(mesh, i);
    }
    for (int i = 0; i < mesh->vertex_count; i++) link_node(self, i, self->at[i]);
    return self;
}

static double shortest(oracle *self, point from, point to) {
    double distance[MAX_NODES];
    link_node(self, self->count - 2, from);
    link_node(self, self->count - 1, to);
    memcpy(distance, self->link[self->count - 2], sizeof distance);
    for (bool changed = true; changed;) {
        changed = false;
        for (int a = 0; a < self->count; a++)
            for (int b = 0; b < self->count; b++)
                if (distance[a] + self->link[a][b] < distance[b]) {
                    distance[b] = distance[a] + self->link[a][b];
                    changed = true;
                }
    }
    return distance[self->count - 1];
}

/* Often on an edge or a vertex, where rounding is at its worst; never on a pinch. */
static point pick(scene *self) {
    for (;;) {
        int32_t triangle = (int32_t)ml_rng_below(&self->rng, (uint64_t)self->mesh->triangle_count);
        double u = (double)ml_rng_below(&self->rng, 5) / 4;
        double v = (1 - u) * (double)ml_rng_below(&self->rng, 4) / 4;
        point a = vertex(self->mesh, triangle, 0), b = vertex(self->mesh, triangle, 1),
              c = vertex(self->mesh, triangle, 2);
        if (v > 0 || (u > 0 && u < 1) ||
            !is_pinch(self->mesh, self->mesh->edges[3 * triangle + (u == 1)].vertex))
            return (point){a.x + u * (b.x - a.x) + v * (c.x - a.x),
                           a.y + u * (b.y - a.y) + v * (c.y - a.y)};
    }
}

static scene field(int seed) {
    return scene_of(mesh_field_build(
        (mesh_field){SIDE, 0.1 + 0.1 * (seed % 4), seed % 3 ? 0 : 0.2, (uint64_t)seed}));
}

static void expect_same_in_slices(scene *self, ml_mesh_query query, ml_mesh_path whole) {
    ml_mesh_path sliced;
    query.budget = 1 + (int64_t)ml_rng_below(&self->rng, 5);
    ml_path_status status = ml_mesh_find(self->searcher, &query, &sliced);
    if (whole.work > 40) assert_int_equal(status, ML_PATH_OVER_BUDGET);
    while (status == ML_PATH_OVER_BUDGET)
        status = ml_mesh_resume(self->searcher, query.budget, &sliced);
    assert_true(sliced.cost == whole.cost && sliced.count == whole.count);
    assert_int_equal(sliced.work, whole.work);
}

static void expect_route(scene *self, const oracle *truth, ml_mesh_query query, double best) {
    ml_mesh_path path;
    ml_path_status status = ml_mesh_find(self->searcher, &query, &path);
    assert_int_equal(status, best == INFINITY ? ML_PATH_UNREACHABLE : ML_PATH_OK);
    if (status != ML_PATH_OK) {
        assert_int_equal(path.work, 0);
        return;
    }
    assert_true(path.cost > best - 1e-6);
    if (query.algo == ML_ALGO_EXACT) assert_true(path.cost < best + 1e-5);
    point points[MAX_NODES];
    memcpy(points, path.points, (size_t)path.count * sizeof(point));
    assert_true(length(points[0], query.from) + length(points[path.count - 1], query.to) < 1e-9);
    for (int32_t i = 1; i < path.count; i++) assert_true(sees(truth, points[i - 1], points[i]));
    ml_mesh_proposal proposal = {points, path.count, .tolerance = 0.01};
    assert_int_equal(ml_mesh_check(self->searcher, &proposal, &(ml_mesh_review){0}),
                     path.cost > best * 1.01 + 1e-9 ? ML_MESH_TOO_COSTLY : ML_MESH_LEGAL);
    expect_same_in_slices(self, query, path);
}

static void routes_agree_with_the_visibility_graph(void **state) {
    (void)state;
    for (int seed = 0; seed < FIELDS; seed++) {
        scene self = field(seed);
        oracle *truth = oracle_of(self.mesh);
        for (int trip = 0; trip < TRIPS; trip++) {
            point from = pick(&self), to = pick(&self);
            double best = shortest(truth, from, to);
            for (size_t i = 0; i < ML_COUNT(ALGOS); i++)
                expect_route(&self, truth,
                             (ml_mesh_query){.from = from, .to = to, .algo = ALGOS[i]}, best);
            ml_mesh_proposal straight = {(point[]){from, to}, 2, .tolerance = INFINITY};
            assert_int_equal(ml_mesh_check(self.searcher, &straight, &(ml_mesh_review){0}),
                             sees(truth, from, to) ? ML_MESH_LEGAL : ML_MESH_LEAVES_MESH);
        }
        free(truth);
        scene_free(&self);
    }
}

static void moves_stop_at_walls_and_stay_on_their_island(void **state) {
    (void)state;
    for (int seed = 0; seed < FIELDS; seed++) {
        scene self = field(seed);
        for (int trip = 0; trip < TRIPS; trip++) {
            point from = pick(&self), to;
            to.x = ml_rng_unit(&self.rng) * 10 - 1;
            to.y = ml_rng_unit(&self.rng) * 10 - 1;
            double share = clear_share(self.mesh, from, to);
            ml_mesh_move ray, slide;
            assert_true(ml_mesh_raycast(self.searcher, from, to, &ray));
            assert_int_equal(ray.blocked, share < 1);
            assert_true(fabs(length(from, ray.at) - share * length(from, to)) < 1e-6);
            assert_true(ml_mesh_slide(self.searcher, from, to, &slide));
            assert_true(length(slide.at, to) < length(from, to) + 1e-6);
            ml_mesh_query there = {.from = from, .to = slide.at};
            assert_int_equal(ml_mesh_find(self.searcher, &there, &(ml_mesh_path){0}), ML_PATH_OK);
            point idle = ml_mesh_wander(self.searcher, from, from, 2, (uint64_t)trip);
            assert_true(length(from, idle) <= 2 && clear_share(self.mesh, from, idle) == 1);
        }
        scene_free(&self);
    }
}

static void a_convex_area_of_slivers_is_crossed_straight(void **state) {
    (void)state;
    enum { SLIVERS = 500 };
    ml_mesh_vertex vertices[SLIVERS + 2] = {0};
    int32_t indices[3 * SLIVERS] = {0};
    for (int32_t i = 0; i <= SLIVERS; i++) vertices[i + 1].at = (point){100, i * 0.1};
    for (int32_t i = 0; i < SLIVERS; i++) {
        indices[3 * i + 1] = i + 1;
        indices[3 * i + 2] = i + 2;
    }
    scene self = scene_of(
        ml_mesh_new(&(ml_mesh_faces){vertices, indices, NULL, SLIVERS + 2, SLIVERS}, NULL, NULL));
    for (int trip = 0; trip < 300; trip++) {
        ml_mesh_query query = {.from = pick(&self), .algo = ALGOS[trip % 3]};
        query.to = pick(&self);
        ml_mesh_path path;
        assert_int_equal(ml_mesh_find(self.searcher, &query, &path), ML_PATH_OK);
        assert_int_equal(path.count, length(query.from, query.to) > 0 ? 2 : 1);
    }
    scene_free(&self);
}

static void a_mesh_too_large_to_index_is_still_routed(void **state) {
    (void)state;
    ml_mesh *mesh = mesh_field_build((mesh_field){.side = 340, .holes = 0.2, .seed = 1});
    ml_error error;
    assert_null(ml_mesh_router_new(mesh, ML_ALGO_EXACT, &error));
    assert_non_null(strstr(error.message, "too many to index"));
    ml_mesh_router *router = ml_mesh_router_new(mesh, ML_ALGO_AUTO, NULL);
    scene self = {mesh, router, ml_mesh_searcher_new(router), {1}};
    ml_mesh_query query = {0};
    ml_mesh_nearest(mesh, mesh->min, INFINITY, 0, &query.from);
    ml_mesh_nearest(mesh, mesh->max, INFINITY, 0, &query.to);
    ml_mesh_path confined, free_range;
    assert_int_equal(ml_mesh_find(self.searcher, &query, &confined), ML_PATH_OK);
    query.algo = ML_ALGO_ASTAR;
    assert_int_equal(ml_mesh_find(self.searcher, &query, &free_range), ML_PATH_OK);
    assert_true(confined.work < free_range.work && confined.cost < 1.1 * free_range.cost);
    query.algo = ML_ALGO_EXACT;
    assert_int_equal(ml_mesh_find(self.searcher, &query, &confined), ML_PATH_UNSUPPORTED);
    scene_free(&self);
}

static void a_searcher_keeps_its_agent_and_its_last_route(void **state) {
    (void)state;
    static const char square[] = "v 0 0 0\nv 9 0 0\nv 9 0 9\nv 0 0 9\nf 1 2 3 4\n";
    scene self = scene_of(ml_mesh_parse(square, strlen(square), NULL, NULL));
    ml_mesh_router_block(self.router, 1, (ml_mesh_blocker){{4, 4}, 1, 7});
    ml_mesh_router_commit(self.router);
    const point detour[] = {{1, 4}, {4, 8}, {7, 4}};
    ml_mesh_query query = {.from = detour[0], .to = detour[2]};
    ml_mesh_path path;
    ml_mesh_searcher_set_agent(self.searcher, (ml_mesh_agent){.team = 7});
    assert_int_equal(ml_mesh_find(self.searcher, &query, &path), ML_PATH_OK);
    assert_true(path.cost == 6 && ml_mesh_last_route(self.searcher).costs[1] == 6);

    ml_mesh_review review;
    ml_mesh_proposal proposal = {detour, 3, .tolerance = 1};
    assert_int_equal(ml_mesh_check(self.searcher, &proposal, &review), ML_MESH_LEGAL);
    ml_mesh_route walked = ml_mesh_last_route(self.searcher);
    assert_true(review.best == 6 && walked.count == 3 && walked.costs[2] == 10);

    ml_mesh_searcher_use(self.searcher, self.router);
    assert_int_equal(ml_mesh_last_route(self.searcher).count, 0);
    assert_int_equal(ml_mesh_find(self.searcher, &query, &path), ML_PATH_OK);
    assert_true(path.cost > 6.1);
    scene_free(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(routes_agree_with_the_visibility_graph),
        cmocka_unit_test(moves_stop_at_walls_and_stay_on_their_island),
        cmocka_unit_test(a_convex_area_of_slivers_is_crossed_straight),
        cmocka_unit_test(a_mesh_too_large_to_index_is_still_routed),
        cmocka_unit_test(a_searcher_keeps_its_agent_and_its_last_route),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
