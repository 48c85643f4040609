/* One client's session: its place in the manager's lists, and sending to it. */
#include "net/session.h"

#include "base/thread.h"
#include "view/wire.h"
#include "world/refusal.h"

enum { PROTOCOL_VERSION = 2, MAX_NOTICE_BYTES = 4 << 10 /* that wait, for one session */ };

/* Inputs */

/* One lock covers the ticket and the call, so that the gateway's owner sees tickets rise. */
bool ml_submit_awaited(ml_session_manager *manager, ml_input *input, ml_awaited *awaited) {
    ml_shared_sessions *shared = manager->shared;
    ML_SCOPED_LOCK(&shared->tickets_lock);
    input->ticket = shared->next_ticket++;
    if (!manager->options.submit(manager->options.context, input)) return false;
    ml_idmap_set(&shared->tickets, input->ticket, (uintptr_t)awaited);
    return true;
}

void ml_put_session(ml_builder *payload, const ml_session_manager *manager, uint64_t serial) {
    ml_put_number(payload, "gateway", (double)manager->options.id);
    ml_put_number(payload, "session", (double)serial);
}

void ml_queue_logout(ml_session_manager *manager, ml_logout logout) {
    ML_PUSH(manager->logouts.waiting, logout);
    manager->shared->waiting_logouts++;
}

/* The manager's lists */

static void join(ml_session *session, ml_session_manager *manager) {
    session->manager = manager;
    session->index = manager->sessions.count;
    ML_PUSH(manager->sessions, session);
    ML_PUSH(manager->idle_until_ms, 0);
    ml_idmap_set(&manager->by_serial, session->serial, (uintptr_t)session);
}

ml_session *ml_session_begin(ml_session_manager *manager, ml_peer peer) {
    ml_session *session = ML_NEW(ml_session);
    *session = (ml_session){
        .peer = peer, .serial = ++manager->next_serial, .opened_ms = manager->clock_ms};
    join(session, manager);
    return session;
}

void ml_session_reindex(ml_session *session) {
    ml_session_manager *manager = session->manager;
    if (!manager->index_room || !session->viewer) return;
    ML_READING_SCENE(manager);
    if (manager->shared->failed || !ml_notice_index_current(&manager->notice_index))
        manager->index_room = 0;
    else if (--manager->index_room)
        ml_notice_index_add(&manager->notice_index, session->viewer, (uint32_t)session->index);
}

static void log_out(ml_session *session) {
    ml_session_manager *manager = session->manager;
    if (!session->viewer) return;
    if (session->player) {
        ml_idmap_remove(&manager->by_player, session->player);
        ml_queue_logout(manager, (ml_logout){session->player, session->serial});
    }
    ML_READING_SCENE(manager);
    ml_viewer_free(session->viewer);
    manager->stats.objects_in_view -= session->held;
    session->viewer = NULL;
    session->player = session->held = 0;
}

static void withdraw(ml_session *session) {
    ml_session_manager *manager = session->manager;
    log_out(session);
    ml_idmap_remove(&manager->by_serial, session->serial);
    ml_session *last = manager->sessions.items[--manager->sessions.count];
    manager->sessions.items[last->index = session->index] = last;
    manager->idle_until_ms.count--;
    ml_session_wake(last);
    ml_session_reindex(last);
}

void ml_session_end(ml_session *session) {
    withdraw(session);
    ml_buffer_free(&session->early);
    ml_buffer_free(&session->notices);
    free(session);
}

void ml_session_leave(ml_session *session) {
    withdraw(session);
    session->peer.move(session->peer.context, NULL);
}

void ml_session_arrive(ml_session *session, ml_session_manager *manager) {
    join(session, manager);
    session->peer.move(session->peer.context, manager->owner);
}

/* Sending */

static ml_slice in_form_of(const ml_session *session, ml_slice message) {
    if (session->binary) return message;
    ml_buffer *json = &session->manager->json;
    if (!json->size) ml_wire_to_json(ml_scene_policy(session->manager->scene), message, json);
    return ml_buffer_slice(json);
}

static void transmit(const ml_session *session, ml_slice message) {
    if (!session->closed) session->peer.send(session->peer.context, message, session->binary);
}

void ml_session_send_notices(ml_session *session) {
    if (!session->notices.size) return;
    for (ml_reader in = ml_reader_of(ml_buffer_slice(&session->notices)); ml_reader_more(&in);)
        transmit(session, ml_read_sized(&in));
    ml_buffer_free(&session->notices);
}

void ml_session_send_shared(ml_session *session, ml_slice message) {
    ml_session_send_notices(session);
    transmit(session, in_form_of(session, message));
}

void ml_session_add_notice(ml_session *session, ml_slice message) {
    message = in_form_of(session, message);
    if (session->notices.size + message.size <= MAX_NOTICE_BYTES) {
        ml_buffer_sized(&session->notices, message);
        ml_session_wake(session);
        return;
    }
    ml_session_sync(session, false);
    ml_session_send_notices(session);
    transmit(session, message);
}

