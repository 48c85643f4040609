/* What an edit of a map means to a world that is on it. */
#include <stdio.h>

#include "base/builder.h"
#include "engine/routing/rebuild.h"
#include "map/index.h"

static void describe_shape(const ml_map *map, char *out, size_t size) {
    static const char *const shapes[] = {"hexes", "4-way squares", "8-way squares"};
    static const char *const staggers[] = {"", " with odd rows shifted", " with even rows shifted",
                                           " with odd columns shifted",
                                           " with even columns shifted"};
    const ml_grid *grid = map->grid;
    if (grid)
        snprintf(out, size, "%dx%d %s%s", grid->width, grid->height, shapes[grid->layout.shape],
                 staggers[grid->layout.stagger]);
    else
        snprintf(out, size, "a navmesh of %d faces", map->mesh->face_count);
}

static bool same_ground(const ml_mesh *a, const ml_mesh *b) {
    if (a->triangle_count != b->triangle_count || a->link_count != b->link_count) return false;
    for (int32_t i = 0; i < 3 * a->triangle_count; i++) {
        ml_mesh_point from = a->vertices[a->edges[i].vertex].at,
                      to = b->vertices[b->edges[i].vertex].at;
        if (from.x != to.x || from.y != to.y || a->edges[i].twin != b->edges[i].twin ||
            a->faces[i / 3] != b->faces[i / 3])
            return false;
    }
    for (int32_t i = 0; i < a->link_count; i++) {
        const ml_mesh_link *from = &a->links[i], *to = &b->links[i];
        for (int end = 0; end < 2; end++)
            if (from->ends[end].x != to->ends[end].x || from->ends[end].y != to->ends[end].y ||
                from->two_way != to->two_way)
                return false;
    }
    return true;
}

static bool check_fit(const ml_route_map *before, const ml_route_map *now, ml_error *misfit) {
    char old[96], new[96];
    describe_shape(before->map, old, sizeof old);
    describe_shape(now->map, new, sizeof new);
    const char *name = now->named->name, *space = *name ? " " : "",
               *remedy = *name ? "Close its instances first, or give the new map another name"
                               : "Start a new world for that, in another data folder";
    ml_tile from = before->map->origin, to = now->map->origin;
    if (strcmp(old, new) != 0)
        return ml_fail(misfit,
                       "the map%s%s was %s, and is now %s. Its shape and size cannot change. %s",
                       space, name, old, new, remedy);
    if (!ml_tile_equal(from, to))
        return ml_fail(misfit,
                       "the map%s%s began at (%d, %d) in Tiled, and now begins at (%d, %d), which "
                       "would move every tile. %s",
                       space, name, from.x, from.y, to.x, to.y, remedy);
    if (now->map->mesh && !same_ground(before->map->mesh, now->map->mesh))
        return ml_fail(
            misfit, "the navmesh%s%s has another shape: only its areas and objects can change. %s",
            space, name, remedy);
    return true;
}

static void mark_closing(ml_map_edit *edit, ml_tile tile) {
    if (!edit->closing) edit->closing = ml_alloc((size_t)edit->across * (size_t)edit->down, 1);
    for (int32_t y = tile.y - 1; y <= tile.y + 1; y++)
        for (int32_t x = tile.x - 1; x <= tile.x + 1; x++) {
            int32_t column = ML_MAX(x, 0) >> ML_EDIT_BLOCK_SHIFT,
                    row = ML_MAX(y, 0) >> ML_EDIT_BLOCK_SHIFT;
            if (column < edit->across && row < edit->down)
                edit->closing[row * edit->across + column] = true;
        }
}

static bool same_terrain(const ml_terrain *a, const ml_terrain *b) {
    return a->cost == b->cost && !strcmp(a->name, b->name);
}

