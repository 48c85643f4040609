/* When a server's ticks run, and how much each may do. */
#include <math.h>

#include "base/builder.h"
#include "host/presence.h"
#include "world/schema.h"

enum {
    STORE_TIME_EVERY_MS = 1000, /* the most game time that a crash can lose */
    LEAST_TICK_BUDGET_MS = 20,
    STALLED_POLL_MS = 5,      /* while the store has no room */
    EARLY_QUEUED_TICKS = 4,   /* with as many waiting for the store, no tick runs early */
    EARLY_POLL_MS = 2,        /* until it has fewer */
    FULL_BATCH = 256,         /* inputs, which gain nothing by waiting for more */
    BATCH_POLL_MS = 8,        /* during a gap, for such a batch */
    HELD_POLL_MS = 20,        /* while the speed is 0 */
    LAST_LOGOUTS_SECONDS = 5, /* that a stop may take for them; the next start does the rest */
    HUNG_SECONDS = 30,        /* past a tick's time; then /healthz fails */
};

/* Throttled handlers' share of a tick is adjusted to keep the ticks, the store and the gateway at
 * this load. */
static const double BACKLOG_LOAD = 0.7, FIRST_SHARE = 1.0 / 32, LEAST_SHARE = 1.0 / 256;

/* Early ticks follow each other at once while they take at most FREE_LOAD of the time. Beyond that
 * the gap between two grows with their load, so that more inputs share the cost of each. */
static const double FREE_LOAD = 0.04, GAP_SECONDS_A_LOAD = 0.15, LONGEST_GAP_SECONDS = 0.03,
                    LOAD_MEMORY_SECONDS = 1;

static void announce_clock(ml_server *server) {
    if (!server->gateway) return;
    ml_time now = (ml_time)ml_game_clock_now(&server->clock);
    double rate = ml_game_clock_rate(&server->clock);
    ml_gateway_set_clock(server->gateway, now, rate);
    if (server->relay.context) server->relay.set_clock(server->relay.context, now, rate);
}

static bool has_room(const ml_server *server) {
    return ml_store_has_room(server->store) &&
           (!server->relay.context || server->relay.has_room(server->relay.context));
}

static void set_clock(ml_server *server, double time, bool paused) {
    ml_game_clock_set(&server->clock, time, paused);
    announce_clock(server);
}

/* Ids only rise, so a new entity is always the last of its kind. */
static void announce_spawns(ml_server *server) {
    const ml_ordered *by_id = &server->world->kinds[server->watched_kind].by_id;
    const ml_entry *last = ml_ordered_before(by_id, UINT64_MAX, UINT64_MAX);
    if (!last || last->id <= server->newest_watched) return;
    server->newest_watched = last->id;
    ml_mailbox_notify(server->mailbox, ML_HOST_SPAWNED);
}

void ml_server_attach(ml_server *server, ml_table table, uint64_t key, ml_slice bytes) {
    ml_store_attach(server->store, table, key, bytes);
    if (server->relay.context)
        ml_note_add(&server->notes, (ml_note){ML_NOTE_ROW, key * ML_NOTE_TABLES + table, bytes});
    server->must_store = true;
}

void ml_server_continue_audit(ml_server *server, uint64_t last) { server->last_audited = last; }
uint64_t ml_server_number_audit(ml_server *server) { return ++server->last_audited; }

/* They share the tick's commit, so each is stored once, and only with what its handler did. */
static void attach_audit_entries(ml_server *server, const ml_tick *tick) {
    ml_note note;
    for (ml_reader in = ml_reader_of(ml_buffer_slice(&tick->notes)); ml_note_next(&in, &note);)
        if (note.type == ML_NOTE_AUDIT)
            ml_server_attach(server, ML_TABLE_AUDIT, ml_server_number_audit(server), note.body);
}

static void store_tick(ml_server *server, ml_tick *tick) {
    attach_audit_entries(server, tick);
    ml_buffer_add(&tick->notes, server->notes.data, server->notes.size);
    server->notes.size = 0;
    server->must_store = false;
    server->last_stored = tick->time;
    if (server->scene_loader)
        ml_scene_loader_add(server->scene_loader, ml_buffer_slice(&tick->changes));
    if (server->relay.context) server->relay.ticked(server->relay.context, tick);
    ml_store_append(server->store, tick);
    if (server->watched_kind >= 0) announce_spawns(server);
}

