#include "cluster/remote_workers.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/channel.h"
#include "base/watchdog.h"

enum {
    MAX_UNSENT_BYTES = 64 << 20, /* more is dropped, and the workers fetch what they miss */
    MAX_HEARTBEATS = 1024,       /* between two ticks; each node repeats its own */
    MAX_LAG_TICKS = 2,           /* early ones do not count */
    SILENCE_SECONDS = 3,
    MIN_BACKOFF_MS = 250,
    MAX_BACKOFF_MS = 16000,
};

ml_nats_name ml_work_subject(const ml_bus *bus, uint64_t term, uint64_t node) {
    char topic[32];
    snprintf(topic, sizeof topic, "seat-%016" PRIx64, node);
    return ml_bus_subject(bus, topic, term);
}

void ml_work_send(ml_bus *bus, ml_nats_name subject, ml_work_message message) {
    ML_SCOPED_BUFFER(out);
    size_t piece_bytes = bus->piece_bytes;
    uint64_t count = ml_piece_count(message.bytes, piece_bytes);
    for (uint64_t index = 0; index < count; index++) {
        ml_slice piece = ml_piece(message.bytes, piece_bytes, index);
        out.size = 0;
        ml_buffer_varint(&out, bus->id);
        ml_buffer_byte(&out, (uint8_t)message.kind);
        ml_buffer_varint(&out, message.number);
        ml_buffer_varint(&out, index);
        ml_buffer_varint(&out, count);
        ml_buffer_add(&out, piece.data, piece.size);
        if (!ml_bus_publish(bus, subject.text, ml_buffer_slice(&out))) break;
    }
}

bool ml_work_receive(ml_assembly *assembly, ml_reader *in, ml_work_message *message) {
    message->kind = ml_read_byte(in) ? ML_WORK_REQUEST : ML_WORK_CHANGES;
    message->number = ml_read_varint(in);
    uint64_t index = ml_read_varint(in), count = ml_read_varint(in);
    ml_slice piece = ml_read_rest(in);
    bool whole = !in->failed && ml_assembly_add(assembly, message->number * 2 + message->kind,
                                                index, count, piece);
    message->bytes = ml_buffer_slice(&assembly->bytes);
    return whole;
}

typedef struct {
    uint64_t node, sequence; /* the last tick that it has applied */
    double heard_at, backoff_until, backoff_ms;
    uint64_t asked; /* the number of its request */
    bool answered;
    ml_assembly incoming;
    ml_buffer answer;
} member;

struct ml_remote_pool {
    ml_bus *bus;
    uint64_t term;
    ml_subscription *answers;
    pthread_t sender;
    member workers[ML_MAX_REMOTE_WORKERS]; /* a node of 0 marks a free place */
    member *active[ML_MAX_REMOTE_WORKERS];
    uint64_t regular[MAX_LAG_TICKS + 1]; /* the sequences of the last regular ticks, in order */
    uint64_t requests;
    ml_remote_pool_stats stats;
    ml_channel *unsent;     /* of `envelope`s, each with its message's bytes */
    ml_channel *heartbeats; /* of node ids */
    atomic_bool closing;
};

/* Sending may block, so it has a thread */

typedef struct {
    uint64_t node;
    ml_work_message message;
} envelope;

static void *run_sender(void *context) {
    ml_remote_pool *self = context;
    while (!self->closing) {
        ml_channel_batch batch = ml_channel_await(self->unsent);
        ml_watchdog_beat(ML_WATCHDOG_BULK);
        for (envelope next; ml_channel_next(&batch, &next, &next.message.bytes);)
            if (!self->closing)
                ml_work_send(self->bus, ml_work_subject(self->bus, self->term, next.node),
                             next.message);
    }
    return NULL;
}

/* The bound is checked before the message is added, so that one of any size can be sent. */
static void post(ml_remote_pool *self, const member *to, ml_work_message message) {
    if (ml_channel_waiting(self->unsent).body_bytes < MAX_UNSENT_BYTES)
        ml_channel_send(self->unsent, &(envelope){to->node, message}, message.bytes,
                        ML_CHANNEL_NO_LIMIT);
}

/* Members */

static member *find(ml_remote_pool *self, uint64_t node) {
    for (size_t i = 0; i < ML_MAX_REMOTE_WORKERS; i++)
        if (self->workers[i].node == node) return &self->workers[i];
    return NULL;
}

static void remove_member(member *gone) {
    ml_buffer_free(&gone->incoming.bytes);
    ml_buffer_free(&gone->answer);
    *gone = (member){0};
}

void ml_remote_pool_heartbeat(ml_remote_pool *self, uint64_t node) {
    ml_channel_try_send(self->heartbeats, &node, (ml_slice){0},
                        (ml_channel_size){MAX_HEARTBEATS, 0});
}