/* Rules may have set any tile to a terrain, so one that now blocks may close them all. */
static void compare_terrains(ml_map_edit *edit, const ml_route_map *now) {
    const ml_idmap *names = &edit->before->named->terrains;
    for (size_t i = 0; i < names->capacity; i++) {
        if (!names->slots[i].key) continue;
        uint64_t old = names->slots[i].value,
                 new = ml_idmap_get(&now->named->terrains, names->slots[i].key);
        edit->loses_terrains |= !new;
        if (!new ||
            same_terrain(&ml_map_terrains(edit->before->map)[old], &ml_map_terrains(now->map)[new]))
            continue;
        edit->edited = true;
        if (!now->blocks_some[new]) continue;
        mark_closing(edit, (ml_tile){0, 0});
        memset(edit->closing, true, (size_t)edit->across * (size_t)edit->down);
    }
}

static void compare_tiles(ml_map_edit *edit, const ml_route_map *now) {
    const ml_map *old = edit->before->map, *new = now->map;
    ML_SCOPED bool *same = ml_alloc((size_t)ML_MAX_TERRAINS * ML_MAX_TERRAINS, 1);
    for (int a = 0; a < ml_map_terrain_count(old); a++)
        for (int b = 0; b < ml_map_terrain_count(new); b++)
            same[a * ML_MAX_TERRAINS + b] =
                same_terrain(&ml_map_terrains(old)[a], &ml_map_terrains(new)[b]);
    const uint8_t *from = ml_map_tiles(old), *to = ml_map_tiles(new);
    size_t width = (size_t)ml_map_width(new);
    for (size_t i = 0, count = ml_map_tile_count(new); i < count; i++) {
        if (same[from[i] * ML_MAX_TERRAINS + to[i]]) continue;
        edit->edited = true;
        if (now->blocks_some[to[i]])
            mark_closing(edit, (ml_tile){(int32_t)(i % width), (int32_t)(i / width)});
    }
}

static void note_gate_tile(void *edit, uint64_t key, uint64_t state) {
    if (state != ML_PASSABLE) mark_closing(edit, ml_key_tile(key));
}

/* Timers name regions and passages by their numbers, from 1. A new number of 0 is for none. */
static void renumber(ml_map_edit *edit, const ml_map *new) {
    const ml_map *old = edit->before->map;
    ml_idmap namesakes = {0}, numbers = {0};
    for (int32_t i = 0; i < new->object_count; i++)
        ml_idmap_set(&numbers, ml_next_object_key(&namesakes, &new->objects[i]), (uint64_t)i + 1);
    ml_idmap_free(&namesakes);
    ml_builder list = ml_build_list(&edit->renumbered);
    for (int32_t i = 0; i < old->object_count; i++) {
        const ml_map_object *object = &old->objects[i];
        uint64_t number = ml_idmap_get(&numbers, ml_next_object_key(&namesakes, object));
        if (number == (uint64_t)i + 1 ||
            (object->role != ML_ROLE_REGION && !ml_map_is_passage(object)))
            continue;
        ml_encode_number(ml_builder_item(&list), i + 1);
        ml_encode_number(ml_builder_item(&list), (double)number);
    }
    ml_builder_end(&list);
    ml_idmap_free(&namesakes);
    ml_idmap_free(&numbers);
}

void ml_map_edit_init(ml_map_edit *edit, const ml_route_map *before, const ml_route_map *now) {
    *edit = (ml_map_edit){.before = before,
                          .across = (ml_map_width(now->map) >> ML_EDIT_BLOCK_SHIFT) + 1,
                          .down = (ml_map_height(now->map) >> ML_EDIT_BLOCK_SHIFT) + 1};
    if (!before || !check_fit(before, now, &edit->misfit)) return;
    compare_terrains(edit, now);
    compare_tiles(edit, now);
    edit->objects_edited = ml_map_objects_hash(before->map) != ml_map_objects_hash(now->map);
    if (!edit->objects_edited) return;
    edit->edited = true;
    renumber(edit, now->map);
    ml_idmap_diff(&before->blank.obstacles.blocked, &now->blank.obstacles.blocked, note_gate_tile,
                  edit);
}

void ml_map_edit_free(ml_map_edit *edit) {
    free(edit->closing);
    ml_buffer_free(&edit->renumbered);
}

