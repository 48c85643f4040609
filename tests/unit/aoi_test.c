/* Every kind against brute force, in random worlds, with each instruction set side by side. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "marchland/aoi.h"

enum {
    ENTITIES = 160,
    WORLDS = 48,
    UPDATES = 14,
    SMALL_UPDATES = 60,
    SPACES = ML_AOI_PORTABLE + 1
};
#define FIRST_ID (UINT64_C(100000000000000) - ENTITIES)

typedef struct {
    ml_rng rng;
    ml_aoi_config config;
    ml_aoi *spaces[SPACES];
    int space_count;
    double grain;       /* values are multiples of it, which puts many pairs exactly on an edge */
    bool varied;        /* in radii, sizes, roles and shapes */
    ml_aoi_shape shape; /* of everyone, if not */
    ml_aoi_body bodies[ENTITIES], reported[ENTITIES];
    bool present[ENTITIES], saw[ENTITIES][ENTITIES];
} world;

static bool chance(world *w, double probability) { return ml_rng_unit(&w->rng) < probability; }

static double between(world *w, double low, double high) {
    return round((low + ml_rng_unit(&w->rng) * (high - low)) / w->grain) * w->grain;
}

static void place(const world *w, ml_aoi_body *body, double x, double y) {
    body->x = fmin(fmax(x, w->config.min_x), w->config.min_x + w->config.width);
    body->y = fmin(fmax(y, w->config.min_y), w->config.min_y + w->config.height);
}

static ml_aoi_body random_body(world *w) {
    ml_aoi_body body = {.radius = 12 + 3 * w->grain, .shape = w->shape};
    double x = w->config.min_x + between(w, -2, 90);
    place(w, &body, x, w->config.min_y + between(w, -2, 70));
    if (!w->varied) return body;
    body.radius = chance(w, 0.03) ? 1e9 : chance(w, 0.05) ? 0 : between(w, 10, 14);
    body.size = chance(w, 0.03) ? between(w, 0, 200) : chance(w, 0.2) ? between(w, 0, 2) : 0;
    body.role = (ml_aoi_role)ml_rng_below(&w->rng, 3);
    body.shape = chance(w, 0.3) ? ML_AOI_ROUND : ML_AOI_SQUARE;
    return body;
}

static bool reaches(const ml_aoi_body *watcher, const ml_aoi_body *marker) {
    double dx = watcher->x - marker->x, dy = watcher->y - marker->y;
    double reach = watcher->radius + marker->size;
    if (watcher->shape == ML_AOI_ROUND) return dx * dx + dy * dy <= reach * reach;
    return fabs(dx) <= reach && fabs(dy) <= reach;
}

static double cell_of(const world *w, double offset, double side) {
    return fmin(fmax(floor(offset / w->config.cell), 0), ceil(side / w->config.cell) - 1);
}

static bool cells_meet(const world *w, double watcher, double radius, double marker, double size,
                       double min, double side) {
    double first = cell_of(w, watcher - radius - min, side);
    double last = cell_of(w, watcher + radius - min, side);
    if (w->config.kind == ML_AOI_GRID) {
        double rings = fmax(1, ceil(radius / w->config.cell));
        first = cell_of(w, watcher - min, side) - rings;
        last = cell_of(w, watcher - min, side) + rings;
    }
    return cell_of(w, marker + size - min, side) >= first &&
           cell_of(w, marker - size - min, side) <= last;
}

static bool sees(const world *w, int watcher, int marker) {
    const ml_aoi_body *a = &w->bodies[watcher], *b = &w->bodies[marker];
    const ml_aoi_config *config = &w->config;
    if (watcher == marker || !w->present[watcher] || !w->present[marker]) return false;
    if (a->role == ML_AOI_MARKER || b->role == ML_AOI_WATCHER) return false;
    if (!config->whole_cells) return config->kind == ML_AOI_SCENE || reaches(a, b);
    return cells_meet(w, a->x, a->radius, b->x, b->size, config->min_x, config->width) &&
           cells_meet(w, a->y, a->radius, b->y, b->size, config->min_y, config->height);
}

static void change(world *w, int i, double upheaval) {
    ml_aoi_body *body = &w->bodies[i];
    bool entering = !w->present[i], leaving = !entering && chance(w, upheaval);
    bool replaced = entering || chance(w, upheaval);
    double stride = chance(w, upheaval) ? 40 : 1.4, x = body->x + between(w, -stride, stride);
    place(w, body, x, body->y + between(w, -stride, stride));
    if (replaced) *body = random_body(w);
    w->present[i] = !leaving;
    for (int s = 0; s < w->space_count; s++) {
        ml_aoi *space = w->spaces[s];
        ml_aoi_status status = leaving    ? ml_aoi_leave(space, FIRST_ID + i)
                               : entering ? ml_aoi_enter(space, FIRST_ID + i, body)
                               : replaced ? ml_aoi_set(space, FIRST_ID + i, body)
                                          : ml_aoi_move(space, FIRST_ID + i, body->x, body->y);
        assert_int_equal(status, ML_AOI_OK);
    }
}

