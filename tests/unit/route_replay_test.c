/* A recorded history replays through the router, so on weighted maps it must keep choosing the same
 * tiles among equals, and counting the same work. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "marchland/path.h"

enum { SIDE = 240, STATE_SIDE = 80, TEAMS = 9, QUERIES = 40 };
enum { PLAIN = 1, FOREST, SWAMP, WALL, ROAD };

typedef struct {
    ml_layout layout;
    double forest, swamp; /* their costs, where a plain's is 2 */
    uint64_t released;    /* the hash that release 0.1.0 gives */
    uint64_t with_roads;  /* which that release could not lay */
} world;

static int32_t below(ml_rng *rng, int32_t limit) {
    return (int32_t)ml_rng_below(rng, (uint64_t)limit);
}

static ml_tile anywhere(ml_rng *rng) {
    int32_t x = below(rng, SIDE);
    return (ml_tile){x, below(rng, SIDE)};
}

/* Patches of each terrain, in nine walled states with a gate in each wall. */
static ml_grid *draw(const world *chosen, ml_rng *rng) {
    ml_grid *grid = ml_grid_new(chosen->layout, SIDE, SIDE, NULL);
    ml_grid_add_terrain(grid, "plain", 2);
    ml_grid_add_terrain(grid, "forest", chosen->forest);
    ml_grid_add_terrain(grid, "swamp", chosen->swamp);
    ml_grid_add_terrain(grid, "wall", 0);
    ml_grid_add_terrain(grid, "road", 1);
    for (int i = 0; i < SIDE * SIDE; i++) grid->tiles[i] = PLAIN;
    for (int patch = 0; patch < 400; patch++) {
        ml_tile corner = anywhere(rng);
        int32_t terrain = FOREST + below(rng, 3), side = 1 + below(rng, terrain == WALL ? 7 : 20);
        for (int32_t y = corner.y; y < ML_MIN(corner.y + side, SIDE); y++)
            for (int32_t x = corner.x; x < ML_MIN(corner.x + side, SIDE); x++)
                grid->tiles[y * SIDE + x] = (uint8_t)terrain;
    }
    for (int32_t across = 2; across < SIDE; across++)
        for (int32_t along = 0; across % STATE_SIDE < 2 && along < SIDE; along++)
            grid->tiles[across * SIDE + along] = grid->tiles[along * SIDE + across] =
                along % STATE_SIDE / 2 == STATE_SIDE / 4 ? PLAIN : WALL;
    return grid;
}

static uint64_t hash_routes(ml_router *router, ml_rng *rng) {
    static const ml_algo algos[] = {ML_ALGO_AUTO, ML_ALGO_EXACT, ML_ALGO_FAST, ML_ALGO_FAST,
                                    ML_ALGO_ASTAR};
    ml_router_commit(router);
    ml_searcher *searcher = ml_searcher_new(router);
    uint64_t hash = 0;
    int found = 0;
    for (size_t i = 0; i < QUERIES; i++) {
        ml_path_query query = {.algo = algos[i % ML_COUNT(algos)], .from_clearance = 2};
        query.from = anywhere(rng);
        query.to = anywhere(rng);
        query.team = (ml_team)below(rng, TEAMS);
        ml_path path;
        if (ml_path_find(searcher, &query, &path) != ML_PATH_OK) continue;
        found++;
        hash = ml_hash_pair(hash + (uint64_t)path.work,
                            ml_hash_bytes(path.tiles, (size_t)path.count * sizeof *path.tiles));
        hash = ml_hash_pair(hash, ml_hash_bytes(&path.cost, sizeof path.cost));
    }
    assert_true(found > QUERIES / 4);
    ml_searcher_free(searcher);
    return hash;
}

static void add_lines(ml_router *router, ml_rng *rng, int count, bool roads) {
    for (int line = 0; line < count; line++) {
        ml_tile tile = anywhere(rng);
        ml_team team = (ml_team)below(rng, TEAMS);
        for (int32_t left = below(rng, 25); left >= 0; left--, tile.x++) {
            if (roads)
                ml_router_set_terrain(router, tile, ROAD);
            else
                ml_router_block(router, tile, team);
        }
    }
}

static void check_hashes(const world *chosen, uint64_t seed, bool portable) {
    ml_rng rng = {seed};
    ml_grid *grid = draw(chosen, &rng);
    ml_router *router = ml_router_new(grid, &(ml_router_options){.portable = portable}, NULL);
    add_lines(router, &rng, 150, false);
    for (ml_team team = 1; team < TEAMS; team += 2) ml_router_allow(router, team, team + 1, true);
    assert_int_equal(hash_routes(router, &rng), chosen->released);
    add_lines(router, &rng, 20, true);
    assert_int_equal(hash_routes(router, &rng), chosen->with_roads);
    ml_router_free(router);
    ml_grid_free(grid);
}

static const world worlds[] = {
    {{ML_SHAPE_HEX, ML_STAGGER_ODD_ROWS}, 3, 5, 0x45ca35391f231f5e, 0xd953f17a98136494},
    {{ML_SHAPE_HEX, ML_STAGGER_EVEN_COLUMNS}, 4, 30, 0x4c083909238d560e, 0x292a00a46ab1c0b6},
    {{ML_SHAPE_HEX, ML_STAGGER_EVEN_ROWS}, 2.9137, 5.3, 0xe2f8ea24a936d11a, 0xf350076c035966fc},
    {{ML_SHAPE_SQUARE4, ML_STAGGER_NONE}, 4, 6, 0x06788d185def8f57, 0xdca523c488e7ea18},
    {{ML_SHAPE_SQUARE8, ML_STAGGER_NONE}, 3, 5, 0xcc112a903c298362, 0x1d53341273266458},
};

static void routes_and_work_stay_as_they_were(void **state) {
    (void)state;
    for (const world *chosen = worlds; chosen < worlds + ML_COUNT(worlds); chosen++)
        check_hashes(chosen, 1, false);
}

static void the_portable_kernels_give_them_too(void **state) {
    (void)state;
    check_hashes(&worlds[1], 1, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(routes_and_work_stay_as_they_were),
                                       cmocka_unit_test(the_portable_kernels_give_them_too)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
