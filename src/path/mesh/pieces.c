/* A triangle is cut as a binary space partition is built. Each side of a blocker in turn cuts off
 * what lies outside it, and the rest is dropped. Then each part is cut by the blockers that still
 * reach it. Two pieces are neighbours where they have sides on the two faces of one cut. */
#include "path/mesh/pieces.h"

/* A part has a side for each of a blocker's directions and each edge at most, but for rounding. */
enum { MAX_SIDES = 32, FIRST_CUT = 4 };

typedef struct {
    ml_mesh_point at;
    int32_t line;   /* of the side that begins here */
    int32_t normal; /* a cut's: the side of a blocker that faces out of the part as it does */
} outline_corner;

typedef struct ml_uncut {
    outline_corner corners[MAX_SIDES];
    int count;
    ml_slots blockers;
} part;

void ml_pieces_reset(ml_pieces *self) {
    self->stamp++;
    self->list.count = self->sides.count = self->by_line.count = self->portals.count = 0;
}

void ml_pieces_free(ml_pieces *self) {
    free(self->triangles.items);
    free(self->list.items);
    free(self->sides.items);
    free(self->by_line.items);
    free(self->portals.items);
    free(self->uncut.items);
    free(self->blockers.items);
}

/* Keeps what is on the side of a line where `heights`, times `sign`, are positive. */
static void clip(const part *whole, const double *heights, double sign, outline_corner cut,
                 part *kept) {
    kept->count = 0;
    for (int i = 0; i < whole->count; i++) {
        int next = (i + 1) % whole->count;
        outline_corner corner = whole->corners[i];
        double here = sign * heights[i], there = sign * heights[next];
        cut.at = corner.at;
        if (here >= 0) kept->corners[kept->count++] = here == 0 && there < 0 ? cut : corner;
        if (here * there >= 0) continue;
        cut.at = corner.at =
            ml_point_between(corner.at, whole->corners[next].at, here / (here - there));
        kept->corners[kept->count++] = here > 0 ? cut : corner;
    }
}

typedef enum { INSIDE = 1, OUTSIDE = 2, ACROSS = INSIDE | OUTSIDE } position;

static position measure(const part *shape, const ml_mesh_blocker *blocker, int side, double thin,
                        double *heights) {
    position found = 0;
    for (int i = 0; i < shape->count; i++) {
        heights[i] = ml_blocker_beyond(blocker, side, shape->corners[i].at);
        if (fabs(heights[i]) <= thin)
            heights[i] = 0;
        else
            found |= heights[i] > 0 ? OUTSIDE : INSIDE;
    }
    return found;
}

/* Lists, after all others, those of `among` that no side of theirs parts from the shape. */
static void list_blockers(ml_pieces *self, part *shape, ml_slots among, double thin) {
    shape->blockers = (ml_slots){(int32_t)self->blockers.count, 0};
    self->work += among.count / 8;
    for (int32_t i = among.first; i < among.first + among.count; i++) {
        ml_mesh_blocker blocker = self->blockers.items[i];
        double heights[MAX_SIDES];
        int side = 0;
        while (side < ML_BLOCKER_SIDES && measure(shape, &blocker, side, thin, heights) & INSIDE)
            side++;
        if (side < ML_BLOCKER_SIDES) continue;
        ML_PUSH(self->blockers, blocker);
        shape->blockers.count++;
    }
}

/* Takes the one nearest to their mean, so that the parts share the rest evenly. */
static ml_mesh_blocker take_blocker(ml_pieces *self, part *shape) {
    ml_mesh_blocker *list = self->blockers.items + shape->blockers.first;
    int32_t count = shape->blockers.count--, best = 0;
    ml_mesh_point mean = {0, 0};
    for (int32_t i = 0; i < count; i++)
        mean =
            (ml_mesh_point){mean.x + list[i].centre.x / count, mean.y + list[i].centre.y / count};
    for (int32_t i = 1; i < count; i++)
        if (ml_point_distance_squared(list[i].centre, mean) <
            ml_point_distance_squared(list[best].centre, mean))
            best = i;
    ml_mesh_blocker taken = list[best];
    list[best] = list[count - 1];
    return taken;
}

