#include "net/logouts.h"

#include "base/clock.h"

enum { MAX_AWAITED = 512 /* by all shards together */ };

static bool submit(ml_session_manager *self, ml_logout logout) {
    ML_SCOPED_BUFFER(payload);
    ml_builder map = ml_build_map(&payload);
    ml_put_session(&map, self, logout.session);
    ml_builder_end(&map);
    ml_input input = {0, logout.player, ml_slice_of("logout"), ml_buffer_slice(&payload)};
    ml_awaited *awaited = ML_NEW(ml_awaited);
    *awaited = (ml_awaited){logout.session, .shard = self->shard, .logs_out = logout.player};
    if (ml_submit_awaited(self, &input, awaited)) return true;
    free(awaited);
    return false;
}

static void back_off(ml_logouts *logouts) {
    logouts->retry_at_ms = ml_monotonic_ms() + ML_LOGOUT_RETRY_MS;
}

/* Removes the first `count` of those that wait. */
static void drop_waiting(ml_session_manager *self, size_t count) {
    ml_logouts *logouts = &self->logouts;
    if (!count) return;
    logouts->waiting.count -= count;
    self->shared->waiting_logouts -= count;
    memmove(logouts->waiting.items, logouts->waiting.items + count,
            logouts->waiting.count * sizeof(ml_logout));
}

bool ml_logouts_submit(ml_session_manager *self) {
    ml_logouts *logouts = &self->logouts;
    if (!logouts->waiting.count) return false;
    if (ml_monotonic_ms() < logouts->retry_at_ms) return true;
    size_t room = MAX_AWAITED / self->shared->shards - logouts->awaited;
    size_t wanted = ML_MIN(logouts->waiting.count, room), sent = 0;
    while (sent < wanted && submit(self, logouts->waiting.items[sent])) sent++;
    logouts->awaited += sent;
    drop_waiting(self, sent);
    if (sent < wanted) back_off(logouts);
    return sent < wanted;
}

/* Any other failure is the handler's, and the player is offline all the same. */
void ml_logouts_take_reply(ml_session_manager *self, const ml_awaited *awaited, ml_slice reply) {
    self->logouts.awaited--;
    if (!ml_slice_is(ml_codec_string(ml_codec_get(ml_codec_get(reply, "error"), "code")), "busy"))
        return;
    ml_queue_logout(self, (ml_logout){awaited->logs_out, awaited->session});
    back_off(&self->logouts);
}

void ml_logouts_clear(ml_session_manager *self) {
    drop_waiting(self, self->logouts.waiting.count);
    free(self->logouts.waiting.items);
    self->logouts = (ml_logouts){0};
}
