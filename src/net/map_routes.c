#include "net/map_routes.h"

#include "net/http_response.h"
#include "view/map_description.h"

/* A file's budget: 1 MB, which takes a few milliseconds. The rest goes out uncompressed meanwhile.
 */
enum { PARTS_AT_ONCE = 16, COMPRESS_EVERY_MS = 100 };

static const char NAMED[] = "/maps/", DESCRIPTION[] = "/map.json", TILES[] = "/terrain.bin";

typedef struct {
    ml_static_file file;
    uint64_t scene, revision; /* that it was written from */
    int64_t compress_ms;      /* when it next has a budget */
} map_file;

struct ml_map_routes {
    ml_sockets *sockets;
    ML_VEC(map_file) files;
};

/* Finds the map, and which of its two files the path is for. */
static bool parse(const ml_map_routes *routes, const char *path, ml_scene_map *map, bool *tiles) {
    const char *last = strrchr(path, '/');
    if (!last) return false;
    *tiles = !strcmp(last, TILES);
    if (!*tiles && strcmp(last, DESCRIPTION) != 0) return false;
    const ml_scene *scene = routes->sockets->manager->scene;
    if (last == path) return ml_scene_find_map(scene, "", map);
    size_t length = (size_t)(last - path), prefix = strlen(NAMED);
    if (length <= prefix || strncmp(path, NAMED, prefix) != 0) return false;
    ML_SCOPED char *name = ml_copy(path + prefix, length - prefix);
    return ml_scene_find_map(scene, name, map);
}

static void drop_files_of_lost_maps(ml_map_routes *routes) {
    ml_scene_map map;
    bool tiles;
    for (size_t i = routes->files.count; i--;) {
        map_file *each = &routes->files.items[i];
        if (parse(routes, each->file.path, &map, &tiles)) continue;
        ml_http_detach(routes->sockets, &each->file);
        ml_static_file_free(&each->file);
        *each = routes->files.items[--routes->files.count];
    }
}

static map_file *file_at(ml_map_routes *routes, const char *path) {
    for (size_t i = 0; i < routes->files.count; i++)
        if (!strcmp(routes->files.items[i].file.path, path)) return &routes->files.items[i];
    drop_files_of_lost_maps(routes);
    ML_PUSH(routes->files, (map_file){.file = ml_static_file_new(path)});
    return &routes->files.items[routes->files.count - 1];
}

static const ml_static_file *find(ml_map_routes *routes, const char *path, size_t budget) {
    const ml_session_manager *manager = routes->sockets->manager;
    ml_scene_map map;
    bool tiles;
    if (!parse(routes, path, &map, &tiles)) return NULL;
    map_file *kept = file_at(routes, path);
    uint64_t revision = tiles ? map.tiles_revision : map.description_revision;
    bool stale = kept->scene != manager->scenes || kept->revision != revision;
    if (manager->clock_ms < kept->compress_ms) budget = 0;
    if (!stale && !(budget && kept->file.stored_parts)) return &kept->file;

    ML_SCOPED_BUFFER(description);
    if (stale && !tiles) ml_map_describe(map.map, &description);
    ml_slice bytes = tiles ? map.tiles : ml_buffer_slice(stale ? &description : &kept->file.plain);
    ml_http_detach(routes->sockets, &kept->file);
    ml_static_file_write(&kept->file, bytes, budget);
    kept->scene = manager->scenes;
    kept->revision = revision;
    if (budget) kept->compress_ms = manager->clock_ms + COMPRESS_EVERY_MS;
    return &kept->file;
}

const ml_static_file *ml_map_routes_find(ml_map_routes *routes, const char *path) {
    return find(routes, path, PARTS_AT_ONCE);
}

ml_map_routes *ml_map_routes_new(ml_sockets *sockets) {
    ml_map_routes *routes = ML_NEW(ml_map_routes);
    routes->sockets = sockets;
    find(routes, DESCRIPTION, SIZE_MAX); /* no client waits yet */
    find(routes, TILES, SIZE_MAX);
    return routes;
}

void ml_map_routes_free(ml_map_routes *routes) {
    if (!routes) return;
    for (size_t i = 0; i < routes->files.count; i++)
        ml_static_file_free(&routes->files.items[i].file);
    free(routes->files.items);
    free(routes);
}
