/* Cameras that pan and jump over a crowded world, under caps, through many small change sets. What
 * each client holds is compared with brute force over the world. spec/sync does the like for who
 * may see what. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/json.h"
#include "plain_map.h"
#include "view/notice_index.h"
#include "view/scene_state.h"
#include "view/viewer.h"
#include "world/schema.h"

enum { SIDE = 120, ARMIES = 1200, CLIENTS = 6, OWNER = 1, FIRST_ARMY = 2, STEP_MS = 40 };
enum { WIDTH = 44, HEIGHT = 30, SLANT = 6, MARGIN = 2, NEAR = 9, NO_CAP = 5000 };
enum { OFF_SCREEN = 10, UNOWNED = 20, OWNED = 50, OWNED_AND_NEAR = 80 }; /* priorities */

typedef struct {
    ml_viewer *viewer;
    double x, y, dx, dy; /* the camera's middle, and its step in a pan */
    uint32_t cap;
    ml_idmap held; /* an id -> the place_hash of the army when its place was sent */
    const ml_world *world;
} client;

typedef struct {
    ml_world *world;
    ml_scene *scene;
    ml_view_scratch *scratch;
    client clients[CLIENTS];
    ml_id armies[ARMIES];
    ml_buffer changes;
    ml_rng rng;
    int64_t clock_ms;
    bool tiled, huddled;       /* the latter sends armies to one corner */
    size_t required, kept_out; /* how often the checks had something to find */
} game;

static void set_schema(ml_world *world, int widest) {
    ml_buffer json = {0}, manifest = {0};
    const char *fields = "\"fields\":[{\"name\":\"owner\"},{\"name\":\"team\"},{\"name\":\"x\"},"
                         "{\"name\":\"y\"},{\"name\":\"$plan\"}]";
    ml_buffer_printf(&json,
                     "{\"space\":{\"shape\":0,\"stagger\":1},\"kinds\":[{\"name\":\"player\",%s},"
                     "{\"name\":\"army\",%s}],\"sync\":{\"layers\":[%d],\"margin\":%d,\"rules\":["
                     "{\"priority\":%d,\"interval_ms\":1000},{\"priority\":%d},{\"priority\":%d},"
                     "{\"priority\":%d}],\"kinds\":{",
                     fields, fields, widest, MARGIN, OFF_SCREEN, UNOWNED, OWNED, OWNED_AND_NEAR);
    for (int kind = 0; kind < 2; kind++) {
        ml_buffer_printf(&json, "\"%s\":{\"rules\":[", kind ? "army" : "player");
        for (int i = 0; i < ML_RELATIONS * ML_RINGS * 2; i++) {
            int ring = i / 2 % ML_RINGS, relation = i / 2 / ML_RINGS;
            int on_screen = relation == ML_RELATION_UNOWNED ? 1 : 2 + (ring == ML_RING_NEAR);
            ml_buffer_printf(&json, "%s%d", i ? "," : "",
                             ring == ML_RING_OFF_SCREEN ? 0 : on_screen);
        }
        ml_buffer_text(&json, kind ? "]}}}}" : "]},");
    }
    assert_true(ml_json_decode(ml_buffer_slice(&json), &manifest, NULL));
    assert_true(ml_world_set_schema(world, ml_buffer_slice(&manifest), NULL));
    ml_buffer_free(&json);
    ml_buffer_free(&manifest);
}

static double between(game *self, int least, int most) {
    return least + (double)ml_rng_below(&self->rng, (uint64_t)(most - least) + 1);
}

/* Short legs repeat, as a route's do. Some plans leave the map. */
static void give_order(game *self, ml_record army) {
    int most = self->huddled ? 0 : SIDE + 3;
    ml_position at = {between(self, -4, most), between(self, -4, most)};
    ml_world_set(self->world, army, ML_FIELD_X, ml_from_number(at.x));
    ml_world_set(self->world, army, ML_FIELD_Y, ml_from_number(at.y));
    ml_draft draft = {0};
    int legs = (int)between(self, -8, 24), stride = between(self, 0, 4) ? 1 : 9;
    ml_time time = self->world->time, leg_ms = (ml_time)between(self, 300, 1500) * stride;
    for (int i = 0; i <= legs; i++, time += leg_ms + (ml_time)between(self, 0, 1)) {
        ml_draft_add(&draft, at, time);
        at.x += between(self, -1, 2) * stride * (self->tiled ? 1 : 0.7);
        at.y += between(self, -1, 1) * stride;
    }
    ml_value plan = legs < 0 ? ML_NIL : ml_draft_finish(&draft, self->tiled ? ML_PLAN_TILED : 0, 0);
    ml_world_set(self->world, army, ML_FIELD_PLAN, plan);
    ml_draft_free(&draft);
}

