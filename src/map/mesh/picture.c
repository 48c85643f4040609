#include "map/mesh/picture.h"

#include <png.h>

#include "map/mesh/geometry.h"

enum { BACKGROUND, SEAM, WALL, SEARCHED, ROUTE, START, GOAL, MAINLAND, ISLAND, ISLAND_COLOURS = 4 };
enum { CHEAP = ISLAND + ISLAND_COLOURS, DEAR, BLOCKED, LINK, REGION, OPEN, CLOSED, HELD, COLOURS };
enum { BORDER_PIXELS = 6 };

static const uint8_t PALETTE[COLOURS][3] = {
    {58, 62, 70},    {160, 176, 150}, {16, 18, 22},    {250, 222, 130}, {214, 40, 40},
    {20, 130, 60},   {30, 80, 220},   {206, 224, 190}, {170, 204, 232}, {226, 190, 222},
    {236, 196, 170}, {166, 222, 214}, {244, 240, 220}, {150, 170, 130}, {104, 108, 116},
    {140, 50, 190},  {255, 255, 255}, {40, 190, 80},   {150, 20, 20},   {240, 180, 0},
};

typedef struct {
    uint8_t *pixels;
    int32_t width, height;
    ml_mesh_point origin;
    double scale;
} canvas;

/* Kept on the canvas, so that a stray point cannot make a line of endless length. */
static ml_mesh_point project(const canvas *self, ml_mesh_point point) {
    ml_mesh_point at = ml_point_minus(point, self->origin);
    return (ml_mesh_point){fmin(fmax(at.x * self->scale + BORDER_PIXELS, 0), self->width - 1),
                           fmin(fmax(at.y * self->scale + BORDER_PIXELS, 0), self->height - 1)};
}

static void dot(canvas *self, ml_mesh_point pixel, int32_t radius, uint8_t colour) {
    int32_t column = (int32_t)pixel.x, row = (int32_t)pixel.y;
    for (int32_t y = ML_MAX(row - radius, 0); y <= ML_MIN(row + radius, self->height - 1); y++)
        for (int32_t x = ML_MAX(column - radius, 0); x <= ML_MIN(column + radius, self->width - 1);
             x++)
            self->pixels[y * self->width + x] = colour;
}

static void line(canvas *self, ml_mesh_point from, ml_mesh_point to, int32_t radius,
                 uint8_t colour) {
    ml_mesh_point a = project(self, from), b = project(self, to);
    int32_t steps = 1 + (int32_t)ml_point_distance(a, b);
    for (int32_t i = 0; i <= steps; i++)
        dot(self, ml_point_between(a, b, (double)i / steps), radius, colour);
}

static void fill(canvas *self, const ml_mesh *mesh, int32_t triangle, uint8_t colour) {
    ml_mesh_point at[3];
    for (int32_t i = 0; i < 3; i++) at[i] = project(self, ml_edge_start(mesh, 3 * triangle + i));
    int32_t last = (int32_t)fmax(at[0].y, fmax(at[1].y, at[2].y));
    for (int32_t row = (int32_t)fmin(at[0].y, fmin(at[1].y, at[2].y)); row <= last; row++) {
        double y = row + 0.5, left = self->width, right = -1;
        for (int i = 0; i < 3; i++) {
            ml_mesh_point a = at[i], b = at[(i + 1) % 3];
            if ((a.y < y) == (b.y < y)) continue;
            double x = ml_point_between(a, b, (y - a.y) / (b.y - a.y)).x;
            left = fmin(left, x);
            right = fmax(right, x);
        }
        for (int32_t x = (int32_t)left; x <= (int32_t)right; x++)
            self->pixels[row * self->width + x] = colour;
    }
}

static void draw_ground(canvas *self, const ml_mesh *mesh, const bool *searched) {
    for (int32_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        int32_t island = mesh->islands[triangle];
        uint8_t colour = island ? ISLAND + island % ISLAND_COLOURS : MAINLAND;
        double cost = mesh->terrains[mesh->areas[mesh->faces[triangle]]].cost;
        if (cost != 1) colour = cost == 0 ? BLOCKED : cost < 1 ? CHEAP : DEAR;
        fill(self, mesh, triangle, searched && searched[triangle] ? SEARCHED : colour);
    }
    for (int32_t edge = 0; edge < 3 * mesh->triangle_count; edge++)
        if (mesh->edges[edge].twin > edge)
            line(self, ml_edge_start(mesh, edge), ml_edge_end(mesh, edge), 0, SEAM);
    for (int32_t edge = 0; edge < 3 * mesh->triangle_count; edge++)
        if (mesh->edges[edge].twin == ML_MESH_NONE)
            line(self, ml_edge_start(mesh, edge), ml_edge_end(mesh, edge), 0, WALL);
}

