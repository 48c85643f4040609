#include "view/space.h"

ml_box ml_scene_space_bounds(const ml_scene_space *space, const ml_maps *maps) {
    if (space->map < 0) return (ml_box){0};
    const ml_named_map *named = &maps->all.items[space->map];
    float beyond = named->map->grid ? 1 : 0; /* a grid's `high` is past its last tile */
    return (ml_box){(float)named->low.x, (float)named->low.y, (float)named->high.x - beyond,
                    (float)named->high.y - beyond};
}

void ml_scene_space_lay_out(ml_scene_space *space, const ml_maps *maps) {
    space->bounds = ml_scene_space_bounds(space, maps);
    ml_blocks_free(&space->blocks);
    ml_blocks_init(&space->blocks, space->bounds);
}

void ml_scene_space_free(ml_scene_space *space) {
    ml_blocks_free(&space->blocks);
    ml_idmap_free(&space->vision);
    ml_idmap_free(&space->sides);
    ml_ordered_free(&space->terrain.set);
    free(space->terrain.log.items);
}