static void update_members(ml_remote_pool *self, double now) {
    ml_channel_batch batch = ml_channel_take(self->heartbeats);
    for (uint64_t node; ml_channel_next(&batch, &node, NULL);) {
        member *known = find(self, node), *place = known ? known : find(self, 0);
        if (!place) continue;
        place->node = node;
        place->heard_at = now;
    }
    for (member *each = self->workers; each < self->workers + ML_MAX_REMOTE_WORKERS; each++)
        if (each->node && now - each->heard_at > SILENCE_SECONDS) remove_member(each);
}

/* False if nothing came in time. */
static bool receive(ml_remote_pool *self, int wait_ms) {
    ML_SCOPED_MESSAGE(piece) = ml_bus_next(self->answers, wait_ms);
    if (!piece) return false;
    ml_reader in = ml_reader_of(ml_message_bytes(piece));
    uint64_t node = ml_read_varint(&in);
    member *from = node ? find(self, node) : NULL;
    ml_work_message message;
    if (!from || !ml_work_receive(&from->incoming, &in, &message)) return true;
    if (message.kind == ML_WORK_CHANGES) {
        from->sequence = message.number;
    } else if (message.number == from->asked) {
        ml_buffer spare = from->answer;
        from->answer = from->incoming.bytes;
        from->incoming.bytes = spare;
        from->answered = true;
    }
    return true;
}

static int choose_active(void *context, uint64_t sequence) {
    (void)sequence;
    ml_remote_pool *self = context;
    while (receive(self, 0)) continue;
    double now = ml_monotonic_seconds();
    self->stats.active = 0;
    for (member *each = self->workers; each < self->workers + ML_MAX_REMOTE_WORKERS; each++)
        if (each->sequence && each->sequence >= self->regular[0] && now > each->backoff_until)
            self->active[self->stats.active++] = each;
    return self->stats.active;
}

void ml_remote_pool_feed(ml_remote_pool *self, const ml_tick *tick) {
    update_members(self, ml_monotonic_seconds());
    choose_active(self, tick->sequence - 1);
    if (!tick->early) {
        memmove(self->regular, self->regular + 1, MAX_LAG_TICKS * sizeof *self->regular);
        self->regular[MAX_LAG_TICKS] = tick->sequence;
    }
    ml_work_message message = {ML_WORK_CHANGES, tick->sequence, ml_buffer_slice(&tick->changes)};
    for (const member *each = self->workers; each < self->workers + ML_MAX_REMOTE_WORKERS; each++)
        if (each->node) post(self, each, message);
}

/* The engine's requests */

static void ask(void *context, int index, ml_slice request) {
    ml_remote_pool *self = context;
    member *asked = self->active[index];
    asked->asked = ++self->requests;
    asked->answered = false;
    post(self, asked, (ml_work_message){ML_WORK_REQUEST, asked->asked, request});
}

static bool collect(void *context, int index, double wait_ms, ml_buffer *answer) {
    ml_remote_pool *self = context;
    member *asked = self->active[index];
    double deadline = ml_monotonic_seconds() * 1000 + wait_ms;
    while (!asked->answered &&
           receive(self, (int)ceil(ML_MAX(deadline - ml_monotonic_seconds() * 1000, 0))))
        continue;
    if (asked->answered && asked->answer.size) {
        ml_buffer_add(answer, asked->answer.data, asked->answer.size);
        asked->backoff_ms /= 2;
        self->stats.answers++;
        return true;
    }
    asked->backoff_ms = ML_MIN(ML_MAX(asked->backoff_ms * 2, MIN_BACKOFF_MS), MAX_BACKOFF_MS);
    asked->backoff_until = ml_monotonic_seconds() + asked->backoff_ms / 1000;
    self->stats.late_answers++;
    return false;
}

ml_remote_pool_stats ml_remote_pool_stats_of(const ml_remote_pool *self) { return self->stats; }

ml_remote_pool *ml_remote_pool_start(ml_bus *bus, uint64_t term, ml_engine *engine) {
    ml_remote_pool *self = ML_NEW(ml_remote_pool);
    *self = (ml_remote_pool){.bus = bus, .term = term};
    self->answers = ml_bus_subscribe(bus, ml_bus_subject(bus, "answers", term));
    self->unsent = ml_channel_new(sizeof(envelope));
    self->heartbeats = ml_channel_new(sizeof(uint64_t));
    self->sender = ml_thread_start("ml-remote-work", run_sender, self);
    ml_engine_set_remote_workers(engine, &(ml_remote_workers){choose_active, ask, collect, self});
    return self;
}

void ml_remote_pool_stop(ml_remote_pool *self) {
    self->closing = true;
    envelope wake_up = {0};
    ml_channel_send(self->unsent, &wake_up, (ml_slice){0}, ML_CHANNEL_NO_LIMIT);
    pthread_join(self->sender, NULL);
    ml_bus_unsubscribe(self->answers);
    for (size_t i = 0; i < ML_MAX_REMOTE_WORKERS; i++) remove_member(&self->workers[i]);
    ml_channel_free(self->unsent);
    ml_channel_free(self->heartbeats);
    free(self);
}
