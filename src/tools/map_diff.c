#include "tools/map_diff.h"

#include "base/builder.h"
#include "map/index.h"
#include "world/maps.h"

/* Of each map, this many are listed. The rest are only counted. */
enum { MOST_GROUPS = 20, MOST_PLACES = 50, MOST_OBJECTS = 100 };

/* Terrain */

/* The tiles that were of one terrain, and are now of another. */
typedef struct {
    uint8_t from, to;
    size_t count, first[MOST_PLACES];
} tile_group;

static void put_terrain(ml_buffer *out, const ml_terrain *terrain) {
    ml_builder map = ml_build_map(out);
    ml_put_text(&map, "name", terrain->name);
    ml_put_number(&map, "cost", terrain->cost);
    ml_builder_end(&map);
}

static void put_place(ml_buffer *out, ml_mesh_point at) {
    ml_builder map = ml_build_map(out);
    ml_put_number(&map, "x", at.x);
    ml_put_number(&map, "y", at.y);
    ml_builder_end(&map);
}

static void put_group(ml_buffer *out, const tile_group *group, const ml_map *old,
                      const ml_map *new) {
    ml_builder map = ml_build_map(out);
    put_terrain(ml_builder_key(&map, "from"), &ml_map_terrains(old)[group->from]);
    put_terrain(ml_builder_key(&map, "to"), &ml_map_terrains(new)[group->to]);
    ml_put_number(&map, "count", (double)group->count);
    ml_builder places = ml_build_list(ml_builder_key(&map, "places"));
    for (size_t i = 0; i < ML_MIN(group->count, MOST_PLACES); i++) {
        size_t width = (size_t)ml_map_width(new), row = group->first[i] / width;
        ml_mesh_point at = {(double)(group->first[i] % width), (double)row};
        if (new->grid || ml_mesh_face_point(new->mesh, (int32_t)group->first[i], &at))
            put_place(ml_builder_item(&places), at);
    }
    ml_builder_end(&places);
    ml_builder_end(&map);
}

static size_t put_tiles(ml_buffer *out, const ml_map *old, const ml_map *new) {
    tile_group groups[MOST_GROUPS];
    size_t group_count = 0, changed = 0;
    for (size_t i = 0; i < ml_map_tile_count(new); i++) {
        uint8_t from = ml_map_tiles(old)[i], to = ml_map_tiles(new)[i];
        const ml_terrain *was = &ml_map_terrains(old)[from], *is = &ml_map_terrains(new)[to];
        if (was->cost == is->cost && !strcmp(was->name, is->name)) continue;
        changed++;
        tile_group *group = groups;
        while (group < groups + group_count && (group->from != from || group->to != to)) group++;
        if (group == groups + MOST_GROUPS) continue;
        if (group == groups + group_count)
            groups[group_count++] = (tile_group){.from = from, .to = to};
        if (group->count < MOST_PLACES) group->first[group->count] = i;
        group->count++;
    }
    ml_builder list = ml_build_list(out);
    for (size_t i = 0; i < group_count; i++)
        put_group(ml_builder_item(&list), &groups[i], old, new);
    ml_builder_end(&list);
    return changed;
}

/* Objects */

/* NULL if they are the same. */
static const char *object_change(const ml_map *old_map, const ml_map_object *old,
                                 const ml_map *new_map, const ml_map_object *new) {
    ml_object_place place = ml_map_object_place(new_map, new);
    uint64_t hash = ml_map_object_hash(new, place);
    if (ml_map_object_hash(old, ml_map_object_place(old_map, old)) == hash) return NULL;
    ml_map_object moved = *new;
    moved.properties = old->properties;
    moved.property_count = old->property_count;
    moved.class_name = old->class_name;
    moved.level = old->level;
    return ml_map_object_hash(&moved, place) == hash ? "move" : "change";
}

