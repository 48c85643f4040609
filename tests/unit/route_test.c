/* The router's edge cases, on small drawn maps. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "marchland/path.h"

static const ml_layout square8 = {ML_SHAPE_SQUARE8, ML_STAGGER_NONE};
static const ml_layout square4 = {ML_SHAPE_SQUARE4, ML_STAGGER_NONE};
static const ml_layout hexes = {ML_SHAPE_HEX, ML_STAGGER_ODD_ROWS};

static ml_grid *grid;
static ml_router *router;
static ml_searcher *searcher;
static ml_path path;

static int tear_down(void **state) {
    (void)state;
    ml_searcher_free(searcher);
    ml_router_free(router);
    if (grid) ml_grid_free(grid);
    searcher = NULL;
    router = NULL;
    grid = NULL;
    return 0;
}

static void lay_plain(ml_layout layout, int32_t width, int32_t height, double cost) {
    tear_down(NULL);
    grid = ml_grid_new(layout, width, height, NULL);
    memset(grid->tiles, ml_grid_add_terrain(grid, "plain", cost), (size_t)width * height);
}

static void build(void) {
    router = ml_router_new(grid, NULL, NULL);
    ml_router_commit(router);
    searcher = ml_searcher_new(router);
}

/* Rows run together; `#` is a wall, and `_` is off the map. */
static void draw(ml_layout layout, int32_t width, const char *tiles) {
    lay_plain(layout, width, (int32_t)strlen(tiles) / width, 1);
    int wall = ml_grid_add_terrain(grid, "wall", 0);
    for (size_t i = 0; tiles[i]; i++)
        if (tiles[i] != '.') grid->tiles[i] = (uint8_t)(tiles[i] == '#' ? wall : ML_TERRAIN_VOID);
    build();
}

static void open_field(ml_layout layout, int32_t side) {
    lay_plain(layout, side, side, 1);
    build();
}

static void block_ring(ml_tile centre, int32_t radius, ml_team team) {
    for (int32_t i = 0; i < ml_layout_ring_size(grid->layout, radius); i++)
        ml_router_block(router, ml_layout_ring_tile(grid->layout, centre, radius, i), team);
    ml_router_commit(router);
}

#define FIND(...) ml_path_find(searcher, &(ml_path_query){__VA_ARGS__}, &path)
#define EACH_ALGO for (ml_algo algo = 0; algo < ML_ALGO_COUNT; algo++)
#define TEST(name) static void name(void **state __attribute__((unused)))

TEST(cuts_no_corner) {
    draw(square8, 5,
         "#####"
         "#####"
         "##.#."
         "###.#");
    EACH_ALGO assert_int_equal(FIND(.from = {2, 2}, .to = {4, 2}, .algo = algo),
                               ML_PATH_UNREACHABLE);
}

TEST(start_equal_to_goal_is_one_tile) {
    for (int32_t side = 1; side < 100; side += 98) {
        open_field(square8, side);
        EACH_ALGO {
            assert_int_equal(FIND(.algo = algo), ML_PATH_OK);
            assert_int_equal(path.count, 1);
            assert_true(path.cost == 0);
        }
    }
}

TEST(jumps_no_wall) {
    draw(square8, 5, "...#.");
    EACH_ALGO assert_int_equal(FIND(.to = {4, 0}, .algo = algo), ML_PATH_UNREACHABLE);
}

TEST(tells_why_an_end_will_not_do) {
    draw(square8, 5, "#...#");
    assert_int_equal(FIND(.to = {2, 0}), ML_PATH_START_BLOCKED);
    assert_int_equal(FIND(.from = {1, 0}, .to = {4, 0}, .to_clearance = INT32_MAX),
                     ML_PATH_GOAL_BLOCKED);
    assert_int_equal(FIND(.from = {1, 0}, .to = {INT32_MIN, 0}), ML_PATH_OFF_MAP);
    assert_int_equal(FIND(.from = {1, 0}, .to = {4, 0}, .nearest = true), ML_PATH_OK);
    assert_true(path.partial);
    assert_int_equal(path.tiles[path.count - 1].x, 3);
    draw(hexes, 2, "._");
    assert_int_equal(FIND(.to = {1, 0}), ML_PATH_OFF_MAP);
    assert_int_equal(FIND(.from = {1, 0}), ML_PATH_OFF_MAP);
    draw(hexes, 2, "####");
    assert_int_equal(FIND(.to = {1, 1}), ML_PATH_START_BLOCKED);
}

