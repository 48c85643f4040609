/* Tells each space what the world's entities block, and what terrain the rules have set.
 *
 * A standing entity of a blocking kind closes its footprint to all but its own side, unless its
 * `$open` is set. One on a gate's middle tile holds the whole gate; a gate that nobody holds is as
 * the map has it. A tile that two sides block lets nobody through.
 *
 * On a navmesh a footprint is a disc, and only the faces of gates are closed as tiles are. */
#include "engine/routing/routing.h"
#include "world/terrain.h"

/* What a pass has done to a space. */
enum { CHANGED = 1, NEW_TERRAIN = 2, NEW_GENERATION = 4, VISITED = 8 };

typedef struct {
    ml_routing *routing;
    const ml_world *world;
    ML_VEC(ml_site) dirty; /* to look at again */
    ml_idmap listed;       /* their keys */
    ml_idmap changes;      /* by ml_space_key */
    ml_closures closures;
} sync_pass;

typedef struct {
    const ml_world *world;
    ml_layout layout;
    ml_tile tile;
    bool held;
    uint64_t state;
    ml_position at; /* on a navmesh, in place of the tile */
} tile_probe;

static void hold(tile_probe *probe, ml_record record) {
    probe->held = true;
    if (ml_role_get(record, ML_ROLE_OPEN) == ML_TRUE) return;
    uint64_t state = 1 + ml_record_side(record);
    probe->state = probe->state == ML_PASSABLE || probe->state == state ? state : ML_NOBODY_PASSES;
}

static void add_holder(void *context, ml_record record, bool moving) {
    tile_probe *probe = context;
    ml_tile centre;
    if (moving || !ml_record_standing(probe->world, record, &centre) ||
        ml_layout_distance(probe->layout, centre, probe->tile) > record.kind->radius)
        return;
    hold(probe, record);
}

static bool stands_at(const ml_world *world, ml_record record, ml_position *at) {
    return ml_record_get(record, ML_FIELD_PLAN) == ML_NIL &&
           ml_record_position(world, record, 0, at);
}

static void add_disc_holder(void *context, ml_record record, bool moving) {
    tile_probe *probe = context;
    ml_position centre;
    if (!moving && stands_at(probe->world, record, &centre) &&
        ml_straight_distance(centre, probe->at) <= ml_disc_radius(record.kind->radius))
        hold(probe, record);
}

static ml_position position_of(const ml_map *map, const ml_map_object *object) {
    ml_mesh_point at = ml_map_object_position(map, object);
    return (ml_position){at.x, at.y};
}

static uint64_t face_state(const ml_world *world, const ml_map *map, ml_site site) {
    const ml_map_object *passage = ml_passage_at(map, site.tile);
    if (!passage) return ML_PASSABLE;
    tile_probe probe = {world, .at = position_of(map, passage)};
    for (const ml_kind *kind = world->kinds; kind < world->kinds + world->kind_count; kind++)
        if (kind->blocks)
            ml_world_visit_near(world, kind, site.instance, probe.at, ml_disc_radius(kind->radius),
                                add_disc_holder, &probe);
    return probe.held ? probe.state : passage->closed ? ML_NOBODY_PASSES : ML_PASSABLE;
}

static tile_probe probe_site(const ml_world *world, const ml_map *map, ml_site site) {
    tile_probe probe = {world, map->grid->layout, site.tile, .state = ML_PASSABLE};
    for (const ml_kind *kind = world->kinds; kind < world->kinds + world->kind_count; kind++)
        if (kind->blocks)
            ml_world_visit_near(world, kind, site.instance, (ml_position){site.tile.x, site.tile.y},
                                kind->radius, add_holder, &probe);
    return probe;
}

static uint64_t site_state(const ml_world *world, const ml_map *map, ml_site site) {
    if (map->mesh) return face_state(world, map, site);
    tile_probe probe = probe_site(world, map, site);
    const ml_map_object *passage = probe.held ? NULL : ml_passage_at(map, site.tile);
    if (!passage) return probe.state;
    probe = probe_site(world, map, (ml_site){site.instance, passage->at});
    return probe.held ? probe.state : passage->closed ? ML_NOBODY_PASSES : ML_PASSABLE;
}

static void mark(sync_pass *pass, ml_site site) {
    uint64_t *listed = ml_idmap_put(&pass->listed, ml_site_key(site.instance, site.tile));
    if (!(*listed)++) ML_PUSH(pass->dirty, site);
}

static void mark_passage(sync_pass *pass, ml_id instance, const ml_map_object *passage) {
    for (const ml_span *span = passage->spans; span < passage->spans + passage->span_count; span++)
        for (int32_t i = 0; i < span->length; i++)
            mark(pass, (ml_site){instance, {span->x + i, span->y}});
}

