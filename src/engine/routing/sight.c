/* Straight lines over plain squares, for units that move freely. Tile (x, y) reaches half a tile
 * to each side of that point. */
#include "engine/routing/routing.h"

enum { LONGEST_SHORTCUT = 128 };
#define HAIR 1e-6

bool ml_line_visit(ml_position from, ml_position to, ml_line_visitor *visit, void *context) {
    ml_tile at = ml_position_tile(from), end = ml_position_tile(to);
    double dx = to.x - from.x, dy = to.y - from.y, entered = 0;
    int32_t step_x = dx < 0 ? -1 : 1, step_y = dy < 0 ? -1 : 1;
    while (at.x != end.x || at.y != end.y) {
        double out_x = at.x == end.x ? INFINITY : (at.x + 0.5 * step_x - from.x) / dx;
        double out_y = at.y == end.y ? INFINITY : (at.y + 0.5 * step_y - from.y) / dy;
        double left = fmin(out_x, out_y);
        if (!visit(context, at, entered, left)) return false;
        bool corner = fabs(out_x - out_y) < HAIR;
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
    const ml_routing *routing;
    const ml_route_request *request;
    double cost, lowest, highest; /* for each unit of length */
    int64_t work;
} sighting;

static bool weigh_tile(void *context, ml_tile tile, double entered, double left) {
    sighting *self = context;
    const ml_path_query *query = &self->request->query;
    const ml_router *router = self->routing->classes[self->request->class].router;
    ml_layout layout = ml_router_grid(router)->layout;
    double cost = ml_router_cost(router, tile);
    self->work++;
    if (left > entered) {
        self->cost += cost * (left - entered);
        self->lowest = fmin(self->lowest, cost);
        self->highest = fmax(self->highest, cost);
    }
    return cost > 0 && (!ml_routing_bars(self->routing, tile, query->team) ||
                        ml_layout_distance(layout, tile, query->from) < query->from_clearance ||
                        ml_layout_distance(layout, tile, query->to) < query->to_clearance);
}

static double length(ml_position a, ml_position b) {
    return sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));
}

/* Negative if the line is blocked. */
static double line_cost(sighting *self, ml_position from, ml_position to) {
    self->cost = self->highest = 0;
    self->lowest = INFINITY;
    return ml_line_visit(from, to, weigh_tile, self) ? self->cost * length(from, to) : -1;
}

bool ml_finder_sees(ml_finder *finder, const ml_routing *routing, const ml_route_request *request,
                    ml_position from, ml_position to) {
    if (!routing->mesh_router)
        return line_cost(&(sighting){.routing = routing, .request = request}, from, to) >= 0;
    ml_mesh_point start;
    ml_mesh_move move;
    return ml_mesh_nearest(routing->map->mesh, (ml_mesh_point){from.x, from.y}, ML_MESH_SNAP,
                           ML_MESH_NONE, &start) != ML_MESH_NONE &&
           ml_mesh_raycast(ml_finder_mesh_searcher(finder, routing), start,
                           (ml_mesh_point){to.x, to.y}, &move) &&
           length((ml_position){move.at.x, move.at.y}, to) < ML_MESH_SNAP / 2;
}

static ml_position position_of(ml_way_point point) { return (ml_position){point.x, point.y}; }

/* A shortcut stays on one terrain, so that a steady pace along it is exact. */
static void extend(sighting *self, ml_way *way, ml_position to) {
    ml_way_point last = way->items[way->count - 1];
    if (length(position_of(last), to) == 0) return;
    double cost = last.cost + fmax(0, line_cost(self, position_of(last), to));
    while (way->count > 1) {
        ml_way_point before = way->items[way->count - 2];
        double direct = length(position_of(before), to) > LONGEST_SHORTCUT
                            ? -1
                            : line_cost(self, position_of(before), to);
        if (direct < 0 || self->lowest != self->highest || before.cost + direct > cost + HAIR)
            break;
        cost = before.cost + direct;
        way->count--;
    }
    ML_PUSH(*way, (ml_way_point){(float)to.x, (float)to.y, cost});
}

void ml_finder_straighten(ml_finder *finder, const ml_routing *routing,
                          const ml_route_request *request) {
    sighting self = {.routing = routing, .request = request};
    ml_way tiled = finder->way;
    finder->way = (ml_way){0};
    ML_PUSH(finder->way, (ml_way_point){(float)request->from.x, (float)request->from.y, 0});
    for (size_t i = 0; i < tiled.count; i++)
        extend(&self, &finder->way, position_of(tiled.items[i]));
    if (!finder->partial) extend(&self, &finder->way, request->to);
    finder->work += self.work / 8;
    free(tiled.items);
}
