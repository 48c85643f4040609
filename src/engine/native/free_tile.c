/* Finds the nearest free tile. A building that cannot have the very tile it asked for takes one
 * where it walls nothing in, so that a crowd of cities keeps its lanes. On a navmesh, any point
 * whose terrain is open is free. */
#include "engine/native/native.h"
#include "map/mesh/geometry.h"
#include "map/mesh/quadtree.h"

enum { FARTHEST = 512, LOOK_INSTRUCTIONS = 2 };

typedef struct {
    lua_State *L;
    ml_txn *txn;
    ml_native_map on;
    const double *costs;
    ml_layout layout;
    int32_t radius; /* of the footprint */
    int64_t looked;
    bool moving; /* then the footprint at `own` is free */
    ml_tile own;
} tile_search;

static bool is_taken(const tile_search *self, ml_tile tile) {
    return ml_txn_occupants(self->txn, (ml_site){self->on.instance, tile}) > 0;
}

static bool is_open(tile_search *self, ml_tile tile) {
    self->looked++;
    if (self->costs[ml_native_terrain(self->L, &self->on, tile)] <= 0) return false;
    return (self->moving && ml_layout_distance(self->layout, tile, self->own) <= self->radius) ||
           !is_taken(self, tile);
}

static bool has_room(tile_search *self, ml_tile centre) {
    for (int32_t ring = 0; ring <= self->radius; ring++)
        for (int32_t i = 0; i < ml_layout_ring_size(self->layout, ring); i++) {
            ml_tile tile = ml_layout_ring_tile(self->layout, centre, ring, i);
            if (!is_open(self, tile) || ml_passage_at(self->on.map, tile)) return false;
        }
    return true;
}

/* On squares, the ring around a footprint includes corners, but an exit must be by a side. */
static ml_layout with_squares(ml_layout layout, ml_shape shape) {
    if (layout.shape != ML_SHAPE_HEX) layout.shape = shape;
    return layout;
}

static bool keeps_an_exit(tile_search *self, ml_tile tile, ml_tile centre) {
    ml_tile around[8];
    for (int i = ml_layout_neighbours(with_squares(self->layout, ML_SHAPE_SQUARE4), tile, around);
         i-- > 0;)
        if (ml_layout_distance(self->layout, around[i], centre) > self->radius &&
            is_open(self, around[i]))
            return true;
    return false;
}

/* True if the open ground around the footprint is all one arc, and no neighbour is shut in. */
static bool walls_nothing_in(tile_search *self, ml_tile centre) {
    ml_layout rim = with_squares(self->layout, ML_SHAPE_SQUARE8);
    int32_t reach = self->radius + 1, count = ml_layout_ring_size(rim, reach), arcs = 0,
            open_tiles = 0;
    bool was_open = is_open(self, ml_layout_ring_tile(rim, centre, reach, count - 1));
    for (int32_t i = 0; i < count && arcs < 2; i++) {
        bool open = is_open(self, ml_layout_ring_tile(rim, centre, reach, i));
        arcs += open && !was_open;
        open_tiles += open;
        was_open = open;
    }
    if (arcs > 1 || open_tiles < (rim.shape == ML_SHAPE_HEX ? 1 : 2)) return false;
    for (int32_t i = 0; open_tiles < count && i < count; i++) {
        ml_tile tile = ml_layout_ring_tile(rim, centre, reach, i);
        if (is_taken(self, tile) && !keeps_an_exit(self, tile, centre)) return false;
    }
    return true;
}

