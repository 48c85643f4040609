/* Finds the marches whose remaining route a change of blockers, terrain or sides has cut, and no
 * others. */
#include "engine/routing/finder.h"

typedef struct {
    const ml_routing *routing;
    const ml_closures *closures;
    bool recheck; /* any blocker counts, and not only the new ones */
    bool is_near; /* its route shares a block with a closure */
    ml_id instance;
    const ml_space *space;
    ml_layout layout;
    const ml_map_edit *edit; /* or NULL */
    ml_record record;
    const ml_plan *plan;
    ml_id side;
} cut_test;

static bool terrain_blocks(const cut_test *self, ml_tile tile) {
    return ml_terrain_blocks(self->space->source, ml_space_terrain(self->space, tile),
                             ml_role_get(self->record, ML_ROLE_ORDER));
}

static bool blocks_march(const cut_test *self, ml_tile tile) {
    bool edited = ml_edit_meets(self->edit, tile, tile),
         closed = ml_idmap_find(&self->closures->sites, ml_site_key(self->instance, tile));
    if (!edited && !closed && !self->recheck) return false;
    if ((edited || (closed && self->closures->by_terrain)) && terrain_blocks(self, tile))
        return true;
    ml_waypoint end = self->plan->points[self->plan->count - 1];
    ml_tile goal = ml_position_tile((ml_position){end.x, end.y});
    return ml_routing_bars(self->routing, self->space, tile, self->side) &&
           ml_layout_distance(self->layout, tile, goal) >= self->plan->to_clearance;
}

static bool step_is_cut(const cut_test *self, ml_tile from, ml_tile to) {
    if (blocks_march(self, to)) return true;
    ml_axial a = ml_layout_to_axial(self->layout, from), b = ml_layout_to_axial(self->layout, to);
    if (self->layout.shape != ML_SHAPE_SQUARE8 || a.q == b.q || a.r == b.r) return false;
    return blocks_march(self, ml_layout_from_axial(self->layout, (ml_axial){a.q, b.r})) ||
           blocks_march(self, ml_layout_from_axial(self->layout, (ml_axial){b.q, a.r}));
}

typedef struct {
    const cut_test *cut_test;
    double done, cut; /* shares of the segment */
} free_line;

static bool is_passable(void *context, ml_tile tile, double entered, double left) {
    (void)left;
    free_line *line = context;
    line->cut = entered;
    return entered < line->done || !blocks_march(line->cut_test, tile);
}

static ml_time free_segment_cut(const cut_test *self, ml_waypoint a, ml_waypoint b, ml_time now) {
    ml_time left = self->plan->start + a.after_ms;
    double span = fmax(1, b.after_ms - a.after_ms);
    free_line line = {self, (double)(now - left) / span, 0};
    if (ml_line_visit((ml_position){a.x, a.y}, (ml_position){b.x, b.y}, is_passable, &line))
        return ML_NEVER;
    return left + (ml_time)(span * line.cut) - 1;
}

/* False if no cell in the box between two tiles, or beside it, has a closed site. */
static bool has_closure(const cut_test *self, ml_tile low, ml_tile high) {
    enum { MOST_CELLS = 256 }; /* beyond this, walking the route is quicker */
    ml_tile first = ml_closure_cell((ml_tile){low.x - 1, low.y - 1}),
            last = ml_closure_cell((ml_tile){high.x + 1, high.y + 1});
    if ((last.x - first.x + 1) * (last.y - first.y + 1) > MOST_CELLS) return true;
    for (ml_tile cell = first; cell.y <= last.y; cell.y++)
        for (cell.x = first.x; cell.x <= last.x; cell.x++)
            if (ml_idmap_find(&self->closures->cells, ml_site_key(self->instance, cell)))
                return true;
    return false;
}

/* False if nothing has closed in the box around the waypoints from `first` to `last`. */
static bool may_be_cut(const cut_test *self, uint32_t first, uint32_t last) {
    if (self->recheck) return true;
    ml_waypoint low = self->plan->points[first], high = low;
    for (uint32_t i = first + 1; i <= last; i++) {
        ml_waypoint at = self->plan->points[i];
        low = (ml_waypoint){ML_MIN(low.x, at.x), ML_MIN(low.y, at.y), 0};
        high = (ml_waypoint){ML_MAX(high.x, at.x), ML_MAX(high.y, at.y), 0};
    }
    ml_tile from = ml_position_tile((ml_position){low.x, low.y}),
            to = ml_position_tile((ml_position){high.x, high.y});
    return ml_edit_meets(self->edit, from, to) || (self->is_near && has_closure(self, from, to));
}

