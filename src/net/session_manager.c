#include "net/session_manager.h"

#include "net/logouts.h"

enum { SORT_EVERY_MS = 2000, LOGIN_TIMEOUT_MS = 30000, VISITS_AT_ONCE = 16, NEARLY_DUE_MS = 50 };

static bool open_keys(const ml_gateway_options *given, ml_key_set *tokens, ml_key_set *services,
                      ml_key_set *support, ml_error *error) {
    ml_key_set_options for_tokens = {ML_KEYS_TOKENS, given->token_algorithms, given->log,
                                     given->context};
    ml_key_set_options for_services = {ML_KEYS_SERVICES, NULL, given->log, given->context};
    return (!given->token_keys ||
            ml_key_set_open_for(tokens, given->token_keys, for_tokens, error)) &&
           (!given->service_keys ||
            ml_key_set_open_for(services, given->service_keys, for_services, error)) &&
           (!given->support_keys ||
            ml_key_set_open_for(support, given->support_keys, for_services, error));
}

bool ml_gateway_check_keys(const ml_gateway_options *options, ml_error *error) {
    ml_key_set tokens = {0}, services = {0}, support = {0};
    bool ok = open_keys(options, &tokens, &services, &support, error);
    ml_key_set_close(&tokens);
    ml_key_set_close(&services);
    ml_key_set_close(&support);
    return ok;
}

static void take_scene(ml_session_manager *self, const ml_scene *scene, double rate) {
    self->scene = scene;
    self->scenes++;
    self->index_room = 0;
    ml_view_scratch_free(self->scratch);
    self->scratch = ml_view_scratch_new(scene);
    self->game_clock = (ml_game_clock_reading){ml_scene_time(scene), self->clock_ms, rate};
}

ml_session_manager *ml_session_manager_new(const ml_gateway_options *options,
                                           ml_shared_sessions *shared, uint16_t shard,
                                           const ml_scene *scene, int64_t clock_ms,
                                           ml_error *error) {
    ml_session_manager *self = ML_NEW(ml_session_manager);
    *self = (ml_session_manager){*options, shared, shard, .clock_ms = clock_ms};
    take_scene(self, scene, 1);
    if (shard ||
        open_keys(options, &self->token_keys, &self->service_keys, &self->support_keys, error))
        return self;
    ml_session_manager_free(self);
    return NULL;
}

void ml_session_manager_replace_scene(ml_session_manager *self, const ml_scene *scene) {
    for (size_t i = 0; i < self->sessions.count; i++)
        ml_session_close(self->sessions.items[i], ML_CLOSE_SHUTDOWN, "shutdown",
                         "the server has lost its place in the world; connect again");
    ml_logouts_clear(self);
    self->options.id++;
    take_scene(self, scene, 0);
}

void ml_session_manager_free(ml_session_manager *self) {
    if (!self) return;
    ml_logouts_clear(self);
    ml_key_set_close(&self->token_keys);
    ml_key_set_close(&self->service_keys);
    ml_key_set_close(&self->support_keys);
    ml_view_scratch_free(self->scratch);
    ml_idmap_free(&self->by_serial);
    ml_idmap_free(&self->by_player);
    ml_buffer_free(&self->request);
    ml_buffer_free(&self->payload);
    ml_buffer_free(&self->message);
    ml_buffer_free(&self->json);
    ml_buffer_free(&self->view_json);
    ml_notice_index_free(&self->notice_index);
    free(self->sessions.items);
    free(self->idle_until_ms.items);
    free(self->nearly_due.items);
    free(self->urgent.items);
    free(self);
}

void ml_session_manager_set_clock(ml_session_manager *self, ml_game_clock_reading clock) {
    self->game_clock = clock;
    self->json.size = 0;
    ml_builder message = ml_message_begin(&self->message, "clock");
    ml_put_number(&message, "time", (double)ml_game_time(self));
    ml_put_number(&message, "rate", clock.rate);
    ml_builder_end(&message);
    for (size_t i = 0; i < self->sessions.count; i++)
        if (self->sessions.items[i]->viewer)
            ml_session_send_shared(self->sessions.items[i], ml_buffer_slice(&self->message));
}

