#include "engine/areas.h"

#include "base/builder.h"

enum { SPLIT_WORK = 400000, MERGE_WORK = 200000 }; /* instructions a tick */
enum { MERGE_DELAY_TICKS = 50, MESH_BLOCKS = 64 };

/* The quadtree begins at (0, 0), and a navmesh may lie anywhere. */
static ml_position to_areas(const ml_world_areas *areas, ml_position at) {
    return (ml_position){at.x - areas->low.x, at.y - areas->low.y};
}

static void follow(ml_world_areas *areas, ml_id id) {
    ml_record record = ml_world_find(areas->world, id);
    ml_position at;
    if (!record.kind || record.kind->internal || ml_record_instance(record) ||
        !ml_record_position(areas->world, record, ML_NEVER, &at)) {
        ml_areas_remove(areas->tree, id);
        return;
    }
    at = to_areas(areas, at);
    if (!ml_areas_move(areas->tree, id, at.x, at.y)) ml_areas_insert(areas->tree, id, at.x, at.y);
}

void ml_world_areas_init(ml_world_areas *areas, const ml_world *world, const ml_named_map *map) {
    ml_areas_free(areas->tree);
    *areas = (ml_world_areas){world, map->low, map->high, NULL};
    const ml_grid *grid = map->map->grid;
    double margin = grid ? 0 : 1;
    ml_position size =
        to_areas(areas, (ml_position){areas->high.x + margin, areas->high.y + margin});
    ml_areas_config config = ml_areas_defaults(size.x, size.y);
    if (!grid) config.block = (uint32_t)ceil(fmax(size.x, size.y) / MESH_BLOCKS);
    config.split_work_above = SPLIT_WORK;
    config.merge_work_below = MERGE_WORK;
    config.merge_delay = MERGE_DELAY_TICKS;
    config.entity_events = false;
    areas->tree = ml_areas_new(&config, NULL);
    for (uint32_t i = 0; i < world->kind_count; i++) {
        const ml_kind *kind = &world->kinds[i];
        for (size_t row = 0; kind->by_place.count && row < kind->rows.count; row++)
            if (kind->rows.items[row]) follow(areas, kind->rows.items[row]);
    }
}

static void force_change(ml_world_areas *areas, uint64_t shuffle) {
    ml_rng rng = {shuffle ^ areas->world->sequence};
    double side = areas->world->geometry.tiled ? fmax(areas->high.x, areas->high.y) : 100;
    double x = ml_rng_unit(&rng) * side, y = ml_rng_unit(&rng) * side;
    ml_area_id area = ml_areas_owner(areas->tree, x, y);
    if (ml_rng_below(&rng, 3))
        ml_areas_split(areas->tree, area);
    else
        ml_areas_merge(areas->tree, area / 4);
}

void ml_world_areas_follow(ml_world_areas *areas) {
    for (size_t i = 0; i < areas->world->places->dirty.count; i++)
        follow(areas, areas->world->places->dirty.items[i]);
}

void ml_world_areas_balance(ml_world_areas *areas, uint64_t shuffle) {
    if (shuffle) force_change(areas, shuffle);
    size_t changes;
    ml_areas_update(areas->tree, &changes);
}

void ml_world_areas_add_work(ml_world_areas *areas, ml_id instance, ml_position at,
                             int64_t instructions) {
    if (instance) return;
    at = to_areas(areas, at);
    ml_areas_add_work(areas->tree, at.x, at.y, (double)instructions);
}

uint32_t ml_world_area_at(const ml_world_areas *areas, ml_id instance, ml_position at) {
    if (instance) return (uint32_t)ml_mix(instance) | UINT32_C(1) << 31;
    at = to_areas(areas, at);
    return ml_areas_owner(areas->tree, at.x, at.y);
}

void ml_world_areas_describe(const ml_world_areas *areas, ml_buffer *out) {
    size_t count = areas->tree ? ml_areas_count(areas->tree) : 0;
    ML_SCOPED ml_area *list = ml_alloc(count, sizeof *list);
    if (count) ml_areas_list(areas->tree, list, count);
    ml_encode_list(out, count);
    for (const ml_area *area = list; area < list + count; area++) {
        ml_builder map = ml_build_map(out);
        ml_put_number(&map, "entities", area->entities);
        ml_put_number(&map, "height", area->height);
        ml_put_number(&map, "id", area->id);
        ml_put_number(&map, "width", area->width);
        ml_put_number(&map, "work", round(area->work));
        ml_put_number(&map, "x", area->x + areas->low.x);
        ml_put_number(&map, "y", area->y + areas->low.y);
        ml_builder_end(&map);
    }
}
