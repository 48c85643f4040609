/* Straight lines over plain squares, for units that move freely. Tile (x, y) reaches half a tile
 * to each side of that point. */
#include "engine/routing/finder.h"

enum { LONGEST_SHORTCUT = 128 };
#define EPSILON 1e-6

bool ml_line_visit(ml_position from, ml_position to, ml_line_visitor *visit, void *context) {
    ml_tile at = ml_position_tile(from), end = ml_position_tile(to);
    double dx = to.x - from.x, dy = to.y - from.y, entered = 0;
    int32_t step_x = dx < 0 ? -1 : 1, step_y = dy < 0 ? -1 : 1;
    while (at.x != end.x || at.y != end.y) {
        double out_x = at.x == end.x ? INFINITY : (at.x + 0.5 * step_x - from.x) / dx;
        double out_y = at.y == end.y ? INFINITY : (at.y + 0.5 * step_y - from.y) / dy;
        double left = fmin(out_x, out_y);
        if (!visit(context, at, entered, left)) return false;
        bool corner = fabs(out_x - out_y) < EPSILON;
        if (corner && !(visit(context, (ml_tile){at.x + step_x, at.y}, left, left) &&
                        visit(context, (ml_tile){at.x, at.y + step_y}, left, left)))
            return false;
        if (corner || out_x < out_y) at.x += step_x;
        if (corner || out_y < out_x) at.y += step_y;
        entered = left;
    }
    return visit(context, at, entered, 1);
}

typedef struct {
    const ml_finder *finder;
    double cost, lowest, highest; /* for each unit of length */
    int64_t work;
} line_probe;

static bool add_tile_cost(void *context, ml_tile tile, double entered, double left) {
    line_probe *self = context;
    const ml_path_query *query = &self->finder->query;
    const ml_router *router = self->finder->router;
    ml_layout layout = ml_router_grid(router)->layout;
    double cost = ml_router_cost(router, tile);
    self->work++;
    if (left > entered) {
        self->cost += cost * (left - entered);
        self->lowest = fmin(self->lowest, cost);
        self->highest = fmax(self->highest, cost);
    }
    return cost > 0 &&
           (!ml_routing_bars(self->finder->routing, self->finder->space, tile, query->team) ||
            ml_layout_distance(layout, tile, query->from) < query->from_clearance ||
            ml_layout_distance(layout, tile, query->to) < query->to_clearance);
}

/* Negative if the line is blocked. */
static double line_cost(line_probe *self, ml_position from, ml_position to) {
    self->cost = self->highest = 0;
    self->lowest = INFINITY;
    return ml_line_visit(from, to, add_tile_cost, self)
               ? self->cost * ml_straight_distance(from, to)
               : -1;
}

bool ml_line_is_clear(const ml_finder *finder, ml_position from, ml_position to) {
    return line_cost(&(line_probe){.finder = finder}, from, to) >= 0;
}

static ml_position position_of(ml_route_point point) { return (ml_position){point.x, point.y}; }

/* A shortcut stays on one terrain, so that a steady pace along it is exact. */
static void extend(line_probe *self, ml_route *route, ml_position to) {
    ml_route_point last = route->items[route->count - 1];
    if (ml_straight_distance(position_of(last), to) == 0) return;
    double cost = last.cost + fmax(0, line_cost(self, position_of(last), to));
    while (route->count > 1) {
        ml_route_point before = route->items[route->count - 2];
        double direct = ml_straight_distance(position_of(before), to) > LONGEST_SHORTCUT
                            ? -1
                            : line_cost(self, position_of(before), to);
        if (direct < 0 || self->lowest != self->highest || before.cost + direct > cost + EPSILON)
            break;
        cost = before.cost + direct;
        route->count--;
    }
    ml_route_add(route, to.x, to.y, cost);
}

void ml_finder_straighten(ml_finder *finder) {
    line_probe self = {.finder = finder};
    ml_route tiled = finder->route;
    finder->route = (ml_route){0};
    ml_route_add(&finder->route, finder->from.x, finder->from.y, 0);
    for (size_t i = 0; i < tiled.count; i++)
        extend(&self, &finder->route, position_of(tiled.items[i]));
    if (!finder->partial) extend(&self, &finder->route, finder->to);
    finder->work += self.work / 8;
    free(tiled.items);
}
