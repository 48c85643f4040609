#include "cluster/rpc_client.h"

#include <math.h>

#include "base/fair_share.h"
#include "cluster/rpc_answers.h"
#include "world/held_notes.h"

enum {
    REPORT_MS = 200,
    BATCH_MS = 10, /* between two batches, so that their number does not grow with the load */
    DRIFT_MS = 20, /* the clock may be this far off before clients are told */
    MAX_LATENCY_MS = 100,     /* that the clock is corrected for */
    LOST_ANSWER_SECONDS = 12, /* longer than the primary lets a query wait */
};

typedef struct {
    uint64_t ticket;
    bool repeatable;
    ml_buffer bytes; /* as in a report; empty once it is complete */
    ml_id asker;     /* the player, if it is a query */
    double batched_at;
} pending;

struct ml_rpc_client {
    ml_bus *bus;
    ml_node_role role;
    ml_rpc_client_owner owner;
    pthread_t thread;
    ml_answer_receiver *receiver; /* of an edge, once it has a term */
    _Atomic uint64_t sequence, connections, gateway;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t wake;
    uint64_t term, latest;
    bool closing, in_touch;
    double accepted_at;
    ML_VEC(pending) requests; /* by ticket */
    size_t outstanding, bytes;
    size_t queries, query_bytes; /* among those */
    ml_idmap queries_by_player, query_bytes_by_player;
    ml_buffer answers;                   /* held for their ticks */
    uint64_t last_batched, before_batch; /* the last ticket in `batch`, and before it */
    ml_buffer batch;                     /* in flight, unless it is empty */
    uint64_t batch_number;
    struct {
        double time, at, rate;
        bool told;
    } clock;
};

/* Requests */

