/* Objects: their tiles, and what their class, layer and properties make of them. */
#include <math.h>
#include <strings.h>

#include "map/index.h"
#include "map/mesh/geometry.h"

enum { MAX_SPANS = 1 << 22, MAX_OBJECT_BYTES = 128 << 20 }; /* in a whole map */

/* A class or a layer that is called `one` or `many` gives the role. */
typedef struct {
    const char *one, *many;
    ml_role role;
} role_word;

static const role_word role_words[] = {
    {"gate", "gates", ML_ROLE_GATE},
    {"dock", "docks", ML_ROLE_DOCK},
    {"region", "regions", ML_ROLE_REGION},
    {"state", "states", ML_ROLE_REGION},
    {"commandery", "commanderies", ML_ROLE_REGION},
    {"county", "counties", ML_ROLE_REGION},
    {"spawn", "spawns", ML_ROLE_SPAWN},
    {"spawn point", "spawn points", ML_ROLE_SPAWN},
    {"spawn_point", "spawn_points", ML_ROLE_SPAWN},
    {"spawnpoint", "spawnpoints", ML_ROLE_SPAWN},
    {"route", "routes", ML_ROLE_ROUTE},
};

const char *ml_role_name(ml_role role) {
    static const char *const names[] = {"other", "gate", "dock", "region", "spawn", "route"};
    return names[role];
}

const ml_map_object *ml_map_find(const ml_map *map, const char *name) {
    for (int32_t i = 0; i < map->object_count; i++)
        if (!strcmp(map->objects[i].name, name)) return &map->objects[i];
    return NULL;
}

ml_mesh_point ml_map_object_position(const ml_map *map, const ml_map_object *object) {
    return ml_map_object_place(map, object).position;
}

const ml_property *ml_map_property(const ml_map_object *object, const char *name) {
    for (int32_t i = 0; i < object->property_count; i++)
        if (!strcasecmp(object->properties[i].name, name)) return &object->properties[i];
    return NULL;
}

bool ml_property_number(const ml_property *property, double *number) {
    *number = property->number;
    if (property->type != ML_PROPERTY_TEXT) return property->type == ML_PROPERTY_NUMBER;
    char *end;
    *number = strtod(property->text, &end);
    return end != property->text && !end[strspn(end, " \t\r\n")] && isfinite(*number);
}

bool ml_property_flag(const ml_property *property, bool *flag) {
    *flag = property->number != 0;
    if (property->type != ML_PROPERTY_TEXT) return true;
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes"};
    for (size_t i = 0; i < ML_COUNT(words); i++) {
        *flag = i % 2;
        if (!strcasecmp(property->text, words[i])) return true;
    }
    return false;
}

static const role_word *find_role_word(const char *word) {
    for (size_t i = 0; i < ML_COUNT(role_words); i++)
        if (!strcasecmp(word, role_words[i].one) || !strcasecmp(word, role_words[i].many))
            return &role_words[i];
    return NULL;
}

static void assign_role(ml_map_object *object) {
    const role_word *by_class = find_role_word(object->class_name);
    const role_word *by_layer = find_role_word(object->layer);
    const role_word *word = by_class ? by_class : by_layer;
    object->role = word ? word->role : ML_ROLE_OTHER;
    object->level = "";
    if (!word || word->role != ML_ROLE_REGION) return;
    const ml_property *level = ml_map_property(object, "level");
    if (level && *level->text)
        object->level = level->text;
    else if (!by_class && *object->class_name)
        object->level = object->class_name;
    else if (!strcmp(word->one, "region") && by_layer && by_layer->role == ML_ROLE_REGION)
        object->level = by_layer->one;
    else
        object->level = word->one;
}

static bool read_team(ml_map_object *passage, ml_error *error) {
    const ml_property *team = ml_map_property(passage, "team");
    if (!team) team = ml_map_property(passage, "alliance");
    if (!team || (team->type == ML_PROPERTY_TEXT && !*team->text)) return true;
    double number;
    if (!ml_property_number(team, &number) || number < 0 || number >= 1e14 ||
        number != floor(number))
        return ml_fail(error, "%s must be a whole number, with 0 for none", team->name);
    passage->team = (uint64_t)number;
    passage->closed = number > 0;
    return true;
}

/* `state = "closed"`, `closed = true` and `open = false` all shut a passage. */
static bool read_access(ml_map_object *passage, ml_error *error) {
    if (!read_team(passage, error)) return false;
    const ml_property *state = ml_map_property(passage, "state");
    if (state && !strcasecmp(state->text, "closed"))
        passage->closed = true;
    else if (state && strcasecmp(state->text, "open") != 0 &&
             !(passage->team && !strcasecmp(state->text, "team")))
        return ml_fail(error, "state is \"%s\", but must be \"open\" or \"closed\"", state->text);
    static const char *const flags[] = {"open", "closed"};
    for (int closes = 0; closes < 2; closes++) {
        const ml_property *property = ml_map_property(passage, flags[closes]);
        bool flag;
        if (!property) continue;
        if (!ml_property_flag(property, &flag))
            return ml_fail(error, "%s must be true or false", flags[closes]);
        passage->closed |= flag == closes;
    }
    if (passage->team && state && !strcasecmp(state->text, "open"))
        return ml_fail(error, "it is both open and a team's; remove one of the two properties");
    return true;
}

