/* Tells the map formats apart by their contents. */
#include "map/formats.h"

static ml_map *read_mesh(ml_slice text, const char *folder, const ml_map_options *options,
                         ml_error *error) {
    if (options->moves || (options->blocking_layer_count && !options->optional_layers))
        return ML_FAIL_NULL(error,
                            "this is a navmesh, which has neither moves nor blocking layers");
    if (!ml_mesh_recognise(text.data, text.size))
        return ml_mesh_map_read(text, folder, &options->mesh, error);
    ml_mesh *mesh = ml_mesh_parse(text.data, text.size, &options->mesh, error);
    return mesh ? ml_map_of_mesh(mesh) : NULL;
}

static ml_map *read_any(ml_slice text, const char *folder, const ml_map_options *options,
                        ml_error *error) {
    if (options->moves && options->moves != 4 && options->moves != 8)
        return ML_FAIL_NULL(error, "moves is %d, but must be 4 or 8", options->moves);
    if (!text.size) return ML_FAIL_NULL(error, "the file is empty");
    if (ml_mesh_recognise(text.data, text.size) || ml_mesh_map_recognise(text))
        return read_mesh(text, folder, options, error);
    if (ml_tiled_recognise(text)) return ml_tiled_read(text, folder, options, error);
    if (ml_moving_ai_recognise(text)) return ml_moving_ai_read(text, options, error);
    return ML_FAIL_NULL(error,
                        "this is not a map: expected Tiled's JSON or TMX, a Moving AI map, "
                        "or a navmesh (Unity-style JSON, OBJ, Polyanya or a Detour tile set)");
}

ml_map *ml_map_parse(const void *bytes, size_t size, const char *folder,
                     const ml_map_options *options, ml_error *error) {
    ML_SCOPED_BUFFER(spare);
    ml_slice text = ml_map_plain_text((ml_slice){bytes, size}, &spare);
    ml_map *map = read_any(text, folder, options ? options : &(ml_map_options){0}, error);
    if (!map || ml_map_finish(map, error)) return map;
    ml_map_free(map);
    return NULL;
}

ml_map *ml_map_load(const char *path, const ml_map_options *options, ml_error *error) {
    const char *slash = strrchr(path, '/');
    ML_SCOPED char *folder = slash ? ml_copy(path, (size_t)(slash - path)) : ml_strdup(".");
    ML_SCOPED_BUFFER(bytes);
    ml_error cause;
    ml_map *map = ml_map_read_file(path, &bytes, &cause)
                      ? ml_map_parse(bytes.data, bytes.size, folder, options, &cause)
                      : NULL;
    return map ? map : ML_FAIL_NULL(error, "%s: %s", path, cause.message);
}
