/* The readers behind ml_map_parse. Each returns a map that is not yet finished, or NULL. */
#ifndef ML_MAP_FORMATS_H
#define ML_MAP_FORMATS_H
#include "map/index.h"

/** ml_map_load, but with `optional_layers`, a blocking layer that the map lacks is no error. */
ml_map *ml_map_read(const char *path, const ml_map_options *options, bool optional_layers,
                    ml_error *error);

/** Appends a regular file of at most ML_MAP_MAX_BYTES. The message does not name it. */
bool ml_map_read_file(const char *path, ml_buffer *out, ml_error *error);
/** Without a byte order mark. UTF-16 is converted, into `spare`. */
ml_slice ml_map_plain_text(ml_slice bytes, ml_buffer *spare);
int ml_map_line_at(ml_slice text, size_t offset);

bool ml_moving_ai_recognise(ml_slice text);
ml_map *ml_moving_ai_read(ml_slice text, const ml_map_options *options, ml_error *error);

/** A JSON file that names a navmesh, and gives it objects and links. */
bool ml_mesh_map_recognise(ml_slice text);
ml_map *ml_mesh_map_read(ml_slice text, const char *folder, const ml_mesh_options *options,
                         ml_error *error);

bool ml_tiled_recognise(ml_slice text);
ml_map *ml_tiled_read(ml_slice text, const char *folder, const ml_map_options *options,
                      bool optional_layers, ml_error *error);
#endif
