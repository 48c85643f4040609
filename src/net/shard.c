#include "net/shard.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/watched_loop.h"
#include "net/internal_port.h"
#include "net/logouts.h"
#include "net/notes.h"
#include "net/session_manager.h"
#include "net/sockets.h"

static const double LEAST_VISITING_SECONDS = 0.001, MOST_VISITING_SECONDS = 0.1;
static const ml_channel_size INBOX_LIMIT = {256, 64 << 20};

void ml_shard_begin_work(ml_shard *shard) {
    shard->manager->clock_ms = ml_monotonic_ms();
    if (!shard->busy_since_ms) shard->busy_since_ms = shard->manager->clock_ms;
}

void ml_shard_end_work(ml_shard *shard) {
    ml_sockets_flush(shard->sockets);
    if (!ev_is_active(&shard->visitor)) shard->busy_since_ms = 0;
}

/* Visits break off often, so that results do not wait for them. They may last as long as the break
 * did, or a flood of requests would starve them. */
static void on_visits_due(struct ev_loop *loop, ev_idle *watcher, int events) {
    (void)events;
    ml_shard *shard = watcher->data;
    ml_shard_begin_work(shard);
    double now = ml_monotonic_seconds();
    double seconds = ML_MIN(now - shard->visited_at, MOST_VISITING_SECONDS);
    double end = now + ML_MAX(seconds, LEAST_VISITING_SECONDS);
    bool more;
    do {
        more = ml_session_manager_visit(shard->manager);
        ml_sockets_flush(shard->sockets);
        shard->visited_at = ml_monotonic_seconds();
    } while (more && shard->visited_at < end);
    if (!more) ev_idle_stop(loop, watcher);
    ml_shard_end_work(shard);
}

static void add_visits(ml_shard *shard, double share) {
    ml_sockets_keep_limits(shard->sockets);
    ml_session_manager_add_visits(shard->manager, share);
    if (ev_is_active(&shard->visitor)) return;
    shard->visited_at = ml_monotonic_seconds();
    ev_idle_start(shard->loop, &shard->visitor);
}

static void stop(ml_shard *shard) {
    ml_session_manager_add_visits(shard->manager, 1);
    while (ml_session_manager_visit(shard->manager)) {
    }
    ev_idle_stop(shard->loop, &shard->visitor);
    ev_break(shard->loop, EVBREAK_ALL);
}

static void handle(ml_shard *shard, ml_shard_message message, ml_slice body) {
    switch (message.type) {
    case ML_SHARD_NOTES:
        ml_notes_deliver(shard->manager, body);
        shard->notes_taken++;
        break;
    case ML_SHARD_VISIT: add_visits(shard, message.share); break;
    case ML_SHARD_CLOCK: ml_session_manager_set_clock(shard->manager, message.clock); break;
    case ML_SHARD_SCENE:
        ml_session_manager_replace_scene(shard->manager, message.scene);
        pthread_barrier_wait(message.replaced);
        break;
    case ML_SHARD_STOP: stop(shard); break;
    }
}

static void on_messages(void *context) {
    ml_shard *shard = context;
    ml_shard_begin_work(shard);
    ml_channel_batch batch = ml_channel_take(shard->inbox);
    ml_slice body;
    for (ml_shard_message each; ml_channel_next(&batch, &each, &body);) handle(shard, each, body);
    ml_shard_end_work(shard);
}

void ml_shard_send(ml_shard *shard, ml_shard_message message, ml_slice body) {
    if (shard->inbox)
        ml_channel_send(shard->inbox, &message, body, INBOX_LIMIT);
    else
        handle(shard, message, body);
}

static void record_stats(ml_shard *shard) {
    const ml_session_manager *manager = shard->manager;
    shard->sessions = manager->sessions.count;
    ML_SCOPED_LOCK(&shard->stats_lock);
    shard->stats = (ml_shard_stats){shard->sockets->stats, manager->stats,
                                    shard->sockets->connections.count, manager->by_player.count, 0};
}