static void add_clipped(ml_span_list *spans, const ml_map *map, ml_span span) {
    int64_t first = ML_MAX(span.x, 0),
            end = ML_MIN((int64_t)span.x + span.length, ml_map_width(map));
    if (span.y >= 0 && span.y < ml_map_height(map) && first < end)
        ML_PUSH(*spans, (ml_span){(int32_t)first, span.y, (int32_t)(end - first)});
}

/* A diagonal step cuts no corner, so a line drawn through a wall is traced by side steps. */
static bool add_polyline(ml_span_list *spans, ml_map *map, const ml_map_object *object) {
    ml_layout layout = map->grid->layout;
    if (layout.shape == ML_SHAPE_SQUARE8) layout.shape = ML_SHAPE_SQUARE4;
    for (int32_t i = 0; i < object->point_count; i++) {
        ml_tile from = object->points[i ? i - 1 : 0], to = object->points[i];
        int32_t steps = ml_layout_distance(layout, from, to);
        if ((map->index->span_count += steps + 1) > MAX_SPANS) return false;
        for (int32_t step = 0; step <= steps; step++) {
            ml_tile tile = ml_layout_line_tile(layout, from, to, step);
            add_clipped(spans, map, (ml_span){tile.x, tile.y, 1});
        }
    }
    return true;
}

static int by_reading_order(const void *left, const void *right) {
    const ml_span *a = left, *b = right;
    return a->y != b->y ? a->y - b->y : a->x - b->x;
}

static void merge_spans(ml_span_list *spans) {
    if (!spans->count) return;
    qsort(spans->items, spans->count, sizeof(ml_span), by_reading_order);
    ml_span *last = spans->items;
    for (const ml_span *span = last + 1; span < spans->items + spans->count; span++) {
        if (span->y == last->y && span->x <= last->x + last->length)
            last->length = ML_MAX(last->length, span->x + span->length - last->x);
        else
            *++last = *span;
    }
    spans->count = (size_t)(last - spans->items) + 1;
}

static bool copy_tiles(ml_map *map, ml_map_object *copy, const ml_map_object *object,
                       ml_object_place place) {
    if ((map->index->span_count += object->span_count) > MAX_SPANS) return false;
    ml_span_list spans = {0};
    for (int32_t i = 0; i < object->span_count; i++) add_clipped(&spans, map, object->spans[i]);
    if (place.is_point)
        add_clipped(&spans, map, (ml_span){ml_mesh_face_at(map->mesh, place.position, 0), 0, 1});
    bool fits = map->mesh || add_polyline(&spans, map, object);
    merge_spans(&spans);
    copy->spans = ml_map_keep(map, spans.items, spans.count * sizeof(ml_span));
    copy->span_count = (int32_t)spans.count;
    copy->points = ml_map_keep(map, object->points, (size_t)object->point_count * sizeof(ml_tile));
    copy->point_count = object->point_count;
    free(spans.items);
    return fits;
}

static ml_mesh_point find_middle(ml_map_object *object) {
    for (int32_t i = 0; i < object->span_count; i++) object->tile_count += object->spans[i].length;
    int64_t before = object->tile_count / 2;
    for (int32_t i = 0; i < object->span_count && before >= 0; i++) {
        ml_span span = object->spans[i];
        object->at = (ml_tile){span.x + span.length / 2, span.y};
        before -= span.length;
    }
    if (object->point_count) object->at = object->points[0];
    return (ml_mesh_point){object->at.x, object->at.y};
}

/* Faces are numbered in no order of place, so the middle is the one nearest to their mean. */
static ml_mesh_point find_middle_face(const ml_mesh *mesh, ml_map_object *object) {
    const ml_span *end = object->spans + object->span_count;
    ml_mesh_point sum = {0, 0}, middle = {0, 0}, at;
    for (const ml_span *span = object->spans; span < end; span++)
        for (int32_t face = span->x; face < span->x + span->length; face++) {
            if (!ml_mesh_face_point(mesh, face, &at)) continue;
            sum = (ml_mesh_point){sum.x + at.x, sum.y + at.y};
            object->tile_count++;
        }
    double least = INFINITY, count = (double)object->tile_count;
    for (const ml_span *span = object->spans; span < end; span++)
        for (int32_t face = span->x; face < span->x + span->length; face++) {
            if (!ml_mesh_face_point(mesh, face, &at)) continue;
            double distance = ml_point_distance(at, (ml_mesh_point){sum.x / count, sum.y / count});
            if (distance >= least) continue;
            least = distance;
            object->at = (ml_tile){face, 0};
            middle = at;
        }
    return middle;
}

