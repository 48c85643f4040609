#include "net/session_manager.h"

enum { SORT_EVERY_MS = 2000, LOGIN_TIMEOUT_MS = 30000 };

static ml_awaited *awaited_at(uint64_t address) {
    return (ml_awaited *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static bool open_keys(const ml_gateway_options *given, ml_key_set *tokens, ml_key_set *services,
                      ml_error *error) {
    ml_key_set_options for_tokens = {ML_KEYS_TOKENS, given->token_algorithms, given->log,
                                     given->context};
    ml_key_set_options for_services = {ML_KEYS_SERVICES, NULL, given->log, given->context};
    return (!given->token_keys ||
            ml_key_set_open_for(tokens, given->token_keys, for_tokens, error)) &&
           (!given->service_keys ||
            ml_key_set_open_for(services, given->service_keys, for_services, error));
}

bool ml_gateway_check_keys(const ml_gateway_options *options, ml_error *error) {
    ml_key_set tokens = {0}, services = {0};
    bool ok = open_keys(options, &tokens, &services, error);
    ml_key_set_close(&tokens);
    ml_key_set_close(&services);
    return ok;
}

static void take_scene(ml_session_manager *self, ml_scene *scene, double rate) {
    self->scene = scene;
    self->scenes++;
    self->scratch = ml_view_scratch_new(scene);
    self->game_clock = (ml_game_clock_reading){ml_scene_time(scene), self->clock_ms, rate};
}

/* Forgets the awaited replies too, since those were to come with the scene's ticks. */
static void free_scene(ml_session_manager *self) {
    for (size_t i = 0; i < self->tickets.capacity; i++)
        if (self->tickets.slots[i].key) free(awaited_at(self->tickets.slots[i].value));
    ml_idmap_free(&self->tickets);
    ml_view_scratch_free(self->scratch);
    ml_scene_free(self->scene);
}

ml_session_manager *ml_session_manager_new(const ml_gateway_options *options, ml_scene *scene,
                                           int64_t clock_ms, ml_error *error) {
    ml_session_manager *self = ML_NEW(ml_session_manager);
    *self = (ml_session_manager){*options, .clock_ms = clock_ms,
                                 .next_ticket = ML_GATEWAY_FIRST_TICKET};
    take_scene(self, scene, 1);
    ml_scene_advance(scene, ml_scene_time(scene), clock_ms);
    if (open_keys(options, &self->token_keys, &self->service_keys, error)) return self;
    ml_session_manager_free(self);
    return NULL;
}

void ml_session_manager_close_all(ml_session_manager *self, const char *why) {
    for (size_t i = 0; i < self->sessions.count; i++)
        ml_session_close(self->sessions.items[i], ML_CLOSE_SHUTDOWN, "shutdown", why);
}

void ml_session_manager_replace_scene(ml_session_manager *self, ml_scene *scene) {
    ml_session_manager_close_all(self, "the server has lost its place in the world; connect again");
    free_scene(self);
    take_scene(self, scene, 0);
}

void ml_session_manager_free(ml_session_manager *self) {
    if (!self) return;
    ml_key_set_close(&self->token_keys);
    ml_key_set_close(&self->service_keys);
    free_scene(self);
    ml_idmap_free(&self->by_serial);
    ml_idmap_free(&self->by_player);
    ml_buffer_free(&self->request);
    ml_buffer_free(&self->payload);
    ml_buffer_free(&self->message);
    ml_buffer_free(&self->json);
    ml_notice_index_free(&self->notice_index);
    free(self->sessions.items);
    free(self);
}

/* Begins a message for any number of sessions. */
static ml_builder begin_message(ml_session_manager *self, const char *op) {
    self->json.size = 0;
    return ml_message_begin(&self->message, op);
}

static void send_message(ml_session *session) {
    ml_session_send_shared(session, ml_buffer_slice(&session->manager->message));
}

static void broadcast(ml_session_manager *self) {
    for (size_t i = 0; i < self->sessions.count; i++)
        if (self->sessions.items[i]->viewer) send_message(self->sessions.items[i]);
}

void ml_session_manager_set_clock(ml_session_manager *self, ml_game_clock_reading clock) {
    self->game_clock = clock;
    ml_builder message = begin_message(self, "clock");
    ml_put_number(&message, "time", (double)ml_game_time(self));
    ml_put_number(&message, "rate", clock.rate);
    ml_builder_end(&message);
    broadcast(self);
}

static void write_note(ml_session_manager *self, const char *op, const ml_note *note,
                       ml_time time) {
    ml_builder message = begin_message(self, op);
    ml_put_number(&message, "time", (double)time);
    if (note->to) ml_put_number(&message, "to", (double)note->to);
    for (ml_reader in = ml_codec_contents(note->body); ml_reader_more(&in);) {
        ml_slice key = ml_decode_value(&in), value = ml_decode_value(&in);
        ml_buffer_add(ml_builder_item(&message), key.data, key.size);
        ml_buffer_add(message.out, value.data, value.size);
    }
    ml_builder_end(&message);
}

/* No session begins, ends or moves its camera while notices go out, so one index serves all. */
static void index_sessions(ml_session_manager *self) {
    if (self->indexed) return;
    self->indexed = true;
    ml_notice_index_reset(&self->notice_index, self->scene);
    for (uint32_t i = 0; i < self->sessions.count; i++)
        if (self->sessions.items[i]->viewer)
            ml_notice_index_add(&self->notice_index, self->sessions.items[i]->viewer, i);
}

static void deliver_notice(ml_session_manager *self, const ml_note *note, ml_time time) {
    write_note(self, "notice", note, time);
    if (!note->to) {
        broadcast(self);
        return;
    }
    ml_record about = ml_world_find(ml_scene_world(self->scene), note->to);
    if (about.kind && ml_to_ref(ml_record_get(about, ML_FIELD_OWNER)) == note->to) {
        ml_session *session = ml_session_find(self, &self->by_player, note->to);
        if (session) send_message(session);
        return;
    }
    index_sessions(self);
    ml_notice_index_find(&self->notice_index, note->to);
    for (size_t i = 0; i < self->notice_index.found.count; i++) {
        ml_session *session = self->sessions.items[self->notice_index.found.items[i]];
        if (session->viewer && ml_viewer_hears(session->viewer, note->to)) send_message(session);
    }
}

static ml_awaited *find_awaited(const ml_session_manager *self, const ml_note *note) {
    const uint64_t *found = ml_idmap_find(&self->tickets, note->to);
    return found && note->type == ML_NOTE_REPLY ? awaited_at(*found) : NULL;
}

/* A welcome goes before the step's sync, and a result after it. */
static void before_sync(ml_session_manager *self, const ml_note *note) {
    if (note->type == ML_NOTE_ELSEWHERE) ml_session_kick(self, note->to);
    ml_awaited *awaited = find_awaited(self, note);
    ml_session *session =
        awaited ? ml_session_find(self, &self->by_serial, awaited->session) : NULL;
    if (!session) return;
    session->urgent = true;
    if (!awaited->id_size) ml_session_take_reply(session, awaited, note->body);
}

static void after_sync(ml_session_manager *self, const ml_note *note, ml_time time) {
    if (note->type == ML_NOTE_NOTICE) deliver_notice(self, note, time);
    if (note->type == ML_NOTE_FAULT && self->options.dev) {
        write_note(self, "fault", note, time);
        broadcast(self);
    }
    ml_awaited *awaited = find_awaited(self, note);
    if (!awaited) return;
    ml_session *session = ml_session_find(self, &self->by_serial, awaited->session);
    if (session && awaited->id_size) ml_session_take_reply(session, awaited, note->body);
    ml_idmap_remove(&self->tickets, note->to);
    free(awaited);
}

static void sync_session(ml_session *session) {
    bool late = session->manager->clock_ms - session->opened_ms > LOGIN_TIMEOUT_MS;
    if (session->awaits_keys && !ml_key_set_downloading(&session->manager->token_keys))
        ml_session_resume(session);
    if (session->closed) return;
    if (!session->viewer && !session->logging_in && late)
        ml_session_close(session, ML_CLOSE_POLICY, "timeout", "there was no login within 30 s");
    if (session->viewer && (session->urgent || !session->peer.behind(session->peer.context)))
        ml_viewer_update(session->viewer, session->urgent);
    session->urgent = false;
}

static int by_locality(const void *a, const void *b) {
    const ml_session *left = *(ml_session *const *)a, *right = *(ml_session *const *)b;
    return (left->locality > right->locality) - (left->locality < right->locality);
}

/* Neighbours are served one after another, while their part of the scene is in the cache. */
static void sort_sessions(ml_session_manager *self) {
    ml_session **sessions = self->sessions.items;
    size_t count = self->sessions.count;
    self->sorted_ms = self->clock_ms;
    for (size_t i = 0; i < count; i++)
        sessions[i]->locality = sessions[i]->viewer ? ml_viewer_locality(sessions[i]->viewer) : 0;
    if (count) qsort(sessions, count, sizeof(ml_session *), by_locality);
    for (size_t i = 0; i < count; i++) ml_session_set_index(sessions[i], i);
}

static void sync_sessions(ml_session_manager *self) {
    if (self->clock_ms - self->sorted_ms >= SORT_EVERY_MS) sort_sessions(self);
    ml_session **sessions = self->sessions.items;
    for (size_t i = 0, count = self->sessions.count; i < count; i++) {
        if (i + 2 < count) {
            __builtin_prefetch(sessions[i + 2]);
            __builtin_prefetch(&sessions[i + 2]->viewer);
            __builtin_prefetch(sessions[i + 1]->peer.context);
            if (sessions[i + 1]->viewer) ml_viewer_prefetch(sessions[i + 1]->viewer);
        }
        sync_session(sessions[i]);
    }
}

bool ml_session_manager_step(ml_session_manager *self, const ml_tick *const *ticks, size_t count,
                             ml_error *error) {
    for (size_t i = 0; i < count; i++)
        if (!ml_scene_apply(self->scene, ml_buffer_slice(&ticks[i]->changes), error)) return false;
    ml_scene_advance(self->scene, ml_game_time(self), self->clock_ms);
    ml_key_set_refresh(&self->token_keys, self->clock_ms);
    ml_key_set_refresh(&self->service_keys, self->clock_ms);

    ml_note note;
    for (size_t i = 0; i < count; i++)
        for (ml_reader in = ml_reader_of(ml_buffer_slice(&ticks[i]->notes));
             ml_note_next(&in, &note);)
            before_sync(self, &note);
    sync_sessions(self);
    self->indexed = false;
    for (size_t i = 0; i < count; i++)
        for (ml_reader in = ml_reader_of(ml_buffer_slice(&ticks[i]->notes));
             ml_note_next(&in, &note);)
            after_sync(self, &note, ticks[i]->time);
    return true;
}