TEST(a_ringed_goal_costs_no_search) {
    open_field(square8, 256);
    block_ring((ml_tile){200, 200}, 20, 7);
    EACH_ALGO {
        assert_int_equal(FIND(.to = {200, 200}, .team = 8, .algo = algo), ML_PATH_UNREACHABLE);
        assert_int_equal(path.work, 0);
        assert_int_equal(FIND(.to = {200, 200}, .team = 7, .algo = algo), ML_PATH_OK);
    }
}

TEST(changes_wait_for_a_commit) {
    lay_plain(square4, 3, 1, 1);
    router = ml_router_new(grid, NULL, NULL);
    searcher = ml_searcher_new(router);
    assert_int_equal(FIND(.to = {2, 0}), ML_PATH_UNSUPPORTED);
    ml_router_commit(router);
    ml_router_block(router, (ml_tile){1, 0}, 5);
    assert_int_equal(FIND(.to = {2, 0}, .team = 6), ML_PATH_OK);
    ml_router_commit(router);
    ml_router_allow(router, 6, 5, true);
    assert_int_equal(FIND(.to = {2, 0}, .team = 6), ML_PATH_UNREACHABLE);
    ml_router_commit(router);
    assert_int_equal(FIND(.to = {2, 0}, .team = 6), ML_PATH_OK);
}

TEST(resumes_only_while_nothing_has_changed) {
    open_field(hexes, 60);
    assert_int_equal(FIND(.to = {59, 59}, .algo = ML_ALGO_ASTAR, .budget = 3), ML_PATH_OVER_BUDGET);
    ml_router_unblock(router, (ml_tile){9, 9});
    ml_router_commit(router);
    assert_int_equal(ml_path_resume(searcher, 4, &path), ML_PATH_OVER_BUDGET);
    assert_int_equal(path.work, 7);
    block_ring((ml_tile){9, 9}, 0, 1);
    assert_int_equal(ml_path_resume(searcher, 0, &path), ML_PATH_UNSUPPORTED);
}

TEST(says_why_it_cannot_serve) {
    ml_error why;
    ml_router_options jps = {.algo = ML_ALGO_JPS};
    lay_plain(hexes, 4, 4, 1);
    assert_null(ml_router_new(grid, &jps, &why));
    assert_non_null(strstr(why.message, "hexes"));
    lay_plain(square8, 4, 4, 1);
    grid->tiles[5] = (uint8_t)ml_grid_add_terrain(grid, "bog", 2.5);
    assert_null(ml_router_new(grid, &jps, &why));
    assert_non_null(strstr(why.message, "1 to 2.5"));
    assert_null(ml_router_new(grid, &(ml_router_options){.costs = (double[]){0, 1, NAN}}, &why));
    assert_non_null(strstr(why.message, "bog"));
    build();
    assert_int_equal(FIND(.algo = ML_ALGO_JPS), ML_PATH_UNSUPPORTED);
    assert_int_equal(FIND(.turn_cost = -1), ML_PATH_UNSUPPORTED);
}

TEST(finds_a_route_too_dear_for_the_overlay) {
    lay_plain(square4, 1000, 3, 255);
    grid->tiles[0] = (uint8_t)ml_grid_add_terrain(grid, "road", 1);
    build();
    for (ml_algo algo = ML_ALGO_AUTO; algo <= ML_ALGO_FAST; algo++) {
        assert_int_equal(FIND(.to = {999, 0}, .algo = algo), ML_PATH_OK);
        assert_true(path.cost == 999 * 255);
    }
}

TEST(crosses_the_longest_maps_of_every_layout) {
    for (int i = 0; i < 2 * 2 * 5; i++) {
        ml_layout layout = {i & 1 ? ML_SHAPE_HEX : ML_SHAPE_SQUARE8, (ml_stagger)(i / 4)};
        if (layout.shape == ML_SHAPE_HEX && layout.stagger == ML_STAGGER_NONE) continue;
        ml_tile end =
            i & 2 ? (ml_tile){ML_GRID_MAX_SIDE - 1, 2} : (ml_tile){2, ML_GRID_MAX_SIDE - 1};
        lay_plain(layout, end.x + 1, end.y + 1, 1);
        build();
        ml_tile start = {1, 1};
        end = (ml_tile){end.x - 1, end.y - 1};
        assert_int_equal(FIND(.from = start, .to = end, .algo = ML_ALGO_ASTAR), ML_PATH_OK);
        double cheapest = path.cost;
        assert_int_equal(FIND(.from = start, .to = end, .algo = ML_ALGO_EXACT), ML_PATH_OK);
        assert_true(fabs(path.cost - cheapest) < 1e-6 &&
                    cheapest >= ml_layout_distance(layout, start, end));
    }
}