static void copy_properties(ml_map *map, ml_map_object *copy, const ml_map_object *object) {
    ml_property *properties =
        ml_map_keep(map, object->properties, (size_t)object->property_count * sizeof(ml_property));
    for (int32_t i = 0; i < object->property_count; i++) {
        properties[i].name = ml_map_keep_text(map, properties[i].name);
        properties[i].text = ml_map_keep_text(map, properties[i].text);
    }
    copy->properties = properties;
    copy->property_count = object->property_count;
}

static bool check_role(const ml_grid *grid, ml_map_object *object, ml_error *error) {
    if (object->role == ML_ROLE_OTHER) return true;
    if (!object->tile_count) return ml_fail(error, "it lies outside the map");
    if (ml_map_is_passage(object)) return read_access(object, error);
    if (object->role != ML_ROLE_ROUTE) return true;
    if (object->point_count < 2) return ml_fail(error, "a route must be a polyline");
    for (int32_t i = 0; i < object->point_count; i++)
        if (!ml_grid_contains(grid, object->points[i]))
            return ml_fail(error, "its point %d lies outside the map", i + 1);
    return true;
}

bool ml_map_place_object(ml_map *map, const ml_map_object *object, ml_object_place place,
                         ml_error *error) {
    if (place.is_point && !map->mesh)
        return ml_fail(error, "only an object on a navmesh can stand at a point; give it a tile");
    if (map->object_count == ML_MAP_MAX_OBJECTS)
        return ml_fail(error, "the map has more than %d objects", ML_MAP_MAX_OBJECTS);
    if (map->mesh && object->point_count)
        return ml_fail(error, "an object on a navmesh cannot be a polyline");
    ml_map_object copy = {.name = ml_map_keep_text(map, object->name),
                          .class_name = ml_map_keep_text(map, object->class_name),
                          .layer = ml_map_keep_text(map, object->layer)};
    if (!copy_tiles(map, &copy, object, place))
        return ml_fail(error, "the map's objects cover more than %d runs of tiles", MAX_SPANS);
    copy_properties(map, &copy, object);
    if (map->index->owned_bytes > MAX_OBJECT_BYTES)
        return ml_fail(error, "the map's objects take more than %d MB", MAX_OBJECT_BYTES >> 20);
    ml_mesh_point middle = map->mesh ? find_middle_face(map->mesh, &copy) : find_middle(&copy);
    if (!place.is_point) place.position = middle;
    assign_role(&copy);
    ml_error cause;
    if (!check_role(map->grid, &copy, &cause))
        return ml_fail(error, "%s \"%s\": %s", ml_role_name(copy.role), copy.name, cause.message);
    size_t wanted = (size_t)map->object_count + 1;
    if (wanted > map->index->object_capacity)
        map->objects = ml_grow(map->objects, &map->index->object_capacity, wanted, sizeof copy);
    map->objects[map->object_count++] = copy;
    ML_PUSH(map->index->places, place);
    return true;
}

bool ml_map_add_object(ml_map *map, const ml_map_object *object, ml_error *error) {
    return ml_map_place_object(map, object, (ml_object_place){0}, error);
}

bool ml_map_add_object_at(ml_map *map, const ml_map_object *object, ml_mesh_point position,
                          ml_error *error) {
    return ml_map_place_object(map, object, (ml_object_place){position, true}, error);
}

/* A gate drawn on a wall, or a dock drawn across a river, makes those tiles passable. */
static bool open_passage(ml_map *map, const ml_map_object *passage, ml_error *error) {
    const ml_property *given = ml_map_property(passage, "cost");
    double cost = 1;
    if (given && !(ml_property_number(given, &cost) && ml_map_cost_valid(cost)))
        return ml_fail(error, "%s \"%s\": cost must be " ML_MAP_COST_RANGE,
                       ml_role_name(passage->role), passage->name);
    uint8_t terrain = ML_TERRAIN_VOID;
    for (const ml_span *span = passage->spans; span < passage->spans + passage->span_count;
         span++) {
        uint8_t *tiles = ml_map_tiles(map) + (size_t)span->y * (size_t)ml_map_width(map) + span->x;
        for (int32_t i = 0; i < span->length; i++) {
            if (tiles[i] == ML_TERRAIN_VOID || (ml_map_terrains(map)[tiles[i]].cost > 0 && !given))
                continue;
            if (terrain == ML_TERRAIN_VOID &&
                !ml_map_intern_terrain(map, ml_role_name(passage->role), cost, &terrain, error))
                return false;
            tiles[i] = terrain;
        }
    }
    return true;
}

bool ml_map_finish(ml_map *map, ml_error *error) {
    if (!ml_map_build_index(map, error)) return false;
    for (int32_t i = 0; i < map->object_count; i++)
        if (ml_map_is_passage(&map->objects[i]) && !open_passage(map, &map->objects[i], error))
            return false;
    return true;
}
