#include "view/map_description.h"
#include "view/scene_state.h"

/* A changed tile takes about as many bytes in a message as this many do in terrain.bin. */
enum { TILES_PER_CHANGE = 16, FEWEST_CHANGES = 1024, MOST_CHANGES = 65536 };
enum { MAX_EDIT_BYTES = 256 << 10 };
/* Each instance logs an edit for itself. Past this many tiles in all, its clients fetch the map. */
enum { MOST_EDITED_IN_INSTANCES = 1 << 18 };

typedef ML_VEC(uint32_t) tile_list;

static const ml_named_map *map_of(const ml_scene *scene, const ml_scene_space *space) {
    return &scene->terrain.maps.all.items[space->map];
}

static ml_scene_space *space_of(ml_scene *scene, ml_id instance) {
    return instance ? ml_idmap_pointer(&scene->instances.open, instance) : &scene->main;
}

static uint8_t terrain_of(const ml_named_map *named, uint32_t tile, uint64_t name) {
    uint32_t width = (uint32_t)ml_map_width(named->map);
    return ml_named_map_terrain(named, (ml_tile){(int32_t)(tile % width), (int32_t)(tile / width)},
                                name);
}

static const uint8_t *main_tiles(const ml_scene *scene) {
    const uint8_t *edited = scene->terrain.tiles;
    return edited ? edited : ml_map_tiles(scene->terrain.maps.all.items[0].map);
}

static void set_main_tile(ml_scene *scene, uint32_t tile, uint8_t terrain) {
    const ml_map *map = map_of(scene, &scene->main)->map;
    if (!scene->terrain.tiles)
        scene->terrain.tiles = ml_copy(ml_map_tiles(map), ml_map_tile_count(map));
    scene->terrain.tiles[tile] = terrain;
}

uint8_t ml_terrain_at(const ml_scene *scene, const ml_scene_space *space, uint32_t tile) {
    if (!space->instance) return main_tiles(scene)[tile];
    ml_cursor cursor = ml_ordered_seek(&space->terrain.set, tile, 0);
    const ml_entry *set = ml_cursor_next(&cursor);
    return terrain_of(map_of(scene, space), tile, set && set->key == tile ? set->id : 0);
}

/* The log */

static size_t most_changes(const ml_map *map) {
    return ML_MIN(ML_MAX(ml_map_tile_count(map) / TILES_PER_CHANGE, FEWEST_CHANGES), MOST_CHANGES);
}

size_t ml_terrain_most_changes(const ml_scene *scene, const ml_scene_space *space) {
    return most_changes(map_of(scene, space)->map);
}

static void log_tile(ml_scene *scene, ml_scene_space *space, uint32_t tile) {
    if (!space->terrain.unsorted++) ML_PUSH(scene->terrain.changed_spaces, space->instance);
    ML_PUSH(space->terrain.log, tile);
    space->terrain.logged++;
}

