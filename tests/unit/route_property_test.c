/* Every search against Dijkstra's algorithm, on random maps whose terrain, blockers and passages
 * churn. Arguments set how many maps to try, and a pattern for the tests to run. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "path/search/heuristic.h"
#include "route_oracle.h"

enum { COSTS = 4, ROUNDS = 3, STARTS = 3, GOALS = 5, SINGLE_CHANGES = 8, BOUNDS = 400 };
enum { EXTRAS = 3 }; /* terrains that no tile has at first, which follow the wall in the table */

static const ml_layout layouts[] = {
    {ML_SHAPE_HEX, ML_STAGGER_ODD_ROWS},      {ML_SHAPE_SQUARE8, ML_STAGGER_NONE},
    {ML_SHAPE_SQUARE4, ML_STAGGER_NONE},      {ML_SHAPE_HEX, ML_STAGGER_EVEN_COLUMNS},
    {ML_SHAPE_SQUARE8, ML_STAGGER_ODD_ROWS},  {ML_SHAPE_HEX, ML_STAGGER_EVEN_ROWS},
    {ML_SHAPE_SQUARE4, ML_STAGGER_EVEN_ROWS}, {ML_SHAPE_SQUARE8, ML_STAGGER_EVEN_COLUMNS},
    {ML_SHAPE_HEX, ML_STAGGER_ODD_COLUMNS},   {ML_SHAPE_SQUARE4, ML_STAGGER_ODD_COLUMNS},
    {ML_SHAPE_SQUARE8, ML_STAGGER_NONE},
};
/* Whole, uniform, fractional, out of all proportion, too far apart for weights, and overflowing
 * them. */
static const double tariffs[][COSTS] = {
    {2, 3, 5, 1},          {1, 1, 1, 1},      {1, 1.5, 2.25, 0.5}, {0.3, 0.3, 0.3, 0.3},
    {1, 1.37, M_PI, 0.61}, {1, 2, 900, 0.01}, {250, 254, 255, 1},
};
/* The extra terrains, as multiples of the first ground: those that the weights hold, that they hold
 * if they are made finer, that they nearly hold, and that are beyond them. */
static const double extras[][EXTRAS] = {{1, 2, 0},        {0.25, 0.5, 1.5},  {1, 1, 1},
                                        {0.125, 0.75, 4}, {0.37, 0.5, 1.21}, {0.01, 300, 0.5}};
static int map_count = 77;

typedef struct {
    int seed;
    ml_rng rng;
    oracle world;
    ml_router_options options;
    ml_router *router, *rebuilt;
    ml_searcher *searcher, *fresh; /* of those two */
    ML_VEC(ml_tile) gates;
    int least_side, wall;
    bool living;     /* its terrain changes */
    bool fractional; /* it has had a terrain whose cost is in no small whole ratio to the others */
} trial;

/* How far `fast` was over the optimum, on living maps. */
static struct {
    double sum;
    int count;
} excess;