static void run_tick(ml_server *server, ml_time time) {
    bool always = server->must_store || time - server->last_stored >= STORE_TIME_EVERY_MS;
    always |= server->paused;
    ml_engine_set_pace(server->engine, (ml_pace){server->share, server->paused});
    ml_tick *tick = ml_engine_tick(server->engine, time, always);
    server->last_tick = time;
    server->early.waits_until = 0;
    if (tick) store_tick(server, tick);
    ml_queries_ticked(server->queries);
}

/* 1 is as much as the store and the gateway can keep up with. */
static double downstream_load(ml_server *server) {
    enum { STORE_BYTES = ML_STORE_MAX_BYTES / 8 };
    ml_store_status store;
    ml_store_get_status(server->store, &store);
    double gateway = server->gateway ? ml_gateway_load(server->gateway) : 0;
    return ML_MAX((double)store.queued_bytes / STORE_BYTES, gateway);
}

static void adapt_share(ml_server *server, bool had_backlog, double load) {
    if (!had_backlog) {
        server->share = FIRST_SHARE;
        return;
    }
    load = ML_MAX(load, downstream_load(server));
    double share = server->share * BACKLOG_LOAD / ML_MAX(load, BACKLOG_LOAD / 2);
    server->share = ML_MAX(LEAST_SHARE, ML_MIN(share, 1));
}

static void run_timed_tick(ml_server *server, double now) {
    ml_tick_times *times = &server->times;
    size_t slot = times->count++ % ML_TIMED_TICKS;
    double late_ms = now - (double)ml_game_clock_tick_after(&server->clock, server->last_tick);
    if (late_ms > ML_CLOCK_MOST_LAG_MS * server->clock.speed && !server->clock.catches_up) {
        now -= late_ms;
        set_clock(server, now, false);
    }
    double started = ml_monotonic_seconds();
    ml_presence_log_out_lost(server);
    bool has_backlog = ml_engine_has_backlog(server->engine);
    run_tick(server, ml_game_clock_next_tick(&server->clock, (ml_time)now, server->last_tick,
                                             ml_engine_next_due(server->engine)));
    double seconds = ml_monotonic_seconds() - started + times->early_seconds;
    times->early_seconds = 0;
    double ms = seconds * 1000, tick_ms = (double)server->clock.tick_ms;
    ml_engine_adapt_intake(server->engine, ms / ML_MAX(tick_ms, LEAST_TICK_BUDGET_MS));
    adapt_share(server, has_backlog, ms / tick_ms);
    times->seconds += seconds;
    times->work_ms[slot] = (float)(seconds * 1000);
    times->late_ms[slot] = (float)(late_ms / server->clock.speed);
}

static double ms_until_tick(const ml_server *server) {
    const ml_game_clock *clock = &server->clock;
    if (clock->speed == 0) return HELD_POLL_MS;
    return ((double)ml_game_clock_tick_after(clock, server->last_tick) - ml_game_clock_now(clock)) /
           clock->speed;
}

/* A paused tick runs no systems, so it stays short of the next regular one, or that one's steps
 * would be lost. */
static ml_time within_pause(const ml_server *server, ml_time time) {
    if (!server->paused) return time;
    return ML_MIN(time, ml_game_clock_tick_after(&server->clock, server->last_tick) - 1);
}

static void run_tick_while_held(ml_server *server, ml_time time) {
    run_tick(server, time);
    set_clock(server, (double)time, false);
}

static void schedule(ml_server *server, double delay_ms) {
    server->tick_timer_due = ml_monotonic_seconds() + ML_MAX(delay_ms, 0) / 1000;
    server->alive_until = server->tick_timer_due + HUNG_SECONDS;
    ml_mailbox_set_timer(server->mailbox, &server->tick_timer, delay_ms / 1000);
}

static double gap_seconds(const ml_early_pace *early) {
    return ML_MIN(GAP_SECONDS_A_LOAD * (early->load - FREE_LOAD), LONGEST_GAP_SECONDS);
}

/* How long the next early tick must wait: for its gap, for a new millisecond, and for the store. */
static double ms_until_early_tick(ml_server *server, double now) {
    const ml_early_pace *early = &server->early;
    double gap = ml_engine_new_inputs(server->engine) < FULL_BATCH ? gap_seconds(early) : 0;
    double wait_ms = ML_MAX((early->ended + gap - ml_monotonic_seconds()) * 1000,
                            ((double)server->last_tick + 1 - now) / server->clock.speed);
    if (wait_ms > 0) return ML_MIN(wait_ms, BATCH_POLL_MS);
    return ml_store_queued_ticks(server->store) < EARLY_QUEUED_TICKS ? 0 : EARLY_POLL_MS;
}

