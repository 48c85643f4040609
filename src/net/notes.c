#include "net/notes.h"

#include "base/thread.h"
#include "net/logouts.h"

/* A routed note follows its tick's time, and a reply's `to` is the address of its ml_awaited. */
static void add_routed(ml_buffer *out, ml_time time, ml_note note) {
    ml_buffer_varint(out, (uint64_t)time);
    ml_note_add(out, note);
}

static bool next_routed(ml_reader *in, ml_time *time, ml_note *note) {
    if (!ml_reader_more(in)) return false;
    *time = (ml_time)ml_read_varint(in);
    return ml_note_next(in, note);
}

static ml_awaited *awaited_at(uint64_t address) {
    return (ml_awaited *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

void ml_notes_forget_tickets(ml_shared_sessions *shared) {
    ML_SCOPED_LOCK(&shared->tickets_lock);
    for (size_t i = 0; i < shared->tickets.capacity; i++)
        if (shared->tickets.slots[i].key) free(awaited_at(shared->tickets.slots[i].value));
    ml_idmap_free(&shared->tickets);
}

static bool is_player(const ml_session_manager *manager, ml_id id) {
    ml_record about = ml_world_find(ml_scene_world(manager->scene), id);
    return about.kind && ml_to_ref(ml_record_get(about, ML_FIELD_OWNER)) == id;
}

/* Routing */

static uint16_t shard_of(const ml_session_manager *manager, ml_id player) {
    return (uint16_t)((ml_mix(player) >> 32) * manager->shared->shards >> 32);
}

static bool is_login(const ml_awaited *awaited) { return !awaited->id_size && !awaited->logs_out; }

/* The reply goes there even if the session has ended, since it replaces the player's earlier one.
 */
static void move_to_players_shard(ml_session_manager *first, ml_awaited *login, ml_slice reply) {
    ml_id player = ml_login_player(reply);
    ml_session *session = ml_idmap_pointer(&first->by_serial, login->session);
    if (!player) return;
    login->shard = shard_of(first, player);
    if (!login->shard || !session || session->closed) return;
    login->arrives = session;
    ml_session_leave(session);
}

static ml_awaited *take_awaited(ml_shared_sessions *shared, uint64_t ticket) {
    ML_SCOPED_LOCK(&shared->tickets_lock);
    ml_awaited *awaited = ml_idmap_pointer(&shared->tickets, ticket);
    if (awaited) ml_idmap_remove(&shared->tickets, ticket);
    return awaited;
}

void ml_notes_route(ml_session_manager *first, const ml_tick *tick, ml_buffer *by_shard) {
    ml_note note;
    for (ml_reader in = ml_reader_of(ml_buffer_slice(&tick->notes)); ml_note_next(&in, &note);) {
        bool is_notice = note.type == ML_NOTE_NOTICE;
        if (note.type == ML_NOTE_REPLY) {
            ml_awaited *awaited = take_awaited(first->shared, note.to);
            if (!awaited) continue;
            if (is_login(awaited)) move_to_players_shard(first, awaited, note.body);
            note.to = (uintptr_t)awaited;
            add_routed(&by_shard[awaited->shard], tick->time, note);
        } else if (note.type == ML_NOTE_DISCONNECT ||
                   (is_notice && note.to && is_player(first, note.to))) {
            add_routed(&by_shard[shard_of(first, note.to)], tick->time, note);
        } else if (is_notice || (note.type == ML_NOTE_FAULT && first->options.dev)) {
            for (size_t i = first->shared->shards; i--;) add_routed(&by_shard[i], tick->time, note);
        }
    }
}

/* Notices */

/* Leaves the message in the manager's `message`. */
static void write_note(ml_session_manager *self, const ml_note *note, ml_time time) {
    self->json.size = 0;
    ml_builder message =
        ml_message_begin(&self->message, note->type == ML_NOTE_FAULT ? "fault" : "notice");
    ml_put_number(&message, "time", (double)time);
    if (note->to) ml_put_number(&message, "to", (double)note->to);
    for (ml_reader in = ml_codec_contents(note->body); ml_reader_more(&in);) {
        ml_slice key = ml_decode_value(&in), value = ml_decode_value(&in);
        ml_buffer_add(ml_builder_item(&message), key.data, key.size);
        ml_buffer_add(message.out, value.data, value.size);
    }
    ml_builder_end(&message);
}

static void notify(ml_session *session) {
    ml_session_add_notice(session, ml_buffer_slice(&session->manager->message));
}

/* The index lasts over many ticks, since ml_session_reindex adds to it what has changed. */
static void index_sessions(ml_session_manager *self) {
    if (self->index_room && ml_notice_index_current(&self->notice_index)) return;
    self->index_room = self->sessions.count + 1;
    ml_notice_index_reset(&self->notice_index, self->scene);
    for (uint32_t i = 0; i < self->sessions.count; i++)
        if (self->sessions.items[i]->viewer)
            ml_notice_index_add(&self->notice_index, self->sessions.items[i]->viewer, i);
}

static void notify_hearers(ml_session_manager *self, ml_id id) {
    ML_READING_SCENE(self);
    if (self->shared->failed) return;
    if (is_player(self, id)) {
        ml_session *session = ml_idmap_pointer(&self->by_player, id);
        if (session) notify(session);
        return;
    }
    index_sessions(self);
    ml_notice_index_find(&self->notice_index, id);
    for (size_t i = 0; i < self->notice_index.found.count; i++) {
        size_t index = self->notice_index.found.items[i];
        ml_session *session = index < self->sessions.count ? self->sessions.items[index] : NULL;
        if (session && session->viewer && ml_viewer_hears(session->viewer, id)) notify(session);
    }
}

static void deliver_notice(ml_session_manager *self, const ml_note *note, ml_time time) {
    write_note(self, note, time);
    if (note->type == ML_NOTE_NOTICE && note->to) {
        notify_hearers(self, note->to);
        return;
    }
    for (size_t i = 0; i < self->sessions.count; i++)
        if (self->sessions.items[i]->viewer) notify(self->sessions.items[i]);
}

/* Delivery. A welcome goes before its sender's sync, a result after it, and a dismissal last. */

static void make_urgent(ml_session *session) {
    if (!session->urgent) ML_PUSH(session->manager->urgent, session);
    session->urgent = true;
}

static void disconnect(ml_session_manager *self, ml_id player, ml_slice error) {
    ml_session *session = ml_idmap_pointer(&self->by_player, player);
    if (!session) return;
    if (!error.size) {
        ml_session_replace(self, player);
    } else if (!session->dismissal.size) {
        session->dismissal = error;
        make_urgent(session);
    }
}

/* The world has made this the player's session. If it cannot begin, it must be logged out. */
static void finish_login(ml_session_manager *self, ml_session *session, const ml_awaited *awaited,
                         ml_slice reply) {
    ml_id player = ml_login_player(reply);
    ml_slice dismissal = ml_codec_get(ml_codec_get(reply, "value"), "error");
    if (session && dismissal.size) ml_session_dismiss(session, dismissal);
    if (player && (!session || session->closed)) {
        ml_session_replace(self, player);
        ml_queue_logout(self, (ml_logout){player, awaited->session});
    }
    if (session) ml_session_take_reply(session, awaited, reply);
}

static void before_sync(ml_session_manager *self, const ml_note *note) {
    if (note->type == ML_NOTE_DISCONNECT) disconnect(self, note->to, note->body);
    if (note->type != ML_NOTE_REPLY) return;
    const ml_awaited *awaited = awaited_at(note->to);
    if (awaited->logs_out) {
        ml_logouts_take_reply(self, awaited, note->body);
        return;
    }
    if (awaited->arrives) ml_session_arrive(awaited->arrives, self);
    ml_session *session = ml_idmap_pointer(&self->by_serial, awaited->session);
    if (session) make_urgent(session);
    if (is_login(awaited)) finish_login(self, session, awaited, note->body);
}

static void after_sync(ml_session_manager *self, const ml_note *note, ml_time time) {
    if (note->type == ML_NOTE_NOTICE || note->type == ML_NOTE_FAULT)
        deliver_notice(self, note, time);
    if (note->type != ML_NOTE_REPLY) return;
    ml_awaited *awaited = awaited_at(note->to);
    ml_session *session = ml_idmap_pointer(&self->by_serial, awaited->session);
    if (session && awaited->id_size) ml_session_take_reply(session, awaited, note->body);
    free(awaited);
}

void ml_notes_deliver(ml_session_manager *self, ml_slice routed) {
    ml_note note;
    ml_time time;
    for (ml_reader in = ml_reader_of(routed); next_routed(&in, &time, &note);)
        before_sync(self, &note);
    for (size_t i = 0; i < self->urgent.count; i++) ml_session_sync(self->urgent.items[i], true);
    for (ml_reader in = ml_reader_of(routed); next_routed(&in, &time, &note);)
        after_sync(self, &note, time);
    while (self->urgent.count) {
        ml_session *session = self->urgent.items[--self->urgent.count];
        session->urgent = false;
        ml_session_send_notices(session);
        if (session->dismissal.size) ml_session_dismiss(session, session->dismissal);
    }
}
