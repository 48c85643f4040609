/* Unity-style JSON, with y up: { "pathVertices": [{"x","y","z"}...], "pathTriangles": [i, j, k...]
 * } or the same under the names of Unity's own NavMeshTriangulation, "vertices" and "indices". */
#include "base/json.h"
#include "map/mesh/formats.h"

typedef struct {
    const char *name;
    ml_reader values;
} list;

static bool find_list(ml_slice root, const char *name, const char *alias, size_t most, list *out,
                      ml_error *error) {
    out->name = ml_codec_get(root, name).size || !ml_codec_get(root, alias).size ? name : alias;
    ml_slice value = ml_codec_get(root, out->name);
    out->values = ml_codec_contents(value);
    ml_item head = ml_codec_head(value);
    if (head.tag != ML_TAG_LIST)
        return ml_fail(error, "\"%s\" is %s", out->name, value.size ? "not a list" : "missing");
    return head.count <= most || ml_fail(error, "\"%s\" has over %zu entries", out->name, most);
}

static bool read_vertices(ml_soup *soup, list vertices, ml_error *error) {
    static const char *const axes[] = {"x", "y", "z"};
    while (ml_reader_more(&vertices.values)) {
        ml_slice vertex = ml_decode_value(&vertices.values);
        double at[3];
        for (int axis = 0; axis < 3; axis++) {
            at[axis] = ml_codec_number(ml_codec_get(vertex, axes[axis]), NAN);
            if (!(fabs(at[axis]) <= ML_MESH_MAX_COORDINATE))
                return ml_fail(error, "%s[%zu].%s must be a number within ±%d", vertices.name,
                               soup->vertices.count, axes[axis], ML_MESH_MAX_COORDINATE);
        }
        ML_PUSH(soup->vertices, (ml_mesh_vertex){{at[0], at[2]}, at[1]});
    }
    return true;
}

static bool read_triangles(ml_soup *soup, list indices, ml_error *error) {
    while (ml_reader_more(&indices.values)) {
        ml_item index = ml_decode_item(&indices.values);
        if (index.tag != ML_TAG_INT)
            return ml_fail(error, "%s[%zu] is not a whole number", indices.name,
                           soup->indices.count);
        if (index.number < 0 || index.number >= (double)soup->vertices.count)
            return ml_fail(error, "%s[%zu] is %.0f, but there are %zu vertices, numbered from 0",
                           indices.name, soup->indices.count, index.number, soup->vertices.count);
        ML_PUSH(soup->indices, (int32_t)index.number);
        if (soup->indices.count % 3 == 0) ML_PUSH(soup->sides, 3);
    }
    return soup->indices.count % 3 == 0 ||
           ml_fail(error, "\"%s\" has %zu entries, which is not a multiple of 3", indices.name,
                   soup->indices.count);
}

static bool decode(ml_slice text, ml_buffer *out, ml_error *error) {
    while (text.size && text.data[text.size - 1] <= ' ') text.size--;
    if (text.size && text.data[text.size - 1] != '}')
        return ml_fail(error, "the JSON does not end with \"}\"; is it truncated?");
    return ml_json_decode(text, out, error);
}

bool ml_soup_read_unity(ml_soup *soup, ml_slice text, ml_error *error) {
    ml_buffer decoded = {0};
    list vertices, indices;
    bool ok = decode(text, &decoded, error) &&
              find_list(ml_buffer_slice(&decoded), "pathVertices", "vertices", ML_MESH_MAX_VERTICES,
                        &vertices, error) &&
              find_list(ml_buffer_slice(&decoded), "pathTriangles", "indices",
                        3 * (size_t)ML_MESH_MAX_TRIANGLES, &indices, error) &&
              read_vertices(soup, vertices, error) && read_triangles(soup, indices, error);
    ml_buffer_free(&decoded);
    return ok;
}
