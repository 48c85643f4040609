/* A picture of a map, for seeing what the server sees. It needs none of the tilesets' images. */
#ifndef ML_MAP_RENDER_H
#define ML_MAP_RENDER_H
#include "marchland/map.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { ML_RENDER_MAX_PIXELS = 1 << 26 };

typedef struct {
    const ml_tile *tiles;
    int32_t count;
} ml_tile_list;

/** All zeros draws the whole map, about 1,600 pixels across. */
typedef struct {
    double scale;          /* pixels from one tile to the next */
    ml_tile corner;        /* of the part to draw */
    int32_t width, height; /* of that part, in tiles; 0 for the rest of the map */
    ml_tile_list route, searched, blockers;
} ml_render_options;

/** Writes a PNG. */
bool ml_map_render(const ml_map *map, const ml_render_options *options, const char *path,
                   ml_error *error);

#ifdef __cplusplus
}
#endif
#endif