static void cut_out_blocker(ml_pieces *self, part rest, int32_t *next_line) {
    /* The axes go first. That halves the rest of the blockers, and leaves fewer slivers. */
    static const int order[ML_BLOCKER_SIDES] = {0, 6, 3, 9, 1, 2, 4, 5, 7, 8, 10, 11};
    double thin = ml_pieces_thin(self->access.router->mesh), heights[MAX_SIDES];
    ml_mesh_blocker blocker = take_blocker(self, &rest);
    ml_slots others = rest.blockers;
    for (int i = 0; i < ML_BLOCKER_SIDES && rest.count < MAX_SIDES / 2 + 4; i++) {
        int side = order[i], opposite = (side + ML_BLOCKER_SIDES / 2) % ML_BLOCKER_SIDES;
        position found = measure(&rest, &blocker, side, thin, heights);
        if (!(found & OUTSIDE)) continue;
        part outside = rest, whole = rest;
        if (found == ACROSS) {
            clip(&whole, heights, 1, (outline_corner){.line = *next_line, opposite}, &outside);
            clip(&whole, heights, -1, (outline_corner){.line = *next_line + 1, side}, &rest);
            *next_line += 2;
        }
        list_blockers(self, &outside, others, thin);
        ML_PUSH(self->uncut, outside);
        if (found != ACROSS) return;
    }
}

static void add_piece(ml_pieces *self, int32_t triangle, double rate, const part *shape) {
    const ml_mesh *mesh = self->access.router->mesh;
    ml_piece piece = {triangle, rate, {(int32_t)self->sides.count, 0}, {ML_MESH_NONE, 0}, false};
    for (int i = 0; i < shape->count; i++) {
        outline_corner corner = shape->corners[i];
        ml_mesh_point end = shape->corners[(i + 1) % shape->count].at, along;
        if (corner.line >= FIRST_CUT)
            along = ml_blocker_normal((corner.normal + ML_BLOCKER_SIDES / 4) % ML_BLOCKER_SIDES);
        else
            along = ml_point_direction(ml_edge_start(mesh, 3 * triangle + corner.line),
                                       ml_edge_end(mesh, 3 * triangle + corner.line));
        ml_piece_side side = {corner.at,
                              end,
                              corner.line,
                              (int32_t)self->list.count,
                              ml_point_dot(corner.at, along),
                              ml_point_dot(end, along)};
        if (side.to <= side.from) continue;
        ML_PUSH(self->sides, side);
        ML_PUSH(self->by_line, side);
        piece.sides.count++;
    }
    ML_PUSH(self->list, piece);
}

static int along_lines(const void *left, const void *right) {
    const ml_piece_side *a = left, *b = right;
    if (a->line != b->line) return a->line - b->line;
    return a->from != b->from ? (a->from < b->from ? -1 : 1) : a->piece - b->piece;
}

/* Returns its `widest`. */
static double cut_triangle(ml_pieces *self, int32_t triangle, double rate) {
    const ml_mesh *mesh = self->access.router->mesh;
    part shape;
    shape.count = 3;
    for (int i = 0; i < 3; i++)
        shape.corners[i] = (outline_corner){ml_edge_start(mesh, 3 * triangle + i), i, 0};
    ml_mesh_blockers near = ml_mesh_blockers_near(self->access.router, triangle);
    double widest = 0;
    self->blockers.count = 0;
    for (size_t i = 0; i < near.count; i++) {
        ml_mesh_blocker grown = near.items[i];
        grown.radius += ml_blocker_berth(mesh, &grown);
        if (!ml_access_barred(&self->access, &near.items[i])) continue;
        ML_PUSH(self->blockers, grown);
        widest = ML_MAX(widest, grown.radius);
    }
    if (!self->blockers.count) {
        add_piece(self, triangle, rate, &shape);
        return 0;
    }
    list_blockers(self, &shape, (ml_slots){0, (int32_t)self->blockers.count}, ml_pieces_thin(mesh));
    ML_PUSH(self->uncut, shape);
    for (int32_t next_line = FIRST_CUT; self->uncut.count; self->work += 2) {
        shape = self->uncut.items[--self->uncut.count];
        self->blockers.count = (size_t)shape.blockers.first + (size_t)shape.blockers.count;
        if (shape.blockers.count)
            cut_out_blocker(self, shape, &next_line);
        else
            add_piece(self, triangle, rate, &shape);
    }
    return widest;
}

