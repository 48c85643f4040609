/* Terrain generations. Routers' tables are built from one, and routes depend on which, so it is
 * state of the world (world/terrain.h). When terrain has changed enough, routers for the present
 * terrain are built, off the tick thread if the engine is live, and an input adopts them:
 *
 *   generation   { instance, except = { x, y, name or false, ... } }
 *
 * The new generation is the terrain in force, but for the sites that changed during the build. */
#include "base/builder.h"
#include "engine/state.h"
#include "world/terrain.h"

/* With more exceptions than this, the routers are dropped and built again. */
enum { MOST_EXCEPTIONS = 1 << 16 };
/* A live engine rests this many times as long as it built for, which bounds the CPU it takes. */
enum { REST_FACTOR = 9 };

static void build(const ml_task *task) {
    ml_generations *self = task->context;
    double began = ml_monotonic_seconds();
    ml_rebuild_run(self->rebuild, ml_route_setup_retain(self->rebuild->before), NULL);
    double now = ml_monotonic_seconds();
    if (self->thread) self->rests_until = now + REST_FACTOR * (now - began);
    self->built = true;
}

static void free_rebuild(const ml_task *task) { ml_rebuild_free(task->context); }

static void run_task(const ml_generations *self, ml_task task) {
    if (!self->thread || !ml_task_queue_add(self->thread, task)) task.run(&task);
}

void ml_generations_begin(ml_engine *engine) {
    ml_generations *self = &engine->generations;
    ml_routing *routing = &engine->routing;
    if (!routing->outdated.count || engine->options.replays || self->rebuild ||
        ml_monotonic_seconds() < self->rests_until)
        return;
    ml_rebuild *rebuild = ml_rebuild_new(routing);
    ML_EACH_SPACE(routing, space) {
        if (!ml_idmap_find(&routing->outdated, ml_space_key(space->instance)) ||
            !ml_idmap_diff(&space->obstacles.generation, &space->obstacles.terrain, NULL, NULL))
            continue;
        ml_obstacles *known = &ml_rebuild_add(rebuild, space)->known;
        ml_idmap_free(&known->generation);
        known->generation = ml_idmap_copy(&known->terrain);
    }
    ml_idmap_clear(&routing->outdated);
    if (!rebuild->spaces.count) {
        ml_rebuild_free(rebuild);
        return;
    }
    if (engine->options.live && !self->thread) self->thread = ml_task_queue_new("ml-routers");
    self->rebuild = rebuild;
    run_task(self, (ml_task){.run = build, .context = self});
}

/* A reload has copied the generation that is in use, so none is adopted until that is over. */
bool ml_generations_are_due(const ml_generations *self) {
    return self->inputs.size || (self->built && !self->reloads);
}

typedef struct {
    ml_world *world;
    const ml_space *space;
    ml_builder list;
} site_visit;

/* The name that has this key on the space's map, or NULL. */
static const char *name_of(const ml_space *space, uint64_t key) {
    uint64_t terrain = ml_idmap_get(&space->source->named->terrains, key);
    return terrain ? ml_map_terrains(space->source->map)[terrain].name : NULL;
}

static void list_exception(void *context, uint64_t key, uint64_t terrain) {
    site_visit *visit = context;
    const char *name = name_of(visit->space, terrain);
    ml_encode_number(ml_builder_item(&visit->list), ml_key_tile(key).x);
    ml_encode_number(ml_builder_item(&visit->list), ml_key_tile(key).y);
    if (name)
        ml_encode_text(ml_builder_item(&visit->list), name);
    else
        ml_encode_bool(ml_builder_item(&visit->list), false);
}

static void write_input(const ml_space *space, const ml_idmap *generation, ml_buffer *out) {
    ml_builder map = ml_build_map(out);
    site_visit visit = {.space = space, .list = ml_build_list(ml_builder_key(&map, "except"))};
    ml_idmap_diff(&space->obstacles.terrain, generation, list_exception, &visit);
    ml_builder_end(&visit.list);
    ml_put_number(&map, "instance", (double)space->instance);
    ml_builder_end(&map);
}

static void store_site(ml_world *world, const ml_space *space, ml_tile tile, uint64_t terrain) {
    const char *name = name_of(space, terrain);
    ml_record record = ml_world_terrain(world, (ml_site){space->instance, tile});
    if (!record.kind && !name) return;
    if (!record.kind) { /* it was reset during the build */
        record = ml_world_spawn(world, world->next_id++, (uint32_t)(world->terrain - world->kinds));
        ml_world_set(world, record, ML_FIELD_X, ml_from_number(tile.x));
        ml_world_set(world, record, ML_FIELD_Y, ml_from_number(tile.y));
        ml_role_set(world, record, ML_ROLE_INSTANCE, ml_from_ref(space->instance));
    }
    if (!name && ml_role_get(record, ML_TERRAIN_NAME) == ML_NIL)
        ml_world_remove(world, record);
    else
        ml_role_set(world, record, ML_TERRAIN_GENERATION, name ? ml_name_value(name) : ML_NIL);
}