static void run_early_tick(ml_server *server, ml_time time) {
    double started = ml_monotonic_seconds();
    ml_tick *tick = ml_engine_tick_early(server->engine, time);
    if (!ml_engine_new_inputs(server->engine)) server->early.waits_until = 0;
    ml_queries_ticked(server->queries);
    if (!tick) return;
    double ended = ml_monotonic_seconds(), seconds = ended - started;
    server->last_tick = time;
    store_tick(server, tick);
    ml_early_pace *early = &server->early;
    early->load = early->load * exp((early->ended - ended) / LOAD_MEMORY_SECONDS) +
                  seconds / LOAD_MEMORY_SECONDS;
    early->ended = ended;
    early->waits_until = ended + gap_seconds(early);
    server->times.early_count++;
    server->times.early_seconds += seconds;
}

/* Whatever this leaves, the next regular tick takes. */
static void on_inputs(void *context) {
    ml_server *server = context;
    const ml_game_clock *clock = &server->clock;
    server->early.waits_until = INFINITY;
    if (!server->gateway || !server->accepting || ml_game_clock_rate(clock) == 0) return;
    double now = ml_game_clock_now(clock), wait_ms = ms_until_early_tick(server, now);
    if (now + wait_ms * clock->speed >= (double)ml_game_clock_tick_after(clock, server->last_tick))
        return;
    if (wait_ms > 0) {
        server->early.waits_until = ml_monotonic_seconds() + wait_ms / 1000;
        ml_mailbox_set_timer(server->mailbox, &server->early.timer, wait_ms / 1000);
    } else if (has_room(server)) {
        run_early_tick(server, (ml_time)now);
    }
}

/* A regular tick with nothing to do can wait for a query. */
static bool has_work(const ml_server *server) {
    return server->must_store || ml_engine_has_inputs(server->engine) ||
           (double)ml_engine_next_due(server->engine) <= ml_game_clock_now(&server->clock);
}

bool ml_ticks_are_due(void *context) {
    const ml_server *server = context;
    double now = ml_monotonic_seconds();
    return (now >= server->tick_timer_due && has_work(server)) ||
           (now >= server->early.waits_until && ml_engine_new_inputs(server->engine));
}

/* The present, unless that would pass work that is still to run, or the next regular tick, which
 * would then have to move the world's index of marches back. */
ml_time ml_ticks_time_between(void *context) {
    const ml_server *server = context;
    ml_time now = (ml_time)ml_game_clock_now(&server->clock),
            due = ml_engine_next_due(server->engine),
            regular = ml_game_clock_tick_after(&server->clock, server->last_tick);
    return ML_MAX(server->last_tick, ML_MIN(now, ML_MIN(due, regular) - 1));
}

static void on_early_timer(struct ev_loop *loop, ev_timer *timer, int events) {
    (void)loop, (void)events;
    on_inputs(timer->data);
}

/* While the store has no room, commands are turned away and the world waits. */
static void on_tick_timer(struct ev_loop *loop, ev_timer *timer, int events) {
    (void)loop, (void)events;
    ml_server *server = timer->data;
    ml_game_clock *clock = &server->clock;
    bool room = has_room(server);
    server->accepting = room;
    if (clock->paused != (!room && !clock->catches_up))
        set_clock(server, ml_game_clock_now(clock), !clock->paused);
    /* A world that is held still runs its inputs all the same, in ticks of 1 ms. */
    if (room && clock->speed == 0 && (server->must_store || ml_engine_has_inputs(server->engine)))
        run_tick_while_held(server, within_pause(server, server->last_tick + 1));
    if (room && ms_until_tick(server) <= 0) run_timed_tick(server, ml_game_clock_now(clock));
    schedule(server, room ? ms_until_tick(server) : STALLED_POLL_MS);
}

void ml_server_set_pace(ml_server *server, ml_time tick_ms, bool catches_up) {
    bool starting = !server->clock.tick_ms;
    server->clock.tick_ms = tick_ms;
    server->clock.catches_up = catches_up;
    if (starting) {
        server->last_tick = server->last_stored = server->world->time;
        ml_time missed = catches_up && server->stored_ms ? ml_wall_ms() - server->stored_ms : 0;
        ml_time first = ml_game_clock_tick_after(&server->clock, server->last_tick);
        set_clock(server, (double)ML_MAX(first, server->last_tick + missed), false);
    }
    schedule(server, ms_until_tick(server));
}

static void set_speed(ml_server *server, double speed) {
    double time = speed == 0 ? (double)server->last_tick : ml_game_clock_now(&server->clock);
    server->clock.speed = speed;
    set_clock(server, time, server->clock.paused);
    schedule(server, 0);
}