static void expect_ids(ml_aoi_ids got, const bool wanted[ENTITIES]) {
    size_t count = 0;
    for (int i = 0; i < ENTITIES; i++)
        if (wanted[i]) assert_true(count < got.count && got.ids[count++] == FIRST_ID + i);
    assert_int_equal(got.count, count);
}

static void check_queries(world *w) {
    int chosen = (int)ml_rng_below(&w->rng, ENTITIES);
    ml_aoi_body view = random_body(w);
    bool watchers[ENTITIES], within[ENTITIES], boxed[ENTITIES];
    for (int i = 0; i < ENTITIES; i++) {
        const ml_aoi_body *body = &w->bodies[i];
        bool marks = w->present[i] && body->role != ML_AOI_WATCHER;
        watchers[i] = w->saw[i][chosen];
        within[i] = marks && reaches(&view, body);
        boxed[i] = marks && body->x + body->size >= view.x && body->x - body->size <= view.x + 30 &&
                   body->y + body->size >= view.y - 5 && body->y - body->size <= view.y;
    }
    ml_aoi *space = w->spaces[0];
    expect_ids(ml_aoi_visible(space, FIRST_ID + chosen), w->saw[chosen]);
    expect_ids(ml_aoi_watchers(space, FIRST_ID + chosen), watchers);
    expect_ids(ml_aoi_within(space, view.x, view.y, view.radius, view.shape), within);
    expect_ids(ml_aoi_in_box(space, view.x, view.y - 5, view.x + 30, view.y), boxed);
}

static ml_aoi_events update_all(world *w) {
    ml_aoi_events events = ml_aoi_update(w->spaces[0]);
    for (int s = 1; s < w->space_count; s++) {
        ml_aoi_events other = ml_aoi_update(w->spaces[s]);
        assert_memory_equal(other.counts, events.counts, sizeof events.counts);
        for (int type = 0; type < ML_AOI_EVENT_TYPES; type++)
            assert_memory_equal(other.pairs[type], events.pairs[type],
                                events.counts[type] * sizeof(ml_aoi_pair));
    }
    return events;
}

static void check_update(world *w) {
    ml_aoi_events events = update_all(w);
    uint8_t got[ENTITIES][ENTITIES] = {0}; /* the type, plus 1 */
    for (int type = 0; type < ML_AOI_EVENT_TYPES; type++)
        for (size_t i = 0; i < events.counts[type]; i++) {
            ml_aoi_pair pair = events.pairs[type][i];
            uint8_t *entry = &got[pair.watcher - FIRST_ID][pair.marker - FIRST_ID];
            if (*entry) fail_msg("a pair has two events");
            *entry = (uint8_t)(type + 1);
        }
    for (int a = 0; a < ENTITIES; a++)
        for (int b = 0; b < ENTITIES; b++) {
            bool now = sees(w, a, b), before = w->saw[a][b];
            bool moved = w->bodies[b].x != w->reported[b].x || w->bodies[b].y != w->reported[b].y;
            int wanted = now && moved && !w->config.skip_moves ? ML_AOI_MOVE : -1;
            if (now != before) wanted = now ? ML_AOI_ENTER : ML_AOI_LEAVE;
            if (got[a][b] != wanted + 1)
                fail_msg("%d of %d: event %d, not %d", a, b, got[a][b] - 1, wanted);
            w->saw[a][b] = now;
        }
    memcpy(w->reported, w->bodies, sizeof w->bodies);
}

static void play(world *w) {
    static const double activities[] = {0.02, 0.1, 0.5, 1, 3}, upheavals[] = {0, 0, 0.03, 0.3};
    for (int update = 0; update < UPDATES; update++) {
        double activity = update ? activities[ml_rng_below(&w->rng, ML_COUNT(activities))] : 2;
        double upheaval = upheavals[ml_rng_below(&w->rng, ML_COUNT(upheavals))];
        for (int n = (int)(activity * ENTITIES); n > 0; n--)
            change(w, (int)ml_rng_below(&w->rng, ENTITIES), upheaval);
        check_queries(w);
        check_update(w);
        check_queries(w);
    }
}

/* Everyone drifts one way, a few to an update, so that the index is kept in order and not sorted.
 */
