/* Keeps the quadtree of areas in step with the world's entities and with the work done among them.
 * Areas only say who runs what, so they are not part of the world's state. */
#include "engine/state.h"

enum {
    SPLIT_WORK = 400000,
    MERGE_WORK = 200000 /* instructions a tick */,
    MERGE_DELAY_TICKS = 50,
    MESH_BLOCKS = 64
};

/* A navmesh may lie anywhere, at any scale. */
static ml_position to_areas(const ml_engine *engine, ml_position at) {
    const ml_mesh *mesh = engine->map->mesh;
    return mesh ? (ml_position){at.x - mesh->min.x, at.y - mesh->min.y} : at;
}

static void follow(ml_engine *engine, ml_id id) {
    ml_record record = ml_world_find(engine->world, id);
    ml_position at;
    if (!record.kind || !ml_record_position(engine->world, record, ML_NEVER, &at)) {
        ml_areas_remove(engine->areas, id);
        return;
    }
    at = to_areas(engine, at);
    if (!ml_areas_move(engine->areas, id, at.x, at.y))
        ml_areas_insert(engine->areas, id, at.x, at.y);
}

void ml_areas_begin(ml_engine *engine) {
    const ml_grid *grid = engine->map->grid;
    ml_position size = grid ? (ml_position){grid->width, grid->height}
                            : to_areas(engine, (ml_position){engine->map->mesh->max.x + 1,
                                                             engine->map->mesh->max.y + 1});
    ml_areas_config config = ml_areas_defaults(size.x, size.y);
    if (!grid) config.block = (uint32_t)ceil(fmax(size.x, size.y) / MESH_BLOCKS);
    config.split_work_above = SPLIT_WORK;
    config.merge_work_below = MERGE_WORK;
    config.merge_delay = MERGE_DELAY_TICKS;
    config.entity_events = false;
    engine->areas = ml_areas_new(&config, NULL);
    const ml_world *world = engine->world;
    for (uint32_t i = 0; i < world->kind_count; i++) {
        const ml_kind *kind = &world->kinds[i];
        for (size_t row = 0; kind->by_place.count && row < kind->rows.count; row++)
            if (kind->rows.items[row]) follow(engine, kind->rows.items[row]);
    }
}

static void force_change(ml_engine *engine) {
    ml_rng rng = {engine->options.shuffle ^ engine->world->sequence};
    double side =
        engine->map->grid ? ML_MAX(engine->map->grid->width, engine->map->grid->height) : 100;
    double x = ml_rng_unit(&rng) * side, y = ml_rng_unit(&rng) * side;
    ml_area_id area = ml_areas_owner(engine->areas, x, y);
    if (ml_rng_below(&rng, 3))
        ml_areas_split(engine->areas, area);
    else
        ml_areas_merge(engine->areas, area / 4);
}

void ml_areas_follow(ml_engine *engine) {
    const ml_places *places = engine->world->places;
    for (size_t i = 0; i < places->disturbed.count; i++) follow(engine, places->disturbed.items[i]);
    if (engine->options.shuffle) force_change(engine);
    size_t changes;
    ml_areas_update(engine->areas, &changes);
}

void ml_areas_count_work(ml_engine *engine, const ml_event *event, int64_t spent) {
    if (!event->placed) return;
    ml_position at = to_areas(engine, event->at);
    ml_areas_add_work(engine->areas, at.x, at.y, (double)spent);
}

ml_area_id ml_event_area(const ml_engine *engine, const ml_event *event) {
    ml_position at = to_areas(engine, event->at);
    return event->placed ? ml_areas_owner(engine->areas, at.x, at.y) : 0;
}

void ml_areas_status(const ml_engine *engine, ml_buffer *out) {
    static const char *const keys[] = {"entities", "height", "id", "width", "work", "x", "y"};
    size_t count = ml_areas_count(engine->areas);
    ml_area *areas = ml_alloc(count, sizeof *areas);
    ml_areas_list(engine->areas, areas, count);
    ml_position shift = to_areas(engine, (ml_position){0, 0});
    ml_encode_list(out, count);
    for (const ml_area *area = areas; area < areas + count; area++) {
        double values[] = {area->entities,    area->height,      area->id,         area->width,
                           round(area->work), area->x - shift.x, area->y - shift.y};
        ml_encode_map(out, ML_COUNT(keys));
        for (size_t i = 0; i < ML_COUNT(keys); i++) {
            ml_encode_text(out, keys[i]);
            ml_encode_number(out, values[i]);
        }
    }
    free(areas);
}