static int free_tile(lua_State *L) {
    ml_native_map on = ml_native_map_at(L, 3);
    const ml_grid *grid = on.map->grid;
    const ml_route_map *source = on.space->source;
    int class = ml_class_number(source->setup, ml_lua_to_slice(L, 7));
    tile_search self = {
        L,
        ml_native_worker(L)->txn,
        on,
        source->costs[ML_MAX(class, 0)],
        grid->layout,
        (int32_t)lua_tointeger(L, 4),
        .moving = lua_isnumber(L, 8) && ml_lua_to_entity(L, 10) == on.instance,
        .own = ml_position_tile((ml_position){lua_tonumber(L, 8), lua_tonumber(L, 9)})};
    ml_tile centre = {(int32_t)lua_tointeger(L, 1), (int32_t)lua_tointeger(L, 2)},
            cramped = {-1, -1};
    int32_t farthest =
        (int32_t)luaL_optinteger(L, 6, ML_MIN(2 * (grid->width + grid->height), FARTHEST));
    for (int32_t ring = 0; ring <= farthest; ring++) {
        for (int32_t i = 0; i < ml_layout_ring_size(self.layout, ring); i++) {
            ml_tile tile = ml_layout_ring_tile(self.layout, centre, ring, i);
            if (!has_room(&self, tile)) continue;
            if (!ring || !lua_toboolean(L, 5) || walls_nothing_in(&self, tile))
                return ml_native_push_position(L, (ml_position){tile.x, tile.y});
            if (cramped.x < 0) cramped = tile;
        }
        ml_vm_charge(L, self.looked * LOOK_INSTRUCTIONS);
        self.looked = 0;
    }
    return cramped.x < 0 ? 0 : ml_native_push_position(L, (ml_position){cramped.x, cramped.y});
}

typedef struct {
    ml_probe probe;
    lua_State *L;
    ml_native_map on;
    const double *costs;
    int64_t looked;
    int32_t triangle;
} point_search;

static bool is_open_ground(const point_search *self, int32_t triangle) {
    ml_tile face = {self->on.map->mesh->faces[triangle], 0};
    return self->costs[ml_native_terrain(self->L, &self->on, face)] > 0;
}

static void visit_triangle(ml_probe *probe, int32_t triangle) {
    point_search *self = (point_search *)probe;
    double distance = ml_triangle_distance(self->on.map->mesh, triangle, probe->from);
    self->looked++;
    if (distance >= probe->radius || !is_open_ground(self, triangle)) return;
    probe->radius = distance;
    self->triangle = triangle;
}

static int free_point(lua_State *L) {
    ml_position at = ml_native_position(L, 1);
    ml_mesh_point wanted = {at.x, at.y}, nearest = wanted;
    point_search self = {{wanted, wanted, luaL_optnumber(L, 4, INFINITY), visit_triangle},
                         L,
                         ml_native_map_at(L, 3),
                         .triangle = ML_MESH_NONE};
    const ml_route_map *source = self.on.space->source;
    const ml_mesh *mesh = self.on.map->mesh;
    self.costs = source->costs[ML_MAX(ml_class_number(source->setup, ml_lua_to_slice(L, 5)), 0)];
    ml_vm_charge(L, 100);
    int32_t triangle = ml_mesh_nearest(mesh, wanted, INFINITY, ML_MESH_NONE, &nearest);
    if (triangle == ML_MESH_NONE || is_open_ground(&self, triangle))
        return ml_native_push_position(L, (ml_position){nearest.x, nearest.y});
    ml_quadtree_probe(mesh->quadtree, &self.probe);
    ml_vm_charge(L, self.looked * LOOK_INSTRUCTIONS);
    if (self.triangle == ML_MESH_NONE) return 0;
    /* It stands a little way in, so that its terrain is beyond doubt. */
    ml_mesh_point centre = ml_triangle_centre(mesh, self.triangle);
    nearest = ml_triangle_nearest(mesh, self.triangle, wanted);
    nearest = ml_point_between(nearest, centre,
                               fmin(1, ML_MESH_SNAP / ml_point_distance(nearest, centre)));
    return ml_native_push_position(L, (ml_position){nearest.x, nearest.y});
}

const luaL_Reg ml_native_free_tile[] = {
    {"free_tile", free_tile}, {"free_point", free_point}, {NULL, NULL}};