ml_cut_triangle ml_pieces_cut(ml_pieces *self, int32_t triangle) {
    while (self->triangles.count <= (size_t)triangle)
        ML_PUSH(self->triangles, (ml_cut_triangle){0});
    ml_cut_triangle *cut = &self->triangles.items[triangle];
    if (cut->stamp == self->stamp) return *cut;
    *cut = (ml_cut_triangle){
        self->stamp, {(int32_t)self->list.count, 0}, {(int32_t)self->sides.count, 0}, 0};
    double rate = ml_access_rate(&self->access, triangle);
    if (rate > 0) cut->widest = cut_triangle(self, triangle, rate);
    cut->pieces.count = (int32_t)self->list.count - cut->pieces.first;
    cut->sides.count = (int32_t)self->sides.count - cut->sides.first;
    if (cut->widest > 0 && cut->sides.count)
        qsort(self->by_line.items + cut->sides.first, (size_t)cut->sides.count,
              sizeof(ml_piece_side), along_lines);
    return *cut;
}

/* Adds a portal wherever a side on `line`, among those of a triangle, runs along `side`. */
static void join_side(ml_pieces *self, ml_piece_side side, ml_slots among, int32_t line,
                      double thin) {
    const ml_piece_side *all = self->by_line.items;
    int32_t low = among.first, end = among.first + among.count;
    for (int32_t high = end; low < high;) {
        int32_t middle = low + (high - low) / 2;
        if (all[middle].line != line ? all[middle].line < line : all[middle].to <= -side.to)
            low = middle + 1;
        else
            high = middle;
    }
    for (const ml_piece_side *other = all + low;
         other < all + end && other->line == line && other->from < -side.from; other++)
        if (ML_MIN(side.to, -other->from) - ML_MAX(side.from, -other->to) > thin)
            ML_PUSH(self->portals, (ml_portal){-other->to > side.from ? other->b : side.a,
                                               -other->from < side.to ? other->a : side.b,
                                               side.piece, other->piece, .link = ML_MESH_NONE});
}

static void join_links(ml_pieces *self, int32_t piece, int32_t triangle) {
    const ml_mesh_router *router = self->access.router;
    double slack = 4 * ml_pieces_thin(router->mesh);
    for (int32_t end = ml_first_departure(router->tables, triangle); end != ML_MESH_NONE;
         end = router->tables->next_departure[end]) {
        const ml_mesh_link *link = &router->mesh->links[end / 2];
        ml_mesh_point a = link->ends[end % 2], b = link->ends[1 - end % 2];
        if (ml_access_link_rate(&self->access, end / 2) == 0 ||
            ml_pieces_find(self, triangle, a, slack) != piece)
            continue;
        int32_t to = ml_pieces_find(self, link->triangles[1 - end % 2], b, slack);
        if (to != ML_MESH_NONE)
            ML_PUSH(self->portals, (ml_portal){a, b, piece, to, .link = end / 2});
    }
}

ml_slots ml_pieces_portals(ml_pieces *self, int32_t piece) {
    ml_piece from = self->list.items[piece];
    if (from.portals.first != ML_MESH_NONE) return from.portals;
    const ml_mesh *mesh = self->access.router->mesh;
    ml_cut_triangle own = self->triangles.items[from.triangle];
    int32_t first = (int32_t)self->portals.count;
    for (int32_t i = from.sides.first; i < from.sides.first + from.sides.count; i++) {
        ml_piece_side side = self->sides.items[i];
        if (side.line >= FIRST_CUT) {
            join_side(self, side, own.sides, side.line ^ 1, ml_pieces_thin(mesh));
            continue;
        }
        int32_t edge = 3 * from.triangle + side.line, twin = mesh->edges[edge].twin;
        if (twin == ML_MESH_NONE) continue;
        ml_cut_triangle beyond = ml_pieces_cut(self, twin / 3);
        join_side(self, side, beyond.sides, twin % 3,
                  own.widest + beyond.widest > 0 ? ml_pieces_thin(mesh) : 0);
    }
    join_links(self, piece, from.triangle);
    self->work++;
    return self->list.items[piece].portals =
               (ml_slots){first, (int32_t)self->portals.count - first};
}