/* When the first step that is cut begins, among those that end after `now`. */
static ml_time segment_cut(const cut_test *self, uint32_t segment, ml_time now) {
    ml_waypoint a = self->plan->points[segment], b = self->plan->points[segment + 1];
    ml_tile from = ml_position_tile((ml_position){a.x, a.y}),
            to = ml_position_tile((ml_position){b.x, b.y}), at = from;
    if (!(self->plan->flags & ML_PLAN_TILED)) return free_segment_cut(self, a, b, now);
    ml_time left = self->plan->start + a.after_ms, span = b.after_ms - a.after_ms;
    for (int32_t step = 1, steps = ml_layout_distance(self->layout, from, to); step <= steps;
         step++) {
        ml_tile next = ml_layout_line_tile(self->layout, from, to, step);
        if (left + span * step / steps > now && step_is_cut(self, at, next))
            return left + span * (step - 1) / steps;
        at = next;
    }
    return ML_NEVER;
}

/* Runs of segments are ruled out first, and then single ones. */
static ml_time grid_cut(const cut_test *self, ml_time now) {
    enum { RUN = 12 };
    uint32_t last = self->plan->count - 1;
    for (uint32_t first = ml_plan_segment(self->plan, now); first < last; first += RUN) {
        uint32_t end = ML_MIN(first + RUN, last);
        if (!may_be_cut(self, first, end)) continue;
        for (uint32_t i = first; i < end; i++) {
            ml_time time = may_be_cut(self, i, i + 1) ? segment_cut(self, i, now) : ML_NEVER;
            if (time != ML_NEVER) return time;
        }
    }
    return ML_NEVER;
}

static ml_mesh_point point_of(ml_waypoint waypoint) {
    return (ml_mesh_point){waypoint.x, waypoint.y};
}

static bool is_open_link(ml_mesh_searcher *searcher, const ml_waypoint *segment, ml_id side) {
    const ml_mesh_point ends[] = {point_of(segment[0]), point_of(segment[1])};
    ml_mesh_proposal step = {ends, 2, ML_MESH_SNAP, INFINITY};
    ml_mesh_searcher_set_agent(searcher, (ml_mesh_agent){side, ML_DISC_MOST_REACH, 0});
    ml_mesh_review review;
    if (ml_mesh_check(searcher, &step, &review) != ML_MESH_LEGAL) return false;
    ml_mesh_route route = ml_mesh_last_route(searcher);
    return route.links[route.count - 1] != ML_MESH_NONE;
}

