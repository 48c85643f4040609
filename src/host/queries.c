#include "host/queries.h"

#include "base/clock.h"
#include "base/thread.h"
#include "engine/query.h"
#include "host/query_queue.h"
#include "world/held_notes.h"

enum {
    MOST_INTERRUPTIONS = 2,    /* then a query runs to its end */
    MAX_HELD_BYTES = 16 << 20, /* of answers; then queries wait for the store */
    ANSWER_BYTES_A_SECOND = 32 << 20,
    LOAD_SLOWDOWN = 8, /* of that rate, for a gateway that is as far behind as is tolerable */
    MOST_WAIT_SECONDS = 10,
};

/* Credit is time for which queries may hold a tick up. It grows by SHARE while they wait, and all
 * that they run uses it up, so there is some to spend only when they have starved. */
static const double SHARE = 0.05, STARVED_SECONDS = 0.001, MOST_CREDIT_SECONDS = 0.01;
/* After a tick is held up beyond that, the slow lane rests, to keep to SHARE too. The bound is for
 * a hitch of the machine. */
static const double LONGEST_REST_SECONDS = 1;
/* The loop gets a turn after each slice, and a query that outlasts one is slow. */
static const double SLICE_SECONDS = 0.001;
static const double ANSWER_BURST_SECONDS = 0.005, POLL_SECONDS = 0.005;

struct ml_queries {
    ml_engine *engine;
    ml_mailbox *mailbox;
    ml_queries_owner owner;
    ml_query_queue *queue;
    ev_async arrived;
    ev_timer timer;
    bool stopped, had_work; /* the second as of the last slice's end */

    /* These times are in monotonic seconds. */
    double credit, slice_ended;
    double slow_rests_until;
    double overtime_until; /* for this slice: till then a tick that is due must wait */
    double sent_until;     /* when the answers so far will have gone, at their rate */
    double unopposed_at;   /* the last that the query under way was seen to hold no tick up */
    bool interruptible, opposed;
    ml_buffer notes;

    uint64_t answered, interrupted;
    _Atomic uint64_t refused;
    double seconds;

    pthread_mutex_t mutex; /* guards the rest, and keeps answers in order */
    uint64_t released;
    ml_buffer held; /* answers */
};

/* Answers */

static void send_answer(void *context, uint64_t sequence, ml_note reply) {
    const ml_queries_owner *owner = context;
    owner->answer(owner->context, reply.to, sequence, reply.body);
}

void ml_queries_release(ml_queries *self, uint64_t sequence) {
    ML_SCOPED_LOCK(&self->mutex);
    self->released = ML_MAX(self->released, sequence);
    ml_held_notes_release(&self->held, self->released, send_answer, &self->owner);
}

static void hold(ml_queries *self, ml_note reply) {
    ML_SCOPED_LOCK(&self->mutex);
    ml_held_notes_add(&self->held, ml_engine_world(self->engine)->sequence, reply);
}

static bool has_room_to_hold(ml_queries *self) {
    ML_SCOPED_LOCK(&self->mutex);
    return self->held.size < MAX_HELD_BYTES;
}

/* Answers share the gateway with commands' results, so they are paced, and more so when it lags. */
static void pass_on_notes(ml_queries *self, double now) {
    double slowdown = 1 + LOAD_SLOWDOWN * self->owner.load(self->owner.context);
    self->sent_until = ML_MAX(self->sent_until, now - ANSWER_BURST_SECONDS) +
                       slowdown * (double)self->notes.size / ANSWER_BYTES_A_SECOND;
    ml_reader in = ml_reader_of(ml_buffer_slice(&self->notes));
    for (ml_note note; ml_note_next(&in, &note);) {
        ml_host_message_type type = note.type == ML_NOTE_FAULT ? ML_HOST_FAULT : ML_HOST_LOG;
        if (note.type == ML_NOTE_REPLY)
            hold(self, note);
        else if (note.type == ML_NOTE_FAULT || note.type == ML_NOTE_LOG)
            ml_mailbox_try_post(self->mailbox, (ml_host_message){type, note.to, note.body});
    }
    self->notes.size = 0;
}

