#include "route_oracle.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"

typedef struct {
    double cost;
    int state; /* 8 tile + direction */
} entry;
typedef ML_VEC(entry) queue;

ml_team oracle_team(int number) { return number == 1 ? UINT64_MAX : ml_mix((uint64_t)number); }

static size_t area(const ml_grid *grid) { return (size_t)grid->width * grid->height; }
static int place(const ml_grid *grid, ml_tile tile) { return tile.y * grid->width + tile.x; }

static ml_grid *copy_into(const ml_grid *grid, int32_t width, int32_t height) {
    ml_grid *copy = ml_grid_new(grid->layout, width, height, NULL);
    memcpy(copy->terrains, grid->terrains, sizeof grid->terrains);
    copy->terrain_count = grid->terrain_count;
    for (int y = 0; y < grid->height; y++)
        memcpy(&copy->tiles[y * width], &grid->tiles[y * grid->width], (size_t)grid->width);
    return copy;
}

oracle oracle_new(ml_grid *grid, int32_t padded_side) {
    oracle world = {.grid = grid,
                    .generation = copy_into(grid, ML_MAX(grid->width, padded_side),
                                            ML_MAX(grid->height, padded_side)),
                    .owners = ml_alloc(area(grid), 1),
                    .costs = ml_alloc(area(grid) * 8, sizeof(double))};
    memset(world.owners, -1, area(grid));
    return world;
}

void oracle_free(oracle *world) {
    ml_grid_free(world->generation);
    ml_grid_free(world->grid);
    free(world->owners);
    free(world->costs);
}

ml_router *oracle_router(const oracle *world, const ml_router_options *options) {
    ml_router *router = ml_router_new(world->generation, options, NULL);
    for (int i = (int)area(world->grid); i--;) {
        ml_tile tile = {i % world->grid->width, i / world->grid->width};
        if (world->owners[i] >= 0) ml_router_block(router, tile, oracle_team(world->owners[i]));
        if (world->grid->tiles[i] != world->generation->tiles[place(world->generation, tile)])
            ml_router_set_terrain(router, tile, world->grid->tiles[i]);
    }
    for (int mover = 0; mover < ORACLE_TEAMS; mover++)
        for (int owner = 0; owner < ORACLE_TEAMS; owner++)
            if (world->allowed[mover][owner])
                ml_router_allow(router, oracle_team(mover), oracle_team(owner), true);
    ml_router_commit(router);
    return router;
}

bool oracle_enters(const oracle *world, const ml_path_query *query, ml_tile tile) {
    if (ml_grid_terrain(world->grid, tile)->cost == 0) return false;
    int owner = (int)world->owners[place(world->grid, tile)], mover = 0;
    if (owner < 0) return true;
    while (oracle_team(mover) != query->team) mover++;
    return (owner && (owner == mover || world->allowed[mover][owner])) ||
           ml_layout_distance(world->grid->layout, tile, query->from) < query->from_clearance ||
           ml_layout_distance(world->grid->layout, tile, query->to) < query->to_clearance;
}

/* The cost of each step from a tile, or NaN. Diagonals are the odd ones of eight. */
static int price_steps(const oracle *world, const ml_path_query *query, ml_tile from, ml_tile to[8],
                       double costs[8]) {
    int count = ml_layout_neighbours(world->grid->layout, from, to);
    for (int i = 0; i < count; i++)
        costs[i] =
            oracle_enters(world, query, to[i]) ? ml_grid_terrain(world->grid, to[i])->cost : NAN;
    for (int i = 1; count == 8 && i < 8; i += 2)
        costs[i] *= isnan(costs[i - 1]) || isnan(costs[(i + 1) % 8]) ? NAN : sqrt(2);
    return count;
}

static void push(queue *open, entry added) {
    size_t at = open->count;
    ML_PUSH(*open, added);
    for (; at && added.cost < open->items[(at - 1) / 2].cost; at = (at - 1) / 2)
        open->items[at] = open->items[(at - 1) / 2];
    open->items[at] = added;
}

static entry pop(queue *open) {
    entry *items = open->items, top = items[0], last = items[--open->count];
    size_t at = 0;
    for (size_t child = 1; child < open->count; at = child, child = 2 * at + 1) {
        if (items[child + 1].cost < items[child].cost) child++;
        if (last.cost <= items[child].cost) break;
        items[at] = items[child];
    }
    items[at] = last;
    return top;
}

void oracle_flood(oracle *world, const ml_path_query *query) {
    const ml_grid *grid = world->grid;
    for (size_t i = 0; i < area(grid) * 8; i++) world->costs[i] = INFINITY;
    queue open = {0};
    push(&open, (entry){0, 8 * place(grid, query->from)});
    world->costs[open.items[0].state] = 0;
    while (open.count) {
        entry at = pop(&open);
        if (at.cost > world->costs[at.state]) continue;
        ml_tile tile = {at.state / 8 % grid->width, at.state / 8 / grid->width}, next[8];
        double steps[8];
        for (int i = price_steps(world, query, tile, next, steps); i--;) {
            if (isnan(steps[i])) continue;
            double cost =
                at.cost + steps[i] + (at.cost > 0 && i != at.state % 8 ? query->turn_cost : 0);
            int state = 8 * place(grid, next[i]) + (query->turn_cost > 0 ? i : 0);
            if (cost < world->costs[state]) push(&open, (entry){world->costs[state] = cost, state});
        }
    }
    free(open.items);
}

double oracle_cost(const oracle *world, ml_tile tile) {
    const double *costs = &world->costs[8 * place(world->grid, tile)];
    double least = INFINITY;
    for (int i = 0; i < 8; i++) least = ML_MIN(least, costs[i]);
    return least;
}

double oracle_walk(const oracle *world, const ml_path_query *query, const ml_path *path,
                   int *turns) {
    double total = 0;
    *turns = 0;
    for (int32_t at = 1, heading = -1; at < path->count; at++) {
        ml_tile next[8];
        double steps[8];
        int way = price_steps(world, query, path->tiles[at - 1], next, steps) - 1;
        while (way >= 0 && memcmp(&next[way], &path->tiles[at], sizeof(ml_tile)) != 0) way--;
        if (way < 0) return NAN;
        total += steps[way];
        *turns += heading >= 0 && heading != way;
        heading = way;
    }
    return total;
}