#define check(trial, holds)                                                                        \
    do {                                                                                           \
        if (!(holds)) fail_msg("map %d: %s", (trial)->seed, #holds);                               \
    } while (0)

static int below(trial *t, int bound) { return (int)ml_rng_below(&t->rng, (uint64_t)bound); }

static ml_tile anywhere(trial *t, const ml_grid *grid) {
    int x = below(t, grid->width);
    return (ml_tile){x, below(t, grid->height)};
}

static void paint(ml_grid *grid, ml_tile tile, int terrain) {
    if (ml_grid_contains(grid, tile)) grid->tiles[tile.y * grid->width + tile.x] = (uint8_t)terrain;
}

static void paint_disc(ml_grid *grid, ml_tile centre, int radius, int terrain) {
    for (int ring = 0; ring <= radius; ring++)
        for (int i = 0; i < ml_layout_ring_size(grid->layout, ring); i++)
            paint(grid, ml_layout_ring_tile(grid->layout, centre, ring, i), terrain);
}

/* A thick wall right across the map, with a few narrow passes. */
static void build_wall(trial *t, ml_grid *grid, bool upright, const int *terrains) {
    int length = upright ? grid->height : grid->width,
        at = (upright ? grid->width : grid->height) / 2;
    for (int along = 0, gap = 0; along<length; along++, gap -= gap> 0) {
        if (!below(t, 28))
            gap = 1 + below(t, 2) + (grid->layout.stagger != ML_STAGGER_NONE && below(t, 2));
        for (int across = at; across < at + 4; across++) {
            ml_tile tile = upright ? (ml_tile){across, along} : (ml_tile){along, across};
            paint(grid, tile, gap ? terrains[0] : terrains[COSTS]);
            if (gap && across == at + 1) ML_PUSH(t->gates, tile);
        }
    }
}

static ml_grid *make_grid(trial *t) {
    int least = t->seed % 5 == 4 ? 1 : t->least_side, width = least + below(t, 50),
        height = least + below(t, 50);
    ml_grid *grid = ml_grid_new(layouts[t->seed % ML_COUNT(layouts)], width, height, NULL);
    int terrains[COSTS + 1];
    for (int i = 0; i <= COSTS; i++)
        terrains[i] = ml_grid_add_terrain(grid, "ground",
                                          i < COSTS ? tariffs[t->seed % ML_COUNT(tariffs)][i] : 0);
    memset(grid->tiles, terrains[0], (size_t)width * height);
    for (int i = width * height / 150; i--;) {
        ml_tile centre = anywhere(t, grid);
        int radius = below(t, 5);
        paint_disc(grid, centre, radius, terrains[below(t, COSTS + 1)]);
    }
    for (int i = below(t, 4) ? 0 : width * height / 3; i--;)
        paint(grid, anywhere(t, grid), terrains[COSTS]);
    for (int i = 0; i < 2; i++)
        if (below(t, 4)) build_wall(t, grid, i, terrains);
    return grid;
}

/* Lakes with islands, a sea that covers whole cells, some void, and the extra terrains. */
static void prepare_to_live(trial *t, ml_grid *grid) {
    t->wall = grid->terrain_count - 1;
    for (int i = below(t, 3); i--;) {
        ml_tile centre = anywhere(t, grid);
        int radius = 4 + below(t, 8);
        paint_disc(grid, centre, radius, t->wall);
        paint_disc(grid, centre, radius - 2 - below(t, 3), 1);
    }
    if (!below(t, 4)) paint_disc(grid, (ml_tile){0, 0}, 64, t->wall);
    if (!below(t, 4)) paint_disc(grid, (ml_tile){grid->width, grid->height}, 9, ML_TERRAIN_VOID);
    for (int i = 0; i < EXTRAS; i++) {
        const char name[] = {(char)('a' + i), '\0'};
        ml_grid_add_terrain(grid, name,
                            grid->terrains[1].cost * extras[t->seed % ML_COUNT(extras)][i]);
    }
}

static void set_terrain(trial *t, ml_tile tile, int terrain) {
    ml_grid *grid = t->world.grid;
    ml_router_set_terrain(t->router, tile, (uint8_t)terrain);
    if (terrain && ml_grid_terrain(grid, tile) != grid->terrains) paint(grid, tile, terrain);
}

/* Puts back one tile in every few, or all. */
static void restore_terrain(trial *t, int few) {
    const ml_grid *first = t->world.generation;
    for (ml_tile tile = {0, 0}; tile.y < t->world.grid->height; tile.y++)
        for (tile.x = 0; tile.x < t->world.grid->width; tile.x++)
            if (!below(t, few)) set_terrain(t, tile, first->tiles[tile.y * first->width + tile.x]);
}

/* A road, a bridge or a wall. With `over_walls` it changes only what blocks. */
static void draw_line(trial *t, int terrain, bool over_walls) {
    const ml_grid *grid = t->world.grid;
    ml_tile from = anywhere(t, grid), to = anywhere(t, grid);
    for (int step = ml_layout_distance(grid->layout, from, to); step > 0; step--) {
        ml_tile tile = ml_layout_line_tile(grid->layout, from, to, step);
        if (!over_walls || ml_grid_terrain(grid, tile)->cost == 0) set_terrain(t, tile, terrain);
    }
}

static void draw_disc(trial *t, ml_tile centre, int radius, int terrain) {
    ml_layout layout = t->world.grid->layout;
    for (int ring = 0; ring <= radius; ring++)
        for (int i = 0; i < ml_layout_ring_size(layout, ring); i++)
            set_terrain(t, ml_layout_ring_tile(layout, centre, ring, i), terrain);
}

static void change_something(trial *t) {
    const ml_grid *grid = t->world.grid;
    int terrain = below(t, grid->terrain_count), kind = below(t, 9), radius = below(t, 8);
    t->fractional |= terrain > t->wall && t->seed % ML_COUNT(extras) != 0;
    if (kind < 5) draw_line(t, terrain, kind < 3);
    for (int j = kind == 5 ? below(t, 60) : 0; j--;) set_terrain(t, anywhere(t, grid), terrain);
    if (kind == 6) draw_disc(t, anywhere(t, grid), radius, terrain);
    if (kind < 7 || !t->gates.count) return;
    ml_tile gate = t->gates.items[below(t, (int)t->gates.count)];
    draw_disc(t, gate, radius / 2, below(t, 3) ? terrain : t->wall);
}

static void churn_terrain(trial *t) {
    if (below(t, 2)) restore_terrain(t, 1 + below(t, 3));
    for (int i = 1 + below(t, below(t, 3) ? 3 : 16); i--;) {
        change_something(t);
        if (!below(t, 3)) ml_router_commit(t->router);
    }
}

static void set_owner(trial *t, ml_tile tile, int owner) {
    if (owner < 0)
        ml_router_unblock(t->router, tile);
    else
        ml_router_block(t->router, tile, oracle_team(owner));
    if (ml_grid_contains(t->world.grid, tile))
        t->world.owners[tile.y * t->world.grid->width + tile.x] = (int8_t)owner;
}

static int any_owner(trial *t) {
    return below(t, 4) ? below(t, below(t, 2) ? 3 : ORACLE_TEAMS) : -1;
}

static void set_ring(trial *t, ml_tile centre, int radius, int owner) {
    ml_layout layout = t->world.grid->layout;
    for (int i = 0; i < ml_layout_ring_size(layout, radius); i++)
        set_owner(t, ml_layout_ring_tile(layout, centre, radius, i), owner);
}

/* Cities, forts, sieges of one or two rings, gates and alliances, in several commits. */
static void churn(trial *t) {
    for (int i = below(t, 50); i--;) {
        ml_tile centre = anywhere(t, t->world.grid);
        int owner = any_owner(t), radius = below(t, 6) ? below(t, 2) : 2 + below(t, 14);
        set_ring(t, centre, radius, owner);
        if (radius)
            set_ring(t, centre, radius - 1, radius > 1 && below(t, 2) ? any_owner(t) : owner);
        if (!below(t, 16)) ml_router_commit(t->router);
    }
    for (size_t i = 0; i < t->gates.count; i++)
        if (below(t, 2)) set_owner(t, t->gates.items[i], any_owner(t));
    for (int i = 0; i < 12; i++) {
        int mover = below(t, 4), owner = below(t, 6);
        bool allowed = t->world.allowed[mover][owner] = !below(t, 3);
        ml_router_allow(t->router, oracle_team(mover), oracle_team(owner), allowed);
    }
    ml_router_commit(t->router);
}

static bool same_tile(ml_tile a, ml_tile b) { return a.x == b.x && a.y == b.y; }

static int32_t least_steps_from_goal(const trial *t, const ml_path_query *query) {
    const ml_grid *grid = t->world.grid;
    int32_t least = INT32_MAX;
    for (ml_tile tile = {0, 0}; tile.y < grid->height; tile.y++)
        for (tile.x = 0; tile.x < grid->width; tile.x++)
            if (isfinite(oracle_cost(&t->world, tile)))
                least = ML_MIN(least, ml_layout_distance(grid->layout, tile, query->to));
    return least;
}

static ml_path_status expected_status(const trial *t, const ml_path_query *query) {
    if (!ml_router_supports(t->router, query, NULL)) return ML_PATH_UNSUPPORTED;
    const ml_grid *grid = t->world.grid;
    if (ml_grid_terrain(grid, query->from) == grid->terrains) return ML_PATH_OFF_MAP;
    if (!oracle_enters(&t->world, query, query->from)) return ML_PATH_START_BLOCKED;
    if (query->nearest || isfinite(oracle_cost(&t->world, query->to))) return ML_PATH_OK;
    if (ml_grid_terrain(grid, query->to) == grid->terrains) return ML_PATH_OFF_MAP;
    return oracle_enters(&t->world, query, query->to) ? ML_PATH_UNREACHABLE : ML_PATH_GOAL_BLOCKED;
}

static bool repeats_a_tile(const ml_path *path) {
    for (int32_t i = 0; i < path->count; i++)
        for (int32_t j = 0; j < i; j++)
            if (same_tile(path->tiles[i], path->tiles[j])) return true;
    return false;
}

static void check_route(const trial *t, const ml_path_query *query, const ml_path *path) {
    ml_layout layout = t->world.grid->layout;
    ml_tile end = path->tiles[path->count - 1];
    int turns;
    double walked = oracle_walk(&t->world, query, path, &turns), best = oracle_cost(&t->world, end);
    check(t, same_tile(path->tiles[0], query->from));
    check(t, !repeats_a_tile(path));
    check(t, fabs(walked - path->cost) <= 1e-9 * walked);
    check(t, path->partial == isinf(oracle_cost(&t->world, query->to)));
    check(t, ml_layout_distance(layout, end, query->to) ==
                 (path->partial ? least_steps_from_goal(t, query) : 0));
    bool far = ml_layout_distance(layout, query->from, end) > t->options.exact_within;
    bool rough =
        query->previous || query->algo == ML_ALGO_FAST || (query->algo == ML_ALGO_AUTO && far);
    check(t, rough || walked + turns * query->turn_cost <= best * (1 + 1e-6));
    bool whole_ratios =
        t->seed % ML_COUNT(tariffs) < 4 && layout.shape != ML_SHAPE_SQUARE8 && !t->fractional;
    if (query->algo == ML_ALGO_AUTO && whole_ratios && !query->previous && query->turn_cost == 0)
        check(t, walked <= best * (1.1 + 1e-6));
    if (!t->living || query->algo != ML_ALGO_FAST || query->turn_cost > 0 || !far) return;
    excess.sum += walked / best - 1;
    excess.count++;
}

/* The rebuilt router has another history and no SIMD, and its search is cut into slices. */
static void check_repeats(trial *t, ml_path_query query, ml_path_status status,
                          const ml_path *path) {
    ml_path again;
    query.budget = 1 + below(t, 200);
    ml_path_status now = ml_path_find(t->fresh, &query, &again);
    while (now == ML_PATH_OVER_BUDGET) now = ml_path_resume(t->fresh, query.budget, &again);
    check(t, now == status && again.work == path->work);
    check(t, again.count == path->count && again.cost == path->cost);
    check(t, !again.count ||
                 memcmp(again.tiles, path->tiles, (size_t)again.count * sizeof(ml_tile)) == 0);
}

static void check_query(trial *t, const ml_path_query *query, ml_path *path) {
    ml_path_status status = ml_path_find(t->searcher, query, path);
    check(t, status == expected_status(t, query));
    if (status == ML_PATH_OK) check_route(t, query, path);
    check_repeats(t, *query, status, path);
}

static void check_reach(trial *t, const ml_path_query *query) {
    const ml_grid *grid = t->world.grid;
    double limit = 0.123 + below(t, 40) * grid->terrains[1].cost;
    ml_reach reach;
    if (ml_path_reach(t->searcher, query, limit, &reach) != ML_PATH_OK) {
        check(t, !oracle_enters(&t->world, query, query->from));
        return;
    }
    int32_t within = 0;
    for (int i = 0; i < grid->width * grid->height; i++)
        within += oracle_cost(&t->world, (ml_tile){i % grid->width, i / grid->width}) <= limit;
    check(t, reach.count == within);
    for (int32_t i = 0; i < reach.count; i++)
        check(t, fabs(reach.tiles[i].cost - oracle_cost(&t->world, reach.tiles[i].tile)) <=
                     1e-4 * limit);
}

/* On a living map, often a tile that has changed. */
static ml_tile choose_end(trial *t) {
    const ml_grid *grid = t->world.grid;
    ml_tile tile = anywhere(t, grid);
    for (int tries = t->living && !below(t, 3) ? 500 : 0; tries--; tile = anywhere(t, grid))
        if (ml_grid_terrain(grid, tile)->cost != ml_grid_terrain(t->world.generation, tile)->cost)
            break;
    return tile;
}

/* A bound that is too high seldom shows in a route, so it is checked directly, for many goals. */
static void check_bounds(trial *t, const ml_path_query *query) {
    const ml_graph *graph = &t->router->graph;
    ml_coord from = ml_graph_point(graph, query->from);
    ml_agent agent = ml_agent_of(graph, &t->router->blockers, query->team);
    ml_heuristic heuristic = {0};
    for (int i = 0; i < BOUNDS; i++) {
        ml_tile goal = i % 2 ? anywhere(t, t->world.grid) : choose_end(t);
        double best = oracle_cost(&t->world, goal);
        if (isinf(best)) continue;
        ml_heuristic_init(&heuristic, t->router, &agent, from, ml_graph_point(graph, goal),
                          ML_BOUNDS_STRICT);
        check(t, (double)ml_heuristic_bound(&heuristic, from) / graph->fixed_per_cost <=
                     best * (1 + 1e-4));
    }
    ml_shortcut_bounds_free(&heuristic.shortcuts);
}

static void check_goal(trial *t, ml_path_query query, ml_path *previous) {
    ml_path path;
    query.nearest = !below(t, 3);
    for (query.algo = ML_ALGO_COUNT; query.algo--;) check_query(t, &query, &path);
    ml_tile *tiles = ml_copy(path.tiles, (size_t)path.count * sizeof *tiles);
    int32_t count = path.count;
    query.algo = ML_ALGO_AUTO;
    query.previous = previous->tiles;
    query.previous_count = previous->count;
    check_query(t, &query, &path);
    free((void *)previous->tiles);
    *previous = (ml_path){.tiles = tiles, .count = count};
}

/* One flood serves several goals, unless the goal has a clearance. */
static void check_start(trial *t) {
    ml_path_query query = {.from = choose_end(t)};
    query.team = oracle_team(below(t, 4));
    query.from_clearance = below(t, 2) ? below(t, 4) : 0;
    query.to_clearance = below(t, 3) ? 0 : 1 + below(t, below(t, 8) ? 3 : 40);
    query.turn_cost = below(t, 16) ? 0 : 0.25 + below(t, 4);
    ml_path previous = {0};
    for (int i = 0; i < (query.to_clearance || query.turn_cost > 0 ? 1 : GOALS); i++) {
        ml_tile nearby = ml_layout_ring_tile(t->world.grid->layout, i > 1 ? query.to : query.from,
                                             below(t, 6), 0);
        query.to = i % 2 && ml_grid_contains(t->world.grid, nearby) ? nearby : choose_end(t);
        if (!i) oracle_flood(&t->world, &query);
        check_goal(t, query, &previous);
    }
    if (!query.to_clearance && query.turn_cost == 0) check_reach(t, &query);
    free((void *)previous.tiles);
}

static void check_terrain(trial *t) {
    const ml_grid *grid = t->world.grid;
    for (int i = 0; i < grid->width * grid->height; i++) {
        ml_tile tile = {i % grid->width, i / grid->width};
        check(t, ml_router_terrain(t->router, tile) == grid->tiles[i]);
        check(t, ml_router_cost(t->router, tile) == ml_grid_terrain(grid, tile)->cost);
    }
    check(t, ml_router_wants_rebuild(t->router) == ml_router_wants_rebuild(t->rebuilt));
}

/* With every tile changed back, the rebuilt router is one that has never had the extra terrains. */
static void check_restored(trial *t) {
    restore_terrain(t, 1);
    ml_router_commit(t->router);
    ml_grid plain = *t->world.generation;
    oracle world = t->world;
    plain.terrain_count -= EXTRAS;
    world.generation = &plain;
    t->rebuilt = oracle_router(&world, &t->options);
    ml_searcher_use(t->fresh, t->rebuilt);
    check_start(t);
    check(t, !ml_router_wants_rebuild(t->router));
    ml_router_free(t->rebuilt);
}

static void check_round(trial *t, bool last) {
    if (t->living) churn_terrain(t);
    churn(t);
    ml_router_options portable = t->options;
    portable.portable = last;
    t->rebuilt = oracle_router(&t->world, &portable);
    ml_searcher_use(t->fresh, t->rebuilt);
    if (t->living) check_terrain(t);
    for (int i = 0; i < STARTS; i++) check_start(t);
    ml_router_free(t->rebuilt);
}

/* One change at a time, with no blockers but in the gates, which leaves the bounds at their
 * tightest. */
static void check_single_changes(trial *t) {
    bool closed = below(t, 2);
    for (size_t i = 0; closed && i < t->gates.count; i++) set_owner(t, t->gates.items[i], 0);
    for (int i = 0; i < SINGLE_CHANGES; i++) {
        restore_terrain(t, 1);
        ml_router_commit(t->router);
        change_something(t);
        ml_router_commit(t->router);
        ml_path_query query = {.from = choose_end(t)};
        if (!oracle_enters(&t->world, &query, query.from)) continue;
        oracle_flood(&t->world, &query);
        check_bounds(t, &query);
    }
}

static void check_map(trial t, int32_t padded_side, int rounds) {
    static const ml_algo prepared[] = {ML_ALGO_AUTO, ML_ALGO_FAST, ML_ALGO_FAST, ML_ALGO_ASTAR};
    t.rng = (ml_rng){(uint64_t)t.seed};
    ml_grid *grid = make_grid(&t);
    if (t.living) prepare_to_live(&t, grid);
    t.world = oracle_new(grid, padded_side);
    t.options =
        (ml_router_options){.algo = prepared[padded_side ? 1 : below(&t, 4)], .exact_within = 40};
    t.router = oracle_router(&t.world, &t.options);
    t.searcher = ml_searcher_new(t.router);
    t.fresh = ml_searcher_new(t.router);
    if (t.living && t.router->landmarks) check_single_changes(&t);
    for (int round = 1; round <= rounds; round++) check_round(&t, round == rounds);
    if (t.living) check_restored(&t);
    ml_searcher_free(t.fresh);
    ml_searcher_free(t.searcher);
    ml_router_free(t.router);
    oracle_free(&t.world);
    free(t.gates.items);
}

static void every_search_agrees_with_dijkstra(void **state) {
    (void)state;
    for (int seed = 0; seed < map_count; seed++)
        check_map((trial){.seed = seed, .least_side = 70}, 0, ROUNDS);
}

static void and_on_maps_too_large_for_landmarks(void **state) {
    (void)state;
    for (int seed = 0; seed < map_count / 25; seed++)
        check_map((trial){.seed = 7 * seed, .least_side = 70}, 4201, 1);
}

static void and_while_terrain_changes(void **state) {
    (void)state;
    for (int seed = 0; seed < map_count * 4 / 7; seed++)
        check_map((trial){.seed = seed,
                          .least_side = seed % 19 == 18 ? 200
                                        : seed % 4      ? 70
                                                        : 50,
                          .living = true},
                  0, ROUNDS);
    check_map((trial){.seed = 7, .least_side = 70, .living = true}, 4201, 1);
    assert_true(excess.count > map_count && excess.sum / excess.count < 0.01);
}

int main(int argc, char **argv) {
    if (argc > 1) map_count = (int)strtol(argv[1], NULL, 10);
    if (argc > 2) cmocka_set_test_filter(argv[2]);
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_search_agrees_with_dijkstra),
                                       cmocka_unit_test(and_on_maps_too_large_for_landmarks),
                                       cmocka_unit_test(and_while_terrain_changes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
