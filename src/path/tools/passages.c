#include "marchland/path_tools.h"

void ml_router_set_passage(ml_router *router, const ml_map_object *passage, bool closed,
                           ml_team team) {
    for (const ml_span *span = passage->spans; span < passage->spans + passage->span_count; span++)
        for (ml_tile tile = {span->x, span->y}; tile.x < span->x + span->length; tile.x++) {
            if (closed)
                ml_router_block(router, tile, team);
            else
                ml_router_unblock(router, tile);
        }
}

void ml_router_close_passages(ml_router *router, const ml_map *map) {
    for (int32_t i = 0; i < map->object_count; i++)
        if (map->objects[i].closed)
            ml_router_set_passage(router, &map->objects[i], true, map->objects[i].team);
}
