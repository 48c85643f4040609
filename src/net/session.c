/* One client's session: its place in the manager's lists, and sending to it. */
#include "net/session.h"

#include "view/wire.h"

enum { PROTOCOL_VERSION = 2 };

ml_session *ml_session_begin(ml_session_manager *manager, ml_peer peer) {
    ml_session *session = ML_NEW(ml_session);
    *session = (ml_session){manager, peer, ++manager->next_serial, .opened_ms = manager->clock_ms};
    ML_PUSH(manager->sessions, session);
    ml_session_set_index(session, manager->sessions.count - 1);
    return session;
}

ml_session *ml_session_find(const ml_session_manager *manager, const ml_idmap *index,
                            uint64_t key) {
    const uint64_t *found = ml_idmap_find(index, key);
    return found ? manager->sessions.items[*found] : NULL;
}

void ml_session_set_index(ml_session *session, size_t index) {
    ml_session_manager *manager = session->manager;
    manager->sessions.items[session->index = index] = session;
    *ml_idmap_put(&manager->by_serial, session->serial) = index;
    if (session->player) *ml_idmap_put(&manager->by_player, session->player) = index;
}

static void log_out(ml_session *session) {
    if (session->player) ml_idmap_remove(&session->manager->by_player, session->player);
    ml_viewer_free(session->viewer);
    session->viewer = NULL;
    session->player = 0;
}

void ml_session_end(ml_session *session) {
    ml_session_manager *manager = session->manager;
    log_out(session);
    ml_session_set_index(manager->sessions.items[--manager->sessions.count], session->index);
    ml_idmap_remove(&manager->by_serial, session->serial);
    ml_buffer_free(&session->early);
    free(session);
}

void ml_session_send_shared(ml_session *session, ml_slice message) {
    if (session->closed) return;
    if (!session->binary) {
        ml_buffer *json = &session->manager->json;
        if (!json->size) ml_wire_to_json(ml_scene_policy(session->manager->scene), message, json);
        message = ml_buffer_slice(json);
    }
    session->peer.send(session->peer.context, message, session->binary);
}

static void send_one(void *context, ml_slice message) {
    ml_session *session = context;
    session->manager->json.size = 0;
    ml_session_send_shared(session, message);
}

void ml_session_send(ml_session *session, const ml_builder *message) {
    ml_message_send(message, (ml_sink){send_one, session});
}

void ml_session_refuse(ml_session *session, const ml_envelope *request, const char *code,
                       const char *why) {
    ml_session_manager *manager = session->manager;
    manager->stats.busy += !strcmp(code, "busy");
    manager->stats.bad_frames += !strcmp(code, "bad_request") || !strcmp(code, "too_large");
    bool result = request->id.size &&
                  (ml_slice_is(request->op, "command") || ml_slice_is(request->op, "admin"));
    ml_builder message = ml_message_begin(&manager->message, result ? "result" : "error");
    ml_put_encoded(&message, "id", request->id);
    if (result) ml_put_bool(&message, "ok", false);
    ml_message_put_error(&message, code, why);
    ml_session_send(session, &message);
}

void ml_session_close(ml_session *session, ml_close_code code, const char *reason,
                      const char *why) {
    if (session->closed) return;
    ml_session_refuse(session, &(ml_envelope){0}, reason, why);
    session->closed = true;
    log_out(session);
    session->peer.close(session->peer.context, code);
}

void ml_session_kick(ml_session_manager *manager, ml_id player) {
    ml_session *earlier = ml_session_find(manager, &manager->by_player, player);
    if (earlier)
        ml_session_close(earlier, ML_CLOSE_REPLACED, "replaced", "this player logged in elsewhere");
}

void ml_session_log_in(ml_session *session, ml_id player) {
    ml_session_manager *manager = session->manager;
    ml_session_kick(manager, player);
    log_out(session);
    session->player = player;
    session->viewer = ml_viewer_new(manager->scratch, player, (ml_sink){send_one, session});
    ml_session_set_index(session, session->index);
    ml_builder message = ml_message_begin(&manager->message, "welcome");
    if (player) ml_put_number(&message, "player", (double)player);
    ml_put_number(&message, "time", (double)ml_game_time(manager));
    ml_put_number(&message, "protocol", PROTOCOL_VERSION);
    ml_put_number(&message, "revision", (double)ml_scene_revision(manager->scene));
    ml_session_send(session, &message);
    ml_viewer_update(session->viewer, true);
}