static uint64_t pack_footprint(ml_tile centre, int32_t radius) {
    return (uint64_t)(uint16_t)centre.x | (uint64_t)(uint16_t)centre.y << 16 |
           (uint64_t)radius << 32;
}

static void mark_tiles(sync_pass *pass, ml_id instance, const ml_map *map, uint64_t footprint) {
    ml_tile centre = {(uint16_t)footprint, (uint16_t)(footprint >> 16)};
    for (int32_t ring = 0; ring <= (int32_t)(footprint >> 32); ring++)
        for (int32_t i = 0; i < ml_layout_ring_size(map->grid->layout, ring); i++) {
            ml_tile tile = ml_layout_ring_tile(map->grid->layout, centre, ring, i);
            if (!ml_grid_contains(map->grid, tile)) continue;
            mark(pass, (ml_site){instance, tile});
            const ml_map_object *passage = ml_passage_at(map, tile);
            if (passage) mark_passage(pass, instance, passage);
        }
}

/* On a navmesh, a footprint is an ml_disc's `place`. */
static void mark_footprint(sync_pass *pass, ml_id instance, const ml_map *map, uint64_t footprint) {
    if (map->grid) mark_tiles(pass, instance, map, footprint);
    for (int32_t i = 0; map->mesh && i < map->object_count; i++) {
        const ml_map_object *object = &map->objects[i];
        if (ml_map_is_passage(object) &&
            ml_straight_distance(ml_disc_centre(footprint), position_of(map, object)) <=
                ML_DISC_MOST_REACH)
            mark_passage(pass, instance, object);
    }
}

static void note_change(sync_pass *pass, ml_id instance, uint64_t what) {
    *ml_idmap_put(&pass->changes, ml_space_key(instance)) |= what;
}

static void count_owner(sync_pass *pass, ml_space *space, uint64_t state, int change) {
    if (!space->instance || state <= ML_NOBODY_PASSES) return;
    uint64_t before = ml_idmap_get(&space->owners, state - 1), now = before + (uint64_t)change;
    ml_idmap_set(&space->owners, state - 1, now);
    if (!before || !now) ml_routing_tell_passes(pass->routing, space->routers, state - 1, now > 0);
}

static void set_disc(sync_pass *pass, ml_id instance, ml_id id, ml_disc disc) {
    const ml_space *known = ml_routing_space(pass->routing, instance);
    ml_disc before = known ? ml_obstacles_disc(&known->obstacles, id) : disc;
    if (before.place == disc.place && before.shape == disc.shape) return;
    ml_space *space = ml_routing_own_space(pass->routing, instance);
    ml_obstacles_set_disc(&space->obstacles, id, disc);
    ml_routers_set_disc(space->routers, space->source, id, disc);
    count_owner(pass, space, ml_disc_state(disc), 1);
    count_owner(pass, space, ml_disc_state(before), -1);
    note_change(pass, instance, space->source->setup->of_first_release ? VISITED : CHANGED);
    if (!disc.shape) return;
    ml_mesh_blocker blocker = ml_disc_blocker(disc);
    ml_tile centre = ml_position_tile(ml_disc_centre(disc.place));
    int32_t reach = (int32_t)blocker.radius + 2;
    ml_idmap_put(&pass->closures.spaces, ml_space_key(instance));
    ml_block_filter_add(&pass->closures.blocks, (ml_tile){centre.x - reach, centre.y - reach},
                        (ml_tile){centre.x + reach, centre.y + reach});
}

static void sync_footprint(sync_pass *pass, ml_id id, ml_record record) {
    ml_routing *routing = pass->routing;
    const uint64_t *before = ml_idmap_find(&routing->footprints, id);
    ml_position at;
    bool blocks = record.kind && record.kind->blocks && stands_at(pass->world, record, &at);
    ml_id instance = blocks ? ml_record_instance(record) : 0;
    if (before) {
        ml_id left = ml_idmap_get(&routing->inside, id);
        const ml_space *space = ml_routing_space(routing, left);
        if (space) mark_footprint(pass, left, space->source->map, *before);
        if (!blocks || left != instance) set_disc(pass, left, id, (ml_disc){0});
        ml_idmap_remove(&routing->footprints, id);
        ml_idmap_remove(&routing->inside, id);
    }
    const ml_space *space = blocks ? ml_routing_space(routing, instance) : NULL;
    if (!space) return;
    const ml_map *map = space->source->map;
    uint64_t footprint =
        map->grid ? pack_footprint(ml_position_tile(at), record.kind->radius) : ml_disc_place(at);
    *ml_idmap_put(&routing->footprints, id) = footprint;
    ml_idmap_set(&routing->inside, id, instance);
    mark_footprint(pass, instance, map, footprint);
    if (map->grid) return;
    uint64_t shape =
        (1 + ml_record_side(record)) << ML_DISC_RADIUS_BITS | (uint64_t)record.kind->radius;
    bool open = ml_role_get(record, ML_ROLE_OPEN) == ML_TRUE;
    set_disc(pass, instance, id, open ? (ml_disc){0} : (ml_disc){footprint, shape});
}