static void on_before_wait(struct ev_loop *loop, ev_prepare *watcher, int events) {
    (void)events;
    ml_shard *shard = watcher->data;
    if (ml_logouts_submit(shard->manager) && !ev_is_active(&shard->logout_retry))
        ev_timer_again(loop, &shard->logout_retry);
    record_stats(shard);
}

static void on_logout_retry(struct ev_loop *loop, ev_timer *watcher, int events) {
    (void)events;
    ev_timer_stop(loop, watcher);
}

void ml_shard_add_stats(ml_shard *shard, ml_shard_stats *sum) {
    clockid_t clock;
    if (!pthread_getcpuclockid(shard->thread, &clock)) sum->cpu_ns += ml_clock_ns(clock);
    ML_SCOPED_LOCK(&shard->stats_lock);
    const ml_shard_stats *own = &shard->stats;
    sum->sockets.buffered_bytes += own->sockets.buffered_bytes;
    sum->sockets.bytes_sent += own->sockets.bytes_sent;
    sum->sockets.bytes_received += own->sockets.bytes_received;
    sum->sockets.writes += own->sockets.writes;
    sum->sockets.dropped += own->sockets.dropped;
    sum->sessions.commands += own->sessions.commands;
    sum->sessions.pulls += own->sessions.pulls;
    sum->sessions.busy += own->sessions.busy;
    sum->sessions.bad_frames += own->sessions.bad_frames;
    sum->sessions.objects_in_view += own->sessions.objects_in_view;
    sum->connections += own->connections;
    sum->players += own->players;
}

static void *run(void *context) {
    ml_shard *shard = context;
    ml_sockets_start(shard->sockets);
    ml_run_watched_loop(shard->loop);
    ml_sockets_stop(shard->sockets);
    return NULL;
}

bool ml_shard_open(ml_shard *shard, ml_session_manager *manager, const ml_shard *first,
                   ml_error *error) {
    *shard = (ml_shard){ev_loop_new(EVFLAG_AUTO | EVFLAG_NOSIGMASK), manager,
                        .stats_lock = PTHREAD_MUTEX_INITIALIZER};
    if (!shard->loop) return ml_fail(error, "cannot make an event loop");
    ev_idle_init(&shard->visitor, on_visits_due);
    ev_set_priority(&shard->visitor, EV_MAXPRI); /* so that it runs in a busy loop too */
    ev_timer_init(&shard->logout_retry, on_logout_retry, 0, ML_LOGOUT_RETRY_MS / 1000.0);
    ev_prepare_init(&shard->before_wait, on_before_wait);
    shard->visitor.data = shard->before_wait.data = shard;
    ev_prepare_start(shard->loop, &shard->before_wait);
    if (!first) {
        int internal = ml_internal_port_socket(manager->options.internal);
        shard->sockets = ml_sockets_open(shard->loop, &manager->options, manager, internal, error);
        return shard->sockets != NULL;
    }
    shard->sockets = ml_sockets_open_beside(first->sockets, shard->loop, manager, error);
    if (!shard->sockets) return false;
    shard->inbox = ml_channel_new(sizeof(ml_shard_message));
    ml_channel_watch(shard->inbox, shard->loop, on_messages, shard);
    return true;
}

bool ml_shard_start(ml_shard *shard, ml_error *error) {
    char name[16] = "gateway";
    if (shard->manager->shard) snprintf(name, sizeof name, "gateway-%d", shard->manager->shard);
    int status = ml_thread_try_start(&shard->thread, name, run, shard);
    shard->started = !status;
    return !status || ml_fail(error, "cannot start the gateway's thread: %s", strerror(status));
}

void ml_shard_join(ml_shard *shard) {
    if (shard->started) pthread_join(shard->thread, NULL);
}

void ml_shard_close(ml_shard *shard) {
    if (shard->sockets) ml_sockets_close(shard->sockets);
    ml_channel_free(shard->inbox);
    if (shard->loop) ev_loop_destroy(shard->loop);
    ml_session_manager_free(shard->manager);
}
