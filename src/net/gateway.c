/* All that crosses into a gateway or out. On shard 0's thread it applies ticks to the scene, passes
 * their notes to the shards, and sets the pace of the shards' visits to their sessions. */
#include "net/gateway.h"

#include <math.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/thread.h"
#include "net/internal_port.h"
#include "net/notes.h"
#include "net/service_http.h"
#include "net/session_manager.h"
#include "net/shard.h"

/* A round is a visit to every session, and there is one in each tick interval, within these bounds.
 * It is spread over its time in slices, unless the sessions are few or the world has been still. */
enum {
    SLICE_MS = 20, /* at least, since each begins with cold caches */
    SHORTEST_ROUND_MS = 10,
    LONGEST_ROUND_MS = 100,
    IDLE_ROUND_MS = 110, /* a little over the usual tick, so that ticks set the pace if any come */
    STILL_AFTER_MS = 150,
    FEW_SESSIONS = 200,
    TOLERABLE_LAG_MS = 200,
};

typedef struct {
    enum { TICK, REPLY, SCENE, CLOCK, STOP } type;
    union {
        ml_tick *tick;
        uint64_t ticket; /* the reply is the message's body */
        ml_scene *scene;
        ml_game_clock_reading clock;
    };
} message;

struct ml_gateway {
    ml_shared_sessions shared;
    ml_shard shards[ML_GATEWAY_MAX_THREADS];
    ml_scene *scene;
    pthread_barrier_t replaced;
    ML_VEC(ml_tick *) ticks;                 /* of this step */
    ml_buffer notes[ML_GATEWAY_MAX_THREADS]; /* of this step, by shard */
    /* Messages of notes to each shard: so far, and when the scene last freed what was removed. */
    size_t notes_sent[ML_GATEWAY_MAX_THREADS], notes_at_release[ML_GATEWAY_MAX_THREADS];
    ev_timer pacer;
    int64_t paced_ms; /* when visits were last made due */
    int64_t shown_ms; /* the same, but only if there were ticks to show */
    bool unshown;     /* there have been ticks since `paced_ms` */
    bool stopping;

    ml_channel *inbox; /* a tick waits for room; the rest come one to a request, or seldom */
    atomic_size_t queued_ticks, steps;
};

/* Shard 0 acts at once, so it goes last, when the others are already at work. */
static void tell_all(ml_gateway *gateway, ml_shard_message order) {
    for (size_t i = gateway->shared.shards; i--;)
        ml_shard_send(&gateway->shards[i], order, (ml_slice){0});
}

/* The scene */

static bool notes_are_taken(const ml_gateway *gateway) {
    for (size_t i = 0; i < gateway->shared.shards; i++)
        if (gateway->shards[i].notes_taken < gateway->notes_at_release[i]) return false;
    return true;
}

/* A notice may be about something that was removed, so that stays until every shard has had it. */
static void change_scene(ml_gateway *gateway, bool releases) {
    ml_session_manager *first = gateway->shards->manager;
    ml_error error;
    bool ok = true;
    pthread_rwlock_wrlock(&gateway->shared.scene_lock);
    for (size_t i = 0; ok && i < gateway->ticks.count; i++)
        ok = ml_scene_apply(gateway->scene, ml_buffer_slice(&gateway->ticks.items[i]->changes),
                            &error);
    ml_scene_keep_removed(gateway->scene, !releases);
    if (ok) ml_scene_advance(gateway->scene, ml_game_time(first), first->clock_ms);
    gateway->shared.failed = !ok;
    pthread_rwlock_unlock(&gateway->shared.scene_lock);
    if (!ok) first->options.failed(first->options.context, error.message);
}

static void send_notes(ml_gateway *gateway) {
    for (size_t i = 0; i < gateway->ticks.count; i++)
        ml_notes_route(gateway->shards->manager, gateway->ticks.items[i], gateway->notes);
    for (size_t i = gateway->shared.shards; i--;) {
        if (!gateway->notes[i].size) continue;
        gateway->notes_sent[i]++;
        ml_shard_send(&gateway->shards[i], (ml_shard_message){.type = ML_SHARD_NOTES},
                      ml_buffer_slice(&gateway->notes[i]));
        ml_buffer_free(&gateway->notes[i]);
    }
}