/* The rest of the plan is checked as a client's path is. It may leave any blocker that it is in. */
static ml_time mesh_cut(ml_routing *routing, const cut_test *self, ml_time now) {
    const ml_plan *plan = self->plan;
    const ml_mesh *mesh = self->space->source->map->mesh;
    uint32_t first = ml_plan_segment(plan, now);
    if (!self->space->routers || first + 1 >= plan->count) return ML_NEVER;
    ml_routers_commit(self->space->routers);
    const ml_mesh_router *router = self->space->routers->mesh_classes[ml_class_of_order(
        routing->setup, ml_role_get(self->record, ML_ROLE_ORDER))];
    if (!routing->cut_searcher) routing->cut_searcher = ml_mesh_searcher_new(router);
    ml_mesh_searcher_use(routing->cut_searcher, router);
    ml_position at = ml_plan_position(plan, self->layout, now);
    if (mesh->link_count && is_open_link(routing->cut_searcher, &plan->points[first], self->side)) {
        first++;
        at = (ml_position){plan->points[first].x, plan->points[first].y};
    }
    int32_t count = (int32_t)(plan->count - first);
    ML_SCOPED ml_mesh_point *points = ml_alloc((size_t)count, sizeof *points);
    points[0] = (ml_mesh_point){at.x, at.y};
    for (int32_t i = 1; i < count; i++) points[i] = point_of(plan->points[first + (uint32_t)i]);
    /* On a closed gate, a wide clearance would open the next gate too. */
    bool on_gate = ml_routing_bars(routing, self->space,
                                   (ml_tile){ml_mesh_face_at(mesh, points[0], 0), 0}, self->side);
    ml_mesh_proposal rest = {points, count, ML_MESH_SNAP, INFINITY};
    ml_mesh_agent agent = {self->side, on_gate ? 1 : ML_DISC_MOST_REACH, plan->to_clearance};
    ml_mesh_searcher_set_agent(routing->cut_searcher, agent);
    ml_mesh_review review;
    if (ml_mesh_check(routing->cut_searcher, &rest, &review) == ML_MESH_LEGAL) return ML_NEVER;
    if (!review.reached) return now;
    ml_mesh_move move; /* if rounding stops it early, the march is only rerouted sooner */
    ml_mesh_searcher_set_agent(routing->cut_searcher, (ml_mesh_agent){.team = self->side});
    ml_mesh_raycast(routing->cut_searcher, points[review.reached - 1], points[review.reached],
                    &move);
    const ml_waypoint *a = &plan->points[first + (uint32_t)review.reached - 1], *b = a + 1;
    double length = ml_straight_distance((ml_position){a->x, a->y}, (ml_position){b->x, b->y}),
           done =
               ml_straight_distance((ml_position){a->x, a->y}, (ml_position){move.at.x, move.at.y});
    return plan->start + a->after_ms +
           (ml_time)((b->after_ms - a->after_ms) * (length > 0 ? done / length : 0)) - 1;
}

static void find_cut(ml_routing *routing, const ml_closures *closures, ml_id id, bool recheck,
                     bool is_near, ml_cuts *cuts) {
    ml_record record = ml_world_find(routing->world, id);
    const ml_plan *plan = record.kind ? ml_to_plan(ml_record_get(record, ML_FIELD_PLAN)) : NULL;
    if (!plan || !(plan->flags & ML_PLAN_ROUTED)) return;
    const ml_space *space = ml_routing_space(routing, ml_record_instance(record));
    if (!space) return;
    const ml_grid *grid = space->source->map->grid;
    cut_test self = {.routing = routing,
                     .closures = closures,
                     .recheck = recheck,
                     .is_near = is_near,
                     .instance = ml_record_instance(record),
                     .space = space,
                     .layout = grid ? grid->layout : (ml_layout){0},
                     .edit = closures->edits ? &closures->edits[space->source->number] : NULL,
                     .record = record,
                     .plan = plan,
                     .side = ml_record_side(record)};
    ml_time now = routing->world->places->to,
            time = grid ? grid_cut(&self, now) : mesh_cut(routing, &self, now);
    if (time != ML_NEVER) ML_PUSH(*cuts, (ml_cut){id, time});
}

static int by_urgency(const void *left, const void *right) {
    const ml_cut *a = left, *b = right;
    if (a->time != b->time) return a->time < b->time ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

void ml_find_cuts(ml_routing *routing, const ml_closures *closures, ml_cuts *cuts) {
    const ml_world *world = routing->world;
    const ml_places *places = world->places;
    ml_idmap changed_sides = {0};
    cuts->count = 0;
    for (size_t i = 0; i < places->changed_sides.count; i++) {
        uint64_t *seen = ml_idmap_put(&changed_sides, places->changed_sides.items[i]);
        if (!(*seen)++)
            find_cut(routing, closures, places->changed_sides.items[i], true, true, cuts);
    }
    bool any = closures->spaces.count || closures->sides.count || closures->edits;
    for (size_t i = 0; any && i < places->movers.count; i++) {
        const ml_mover *mover = &places->movers.items[i];
        bool barred =
            closures->sides.count &&
            ml_idmap_find(&closures->sides, ml_record_side(ml_world_find(world, mover->id)));
        bool is_near = ml_block_filters_meet(&mover->blocks, &closures->blocks) &&
                       ml_idmap_find(&closures->spaces, ml_space_key(mover->instance));
        if ((barred || is_near || closures->edits) && !ml_idmap_find(&changed_sides, mover->id))
            find_cut(routing, closures, mover->id, barred, is_near, cuts);
    }
    ml_idmap_free(&changed_sides);
    if (cuts->count) qsort(cuts->items, cuts->count, sizeof *cuts->items, by_urgency);
}