static void change_army(game *self, ml_id *id) {
    ml_world *world = self->world;
    ml_record army = ml_world_find(world, *id);
    double choice = between(self, 0, 3);
    if (army.kind && choice == 0) ml_world_remove(world, army);
    bool is_new = !army.kind || choice == 0;
    if (is_new) army = ml_world_spawn(world, *id = world->next_id++, 1);
    if (is_new || choice == 1)
        ml_world_set(world, army, ML_FIELD_OWNER, ml_from_ref(between(self, 0, 3) ? 0 : OWNER));
    if (is_new || choice > 1) give_order(self, army);
}

static void step(game *self, ml_time game_ms, int changes) {
    self->world->time += game_ms;
    self->clock_ms += STEP_MS;
    for (int i = 0; i < changes; i++)
        change_army(self, &self->armies[ml_rng_below(&self->rng, ARMIES)]);
    ml_log_close(&self->changes, self->world);
    assert_true(ml_scene_apply(self->scene, ml_buffer_slice(&self->changes), NULL));
    ml_scene_advance(self->scene, self->world->time, self->clock_ms);
    self->changes.size = 0;
    ml_world_sweep(self->world);
}

static const ml_plan *plan_of(ml_record army) {
    return ml_to_plan(ml_record_get(army, ML_FIELD_PLAN));
}

/* What is sent of a plan must be the end of the world's. */
static void check_plan(const ml_wire_plan *sent, const ml_plan *plan) {
    assert_in_range(sent->count, 1, plan->count);
    const ml_waypoint *points = plan->points + plan->count - sent->count;
    for (uint32_t i = 0; i < sent->count; i++) {
        assert_true(sent->points[i].x == points[i].x && sent->points[i].y == points[i].y);
        assert_int_equal(sent->start + sent->points[i].after_ms, plan->start + points[i].after_ms);
    }
}

static uint64_t place_hash(ml_record army) {
    return (ml_value_hash(ml_record_get(army, ML_FIELD_PLAN)) ^
            ml_hash_pair(ml_record_get(army, ML_FIELD_X), ml_record_get(army, ML_FIELD_Y))) |
           1;
}

static void receive(void *context, ml_slice message) {
    client *self = context;
    ml_wire_reader reader = {0};
    if (!ml_wire_open(&reader, message)) return;
    for (ml_wire_record record; ml_wire_next(&reader, &record);) {
        int action = record.flags & ML_WIRE_ACTION, place = record.flags & ML_WIRE_PLACE;
        ml_record army = ml_world_find(self->world, record.id);
        assert_true(action == ML_WIRE_ENTER || ml_idmap_find(&self->held, record.id));
        assert_true(action == ML_WIRE_LEAVE || (action == ML_WIRE_GONE) == !army.kind);
        if (action < ML_WIRE_ENTER) ml_idmap_remove(&self->held, record.id);
        if (place == ML_WIRE_MOVES) check_plan(&record.plan, plan_of(army));
        if (place || record.flags & ML_WIRE_FIX)
            ml_idmap_set(&self->held, record.id, place_hash(army));
    }
    assert_false(reader.in.failed);
    free(reader.points.items);
}

static void look(const client *self) {
    ml_buffer json = {0}, request = {0};
    double left = self->x - WIDTH / 2., right = self->x + WIDTH / 2.;
    double top = self->y - HEIGHT / 2., bottom = self->y + HEIGHT / 2.;
    ml_buffer_printf(
        &json, "{\"quad\":[[%g,%g],[%g,%g],[%g,%g],[%g,%g]],\"cap\":%u,\"rings\":[%d,%d]}", left,
        top, right, top, right - SLANT, bottom, left + SLANT, bottom, self->cap, NEAR, NEAR);
    assert_true(ml_json_decode(ml_buffer_slice(&json), &request, NULL));
    assert_true(ml_viewer_look(self->viewer, ml_buffer_slice(&request), NULL));
    ml_buffer_free(&json);
    ml_buffer_free(&request);
}

/* How far a point is beyond the view's farthest side. */
static double beyond(const client *self, ml_position at) {
    double across = fabs(at.x - self->x) - WIDTH / 2., down = at.y - self->y + HEIGHT / 2.;
    double slanted = (across * HEIGHT + down * SLANT) / hypot(HEIGHT, SLANT);
    return fmax(fmax(across, slanted), fmax(-down, down - HEIGHT));
}

/* The nearest that the rest of a plan comes, by small steps along it. */
static double approach(const client *self, const ml_plan *plan, ml_time now) {
    double nearest = INFINITY;
    for (uint32_t i = 1; plan && i < plan->count; i++) {
        ml_waypoint a = plan->points[i - 1], b = plan->points[i];
        double span = b.after_ms - a.after_ms,
               first = (double)(now - plan->start - a.after_ms) / span;
        int parts = 1 + 4 * (int)(fabsf(b.x - a.x) + fabsf(b.y - a.y));
        for (int j = 0; j <= parts && (first < 1 || i + 1 == plan->count); j++) {
            double share = fmin(fmax((double)j / parts, first), 1);
            nearest = fmin(nearest, beyond(self, (ml_position){a.x + (b.x - a.x) * share,
                                                               a.y + (b.y - a.y) * share}));
        }
    }
    return nearest;
}