bool ml_lists_team(ml_value teams, ml_id team) {
    for (ml_reader in = ml_codec_contents(ml_value_bytes(teams)); ml_reader_more(&in);)
        if ((ml_id)ml_decode_item(&in).number == team) return true;
    return false;
}

static bool has_blockers(const ml_space *space) {
    return space->obstacles.blocked.count ||
           (space->obstacles.disc_shapes.count && !space->source->setup->of_first_release);
}

/* Allows or forbids each team that is in `teams` and not in `except`. */
static void set_allowed(sync_pass *pass, ml_id owner, ml_value teams, ml_value except,
                        bool allowed) {
    ml_routing *routing = pass->routing;
    for (ml_reader in = ml_codec_contents(ml_value_bytes(teams)); ml_reader_more(&in);) {
        ml_id mover = (ml_id)ml_decode_item(&in).number;
        if (!mover || ml_lists_team(except, mover)) continue;
        ML_EACH_SPACE(routing, space) {
            if (space->instance && !ml_idmap_find(&space->owners, owner)) continue;
            ml_routers_allow(space->routers, mover, owner, allowed);
            if (space->source->map->grid || has_blockers(space))
                note_change(pass, space->instance, CHANGED);
        }
        routing->hash ^= ml_allowed_key(mover, owner);
        ml_idmap_set(&routing->allowed, ml_allowed_key(mover, owner), allowed);
        if (!allowed) ml_idmap_put(&pass->closures.sides, mover);
    }
}

static void sync_passes(sync_pass *pass, ml_id id, ml_record record) {
    bool is_team = record.kind && ml_to_ref(ml_record_get(record, ML_FIELD_TEAM)) == id;
    const uint64_t *known = ml_idmap_find(&pass->routing->passes, id);
    ml_value before = known ? *known : ML_NIL,
             now = is_team ? ml_role_get(record, ML_ROLE_PASSES) : ML_NIL;
    if (ml_value_equal(before, now)) return;
    set_allowed(pass, id, before, now, false);
    set_allowed(pass, id, now, before, true);
    ml_value_free(before);
    if (now == ML_NIL)
        ml_idmap_remove(&pass->routing->passes, id);
    else
        *ml_idmap_put(&pass->routing->passes, id) = ml_value_copy(now);
}

static void sync_entity(sync_pass *pass, ml_id id) {
    ml_record record = ml_world_find(pass->world, id);
    sync_footprint(pass, id, record);
    sync_passes(pass, id, record);
    if (!record.kind && pass->routing->spaces.count > 1) ml_routing_drop_space(pass->routing, id);
}

static void note_closure(sync_pass *pass, ml_site site) {
    ml_idmap_put(&pass->closures.cells, ml_site_key(site.instance, ml_closure_cell(site.tile)));
    ml_idmap_put(&pass->closures.sites, ml_site_key(site.instance, site.tile));
    ml_idmap_put(&pass->closures.spaces, ml_space_key(site.instance));
    if (ml_routing_space(pass->routing, site.instance)->source->map->grid)
        ml_block_filter_add(&pass->closures.blocks, site.tile, site.tile);
    else /* a face may be of any size */
        memset(&pass->closures.blocks, 0xff, sizeof pass->closures.blocks);
}

static void sync_blocker(sync_pass *pass, ml_site site) {
    const ml_space *known = ml_routing_space(pass->routing, site.instance);
    uint64_t key = ml_tile_key(site.tile), before = ml_idmap_get(&known->obstacles.blocked, key),
             state = site_state(pass->world, known->source->map, site);
    if (state == before) return;
    ml_space *space = ml_routing_own_space(pass->routing, site.instance);
    ml_obstacles_block(&space->obstacles, key, state);
    ml_routers_block(space->routers, site.tile, state);
    count_owner(pass, space, state, 1);
    count_owner(pass, space, before, -1);
    note_change(pass, site.instance, CHANGED);
    if (state != ML_PASSABLE) note_closure(pass, site);
}

