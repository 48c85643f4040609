/* What a scene keeps for the main map, and for each instance. For src/view alone. */
#ifndef ML_VIEW_SPACE_H
#define ML_VIEW_SPACE_H
#include "view/blocks.h"
#include "world/maps.h"
#include "world/world.h"

/** Tiles go by their index, row by row. */
typedef struct {
    ml_ordered set;       /* (tile, ml_name_key) of each that rules have set */
    ML_VEC(uint32_t) log; /* the latest that changed, with repeats */
    uint64_t logged;      /* how many have ever been put in the log */
    size_t unsorted;      /* how many of them this change set has put */
} ml_space_terrain;

struct ml_scene_space {
    ml_id instance; /* 0 for the main map */
    uint64_t name;  /* ml_name_key of its map's */
    int map;        /* among the scene's maps, or -1 */
    ml_geometry geometry;
    ml_box bounds;
    ml_blocks blocks;
    ml_idmap vision; /* side << 16 | block -> an index into the scene's lists, plus 1 */
    ml_space_terrain terrain;

    /* Only an instance has the rest. */
    ml_idmap sides;      /* a player or team -> 2 for each thing owned here, plus 1 if admitted */
    uint32_t references; /* the objects that point to it, the instance's own included */
    bool closed;
};

/** Those of its map, or a point if it has none. */
ml_box ml_scene_space_bounds(const ml_scene_space *space, const ml_maps *maps);
/** Gives it those bounds, and empty blocks. */
void ml_scene_space_lay_out(ml_scene_space *space, const ml_maps *maps);
/** Frees what it holds. */
void ml_scene_space_free(ml_scene_space *space);
#endif
