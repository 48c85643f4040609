/* Sends a client the `map` and `terrain` messages that keep its copies of maps current. */
#include "view/viewer_state.h"

enum { TILES_PER_MESSAGE = 4096 };

static const uint32_t ALL_SENT = UINT32_MAX;

typedef struct {
    const ml_scene *scene;
    const ml_scene_space *space;
    ml_builder list;
    uint32_t width, first, length; /* the last two of the run that is not yet written */
    uint8_t terrain;
} run_writer;

static void end_run(run_writer *runs) {
    uint32_t parts[] = {runs->first % runs->width, runs->first / runs->width, runs->length,
                        runs->terrain};
    for (size_t i = 0; runs->length && i < ML_COUNT(parts); i++)
        ml_encode_number(ml_builder_item(&runs->list), parts[i]);
    runs->length = 0;
}

static void add_tile(run_writer *runs, uint32_t tile) {
    if (tile - runs->first < runs->length) return;
    uint8_t terrain = ml_terrain_at(runs->scene, runs->space, tile);
    if (tile != runs->first + runs->length || terrain != runs->terrain || !(tile % runs->width))
        end_run(runs);
    if (!runs->length++) runs->first = tile;
    runs->terrain = terrain;
}

/* Adds the instance's own tiles that the client has yet to be sent, or else the log's next. */
static void add_tiles(run_writer *runs, ml_terrain_held *held) {
    const ml_space_terrain *terrain = &runs->space->terrain;
    if (held->next_set == ALL_SENT) {
        size_t behind = terrain->logged - held->logged, count = ML_MIN(behind, TILES_PER_MESSAGE);
        for (size_t i = 0; i < count; i++)
            add_tile(runs, terrain->log.items[terrain->log.count - behind + i]);
        held->logged += count;
        return;
    }
    ml_cursor cursor = ml_ordered_seek(&terrain->set, held->next_set, 0);
    const ml_entry *set = ml_cursor_next(&cursor);
    for (int count = 0; set && count < TILES_PER_MESSAGE; count++, set = ml_cursor_next(&cursor))
        add_tile(runs, (uint32_t)set->key);
    held->next_set = set ? (uint32_t)set->key : ALL_SENT;
}

static bool lacks_tiles(const ml_scene_space *space, const ml_terrain_held *held) {
    return held->next_set != ALL_SENT || held->logged != space->terrain.logged;
}

static void write_changes(const ml_scene *scene, const ml_scene_space *space, ml_terrain_held *held,
                          ml_buffer *out) {
    const ml_map_revisions *revisions = &scene->terrain.revisions[space->map];
    ml_builder message = ml_message_begin(out, "terrain");
    if (space->instance) ml_put_number(&message, "instance", (double)space->instance);
    if (held->described != revisions->described) {
        ml_put_number(&message, "revision", (double)revisions->described);
        ml_put_member(&message, "terrains", ml_buffer_slice(&revisions->edit));
        ml_put_member(&message, "objects", ml_buffer_slice(&revisions->edit));
        held->described = revisions->described;
    }
    run_writer runs = {scene, space, ml_build_list(ml_builder_key(&message, "tiles")),
                       .width =
                           (uint32_t)ml_map_width(scene->terrain.maps.all.items[space->map].map)};
    add_tiles(&runs, held);
    end_run(&runs);
    ml_builder_end(&runs.list);
    if (lacks_tiles(space, held)) ml_put_bool(&message, "more", true);
    ml_builder_end(&message);
}

/* Nearly all clients are at one of a few places in a log, so each message is made once a step. */
static void send_changes(ml_viewer *viewer, const ml_scene_space *space, ml_terrain_held *held) {
    ml_view_scratch *scratch = viewer->scratch;
    uint64_t key = ml_hash_pair(ml_hash_pair(space->instance, held->logged),
                                ml_hash_pair(held->described, held->next_set));
    uint64_t *number = ml_idmap_put(&scratch->terrain_numbers, key | 1);
    if (!*number) {
        write_changes(viewer->scene, space, held, &scratch->message);
        ML_PUSH(scratch->terrain_cache,
                (ml_cached_terrain){*held, scratch->cache_bytes.size, scratch->message.size});
        ml_buffer_add(&scratch->cache_bytes, scratch->message.data, scratch->message.size);
        *number = scratch->terrain_cache.count;
    }
    const ml_cached_terrain *cached = &scratch->terrain_cache.items[*number - 1];
    *held = cached->after;
    viewer->sink.send(viewer->sink.context,
                      (ml_slice){scratch->cache_bytes.data + cached->offset, cached->size});
}

ml_terrain_held ml_terrain_fetched(const ml_scene *scene, const ml_scene_space *space) {
    if (space->map < 0) return (ml_terrain_held){0};
    return (ml_terrain_held){space->terrain.logged, scene->terrain.revisions[space->map].described,
                             space->instance && space->terrain.set.count ? 0 : ALL_SENT, true};
}

static void send_map(ml_viewer *viewer, const ml_scene_space *space) {
    const ml_scene_terrain *terrain = &viewer->scene->terrain;
    ml_builder message = ml_message_begin(&viewer->scratch->message, "map");
    if (space->instance) {
        ml_put_number(&message, "instance", (double)space->instance);
        ml_put_text(&message, "name", terrain->maps.all.items[space->map].name);
    }
    uint64_t revision = space->instance ? terrain->revisions[space->map].drawn : terrain->revision;
    ml_put_number(&message, "revision", (double)revision);
    ml_message_send(&message, viewer->sink);
}

/* Returns whether more is left. */
static bool sync_space(ml_viewer *viewer, const ml_scene_space *space, ml_terrain_held *held) {
    const ml_scene *scene = viewer->scene;
    if (space->map < 0) return false;
    const ml_map_revisions *revisions = &scene->terrain.revisions[space->map];
    bool edited = held->described != revisions->described;
    if (!held->fetched ||
        (edited && (!revisions->edit.size || held->described != revisions->earlier)) ||
        space->terrain.logged - held->logged > ml_terrain_most_changes(scene, space)) {
        send_map(viewer, space);
        *held = ml_terrain_fetched(scene, space);
        edited = false;
    }
    if (edited || lacks_tiles(space, held)) send_changes(viewer, space, held);
    return lacks_tiles(space, held);
}

void ml_viewer_sync_terrain(ml_viewer *viewer) {
    bool more = sync_space(viewer, &viewer->scene->main, &viewer->main_terrain);
    if (viewer->instance) more |= sync_space(viewer, viewer->instance, &viewer->instance_terrain);
    viewer->terrain_version = more ? 0 : viewer->scene->terrain.version;
    if (more) viewer->next_update_ms = viewer->scene->clock_ms;
}
