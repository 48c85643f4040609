#include "path/tables.h"

#include <pthread.h>
#include <sys/queue.h>

#include "path/bitmaps.h"
#include "path/closed_passes.h"
#include "path/hierarchy_builder.h"
#include "path/table_cache.h"

/* Raise this with any change to what the tables hold, so that no older file is used. */
enum { FORMAT = 6 };
/* A map up to this size builds in a few dozen milliseconds, and needs no file. */
enum { MAX_SMALL_TILES = 256 * 256 };
/* Up to this size, components and the overlay are shared even with no file. */
enum { MAX_TILES_ALL_SHARED = 512 * 512 };
enum { SECTIONS = sizeof(ml_table_sections) / sizeof(ml_section) };

typedef struct entry {
    union {
        ml_tables tables;
        ml_section list[SECTIONS];
    };
    LIST_ENTRY(entry) link;
    uint64_t key;
    int users;
    pthread_mutex_t building; /* so that a long build holds up only those who want its result */
    bool ready;
    ml_section file; /* the mapping that holds the sections, if one does */
    ml_landmarks landmarks;
} entry;

static LIST_HEAD(, entry) entries;
static pthread_mutex_t entries_lock = PTHREAD_MUTEX_INITIALIZER;

/* Terrains that no open tile has are left out, since the tables do not depend on them. */
static uint64_t key_of(const ml_graph *graph, ml_tables_wanted wanted, bool all_shared) {
    const ml_grid *grid = graph->grid;
    const uint64_t facts[] = {FORMAT,
                              sizeof(void *),
                              grid->layout.shape,
                              grid->layout.stagger,
                              (uint64_t)grid->width,
                              (uint64_t)grid->height,
                              wanted.bitmaps,
                              wanted.landmarks,
                              wanted.overlay,
                              wanted.portable,
                              wanted.leg_policy,
                              all_shared};
    uint64_t key = ml_hash_pair(ml_hash_bytes(facts, sizeof facts),
                                ml_hash_bytes(ML_VERSION, sizeof ML_VERSION));
    for (int t = 0; t < grid->terrain_count; t++)
        if (graph->tiles_of[t])
            key = ml_hash_pair(key + (uint64_t)t, ml_hash_bytes(&graph->cost[t], sizeof(double)));
    return ml_hash_pair(key, ml_hash_bytes(grid->tiles, (size_t)grid->width * grid->height));
}

static ml_section build_borders(const ml_cell_grid *cells, const ml_landmarks *landmarks) {
    ml_alt_borders *borders = ml_huge_alloc(cells->changed.count, sizeof *borders);
    for (size_t slot = 0; slot < cells->changed.count; slot++)
        for (int lane = 0; lane < 2 * ML_LANES; lane++) {
            bool top = lane < ML_LANES;
            int32_t number = cells->changed.items[slot];
            int spot = ml_side_spot(top ? ML_TOP : ML_LEFT, lane % ML_LANES);
            if (!ml_cell_at(cells, number)->weights[spot]) continue;
            ml_coord point = ml_cell_point(&cells->headers[number], spot);
            ml_landmarks_copy(landmarks, ml_graph_index(cells->graph, point),
                              top ? &borders[slot].top : &borders[slot].left, lane % ML_LANES);
        }
    return (ml_section){borders, cells->changed.count * sizeof *borders};
}

static void build_landmarks(ml_table_sections *out, const ml_cell_grid *cells) {
    ml_landmarks *landmarks = ML_NEW(ml_landmarks);
    ml_landmarks_build(landmarks, cells->graph, &cells->weights, &out->distance_blocks,
                       &out->distances);
    size_t tiles = cells->graph->size, doors = landmarks->rooms.doors.count;
    out->landmarks = (ml_section){landmarks, sizeof *landmarks};
    out->rooms = (ml_section){landmarks->rooms.of, tiles};
    out->doors = (ml_section){landmarks->rooms.doors.items, doors * sizeof(ml_door)};
    out->door_distances = (ml_section){landmarks->doors, doors * sizeof(ml_alt_distances)};
    out->door_states = ml_closed_passes_build(&landmarks->rooms, cells->graph);
    if (cells->weights.generation.exact) out->borders = build_borders(cells, landmarks);
}