static size_t lower_bound(const ml_rpc_client *self, uint64_t ticket) {
    size_t low = 0;
    for (size_t high = self->requests.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (self->requests.items[middle].ticket < ticket)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* `sign` is 1 as it is added, and -1 as it ends. */
static void count(ml_rpc_client *self, const pending *request, int sign) {
    size_t one = (size_t)sign, bytes = one * request->bytes.size;
    ml_id player = request->asker;
    self->outstanding += one;
    self->bytes += bytes;
    if (!player) return;
    self->queries += one;
    self->query_bytes += bytes;
    ml_idmap *counts = &self->queries_by_player, *sizes = &self->query_bytes_by_player;
    ml_idmap_set(counts, player, ml_idmap_get(counts, player) + one);
    ml_idmap_set(sizes, player, ml_idmap_get(sizes, player) + bytes);
}

static bool has_room(const ml_rpc_client *self, const pending *request) {
    ml_id player = request->asker;
    size_t size = request->bytes.size;
    if (self->outstanding >= ML_RPC_MAX_REQUESTS || self->bytes + size > ML_RPC_MAX_BYTES)
        return false;
    return !player || !(ml_has_fair_share(ml_idmap_get(&self->queries_by_player, player),
                                          self->queries, ML_RPC_MAX_QUERIES) ||
                        ml_has_fair_share(ml_idmap_get(&self->query_bytes_by_player, player),
                                          self->query_bytes + size, ML_RPC_MAX_QUERY_BYTES));
}

static bool complete(ml_rpc_client *self, uint64_t ticket) {
    size_t at = lower_bound(self, ticket);
    pending *found = at < self->requests.count ? &self->requests.items[at] : NULL;
    if (!found || found->ticket != ticket || !found->bytes.size) return false;
    count(self, found, -1);
    ml_buffer_free(&found->bytes);
    return true;
}

static void remove_completed(ml_rpc_client *self) {
    size_t kept = 0;
    for (size_t i = 0; i < self->requests.count; i++)
        if (self->requests.items[i].bytes.size)
            self->requests.items[kept++] = self->requests.items[i];
    self->requests.count = kept;
}

static bool has_unbatched(const ml_rpc_client *self) {
    return lower_bound(self, self->last_batched + 1) < self->requests.count;
}

static void fill_batch(ml_rpc_client *self, size_t max_bytes) {
    remove_completed(self);
    double now = ml_monotonic_seconds();
    self->before_batch = self->last_batched;
    for (size_t i = lower_bound(self, self->last_batched + 1); i < self->requests.count; i++) {
        pending *next = &self->requests.items[i];
        if (next->bytes.size > max_bytes && complete(self, next->ticket))
            self->owner.refuse(self->owner.context, next->ticket, "bad_request",
                               "the request is larger than the max_payload of NATS");
        if (self->batch.size + next->bytes.size > max_bytes) break;
        ml_buffer_add(&self->batch, next->bytes.data, next->bytes.size);
        self->last_batched = next->ticket;
        next->batched_at = now;
    }
    self->batch_number++;
}

static bool is_accepting(const ml_rpc_client *self) {
    return (ml_monotonic_seconds() - self->accepted_at) * 1000 < ML_RPC_PATIENCE_MS;
}

bool ml_rpc_client_submit(ml_rpc_client *self, const ml_input *request) {
    const ml_input_type *type = ml_input_type_of(request->name);
    pending added = {request->ticket, type->repeat != ML_REPEAT_UNSAFE,
                     .asker = type->is_query ? request->player : 0};
    ml_input_write(&added.bytes, request);
    ML_SCOPED_LOCK(&self->mutex);
    if (!is_accepting(self) || !has_room(self, &added)) {
        ml_buffer_free(&added.bytes);
        return false;
    }
    if (!has_unbatched(self)) pthread_cond_signal(&self->wake);
    ML_PUSH(self->requests, added);
    count(self, &added, 1);
    return true;
}

void ml_rpc_client_complete(ml_rpc_client *self, uint64_t ticket) {
    ML_SCOPED_LOCK(&self->mutex);
    complete(self, ticket);
}

/* The answer to a batch that is in flight will then be ignored. */
static void abandon_batch(ml_rpc_client *self) {
    self->batch.size = 0;
    self->batch_number++;
}

void ml_rpc_client_clear(ml_rpc_client *self) {
    ML_SCOPED_LOCK(&self->mutex);
    for (size_t i = 0; i < self->requests.count; i++)
        complete(self, self->requests.items[i].ticket);
    self->requests.count = self->answers.size = 0;
    self->accepted_at = ml_monotonic_seconds();
    abandon_batch(self);
}

/* Receipts make logins and commands safe to repeat. An operator's action has none, so it fails. */
static void resend_after(ml_rpc_client *self, uint64_t after_ticket, const char *why_not) {
    size_t end = lower_bound(self, self->last_batched + 1);
    for (size_t i = lower_bound(self, after_ticket + 1); i < end; i++) {
        uint64_t ticket = self->requests.items[i].ticket;
        if (!self->requests.items[i].repeatable && complete(self, ticket))
            self->owner.refuse(self->owner.context, ticket, "shutdown", why_not);
    }
    self->last_batched = after_ticket;
    abandon_batch(self);
}

void ml_rpc_client_set_term(ml_rpc_client *self, uint64_t term) {
    ML_SCOPED_LOCK(&self->mutex);
    self->clock.told = false;
    if (term != self->term) {
        self->term = term;
        self->answers.size = 0; /* the ticks that they read may be lost */
        resend_after(self, 0, "the primary stopped; it may or may not have done this");
        pthread_cond_signal(&self->wake);
    }
}

/* Answers to queries */

static void deliver_answer(void *context, uint64_t sequence, ml_note reply) {
    (void)sequence;
    ml_rpc_client *self = context;
    if (complete(self, reply.to)) self->owner.answer(self->owner.context, reply.to, reply.body);
}

static void on_answer(void *context, const ml_query_answer *answer) {
    ml_rpc_client *self = context;
    ML_SCOPED_LOCK(&self->mutex);
    if (answer->term != self->term || self->answers.size > ML_MAX_ANSWER_QUEUE_BYTES) return;
    ml_held_notes_add(&self->answers, answer->sequence,
                      (ml_note){ML_NOTE_REPLY, answer->ticket, answer->reply});
    ml_held_notes_release(&self->answers, self->sequence, deliver_answer, self);
}

/* Requests are batched in order, so the oldest come first. */
static void refuse_lost_queries(ml_rpc_client *self, double now) {
    for (size_t i = 0, end = lower_bound(self, self->last_batched + 1); i < end; i++) {
        const pending *each = &self->requests.items[i];
        if (now - each->batched_at < LOST_ANSWER_SECONDS) break;
        if (each->asker && complete(self, each->ticket))
            self->owner.refuse(self->owner.context, each->ticket, "overloaded",
                               "the answer to this query did not come; ask again");
    }
}

/* Reports */

static double clock_now(const ml_rpc_client *self, double now) {
    return self->clock.time + (now - self->clock.at) * 1000 * self->clock.rate;
}

static void set_clock(ml_rpc_client *self, double time, double rate, double now) {
    self->clock.time = time;
    self->clock.at = now;
    self->clock.rate = rate;
    self->clock.told = true;
    if (self->owner.clock) self->owner.clock(self->owner.context, (ml_time)time, rate);
}

static void handle_answer(ml_rpc_client *self, ml_slice answer, uint64_t number, double asked_at) {
    ml_reader in = ml_reader_of(answer);
    bool accepted = ml_read_byte(&in), has_clock = ml_read_byte(&in);
    double time = (double)ml_read_varint(&in), rate = (double)ml_read_varint(&in) / 1e6;
    uint64_t latest = ml_read_varint(&in);
    double now = ml_monotonic_seconds(), trip_ms = (now - asked_at) * 1000;
    self->in_touch = !in.failed;
    if (in.failed || !has_clock) {
        if (self->clock.rate != 0) set_clock(self, clock_now(self, now), 0, now);
        return;
    }
    self->latest = latest;
    time += ML_MIN(trip_ms / 2, MAX_LATENCY_MS) * rate;
    if (rate != self->clock.rate || !self->clock.told ||
        fabs(time - clock_now(self, now)) > (DRIFT_MS + trip_ms) * rate)
        set_clock(self, time, rate, now);
    if (!accepted || number != self->batch_number) return;
    self->accepted_at = now;
    self->batch.size = 0;
    refuse_lost_queries(self, now);
    while (ml_reader_more(&in)) {
        uint64_t ticket = ml_read_varint(&in);
        if (complete(self, ticket))
            self->owner.refuse(self->owner.context, ticket, "overloaded",
                               "the server is overloaded");
    }
}

static void write_report(const ml_rpc_client *self, ml_buffer *report) {
    report->size = 0;
    ml_buffer_byte(report, ML_BUS_FORMAT);
    ml_buffer_varint(report, self->bus->id);
    ml_buffer_byte(report, (uint8_t)self->role);
    ml_buffer_byte(report, self->closing);
    ml_buffer_sized(report, ml_slice_of(self->bus->node));
    ml_buffer_sized(report, ml_slice_of(ML_VERSION));
    ml_buffer_varint(report, self->sequence);
    ml_buffer_varint(report, self->connections);
    ml_buffer_varint(report, self->batch_number);
    if (self->role == ML_NODE_EDGE) ml_buffer_varint(report, self->gateway);
    ml_buffer_add(report, self->batch.data, self->batch.size);
}

static void exchange(ml_rpc_client *self, ml_buffer *report, ml_buffer *answer) {
    size_t max_bytes = self->bus->piece_bytes;
    if (self->batch.size > max_bytes)
        resend_after(self, self->before_batch,
                     "NATS failed; the primary may or may not have done this");
    if (!self->batch.size) fill_batch(self, max_bytes);
    write_report(self, report);
    uint64_t term = self->term, number = self->batch_number;
    double asked_at = ml_monotonic_seconds();
    pthread_mutex_unlock(&self->mutex);
    ml_bus_request(self->bus, ml_bus_subject(self->bus, "desk", term), ml_buffer_slice(report),
                   answer);
    pthread_mutex_lock(&self->mutex);
    if (term == self->term) handle_answer(self, ml_buffer_slice(answer), number, asked_at);
}

/* It subscribes before the first report, on the same connection, so it misses no answer. */
static void listen_for_answers(ml_rpc_client *self) {
    pthread_mutex_unlock(&self->mutex);
    self->receiver = ml_answer_receiver_start(self->bus, on_answer, self);
    pthread_mutex_lock(&self->mutex);
}

static void *run(void *context) {
    ml_rpc_client *self = context;
    ML_SCOPED_BUFFER(report);
    ML_SCOPED_BUFFER(answer);
    pthread_mutex_lock(&self->mutex);
    while (!self->closing) {
        if (self->term && self->owner.answer && !self->receiver) listen_for_answers(self);
        if (self->term) exchange(self, &report, &answer);
        int pause_ms = self->batch.size || !self->term ? ML_BUS_POLL_MS / 2 : BATCH_MS;
        pthread_mutex_unlock(&self->mutex);
        ml_sleep_ms(pause_ms);
        pthread_mutex_lock(&self->mutex);
        if (!self->closing && !self->batch.size && !has_unbatched(self))
            ml_wait_ms(&self->wake, &self->mutex, REPORT_MS);
    }
    write_report(self, &report);
    ml_nats_name subject = ml_bus_subject(self->bus, "desk", self->term);
    bool known = self->term;
    pthread_mutex_unlock(&self->mutex);
    if (known) ml_bus_publish(self->bus, subject.text, ml_buffer_slice(&report));
    return NULL;
}

ml_rpc_client *ml_rpc_client_start(ml_bus *bus, ml_node_role role,
                                   const ml_rpc_client_owner *owner) {
    ml_rpc_client *self = ML_NEW(ml_rpc_client);
    *self = (ml_rpc_client){.bus = bus, .role = role, .accepted_at = ml_monotonic_seconds()};
    if (owner) self->owner = *owner;
    pthread_mutex_init(&self->mutex, NULL);
    pthread_cond_init(&self->wake, NULL);
    self->thread = ml_thread_start("ml-rpc-client", run, self);
    return self;
}

void ml_rpc_client_leave(ml_rpc_client *self) {
    pthread_mutex_lock(&self->mutex);
    self->closing = true;
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->mutex);
    pthread_join(self->thread, NULL);
    ml_answer_receiver_stop(self->receiver);
}

void ml_rpc_client_free(ml_rpc_client *self) {
    ml_rpc_client_clear(self);
    free(self->requests.items);
    ml_buffer_free(&self->batch);
    ml_buffer_free(&self->answers);
    ml_idmap_free(&self->queries_by_player);
    ml_idmap_free(&self->query_bytes_by_player);
    free(self);
}

void ml_rpc_client_set_sequence(ml_rpc_client *self, uint64_t sequence) {
    ML_SCOPED_LOCK(&self->mutex);
    self->sequence = sequence;
    ml_held_notes_release(&self->answers, sequence, deliver_answer, self);
}

void ml_rpc_client_set_connections(ml_rpc_client *self, uint64_t count) {
    self->connections = count;
}

void ml_rpc_client_set_gateway(ml_rpc_client *self, uint64_t id) { self->gateway = id; }

ml_rpc_client_stats ml_rpc_client_stats_of(ml_rpc_client *self) {
    uint64_t sequence = self->sequence;
    ML_SCOPED_LOCK(&self->mutex);
    return (ml_rpc_client_stats){sequence, self->latest - ML_MIN(sequence, self->latest),
                                 self->outstanding, self->in_touch, is_accepting(self)};
}