static bool blocks(const ml_route_map *source, const ml_space *space, ml_record record,
                   ml_tile tile) {
    uint64_t set = ml_idmap_get(&space->obstacles.terrain, ml_tile_key(tile));
    return ml_terrain_blocks(source, ml_named_map_terrain(source->named, tile, set),
                             ml_role_get(record, ML_ROLE_ORDER));
}

static bool has_closed(const ml_map_edit *edit, const ml_space *space, ml_record record,
                       ml_tile tile) {
    return ml_edit_meets(edit, tile, tile) && blocks(space->source, space, record, tile) &&
           !blocks(edit->before, space, record, tile);
}

static bool is_stranded(const ml_routing *routing, const ml_map_edit *edits, ml_record record) {
    ml_position at;
    if (!ml_record_position(routing->world, record, routing->world->time, &at)) return false;
    const ml_space *space = ml_routing_space(routing, ml_record_instance(record));
    const ml_map_edit *edit = &edits[space->source->number];
    const ml_map *map = space->source->map;
    if (!edit->closing) return false;
    if (map->mesh) {
        int32_t face = ml_mesh_face_at(map->mesh, (ml_mesh_point){at.x, at.y}, ML_MESH_SNAP);
        return face != ML_MESH_NONE && has_closed(edit, space, record, (ml_tile){face, 0});
    }
    ml_tile centre = ml_position_tile(at);
    int32_t radius = ml_record_get(record, ML_FIELD_PLAN) == ML_NIL ? record.kind->radius : 0;
    for (int32_t ring = 0; ring <= radius; ring++)
        for (int32_t i = 0; i < ml_layout_ring_size(map->grid->layout, ring); i++)
            if (has_closed(edit, space, record,
                           ml_layout_ring_tile(map->grid->layout, centre, ring, i)))
                return true;
    return false;
}

/* Most of a large world stands on the main map, far from any edit, which its columns show. */
static void find_stranded(const ml_routing *routing, const ml_map_edit *edits, ml_kind *kind,
                          ml_ordered *found) {
    const ml_map_edit main = edits[0];
    int instance = kind->roles[ML_ROLE_INSTANCE];
    const ml_value *xs = kind->fields[ML_FIELD_X].values, *ys = kind->fields[ML_FIELD_Y].values,
                   *plans = kind->fields[ML_FIELD_PLAN].values,
                   *instances = instance == ML_NO_FIELD ? NULL : kind->fields[instance].values;
    bool tiled = routing->world->geometry.tiled;
    int32_t reach = 2 * kind->radius; /* a step across diamonds may be two rows */
    for (uint32_t row = 0; xs && ys && row < kind->rows.count; row++) {
        if (!ml_is_number(xs[row]) || !ml_is_number(ys[row])) continue;
        if (tiled && (!plans || plans[row] == ML_NIL) && (!instances || instances[row] == ML_NIL)) {
            ml_tile at = {(int32_t)ml_to_number(xs[row]), (int32_t)ml_to_number(ys[row])};
            if (!ml_edit_meets(&main, (ml_tile){at.x - reach, at.y - reach},
                               (ml_tile){at.x + reach, at.y + reach}))
                continue;
        }
        if (is_stranded(routing, edits, (ml_record){kind, row}))
            ml_ordered_add(found, 0, kind->rows.items[row]);
    }
}

void ml_list_stranded(const ml_routing *routing, const ml_map_edit *edits, ml_buffer *out) {
    const ml_world *world = routing->world;
    bool closing = false;
    for (size_t i = 0; i < routing->setup->maps.all.count; i++) closing |= edits[i].closing != NULL;
    ml_ordered found = {0}; /* rows are in an order that depends on the world's history */
    for (ml_kind *kind = world->kinds; closing && kind < world->kinds + world->kind_count; kind++)
        if (kind->name && !kind->internal && kind->radius >= 0)
            find_stranded(routing, edits, kind, &found);
    ml_encode_list(out, found.count);
    ml_cursor cursor = ml_ordered_seek(&found, 0, 0);
    for (const ml_entry *entry; (entry = ml_cursor_next(&cursor));) ml_encode_ref(out, entry->id);
    ml_ordered_free(&found);
}
