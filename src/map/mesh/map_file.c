/* A navmesh's map file: JSON that names the mesh, and says what its own format cannot.
 *
 *   { "navmesh": "sea.obj", "weld": 0.01, "step": 1, "materials": { "area_1": "shallows" },
 *     "links": [{ "from": [1, 2], "to": [8, 2], "one_way": true, "material": "ferry" }],
 *     "objects": [{ "name": "Boom", "class": "gate", "group": "boom", "properties": {} }] } */
#include "base/json.h"
#include "base/suggest.h"
#include "map/formats.h"
#include "map/mesh/formats.h"

enum { MAX_FILE_BYTES = 16 << 20, MAX_PROPERTIES = 128, MAX_CORNERS = 4096 };
static const int64_t MAX_WORK = 2000000000; /* faces and corners looked at, for all objects */
static const double LINK_RADIUS = 0.01;

typedef struct {
    ml_map *map;
    ml_mesh *mesh;
    ml_obj_groups groups;
    ml_span_list spans; /* of the object in hand */
    ML_VEC(ml_mesh_point) outline;
    ML_VEC(char *) texts;
    int64_t work;
    ml_error *error;
} reader;

static bool holds(ml_slice text, const char *part) {
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

bool ml_mesh_map_recognise(ml_slice text) {
    ml_words words = ml_words_of(text, NULL);
    ml_slice first = ml_words_next(&words);
    return first.size && first.data[0] == '{' && !holds(text, "\"tilewidth\"") &&
           holds(text, "\"navmesh\"");
}

/* It lasts until the file has been read. */
static const char *text_of(reader *self, ml_slice bytes) {
    ML_PUSH(self->texts, ml_copy(bytes.data, bytes.size));
    return self->texts.items[self->texts.count - 1];
}

static bool check_keys(reader *self, ml_slice table, const char *const *known, size_t count) {
    if (ml_codec_head(table).tag != ML_TAG_MAP)
        return ml_fail(self->error, "it must be a JSON object");
    for (ml_reader in = ml_codec_contents(table); ml_reader_more(&in); ml_decode_value(&in)) {
        ml_slice key = ml_codec_string(ml_decode_value(&in));
        size_t i = 0;
        while (i < count && !ml_slice_is(key, known[i])) i++;
        if (i < count) continue;
        const char *name = text_of(self, key);
        return ml_fail(self->error, "there is no key \"%.64s\".%s", name,
                       ml_suggest(name, known, count).text);
    }
    return true;
}

/* The member is empty if it is missing. */
static bool get(reader *self, ml_slice table, const char *key, ml_tag tag, ml_slice *member) {
    static const char *const kinds[] = {[ML_TAG_TRUE] = "true or false",
                                        [ML_TAG_FLOAT] = "a number",
                                        [ML_TAG_STRING] = "a string",
                                        [ML_TAG_LIST] = "a list",
                                        [ML_TAG_MAP] = "a JSON object"};
    *member = ml_codec_get(table, key);
    ml_tag found = ml_codec_head(*member).tag;
    if (found == ML_TAG_FALSE) found = ML_TAG_TRUE;
    if (found == ML_TAG_INT) found = ML_TAG_FLOAT;
    return !member->size || found == tag ||
           ml_fail(self->error, "\"%s\" must be %s", key, kinds[tag]);
}

static bool get_text(reader *self, ml_slice table, const char *key, const char **text) {
    ml_slice member;
    if (!get(self, table, key, ML_TAG_STRING, &member)) return false;
    *text = member.size ? text_of(self, ml_codec_string(member)) : "";
    return true;
}

/* Leaves the number alone if it is missing. */
static bool get_number(reader *self, ml_slice table, const char *key, double *number) {
    ml_slice member;
    if (!get(self, table, key, ML_TAG_FLOAT, &member)) return false;
    *number = ml_codec_number(member, *number);
    return true;
}

static bool read_point(reader *self, ml_slice list, const char *what, ml_mesh_vertex *point) {
    double numbers[] = {NAN, NAN, NAN};
    ml_item head = ml_codec_head(list);
    ml_reader in = ml_codec_contents(list);
    bool ok = head.tag == ML_TAG_LIST && head.count >= 2 && head.count <= 3;
    for (size_t i = 0; ok && i < head.count; i++)
        ok =
            fabs(numbers[i] = ml_codec_number(ml_decode_value(&in), NAN)) <= ML_MESH_MAX_COORDINATE;
    *point = (ml_mesh_vertex){{numbers[0], numbers[1]}, numbers[2]};
    return ok || ml_fail(self->error, "%s must be [x, y] or [x, y, height]", what);
}

static bool find_material(reader *self, const char *name, int32_t *material) {
    const ml_mesh *mesh = self->mesh;
    self->work += mesh->material_count;
    if ((*material = ml_mesh_find_material(mesh, name)) != ML_MESH_NONE) return true;
    ML_SCOPED const char **names = ml_alloc((size_t)mesh->material_count, sizeof *names);
    for (int32_t i = 0; i < mesh->material_count; i++) names[i] = mesh->material_names[i].name;
    return ml_fail(self->error, "the mesh has no material \"%.64s\".%s", name,
                   ml_suggest(name, names, (size_t)mesh->material_count).text);
}

static bool add_material(reader *self, const char *name, int32_t *material) {
    ml_mesh *mesh = self->mesh;
    ml_mesh_material added = {0};
    if (!*name || strlen(name) >= sizeof added.name)
        return ml_fail(self->error, "a material's name must be 1 to %zu bytes",
                       sizeof added.name - 1);
    self->work += mesh->material_count;
    if ((*material = ml_mesh_find_material(mesh, name)) != ML_MESH_NONE) return true;
    memcpy(added.name, name, strlen(name));
    *material = mesh->material_count++;
    mesh->material_names =
        ml_realloc(mesh->material_names, (size_t)mesh->material_count, sizeof added);
    mesh->material_names[*material] = added;
    return true;
}

static bool check_work(const reader *self) {
    return self->work <= MAX_WORK || ml_fail(self->error, "there are too many for a mesh so large");
}

/* Each old name is one of the mesh's own, so two may be swapped. */
static bool rename_materials(reader *self, ml_slice names) {
    ml_mesh *mesh = self->mesh;
    int32_t known = mesh->material_count, before, after;
    ML_SCOPED int32_t *becomes = ml_alloc((size_t)known, sizeof *becomes);
    for (int32_t i = 0; i < known; i++) becomes[i] = i;
    for (ml_reader in = ml_codec_contents(names); ml_reader_more(&in);) {
        const char *old = text_of(self, ml_codec_string(ml_decode_value(&in)));
        const char *name = text_of(self, ml_codec_string(ml_decode_value(&in)));
        if (!find_material(self, old, &before) || !add_material(self, name, &after) ||
            !check_work(self))
            return ml_fail(self->error, "materials: %s", self->error->message);
        if (before >= known)
            return ml_fail(self->error, "materials: the mesh has no material \"%s\"", old);
        becomes[before] = after;
    }
    for (int32_t face = 0; face < mesh->face_count; face++)
        if (mesh->materials[face] != ML_MESH_NONE)
            mesh->materials[face] = becomes[mesh->materials[face]];
    return true;
}

static bool read_link(reader *self, ml_slice link) {
    static const char *const keys[] = {"from", "to", "one_way", "material"};
    ml_mesh_vertex ends[2];
    ml_slice one_way;
    const char *material;
    return check_keys(self, link, keys, ML_COUNT(keys)) &&
           read_point(self, ml_codec_get(link, "from"), "\"from\"", &ends[0]) &&
           read_point(self, ml_codec_get(link, "to"), "\"to\"", &ends[1]) &&
           get(self, link, "one_way", ML_TAG_TRUE, &one_way) &&
           get_text(self, link, "material", &material) &&
           ml_mesh_add_link(self->mesh, ends, LINK_RADIUS, !ml_codec_true(one_way), self->error) &&
           (!*material ||
            add_material(self, material, &self->mesh->materials[self->mesh->face_count - 1]));
}

static void add_face(reader *self, int32_t face) {
    ml_span_list *spans = &self->spans;
    if (spans->count &&
        spans->items[spans->count - 1].x + spans->items[spans->count - 1].length == face)
        spans->items[spans->count - 1].length++;
    else
        ML_PUSH(*spans, (ml_span){face, 0, 1});
}

static bool cover_material(reader *self, ml_slice object) {
    const char *name;
    int32_t material;
    if (!get_text(self, object, "material", &name) || !find_material(self, name, &material))
        return false;
    for (int32_t face = 0; face < self->mesh->face_count; face++)
        if (self->mesh->materials[face] == material) add_face(self, face);
    self->work += self->mesh->face_count;
    return self->spans.count || ml_fail(self->error, "no face has the material \"%s\"", name);
}

/* A line may give one name with spaces in it, or several names. */
static bool is_called(ml_slice names, const char *name) {
    ml_words words = ml_words_of(names, NULL);
    for (ml_slice word; (word = ml_words_on_line(&words)).size;)
        if (ml_slice_is(word, name)) return true;
    return ml_slice_is(names, name);
}

static bool cover_group(reader *self, ml_slice object) {
    const char *name;
    if (!get_text(self, object, "group", &name)) return false;
    const ml_obj_group *groups = self->groups.items;
    for (size_t i = 0; i < self->groups.count; i++)
        if (is_called(groups[i].name, name))
            ML_PUSH(self->spans, (ml_span){groups[i].first, 0, groups[i].count});
    self->work += (int64_t)self->groups.count;
    if (self->spans.count) return true;
    ML_SCOPED const char **names = ml_alloc(self->groups.count, sizeof *names);
    for (size_t i = 0; i < self->groups.count; i++) names[i] = text_of(self, groups[i].name);
    return ml_fail(self->error, "the mesh has no OBJ group or object \"%.64s\".%s", name,
                   ml_suggest(name, names, self->groups.count).text);
}

static bool outline_holds(const reader *self, ml_mesh_point point) {
    bool inside = false;
    for (size_t i = 0, before = self->outline.count - 1; i < self->outline.count; before = i++) {
        ml_mesh_point a = self->outline.items[before], b = self->outline.items[i];
        if ((a.y > point.y) != (b.y > point.y))
            inside ^= (ml_point_side(a, b, point) > 0) == (b.y > a.y);
    }
    return inside;
}

/* A link is covered if its middle is, like any other face. */
static bool cover_outline(reader *self) {
    const ml_mesh *mesh = self->mesh;
    self->work += (int64_t)self->outline.count * mesh->face_count;
    if (!check_work(self)) return false;
    for (int32_t face = 0, first_link = ml_mesh_link_face(mesh, 0); face < mesh->face_count;
         face++) {
        ml_mesh_point middle;
        if (!ml_mesh_face_point(mesh, face, &middle)) continue;
        if (face >= first_link)
            middle = ml_point_between(middle, mesh->links[face - first_link].ends[1], 0.5);
        if (outline_holds(self, middle)) add_face(self, face);
    }
    return self->spans.count || ml_fail(self->error, "it holds the middle of no face");
}

static bool cover_polygon(reader *self, ml_slice object) {
    ml_slice corners;
    if (!get(self, object, "polygon", ML_TAG_LIST, &corners)) return false;
    if (ml_codec_head(corners).count < 3 || ml_codec_head(corners).count > MAX_CORNERS)
        return ml_fail(self->error, "\"polygon\" must have 3 to %d corners", MAX_CORNERS);
    for (ml_reader in = ml_codec_contents(corners); ml_reader_more(&in);) {
        ml_mesh_vertex corner;
        if (!read_point(self, ml_decode_value(&in), "each corner of \"polygon\"", &corner))
            return false;
        ML_PUSH(self->outline, corner.at);
    }
    return cover_outline(self);
}

static bool cover_place(reader *self, ml_slice given, ml_object_place *spot) {
    double x = NAN, y = NAN, width = NAN, height = NAN;
    if (!get_number(self, given, "x", &x) || !get_number(self, given, "y", &y) ||
        !get_number(self, given, "width", &width) || !get_number(self, given, "height", &height))
        return false;
    if (isnan(x) || isnan(y)) return ml_fail(self->error, "it needs both \"x\" and \"y\"");
    spot->position = (ml_mesh_point){x, y};
    spot->is_point = isnan(width) && isnan(height);
    if (spot->is_point) return true;
    if (!(width > 0 && height > 0))
        return ml_fail(self->error, "\"width\" and \"height\" must both be above 0");
    const ml_mesh_point corners[] = {
        {x, y}, {x + width, y}, {x + width, y + height}, {x, y + height}};
    for (size_t i = 0; i < ML_COUNT(corners); i++) ML_PUSH(self->outline, corners[i]);
    return cover_outline(self);
}

static bool cover(reader *self, ml_slice given, ml_object_place *spot) {
    bool material = ml_codec_get(given, "material").size, group = ml_codec_get(given, "group").size,
         polygon = ml_codec_get(given, "polygon").size,
         place = ml_codec_get(given, "x").size || ml_codec_get(given, "y").size ||
                 ml_codec_get(given, "width").size || ml_codec_get(given, "height").size;
    self->spans.count = self->outline.count = 0;
    if (material + group + polygon + place != 1)
        return ml_fail(self->error,
                       "it needs one of \"group\", \"material\", \"polygon\", or \"x\" and \"y\"");
    return material  ? cover_material(self, given)
           : group   ? cover_group(self, given)
           : polygon ? cover_polygon(self, given)
                     : cover_place(self, given, spot);
}

static bool read_properties(reader *self, ml_slice table, ml_property *properties, int32_t *count) {
    if (ml_codec_head(table).count > MAX_PROPERTIES)
        return ml_fail(self->error, "it has more than %d properties", MAX_PROPERTIES);
    for (ml_reader in = ml_codec_contents(table); ml_reader_more(&in);) {
        ml_property *property = &properties[(*count)++];
        *property = (ml_property){text_of(self, ml_codec_string(ml_decode_value(&in))), .text = ""};
        ml_item value = ml_codec_head(ml_decode_value(&in));
        if (value.tag == ML_TAG_STRING) {
            property->text = text_of(self, value.bytes);
        } else if (value.tag == ML_TAG_INT || value.tag == ML_TAG_FLOAT) {
            property->type = ML_PROPERTY_NUMBER;
            property->number = value.number;
        } else if (value.tag == ML_TAG_TRUE || value.tag == ML_TAG_FALSE) {
            property->type = ML_PROPERTY_FLAG;
            property->number = value.tag == ML_TAG_TRUE;
        } else {
            return ml_fail(self->error,
                           "the property \"%.64s\" must be a string, a number, true or false",
                           property->name);
        }
    }
    return true;
}

static bool read_object(reader *self, ml_slice given) {
    static const char *const keys[] = {"name",    "class", "properties", "group", "material",
                                       "polygon", "x",     "y",          "width", "height"};
    ml_property properties[MAX_PROPERTIES];
    ml_map_object object = {.properties = properties};
    ml_object_place spot = {0};
    ml_slice table;
    if (!check_keys(self, given, keys, ML_COUNT(keys)) ||
        !get_text(self, given, "name", &object.name) ||
        !get_text(self, given, "class", &object.class_name) ||
        !get(self, given, "properties", ML_TAG_MAP, &table) ||
        !read_properties(self, table, properties, &object.property_count) ||
        !cover(self, given, &spot))
        return false;
    object.spans = self->spans.items;
    object.span_count = (int32_t)self->spans.count;
    for (size_t i = 0; i < self->spans.count; i++)
        self->work += 4 * (int64_t)self->spans.items[i].length;
    return ml_map_place_object(self->map, &object, spot, self->error);
}

static bool read_each(reader *self, ml_slice root, const char *key,
                      bool (*read)(reader *, ml_slice)) {
    ml_slice list;
    if (!get(self, root, key, ML_TAG_LIST, &list)) return false;
    size_t index = 0;
    for (ml_reader in = ml_codec_contents(list); ml_reader_more(&in); index++)
        if (!read(self, ml_decode_value(&in)) || !check_work(self))
            return ml_fail(self->error, "%s[%zu]: %s", key, index, self->error->message);
    return true;
}

/* `bytes` and `spare` keep the text, in which the groups' names are. */
static bool read_mesh(reader *self, ml_slice root, const char *folder, ml_mesh_options options,
                      ml_buffer *bytes, ml_buffer *spare) {
    const char *name;
    ml_mesh_options own = {0};
    if (!get_text(self, root, "navmesh", &name) || !get_number(self, root, "weld", &own.weld) ||
        !get_number(self, root, "step", &own.step))
        return false;
    if (!*name) return ml_fail(self->error, "\"navmesh\" must name the mesh's file");
    if (!folder)
        return ml_fail(self->error, "the navmesh %s cannot be read, as the map is not in a folder",
                       name);
    if (options.weld == 0) options.weld = own.weld;
    if (options.step == 0) options.step = own.step;
    ML_SCOPED_BUFFER(joined);
    if (*name != '/') ml_buffer_printf(&joined, "%s/", folder);
    for (; *name; name++) ml_buffer_byte(&joined, *name == '\\' ? '/' : (uint8_t)*name);
    const char *path = ml_buffer_cstring(&joined);
    bool found = ml_map_read_file(path, bytes, self->error);
    ml_slice text = ml_map_plain_text(ml_buffer_slice(bytes), spare);
    if (!found || !(self->mesh = ml_mesh_parse(text.data, text.size, &options, self->error)))
        return ml_fail(self->error, "navmesh %s: %s", path, self->error->message);
    self->map = ml_map_of_mesh(self->mesh);
    ML_PUSH(self->map->index->files, ml_map_keep_text(self->map, path));
    if (!strcmp(self->map->format, "obj")) ml_obj_list_groups(text, &self->groups);
    return true;
}

ml_map *ml_mesh_map_read(ml_slice text, const char *folder, const ml_mesh_options *options,
                         ml_error *error) {
    static const char *const keys[] = {"navmesh", "weld", "step", "materials", "links", "objects"};
    if (text.size > MAX_FILE_BYTES)
        return ML_FAIL_NULL(error, "a navmesh's map file may be at most %d MB",
                            MAX_FILE_BYTES >> 20);
    ML_SCOPED_BUFFER(encoded);
    ML_SCOPED_BUFFER(bytes);
    ML_SCOPED_BUFFER(spare);
    ml_error cause;
    reader self = {.error = &cause};
    bool ok = ml_json_decode(text, &encoded, &cause);
    ml_slice root = ml_buffer_slice(&encoded), names;
    ok = ok && check_keys(&self, root, keys, ML_COUNT(keys)) &&
         read_mesh(&self, root, folder, *options, &bytes, &spare) &&
         get(&self, root, "materials", ML_TAG_MAP, &names) && rename_materials(&self, names) &&
         read_each(&self, root, "links", read_link) &&
         read_each(&self, root, "objects", read_object);
    for (size_t i = 0; i < self.texts.count; i++) free(self.texts.items[i]);
    free(self.texts.items);
    free(self.groups.items);
    free(self.spans.items);
    free(self.outline.items);
    if (ok) return self.map;
    ml_map_free(self.map);
    return ML_FAIL_NULL(error, "%s", cause.message);
}