static bool covers(const ml_map *map, int32_t triangle, const ml_map_object *object) {
    const ml_map_object *objects[ML_MAP_MAX_OVERLAP];
    if (triangle == ML_MESH_NONE) return false;
    for (int i = ml_map_objects_at(map, (ml_tile){map->mesh->faces[triangle], 0}, objects);
         i-- > 0;)
        if (objects[i] == object) return true;
    return false;
}

static void draw_outlines(canvas *self, const ml_map *map, bool passages) {
    const ml_mesh *mesh = map->mesh;
    const ml_map_object *objects[ML_MAP_MAX_OVERLAP];
    for (int32_t edge = 0; edge < 3 * mesh->triangle_count; edge++)
        for (int i = ml_map_objects_at(map, (ml_tile){mesh->faces[edge / 3], 0}, objects);
             i-- > 0;) {
            const ml_map_object *object = objects[i];
            uint8_t colour = !passages        ? REGION
                             : object->team   ? HELD
                             : object->closed ? CLOSED
                                              : OPEN;
            if (ml_map_is_passage(object) == passages &&
                !covers(map, ml_edge_beyond(mesh, edge), object))
                line(self, ml_edge_start(mesh, edge), ml_edge_end(mesh, edge), 1, colour);
        }
}

/* A link has a dot at each end that it leads to. */
static void draw_objects(canvas *self, const ml_map *map) {
    const ml_mesh *mesh = map->mesh;
    draw_outlines(self, map, false);
    draw_outlines(self, map, true);
    for (int32_t i = 0; i < mesh->link_count; i++) {
        const ml_mesh_link *link = &mesh->links[i];
        line(self, link->ends[0], link->ends[1], 0, LINK);
        for (int end = !link->two_way; end < 2; end++)
            dot(self, project(self, link->ends[end]), 3, LINK);
    }
    for (int32_t i = 0; i < map->object_count; i++)
        if (map->objects[i].role == ML_ROLE_SPAWN)
            dot(self, project(self, ml_map_object_position(map, &map->objects[i])), 3, GOAL);
}

static void draw_route(canvas *self, const ml_mesh_point *route, int32_t count) {
    if (!count) return;
    for (int32_t i = 1; i < count; i++) line(self, route[i - 1], route[i], 1, ROUTE);
    dot(self, project(self, route[0]), 4, START);
    dot(self, project(self, route[count - 1]), 4, GOAL);
}

static bool encode(const canvas *self, ml_buffer *png, ml_error *error) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)self->width,
                       .height = (png_uint_32)self->height,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = ML_COUNT(PALETTE)};
    png_alloc_size_t room = PNG_IMAGE_PNG_SIZE_MAX(image), size = room;
    bool ok = png_image_write_to_memory(&image, ml_buffer_extend(png, room), &size, 0, self->pixels,
                                        0, PALETTE);
    png->size -= ok ? room - size : room;
    return ok || ml_fail(error, "cannot make the PNG: %s", image.message);
}

bool ml_mesh_render(const ml_map *map, const ml_mesh_picture *picture, ml_buffer *png,
                    ml_error *error) {
    const ml_mesh *mesh = map->mesh;
    if (picture->size < ML_MESH_PICTURE_MIN || picture->size > ML_MESH_PICTURE_MAX)
        return ml_fail(error, "a picture's size must be from %d to %d pixels", ML_MESH_PICTURE_MIN,
                       ML_MESH_PICTURE_MAX);
    ml_mesh_point extent = ml_point_minus(mesh->max, mesh->min);
    canvas self = {.origin = mesh->min,
                   .scale = (picture->size - 2 * BORDER_PIXELS) / fmax(extent.x, extent.y)};
    self.width = (int32_t)lround(extent.x * self.scale) + 2 * BORDER_PIXELS;
    self.height = (int32_t)lround(extent.y * self.scale) + 2 * BORDER_PIXELS;
    self.pixels = ml_alloc((size_t)self.width, (size_t)self.height);
    draw_ground(&self, mesh, picture->searched);
    draw_objects(&self, map);
    draw_route(&self, picture->route, picture->route_count);
    bool ok = encode(&self, png, error);
    free(self.pixels);
    return ok;
}