static void note_object(ml_builder *list, size_t *count, const char *change, const ml_map *source,
                        const ml_map_object *object) {
    if (!change || ++*count > MOST_OBJECTS) return;
    ml_builder map = ml_build_map(ml_builder_item(list));
    ml_put_text(&map, "change", change);
    ml_put_text(&map, "role", ml_role_name(object->role));
    ml_put_text(&map, "name", object->name);
    put_place(ml_builder_key(&map, "at"), ml_map_object_position(source, object));
    ml_builder_end(&map);
}

static size_t put_objects(ml_buffer *out, const ml_map *old, const ml_map *new) {
    ml_idmap namesakes = {0}, numbers = {0};
    ML_SCOPED bool *kept = ml_alloc((size_t)old->object_count, sizeof *kept);
    for (int32_t i = 0; i < old->object_count; i++)
        ml_idmap_set(&numbers, ml_next_object_key(&namesakes, &old->objects[i]), (uint64_t)i + 1);
    ml_idmap_clear(&namesakes);
    ml_builder list = ml_build_list(out);
    size_t count = 0;
    for (const ml_map_object *object = new->objects; object - new->objects < new->object_count;
         object++) {
        uint64_t number = ml_idmap_get(&numbers, ml_next_object_key(&namesakes, object));
        if (number) kept[number - 1] = true;
        note_object(&list, &count,
                    number ? object_change(old, &old->objects[number - 1], new, object) : "add",
                    new, object);
    }
    for (int32_t i = 0; i < old->object_count; i++)
        if (!kept[i]) note_object(&list, &count, "remove", old, &old->objects[i]);
    ml_builder_end(&list);
    ml_idmap_free(&namesakes);
    ml_idmap_free(&numbers);
    return count;
}

/* Maps */

/* A mesh with other triangles but as many faces passes for the same, and has its faces compared. */
static bool same_size(const ml_map *old, const ml_map *new) {
    return !old->grid == !new->grid &&ml_map_width(old) == ml_map_width(new) &&
           ml_map_height(old) == ml_map_height(new);
}

/* Either may be NULL. */
static void note_map(ml_builder *list, const char *name, const ml_named_map *old,
                     const ml_named_map *new) {
    if (old && new &&ml_map_fingerprint(old->map) == ml_map_fingerprint(new->map)) return;
    bool edited = old && new &&same_size(old->map, new->map);
    ml_builder map = ml_build_map(ml_builder_item(list));
    ml_put_text(&map, "name", name);
    ml_put_text(&map, "change", edited ? "edit" : !old ? "add" : !new ? "remove" : "replace");
    if (edited) {
        size_t tiles = put_tiles(ml_builder_key(&map, "terrain"), old->map, new->map),
               objects = put_objects(ml_builder_key(&map, "objects"), old->map, new->map);
        ml_put_number(&map, new->map->grid ? "tile_count" : "face_count", (double)tiles);
        ml_put_number(&map, "object_count", (double)objects);
    }
    ml_builder_end(&map);
}

static bool read_maps(ml_maps *maps, ml_slice bundle, ml_error *error) {
    return ml_maps_read(maps, ml_codec_get(bundle, "maps"), ml_codec_get(bundle, "settings"),
                        error);
}

bool ml_diff_maps(ml_slice before, ml_slice after, ml_buffer *out, ml_error *error) {
    ml_maps old = {0}, new = {0};
    bool ok = read_maps(&old, before, error) && read_maps(&new, after, error);
    ml_builder list = ml_build_list(out);
    for (size_t i = 0; ok && i < new.all.count; i++) {
        int number = ml_maps_find(&old, new.all.items[i].name);
        note_map(&list, new.all.items[i].name, number < 0 ? NULL : &old.all.items[number],
                 &new.all.items[i]);
    }
    for (size_t i = 0; ok && i < old.all.count; i++)
        if (ml_maps_find(&new, old.all.items[i].name) < 0)
            note_map(&list, old.all.items[i].name, &old.all.items[i], NULL);
    ml_builder_end(&list);
    ml_maps_free(&old);
    ml_maps_free(&new);
    return ok;
}
