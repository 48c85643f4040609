/* Unity-style JSON, with y up: "pathVertices" of {x, y, z} and "pathTriangles" of index triples, or
 * the same under the names of Unity's own NavMeshTriangulation, "vertices" and "indices", with
 * its "areas". Other keys are ignored, and exporters do repeat them. */
#include <cJSON.h>

#include "base/json.h"
#include "map/formats.h"
#include "map/mesh/formats.h"

/* Each costs cJSON some 100 bytes. */
enum { MAX_VALUES = 8000000 };

static const cJSON *find_list(const cJSON *root, const char *name, const char *alias, int most,
                              ml_error *error) {
    const cJSON *list = cJSON_GetObjectItem(root, name);
    if (!list) list = cJSON_GetObjectItem(root, alias);
    if (!list) return ML_FAIL_NULL(error, "\"%s\" is missing", name);
    for (const cJSON *other = list->next; other; other = other->next)
        if (!strcmp(other->string, list->string))
            return ML_FAIL_NULL(error, "\"%s\" appears twice", list->string);
    if (!cJSON_IsArray(list)) return ML_FAIL_NULL(error, "\"%s\" is not a list", list->string);
    if (cJSON_GetArraySize(list) > most)
        return ML_FAIL_NULL(error, "\"%s\" has more than %d entries", list->string, most);
    return list;
}

static bool read_vertices(ml_raw_mesh *raw, const cJSON *root, ml_error *error) {
    static const char *const axes[] = {"x", "y", "z"};
    const cJSON *list = find_list(root, "pathVertices", "vertices", ML_MESH_MAX_VERTICES, error);
    if (!list) return false;
    for (const cJSON *vertex = list->child; vertex; vertex = vertex->next) {
        double at[3];
        for (int axis = 0; axis < 3; axis++) {
            at[axis] = cJSON_GetNumberValue(cJSON_GetObjectItem(vertex, axes[axis]));
            if (!(fabs(at[axis]) <= ML_MESH_MAX_COORDINATE))
                return ml_fail(error, "%s[%zu].%s must be a number, unquoted and within ±%d",
                               list->string, raw->vertices.count, axes[axis],
                               ML_MESH_MAX_COORDINATE);
        }
        ML_PUSH(raw->vertices, (ml_mesh_vertex){{at[0], at[2]}, at[1]});
    }
    return true;
}

static bool read_triangles(ml_raw_mesh *raw, const cJSON *root, ml_error *error) {
    const cJSON *list =
        find_list(root, "pathTriangles", "indices", 3 * ML_MESH_MAX_TRIANGLES, error);
    if (!list) return false;
    for (const cJSON *entry = list->child; entry; entry = entry->next) {
        double index = cJSON_GetNumberValue(entry);
        if (index != floor(index))
            return ml_fail(error, "%s[%zu] is not a whole number", list->string,
                           raw->indices.count);
        if (index < 0 || index >= (double)raw->vertices.count)
            return ml_fail(error, "%s[%zu] is %.15g, but there are %zu vertices, numbered from 0",
                           list->string, raw->indices.count, index, raw->vertices.count);
        ML_PUSH(raw->indices, (int32_t)index);
        if (raw->indices.count % 3 == 0) ML_PUSH(raw->sides, 3);
    }
    return raw->indices.count % 3 == 0 ||
           ml_fail(error, "\"%s\" has %zu entries, which is not a multiple of 3", list->string,
                   raw->indices.count);
}

/* Exporters use the key for other things too, so only an area for each triangle counts. */
static void read_areas(ml_raw_mesh *raw, const cJSON *root) {
    const cJSON *list = cJSON_GetObjectItem(root, "areas");
    if (!cJSON_IsArray(list) || (size_t)cJSON_GetArraySize(list) != raw->sides.count) return;
    for (const cJSON *entry = list->child; entry; entry = entry->next) {
        double area = cJSON_GetNumberValue(entry);
        bool valid = area >= 0 && area < ML_MAX_TERRAINS && area == floor(area);
        ML_PUSH(raw->materials, valid ? ml_raw_mesh_area(raw, (int)area) : ML_MESH_NONE);
    }
}

static bool screen(ml_slice text, ml_error *error) {
    size_t values = 0;
    for (size_t i = 0; i < text.size; i++) values += text.data[i] == ',' || text.data[i] == '[';
    if (values > MAX_VALUES) return ml_fail(error, "the JSON has over %d values", MAX_VALUES);
    while (text.size && text.data[text.size - 1] <= ' ') text.size--;
    return (text.size && text.data[text.size - 1] == '}') ||
           ml_fail(error, "the JSON does not end with \"}\"; is it truncated?");
}

bool ml_unity_read(ml_raw_mesh *raw, ml_slice text, ml_error *error) {
    if (!screen(text, error)) return false;
    ML_SCOPED char *copy = ml_copy(text.data, text.size);
    const char *fault;
    cJSON *root = ml_json_parse(copy, text.size, &fault);
    if (!root) {
        size_t at = (size_t)(fault - copy);
        int line = ml_map_line_at(text, at);
        return at < text.size
                   ? ml_fail(error, "line %d: invalid JSON at byte %zu", line, at)
                   : ml_fail(error, "line %d: the JSON ends early; is it truncated?", line);
    }
    bool ok = read_vertices(raw, root, error) && read_triangles(raw, root, error);
    if (ok) read_areas(raw, root);
    cJSON_Delete(root);
    return ok;
}