static const ml_piece_side *sides_of(const ml_pieces *self, int32_t piece,
                                     const ml_piece_side **end) {
    ml_slots sides = self->list.items[piece].sides;
    *end = self->sides.items + sides.first + sides.count;
    return self->sides.items + sides.first;
}

ml_mesh_point ml_piece_nearest(const ml_pieces *self, int32_t piece, ml_mesh_point point) {
    ml_mesh_point nearest = point;
    double least = INFINITY;
    for (const ml_piece_side *end, *side = sides_of(self, piece, &end); side < end; side++) {
        if (ml_point_side(side->a, side->b, point) >= 0) continue;
        ml_mesh_point on_side = ml_segment_nearest(side->a, side->b, point);
        double distance = ml_point_distance_squared(on_side, point);
        if (distance >= least) continue;
        least = distance;
        nearest = on_side;
    }
    return nearest;
}

ml_mesh_point ml_piece_centre(const ml_pieces *self, int32_t piece) {
    ml_mesh_point sum = {0, 0};
    double count = self->list.items[piece].sides.count;
    for (const ml_piece_side *end, *side = sides_of(self, piece, &end); side < end; side++)
        sum = (ml_mesh_point){sum.x + side->a.x, sum.y + side->a.y};
    return (ml_mesh_point){sum.x / count, sum.y / count};
}

ml_mesh_point ml_piece_inside(const ml_pieces *self, int32_t piece, ml_mesh_point point,
                              double depth) {
    ml_mesh_point centre = ml_piece_centre(self, piece);
    double share = 0;
    for (const ml_piece_side *end, *side = sides_of(self, piece, &end); side < end; side++) {
        double wanted = depth * (side->to - side->from);
        double here = ml_point_side(side->a, side->b, point);
        if (here >= wanted) continue;
        double deepest = ml_point_side(side->a, side->b, centre);
        if (deepest <= wanted) return centre;
        share = ML_MAX(share, (wanted - here) / (deepest - here));
    }
    return ml_point_between(point, centre, share);
}

ml_mesh_point ml_piece_off_rim(const ml_pieces *self, int32_t piece, ml_mesh_point point) {
    double berth = ml_mesh_berth(self->access.router->mesh);
    ml_mesh_point inside = ml_piece_inside(self, piece, point, berth);
    double moved = ml_point_distance(point, inside);
    return moved > 50 * berth ? ml_point_between(point, inside, 50 * berth / moved) : inside;
}

bool ml_pieces_at_blocker_corner(ml_pieces *self, int32_t triangle, ml_mesh_point point) {
    static const double CORNER_REACH = 1.035276180410083; /* 1 / cos(15 degrees) */
    const ml_mesh *mesh = self->access.router->mesh;
    double reach = self->triangles.items[triangle].widest * ML_BLOCKER_REACH,
           near = 4 * ml_pieces_thin(mesh);
    if (reach == 0) return false;
    ml_mesh_blockers list = ml_mesh_blockers_near(self->access.router, triangle);
    size_t low = 0;
    for (size_t high = list.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (list.items[middle].centre.x < point.x - reach)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i < list.count && list.items[i].centre.x <= point.x + reach; i++) {
        const ml_mesh_blocker *blocker = &list.items[i];
        double berth = ml_blocker_berth(mesh, blocker);
        if (fabs(point.y - blocker->centre.y) <= reach &&
            fabs(ml_point_distance(point, blocker->centre) -
                 (blocker->radius + berth) * CORNER_REACH) <= near &&
            ml_blocker_depth(blocker, point) >= -berth - near)
            return true;
    }
    return false;
}

int32_t ml_pieces_find(ml_pieces *self, int32_t triangle, ml_mesh_point point, double radius) {
    ml_slots among = ml_pieces_cut(self, triangle).pieces;
    int32_t found = ML_MESH_NONE;
    self->work += among.count / 8;
    for (int32_t piece = among.first; piece < among.first + among.count && radius > 0; piece++) {
        double distance = ml_point_distance(ml_piece_nearest(self, piece, point), point);
        if (distance > radius) continue;
        radius = distance;
        found = piece;
    }
    return found;
}
