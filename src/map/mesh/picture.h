/* A mesh as seen from above, with y running down the picture. */
#ifndef ML_MAP_MESH_PICTURE_H
#define ML_MAP_MESH_PICTURE_H
#include "base/buffer.h"
#include "marchland/map.h"

enum { ML_MESH_PICTURE_MIN = 16, ML_MESH_PICTURE_MAX = 8192 };

typedef struct {
    int32_t size;         /* of the longer side, in pixels */
    const bool *searched; /* one for each triangle, or NULL */
    const ml_mesh_point *route;
    int32_t route_count;
} ml_mesh_picture;

/** Appends a PNG file. */
bool ml_mesh_render(const ml_map *map, const ml_mesh_picture *picture, ml_buffer *png,
                    ml_error *error);
#endif