static void trickle(world *w) {
    double upheaval = chance(w, 0.5) ? 0 : 0.1;
    for (int update = 0; update < SMALL_UPDATES; update++) {
        for (int n = chance(w, 0.8) ? 1 : 4; n > 0; n--) {
            int i = (int)ml_rng_below(&w->rng, ENTITIES);
            w->bodies[i].x += between(w, 0, 4);
            change(w, i, upheaval);
        }
        check_update(w);
    }
    check_queries(w);
}

/* Tenths are not exact in binary, so they land pairs a rounding error to either side of an edge. */
static void hold_against_brute_force(ml_aoi_kind kind, bool whole_cells) {
    static const double grains[] = {1, 0.1, 1e-9}, sides[] = {80, 300, 1e7};
    bool uses_simd = !whole_cells && (kind == ML_AOI_CROSSLIST || kind == ML_AOI_GRID);
    for (int seed = 0; seed < WORLDS; seed += uses_simd ? 1 : 5) {
        world *w = ML_NEW(world);
        w->rng.state = (uint64_t)seed;
        w->grain = grains[seed % 3];
        w->varied = seed / 3 % 2;
        w->shape = chance(w, 0.2) ? ML_AOI_ROUND : ML_AOI_SQUARE;
        double side = sides[ml_rng_below(&w->rng, uses_simd ? 3 : 2)];
        w->config = (ml_aoi_config){.kind = kind,
                                    .min_x = chance(w, 0.5) ? 0 : -1000 - w->grain,
                                    .min_y = chance(w, 0.5) ? 0 : 3e6,
                                    .width = side,
                                    .height = side * 0.75,
                                    .whole_cells = whole_cells,
                                    .cell = 13,
                                    .skip_moves = seed / 6 % 2};
        w->space_count = uses_simd ? SPACES : 1;
        for (int s = 0; s < w->space_count; s++) {
            w->config.simd = (ml_aoi_simd)s;
            w->spaces[s] = ml_aoi_new(&w->config, NULL);
        }
        play(w);
        if (uses_simd) trickle(w);
        for (int s = 0; s < w->space_count; s++) ml_aoi_free(w->spaces[s]);
        free(w);
    }
}

#define KIND_TEST(name, kind, whole_cells)                                                         \
    static void name(void **state) {                                                               \
        (void)state;                                                                               \
        hold_against_brute_force(kind, whole_cells);                                               \
    }
KIND_TEST(crosslist_equals_brute_force, ML_AOI_CROSSLIST, false)
KIND_TEST(grid_equals_brute_force, ML_AOI_GRID, false)
KIND_TEST(grid_of_whole_cells_equals_brute_force, ML_AOI_GRID, true)
KIND_TEST(tower_equals_brute_force, ML_AOI_TOWER, false)
KIND_TEST(tower_of_whole_cells_equals_brute_force, ML_AOI_TOWER, true)
KIND_TEST(radius_equals_brute_force, ML_AOI_RADIUS, false)
KIND_TEST(scene_equals_brute_force, ML_AOI_SCENE, false)

static void a_batch_stops_at_its_first_fault(void **state) {
    (void)state;
    ml_aoi *space = ml_aoi_new(&(ml_aoi_config){.width = 9, .height = 9}, NULL);
    assert_int_equal(ml_aoi_enter(space, UINT64_MAX, &(ml_aoi_body){0}), ML_AOI_TAKEN_ID);
    assert_int_equal(ml_aoi_enter(space, 0, &(ml_aoi_body){.radius = NAN}), ML_AOI_BAD_RADIUS);
    assert_int_equal(ml_aoi_enter(space, 0, &(ml_aoi_body){0}), ML_AOI_OK);
    ml_aoi_step steps[] = {{0, 1, 1}, {0, NAN, 2}, {0, 3, 3}};
    size_t done;
    assert_int_equal(ml_aoi_move_many(space, steps, ML_COUNT(steps), &done), ML_AOI_OUTSIDE);
    assert_int_equal(done, 1);
    ml_aoi_body body;
    assert_true(ml_aoi_get(space, 0, &body) && body.x == 1 && body.y == 1);
    ml_aoi_free(space);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crosslist_equals_brute_force),
        cmocka_unit_test(grid_equals_brute_force),
        cmocka_unit_test(grid_of_whole_cells_equals_brute_force),
        cmocka_unit_test(tower_equals_brute_force),
        cmocka_unit_test(tower_of_whole_cells_equals_brute_force),
        cmocka_unit_test(radius_equals_brute_force),
        cmocka_unit_test(scene_equals_brute_force),
        cmocka_unit_test(a_batch_stops_at_its_first_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
