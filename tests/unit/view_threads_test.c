/* Viewers only read their scene, so those of two threads are sent what they would be on one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/json.h"
#include "base/thread.h"
#include "plain_map.h"
#include "view/viewer.h"
#include "world/changes.h"
#include "world/schema.h"

/* Each player has two viewers, and the last two are spectators. */
enum { SIDE = 64, PLAYERS = 4, VIEWERS = 10, ARMIES = 600, STEPS = 30, STEP_MS = 200 };
enum { PLAYER_KIND, ARMY_KIND, MINE_KIND, SIZE_FIELD = ML_BUILTIN_FIELDS, LOG_FIELD };

#define FIELDS                                                                                     \
    "\"fields\":[{\"name\":\"owner\"},{\"name\":\"team\"},{\"name\":\"x\"},{\"name\":\"y\"},"      \
    "{\"name\":\"$plan\"},{\"name\":\"size\",\"zero\":0,\"see\":\"all\"},"                         \
    "{\"name\":\"log\",\"see\":\"all\"}]"
static const char MANIFEST[] =
    "{\"space\":{\"shape\":0,\"stagger\":1},\"sync\":{\"layers\":[40],\"cap\":90,\"fog\":true,"
    "\"kinds\":{\"army\":{\"vision\":1},\"mine\":{\"landmark\":true}}},"
    "\"kinds\":[{\"name\":\"player\"," FIELDS "},{\"name\":\"army\"," FIELDS "},"
    "{\"name\":\"mine\"," FIELDS "}]}";

typedef struct {
    ml_view_scratch *scratch;
    ml_viewer *viewers[VIEWERS]; /* NULL for those of another thread */
    int step;
} viewer_thread;

static void keep(void *sent, ml_slice message) { ml_buffer_sized(sent, message); }

static void ask(ml_viewer *viewer, bool (*handle)(ml_viewer *, ml_slice, ml_error *),
                ml_buffer *json) {
    ml_buffer request = {0};
    if (!ml_json_decode(ml_buffer_slice(json), &request, NULL) ||
        !handle(viewer, ml_buffer_slice(&request), NULL))
        abort();
    ml_buffer_free(&request);
    ml_buffer_free(json);
}

/* Cameras pan, and the last two are wide enough for summaries. */
static void *step_viewers(void *context) {
    viewer_thread *self = context;
    for (int i = 0; i < VIEWERS; i++) {
        if (!self->viewers[i]) continue;
        ml_buffer json = {0};
        if (self->step == i) {
            ml_buffer_text(&json, "{\"features\":[\"patch\"]}");
            ask(self->viewers[i], ml_viewer_enable, &json);
        }
        int x = (self->step / 4 + i) * 3 % 30, span = i < VIEWERS - 2 ? 30 : SIDE;
        ml_buffer_printf(&json, "{\"rect\":[%d,0,%d,%d]}", x, x + span, span);
        if (self->step % 4 == 0) ask(self->viewers[i], ml_viewer_look, &json);
        json.size = 0;
        ml_buffer_printf(&json, "{\"items\":[{\"id\":%d}]}", PLAYERS + 1 + self->step + i);
        ask(self->viewers[i], ml_viewer_pull, &json);
        ml_viewer_update(self->viewers[i], false);
    }
    return NULL;
}

static void send_somewhere(ml_world *world, ml_record army, ml_rng *rng) {
    ml_draft draft = {0};
    for (ml_time after_ms = 0; after_ms <= 8000; after_ms += 4000) {
        ml_position at = {(double)ml_rng_below(rng, SIDE), (double)ml_rng_below(rng, SIDE / 2)};
        ml_draft_add(&draft, at, world->time + after_ms);
    }
    ml_world_set(world, army, ML_FIELD_PLAN, ml_draft_finish(&draft, ML_PLAN_TILED, 0));
    ml_draft_free(&draft);
}