/* Broad roads through a swamp draw the cells' entrances away from routes that keep to the swamp. */
TEST(auto_is_within_a_tenth_where_the_overlay_is_not) {
    lay_plain(square4, 90, 90, 5);
    int road = ml_grid_add_terrain(grid, "road", 1);
    for (int32_t y = 0; y < 90; y++)
        for (int32_t x = 0; x < 90; x++)
            if (y % 31 < 12) grid->tiles[y * 90 + x] = (uint8_t)road;
    router = ml_router_new(grid, &(ml_router_options){.exact_within = -1}, NULL);
    ml_router_commit(router);
    searcher = ml_searcher_new(router);
    double worst[ML_ALGO_FAST + 1] = {0};
    for (int32_t i = 0; i < 90 * 30; i++) {
        ml_tile from = {i % 30 + 10, i / 30}, to = {from.x + 8, from.y};
        assert_int_equal(FIND(.from = from, .to = to, .algo = ML_ALGO_ASTAR), ML_PATH_OK);
        double cheapest = path.cost;
        for (ml_algo algo = ML_ALGO_AUTO; algo <= ML_ALGO_FAST; algo++) {
            assert_int_equal(FIND(.from = from, .to = to, .algo = algo), ML_PATH_OK);
            worst[algo] = fmax(worst[algo], path.cost / cheapest);
        }
    }
    assert_true(worst[ML_ALGO_FAST] > 1.2 && worst[ML_ALGO_AUTO] <= 1.1);
}

static void mark_visited(void *seen, ml_tile tile) {
    assert_true(ml_grid_contains(grid, tile));
    ((bool *)seen)[tile.y * grid->width + tile.x] = true;
}

TEST(reports_the_tiles_it_searched) {
    open_field(hexes, 150);
    for (ml_algo algo = 0; algo < ML_ALGO_JPS; algo++) {
        bool *seen = ml_alloc(150 * 150, 1);
        assert_int_equal(FIND(.from = {5, 5}, .to = {140, 5}, .algo = algo), ML_PATH_OK);
        ml_searcher_visited(searcher, mark_visited, seen);
        assert_true(seen[5 * 150 + 5] && seen[5 * 150 + 140]);
        assert_false(seen[149 * 150]);
        free(seen);
    }
}

static void fill(ml_tile low, ml_tile high, int terrain) {
    for (ml_tile tile = low; tile.y <= high.y; tile.y++)
        for (tile.x = low.x; tile.x <= high.x; tile.x++)
            if (router)
                ml_router_set_terrain(router, tile, (uint8_t)terrain);
            else
                grid->tiles[tile.y * grid->width + tile.x] = (uint8_t)terrain;
}

/* Bidirectional A* uses no landmarks, so changed terrain cannot mislead it. */
static void check_exact(ml_tile from, ml_tile to) {
    assert_int_equal(FIND(.from = from, .to = to, .algo = ML_ALGO_BIDIRECTIONAL), ML_PATH_OK);
    double cheapest = path.cost;
    assert_int_equal(FIND(.from = from, .to = to, .algo = ML_ALGO_ASTAR), ML_PATH_OK);
    assert_true(path.cost == cheapest);
    assert_int_equal(FIND(.from = from, .to = to, .algo = ML_ALGO_EXACT), ML_PATH_OK);
    assert_true(path.cost == cheapest);
}

TEST(terrain_waits_for_a_commit_and_ignores_what_cannot_be) {
    draw(square4, 4, "..#_");
    fill((ml_tile){2, 0}, (ml_tile){4, 0}, 1);
    fill((ml_tile){0, 0}, (ml_tile){0, 0}, ML_TERRAIN_VOID);
    fill((ml_tile){1, 0}, (ml_tile){1, 0}, grid->terrain_count);
    assert_int_equal(FIND(.to = {2, 0}), ML_PATH_GOAL_BLOCKED);
    ml_router_commit(router);
    for (int32_t x = 0; x < 5; x++)
        assert_int_equal(ml_router_terrain(router, (ml_tile){x, 0}), x < 3);
    assert_int_equal(FIND(.to = {2, 0}), ML_PATH_OK);
    assert_int_equal(ml_router_grid(router)->tiles[2], 2);
}