/* Visits */

static void visit(ml_session *session) {
    ml_session_manager *manager = session->manager;
    if (session->closed) return;
    if (session->postponed && !session->awaited && !ml_key_set_downloading(&manager->token_keys))
        ml_session_resume(session);
    if (!session->viewer && !session->logging_in &&
        manager->clock_ms - session->opened_ms > LOGIN_TIMEOUT_MS)
        ml_session_close(session, ML_CLOSE_POLICY, "timeout", "there was no login within 30 s");
    ml_session_sync(session, false);
    ml_session_send_notices(session);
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
    self->index_room = 0;
    for (size_t i = 0; i < count; i++) {
        ML_READING_SCENE(self);
        bool views = sessions[i]->viewer && !self->shared->failed;
        sessions[i]->locality = views ? ml_viewer_locality(sessions[i]->viewer) : 0;
        self->idle_until_ms.items[i] = 0;
    }
    qsort(sessions, count, sizeof(ml_session *), by_locality);
    for (size_t i = 0; i < count; i++) sessions[i]->index = i;
}

void ml_session_manager_add_visits(ml_session_manager *self, double share) {
    ml_key_set_refresh(&self->token_keys, self->clock_ms);
    ml_key_set_refresh(&self->service_keys, self->clock_ms);
    ml_key_set_refresh(&self->support_keys, self->clock_ms);
    for (size_t i = 0; self->shared->failed && i < self->sessions.count; i++)
        ml_session_check_scene(self->sessions.items[i]);
    double count = (double)self->sessions.count;
    self->visits_due = ML_MIN(self->visits_due + share * count, count);
}

/* Lists the next sessions that are not idle. The list is sorted only between two rounds. */
static size_t take_visits(ml_session_manager *self, ml_session **taken) {
    size_t count = self->sessions.count, found = 0;
    if (self->next_visit >= count) {
        self->next_visit = 0;
        if (self->clock_ms - self->sorted_ms >= SORT_EVERY_MS) sort_sessions(self);
    }
    size_t i = self->next_visit, end = ML_MIN(i + (size_t)self->visits_due, count);
    for (; i < end && found < VISITS_AT_ONCE; i++) {
        int64_t wait_ms = self->idle_until_ms.items[i] - self->clock_ms;
        if (wait_ms > 0 && wait_ms <= NEARLY_DUE_MS) ML_PUSH(self->nearly_due, i);
        if (wait_ms > 0) continue;
        taken[found++] = self->sessions.items[i];
        __builtin_prefetch(self->sessions.items[i]);
        __builtin_prefetch(&self->sessions.items[i]->closed);
    }
    self->visits_due -= (double)(i - self->next_visit);
    self->next_visit = i;
    return found;
}

/* A place may have gone to another session since it was listed, which does no harm. */
static size_t take_nearly_due(ml_session_manager *self, ml_session **taken) {
    size_t found = 0;
    for (size_t i = self->nearly_due.count; i-- && found < VISITS_AT_ONCE;) {
        size_t place = self->nearly_due.items[i];
        int64_t wait_ms = place < self->sessions.count
                              ? self->idle_until_ms.items[place] - self->clock_ms
                              : INT64_MAX;
        if (wait_ms <= 0) taken[found++] = self->sessions.items[place];
        if (wait_ms <= 0 || wait_ms > NEARLY_DUE_MS)
            self->nearly_due.items[i] = self->nearly_due.items[--self->nearly_due.count];
    }
    return found;
}

bool ml_session_manager_visit(ml_session_manager *self) {
    self->visits_due = ML_MIN(self->visits_due, (double)self->sessions.count);
    if (self->visits_due < 1) return false;
    ml_session *taken[VISITS_AT_ONCE];
    size_t count = take_nearly_due(self, taken);
    if (!count) count = take_visits(self, taken);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(taken[i]->peer.context);
        if (taken[i]->viewer) ml_viewer_prefetch(taken[i]->viewer);
    }
    for (size_t i = 0; i < count; i++) visit(taken[i]);
    return self->visits_due >= 1;
}
