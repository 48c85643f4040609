/* Tells the map formats apart by their contents. */
#include "map/formats.h"

static ml_map *read_mesh(ml_slice text, const char *folder, const ml_map_options *options,
                         ml_error *error) {
    if (options->moves || options->blocking_layer_count)
        return ML_FAIL_NULL(error,
                            "this is a navmesh, which has neither moves nor blocking layers");
    if (!ml_mesh_recognise(text.data, text.size))
        return ml_mesh_map_read(text, folder, &options->mesh, error);
    ml_mesh *mesh = ml_mesh_parse(text.data, text.size, &options->mesh, error);
    return mesh ? ml_map_of_mesh(mesh) : NULL;
}

static ml_map *read_any(ml_slice text, const char *folder, const ml_map_options *options,
                        bool optional_layers, ml_error *error) {
    if (options->moves && options->moves != 4 && options->moves != 8)
        return ML_FAIL_NULL(error, "moves is %d, but must be 4 or 8", options->moves);
    if (!text.size) return ML_FAIL_NULL(error, "the file is empty");
    ml_map_options layerless = *options; /* for the formats that have no layers */
    if (optional_layers) layerless.blocking_layer_count = 0;
    if (ml_mesh_recognise(text.data, text.size) || ml_mesh_map_recognise(text))
        return read_mesh(text, folder, &layerless, error);
    if (ml_tiled_recognise(text))
        return ml_tiled_read(text, folder, options, optional_layers, error);
    if (ml_moving_ai_recognise(text)) return ml_moving_ai_read(text, &layerless, error);
    return ML_FAIL_NULL(error,
                        "this is not a map: expected Tiled's JSON or TMX, a Moving AI map, "
                        "or a navmesh (Unity-style JSON, OBJ, Polyanya or a Detour tile set)");
}

static ml_map *parse(ml_slice bytes, const char *folder, const ml_map_options *options,
                     bool optional_layers, ml_error *error) {
    ML_SCOPED_BUFFER(spare);
    ml_slice text = ml_map_plain_text(bytes, &spare);
    ml_map *map =
        read_any(text, folder, options ? options : &(ml_map_options){0}, optional_layers, error);
    if (!map || ml_map_finish(map, error)) return map;
    ml_map_free(map);
    return NULL;
}

ml_map *ml_map_parse(const void *bytes, size_t size, const char *folder,
                     const ml_map_options *options, ml_error *error) {
    return parse((ml_slice){bytes, size}, folder, options, false, error);
}

ml_map *ml_map_load(const char *path, const ml_map_options *options, ml_error *error) {
    return ml_map_read(path, options, false, error);
}

ml_map *ml_map_read(const char *path, const ml_map_options *options, bool optional_layers,
                    ml_error *error) {
    const char *slash = strrchr(path, '/');
    ML_SCOPED char *folder = slash ? ml_copy(path, (size_t)(slash - path)) : ml_strdup(".");
    ML_SCOPED_BUFFER(bytes);
    ml_error cause;
    ml_map *map = ml_map_read_file(path, &bytes, &cause)
                      ? parse(ml_buffer_slice(&bytes), folder, options, optional_layers, &cause)
                      : NULL;
    return map ? map : ML_FAIL_NULL(error, "%s: %s", path, cause.message);
}