/* Its priority, if every border were moved out by `slack`; 0 if the camera does not call for it. */
static int priority_of(const client *self, ml_record army, double slack, double margin,
                       bool lines) {
    ml_position at;
    assert_true(ml_record_position(self->world, army, self->world->time, &at));
    if (beyond(self, at) > slack + margin) {
        bool crosses = lines && approach(self, plan_of(army), self->world->time) <= slack + margin;
        return crosses ? OFF_SCREEN : 0;
    }
    if (ml_record_get(army, ML_FIELD_OWNER) == ML_NIL) return UNOWNED;
    return hypot(at.x - self->x, at.y - self->y) <= NEAR + slack ? OWNED_AND_NEAR : OWNED;
}

/* In a pan only what is on screen is checked, since lines and leaves may wait. */
static void check(game *self, const client *each, bool at_rest) {
    double slack = self->tiled ? 0.01 : 0.9; /* off tiles, the scene's positions lag by a tick */
    int least_held = INT32_MAX, most_missing = 0;
    size_t held = 0;
    for (size_t i = 0; i < ARMIES; i++) {
        ml_record army = ml_world_find(self->world, self->armies[i]);
        uint64_t copy = ml_idmap_get(&each->held, self->armies[i]);
        int due = copy ? priority_of(each, army, slack + 0.2, MARGIN, at_rest)
                       : priority_of(each, army, -slack, 0, at_rest);
        held += copy != 0;
        if (copy && at_rest) assert_true(due && copy == place_hash(army));
        if (copy) least_held = ML_MIN(least_held, due);
        if (!copy) most_missing = ML_MAX(most_missing, due);
        self->required += copy && due;
    }
    assert_int_equal(each->held.count, ml_viewer_held(each->viewer));
    assert_true(held <= each->cap && (!at_rest || held == each->held.count));
    if (!most_missing || (!at_rest && each->cap < NO_CAP)) return;
    assert_int_equal(held, each->cap);
    assert_true(most_missing <= least_held);
    self->kept_out++;
}

static void turn(game *self, client *each) {
    bool jumps = fabs(each->x - SIDE / 2.) > SIDE / 2. || fabs(each->y - SIDE / 2.) > SIDE / 2.;
    if (jumps || between(self, 0, 9) == 0) {
        each->x = between(self, 0, SIDE);
        each->y = between(self, 0, SIDE);
    }
    each->dx = between(self, -12, 12) / 4;
    each->dy = between(self, -12, 12) / 4;
    look(each);
}

/* Each camera pans or rests for some steps. The first client is updated only at the end of them. */
static void play_round(game *self, int round) {
    for (int i = round % 2; i < CLIENTS; i += 2)
        if (round % 4 < 2 || i < 2) turn(self, &self->clients[i]);
    for (int i = 0; i < 36; i++) {
        step(self, STEP_MS, (int)between(self, 0, 8));
        for (int j = 1; j < CLIENTS; j++) {
            client *each = &self->clients[j];
            if (i % 4 == 0 && round % 4 < 2 && j % 2 == round % 2) {
                each->x += each->dx;
                each->y += each->dy;
                look(each);
            }
            if (between(self, 0, 2) == 0) continue;
            ml_viewer_update(each->viewer, between(self, 0, 19) == 0);
            if (each->cap == NO_CAP) check(self, each, false);
        }
    }
    self->clock_ms += 400;
    self->huddled = round % 11 == 5; /* so that views run short of what they had kept in reserve */
    if (self->huddled) step(self, 0, 3 * ARMIES);
    /* Hours pass now and then, so that the short times that viewers keep go round. */
    step(self, round % 11 == 10 ? (ml_time)between(self, 1, 9) * 3000000 : 100, 0);
    for (int i = 0; i < CLIENTS; i++) {
        ml_viewer_update(self->clients[i].viewer, true);
        check(self, &self->clients[i], true);
    }
    self->huddled = false;
    if (round % 11 == 5 || round % 11 == 10) step(self, 0, 3 * ARMIES);
}