static void store_change(void *context, uint64_t key, uint64_t terrain) {
    site_visit *visit = context;
    store_site(visit->world, visit->space, ml_key_tile(key), terrain);
}

/* The exceptions go first and in order, since only they can need ids. */
static void store_generation(ml_world *world, ml_space *space, ml_slice exceptions) {
    ml_idmap next = ml_idmap_copy(&space->obstacles.terrain);
    for (ml_reader in = ml_codec_contents(exceptions); ml_reader_more(&in);) {
        ml_tile tile = {(int32_t)ml_decode_item(&in).number, 0};
        tile.y = (int32_t)ml_decode_item(&in).number;
        ml_value name = ml_value_decode(ml_decode_value(&in));
        uint64_t key = ml_name_key(name), terrain = name_of(space, key) ? key : 0;
        ml_value_free(name);
        store_site(world, space, tile, terrain);
        ml_idmap_set(&next, ml_tile_key(tile), terrain);
        ml_idmap_set(&space->obstacles.generation, ml_tile_key(tile), terrain);
    }
    ml_idmap_diff(&space->obstacles.generation, &next, store_change,
                  &(site_visit){.world = world, .space = space});
    ml_world_reindex(world);
    ml_idmap_free(&space->obstacles.generation);
    space->obstacles.generation = next;
}

/* `rebuilt` may have no routers. It is left with those that were in use. */
static void adopt(ml_engine *engine, ml_slice input, ml_rebuilt_space *rebuilt) {
    ml_routing *routing = &engine->routing;
    /* An instance that was reset during the build has no space of its own after a restart. */
    ml_space *space =
        ml_routing_own_space(routing, (ml_id)ml_codec_number(ml_codec_get(input, "instance"), 0));
    ml_log_input(&engine->changes, 0, ml_slice_of("generation"), input);
    if (!space) return;
    store_generation(engine->world, space, ml_codec_get(input, "except"));
    rebuilt->source = space->source;
    ml_rebuilt_catch_up(rebuilt, routing, space);
    ml_routers *old = space->routers;
    space->routers = rebuilt->routers;
    rebuilt->routers = old;
    ml_routing_review(routing, space);
    ml_idmap_put(&routing->changed, ml_space_key(space->instance));
    engine->generations.adopted++;
}

static int by_instance(const void *left, const void *right) {
    const ml_rebuilt_space *a = left, *b = right;
    return (a->instance > b->instance) - (a->instance < b->instance);
}

static void adopt_built(ml_engine *engine, ml_rebuild *rebuild) {
    ml_routing *routing = &engine->routing;
    qsort(rebuild->spaces.items, rebuild->spaces.count, sizeof *rebuild->spaces.items, by_instance);
    for (size_t i = 0; i < rebuild->spaces.count; i++) {
        ml_rebuilt_space *rebuilt = &rebuild->spaces.items[i];
        const ml_space *space = ml_idmap_pointer(&routing->spaces, ml_space_key(rebuilt->instance));
        if (!space) continue;
        if (rebuild->setup != routing->setup ||
            ml_idmap_diff(&space->obstacles.terrain, &rebuilt->known.generation, NULL, NULL) >
                MOST_EXCEPTIONS) {
            ml_routing_review(routing, space);
            continue;
        }
        ML_SCOPED_BUFFER(input);
        write_input(space, &rebuilt->known.generation, &input);
        adopt(engine, ml_buffer_slice(&input), rebuilt);
    }
}

void ml_generations_adopt(ml_engine *engine) {
    ml_generations *self = &engine->generations;
    if (!ml_generations_are_due(self)) return;
    for (ml_reader in = ml_reader_of(ml_buffer_slice(&self->inputs)); ml_reader_more(&in);) {
        ml_rebuilt_space rebuilt = {0};
        adopt(engine, ml_read_sized(&in), &rebuilt);
        ml_routers_free(rebuilt.routers);
    }
    self->inputs.size = 0;
    if (self->built) {
        adopt_built(engine, self->rebuild);
        run_task(self, (ml_task){.run = free_rebuild, .context = self->rebuild});
        self->rebuild = NULL;
        self->built = false;
    }
    ml_search_queue_restart(engine);
}

void ml_generations_free(ml_generations *self) {
    ml_task_queue_free(self->thread);
    ml_rebuild_free(self->rebuild);
    ml_buffer_free(&self->inputs);
}