/* A view's messages go ahead of notices that wait, which may be about what they bring. */
static void send_of_view(void *context, ml_slice message) {
    ml_session *session = context;
    ml_session_manager *manager = session->manager;
    if (!session->binary) {
        manager->view_json.size = 0;
        ml_wire_to_json(ml_scene_policy(manager->scene), message, &manager->view_json);
        message = ml_buffer_slice(&manager->view_json);
    }
    transmit(session, message);
}

static void send_one(void *context, ml_slice message) {
    ml_session *session = context;
    session->manager->json.size = 0;
    ml_session_send_shared(session, message);
}

void ml_session_send(ml_session *session, const ml_builder *message) {
    ml_message_send(message, (ml_sink){send_one, session});
}

bool ml_session_check_scene(ml_session *session) {
    if (!session->manager->shared->failed) return true;
    ml_session_close(session, ML_CLOSE_SHUTDOWN, "shutdown", "the server failed");
    return false;
}

void ml_session_sync(ml_session *session, bool urgent) {
    ml_session_manager *manager = session->manager;
    if (!session->viewer || (!urgent && session->peer.behind(session->peer.context))) return;
    ML_READING_SCENE(manager);
    if (manager->shared->failed) return;
    ml_viewer_update(session->viewer, urgent);
    manager->stats.objects_in_view -= session->held;
    session->held = (uint32_t)ml_viewer_held(session->viewer);
    manager->stats.objects_in_view += session->held;
    manager->idle_until_ms.items[session->index] =
        session->postponed ? 0 : ml_viewer_next_update_ms(session->viewer);
}

void ml_session_refuse(ml_session *session, const ml_envelope *request, const char *reason,
                       const char *why) {
    ml_session_manager *manager = session->manager;
    const char *code = ml_refusal_code(reason);
    manager->stats.busy += !strcmp(code, "busy");
    manager->stats.bad_frames += !strcmp(code, "bad_request") || !strcmp(code, "too_large");
    bool result = request->id.size &&
                  (ml_slice_is(request->op, "command") || ml_slice_is(request->op, "query") ||
                   ml_slice_is(request->op, "admin"));
    ml_builder message = ml_message_begin(&manager->message, result ? "result" : "error");
    ml_put_encoded(&message, "id", request->id);
    if (result) ml_put_bool(&message, "ok", false);
    ml_put_refusal(&message, reason, why);
    ml_session_send(session, &message);
}

static void close_peer(ml_session *session, ml_close_code code) {
    session->closed = true;
    log_out(session);
    session->peer.close(session->peer.context, code);
}

void ml_session_close(ml_session *session, ml_close_code code, const char *reason,
                      const char *why) {
    if (session->closed) return;
    ml_session_refuse(session, &(ml_envelope){0}, reason, why);
    close_peer(session, code);
}

/* The clients of 0.1.0 heed no close code, and stay away only after "replaced" or a refused login.
 * So "replaced" follows the real error, unless the next login would be refused. */
void ml_session_dismiss(ml_session *session, ml_slice error) {
    if (session->closed) return;
    ml_builder message = ml_message_begin(&session->manager->message, "error");
    ml_put_encoded(&message, "error", error);
    ml_session_send(session, &message);
    ml_slice code = ml_codec_string(ml_codec_get(error, "code"));
    bool may_return = ml_slice_is(code, "shutdown");
    if (!may_return && !ml_slice_is(code, "banned")) {
        message = ml_message_begin(&session->manager->message, "error");
        ml_builder replaced = ml_build_map(ml_builder_key(&message, "error"));
        ml_put_text(&replaced, "code", "replaced");
        ml_put_member(&replaced, "message", error);
        ml_builder_end(&replaced);
        ml_session_send(session, &message);
    }
    close_peer(session, may_return ? ML_CLOSE_SHUTDOWN : ML_CLOSE_FINAL);
}

void ml_session_replace(ml_session_manager *manager, ml_id player) {
    ml_session *earlier = ml_idmap_pointer(&manager->by_player, player);
    if (!earlier) return;
    /* The world has the newer session already, so this one needs no logout. */
    ml_idmap_remove(&manager->by_player, player);
    earlier->player = 0;
    if (earlier->dismissal.size)
        ml_session_dismiss(earlier, earlier->dismissal);
    else
        ml_session_close(earlier, ML_CLOSE_FINAL, "replaced", "this player logged in elsewhere");
}

void ml_session_log_in(ml_session *session, ml_id player) {
    ml_session_manager *manager = session->manager;
    ML_READING_SCENE(manager);
    if (!ml_session_check_scene(session)) return;
    ml_session_replace(manager, player);
    log_out(session);
    session->player = player;
    session->viewer = ml_viewer_new(manager->scratch, player, (ml_sink){send_of_view, session});
    if (player) ml_idmap_set(&manager->by_player, player, (uintptr_t)session);
    ml_session_reindex(session);
    ml_builder message = ml_message_begin(&manager->message, "welcome");
    if (player) ml_put_number(&message, "player", (double)player);
    ml_put_number(&message, "time", (double)ml_game_time(manager));
    ml_put_number(&message, "protocol", PROTOCOL_VERSION);
    ml_put_number(&message, "revision", (double)ml_scene_revision(manager->scene));
    ml_encode_features(ml_builder_key(&message, "features"));
    ml_session_send(session, &message);
    ml_session_sync(session, true);
}