static void sync_terrain(sync_pass *pass, ml_site site) {
    ml_space *space = ml_routing_own_space(pass->routing, site.instance);
    if (!space) return;
    ml_record record = ml_world_terrain(pass->world, site);
    uint64_t key = ml_tile_key(site.tile),
             name = record.kind ? ml_name_key(ml_role_get(record, ML_TERRAIN_NAME)) : 0,
             built = record.kind ? ml_name_key(ml_role_get(record, ML_TERRAIN_GENERATION)) : 0;
    note_change(pass, site.instance, VISITED);
    if (built != ml_idmap_get(&space->obstacles.generation, key)) {
        ml_idmap_set(&space->obstacles.generation, key, built);
        note_change(pass, site.instance, CHANGED | NEW_GENERATION);
    }
    uint8_t before = ml_space_terrain(space, site.tile);
    ml_idmap_set(&space->obstacles.terrain, key, name);
    uint8_t now = ml_space_terrain(space, site.tile);
    if (now == before) return;
    ml_routers_set_terrain(space->routers, site.tile, now);
    note_change(pass, site.instance, CHANGED | NEW_TERRAIN);
    if (!space->source->blocks_some[now]) return;
    pass->closures.by_terrain = true;
    note_closure(pass, site);
}

/* The engine that made a generation has its routers already, so only a follower builds them here.
 */
static void finish_space(sync_pass *pass, ml_space *space, uint64_t changes) {
    ml_routing *routing = pass->routing;
    if (!space || !routing->main->routers) return;
    if (!space->routers || changes & NEW_GENERATION) {
        ml_routers_free(space->routers);
        /* This cannot fail: the same map and settings have given routers before. */
        space->routers = ml_routers_new(space->source, &space->obstacles, NULL);
        ml_routing_tell_all_passes(routing, space, space->routers);
    }
    if (space->instance) ml_routers_commit(space->routers);
    if (changes & (NEW_TERRAIN | NEW_GENERATION)) ml_routing_review(routing, space);
    if (changes & CHANGED) ml_idmap_put(&routing->changed, ml_space_key(space->instance));
}

static void finish(sync_pass *pass, ml_cuts *cuts) {
    for (size_t i = 0; i < pass->dirty.count; i++) sync_blocker(pass, pass->dirty.items[i]);
    for (const ml_idmap_slot *slot = pass->changes.slots;
         slot && slot < pass->changes.slots + pass->changes.capacity; slot++)
        if (slot->key)
            finish_space(pass, ml_idmap_pointer(&pass->routing->spaces, slot->key), slot->value);
    if (cuts) ml_find_cuts(pass->routing, &pass->closures, cuts);
    void *arrays[] = {pass->dirty.items,          pass->listed.slots,
                      pass->changes.slots,        pass->closures.sites.slots,
                      pass->closures.cells.slots, pass->closures.sides.slots,
                      pass->closures.spaces.slots};
    for (size_t i = 0; i < ML_COUNT(arrays); i++) free(arrays[i]);
}

void ml_routing_sync_all(ml_routing *routing) {
    const ml_world *world = routing->world;
    sync_pass pass = {.routing = routing, .world = world};
    for (ml_kind *kind = world->kinds; kind < world->kinds + world->kind_count; kind++) {
        if (!kind->blocks && kind->roles[ML_ROLE_PASSES] == ML_NO_FIELD && kind != world->terrain)
            continue;
        for (ml_record record = {kind, 0}; record.row < kind->rows.count; record.row++) {
            if (!ml_record_id(record)) continue;
            ml_site site = {.instance = ml_record_instance(record)};
            if (kind != world->terrain)
                sync_entity(&pass, ml_record_id(record));
            else if (ml_record_standing(world, record, &site.tile))
                sync_terrain(&pass, site);
        }
    }
    finish(&pass, NULL);
}

static void mark_passages(sync_pass *pass, ml_id instance, const ml_map *map) {
    for (int32_t i = 0; i < map->object_count; i++)
        if (ml_map_is_passage(&map->objects[i])) mark_passage(pass, instance, &map->objects[i]);
}

/* An entity may now hold a gate that is new, and so its instance may need a space of its own. */
static void mark_edited_passages(sync_pass *pass, const ml_map_edit *edits) {
    const ml_kind *instances = pass->world->instances;
    for (size_t row = 0; row <= (instances ? instances->rows.count : 0); row++) {
        ml_id instance = row ? instances->rows.items[row - 1] : 0;
        const ml_space *space = row && !instance ? NULL : ml_routing_space(pass->routing, instance);
        const ml_map_edit *edit = space ? &edits[space->source->number] : NULL;
        if (!edit || !edit->objects_edited) continue;
        mark_passages(pass, instance, edit->before->map);
        mark_passages(pass, instance, space->source->map);
    }
}

void ml_routing_sync(ml_routing *routing, const ml_map_edit *edits, ml_cuts *cuts) {
    const ml_places *places = routing->world->places;
    sync_pass pass = {.routing = routing, .world = routing->world, .closures.edits = edits};
    for (size_t i = 0; i < places->dirty.count; i++) sync_entity(&pass, places->dirty.items[i]);
    for (size_t i = 0; i < places->changed_terrain.count; i++)
        sync_terrain(&pass, places->changed_terrain.items[i]);
    if (edits) mark_edited_passages(&pass, edits);
    finish(&pass, cuts);
}
