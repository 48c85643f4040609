/* Gives a world that a test has made by hand a bundle, whose main map is a plain of hexes. */
#ifndef ML_TESTS_PLAIN_MAP_H
#define ML_TESTS_PLAIN_MAP_H
#include "base/builder.h"
#include "map/pack.h"
#include "world/schema.h"

static inline void give_plain_map(ml_world *world, int32_t side) {
    ML_SCOPED char *row = ml_alloc((size_t)side + 1, 1);
    ML_SCOPED const char **rows = ml_alloc((size_t)side, sizeof *rows);
    memset(row, '.', (size_t)side);
    for (int32_t y = 0; y < side; y++) rows[y] = row;
    ml_map *map =
        ml_map_from_rows((ml_layout){ML_SHAPE_HEX, ML_STAGGER_ODD_ROWS}, rows, side, NULL, 0, NULL);
    if (!map || !ml_map_finish(map, NULL)) abort();
    ML_SCOPED_BUFFER(packed);
    ML_SCOPED_BUFFER(encoded);
    ml_map_pack(map, &packed);
    ml_map_free(map);
    ml_builder bundle = ml_build_map(&encoded),
               maps = ml_build_map(ml_builder_key(&bundle, "maps"));
    ml_put_string(&maps, "", ml_buffer_slice(&packed));
    ml_builder_end(&maps);
    ml_builder_end(&bundle);
    ml_world_set_rules(world, 1, ml_buffer_slice(&encoded));
}
#endif