static void refuse(ml_queries *self, ml_waiting_query *query, const char *reason, const char *why) {
    ml_note_failure(&self->notes, query->input.ticket, reason, why);
    pass_on_notes(self, ml_monotonic_seconds());
    ml_query_queue_end_turn(self->queue, query, true, 0, ML_LANE_SLOW);
    self->refused++;
}

/* One query */

static bool should_give_way(void *context) {
    ml_queries *self = context;
    double now = ml_monotonic_seconds();
    self->opposed = self->opposed || self->owner.tick_is_due(self->owner.context);
    if (!self->opposed) self->unopposed_at = now;
    return self->opposed && self->interruptible && now >= self->overtime_until;
}

/* A native function cannot be interrupted, so a tick counts as held up since the last look at which
 * none was due. */
static void pay(ml_queries *self, double began, double now) {
    self->credit = ML_MAX(self->credit - (now - began), 0);
    self->seconds += now - began;
    double held_up = now - ML_MAX(self->unopposed_at, self->overtime_until);
    if (!self->opposed || held_up <= 0) return;
    self->slow_rests_until =
        ML_MIN(ML_MAX(self->slow_rests_until, now) + held_up / SHARE, now + LONGEST_REST_SECONDS);
}

static void run(ml_queries *self, ml_waiting_query *query, ml_time time, double began) {
    self->interruptible = query->interruptions < MOST_INTERRUPTIONS;
    self->opposed = false;
    self->unopposed_at = began;
    bool answered = ml_engine_query(self->engine, &query->input, time,
                                    (ml_vm_interrupt){should_give_way, self}, &self->notes);
    should_give_way(self);
    double now = ml_monotonic_seconds();
    pay(self, began, now);
    pass_on_notes(self, now);
    query->interruptions += !answered;
    self->interrupted += !answered;
    self->answered += answered;
    ml_query_queue_end_turn(self->queue, query, answered, now - began,
                            answered && now - began < SLICE_SECONDS ? ML_LANE_QUICK : ML_LANE_SLOW);
}

static void take_turn(ml_queries *self, ml_waiting_query *query, ml_time time, double now) {
    if (now - query->arrived > MOST_WAIT_SECONDS)
        refuse(self, query, "overloaded", "the server had no time for this query");
    else if (query->after_inputs &&
             !ml_engine_has_run_inputs(self->engine, query->input.player, query->after_inputs))
        ml_query_queue_end_turn(self->queue, query, false, 0, ML_LANE_DEFERRED);
    else
        run(self, query, time, now);
}

/* Slices */

static bool can_run(ml_queries *self) {
    return ml_engine_is_readable(self->engine) && has_room_to_hold(self);
}

static void run_slice(ml_queries *self) {
    double now = ml_monotonic_seconds();
    double earned = self->credit + SHARE * (now - self->slice_ended);
    self->credit = self->had_work ? ML_MIN(earned, MOST_CREDIT_SECONDS) : 0;
    if (!can_run(self)) return;
    self->overtime_until = now + (self->credit >= STARVED_SECONDS ? self->credit : 0);
    double end = ML_MAX(now + SLICE_SECONDS, self->overtime_until);
    ml_time time = self->owner.time(self->owner.context);
    for (; now < end && now >= self->sent_until; now = ml_monotonic_seconds()) {
        if (now >= self->overtime_until && self->owner.tick_is_due(self->owner.context)) break;
        ml_waiting_query *query = ml_query_queue_next(self->queue, now >= self->slow_rests_until);
        if (!query) break;
        take_turn(self, query, time, now);
    }
    ml_queries_release(self, 0);
}

/* Deferred queries wait for ml_queries_ticked instead. */
static void plan_next_slice(ml_queries *self) {
    double now = self->slice_ended = ml_monotonic_seconds();
    bool quick = ml_query_queue_has(self->queue, ML_LANE_QUICK);
    self->had_work = quick || ml_query_queue_has(self->queue, ML_LANE_SLOW);
    if (!self->had_work) return;
    double wait = ML_MAX(self->sent_until - now, can_run(self) ? 0 : POLL_SECONDS);
    ml_mailbox_set_timer(self->mailbox, &self->timer,
                         quick ? wait : ML_MAX(wait, self->slow_rests_until - now));
}

