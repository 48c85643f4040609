#include "engine/avoidance/roadmap.h"

enum { EDGE_WORK = 6, SIGHT_WORK = 24 };

void ml_roadmap_free(ml_roadmap *map) {
    free(map->vertices.items);
    free(map->edges.items);
    free(map->stations.items);
    ml_idmap_free(&map->cells);
}

static double cost_at(const ml_roadmap *map, ml_position at) {
    const ml_finder *finder = map->finder;
    if (finder->router) return ml_router_cost(finder->router, ml_position_tile(at));
    const ml_route_map *source = finder->space->source;
    ml_tile face = {ml_mesh_face_at(source->map->mesh, (ml_mesh_point){at.x, at.y}, ML_MESH_SNAP),
                    0};
    *map->work += SIGHT_WORK;
    return source->costs[finder->class][ml_space_terrain(finder->space, face)];
}

/* It is rounded as a plan would round it, so that what is checked is what is walked. */
static int32_t add_vertex(ml_roadmap *map, ml_position at, ml_tile cell) {
    at = (ml_position){(float)at.x, (float)at.y};
    ML_PUSH(map->vertices,
            (ml_roadmap_vertex){at, ml_plane_position(map->layout, at), cell, cost_at(map, at),
                                .station = -1, .next = -1, .edges = {-1, 0}});
    return (int32_t)map->vertices.count - 1;
}

int32_t ml_roadmap_cell(ml_roadmap *map, ml_tile cell) {
    uint64_t *known = ml_idmap_put(&map->cells, ml_tile_key(cell));
    ml_position at = {cell.x * map->spacing, cell.y * map->spacing};
    if (!*known) *known = 1 + (uint64_t)add_vertex(map, at, cell);
    return (int32_t)*known - 1;
}

static void add_station(ml_roadmap *map, ml_position plane, ml_station station) {
    ml_position at = ml_plane_to_map(map->layout, plane);
    ml_tile cell = ml_position_tile((ml_position){at.x / map->spacing, at.y / map->spacing});
    station.vertex = ml_roadmap_cell(map, cell);
    if (!map->tiled) {
        int32_t head = station.vertex;
        station.vertex = add_vertex(map, at, cell);
        ml_roadmap_vertex *vertices = map->vertices.items;
        vertices[station.vertex].station = (int32_t)map->stations.count;
        vertices[station.vertex].next = vertices[head].next;
        vertices[head].next = station.vertex;
    }
    ML_PUSH(map->stations, station);
}

void ml_roadmap_lay_route(ml_roadmap *map, const ml_strides *route) {
    ml_station last = {.time = route->items[0].begins, .pace = map->ms_a_cost};
    add_station(map, route->items[0].from, last);
    for (const ml_stride *stride = route->items; stride < route->items + route->count; stride++) {
        double length = ml_stride_length(*stride);
        if (length == 0) continue;
        double pace = fmax(1, stride->ends - stride->begins) / length;
        last = (ml_station){.time = stride->ends,
                            .length = last.length + length,
                            .pace = length < map->spacing / 4 ? last.pace : pace};
        add_station(map, stride->to, last);
    }
    if (map->stations.count > 1) map->stations.items[0].pace = map->stations.items[1].pace;
}

static void add_edge(ml_roadmap *map, int32_t to, double ms) {
    ML_PUSH(map->edges, (ml_roadmap_edge){to, fmax(1, round(ms))});
}

static void link_tiles(ml_roadmap *map, ml_tile from) {
    const ml_finder *finder = map->finder;
    ml_tile around[8];
    bool open[8];
    int count = ml_layout_neighbours(map->layout, from, around);
    for (int i = 0; i < count; i++) {
        ml_position at = {around[i].x, around[i].y};
        open[i] = ml_finder_sees(map->finder, at, at);
    }
    *map->work += (int64_t)count * EDGE_WORK;
    for (int i = 0; i < count; i++) {
        bool diagonal = count == 8 && i % 2;
        if (!open[i] || (diagonal && !(open[i - 1] && open[(i + 1) % 8]))) continue;
        double cost = ml_router_cost(finder->router, around[i]) * (diagonal ? M_SQRT2 : 1);
        add_edge(map, ml_roadmap_cell(map, around[i]), cost * map->ms_a_cost);
    }
}

static void link_points(ml_roadmap *map, int32_t from, int32_t to) {
    ml_roadmap_vertex a = map->vertices.items[from], b = map->vertices.items[to];
    double length = ml_straight_distance(a.at, b.at);
    *map->work += EDGE_WORK;
    if (a.station >= 0 && b.station == a.station + 1) {
        add_edge(map, to,
                 map->stations.items[b.station].time - map->stations.items[a.station].time);
    } else if (from != to && b.cost > 0 && length <= ML_LONGEST_EDGE * map->spacing) {
        *map->work += SIGHT_WORK;
        if (ml_finder_sees(map->finder, a.at, b.at))
            add_edge(map, to, length * (a.cost + b.cost) / 2 * map->ms_a_cost);
    }
}

ml_index_range ml_roadmap_edges(ml_roadmap *map, int32_t vertex) {
    ml_roadmap_vertex from = map->vertices.items[vertex];
    if (from.edges.first >= 0) return from.edges;
    int32_t first = (int32_t)map->edges.count;
    if (map->tiled) link_tiles(map, from.cell);
    for (int i = 0; !map->tiled && i < 9; i++) {
        ml_tile cell = {from.cell.x + i % 3 - 1, from.cell.y + i / 3 - 1};
        for (int32_t to = ml_roadmap_cell(map, cell); to >= 0; to = map->vertices.items[to].next)
            link_points(map, vertex, to);
    }
    return map->vertices.items[vertex].edges =
               (ml_index_range){first, (int32_t)map->edges.count - first};
}