TEST(reaches_a_goal_on_a_new_causeway_from_the_better_bank) {
    lay_plain(square4, 100, 100, 1);
    fill((ml_tile){30, 10}, (ml_tile){69, 89}, ml_grid_add_terrain(grid, "water", 0));
    build();
    fill((ml_tile){30, 50}, (ml_tile){69, 50}, 1);
    ml_router_commit(router);
    for (int32_t x = 30; x < 70; x += 3) check_exact((ml_tile){x, 0}, (ml_tile){51, 50});
}

TEST(a_closed_pass_opens_when_terrain_goes_round_its_gate) {
    lay_plain(square4, 100, 100, 1);
    fill((ml_tile){40, 0}, (ml_tile){59, 99}, ml_grid_add_terrain(grid, "wall", 0));
    fill((ml_tile){40, 20}, (ml_tile){59, 20}, 1);
    fill((ml_tile){40, 90}, (ml_tile){59, 90}, 1);
    build();
    ml_router_block(router, (ml_tile){45, 20}, 0);
    ml_router_commit(router);
    fill((ml_tile){44, 21}, (ml_tile){46, 21}, 1);
    ml_router_commit(router);
    for (int32_t y = 0; y < 100; y += 9) check_exact((ml_tile){0, y}, (ml_tile){99, y});
}

/* The way round the wall's far end is longer, but cheaper for the road there. */
TEST(takes_a_new_road_that_is_far_from_both_ends) {
    lay_plain(square4, 40, 600, 8);
    int road = ml_grid_add_terrain(grid, "road", 1);
    build();
    for (int32_t y = 150; y < 500; y++) ml_router_block(router, (ml_tile){22, y}, 0);
    fill((ml_tile){21, 430}, (ml_tile){23, 500}, road);
    ml_router_commit(router);
    check_exact((ml_tile){21, 300}, (ml_tile){23, 300});
    assert_true(path.count > 400);
}

TEST(wants_a_rebuild_only_for_changes_that_cost_something) {
    lay_plain(hexes, 140, 140, 1);
    int meadow = ml_grid_add_terrain(grid, "meadow", 1),
        marsh = ml_grid_add_terrain(grid, "marsh", 2);
    build();
    const int terrains[] = {meadow, marsh, 1};
    for (size_t i = 0; i < ML_COUNT(terrains); i++) {
        fill((ml_tile){0, 0}, (ml_tile){39, 39}, terrains[i]);
        ml_router_commit(router);
        assert_int_equal(ml_router_wants_rebuild(router), terrains[i] == marsh);
    }
}

TEST(a_searcher_moves_between_routers_of_any_grid) {
    open_field(hexes, 10);
    assert_int_equal(FIND(.to = {9, 0}), ML_PATH_OK);
    ml_searcher *kept = searcher;
    searcher = NULL;
    open_field(square4, 200);
    ml_searcher_free(searcher);
    ml_searcher_use(searcher = kept, router);
    assert_int_equal(ml_path_resume(searcher, 0, &path), ML_PATH_UNSUPPORTED);
    check_exact((ml_tile){0, 0}, (ml_tile){199, 199});
    assert_true(path.cost == 398);
}

#define CASE(name) cmocka_unit_test_teardown(name, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(cuts_no_corner),
        CASE(start_equal_to_goal_is_one_tile),
        CASE(jumps_no_wall),
        CASE(tells_why_an_end_will_not_do),
        CASE(a_ringed_goal_costs_no_search),
        CASE(changes_wait_for_a_commit),
        CASE(resumes_only_while_nothing_has_changed),
        CASE(says_why_it_cannot_serve),
        CASE(finds_a_route_too_dear_for_the_overlay),
        CASE(crosses_the_longest_maps_of_every_layout),
        CASE(auto_is_within_a_tenth_where_the_overlay_is_not),
        CASE(reports_the_tiles_it_searched),
        CASE(terrain_waits_for_a_commit_and_ignores_what_cannot_be),
        CASE(reaches_a_goal_on_a_new_causeway_from_the_better_bank),
        CASE(a_closed_pass_opens_when_terrain_goes_round_its_gate),
        CASE(takes_a_new_road_that_is_far_from_both_ends),
        CASE(wants_a_rebuild_only_for_changes_that_cost_something),
        CASE(a_searcher_moves_between_routers_of_any_grid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