static void step(ml_queries *self) {
    if (self->stopped) return;
    run_slice(self);
    plan_next_slice(self);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events) {
    (void)loop, (void)events;
    step(timer->data);
}

static void on_arrived(struct ev_loop *loop, ev_async *async, int events) {
    (void)events;
    ml_queries *self = async->data;
    ev_timer_stop(loop, &self->timer);
    step(self);
}

/* The owner's calls */

/* The refusal read no tick, so it need not be held. */
static void refuse_as_too_fast(ml_queries *self, uint64_t ticket) {
    ML_SCOPED_BUFFER(notes);
    ml_note_failure(&notes, ticket, "too_fast", "you are sending queries too fast");
    ml_reader in = ml_reader_of(ml_buffer_slice(&notes));
    for (ml_note reply; ml_note_next(&in, &reply);) send_answer(&self->owner, 0, reply);
}

bool ml_queries_submit(ml_queries *self, const ml_input *query) {
    bool follows = ml_codec_true(ml_codec_get(query->payload, "follows"));
    ml_query_admission admission = ml_query_queue_add(
        self->queue, query, follows ? ml_engine_input_count(self->engine) : 0, ml_monotonic_ms());
    if (admission == ML_QUERY_ADDED)
        ev_async_send(self->mailbox->loop, &self->arrived);
    else
        self->refused++;
    if (admission == ML_QUERY_TOO_FAST) refuse_as_too_fast(self, query->ticket);
    return admission != ML_QUERY_NO_ROOM;
}

void ml_queries_ticked(ml_queries *self) {
    if (ml_query_queue_resume(self->queue)) ml_mailbox_set_timer(self->mailbox, &self->timer, 0);
}

void ml_queries_stop(ml_queries *self) {
    self->stopped = true;
    ml_query_queue_resume(self->queue);
    for (ml_waiting_query *query; (query = ml_query_queue_next(self->queue, true));)
        refuse(self, query, "stopping", "the server is stopping; ask again");
    ml_queries_release(self, 0);
}

void ml_queries_put_status(ml_queries *self, ml_builder *status) {
    ml_builder map = ml_build_map(ml_builder_key(status, "queries"));
    ml_put_number(&map, "answered", (double)self->answered);
    ml_put_number(&map, "interrupted", (double)self->interrupted);
    ml_put_number(&map, "refused", (double)self->refused);
    ml_put_number(&map, "seconds", self->seconds);
    ml_put_number(&map, "waiting", (double)ml_query_queue_count(self->queue));
    ml_builder_end(&map);
}

ml_queries *ml_queries_new(ml_engine *engine, ml_mailbox *mailbox, ml_queries_owner owner) {
    ml_queries *self = ML_NEW(ml_queries);
    *self = (ml_queries){.engine = engine,
                         .mailbox = mailbox,
                         .owner = owner,
                         .queue = ml_query_queue_new(),
                         .released = ml_engine_world(engine)->sequence};
    pthread_mutex_init(&self->mutex, NULL);
    ev_async_init(&self->arrived, on_arrived);
    ev_init(&self->timer, on_timer);
    ev_set_priority(&self->arrived, EV_MINPRI);
    ev_set_priority(&self->timer, EV_MINPRI);
    self->arrived.data = self->timer.data = self;
    ev_async_start(mailbox->loop, &self->arrived);
    return self;
}

void ml_queries_free(ml_queries *self) {
    if (!self) return;
    ev_async_stop(self->mailbox->loop, &self->arrived);
    ev_timer_stop(self->mailbox->loop, &self->timer);
    ml_query_queue_free(self->queue);
    pthread_mutex_destroy(&self->mutex);
    ml_buffer_free(&self->notes);
    ml_buffer_free(&self->held);
    free(self);
}
