/* What must hold of any bytes read as a map. Shared by the fuzzer and the seeded mutation test. */
#ifndef ML_TESTS_MAP_CHECK_H
#define ML_TESTS_MAP_CHECK_H
#include <stdlib.h>

#include "marchland/map.h"

static bool object_is_sound(const ml_map *map, const ml_map_object *object) {
    for (int32_t i = 0; i < object->span_count; i++) {
        ml_span span = object->spans[i];
        if (span.length < 1 || !ml_map_contains(map, (ml_tile){span.x, span.y}) ||
            !ml_map_contains(map, (ml_tile){span.x + span.length - 1, span.y}))
            return false;
    }
    if (object->role != ML_ROLE_REGION && !ml_map_is_passage(object)) return true;
    const ml_map_object *found[ML_MAP_MAX_OVERLAP];
    int count = ml_map_objects_at(map, (ml_tile){object->spans[0].x, object->spans[0].y}, found);
    while (count && found[count - 1] != object) count--;
    return count > 0;
}

/** Whether they load. Aborts if they give neither a sound map nor a message. */
static bool check_map_bytes(const uint8_t *bytes, size_t size, const char *folder) {
    ml_error error = {0};
    ml_map *map = ml_map_parse(bytes, size, folder, NULL, &error);
    if (!map && !*error.message) abort();
    if (!map) return false;
    for (size_t i = 0; i < ml_map_tile_count(map); i++)
        if (ml_map_tiles(map)[i] >= ml_map_terrain_count(map)) abort();
    for (int32_t i = 0; i < map->object_count; i++)
        if (!object_is_sound(map, &map->objects[i])) abort();
    ml_map_free(map);
    return true;
}
#endif