static void build(ml_table_sections *out, ml_graph graph, ml_tables_wanted wanted,
                  bool all_shared) {
    out->terrain = (ml_section){ml_graph_read_terrain(&graph), graph.size};
    graph.generation = graph.terrain = out->terrain.data;
    ml_cell_grid cells;
    ml_cells_init(&cells, &graph, wanted.portable);
    ml_cells_read_terrain(&cells, &out->slots, &out->cells);
    ml_cells_share(&cells, out->slots, out->cells);
    ml_cells_change_all(&cells);
    if (wanted.bitmaps) out->bitmaps = ml_bitmaps_build(&graph);
    if (wanted.bitmaps && wanted.landmarks && !wanted.overlay)
        out->hierarchy = ml_hierarchy_build(&graph, out->bitmaps);
    if (wanted.landmarks) build_landmarks(out, &cells);
    if (all_shared) out->components = ml_components_build(&cells);
    if (all_shared && wanted.overlay)
        out->overlay = ml_overlay_build(&cells, out->landmarks.data, wanted.leg_policy);
    ml_cells_free(&cells);
}

/* The pointers in the stored copy are those of whoever built it. */
static void link_landmarks(entry *self) {
    const ml_table_sections *sections = &self->tables.sections;
    if (!sections->landmarks.size) return;
    self->landmarks = *(const ml_landmarks *)sections->landmarks.data;
    self->landmarks.terrain = sections->terrain.data;
    self->landmarks.rooms.of = sections->rooms.data;
    self->landmarks.rooms.doors.items = sections->doors.data;
    self->landmarks.tiles =
        (ml_landmark_table){sections->distance_blocks.size ? sections->distance_blocks.data : NULL,
                            sections->distances.data};
    self->landmarks.doors = sections->door_distances.data;
    self->tables.landmarks = &self->landmarks;
}

static void free_sections(ml_section *list) {
    for (int i = 0; i < SECTIONS; i++) free(list[i].data);
}

/* The builder changes to the file too, or it would be the one process with a copy of its own. */
static void move_to_cache(entry *self, const char *cache) {
    ml_section built[SECTIONS];
    memcpy(built, self->list, sizeof built);
    ml_table_cache_store(cache, self->key, built, SECTIONS);
    self->file = ml_table_cache_load(cache, self->key, self->list, SECTIONS);
    if (self->file.size) free_sections(built);
}

/* Checking a file reads all of it, but only long routes need the overlay, and only where blockers
 * have not replaced it. */
static void page_out_overlay(const ml_shared_overlay *overlay) {
    ml_table_cache_page_out(overlay->clusters);
    ml_table_cache_page_out(overlay->legs);
}

static entry *find_or_add(uint64_t key) {
    pthread_mutex_lock(&entries_lock);
    entry *self = LIST_FIRST(&entries);
    while (self && self->key != key) self = LIST_NEXT(self, link);
    if (!self) {
        self = ML_NEW(entry);
        self->key = key;
        pthread_mutex_init(&self->building, NULL);
        LIST_INSERT_HEAD(&entries, self, link);
    }
    self->users++;
    pthread_mutex_unlock(&entries_lock);
    return self;
}

const ml_tables *ml_tables_acquire(const ml_graph *graph, ml_tables_wanted wanted,
                                   const char *cache) {
    int32_t tiles = graph->grid->width * graph->grid->height;
    if (tiles <= MAX_SMALL_TILES) cache = NULL;
    bool all_shared = cache || tiles <= MAX_TILES_ALL_SHARED;
    entry *self = find_or_add(key_of(graph, wanted, all_shared));
    pthread_mutex_lock(&self->building);
    if (!self->ready) {
        if (cache) self->file = ml_table_cache_load(cache, self->key, self->list, SECTIONS);
        if (!self->file.size) build(&self->tables.sections, *graph, wanted, all_shared);
        if (!self->file.size && cache) move_to_cache(self, cache);
        self->tables.mapped = self->file.size;
        if (self->tables.mapped) page_out_overlay(&self->tables.sections.overlay);
        link_landmarks(self);
        self->ready = true;
    }
    pthread_mutex_unlock(&self->building);
    return &self->tables;
}

void ml_tables_release(const ml_tables *tables) {
    if (!tables) return;
    entry *self = (entry *)tables;
    pthread_mutex_lock(&entries_lock);
    bool last = --self->users == 0;
    if (last) LIST_REMOVE(self, link);
    pthread_mutex_unlock(&entries_lock);
    if (!last) return;
    if (self->file.size)
        ml_table_cache_unload(self->file);
    else
        free_sections(self->list);
    pthread_mutex_destroy(&self->building);
    free(self);
}