static void release_ticks(ml_gateway *gateway) {
    while (gateway->ticks.count) ml_tick_release(gateway->ticks.items[--gateway->ticks.count]);
}

static void apply_ticks(ml_gateway *gateway) {
    bool releases = notes_are_taken(gateway);
    if (!gateway->shared.failed) change_scene(gateway, releases);
    if (!gateway->shared.failed) send_notes(gateway);
    if (releases)
        memcpy(gateway->notes_at_release, gateway->notes_sent, sizeof gateway->notes_sent);
    gateway->unshown |= gateway->ticks.count > 0;
    release_ticks(gateway);
    gateway->steps++;
}

/* The awaited replies are forgotten too, since those were to come with the old scene's ticks. */
static void replace_scene(ml_gateway *gateway, ml_scene *scene) {
    pthread_barrier_t *replaced = &gateway->replaced;
    release_ticks(gateway);
    tell_all(gateway, (ml_shard_message){ML_SHARD_SCENE, .scene = scene, .replaced = replaced});
    ml_notes_forget_tickets(&gateway->shared);
    ml_scene_free(gateway->scene);
    gateway->scene = scene;
}

/* The pace */

static void set_pacer(ml_gateway *gateway, int64_t ms) {
    gateway->pacer.repeat = (double)ms / 1000;
    ev_timer_again(gateway->shards->loop, &gateway->pacer);
}

static int64_t count_sessions(const ml_gateway *gateway) {
    size_t sessions = 0;
    for (size_t i = 0; i < gateway->shared.shards; i++) sessions += gateway->shards[i].sessions;
    return (int64_t)sessions;
}

static void make_visits_due(ml_gateway *gateway, double share) {
    for (size_t i = 0; i < gateway->shared.shards; i++)
        if (!i || gateway->shards[i].sessions)
            ml_shard_send(&gateway->shards[i], (ml_shard_message){ML_SHARD_VISIT, .share = share},
                          (ml_slice){0});
    gateway->paced_ms = gateway->shards->manager->clock_ms;
    if (gateway->unshown) gateway->shown_ms = gateway->paced_ms;
    gateway->unshown = false;
}

/* Slices go by the timer. A whole round follows a tick, unless the last one was too recent. */
static void pace(ml_gateway *gateway, bool timed) {
    int64_t now = gateway->shards->manager->clock_ms, sessions = count_sessions(gateway);
    int64_t tick_ms = gateway->shared.failed ? 0 : ml_scene_policy(gateway->scene)->tick_ms;
    int64_t round_ms = ML_MIN(ML_MAX(tick_ms, SHORTEST_ROUND_MS), LONGEST_ROUND_MS);
    int64_t wait_ms = gateway->shown_ms + round_ms - now;
    bool early = wait_ms > round_ms / 10; /* ticks jitter */
    bool whole = sessions <= FEW_SESSIONS || now - gateway->shown_ms > STILL_AFTER_MS;
    if (timed || (whole && gateway->unshown && !early)) {
        make_visits_due(gateway, whole ? 1 : (double)(now - gateway->paced_ms) / (double)round_ms);
        bool sliced = sessions > FEW_SESSIONS && now - gateway->shown_ms <= STILL_AFTER_MS;
        int64_t slices = ML_MIN(1 + sessions / FEW_SESSIONS, ML_MAX(round_ms / SLICE_MS, 1));
        set_pacer(gateway, sliced ? round_ms / slices : IDLE_ROUND_MS);
    } else if (whole && gateway->unshown) {
        set_pacer(gateway, wait_ms);
    }
}

/* Steps */