void ml_server_set_speed(ml_server *server, double speed) {
    if (!server->paused) set_speed(server, speed);
}

void ml_server_set_paused(ml_server *server, bool paused) {
    if (paused == server->paused) return;
    server->paused = paused;
    if (paused) server->clock_at_pause = server->clock;
    set_speed(server, paused ? 0 : server->clock_at_pause.speed);
    if (!paused && server->clock.catches_up) {
        double now = ml_game_clock_now(&server->clock_at_pause);
        set_clock(server, ML_MAX(now, (double)server->last_tick), false);
    }
}

bool ml_server_step(ml_server *server) {
    if (server->paused || server->clock.speed != 0 || !has_room(server)) return false;
    run_tick_while_held(server, ml_game_clock_tick_after(&server->clock, server->last_tick));
    return true;
}

void ml_ticks_init(ml_server *server) {
    server->clock.speed = 1;
    server->share = FIRST_SHARE;
    server->watched_kind = -1;
    ev_init(&server->tick_timer, on_tick_timer);
    ev_set_priority(&server->tick_timer, EV_MAXPRI);
    ev_init(&server->early.timer, on_early_timer);
    server->tick_timer.data = server->early.timer.data = server;
}

void ml_ticks_watch_inputs(ml_server *server) {
    ml_engine_watch_inputs(server->engine, server->mailbox->loop, on_inputs, server);
}

void ml_ticks_on_listening(ml_server *server) {
    if (!server->clock.catches_up)
        ml_game_clock_set(&server->clock, (double)server->last_tick, false);
    server->times = (ml_tick_times){0};
    announce_clock(server);
}

void ml_ticks_finish(ml_server *server) {
    server->accepting = false;
    if (server->queries) ml_queries_stop(server->queries);
    if (!server->clock.tick_ms) return;
    server->must_store = true;
    ml_engine_close_intake(server->engine);
    ml_time next = ml_game_clock_tick_after(&server->clock, server->last_tick);
    run_tick(server, within_pause(server, next));
    double deadline = ml_monotonic_seconds() + LAST_LOGOUTS_SECONDS;
    while (!server->paused && has_room(server) && ml_monotonic_seconds() < deadline &&
           ml_presence_log_out_own(server))
        run_tick(server, server->last_tick + 1);
}

bool ml_server_watch_kind(ml_server *server, const char *name) {
    server->watched_kind = ml_world_kind_number(server->world, name);
    return server->watched_kind >= 0;
}

static int by_value(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* `keys` are for the median, the 99th percentile and the maximum. */
static void put_percentiles(ml_builder *map, const char *const keys[3], const float *samples,
                            uint64_t total) {
    static const size_t percents[] = {50, 99, 100};
    float sorted[ML_TIMED_TICKS];
    size_t count = ML_MAX(ML_MIN(total, ML_TIMED_TICKS), 1);
    memcpy(sorted, samples, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_value);
    for (size_t i = 0; i < ML_COUNT(percents); i++) {
        size_t rank = (count * percents[i] + 99) / 100;
        ml_put_number(map, keys[i], (double)(int64_t)(sorted[rank - 1] * 1000) / 1000);
    }
}

void ml_server_tick_stats(const ml_server *server, ml_buffer *out) {
    static const char *const work_keys[] = {"tick_p50_ms", "tick_p99_ms", "tick_max_ms"};
    static const char *const late_keys[] = {"late_p50_ms", "late_p99_ms", "late_max_ms"};
    const ml_tick_times *times = &server->times;
    ml_time now = (ml_time)ml_game_clock_now(&server->clock), tick_ms = server->clock.tick_ms;
    ml_builder map = ml_build_map(out);
    ml_put_bool(&map, "ready", ml_server_is_ready(server) && server->gateway);
    ml_put_number(&map, "clock_ms", (double)now);
    ml_put_number(&map, "lag_ms", (double)ML_MAX(now - server->last_tick - tick_ms, 0));
    ml_put_number(&map, "tick_ms", (double)tick_ms);
    ml_put_number(&map, "ticks", (double)times->count);
    ml_put_number(&map, "early_ticks", (double)times->early_count);
    ml_put_number(&map, "tick_seconds", times->seconds);
    ml_queries_put_status(server->queries, &map);
    put_percentiles(&map, work_keys, times->work_ms, times->count);
    put_percentiles(&map, late_keys, times->late_ms, times->count);
    ml_builder_end(&map);
}
