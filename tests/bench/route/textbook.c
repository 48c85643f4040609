#include "textbook.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"

enum { NOBODY = 255 };

typedef struct {
    double f, g;
    int tile;
} node;

struct textbook {
    int hex, width, height, queued, search;
    uint8_t *cost, *owner;
    double *best;
    int *seen, *parent;
    node *heap;
};

textbook *textbook_new(const ml_grid *grid) {
    size_t tiles = (size_t)grid->width * grid->height;
    textbook *map = ML_NEW(textbook);
    *map = (textbook){.hex = grid->layout.shape == ML_SHAPE_HEX,
                      .width = grid->width,
                      .height = grid->height,
                      .cost = ml_alloc(tiles, 1),
                      .owner = memset(ml_alloc(tiles, 1), NOBODY, tiles),
                      .best = ml_alloc(tiles, sizeof(double)),
                      .seen = ml_alloc(tiles, sizeof(int)),
                      .parent = ml_alloc(tiles, sizeof(int)),
                      .heap = ml_alloc(8 * tiles, sizeof(node))};
    for (size_t i = 0; i < tiles; i++) map->cost[i] = (uint8_t)grid->terrains[grid->tiles[i]].cost;
    return map;
}

void textbook_free(textbook *map) {
    free(map->cost);
    free(map->owner);
    free(map->best);
    free(map->seen);
    free(map->parent);
    free(map->heap);
    free(map);
}

void textbook_block(textbook *map, ml_tile tile, int team) {
    map->owner[tile.y * map->width + tile.x] = (uint8_t)team;
}

static inline int before(node a, node b) { return a.f < b.f || (a.f == b.f && a.g > b.g); }

static inline void push(textbook *map, node added) {
    node *heap = map->heap;
    int i = map->queued++;
    for (; i && before(added, heap[(i - 1) / 2]); i = (i - 1) / 2) heap[i] = heap[(i - 1) / 2];
    heap[i] = added;
}

static inline node pop(textbook *map) {
    node *heap = map->heap, top = heap[0], last = heap[--map->queued];
    int i = 0;
    for (int child; (child = 2 * i + 1) < map->queued; i = child) {
        child += child + 1 < map->queued && before(heap[child + 1], heap[child]);
        if (!before(heap[child], last)) break;
        heap[i] = heap[child];
    }
    heap[i] = last;
    return top;
}

static inline double distance(const textbook *map, int x, int y, ml_tile goal) {
    int dx = abs(x - goal.x), dy = abs(y - goal.y), dq = (x - y / 2) - (goal.x - goal.y / 2);
    if (map->hex) return (abs(dq) + dy + abs(dq + y - goal.y)) >> 1;
    return dx > dy ? dx + (M_SQRT2 - 1) * dy : dy + (M_SQRT2 - 1) * dx;
}

static inline int passable(const textbook *map, int x, int y, int team) {
    if (x < 0 || y < 0 || x >= map->width || y >= map->height) return 0;
    int tile = y * map->width + x;
    return map->cost[tile] && (map->owner[tile] == NOBODY || map->owner[tile] == team);
}

static inline void expand(textbook *map, node at, int x, int y, ml_tile goal, int team) {
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            if (!(dx || dy) || (map->hex && dy && dx == (y & 1 ? -1 : 1))) continue;
            if (!passable(map, x + dx, y + dy, team)) continue;
            int diagonal = !map->hex && dx && dy, next = at.tile + dy * map->width + dx;
            if (diagonal && !(passable(map, x + dx, y, team) && passable(map, x, y + dy, team)))
                continue;
            double g = at.g + map->cost[next] * (diagonal ? M_SQRT2 : 1);
            if (map->seen[next] == map->search && g >= map->best[next] - 1e-9) continue;
            map->seen[next] = map->search;
            map->best[next] = g;
            map->parent[next] = at.tile;
            push(map, (node){g + distance(map, x + dx, y + dy, goal), g, next});
        }
}

double textbook_route(textbook *shared, ml_tile from, ml_tile to, int team) {
    int start = from.y * shared->width + from.x;
    shared->seen[start] = ++shared->search;
    shared->best[start] = 0;
    textbook map = *shared; /* a local, so that its fields can stay in registers */
    for (push(&map, (node){0, 0, start}); map.queued;) {
        node at = pop(&map);
        if (at.g > map.best[at.tile]) continue;
        int x = at.tile % map.width, y = at.tile / map.width;
        if (x == to.x && y == to.y) return at.g;
        expand(&map, at, x, y, to, team);
    }
    return -1;
}