static game *new_game(uint64_t seed, bool tiled, uint32_t first_version, size_t armies) {
    game *self = ML_NEW(game);
    *self = (game){ml_world_new(ML_WORLD_COPY), ml_scene_new(false), .rng = {seed}, .tiled = tiled};
    set_schema(self->world, 99);
    give_plain_map(self->world, SIDE);
    ml_world_spawn(self->world, OWNER, 0);
    self->world->next_id = FIRST_ARMY;
    for (size_t i = 0; i < armies; i++) change_army(self, &self->armies[i]);
    ml_world_snapshot(self->world, &self->changes);
    self->world->log = &self->changes;
    self->scene->version = first_version;
    step(self, 0, 0);
    self->scratch = ml_view_scratch_new(self->scene);
    return self;
}

static void free_game(game *self) {
    for (int i = 0; i < CLIENTS; i++) {
        ml_viewer_free(self->clients[i].viewer);
        ml_idmap_free(&self->clients[i].held);
    }
    ml_view_scratch_free(self->scratch);
    ml_scene_free(self->scene);
    ml_world_free(self->world);
    ml_buffer_free(&self->changes);
    free(self);
}

static void play(uint64_t seed, bool tiled, uint32_t first_version) {
    game *self = new_game(seed, tiled, first_version, ARMIES);
    static const uint32_t caps[CLIENTS] = {30, NO_CAP, NO_CAP, 8, 45, 200};
    for (int i = 0; i < CLIENTS; i++) {
        client *each = &self->clients[i];
        *each = (client){ml_viewer_new(self->scratch, 0, (ml_sink){receive, each}), -1,
                         .cap = caps[i], .world = self->world};
        turn(self, each);
    }
    for (int round = 0; round < 24; round++) play_round(self, round);
    assert_true(self->required > 50000 && self->kept_out > 30 && self->scene->version < 2000);
    free_game(self);
}

static void clients_hold_what_they_should_on_tiles(void **state) {
    (void)state;
    play(1, true, 0);
}

static void clients_hold_what_they_should_off_tiles(void **state) {
    (void)state;
    play(2, false, 0);
}

static void clients_go_on_when_the_versions_run_out(void **state) {
    (void)state;
    play(3, true, UINT32_MAX - 300);
}

/* An army that marches from there to the next row. */
static ml_id add_march(game *self, double x, double y) {
    ml_draft draft = {0};
    ml_draft_add(&draft, (ml_position){x, y}, self->world->time);
    ml_draft_add(&draft, (ml_position){x, y + 1}, self->world->time + 60000);
    ml_record army = ml_world_spawn(self->world, self->world->next_id++, 1);
    ml_world_set(self->world, army, ML_FIELD_PLAN, ml_draft_finish(&draft, ML_PLAN_TILED, 0));
    ml_draft_free(&draft);
    step(self, 0, 0);
    return ml_record_id(army);
}

static client *add_client(game *self, const char *view) {
    client *added = self->clients;
    *added =
        (client){ml_viewer_new(self->scratch, 0, (ml_sink){receive, added}), .world = self->world};
    ml_buffer request = {0};
    assert_true(ml_json_decode(ml_slice_of(view), &request, NULL));
    assert_true(ml_viewer_look(added->viewer, ml_buffer_slice(&request), NULL));
    ml_buffer_free(&request);
    ml_viewer_update(added->viewer, true);
    return added;
}

static void a_view_of_one_tile_has_no_lines_that_miss_it(void **state) {
    (void)state;
    game *self = new_game(4, true, 0, 0);
    ml_id here = add_march(self, 20, 20);
    add_march(self, 28, 28);
    client *watcher = add_client(self, "{\"op\":\"view\",\"rect\":[20,20,20,20]}");
    assert_int_equal(watcher->held.count, 1);
    assert_non_null(ml_idmap_find(&watcher->held, here));
    free_game(self);
}

static void notices_reach_a_camera_that_a_new_policy_gives_entities(void **state) {
    (void)state;
    game *self = new_game(5, true, 0, 0);
    set_schema(self->world, 9);
    ml_id army = add_march(self, 20, 20);
    client *watcher = add_client(self, "{\"op\":\"view\",\"rect\":[0,0,40,40]}");
    assert_false(ml_viewer_hears(watcher->viewer, army));
    set_schema(self->world, 99);
    step(self, 0, 0);
    ml_notice_index index = {0};
    ml_notice_index_reset(&index, self->scene);
    ml_notice_index_add(&index, watcher->viewer, 0);
    ml_viewer_update(watcher->viewer, true);
    assert_true(ml_viewer_hears(watcher->viewer, army));
    ml_notice_index_find(&index, army);
    assert_int_equal(index.found.count, 1);
    ml_notice_index_free(&index);
    free_game(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients_hold_what_they_should_on_tiles),
        cmocka_unit_test(clients_hold_what_they_should_off_tiles),
        cmocka_unit_test(clients_go_on_when_the_versions_run_out),
        cmocka_unit_test(a_view_of_one_tile_has_no_lines_that_miss_it),
        cmocka_unit_test(notices_reach_a_camera_that_a_new_policy_gives_entities),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
