#include "world/maps.h"

#include <inttypes.h>
#include <stdio.h>

#include "map/pack.h"

ml_value ml_name_value(const char *name) {
    ML_SCOPED_BUFFER(encoded);
    ml_encode_text(&encoded, name);
    return ml_value_decode(ml_buffer_slice(&encoded));
}

static uint64_t key_of(const char *name) {
    ml_value value = ml_name_value(name);
    uint64_t key = ml_name_key(value);
    ml_value_free(value);
    return key;
}

static char *next_name(ml_reader *in) {
    ml_slice name = ml_codec_string(ml_decode_value(in));
    return ml_copy(name.size ? (const void *)name.data : "", name.size);
}

static bool define_terrains(ml_map *map, ml_slice settings, ml_error *error) {
    for (ml_reader in = ml_codec_contents(ml_codec_get(settings, "terrains"));
         ml_reader_more(&in);) {
        ML_SCOPED char *name = next_name(&in);
        ml_error cause;
        if (!ml_map_define_terrain(map, name, ml_codec_number(ml_decode_value(&in), 0), &cause))
            return ml_fail(error, "game.lua: terrains: %s", cause.message);
    }
    return true;
}

static void describe(ml_named_map *named) {
    const ml_map *map = named->map;
    if (map->grid) {
        named->high = (ml_position){map->grid->width, map->grid->height};
    } else {
        named->low = (ml_position){map->mesh->min.x, map->mesh->min.y};
        named->high = (ml_position){map->mesh->max.x, map->mesh->max.y};
    }
    for (int i = ml_map_terrain_count(map); --i > ML_TERRAIN_VOID;)
        ml_idmap_set(&named->terrains, key_of(ml_map_terrains(map)[i].name), (uint64_t)i);
}

static bool read_next(ml_maps *maps, ml_reader *in, ml_slice settings, ml_error *error) {
    ML_PUSH(maps->all, (ml_named_map){.name = next_name(in)});
    ml_named_map *named = &maps->all.items[maps->all.count - 1];
    named->map = ml_map_unpack(ml_codec_string(ml_decode_value(in)), error);
    if (!named->map) return false;
    snprintf(named->fingerprint, sizeof named->fingerprint, "%016" PRIx64,
             ml_map_fingerprint(named->map));
    if (!define_terrains(named->map, settings, error)) return false;
    describe(named);
    ml_idmap_set(&maps->numbers, key_of(named->name), maps->all.count);
    return true;
}

/* A plain map packs to almost nothing, so the size of a bundle does not bound this. */
static bool check_size(ml_slice packed, ml_error *error) {
    size_t bytes = 0;
    for (ml_reader in = ml_codec_contents(packed); ml_reader_more(&in);) {
        ml_decode_value(&in);
        bytes += ml_map_body_bytes(ml_codec_string(ml_decode_value(&in)));
    }
    return bytes <= ML_MAP_MAX_BODY_BYTES ||
           ml_fail(error, "the game's maps take more than %d MB in all",
                   ML_MAP_MAX_BODY_BYTES >> 20);
}

bool ml_maps_read(ml_maps *maps, ml_slice packed, ml_slice settings, ml_error *error) {
    *maps = (ml_maps){0};
    bool ok = check_size(packed, error);
    for (ml_reader in = ml_codec_contents(packed); ok && ml_reader_more(&in);)
        ok = read_next(maps, &in, settings, error);
    if (ok && ml_maps_find(maps, "") != 0) ok = ml_fail(error, "these rules come with no map");
    if (!ok) ml_maps_free(maps);
    return ok;
}

void ml_maps_free(ml_maps *maps) {
    for (size_t i = 0; i < maps->all.count; i++) {
        free(maps->all.items[i].name);
        ml_map_free(maps->all.items[i].map);
        ml_idmap_free(&maps->all.items[i].terrains);
    }
    free(maps->all.items);
    ml_idmap_free(&maps->numbers);
    *maps = (ml_maps){0};
}

uint64_t ml_maps_key(ml_slice packed, ml_slice settings) {
    ml_slice terrains = ml_codec_get(settings, "terrains");
    uint64_t key = ml_hash_bytes(terrains.data, terrains.size);
    for (ml_reader in = ml_codec_contents(packed); ml_reader_more(&in);) {
        ml_slice name = ml_decode_value(&in);
        key = ml_hash_pair(key, ml_hash_bytes(name.data, name.size));
        key = ml_hash_pair(key, ml_map_digest(ml_codec_string(ml_decode_value(&in))));
    }
    return key;
}

int ml_maps_find(const ml_maps *maps, const char *name) {
    return (int)ml_idmap_get(&maps->numbers, key_of(name)) - 1;
}

uint64_t ml_next_object_key(ml_idmap *namesakes, const ml_map_object *object) {
    uint64_t name = ml_hash_pair(object->role, ml_hash_bytes(object->name, strlen(object->name)));
    return ml_hash_pair(name, (*ml_idmap_put(namesakes, name | 1))++) | 1;
}