static int by_tile(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

/* Leaves every viewer too far behind. */
static void drop_log(ml_space_terrain *terrain) {
    free(terrain->log.items);
    *terrain = (ml_space_terrain){terrain->set, .logged = terrain->logged + MOST_CHANGES + 1};
}

/* Sorts the new tiles, so that they form runs, and forgets those that no viewer will be sent. */
static void close_log(ml_space_terrain *terrain, size_t most) {
    if (terrain->unsorted > most) {
        drop_log(terrain);
        return;
    }
    if (!terrain->unsorted) return;
    uint32_t *end = terrain->log.items + terrain->log.count;
    qsort(end - terrain->unsorted, terrain->unsorted, sizeof *end, by_tile);
    terrain->unsorted = 0;
    if (terrain->log.count < 2 * most) return;
    memmove(terrain->log.items, end - most, most * sizeof *end);
    terrain->log.count = most;
}

/* Terrain that rules set */

static ml_terrain_record *find_record(const ml_scene_terrain *terrain, ml_id id) {
    uint64_t place = ml_idmap_get(&terrain->by_id, id);
    return place ? &terrain->records.items[place - 1] : NULL;
}

static void set_in_force(ml_scene *scene, ml_terrain_record *record, bool in_force) {
    ml_scene_space *space = space_of(scene, record->instance);
    if (in_force == record->in_force || !record->name || !space || space->map < 0) return;
    const ml_named_map *named = map_of(scene, space);
    if (!ml_map_contains(named->map, record->tile)) return;
    uint32_t tile =
        (uint32_t)record->tile.y * (uint32_t)ml_map_width(named->map) + (uint32_t)record->tile.x;
    (in_force ? ml_ordered_add : ml_ordered_remove)(&space->terrain.set, tile, record->name);
    record->in_force = in_force;
    uint8_t own = terrain_of(named, tile, 0), set = terrain_of(named, tile, record->name);
    if (own == set) return;
    if (!space->instance) set_main_tile(scene, tile, in_force ? set : own);
    log_tile(scene, space, tile);
}

static void write_field(ml_scene *scene, ml_terrain_record *record, const ml_change *change) {
    const int16_t *roles = scene->world->terrain->roles;
    int field = (int)change->number;
    if (field == roles[ML_TERRAIN_GENERATION]) return;
    set_in_force(scene, record, false);
    ml_value value = ml_value_decode(change->bytes);
    int32_t line = (int32_t)fmax(-1, fmin(ml_codec_number(change->bytes, -1), INT32_MAX));
    if (field == ML_FIELD_X) record->tile.x = line;
    if (field == ML_FIELD_Y) record->tile.y = line;
    if (field == roles[ML_ROLE_INSTANCE]) record->instance = ml_to_ref(value);
    if (field == roles[ML_TERRAIN_NAME]) record->name = ml_name_key(value);
    ml_value_free(value);
    size_t count = scene->terrain.written.count;
    if (!count || scene->terrain.written.items[count - 1] != record->id)
        ML_PUSH(scene->terrain.written, record->id);
}

static void remove_record(ml_scene *scene, ml_terrain_record *record) {
    ml_scene_terrain *terrain = &scene->terrain;
    ml_id id = record->id;
    set_in_force(scene, record, false);
    *record = terrain->records.items[--terrain->records.count];
    ml_idmap_set(&terrain->by_id, record->id, (uint64_t)(record - terrain->records.items) + 1);
    ml_idmap_remove(&terrain->by_id, id);
}

void ml_terrain_apply(ml_scene *scene, const ml_change *change) {
    ml_scene_terrain *terrain = &scene->terrain;
    if (change->type != ML_CHANGE_SPAWN) {
        ml_terrain_record *record = find_record(terrain, change->id);
        if (record && change->type == ML_CHANGE_SET) write_field(scene, record, change);
        if (record && change->type == ML_CHANGE_REMOVE) remove_record(scene, record);
    } else if (&scene->world->kinds[change->number] == scene->world->terrain) {
        ML_PUSH(terrain->records, (ml_terrain_record){.id = change->id, .tile = {-1, -1}});
        ml_idmap_set(&terrain->by_id, change->id, terrain->records.count);
    }
}

void ml_terrain_close(ml_scene *scene, uint64_t sequence) {
    ml_scene_terrain *terrain = &scene->terrain;
    for (size_t i = 0; i < terrain->written.count; i++) {
        ml_terrain_record *record = find_record(terrain, terrain->written.items[i]);
        if (record) set_in_force(scene, record, true);
    }
    for (size_t i = 0; i < terrain->changed_spaces.count; i++) {
        ml_scene_space *space = space_of(scene, terrain->changed_spaces.items[i]);
        if (!space || space->map < 0) continue;
        close_log(&space->terrain, ml_terrain_most_changes(scene, space));
        if (!space->instance) terrain->revision = sequence;
        terrain->version = scene->version;
    }
    terrain->written.count = terrain->changed_spaces.count = 0;
}

/* Edited maps */

/* How one of the new maps differs from the old one of its name. */
typedef struct {
    const ml_named_map *before; /* NULL if there was none with its layout */
    tile_list tiles;            /* it stops once there are too many to send */
} map_edit;

static void compare_tiles(const ml_map *before, const ml_map *after, tile_list *changed) {
    const uint8_t *old = ml_map_tiles(before), *fresh = ml_map_tiles(after);
    size_t count = ml_map_tile_count(after), most = most_changes(after);
    for (uint32_t tile = 0; tile < count && changed->count <= most; tile++)
        if (old[tile] != fresh[tile]) ML_PUSH(*changed, tile);
}

static ml_map_revisions compare_maps(ml_scene_terrain *old, const ml_named_map *after,
                                     uint64_t sequence, map_edit *edit) {
    int number = ml_maps_find(&old->maps, after->name);
    if (number < 0 || !ml_maps_share_layout(old->maps.all.items[number].map, after->map))
        return (ml_map_revisions){.drawn = sequence, .described = sequence};
    edit->before = &old->maps.all.items[number];
    compare_tiles(edit->before->map, after->map, &edit->tiles);
    ml_map_revisions *kept = &old->revisions[number],
                     next = {sequence, sequence, .earlier = kept->described};
    ml_map_describe_edit(edit->before->map, after->map, &next.edit);
    if (!next.edit.size) {
        ml_buffer_free(&next.edit);
        next = *kept;
        kept->edit = (ml_buffer){0};
        if (edit->tiles.count) next.drawn = sequence;
    } else if (next.edit.size > MAX_EDIT_BYTES) {
        ml_buffer_free(&next.edit);
    }
    return next;
}

static void log_edit(ml_scene *scene, ml_scene_space *space, const map_edit *edit) {
    const ml_named_map *after = map_of(scene, space);
    size_t most = most_changes(after->map);
    if (space->instance)
        most = ML_MIN(most, MOST_EDITED_IN_INSTANCES / scene->instances.open.count);
    if (edit->tiles.count > most) {
        drop_log(&space->terrain);
        return;
    }
    for (size_t i = 0; i < edit->tiles.count; i++) log_tile(scene, space, edit->tiles.items[i]);
    ml_cursor cursor = ml_ordered_seek(&space->terrain.set, 0, 0);
    for (const ml_entry *set; (set = ml_cursor_next(&cursor));) {
        uint32_t tile = (uint32_t)set->key;
        if (terrain_of(edit->before, tile, set->id) != terrain_of(after, tile, set->id))
            log_tile(scene, space, tile);
    }
}

/* Its tiles' indexes no longer hold, so its records come into force anew. */
static void start_again(ml_scene *scene, ml_scene_space *space) {
    ml_ordered_free(&space->terrain.set);
    drop_log(&space->terrain);
    for (size_t i = 0; i < scene->terrain.records.count; i++) {
        ml_terrain_record *record = &scene->terrain.records.items[i];
        if (record->instance != space->instance) continue;
        record->in_force = false;
        ML_PUSH(scene->terrain.written, record->id);
    }
}

static void follow_edit(ml_scene *scene, ml_scene_space *space, const map_edit *edits) {
    bool had_map = space->map >= 0;
    space->map =
        space->instance ? (int)ml_idmap_get(&scene->terrain.maps.numbers, space->name) - 1 : 0;
    if (space->map >= 0 && had_map && edits[space->map].before)
        log_edit(scene, space, &edits[space->map]);
    else if (had_map || !space->instance)
        start_again(scene, space);
}

static void redraw_main(ml_scene *scene) {
    const ml_named_map *named = map_of(scene, &scene->main);
    free(scene->terrain.tiles);
    scene->terrain.tiles = NULL;
    ml_cursor cursor = ml_ordered_seek(&scene->main.terrain.set, 0, 0);
    for (const ml_entry *set; (set = ml_cursor_next(&cursor));)
        set_main_tile(scene, (uint32_t)set->key, terrain_of(named, (uint32_t)set->key, set->id));
}

static void free_maps(ml_scene_terrain *terrain) {
    for (size_t i = 0; i < terrain->maps.all.count; i++)
        ml_buffer_free(&terrain->revisions[i].edit);
    free(terrain->revisions);
    ml_maps_free(&terrain->maps);
}

bool ml_terrain_read_maps(ml_scene *scene, ml_slice bundle, uint64_t sequence, ml_error *error) {
    ml_scene_terrain *terrain = &scene->terrain, old = *terrain;
    ml_slice packed = ml_codec_get(bundle, "maps"), settings = ml_codec_get(bundle, "settings");
    uint64_t key = ml_maps_key(packed, settings);
    if (!packed.size || key == terrain->key) return true;
    ml_maps maps;
    if (!ml_maps_read(&maps, packed, settings, error)) return false;

    map_edit *edits = ml_alloc(maps.all.count, sizeof *edits);
    terrain->maps = maps;
    terrain->key = key;
    terrain->version = scene->version;
    terrain->revisions = ml_alloc(maps.all.count, sizeof *terrain->revisions);
    for (size_t i = 0; i < maps.all.count; i++)
        terrain->revisions[i] = compare_maps(&old, &maps.all.items[i], sequence, &edits[i]);
    if (terrain->revisions[0].drawn == sequence) terrain->revision = sequence;

    follow_edit(scene, &scene->main, edits);
    redraw_main(scene);
    const ml_idmap *open = &scene->instances.open;
    for (size_t i = 0; i < open->capacity; i++)
        if (open->slots[i].key) follow_edit(scene, space_of(scene, open->slots[i].key), edits);
    for (size_t i = 0; i < maps.all.count; i++) free(edits[i].tiles.items);
    free(edits);
    free_maps(&old);
    return true;
}

void ml_terrain_free(ml_scene_terrain *terrain) {
    free_maps(terrain);
    free(terrain->tiles);
    free(terrain->records.items);
    free(terrain->written.items);
    free(terrain->changed_spaces.items);
    ml_idmap_free(&terrain->by_id);
}

/* For the scene's users */

uint64_t ml_scene_revision(const ml_scene *scene) { return scene->terrain.revision; }

bool ml_scene_find_map(const ml_scene *scene, const char *name, ml_scene_map *found) {
    const ml_scene_terrain *terrain = &scene->terrain;
    int number = ml_maps_find(&terrain->maps, name);
    if (number < 0) return false;
    const ml_map *map = terrain->maps.all.items[number].map;
    *found = (ml_scene_map){
        .map = map,
        .tiles = {number ? ml_map_tiles(map) : main_tiles(scene), ml_map_tile_count(map)},
        .tiles_revision = number ? terrain->revisions[number].drawn : terrain->revision,
        .description_revision = terrain->revisions[number].described,
    };
    return true;
}