/* Gathers the step's ticks. Replies that no tick brought go last, as the notes of one more. */
static void take_messages(ml_gateway *gateway) {
    ml_channel_batch batch = ml_channel_take(gateway->inbox);
    ml_tick *replies = NULL;
    ml_slice body;
    for (message each; ml_channel_next(&batch, &each, &body);) switch (each.type) {
        case TICK:
            ML_PUSH(gateway->ticks, each.tick);
            gateway->queued_ticks--;
            break;
        case REPLY:
            if (!replies) replies = ML_NEW(ml_tick);
            ml_note_add(&replies->notes, (ml_note){ML_NOTE_REPLY, each.ticket, body});
            break;
        case SCENE: replace_scene(gateway, each.scene); break;
        case CLOCK:
            tell_all(gateway, (ml_shard_message){ML_SHARD_CLOCK, .clock = each.clock});
            break;
        case STOP: gateway->stopping = true; break;
        }
    if (replies) ML_PUSH(gateway->ticks, replies);
}

static void step(ml_gateway *gateway, bool timed) {
    ml_shard *first = gateway->shards;
    if (gateway->stopping) return;
    ml_shard_begin_work(first);
    take_messages(gateway);
    if (timed || gateway->ticks.count) apply_ticks(gateway);
    pace(gateway, timed);
    if (gateway->stopping) {
        ev_timer_stop(first->loop, &gateway->pacer);
        tell_all(gateway, (ml_shard_message){.type = ML_SHARD_STOP});
    }
    ml_shard_end_work(first);
}

static void on_messages(void *gateway) { step(gateway, false); }

static void on_pacer(struct ev_loop *loop, ev_timer *watcher, int events) {
    (void)loop, (void)events;
    step(watcher->data, true);
}

/* Starting and stopping */

uint64_t ml_gateway_new_id(void) {
    uint64_t random;
    while (getrandom(&random, sizeof random, 0) != sizeof random) continue;
    return 1 + random % (ML_FIRST_EDGE_GATEWAY / 2);
}

static void release(ml_gateway *gateway) {
    for (size_t i = 0; i < gateway->shared.shards; i++) ml_shard_join(&gateway->shards[i]);
    ml_channel_free(gateway->inbox);
    for (size_t i = gateway->shared.shards; i--;) ml_shard_close(&gateway->shards[i]);
    ml_notes_forget_tickets(&gateway->shared);
    ml_scene_free(gateway->scene);
    pthread_barrier_destroy(&gateway->replaced);
    free((void *)gateway->ticks.items);
    free(gateway);
}

static bool start(ml_gateway *gateway, const ml_gateway_options *options, ml_error *error) {
    ml_shard *first = gateway->shards;
    for (size_t i = 0; i < gateway->shared.shards; i++) {
        ml_session_manager *manager = ml_session_manager_new(
            options, &gateway->shared, (uint16_t)i, gateway->scene, gateway->paced_ms, error);
        if (!manager || !ml_shard_open(&first[i], manager, i ? first : NULL, error)) return false;
        if (i && !ml_shard_start(&first[i], error)) return false;
    }
    gateway->inbox = ml_channel_new(sizeof(message));
    ml_channel_watch(gateway->inbox, first->loop, on_messages, gateway);
    ev_init(&gateway->pacer, on_pacer);
    gateway->pacer.data = gateway;
    set_pacer(gateway, IDLE_ROUND_MS);

    ml_internal_port_stop_thread(options->internal);
    if (ml_shard_start(first, error)) return true;
    ml_internal_port_start_thread(options->internal);
    return false;
}

ml_gateway *ml_gateway_start(const ml_gateway_options *options, ml_scene *scene, ml_error *error) {
    size_t threads = (size_t)ML_MIN(ML_MAX(options->threads, 1), ML_GATEWAY_MAX_THREADS);
    ml_gateway *gateway = ML_NEW(ml_gateway);
    gateway->shared = ML_SHARED_SESSIONS(threads);
    gateway->scene = scene;
    gateway->paced_ms = ml_monotonic_ms();
    pthread_barrier_init(&gateway->replaced, NULL, (unsigned)threads);
    ml_scene_advance(scene, ml_scene_time(scene), gateway->paced_ms);
    if (start(gateway, options, error)) return gateway;
    for (size_t i = 1; i < threads && gateway->shards[i].started; i++)
        ml_shard_send(&gateway->shards[i], (ml_shard_message){.type = ML_SHARD_STOP},
                      (ml_slice){0});
    release(gateway);
    return NULL;
}

