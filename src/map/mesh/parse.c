/* Tells the mesh formats apart by their contents. */
#include "base/error.h"
#include "base/utf8.h"
#include "map/mesh/formats.h"

typedef struct {
    const char *name;
    bool (*read)(ml_raw_mesh *raw, ml_slice text, ml_error *error);
} format;

static const format UNITY = {"unity", ml_unity_read}, OBJ = {"obj", ml_obj_read},
                    POLYANYA = {"polyanya", ml_polyanya_read}, DETOUR = {"detour", ml_detour_read};

static bool holds(ml_slice text, const char *part) {
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

static const format *format_of(ml_slice text) {
    static const char *const obj_keywords[] = {"v", "vn", "vt", "f", "o", "g", "mtllib", "usemtl"};
    if (!text.size) return NULL;
    if (ml_detour_recognise(text)) return &DETOUR;
    ml_words words = ml_words_of(text, NULL);
    ml_slice first = ml_words_next(&words);
    if (ml_slice_is(first, "mesh")) return &POLYANYA;
    for (size_t i = 0; i < ML_COUNT(obj_keywords); i++)
        if (ml_slice_is(first, obj_keywords[i])) return &OBJ;
    if (!first.size || first.data[0] != '{' || holds(text, "\"tilewidth\"")) return NULL;
    bool lists = holds(text, "\"pathVertices\"") || holds(text, "\"pathTriangles\"") ||
                 holds(text, "\"blockTriangles\"") || holds(text, "\"vertices\"");
    return lists ? &UNITY : NULL;
}

bool ml_mesh_recognise(const void *bytes, size_t size) {
    return format_of(ml_utf8_without_mark((ml_slice){bytes, size})) != NULL;
}

ml_mesh *ml_mesh_parse(const void *bytes, size_t size, const ml_mesh_options *options,
                       ml_error *error) {
    ml_slice text = ml_utf8_without_mark((ml_slice){bytes, size});
    if (text.size > ML_MESH_MAX_BYTES)
        return ML_FAIL_NULL(error, "a mesh file may be at most %d MB", ML_MESH_MAX_BYTES >> 20);
    const format *found = format_of(text);
    if (!found)
        return ML_FAIL_NULL(error,
                            "not a navmesh: expected Unity-style JSON, OBJ or Polyanya, in UTF-8, "
                            "or a Detour tile set");
    ml_raw_mesh raw = {.options = options ? *options : (ml_mesh_options){0}};
    ml_mesh *mesh = found->read(&raw, text, error) ? ml_raw_mesh_build(&raw, error) : NULL;
    ml_raw_mesh_free(&raw);
    if (mesh) mesh->source.format = found->name;
    return mesh;
}
