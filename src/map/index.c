/* Which regions, gates and docks lie on a tile: each row holds their runs, sorted by column. */
#include "map/index.h"

static bool indexed(const ml_map_object *object) {
    return object->role == ML_ROLE_REGION || ml_map_is_passage(object);
}

static int by_first_column(const void *left, const void *right) {
    const ml_cover *a = left, *b = right;
    return a->first != b->first ? a->first - b->first : a->object - b->object;
}

static void gather_covers(ml_map *map) {
    int32_t height = ml_map_height(map), *starts = ml_alloc((size_t)height + 1, sizeof *starts);
    for (int32_t i = 0; i < map->object_count; i++)
        for (int32_t s = 0; indexed(&map->objects[i]) && s < map->objects[i].span_count; s++)
            starts[map->objects[i].spans[s].y]++;
    for (int32_t y = 1; y <= height; y++) starts[y] += starts[y - 1];
    ml_cover *covers = ml_alloc((size_t)starts[height], sizeof *covers);
    for (int32_t i = 0; i < map->object_count; i++)
        for (int32_t s = 0; indexed(&map->objects[i]) && s < map->objects[i].span_count; s++) {
            ml_span span = map->objects[i].spans[s];
            covers[--starts[span.y]] = (ml_cover){span.x, span.x + span.length - 1, 0, i};
        }
    map->index->covers = covers;
    map->index->row_starts = starts;
}

static bool order_row(ml_cover *covers, int32_t count, int32_t y, ml_error *error) {
    qsort(covers, (size_t)count, sizeof *covers, by_first_column);
    int32_t open_until[ML_MAP_MAX_OVERLAP], open = 0;
    for (int32_t i = 0; i < count; i++) {
        covers[i].reach = i ? ML_MAX(covers[i].last, covers[i - 1].reach) : covers[i].last;
        for (int32_t o = open - 1; o >= 0; o--)
            if (open_until[o] < covers[i].first) open_until[o] = open_until[--open];
        if (open == ML_MAP_MAX_OVERLAP)
            return ml_fail(error, "more than %d regions, gates and docks overlap at (%d, %d)",
                           ML_MAP_MAX_OVERLAP, covers[i].first, y);
        open_until[open++] = covers[i].last;
    }
    return true;
}

/* A county that fills its commandery is still inside it. */
static int level_rank(const ml_map_object *object) {
    static const char *const levels[] = {"state", "commandery", "county"};
    for (int i = 0; i < (int)ML_COUNT(levels); i++)
        if (!strcmp(object->level, levels[i])) return i;
    return (int)ML_COUNT(levels) + ml_map_is_passage(object);
}

static bool outranks(const ml_map_object *a, const ml_map_object *b) {
    if (a->tile_count != b->tile_count) return a->tile_count > b->tile_count;
    return level_rank(a) != level_rank(b) ? level_rank(a) < level_rank(b) : a < b;
}

int ml_map_objects_at(const ml_map *map, ml_tile tile,
                      const ml_map_object *out[ML_MAP_MAX_OVERLAP]) {
    if (!map->index->covers || !ml_map_contains(map, tile)) return 0;
    const ml_cover *covers = map->index->covers;
    int32_t start = map->index->row_starts[tile.y];
    int32_t low = start, high = map->index->row_starts[tile.y + 1];
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (covers[middle].first <= tile.x)
            low = middle + 1;
        else
            high = middle;
    }
    int count = 0;
    for (int32_t i = low - 1; i >= start && covers[i].reach >= tile.x; i--) {
        if (covers[i].last < tile.x) continue;
        const ml_map_object *object = &map->objects[covers[i].object];
        int place = count++;
        for (; place && outranks(object, out[place - 1]); place--) out[place] = out[place - 1];
        out[place] = object;
    }
    return count;
}

/* Neighbours of one level may overlap along a border, which makes neither the other's parent. */
static void find_parent(const ml_map *map, ml_map_object *region) {
    const ml_map_object *around[ML_MAP_MAX_OVERLAP];
    int count = ml_map_objects_at(map, region->at, around);
    bool unranked = !strcmp(region->level, "region");
    for (int i = 0; i < count && around[i] != region; i++)
        if (around[i]->role == ML_ROLE_REGION &&
            (unranked || strcmp(around[i]->level, region->level) != 0))
            region->parent = around[i];
}

bool ml_map_build_index(ml_map *map, ml_error *error) {
    gather_covers(map);
    const int32_t *starts = map->index->row_starts;
    for (int32_t y = 0; y < ml_map_height(map); y++)
        if (!order_row(map->index->covers + starts[y], starts[y + 1] - starts[y], y, error))
            return false;
    for (int32_t i = 0; i < map->object_count; i++)
        if (map->objects[i].role == ML_ROLE_REGION) find_parent(map, &map->objects[i]);
    return true;
}

int32_t ml_map_crossings(const ml_map *map, const ml_tile *tiles, int32_t count, ml_crossing *out,
                         int32_t capacity) {
    const ml_map_object *inside[2][ML_MAP_MAX_OVERLAP];
    int32_t found = 0;
    int before_count = 0;
    for (int32_t step = 0; step < count; step++) {
        const ml_map_object **now = inside[step % 2], **before = inside[1 - step % 2];
        int now_count = ml_map_objects_at(map, tiles[step], now);
        for (int i = 0; i < now_count; i++) {
            int same = 0;
            while (same < before_count && before[same] != now[i]) same++;
            if (same < before_count) continue;
            if (found < capacity) out[found] = (ml_crossing){now[i], step};
            found++;
        }
        before_count = now_count;
    }
    return found;
}
