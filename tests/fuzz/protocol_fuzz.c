/* Feeds lines of any bytes to a logged-in session, and the whole to the reader of server messages.
 * Whatever the session answers must be sound JSON. */
#include "../unit/plain_map.h"
#include "base/json.h"
#include "net/notes.h"
#include "net/session_manager.h"
#include "view/wire.h"
#include "world/schema.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define FIELDS                                                                                     \
    "\"fields\":[{\"name\":\"owner\"},{\"name\":\"team\"},{\"name\":\"x\"},{\"name\":\"y\"},"      \
    "{\"name\":\"$plan\"},{\"name\":\"size\",\"zero\":0,\"see\":\"all\"},"                         \
    "{\"name\":\"mood\",\"aspect\":\"a\",\"type\":{\"choices\":[\"calm\"]}}]"
static const char MANIFEST[] =
    "{\"space\":{\"shape\":0,\"stagger\":1},\"sync\":{\"layers\":[20,50]},"
    "\"kinds\":[{\"name\":\"player\"," FIELDS "},{\"name\":\"army\"," FIELDS "}]}";
enum { PLAYER = 1, ARMIES = 8 };

static ml_scene *small_scene(void) {
    ml_world *world = ml_world_new(ML_WORLD_COPY);
    ml_buffer bytes = {0};
    ml_draft draft = {0};
    ml_json_decode(ml_slice_of(MANIFEST), &bytes, NULL);
    if (!ml_world_set_schema(world, ml_buffer_slice(&bytes), NULL)) abort();
    give_plain_map(world, 64);
    ml_world_set(world, ml_world_spawn(world, PLAYER, 0), ML_FIELD_OWNER, ml_from_ref(PLAYER));
    for (int i = 1; i <= ARMIES; i++) {
        ml_draft_add(&draft, (ml_position){i * 7, 3}, 0);
        ml_draft_add(&draft, (ml_position){5, i * 7}, (ml_time)i * 1000);
        ml_world_set(world, ml_world_spawn(world, PLAYER + i, 1), ML_FIELD_PLAN,
                     ml_draft_finish(&draft, ML_PLAN_TILED, 0));
    }
    bytes.size = 0;
    ml_world_snapshot(world, &bytes);
    ml_scene *scene = ml_scene_new(true);
    if (!ml_scene_apply(scene, ml_buffer_slice(&bytes), NULL)) abort();
    ml_world_free(world);
    ml_buffer_free(&bytes);
    ml_draft_free(&draft);
    return scene;
}

static void check_answer(void *context, ml_slice message, bool binary) {
    ml_buffer decoded = {0};
    if (binary || !ml_json_decode(message, &decoded, NULL)) abort();
    ml_buffer_free(&decoded);
    ++*(size_t *)context;
}

static void ignore_close(void *context, ml_close_code code) { (void)context, (void)code; }

static bool never_behind(void *context) {
    (void)context;
    return false;
}

/* Answers each request in the next tick. */
static bool submit(void *context, const ml_input *request) {
    ml_buffer reply = {0};
    ml_json_decode(ml_slice_of("{\"ok\":true,\"value\":{\"player\":1}}"), &reply, NULL);
    ml_note_add(context, (ml_note){ML_NOTE_REPLY, request->ticket, ml_buffer_slice(&reply)});
    ml_buffer_free(&reply);
    return true;
}

static void exchange(ml_session *session, ml_scene *scene, ml_slice frame, ml_tick *tick) {
    ml_session_manager *manager = session->manager;
    ml_session_receive(session, frame);
    manager->clock_ms += 300;
    ml_scene_advance(scene, ml_game_time(manager), manager->clock_ms);
    ML_SCOPED_BUFFER(notes);
    ml_notes_route(manager, tick, &notes);
    tick->notes.size = 0;
    ml_notes_deliver(manager, ml_buffer_slice(&notes));
    ml_session_manager_add_visits(manager, 1);
    ml_session_manager_visit(manager);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ml_tick *tick = ML_NEW(ml_tick);
    ml_gateway_options options = {.dev = true, .submit = submit, .context = &tick->notes};
    ml_shared_sessions shared = ML_SHARED_SESSIONS(1);
    ml_scene *scene = small_scene();
    ml_session_manager *manager = ml_session_manager_new(&options, &shared, 0, scene, 0, NULL);
    size_t answers = 0;
    ml_session *session = ml_session_begin(
        manager, (ml_peer){check_answer, ignore_close, never_behind, NULL, &answers});
    exchange(session, scene, ml_slice_of("{\"op\":\"login\",\"name\":\"li\"}"), tick);
    if (!answers || session->player != PLAYER) abort();
    for (size_t start = 0, end = 0; end < size; start = ++end) {
        while (end < size && data[end] != '\n') end++;
        exchange(session, scene, (ml_slice){data + start, end - start}, tick);
    }

    ml_buffer text = {0};
    ml_wire_to_json(ml_scene_policy(manager->scene), (ml_slice){data, size}, &text);
    ml_buffer_free(&text);
    ml_session_end(session);
    ml_session_manager_free(manager);
    ml_notes_forget_tickets(&shared);
    ml_scene_free(scene);
    ml_tick_release(tick);
    return 0;
}