static void post(ml_gateway *gateway, message item, ml_slice body) {
    size_t most = item.type == TICK ? ML_GATEWAY_MAX_TICKS : SIZE_MAX;
    ml_channel_send(gateway->inbox, &item, body, (ml_channel_size){most, SIZE_MAX});
}

void ml_gateway_stop(ml_gateway *gateway) {
    if (!gateway) return;
    ml_internal_port_start_thread(gateway->shards->manager->options.internal);
    post(gateway, (message){.type = STOP}, (ml_slice){0});
    release(gateway);
}

int ml_gateway_port(const ml_gateway *gateway) { return gateway->shards->sockets->port; }
int ml_gateway_tcp_port(const ml_gateway *gateway) { return gateway->shards->sockets->tcp_port; }

void ml_gateway_publish(ml_gateway *gateway, ml_tick *tick) {
    gateway->queued_ticks++;
    post(gateway, (message){TICK, .tick = tick}, (ml_slice){0});
}

void ml_gateway_reply(ml_gateway *gateway, uint64_t ticket, ml_slice reply) {
    post(gateway, (message){REPLY, .ticket = ticket}, reply);
}

void ml_gateway_replace_scene(ml_gateway *gateway, ml_scene *scene) {
    post(gateway, (message){SCENE, .scene = scene}, (ml_slice){0});
}

void ml_gateway_set_clock(ml_gateway *gateway, ml_time now, double rate) {
    post(gateway, (message){CLOCK, .clock = {now, ml_monotonic_ms(), rate}}, (ml_slice){0});
}

void ml_gateway_respond(ml_gateway *gateway, uint64_t ticket, int status, ml_slice json) {
    ml_service_http_respond(gateway->shards->sockets->service, ticket, status, json);
}

/* Stats */

double ml_gateway_load(const ml_gateway *gateway) {
    int64_t now = ml_monotonic_ms(), lag_ms = 0;
    for (size_t i = 0; i < gateway->shared.shards; i++) {
        int64_t since = gateway->shards[i].busy_since_ms;
        if (since) lag_ms = ML_MAX(lag_ms, now - since);
    }
    return (double)lag_ms / TOLERABLE_LAG_MS;
}

void ml_gateway_stats(ml_gateway *gateway, ml_buffer *out) {
    ml_shard_stats sum = {0};
    for (size_t i = 0; i < gateway->shared.shards; i++)
        ml_shard_add_stats(&gateway->shards[i], &sum);
    const ml_socket_totals *totals = gateway->shards->sockets->totals;
    ml_builder map = ml_build_map(out);
    ml_put_number(&map, "accept_failures", (double)totals->accept_failures);
    ml_put_number(&map, "bad_frames", (double)sum.sessions.bad_frames);
    ml_put_number(&map, "buffered_bytes", (double)sum.sockets.buffered_bytes);
    ml_put_number(&map, "busy", (double)sum.sessions.busy);
    ml_put_number(&map, "bytes_received", (double)sum.sockets.bytes_received);
    ml_put_number(&map, "bytes_sent", (double)sum.sockets.bytes_sent);
    ml_put_number(&map, "commands", (double)sum.sessions.commands);
    ml_put_number(&map, "connections", (double)sum.connections);
    ml_put_number(&map, "cpu_ms", floor((double)sum.cpu_ns / 1e6));
    ml_put_number(&map, "dropped", (double)sum.sockets.dropped);
    ml_put_number(&map, "evicted", (double)totals->evicted);
    ml_put_number(&map, "max_connections", (double)totals->max_clients);
    ml_put_number(&map, "objects_in_view", (double)sum.sessions.objects_in_view);
    ml_put_number(&map, "players", (double)sum.players);
    ml_put_number(&map, "pulls", (double)sum.sessions.pulls);
    ml_put_number(&map, "queued_ticks", (double)gateway->queued_ticks);
    ml_put_number(&map, "refused", (double)totals->refused);
    ml_put_number(&map, "shed", (double)totals->shed);
    ml_put_number(&map, "steps", (double)gateway->steps);
    ml_put_number(&map, "threads", (double)gateway->shared.shards);
    ml_put_number(&map, "writes", (double)sum.sockets.writes);
    ml_builder_end(&map);
}