/* Most of the armies are player 1's, so that side has long lists of vision sources. */
static ml_world *new_world(ml_rng *rng) {
    ml_world *world = ml_world_new(ML_WORLD_COPY);
    ml_buffer manifest = {0};
    assert_true(ml_json_decode(ml_slice_of(MANIFEST), &manifest, NULL));
    assert_true(ml_world_set_schema(world, ml_buffer_slice(&manifest), NULL));
    ml_buffer_free(&manifest);
    give_plain_map(world, SIDE);
    for (ml_id id = 1; id <= PLAYERS + ARMIES; id++) {
        uint32_t kind = id <= PLAYERS ? PLAYER_KIND : id % 10 ? ARMY_KIND : MINE_KIND;
        ml_id owner = id <= PLAYERS ? id : id % 3 ? 1 : 1 + id % PLAYERS;
        ml_record record = ml_world_spawn(world, id, kind);
        ml_world_set(world, record, ML_FIELD_OWNER, ml_from_ref(owner));
        if (id > PLAYERS) send_somewhere(world, record, rng);
    }
    return world;
}

/* The oldest line goes, and one comes. */
static void write_log(ml_world *world, ml_id player) {
    enum { LINES = 200 };
    ML_SCOPED_BUFFER(log);
    ml_encode_list(&log, LINES);
    for (ml_time i = 0; i < LINES; i++) ml_encode_number(&log, (double)(world->time + i * STEP_MS));
    ml_world_set(world, ml_world_find(world, player), LOG_FIELD,
                 ml_value_decode(ml_buffer_slice(&log)));
}

static void change_world(ml_world *world, ml_rng *rng, ml_buffer *changes) {
    changes->size = 0;
    world->log = changes;
    world->time += STEP_MS;
    for (int i = 0; i < 20; i++) {
        ml_record army = ml_world_find(world, PLAYERS + 1 + ml_rng_below(rng, ARMIES));
        if (!army.kind) continue;
        ml_world_set(world, army, SIZE_FIELD, ml_from_number(i));
        if (i % 2) send_somewhere(world, army, rng);
        if (!i) ml_world_remove(world, army);
    }
    for (ml_id player = 1; player <= PLAYERS; player++) write_log(world, player);
    ml_log_close(changes, world);
}

static void play(int thread_count, ml_buffer sent[VIEWERS]) {
    ml_rng rng = {1};
    ml_world *world = new_world(&rng);
    ml_buffer changes = {0};
    ml_world_snapshot(world, &changes);
    ml_scene *scene = ml_scene_new(false);
    viewer_thread threads[2] = {{.scratch = ml_view_scratch_new(scene)},
                                {.scratch = ml_view_scratch_new(scene)}};
    for (int i = 0; i < VIEWERS; i++) {
        viewer_thread *thread = &threads[i % thread_count];
        ml_id player = (ml_id)(i / 2 + 1) % (PLAYERS + 1);
        thread->viewers[i] = ml_viewer_new(thread->scratch, player, (ml_sink){keep, &sent[i]});
    }
    for (int step = 0; step < STEPS; step++) {
        assert_true(ml_scene_apply(scene, ml_buffer_slice(&changes), NULL));
        ml_scene_advance(scene, world->time, world->time);
        threads[0].step = threads[1].step = step;
        pthread_t other = ml_thread_start("viewers", step_viewers, &threads[1]);
        step_viewers(&threads[0]);
        pthread_join(other, NULL);
        change_world(world, &rng, &changes);
    }
    for (int i = 0; i < VIEWERS; i++) ml_viewer_free(threads[i % thread_count].viewers[i]);
    for (int i = 0; i < 2; i++) ml_view_scratch_free(threads[i].scratch);
    ml_scene_free(scene);
    ml_world_free(world);
    ml_buffer_free(&changes);
}

static bool mentions(const ml_buffer *sent, const char *word) {
    return memmem(sent->data, sent->size, word, strlen(word)) != NULL;
}

static void two_threads_send_the_same_bytes_as_one(void **state) {
    (void)state;
    ml_buffer alone[VIEWERS] = {0}, shared[VIEWERS] = {0};
    play(1, alone);
    play(2, shared);
    for (int i = 0; i < VIEWERS; i++) {
        assert_true(i < VIEWERS - 2 ? alone[i].size > 5000 : mentions(&alone[i], "counts"));
        /* Of the log: remove one line, and keep 199. */
        assert_true(i >= VIEWERS - 2 || mentions(&alone[i], "\x0e\x06\x03\x03\x01\x03\x8e\x03"));
        assert_true(ml_slice_equal(ml_buffer_slice(&alone[i]), ml_buffer_slice(&shared[i])));
        ml_buffer_free(&alone[i]);
        ml_buffer_free(&shared[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(two_threads_send_the_same_bytes_as_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
