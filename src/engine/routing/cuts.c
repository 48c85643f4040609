/* Finds the marches whose remaining route a change of blockers, terrain or sides has cut, and no
 * others. */
#include "engine/routing/finder.h"

typedef struct {
    const ml_routing *routing;
    const ml_closures *closures;
    bool recheck; /* any blocker counts, and not only the new ones */
    ml_id instance;
    const ml_space *space;
    ml_layout layout;
    const ml_map_edit *edit; /* or NULL */
    ml_record record;
    const ml_plan *plan;
    ml_id side;
} cut_test;

static bool terrain_blocks(const cut_test *self, ml_tile tile) {
    const ml_route_map *source = self->space->source;
    uint8_t terrain = ml_space_terrain(self->space, tile);
    if (!source->blocks_some[terrain]) return false;
    int class = ml_class_of_order(source->setup, ml_role_get(self->record, ML_ROLE_ORDER));
    return source->costs[class][terrain] == 0;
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

/* When the first step that is cut begins, among those that end after `now`. */
static ml_time segment_cut(const cut_test *self, uint32_t segment, ml_time now) {
    ml_waypoint a = self->plan->points[segment], b = self->plan->points[segment + 1];
    ml_tile from = ml_position_tile((ml_position){a.x, a.y}),
            to = ml_position_tile((ml_position){b.x, b.y}), at = from;
    if (!self->recheck && !ml_edit_meets(self->edit, from, to)) {
        if (!self->closures->sites.count) return ML_NEVER;
        ml_block_filter blocks = {0};
        ml_block_filter_add(&blocks, from, to);
        if (!ml_block_filters_meet(&blocks, &self->closures->blocks)) return ML_NEVER;
    }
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

static void find_cut(const ml_routing *routing, const ml_closures *closures, ml_id id, bool recheck,
                     ml_cuts *cuts) {
    ml_record record = ml_world_find(routing->world, id);
    const ml_plan *plan = record.kind ? ml_to_plan(ml_record_get(record, ML_FIELD_PLAN)) : NULL;
    if (!plan || !(plan->flags & ML_PLAN_ROUTED)) return;
    const ml_space *space = ml_routing_space(routing, ml_record_instance(record));
    if (!space || !space->source->map->grid) return;
    cut_test self = {.routing = routing,
                     .closures = closures,
                     .recheck = recheck,
                     .instance = ml_record_instance(record),
                     .space = space,
                     .layout = space->source->map->grid->layout,
                     .edit = closures->edits ? &closures->edits[space->source->number] : NULL,
                     .record = record,
                     .plan = plan,
                     .side = ml_record_side(record)};
    ml_time now = routing->world->places->to, time = ML_NEVER;
    for (uint32_t i = ml_plan_segment(plan, now); time == ML_NEVER && i + 1 < plan->count; i++)
        time = segment_cut(&self, i, now);
    if (time != ML_NEVER) ML_PUSH(*cuts, (ml_cut){id, time});
}

static int by_urgency(const void *left, const void *right) {
    const ml_cut *a = left, *b = right;
    if (a->time != b->time) return a->time < b->time ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static bool is_near_closure(const ml_closures *closures, const ml_mover *mover) {
    return closures->edits || (ml_block_filters_meet(&mover->blocks, &closures->blocks) &&
                               ml_idmap_find(&closures->spaces, ml_space_key(mover->instance)));
}

void ml_find_cuts(const ml_routing *routing, const ml_closures *closures, ml_cuts *cuts) {
    const ml_world *world = routing->world;
    const ml_places *places = world->places;
    ml_idmap changed_sides = {0};
    cuts->count = 0;
    for (size_t i = 0; i < places->changed_sides.count; i++) {
        uint64_t *seen = ml_idmap_put(&changed_sides, places->changed_sides.items[i]);
        if (!(*seen)++) find_cut(routing, closures, places->changed_sides.items[i], true, cuts);
    }
    bool any = closures->sites.count || closures->sides.count || closures->edits;
    for (size_t i = 0; any && i < places->movers.count; i++) {
        const ml_mover *mover = &places->movers.items[i];
        bool barred =
            closures->sides.count &&
            ml_idmap_find(&closures->sides, ml_record_side(ml_world_find(world, mover->id)));
        if ((barred || is_near_closure(closures, mover)) &&
            !ml_idmap_find(&changed_sides, mover->id))
            find_cut(routing, closures, mover->id, barred, cuts);
    }
    ml_idmap_free(&changed_sides);
    if (cuts->count) qsort(cuts->items, cuts->count, sizeof *cuts->items, by_urgency);
}
